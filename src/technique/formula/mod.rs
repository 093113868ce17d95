//! Rules that users write as formulas. The host lists their sizes, so both engines run them as they
//! run the built-in rules that ignore reports.

mod syntax;

use std::hash::{Hash, Hasher};

use self::syntax::{Operator, Step, VARIABLES, Variable};
use super::listed::{Repeat, Sizes, TO_THE_END};
use super::sizing::{Loop, Real};
use crate::error::{Error, ErrorKind, Result};
use crate::simd::{InstructionSet, each, vectorized};

/// A size tends to repeat, so the formula is worked out for this many chunks at once, as if it did.
const AHEAD: usize = 16;
/// A list takes 8 bytes for each change of size.
const MOST_CHANGES: u32 = 1 << 24;

type Values = [f64; AHEAD];

#[derive(Debug)]
pub(crate) struct Formula {
    pub text: String,
    steps: Vec<Step>,
    result: usize,
    /// For each value, a bit for each variable that it depends on.
    depends: Vec<u16>,
}

const fn bit(variable: Variable) -> u16 {
    1 << variable as u16
}

const BY_CHUNK: u16 = bit(Variable::Left) | bit(Variable::Chunks) | bit(Variable::Last);
const BY_ROUND: u16 = bit(Variable::Rounds);

impl Formula {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let (steps, result) = syntax::parse(text)?;
        let mut depends: Vec<u16> = (0..VARIABLES.len()).map(|variable| 1 << variable).collect();
        for step in &steps {
            depends.push(match *step {
                Step::Number(_) => 0,
                Step::Apply(_, [a, b, c]) => depends[a] | depends[b] | depends[c],
            });
        }
        Ok(Self { text: text.to_owned(), steps, result, depends })
    }

    /// What it does not read is left at 0, so that scenarios which differ only there share a list.
    pub(super) fn on(&'static self, it: &Loop) -> Bound {
        let read = |variable, value: &dyn Fn() -> f64| {
            Real(if self.depends[self.result] & bit(variable) != 0 { value() } else { 0.0 })
        };
        let known = [
            read(Variable::Mean, &|| it.mean_s()),
            read(Variable::Sd, &|| it.sd_s()),
            read(Variable::Cv, &|| it.cv()),
            read(Variable::Overhead, &|| it.scenario.overhead_s),
        ];
        Bound { formula: self, known }
    }

    /// Works out the steps that vary from chunk to chunk, or else those that do not.
    #[inline(always)]
    fn evaluate(&self, values: &mut [Values], varying: bool, lanes: usize) {
        for (at, step) in (VARIABLES.len()..).zip(&self.steps) {
            if (self.depends[at] & (BY_CHUNK | BY_ROUND) != 0) == varying {
                values[at] = match *step {
                    Step::Number(number) => [number; AHEAD],
                    Step::Apply(operator, [a, b, c]) => {
                        apply(operator, [&values[a], &values[b], &values[c]], lanes)
                    }
                };
            }
        }
    }
}

/// Slow operators work out only the first `lanes`. Whatever reads a NaN gives NaN.
#[inline(always)]
fn apply(operator: Operator, [a, b, c]: [&Values; 3], lanes: usize) -> Values {
    macro_rules! checked {
        (|$x:ident, $y:ident| $value:expr) => {
            each(|at| match (a[at], b[at]) {
                ($x, $y) if $x.is_nan() | $y.is_nan() => f64::NAN,
                ($x, $y) => $value,
            })
        };
    }
    let truth = |holds: bool| if holds { 1.0 } else { 0.0 };
    match operator {
        Operator::Add => each(|at| a[at] + b[at]),
        Operator::Subtract => each(|at| a[at] - b[at]),
        Operator::Multiply => each(|at| a[at] * b[at]),
        Operator::Divide => each(|at| a[at] / b[at]),
        Operator::Ceil => each(|at| a[at].ceil()),
        Operator::Floor => each(|at| a[at].floor()),
        Operator::Sqrt => each(|at| a[at].sqrt()),
        Operator::Ln => each(|at| if at < lanes { libm::log(a[at]) } else { f64::NAN }),
        Operator::Power => each(|at| match at < lanes && !(a[at].is_nan() || b[at].is_nan()) {
            true => libm::pow(a[at], b[at]),
            false => f64::NAN,
        }),
        Operator::Less => checked!(|x, y| truth(x < y)),
        Operator::AtMost => checked!(|x, y| truth(x <= y)),
        Operator::Greater => checked!(|x, y| truth(x > y)),
        Operator::AtLeast => checked!(|x, y| truth(x >= y)),
        Operator::Equal => checked!(|x, y| truth(x == y)),
        Operator::Unequal => checked!(|x, y| truth(x != y)),
        Operator::Min => checked!(|x, y| if y < x { y } else { x }),
        Operator::Max => checked!(|x, y| if y > x { y } else { x }),
        Operator::If => each(|at| {
            let chosen = if a[at] == 0.0 { c[at] } else { b[at] };
            if a[at].is_nan() { f64::NAN } else { chosen }
        }),
    }
}

/// A formula with what it reads of one scenario: μ, σ, cv and h.
#[derive(Clone, Copy)]
pub(crate) struct Bound {
    formula: &'static Formula,
    known: [Real; 4],
}

impl PartialEq for Bound {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.formula, other.formula) && self.known == other.known
    }
}

impl Eq for Bound {}

impl Hash for Bound {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (std::ptr::from_ref(self.formula), self.known).hash(state);
    }
}

impl Bound {
    pub(super) fn sizes(self, least: u32, tasks: u32, workers: u32) -> Result<Sizes> {
        let mut values = vec![[0.0; AHEAD]; self.formula.depends.len()];
        values[Variable::Tasks as usize] = [tasks.into(); AHEAD];
        values[Variable::Workers as usize] = [workers.into(); AHEAD];
        for (value, Real(known)) in values[Variable::Mean as usize..].iter_mut().zip(self.known) {
            *value = [known; AHEAD];
        }
        let (formula, set) = (self.formula, InstructionSet::in_use());
        vectorized!(set, _ => formula.evaluate(&mut values, false, AHEAD));
        let mut lister =
            Lister { formula, values, least, workers, chunks: 0, last: 0, lanes: 1, changes: 0 };
        let mut fault = None;
        let sizes = Sizes::list(least, tasks, |left| {
            vectorized!(set, _ => lister.next(left)).unwrap_or_else(|| {
                fault = Some(lister.fault());
                Repeat { size: left, count: 1 }
            })
        });
        fault.map_or(Ok(sizes), Err)
    }
}

struct Lister {
    formula: &'static Formula,
    values: Vec<Values>,
    least: u32,
    workers: u32,
    chunks: u32,
    last: u32,
    /// How many chunks to look ahead: only one while the size keeps changing.
    lanes: usize,
    changes: u32,
}

impl Lister {
    /// `None` if there is a [`fault`](Self::fault).
    #[inline(always)]
    fn next(&mut self, left: u32) -> Option<Repeat> {
        let Self { formula, least, workers, chunks, last, lanes, .. } = *self;
        let (depends, ahead): (_, Values) = (formula.depends[formula.result], each(|at| at as f64));
        let [r, i, k, p, m] = [left, chunks, last, workers, least].map(f64::from);
        self.values[Variable::Left as usize] = each(|at| r - ahead[at] * k);
        self.values[Variable::Chunks as usize] = each(|at| i + ahead[at]);
        self.values[Variable::Last as usize] = [k; AHEAD];
        if depends & BY_ROUND != 0 {
            self.values[Variable::Rounds as usize] = each(|at| ((i + ahead[at]) / p).floor());
        }
        formula.evaluate(&mut self.values, true, lanes);

        let results = &self.values[formula.result];
        let size = (results[0] as u32).max(least).min(left);
        self.changes += u32::from(size != last);
        if !results[0].is_finite() || self.changes > MOST_CHANGES {
            return None;
        }
        let repeats = |result: &&f64| result.is_finite() && result.floor().max(m) == k;
        let count = match (depends & BY_CHUNK != 0, depends & BY_ROUND != 0) {
            (true, _) => results[..lanes].iter().take_while(repeats).count().max(1) as u32,
            (false, true) => workers,
            (false, false) => TO_THE_END,
        };
        self.lanes = if size == last { AHEAD } else { 1 };
        (self.chunks, self.last) = (chunks.saturating_add(count), size);
        Some(Repeat { size, count })
    }

    #[cold]
    fn fault(&self) -> Error {
        let Formula { text, result, depends, .. } = self.formula;
        if self.changes > MOST_CHANGES {
            let why =
                "changes its size more often than the limit of 2^24 times; make its sizes steadier";
            return Error::new(ErrorKind::PastLimit, format!("{text} {why}"));
        }
        let read = VARIABLES.iter().enumerate().filter(|it| depends[*result] >> it.0 & 1 == 1);
        let read =
            Vec::from_iter(read.map(|(at, name)| format!("{name} = {}", self.values[at][0])));
        Error::input(format!(
            "{text} gives {}{}{}, which is not a number of tasks; guard a division, root or \
             logarithm with if, min or max",
            self.values[*result][0],
            if read.is_empty() { "" } else { " at " },
            read.join(", ")
        ))
    }
}

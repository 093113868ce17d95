//! Reads a formula's text into a list of operations.

use crate::error::{Error, ErrorKind, Result, quoted};

const LONGEST: usize = 1000;
const DEEPEST: usize = 32;

/// In the order of their names.
#[derive(Debug, Clone, Copy, PartialEq)]
#[rustfmt::skip]
pub(super) enum Variable { Tasks, Workers, Left, Chunks, Rounds, Mean, Sd, Cv, Overhead, Last }

pub(super) const VARIABLES: [&str; 10] =
    ["N", "P", "R", "i", "j", "mu", "sigma", "cv", "h", "last"];

#[derive(Debug, Clone, Copy, PartialEq)]
#[rustfmt::skip]
pub(super) enum Operator {
    Add, Subtract, Multiply, Divide, Power, Less, AtMost, Greater, AtLeast, Equal, Unequal,
    If, Ceil, Floor, Sqrt, Ln, Min, Max,
}

use Operator::*;

/// Longer symbols come first, so that `<=` is not read as `<`.
const COMPARISONS: [(&str, Operator); 6] =
    [("<=", AtMost), (">=", AtLeast), ("==", Equal), ("!=", Unequal), ("<", Less), (">", Greater)];
/// Each function, and how many arguments it takes. `min` and `max` also take more.
#[rustfmt::skip]
const FUNCTIONS: [(&str, Operator, usize); 7] = [
    ("if", If, 3), ("ceil", Ceil, 1), ("floor", Floor, 1), ("sqrt", Sqrt, 1), ("ln", Ln, 1),
    ("min", Min, 2), ("max", Max, 2),
];

/// A formula's values are numbered: first the variables, and then one for each step.
#[derive(Debug, Clone, Copy)]
pub(super) enum Step {
    Number(f64),
    /// With the numbers of its operands. The last is repeated if there are fewer than three.
    Apply(Operator, [usize; 3]),
}

/// The steps, and the number of the result.
pub(super) fn parse(text: &str) -> Result<(Vec<Step>, usize)> {
    if text.chars().nth(LONGEST).is_some() {
        let why = format!("the formula is longer than the limit of {LONGEST} characters");
        return Err(Error::new(ErrorKind::PastLimit, why));
    }
    let mut parser = Parser { text, rest: text.trim_start(), steps: Vec::new(), depth: 0 };
    let result = parser.comparison()?;
    match parser.rest.chars().next() {
        None => Ok((parser.steps, result)),
        Some(')') => Err(parser.fault("this ) closes nothing; remove it, or add a (")),
        Some(_) => Err(parser.unexpected("an operator such as * or the formula's end")),
    }
}

struct Parser<'a> {
    text: &'a str,
    /// What is still to be read. It starts with no blank.
    rest: &'a str,
    steps: Vec<Step>,
    depth: usize,
}

impl<'a> Parser<'a> {
    /// An error that shows the formula, with a mark under the place that has been reached.
    fn fault(&self, why: &str) -> Error {
        let before = self.text[..self.text.len() - self.rest.len()].chars().count();
        let (shown, blanks) = (self.text.replace(char::is_control, " "), " ".repeat(before));
        Error::input(format!("at character {}, {why}\n  {shown}\n  {blanks}^", before + 1))
    }

    fn unexpected(&self, wanted: &str) -> Error {
        self.fault(&match self.rest.chars().next() {
            Some(found) => format!("{} stands where {wanted} belongs", quoted(&found.to_string())),
            None => format!("the formula ends where {wanted} belongs"),
        })
    }

    fn skip(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start();
    }

    fn accept(&mut self, symbol: &str) -> bool {
        self.rest.starts_with(symbol).then(|| self.skip(symbol.len())).is_some()
    }

    fn operator(&mut self, choices: &[(&str, Operator)]) -> Option<Operator> {
        choices.iter().find(|it| self.accept(it.0)).map(|it| it.1)
    }

    fn push(&mut self, step: Step) -> usize {
        self.steps.push(step);
        VARIABLES.len() + self.steps.len() - 1
    }

    fn apply(&mut self, operator: Operator, operands: &[usize]) -> usize {
        self.push(Step::Apply(operator, [0, 1, 2].map(|at| operands[at.min(operands.len() - 1)])))
    }

    fn comparison(&mut self) -> Result<usize> {
        let left = self.sum()?;
        let Some(operator) = self.operator(&COMPARISONS) else { return Ok(left) };
        let right = self.sum()?;
        if COMPARISONS.iter().any(|it| self.rest.starts_with(it.0)) {
            return Err(self.fault("comparisons cannot be chained; write (a < b) * (b < c)"));
        }
        Ok(self.apply(operator, &[left, right]))
    }

    fn chain(
        &mut self,
        operators: &[(&str, Operator)],
        operand: fn(&mut Self) -> Result<usize>,
    ) -> Result<usize> {
        let mut left = operand(self)?;
        while let Some(operator) = self.operator(operators) {
            let right = operand(self)?;
            left = self.apply(operator, &[left, right]);
        }
        Ok(left)
    }

    fn sum(&mut self) -> Result<usize> {
        self.chain(&[("+", Add), ("-", Subtract)], |it| {
            it.chain(&[("*", Multiply), ("/", Divide)], Self::factor)
        })
    }

    /// A power binds tighter than a sign, and from the right. All nesting passes through here.
    fn factor(&mut self) -> Result<usize> {
        if self.depth > DEEPEST {
            let fault = self.fault(&format!("it is nested deeper than the limit of {DEEPEST}"));
            return Err(Error::new(ErrorKind::PastLimit, fault.to_string()));
        }
        self.depth += 1;
        let result = if self.accept("-") {
            let operands = [self.push(Step::Number(0.0)), self.factor()?];
            self.apply(Subtract, &operands)
        } else {
            let base = self.value()?;
            let exponent = self.accept("^").then(|| self.factor()).transpose()?;
            exponent.map_or(base, |exponent| self.apply(Power, &[base, exponent]))
        };
        self.depth -= 1;
        Ok(result)
    }

    fn value(&mut self) -> Result<usize> {
        if self.accept("(") {
            let inner = self.comparison()?;
            return if self.accept(")") { Ok(inner) } else { Err(self.unexpected("a closing )")) };
        }
        match self.rest.chars().next() {
            Some('0'..='9' | '.') => self.number(),
            Some(letter) if letter.is_alphabetic() => self.name(),
            _ => Err(self.unexpected("a number, a name or (")),
        }
    }

    /// The longest start of the rest that is a number.
    fn number(&mut self) -> Result<usize> {
        let most = self.rest.find(|it| !"0123456789.eE+-".contains(it)).unwrap_or(self.rest.len());
        let read = |bytes: usize| Some((bytes, self.rest[..bytes].parse::<f64>().ok()?));
        let Some((bytes, number)) = (1..=most).rev().find_map(read).filter(|it| it.1.is_finite())
        else {
            return Err(self.fault("this is no finite number, such as 2, 0.5 or 1e-6"));
        };
        self.skip(bytes);
        Ok(self.push(Step::Number(number)))
    }

    fn name(&mut self) -> Result<usize> {
        let after = self.rest.trim_start_matches(|it: char| it.is_alphanumeric() || it == '_');
        let name: &'a str = &self.rest[..self.rest.len() - after.len()];
        if let Some(variable) = VARIABLES.iter().position(|&it| it == name) {
            self.skip(name.len());
            return Ok(variable);
        }
        let Some(&(_, operator, count)) = FUNCTIONS.iter().find(|it| it.0 == name) else {
            let (variables, functions) =
                (VARIABLES.join(", "), FUNCTIONS.map(|it| it.0).join(", "));
            let known = format!("the variables are {variables}, and the functions {functions}");
            return Err(self.fault(&format!("{} is not known; {known}", quoted(name))));
        };
        let start = self.rest;
        self.skip(name.len());
        if !self.accept("(") {
            return Err(self.unexpected(&format!("the ( of {name}")));
        }
        let mut operands = vec![self.comparison()?];
        while self.accept(",") {
            operands.push(self.comparison()?);
        }
        if !self.accept(")") {
            return Err(self.unexpected("a comma or a closing )"));
        }
        if matches!(operator, Min | Max) && operands.len() >= count {
            return Ok(operands[1..]
                .iter()
                .fold(operands[0], |a, &b| self.apply(operator, &[a, b])));
        } else if operands.len() != count {
            self.rest = start;
            let (given, plural) = (operands.len(), if count == 1 { "" } else { "s" });
            return Err(self.fault(&format!("{name} takes {count} argument{plural}, not {given}")));
        }
        Ok(self.apply(operator, &operands))
    }
}

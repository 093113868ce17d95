//! A technique as users name it: an entry of a catalog, its parameter, and a least size.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::built_in::{BUILT_IN, Entry, Kind, LAST_OF_PORTFOLIO};
use super::plan::Plan;
use super::sizing::{Loop, Real};
use super::weighted::{self, Weights};
use crate::error::Result;
use crate::scenario::overrides::{TimesByName, find};
use crate::scenario::{Scenario, limits};

/// A way to cut a loop into chunks, such as `GSS`, `SS,25`, `STATIC,/4` or `TAP:alpha=2`.
///
/// ```
/// let technique: loopcast::Technique = "ss, 25".parse()?;
/// assert_eq!(technique.to_string(), "SS,25");
/// # Ok::<(), loopcast::Error>(())
/// ```
///
/// Techniques sort in the order of the [portfolio](Self::portfolio), and others after it.
#[derive(Clone, Copy)]
pub struct Technique {
    pub(super) entry: &'static Entry,
    pub(super) least: Least,
    /// The value of the entry's parameter, if the name gives it.
    pub(super) value: Option<Real>,
}

/// The least chunk size, or STATIC's block size.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Least {
    Default,
    /// ceil(N / (d·P))
    Share(u32),
    Tasks(u32),
    /// Auto4OMP's expert chunk.
    Expert,
}

/// The portfolio also has these kinds with each of these shares.
const KINDS_WITH_SHARES: [Kind; 4] = [Kind::Static, Kind::Ss, Kind::Gss, Kind::GssLlvm];
const SHARES: [u32; 3] = [4, 16, 64];

impl Technique {
    pub(super) fn of(entry: &'static Entry) -> Self {
        Self { entry, least: Least::Default, value: None }
    }

    /// The 34 techniques that commands compare by default: 22 with no parameter, then STATIC, SS, GSS and
    /// GSS-LLVM with `,/4`, `,/16` and `,/64`. It stays the same when a release adds techniques.
    pub fn portfolio() -> Vec<Self> {
        let forms = [Least::Default].into_iter().chain(SHARES.map(Least::Share));
        let all = forms
            .flat_map(|least| BUILT_IN.iter().map(move |entry| Self { least, ..Self::of(entry) }));
        let mut portfolio: Vec<Self> = all.filter(|it| it.is_in_portfolio()).collect();
        portfolio.sort();
        portfolio
    }

    /// Its name alone, such as `SS` for `SS,25`.
    pub fn name(self) -> &'static str {
        self.entry.name
    }

    /// The loops that it is good for, in a few words.
    pub fn suits(self) -> &'static str {
        self.entry.suits
    }

    /// How it picks a chunk's size, in a few words.
    pub fn rule(self) -> &'static str {
        self.entry.rule
    }

    /// The name of its rule's parameter, and the default unless that depends on the loop.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn default_parameter(self) -> Option<(&'static str, Option<f64>)> {
        self.entry.parameter.map(|it| (it.name, it.default))
    }

    /// Who published its rule. It is empty for a formula, and for a program's own.
    pub fn source(self) -> &'static str {
        self.entry.source
    }

    /// Its formula, if it was [defined by one](Self::from_formula).
    pub fn formula(self) -> Option<&'static str> {
        self.entry.formula.map(|formula| formula.text.as_str())
    }

    /// What follows its comma as a number of tasks, on a loop of this size: the least chunk size, or
    /// STATIC's block size.
    pub fn least_tasks(self, tasks: u32, workers: u32) -> Option<u32> {
        match self.least {
            Least::Default => None,
            Least::Share(d) => Some(tasks.div_ceil(workers.max(1)).div_ceil(d)),
            Least::Tasks(m) => Some(m.min(tasks)),
            Least::Expert => {
                let each = (tasks / workers.max(1)).max(1);
                Some((each >> (1 + (0.618 * libm::log2(each.into())) as u32)).max(1))
            }
        }
    }

    fn is_in_portfolio(self) -> bool {
        let has_form = match self.least {
            Least::Default => self.kind() <= LAST_OF_PORTFOLIO,
            Least::Share(d) => KINDS_WITH_SHARES.contains(&self.kind()) && SHARES.contains(&d),
            _ => false,
        };
        has_form && self.value.is_none() && !self.is_lb4omp()
    }

    /// Values are never negative, so their bits sort as they do.
    fn identity(self) -> (bool, Kind, Option<u64>, Least) {
        (self.is_lb4omp(), self.kind(), self.value.map(|it| it.0.to_bits()), self.least)
    }

    fn sort_key(self) -> impl Ord {
        (!self.is_in_portfolio(), self.has_least(), self.identity())
    }

    pub(crate) fn kind(self) -> Kind {
        self.entry.kind
    }

    pub(crate) fn is_lb4omp(self) -> bool {
        self.entry.is_lb4omp
    }

    pub(crate) fn has_least(self) -> bool {
        self.least != Least::Default
    }

    pub(crate) fn has_shader(self) -> bool {
        !matches!(self.kind(), Kind::Own(_) | Kind::Steal)
    }

    /// The same kind and least size, as LB4OMP runs it or as we do.
    pub(super) fn counterpart(self, is_lb4omp: bool) -> Option<Self> {
        let entry =
            BUILT_IN.iter().find(|it| (it.kind, it.is_lb4omp) == (self.kind(), is_lb4omp))?;
        Some(Self { least: self.least, ..Self::of(entry) })
    }

    /// Its parameter: from its name, or else from the scenario, or else the default.
    pub(super) fn parameter(self, scenario: &Scenario) -> Option<f64> {
        let parameter = self.entry.parameter?;
        let set = || find(&scenario.overrides.as_ref()?.parameters, parameter.key?);
        self.value.map(|it| it.0).or_else(set).or(parameter.default)
    }

    /// The scenario with the overheads that it gives this technique: those for its whole name, or
    /// else for its name alone, or else for the technique that it is LB4OMP's form of.
    pub(crate) fn priced(self, scenario: &Scenario) -> Scenario {
        let Some(overrides) = &scenario.overrides else { return scenario.clone() };
        let (whole, ours) = (self.to_string(), self.counterpart(false).map(Self::name));
        let names = [&whole, self.name(), ours.unwrap_or(self.name())];
        let own = |times: &TimesByName| names.iter().find_map(|name| find(times, name));
        Scenario {
            overhead_s: own(&overrides.overheads_s).unwrap_or(scenario.overhead_s),
            chunk_overhead_s: own(&overrides.chunk_overheads_s)
                .unwrap_or(scenario.chunk_overhead_s),
            ..scenario.clone()
        }
    }

    /// The weights that it must be given, if any.
    pub(crate) fn given_weights(self, scenario: &Scenario) -> Option<Weights> {
        let is_weighted = self.kind() == Kind::Wf && self.value == Some(Real(1.0));
        is_weighted.then(|| weighted::for_lb4omp(&scenario.platform))
    }

    /// Whether its weights come from earlier time steps.
    pub(crate) fn learns(self) -> bool {
        self.kind() == Kind::Awf
    }

    /// With a share such as `/64` turned into a number of tasks.
    #[cfg_attr(not(feature = "study"), expect(dead_code))]
    pub(crate) fn sized(self, tasks: u32, workers: u32) -> Self {
        let least = match (self.least, self.least_tasks(tasks, workers)) {
            (Least::Share(_) | Least::Expert, Some(1)) if self.kind() != Kind::Static => {
                Least::Default
            }
            (Least::Share(_) | Least::Expert, Some(size)) => Least::Tasks(size),
            (other, _) => other,
        };
        Self { least, ..self }
    }

    /// The technique that runs as this one does once it has learnt steady workers' rates.
    pub(crate) fn taught(self) -> Self {
        let told = BUILT_IN.iter().find(|it| self.learns() && it.kind == Kind::Wf);
        told.filter(|_| !self.is_lb4omp()).map_or(self, |entry| Self { entry, ..self })
    }

    /// The technique for a loop with `scale` times the tasks for each worker.
    pub(crate) fn scaled(self, scale: f64) -> Self {
        let Least::Tasks(m) = self.least else { return self };
        Self { least: Least::Tasks(((f64::from(m) * scale).round() as u32).max(1)), ..self }
    }

    pub(crate) fn plan(self, scenario: &Scenario) -> Plan {
        let (tasks, workers) = (scenario.tasks(), scenario.workers());
        let (given_least, parameter) = (self.least_tasks(tasks, workers), self.parameter(scenario));
        let least = given_least.unwrap_or(1);
        let it = Loop { scenario, tasks, workers, given_least, least, parameter };
        Plan::new(&it, (self.entry.constants)(&it))
    }
}

impl Scenario {
    /// The same scenario, in which this technique has an overhead of its own. A plain name such as
    /// `SS` stands for all its forms, such as `SS,25`, unless those have their own.
    pub fn with_overhead_of(mut self, technique: Technique, overhead_s: f64) -> Result<Self> {
        let overhead_s = limits::TIME.check("the overhead", overhead_s)?;
        let overrides = Arc::make_mut(self.overrides.get_or_insert_default());
        overrides.overheads_s.push((technique.to_string(), overhead_s));
        Ok(self)
    }
}

impl PartialEq for Technique {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Technique {}

impl Hash for Technique {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl Ord for Technique {
    fn cmp(&self, other: &Self) -> Ordering {
        self.sort_key().cmp(&other.sort_key())
    }
}

impl PartialOrd for Technique {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Technique {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = self.name().to_owned();
        if let Some((parameter, Real(value))) = self.entry.parameter.zip(self.value) {
            text += &format!(":{}={value}", parameter.name);
        }
        match self.least {
            Least::Default => f.pad(&text),
            Least::Share(d) => f.pad(&format!("{text},/{d}")),
            Least::Tasks(m) => f.pad(&format!("{text},{m}")),
            Least::Expert => f.pad(&format!("{text},expert")),
        }
    }
}

impl fmt::Debug for Technique {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<Technique> for String {
    fn from(technique: Technique) -> Self {
        technique.to_string()
    }
}

impl serde::Serialize for Technique {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The given techniques in order and each once, or the portfolio if there are none.
pub(crate) fn or_portfolio(mut techniques: Vec<Technique>) -> Vec<Technique> {
    techniques.sort();
    techniques.dedup();
    if techniques.is_empty() { Technique::portfolio() } else { techniques }
}

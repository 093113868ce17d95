//! A technique as users name it: an entry of a catalog, and a parameter.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use super::built_in::{BUILT_IN, Entry, Kind, LAST_OF_PORTFOLIO};
use super::plan::Plan;
use super::sizing::Loop;
use crate::scenario::Scenario;

/// A way to cut a loop into chunks, such as `GSS`, `SS,25` or `STATIC,/4`.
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
}

/// The least chunk size, or STATIC's block size.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Least {
    Default,
    /// ceil(N / (d·P))
    Share(u32),
    Tasks(u32),
}

/// The portfolio also has these kinds with each of these shares.
const KINDS_WITH_SHARES: [Kind; 4] = [Kind::Static, Kind::Ss, Kind::Gss, Kind::GssLlvm];
const SHARES: [u32; 3] = [4, 16, 64];

impl Technique {
    /// The 34 techniques that commands compare by default: 22 with no parameter, then STATIC, SS, GSS and
    /// GSS-LLVM with `,/4`, `,/16` and `,/64`. It stays the same when a release adds techniques.
    pub fn portfolio() -> Vec<Self> {
        let forms = [Least::Default].into_iter().chain(SHARES.map(Least::Share));
        let all = forms.flat_map(|least| BUILT_IN.iter().map(move |entry| Self { entry, least }));
        let mut portfolio: Vec<Self> = all.filter(|it| it.is_in_portfolio()).collect();
        portfolio.sort();
        portfolio
    }

    /// Its name without the parameter, such as `SS` for `SS,25`.
    pub fn name(self) -> &'static str {
        self.entry.name
    }

    /// The loops that it is good for, in a few words.
    pub fn suits(self) -> &'static str {
        self.entry.suits
    }

    /// Its parameter as a number of tasks, on a loop of this size: the least chunk size, or STATIC's block size.
    pub fn least_tasks(self, tasks: u32, workers: u32) -> Option<u32> {
        match self.least {
            Least::Default => None,
            Least::Share(d) => Some(tasks.div_ceil(workers.max(1)).div_ceil(d)),
            Least::Tasks(m) => Some(m.min(tasks)),
        }
    }

    fn is_in_portfolio(self) -> bool {
        match self.least {
            Least::Default => self.kind() <= LAST_OF_PORTFOLIO,
            Least::Share(d) => KINDS_WITH_SHARES.contains(&self.kind()) && SHARES.contains(&d),
            Least::Tasks(_) => false,
        }
    }

    fn sort_key(self) -> (bool, bool, Kind, Least) {
        (!self.is_in_portfolio(), self.has_parameter(), self.kind(), self.least)
    }

    pub(crate) fn kind(self) -> Kind {
        self.entry.kind
    }

    pub(super) fn has_parameter(self) -> bool {
        self.least != Least::Default
    }

    pub(crate) fn has_shader(self) -> bool {
        !matches!(self.kind(), Kind::Own(_))
    }

    /// Whether its weights come from earlier time steps.
    pub(crate) fn learns(self) -> bool {
        self.kind() == Kind::Awf
    }

    /// With a share such as `/64` turned into a number of tasks.
    #[cfg_attr(not(feature = "study"), expect(dead_code))]
    pub(crate) fn sized(self, tasks: u32, workers: u32) -> Self {
        let least = match (self.least, self.least_tasks(tasks, workers)) {
            (Least::Share(_), Some(1)) if self.kind() != Kind::Static => Least::Default,
            (Least::Share(_), Some(size)) => Least::Tasks(size),
            (other, _) => other,
        };
        Self { least, ..self }
    }

    /// The technique that runs as this one does once it has learnt steady workers' rates.
    pub(crate) fn taught(self) -> Self {
        let told = BUILT_IN.iter().find(|it| self.learns() && it.kind == Kind::Wf);
        told.map_or(self, |entry| Self { entry, ..self })
    }

    /// The technique for a loop with `scale` times the tasks for each worker.
    pub(crate) fn scaled(self, scale: f64) -> Self {
        let Least::Tasks(m) = self.least else { return self };
        Self { least: Least::Tasks(((f64::from(m) * scale).round() as u32).max(1)), ..self }
    }

    pub(crate) fn plan(self, scenario: &Scenario) -> Plan {
        let (tasks, workers) = (scenario.tasks(), scenario.workers());
        let parameter = self.least_tasks(tasks, workers);
        let it = Loop { scenario, tasks, workers, parameter, least: parameter.unwrap_or(1) };
        Plan::new(&it, (self.entry.constants)(&it))
    }
}

impl PartialEq for Technique {
    fn eq(&self, other: &Self) -> bool {
        (self.kind(), self.least) == (other.kind(), other.least)
    }
}

impl Eq for Technique {}

impl Hash for Technique {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.kind(), self.least).hash(state);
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
        match self.least {
            Least::Default => f.pad(self.name()),
            Least::Share(d) => f.pad(&format!("{},/{d}", self.name())),
            Least::Tasks(m) => f.pad(&format!("{},{m}", self.name())),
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

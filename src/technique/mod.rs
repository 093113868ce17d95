//! Scheduling techniques: their names, and the rules that pick chunk sizes.
//!
//! A technique is a row of the [`catalog`], which tunes one [`Family`] of rules to a scenario. Each
//! family has a file here and a shader of the same name that takes the same steps in the same order.
//! All rules that ignore reports are one family, [`listed`].
//! Rows that a program has defined for itself follow the catalog's.

pub(crate) mod adaptive;
mod batch;
pub(crate) mod catalog;
pub(crate) mod dealt;
mod factoring;
mod guided;
pub(crate) mod listed;
pub(crate) mod measured;
pub(crate) mod openmp;
pub(crate) mod own;
mod plan;
mod ramp;
pub(crate) mod rule;
pub(crate) mod weighted;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use self::catalog::{CATALOG, Entry};
pub(crate) use self::plan::{Family, Plan};
use crate::error::{Error, Result, quoted, refuse};
use crate::scenario::{Scenario, units};

/// A way to cut a loop into chunks, such as `GSS`, `SS,25` or `STATIC,/4`.
///
/// ```
/// let technique: loopcast::Technique = "ss, 25".parse()?;
/// assert_eq!(technique.to_string(), "SS,25");
/// # Ok::<(), loopcast::Error>(())
/// ```
///
/// Techniques sort in the order of the [portfolio](Self::portfolio), and others after it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Technique {
    outside_portfolio: bool,
    has_least: bool,
    row: u8,
    least: Least,
}

/// The least chunk size, or STATIC's block size.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Least {
    Default,
    /// ceil(N / (d·P))
    Share(u32),
    Tasks(u32),
}

/// The portfolio also has these techniques with these shares.
const SHARED: ([&str; 4], [u32; 3]) = (["STATIC", "SS", "GSS", "GSS-LLVM"], [4, 16, 64]);

impl Technique {
    fn new(row: usize, least: Least) -> Self {
        let in_portfolio = match least {
            _ if row >= CATALOG.len() => false,
            Least::Default => true,
            Least::Share(d) => SHARED.0.contains(&CATALOG[row].name) && SHARED.1.contains(&d),
            Least::Tasks(_) => false,
        };
        let has_least = least != Least::Default;
        Self { outside_portfolio: !in_portfolio, has_least, row: row as u8, least }
    }

    /// Every technique with no parameter, then STATIC, SS, GSS and GSS-LLVM with `,/4`, `,/16` and
    /// `,/64`.
    pub fn portfolio() -> Vec<Self> {
        let forms = [Least::Default].into_iter().chain(SHARED.1.map(Least::Share));
        let all = forms.flat_map(|least| (0..CATALOG.len()).map(move |row| Self::new(row, least)));
        let mut portfolio: Vec<Self> = all.filter(|it| !it.outside_portfolio).collect();
        portfolio.sort();
        portfolio
    }

    /// What libgomp and what libomp make of a technique's name, or of any value of `OMP_SCHEDULE`.
    pub(crate) fn in_runtimes(text: &str) -> Result<[Self; 2]> {
        let (name, parameter) = parts(text);
        let Some(names) = openmp::by_runtime(name) else { return text.parse().map(|it| [it; 2]) };
        // `auto` ignores a chunk size.
        let size = parameter.filter(|_| !name.eq_ignore_ascii_case("auto"));
        let [gomp, omp] =
            names.map(|name| size.map_or(name.to_owned(), |it| format!("{name},{it}")));
        Ok([gomp.parse()?, omp.parse()?])
    }

    /// The techniques that a name stands for: one, the two of `guided` or `auto`, or the `portfolio`.
    pub(crate) fn all_named(text: &str) -> Result<Vec<Self>> {
        if text.eq_ignore_ascii_case("portfolio") {
            return Ok(Self::portfolio());
        }
        Self::in_runtimes(text).map(|both| or_portfolio(both.into()))
    }

    /// With a share such as `/64` turned into a number of tasks.
    pub(crate) fn sized(self, tasks: u32, workers: u32) -> Self {
        match (self.least, self.least_tasks(tasks, workers)) {
            (Least::Share(_), Some(1)) if self.entry().name != "STATIC" => {
                Self::new(self.row.into(), Least::Default)
            }
            (Least::Share(_), Some(size)) => Self::new(self.row.into(), Least::Tasks(size)),
            _ => self,
        }
    }

    /// Each known technique, with no parameter.
    pub(crate) fn plain() -> impl Iterator<Item = Self> {
        (0..entries().count()).map(|row| Self::new(row, Least::Default))
    }

    pub(crate) fn entry(self) -> &'static Entry {
        entries().nth(self.row.into()).expect("a technique is made only from a row that exists")
    }

    pub(crate) fn has_shader(self) -> bool {
        usize::from(self.row) < CATALOG.len()
    }

    /// Whether its weights are the workers' rates at the loop's start.
    pub(crate) fn reads_rates(self) -> bool {
        self.entry().name == "WF"
    }

    /// Whether its weights come from earlier time steps.
    pub(crate) fn learns(self) -> bool {
        self.entry().name == "AWF"
    }

    /// The technique that runs as this one does once it has learnt steady workers' rates.
    pub(crate) fn taught(self) -> Self {
        let told = Self::plain().find(|it| self.learns() && it.reads_rates());
        told.map_or(self, |it| Self::new(it.row.into(), self.least))
    }

    /// The technique for a loop with `scale` times the tasks for each worker.
    pub(crate) fn scaled(self, scale: f64) -> Self {
        let Least::Tasks(m) = self.least else { return self };
        Self { least: Least::Tasks(((f64::from(m) * scale).round() as u32).max(1)), ..self }
    }

    /// The parameter as a number of tasks, if there is one.
    pub(crate) fn least_tasks(self, tasks: u32, workers: u32) -> Option<u32> {
        match self.least {
            Least::Default => None,
            Least::Share(d) => Some(tasks.div_ceil(workers).div_ceil(d)),
            Least::Tasks(m) => Some(m.min(tasks)),
        }
    }

    pub(crate) fn plan(self, scenario: &Scenario) -> Plan {
        let least = self.least_tasks(scenario.tasks(), scenario.workers());
        let plan = (self.entry().plan)(&plan::Loop::new(scenario, least));
        if self.has_shader() { plan } else { Plan { variant: self.row.into(), ..plan } }
    }
}

fn entries() -> impl Iterator<Item = &'static Entry> {
    CATALOG.iter().chain(own::entries())
}

/// Takes OpenMP's names too.
fn row_named(name: &str) -> Option<usize> {
    let name = match name.to_lowercase().as_str() {
        "dynamic" => "SS",
        "trapezoidal" => "TSS",
        _ => name,
    };
    entries().position(|entry| entry.name.eq_ignore_ascii_case(name))
}

/// A schedule's kind and its parameter. OpenMP's modifiers make no difference to one queue.
fn parts(text: &str) -> (&str, Option<&str>) {
    let (name, parameter) =
        text.split_once(',').map_or((text, None), |it| (it.0, Some(it.1.trim())));
    let is_modifier = |it: &(&str, &str)| {
        ["monotonic", "nonmonotonic"].iter().any(|word| it.0.trim().eq_ignore_ascii_case(word))
    };
    (name.split_once(':').filter(is_modifier).map_or(name, |it| it.1).trim(), parameter)
}

impl FromStr for Technique {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, parameter) = parts(text);
        if let Some([gomp, omp]) = openmp::by_runtime(name) {
            refuse!("{name} is two techniques: name {gomp} for libgomp's, or {omp} for libomp's");
        }
        let Some(row) = row_named(name) else {
            let names: Vec<&str> = entries().map(|entry| entry.name).collect();
            refuse!("{} is not a technique; use one of {}", quoted(name), names.join(", "));
        };
        let Some(parameter) = parameter else {
            return Ok(Self::new(row, Least::Default));
        };
        let share = parameter.strip_prefix('/');
        match units::count(share.unwrap_or(parameter)).ok().and_then(|it| u32::try_from(it).ok()) {
            Some(d @ 1..) if share.is_some() => Ok(Self::new(row, Least::Share(d))),
            Some(m @ 1..) => Ok(Self::new(row, Least::Tasks(m))),
            _ => refuse!(
                "in the technique {}, the comma must be followed by a chunk size of at least 1, as \
                 in SS,25, or by a share, as in SS,/4; name several techniques one by one",
                quoted(text)
            ),
        }
    }
}

impl fmt::Display for Technique {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.entry().name;
        match self.least {
            Least::Default => f.pad(name),
            Least::Share(d) => f.pad(&format!("{name},/{d}")),
            Least::Tasks(m) => f.pad(&format!("{name},{m}")),
        }
    }
}

impl From<Technique> for String {
    fn from(technique: Technique) -> Self {
        technique.to_string()
    }
}

impl TryFrom<String> for Technique {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

/// The given techniques in order and each once, or the portfolio if there are none.
pub(crate) fn or_portfolio(mut techniques: Vec<Technique>) -> Vec<Technique> {
    techniques.sort();
    techniques.dedup();
    if techniques.is_empty() { Technique::portfolio() } else { techniques }
}

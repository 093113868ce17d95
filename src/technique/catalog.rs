//! Looking techniques up by name, and adding a program's own.

use std::str::FromStr;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};

use serde::{Deserialize, Deserializer};

use super::built_in::{BUILT_IN, Entry, Kind};
use super::name::{Least, Technique};
use super::own::{Definition, Request, Start};
use super::plan::Constants;
use super::sizing::Loop;
use crate::error::{Error, Result, quoted, refuse};
use crate::scenario::{Scenario, numbers};

const MOST_OWN: usize = 128;
const LONGEST_NAME: usize = 32;
/// What else is read where a technique's name stands.
const RESERVED: [&str; 2] = ["guided", "portfolio"];

/// The catalog behind `str::parse`, which has no other way to be given one.
static SHARED: RwLock<Catalog> = RwLock::new(Catalog::new());

/// A set of techniques by name: the built-in ones, and any that you add.
///
/// Catalogs are independent, so two of them can give one name to different rules. Files and
/// `str::parse` know the names of the [shared](Self::shared) one.
///
/// ```
/// let mut catalog = loopcast::Catalog::new();
/// catalog.define("THIRDS", |_| |request| request.tasks_left / 3)?;
/// assert_eq!(catalog.parse("thirds,8")?.to_string(), "THIRDS,8");
/// assert!("THIRDS".parse::<loopcast::Technique>().is_err());
/// # Ok::<(), loopcast::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    own: Vec<Technique>,
}

impl Catalog {
    /// The built-in techniques.
    pub const fn new() -> Self {
        Self { own: Vec::new() }
    }

    /// A copy of the process's catalog, to which [`Technique::define`] adds.
    pub fn shared() -> Self {
        SHARED.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Each technique, with no parameter.
    pub fn techniques(&self) -> impl Iterator<Item = Technique> + use<> {
        let built_in = BUILT_IN.iter().map(|entry| Technique { entry, least: Least::Default });
        built_in.chain(self.own.clone())
    }

    /// As [`Technique::define`], but only this catalog knows the name. The rule is never freed.
    pub fn define<R: FnMut(&Request) -> u32 + 'static>(
        &mut self,
        name: &str,
        start: impl Fn(&Scenario) -> R + Send + Sync + 'static,
    ) -> Result<Technique> {
        static DEFINED: AtomicU32 = AtomicU32::new(0);
        let is_word = name.starts_with(|it: char| it.is_ascii_alphabetic())
            && name.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
        if !is_word || name.len() > LONGEST_NAME {
            refuse!(
                "{} cannot name a technique; start with a letter, and use up to {LONGEST_NAME} \
                 letters, digits, - and _",
                quoted(name)
            );
        }
        if self.find(name).is_some() || RESERVED.iter().any(|it| it.eq_ignore_ascii_case(name)) {
            refuse!("the name {name} is taken; choose another for your technique");
        }
        if self.own.len() == MOST_OWN {
            refuse!(PastLimit: "a program can define at most {MOST_OWN} techniques");
        }
        let start: Start = Box::new(move |scenario| Box::new(start(scenario)));
        let rule = Definition(Box::leak(Box::new(start)));
        let entry = Box::leak(Box::new(Entry {
            kind: Kind::Own(DEFINED.fetch_add(1, Relaxed)),
            name: name.to_owned().leak(),
            constants: Box::leak(Box::new(move |_: &Loop| Constants::Own(rule))),
            suits: "defined by this program",
        }));
        Ok(*self.own.push_mut(Technique { entry, least: Least::Default }))
    }

    /// Reads a name such as `GSS`, `SS,25` or OpenMP's `dynamic,4`, in any letter case.
    pub fn parse(&self, text: &str) -> Result<Technique> {
        let (name, parameter) = parts(text);
        if let Some([gomp, omp]) = by_runtime(name) {
            refuse!("{name} is two techniques: name {gomp} for libgomp's, or {omp} for libomp's");
        }
        let Some(technique) = self.find(name) else {
            let names: Vec<&str> = self.techniques().map(Technique::name).collect();
            refuse!("{} is not a technique; use one of {}", quoted(name), names.join(", "));
        };
        let Some(parameter) = parameter else { return Ok(technique) };
        let share = parameter.strip_prefix('/');
        match numbers::count(share.unwrap_or(parameter)).ok().and_then(|it| u32::try_from(it).ok())
        {
            Some(d @ 1..) if share.is_some() => {
                Ok(Technique { least: Least::Share(d), ..technique })
            }
            Some(m @ 1..) => Ok(Technique { least: Least::Tasks(m), ..technique }),
            _ => refuse!(
                "in the technique {}, the comma must be followed by a chunk size of at least 1, as \
                 in SS,25, or by a share, as in SS,/4; name several techniques one by one",
                quoted(text)
            ),
        }
    }

    fn find(&self, name: &str) -> Option<Technique> {
        let name = match name.to_lowercase().as_str() {
            "dynamic" => "SS",
            "trapezoidal" => "TSS",
            _ => name,
        };
        self.techniques().find(|it| it.name().eq_ignore_ascii_case(name))
    }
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

/// What libgomp and libomp run for a kind of schedule that they differ on.
fn by_runtime(kind: &str) -> Option<[&'static str; 2]> {
    match kind.to_lowercase().as_str() {
        "guided" => Some(["GSS", "GSS-LLVM"]),
        "auto" => Some(["STATIC", "GSS-LLVM"]),
        _ => None,
    }
}

impl Technique {
    /// Adds a technique of your own, whose name is then understood throughout this process.
    ///
    /// `start` is called once for each run. It may read the scenario's costs, speeds and overhead, and
    /// returns the rule that answers each request with a chunk size. That size is raised to 1, or to m
    /// for `NAME,m`, and cut to the tasks left. For results to be repeatable, the rule must depend on
    /// nothing but what it is given.
    ///
    /// It runs on the CPU, and [`Backend::Gpu`](crate::Backend::Gpu) refuses it.
    ///
    /// ```
    /// use loopcast::{Backend, Engine, Platform, Run, Scenario, Technique, Workload};
    ///
    /// let halves = Technique::define("HALVES", |_| |request| request.tasks_left / 2)?;
    ///
    /// let workers = Platform::dedicated(vec![1e9; 2])?;
    /// let scenario = Scenario::new(Workload::constant(16, 1e6)?, workers, 0.0, 0.0)?;
    /// let outcomes = Engine::new(Backend::Auto)?.run(&[Run::new(&scenario, halves).with_sizes()])?;
    /// assert_eq!(outcomes[0].sizes, [8, 4, 2, 1, 1]);
    /// # Ok::<(), loopcast::Error>(())
    /// ```
    pub fn define<R: FnMut(&Request) -> u32 + 'static>(
        name: &str,
        start: impl Fn(&Scenario) -> R + Send + Sync + 'static,
    ) -> Result<Self> {
        SHARED.write().unwrap_or_else(PoisonError::into_inner).define(name, start)
    }

    /// The techniques that a name stands for: one, the two of `guided` or `auto`, or the `portfolio`.
    pub fn all_named(text: &str) -> Result<Vec<Self>> {
        if text.eq_ignore_ascii_case("portfolio") {
            return Ok(Self::portfolio());
        }
        Self::in_runtimes(text).map(|both| super::name::or_portfolio(both.into()))
    }

    /// What libgomp and what libomp make of a technique's name, or of any value of `OMP_SCHEDULE`.
    pub(crate) fn in_runtimes(text: &str) -> Result<[Self; 2]> {
        let (name, parameter) = parts(text);
        let Some(names) = by_runtime(name) else { return text.parse().map(|it| [it; 2]) };
        // `auto` ignores a chunk size.
        let size = parameter.filter(|_| !name.eq_ignore_ascii_case("auto"));
        let [gomp, omp] =
            names.map(|name| size.map_or(name.to_owned(), |it| format!("{name},{it}")));
        Ok([gomp.parse()?, omp.parse()?])
    }
}

impl FromStr for Technique {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Catalog::shared().parse(text)
    }
}

impl TryFrom<String> for Technique {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl<'de> Deserialize<'de> for Technique {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

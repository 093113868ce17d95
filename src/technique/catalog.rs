//! Looking techniques up by name, and adding a program's own.

use std::str::FromStr;
use std::sync::{PoisonError, RwLock};

use serde::{Deserialize, Deserializer};

use super::built_in::BUILT_IN;
use super::define;
use super::name::{Least, Technique, or_portfolio};
use super::own::{Request, Start};
use super::sizing::Real;
use crate::error::{Error, Result, quoted, refuse};
use crate::scenario::parameters::Parameters;
use crate::scenario::{Scenario, numbers};

const MOST_OWN: usize = 128;
/// What Auto4OMP chooses from, from the rule that it takes to balance least to the one that balances
/// most. It has two forms of `guided`, whose sizes are nearly the same.
pub(crate) const AUTO4OMP: [&str; 12] = [
    "STATIC",
    "SS",
    "TSS",
    "GSS-LLVM",
    "GSS-LLVM",
    "FAC2-LB4OMP",
    "STEAL",
    "AWF-B-LB4OMP",
    "AWF-C-LB4OMP",
    "AWF-D-LB4OMP",
    "AWF-E-LB4OMP",
    "mAF-LB4OMP",
];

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

    /// Each technique, by its plain name. One of your own hides a built-in one of the same name.
    pub fn techniques(&self) -> impl Iterator<Item = Technique> + use<> {
        let is_hidden = |name| self.own.iter().any(|it| it.name().eq_ignore_ascii_case(name));
        let built_in = BUILT_IN.iter().filter(|it| !is_hidden(it.name)).map(Technique::of);
        Vec::from_iter(built_in.chain(self.own.iter().copied())).into_iter()
    }

    /// As [`Technique::define`], but only this catalog knows the name. The rule is never freed.
    pub fn define<R: FnMut(&Request) -> u32 + 'static>(
        &mut self,
        name: &str,
        start: impl Fn(&Scenario) -> R + Send + Sync + 'static,
    ) -> Result<Technique> {
        let start: Start = Box::new(move |scenario| Box::new(start(scenario)));
        let technique = define::own(name, &self.own, start)?;
        self.add(technique).map(|()| technique)
    }

    /// Makes a [formula](Technique::from_formula) known by its name, in place of any that had it.
    pub fn add(&mut self, technique: Technique) -> Result<()> {
        self.own.retain(|it| !it.name().eq_ignore_ascii_case(technique.name()));
        if self.own.len() == MOST_OWN {
            refuse!(PastLimit: "at most {MOST_OWN} techniques can be defined");
        }
        self.own.push(Technique::of(technique.entry));
        Ok(())
    }

    /// The process's catalog, with those of these techniques that are formulas.
    #[cfg_attr(not(feature = "study"), expect(dead_code))]
    pub(crate) fn with_formulas(techniques: &[Technique]) -> Result<Self> {
        let (mut catalog, mut formulas) =
            (Self::shared(), techniques.iter().filter(|it| it.formula().is_some()));
        formulas.try_for_each(|&it| catalog.add(it)).map(|()| catalog)
    }

    /// Reads a name such as `GSS`, `SS,25`, `TAP:alpha=2` or OpenMP's `dynamic,4`, in any letter
    /// case, or a definition such as `THIRDS=ceil(R/(3*P))`.
    pub fn parse(&self, text: &str) -> Result<Technique> {
        if let Some((head, formula)) = text.split_once('=').filter(|it| !it.0.contains(':')) {
            let (name, least) = head.split_once(',').map_or((head, None), |it| (it.0, Some(it.1)));
            return with_least(Technique::from_formula(name, formula)?, least, text);
        }
        let Spelling { rule, least, by_runtime } = Spelling::of(text);
        if let Some([gomp, omp]) = by_runtime {
            let text = text.trim();
            refuse!("{text} is two techniques: name {gomp} for libgomp's, or {omp} for libomp's");
        }
        with_least(self.rule(rule)?, least, text)
    }

    /// A name with any parameter.
    fn rule(&self, text: &str) -> Result<Technique> {
        let name = text.split(':').next().unwrap_or(text).trim();
        let Some(technique) = self.find(name) else {
            let ours = self.techniques().filter(|it| !it.is_lb4omp()).map(Technique::name);
            refuse!(
                "{} is not a technique; use one of {}, or NAME-LB4OMP for a rule that LB4OMP has",
                quoted(name),
                Vec::from_iter(ours).join(", ")
            );
        };
        let mut given = Parameters::parse(text)?;
        given.name = technique.name().to_owned();
        let value = technique.entry.parameter.map(|it| given.take(it.name, |text| it.parse(text)));
        let value = value.transpose()?.flatten().map(Real);
        given.finish().map(|()| Technique { value, ..technique })
    }

    fn find(&self, name: &str) -> Option<Technique> {
        let named = |name: &str| {
            let mut all = self.own.iter().copied().chain(BUILT_IN.iter().map(Technique::of));
            all.find(|it| it.name().eq_ignore_ascii_case(name))
        };
        named(name).or_else(|| match name.to_lowercase().as_str() {
            "dynamic" => named("SS"),
            "trapezoidal" => named("TSS"),
            "static_steal" => named("STEAL"),
            "gss-llvm-lb4omp" => named("GSS-LB4OMP"),
            _ => None,
        })
    }

    /// The techniques that these names stand for, in order and each once. A name may also be `portfolio`,
    /// `all`, `auto4omp`, or a value of `OMP_SCHEDULE` that libgomp and libomp run differently.
    /// With no names, they are the portfolio and the catalog's formulas.
    pub fn all_named(&self, names: &[impl AsRef<str>]) -> Result<Vec<Technique>> {
        let mut all = Vec::new();
        for name in names.iter().map(|it| it.as_ref().trim()) {
            match name.to_lowercase().as_str() {
                _ if let Some(technique) = self.find(name) => all.push(technique),
                "portfolio" => all.extend(Technique::portfolio()),
                "all" => all.extend(Technique::portfolio().into_iter().chain(self.techniques())),
                "auto4omp" => {
                    all.extend(Self::new().all_named(&AUTO4OMP.map(|it| format!("{it},expert")))?)
                }
                _ => all.extend(self.in_runtimes(name)?),
            }
        }
        if names.is_empty() {
            all.extend(Technique::portfolio());
            all.extend(self.own.iter().filter(|it| it.formula().is_some()));
        }
        check_names(&all).map(|()| or_portfolio(all))
    }

    /// What libgomp and what libomp make of a technique's name, or of any value of `OMP_SCHEDULE`.
    pub(crate) fn in_runtimes(&self, text: &str) -> Result<[Technique; 2]> {
        let Spelling { rule, least, by_runtime } = Spelling::of(text);
        let Some(names) = by_runtime else { return self.parse(text).map(|it| [it; 2]) };
        // `auto` ignores a chunk size.
        let least = least.filter(|_| !rule.eq_ignore_ascii_case("auto"));
        let [gomp, omp] = names.map(|name| with_least(Self::new().rule(name)?, least, text));
        Ok([gomp?, omp?])
    }
}

/// Refuses two rules of one name, which no table could tell apart.
pub(crate) fn check_names(techniques: &[Technique]) -> Result<()> {
    for formula in techniques.iter().filter(|it| it.formula().is_some()) {
        let is_rival = |it: &&Technique| {
            it.kind() != formula.kind() && it.name().eq_ignore_ascii_case(formula.name())
        };
        if let Some(rival) = techniques.iter().find(is_rival) {
            let [one, other] = [formula, rival].map(|it| it.definition());
            refuse!("{one} and {other} have the same name; give one of them another");
        }
    }
    Ok(())
}

fn with_least(technique: Technique, least: Option<&str>, whole: &str) -> Result<Technique> {
    let Some(text) = least.map(str::trim) else { return Ok(technique) };
    let share = text.strip_prefix('/');
    let count = numbers::count(share.unwrap_or(text)).ok().and_then(|it| u32::try_from(it).ok());
    let least = match count {
        Some(d @ 1..) if share.is_some() => Least::Share(d),
        Some(m @ 1..) => Least::Tasks(m),
        _ if text.eq_ignore_ascii_case("expert") => Least::Expert,
        _ => refuse!(
            "in the technique {}, the comma must be followed by a chunk size of at least 1, as \
             in SS,25, or by a share, as in SS,/4; name several techniques one by one",
            quoted(whole)
        ),
    };
    Ok(Technique { least, ..technique })
}

/// The parts of a technique's name, or of a value of `OMP_SCHEDULE`.
struct Spelling<'a> {
    /// The name and any parameter, without OpenMP's modifier.
    rule: &'a str,
    least: Option<&'a str>,
    /// What libgomp and libomp run, if they differ.
    by_runtime: Option<[&'static str; 2]>,
}

impl<'a> Spelling<'a> {
    fn of(text: &'a str) -> Self {
        let (head, least) = text.split_once(',').map_or((text, None), |it| (it.0, Some(it.1)));
        let after = |modifier: &str| {
            head.split_once(':')
                .filter(|it| it.0.trim().eq_ignore_ascii_case(modifier))
                .map(|it| it.1)
        };
        let rule = after("monotonic").or(after("nonmonotonic")).unwrap_or(head).trim();
        let by_runtime = match rule.to_lowercase().as_str() {
            "guided" => Some(["GSS", "GSS-LLVM"]),
            "auto" => Some(["STATIC", "GSS-LLVM"]),
            "dynamic" => after("nonmonotonic").and(Some(["SS", "STEAL"])),
            _ => None,
        };
        Self { rule, least, by_runtime }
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

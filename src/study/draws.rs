//! A study's settings, and the numbered draws of its scenario.

use std::str::FromStr;

use crate::engine::{Engine, Outcome, RUN_BYTES, Run};
use crate::error::{Error, Result, quoted, refuse};
use crate::files::source::{ScenarioSource, sources};
use crate::memory;
use crate::scenario::Scenario;
use crate::scenario::random::Seed;
use crate::scenario::recipe::Sources;
use crate::technique::{Kind, Technique};

/// A scenario to be studied over draws of whatever is random in it. All techniques see the same draws.
#[derive(Debug, Clone)]
pub struct Study {
    /// The techniques to compare. With none, it is the portfolio, or all that a selector knows.
    pub techniques: Vec<Technique>,
    /// How often to draw; 32 by default. A scenario with nothing random is drawn once, unless RND runs on it.
    pub samples: u32,
    /// A technique is robust if its τ is below this. With none, a ranking takes 1.5 and a selection
    /// gives no chances.
    pub tolerance: Option<f64>,
    /// The availability for T_fastest. With none it is full, except that a single draw of a random
    /// scenario then has no T_fastest.
    pub nominal: Option<Nominal>,
    /// Whether advice searches chunk sizes, as by default, or picks only among the ranked techniques.
    pub search: bool,
    /// Whether a ranking keeps the chunk sizes of the first draw.
    pub with_sizes: bool,
    /// Whether a ranking also finds each technique's [resilience](super::Standing::resilience).
    pub with_resilience: bool,
    pub(crate) source: ScenarioSource,
    seed: Seed,
    /// The first draw's parts, which the others share unless they are random.
    first: Sources,
}

/// The undisturbed availability. T_fastest is the least T_par of any compared technique under it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Nominal {
    /// Every worker is fully available
    Full,
    /// Each worker has its mean availability
    Mean,
}

impl FromStr for Nominal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().as_str() {
            "full" => Ok(Self::Full),
            "mean" => Ok(Self::Mean),
            _ => refuse!("{} is not a nominal availability; use full or mean", quoted(text)),
        }
    }
}

impl Study {
    /// A study of the draws that [`ScenarioSource::draw`] makes with this seed.
    pub fn new(source: ScenarioSource, seed: u64) -> Self {
        Self {
            techniques: Vec::new(),
            samples: 32,
            tolerance: None,
            nominal: None,
            search: true,
            with_sizes: false,
            with_resilience: false,
            source,
            seed: Seed(seed),
            first: sources(Seed(seed), 0),
        }
    }

    /// How many draws are made.
    pub fn draws(&self) -> u32 {
        let draws_sizes = self.techniques.iter().any(|it| it.kind() == Kind::Rnd);
        if self.source.is_random() || draws_sizes { self.samples } else { 1 }
    }

    pub(super) fn check(&self) -> Result<()> {
        let fault = |key, what| Err(Error::input(what).of_setting(key));
        match (self.samples, self.tolerance) {
            (0, _) => fault("samples", "give at least 1"),
            (_, None | Some(1.0..)) => Ok(()),
            _ => fault("tolerance", "give a multiple of the ideal time that is at least 1"),
        }
    }

    /// The same study with measured costs put in longest-first order, if that is another order.
    pub(super) fn longest_first(&self) -> Option<Self> {
        let mut sorted = self.of(self.source.clone());
        sorted.source.recipe.costs = self.source.recipe.costs.longest_first()?;
        Some(sorted)
    }

    /// The same study of another source.
    pub(super) fn of(&self, source: ScenarioSource) -> Self {
        Self { source, first: sources(self.seed, 0), ..self.clone() }
    }

    pub(crate) fn draw(&self, index: u32) -> Result<Scenario> {
        let (recipe, mut sources) = (&self.source.recipe, sources(self.seed, index));
        if index == 0 || !recipe.costs.is_random() {
            sources.workload.1 = self.first.workload.1.clone();
        }
        if index == 0 || !recipe.machine.is_random() {
            sources.platform.1 = self.first.platform.1.clone();
        }
        recipe.draw(&sources)
    }

    /// Simulates the runs that `plan` makes of each draw, and delivers their outcomes in order.
    pub(super) fn simulate<T: Send>(
        &self,
        engine: &mut Engine,
        runs_per_draw: usize,
        plan: impl Fn(u32, Scenario) -> Result<(T, Vec<Run>)> + Sync,
        mut deliver: impl FnMut(T, Vec<Outcome>) -> Result<()>,
    ) -> Result<()> {
        let (plan, recipe, runs) = (&plan, &self.source.recipe, runs_per_draw as u64);
        let shares_costs = recipe.is_random_only_in_availability();
        let tables = if shares_costs { recipe.machine.bytes() } else { recipe.bytes() };
        // The first draw stays while the others are made.
        let further = if self.draws() > 1 { tables } else { 0 };
        memory::check(recipe.bytes() + further, "simulating several draws")?;
        // A single run needs no other thread.
        if (self.draws(), runs) == (1, 1) {
            let (label, runs) = plan(0, self.draw(0)?)?;
            return deliver(label, engine.run(&runs)?);
        }
        // Each run may have failures of its own, or a tally for each worker.
        let by_worker =
            16 * u64::from(recipe.hazards.can_fail()) + 32 * u64::from(recipe.power.is_some());
        let run_bytes = RUN_BYTES + by_worker * u64::from(recipe.machine.workers());
        let builds = (0..self.draws()).map(|index| move || plan(index, self.draw(index)?));
        engine.stream_alike(runs, tables + run_bytes * runs, builds, deliver)
    }
}

//! Numbered draws of a recipe, simulated as one stream.

use crate::engine::{Engine, Outcome, RUN_BYTES, Run};
use crate::error::Result;
use crate::files::source::sources;
use crate::memory;
use crate::scenario::Scenario;
use crate::scenario::random::Seed;
use crate::scenario::recipe::{Recipe, Sources};

/// Draw `k` depends only on the recipe, the seed and `k`. What is not random is built once.
pub(crate) struct Draws {
    pub recipe: Recipe,
    pub count: u32,
    seed: Seed,
    /// The first draw's parts, which the others share unless they are random.
    first: Sources,
}

impl Draws {
    /// By default there are 32 draws, and only one if nothing is random.
    pub fn new(recipe: Recipe, seed: Seed, count: Option<u32>) -> Self {
        let count = if recipe.is_random() { count.unwrap_or(32) } else { 1 };
        Self { recipe, count, seed, first: sources(seed, 0) }
    }

    /// The same draws with measured costs put in longest-first order, if that is another order.
    pub fn longest_first(&self) -> Option<Self> {
        let recipe = Recipe { costs: self.recipe.costs.longest_first()?, ..self.recipe.clone() };
        Some(Self::new(recipe, self.seed, Some(self.count)))
    }

    pub fn scenario(&self, draw: u32) -> Result<Scenario> {
        let mut sources = sources(self.seed, draw);
        if draw == 0 || !self.recipe.costs.is_random() {
            sources.workload = self.first.workload.clone();
        }
        if draw == 0 || !self.recipe.machine.is_random() {
            sources.platform = self.first.platform.clone();
        }
        self.recipe.draw(&sources)
    }

    /// Simulates the runs that `plan` makes of each draw, and delivers their outcomes in order.
    pub fn simulate<T: Send>(
        &self,
        engine: &mut Engine,
        runs_per_draw: usize,
        plan: impl Fn(u32, Scenario) -> Result<(T, Vec<Run>)> + Sync,
        deliver: impl FnMut(T, Vec<Outcome>) -> Result<()>,
    ) -> Result<()> {
        let plan = &plan;
        let shares_costs = self.recipe.is_random_only_in_availability();
        let tables = if shares_costs { self.recipe.machine.bytes() } else { self.recipe.bytes() };
        // The first draw stays while the others are made.
        let further = if self.count > 1 { tables } else { 0 };
        memory::check(self.recipe.bytes() + further, "simulating several draws")?;
        let runs = runs_per_draw as u64;
        let builds = (0..self.count).map(|draw| move || plan(draw, self.scenario(draw)?));
        engine.stream_alike(runs, tables + RUN_BYTES * runs, builds, deliver)
    }
}

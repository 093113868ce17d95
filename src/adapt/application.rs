//! A time-stepping application: its loops, its workers, and how both change from step to step.

use std::ops::Range;
use std::sync::Arc;

use crate::error::Result;
use crate::scenario::blend::between;
use crate::scenario::costs::Costs;
use crate::scenario::random::Seed;
use crate::scenario::recipe::Recipe;
use crate::scenario::{Platform, Scenario, Workload};

#[derive(Debug, Clone)]
pub(crate) struct Phase<T> {
    pub what: T,
    /// The steps of the cycle that it covers.
    pub steps: Range<u64>,
    /// Whether it turns gradually into the next phase.
    pub drifts: bool,
}

/// Phases that follow each other, and then start again. There is at least one, and each has a step.
#[derive(Debug, Clone)]
pub(crate) struct Cycle<T>(pub Vec<Phase<T>>);

/// A step lies a `share` of the way from one phase to the next.
#[derive(Debug, Clone, Copy)]
struct Position {
    from: usize,
    to: usize,
    share: f64,
}

impl<T> Cycle<T> {
    /// A phase of one step for each item.
    pub fn of_steps(items: impl IntoIterator<Item = T>) -> Self {
        let phase = |(at, what)| Phase { what, steps: at..at + 1, drifts: false };
        Self((0..).zip(items).map(phase).collect())
    }

    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|phase| &phase.what)
    }

    pub fn first(&self) -> &T {
        &self.0[0].what
    }

    fn position(&self, step: u64) -> Position {
        let step = step % self.0[self.0.len() - 1].steps.end;
        let from = self.0.partition_point(|phase| phase.steps.end <= step);
        let (Range { start, end }, to) = (self.0[from].steps.clone(), (from + 1) % self.0.len());
        let drifts = self.0[from].drifts && from != to;
        let share = if drifts { (step - start) as f64 / (end - start) as f64 } else { 0.0 };
        Position { from, to, share }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Loop {
    pub name: String,
    pub costs: Cycle<Costs>,
}

impl Loop {
    /// Its fewest and its most tasks in any step.
    pub fn lengths(&self) -> (u32, u32) {
        self.costs
            .all()
            .map(Costs::tasks)
            .fold((u32::MAX, 0), |(low, high), it| (low.min(it), high.max(it)))
    }
}

/// The number of workers is the same in all phases.
#[derive(Debug, Clone)]
pub(crate) struct Application {
    pub loops: Vec<Loop>,
    /// The workers, and what scheduling costs on them. These recipes' costs are not used.
    pub systems: Cycle<Recipe>,
    /// What is drawn again for each step.
    pub redraws_costs: bool,
    pub redraws_availability: bool,
}

impl Application {
    pub fn workers(&self) -> u32 {
        self.systems.first().machine.workers()
    }

    pub fn is_random(&self) -> bool {
        self.systems.all().any(|system| system.machine.is_random())
            || self.loops.iter().flat_map(|it| it.costs.all()).any(Costs::is_random)
    }

    /// About the memory that a draw takes: two phases and their blend.
    pub fn bytes(&self) -> u64 {
        let costs = self.loops.iter().filter_map(|it| it.costs.all().map(Costs::bytes).max());
        3 * (costs.sum::<u64>()
            + self.systems.all().map(|it| it.machine.bytes()).max().unwrap_or(0))
    }
}

/// The last two workloads or platforms that were drawn, by phase and step. A drift blends two.
struct RecentDraws<T>(Vec<((usize, u64), Arc<T>)>);

impl<T> RecentDraws<T> {
    /// The workload or platform at a position. `again` gives the step whose draw a phase uses.
    fn at<P>(
        &mut self,
        (cycle, position): (&Cycle<P>, Position),
        again: impl Fn(&P) -> u64,
        draw: impl Fn(&P, u64) -> Result<T>,
        toward: fn(&T, &T, f64) -> Result<T>,
    ) -> Result<Arc<T>> {
        let mut drawn = |phase: usize| {
            let what = &cycle.0[phase].what;
            let key = (phase, again(what));
            let found = match self.0.iter().position(|known| known.0 == key) {
                Some(at) => self.0.remove(at).1,
                None => Arc::new(draw(what, key.1)?),
            };
            self.0.truncate(1);
            self.0.insert(0, (key, found.clone()));
            Ok(found)
        };
        let from = drawn(position.from)?;
        if position.share == 0.0 {
            return Ok(from);
        }
        toward(&from, &*drawn(position.to)?, position.share).map(Arc::new)
    }
}

/// One draw of an application. Its first loop in its first step is `simulate`'s draw of that number.
///
/// All phases draw from the same seeds, so what two of them have in common stays as it is.
pub(super) struct Draw<'a> {
    application: &'a Application,
    workload_seed: Seed,
    platform_seed: Seed,
    /// Costs in seconds refer to the first phase's workers.
    top_speed: f64,
    platforms: RecentDraws<Platform>,
    workloads: Vec<RecentDraws<Workload>>,
}

fn for_step(seed: Seed, step: u64) -> Seed {
    if step == 0 { seed } else { seed.of("step").nth(step) }
}

impl<'a> Draw<'a> {
    pub fn new(application: &'a Application, seed: Seed, draw: u32) -> Result<Self> {
        let platform_seed = seed.of("platform").nth(draw.into());
        let platform = application.systems.first().machine.draw(platform_seed)?;
        Ok(Self {
            application,
            workload_seed: seed.of("workload").nth(draw.into()),
            platform_seed,
            top_speed: platform.top_speed(),
            platforms: RecentDraws(vec![((0, 0), Arc::new(platform))]),
            workloads: application.loops.iter().map(|_| RecentDraws(Vec::new())).collect(),
        })
    }

    /// A loop in a step. While nothing changes, the results share their data.
    pub fn scenario(&mut self, step: u64, index: usize) -> Result<Scenario> {
        let Application { loops, systems, redraws_costs, redraws_availability } = self.application;
        let (first, position) = (self.platform_seed, systems.position(step));
        let platform = self.platforms.at(
            (systems, position),
            |system| if *redraws_availability && system.machine.is_random() { step } else { 0 },
            |system, step| system.machine.draw_again(first, for_step(first, step)),
            Platform::toward,
        )?;
        let (costs, seed) = (&loops[index].costs, self.workload_seed);
        let seed = if index == 0 { seed } else { seed.of("loop").nth(index as u64) };
        let workload = self.workloads[index].at(
            (costs, costs.position(step)),
            |costs| if *redraws_costs && costs.is_random() { step } else { 0 },
            |costs, step| costs.draw(for_step(seed, step), self.top_speed),
            Workload::toward,
        )?;
        let [from, to] = [position.from, position.to].map(|at| systems.0[at].what.network);
        let overhead_s = between(from.overhead_s, to.overhead_s, position.share);
        let delay_s = between(from.delay_s(), to.delay_s(), position.share);
        let chunk_overhead_s = between(from.chunk_overhead_s, to.chunk_overhead_s, position.share);
        Ok(Scenario {
            overrides: systems.0[position.from].what.overrides.clone(),
            seed: seed.nth(first.0),
            ..Scenario::new(workload, platform, overhead_s, delay_s)?
                .with_chunk_overhead(chunk_overhead_s)?
        })
    }
}

//! Agents, fixed techniques and an oracle on the draws of one application. They move in lockstep,
//! so that each loop of each step is one batch for the engine.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::application::Application;
use super::design::Design;
use super::ledger::Ledger;
pub(crate) use super::world::Step;
use super::world::World;
use crate::agent::Agent;
use crate::engine::Engine;
use crate::error::{Result, refuse};
use crate::scenario::Scenario;
use crate::scenario::random::Seed;
use crate::study::ranking::Nominal;
use crate::technique::Technique;

/// Draws that would not fit this much memory together take turns.
const WAVE_BYTES: u64 = 1 << 30;
/// Past this many runs, an experiment would take many hours.
const MOST_RUNS: u64 = 1 << 34;

/// Gives a τ for each technique, for a loop as it is in the first step.
pub(crate) type Prior = Arc<dyn Fn(&Scenario, &[Technique]) -> Result<Vec<f64>> + Send + Sync>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharing {
    PerLoop,
    /// One agent picks one technique for all loops of a step, and hears their total.
    Shared,
}

/// How the oracle finds a step's fastest technique. The two agree unless the availability varies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Oracle {
    /// It tries each technique from its own clock, which doubles the work.
    Replayed,
    /// It takes the least of the fixed techniques' times, each from that technique's clock.
    Pooled,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contender {
    Agent(usize),
    Fixed(usize),
    Oracle,
}

#[derive(Clone)]
pub(crate) struct Experiment {
    pub name: String,
    pub application: Application,
    pub steps: u64,
    pub seed: Seed,
    pub seeds: u32,
    pub techniques: Vec<Technique>,
    pub agents: Vec<Design>,
    pub sharing: Sharing,
    pub oracle: Oracle,
    pub prior: Option<Prior>,
    /// τ_user and the availability of the flexibility measures.
    pub tolerance: f64,
    pub nominal: Nominal,
    /// Whether the fixed techniques and the oracle run too.
    pub compares: bool,
}

impl Experiment {
    /// The agents, the fixed techniques, and the oracle.
    pub fn contenders(&self) -> impl Iterator<Item = Contender> + use<> {
        let fixed = (0..self.techniques.len()).map(Contender::Fixed).chain([Contender::Oracle]);
        let rivals = fixed.take(if self.compares { usize::MAX } else { 0 });
        (0..self.agents.len()).map(Contender::Agent).chain(rivals)
    }

    pub fn name_of(&self, contender: Contender) -> String {
        match contender {
            Contender::Agent(index) => self.agents[index].name.clone(),
            Contender::Fixed(index) => self.techniques[index].to_string(),
            Contender::Oracle => "oracle".to_owned(),
        }
    }

    /// The availabilities at which something needs T_fastest.
    pub(super) fn nominals(&self) -> Vec<Nominal> {
        let needed = |&nominal: &Nominal| {
            (self.compares && nominal == self.nominal)
                || self.agents.iter().any(|design| design.told() == Some(nominal))
        };
        [Nominal::Full, Nominal::Mean].into_iter().filter(needed).collect()
    }

    /// The agents of one seed, for loops that start as `first`.
    pub(super) fn hire(
        &self,
        design: &Design,
        seed: u32,
        first: &[Scenario],
    ) -> Result<Vec<Agent>> {
        let each = if self.sharing == Sharing::Shared { first.len() } else { 1 };
        let agent = |(at, loops): (u64, &[Scenario])| {
            // By name, so that the applications of a file do not all get the same first picks.
            let seed = self.seed.of("agent").of(&self.name).nth(seed.into()).nth(at);
            match design.tuning {
                Some(tuning) => {
                    Agent::tuned(&self.techniques, tuning, seed.of(tuning.update.name()).0)
                }
                None => {
                    let mut agent = self.default_agent(loops)?;
                    agent.expect_steps(self.steps);
                    Ok(agent)
                }
            }
        };
        (0..).zip(first.chunks(each)).map(agent).collect()
    }

    /// One agent for several loops takes them as one of their mean size.
    fn default_agent(&self, loops: &[Scenario]) -> Result<Agent> {
        let tasks = loops.iter().map(|it| u64::from(it.tasks())).sum::<u64>() / loops.len() as u64;
        let (techniques, workers) = (&self.techniques, self.application.workers());
        let Some(prior) = &self.prior else { return Agent::new(techniques, tasks as u32, workers) };
        let mut times_s = vec![0.0; techniques.len()];
        for scenario in loops {
            for (time_s, tau) in times_s.iter_mut().zip(prior(scenario, techniques)?) {
                *time_s += tau * scenario.t_ideal();
            }
        }
        Agent::with_prior(techniques, tasks as u32, workers, &times_s)
    }

    /// The runs that one loop of one step may need for one seed.
    fn width(&self) -> u64 {
        (self.agents.len() + 4 * self.techniques.len()) as u64
    }

    pub fn check_size(&self) -> Result<()> {
        let per_step = self.width() * u64::from(self.seeds) * self.application.loops.len() as u64;
        if per_step.saturating_mul(self.steps) > MOST_RUNS {
            refuse!(
                "so many steps, seeds, loops and techniques are past the limit of 2^34 runs; ask for \
                 at most {} steps, or for fewer seeds",
                MOST_RUNS / per_step
            );
        }
        Ok(())
    }

    /// Shows `watch` every step of every contender, and keeps only sums.
    pub fn run(
        &self,
        engine: &mut Engine,
        watch: &mut dyn FnMut(&Step) -> Result<()>,
    ) -> Result<Ledger> {
        self.check_size()?;
        // If nothing is drawn, the seeds differ only in the agents' randomness.
        let each = if self.application.is_random() { 1 } else { self.seeds };
        let draws: Vec<Range<u32>> =
            (0..self.seeds / each).map(|it| it * each..(it + 1) * each).collect();
        let loops = self.application.loops.len();
        let histories = 24 * u64::from(self.application.workers()) * (self.agents.len() + 4) as u64;
        let bytes = self.application.bytes() + histories * loops as u64;
        crate::memory::check(bytes, "the application")?;
        let mut ledger = Ledger::new(self);
        for wave in draws.chunks((WAVE_BYTES / bytes).max(1) as usize) {
            let open = || wave.par_iter().map(|seeds| World::new(self, seeds.clone())).collect();
            let worlds: Result<Vec<World>> = engine.threads().install(open);
            let mut worlds = worlds?;
            for step in 0..self.steps {
                for index in 0..loops {
                    let builds = (worlds.iter_mut())
                        .map(|world| move || world.plan(step, index).map(|runs| (world, runs)));
                    engine.stream_alike(self.width(), 0, builds, |world, outcomes| {
                        world.advance(index, outcomes);
                        Ok(())
                    })?;
                }
                for world in &mut worlds {
                    world.end_step(step, &mut |step| {
                        ledger.add(step);
                        watch(step)
                    })?;
                }
            }
        }
        Ok(ledger)
    }
}

//! Runs an experiment. All contenders move in lockstep, so that each loop of each step is one batch
//! for the engine.

use rayon::prelude::*;

use super::experiment::Experiment;
use super::replication::Replication;
use super::standings::{Standings, mean};
use super::step::Step;
use super::totals::Totals;
use crate::engine::Engine;
use crate::error::{Error, Result, refuse};
use crate::observer::Observer;

/// Replications run side by side in groups that fit this much memory.
const GROUP_BYTES: u64 = 1 << 30;
const MOST_TRIALS: u32 = 1000;

impl Experiment {
    /// Runs every agent, every fixed technique and the oracle through all the steps.
    pub fn run(&self, engine: &mut Engine) -> Result<Standings> {
        self.run_with(engine, &(), |_| Ok(()))
    }

    /// As [`run`](Self::run), with progress, and shows each contender's steps to `watch`. An error
    /// from `watch` stops the run.
    pub fn run_with(
        &self,
        engine: &mut Engine,
        observer: &dyn Observer,
        mut watch: impl FnMut(&Step) -> Result<()>,
    ) -> Result<Standings> {
        self.simulate(engine, observer, &mut watch).map(|totals| Standings::new(self, totals))
    }

    /// Tries 1 to 1,000 random settings of each tabular agent on other seeds, and adds the best as a
    /// further agent.
    pub fn search(
        &mut self,
        trials: u32,
        engine: &mut Engine,
        observer: &dyn Observer,
    ) -> Result<()> {
        if !(1..=MOST_TRIALS).contains(&trials) {
            let why = format!("give 1 to {MOST_TRIALS} trials");
            return Err(Error::input(why).of_setting("search"));
        }
        let (seed, mut agents) = (self.seed.of("search"), Vec::new());
        for spec in &self.agents {
            let Some(params) = spec.params else { continue };
            let mut rng = seed.of(&spec.name).generator();
            for _ in 0..trials {
                agents.push(spec.randomised(params, &mut rng)?);
            }
        }
        if agents.is_empty() {
            refuse!(
                "`search` tunes the tabular agents, and there is none; add one, as in `agent = sarsa`"
            );
        }
        let search = Self { seed, agents, has_baselines: false, ..self.clone() };
        let totals = search.simulate(engine, observer, &mut |_| Ok(()))?;
        let scored: Vec<_> =
            totals.iter().map(|it| mean(&it.seconds())).zip(search.agents).collect();
        for candidates in scored.chunks(trials as usize) {
            let best = candidates.iter().min_by(|a, b| a.0.total_cmp(&b.0));
            self.agents.extend(best.map(|it| it.1.clone()));
        }
        Ok(())
    }

    /// Each contender's totals.
    fn simulate(
        &self,
        engine: &mut Engine,
        observer: &dyn Observer,
        watch: &mut dyn FnMut(&Step) -> Result<()>,
    ) -> Result<Vec<Totals>> {
        self.check_size()?;
        // If nothing is drawn, the seeds differ only in the agents' randomness, and share a replication.
        let each = if self.application.is_random() { 1 } else { self.seeds };
        let seeds: Vec<_> = (0..self.seeds / each).map(|it| it * each..(it + 1) * each).collect();
        let loops = self.application.loops.len();
        let histories = 24 * u64::from(self.application.workers()) * (self.agents.len() + 4) as u64;
        // An observing agent may hear a chunk for each task.
        let longest = self.application.loops.iter().map(|it| it.lengths().1).max().unwrap_or(0);
        let heard =
            80 * u64::from(longest) * u64::from(self.agents.iter().any(|it| it.is_observer));
        let bytes = self.application.bytes() + histories * loops as u64 + heard;
        crate::memory::check(bytes, "the application")?;
        let mut totals = vec![Totals::new(self); self.contenders()];
        observer.begin("stepping", self.steps * u64::from(self.seeds));
        for group in seeds.chunks((GROUP_BYTES / bytes).max(1) as usize) {
            let start = || group.par_iter().map(|it| Replication::new(self, it.clone())).collect();
            let mut group = engine.threads().install::<_, Result<Vec<_>>>(start)?;
            for step in 0..self.steps {
                for index in 0..loops {
                    let builds = (group.iter_mut())
                        .map(|it| move || it.plan(step, index).map(|runs| (it, runs)));
                    engine.stream_alike(self.runs_per_loop(), 0, builds, |it, outcomes| {
                        it.advance(index, outcomes);
                        Ok(())
                    })?;
                }
                for replication in &mut group {
                    replication.end_step(step, &mut |step| {
                        totals[step.contender].add(step);
                        watch(step)
                    })?;
                    observer.step(each.into())?;
                }
            }
        }
        Ok(totals)
    }
}

//! An application, with the agents and fixed techniques that compete on it.

use std::sync::Arc;

use serde::Serialize;

use super::agent_spec::AgentSpec;
use super::application::Application;
use crate::agent::Agent;
use crate::error::{Error, Result, refuse};
use crate::files::ScenarioSource;
use crate::scenario::Scenario;
use crate::scenario::random::Seed;
use crate::selector::Selector;
use crate::study::Nominal;
use crate::technique::Technique;

/// Past this many runs, an experiment would take many hours.
const MOST_RUNS: u64 = 1 << 34;

/// How the oracle finds a step's fastest technique. The two agree unless the availability varies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Oracle {
    /// It tries each technique from its own clock, which doubles the work.
    Replayed,
    /// It takes the least of the fixed techniques' times, each from that technique's clock.
    Pooled,
}

#[derive(Clone, Copy)]
pub(super) enum Contender<'a> {
    Agent(&'a AgentSpec),
    /// By its index among the experiment's techniques.
    Fixed(usize),
    Oracle,
}

/// One checked application, with its files read, and those who compete on it.
#[derive(Debug, Clone)]
pub struct Experiment {
    pub(super) name: String,
    pub(crate) application: Application,
    /// The first loop in the first step, which knows the defaults that were assumed.
    pub(crate) first: ScenarioSource,
    /// The table of measured steps, as it was named.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) step_costs: Option<String>,
    pub(super) notes: Vec<String>,
    pub(crate) steps: u64,
    pub(super) seed: Seed,
    pub(crate) seeds: u32,
    pub(crate) techniques: Vec<Technique>,
    pub(super) agents: Vec<AgentSpec>,
    /// 1, or all the loops of a step. An agent picks one technique for its loops, and is told their total.
    pub(super) loops_per_agent: usize,
    pub(super) oracle: Oracle,
    pub(super) prior: Option<Arc<Selector>>,
    pub(super) tolerance: f64,
    pub(super) nominal: Nominal,
    /// Whether the fixed techniques and the oracle run too. They do not in a search.
    pub(super) has_baselines: bool,
}

impl Experiment {
    /// What the readers chose or ignored in the files that this experiment was the first to use.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The number of contenders: the agents, then the fixed techniques, and last the oracle.
    pub(crate) fn contenders(&self) -> usize {
        self.agents.len() + if self.has_baselines { self.techniques.len() + 1 } else { 0 }
    }

    pub(super) fn contender(&self, index: usize) -> Contender<'_> {
        match index.checked_sub(self.agents.len()) {
            None => Contender::Agent(&self.agents[index]),
            Some(technique) if technique < self.techniques.len() => Contender::Fixed(technique),
            Some(_) => Contender::Oracle,
        }
    }

    pub(super) fn name_of(&self, contender: usize) -> String {
        match self.contender(contender) {
            Contender::Agent(spec) => spec.name.clone(),
            Contender::Fixed(technique) => self.techniques[technique].to_string(),
            Contender::Oracle => "oracle".to_owned(),
        }
    }

    /// The availabilities at which something needs T_fastest.
    pub(super) fn nominals(&self) -> Vec<Nominal> {
        let needed = |&nominal: &Nominal| {
            (self.has_baselines && nominal == self.nominal)
                || self.agents.iter().any(|spec| spec.reward_nominal() == Some(nominal))
        };
        [Nominal::Full, Nominal::Mean].into_iter().filter(needed).collect()
    }

    /// The agents of one seed, for loops that start as `first`.
    pub(super) fn new_agents(
        &self,
        spec: &AgentSpec,
        seed: u32,
        first: &[Scenario],
    ) -> Result<Vec<Agent>> {
        let agent = |(at, loops): (u64, &[Scenario])| {
            // By name, so that the applications of a file do not all get the same first picks.
            let seed = self.seed.of("agent").of(&self.name).nth(seed.into()).nth(at);
            match (spec.params, spec.baseline) {
                (Some(params), _) => {
                    Agent::from_params(&self.techniques, params, seed.of(params.update.name()).0)
                }
                (_, Some(method)) => Agent::auto4omp(
                    &self.techniques,
                    method,
                    self.size_of(loops),
                    seed.of("auto4omp").0,
                ),
                _ if spec.is_observer => {
                    Agent::observer(&self.techniques, loops[0].tasks(), loops[0].workers())
                }
                _ => self.default_agent(loops),
            }
        };
        (0..).zip(first.chunks(self.loops_per_agent)).map(agent).collect()
    }

    /// One agent for several loops treats them as one loop of their mean size.
    fn size_of(&self, loops: &[Scenario]) -> (u32, u32) {
        let tasks = loops.iter().map(|it| u64::from(it.tasks())).sum::<u64>() / loops.len() as u64;
        (tasks as u32, self.application.workers())
    }

    fn default_agent(&self, loops: &[Scenario]) -> Result<Agent> {
        let (techniques, (tasks, workers)) = (&self.techniques, self.size_of(loops));
        let mut agent = match &self.prior {
            None => Agent::new(techniques, tasks, workers)?,
            Some(selector) => {
                let times_s = predicted_times(selector, techniques, loops)?;
                Agent::with_prior(techniques, tasks, workers, &times_s)?
            }
        };
        agent.expect_steps(self.steps);
        Ok(agent)
    }

    /// The most runs that one loop of one step needs for one seed.
    pub(super) fn runs_per_loop(&self) -> u64 {
        (self.agents.len() + 4 * self.techniques.len()) as u64
    }

    pub(super) fn check_size(&self) -> Result<()> {
        let loops = self.application.loops.len() as u64;
        let per_step = self.runs_per_loop() * u64::from(self.seeds) * loops;
        if per_step.saturating_mul(self.steps) > MOST_RUNS {
            refuse!(PastLimit:
                "so many steps, seeds, loops and techniques are past the limit of 2^34 runs; ask for \
                 at most {} steps, or for fewer seeds",
                MOST_RUNS / per_step
            );
        }
        Ok(())
    }
}

/// The seconds that the selector expects each technique to take for all the loops.
fn predicted_times(model: &Selector, all: &[Technique], loops: &[Scenario]) -> Result<Vec<f64>> {
    let mut times_s = vec![0.0; all.len()];
    for scenario in loops {
        let predictions = model.predict(scenario);
        for (time_s, &technique) in times_s.iter_mut().zip(all) {
            let Some(prediction) = predictions.iter().find(|it| it.technique == technique) else {
                let why =
                    format!("the model does not know {technique}; name techniques that it knows");
                return Err(Error::input(why).of_setting("prior_model"));
            };
            *time_s += prediction.tau * scenario.t_ideal();
        }
    }
    Ok(times_s)
}

//! One draw of an application, which every contender steps through on a clock of its own.
//!
//! Runs that must end alike are simulated once: across contenders, and across steps for as long as
//! the loop stays the same and the availability does not vary.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::agent_spec::AgentSpec;
use super::application::Draw;
use super::experiment::{Contender, Experiment, Oracle};
use super::step::{LoopRun, Step, seconds};
use crate::agent::reward::Observation;
use crate::agent::{Agent, ChunkTime};
use crate::engine::{Outcome, Run, watch_on_cpu};
use crate::error::Result;
use crate::scenario::{Scenario, limits};
use crate::study::Nominal;
use crate::study::ranking::at_nominal;
use crate::technique::weighted::History;

/// How a track chooses its techniques.
enum Role<'a> {
    Fixed(usize),
    /// Tries every technique on each loop and takes the fastest. At a nominal availability that
    /// gives T_fastest.
    Fastest(Option<Nominal>),
    /// Takes the fastest of the fixed techniques, whose tracks come before it.
    Pooled,
    /// An agent for each loop, or one for all.
    Agents(&'a AgentSpec, Vec<Agent>),
}

/// One course through the steps: a contender's, or the one that gives T_fastest.
struct Track<'a> {
    role: Role<'a>,
    contender: Option<usize>,
    seeds: Range<u32>,
    clock_s: f64,
    loops: Vec<LoopRun>,
    /// What AWF has measured on this track, by loop and technique.
    histories: HashMap<(usize, usize), Arc<History>>,
    /// The runs that it waits for.
    awaited: Vec<RunKey>,
    /// By loop, an observing agent's last run and its start, until the agent has heard its chunks.
    unheard: HashMap<usize, (Run, f64)>,
}

/// All that a run depends on, within one loop of one step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct RunKey {
    /// 0 for the scenario itself, or 1 more than its [`Nominal`].
    variant: usize,
    technique: usize,
    start_bits: u64,
    /// The address of the history, which tracks with the same past share.
    history: usize,
}

/// A loop as it last was, and the runs on it that are known.
#[derive(Default)]
struct Cache {
    /// By [`RunKey::variant`]; `None` where a nominal scenario is the actual one, or is not needed.
    variants: [Option<Scenario>; 3],
    /// `None` while the engine has the run.
    done: HashMap<RunKey, Option<Ended>>,
}

/// A run that has ended, and what AWF has measured by then.
type Ended = (LoopRun, Option<Arc<History>>);

pub(super) struct Replication<'a> {
    experiment: &'a Experiment,
    draw: Draw<'a>,
    tracks: Vec<Track<'a>>,
    caches: Vec<Cache>,
    /// The runs that the engine has, each with the history that it adds to.
    pending: Vec<(RunKey, Option<Arc<History>>)>,
}

impl<'a> Replication<'a> {
    /// The draw of the first of `seeds`, which differ only in the agents' randomness.
    pub fn new(experiment: &'a Experiment, seeds: Range<u32>) -> Result<Self> {
        let mut draw = Draw::new(&experiment.application, experiment.seed, seeds.start)?;
        let loops = experiment.application.loops.len();
        let first = (0..loops).map(|index| draw.scenario(0, index)).collect::<Result<Vec<_>>>()?;
        let track = |role, contender, seeds| Track {
            role,
            contender,
            seeds,
            clock_s: 0.0,
            loops: vec![LoopRun::default(); loops],
            histories: HashMap::new(),
            awaited: Vec::new(),
            unheard: HashMap::new(),
        };
        let nominal = |it| track(Role::Fastest(Some(it)), None, seeds.clone());
        let mut tracks: Vec<Track> = experiment.nominals().into_iter().map(nominal).collect();
        for contender in 0..experiment.contenders() {
            let mut add = |role, seeds| tracks.push(track(role, Some(contender), seeds));
            match experiment.contender(contender) {
                Contender::Oracle if experiment.oracle == Oracle::Pooled => {
                    add(Role::Pooled, seeds.clone())
                }
                Contender::Oracle => add(Role::Fastest(None), seeds.clone()),
                Contender::Fixed(technique) => add(Role::Fixed(technique), seeds.clone()),
                // It draws nothing, so one track serves all the seeds.
                Contender::Agent(spec) if spec.is_observer => {
                    let agents = experiment.new_agents(spec, seeds.start, &first)?;
                    add(Role::Agents(spec, agents), seeds.clone());
                }
                Contender::Agent(spec) => {
                    for seed in seeds.clone() {
                        let agents = experiment.new_agents(spec, seed, &first)?;
                        add(Role::Agents(spec, agents), seed..seed + 1);
                    }
                }
            }
        }
        let caches = first.iter().map(|_| Cache::default()).collect();
        Ok(Self { experiment, draw, tracks, caches, pending: Vec::new() })
    }

    /// The runs that a loop of a step needs and that are not known yet.
    pub fn plan(&mut self, step: u64, index: usize) -> Result<Vec<Run>> {
        let (scenario, techniques) =
            (self.draw.scenario(step, index)?, &self.experiment.techniques);
        let Cache { variants, done } = &mut self.caches[index];
        if variants[0].as_ref().is_some_and(|last| last.is(&scenario)) {
            done.retain(|key, _| key.start_bits == 0 && !techniques[key.technique].learns());
        } else {
            done.clear();
            for nominal in self.experiment.nominals() {
                variants[1 + nominal as usize] = at_nominal(&scenario, nominal);
            }
            variants[0] = Some(scenario.clone());
        }
        let mut runs = Vec::new();
        for track in &mut self.tracks {
            let is_observer = track.show_chunks(index, scenario.tasks())?;
            let (variant, wanted) = track.wants(index, techniques.len());
            let (variant, scenario) =
                variants[variant].as_ref().map_or((0, &scenario), |it| (variant, it));
            // Where the availability does not vary, a run is the same whenever it starts.
            let start_s = match scenario.platform.varies() {
                true => limits::TIME.check("the application's clock", track.clock_s)?,
                false => 0.0,
            };
            for technique in wanted {
                let past = track.histories.get(&(index, technique));
                let history = past.map_or(0, |it| Arc::as_ptr(it).addr());
                let key = RunKey { variant, technique, start_bits: start_s.to_bits(), history };
                track.awaited.push(key);
                let run = || {
                    Run::new(scenario, techniques[technique])
                        .in_step(start_s, past.map(Arc::as_ref))
                };
                track.unheard.extend(is_observer.then(|| (index, (run(), start_s))));
                done.entry(key).or_insert_with(|| {
                    runs.push(run());
                    self.pending.push((key, past.cloned()));
                    None
                });
            }
        }
        Ok(runs)
    }

    /// Takes the outcomes of the planned runs, and moves each track past the loop.
    pub fn advance(&mut self, index: usize, outcomes: Vec<Outcome>) {
        let done = &mut self.caches[index].done;
        for ((key, past), outcome) in self.pending.drain(..).zip(outcomes) {
            let learnt =
                || past.map(Arc::unwrap_or_clone).unwrap_or_default().with(&outcome.tallies);
            let history =
                self.experiment.techniques[key.technique].learns().then(learnt).map(Arc::new);
            let Outcome { t_par, load_imbalance, .. } = outcome;
            let run = LoopRun { technique: key.technique, start_s: 0.0, t_par, load_imbalance };
            done.insert(key, Some((run, history)));
        }
        let none = LoopRun { t_par: f64::INFINITY, ..LoopRun::default() };
        let mut pooled = none;
        for track in &mut self.tracks {
            let mut run = if matches!(track.role, Role::Pooled) { pooled } else { none };
            for key in track.awaited.drain(..) {
                let (ended, history) = done[&key].as_ref().expect("each planned run has ended");
                track.histories.extend(history.clone().map(|it| ((index, key.technique), it)));
                run = if ended.t_par < run.t_par { *ended } else { run };
            }
            run.start_s = track.clock_s;
            if matches!(track.role, Role::Fixed(_)) && run.t_par < pooled.t_par {
                pooled = run;
            }
            track.loops[index] = run;
            track.clock_s += run.t_par;
        }
    }

    /// Tells the agents how the step went, and shows each contender's step to `watch`.
    pub fn end_step(
        &mut self,
        index: u64,
        watch: &mut dyn FnMut(&Step) -> Result<()>,
    ) -> Result<()> {
        let experiment = self.experiment;
        let nominals = self.tracks.partition_point(|track| track.contender.is_none());
        let (nominals, tracks) = self.tracks.split_at_mut(nominals);
        let fastest_s = |nominal: Nominal, range: Range<usize>| {
            let track = nominals
                .iter()
                .find(|it| matches!(it.role, Role::Fastest(Some(at)) if at == nominal));
            track.map(|track| seconds(&track.loops[range]))
        };
        for Track { role, contender, seeds, loops, .. } in tracks {
            if let Role::Agents(spec, agents) = role {
                let each = experiment.loops_per_agent;
                for (at, agent) in agents.iter_mut().enumerate() {
                    let range = at * each..(at + 1) * each;
                    let own = &loops[range.clone()];
                    let idle_s: f64 = own.iter().map(|it| it.load_imbalance * it.t_par).sum();
                    let load_imbalance = idle_s / seconds(own).max(limits::TIME.least);
                    let fastest_s = spec.reward_nominal().and_then(|it| fastest_s(it, range));
                    agent.observe(Observation { seconds: seconds(own), load_imbalance, fastest_s });
                }
            }
            let fastest_s = [Nominal::Full, Nominal::Mean].map(|it| fastest_s(it, 0..loops.len()));
            let contender = contender.expect("the tracks of T_fastest come first");
            let seeds = seeds.clone();
            watch(&Step { experiment, contender, seeds, index, loops, fastest_s })?;
        }
        Ok(())
    }
}

impl Track<'_> {
    /// Returns whether this is an observing agent's track. If so, the agent hears the chunks of the
    /// loop's last run, and its next length. That waits until now so that replications do it side by side.
    fn show_chunks(&mut self, index: usize, tasks: u32) -> Result<bool> {
        let Role::Agents(AgentSpec { is_observer: true, .. }, agents) = &mut self.role else {
            return Ok(false);
        };
        if let Some((run, start_s)) = self.unheard.remove(&index) {
            let mut chunks = Vec::new();
            watch_on_cpu(run, &mut |it| {
                let tasks = it.first_task..it.first_task + it.tasks;
                let [from_s, to_s] = [it.start_s, it.end_s].map(|it| (it - start_s).max(0.0));
                chunks.push(ChunkTime::new(it.worker as u32, tasks, from_s..to_s.max(from_s)));
            })?;
            agents[index].report_chunks(self.loops[index].t_par, &chunks)?;
        }
        agents[index].expect_tasks(tasks).map(|()| true)
    }

    /// The variant of a loop that it runs, and with which techniques.
    fn wants(&self, index: usize, techniques: usize) -> (usize, Range<usize>) {
        let only = |technique| (0, technique..technique + 1);
        match &self.role {
            Role::Fixed(technique) => only(*technique),
            Role::Fastest(nominal) => (nominal.map_or(0, |it| 1 + it as usize), 0..techniques),
            Role::Pooled => (0, 0..0),
            Role::Agents(_, agents) => only(agents[index % agents.len()].pick_index()),
        }
    }
}

//! Runs on their way through the engines, and what the threads tell the stream about them.

use std::collections::VecDeque;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock};

use super::cpu;
use super::outcome::{Outcome, Totals};
use super::planned::{Planned, Planner};
use super::run::{Lists, Run};
use crate::error::Result;
use crate::simd::InstructionSet;

/// About the memory that a run takes on its way, besides its tables.
#[cfg_attr(not(any(feature = "gpu", feature = "study")), expect(dead_code))]
pub(crate) const RUN_BYTES: u64 = 256;

type Build<'a, T> = Box<dyn FnOnce() -> Result<(T, Vec<Run>)> + Send + 'a>;

/// Runs that are built together, on some thread, with a label that comes back with their outcomes.
pub(crate) struct Unit<'a, T> {
    pub(super) load: Load,
    pub(super) build: Build<'a, T>,
}

impl<'a, T> Unit<'a, T> {
    /// `bytes` is the memory that the runs' tables will take.
    pub fn new(bytes: u64, build: impl FnOnce() -> Result<(T, Vec<Run>)> + Send + 'a) -> Self {
        Self { load: Load { bytes, places: 1 }, build: Box::new(build) }
    }

    #[cfg_attr(not(feature = "study"), expect(dead_code))]
    pub(super) fn counting_as(self, places: usize) -> Self {
        Self { load: Load { places, ..self.load }, ..self }
    }
}

/// What the other threads tell the one that drives the stream.
pub(crate) enum Event {
    /// A unit has made its runs and offered them to the GPUs, or has panicked.
    Built { runs: Option<usize> },
    /// The CPU has done its part of some work.
    Released(Load),
    /// All runs of a unit have ended. Each outcome says whether it came from a GPU, and there are
    /// none after a panic.
    Finished { unit: usize, outcomes: Option<Vec<(Outcome, bool)>> },
    /// Scenarios whose runs have all ended on a GPU.
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    FromGpu(Vec<Returned>),
    /// The CPU may not simulate these runs, and no GPU has room for them yet.
    Refused(VecDeque<QueuedRun>, Arc<Lease>),
    /// A GPU takes no more runs.
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    GpuFailed,
}

/// What work counts for while the CPU has it.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Load {
    /// The memory that the runs' tables take.
    pub bytes: u64,
    /// How many of the stream's places for units it takes.
    pub places: usize,
}

/// Shared by the tasks that do one piece of work. The stream is told when the last of them ends.
pub(crate) struct Lease {
    load: Load,
    events: Sender<Event>,
}

impl Lease {
    pub fn new(load: Load, events: &Sender<Event>) -> Arc<Self> {
        Arc::new(Self { load, events: events.clone() })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // The receiver is gone once the stream has failed.
        let _ = self.events.send(Event::Released(self.load));
    }
}

/// The outcomes of one unit. They are sent on drop, so that the stream gets an answer even after a panic.
struct Outcomes {
    unit: usize,
    events: Sender<Event>,
    /// For each run that was asked for, its place in `simulated`.
    places: Vec<usize>,
    simulated: Vec<OnceLock<(Outcome, bool)>>,
}

impl Drop for Outcomes {
    fn drop(&mut self) {
        let outcomes = self.places.iter().map(|&at| self.simulated[at].get().cloned()).collect();
        let _ = self.events.send(Event::Finished { unit: self.unit, outcomes });
    }
}

/// A run that is still to be done. Its scenario's tables are freed with the last such run.
pub(crate) struct QueuedRun {
    pub planned: Planned,
    outcomes: Arc<Outcomes>,
    place: usize,
}

/// A unit's runs. Techniques that come to the same sizes on one scenario, as FSC and SS often do, run once.
#[derive(Default)]
pub(super) struct Distinct {
    runs: Vec<Planned>,
    /// For each run that was asked for, its place among those.
    places: Vec<usize>,
}

pub(super) fn plan(runs: Vec<Run>) -> Result<Distinct> {
    let (mut planner, mut scenario_from) = (Planner::default(), 0);
    let (mut places, mut distinct) = (Vec::new(), Vec::<Planned>::with_capacity(runs.len()));
    for run in runs {
        let planned = planner.plan(run)?;
        if distinct.last().is_none_or(|last| !last.run.scenario.is(&planned.run.scenario)) {
            scenario_from = distinct.len();
        }
        let is_twin = |&place: &usize| {
            let other = &distinct[place];
            other.ends_as(&planned) && other.run.technique != planned.run.technique
        };
        let twin = (scenario_from..distinct.len()).take(64).find(is_twin);
        places.push(twin.unwrap_or(distinct.len()));
        distinct.extend(twin.is_none().then_some(planned));
    }
    Ok(Distinct { runs: distinct, places })
}

pub(super) fn queue(
    unit: usize,
    Distinct { runs, places }: Distinct,
    events: &Sender<Event>,
) -> Vec<QueuedRun> {
    let simulated = runs.iter().map(|_| OnceLock::new()).collect();
    let outcomes = Arc::new(Outcomes { unit, events: events.clone(), places, simulated });
    let queued = |(place, planned)| QueuedRun { planned, outcomes: outcomes.clone(), place };
    runs.into_iter().enumerate().map(queued).collect()
}

impl QueuedRun {
    fn finish(&self, outcome: Outcome, on_gpu: bool) {
        self.outcomes.simulated[self.place].get_or_init(|| (outcome, on_gpu));
    }

    /// Ends with a made-up outcome, for timing the host's work alone.
    pub(super) fn skip(self) {
        let Planned { run, plan, .. } = &self.planned;
        let end_s = run.scenario.t_ideal() * (1.0 + 1.0 / (self.place + 1) as f64);
        let (chunks, engaged_s) = (plan.expected_chunks, end_s * end_s.fract());
        let totals = Totals { end_s, chunks, engaged_s, ..Totals::default() };
        self.finish(Outcome::new(&self.planned, totals, self.planned.lists()), false);
    }
}

/// Runs of one scenario, with what a GPU has found out about them.
pub(crate) struct Returned {
    pub runs: Vec<QueuedRun>,
    /// `None` for a run that has not ended.
    pub totals: Vec<Option<Totals>>,
    /// One for each run, or none if no run lists anything.
    pub lists: Vec<Lists>,
}

impl Returned {
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    pub fn new(runs: Vec<QueuedRun>) -> Self {
        let records_chunks =
            runs.iter().any(|it| it.planned.run.lists_sizes || it.planned.run.tallies);
        let lists = runs.iter().filter(|_| records_chunks).map(|it| it.planned.lists()).collect();
        Self { totals: vec![None; runs.len()], lists, runs }
    }

    /// The chunks of the runs that have not ended.
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    pub fn chunks_left(&self) -> u64 {
        let unfinished = self.runs.iter().zip(&self.totals).filter(|it| it.1.is_none());
        unfinished.map(|it| u64::from(it.0.planned.chunks())).sum()
    }

    /// Gives the runs that have ended their outcomes, and adds the others to `unfinished`.
    pub(super) fn finish(self, unfinished: &mut Vec<QueuedRun>) {
        let mut lists = self.lists.into_iter();
        for (run, totals) in self.runs.into_iter().zip(self.totals) {
            let lists = lists.next().unwrap_or_default();
            match totals {
                Some(totals) => run.finish(Outcome::new(&run.planned, totals, lists), true),
                None => unfinished.push(run),
            }
        }
    }
}

/// Simulates one of the groups that [`cpu::groups`] makes.
pub(super) fn run_on_cpu(set: InstructionSet, group: Vec<QueuedRun>) {
    let runs: Vec<&Planned> = group.iter().map(|it| &it.planned).collect();
    for (run, outcome) in group.iter().zip(cpu::outcomes(set, &runs)) {
        run.finish(outcome, false);
    }
}

/// Simulates a unit's runs on the calling thread, with the savings that a stream would make.
#[cfg_attr(not(feature = "dataset"), expect(dead_code))]
pub(crate) fn unit_on_cpu(runs: Vec<Run>) -> Result<Vec<Outcome>> {
    let (set, (events, inbox)) = (InstructionSet::in_use(), channel());
    for group in
        cpu::groups::split(queue(0, plan(runs)?, &events), set, usize::MAX, |it| &it.planned)
    {
        run_on_cpu(set, group);
    }
    match inbox.recv() {
        Ok(Event::Finished { outcomes: Some(all), .. }) => {
            Ok(all.into_iter().map(|it| it.0).collect())
        }
        _ => unreachable!("every run has ended, and so the unit has"),
    }
}

//! Runs a technique's rule for a real program, one request at a time.

use std::ops::Range;
use std::sync::mpsc::channel;

use super::adaptive::Adaptive;
use super::bold::Bold;
use super::lb4omp::Lb4omp;
use super::measured::Measured;
use super::name::Technique;
use super::own::{Definition, Own, Request};
use super::plan::Constants;
use super::rule::{Report, Rule};
use super::stealing::Stretches;
use super::weighted::{History, Tally, Weighted};
use crate::error::{Error, Result, refuse};
use crate::scenario::Scenario;

/// Hands out the tasks of a real loop, with the rule that the engines simulate.
///
/// The scenario says what the technique may know in advance. Most need only the numbers of tasks and
/// workers; FSC, FAC, TAP and BOLD read the spread of the costs, LPT and BinLPT each cost, and WF the speeds. Threads share a scheduler
/// through a `Mutex`, as in `examples/agent.rs`.
///
/// ```
/// use loopcast::{Platform, Scenario, Scheduler, Workload};
///
/// let workers = Platform::dedicated(vec![1.0; 2])?;
/// let scenario = Scenario::new(Workload::constant(100, 1.0)?, workers, 0.0, 0.0)?;
/// let mut scheduler = Scheduler::new("GSS".parse()?, &scenario);
/// assert_eq!(scheduler.next_chunk(0, 0.0, 0.0)?, Some(0..50));
/// assert_eq!(scheduler.next_chunk(1, 0.0, 0.0)?, Some(50..75));
/// // Worker 1 is back first, after 0.25 s.
/// assert_eq!(scheduler.next_chunk(1, 0.25, 0.0)?, Some(75..88));
/// # Ok::<(), loopcast::Error>(())
/// ```
pub struct Scheduler {
    technique: Technique,
    scenario: Scenario,
    /// An error if the rule cannot cut this loop.
    chunks: Result<Chunks>,
    /// For each worker: the size of the chunk that it has, and what it has done in this loop.
    held: Vec<u32>,
    tallies: Vec<Tally>,
    /// What AWF has measured in earlier loops.
    history: Option<History>,
}

/// Answers a worker, given the report on its last chunk. The range is empty if no task is left for it.
type Chunks = Box<dyn FnMut(usize, &Report<f64>) -> Range<u32> + Send>;

impl Scheduler {
    /// A scheduler at the start of its loop.
    pub fn new(technique: Technique, scenario: &Scenario) -> Self {
        Self::with_history(technique, technique.priced(scenario), None)
    }

    fn with_history(technique: Technique, scenario: Scenario, history: Option<History>) -> Self {
        let (chunks, workers) =
            (chunks(technique, &scenario, &history), scenario.workers() as usize);
        let (held, tallies) = (vec![0; workers], vec![Tally::default(); workers]);
        Self { technique, scenario, chunks, held, tallies, history }
    }

    /// The tasks that `worker` does next, or `None` when none are left for it.
    ///
    /// The times are of its last chunk: how long it computed, and how long it had waited for that chunk.
    /// They are ignored with its first request. Only the AWF family, AF, mAF, BOLD and your own rules read them.
    pub fn next_chunk(
        &mut self,
        worker: usize,
        computed_s: f64,
        waited_s: f64,
    ) -> Result<Option<Range<u32>>> {
        let Some(&held) = self.held.get(worker) else {
            refuse!("there is no worker {worker}; they are numbered 0 to {}", self.held.len() - 1);
        };
        if !(computed_s >= 0.0 && waited_s >= 0.0 && (computed_s + waited_s).is_finite()) {
            refuse!(
                "a chunk took {computed_s} s after waiting {waited_s} s; give times of 0 or more"
            );
        }
        if held > 0 {
            self.tallies[worker].add(held, 0.0, computed_s);
        }
        let (tasks, delay_s, end_s) = (held.into(), waited_s, computed_s);
        let report = Report { tasks, arrival_s: 0.0, delay_s, start_s: 0.0, end_s };
        let chunk = self.chunks.as_mut().map_err(|error| error.clone())?(worker, &report);
        self.held[worker] = chunk.end - chunk.start;
        Ok(Some(chunk).filter(|it| !it.is_empty()))
    }

    /// Starts the loop again, for the next time step. AWF takes its weights from the steps so far.
    pub fn restart(&mut self) {
        let history = self.history.take().unwrap_or_default();
        let history = self.technique.learns().then(|| history.with(&self.tallies));
        *self = Self::with_history(self.technique, self.scenario.clone(), history);
    }
}

fn chunks(technique: Technique, scenario: &Scenario, history: &Option<History>) -> Result<Chunks> {
    let (plan, tasks, workers) = (technique.plan(scenario), scenario.tasks(), scenario.workers());
    let weights = history.as_ref().map(History::weights).or(technique.given_weights(scenario));
    let plan = if weights.is_some() { plan.with_given_weights() } else { plan };
    let rates = || weights.unwrap_or_else(|| scenario.platform.first_rates().into());
    let (least, named) = (f64::from(plan.least), |error: Error| error.at(technique));
    Ok(match plan.constants {
        Constants::Dealt(blocks) => {
            let mut next_blocks: Vec<u32> = (0..workers).collect();
            Box::new(move |worker, _| {
                let block = next_blocks[worker];
                next_blocks[worker] = block.saturating_add(workers);
                let first = blocks.tasks_before(block, tasks);
                first..first + blocks.size_of(block, tasks - first)
            })
        }
        Constants::Sorted(cut) => {
            let mut chunks = cut.chunks(plan.least, &scenario.workload).map_err(named)?.into_iter();
            Box::new(move |_, _| chunks.next().unwrap_or_default())
        }
        Constants::Stealing => {
            let mut stretches = Stretches::new(tasks, workers, plan.least);
            Box::new(move |worker, _| stretches.take(worker).unwrap_or_default().0)
        }
        Constants::Ramp(_)
        | Constants::Guided(_)
        | Constants::Factoring(_)
        | Constants::Random(_)
        | Constants::Formula(_) => {
            let repeats = plan.sizes(tasks, workers).map_err(named)?.repeats.into_iter();
            let mut sizes = repeats.flat_map(|it| std::iter::repeat_n(it.size, it.count as usize));
            let mut done = 0;
            Box::new(move |_, _| {
                let first = done;
                done += sizes.next().unwrap_or(0);
                first..done
            })
        }
        Constants::Weighted(it) => {
            by_rule(Weighted::new(0.0, [it], least, [rates()]), least, scenario)
        }
        Constants::Bold(it) => by_rule(Bold::new(it, least, tasks, workers), least, scenario),
        Constants::Lb4omp(it) => {
            by_rule(Lb4omp::new(it, plan.least, tasks, rates()), least, scenario)
        }
        Constants::Measured(it) => {
            by_rule(Measured::new(0.0, [it], least, workers), least, scenario)
        }
        Constants::Adaptive(it) => by_rule(Adaptive::new(0.0, [it], workers), least, scenario),
        Constants::Own(it) => {
            by_rule(Own::new(on_own_thread(it, scenario), workers), least, scenario)
        }
    })
}

fn by_rule(
    mut rule: impl Rule<1, f64, Record: Send> + Send + 'static,
    least: f64,
    scenario: &Scenario,
) -> Chunks {
    let (tasks, mut done) = (scenario.tasks(), 0);
    let mut records = vec![None; scenario.workers() as usize];
    Box::new(move |worker, report| {
        let (first, left) = (done, f64::from(tasks - done));
        if left > 0.0 {
            if let Some(record) = records[worker] {
                rule.note([worker], record, report);
            }
            let (size, record) = rule.size([worker], left);
            records[worker] = Some(record);
            done += size.max(least).min(left) as u32;
        }
        first..done
    })
}

/// A program's own rule need not be `Send`, so it stays on one thread that answers for it.
fn on_own_thread(
    definition: Definition,
    scenario: &Scenario,
) -> impl FnMut(&Request) -> u32 + Send + use<> {
    let ((requests, inbox), (outbox, sizes)) = (channel(), channel());
    let scenario = scenario.clone();
    std::thread::spawn(move || {
        let mut answer = definition.0(&scenario);
        inbox.iter().try_for_each(|request| outbox.send(answer(&request)))
    });
    move |request| {
        let size = requests.send(*request).ok().and_then(|()| sizes.recv().ok());
        size.expect("the technique's own rule has panicked")
    }
}

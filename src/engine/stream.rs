//! Feeds the CPU and the GPUs from one stream of work, in bounded memory.
//!
//! The calling thread admits units and delivers their outcomes in order. Rayon's threads do the
//! [`Tasks`], and each GPU has a thread that feeds it.

use std::collections::VecDeque;
use std::iter::Peekable;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use rayon::ScopeFifo;

use super::log::Log;
use super::outcome::Outcome;
use super::queued::{Event, Lease, Load, QueuedRun, Returned, Unit};
use super::run::Backend;
use super::tasks::{Label, Tasks};
use crate::error::{Error, Result};

/// The CPU has at most so many units for each core, and so many bytes of their tables.
const UNITS_PER_CORE: usize = 16;
const CPU_BYTES: u64 = 400 << 20;
/// With fewer runs than this left, a GPU is not worth starting.
const WIDE_JOB_RUNS: u64 = 8192;
/// About what a core simulates while a GPU starts and compiles its pipelines.
const START_UP_CHUNKS: f64 = 2e7;
/// An idle core takes about so many runs or so many chunks back from a GPU, which fills its vectors.
const TAKEN_BACK: (usize, u64) = (512, 1 << 20);
/// How often runs that no GPU had room for are offered again.
const RETRY: Duration = Duration::from_millis(5);

/// A unit that has been admitted and not yet delivered.
struct Pending<T> {
    /// `None` once it has been delivered ahead of its turn.
    label: Option<Label<T>>,
    outcomes: Option<Vec<Outcome>>,
}

impl<T> Pending<T> {
    /// Hands a finished unit over, unless that has been done, and returns the number of its runs.
    fn deliver(
        &mut self,
        deliver: &mut impl FnMut(T, Vec<Outcome>) -> Result<()>,
    ) -> Result<usize> {
        let Some(outcomes) = &mut self.outcomes else { return Ok(0) };
        let Some(label) = self.label.take() else { return Ok(0) };
        let (label, runs) = (label.lock().ok().and_then(|mut label| label.take()), outcomes.len());
        deliver(label.ok_or_else(lost)??, std::mem::take(outcomes)).map(|()| runs)
    }
}

struct Stream<'s, 'r, T> {
    scope: &'r ScopeFifo<'s>,
    tasks: &'s Tasks<'s>,
    log: &'r mut Log,
    inbox: Receiver<Event>,
    cores: usize,
    pending: VecDeque<Pending<T>>,
    delivered: usize,
    unbuilt: usize,
    runs_built: usize,
    runs_delivered: usize,
    on_cpu: Load,
    refused: VecDeque<(VecDeque<QueuedRun>, Arc<Lease>)>,
    runs_done: u64,
    chunks_done: u64,
}

/// Simulates the units, and delivers their outcomes. The other arguments are those of `Engine::stream`.
pub(super) fn run<'s, 'a: 's, T: Send + 's>(
    (scope, tasks): (&ScopeFifo<'s>, &'s Tasks<'s>),
    (log, inbox): (&mut Log, Receiver<Event>),
    patience: Duration,
    units: impl Iterator<Item = Result<Unit<'a, T>>>,
    deliver: impl FnMut(T, Vec<Outcome>) -> Result<()>,
) -> Result<()> {
    let mut stream = Stream {
        scope,
        tasks,
        log,
        inbox,
        cores: tasks.cores,
        pending: VecDeque::new(),
        delivered: 0,
        unbuilt: 0,
        runs_built: 0,
        runs_delivered: 0,
        on_cpu: Load::default(),
        refused: VecDeque::new(),
        runs_done: 0,
        chunks_done: 0,
    };
    stream.run(units, patience, deliver)
}

/// Ends the other threads' work however the stream ends.
impl<T> Drop for Stream<'_, '_, T> {
    fn drop(&mut self) {
        self.tasks.stopped.store(true, Relaxed);
    }
}

impl<'s, T: Send + 's> Stream<'s, '_, T> {
    fn run<'a: 's>(
        &mut self,
        units: impl Iterator<Item = Result<Unit<'a, T>>>,
        patience: Duration,
        mut deliver: impl FnMut(T, Vec<Outcome>) -> Result<()>,
    ) -> Result<()> {
        let (mut units, mut waiting_since) = (units.peekable(), Instant::now());
        self.attach_gpus()?;
        loop {
            let more_to_come = self.admit(&mut units)?;
            if self.pending.is_empty() {
                return Ok(());
            }
            self.offer_again()?;
            let more_to_come = more_to_come || self.unbuilt > 0 || !self.refused.is_empty();
            self.tasks.gpus.all().for_each(|gpu| gpu.set_more_to_come(more_to_come));
            if self.tasks.backend == Backend::Auto {
                self.take_back();
            }
            let has_gpus = self.tasks.gpus.all().next().is_some();
            let patience = if has_gpus { Duration::MAX } else { patience };
            let timeout = match self.refused.is_empty() {
                true => patience.saturating_sub(waiting_since.elapsed()),
                false => RETRY,
            };
            if let Ok(event) = self.inbox.recv_timeout(timeout) {
                self.handle(event)?;
            }
            while let Some(mut done) = self.pending.pop_front_if(|unit| unit.outcomes.is_some()) {
                self.runs_delivered += done.deliver(&mut deliver)?;
                self.delivered += 1;
                waiting_since = Instant::now();
            }
            if waiting_since.elapsed() >= patience {
                for unit in &mut self.pending {
                    self.runs_delivered += unit.deliver(&mut deliver)?;
                }
                waiting_since = Instant::now();
            }
            self.look_for_gpus()?;
        }
    }

    /// Returns whether more units will be admitted without a GPU ending any run.
    fn admit<'a: 's>(
        &mut self,
        units: &mut Peekable<impl Iterator<Item = Result<Unit<'a, T>>>>,
    ) -> Result<bool> {
        let gpus = self.tasks.gpus.suited(self.tasks.backend, self.tasks.job_runs);
        // A GPU needs far more runs at hand than the cores do.
        let window_runs: usize = gpus.iter().map(|gpu| gpu.status().window_runs).sum();
        let is_window_full = self.runs_built.saturating_sub(self.runs_delivered) >= window_runs;
        let most_places = UNITS_PER_CORE * self.cores;
        while let Some(next) = units.peek() {
            let Load { bytes, places } = next.as_ref().map_err(Error::clone)?.load;
            if self.pending.len() * places >= most_places && is_window_full {
                break;
            }
            let on_cpu = &mut self.on_cpu;
            if on_cpu.places >= most_places
                || (on_cpu.bytes > 0 && on_cpu.bytes + bytes > CPU_BYTES)
            {
                return Ok(true);
            }
            *on_cpu = Load { bytes: on_cpu.bytes + bytes, places: on_cpu.places + places };
            let (number, unit) = (self.delivered + self.pending.len(), units.next());
            let label = self.tasks.build(self.scope, number, unit.expect("it has been seen")?);
            self.pending.push_back(Pending { label: Some(label), outcomes: None });
            self.unbuilt += 1;
        }
        Ok(false)
    }

    fn offer_again(&mut self) -> Result<()> {
        while let Some((runs, _)) = self.refused.front_mut() {
            self.tasks.gpus.offer(runs, self.tasks.backend, self.tasks.job_runs)?;
            if self.refused.pop_front_if(|it| it.0.is_empty()).is_none() {
                break;
            }
        }
        Ok(())
    }

    /// A core with nothing else to do takes the runs that delivery has waited for the longest.
    fn take_back(&mut self) {
        let gpus = self.tasks.gpus;
        self.finish(gpus.leave_out_the_slow(self.log.chunks_cpu / self.cores as u64));
        while self.on_cpu.places < self.cores {
            let oldest = gpus.all().flat_map(|gpu| gpu.take_back(TAKEN_BACK.0, TAKEN_BACK.1));
            if !self.finish(oldest.collect()) {
                break;
            }
        }
    }

    /// Returns whether there was anything to finish.
    fn finish(&mut self, returned: Vec<Returned>) -> bool {
        let any = !returned.is_empty();
        if any {
            self.on_cpu.places += 1;
            let lease = Lease::new(Load { bytes: 0, places: 1 }, &self.tasks.events);
            self.tasks.finish(self.scope, returned, lease);
        }
        any
    }

    fn handle(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Built { runs } => {
                self.unbuilt -= 1;
                self.runs_built += runs.ok_or_else(lost)?;
            }
            Event::Released(Load { bytes, places }) => {
                self.on_cpu.bytes -= bytes;
                self.on_cpu.places -= places;
            }
            Event::Finished { unit, outcomes } => {
                let counted = outcomes.ok_or_else(lost)?.into_iter().map(|(outcome, on_gpu)| {
                    self.log.count(&outcome, on_gpu);
                    self.runs_done += 1;
                    self.chunks_done += u64::from(outcome.chunks);
                    outcome
                });
                self.pending[unit - self.delivered].outcomes = Some(counted.collect());
            }
            Event::FromGpu(returned) => drop(self.finish(returned)),
            Event::Refused(runs, lease) => self.refused.push_back((runs, lease)),
            Event::GpuFailed => self.handle_faults()?,
        }
        Ok(())
    }

    fn handle_faults(&mut self) -> Result<()> {
        if self.tasks.backend == Backend::Gpu {
            return self.tasks.gpus.all().find_map(|gpu| gpu.status().fault).map_or(Ok(()), Err);
        }
        for (why, returned) in self.tasks.gpus.new_faults() {
            self.log.warn(why);
            self.finish(returned);
        }
        Ok(())
    }

    fn attach_gpus(&mut self) -> Result<()> {
        let Tasks { gpus, backend, job_runs, ref events, .. } = *self.tasks;
        gpus.all().for_each(|gpu| gpu.report_to(events));
        self.handle_faults()?;
        let names: Vec<&str> = gpus.suited(backend, job_runs).iter().map(|it| it.name()).collect();
        if !names.is_empty() {
            let also = if backend == Backend::Auto { " and the CPU" } else { "" };
            self.log.tell_once(&format!("running on {}{also}", names.join(", ")));
            let mut used =
                self.log.gpus_used.lock().expect("no thread panics while it holds this lock");
            used.extend(names.into_iter().map(str::to_owned));
        }
        Ok(())
    }

    fn look_for_gpus(&mut self) -> Result<()> {
        let runs_left = self.tasks.job_runs.saturating_sub(self.runs_done);
        let chunks_left = self.chunks_done as f64 / self.runs_done.max(1) as f64 * runs_left as f64;
        let pays = runs_left >= WIDE_JOB_RUNS && chunks_left >= START_UP_CHUNKS * self.cores as f64;
        if self.tasks.gpus.are_known() || !pays {
            return Ok(());
        }
        let found = (self.tasks.gpus.find)();
        // What was said of an earlier, smaller job stands unless the machine has a card.
        self.log.told &= found.as_ref().is_ok_and(Vec::is_empty);
        let found = found.unwrap_or_else(|why| {
            self.log.tell_once(&format!("running on the CPU: {why}"));
            Vec::new()
        });
        found.iter().for_each(|gpu| gpu.report_to(&self.tasks.events));
        self.tasks.gpus.set(found);
        self.attach_gpus()
    }
}

fn lost() -> Error {
    Error::failure("a thread of the engine failed")
}

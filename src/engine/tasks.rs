//! What rayon's threads do for a stream: build units, offer their runs to the GPUs, and simulate
//! what those do not take. No task ever blocks.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, OnceLock};

use rayon::ScopeFifo;

use super::cpu;
use super::offload::Gpus;
use super::queued::{Distinct, Event, Lease, QueuedRun, Returned, Unit, plan, queue, run_on_cpu};
use super::run::{Backend, Run};
use crate::error::{Error, Result, refuse};
use crate::simd::InstructionSet;

/// Short runs are spawned in bundles of about this many chunks.
const BUNDLE_CHUNKS: u32 = 1 << 15;
/// A task finishes so many of the scenarios that a GPU returns.
const RETURNED_PER_TASK: usize = 256;

/// Filled in when its unit has been built.
pub(super) type Label<T> = Arc<Mutex<Option<Result<T>>>>;

/// What all threads of a stream share.
pub(super) struct Tasks<'a> {
    pub backend: Backend,
    pub instruction_set: InstructionSet,
    /// About how many runs the whole job has.
    pub job_runs: u64,
    pub cores: usize,
    /// The most runs that advance in lockstep.
    pub lanes: usize,
    pub skips_kernel: bool,
    pub gpus: &'a Gpus,
    pub events: Sender<Event>,
    /// Why the CPU first had to take runs that fit no GPU.
    pub too_large: OnceLock<Error>,
    pub stopped: AtomicBool,
}

/// Sent on drop, so that the stream learns of a build that panics.
struct BuildReport<'a> {
    runs: Option<usize>,
    events: &'a Sender<Event>,
}

impl Drop for BuildReport<'_> {
    fn drop(&mut self) {
        // The receiver is gone once the stream has failed.
        let _ = self.events.send(Event::Built { runs: self.runs });
    }
}

impl Tasks<'_> {
    pub fn build<'s, T: Send + 's>(
        &'s self,
        scope: &ScopeFifo<'s>,
        number: usize,
        unit: Unit<'s, T>,
    ) -> Label<T> {
        let (label, lease) = (Label::default(), Lease::new(unit.load, &self.events));
        let slot = label.clone();
        scope.spawn_fifo(move |scope| {
            if self.stopped.load(Relaxed) {
                return;
            }
            let mut report = BuildReport { runs: None, events: &self.events };
            let built = (unit.build)().and_then(|(label, runs)| {
                self.accept(&runs)?;
                Ok((label, runs.len(), plan(runs)?))
            });
            let (label, count, runs) = match built {
                Ok((label, count, runs)) => (Ok(label), count, runs),
                Err(error) => (Err(error), 0, Distinct::default()),
            };
            *slot.lock().expect("nothing panics while it holds the label") = Some(label);
            let mut runs = VecDeque::from(queue(number, runs, &self.events));
            let offered = self.gpus.offer(&mut runs, self.backend, self.job_runs);
            report.runs = Some(count);
            drop(report);
            if self.backend != Backend::Gpu {
                offered.unwrap_or_else(|why| drop(self.too_large.set(why)));
                self.simulate(scope, runs.into(), &lease);
            } else if !runs.is_empty() {
                let _ = self.events.send(Event::Refused(runs, lease));
            }
        });
        label
    }

    fn accept(&self, runs: &[Run]) -> Result<()> {
        let is_refused = |run: &&Run| self.backend == Backend::Gpu && !run.technique.has_shader();
        match runs.iter().find(is_refused) {
            Some(run) => refuse!("{} has no shader; use `backend = auto` or cpu", run.technique),
            None => Ok(()),
        }
    }

    /// Gives the runs that a GPU has ended their outcomes, and simulates the others.
    pub fn finish<'s>(&'s self, scope: &ScopeFifo<'s>, returned: Vec<Returned>, lease: Arc<Lease>) {
        let mut returned = returned.into_iter().peekable();
        while returned.peek().is_some() {
            let some: Vec<_> = returned.by_ref().take(RETURNED_PER_TASK).collect();
            let lease = lease.clone();
            scope.spawn_fifo(move |scope| {
                let mut unfinished = Vec::new();
                some.into_iter().for_each(|it| it.finish(&mut unfinished));
                self.simulate(scope, unfinished, &lease);
            });
        }
    }

    /// Long runs go first, so that no core idles at the end.
    fn simulate<'s>(&'s self, scope: &ScopeFifo<'s>, runs: Vec<QueuedRun>, lease: &Arc<Lease>) {
        if self.skips_kernel {
            return runs.into_iter().for_each(QueuedRun::skip);
        }
        let length = |group: &[QueuedRun]| group[0].planned.chunks();
        let mut groups =
            cpu::groups::split(runs, self.instruction_set, self.lanes, |it| &it.planned);
        groups.sort_by_key(|group| Reverse(length(group) / BUNDLE_CHUNKS));
        let mut groups = groups.into_iter().peekable();
        while groups.peek().is_some() {
            let (mut bundle, mut chunks, lease) = (Vec::new(), 0, lease.clone());
            while let Some(group) = groups.next_if(|_| chunks < BUNDLE_CHUNKS) {
                chunks += length(&group);
                bundle.push(group);
            }
            scope.spawn_fifo(move |_| {
                for group in bundle.into_iter().take_while(|_| !self.stopped.load(Relaxed)) {
                    run_on_cpu(self.instruction_set, group);
                }
                drop(lease);
            });
        }
    }
}

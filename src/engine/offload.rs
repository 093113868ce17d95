//! The GPUs as the stream sees them: each takes runs while it has room, and gives them back on demand.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, OnceLock};

use super::queued::{Event, QueuedRun, Returned};
use super::run::Backend;
use crate::error::{Error, Result};

/// `auto` keeps a job from a GPU unless it fills one in so many of its lanes.
const LEAST_FILL: u32 = 32;
/// A GPU's speed is judged each time that every core has simulated so many chunks.
const TRIAL_CHUNKS: u64 = 10_000_000;
/// A GPU that was slower than half a core is left out of so many trials.
const TRIALS_LEFT_OUT: u32 = 100;

/// A device that simulates runs while the calling thread goes on.
pub(crate) trait Offload: Send + Sync {
    fn name(&self) -> &str;

    fn status(&self) -> Status;

    /// Where [`Event::FromGpu`] and [`Event::GpuFailed`] go from now on.
    fn report_to(&self, events: &Sender<Event>);

    /// Takes the runs that it has room for, and leaves the others. It fails if some will never fit.
    fn offer(&self, runs: &mut VecDeque<QueuedRun>, backend: Backend) -> Result<()>;

    /// Gives up its oldest scenarios, until they have so many `runs`, or so many `chunks` left.
    fn take_back(&self, runs: usize, chunks: u64) -> Vec<Returned>;

    /// Whether a round with idle lanes should wait a little for more runs.
    fn set_more_to_come(&self, more: bool);
}

#[derive(Default)]
pub(crate) struct Status {
    /// 0 until the device is ready.
    pub lanes: u32,
    /// How many runs the stream should keep on their way to make use of it.
    pub window_runs: usize,
    /// The chunks that it has simulated so far.
    pub chunks: u64,
    pub fault: Option<Error>,
}

struct Member {
    gpu: Arc<dyn Offload>,
    has_failed: AtomicBool,
    is_left_out: AtomicBool,
    trial: Mutex<Trial>,
}

/// The counts of chunks at the start of the present trial.
#[derive(Default)]
struct Trial {
    own_chunks: u64,
    chunks_per_core: u64,
    left_out_of: u32,
}

type FindGpus = fn() -> Result<Vec<Arc<dyn Offload>>>;

/// An engine's GPUs. They are unknown until a job has been large enough to look for them.
pub(super) struct Gpus {
    pub find: FindGpus,
    members: OnceLock<Vec<Member>>,
    /// The GPUs take turns to be asked first.
    turn: AtomicUsize,
}

impl Gpus {
    pub fn to_be_found(find: FindGpus) -> Self {
        Self { find, members: OnceLock::new(), turn: 0.into() }
    }

    pub fn known(gpus: Vec<Arc<dyn Offload>>) -> Self {
        let known = Self::to_be_found(|| Ok(Vec::new()));
        known.set(gpus);
        known
    }

    pub fn set(&self, gpus: Vec<Arc<dyn Offload>>) {
        let member = |gpu| Member {
            gpu,
            has_failed: false.into(),
            is_left_out: false.into(),
            trial: Mutex::default(),
        };
        self.members.get_or_init(|| gpus.into_iter().map(member).collect());
    }

    pub fn are_known(&self) -> bool {
        self.members.get().is_some()
    }

    fn members(&self) -> &[Member] {
        self.members.get().map_or(&[], Vec::as_slice)
    }

    pub fn all(&self) -> impl Iterator<Item = &dyn Offload> {
        self.members().iter().map(|it| &*it.gpu)
    }

    /// Those that a job of so many runs should use now.
    pub fn suited(&self, backend: Backend, job_runs: u64) -> Vec<&dyn Offload> {
        let suits = |it: &&Member| {
            let is_wide = || job_runs >= u64::from(it.gpu.status().lanes / LEAST_FILL);
            !it.has_failed.load(Relaxed)
                && (backend == Backend::Gpu || !it.is_left_out.load(Relaxed) && is_wide())
        };
        self.members().iter().filter(suits).map(|it| &*it.gpu).collect()
    }

    /// As [`Offload::offer`], to one GPU after another.
    pub fn offer(
        &self,
        runs: &mut VecDeque<QueuedRun>,
        backend: Backend,
        job_runs: u64,
    ) -> Result<()> {
        let mut gpus = self.suited(backend, job_runs);
        if let Some(first) = self.turn.fetch_add(1, Relaxed).checked_rem(gpus.len()) {
            gpus.rotate_left(first);
        }
        let offers: Vec<_> = gpus.iter().map(|gpu| gpu.offer(runs, backend)).collect();
        offers.into_iter().reduce(Result::or).filter(|_| !runs.is_empty()).unwrap_or(Ok(()))
    }

    /// Each fault that has not been seen before, with the runs that its GPU had.
    pub fn new_faults(&self) -> Vec<(Error, Vec<Returned>)> {
        let fault = |it: &Member| {
            let fault = it.gpu.status().fault.filter(|_| !it.has_failed.swap(true, Relaxed))?;
            Some((fault, it.gpu.take_back(usize::MAX, u64::MAX)))
        };
        self.members().iter().filter_map(fault).collect()
    }

    /// Leaves a slow GPU out for a while, as feeding it costs the CPU more than it gives, and returns
    /// its runs. `chunks_per_core` is what the engine's CPU has simulated so far.
    pub fn leave_out_the_slow(&self, chunks_per_core: u64) -> Vec<Returned> {
        let mut returned = Vec::new();
        for Member { gpu, is_left_out, trial, .. } in self.members() {
            let mut trial = trial.lock().expect("no thread panics while it holds this lock");
            let by_core = chunks_per_core - trial.chunks_per_core;
            if by_core < TRIAL_CHUNKS {
                continue;
            }
            let Status { chunks: own_chunks, .. } = gpu.status();
            // A GPU that has done nothing may still be tuning, or have had no runs that suit it.
            let left_out_of = match (trial.left_out_of, own_chunks - trial.own_chunks) {
                (0, by_gpu) if trial.own_chunks > 0 && 2 * by_gpu < by_core => TRIALS_LEFT_OUT,
                (trials, _) => trials.saturating_sub(1),
            };
            if left_out_of == TRIALS_LEFT_OUT {
                returned.extend(gpu.take_back(usize::MAX, u64::MAX));
            }
            is_left_out.store(left_out_of > 0, Relaxed);
            *trial = Trial { own_chunks, chunks_per_core, left_out_of };
        }
        returned
    }
}

//! The thread that keeps one device busy, and the way in and out for other threads' runs.
//!
//! It lives as long as its engine, so that buffers and pipelines serve one batch after another.
//! Whoever needs both locks takes the schedule's first.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;

use super::device::{Device, fault, lock};
use super::intake::Intake;
use super::memory::Placement;
use super::packer::Packer;
use super::schedule::{Counters, Entry, Schedule, Submitted};
use super::tuning::{Tuning, host_share_bytes};
use crate::engine::offload::{Offload, Status};
use crate::engine::queued::{Event, QueuedRun, RUN_BYTES, Returned};
use crate::engine::run::Backend;
use crate::error::{Error, ErrorKind, Result};

/// Runs wait for the device until they would fill this many rounds.
const WAITING_ROUNDS: f64 = 1.5;
/// Outcomes are delivered in order, so so many runs for each lane may have to wait for a long one.
const WINDOW_RUNS_PER_LANE: u64 = 128;

/// When rounds are submitted.
#[derive(Clone, Copy)]
pub(crate) struct Pacing {
    /// How long a round with idle lanes waits for runs that are being built.
    pub patience: Duration,
    pub rounds_in_flight: usize,
}

impl Pacing {
    /// While the device works on one round, the host prepares the next.
    pub const WORKING: Self = Self { patience: Duration::from_millis(2), rounds_in_flight: 2 };
    /// Full rounds, one at a time, so that the host's speed does not show in their times.
    pub const TIMING: Self = Self { patience: Duration::from_secs(5), rounds_in_flight: 1 };
}

#[derive(Default)]
struct Inbox {
    waiting: VecDeque<Box<Entry>>,
    /// The lanes that the waiting runs would keep busy, and those that the feeder is waiting for.
    waiting_lanes: f64,
    wanted_lanes: f64,
    /// Memory that the next offer may use again.
    freed: Vec<Placement>,
    more_to_come: bool,
    is_memory_full: bool,
    events: Option<Sender<Event>>,
    fault: Option<Error>,
    counters: Counters,
    uploaded_bytes: u64,
}

impl Inbox {
    fn pop(&mut self) -> Option<Box<Entry>> {
        let entry = self.waiting.pop_front()?;
        self.waiting_lanes =
            if self.waiting.is_empty() { 0.0 } else { self.waiting_lanes - entry.lanes };
        Some(entry)
    }

    fn send(&self, event: Event) {
        // There is no receiver between two streams.
        let _ = self.events.as_ref().map(|events| events.send(event));
    }
}

#[derive(Default)]
struct Shared {
    name: String,
    /// Set once the device has been tuned.
    intake: OnceLock<Intake>,
    window_runs: OnceLock<usize>,
    inbox: Mutex<Inbox>,
    changed: Condvar,
    schedule: Mutex<Schedule>,
    stops: AtomicBool,
}

pub(crate) struct Feeder {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Feeder {
    /// A feeder that takes runs at once.
    pub fn new(name: &str, device: Arc<dyn Device>, tuning: Tuning, pacing: Pacing) -> Arc<Self> {
        let shared = Shared { name: name.to_owned(), ..Shared::default() };
        shared.set_up(device, tuning);
        Self::spawn(shared, move |shared| shared.feed(pacing))
    }

    /// A feeder that takes runs once `set_up` has ended on its thread. That should end early when its
    /// flag is set.
    pub(super) fn after(
        name: &str,
        set_up: impl FnOnce(&AtomicBool) -> Result<(Arc<dyn Device>, Tuning)> + Send + 'static,
    ) -> Arc<Self> {
        Self::spawn(Shared { name: name.to_owned(), ..Shared::default() }, |shared| {
            let (device, tuning) = set_up(&shared.stops)?;
            shared.set_up(device, tuning);
            shared.feed(Pacing::WORKING)
        })
    }

    fn spawn(
        shared: Shared,
        work: impl FnOnce(&Shared) -> Result<()> + Send + 'static,
    ) -> Arc<Self> {
        let shared = Arc::new(shared);
        let theirs = shared.clone();
        let thread = std::thread::spawn(move || {
            // wgpu reports some faults of a lost device by panicking.
            match catch_unwind(AssertUnwindSafe(|| work(&theirs))) {
                Ok(Ok(())) => {}
                Ok(Err(why)) => theirs.fail(why),
                Err(_) => theirs.fail(theirs.failure("the driver failed")),
            }
        });
        Arc::new(Self { shared, thread: Some(thread) })
    }

    pub fn counters(&self) -> Counters {
        let inbox = lock(&self.shared.inbox);
        Counters { uploaded_bytes: inbox.uploaded_bytes, ..inbox.counters }
    }
}

impl Drop for Feeder {
    fn drop(&mut self) {
        self.shared.stops.store(true, Relaxed);
        drop(lock(&self.shared.inbox));
        self.shared.changed.notify_all();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Shared {
    fn set_up(&self, device: Arc<dyn Device>, tuning: Tuning) {
        let window_runs = WINDOW_RUNS_PER_LANE * u64::from(tuning.choice.lanes);
        self.window_runs.get_or_init(|| window_runs.min(host_share_bytes() / RUN_BYTES) as usize);
        self.intake.get_or_init(|| Intake::new(device, tuning));
    }

    fn failure(&self, cause: &str) -> Error {
        fault(format!("{} failed: {cause}", self.name))
    }

    fn fail(&self, why: Error) {
        let mut inbox = lock(&self.inbox);
        inbox.fault.get_or_insert(why);
        inbox.send(Event::GpuFailed);
    }

    fn feed(&self, pacing: Pacing) -> Result<()> {
        let Intake { device, tuning, .. } = self.intake.get().expect("the device has been set up");
        let (mut packer, mut unread) = (Packer::new(*tuning), VecDeque::new());
        let (mut counters, started, mut busy_since) =
            (Counters::default(), ThreadTime::now(), Instant::now());
        while !self.stops.load(Relaxed) {
            packer.start_round(unread.len());
            let freed = lock(&self.schedule).continue_runs(&mut packer);
            if !freed.is_empty() {
                let mut inbox = lock(&self.inbox);
                inbox.freed.extend(freed);
                inbox.is_memory_full = false;
            }
            let is_idle = unread.is_empty() && packer.free_lanes() == tuning.choice.lanes;
            let has_new_runs = self.admit(&mut packer, is_idle, pacing.patience);
            let round = packer.end_round();
            if let Some(round) = round {
                busy_since = if unread.is_empty() { Instant::now() } else { busy_since };
                device.submit(round)?;
                let (number, dispatches) = (round.number, round.dispatches.clone());
                unread.push_back(Submitted { number, dispatches, has_new_runs });
            }
            let is_due = round.is_none() || unread.len() >= pacing.rounds_in_flight;
            if let Some(oldest) = unread.pop_front_if(|_| is_due) {
                device.wait(&mut |cells| {
                    let now = Instant::now();
                    counters.device_s +=
                        (now - std::mem::replace(&mut busy_since, now)).as_secs_f64();
                    let mut schedule = lock(&self.schedule);
                    schedule
                        .read(&oldest, cells, tuning, &mut counters)
                        .map_err(|it| self.failure(it))?;
                    counters.feeder_s = started.elapsed().as_secs_f64();
                    let mut inbox = lock(&self.inbox);
                    inbox.counters = counters;
                    if !schedule.finished.is_empty() {
                        inbox.send(Event::FromGpu(std::mem::take(&mut schedule.finished)));
                    }
                    Ok(())
                })?;
            }
        }
        // A driver may crash if its device is closed in the middle of a round.
        unread.iter().try_for_each(|_| device.wait(&mut |_| Ok(())))
    }

    /// Fills the round's free lanes with waiting scenarios, and returns whether there were any.
    fn admit(&self, packer: &mut Packer, is_idle: bool, patience: Duration) -> bool {
        if is_idle {
            self.wait_for(f64::MIN_POSITIVE, Duration::MAX, |_| true);
        }
        let (deadline, mut any) = (Instant::now() + patience, false);
        while packer.free_lanes() > 0 {
            let (wanted, left) =
                (packer.free_lanes().into(), deadline.duration_since(Instant::now()));
            self.wait_for(wanted, left, |inbox| inbox.more_to_come && !inbox.is_memory_full);
            let (mut schedule, mut inbox) = (lock(&self.schedule), lock(&self.inbox));
            let (mut entries, mut lanes) = (Vec::new(), 0.0);
            while lanes < wanted
                && let Some(entry) = inbox.pop()
            {
                lanes += entry.lanes;
                entries.push(entry);
            }
            drop(inbox);
            if entries.is_empty() {
                break;
            }
            let mut entries = entries.into_iter();
            while let Some(entry) = entries.next() {
                entries.as_slice().get(1).inspect(|later| later.prefetch());
                schedule.admit(entry, packer);
            }
            any = true;
        }
        any
    }

    /// Waits until runs for so many lanes are there, for as long as more can come.
    fn wait_for(&self, lanes: f64, patience: Duration, more_can_come: impl Fn(&Inbox) -> bool) {
        let mut inbox = lock(&self.inbox);
        inbox.wanted_lanes = lanes;
        let waits = |inbox: &mut Inbox| {
            inbox.waiting_lanes < lanes && more_can_come(inbox) && !self.stops.load(Relaxed)
        };
        drop(self.changed.wait_timeout_while(inbox, patience, waits));
    }
}

impl Offload for Feeder {
    fn name(&self) -> &str {
        &self.shared.name
    }

    fn status(&self) -> Status {
        let inbox = lock(&self.shared.inbox);
        Status {
            lanes: self.shared.intake.get().map_or(0, |it| it.tuning.choice.lanes),
            window_runs: self.shared.window_runs.get().copied().unwrap_or(0),
            chunks: inbox.counters.chunks,
            fault: inbox.fault.clone(),
        }
    }

    fn report_to(&self, events: &Sender<Event>) {
        lock(&self.shared.inbox).events = Some(events.clone());
    }

    fn offer(&self, runs: &mut VecDeque<QueuedRun>, backend: Backend) -> Result<()> {
        let shared = &*self.shared;
        let Some(intake) = shared.intake.get() else { return Ok(()) };
        let mut inbox = lock(&shared.inbox);
        let room = WAITING_ROUNDS * f64::from(intake.tuning.choice.lanes) - inbox.waiting_lanes;
        if runs.is_empty() || room <= 0.0 || inbox.fault.is_some() {
            return Ok(());
        }
        let freed = std::mem::take(&mut inbox.freed);
        drop(inbox);
        let taken = intake.take(runs, backend, room, freed);
        let entries: VecDeque<_> = taken.entries.into_iter().map(Box::new).collect();
        taken.fault.into_iter().for_each(|why| shared.fail(why));

        let mut inbox = lock(&shared.inbox);
        if inbox.fault.is_some() {
            runs.extend(entries.into_iter().flat_map(|entry| entry.returned.runs));
            return Ok(());
        }
        inbox.uploaded_bytes += taken.bytes;
        inbox.is_memory_full = taken.is_memory_full;
        let was_short = inbox.waiting_lanes < inbox.wanted_lanes;
        inbox.waiting_lanes += entries.iter().map(|entry| entry.lanes).sum::<f64>();
        inbox.waiting.extend(entries);
        if was_short && (inbox.waiting_lanes >= inbox.wanted_lanes || inbox.is_memory_full) {
            shared.changed.notify_all();
        }
        taken.too_large.map_or(Ok(()), |run| {
            Err(Error::new(ErrorKind::PastLimit, format!(
                "{run} needs more memory than {} has or can bind (`backend = cpu` has no such limit)",
                shared.name
            )))
        })
    }

    fn take_back(&self, runs: usize, chunks: u64) -> Vec<Returned> {
        let (mut schedule, mut inbox) = (lock(&self.shared.schedule), lock(&self.shared.inbox));
        let (mut taken, mut runs_taken, mut chunks_taken) =
            (std::mem::take(&mut schedule.finished), 0, 0);
        while runs_taken < runs && chunks_taken < chunks {
            let oldest = schedule.take_oldest().or_else(|| {
                let Entry { returned, placement, .. } = *inbox.pop()?;
                inbox.freed.push(placement);
                Some(returned)
            });
            let Some(oldest) = oldest else { break };
            runs_taken += oldest.runs.len();
            chunks_taken += oldest.chunks_left();
            taken.push(oldest);
        }
        taken
    }

    fn set_more_to_come(&self, more: bool) {
        if std::mem::replace(&mut lock(&self.shared.inbox).more_to_come, more) && !more {
            self.shared.changed.notify_all();
        }
    }
}

//! Feeds the CPU and the GPUs from one stream of work, in bounded memory.
//!
//! The calling thread admits units and delivers their outcomes in order. Rayon's threads build the
//! units, offer their runs to the GPUs, and simulate what those do not take. Each GPU has a thread
//! that feeds it. No rayon thread ever blocks.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};

use rayon::ScopeFifo;

use super::flight::{Backlog, Event, Flight, Ticket, run_on_cpu};
use super::{Backend, Engine, Outcome, Run, cpu, gpu, running_on};
use crate::error::{Error, Result, refuse};
use crate::simd::InstructionSet;

/// A lane is far slower than a core, so `auto` keeps runs of more chunks than this on the CPU.
pub(crate) const LONG_RUN_CHUNKS: u32 = 1 << 18;
/// About the memory that a run takes on its way, besides its tables.
pub(crate) const RUN_BYTES: u64 = 256;
/// With fewer runs than this left, a GPU is not worth starting.
const WIDE_JOB_RUNS: u64 = 8192;
/// `auto` keeps a batch from an open GPU unless it fills one in so many of its lanes.
const LEAST_FILL: u32 = 32;
/// About what a core simulates while a GPU starts and compiles its pipelines.
const START_UP_CHUNKS: f64 = 2e7;
/// Short runs are spawned in bundles of about this many chunks.
const BUNDLE_CHUNKS: u32 = 1 << 15;

type Build<'a, T> = Box<dyn FnOnce() -> Result<(T, Vec<Run>)> + Send + 'a>;

/// Runs that are built together, on some thread, with a label that comes back with their outcomes.
pub(crate) struct Unit<'a, T> {
    /// The memory that the runs' tables will take.
    bytes: u64,
    /// How many of the stream's places for units it takes.
    places: usize,
    build: Build<'a, T>,
}

impl<'a, T> Unit<'a, T> {
    pub fn new(bytes: u64, build: impl FnOnce() -> Result<(T, Vec<Run>)> + Send + 'a) -> Self {
        Self { bytes, places: 1, build: Box::new(build) }
    }

    pub(super) fn counting_as(self, places: usize) -> Self {
        Self { places, ..self }
    }
}

/// A unit that has been admitted and not yet delivered.
struct Pending<T> {
    bytes: u64,
    label: Arc<Mutex<Option<Result<T>>>>,
    outcomes: Option<Vec<Outcome>>,
}

/// What all threads of a stream share.
struct Crew {
    backend: Backend,
    instruction_set: InstructionSet,
    /// The most runs that advance in lockstep.
    lanes: usize,
    skips_kernel: bool,
    backlog: Backlog,
    stopped: AtomicBool,
}

/// Ends the other threads' work however the stream ends.
struct StopOnDrop<'a>(&'a Crew);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.stopped.store(true, Relaxed);
        self.0.backlog.close();
    }
}

impl Crew {
    fn launch<'s, T: Send + 's>(
        &'s self,
        scope: &ScopeFifo<'s>,
        unit: Unit<'s, T>,
        flight: Flight,
    ) -> Pending<T> {
        let label = Arc::new(Mutex::new(None));
        let slot = label.clone();
        scope.spawn_fifo(move |scope| {
            if self.stopped.load(Relaxed) {
                return;
            }
            let built = (unit.build)().and_then(|built| self.accept(&built.1).map(|()| built));
            let (label, runs) = match built {
                Ok((label, runs)) => (Ok(label), runs),
                Err(error) => (Err(error), Vec::new()),
            };
            *slot.lock().expect("nothing panics while it holds the label") = Some(label);
            let mut tickets = flight.board(runs).collect();
            self.backlog.offer(&mut tickets, |it| {
                self.backend == Backend::Gpu
                    || (it.plan().expected_chunks <= LONG_RUN_CHUNKS
                        && it.run().technique.has_shader())
            });
            self.on_cpu(scope, tickets);
        });
        Pending { bytes: unit.bytes, label, outcomes: None }
    }

    fn accept(&self, runs: &[Run]) -> Result<()> {
        let is_refused = |run: &&Run| self.backend == Backend::Gpu && !run.technique.has_shader();
        match runs.iter().find(is_refused) {
            Some(run) => refuse!("{} has no shader; use --backend auto or cpu", run.technique),
            None => Ok(()),
        }
    }

    /// Long runs go first, so that no core idles at the end.
    fn on_cpu<'s>(&'s self, scope: &ScopeFifo<'s>, tickets: Vec<Ticket>) {
        if self.skips_kernel {
            return tickets.into_iter().for_each(Ticket::skip);
        }
        let length = |group: &[Ticket]| group[0].planned().chunks();
        let mut groups =
            cpu::groups::split(tickets, self.instruction_set, self.lanes, Ticket::planned);
        groups.sort_by_key(|group| Reverse(length(group) / BUNDLE_CHUNKS));
        let mut groups = groups.into_iter().peekable();
        while groups.peek().is_some() {
            let (mut bundle, mut chunks) = (Vec::new(), 0);
            while let Some(group) = groups.next_if(|_| chunks < BUNDLE_CHUNKS) {
                chunks += length(&group);
                bundle.push(group);
            }
            scope.spawn_fifo(move |_| {
                for group in bundle.into_iter().take_while(|_| !self.stopped.load(Relaxed)) {
                    run_on_cpu(self.instruction_set, group);
                }
            });
        }
    }
}

impl Engine {
    /// Simulates the units, which hold about `total_runs` runs, and delivers each one's label and
    /// outcomes in the units' order.
    pub(crate) fn stream<'a, T: Send>(
        &mut self,
        total_runs: u64,
        units: impl Iterator<Item = Result<Unit<'a, T>>>,
        mut deliver: impl FnMut(T, Vec<Outcome>) -> Result<()>,
    ) -> Result<()> {
        let Self { backend, instruction_set, skips_kernel, .. } = *self;
        let Self { threads, gpus, usage, tell, told, gpus_used, .. } = self;
        let cores = threads.current_num_threads();
        let crew = &Crew {
            backend,
            instruction_set,
            // A few runs end sooner on a core each than in the lanes of one.
            lanes: (total_runs / cores as u64).max(1) as usize,
            skips_kernel,
            backlog: Backlog::default(),
            stopped: AtomicBool::new(false),
        };
        let (events, inbox) = channel();
        let mut units = units.peekable();
        let mut pending: VecDeque<Pending<T>> = VecDeque::new();
        let (mut delivered, mut bytes, mut runs_done, mut chunks_done) = (0, 0, 0, 0.0);

        std::thread::scope(|feeders| {
            threads.in_place_scope_fifo(|scope| {
                let _stop = StopOnDrop(crew);
                let start = |gpus: &[gpu::Gpu]| {
                    let lanes: usize = gpus.iter().map(|gpu| gpu.tuning.lanes as usize).sum();
                    crew.backlog.set_room(if backend == Backend::Gpu {
                        usize::MAX
                    } else {
                        2 * lanes
                    });
                    for gpu in gpus {
                        gpus_used.lock().expect("nothing panics with it").insert(gpu.name.clone());
                        let (gpu, events) = (gpu.clone(), events.clone());
                        feeders.spawn(move || gpu::feed(&gpu, &crew.backlog, &events));
                    }
                    gpus.len()
                };
                let is_wide = |gpus: &&[gpu::Gpu]| {
                    gpus.iter().any(|gpu| {
                        backend == Backend::Gpu
                            || total_runs >= u64::from(gpu.tuning.lanes / LEAST_FILL)
                    })
                };
                let suited = gpus.as_deref().filter(is_wide);
                if let Some(gpus) = suited.filter(|_| !*told) {
                    tell(&running_on(backend, gpus));
                    *told = true;
                }
                let mut working = suited.map_or(0, start);
                loop {
                    // A GPU needs far more runs at hand than the cores do.
                    let (most_units, most_bytes) =
                        if working > 0 { (1 << 14, 1 << 30) } else { (16 * cores, 400 << 20) };
                    while let Some(unit) = units.next_if(|unit| {
                        let fits = |unit: &Unit<T>| bytes == 0 || bytes + unit.bytes <= most_bytes;
                        let places = unit.as_ref().map_or(1, |unit| unit.places);
                        pending.len() * places < most_units && unit.as_ref().map_or(true, fits)
                    }) {
                        let flight = Flight::new(delivered + pending.len(), events.clone());
                        let admitted = crew.launch(scope, unit?, flight);
                        bytes += admitted.bytes;
                        pending.push_back(admitted);
                    }
                    if pending.is_empty() {
                        return Ok(());
                    }
                    match inbox.recv().expect("this thread holds a sender") {
                        Event::Returned { why, .. } if backend == Backend::Gpu => return Err(why),
                        Event::Returned { mut tickets, why, fault } => {
                            tell(&format!("warning: {why}; the CPU takes over those runs"));
                            working -= usize::from(fault);
                            if working == 0 {
                                tickets.extend(crew.backlog.set_room(0));
                            }
                            crew.on_cpu(scope, tickets);
                        }
                        Event::Landed { unit, outcomes } => {
                            let mut landed = Vec::new();
                            for (outcome, on_gpu) in outcomes.ok_or_else(lost)? {
                                *(if on_gpu {
                                    &mut usage.runs_gpu
                                } else {
                                    &mut usage.runs_cpu
                                }) += 1;
                                chunks_done += f64::from(outcome.chunks);
                                landed.push(outcome);
                            }
                            runs_done += landed.len() as u64;
                            bytes -= pending[unit - delivered].bytes;
                            pending[unit - delivered].outcomes = Some(landed);
                        }
                    }
                    while let Some(done) = pending.pop_front_if(|unit| unit.outcomes.is_some()) {
                        let label = done.label.lock().ok().and_then(|mut label| label.take());
                        deliver(label.ok_or_else(lost)??, done.outcomes.unwrap_or_default())?;
                        delivered += 1;
                    }
                    let runs_left = total_runs.saturating_sub(runs_done);
                    let chunks_left = chunks_done / runs_done.max(1) as f64 * runs_left as f64;
                    let pays =
                        runs_left >= WIDE_JOB_RUNS && chunks_left >= START_UP_CHUNKS * cores as f64;
                    if gpus.is_none() && pays {
                        let found = gpu::open_hardware();
                        tell(&match &found {
                            Ok(found) => running_on(backend, found),
                            Err(why) => format!("running on the CPU: {why}"),
                        });
                        *told = true;
                        working = start(gpus.insert(found.unwrap_or_default()));
                    }
                }
            })
        })?;
        if let Some(gpus) = gpus {
            gpus.retain(|gpu| backend == Backend::Gpu || gpu.check().is_ok());
        }
        if !std::mem::replace(told, true) {
            tell("running on the CPU: the job is too small or too narrow for a GPU to pay");
        }
        Ok(())
    }
}

fn lost() -> Error {
    Error::failure("a thread of the engine failed")
}

//! The engine: its threads and GPUs, and the ways to give it runs.

use std::sync::Arc;
use std::sync::mpsc::channel;
use std::time::Duration;

use super::log::{Log, Usage};
use super::offload::{Gpus, Offload};
use super::outcome::{Outcome, Totals};
use super::planned::Planner;
use super::queued::Unit;
use super::run::{Backend, Run};
use super::tasks::Tasks;
use super::{cpu, stream};
use crate::error::{Error, ErrorKind, Result};
use crate::scenario::Scenario;
use crate::simd::InstructionSet;
use crate::technique::{Constants, Plan, Technique};

/// Simulates batches of runs.
pub struct Engine {
    pub(super) backend: Backend,
    instruction_set: InstructionSet,
    threads: Arc<rayon::ThreadPool>,
    pub(super) gpus: Gpus,
    skips_kernel: bool,
    pub(crate) log: Log,
}

impl Engine {
    /// An engine with no GPU, on so many threads; 0 means one per core.
    pub(crate) fn on_threads(threads: usize) -> Result<Self> {
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .map_err(|cause| Error::failure(format!("cannot start threads: {cause}")))?;
        Ok(Self {
            backend: Backend::Cpu,
            instruction_set: InstructionSet::chosen()?,
            threads: Arc::new(threads),
            gpus: Gpus::known(Vec::new()),
            skips_kernel: false,
            log: Log { told: true, ..Log::default() },
        })
    }

    /// The same engine, which tells `on_note` where it runs, and of each of its [`warnings`](Self::warnings).
    pub fn with_notes(mut self, on_note: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.log.on_note = Some(Box::new(on_note));
        self.log.told = self.backend == Backend::Cpu;
        self
    }

    /// The same engine with other vector instructions. It fails if the processor lacks them.
    pub fn with_instruction_set(self, set: InstructionSet) -> Result<Self> {
        Ok(Self { instruction_set: set.checked()?, ..self })
    }

    /// The vector instructions that it simulates with on the CPU.
    pub fn instruction_set(&self) -> InstructionSet {
        self.instruction_set
    }

    /// The same engine on devices that are already open.
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    pub(crate) fn on(self, backend: Backend, gpus: Vec<Arc<dyn Offload>>) -> Self {
        Self { backend, gpus: Gpus::known(gpus), ..self }
    }

    /// An engine that makes its outcomes up, for timing all that the host does around the kernel.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn without_kernel(self) -> Self {
        Self { skips_kernel: true, ..self }
    }

    #[cfg_attr(not(feature = "study"), expect(dead_code))]
    pub(crate) fn threads(&self) -> Arc<rayon::ThreadPool> {
        self.threads.clone()
    }

    /// The outcome of each run, in the runs' order. It depends on nothing but that run.
    pub fn run(&mut self, runs: &[Run]) -> Result<Vec<Outcome>> {
        // Waking another thread can take longer than a run.
        if let [run] = runs
            && (self.backend == Backend::Cpu || self.gpus.all().next().is_none())
        {
            let outcome = alone(self.instruction_set, run.clone())?;
            self.log.count(&outcome, false);
            self.log.tell_once("running on the CPU");
            return Ok(vec![outcome]);
        }
        let per_unit = if self.backend == Backend::Gpu { 4096 } else { 256 };
        let units = runs.chunks(per_unit).map(|runs| Ok(Unit::new(0, || Ok(((), runs.to_vec())))));
        let mut all = Vec::with_capacity(runs.len());
        self.stream(runs.len() as u64, units, |(), outcomes| {
            all.extend(outcomes);
            Ok(())
        })?;
        Ok(all)
    }

    /// Repeats a run on the CPU to show its chunks to `watch`, and checks that it ends as it did.
    #[cfg_attr(not(feature = "study"), expect(dead_code))]
    pub(crate) fn replay(
        &mut self,
        scenario: &Scenario,
        technique: Technique,
        outcome: &Outcome,
        watch: &mut dyn FnMut(cpu::Chunk),
    ) -> Result<()> {
        self.log.usage.runs_checked += 1;
        match watch_on_cpu(Run::new(scenario, technique), watch)? {
            again if (again.end_s, again.chunks) == (outcome.t_par, outcome.chunks) => Ok(()),
            _ => Err(Error::new(
                ErrorKind::Gpu,
                format!(
                    "the GPU and the CPU disagree on {technique}; use `backend = cpu`, and suspect the driver"
                ),
            )),
        }
    }

    /// Where the runs have been simulated so far.
    pub fn usage(&self) -> Usage {
        self.log.usage
    }

    /// Why [`Backend::Auto`] has had to move runs to the CPU so far: a GPU was lost, or had too little
    /// memory for them. The outcomes are right all the same. [`Backend::Gpu`] fails instead.
    pub fn warnings(&self) -> &[Error] {
        &self.log.warnings
    }

    /// Simulates the units, which hold about `total_runs` runs, and delivers each one's label and
    /// outcomes in the units' order.
    pub(crate) fn stream<'a, T: Send>(
        &mut self,
        total_runs: u64,
        units: impl Iterator<Item = Result<Unit<'a, T>>>,
        deliver: impl FnMut(T, Vec<Outcome>) -> Result<()>,
    ) -> Result<()> {
        self.stream_with_patience(total_runs, Duration::MAX, units, deliver)
    }

    /// As [`stream`](Self::stream), but when a unit has held the others up for longer than `patience`,
    /// those that have finished are delivered ahead of it. That is not done beside a GPU, which has so
    /// many units on their way that the order would fall to pieces.
    pub(crate) fn stream_with_patience<'a, T: Send>(
        &mut self,
        total_runs: u64,
        patience: Duration,
        units: impl Iterator<Item = Result<Unit<'a, T>>>,
        deliver: impl FnMut(T, Vec<Outcome>) -> Result<()>,
    ) -> Result<()> {
        let (cores, (events, inbox)) = (self.threads.current_num_threads(), channel());
        let tasks = &Tasks {
            backend: self.backend,
            instruction_set: self.instruction_set,
            job_runs: total_runs,
            cores,
            // A few runs end sooner on a core each than in the lanes of one.
            lanes: (total_runs / cores as u64).max(1) as usize,
            skips_kernel: self.skips_kernel,
            gpus: &self.gpus,
            events,
            too_large: Default::default(),
            stopped: false.into(),
        };
        let log = &mut self.log;
        let streamed = self.threads.in_place_scope_fifo(|scope| {
            stream::run((scope, tasks), (log, inbox), patience, units, deliver)
        });
        // After a failure, the GPUs may still have runs.
        self.gpus.all().for_each(|gpu| drop(gpu.take_back(usize::MAX, u64::MAX)));
        streamed?;
        if let Some(why) = tasks.too_large.get() {
            self.log.warn(why.clone());
        }
        self.log.tell_once(match self.gpus.all().next() {
            Some(_) => "running on the CPU: the job is too small or too narrow for a GPU to pay",
            None => "running on the CPU",
        });
        Ok(())
    }
}

/// One run, on the calling thread.
pub(crate) fn on_cpu(run: Run) -> Result<Outcome> {
    alone(InstructionSet::in_use(), run)
}

/// One run on the calling thread, which shows each chunk to `watch` as it is handed out.
pub(crate) fn watch_on_cpu(run: Run, watch: &mut dyn FnMut(cpu::Chunk)) -> Result<Totals> {
    // A sorted loop's chunks are shown with their places in the given one.
    let mut sorted = match run.plan() {
        Plan { constants: Constants::Sorted(cut), least, .. } => {
            cut.chunks(least, &run.scenario.workload)?
        }
        _ => Vec::new(),
    }
    .into_iter();
    let mut show = |_, chunk: cpu::Chunk| {
        let own = if chunk.is_copy() { None } else { sorted.next() };
        let first_task = own.map_or(chunk.first_task, |tasks| tasks.start);
        watch(cpu::Chunk { first_task, ..chunk });
    };
    Ok(cpu::alone(InstructionSet::in_use(), &Planner::default().plan(run)?, Some(&mut show)))
}

fn alone(set: InstructionSet, run: Run) -> Result<Outcome> {
    Ok(cpu::outcomes(set, &[&Planner::default().plan(run)?]).remove(0))
}

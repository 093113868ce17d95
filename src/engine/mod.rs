//! A batch of runs in, outcomes out: on the CPU, on GPUs, or on both, with the same bits.

pub(crate) mod cpu;
#[cfg_attr(not(feature = "gpu"), path = "no_gpu.rs")]
pub(crate) mod gpu;
mod join;
mod offload;
mod planned;
mod queued;
mod stream;
mod tasks;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde::Serialize;

use self::offload::Gpus;
pub(crate) use self::offload::Offload;
use self::planned::{Planned, Planner};
pub(crate) use self::queued::unit_on_cpu;
pub(crate) use self::stream::{RUN_BYTES, Unit};
use crate::error::{Error, Result, refuse};
use crate::scenario::Scenario;
use crate::simd::InstructionSet;
use crate::technique::weighted::{self, History, Tally, Weights};
use crate::technique::{Family, Plan, Technique};

/// Where runs are simulated.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Backend {
    /// Hardware GPUs where they pay, and the CPU otherwise
    #[default]
    Auto,
    /// The CPU alone
    Cpu,
    /// The shaders alone, on any adapter, a software one too
    Gpu,
}

/// One technique on one scenario.
#[derive(Debug, Clone)]
pub struct Run {
    scenario: Scenario,
    technique: Technique,
    lists_sizes: bool,
    /// When the first requests are sent, on the availability's clock.
    start_s: f64,
    /// For WF and AWF after a first time step.
    weights: Option<Weights>,
    /// Whether [`Outcome::tallies`] is wanted, which only the weighted family can give.
    tallies: bool,
}

impl Run {
    /// A run that reports its time and the number of its chunks.
    pub fn new(scenario: &Scenario, technique: Technique) -> Self {
        let scenario = scenario.clone();
        Self {
            scenario,
            technique,
            lists_sizes: false,
            start_s: 0.0,
            weights: None,
            tallies: false,
        }
    }

    /// Also asks for [`Outcome::sizes`].
    pub fn with_sizes(self) -> Self {
        Self { lists_sizes: true, ..self }
    }

    /// The run as a loop of a time-stepping application, which starts at `start_s`. `history` is
    /// what AWF has measured in earlier steps.
    pub(crate) fn in_step(self, start_s: f64, history: Option<&History>) -> Self {
        let weights = match history {
            Some(history) => Some(history.weights()),
            None if self.technique.reads_rates() && start_s > 0.0 => {
                Some(weighted::by_rate_at(&self.scenario.platform, start_s))
            }
            None => None,
        };
        Self { start_s, weights, tallies: self.technique.learns(), ..self }
    }

    fn plan(&self) -> Plan {
        let plan = self.technique.plan(&self.scenario);
        if self.weights.is_some() { Plan { x: 1.0, ..plan } } else { plan }
    }

    /// Whether it ends as `other` does, given the same scenario and plan.
    fn is_like(&self, other: &Self) -> bool {
        (self.lists_sizes, self.start_s, self.tallies, &self.weights)
            == (other.lists_sizes, other.start_s, other.tallies, &other.weights)
    }

    /// What the weighted family's weights are multiples of.
    fn rates(&self) -> &[f64] {
        self.weights.as_deref().unwrap_or(self.scenario.platform.first_rates())
    }

    fn first_arrival_s(&self) -> f64 {
        self.start_s + self.scenario.delay_s
    }

    /// Nothing listed yet.
    fn lists(&self) -> Lists {
        let workers = if self.tallies { self.scenario.workers() as usize } else { 0 };
        Lists { sizes: Vec::new(), tallies: vec![Tally::default(); workers] }
    }
}

/// How a run went.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The time in seconds at which the last task ends.
    pub t_par: f64,
    /// How many chunks were handed out.
    pub chunks: u32,
    /// Their sizes in hand-out order, if [`Run::with_sizes`] asked for them.
    pub sizes: Vec<u32>,
    /// 1 − the mean over the workers of the time at which each ends its last chunk / T_par.
    pub load_imbalance: f64,
    /// The share of T_par that the master spends serving requests that get a chunk.
    pub master_utilisation: f64,
    /// What each worker did, for AWF to learn from.
    pub(crate) tallies: Vec<Tally>,
}

/// What a run has asked to hear about its chunks.
#[derive(Default)]
pub(crate) struct Lists {
    sizes: Vec<u32>,
    tallies: Vec<Tally>,
}

/// What both engines add up during a run.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Totals {
    /// When the last task ends, on the availability's clock.
    pub end_s: f64,
    pub chunks: u32,
    /// The sum over the replies of the time from the request's arrival to the end of the work.
    pub engaged_s: f64,
}

impl Outcome {
    fn new(planned: &Planned, totals: Totals, Lists { sizes, tallies }: Lists) -> Self {
        let Planned { run, plan, .. } = planned;
        let (scenario, Totals { end_s, chunks, engaged_s }) = (&run.scenario, totals);
        let (t_par, workers) = (end_s - run.start_s, scenario.workers());
        let replies =
            f64::from(if plan.family == Family::Dealt { chunks.min(workers) } else { chunks });
        // Until its last chunk ends, a worker is engaged or has a request on its way.
        let mean_end_s = (engaged_s + replies * scenario.delay_s) / f64::from(workers);
        Self {
            t_par,
            chunks,
            sizes,
            load_imbalance: (1.0 - mean_end_s / t_par).max(0.0),
            master_utilisation: replies * scenario.overhead_s / t_par,
            tallies,
        }
    }
}

/// Where an engine's runs have been simulated so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// Runs whose outcome came from the shaders.
    pub runs_gpu: u64,
    /// Runs whose outcome came from the CPU.
    pub runs_cpu: u64,
    /// Runs that the CPU repeated as a check.
    pub runs_checked: u64,
}

impl Usage {
    pub(crate) fn backend(&self) -> &'static str {
        match (self.runs_gpu, self.runs_cpu) {
            (0, _) => "cpu",
            (_, 0) => "gpu",
            _ => "gpu+cpu",
        }
    }
}

/// What an engine has done so far, and has told its user.
pub(crate) struct Log {
    usage: Usage,
    pub chunks_cpu: u64,
    warnings: Vec<Error>,
    tell: Box<dyn Fn(&str) + Send + Sync>,
    /// Whether the user has heard which backend is at work.
    told: bool,
    /// The names of the GPUs that have been put to work, which others may read during a stream.
    pub gpus_used: Arc<Mutex<BTreeSet<String>>>,
}

impl Log {
    fn count(&mut self, outcome: &Outcome, on_gpu: bool) {
        if on_gpu {
            self.usage.runs_gpu += 1;
        } else {
            self.usage.runs_cpu += 1;
            self.chunks_cpu += u64::from(outcome.chunks);
        }
    }

    fn tell_once(&mut self, backend: &str) {
        if !std::mem::replace(&mut self.told, true) {
            (self.tell)(backend);
        }
    }

    fn warn(&mut self, why: Error) {
        if !self.warnings.contains(&why) {
            (self.tell)(&format!("warning: {why}; the CPU takes over those runs"));
            self.warnings.push(why);
        }
    }
}

/// Simulates batches of runs.
pub struct Engine {
    backend: Backend,
    instruction_set: InstructionSet,
    threads: Arc<rayon::ThreadPool>,
    gpus: Gpus,
    skips_kernel: bool,
    pub(crate) log: Log,
}

impl Engine {
    /// An engine on all cores. [`Backend::Gpu`] fails if there is no adapter.
    pub fn new(backend: Backend) -> Result<Self> {
        Self::with_threads(backend, 0)
    }

    /// An engine on so many CPU threads; 0 means one per core.
    pub fn with_threads(backend: Backend, threads: usize) -> Result<Self> {
        Self::configured(backend, threads, &[], |_| {})
    }

    /// `devices` picks adapters by number, and `tell` hears of the backend and of faults.
    pub(crate) fn configured(
        backend: Backend,
        threads: usize,
        devices: &[usize],
        tell: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Self> {
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .map_err(|cause| Error::failure(format!("cannot start threads: {cause}")))?;
        let gpus = match (backend, devices) {
            (Backend::Auto, []) => Gpus::default(),
            (Backend::Cpu, []) => Gpus::known(Vec::new()),
            (Backend::Cpu, _) => refuse!("--device picks a GPU, but the backend is cpu; drop one"),
            _ => Gpus::known(gpu::start_chosen(devices)?),
        };
        let log = Log {
            usage: Usage::default(),
            chunks_cpu: 0,
            warnings: Vec::new(),
            tell: Box::new(tell),
            told: backend == Backend::Cpu,
            gpus_used: Arc::default(),
        };
        let (instruction_set, threads) = (InstructionSet::chosen()?, Arc::new(threads));
        Ok(Self { backend, instruction_set, threads, gpus, skips_kernel: false, log })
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
    pub(crate) fn on(self, backend: Backend, gpus: Vec<Arc<dyn Offload>>) -> Self {
        Self { backend, gpus: Gpus::known(gpus), ..self }
    }

    /// An engine that makes its outcomes up, for timing all that the host does around the kernel.
    pub(crate) fn without_kernel(self) -> Self {
        Self { skips_kernel: true, ..self }
    }

    pub(crate) fn threads(&self) -> Arc<rayon::ThreadPool> {
        self.threads.clone()
    }

    /// The outcome of each run, in the runs' order. It depends on nothing but that run.
    pub fn run(&mut self, runs: &[Run]) -> Result<Vec<Outcome>> {
        // Waking another thread can take longer than a run.
        if let ([run], Backend::Cpu) = (runs, self.backend) {
            self.log.usage.runs_cpu += 1;
            return Ok(vec![alone(self.instruction_set, run.clone())]);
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
    pub(crate) fn replay(
        &mut self,
        scenario: &Scenario,
        technique: Technique,
        outcome: &Outcome,
        watch: &mut dyn FnMut(cpu::Chunk),
    ) -> Result<()> {
        self.log.usage.runs_checked += 1;
        let planned = Planner::default().plan(Run::new(scenario, technique));
        match cpu::alone(self.instruction_set, &planned, Some(&mut |_, chunk| watch(chunk))) {
            again if (again.end_s, again.chunks) == (outcome.t_par, outcome.chunks) => Ok(()),
            _ => Err(Error::failure(format!(
                "the GPU and the CPU disagree on {technique}; use --backend cpu, and suspect the driver"
            ))),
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
}

/// One run, on the calling thread.
pub(crate) fn on_cpu(scenario: &Scenario, technique: Technique) -> Outcome {
    alone(InstructionSet::in_use(), Run::new(scenario, technique))
}

fn alone(set: InstructionSet, run: Run) -> Outcome {
    cpu::outcomes(set, &[&Planner::default().plan(run)]).remove(0)
}

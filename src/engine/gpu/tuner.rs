//! Picks an adapter's settings by timing them, once for each adapter and driver.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::cache;
use super::context::Gpu;
use super::device::{fault, lock};
use super::feeder::{Feeder, Pacing};
use super::kernel::{Arithmetic, Kernel, WIDTH};
use super::shader::Variant;
use super::tuning::{Choice, Tuning};
use super::wgpu_device::WgpuDevice;
use crate::engine::run::{Backend, Run};
use crate::engine::simulator::Engine;
use crate::error::Result;
use crate::scenario::random::{Seed, unit};
use crate::{Availability, Platform, Recovery, Scenario, Technique, Workload};

/// A trial starts only if one as long as the longest so far would end within this time.
const TIME_LIMIT: Duration = Duration::from_secs(9);
/// A round should take about so long: far more than its submission, and far less than a driver allows.
const ROUND_S: f64 = 0.01;
/// A setting must be this much faster than the best so far to replace it.
const LEAST_GAIN: f64 = 1.05;
const SELF_TEST_CASES: u32 = 1 << 13;
/// The size of the trials' scenarios, and how many of those there are.
const TASKS: u32 = 1 << 13;
const WORKERS: u32 = 64;
const SCENARIOS: usize = 16;
/// So many of a trial's runs are repeated on the CPU.
const CHECKED_RUNS: usize = 64;

/// One timing of one kernel.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Trial {
    /// The settings in words.
    pub choice: String,
    pub technique: Technique,
    pub kernel: Kernel,
    pub arithmetic: Arithmetic,
    pub lanes: u32,
    pub workgroup_size: u32,
    pub chunks_per_s: f64,
}

/// Engines that start together would spoil each other's timings, and the later ones can read the cache.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

impl Gpu {
    /// A feeder with these very settings.
    pub fn feeder(&self, tuning: Tuning, pacing: Pacing) -> Arc<Feeder> {
        Feeder::new(&self.name, Arc::new(WgpuDevice::new(self, tuning)), tuning, pacing)
    }

    /// The cached choice if its arithmetic passes the self-test, and else a new one. Setting `stops`
    /// cuts the tuning short.
    pub(crate) fn choice(&self, stops: &AtomicBool) -> Result<Choice> {
        let _turn = lock(&ONE_AT_A_TIME);
        match cache::path(self).and_then(|path| cache::read(&path)) {
            Some(choice) if self.passes(choice.arithmetic)? => Ok(choice),
            _ => Ok(self.tune(stops)?.0),
        }
    }

    /// Whether the adapter has this arithmetic, and gives the CPU's bits with it.
    pub(crate) fn passes(&self, arithmetic: Arithmetic) -> Result<bool> {
        Ok(self.has(arithmetic) && self.self_test(arithmetic, SELF_TEST_CASES)?.is_none())
    }

    /// Tunes anew, and caches the choice.
    pub(crate) fn tune(&self, stops: &AtomicBool) -> Result<(Choice, Vec<Trial>)> {
        let (choice, trials) = self.choose(stops)?;
        if !stops.load(Relaxed) {
            cache::path(self).and_then(|path| cache::write(&path, &choice));
        }
        Ok((choice, trials))
    }

    pub(super) fn choose(&self, stops: &AtomicBool) -> Result<(Choice, Vec<Trial>)> {
        let (started, longest, trials) = (Instant::now(), Duration::ZERO, Vec::new());
        let mut tuner =
            Tuner { gpu: self, scenarios: scenarios()?, stops, started, longest, trials };
        Ok((tuner.choose()?, tuner.trials))
    }

    /// Compiles the kernels that most jobs need, so that no round waits for one.
    pub(crate) fn compile_all(&self, tuning: &Tuning, stops: &AtomicBool) -> Result<()> {
        let is_rare =
            |it: &Kernel| it.has_failures() || matches!(it, Kernel::Bold | Kernel::Lb4omp);
        let usual = Kernel::ALL.into_iter().filter(|it| !is_rare(it));
        for kernel in usual.take_while(|_| !stops.load(Relaxed)) {
            self.pipeline(Variant::new(kernel, 1, tuning));
        }
        self.check()
    }
}

/// Exponential costs on unequal workers. In half of the scenarios availability varies, as in `broad`.
fn scenarios() -> Result<Vec<Scenario>> {
    let scenario = |draw| {
        let mut generator = Seed(draw as u64).generator();
        let costs = (0..TASKS).map(|_| -3e8 * libm::log(1.0 - unit(&mut generator))).collect();
        let steps = if draw % 2 == 0 { 32 } else { 1 };
        let mut stamp = |step| (5.0 * f64::from(step), 0.1 + 0.9 * unit(&mut generator));
        let cycle = |_| Availability::cyclic(&Vec::from_iter((0..steps).map(&mut stamp)), 160.0);
        let cycles: Vec<_> = (0..WORKERS).map(cycle).collect::<Result<_>>()?;
        let platform = Platform::new(&Vec::from_iter(cycles.iter().map(|it| (1e9, it))))?;
        Scenario::new(Workload::from_flop(costs)?, platform, 1e-5, 1e-5)
    };
    (0..SCENARIOS).map(scenario).collect()
}

/// What a kernel is timed with. Each takes about one round of the untuned steps.
fn technique(kernel: Kernel) -> &'static str {
    match kernel {
        Kernel::Dealt | Kernel::FailingDealt => "STATIC,16",
        Kernel::Listed | Kernel::FailingListed => "SS,16",
        Kernel::Weighted | Kernel::FailingWeighted => "WF",
        Kernel::Measured | Kernel::FailingMeasured => "AWF-C",
        Kernel::Adaptive | Kernel::FailingAdaptive => "AF",
        Kernel::WideDealt => "STATIC,1",
        Kernel::WideListed => "SS",
        Kernel::Bold | Kernel::FailingBold => "BOLD",
        Kernel::Lb4omp | Kernel::FailingLb4omp => "AF-LB4OMP",
    }
}

struct Tuner<'a> {
    gpu: &'a Gpu,
    scenarios: Vec<Scenario>,
    stops: &'a AtomicBool,
    started: Instant,
    longest: Duration,
    trials: Vec<Trial>,
}

impl Tuner<'_> {
    /// Settles one setting after another, the most important first.
    fn choose(&mut self) -> Result<Choice> {
        let mut choices = Vec::new();
        for arithmetic in Arithmetic::ALL.into_iter().rev() {
            if self.gpu.passes(arithmetic)? {
                choices.push(Choice { arithmetic, ..Choice::untuned(self.gpu.software) });
            }
        }
        // The arithmetic that needs least of the driver serves if there is no time to try any.
        let Some(&safest) = choices.last() else {
            return Err(self.gpu.fail("its arithmetic differs from the CPU's; suspect the driver"));
        };
        let mut best = self.fastest(Kernel::Measured, choices)?.unwrap_or(safest);
        // A software adapter has as many lanes as there are cores, and a fixed limit on steps.
        if self.gpu.software {
            return Ok(best);
        }
        // A small device would take seconds over the lanes of a large one.
        let trial = self.trials.iter().find(|it| it.arithmetic == best.arithmetic);
        let is_small = trial.is_some_and(|it| it.chunks_per_s < 2e8);
        let lanes =
            if is_small { [1 << 12, 1 << 14, 1 << 16] } else { [1 << 16, 1 << 17, 1 << 18] };
        best = self
            .fastest(Kernel::Measured, lanes.map(|lanes| Choice { lanes, ..best }))?
            .unwrap_or(best);
        let mut steps_by_kernel = best.steps_by_kernel;
        for kernel in Kernel::ALL {
            if let Some(step_s) = self.time(kernel, best)? {
                steps_by_kernel[kernel as usize] = ((ROUND_S / step_s) as u32).clamp(64, 1 << 14);
            }
        }
        let sizes = [64, 32, 128].map(|workgroup_size| Choice { workgroup_size, ..best });
        Ok(Choice { steps_by_kernel, ..self.fastest(Kernel::Measured, sizes)?.unwrap_or(best) })
    }

    /// `None` if there was no time for any.
    fn fastest(
        &mut self,
        kernel: Kernel,
        choices: impl IntoIterator<Item = Choice>,
    ) -> Result<Option<Choice>> {
        let (mut best, mut best_speed) = (None, 0.0);
        for choice in choices {
            let is_same = |it: &&Trial| {
                (it.kernel, it.arithmetic, it.lanes, it.workgroup_size)
                    == (kernel, choice.arithmetic, choice.lanes, choice.workgroup_size)
            };
            if !self.trials.iter().any(|it| is_same(&it)) {
                self.time(kernel, choice)?;
            }
            let speed = self.trials.iter().rfind(is_same).map_or(0.0, |it| it.chunks_per_s);
            if speed > LEAST_GAIN * best_speed {
                (best, best_speed) = (Some(choice), speed);
            }
        }
        Ok(best)
    }

    /// Fills the lanes with runs of one kernel, and returns the seconds of a step. `None` if there is
    /// no time left.
    fn time(&mut self, kernel: Kernel, choice: Choice) -> Result<Option<f64>> {
        let started = Instant::now();
        if self.stops.load(Relaxed) || started + self.longest > self.started + TIME_LIMIT {
            return Ok(None);
        }
        let wide_from = if kernel.is_wide() { 0 } else { u32::MAX };
        let tuning = Tuning { wide_from, ..self.gpu.tuning(choice) };
        let technique = technique(kernel).parse()?;
        let mut runs =
            self.runs(technique, choice.lanes / if kernel.is_wide() { WIDTH } else { 1 });
        if kernel.has_failures() {
            runs.iter_mut().for_each(|run| run.scenario.recovery = Some(Recovery::Reissue));
        }
        self.gpu.pipeline(Variant::new(kernel, 1, &tuning));
        let feeder = self.gpu.feeder(tuning, Pacing::TIMING);
        let mut engine = Engine::on_threads(rayon::current_num_threads().min(4))?;
        let checked = &runs[..runs.len().min(CHECKED_RUNS)];
        let expected = engine.run(checked)?;
        let mut engine = engine.on(Backend::Gpu, vec![feeder.clone()]);
        // The first round pays for the buffers, and on some drivers for the compiling.
        engine.run(if self.gpu.software { checked } else { &runs })?;
        let before = feeder.counters();
        if engine.run(&runs)?[..checked.len()] != expected {
            let name = &self.gpu.name;
            return Err(fault(format!(
                "{name} differs from the CPU; use `backend = cpu`, and suspect the driver"
            )));
        }
        let after = feeder.counters();
        let seconds = after.device_s - before.device_s;
        let full_rounds = (after.lanes.busy - before.lanes.busy) / f64::from(choice.lanes);
        let Choice { arithmetic, lanes, workgroup_size, .. } = choice;
        let chunks_per_s = (after.chunks - before.chunks) as f64 / seconds;
        let choice = format!("{arithmetic}, {lanes} lanes, workgroups of {workgroup_size}");
        self.trials.push(Trial {
            choice,
            technique,
            kernel,
            arithmetic,
            lanes,
            workgroup_size,
            chunks_per_s,
        });
        self.longest = self.longest.max(started.elapsed());
        Ok(Some(seconds / (full_rounds * f64::from(tuning.steps(kernel)))))
    }

    /// They start at different times, so that neighbouring lanes do not all take the same branches.
    fn runs(&self, technique: Technique, count: u32) -> Vec<Run> {
        let run = |at: u32| {
            let scenario = &self.scenarios[at as usize / 8 % SCENARIOS];
            Run { start_s: f64::from(at % 1021) * 0.157, ..Run::new(scenario, technique) }
        };
        (0..count).map(run).collect()
    }
}

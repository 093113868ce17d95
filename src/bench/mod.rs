//! Measurements of this machine: parity, throughput, the main load, and the kernel's tuning.

pub(crate) mod feeding;
pub(crate) mod kernel;
pub(crate) mod load;
mod stand_in;
pub(crate) mod throughput;
pub(crate) mod variants;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use crate::dataset::Sweep;
use crate::engine::gpu::{Feeder, Gpu, Pacing, Trial, Tuning};
use crate::engine::{Backend, Engine, Outcome, Run};
use crate::error::{Error, Result};
use crate::scenario::costs::Costs;
use crate::scenario::machine::{Load, Machine, Speeds};
use crate::scenario::random::Seed;
use crate::scenario::shape::Shape;
use crate::{Scenario, Technique};

/// A cheap technique and an adaptive one.
pub(crate) const TECHNIQUES: [&str; 2] = ["FAC2", "AF"];
const VARYING: &str = "uniform:low=0.1,high=1,every=5,cycle=500";

/// An open device, and its settings.
pub(crate) struct Adapter {
    pub gpu: Gpu,
    pub tuning: Tuning,
    /// If it has just been tuned: the timings, and the seconds that all of it took.
    pub trials: Vec<Trial>,
    pub tuning_s: Option<f64>,
}

impl Adapter {
    /// With `anew`, it is tuned even if the cache has a choice for it.
    pub fn new(gpu: Gpu, anew: bool) -> Result<Self> {
        let (started, never) = (Instant::now(), AtomicBool::new(false));
        let (choice, trials) =
            if anew { gpu.tune(&never)? } else { (gpu.choice(&never)?, Vec::new()) };
        let (tuning, tuning_s) =
            (gpu.tuning(choice), anew.then(|| started.elapsed().as_secs_f64()));
        if !gpu.software {
            gpu.compile_all(&tuning, &never)?;
        }
        Ok(Self { gpu, tuning, trials, tuning_s })
    }
}

/// What is measured on.
pub(crate) struct Rig {
    pub threads: usize,
    pub adapters: Vec<Adapter>,
    pub seed: Seed,
}

impl Rig {
    pub fn has_hardware(&self) -> bool {
        self.adapters.iter().any(|it| !it.gpu.software)
    }

    fn cpu(&self) -> Result<Engine> {
        Engine::with_threads(Backend::Cpu, self.threads)
    }

    /// An engine on all adapters, a software one too.
    fn with_gpus(&self, backend: Backend) -> Result<Engine> {
        let feeders = self.adapters.iter().map(|it| it.gpu.feeder(it.tuning, Pacing::WORKING) as _);
        Ok(self.cpu()?.on(backend, feeders.collect()))
    }

    /// An engine that has only this device, and the feeder that counts its work.
    fn alone(&self, gpu: &Gpu, tuning: Tuning) -> Result<(Engine, Arc<Feeder>)> {
        let feeder = gpu.feeder(tuning, Pacing::WORKING);
        Ok((self.cpu()?.on(Backend::Gpu, vec![feeder.clone()]), feeder))
    }

    fn broad(&self, scenarios: u64) -> Result<Sweep> {
        Sweep::read("broad", self.seed.0, Some(scenarios))
    }

    /// Exponential costs with a mean of 0.3 s, 128 tasks for each worker, on 16 platforms.
    fn scenarios(&self, workers: u32, availability: &str) -> Result<Vec<Scenario>> {
        let costs = Costs::drawn(128 * workers, "exponential:mean=3e8", None, Shape::Flat)?;
        let workload = Arc::new(costs.draw(self.seed, 1e9)?);
        let machine =
            Machine::new(Speeds::Listed(vec![(workers, 1e9)]), Load::parse(availability)?)?;
        let scenario = |draw| {
            Scenario::new(workload.clone(), machine.draw(self.seed.nth(draw))?, 1e-5, 1.66e-5)
        };
        (0..16).map(scenario).collect()
    }

    /// The whole portfolio on few workers and on many.
    fn parity_runs(&self) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        for (workers, availability, count) in [
            (1, VARYING, 16),
            (7, VARYING, 16),
            (24, "uniform:low=0.1,high=1", 16),
            (600, VARYING, 1),
        ] {
            for scenario in &self.scenarios(workers, availability)?[..count] {
                runs.extend(
                    Technique::portfolio()
                        .into_iter()
                        .map(|technique| Run::new(scenario, technique)),
                );
            }
        }
        Ok(runs)
    }

    /// Compares each device with the CPU, and returns the number of runs.
    pub fn check_parity(&self) -> Result<usize> {
        let runs = self.parity_runs()?;
        let expected = self.cpu()?.run(&runs)?;
        for Adapter { gpu, tuning, .. } in &self.adapters {
            same_bits(gpu, &self.alone(gpu, *tuning)?.0.run(&runs)?, &expected)?;
        }
        Ok(runs.len())
    }
}

fn same_bits(gpu: &Gpu, found: &[Outcome], expected: &[Outcome]) -> Result<()> {
    match found.iter().zip(expected).filter(|(found, expected)| found != expected).count() {
        0 => Ok(()),
        wrong => Err(Error::failure(format!(
            "{} differs from the CPU in {wrong} of {} runs; use `backend = cpu`, and suspect the driver",
            gpu.name,
            expected.len()
        ))),
    }
}

fn batch(scenarios: &[Scenario], technique: Technique, runs: usize) -> Vec<Run> {
    scenarios.iter().cycle().take(runs).map(|scenario| Run::new(scenario, technique)).collect()
}

fn chunks(outcomes: &[Outcome]) -> f64 {
    outcomes.iter().map(|outcome| f64::from(outcome.chunks)).sum()
}

/// The outcomes, and the seconds of the fastest of as many goes as fit in 50 ms.
fn timed(engine: &mut Engine, runs: &[Run]) -> Result<(Vec<Outcome>, f64)> {
    let (first, mut seconds) = (Instant::now(), f64::INFINITY);
    loop {
        let started = Instant::now();
        let outcomes = engine.run(runs)?;
        seconds = seconds.min(started.elapsed().as_secs_f64());
        if first.elapsed().as_millis() >= 50 {
            return Ok((outcomes, seconds));
        }
    }
}

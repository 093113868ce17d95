//! Seeded scenarios of every kind, in a plain form that the reference simulator reads too.

use std::sync::Arc;

use loopcast::{Availability, Platform, Scenario, Technique, Workload};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

#[derive(Debug, Clone)]
pub struct Worker {
    pub speed: f64,
    pub stamps: Vec<(f64, f64)>,
    pub cycle_s: Option<f64>,
}

#[derive(Debug, Clone)]
pub struct Plain {
    pub costs: Vec<f64>,
    pub workers: Vec<Worker>,
    pub overhead_s: f64,
    pub delay_s: f64,
    pub chunk_overhead_s: f64,
}

impl Plain {
    pub fn scenario(&self) -> Scenario {
        self.scenario_on(Arc::new(Workload::from_flop(self.costs.clone()).unwrap()))
    }

    /// `workload` must have these costs.
    pub fn scenario_on(&self, workload: Arc<Workload>) -> Scenario {
        let availability = |worker: &Worker| match worker.cycle_s {
            Some(cycle_s) => Availability::cyclic(&worker.stamps, cycle_s).unwrap(),
            None => Availability::steps(&worker.stamps).unwrap(),
        };
        let profiles: Vec<Availability> = self.workers.iter().map(availability).collect();
        let workers: Vec<_> =
            self.workers.iter().map(|worker| worker.speed).zip(&profiles).collect();
        Scenario::new(workload, Platform::new(&workers).unwrap(), self.overhead_s, self.delay_s)
            .and_then(|it| it.with_chunk_overhead(self.chunk_overhead_s))
            .unwrap()
    }
}

pub struct Dice(Xoshiro256PlusPlus);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count)
    }

    pub fn log(&mut self, low: f64, high: f64) -> f64 {
        low * (high / low).powf(self.0.random())
    }

    /// A technique with no parameter, a least size, or a share.
    pub fn technique(&mut self) -> Technique {
        let name = Technique::portfolio()[self.below(22)];
        let text = match self.below(3) {
            0 => name.to_string(),
            1 => format!("{name},{}", self.log(1.0, 60.0) as u32),
            _ => format!("{name},/{}", self.log(1.0, 70.0) as u32),
        };
        text.parse().unwrap()
    }

    /// With `ties`, numbers are round and costs may be 0, so that events coincide and reports hit
    /// their floor. Without, no two events are close, and rounding cannot reorder them.
    pub fn plain(&mut self, workers: usize, most_tasks: f64, ties: bool) -> Plain {
        let tasks = self.log(1.0, most_tasks) as usize;
        let mut costs: Vec<f64> = match (ties, self.below(3)) {
            (true, 0) => vec![1e6; tasks],
            (true, _) => (0..tasks).map(|_| self.below(4) as f64 * 1e6).collect(),
            (false, spread) => (0..tasks).map(|_| self.log(3e5, [1e6, 1e7, 1e8][spread])).collect(),
        };
        costs[tasks / 2] = 1e6;
        let (kinds, step_s) = (1 + self.below(4), self.log(2e-4, 0.1));
        let workers = (0..workers).map(|_| self.worker(kinds, step_s, ties)).collect();
        let mut time = || if ties { self.below(3) as f64 * 5e-4 } else { self.log(1e-8, 3e-3) };
        Plain { costs, workers, overhead_s: time(), delay_s: time(), chunk_overhead_s: 0.0 }
    }

    fn worker(&mut self, kinds: usize, step_s: f64, ties: bool) -> Worker {
        let mut draw = |round: f64, low: f64, high: f64| {
            if ties { round * (1 + self.below(2)) as f64 } else { self.log(low, high) }
        };
        let speed = draw(5e8, 2e8, 2e9);
        let mut time_s = 0.0;
        let mut stamps: Vec<(f64, f64)> = Vec::new();
        for _ in 0..6 {
            stamps.push((time_s, draw(0.5, 0.1, 1.3)));
            time_s += draw(1e-3, step_s, 3.0 * step_s);
        }
        let kind = self.below(kinds);
        match kind {
            0 => stamps = vec![(0.0, 1.0)],
            1 => stamps.truncate(1),
            _ => {
                // An outage, perhaps from the start, and perhaps a lead-in before the first stamp.
                stamps[self.below(5)].1 = 0.0;
                stamps.drain(..self.below(2));
            }
        }
        Worker { speed, stamps, cycle_s: (kind == 2).then_some(time_s) }
    }
}

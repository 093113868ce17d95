//! A whole scenario with random parts, and drawing from it.

use std::sync::{Arc, OnceLock};

use super::costs::Costs;
use super::hazards::Hazards;
use super::machine::Machine;
use super::overrides::Overrides;
use super::random::Seed;
use super::{Platform, Scenario, Workload, limits};
use crate::error::Result;

/// What scheduling costs. The defaults suit threads on one machine.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Network {
    pub overhead_s: f64,
    pub chunk_overhead_s: f64,
    pub latency_s: f64,
    /// Bytes per second; infinite if unlimited.
    pub bandwidth: f64,
    pub message_bytes: u64,
}

impl Default for Network {
    fn default() -> Self {
        Self {
            overhead_s: 1e-7,
            chunk_overhead_s: 0.0,
            latency_s: 0.0,
            bandwidth: f64::INFINITY,
            message_bytes: 64,
        }
    }
}

impl Network {
    pub fn delay_s(&self) -> f64 {
        // A loopback link may be given an enormous bandwidth, to stand for none at all.
        match self.latency_s + self.message_bytes as f64 / self.bandwidth {
            delay_s if delay_s < limits::TIME.least => 0.0,
            delay_s => delay_s,
        }
    }
}

/// A scenario whose random parts are still to be drawn.
#[derive(Debug, Clone)]
pub(crate) struct Recipe {
    pub costs: Costs,
    pub machine: Machine,
    pub network: Network,
    pub overrides: Option<Arc<Overrides>>,
    pub hazards: Hazards,
    /// Each worker's busy and idle power, in watts.
    pub power: Option<Arc<[(f64, f64)]>>,
    /// Of a worker-hour.
    pub price: Option<f64>,
}

/// The draws of one part that several scenarios share. Threads that race to fill it draw the same.
pub(crate) type Shared<T> = Arc<OnceLock<T>>;

/// Where a scenario's parts come from: a seed each, and the draw if another scenario has made it.
#[derive(Debug, Clone)]
pub(crate) struct Sources {
    /// The workload comes with the flop per unit of cost that it was drawn for.
    pub workload: (Seed, Shared<(f64, Arc<Workload>)>),
    pub platform: (Seed, Shared<Arc<Platform>>),
}

impl Recipe {
    pub fn is_random(&self) -> bool {
        self.costs.is_random() || self.machine.is_random() || self.hazards.is_random()
    }

    /// Failures may be random too.
    pub fn is_random_only_in_availability(&self) -> bool {
        !self.costs.is_random() && !self.machine.speeds.is_random()
    }

    /// About the memory that a draw takes.
    pub fn bytes(&self) -> u64 {
        self.costs.bytes() + self.machine.bytes()
    }

    pub fn draw(&self, sources: &Sources) -> Result<Scenario> {
        let (seed, shared) = &sources.platform;
        let platform = match shared.get() {
            Some(platform) => platform.clone(),
            None => {
                self.machine.draw(*seed).map(|it| shared.get_or_init(|| Arc::new(it)).clone())?
            }
        };
        let (seed, shared) = &sources.workload;
        let unit_flop = self.costs.unit_flop(platform.top_speed());
        let workload = match shared.get().filter(|drawn| drawn.0 == unit_flop) {
            Some(drawn) => drawn.1.clone(),
            None => Arc::new(self.costs.draw(*seed, platform.top_speed())?),
        };
        shared.get_or_init(|| (unit_flop, workload.clone()));
        let Network { overhead_s, chunk_overhead_s, .. } = self.network;
        let scenario = Scenario {
            chunk_overhead_s,
            overrides: self.overrides.clone(),
            seed: seed.nth(sources.platform.0.0),
            power: self.power.clone(),
            ..Scenario::new(workload, platform, overhead_s, self.network.delay_s())?
        };
        Ok(self.exposed(scenario, &self.hazards))
    }

    /// One of its draws under these hazards.
    pub fn exposed(&self, scenario: Scenario, hazards: &Hazards) -> Scenario {
        let seed = scenario.seed.of("failures");
        let draw = || Arc::new(hazards.draw(seed, &self.machine.nodes(), scenario.t_ideal()));
        let (failures, recovery) = (hazards.can_fail().then(draw), Some(hazards.recovery()));
        Scenario { failures, recovery, ..scenario }
    }
}

//! A technique with what it costs under one OpenMP runtime. Where two runtimes charge the same for a
//! technique, it is simulated once.

use crate::engine::Run;
use crate::scenario::{Scenario, limits};
use crate::technique::Technique;
use crate::technique::openmp::Runtime;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Priced {
    pub technique: Technique,
    /// The bits of the overhead and of the chunk overhead. A technique's own go before these.
    costs: [u64; 2],
}

impl Priced {
    /// At the scenario's own costs.
    pub fn as_described(technique: Technique, scenario: &Scenario) -> Self {
        Self {
            technique,
            costs: [scenario.overhead_s, scenario.chunk_overhead_s].map(f64::to_bits),
        }
    }

    pub fn under(runtime: Runtime, technique: Technique, scenario: &Scenario) -> Self {
        Self::at_overhead(runtime, technique, scenario, runtime.overhead_s(scenario))
    }

    /// As if the runtime had this overhead.
    pub fn at_overhead(
        runtime: Runtime,
        technique: Technique,
        scenario: &Scenario,
        overhead_s: f64,
    ) -> Self {
        let chunk_overhead_s = runtime.chunk_overhead_s(scenario, technique, overhead_s);
        Self { technique, costs: [overhead_s, chunk_overhead_s].map(f64::to_bits) }
    }

    pub fn times(self, factor: f64) -> Self {
        let scaled = |bits| (factor * f64::from_bits(bits)).min(limits::TIME.most).to_bits();
        Self { costs: self.costs.map(scaled), ..self }
    }

    pub fn scenario(self, scenario: &Scenario) -> Scenario {
        let [overhead_s, chunk_overhead_s] = self.costs.map(f64::from_bits);
        Scenario { overhead_s, chunk_overhead_s, power: None, ..scenario.clone() }
    }

    pub fn run(self, scenario: &Scenario) -> Run {
        Run::new(&self.scenario(scenario), self.technique)
    }
}

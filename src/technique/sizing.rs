//! What a rule may know of a loop before it starts, and how rules round.

use std::hash::{Hash, Hasher};

use crate::scenario::Scenario;
use crate::simd::Lanes;

pub(super) struct Loop<'a> {
    pub scenario: &'a Scenario,
    pub tasks: u32,
    pub workers: u32,
    /// What follows the comma in the technique's name, in tasks.
    pub given_least: Option<u32>,
    pub least: u32,
    /// The rule's parameter, unless it has none or its default depends on the loop.
    pub parameter: Option<f64>,
}

impl Loop<'_> {
    /// ceil(N / (d·P))
    pub fn share(&self, d: u32) -> u32 {
        self.tasks.div_ceil(self.workers).div_ceil(d)
    }

    /// The parameter of a rule that has a fixed default for it.
    pub fn setting(&self) -> f64 {
        self.parameter.expect("the table gives the rule a parameter with a default")
    }

    /// μ
    pub fn mean_s(&self) -> f64 {
        self.scenario.workload.mean_flop() / self.scenario.platform.mean_speed()
    }

    /// σ
    pub fn sd_s(&self) -> f64 {
        self.scenario.workload.sd_flop() / self.scenario.platform.mean_speed()
    }

    pub fn cv(&self) -> f64 {
        self.scenario.workload.cv()
    }

    /// μ as LB4OMP reads it from its profile: in whole microseconds. Below one it divides by 0, and
    /// we keep the fraction.
    pub fn lb4omp_mean_us(&self) -> f64 {
        let mean_us = profiled_us(self.mean_s());
        if mean_us < 1.0 { mean_us } else { mean_us.floor() }
    }

    pub fn lb4omp_cv(&self) -> f64 {
        profiled_us(self.sd_s()) / self.lb4omp_mean_us()
    }

    /// About how many chunks a rule makes that gives each worker so many whenever the tasks left halve.
    pub fn chunks_at(&self, per_halving: u32) -> u32 {
        let halvings = self.share(1).div_ceil(self.least).ilog2() + 1;
        (per_halving * halvings * self.workers).min(self.tasks.div_ceil(self.least))
    }
}

/// A time as LB4OMP writes it in its profile: in microseconds, to six digits.
fn profiled_us(time_s: f64) -> f64 {
    format!("{:.5e}", time_s * 1e6).parse().expect("a number reads back")
}

/// A constant that is never NaN, so that plans can be the keys of a map.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Real(pub f64);

impl Eq for Real {}

impl Hash for Real {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

/// floor(x + 0.55), as real runtimes round.
#[inline(always)]
pub(super) fn near<const N: usize, V: Lanes<N>>(x: V) -> V {
    (x + x.splat(0.55)).rounded_down()
}

#[inline]
pub(super) fn ceiling(x: f64) -> u32 {
    let floor = x as u32;
    floor.saturating_add(u32::from(f64::from(floor) < x))
}

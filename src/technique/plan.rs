//! What the engines are told about a technique: a family of rules and its constants.

use std::hash::{Hash, Hasher};

use crate::scenario::Scenario;
use crate::simd::Lanes;

/// Rules that share their code, and a compute pipeline.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Family {
    Dealt,
    /// The sizes do not depend on who asks or on any report, so the host lists them in advance.
    Listed,
    Weighted,
    Measured,
    Adaptive,
    /// Defined by the program, with no shader.
    Own,
}

/// The file whose rule lists the sizes of a plan of [`Family::Listed`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Law {
    Ramp,
    Guided,
    Factoring,
}

/// A technique tuned to one scenario. The host works out logarithms and powers here, once, so that
/// both engines get the same bits. Each family says what `variant`, `a`, `b` and `x` mean to it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Plan {
    pub family: Family,
    pub law: Option<Law>,
    pub least: u32,
    pub variant: u32,
    pub a: u32,
    pub b: u32,
    pub x: f64,
    /// A rough count, which only orders and places the work.
    pub expected_chunks: u32,
}

/// `x` is never NaN.
impl Eq for Plan {}

impl Hash for Plan {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.least, self.variant, self.a, self.b, self.x.to_bits()).hash(state);
    }
}

/// What a technique may know of a loop before it starts.
pub(crate) struct Loop<'a> {
    pub scenario: &'a Scenario,
    pub tasks: u32,
    pub workers: u32,
    /// The technique's parameter, in tasks.
    pub parameter: Option<u32>,
    pub least: u32,
}

impl<'a> Loop<'a> {
    pub fn new(scenario: &'a Scenario, parameter: Option<u32>) -> Self {
        let (tasks, workers) = (scenario.tasks(), scenario.workers());
        Self { scenario, tasks, workers, parameter, least: parameter.unwrap_or(1) }
    }

    /// ceil(N / (d·P))
    pub fn share(&self, d: u32) -> u32 {
        self.tasks.div_ceil(d * self.workers)
    }

    /// A plan with no constants, for a rule that hands out `per_worker` chunks to each worker
    /// whenever the tasks left halve.
    pub fn plan(&self, family: Family, per_worker: u32) -> Plan {
        let halvings = self.share(1).div_ceil(self.least).ilog2() + 1;
        let expected_chunks =
            (per_worker * halvings * self.workers).min(self.tasks.div_ceil(self.least));
        let least = self.least;
        Plan { family, law: None, least, variant: 0, a: 0, b: 0, x: 0.0, expected_chunks }
    }

    /// The same for a rule whose sizes are listed.
    pub fn listed(&self, law: Law, per_worker: u32) -> Plan {
        Plan { law: Some(law), ..self.plan(Family::Listed, per_worker) }
    }
}

/// floor(x + 0.55), as real runtimes round.
#[inline(always)]
pub(crate) fn near<const N: usize, V: Lanes<N>>(x: V) -> V {
    (x + x.splat(0.55)).rounded_down()
}

#[inline]
pub(crate) fn ceiling(x: f64) -> u32 {
    let floor = x as u32;
    floor.saturating_add(u32::from(f64::from(floor) < x))
}

//! What a rule may know of a loop before it starts, and how rules round.

use std::hash::{Hash, Hasher};

use crate::scenario::Scenario;
use crate::simd::Lanes;

pub(super) struct Loop<'a> {
    pub scenario: &'a Scenario,
    pub tasks: u32,
    pub workers: u32,
    /// The technique's parameter, in tasks.
    pub parameter: Option<u32>,
    pub least: u32,
}

impl Loop<'_> {
    /// ceil(N / (d·P))
    pub fn share(&self, d: u32) -> u32 {
        self.tasks.div_ceil(d * self.workers)
    }

    /// About how many chunks a rule makes that gives each worker so many whenever the tasks left halve.
    pub fn chunks_at(&self, per_halving: u32) -> u32 {
        let halvings = self.share(1).div_ceil(self.least).ilog2() + 1;
        (per_halving * halvings * self.workers).min(self.tasks.div_ceil(self.least))
    }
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

//! One size for each round of P chunks: FAC2 and FAC.

use super::listed::Repeat;
use super::sizing::{Loop, Real, ceiling};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Factoring {
    Halving,
    /// With P·cv/2.
    WithSpread(Real),
}

pub(super) fn with_spread(it: &Loop) -> Factoring {
    Factoring::WithSpread(Real(f64::from(it.workers) * it.scenario.workload.cv() / 2.0))
}

impl Factoring {
    pub(super) fn expected_chunks(self, it: &Loop) -> u32 {
        let Self::WithSpread(Real(spread)) = self else { return it.chunks_at(1) };
        // Once R nears the square of the spread, rounds take so little that single tasks soon follow.
        let single_tasks = (2.0 * spread * f64::from(it.workers).sqrt()) as u32;
        it.chunks_at(1).max(single_tasks.min(it.tasks / it.least))
    }

    pub(super) fn rule(self, workers: u32) -> impl FnMut(u32) -> Repeat {
        let mut is_first = true;
        move |left| {
            let Self::WithSpread(Real(spread)) = self else {
                return Repeat { size: left.div_ceil(2 * workers), count: workers };
            };
            let b = spread / f64::from(left).sqrt();
            let base = if std::mem::take(&mut is_first) { 1.0 } else { 2.0 };
            let factor = (base + b * b) + b * (b * b + base * 2.0).sqrt();
            Repeat {
                size: ceiling(f64::from(left) / (factor * f64::from(workers))),
                count: workers,
            }
        }
    }
}

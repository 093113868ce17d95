//! One size for each round of P chunks: FAC2, FAC and mFAC.

use super::listed::Repeat;
use super::sizing::{Loop, Real, ceiling};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Factoring {
    Halving,
    /// With P·cv/2.
    WithSpread(Real),
    /// The same, but R is worked out from the number of rounds, as if no size were ever raised.
    FromCounter(Real),
}

fn spread(it: &Loop, cv: f64) -> Real {
    Real(f64::from(it.workers) * cv / 2.0)
}

pub(super) fn with_spread(it: &Loop, cv: f64) -> Factoring {
    Factoring::WithSpread(spread(it, cv))
}

pub(super) fn from_counter(it: &Loop, cv: f64) -> Factoring {
    Factoring::FromCounter(spread(it, cv))
}

impl Factoring {
    pub(super) fn expected_chunks(self, it: &Loop) -> u32 {
        let (Self::WithSpread(Real(spread)) | Self::FromCounter(Real(spread))) = self else {
            return it.chunks_at(1);
        };
        // Once R nears the square of the spread, rounds take so little that single tasks soon follow.
        let single_tasks = (2.0 * spread * f64::from(it.workers).sqrt()) as u32;
        it.chunks_at(1).max(single_tasks.min(it.tasks / it.least))
    }

    pub(super) fn rule(self, workers: u32) -> impl FnMut(u32) -> Repeat {
        let mut counted_left: Option<u32> = None;
        move |left| {
            let (spread, left) = match self {
                Self::Halving => {
                    return Repeat { size: left.div_ceil(2 * workers), count: workers };
                }
                Self::WithSpread(Real(spread)) => (spread, left),
                Self::FromCounter(Real(spread)) => (spread, counted_left.unwrap_or(left)),
            };
            let b = spread / f64::from(left).sqrt();
            let base = if counted_left.is_none() { 1.0 } else { 2.0 };
            let factor = (base + b * b) + b * (b * b + base * 2.0).sqrt();
            let size = ceiling(f64::from(left) / (factor * f64::from(workers)));
            counted_left = Some(left.saturating_sub(size * workers));
            Repeat { size, count: workers }
        }
    }
}

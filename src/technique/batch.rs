//! The budget that the weighted techniques share out, batch by batch.

use crate::simd::{Lanes, Mask};

pub(super) struct Batch<const N: usize, V> {
    size: V,
    budget: V,
}

/// ceil(R / 2P). Both are below 2^31, so rounding the quotient cannot carry it to a whole number.
#[inline(always)]
pub(super) fn half_share<const N: usize, V: Lanes<N>>(left: V, workers: V) -> V {
    (left / (workers + workers)).rounded_up()
}

impl<const N: usize, V: Lanes<N>> Batch<N, V> {
    #[inline(always)]
    pub fn new(zero: V) -> Self {
        Self { size: zero, budget: zero }
    }

    /// The batch's size per worker, after starting a new batch if the budget is used up.
    #[inline(always)]
    pub fn size(&mut self, left: V, workers: V) -> V {
        let zero = left.splat(0.0);
        let starts = self.budget.equals(zero) & zero.less(left);
        if starts.any() {
            self.size = V::select(starts, half_share(left, workers), self.size);
            self.budget = V::select(starts, left.smaller(workers * self.size), self.budget);
        }
        self.size
    }

    #[inline(always)]
    pub fn take(&mut self, wanted: V, least: V) -> V {
        let size = wanted.smaller(self.budget).larger(least);
        self.budget = self.budget.excess(size);
        size
    }
}

//! Weights measured during the loop: AWF-B, AWF-C, AWF-D and AWF-E.
//!
//! `a` is the size of a probe, and `b` the clock that reports use.

use super::batch::{Batch, half_share};
use super::plan::{Family, Loop, Plan, near};
use super::rule::{PerWorker, ROUND_TRIP, Report, Rule};
use crate::simd::{Lanes, Mask};

pub(super) const BATCHED: u32 = 0;
pub(super) const CHUNKED: u32 = 1;

pub(super) fn plan(it: &Loop, variant: u32, clock: u32) -> Plan {
    Plan { variant, a: it.share(10), b: clock, ..it.plan(Family::Measured, 1 + variant) }
}

pub(crate) struct Measured<const N: usize, V: Lanes<N>> {
    batched: V::Mask,
    round_trip: V::Mask,
    workers: V,
    probe: V,
    least: V,
    batch: Batch<N, V>,
    /// For each worker: Σ c·k and Σ c·t over its reports c = 1, 2, …, the rate that `total_rate`
    /// holds for it, and the number of its reports.
    records: PerWorker<4, N>,
    /// The record of the worker that is being served.
    record: [V; 4],
    total_rate: V,
    reporters: V,
}

impl<const N: usize, V: Lanes<N>> Measured<N, V> {
    #[inline(always)]
    pub fn new(zero: V, plans: [&Plan; N], workers: u32) -> Self {
        Self {
            batched: zero.mask(|lane| plans[lane].variant == BATCHED),
            round_trip: zero.mask(|lane| plans[lane].b == ROUND_TRIP),
            workers: zero.splat(workers.into()),
            probe: zero.gather(|lane| plans[lane].a.into()),
            least: zero.gather(|lane| plans[lane].least.into()),
            batch: Batch::new(zero),
            records: PerWorker::zeros(workers),
            record: [zero; 4],
            total_rate: zero,
            reporters: zero,
        }
    }
}

impl<const N: usize, V: Lanes<N>> Rule<N, V> for Measured<N, V> {
    #[inline(always)]
    fn size(&mut self, workers: [usize; N], left: V) -> V {
        let (zero, one) = (left.splat(0.0), left.splat(1.0));
        // The other lanes keep a budget too, which they ignore.
        let mut even = if self.batched.any() { self.batch.size(left, self.workers) } else { zero };
        if (!self.batched).any() {
            even = V::select(self.batched, even, half_share(left, self.workers));
        }
        let [tasks, seconds, mut rate, reports] = self.records.load(zero, workers);
        let (mut size, has_reported) = (self.probe, zero.less(reports));
        if has_reported.any() {
            let others = self.total_rate.excess(rate);
            rate = V::select(has_reported, tasks / seconds, zero);
            self.total_rate = others + rate;
            self.reporters = self.reporters + zero.ones(reports.equals(one));
            let weighted = near(rate * self.reporters / self.total_rate * even);
            size = V::select(has_reported, weighted, size);
        }
        self.record = [tasks, seconds, rate, reports];
        if self.batched.any() {
            size = V::select(self.batched, self.batch.take(size, self.least), size);
        }
        size
    }

    #[inline(always)]
    fn note(&mut self, workers: [usize; N], report: &Report<V>) {
        let [tasks, seconds, rate, reports] = self.record;
        let reports = reports + reports.splat(1.0);
        let tasks = tasks + reports * report.tasks;
        let seconds = seconds + reports * report.seconds(self.round_trip);
        self.records.store(workers, [tasks, seconds, rate, reports]);
    }

    #[inline(always)]
    fn prefetch(&self, workers: [usize; N]) {
        self.records.prefetch(workers);
    }
}

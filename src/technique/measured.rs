//! Weights measured during the loop: AWF-B, AWF-C, AWF-D and AWF-E.

use super::batch::{Batch, half_share};
use super::rule::{Clock, PerWorker, Report, Rule};
use super::sizing::{Loop, near};
use crate::simd::{Lanes, Mask};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Constants {
    /// Whether weights share out a batch, as opposed to scaling each chunk.
    pub is_batched: bool,
    /// The size of a worker's first chunk, which measures its rate.
    pub probe: u32,
    pub clock: Clock,
}

pub(super) fn batched(it: &Loop, clock: Clock) -> Constants {
    Constants { is_batched: true, probe: it.share(it.setting() as u32), clock }
}

pub(super) fn chunked(it: &Loop, clock: Clock) -> Constants {
    Constants { is_batched: false, ..batched(it, clock) }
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
    total_rate: V,
    reporters: V,
}

impl<const N: usize, V: Lanes<N>> Measured<N, V> {
    #[inline(always)]
    pub fn new(zero: V, constants: [Constants; N], least: V, workers: u32) -> Self {
        Self {
            batched: zero.mask(|lane| constants[lane].is_batched),
            round_trip: zero.mask(|lane| constants[lane].clock == Clock::RoundTrip),
            workers: zero.splat(workers.into()),
            probe: zero.gather(|lane| constants[lane].probe.into()),
            least,
            batch: Batch::new(zero),
            records: PerWorker::zeros(workers),
            total_rate: zero,
            reporters: zero,
        }
    }
}

impl<const N: usize, V: Lanes<N>> Rule<N, V> for Measured<N, V> {
    type Record = [V; 4];

    #[inline(always)]
    fn size(&mut self, workers: [usize; N], left: V) -> (V, [V; 4]) {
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
        if self.batched.any() {
            size = V::select(self.batched, self.batch.take(size, self.least), size);
        }
        (size, [tasks, seconds, rate, reports])
    }

    #[inline(always)]
    fn note(&mut self, workers: [usize; N], record: [V; 4], report: &Report<V>) {
        let [tasks, seconds, rate, reports] = record;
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

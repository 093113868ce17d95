//! Adaptive factoring, from each worker's measured mean and variance: AF and mAF.

use super::rule::{Clock, PerWorker, Report, Rule};
use super::sizing::{Loop, near};
use crate::simd::{Lanes, Mask};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Constants {
    /// The size of a worker's first two chunks, which measure its mean and variance.
    pub probe: u32,
    pub largest: u32,
    pub clock: Clock,
}

pub(super) fn constants(it: &Loop, clock: Clock) -> Constants {
    Constants { probe: it.share(it.setting() as u32), largest: it.share(2), clock }
}

pub(crate) struct Adaptive<const N: usize, V: Lanes<N>> {
    round_trip: V::Mask,
    workers: V,
    probe: V,
    largest: V,
    /// For each worker: its tasks, seconds and reports, Σ k·(t/k − μ)², and its rate 1/μ and spread
    /// σ²/μ as the totals hold them.
    records: PerWorker<6, N>,
    total_rate: V,
    total_spread: V,
    reporters: V,
    /// P/K
    scale: V,
}

impl<const N: usize, V: Lanes<N>> Adaptive<N, V> {
    #[inline(always)]
    pub fn new(zero: V, constants: [Constants; N], workers: u32) -> Self {
        Self {
            round_trip: zero.mask(|lane| constants[lane].clock == Clock::RoundTrip),
            workers: zero.splat(workers.into()),
            probe: zero.gather(|lane| constants[lane].probe.into()),
            largest: zero.gather(|lane| constants[lane].largest.into()),
            records: PerWorker::zeros(workers),
            total_rate: zero,
            total_spread: zero,
            reporters: zero,
            scale: zero,
        }
    }
}

impl<const N: usize, V: Lanes<N>> Rule<N, V> for Adaptive<N, V> {
    type Record = [V; 6];

    #[inline(always)]
    fn size(&mut self, workers: [usize; N], left: V) -> (V, [V; 6]) {
        let (zero, one, two) = (left.splat(0.0), left.splat(1.0), left.splat(2.0));
        let record = self.records.load(zero, workers);
        let [tasks, seconds, reports, squares, old_rate, old_spread] = record;
        let (is_known, is_new) = (two.at_most(reports), two.equals(reports));
        if !is_known.any() {
            return (self.probe, record);
        }
        if is_new.any() {
            self.reporters = self.reporters + zero.ones(is_new);
            self.scale = self.workers / self.reporters;
        }
        let rate = V::select(is_known, tasks / seconds, zero);
        let spread = V::select(is_known, squares * rate / (reports - one), zero);
        self.total_rate = self.total_rate.excess(old_rate) + rate;
        self.total_spread = self.total_spread.excess(old_spread) + spread;

        // With H = D/2, (D + 2TR − √(D² + 4DTR)) / 2 is H + TR − √(H·(H + 2TR)).
        let half_d = self.scale * self.total_spread * left.splat(0.5);
        let tr = left / (self.scale * self.total_rate);
        let root = (half_d * (half_d + tr * two)).square_root();
        let size = near((half_d + tr).excess(root) * rate).smaller(self.largest);
        (V::select(is_known, size, self.probe), [tasks, seconds, reports, squares, rate, spread])
    }

    #[inline(always)]
    fn note(&mut self, workers: [usize; N], record: [V; 6], report: &Report<V>) {
        let [old, old_s, reports, squares, rate, spread] = record;
        let (new, new_s, zero) = (report.tasks, report.seconds(self.round_trip), old.splat(0.0));
        // Welford's update with weights, which cannot go negative.
        let gap = new_s * old - old_s * new;
        let more = V::select(zero.less(reports), gap * gap / (old * new * (old + new)), zero);
        let reports = reports + old.splat(1.0);
        self.records
            .store(workers, [old + new, old_s + new_s, reports, squares + more, rate, spread]);
    }

    #[inline(always)]
    fn prefetch(&self, workers: [usize; N]) {
        self.records.prefetch(workers);
    }
}

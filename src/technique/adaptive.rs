//! Adaptive factoring, from each worker's measured mean and variance: AF and mAF.
//!
//! `a` is the size of a probe, `b` the largest size, and `variant` the clock that reports use.

use super::plan::{Family, Loop, Plan, near};
use super::rule::{PerWorker, ROUND_TRIP, Report, Rule};
use crate::simd::{Lanes, Mask};

pub(super) fn plan(it: &Loop, clock: u32) -> Plan {
    Plan { variant: clock, a: it.share(20), b: it.share(2), ..it.plan(Family::Adaptive, 3) }
}

pub(crate) struct Adaptive<const N: usize, V: Lanes<N>> {
    round_trip: V::Mask,
    workers: V,
    probe: V,
    largest: V,
    /// For each worker: its tasks, seconds and reports, Σ k·(t/k − μ)², and its rate 1/μ and spread
    /// σ²/μ as the totals hold them.
    records: PerWorker<6, N>,
    /// The record of the worker that is being served.
    record: [V; 6],
    total_rate: V,
    total_spread: V,
    reporters: V,
    /// P/K
    scale: V,
}

impl<const N: usize, V: Lanes<N>> Adaptive<N, V> {
    #[inline(always)]
    pub fn new(zero: V, plans: [&Plan; N], workers: u32) -> Self {
        Self {
            round_trip: zero.mask(|lane| plans[lane].variant == ROUND_TRIP),
            workers: zero.splat(workers.into()),
            probe: zero.gather(|lane| plans[lane].a.into()),
            largest: zero.gather(|lane| plans[lane].b.into()),
            records: PerWorker::zeros(workers),
            record: [zero; 6],
            total_rate: zero,
            total_spread: zero,
            reporters: zero,
            scale: zero,
        }
    }
}

impl<const N: usize, V: Lanes<N>> Rule<N, V> for Adaptive<N, V> {
    #[inline(always)]
    fn size(&mut self, workers: [usize; N], left: V) -> V {
        let (zero, one, two) = (left.splat(0.0), left.splat(1.0), left.splat(2.0));
        self.record = self.records.load(zero, workers);
        let [tasks, seconds, reports, squares, old_rate, old_spread] = self.record;
        let (is_known, is_new) = (two.at_most(reports), two.equals(reports));
        if !is_known.any() {
            return self.probe;
        }
        if is_new.any() {
            self.reporters = self.reporters + zero.ones(is_new);
            self.scale = self.workers / self.reporters;
        }
        let rate = V::select(is_known, tasks / seconds, zero);
        let spread = V::select(is_known, squares * rate / (reports - one), zero);
        self.total_rate = self.total_rate.excess(old_rate) + rate;
        self.total_spread = self.total_spread.excess(old_spread) + spread;
        self.record = [tasks, seconds, reports, squares, rate, spread];

        // With H = D/2, (D + 2TR − √(D² + 4DTR)) / 2 is H + TR − √(H·(H + 2TR)).
        let half_d = self.scale * self.total_spread * left.splat(0.5);
        let tr = left / (self.scale * self.total_rate);
        let root = (half_d * (half_d + tr * two)).square_root();
        let size = near((half_d + tr).excess(root) * rate).smaller(self.largest);
        V::select(is_known, size, self.probe)
    }

    #[inline(always)]
    fn note(&mut self, workers: [usize; N], report: &Report<V>) {
        let [old, old_s, reports, squares, rate, spread] = self.record;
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

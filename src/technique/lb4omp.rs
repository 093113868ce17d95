//! LB4OMP's own forms of the rules that look at who asks: WF, the AWF family, AF and mAF.

use super::rule::{Clock, Report, Rule};
use crate::simd::Lanes;

/// AF's first size, and the parts that it hands each size out in.
const FIRST_SIZE: u32 = 100;
const PARTS: u32 = 10;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Variant {
    /// Each round of P chunks has half the size of the last.
    Equal,
    /// That size times a weight that is given.
    Given,
    /// That size times a measured weight.
    Batched(Clock),
    /// ceil(R/2P) times a measured weight.
    Chunked(Clock),
    Adaptive(Clock),
}

impl Variant {
    pub fn times_round_trip(self) -> bool {
        matches!(self, Self::Batched(it) | Self::Chunked(it) | Self::Adaptive(it) if it == Clock::RoundTrip)
    }
}

#[derive(Clone, Copy, Default)]
struct Worker {
    /// Σ c·k and Σ c·t over its reports c = 1, 2, … For AF they are Σ t/k and Σ (t/k)².
    sums: [f64; 2],
    /// Its rate, and for AF its σ²/μ, as the totals hold them.
    rate: f64,
    spread: f64,
    reports: u32,
    /// For AF: what is still to come of its present size, and the size of one part.
    due: u32,
    part: u32,
}

pub(crate) struct Lb4omp<R> {
    variant: Variant,
    weights: R,
    least: u32,
    first_size: u32,
    round_size: u32,
    /// The chunks that are still to come in this round.
    in_round: u32,
    workers: Vec<Worker>,
    total_rate: f64,
    total_spread: f64,
    reporters: u32,
}

impl<R: AsRef<[f64]>> Lb4omp<R> {
    /// There is a weight for each worker, which only [`Variant::Given`] reads.
    pub fn new(variant: Variant, least: u32, tasks: u32, weights: R) -> Self {
        let workers = weights.as_ref().len() as u32;
        let first_size = tasks.div_ceil(2 * workers);
        Self {
            variant,
            weights,
            least,
            first_size,
            round_size: first_size,
            in_round: workers,
            workers: vec![Worker::default(); workers as usize],
            total_rate: 0.0,
            total_spread: 0.0,
            reporters: 0,
        }
    }

    fn publish(&mut self, worker: usize, rate: f64, spread: f64) {
        let own = &mut self.workers[worker];
        self.reporters += u32::from(own.rate == 0.0);
        self.total_rate = self.total_rate.excess(own.rate) + rate;
        self.total_spread = self.total_spread.excess(own.spread) + spread;
        (own.rate, own.spread) = (rate, spread);
    }

    fn weighted_size(&mut self, worker: usize, left: u32) -> f64 {
        let (Worker { sums, reports, .. }, workers) =
            (self.workers[worker], self.workers.len() as u32);
        if self.in_round == 0 {
            (self.round_size, self.in_round) = (self.round_size.div_ceil(2), workers);
        }
        self.in_round -= 1;
        let even = match self.variant {
            Variant::Chunked(_) if reports == 0 => self.first_size,
            Variant::Chunked(_) => left.div_ceil(2 * workers),
            _ => self.round_size,
        };
        let weight = match self.variant {
            Variant::Given => self.weights.as_ref()[worker],
            Variant::Batched(_) | Variant::Chunked(_) if reports > 0 => {
                let rate = sums[0] / sums[1];
                self.publish(worker, rate, 0.0);
                rate * f64::from(self.reporters) / self.total_rate
            }
            _ => 1.0,
        };
        (weight * f64::from(even)).ceil()
    }

    /// Workers that have not finished a size yet are taken to be like the one that asks.
    fn adaptive_size(&mut self, worker: usize, left: u32) -> u32 {
        let Worker { sums: [sum, squares], reports, .. } = self.workers[worker];
        let rate = f64::from(reports) / sum;
        let spread = (squares * rate).excess(sum) / f64::from(reports.max(2) - 1);
        self.publish(worker, rate, spread);
        let others = f64::from(self.workers.len() as u32 - self.reporters);
        let half_d = (self.total_spread + others * spread) * 0.5;
        let tr = f64::from(left) / (self.total_rate + others * rate);
        let root = (half_d * (half_d + tr * 2.0)).sqrt();
        (((half_d + tr).excess(root) * rate).ceil() as u32).min(left)
    }

    fn next_part(&mut self, worker: usize, left: u32) -> u32 {
        let Worker { reports, mut due, mut part, .. } = self.workers[worker];
        if due == 0 {
            due = if reports == 0 { FIRST_SIZE } else { self.adaptive_size(worker, left) };
            part = if due < PARTS { due } else { due / PARTS }.max(self.least);
        }
        let size = if part < due && due < 2 * part { due } else { part };
        (self.workers[worker].due, self.workers[worker].part) = (due.saturating_sub(size), part);
        size
    }
}

impl<R: AsRef<[f64]>> Rule<1, f64> for Lb4omp<R> {
    type Record = ();

    fn size(&mut self, [worker]: [usize; 1], left: f64) -> (f64, ()) {
        match self.variant {
            Variant::Adaptive(_) => (self.next_part(worker, left as u32).into(), ()),
            _ => (self.weighted_size(worker, left as u32), ()),
        }
    }

    fn note(&mut self, [worker]: [usize; 1], (): (), report: &Report<f64>) {
        let (own, seconds) =
            (&mut self.workers[worker], report.seconds(self.variant.times_round_trip()));
        own.reports += 1;
        let (count, each_s) = (f64::from(own.reports), seconds / report.tasks);
        let more = match self.variant {
            Variant::Adaptive(_) => [each_s, each_s * each_s],
            _ => [count * report.tasks, count * seconds],
        };
        own.sums = [own.sums[0] + more[0], own.sums[1] + more[1]];
    }
}

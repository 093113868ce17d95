//! Batches shared by weights that are known in advance: WF and AWF.
//!
//! In a first loop, a worker's weight is a multiple of its rate at time 0. In later time steps the
//! host works the [`Weights`] out, and they take the place of those rates.

use std::sync::Arc;

use super::batch::Batch;
use super::rule::{LEAST_REPORT_S, Rule};
use super::sizing::{Loop, Real, near};
use crate::scenario::Platform;
use crate::simd::{Lanes, Mask};

/// One for each worker, with a mean of 1.
pub(crate) type Weights = Arc<[f64]>;

/// Each rate over the mean of those that are known; 1 where it is not, or where all are 0.
fn relative(rates: impl Iterator<Item = Option<f64>> + Clone) -> Weights {
    let (known, total) =
        rates.clone().flatten().fold((0.0, 0.0), |sum, it| (sum.0 + 1.0, sum.1 + it));
    rates.map(|rate| rate.filter(|_| total > 0.0).map_or(1.0, |it| it * (known / total))).collect()
}

/// WF's weights for a loop that starts at `time_s`.
pub(crate) fn by_rate_at(platform: &Platform, time_s: f64) -> Weights {
    let mut rates = Vec::new();
    platform.capacities(time_s, |_, rate| rates.push(Some(rate)));
    relative(rates.into_iter())
}

/// `KMP_WEIGHTS`: the rates at time 0 over their mean, to four decimals.
pub(super) fn for_lb4omp(platform: &Platform) -> Weights {
    let weights = relative(platform.first_rates().iter().copied().map(Some));
    weights.iter().map(|weight| (1e4 * weight).round() / 1e4).collect()
}

/// A worker's tasks and computing time in one loop.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Tally {
    pub tasks: u32,
    pub seconds: f64,
}

impl Tally {
    pub fn add(&mut self, tasks: u32, start_s: f64, end_s: f64) {
        self.tasks += tasks;
        self.seconds += end_s - start_s;
    }
}

/// Σ c·k and Σ c·t over a worker's reports c = 1, 2, …
#[derive(Debug, Clone, Copy, Default)]
struct Sums {
    reports: f64,
    tasks: f64,
    seconds: f64,
}

/// What AWF has measured in the time steps so far: a report from each worker that had tasks.
#[derive(Debug, Clone, Default)]
pub(crate) struct History(Vec<Sums>);

impl History {
    pub fn with(mut self, tallies: &[Tally]) -> Self {
        self.0.resize(tallies.len(), Sums::default());
        for (sums, tally) in self.0.iter_mut().zip(tallies).filter(|it| it.1.tasks > 0) {
            sums.reports += 1.0;
            sums.tasks += sums.reports * f64::from(tally.tasks);
            sums.seconds += sums.reports * tally.seconds.max(LEAST_REPORT_S);
        }
        self
    }

    pub fn weights(&self) -> Weights {
        relative(self.0.iter().map(|sums| (sums.reports > 0.0).then(|| sums.tasks / sums.seconds)))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Constants {
    /// A worker's weight is its rate times this. If this is 0, every weight is 1.
    pub scale: Real,
}

pub(super) const EQUAL: Constants = Constants { scale: Real(0.0) };
/// For [`Weights`] that stand in place of the rates.
pub(crate) const GIVEN: Constants = Constants { scale: Real(1.0) };

pub(super) fn by_first_rate(it: &Loop) -> Constants {
    let total: f64 = it.scenario.platform.first_rates().iter().sum();
    if total > 0.0 { Constants { scale: Real(f64::from(it.workers) / total) } } else { EQUAL }
}

pub(crate) struct Weighted<const N: usize, V, R> {
    rates: [R; N],
    workers: V,
    scale: V,
    least: V,
    batch: Batch<N, V>,
}

impl<const N: usize, V: Lanes<N>, R: AsRef<[f64]>> Weighted<N, V, R> {
    #[inline(always)]
    pub fn new(zero: V, constants: [Constants; N], least: V, rates: [R; N]) -> Self {
        Self {
            workers: zero.splat(rates[0].as_ref().len() as f64),
            rates,
            scale: zero.gather(|lane| constants[lane].scale.0),
            least,
            batch: Batch::new(zero),
        }
    }
}

impl<const N: usize, V: Lanes<N>, R: AsRef<[f64]>> Rule<N, V> for Weighted<N, V, R> {
    type Record = ();

    #[inline(always)]
    fn size(&mut self, workers: [usize; N], left: V) -> (V, ()) {
        let mut size = self.batch.size(left, self.workers);
        let weighted = left.splat(0.0).less(self.scale);
        if weighted.any() {
            let rate = left.gather(|lane| self.rates[lane].as_ref()[workers[lane]]);
            size = V::select(weighted, near(rate * self.scale * size), size);
        }
        (self.batch.take(size, self.least), ())
    }
}

//! What one technique's outcomes over the draws add up to.

use serde::Serialize;

use crate::engine::Outcome;
use crate::scenario::recipe::Recipe;
use crate::technique::Technique;

/// How one technique did over the draws. Times are in seconds. The means of T_par, τ, energy and cost
/// are over the draws that finish. In the other measures, an unfinished run takes infinitely long.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Standing {
    /// The technique.
    pub technique: Technique,
    /// The mean T_par.
    pub t_par: f64,
    /// The mean T_ideal.
    pub t_ideal: f64,
    /// The mean τ.
    pub tau: f64,
    /// The mean number of chunks.
    pub chunks: u64,
    /// The median τ.
    pub tau_median: f64,
    /// The 95th percentile of τ.
    pub tau_p95: f64,
    /// The highest τ.
    pub tau_worst: f64,
    /// The share of draws in which τ is below the tolerance. Its baseline is T_ideal.
    pub chance_robust: f64,
    /// The most by which T_par exceeds T_fastest.
    pub flexibility_radius: Option<f64>,
    /// The least of tolerance × T_fastest − T_par. Its baseline is T_fastest.
    pub modified_flexibility: Option<f64>,
    /// The share of draws in which every task ends.
    pub chance_finished: f64,
    /// The mean share of the loop's work in chunks that were lost, if anything can fail or is reissued.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_lost: Option<f64>,
    /// The same for the work in copies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_repeated: Option<f64>,
    /// The mean energy in joules, if the workers have a power.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub energy_j: Option<f64>,
    /// The mean worker-hours times their price, or times 1 if the workers have only a power.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// The most nodes that may fail while it stays robust in 95% of the draws, if the study asks for
    /// that. It is also 0 if the technique is not robust without failures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resilience: Option<u32>,
    /// How it does under each number of failures that was tried for that, from 0 up.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub by_failures: Vec<UnderFailures>,
    /// The chunk sizes of the first draw, if the study asks for them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sizes: Option<Vec<u32>>,
    /// τ in each draw.
    #[serde(skip)]
    pub taus: Vec<f64>,
    /// The share of draws that end by a sizing's deadline.
    #[serde(skip)]
    pub(super) chance_in_time: f64,
    #[serde(skip)]
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) first: Outcome,
}

/// How a technique does when so many nodes fail, at times that are uniform up to T_ideal.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct UnderFailures {
    /// The number of nodes that fail. Unless nodes are given, each worker is one.
    pub failures: u32,
    /// The mean τ of the draws that finish.
    pub tau: f64,
    /// The 95th percentile of τ over all draws.
    pub tau_p95: f64,
    /// The share of draws that finish.
    pub chance_finished: f64,
    /// The share of draws in which τ is below the tolerance.
    pub chance_robust: f64,
}

/// The value that a share of the sorted values do not exceed, interpolated as NumPy does.
pub(crate) fn quantile(sorted: &[f64], share: f64) -> f64 {
    let position = share * (sorted.len() - 1) as f64;
    let (low, high) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    if low == high { low } else { low + (high - low) * position.fract() }
}

/// The mean of the finite values, or infinity if there are none.
pub(super) fn mean_finished(values: &[f64]) -> f64 {
    let finished = || values.iter().filter(|it| it.is_finite());
    match finished().count() {
        0 => f64::INFINITY,
        count => finished().sum::<f64>() / count as f64,
    }
}

/// The share of the values that are below the limit.
pub(super) fn share_below(values: &[f64], limit: f64) -> f64 {
    values.iter().filter(|&&it| it < limit).count() as f64 / values.len() as f64
}

pub(crate) fn sorted(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
}

/// One technique's draws so far.
#[derive(Clone, Default)]
pub(super) struct Totals {
    /// Over the draws that finish.
    t_par: f64,
    energy_j: f64,
    in_time: u32,
    /// As shares of each draw's work.
    lost: f64,
    repeated: f64,
    chunks: u64,
    taus: Vec<f64>,
    radius_s: Option<f64>,
    spare_s: Option<f64>,
    first: Outcome,
}

/// What a draw's outcomes are measured against.
#[derive(Clone, Copy)]
pub(super) struct Yardsticks {
    pub t_ideal: f64,
    pub t_fastest: Option<f64>,
    pub total_flop: f64,
    pub tolerance: f64,
    pub deadline_s: f64,
}

impl Totals {
    pub fn add(&mut self, outcome: Outcome, yardsticks: Yardsticks) {
        let Yardsticks { t_ideal, t_fastest, total_flop, tolerance, deadline_s } = yardsticks;
        self.t_par += if outcome.is_finished() { outcome.t_par } else { 0.0 };
        self.energy_j += outcome.energy_j.unwrap_or(0.0);
        self.in_time += u32::from(outcome.t_par <= deadline_s);
        self.lost += outcome.lost_flop / total_flop;
        self.repeated += outcome.repeated_flop / total_flop;
        self.chunks += u64::from(outcome.chunks);
        self.taus.push(outcome.t_par / t_ideal);
        let behind_s = t_fastest.map(|it| outcome.t_par - it);
        self.radius_s = self.radius_s.into_iter().chain(behind_s).reduce(f64::max);
        let spare_s = t_fastest.map(|it| tolerance * it - outcome.t_par);
        self.spare_s = self.spare_s.into_iter().chain(spare_s).reduce(f64::min);
        if self.taus.len() == 1 {
            self.first = outcome;
        }
    }

    pub fn standing(
        mut self,
        technique: Technique,
        recipe: &Recipe,
        t_ideal: f64,
        tolerance: f64,
    ) -> Standing {
        let (count, sorted) = (self.taus.len() as f64, sorted(&self.taus));
        let finished = sorted.partition_point(|tau| tau.is_finite()) as f64;
        let mean = |sum: f64| if finished > 0.0 { sum / finished } else { f64::INFINITY };
        let price = recipe.price.or(recipe.power.as_ref().map(|_| 1.0));
        let hours = worker_hours(recipe.machine.workers(), self.t_par);
        Standing {
            technique,
            t_par: mean(self.t_par),
            t_ideal,
            tau: mean_finished(&self.taus),
            chunks: (self.chunks as f64 / count).round() as u64,
            tau_median: quantile(&sorted, 0.5),
            tau_p95: quantile(&sorted, 0.95),
            tau_worst: quantile(&sorted, 1.0),
            chance_robust: share_below(&sorted, tolerance),
            chance_finished: finished / count,
            work_lost: recipe.hazards.matter().then_some(self.lost / count),
            work_repeated: recipe.hazards.matter().then_some(self.repeated / count),
            energy_j: recipe.power.as_ref().map(|_| mean(self.energy_j)),
            cost: price.map(|price| mean(hours * price)),
            resilience: None,
            by_failures: Vec::new(),
            chance_in_time: f64::from(self.in_time) / count,
            flexibility_radius: self.radius_s,
            modified_flexibility: self.spare_s,
            sizes: Some(std::mem::take(&mut self.first.sizes)).filter(|it| !it.is_empty()),
            taus: self.taus,
            first: self.first,
        }
    }
}

pub(crate) fn worker_hours(workers: u32, t_par: f64) -> f64 {
    f64::from(workers) * t_par / 3600.0
}

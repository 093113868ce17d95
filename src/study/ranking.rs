//! Ranks techniques by the share of the draws that finish and by their mean τ, and measures how robust each is.

use std::sync::Arc;

use serde::Serialize;

use super::draws::{Nominal, Study};
use crate::engine::{Engine, Outcome, Run};
use crate::error::{Result, refuse};
use crate::observer::Observer;
use crate::scenario::Scenario;
use crate::scenario::recipe::Recipe;
use crate::technique::{Technique, or_portfolio};

/// The tolerance of a study that sets none.
pub(crate) const TOLERANCE: f64 = 1.5;
/// The share of the draws in which a technique must be robust, to count as surviving some failures.
pub(crate) const SURE: f64 = 0.95;
/// τ is kept for each draw and technique, at 8 bytes each.
const MOST_RUNS: u64 = 1 << 23;
/// Past this many tasks and availability values over all draws, a ranking would take many hours.
const MOST_VALUES: u64 = 1 << 36;

/// The compared techniques, and how much any schedule could still gain. Times are in seconds.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Ranking {
    /// The tolerance that was used.
    pub tolerance: f64,
    /// The mean T_bound.
    pub t_bound: f64,
    /// What sets T_bound in most draws.
    pub t_bound_set_by: Limit,
    /// The share of the best technique's time that lies above T_bound.
    pub possible_gain: f64,
    /// The availability at which T_fastest was taken, if it was.
    pub nominal: Option<Nominal>,
    /// The mean T_fastest.
    pub t_fastest: Option<f64>,
    /// The best first: of those that finish most often, the fastest. Ties are in the portfolio's order.
    pub results: Vec<Standing>,
}

/// What sets T_bound.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Limit {
    /// The workers' summed capacity.
    Capacity,
    /// The longest task.
    LongestTask,
}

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
struct Totals {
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
struct Yardsticks {
    t_ideal: f64,
    t_fastest: Option<f64>,
    total_flop: f64,
    tolerance: f64,
    deadline_s: f64,
}

impl Totals {
    fn add(&mut self, outcome: Outcome, yardsticks: Yardsticks) {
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

    fn standing(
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

/// The scenario at the nominal availability and without failures, or `None` if it is there already.
pub(crate) fn at_nominal(scenario: &Scenario, nominal: Nominal) -> Option<Scenario> {
    let (platform, workers) = (&scenario.platform, 0..scenario.workers() as usize);
    let rates: Vec<f64> = match nominal {
        Nominal::Full => platform.speeds().to_vec(),
        Nominal::Mean => workers.map(|worker| platform.mean_rate(worker)).collect(),
    };
    let same = !platform.varies() && rates == platform.first_rates() && scenario.failures.is_none();
    let platform = (!same).then(|| Arc::new(platform.at_rates(rates)))?;
    Some(Scenario { platform, failures: None, power: None, ..scenario.clone() })
}

impl Study {
    /// Simulates each technique on each draw. The observer hears of a step for each draw.
    pub fn rank(&self, engine: &mut Engine, observer: &dyn Observer) -> Result<Ranking> {
        let mut ranking = self.rank_with_deadline(engine, observer, f64::MAX)?;
        if self.with_resilience {
            self.add_resilience(engine, &mut ranking, observer)?;
        }
        Ok(ranking)
    }

    pub(super) fn rank_with_deadline(
        &self,
        engine: &mut Engine,
        observer: &dyn Observer,
        deadline_s: f64,
    ) -> Result<Ranking> {
        // One draw out of many possible ones says nothing of flexibility, so its runs are spared.
        let is_sampled = self.draws() > 1 || !self.source.is_random();
        let nominal = self.nominal.or(is_sampled.then_some(Nominal::Full));
        let (techniques, recipe) = (or_portfolio(self.techniques.clone()), &self.source.recipe);
        let (draws, tolerance) = (self.draws(), self.tolerance.unwrap_or(TOLERANCE));
        self.check()?;
        // The resilience tries about 16 numbers of failures at once, and always draws.
        let (samples, most) = match self.with_resilience {
            true => (self.samples, MOST_RUNS / 16),
            false => (draws, MOST_RUNS),
        };
        if u64::from(samples) * techniques.len() as u64 > most {
            refuse!(PastLimit: "samples × techniques is past the limit of {most}; ask for fewer, or use `sweep`");
        }
        let most = MOST_VALUES / (u64::from(recipe.costs.tasks()) + recipe.machine.bytes() / 8);
        if u64::from(draws) > most {
            refuse!(PastLimit: "so many samples of so large a scenario are past the limit; ask for at most {most}");
        }
        // If only the availability is random, full availability is the same scenario in every draw.
        let is_once = nominal == Some(Nominal::Full) && recipe.is_random_only_in_availability();
        let plan = |draw, scenario: Scenario| {
            let run = |&technique| match Run::new(&scenario, technique) {
                run if self.with_sizes && draw == 0 => run.with_sizes(),
                run => run,
            };
            let mut runs: Vec<Run> = techniques.iter().map(run).collect();
            let needed = nominal.filter(|_| draw == 0 || !is_once);
            if let Some(undisturbed) = needed.and_then(|it| at_nominal(&scenario, it)) {
                runs.extend(techniques.iter().map(|&it| Run::new(&undisturbed, it)));
            }
            let total_flop = scenario.workload.total_flop();
            Ok(((scenario.t_ideal(), total_flop, scenario.bound(), needed.is_some()), runs))
        };
        let mut totals = vec![Totals::default(); techniques.len()];
        let (mut sums_s, mut by_task, mut t_fastest) = ([0.0; 3], 0, None);
        observer.begin("simulating", draws.into());
        self.simulate(
            engine,
            techniques.len(),
            plan,
            |(t_ideal, total_flop, bound, has_nominal), outcomes| {
                if has_nominal {
                    let nominal_runs = &outcomes[outcomes.len() - techniques.len()..];
                    t_fastest = nominal_runs.iter().map(|it| it.t_par).reduce(f64::min);
                }
                let times_s = [t_ideal, bound.seconds(), t_fastest.unwrap_or(0.0)];
                sums_s.iter_mut().zip(times_s).for_each(|(sum, time)| *sum += time);
                by_task += u32::from(bound.longest_task_s > bound.capacity_s);
                for (own, outcome) in totals.iter_mut().zip(outcomes) {
                    own.add(
                        outcome,
                        Yardsticks { t_ideal, t_fastest, total_flop, tolerance, deadline_s },
                    );
                }
                observer.step(1)
            },
        )?;
        let [t_ideal, t_bound, mean_fastest] = sums_s.map(|sum| sum / f64::from(draws));
        let standing = |(own, &it): (Totals, _)| own.standing(it, recipe, t_ideal, tolerance);
        let mut results: Vec<Standing> =
            totals.into_iter().zip(&techniques).map(standing).collect();
        results.sort_by(|a, b| {
            b.chance_finished.total_cmp(&a.chance_finished).then(a.tau.total_cmp(&b.tau))
        });
        Ok(Ranking {
            tolerance,
            t_bound,
            t_bound_set_by: if 2 * by_task > draws { Limit::LongestTask } else { Limit::Capacity },
            possible_gain: (1.0 - t_bound / results[0].t_par).max(0.0),
            nominal,
            t_fastest: t_fastest.and(Some(mean_fastest)),
            results,
        })
    }
}

//! Ranks techniques by the share of the draws that finish and by their mean τ, and measures how robust each is.

use std::sync::Arc;

use serde::Serialize;

use super::draws::{Nominal, Study};
use super::standing::{Standing, Totals, Yardsticks};
use crate::engine::{Engine, Run};
use crate::error::{Result, refuse};
use crate::observer::Observer;
use crate::scenario::Scenario;
use crate::technique::or_portfolio;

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

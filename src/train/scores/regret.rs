//! How much the picks lose. *Regret* is mean(τ_pick / τ_best) − 1.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use super::case::{Case, least, mean, replications};
use crate::scenario::random::{Seed, unit};
use crate::technique::Technique;
use crate::train::examples::FACTORS;

const RESAMPLES: u64 = 400;
/// A pick is bad if its regret is above this.
const BAD_REGRET: f64 = 0.25;

/// A 95% interval, from resampling the groups.
type Interval = [f64; 2];

#[derive(Debug, Serialize)]
pub(crate) struct Picks {
    pub regret: f64,
    pub regret_interval: Interval,
    /// Of several models' single best techniques, the commonest.
    pub single_best: Technique,
    pub single_best_regret: f64,
    pub single_best_regret_interval: Interval,
    /// 1 − regret / single_best_regret, if the single best leaves a gap.
    pub gap_closed: Option<f64>,
    pub gap_closed_interval: Option<Interval>,
    /// Of picking by the scenario's other replications, if all scenarios have some.
    pub other_draws_regret: Option<f64>,
    /// Of the picks that the selector makes for the scenario's other replications, as after a profiling run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub regret_other_draw: Option<f64>,
    /// The share of the picks whose regret is above 25%, and the same of those for other replications.
    pub bad_picks: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bad_picks_other_draw: Option<f64>,
    /// The same share under each setting's safest technique in hindsight. No pick that is made before
    /// the draw can expect fewer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bad_picks_in_hindsight: Option<f64>,
    /// The highest regret of any pick.
    pub worst_regret: f64,
    /// The mean τ of the picks, of the single best, and of each scenario's best.
    pub mean_tau: f64,
    pub single_best_mean_tau: f64,
    pub best_mean_tau: f64,
    /// The pick that is furthest above its scenario's best, in τ.
    pub worst_pick: WorstPick,
    pub picks_worse_by_over_1: usize,
}

#[derive(Debug, Serialize)]
pub(crate) struct WorstPick {
    pub scenario: u64,
    pub technique: Technique,
    pub tau: f64,
    pub best_tau: f64,
}

/// The regret of always using one technique, and how much of it the selector saves.
#[derive(Debug, Serialize)]
pub(crate) struct Fixed {
    pub regret: f64,
    pub regret_interval: Interval,
    pub gap_closed: Option<f64>,
    pub gap_closed_interval: Option<Interval>,
}

/// Some of the scenarios.
#[derive(Debug, Serialize)]
pub(crate) struct Slice {
    pub name: String,
    pub scenarios: usize,
    pub regret: f64,
    pub single_best_regret: f64,
    pub other_draws_regret: Option<f64>,
    pub picks_worse_by_over_1: usize,
}

pub(super) struct Regrets<'a> {
    cases: &'a [Case],
    /// For each case, the technique with the least mean τ in its other replications.
    by_other_draws: Vec<Option<usize>>,
    /// The regret and the share of bad picks, when the picks are those for the other replications;
    /// and the least share of bad picks that one technique for each setting gives.
    other_draw: Option<[f64; 3]>,
}

/// Counts stay whole.
fn three_digits(value: f32) -> f32 {
    if value >= 100.0 { value.round() } else { format!("{value:.2e}").parse().unwrap_or(value) }
}

fn excess_tau(case: &Case) -> f64 {
    f64::from(case.taus[case.pick]) - case.best()
}

impl<'a> Regrets<'a> {
    pub fn new(cases: &'a [Case]) -> Self {
        let (mut by_other_draws, mut sums) = (vec![None; cases.len()], [0.0; 3]);
        let losses: [fn(f64) -> f64; 2] = [|regret| regret, |regret| (regret > BAD_REGRET).into()];
        for draws in replications(cases).filter(|draws| draws.len() > 1) {
            let [mut taus, mut picks] = [(); 2].map(|()| vec![0.0; cases[0].taus.len()]);
            for case in draws.iter().map(|&at| &cases[at]) {
                taus.iter_mut().zip(&case.taus).for_each(|(sum, &tau)| *sum += f64::from(tau));
                picks[case.pick] += 1.0;
            }
            let bad = |technique| {
                draws.iter().filter(|&&at| cases[at].regret(technique) > BAD_REGRET).count()
            };
            sums[2] += (0..taus.len()).map(bad).min().unwrap_or(0) as f64;
            for (at, case) in draws.iter().map(|&at| (at, &cases[at])) {
                let others = taus.iter().zip(&case.taus).map(|(sum, &tau)| sum - f64::from(tau));
                by_other_draws[at] = Some(least(others));
                for (sum, loss) in sums.iter_mut().zip(losses) {
                    let all =
                        picks.iter().zip(0..).map(|(times, it)| times * loss(case.regret(it)));
                    *sum += (all.sum::<f64>() - loss(case.regret(case.pick)))
                        / (draws.len() as f64 - 1.0);
                }
            }
        }
        let other_draw =
            (!by_other_draws.contains(&None)).then(|| sums.map(|it| it / cases.len() as f64));
        Self { cases, by_other_draws, other_draw }
    }

    /// `chosen` are indices of cases.
    pub fn slice(&self, name: String, chosen: impl Iterator<Item = usize> + Clone) -> Slice {
        let cases = chosen.clone().map(|at| &self.cases[at]);
        let by_other_draws: Option<Vec<f64>> =
            chosen.map(|at| Some(self.cases[at].regret(self.by_other_draws[at]?))).collect();
        Slice {
            name,
            scenarios: cases.clone().count(),
            regret: mean(cases.clone().map(|case| case.regret(case.pick))),
            single_best_regret: mean(cases.clone().map(|case| case.regret(case.single_best))),
            other_draws_regret: by_other_draws.map(|regrets| mean(regrets.into_iter())),
            picks_worse_by_over_1: cases.filter(|case| excess_tau(case) > 1.0).count(),
        }
    }

    /// Equal values stay in one quartile, so a factor with few values has fewer than four.
    pub fn quartiles(&self) -> Vec<Slice> {
        let mut slices = Vec::new();
        for (factor, name) in FACTORS.iter().enumerate() {
            let value = |at: usize| self.cases[at].tag.factors[factor];
            let mut order: Vec<usize> = (0..self.cases.len()).collect();
            order.sort_by(|&a, &b| value(a).total_cmp(&value(b)));
            let edges =
                [1, 2, 3].map(|quarter| value(order[(quarter * order.len()).div_ceil(4) - 1]));
            let quartile = |at: usize| edges.partition_point(|&edge| edge < value(at));
            let quartiles = order.chunk_by(|&a, &b| quartile(a) == quartile(b));
            for chosen in quartiles.filter(|it| it.len() < order.len()) {
                let [low, high] =
                    [chosen[0], chosen[chosen.len() - 1]].map(|at| three_digits(value(at)));
                let span = if low == high { low.to_string() } else { format!("{low} to {high}") };
                slices.push(self.slice(format!("{name} {span}"), chosen.iter().copied()));
            }
        }
        slices
    }

    /// The mean regrets of the picks, the single best and each technique: as they are, then in each
    /// resample of the groups.
    fn resampled(&self, seed: Seed) -> (Vec<f64>, Vec<Vec<f64>>) {
        let mut groups = BTreeMap::<_, (f64, Vec<f64>)>::new();
        let columns = 2 + self.cases[0].taus.len();
        for case in self.cases {
            let (count, sums) =
                groups.entry(case.group).or_insert_with(|| (0.0, vec![0.0; columns]));
            *count += 1.0;
            let picks = [case.pick, case.single_best].into_iter().chain(0..);
            sums.iter_mut().zip(picks).for_each(|(sum, pick)| *sum += case.regret(pick));
        }
        let groups: Vec<_> = groups.into_values().collect();
        let means = |drawn: &mut dyn FnMut(usize) -> usize| {
            let (mut total, mut sums) = (0.0, vec![0.0; columns]);
            for (count, regrets) in (0..groups.len()).map(|at| &groups[drawn(at)]) {
                total += count;
                sums.iter_mut().zip(regrets).for_each(|(sum, regret)| *sum += regret);
            }
            sums.into_iter().map(|sum| sum / total).collect::<Vec<f64>>()
        };
        let resample = |number: u64| {
            let mut generator = seed.of("bootstrap").nth(number).generator();
            means(&mut |_| (unit(&mut generator) * groups.len() as f64) as usize)
        };
        (means(&mut |at| at), (0..RESAMPLES).into_par_iter().map(resample).collect())
    }

    pub fn summary(&self, techniques: &[Technique], seed: Seed) -> (Picks, Vec<Fixed>) {
        let (cases, (regrets, resamples)) = (self.cases, self.resampled(seed));
        let interval = |of: &dyn Fn(&[f64]) -> Option<f64>| {
            let mut values: Vec<f64> = resamples.iter().filter_map(|it| of(it)).collect();
            values.sort_by(f64::total_cmp);
            let margin = values.len() / 40;
            Some([*values.get(margin)?, values[values.len() - 1 - margin]])
        };
        let mut fixed = (0..regrets.len()).map(|at| {
            let closed =
                |regrets: &[f64]| (regrets[at] > 0.0).then(|| 1.0 - regrets[0] / regrets[at]);
            Fixed {
                regret: regrets[at],
                regret_interval: interval(&|regrets| Some(regrets[at])).unwrap_or_default(),
                gap_closed: closed(&regrets),
                gap_closed_interval: interval(&closed),
            }
        });
        let [picks, single] = [(); 2].map(|()| fixed.next().expect("these two columns come first"));
        let times_best =
            |at: usize| cases.iter().filter(|case| case.single_best == at).count() as f64;
        let worst = &cases[least(cases.iter().map(|case| -excess_tau(case)))];
        let all = self.slice(String::new(), 0..cases.len());
        let picks = Picks {
            regret: picks.regret,
            regret_interval: picks.regret_interval,
            single_best: techniques[least((0..techniques.len()).map(|at| -times_best(at)))],
            single_best_regret: single.regret,
            single_best_regret_interval: single.regret_interval,
            gap_closed: single.gap_closed,
            gap_closed_interval: single.gap_closed_interval,
            other_draws_regret: all.other_draws_regret,
            regret_other_draw: self.other_draw.map(|it| it[0]),
            bad_picks: mean(cases.iter().map(|it| (it.regret(it.pick) > BAD_REGRET).into())),
            bad_picks_other_draw: self.other_draw.map(|it| it[1]),
            bad_picks_in_hindsight: self.other_draw.map(|it| it[2]),
            worst_regret: cases.iter().map(|it| it.regret(it.pick)).fold(0.0, f64::max),
            mean_tau: mean(cases.iter().map(|case| case.taus[case.pick].into())),
            single_best_mean_tau: mean(cases.iter().map(|case| case.taus[case.single_best].into())),
            best_mean_tau: mean(cases.iter().map(Case::best)),
            worst_pick: WorstPick {
                scenario: worst.tag.scenario,
                technique: techniques[worst.pick],
                tau: worst.taus[worst.pick].into(),
                best_tau: worst.best(),
            },
            picks_worse_by_over_1: all.picks_worse_by_over_1,
        };
        (picks, fixed.collect())
    }
}

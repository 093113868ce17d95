//! The scores of a selector's predictions for its test scenarios.

pub(super) mod case;
mod chances;
mod finishing;
mod regret;
mod robustness;
mod testing;

use std::collections::BTreeMap;

use serde::Serialize;

use self::case::{Case, mean, other_draws};
pub(crate) use self::chances::BelowTolerance;
#[cfg(feature = "cli")]
pub(crate) use self::chances::Chances;
pub(crate) use self::finishing::Finishing;
pub(crate) use self::regret::Slice;
use self::regret::{Fixed, Picks, Regrets};
pub(crate) use self::robustness::{Classes, Confusion};
use self::testing::Importance;
pub(super) use self::testing::Tests;
use crate::error::{Result, refuse};
use crate::learn::learner::Class;
use crate::selector::predictor::Estimate;
use crate::technique::Technique;

const MOST_POINTS: usize = 3000;

/// How good a selector is. It serialises as `loopcast evaluate --json` prints it, which adds intervals
/// and the scores by technique, by factor and by feature.
#[derive(Debug, Serialize)]
pub struct Scores {
    /// The number of scenarios that were scored. In each, some technique finishes.
    pub scenarios: usize,
    /// The number that were not, because the model had seen them.
    pub left_out: u64,
    /// Why the model may have seen more than those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(flatten)]
    pub(crate) picks: Picks,
    /// Present if some runs are unfinished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) finishing: Option<Finishing>,
    /// Over all runs that finish.
    #[serde(flatten)]
    pub(crate) errors: Errors,
    /// The share of τ within the intervals that are predicted from another replication, if all have one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) coverage_other_draw: Option<f64>,
    /// Present if the trainer has a tolerance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) chance_robust: Option<BelowTolerance>,
    pub(crate) techniques: Vec<OfTechnique>,
    /// The quartiles of several factors.
    pub(crate) quartiles: Vec<Slice>,
    pub(crate) held_out: Vec<Slice>,
    /// For tolerances from 1 to 10, on whether some technique is robust.
    pub(crate) some_is_robust: Vec<Confusion>,
    pub(crate) robustness_classes: Classes,
    pub(crate) importance: Vec<Importance>,
    /// How many of the models were of each class.
    pub(crate) classes_won: BTreeMap<Class, u32>,
    /// A sample of at most 3,000 pairs of a true and a predicted τ.
    #[serde(skip)]
    pub points: Vec<(f64, f64)>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Errors {
    /// Of τ, which the largest τ dominate, and of ln τ.
    pub rmse: f64,
    pub log_rmse: f64,
    pub mean_relative_error: f64,
    pub median_relative_error: f64,
    /// The share of τ that lie within their 90% intervals; NaN if there are none.
    pub coverage: f64,
}

#[derive(Debug, Serialize)]
pub(crate) struct OfTechnique {
    pub technique: Technique,
    /// In how many scenarios it was picked, and in how many none was better.
    pub picked: usize,
    pub wins: usize,
    /// Of always using it.
    #[serde(flatten)]
    pub fixed: Fixed,
    #[serde(flatten)]
    pub errors: Errors,
}

/// `None` if the estimate has no interval.
fn covers(estimate: &Estimate, tau: &f32) -> Option<bool> {
    (!estimate.low.is_nan()).then(|| (estimate.low..=estimate.high).contains(tau))
}

impl Errors {
    fn of<'a>(pairs: impl Iterator<Item = (&'a f32, &'a Estimate)> + Clone) -> Self {
        let values = pairs.clone().map(|(&tau, it)| (f64::from(tau), f64::from(it.tau)));
        let mut relative: Vec<f64> =
            values.clone().map(|(tau, predicted)| (predicted / tau - 1.0).abs()).collect();
        let middle = relative.len() / 2;
        Self {
            rmse: mean(values.clone().map(|(tau, predicted)| (predicted - tau).powi(2))).sqrt(),
            log_rmse: mean(values.map(|(tau, predicted)| libm::log(predicted / tau).powi(2)))
                .sqrt(),
            mean_relative_error: mean(relative.iter().copied()),
            median_relative_error: match relative.is_empty() {
                true => f64::NAN,
                false => *relative.select_nth_unstable_by(middle, f64::total_cmp).1,
            },
            coverage: mean(pairs.filter_map(|(tau, it)| covers(it, tau)).map(f64::from)),
        }
    }
}

impl Scores {
    /// The mean of τ_pick / τ_best − 1. An unfinished pick counts as ten times τ_best.
    pub fn regret(&self) -> f64 {
        self.picks.regret
    }

    /// The regret of the picks that are made for other replications of each scenario, as after a
    /// profiling run. It is `None` unless every scenario has some.
    pub fn regret_other_draw(&self) -> Option<f64> {
        self.picks.regret_other_draw
    }

    /// The regret of always using the technique that had the least regret on the training data.
    pub fn single_best_regret(&self) -> f64 {
        self.picks.single_best_regret
    }

    pub(super) fn new(tests: Tests) -> Result<Self> {
        let Tests {
            seed,
            tolerance,
            ref techniques,
            mut held_out,
            mut cases,
            mut importance,
            classes,
            ..
        } = tests;
        let (finishing, is_scored) =
            (Finishing::of(&cases), |it: &Case| it.finished.contains(&true));
        let below = |it| BelowTolerance::of(&cases, other_draws(&cases).as_deref(), it);
        let chance_robust = tolerance.map(below);
        let scored_before = |end: usize| cases[..end].iter().filter(|it| is_scored(it)).count();
        held_out
            .iter_mut()
            .for_each(|it| it.1 = scored_before(it.1.start)..scored_before(it.1.end));
        held_out.retain(|it| !it.1.is_empty());
        cases.retain(is_scored);
        let cases @ [_, ..] = &cases[..] else {
            refuse!(
                "no run of the test scenarios finishes; sweep more, or with `recovery = reissue`"
            );
        };
        for it in &mut importance {
            it.regret_rise /= tests.permuted as f64;
            it.square_log_error_rise /= tests.permuted as f64;
        }
        importance.sort_by(|a, b| b.regret_rise.total_cmp(&a.regret_rise));
        let pairs = cases.iter().flat_map(Case::pairs);
        let regrets = Regrets::new(cases);
        let (picks, fixed) = regrets.summary(techniques, seed);
        let of_technique = |((at, &technique), fixed): ((usize, &Technique), _)| OfTechnique {
            technique,
            picked: cases.iter().filter(|case| case.pick == at).count(),
            wins: cases.iter().filter(|case| case.regret(at) == 0.0).count(),
            fixed,
            errors: Errors::of(cases.iter().filter_map(|case| case.pair(at))),
        };
        let coverage_other_draw = other_draws(cases).map(|others| {
            let runs = cases.iter().zip(others).flat_map(|(case, other)| {
                let intervals = cases[other].estimates.iter().enumerate();
                intervals.filter_map(|(at, it)| covers(it, case.pair(at)?.0))
            });
            mean(runs.map(f64::from))
        });
        // With an even number of techniques, an even step would sample only some of them.
        let step = (cases.len() * techniques.len()).div_ceil(MOST_POINTS) | 1;
        Ok(Self {
            scenarios: cases.len(),
            left_out: 0,
            note: None,
            picks,
            finishing,
            errors: Errors::of(pairs.clone()),
            coverage_other_draw,
            chance_robust,
            techniques: techniques.iter().enumerate().zip(fixed).map(of_technique).collect(),
            quartiles: regrets.quartiles(),
            held_out: held_out
                .into_iter()
                .map(|(name, cases)| regrets.slice(name, cases))
                .collect(),
            some_is_robust: (1..=10).map(|it| Confusion::of(cases, it.into())).collect(),
            robustness_classes: Classes::of(cases),
            importance,
            classes_won: classes,
            points: pairs.step_by(step).map(|(&tau, it)| (tau.into(), it.tau.into())).collect(),
        })
    }
}

//! What an exam's predictions come to.

mod regret;
mod robustness;

use std::collections::BTreeMap;

use serde::Serialize;

pub(crate) use self::regret::{Picks, Slice};
pub(crate) use self::robustness::{BOUNDARIES, Classes, Confusion};
use super::Corpus;
use crate::learn::Class;
use crate::scenario::random::Seed;
use crate::selector::predictor::Estimate;
use crate::technique::Technique;

const MOST_POINTS: usize = 3000;

/// One scenario's true and predicted τ, for the techniques that both the model and the dataset have.
pub(super) struct Case {
    pub row: u64,
    pub taus: Vec<f32>,
    pub estimates: Vec<Estimate>,
    pub pick: usize,
    /// The technique with the least regret on the model's training data.
    pub single_best: usize,
}

impl Case {
    fn best(&self) -> f64 {
        self.taus.iter().copied().fold(f32::INFINITY, f32::min).into()
    }

    pub fn regret(&self, technique: usize) -> f64 {
        f64::from(self.taus[technique]) / self.best() - 1.0
    }

    pub fn mean_square_log_error(&self) -> f64 {
        mean(
            self.taus
                .iter()
                .zip(&self.estimates)
                .map(|(tau, it)| libm::log((it.tau / tau).into()).powi(2)),
        )
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Scores {
    pub scenarios: usize,
    /// Scenarios of the dataset that were not scored, because the model had seen them.
    pub left_out: u64,
    /// Why the model may have seen more than those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(flatten)]
    pub picks: Picks,
    /// Over all techniques.
    #[serde(flatten)]
    pub errors: Errors,
    pub techniques: Vec<OfTechnique>,
    /// The quartiles of several factors.
    pub quartiles: Vec<Slice>,
    pub held_out: Vec<Slice>,
    /// For τ_user from 1 to 10, on whether some technique is robust.
    pub some_is_robust: Vec<Confusion>,
    pub robustness_classes: Classes,
    pub importance: Vec<Importance>,
    /// How many of the models were of each class.
    pub classes_won: BTreeMap<Class, u32>,
    /// A sample of true and predicted τ.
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
    /// The share of τ that lie within their 90% intervals.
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
    pub fixed: regret::Fixed,
    #[serde(flatten)]
    pub errors: Errors,
}

/// How much worse the model gets when a feature's values are shuffled among the scenarios.
#[derive(Debug, Serialize)]
pub(crate) struct Importance {
    pub feature: String,
    pub regret_rise: f64,
    pub square_log_error_rise: f64,
}

impl Errors {
    fn of<'a>(pairs: impl Iterator<Item = (&'a f32, &'a Estimate)> + Clone) -> Self {
        let values = pairs.clone().map(|(&tau, it)| (f64::from(tau), f64::from(it.tau)));
        let mut relative: Vec<f64> =
            values.clone().map(|(tau, guess)| (guess / tau - 1.0).abs()).collect();
        let middle = relative.len() / 2;
        Self {
            rmse: mean(values.clone().map(|(tau, guess)| (guess - tau).powi(2))).sqrt(),
            log_rmse: mean(values.map(|(tau, guess)| libm::log(guess / tau).powi(2))).sqrt(),
            mean_relative_error: mean(relative.iter().copied()),
            median_relative_error: *relative.select_nth_unstable_by(middle, f64::total_cmp).1,
            coverage: mean(pairs.map(|(tau, it)| f64::from((it.low..=it.high).contains(tau)))),
        }
    }
}

impl Scores {
    /// `held_out` names stretches of the cases, by where each ends.
    pub(super) fn new(
        corpus: &Corpus,
        techniques: &[Technique],
        cases: &[Case],
        held_out: &[(String, usize)],
        seed: Seed,
    ) -> Self {
        let pairs = cases.iter().flat_map(|case| case.taus.iter().zip(&case.estimates));
        let regrets = regret::Regrets::new(corpus, cases);
        let (picks, fixed) = regrets.summary(techniques, seed);
        let of_technique = |((at, &technique), fixed): ((usize, &Technique), _)| OfTechnique {
            technique,
            picked: cases.iter().filter(|case| case.pick == at).count(),
            wins: cases.iter().filter(|case| case.regret(at) == 0.0).count(),
            fixed,
            errors: Errors::of(cases.iter().map(|case| (&case.taus[at], &case.estimates[at]))),
        };
        let starts = [0].into_iter().chain(held_out.iter().map(|it| it.1));
        // An odd step cannot keep meeting the same few techniques of an even number.
        let step = (cases.len() * techniques.len()).div_ceil(MOST_POINTS) | 1;
        Self {
            scenarios: cases.len(),
            left_out: 0,
            note: None,
            picks,
            errors: Errors::of(pairs.clone()),
            techniques: techniques.iter().enumerate().zip(fixed).map(of_technique).collect(),
            quartiles: regrets.quartiles(),
            held_out: held_out
                .iter()
                .zip(starts)
                .map(|((name, end), start)| regrets.slice(name.clone(), start..*end))
                .collect(),
            some_is_robust: (1..=10)
                .map(|tolerance| Confusion::of(cases, tolerance.into()))
                .collect(),
            robustness_classes: Classes::of(cases),
            importance: Vec::new(),
            classes_won: BTreeMap::new(),
            points: pairs.step_by(step).map(|(&tau, it)| (tau.into(), it.tau.into())).collect(),
        }
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// The first of the least values.
pub(super) fn least(values: impl Iterator<Item = f64>) -> usize {
    values.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |least| least.0)
}

//! Runs models on their test scenarios, and measures how much each feature matters to them.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use serde::Serialize;

use super::case::{Case, least};
use crate::error::{Result, refuse};
use crate::learn::learner::Class;
use crate::learn::rows::{Matrix, Subset};
use crate::scenario::random::{Seed, shuffle};
use crate::selector::model::Model;
use crate::selector::predictor::Estimate;
use crate::technique::Technique;
use crate::train::examples::Examples;

/// The importance of the features is measured on about this many scenarios.
const PERMUTED_SCENARIOS: usize = 1000;

/// How much worse the model gets when a feature's values are shuffled among the scenarios.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Importance {
    pub feature: &'static str,
    pub regret_rise: f64,
    pub square_log_error_rise: f64,
}

/// Gathers what one or more models predict for their test scenarios.
pub(crate) struct Tests<'a> {
    examples: &'a Examples,
    pub seed: Seed,
    pub tolerance: Option<f64>,
    pub techniques: Vec<Technique>,
    /// The name and the cases of each set that was held out.
    pub held_out: Vec<(String, Range<usize>)>,
    pub cases: Vec<Case>,
    /// Each feature's rises, summed over `permuted` scenarios. Empty if they are not wanted.
    pub importance: Vec<Importance>,
    pub permuted: usize,
    pub classes: BTreeMap<Class, u32>,
}

impl<'a> Tests<'a> {
    pub fn new(
        examples: &'a Examples,
        seed: Seed,
        tolerance: Option<f64>,
        with_importance: bool,
    ) -> Result<Self> {
        let names = examples.feature_set.names().iter().filter(|_| with_importance);
        let importance =
            names.map(|feature| Importance { feature, ..Default::default() }).collect();
        examples.tags()?;
        let (techniques, held_out, cases, permuted, classes) = Default::default();
        Ok(Self {
            examples,
            seed,
            tolerance,
            techniques,
            held_out,
            cases,
            importance,
            permuted,
            classes,
        })
    }

    /// Tests one of so many `models`.
    pub fn add(&mut self, model: &Model, test: &Subset, models: usize) -> Result<()> {
        let (examples, tags) = (self.examples, self.examples.tags()?);
        let Examples { name, techniques, .. } = examples;
        let in_both =
            |(at, technique)| Some((at, techniques.iter().position(|it| it == technique)?));
        let common: Vec<(usize, usize)> =
            model.techniques.iter().enumerate().filter_map(in_both).collect();
        if common.is_empty() {
            refuse!("{name} has none of the model's techniques; sweep it with those");
        }
        self.techniques = common.iter().map(|it| model.techniques[it.0]).collect();
        *self.classes.entry(model.learner.class()).or_default() += 1;
        let single_best = least(common.iter().map(|it| model.regrets[it.0]));
        let tolerance = self.tolerance;
        let case = |row: u64, features: &[f32], taus: &[f32]| {
            let estimates = model.predictor.predict(features);
            let (estimates, taus): (Vec<Estimate>, Vec<f32>) =
                common.iter().map(|it| (estimates[it.0], taus[it.1])).unzip();
            let chance = |it: &Estimate| {
                Some(it.finishing * model.predictor.chance_below(it, tolerance?) as f32)
            };
            let chances_below = estimates.iter().filter_map(chance).collect();
            Case {
                chances_below,
                ..Case::new((examples, tags), row, &taus, estimates, single_best)
            }
        };
        let mut numbers = test.numbers();
        for window in test.windows(None) {
            let window = window?;
            let rows: Vec<_> = window.rows().zip(numbers.by_ref()).collect();
            self.cases
                .par_extend(rows.par_iter().map(|(it, row)| case(*row, it.features, it.taus)));
        }
        if !self.importance.is_empty() {
            self.permute(&test.sample(PERMUTED_SCENARIOS.div_ceil(models))?, case);
        }
        Ok(())
    }

    /// Gives each scenario another's value of one feature, and sees how much worse the model gets.
    fn permute(&mut self, sample: &Matrix, case: impl Fn(u64, &[f32], &[f32]) -> Case + Sync) {
        let seed = self.seed.of("importance");
        let losses = |feature: Option<usize>| {
            let mut others: Vec<usize> = (0..sample.len()).collect();
            shuffle(&mut seed.nth(feature.unwrap_or(0) as u64).generator(), &mut others);
            sample.rows().zip(others).fold([0.0; 2], |sums, (row, other)| {
                let mut features = row.features.to_vec();
                feature.into_iter().for_each(|at| features[at] = sample.row(other).features[at]);
                let case = case(0, &features, row.taus);
                [sums[0] + case.regret(case.pick), sums[1] + case.mean_square_log_error()]
            })
        };
        let plain = losses(None);
        self.importance.par_iter_mut().enumerate().for_each(|(feature, it)| {
            let permuted = losses(Some(feature));
            it.regret_rise = it.regret_rise + permuted[0] - plain[0];
            it.square_log_error_rise = it.square_log_error_rise + permuted[1] - plain[1];
        });
        self.permuted += sample.len();
    }
}

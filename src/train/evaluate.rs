//! Tests selectors on scenarios that they have not seen: a given one, or several trained to that end.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::examples::{Examples, Tag};
use super::folds::{FOLDS, Folds, Role};
use super::scores::{Case, Importance, Scores, least};
use super::trainer::Trainer;
use crate::dataset::Observer;
use crate::error::{Result, refuse};
use crate::learn::learner::Class;
use crate::learn::progress::Progress;
use crate::learn::rows::{Matrix, Subset};
use crate::scenario::random::{Seed, shuffle};
use crate::selector::Selector;
use crate::selector::model::Model;
use crate::selector::predictor::Estimate;
use crate::technique::Technique;

/// The importance of the features is measured on about this many scenarios.
const PERMUTED_SCENARIOS: usize = 1000;

impl Trainer {
    /// Scores a selector on the groups of scenarios that it has not seen. Only the seed matters here.
    pub fn evaluate(&self, selector: &Selector, examples: &Examples) -> Result<Scores> {
        self.score(selector, examples, true)
    }

    /// Measuring the importance of the features takes a few seconds.
    pub(super) fn score(
        &self,
        Selector(model): &Selector,
        examples: &Examples,
        with_importance: bool,
    ) -> Result<Scores> {
        let (name, set) = (&examples.name, model.feature_set);
        if set != examples.feature_set {
            refuse!("the model takes the features {set}; read {name} in that set");
        }
        let mut tests = Tests::new(examples, Seed(self.seed), with_importance)?;
        let (seen, note) = model.has_seen(examples)?;
        let unseen = examples.subset(|_, group| !seen[group]);
        if unseen.len() == 0 {
            refuse!(
                "{name}: the model was trained on all of these scenarios, or on their loops; sweep others with another `seed`"
            );
        }
        tests.add(model, &unseen, 1)?;
        let left_out = examples.scenarios() - unseen.len() as u64;
        Ok(Scores { left_out, note, ..tests.scores(&[]) })
    }

    /// Scores each of ten folds with a selector that was trained on the others. If the examples were
    /// read with a [`HoldOut`](super::HoldOut), it scores only those scenarios, and trains on none of them.
    pub fn cross_validate(&self, examples: &Examples, observer: &dyn Observer) -> Result<Scores> {
        let (seed, sets) = (Seed(self.seed), examples.held_out.len().max(1));
        let mut tests = Tests::new(examples, seed, true)?;
        let mut ends = Vec::new();
        for at in 0..sets {
            let (set, progress) =
                (examples.held_out.get(at), Progress::new(observer).nth(at, sets));
            let may_train = |row: u64| set.is_none_or(|set| !set.1[row as usize]);
            let may_test = |row: u64| set.is_none_or(|set| set.1[row as usize]);
            let [mut trains, mut is_tested] = [(); 2].map(|()| vec![false; examples.groups.len()]);
            for row in 0..examples.scenarios() {
                trains[examples.group_of(row)] |= may_train(row);
                is_tested[examples.group_of(row)] |= may_test(row);
            }
            // One model is enough if no group has scenarios on both sides.
            let is_split = trains.iter().zip(&is_tested).any(|(&a, &b)| a && b);
            if let Some((name, _)) = set.filter(|_| !is_split) {
                let folds = Folds::new(examples, seed, |group| trains[group])
                    .map_err(|error| error.at(format_args!("without {name}")))?;
                let role = |row, group| match folds.role(0, group) {
                    _ if may_test(row) => Role::Test,
                    Role::Validation => Role::Validation,
                    _ => Role::Training,
                };
                let Selector(model) = self.fit(examples, role, None, progress)?.selector;
                tests.add(&model, &examples.subset(|row, _| may_test(row)), sets)?;
            } else {
                let folds = Folds::new(examples, seed, |_| true)?;
                for fold in 0..FOLDS {
                    let role =
                        |row, it| if may_train(row) { folds.role(fold, it) } else { Role::Test };
                    let Selector(model) =
                        self.fit(examples, role, None, progress.nth(fold, FOLDS))?.selector;
                    let is_test = |row, it| may_test(row) && folds.role(fold, it) == Role::Test;
                    tests.add(&model, &examples.subset(is_test), sets * FOLDS)?;
                }
            }
            ends.extend(set.map(|set| (set.0.clone(), tests.cases.len())));
        }
        Ok(tests.scores(&ends))
    }
}

/// Gathers what one or more models predict for their test scenarios.
struct Tests<'a> {
    examples: &'a Examples,
    tags: &'a [Tag],
    seed: Seed,
    techniques: Vec<Technique>,
    cases: Vec<Case>,
    /// Each feature's rises, summed over `permuted` scenarios. Empty if they are not wanted.
    importance: Vec<Importance>,
    permuted: usize,
    classes: BTreeMap<Class, u32>,
}

impl<'a> Tests<'a> {
    fn new(examples: &'a Examples, seed: Seed, with_importance: bool) -> Result<Self> {
        let names = examples.feature_set.names().iter().filter(|_| with_importance);
        let importance =
            names.map(|feature| Importance { feature, ..Default::default() }).collect();
        let (tags, (techniques, cases, permuted, classes)) = (examples.tags()?, Default::default());
        Ok(Self { examples, tags, seed, techniques, cases, importance, permuted, classes })
    }

    /// Tests one of so many `models`.
    fn add(&mut self, model: &Model, test: &Subset, models: usize) -> Result<()> {
        let (examples, tags) = (self.examples, self.tags);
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
        let case = |row: u64, features: &[f32], taus: &[f32]| {
            let estimates = model.predictor.predict(features);
            let (estimates, taus): (Vec<Estimate>, _) =
                common.iter().map(|it| (estimates[it.0], taus[it.1])).unzip();
            let pick = least(estimates.iter().map(|it| it.tau.into()));
            let group = examples.groups[examples.group_of(row)].id();
            Case { tag: tags[row as usize], group, taus, estimates, pick, single_best }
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

    /// `held_out` has the name of each set that was held out, and where its cases end.
    fn scores(self, held_out: &[(String, usize)]) -> Scores {
        let Self { seed, techniques, cases, mut importance, .. } = self;
        for it in &mut importance {
            it.regret_rise /= self.permuted as f64;
            it.square_log_error_rise /= self.permuted as f64;
        }
        importance.sort_by(|a, b| b.regret_rise.total_cmp(&a.regret_rise));
        let scores = Scores::new(&techniques, &cases, held_out, seed);
        Scores { importance, classes_won: self.classes, ..scores }
    }
}

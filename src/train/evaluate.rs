//! Puts selectors to scenarios that they have not seen: a given model, or models trained to that end.

use std::collections::BTreeMap;
use std::str::FromStr;

use rayon::prelude::*;

use super::folds::{FOLDS, Folds, Role};
use super::scores::{Case, Importance, Scores, least};
use super::{Corpus, Plan};
use crate::dataset::Level;
use crate::error::{Error, Result, quoted, refuse};
use crate::learn::{Class, Matrix, Progress, Subset};
use crate::scenario::random::{Seed, shuffle};
use crate::scenario::units;
use crate::selector::predictor::Estimate;
use crate::selector::{Model, features};
use crate::technique::Technique;

/// The importance of the features is measured on about this many scenarios.
const PERMUTED_SCENARIOS: usize = 1000;
const MOST_LEVELS: usize = 20;

/// Scenarios to keep out of training, by their value in a column.
#[derive(Debug, Clone)]
pub(crate) struct HoldOut {
    pub column: String,
    /// None for each value in turn.
    value: Option<String>,
}

impl FromStr for HoldOut {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (column, value) =
            text.split_once('=').map_or((text, None), |it| (it.0, Some(it.1.trim().to_owned())));
        Ok(Self { column: column.trim().to_owned(), value })
    }
}

impl HoldOut {
    /// Each set of rows that is held out, with its name.
    fn sets(&self, corpus: &Corpus) -> Result<Vec<(String, Vec<bool>)>> {
        let levels = || corpus.tags.iter().filter_map(|tag| tag.level.as_ref());
        let set = |name: &str, holds: &dyn Fn(&Level) -> bool| {
            (format!("{}={name}", self.column), levels().map(holds).collect())
        };
        let Some(value) = &self.value else {
            let mut all: Vec<&Level> = levels().collect();
            all.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
            all.dedup();
            if !(2..=MOST_LEVELS).contains(&all.len()) {
                let (column, count) = (&self.column, all.len());
                refuse!(
                    "--hold-out: {column} has {count} values, and 2 to {MOST_LEVELS} can take turns; give one or a band, as in workers=64..128"
                );
            }
            let name = |level: &Level| match level {
                Level::Number(number) => number.to_string(),
                Level::Text(text) => text.clone(),
            };
            return Ok(all.into_iter().map(|level| set(&name(level), &|it| it == level)).collect());
        };
        let (low, high) = value.split_once("..").unwrap_or((value, value));
        let number =
            |text| units::seconds(text).or_else(|_| units::count(text).map(|it| it as f64)).ok();
        let band = number(low).zip(number(high)).map(|(low, high)| low..=high);
        let (name, rows): (_, Vec<bool>) = set(value, &|level| match level {
            Level::Number(number) => band.as_ref().is_some_and(|band| band.contains(number)),
            Level::Text(text) => text == value || text.split(':').next() == Some(value),
        });
        if !rows.contains(&true) {
            refuse!("--hold-out: no scenario of {} has {}", corpus.name, quoted(&name));
        }
        Ok(vec![(name, rows)])
    }
}

/// Gathers what one or more models predict for their test scenarios.
pub(crate) struct Exam<'a> {
    corpus: &'a Corpus,
    seed: Seed,
    /// Whether to measure the importance of the features, which takes a few seconds.
    permutes: bool,
    techniques: Vec<Technique>,
    cases: Vec<Case>,
    /// Each feature's summed rise in regret and in squared error, and over how many scenarios.
    rises: (Vec<[f64; 2]>, usize),
    classes: BTreeMap<Class, u32>,
    /// The name of each set that was held out, and where its cases end.
    held_out: Vec<(String, usize)>,
}

impl<'a> Exam<'a> {
    pub fn new(corpus: &'a Corpus, seed: Seed, permutes: bool) -> Self {
        let rises = (vec![[0.0; 2]; if permutes { features::NAMES.len() } else { 0 }], 0);
        let (techniques, cases, classes, held_out) = Default::default();
        Self { corpus, seed, permutes, techniques, cases, rises, classes, held_out }
    }

    /// Scores a model on the groups that it has not seen.
    pub fn of_model(mut self, model: &Model) -> Result<Scores> {
        let corpus = self.corpus;
        let (seen, note) = model.has_seen(corpus)?;
        let unseen = corpus.subset(|_, group| !seen[group]);
        if unseen.len() == 0 {
            refuse!(
                "{}: the model was trained on all of these scenarios, or on their loops; sweep others with another --seed",
                corpus.name
            );
        }
        self.add(model, &unseen, 1)?;
        let left_out = corpus.len() - self.cases.len() as u64;
        Ok(Scores { left_out, note, ..self.scores() })
    }

    /// Scores each fold with a model that was trained on the others.
    pub fn cross_validate(mut self, plan: &Plan, progress: Progress) -> Result<Scores> {
        self.in_folds(plan, &|_| true, &|_| true, 1, progress)?;
        Ok(self.scores())
    }

    pub fn hold_out(
        mut self,
        plan: &Plan,
        hold_out: &HoldOut,
        progress: Progress,
    ) -> Result<Scores> {
        let (corpus, sets) = (self.corpus, hold_out.sets(self.corpus)?);
        for (at, (name, held)) in sets.iter().enumerate() {
            let progress = |done| progress((at as f64 + done) / sets.len() as f64);
            let is_held = |row: u64| held[row as usize];
            let mut kinds = vec![[false; 2]; corpus.groups.len()];
            (0..corpus.len())
                .for_each(|row| kinds[corpus.group_of(row)][usize::from(is_held(row))] = true);
            if kinds.contains(&[true; 2]) {
                // A group has scenarios on both sides, so its others must not be trained on either.
                self.in_folds(plan, &|row| !is_held(row), &is_held, sets.len(), &progress)?;
            } else {
                let folds = Folds::new(corpus, self.seed, |group| kinds[group][0])
                    .map_err(|error| error.at(format_args!("without {name}")))?;
                let role = |row, group| match folds.role(0, group) {
                    _ if is_held(row) => Role::Test,
                    Role::Validation => Role::Validation,
                    _ => Role::Training,
                };
                let model = plan.fit_roles(corpus, role, &progress)?.model;
                self.add(&model, &corpus.subset(|row, _| is_held(row)), sets.len())?;
            }
            self.held_out.push((name.clone(), self.cases.len()));
        }
        Ok(self.scores())
    }

    /// This is one of so many `turns` of the whole exam.
    fn in_folds(
        &mut self,
        plan: &Plan,
        may_train: &dyn Fn(u64) -> bool,
        may_test: &dyn Fn(u64) -> bool,
        turns: usize,
        progress: Progress,
    ) -> Result<()> {
        let (corpus, folds) = (self.corpus, Folds::new(self.corpus, self.seed, |_| true)?);
        for fold in 0..FOLDS {
            let role =
                |row, group| if may_train(row) { folds.role(fold, group) } else { Role::Test };
            let progress = |done| progress((f64::from(fold) + done) / f64::from(FOLDS));
            let model = plan.fit_roles(corpus, role, &progress)?.model;
            let test =
                corpus.subset(|row, group| may_test(row) && folds.role(fold, group) == Role::Test);
            self.add(&model, &test, turns * usize::from(FOLDS))?;
        }
        Ok(())
    }

    /// The model is one of so many that the exam will hear.
    fn add(&mut self, model: &Model, test: &Subset, models: usize) -> Result<()> {
        let corpus = self.corpus;
        let in_both = |(ours, technique)| {
            Some((ours, corpus.techniques.iter().position(|it| it == technique)?))
        };
        let common: Vec<(usize, usize)> =
            model.techniques.iter().enumerate().filter_map(in_both).collect();
        if common.is_empty() {
            refuse!("{} has none of the model's techniques; sweep it with those", corpus.name);
        }
        self.techniques = common.iter().map(|it| model.techniques[it.0]).collect();
        *self.classes.entry(model.learner.class()).or_default() += 1;
        let single_best = least(common.iter().map(|it| model.regrets[it.0]));
        let case = |row: u64, features: &[f32], taus: &[f32]| {
            let estimates = model.predictor.predict(features);
            let estimates: Vec<Estimate> = common.iter().map(|it| estimates[it.0]).collect();
            let pick = least(estimates.iter().map(|it| it.tau.into()));
            Case {
                row,
                taus: common.iter().map(|it| taus[it.1]).collect(),
                estimates,
                pick,
                single_best,
            }
        };
        let mut numbers = test.numbers();
        for window in test.windows(None) {
            let window = window?;
            let rows: Vec<_> = window.rows().zip(numbers.by_ref()).collect();
            self.cases
                .par_extend(rows.into_par_iter().map(|(it, row)| case(row, it.features, it.taus)));
        }
        if self.permutes {
            self.permute(&test.sample(PERMUTED_SCENARIOS.div_ceil(models))?, |features, taus| {
                case(0, features, taus)
            });
        }
        Ok(())
    }

    /// Gives each scenario another's value of one feature, and sees how much worse the model gets.
    fn permute(&mut self, sample: &Matrix, case: impl Fn(&[f32], &[f32]) -> Case + Sync) {
        let seed = self.seed.of("importance");
        let losses = |feature: Option<usize>| {
            let mut donors: Vec<usize> = (0..sample.len()).collect();
            shuffle(&mut seed.nth(feature.unwrap_or(0) as u64).generator(), &mut donors);
            sample.rows().zip(donors).fold([0.0; 2], |sums, (row, donor)| {
                let mut features = row.features.to_vec();
                feature.into_iter().for_each(|at| features[at] = sample.row(donor).features[at]);
                let case = case(&features, row.taus);
                [sums[0] + case.regret(case.pick), sums[1] + case.mean_square_log_error()]
            })
        };
        let plain = losses(None);
        self.rises.0.par_iter_mut().enumerate().for_each(|(feature, rises)| {
            let permuted = losses(Some(feature));
            *rises = [0, 1].map(|at| rises[at] + permuted[at] - plain[at]);
        });
        self.rises.1 += sample.len();
    }

    fn scores(self) -> Scores {
        let (rises, count) = self.rises;
        let importance = |(feature, rises): (&String, [f64; 2])| Importance {
            feature: feature.clone(),
            regret_rise: rises[0] / count as f64,
            square_log_error_rise: rises[1] / count as f64,
        };
        let mut importance: Vec<Importance> =
            features::NAMES.iter().zip(rises).map(importance).collect();
        importance.sort_by(|a, b| b.regret_rise.total_cmp(&a.regret_rise));
        let scores =
            Scores::new(self.corpus, &self.techniques, &self.cases, &self.held_out, self.seed);
        Scores { importance, classes_won: self.classes, ..scores }
    }
}

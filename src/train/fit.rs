//! From a corpus to a model.

use super::Corpus;
use super::corpus::Source;
use super::folds::{Folds, Role};
use super::search::{Budget, Trial, search};
use crate::error::{Result, refuse};
use crate::learn::{Class, KNOBS, Progress, Subset, Training};
use crate::selector::Learner;
use crate::selector::seen::{Seen, SeenLoops};
use crate::selector::{Model, features};

const MOST_FOR_VALIDATION: usize = 1 << 15;

/// How to come to a model.
#[derive(Debug, Clone)]
pub(crate) struct Plan<'a> {
    /// Those to search among. Without a search, the first is taken with its defaults.
    pub classes: Vec<Class>,
    pub search: Option<Budget>,
    pub training: Training<'a>,
}

pub(crate) struct Fitted {
    pub model: Model,
    /// Those that it learnt from or was validated on.
    pub scenarios: u64,
    pub validation_log_rmse: f64,
    /// The search's, the best first.
    pub trials: Vec<Trial>,
}

impl Plan<'_> {
    /// The same for two plans just if they make the same model of a corpus.
    pub fn identity(&self) -> String {
        let Training { members, epochs, seed, .. } = self.training;
        let Self { classes, search, .. } = self;
        format!(
            "classes {classes:?}, search {search:?}, members {members}, epochs {epochs:?}, seed {}",
            seed.0
        )
    }

    /// Keeps a tenth of the groups out, to be scored later.
    pub fn fit(&self, corpus: &Corpus, progress: Progress) -> Result<Fitted> {
        let folds = Folds::new(corpus, self.training.seed, |_| true)?;
        self.fit_roles(corpus, |_, group| folds.role(0, group), progress)
    }

    /// `role` is given a row's number and its group's index.
    pub(super) fn fit_roles(
        &self,
        corpus: &Corpus,
        role: impl Fn(u64, usize) -> Role,
        progress: Progress,
    ) -> Result<Fitted> {
        let [examples, validation] = [Role::Training, Role::Validation]
            .map(|wanted| corpus.subset(|row, group| role(row, group) == wanted));
        if examples.len() == 0 || validation.len() == 0 {
            refuse!(
                "{}: too few scenarios are left to train and validate on; sweep more",
                corpus.name
            );
        }
        let sample = validation.sample(MOST_FOR_VALIDATION)?;
        // One network stands for the ensemble in a trial.
        let score = |learner: Learner, seed| {
            let training = Training { members: 1, seed, ..self.training };
            Ok(learner.fit(&training, &examples, &sample, &drop)?.log_rmse(&sample))
        };
        let searching = if self.search.is_some() { 0.8 } else { 0.0 };
        let trials = self.search.map(|budget| {
            search(&self.classes, budget, self.training.seed, score, &|done| {
                progress(searching * done)
            })
        });
        let trials = trials.transpose()?.unwrap_or_default();
        let learner = trials.first().map_or(self.classes[0].at([0.5; KNOBS]), |best| best.learner);
        let predictor = learner.fit(&self.training, &examples, &sample, &|done| {
            progress(searching + (1.0 - searching) * done)
        })?;

        let mut used = vec![false; corpus.groups.len()];
        examples
            .numbers()
            .chain(validation.numbers())
            .for_each(|row| used[corpus.group_of(row)] = true);
        let groups = corpus.groups.iter().zip(used).filter(|it| it.1);
        let sources: Vec<&Source> = groups.flat_map(|it| &it.0.sources).collect();
        Ok(Fitted {
            scenarios: (examples.len() + validation.len()) as u64,
            validation_log_rmse: predictor.log_rmse(&sample),
            trials,
            model: Model {
                feature_set: features::SET.to_owned(),
                features: features::NAMES.clone(),
                techniques: corpus.techniques.clone(),
                learner,
                regrets: mean_regrets(&examples, corpus.techniques.len())?,
                trained_on: Seen::new(sources.iter().copied()),
                loops: Some(SeenLoops::new(sources.iter().copied())),
                made_from: None,
                predictor,
            },
        })
    }
}

fn mean_regrets(examples: &Subset, techniques: usize) -> Result<Vec<f64>> {
    let mut sums = vec![0.0; techniques];
    for window in examples.windows(None) {
        for row in window?.rows() {
            let best = row.taus.iter().copied().fold(f32::INFINITY, f32::min);
            sums.iter_mut()
                .zip(row.taus)
                .for_each(|(sum, tau)| *sum += f64::from(tau / best) - 1.0);
        }
    }
    let count = examples.len() as f64;
    Ok(sums.into_iter().map(|sum| sum / count).collect())
}

//! From examples to a selector.

use std::path::Path;

use serde::Serialize;

use super::examples::Examples;
use super::folds::{Folds, Role};
use super::save::ModelFolder;
use super::search::{Budget, Trial, search};
use crate::error::{Error, Result, refuse};
use crate::learn::calibration::scalings;
use crate::learn::learner::{Class, DEFAULTS};
use crate::learn::progress::{Job, Progress};
use crate::learn::training::Training;
use crate::observer::Observer;
use crate::scenario::numbers;
use crate::scenario::random::Seed;
use crate::selector::Selector;
use crate::selector::model::{Learner, Model};
use crate::selector::seen::{Seen, SeenLoops};

const MOST_FOR_VALIDATION: usize = 1 << 15;

/// The settings for training and scoring selectors. On the CPU, equal settings and examples give
/// equal weights on any number of threads.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Trainer {
    /// The class of model, or several for a search. By default it is networks, or all in a search.
    pub classes: Vec<Class>,
    /// How much to spend on searching the classes and their hyperparameters.
    pub search: Option<Budget>,
    /// The number of networks in the ensemble, from 1 to 64; 5 by default.
    pub members: u16,
    /// The most passes over the training data, from 1 to 100,000. By default it depends on their size.
    pub epochs: Option<u32>,
    /// The units in each hidden layer, from 1 to 1,024; 128 by default. A search chooses its own.
    pub width: Option<u16>,
    /// The hidden layers, from 1 to 16; 3 by default. A search chooses its own.
    pub depth: Option<u16>,
    /// Whether the networks' loss puts avoiding a bad pick before predicting τ closely.
    pub cautious: bool,
    /// Whether to train the networks on a GPU, which needs the Cargo feature `train-gpu`.
    pub train_gpu: bool,
    /// Fixes the folds, the weights and all other randomness; 1 by default.
    pub seed: u64,
    /// With one, the scores also hold the predicted chances of a τ below it against what happens.
    pub tolerance: Option<f64>,
}

/// A selector, and how its training went. It serialises as `loopcast train --json` prints it.
#[derive(Debug, Serialize)]
pub struct Trained {
    /// The selector.
    #[serde(skip)]
    pub selector: Selector,
    #[serde(rename = "model")]
    pub(crate) learner: Learner,
    /// The number of scenarios that it learnt from or was validated on.
    pub scenarios: u64,
    /// The number that it has not seen, and on which it can be scored.
    pub kept_out: u64,
    repeats: u64,
    /// The dataset's runs that never finish. They teach the chance of finishing, and nothing of τ.
    pub unfinished_runs: u64,
    /// The root mean square error in ln τ on the validation scenarios.
    pub validation_log_rmse: f64,
    /// The search's trials, the best first.
    pub(crate) trials: Vec<Trial>,
}

impl Default for Trainer {
    fn default() -> Self {
        let classes = Vec::new();
        Self {
            classes,
            search: None,
            members: 5,
            epochs: None,
            width: None,
            depth: None,
            cautious: false,
            train_gpu: false,
            seed: 1,
            tolerance: None,
        }
    }
}

impl Trainer {
    /// Refuses settings that are out of range or in conflict, as training would.
    pub fn check(&self) -> Result<()> {
        let Self { members, epochs, width, depth, cautious, .. } = *self;
        for (key, value, most) in [
            ("members", members.into(), 64),
            ("epochs", epochs.unwrap_or(1), 100_000),
            ("width", width.unwrap_or(1).into(), 1024),
            ("depth", depth.unwrap_or(1).into(), 16),
        ] {
            if !(1..=most).contains(&value) {
                return Err(Error::input(format!("give 1 to {most}, not {value}")).of_setting(key));
            }
        }
        if self.search.is_none() && self.classes.len() > 1 {
            let why = "`class` is given several times; add `search = BUDGET` to choose among them";
            return Err(Error::input(why).about_setting("class"));
        }
        let is_sized = width.or(depth).is_some();
        if is_sized && self.search.is_some() {
            refuse!("`search` chooses the `width` and the `depth` itself; drop it, or them");
        } else if (is_sized || cautious) && self.candidates()[0] != Class::Networks {
            refuse!("`width`, `depth` and `cautious` apply to networks; drop them, or `class`");
        }
        numbers::check_tolerance(self.tolerance)
    }

    /// Fits a selector. A tenth of the groups is kept out, to be [scored](Self::evaluate) later.
    pub fn train(&self, examples: &Examples, observer: &dyn Observer) -> Result<Trained> {
        let folds = Folds::new(examples, Seed(self.seed), |_| true)?;
        self.fit(examples, |_, group| folds.role(0, group), None, Job::begin(observer).progress())
    }

    /// Trains and saves a selector. If that is cut short, the same call resumes it.
    pub fn train_into(
        &self,
        examples: &Examples,
        folder: ModelFolder,
        observer: &dyn Observer,
    ) -> Result<Trained> {
        let (checkpoints, job) = (&*folder.checkpoints.0, Job::begin(observer));
        if checkpoints.read_dir().is_ok_and(|mut files| files.next().is_some()) {
            let place = checkpoints.display();
            observer.note(&format!(
                "resuming from {place}, as far as it has the same data and settings"
            ));
        }
        let folds = Folds::new(examples, Seed(self.seed), |_| true)?;
        let mut trained =
            self.fit(examples, |_, it| folds.role(0, it), Some(checkpoints), job.progress())?;
        folder.save(&mut trained.selector)?;
        Ok(trained)
    }

    /// The classes to search. Without a search, the first is trained.
    fn candidates(&self) -> Vec<Class> {
        let is_wanted = |it: &Class| self.classes.is_empty() || self.classes.contains(it);
        Class::ALL.into_iter().filter(is_wanted).collect()
    }

    /// Equal for two trainers just if they make the same model of the same examples. Models store it.
    pub(super) fn identity(&self) -> String {
        let (classes, Self { search, members, epochs, seed, .. }) = (self.candidates(), self);
        let further = match (self.width, self.depth, self.cautious) {
            (None, None, false) => String::new(),
            (width, depth, cautious) => {
                format!(", width {width:?}, depth {depth:?}, cautious {cautious}")
            }
        };
        format!(
            "classes {classes:?}, search {search:?}, members {members}, epochs {epochs:?}, seed {seed}{further}"
        )
    }

    /// `role` is given a row's number and its group's index.
    pub(super) fn fit(
        &self,
        examples: &Examples,
        role: impl Fn(u64, usize) -> Role,
        checkpoints: Option<&Path>,
        mut progress: Progress,
    ) -> Result<Trained> {
        self.check()?;
        let Examples { name, feature_set, techniques, groups, repeats, .. } = examples;
        let [learnt, validated] = [Role::Training, Role::Validation]
            .map(|wanted| examples.to_learn(|row, group| role(row, group) == wanted));
        if learnt.len() == 0 || validated.len() == 0 {
            refuse!("{name}: too few scenarios are left to train and validate on; sweep more");
        }
        let validation = &validated.sample(MOST_FOR_VALIDATION)?;
        if examples.unfinished > 0 && !feature_set.has_failures() {
            refuse!(
                "{name} has unfinished runs, which the features {feature_set} cannot explain; read it in its own feature set"
            );
        } else if validation.rows().flat_map(|it| it.taus).all(|tau| tau.is_infinite()) {
            refuse!(
                "{name}: too few runs finish to learn their τ; sweep more, or with `recovery = reissue`"
            );
        }
        let training = Training {
            examples: &learnt,
            validation,
            scalings: &scalings(&learnt)?,
            members: self.members,
            epochs: self.epochs,
            is_cautious: self.cautious,
            on_gpu: self.train_gpu,
            seed: Seed(self.seed),
            checkpoints,
        };
        let (classes, mut trials) = (self.candidates(), Vec::new());
        if let Some(budget) = self.search {
            // One network stands for the ensemble in a trial.
            let score = |learner: Learner, seed, progress| {
                Ok(learner
                    .fit(Training { members: 1, seed, ..training }, progress)?
                    .log_rmse(validation))
            };
            trials = search(&classes, budget, training.seed, score, progress.part(0.0, 0.8))?;
            progress = progress.part(0.8, 0.2);
        }
        let mut learner = trials.first().map_or(classes[0].at(DEFAULTS), |best| best.learner);
        if let Learner::Networks { width, depth, .. } = &mut learner {
            (*width, *depth) = (self.width.unwrap_or(*width), self.depth.unwrap_or(*depth));
        }
        let mut predictor = learner.fit(training, progress)?;
        let length = feature_set.names().iter().position(|it| it == "log_tasks_per_worker");
        length.map_or(Ok(()), |feature| predictor.widen(&learnt, feature))?;
        let validation_log_rmse = predictor.log_rmse(validation);

        let (mut used, mut regrets) = (vec![false; groups.len()], vec![0.0; techniques.len()]);
        let mut scenarios = 0;
        for row in examples.numbers(|row, group| role(row, group) != Role::Test) {
            (used[examples.group_of(row)], scenarios) = (true, scenarios + 1);
        }
        learnt.for_each(|_, row| {
            for (sum, ratio) in regrets.iter_mut().zip(row.ratios_to_best()) {
                *sum += f64::from(ratio) - 1.0;
            }
        })?;
        let sources = groups.iter().zip(&used).filter(|it| *it.1).flat_map(|it| &it.0.sources);
        let selector = Selector(Model {
            feature_set: *feature_set,
            features: feature_set.names().to_vec(),
            techniques: techniques.clone(),
            learner,
            regrets: regrets.iter().map(|sum| sum / learnt.len() as f64).collect(),
            trained_on: Seen::new(sources.clone().map(|it| (it.sweep, it.id))),
            loops: Some(SeenLoops::new(sources)),
            made_from: None,
            predictor,
        });
        let (kept_out, repeats) = (examples.scenarios() - scenarios, *repeats);
        let unfinished_runs = examples.unfinished;
        Ok(Trained {
            selector,
            learner,
            scenarios,
            kept_out,
            repeats,
            unfinished_runs,
            validation_log_rmse,
            trials,
        })
    }
}

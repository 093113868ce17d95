//! Sweeping, reading a dataset, training on it and scoring.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use loopcast::dataset::{self, Runner, Sweep};
use loopcast::pages;
use loopcast::selector::FeatureSet;
use loopcast::train::{self, Class, ModelFolder, Purpose, Scores, Trainer};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;

use crate::answer::{Answer, to_json};
use crate::error::{Result, invalid};
use crate::job::{Job, Watch};
use crate::keys::Keys;
use crate::selector::Selector;
use crate::techniques::{named, names};

/// The sweep is the key `source`, or else the TOML in `text`.
#[pyfunction]
pub fn sweep(job: Job, text: String, out: PathBuf, mut keys: Keys) -> Result<Answer> {
    job.run(move |engine, watch| {
        let (seed, scenarios) = (keys.seed()?, keys.take("scenarios")?);
        let mut sweep = match keys.take::<PathBuf>("source")? {
            Some(source) => Sweep::read(source, seed, scenarios)?,
            None => Sweep::parse(&text, seed, scenarios)?,
        };
        watch.notes(sweep.notes());
        if let given @ [_, ..] = &keys.texts("techniques")[..] {
            let techniques = named(given, sweep.techniques())?;
            sweep = sweep.with_techniques(&techniques)?;
        }
        let mut runner = Runner::new(&sweep, &out).force(keys.flag("force")?).observer(watch);
        runner = keys.take("shard")?.map_or(runner, |it| runner.shard(it));
        if let Some(seconds) = keys.take("checkpoint")? {
            let time = Duration::try_from_secs_f64(seconds);
            runner = runner
                .checkpoint(time.map_err(|it| invalid(it.to_string()).of_setting("checkpoint"))?);
        }
        watch.is_saving.store(true, Relaxed);
        runner.run(engine).map(Answer::of)
    })
}

#[pyclass(frozen, module = "loopcast._native")]
pub struct Dataset(Arc<dataset::Dataset>);

fn trainer(keys: &mut Keys) -> loopcast::Result<Trainer> {
    let classes = [
        ("networks", Class::Networks),
        ("tree", Class::Tree),
        ("bagged-trees", Class::BaggedTrees),
        ("boosted-trees", Class::BoostedTrees),
        ("decision-table", Class::DecisionTable),
    ];
    let mut trainer = Trainer::default();
    keys.set("members", &mut trainer.members)?;
    (trainer.classes, trainer.search) = (keys.choices("classes", &classes)?, keys.take("search")?);
    (trainer.epochs, trainer.width, trainer.depth) =
        (keys.take("epochs")?, keys.take("width")?, keys.take("depth")?);
    (trainer.cautious, trainer.seed, trainer.tolerance) =
        (keys.flag("cautious")?, keys.seed()?, keys.take("tolerance")?);
    trainer.check().map(|()| trainer)
}

fn scored(name: String, scores: Scores) -> Answer {
    Answer::with_page((name, scores), |it| to_json(&it.1), |it, _| Ok(pages::scores(&it.0, &it.1)))
}

fn feature_set(dataset: &dataset::Dataset, keys: &mut Keys) -> loopcast::Result<FeatureSet> {
    let sets = [
        ("portable", FeatureSet::Portable1),
        ("loopcast-1", FeatureSet::Loopcast1),
        ("failures-1", FeatureSet::Failures1),
    ];
    keys.choice("features", &sets)?.map_or_else(|| dataset.feature_set(), Ok)
}

fn read(
    dataset: &dataset::Dataset,
    set: FeatureSet,
    purpose: Purpose,
    watch: &Watch,
) -> loopcast::Result<train::Examples> {
    watch.notes(dataset.notes());
    train::Examples::read(dataset, set, purpose, watch)
}

#[pymethods]
impl Dataset {
    #[new]
    fn new(py: Python, paths: Vec<PathBuf>) -> Result<Self> {
        Ok(Self(py.detach(|| dataset::Dataset::open_all(&paths))?.into()))
    }

    fn techniques(&self) -> Vec<String> {
        names(self.0.techniques())
    }

    fn files(&self) -> Vec<PathBuf> {
        self.0.files().to_vec()
    }

    fn examples(&self, job: Job, mut keys: Keys) -> Result<Examples> {
        let dataset = self.0.clone();
        job.run(move |_, watch| {
            let set = feature_set(&dataset, &mut keys)?;
            let examples = read(&dataset, set, Purpose::Scoring, watch)?;
            let (features, taus) = examples.to_arrays()?;
            Ok(Examples {
                features: bytemuck::cast_slice(&features).to_vec(),
                taus: bytemuck::cast_slice(&taus).to_vec(),
                scenarios: examples.scenario_numbers()?,
                folds: examples.folds(keys.seed()?)?,
                feature_names: set.names().to_vec(),
                examples: examples.into(),
            })
        })
    }

    fn train(&self, job: Job, mut keys: Keys) -> Result<(Selector, Answer)> {
        let dataset = self.0.clone();
        job.run(move |_, watch| {
            let (trainer, force, set) =
                (trainer(&mut keys)?, keys.flag("force")?, feature_set(&dataset, &mut keys)?);
            let folder =
                keys.take::<PathBuf>("out")?.map(|it| ModelFolder::claim(it, force)).transpose()?;
            keys.finish("there is no such keyword for training")?;
            let examples = read(&dataset, set, Purpose::Training, watch)?;
            watch.is_saving.store(folder.is_some(), Relaxed);
            let trained = match folder {
                Some(folder) => trainer.train_into(&examples, folder, watch)?,
                None => trainer.train(&examples, watch)?,
            };
            let answer = Answer::of(serde_json::json!(trained));
            Ok((Selector(trained.selector.into()), answer))
        })
    }

    /// Without a selector, it cross-validates.
    fn evaluate(
        &self,
        job: Job,
        name: String,
        selector: Option<&Selector>,
        mut keys: Keys,
    ) -> Result<Answer> {
        let (dataset, selector) = (self.0.clone(), selector.cloned());
        job.run(move |_, watch| {
            let scores = if let Some(Selector(selector)) = selector {
                let mut trainer = Trainer::default();
                (trainer.seed, trainer.tolerance) = (keys.seed()?, keys.take("tolerance")?);
                keys.finish("it is for cross-validation; drop it, or `model`")?;
                trainer.evaluate(
                    &selector,
                    &read(&dataset, selector.feature_set(), Purpose::Scoring, watch)?,
                )?
            } else {
                let (trainer, set) = (trainer(&mut keys)?, feature_set(&dataset, &mut keys)?);
                let purpose = keys.take("hold_out")?.map_or(Purpose::Scoring, Purpose::HoldOut);
                keys.finish("there is no such keyword for scoring")?;
                trainer.cross_validate(&read(&dataset, set, purpose, watch)?, watch)?
            };
            Ok(scored(name, scores))
        })
    }

    fn export_csv(&self, job: Job, out: PathBuf, columns: Vec<String>, force: bool) -> Result<u64> {
        let dataset = self.0.clone();
        job.run(move |_, watch| dataset.export_csv(out, &columns, force, watch))
    }

    fn export_aslib(&self, job: Job, out: PathBuf, seed: u64, force: bool) -> Result<u64> {
        let dataset = self.0.clone();
        job.run(move |_, watch| dataset.export_aslib(out, seed, force, watch))
    }
}

/// The features and τ are the bytes of 32-bit floats, a scenario after another.
#[pyclass(frozen, module = "loopcast._native")]
pub struct Examples {
    examples: Arc<train::Examples>,
    #[pyo3(get)]
    features: Vec<u8>,
    #[pyo3(get)]
    taus: Vec<u8>,
    #[pyo3(get)]
    scenarios: Vec<u64>,
    #[pyo3(get)]
    folds: Vec<usize>,
    #[pyo3(get)]
    feature_names: Vec<String>,
}

#[pymethods]
impl Examples {
    fn score(
        &self,
        py: Python,
        job: Job,
        name: String,
        predicted: PyBuffer<f32>,
        seed: u64,
    ) -> Result<Answer> {
        let (examples, predicted) = (self.examples.clone(), predicted.to_vec(py)?);
        job.run(move |_, _| Ok(scored(name, examples.score(&predicted, seed)?)))
    }
}

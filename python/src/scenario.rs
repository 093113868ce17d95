//! Questions about one scenario.

use std::path::PathBuf;

use loopcast::files::Description;
use loopcast::study::{Advice, Current, Notice, Sizing, Study};
use loopcast::{Engine, Observer, pages};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use crate::answer::{Answer, to_json};
use crate::error::{Result, invalid};
use crate::job::{Job, Watch};
use crate::keys::Keys;
use crate::selector::Selector;

/// Costs that are given as an array.
pub type Costs = Option<PyBuffer<f64>>;

pub fn copied(py: Python, costs: Costs) -> PyResult<Option<Vec<f64>>> {
    costs.map(|it| it.to_vec(py)).transpose()
}

/// Takes the scenario's file, its costs or recording, and its formulas. The other keys are left.
pub fn start_description(
    keys: &mut Keys,
    costs: Option<Vec<f64>>,
    watch: &Watch,
) -> loopcast::Result<Description> {
    let file = keys.take::<PathBuf>("scenario")?;
    let mut description = file.map_or(Ok(Description::new()), Description::read)?;
    for definition in keys.texts("define") {
        let (name, formula) = definition.split_once('=').unwrap_or((&definition, ""));
        description =
            description.with_formula(name, formula).map_err(|it| it.of_setting("define"))?;
    }
    description = match (costs, keys.texts("costs")) {
        (Some(costs), _) => description.with_costs(costs),
        (None, files) if !files.is_empty() => description.with_cost_files(files),
        (None, _) => description,
    };
    let (folder, name) =
        (keys.take::<PathBuf>("recording")?, keys.take::<String>("recorded_loop")?);
    let Some(folder) = folder else {
        let unused = invalid("it names a loop of a `recording`, and there is none");
        return name.map_or(Ok(description), |_| Err(unused.of_setting("recorded_loop")));
    };
    // The recording must see the other keys, which it gives way to or refuses.
    for (key, texts) in keys.0.iter().filter(|it| Description::keys().any(|key| key == it.0)) {
        description = description.with(key, texts.join(","))?;
    }
    description.with_recording(folder, name.as_deref(), watch)
}

/// All keys that are left must be a scenario's.
fn description(
    mut keys: Keys,
    costs: Option<Vec<f64>>,
    watch: &Watch,
) -> loopcast::Result<Description> {
    let start = start_description(&mut keys, costs, watch)?;
    keys.rest().try_fold(start, |description, (key, texts)| {
        description.with(&key, texts.join(if key.ends_with("_of") { ";" } else { "," }))
    })
}

fn study(description: &Description, seed: u64, watch: &Watch) -> loopcast::Result<(Study, About)> {
    let source = description.load()?;
    watch.notes(source.notes());
    let ((tasks, workers), assumed) = (source.size(), json!(source.assumed()));
    Ok((Study::new(source, seed), About { tasks, workers, assumed }))
}

/// What a study is of.
#[derive(Serialize)]
struct About {
    tasks: u32,
    workers: u32,
    assumed: Value,
}

/// The fields of both, as one object.
#[derive(Serialize)]
struct Both<A, B> {
    #[serde(flatten)]
    first: A,
    #[serde(flatten)]
    second: B,
}

/// What the command's JSON has beside a ranking.
#[derive(Serialize)]
struct Verdict {
    #[serde(flatten)]
    about: About,
    samples: u32,
    advice: Advice,
    current: Option<Current>,
    notices: Vec<Notice>,
}

/// The question about numbers of workers, if the keys ask one. Its largest number is the scenario's.
fn sizing(keys: &mut Keys) -> loopcast::Result<Option<Sizing>> {
    let workers = keys.0.get("workers").map(|it| it.join(","));
    let several = workers.as_ref().filter(|it| it.contains(',') || it.contains(".."));
    let listed = several
        .map(|it| it.parse::<Sizing>().map_err(|it| it.of_setting("workers")))
        .transpose()?;
    let (deadline_s, weights) = (keys.take("deadline")?, keys.take("weights")?);
    if listed.is_none() && deadline_s.is_none() && weights.is_none() {
        return Ok(None);
    }
    let mut sizing = listed.unwrap_or_default();
    (sizing.deadline_s, sizing.weights) = (deadline_s, weights);
    keys.set("chance", &mut sizing.chance)?;
    keys.0.extend(sizing.workers.last().map(|most| ("workers".to_owned(), vec![most.to_string()])));
    Ok(Some(sizing))
}

#[pyfunction]
pub fn simulate(py: Python, job: Job, mut keys: Keys, costs: Costs) -> Result<Answer> {
    let costs = copied(py, costs)?;
    job.run(move |engine, watch| {
        let (sizing, seed, names) = (sizing(&mut keys)?, keys.seed()?, keys.texts("techniques"));
        let (samples, tolerance) = (keys.take("samples")?, keys.take("tolerance")?);
        let (nominal, search) = (keys.take("nominal")?, keys.take("search")?);
        let (with_sizes, with_resilience) = (keys.flag("chunks")?, keys.flag("resilience")?);
        let current = keys.take::<String>("current")?;
        let description = description(keys, costs, watch)?;
        let (mut study, about) = study(&description, seed, watch)?;
        let techniques = description.catalog()?.all_named(&names);
        study.techniques = techniques.map_err(|it| it.of_setting("techniques"))?;
        study.samples = samples.unwrap_or(if with_resilience { 100 } else { study.samples });
        study.search = search.unwrap_or(names.is_empty() || current.is_some());
        (study.tolerance, study.nominal) = (tolerance, nominal);
        (study.with_sizes, study.with_resilience) = (with_sizes, with_resilience);
        match sizing {
            None => rank(study, about, current, engine, watch),
            Some(_) if current.is_some() || with_sizes || with_resilience => Err(invalid(
                "`current`, `chunks` and `resilience` are for one number of workers, \
                 with no `deadline` or `weights`",
            )),
            Some(sizing) => {
                let second = study.size(engine, &sizing, watch)?;
                let first = Both { first: about, second: json!({"samples": study.draws()}) };
                Ok(Answer::with_page(
                    (study, sizing, Both { first, second }),
                    |it| to_json(&it.2),
                    |(study, sizing, both), _| Ok(pages::sizes(study, sizing, &both.second)),
                ))
            }
        }
    })
}

fn rank(
    study: Study,
    about: About,
    current: Option<String>,
    engine: &mut Engine,
    watch: &Watch,
) -> loopcast::Result<Answer> {
    let ranking = study.rank(engine, watch)?;
    let advice = study.advise(engine, &ranking)?;
    let current = current.map(|it| study.compare(engine, &advice, &it)).transpose()?;
    let (samples, notices) = (study.draws(), study.notices(&ranking)?);
    let first = Verdict { about, samples, advice, current, notices };
    Ok(Answer::with_page(
        (study, Both { first, second: ranking }),
        |it| to_json(&it.1),
        |(study, Both { first, second }), engine| {
            pages::ranking(study, engine, second, &first.advice, first.current.as_ref())
        },
    ))
}

#[pyfunction]
pub fn select(
    py: Python,
    job: Job,
    selector: &Selector,
    mut keys: Keys,
    costs: Costs,
) -> Result<Answer> {
    let (costs, selector) = (copied(py, costs)?, selector.clone());
    job.run(move |engine, watch| {
        let ((techniques, runtime), seed) = (selector.techniques_in(&mut keys)?, keys.seed()?);
        let (samples, tolerance, verify) =
            (keys.take("samples")?, keys.take("tolerance")?, keys.take("verify")?);
        let description = description(keys, costs, watch)?;
        let (mut study, about) = study(&description, seed, watch)?;
        (study.techniques, study.samples, study.tolerance) =
            (techniques, samples.unwrap_or(1), tolerance);
        let mut selection = study.select(&selector.0)?;
        if let Some(leaders @ 1..) = verify {
            study.verify(engine, &mut selection, leaders)?;
        } else {
            let outside = Some(selection.outside.join(", ")).filter(|it| !it.is_empty());
            let doubts = [
                outside.map(|it| format!("this scenario lies outside the training data in {it}")),
                selection.unseen.map(|key| format!("no feature of this scenario holds `{key}`")),
            ];
            for doubt in doubts.into_iter().flatten() {
                watch.warn(&format!("{doubt}; check the pick with `verify = 3`"));
            }
        }
        let mut second = selection.to_json(&study, runtime)?;
        second["notices"] = json!(selection.notices);
        Ok(Answer::of(Both { first: about, second }))
    })
}

#[pyfunction]
pub fn export_simgrid(
    py: Python,
    job: Job,
    out: PathBuf,
    mut keys: Keys,
    costs: Costs,
) -> Result<()> {
    let costs = copied(py, costs)?;
    job.run(move |_, watch| {
        let (seed, force) = (keys.seed()?, keys.flag("force")?);
        description(keys, costs, watch)?.load()?.write_simgrid(seed, out, force)
    })
}

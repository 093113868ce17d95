//! Agents for a real program, and experiments with them on simulated ones.

use std::path::PathBuf;

use loopcast::adapt::{Applications, StepTable, Summary};
use loopcast::{ChunkTime, Observer};
use pyo3::prelude::*;
use serde_json::json;

use crate::answer::Answer;
use crate::error::Result;
use crate::job::Job;
use crate::keys::Keys;
use crate::scenario::{Costs, copied, start_description};
use crate::selector::Selector;
use crate::techniques::named;

/// Its worker, its first task, the task after its last, its start and its end.
type Chunk = (u32, u32, u32, f64, f64);

#[pyclass(module = "loopcast._native")]
pub struct Agent(loopcast::Agent);

#[pymethods]
impl Agent {
    #[new]
    fn new(
        py: Python,
        techniques: Vec<String>,
        tasks: u32,
        workers: u32,
        kind: &str,
        seed: u64,
    ) -> Result<Self> {
        let techniques = named(&techniques, &[])?;
        Ok(Self(py.detach(|| {
            match kind {
                "default" => loopcast::Agent::new(&techniques, tasks, workers),
                "observer" => loopcast::Agent::observer(&techniques, tasks, workers),
                _ => loopcast::Agent::tabular(&techniques, kind, seed)
                    .map_err(|it| it.of_setting("kind")),
            }
        })?))
    }

    #[staticmethod]
    fn restore(py: Python, saved: &str) -> Result<Self> {
        Ok(Self(py.detach(|| loopcast::Agent::restore(saved))?))
    }

    fn save(&self) -> String {
        self.0.save()
    }

    fn pick(&self) -> String {
        self.0.pick().to_string()
    }

    fn report(&mut self, py: Python, seconds: f64, chunks: Option<Vec<Chunk>>) -> Result<()> {
        let chunk = |(worker, first, end, start_s, end_s)| {
            ChunkTime::new(worker, first..end, start_s..end_s)
        };
        Ok(py.detach(|| match chunks {
            Some(chunks) => {
                self.0.report_chunks(seconds, &Vec::from_iter(chunks.into_iter().map(chunk)))
            }
            None => self.0.report(seconds),
        })?)
    }

    fn expect_steps(&mut self, steps: u64) {
        self.0.expect_steps(steps);
    }

    fn expect_tasks(&mut self, py: Python, tasks: u32) -> Result<()> {
        Ok(py.detach(|| self.0.expect_tasks(tasks))?)
    }
}

#[pyfunction]
pub fn adapt(
    py: Python,
    job: Job,
    prior: Option<&Selector>,
    mut keys: Keys,
    costs: Costs,
) -> Result<Answer> {
    let (costs, prior) = (copied(py, costs)?, prior.cloned());
    job.run(move |engine, watch| {
        let file = keys.take::<PathBuf>("source")?.map(Applications::read).transpose()?;
        let mut all =
            file.unwrap_or_default().with_description(start_description(&mut keys, costs, watch)?);
        all = all.with_seed(keys.seed()?).only(keys.list("only")?);
        all = keys.texts("loops").iter().try_fold(all, |all, words| all.with_loop(words))?;
        all = keys.texts("phases").iter().try_fold(all, |all, words| all.with_phase(words))?;
        all = prior.into_iter().fold(all, |all, it| all.with_prior((*it.0).clone()));
        let (out, force, search) =
            (keys.take::<PathBuf>("out")?, keys.flag("force")?, keys.take("search")?);
        let mut experiments = keys
            .rest()
            .try_fold(all, |all, (key, texts)| match key.ends_with("_of") {
                true => all.with(&key, texts.join(";")),
                false => all.with_list(&key, texts),
            })?
            .experiments()?;
        let (mut table, mut standings) =
            (out.map(|it| StepTable::create(it, force)).transpose()?, Vec::new());
        for experiment in &mut experiments {
            experiment.notes().iter().for_each(|it| watch.note(it));
            search.map_or(Ok(()), |trials| experiment.search(trials, engine, watch))?;
            standings.push(experiment.run_with(engine, watch, |step| {
                table.as_mut().map_or(Ok(()), |it| it.add(step))
            })?);
        }
        table.map(StepTable::finish).transpose()?;
        Ok(Answer::of(match &standings[..] {
            [only] => json!(only),
            all => json!({"overview": Summary::of(all), "applications": all}),
        }))
    })
}

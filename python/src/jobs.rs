//! Jobs on a cluster.

use std::path::PathBuf;

use loopcast::jobs::{Log, LogOptions, Mark, Results, Simulation, Source};
use loopcast::pages;
use pyo3::prelude::*;

use crate::answer::{Answer, to_json};
use crate::error::Result;
use crate::job::{Job, Watch};
use crate::keys::Keys;

pub const MARKS: [(&str, Mark); 2] = [("point", Mark::Point), ("comma", Mark::Comma)];

/// All keys that are left must describe the jobs or the cluster.
pub fn simulation(mut keys: Keys, watch: &Watch) -> loopcast::Result<Simulation> {
    let mut options = LogOptions::default();
    (options.from, options.decimal) = (keys.take("since")?, keys.choice("decimal", &MARKS)?);
    let mut simulation = Simulation::new(match keys.take::<PathBuf>("log")? {
        Some(path) => Source::Log(Log::read(path, &options, watch)?.into()),
        None if keys.flag("published")? => Source::Published,
        None => Source::Generated,
    });
    (simulation.policies, simulation.seed, simulation.decimal) =
        (keys.list("policies")?, keys.seed()?, options.decimal);
    (simulation.target, simulation.design) = (keys.take("target")?, keys.take("design")?);
    keys.set("replications", &mut simulation.replications)?;
    for (key, texts) in keys.rest() {
        simulation.set(&key, texts.join(","))?;
    }
    Ok(simulation)
}

#[pyfunction]
pub fn jobs(job: Job, keys: Keys) -> Result<Answer> {
    job.run(move |_, watch| {
        let simulation = simulation(keys, watch)?;
        let results = simulation.run(watch)?;
        Ok(Answer::with_page(
            (simulation, results),
            |it: &(Simulation, Results)| to_json(&it.1),
            |(simulation, results), _| pages::jobs(simulation, results),
        ))
    })
}

//! Results as the self-contained HTML pages that the command's `--report` writes.

use crate::engine::Engine;
use crate::error::Result;
use crate::jobs::{Results, Simulation};
use crate::report;
use crate::report::study::settings::settings;
use crate::report::study::sizes::Comparison;
use crate::report::study::verdict::Verdict;
use crate::rsm::{Fit, StudyResults};
use crate::study::{Advice, Current, Ranking, Sizes, Sizing, Study};
use crate::train::Scores;

/// A study's ranking and advice, with pictures of some runs, which are simulated again for that.
pub fn ranking(
    study: &Study,
    engine: &mut Engine,
    ranking: &Ranking,
    advice: &Advice,
    current: Option<&Current>,
) -> Result<String> {
    let (notices, notes) = (study.notices(ranking)?, study.source.notes().to_vec());
    let (ranking, advice, current) = (ranking.clone(), advice.clone(), current.cloned());
    let verdict = Verdict { study, advice, current, notices, notes, ranking };
    Ok(verdict.page(engine, settings(&study.source))?.to_string())
}

/// A study's answer to a question about numbers of workers.
pub fn sizes(study: &Study, sizing: &Sizing, answer: &Sizes) -> String {
    let mut given = settings(&study.source);
    given.retain(|it| it.0 != "workers");
    Comparison { study, sizing, answer }.document(true, given).to_string()
}

/// A selector's scores on the dataset of this name.
pub fn scores(dataset: &str, scores: &Scores) -> String {
    report::evaluation::document(dataset, scores, true).to_string()
}

/// The results of simulating jobs, with Gantt and utilisation charts.
pub fn jobs(simulation: &Simulation, results: &Results) -> Result<String> {
    let summary = report::jobs::summary(simulation, results, None);
    Ok(report::jobs::page(summary, simulation, results)?.to_string())
}

/// A response surface, with contour, effect and residual plots.
pub fn fit(fit: &Fit) -> String {
    report::rsm::fit(fit, None, true).to_string()
}

/// The summary of a study of the job simulator.
pub fn surfaces(results: &StudyResults) -> String {
    report::rsm::study(results).to_string()
}

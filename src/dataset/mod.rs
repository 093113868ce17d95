//! Sweeps, and the Parquet datasets that they make.

mod backlog;
mod broad;
pub(crate) mod check;
pub(crate) mod csv;
mod drafts;
mod encode;
pub(crate) mod estimate;
mod factor;
pub(crate) mod folder;
mod grid;
mod halton;
pub(crate) mod manifest;
mod probes;
mod read;
mod repeated;
mod run;
mod shard;
mod sweep;
mod write;

use self::encode::{Parameters, Record};
pub(crate) use self::read::{Dataset, Example, Level};
pub(crate) use self::run::{Job, Observer, Summary};
pub(crate) use self::shard::Shard;
pub(crate) use self::sweep::Sweep;
use crate::engine::Run;
use crate::error::Result;
use crate::scenario::Scenario;
use crate::scenario::stats::Stats;
use crate::technique::Technique;

/// Which scenario of its sweep a scenario is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ids {
    pub scenario: u64,
    /// Scenarios of one group are never split between training and testing.
    pub group: u64,
    /// What the replications of a scenario have in common, and which of them it is.
    pub setting: u64,
    pub replication: u64,
}

/// What sweeps have in common whose groups of one number have the same loop, or nearly.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lineage {
    /// No text but the seed goes into a sweep of `broad`, so its id says it all.
    Broad,
    Grid(u64),
}

/// A scenario of a sweep.
pub(crate) struct Drawn {
    ids: Ids,
    pub scenario: Scenario,
    parameters: Parameters,
}

impl Drawn {
    fn into_records(drawn: Vec<Self>) -> impl Iterator<Item = (Record, Scenario)> {
        let stats = Stats::of_each(drawn.iter().map(|it| &it.scenario));
        drawn.into_iter().zip(stats).map(|(Self { ids, scenario, parameters }, stats)| {
            (Record { ids, parameters, stats }, scenario)
        })
    }

    /// A record for each scenario, and a run of each technique on each.
    fn into_runs(drawn: Vec<Self>, techniques: &[Technique]) -> (Vec<Record>, Vec<Run>) {
        let (mut records, mut runs) =
            (Vec::new(), Vec::with_capacity(drawn.len() * techniques.len()));
        for (record, scenario) in Self::into_records(drawn) {
            runs.extend(techniques.iter().map(|&technique| Run::new(&scenario, technique)));
            records.push(record);
        }
        (records, runs)
    }
}

/// Consecutive scenarios that are still to be drawn, on any thread.
pub(crate) struct Bundle<'a> {
    scenarios: u64,
    /// About the memory that their tables will take.
    pub bytes: u64,
    /// The sum of their [`size`]s.
    size: u64,
    pub draw: Box<dyn FnOnce() -> Result<Vec<Drawn>> + Send + 'a>,
}

/// Roughly in proportion to the portfolio's chunks: SS takes one for each task, and the tapering
/// techniques a few for each worker and halving.
fn size(tasks: u32, workers: u32) -> u64 {
    let (tasks, workers) = (f64::from(tasks), f64::from(workers));
    (tasks + 64.0 * workers * (tasks / workers).ln_1p()) as u64
}

/// Scenarios by number.
pub(crate) type Span = std::ops::Range<u64>;

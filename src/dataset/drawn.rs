//! A sweep's scenarios, before and after they are drawn.

use crate::engine::Run;
use crate::error::Result;
use crate::scenario::Scenario;
use crate::scenario::recipe::Network;
use crate::scenario::stats::Stats;
use crate::technique::Technique;

pub(super) const MOST_SCENARIOS: u64 = 1 << 40;

/// Consecutive scenarios, by number.
pub(crate) type Span = std::ops::Range<u64>;

pub(super) fn scenarios_in(spans: impl IntoIterator<Item = Span>) -> u64 {
    spans.into_iter().map(|span| span.end - span.start).sum()
}

/// A sweep's keys `group` and `replications`.
#[derive(Clone, Copy)]
pub(super) struct Repeats {
    pub group_size: u64,
    pub replications: u64,
}

/// Which scenario of its sweep a scenario is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ids {
    pub scenario: u64,
    /// Scenarios of one group are never split between training and testing.
    pub group: u64,
    /// The replications of a scenario have the same setting.
    pub setting: u64,
    pub replication: u64,
}

/// Sweeps of one lineage draw the same loop, or nearly, for groups of the same number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lineage {
    /// The loops of `broad` depend only on the seed, so the sweep's id identifies them.
    Broad,
    Grid(u64),
}

/// The keys whose values the rows repeat as text.
pub(super) const TEXT_KEYS: [&str; 13] = [
    "cost",
    "shape",
    "costs",
    "column",
    "cost_unit",
    "task_kind",
    "order",
    "speed",
    "platform",
    "master",
    "availability",
    "availability_file",
    "availability_cycle",
];

/// What the sweep said about a scenario.
pub(super) struct Parameters {
    /// For each of [`TEXT_KEYS`]; empty where the key is left out.
    pub texts: [String; TEXT_KEYS.len()],
    pub network: Network,
    /// The cells that the sweep's values took from its table of rows.
    pub cells: Vec<String>,
}

/// What the rows of one scenario have in common.
pub(super) struct Record {
    pub ids: Ids,
    pub parameters: Parameters,
    pub stats: Stats,
}

/// A scenario of a sweep.
pub(crate) struct Drawn {
    pub(super) ids: Ids,
    pub scenario: Scenario,
    pub(super) parameters: Parameters,
}

/// A record for each scenario, and a run of each technique on each.
pub(super) fn into_runs(drawn: Vec<Drawn>, techniques: &[Technique]) -> (Vec<Record>, Vec<Run>) {
    let stats = Stats::of_each(drawn.iter().map(|it| &it.scenario));
    let (mut records, mut runs) = (Vec::new(), Vec::with_capacity(drawn.len() * techniques.len()));
    for (Drawn { ids, scenario, parameters }, stats) in drawn.into_iter().zip(stats) {
        runs.extend(techniques.iter().map(|&technique| Run::new(&scenario, technique)));
        records.push(Record { ids, parameters, stats });
    }
    (records, runs)
}

/// Consecutive scenarios that are still to be drawn, on any thread.
pub(crate) struct Bundle<'a> {
    pub(super) scenarios: u64,
    /// About the memory that their tables will take.
    pub bytes: u64,
    /// The sum of their [`size`]s.
    pub(super) size: u64,
    pub draw: Box<dyn FnOnce() -> Result<Vec<Drawn>> + Send + 'a>,
}

/// Roughly in proportion to the portfolio's chunks: SS takes one for each task, and the tapering
/// techniques a few for each worker and halving.
pub(super) fn size(tasks: u32, workers: u32) -> u64 {
    let (tasks, workers) = (f64::from(tasks), f64::from(workers));
    (tasks + 64.0 * workers * (tasks / workers).ln_1p()) as u64
}

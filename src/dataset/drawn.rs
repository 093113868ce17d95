//! A sweep's scenarios, before and after they are drawn.

use super::extras::Extras;
use crate::engine::{Outcome, Run};
use crate::error::Result;
use crate::scenario::Scenario;
use crate::scenario::recipe::Network;
use crate::scenario::stats::Stats;
use crate::study::ranking::at_nominal;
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
    /// The loops of a built-in space depend only on the seed, so the sweep's id identifies them.
    Space,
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
    /// For each of the sweep's columns of drawn numbers.
    pub numbers: Vec<Option<f64>>,
    pub network: Network,
    /// The file of failures, if there is one.
    pub failures: String,
    pub price: Option<f64>,
    /// The cells that the sweep's values took from its table of rows.
    pub cells: Vec<String>,
}

/// What the rows of one scenario have in common.
pub(super) struct Record {
    pub ids: Ids,
    pub parameters: Parameters,
    pub stats: Stats,
    /// Whether its runs are followed by as many at the nominal availability.
    has_nominal_runs: bool,
}

/// What a row keeps of its run's outcome, in less memory. Extras that are not wanted mean nothing.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Measures {
    pub t_par: f64,
    pub chunks: u32,
    pub load_imbalance: f64,
    pub master_utilisation: f64,
    pub t_par_nominal: f64,
    pub finish_spread: f64,
    pub lost_flop: f64,
    pub repeated_flop: f64,
    /// Infinite if there is none.
    pub energy_j: f64,
}

/// A scenario, with the measures of each technique.
pub(super) type Finished = (Record, Vec<Measures>);

/// A scenario of a sweep.
pub(crate) struct Drawn {
    pub(super) ids: Ids,
    pub scenario: Scenario,
    pub(super) parameters: Parameters,
}

/// A record for each scenario, and the runs that its rows need.
pub(super) fn into_runs(
    mut drawn: Vec<Drawn>,
    techniques: &[Technique],
    extras: Extras,
) -> (Vec<Record>, Vec<Run>) {
    for Drawn { scenario, .. } in &mut drawn {
        if !extras.failures {
            (scenario.failures, scenario.recovery) = (None, None);
        }
        scenario.power.take_if(|_| !extras.energy);
    }
    let stats = Stats::of_each(drawn.iter().map(|it| &it.scenario));
    let (mut records, mut runs) = (Vec::new(), Vec::with_capacity(drawn.len() * techniques.len()));
    for (Drawn { ids, scenario, parameters }, stats) in drawn.into_iter().zip(stats) {
        let own = techniques.iter().map(|&technique| Run::new(&scenario, technique));
        runs.extend(
            own.map(|run| if extras.finish_spread { run.with_finish_spread() } else { run }),
        );
        let nominal = extras.flexibility.and_then(|it| at_nominal(&scenario, it.nominal));
        if let Some(nominal) = &nominal {
            runs.extend(techniques.iter().map(|&technique| Run::new(nominal, technique)));
        }
        records.push(Record { ids, parameters, stats, has_nominal_runs: nominal.is_some() });
    }
    (records, runs)
}

/// Puts the outcomes of those runs with their records. There are so many `techniques`.
pub(super) fn finish(
    records: Vec<Record>,
    outcomes: &[Outcome],
    techniques: usize,
) -> impl Iterator<Item = Finished> {
    let mut outcomes = outcomes.chunks(techniques);
    records.into_iter().map_while(move |record| {
        let own = outcomes.next()?;
        let nominal = if record.has_nominal_runs { outcomes.next()? } else { own };
        let measures = |(it, nominal): (&Outcome, &Outcome)| Measures {
            t_par: it.t_par,
            chunks: it.chunks,
            load_imbalance: it.load_imbalance,
            master_utilisation: it.master_utilisation,
            t_par_nominal: nominal.t_par,
            finish_spread: it.finish_spread.unwrap_or(0.0),
            lost_flop: it.lost_flop,
            repeated_flop: it.repeated_flop,
            energy_j: it.energy_j.unwrap_or(f64::INFINITY),
        };
        Some((record, own.iter().zip(nominal).map(measures).collect()))
    })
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

//! Reads a dataset back for training, a scenario at a time and in little memory.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};

use super::drawn::Ids;
use super::part::{FINISHED, REMEDY, batches, columns, integers, reals, texts};
use super::read::Dataset;
use crate::error::{Result, refuse};
use crate::observer::Observer;
use crate::scenario::stats::Stats;
use crate::selector::FeatureSet;
use crate::technique::Technique;

const IDS: [&str; 6] = ["scenario", "group_id", "setting_id", "replication", "tasks", "workers"];

/// One scenario, with the τ of each of the dataset's techniques.
#[derive(Debug, Clone)]
pub(crate) struct Example {
    pub sweep: u64,
    pub ids: Ids,
    pub stats: Stats,
    /// Infinite for an unfinished run.
    pub tau: Vec<f64>,
    /// Its value in the further column that was asked for.
    pub level: Option<Level>,
}

#[derive(Debug, Clone, PartialEq, PartialOrd)]
pub(crate) enum Level {
    Number(f64),
    Text(String),
}

impl Dataset {
    /// The features to train on: the set with failures if any of its sweeps has those.
    pub fn feature_set(&self) -> Result<FeatureSet> {
        let mut first = 0;
        for (_, count) in &self.sources {
            if columns(&self.files[first])?.iter().any(|it| it == FINISHED) {
                return Ok(FeatureSet::Failures1);
            }
            first += count;
        }
        Ok(FeatureSet::default())
    }

    /// Calls `visit` once for each scenario, with its value in the column `factor`. Returns how many
    /// repeated scenarios were passed over.
    pub(crate) fn scan(
        &self,
        factor: Option<&str>,
        observer: &dyn Observer,
        mut visit: impl FnMut(Example) -> Result<()>,
    ) -> Result<u64> {
        let statistics = Stats::COLUMNS.iter().chain(Stats::FAILURE_COLUMNS).map(|it| it.0);
        let wanted: Vec<&str> = statistics
            .chain(IDS)
            .chain(["tau", "technique", "sweep_id", FINISHED])
            .chain(factor)
            .collect();
        let (mut gatherer, mut files) = (Gatherer::default(), self.files.iter());
        observer.begin("reading", self.files.len() as u64);
        for (name, count) in &self.sources {
            for file in files.by_ref().take(*count) {
                let add = |batch: &_| gatherer.add(batch, &self.techniques, factor, &mut visit);
                batches(file, |it| wanted.contains(&it), add)?;
                observer.step(1)?;
            }
            if let Some(Example { ids, tau, .. }) =
                gatherer.unfinished.values().min_by_key(|it| it.ids)
            {
                let lacks = self.techniques[tau.iter().position(|tau| tau.is_nan()).unwrap_or(0)];
                let scenario = ids.scenario;
                refuse!(
                    "{name}: scenario {scenario} has no row for {lacks}; each needs every technique"
                );
            }
        }
        Ok(gatherer.repeats)
    }
}

/// Puts scenarios together from their rows, in whatever order those come.
#[derive(Default)]
struct Gatherer {
    /// By a technique's name, its place if it is wanted.
    places: HashMap<String, Option<usize>>,
    /// By sweep, replication and setting. A τ that is still to come is NaN.
    unfinished: HashMap<(u64, u64, u64), Example>,
    /// The same keys, with a bit for each of 64 settings.
    finished: HashMap<(u64, u64, u64), u64>,
    repeats: u64,
}

impl Gatherer {
    fn add(
        &mut self,
        batch: &RecordBatch,
        techniques: &[Technique],
        factor: Option<&str>,
        visit: &mut impl FnMut(Example) -> Result<()>,
    ) -> Result<()> {
        let ids = IDS.iter().map(|name| integers(batch, name)).collect::<Result<Vec<_>>>()?;
        let has_failures = batch.column_by_name(FINISHED).is_some();
        let finished = has_failures.then(|| integers(batch, FINISHED)).transpose()?;
        let optional = batch.column_by_name("tau").and_then(|it| it.as_primitive_opt());
        let taus = optional.filter(|_| has_failures).map_or_else(|| reals(batch, "tau"), Ok)?;
        let (names, risks) = (texts(batch, "technique")?, Stats::FAILURE_COLUMNS.iter());
        let fields = Stats::COLUMNS.iter().chain(risks.filter(|_| has_failures));
        let sweeps = texts(batch, "sweep_id")?;
        let statistics = fields.clone().map(|it| reals(batch, it.0));
        let statistics = statistics.collect::<Result<Vec<_>>>()?;
        for (row, name) in names.iter().flatten().enumerate() {
            if !self.places.contains_key(name) {
                // A formula is known only by its name here, and another tool may have respelt the others.
                let spelt = techniques.iter().position(|it| it.to_string() == name);
                let parsed = || techniques.binary_search(&name.parse().ok()?).ok();
                self.places.insert(name.to_owned(), spelt.or_else(parsed));
            }
            let Some(place) = self.places[name] else { continue };
            let [scenario, group, setting, replication, tasks, workers] =
                std::array::from_fn(|at| ids[at].value(row) as u64);
            let checked = |name: &str, value: f64| match value {
                0.0..=f64::MAX if value > 0.0 || name != "tau" => Ok(value),
                _ => refuse!("scenario {scenario} has {name} = {value}; mend or remove its rows"),
            };
            let Ok(sweep) = u64::from_str_radix(sweeps.value(row), 16) else {
                refuse!("scenario {scenario} has a sweep_id that is not hexadecimal; {REMEDY}");
            };
            let mut entry = match self.unfinished.entry((sweep, replication, setting)) {
                Entry::Occupied(entry) => entry,
                Entry::Vacant(entry) => {
                    let mut stats =
                        Stats { tasks: tasks as u32, workers: workers as u32, ..Stats::default() };
                    for ((name, field), values) in fields.clone().zip(&statistics) {
                        *field(&mut stats) = checked(name, values.value(row))?;
                    }
                    let level = factor.map(|name| level(batch, name, row)).transpose()?;
                    let ids = Ids { scenario, group, setting, replication };
                    let tau = vec![f64::NAN; techniques.len()];
                    entry.insert_entry(Example { sweep, ids, stats, tau, level })
                }
            };
            entry.get_mut().tau[place] = match finished.map(|it| it.value(row)) {
                Some(0) => f64::INFINITY,
                _ => checked("tau", if taus.is_null(row) { f64::NAN } else { taus.value(row) })?,
            };
            if !entry.get().tau.iter().rev().any(|tau| tau.is_nan()) {
                let (example, bit) = (entry.remove(), 1 << (setting % 64));
                let bits = self.finished.entry((sweep, replication, setting / 64)).or_default();
                match std::mem::replace(bits, *bits | bit) & bit {
                    0 => visit(example)?,
                    _ => self.repeats += 1,
                }
            }
        }
        Ok(())
    }
}

fn level(batch: &RecordBatch, name: &str, row: usize) -> Result<Level> {
    let integer = |_| integers(batch, name).map(|it| Level::Number(it.value(row) as f64));
    let text = |_| texts(batch, name).map(|it| Level::Text(it.value(row).to_owned()));
    reals(batch, name).map(|it| Level::Number(it.value(row))).or_else(integer).or_else(text)
}

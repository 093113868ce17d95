//! Reads datasets back a scenario at a time, in little memory.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::path::{Path, PathBuf};

use arrow_array::{Array, Float64Array, Int64Array, RecordBatch, StringArray};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};

use super::encode::FORMAT_KEY;
use super::folder::{self, Folder};
use super::manifest::{self, Manifest};
use super::{Ids, Lineage};
use crate::error::{Error, Result, refuse};
use crate::scenario::stats::Stats;
use crate::technique::Technique;

const MEND: &str = "copy the dataset again, or run its sweep again";
const IDS: [&str; 6] = ["scenario", "group_id", "setting_id", "replication", "tasks", "workers"];

/// One scenario, with the τ of each of the dataset's techniques.
#[derive(Debug, Clone)]
pub(crate) struct Example {
    pub sweep: u64,
    pub ids: Ids,
    pub stats: Stats,
    pub tau: Vec<f64>,
    /// Its value in the further column that was asked for.
    pub level: Option<Level>,
}

#[derive(Debug, Clone, PartialEq, PartialOrd)]
pub(crate) enum Level {
    Number(f64),
    Text(String),
}

/// Sweeps' folders, or Parquet files with their columns that another tool has saved.
pub(crate) struct Dataset {
    /// How messages name it.
    pub name: String,
    /// Those that every source has.
    pub techniques: Vec<Technique>,
    pub notes: Vec<String>,
    /// By a sweep's id, as far as manifests tell.
    pub lineages: HashMap<u64, Lineage>,
    pub may_mix_sweeps: bool,
    pub(super) files: Vec<PathBuf>,
    /// The name of each source, and how many of the files are its.
    sources: Vec<(String, usize)>,
}

impl Dataset {
    /// Checks the parts of each folder against its manifest, and the manifests against each other.
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let names: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
        let (mut files, mut sources, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        let (mut manifests, mut sets) = (Vec::<(&String, Manifest)>::new(), Vec::new());
        for (path, name) in paths.iter().zip(&names) {
            let own: Vec<PathBuf> = if path.join(manifest::FILE).exists() {
                let manifest = whole_manifest(path, &mut notes)?;
                for (other, known) in &manifests {
                    if let Some(why) = manifest.other_rules(known) {
                        refuse!(
                            "{name} cannot be mixed with {other}: {why}; sweep the older one again"
                        );
                    }
                }
                sets.push(manifest.techniques.iter().copied().collect());
                let own = manifest.parts.iter().map(|part| path.join(part.file())).collect();
                manifests.push((name, manifest));
                own
            } else {
                let own = loose_files(path)?;
                sets.push(techniques_in(&own)?);
                own
            };
            if own.is_empty() || sets.last().is_some_and(BTreeSet::is_empty) {
                refuse!("{name} holds no rows of a dataset; make one with `loopcast sweep`");
            }
            sources.push((name.clone(), own.len()));
            files.extend(own);
        }
        let in_all = |technique: &Technique| sets.iter().all(|set| set.contains(technique));
        let techniques: Vec<Technique> = sets[0].iter().copied().filter(in_all).collect();
        if techniques.is_empty() {
            refuse!(
                "{} have no technique in common; sweep them under the same ones",
                names.join(" and ")
            );
        } else if sets.iter().any(|set| set.len() > techniques.len()) {
            notes.push(format!(
                "only the {} techniques that all the datasets have are used",
                techniques.len()
            ));
        }
        let lineage =
            |it: &Manifest| Some((u64::from_str_radix(&it.sweep_id, 16).ok()?, it.lineage()?));
        let lineages = manifests.iter().filter_map(|it| lineage(&it.1)).collect();
        let may_mix_sweeps = paths.len() > 1 || manifests.is_empty();
        Ok(Self {
            name: names.join(", "),
            techniques,
            notes,
            lineages,
            may_mix_sweeps,
            files,
            sources,
        })
    }

    /// Shows `visit` each scenario once, with its value in the column `factor`. Returns how many
    /// repeated scenarios were passed over.
    pub fn scan(
        &self,
        factor: Option<&str>,
        progress: &dyn Fn(f64),
        mut visit: impl FnMut(Example) -> Result<()>,
    ) -> Result<u64> {
        let statistics = Stats::COLUMNS.iter().map(|it| it.0);
        let wanted: Vec<&str> =
            statistics.chain(IDS).chain(["tau", "technique", "sweep_id"]).chain(factor).collect();
        let (mut seen, mut repeats) = (HashMap::<(u64, u64, u64), u64>::new(), 0);
        let mut once = |example: Example| {
            let Ids { setting, replication, .. } = example.ids;
            let bits = seen.entry((example.sweep, replication, setting / 64)).or_default();
            let is_new = std::mem::replace(bits, *bits | 1 << (setting % 64)) != *bits;
            repeats += u64::from(!is_new);
            if is_new { visit(example) } else { Ok(()) }
        };
        let mut files = self.files.iter().enumerate();
        for (name, count) in &self.sources {
            let mut gatherer = Gatherer::new(&self.techniques, factor);
            for (at, file) in files.by_ref().take(*count) {
                progress(at as f64 / self.files.len() as f64);
                batches(file, Some(&wanted), |batch| gatherer.add(batch, &mut once))?;
            }
            gatherer.finish().map_err(|error| error.at(name))?;
        }
        Ok(repeats)
    }
}

fn whole_manifest(path: &Path, notes: &mut Vec<String>) -> Result<Manifest> {
    let folder = Folder::open(path)?;
    if let Some(fault) = folder.damaged(|_| true)?.into_iter().chain(folder.surplus()).next() {
        return Err(fault.into_error(path));
    }
    let (done, all) = (folder.scenarios_done(), folder.manifest.scenarios);
    if done < all {
        notes.push(format!(
            "{} has only {done} of its {all} scenarios; run its sweep again, without --force, to finish it",
            path.display()
        ));
    }
    Ok(folder.manifest)
}

fn loose_files(path: &Path) -> Result<Vec<PathBuf>> {
    if path.is_file() {
        return Ok(vec![path.to_owned()]);
    }
    let names = folder::names(path)?.into_iter().filter(|name| folder::is_table_file(name));
    Ok(names.map(|name| path.join(name)).collect())
}

fn techniques_in(files: &[PathBuf]) -> Result<BTreeSet<Technique>> {
    let mut names = HashMap::new();
    for file in files {
        batches(file, Some(&["technique"]), |batch| {
            for name in texts(batch, "technique")?.iter().flatten() {
                if !names.contains_key(name) {
                    names.insert(name.to_owned(), name.parse::<Technique>()?);
                }
            }
            Ok(())
        })?;
    }
    Ok(names.into_values().collect())
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::input(format!("truncated or not Parquet: {cause}; {MEND}"))
}

pub(super) fn open(path: &Path) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    let file = File::open(path).map_err(|cause| Error::input(cause.to_string()))?;
    // Other tools note their own types for text, which plain Parquet types spare us.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let builder =
        ParquetRecordBatchReaderBuilder::try_new_with_options(file, options).map_err(damaged)?;
    let mut notes = builder.metadata().file_metadata().key_value_metadata().into_iter().flatten();
    let format = notes.find(|note| note.key == FORMAT_KEY).and_then(|note| note.value.as_ref());
    if let Some(format) = format.filter(|format| format.parse() != Ok(manifest::FORMAT.version())) {
        refuse!(
            "it has format {format}, and this release reads {}; use a newer loopcast",
            manifest::FORMAT.version()
        );
    }
    Ok(builder)
}

/// Shows `visit` a file's rows, with the `wanted` columns or all. Bad input gets the file's name.
pub(super) fn batches(
    path: &Path,
    wanted: Option<&[&str]>,
    mut visit: impl FnMut(&RecordBatch) -> Result<()>,
) -> Result<()> {
    let mut read = || {
        let builder = open(path)?;
        let mask = wanted.map_or(ProjectionMask::all(), |names| {
            ProjectionMask::columns(builder.parquet_schema(), names.iter().copied())
        });
        let mut reader = builder.with_projection(mask).build().map_err(damaged)?;
        reader.try_for_each(|batch| visit(&batch.map_err(damaged)?))
    };
    read().map_err(|error| if error.is_bad_input() { error.at(path.display()) } else { error })
}

/// Puts scenarios together from their rows, in whatever order those come.
struct Gatherer<'a> {
    techniques: &'a [Technique],
    factor: Option<&'a str>,
    /// By a technique's name, its place if it is wanted.
    places: HashMap<String, Option<usize>>,
    /// By sweep, setting and replication. A τ that is still to come is NaN.
    unfinished: HashMap<(u64, u64, u64), Example>,
}

impl<'a> Gatherer<'a> {
    fn new(techniques: &'a [Technique], factor: Option<&'a str>) -> Self {
        Self { techniques, factor, places: HashMap::new(), unfinished: HashMap::new() }
    }

    fn add(
        &mut self,
        batch: &RecordBatch,
        visit: &mut impl FnMut(Example) -> Result<()>,
    ) -> Result<()> {
        let ids = IDS.iter().map(|name| integers(batch, name)).collect::<Result<Vec<_>>>()?;
        let (taus, names, sweeps) =
            (reals(batch, "tau")?, texts(batch, "technique")?, texts(batch, "sweep_id")?);
        let statistics =
            Stats::COLUMNS.iter().map(|it| reals(batch, it.0)).collect::<Result<Vec<_>>>()?;
        for row in 0..batch.num_rows() {
            let name = names.value(row);
            if !self.places.contains_key(name) {
                self.places
                    .insert(name.to_owned(), self.techniques.binary_search(&name.parse()?).ok());
            }
            let Some(place) = self.places[name] else { continue };
            let [scenario, group, setting, replication, tasks, workers] =
                std::array::from_fn(|at| ids[at].value(row) as u64);
            let checked = |name: &str, value: f64| match value {
                value if value.is_finite() && value >= 0.0 && (value > 0.0 || name != "tau") => {
                    Ok(value)
                }
                value => {
                    refuse!("scenario {scenario} has {name} = {value}; mend or remove its rows")
                }
            };
            let Ok(sweep) = u64::from_str_radix(sweeps.value(row), 16) else {
                refuse!("scenario {scenario} has a sweep_id that is not hexadecimal; {MEND}");
            };
            let key = (sweep, setting, replication);
            if !self.unfinished.contains_key(&key) {
                let mut stats =
                    Stats { tasks: tasks as u32, workers: workers as u32, ..Stats::default() };
                for ((name, field), values) in Stats::COLUMNS.iter().zip(&statistics) {
                    *field(&mut stats) = checked(name, values.value(row))?;
                }
                let level = self.factor.map(|name| level(batch, name, row)).transpose()?;
                let (ids, tau) = (
                    Ids { scenario, group, setting, replication },
                    vec![f64::NAN; self.techniques.len()],
                );
                self.unfinished.insert(key, Example { sweep, ids, stats, tau, level });
            }
            let tau = &mut self.unfinished.get_mut(&key).expect("it was just put there").tau;
            tau[place] = checked("tau", taus.value(row))?;
            if !tau.iter().rev().any(|tau| tau.is_nan()) {
                self.unfinished.remove(&key).map(&mut *visit).transpose()?;
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<()> {
        let Some(example) = self.unfinished.values().min_by_key(|it| it.ids) else { return Ok(()) };
        let lacks = example
            .tau
            .iter()
            .position(|tau| tau.is_nan())
            .map_or(self.techniques[0], |at| self.techniques[at]);
        refuse!(
            "scenario {} has no row for {lacks}; each needs every technique",
            example.ids.scenario
        )
    }
}

fn level(batch: &RecordBatch, name: &str, row: usize) -> Result<Level> {
    let integer = |_| integers(batch, name).map(|it| Level::Number(it.value(row) as f64));
    let text = |_| texts(batch, name).map(|it| Level::Text(it.value(row).to_owned()));
    reals(batch, name).map(|it| Level::Number(it.value(row))).or_else(integer).or_else(text)
}

fn integers<'a>(batch: &'a RecordBatch, name: &str) -> Result<&'a Int64Array> {
    column(batch, name, "64-bit integers")
}

fn reals<'a>(batch: &'a RecordBatch, name: &str) -> Result<&'a Float64Array> {
    column(batch, name, "64-bit floats")
}

fn texts<'a>(batch: &'a RecordBatch, name: &str) -> Result<&'a StringArray> {
    column(batch, name, "text")
}

fn column<'a, T: Array + 'static>(batch: &'a RecordBatch, name: &str, kind: &str) -> Result<&'a T> {
    let Some(column) = batch.column_by_name(name) else {
        refuse!("the column {name} is missing; keep every column that `loopcast sweep` writes");
    };
    match column.as_any().downcast_ref() {
        Some(values) if column.null_count() == 0 => Ok(values),
        _ => refuse!("the column {name} must hold {kind}, with none missing"),
    }
}

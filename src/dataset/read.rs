//! Opens datasets, and reads them back a scenario at a time, in little memory.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;

use super::drawn::{Ids, Lineage};
use super::folder::Folder;
use super::manifest::{self, Manifest};
use super::part::{REMEDY, batches, integers, reals, texts};
use super::sweep::Sweep;
use crate::error::{Result, refuse};
use crate::files::parquet::table_files;
use crate::observer::Observer;
use crate::scenario::random::Seed;
use crate::scenario::stats::Stats;
use crate::technique::Technique;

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

/// The rows of one or more sweeps: one for each scenario and technique.
#[derive(Debug, Clone)]
pub struct Dataset {
    /// How messages name it.
    pub(crate) name: String,
    pub(crate) techniques: Vec<Technique>,
    pub(crate) notes: Vec<String>,
    /// By a sweep's id, for the sources that have a manifest.
    pub(crate) lineages: HashMap<u64, Lineage>,
    pub(crate) may_mix_sweeps: bool,
    /// At least one.
    pub(super) files: Vec<PathBuf>,
    /// The name of each source, and how many of the files are its.
    sources: Vec<(String, usize)>,
}

impl Dataset {
    /// Opens a sweep's folder and checks its parts. A Parquet file that another tool has saved with
    /// the same columns will do too, and so will a folder of such files.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_all(&[path])
    }

    /// Opens several as one. They must have been simulated by the same rules.
    pub fn open_all(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let names: Vec<String> = paths.iter().map(|it| it.as_ref().display().to_string()).collect();
        let (mut files, mut sources, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        let (mut manifests, mut sets) = (Vec::<(&String, Manifest)>::new(), Vec::new());
        for (path, name) in paths.iter().map(AsRef::as_ref).zip(&names) {
            let own: Vec<PathBuf> = if path.join(manifest::FILE).exists() {
                let manifest = checked_manifest(path, &mut notes)?;
                let clash =
                    manifests.iter().find_map(|it| Some((it.0, manifest.other_rules(&it.1)?)));
                if let Some((other, why)) = clash {
                    refuse!(
                        "{name} cannot be mixed with {other}: {why}; sweep the older one again"
                    );
                }
                sets.push(manifest.techniques.iter().copied().collect());
                let own = manifest.parts.iter().map(|part| path.join(part.file())).collect();
                manifests.push((name, manifest));
                own
            } else {
                let own = table_files(path)?;
                sets.push(techniques_in(&own)?);
                own
            };
            if own.is_empty() || sets.last().is_some_and(BTreeSet::is_empty) {
                refuse!("{name} holds no rows of a dataset; make one with `loopcast sweep`");
            }
            sources.push((name.clone(), own.len()));
            files.extend(own);
        }
        let Some(first) = sets.first() else { refuse!("no dataset is named; name at least one") };
        let in_all = |technique: &Technique| sets.iter().all(|set| set.contains(technique));
        let techniques: Vec<Technique> = first.iter().copied().filter(in_all).collect();
        let (common, listed) = (techniques.len(), names.join(" and "));
        if common == 0 {
            refuse!("{listed} have no technique in common; sweep them under the same ones");
        } else if sets.iter().any(|set| set.len() > common) {
            notes.push(format!("only the {common} techniques that all the datasets have are used"));
        }
        let lineages = manifests.iter().filter_map(|(_, it)| {
            u64::from_str_radix(&it.sweep_id, 16).ok().zip(Sweep::lineage(&it.sweep, Seed(it.seed)))
        });
        let (name, lineages) = (names.join(", "), lineages.collect());
        let may_mix_sweeps = paths.len() > 1 || manifests.is_empty();
        Ok(Self { name, techniques, notes, lineages, may_mix_sweeps, files, sources })
    }

    /// The techniques that all its sources have.
    pub fn techniques(&self) -> &[Technique] {
        &self.techniques
    }

    /// What a user should know, such as that a sweep is unfinished.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Its Parquet files, in the order of the rows.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Calls `visit` once for each scenario, with its value in the column `factor`. Returns how many
    /// repeated scenarios were passed over.
    pub(crate) fn scan(
        &self,
        factor: Option<&str>,
        observer: &dyn Observer,
        mut visit: impl FnMut(Example) -> Result<()>,
    ) -> Result<u64> {
        let statistics = Stats::COLUMNS.iter().map(|it| it.0);
        let wanted: Vec<&str> =
            statistics.chain(IDS).chain(["tau", "technique", "sweep_id"]).chain(factor).collect();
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

fn checked_manifest(path: &Path, notes: &mut Vec<String>) -> Result<Manifest> {
    let folder = Folder::open(path)?;
    if let Some(fault) = folder.damaged(|_| true, &())?.into_iter().chain(folder.surplus()).next() {
        return Err(fault.into_error(path));
    }
    let (done, all) = (folder.scenarios(), folder.manifest.scenarios);
    if done < all {
        notes.push(format!(
            "{} has only {done} of its {all} scenarios; run its sweep again, without `force`, to finish it",
            path.display()
        ));
    }
    Ok(folder.manifest)
}

fn techniques_in(files: &[PathBuf]) -> Result<BTreeSet<Technique>> {
    let mut names = HashMap::new();
    for file in files {
        let add = |batch: &RecordBatch| {
            for name in texts(batch, "technique")?.iter().flatten() {
                if !names.contains_key(name) {
                    names.insert(name.to_owned(), name.parse::<Technique>()?);
                }
            }
            Ok(())
        };
        batches(file, |name| name == "technique", add)?;
    }
    Ok(names.into_values().collect())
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
        let (taus, names) = (reals(batch, "tau")?, texts(batch, "technique")?);
        let sweeps = texts(batch, "sweep_id")?;
        let statistics = Stats::COLUMNS.iter().map(|it| reals(batch, it.0));
        let statistics = statistics.collect::<Result<Vec<_>>>()?;
        for (row, name) in names.iter().flatten().enumerate() {
            if !self.places.contains_key(name) {
                self.places.insert(name.to_owned(), techniques.binary_search(&name.parse()?).ok());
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
                    for ((name, field), values) in Stats::COLUMNS.iter().zip(&statistics) {
                        *field(&mut stats) = checked(name, values.value(row))?;
                    }
                    let level = factor.map(|name| level(batch, name, row)).transpose()?;
                    let ids = Ids { scenario, group, setting, replication };
                    let tau = vec![f64::NAN; techniques.len()];
                    entry.insert_entry(Example { sweep, ids, stats, tau, level })
                }
            };
            entry.get_mut().tau[place] = checked("tau", taus.value(row))?;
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

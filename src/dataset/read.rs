//! Opens datasets, and checks that they can be used together.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;

use super::drawn::Lineage;
use super::folder::Folder;
use super::manifest::{self, Manifest};
use super::part::{FORMULA, batches, texts};
use super::sweep::Sweep;
use crate::error::{Result, refuse};
use crate::files::parquet::table_files;
use crate::scenario::random::Seed;
use crate::technique::{Technique, check_names};

/// The rows of one or more sweeps: one for each scenario and technique.
#[derive(Debug, Clone)]
pub struct Dataset {
    /// How messages name it.
    #[cfg_attr(not(feature = "train"), expect(dead_code))]
    pub(crate) name: String,
    pub(crate) techniques: Vec<Technique>,
    pub(crate) notes: Vec<String>,
    /// By a sweep's id, for the sources that have a manifest.
    #[cfg_attr(not(feature = "train"), expect(dead_code))]
    pub(crate) lineages: HashMap<u64, Lineage>,
    #[cfg_attr(not(feature = "train"), expect(dead_code))]
    pub(crate) may_mix_sweeps: bool,
    /// At least one.
    pub(super) files: Vec<PathBuf>,
    /// The name of each source, and how many of the files are its.
    #[cfg_attr(not(feature = "train"), expect(dead_code))]
    pub(super) sources: Vec<(String, usize)>,
    /// The sources that have a manifest.
    #[cfg_attr(not(feature = "train"), expect(dead_code))]
    pub(super) folders: Vec<PathBuf>,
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
        check_names(&Vec::from_iter(sets.iter().flatten().copied()))?;
        let in_all = |technique: &Technique| sets.iter().all(|set| set.contains(technique));
        let techniques: Vec<Technique> = first.iter().copied().filter(in_all).collect();
        let (common, listed) = (techniques.len(), names.join(" and "));
        if common == 0 {
            refuse!("{listed} have no technique in common; sweep them under the same ones");
        } else if sets.iter().any(|set| set.len() > common) {
            notes.push(format!("only the {common} techniques that all the datasets have are used"));
        }
        let lineages = manifests.iter().flat_map(|it| it.1.sweeps()).filter_map(|it| {
            u64::from_str_radix(&it.sweep_id, 16).ok().zip(Sweep::lineage(&it.sweep, Seed(it.seed)))
        });
        let (name, lineages) = (names.join(", "), lineages.collect());
        let may_mix_sweeps =
            paths.len() > 1 || manifests.first().is_none_or(|it| it.1.sweeps().len() > 1);
        let folders = manifests.iter().map(|it| it.0.into()).collect();
        Ok(Self { name, techniques, notes, lineages, may_mix_sweeps, files, sources, folders })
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
}

fn checked_manifest(path: &Path, notes: &mut Vec<String>) -> Result<Manifest> {
    let folder = Folder::open_sound(path)?;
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
    let mut found = BTreeSet::new();
    for file in files {
        let add = |batch: &RecordBatch| {
            let formulas = batch.column_by_name(FORMULA).and_then(|it| it.as_string_opt::<i32>());
            let formula = |row| formulas.map_or("", |it| it.value(row));
            let names = texts(batch, "technique")?.iter().flatten().enumerate();
            for pair in HashSet::<_>::from_iter(names.map(|(row, name)| (name, formula(row)))) {
                found.insert(match pair {
                    (name, "") => name.parse()?,
                    (name, formula) => format!("{name}={formula}").parse()?,
                });
            }
            Ok(())
        };
        batches(file, |name| name == "technique" || name == FORMULA, add)?;
    }
    Ok(found)
}

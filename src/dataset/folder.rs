//! What a dataset's folder holds, and what is wrong with it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Serialize, Serializer};

use super::drawn::{Span, scenarios_in};
use super::manifest::{FORMAT, Manifest, Part, Receipt};
use super::part;
use super::sweep::Sweep;
use crate::disk::stored;
use crate::error::{Error, ErrorKind, Result, refuse};
use crate::files::output::names_in;
use crate::files::parquet::is_table_file;
use crate::observer::Observer;
use crate::technique::formulas;

/// A folder that a sweep has written, which may be unfinished or damaged. It serialises as
/// `loopcast dataset info --json` prints it.
pub struct Folder {
    pub(super) path: PathBuf,
    /// With what the receipts add, and only the parts whose files are there, in order.
    pub(crate) manifest: Manifest,
    pub(super) receipts: Vec<String>,
    /// Parquet files that neither the manifest nor a receipt lists.
    strays: Vec<String>,
}

/// Something that is wrong with a [`Folder`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "fault", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's line explains its fields")]
pub enum Fault {
    /// No part has the scenarios from `first` to `last`.
    Missing { first: u64, last: u64 },
    /// The part `file` is not as it was written, and `cause` says how.
    Damaged { file: String, cause: String },
    /// `file` repeats rows of `other`.
    Duplicate { file: String, other: String },
    /// `file` is Parquet, but the sweep did not write it.
    Stray { file: String },
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing { first, last } => write!(f, "scenarios {first} to {last} are missing"),
            Self::Damaged { file, cause } => write!(f, "{file} is damaged: {cause}"),
            Self::Duplicate { file, other } => {
                write!(f, "{file} is a duplicate of rows in {other}")
            }
            Self::Stray { file } => write!(f, "{file} is not a part that the sweep has recorded"),
        }
    }
}

impl Fault {
    /// What to do about it.
    pub fn mend(&self) -> &'static str {
        match self {
            Self::Missing { .. } | Self::Damaged { .. } => {
                "run the same sweep command again, without `force`, which redoes only what is needed"
            }
            _ => {
                "move that file out of the folder, and run the same sweep command again, without `force`"
            }
        }
    }

    pub(super) fn into_error(self, folder: &Path) -> Error {
        Error::new(ErrorKind::Damaged, format!("{self}; {}", self.mend())).in_file(folder)
    }
}

impl Folder {
    /// Reads the manifest and lists the parts, but does not read those.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        // A receipt is written before its part, so a later listing has one for each part listed.
        let mut files = names_in(path)?;
        let is_receipt = |name: &String| name.starts_with("_part-") && name.ends_with(".json");
        let receipts: Vec<String> = names_in(path)?.into_iter().filter(is_receipt).collect();
        let read = |name| match stored::read_json::<Receipt>(&path.join(name), &FORMAT, "") {
            // A receipt that is damaged or gone leaves its part a stray.
            Err(error) if error.kind() != ErrorKind::NewerFormat => None,
            read => Some(read),
        };
        let recorded: Vec<Receipt> = receipts.iter().filter_map(read).collect::<Result<_>>()?;
        let mut manifest = Manifest::read(path)?;
        for receipt in recorded.into_iter().filter(|it| !it.part.scenarios.is_empty()) {
            manifest.devices.extend(receipt.devices);
            manifest.parts.push(receipt.part);
        }
        let by_span = |part: Part| ((part.scenarios.start, part.scenarios.end), part);
        let parts: BTreeMap<_, _> = manifest.parts.into_iter().map(by_span).collect();
        manifest.parts = parts.into_values().filter(|part| files.remove(&part.file())).collect();
        manifest.scenarios =
            manifest.parts.iter().map(|it| it.scenarios.end).fold(manifest.scenarios, u64::max);
        let strays = files.into_iter().filter(|name| is_table_file(name)).collect();
        Ok(Self { path: path.to_owned(), manifest, receipts, strays })
    }

    /// How many scenarios its parts hold.
    pub fn scenarios(&self) -> u64 {
        self.manifest.scenarios - scenarios_in(self.gaps(0..self.manifest.scenarios))
    }

    /// The sweep that made it. `inputs` is the folder that its paths start from, if that has moved.
    pub fn sweep(&self, inputs: Option<&Path>) -> Result<Sweep> {
        if !self.manifest.sources.is_empty() {
            refuse!(
                "{} is merged from several sweeps; open one of their folders",
                self.path.display()
            );
        }
        self.sweep_of(&self.manifest, inputs)
    }

    /// One of its sweeps, under its own techniques.
    pub(super) fn sweep_of(&self, source: &Manifest, inputs: Option<&Path>) -> Result<Sweep> {
        let Manifest { sweep, seed, scenarios, inputs_folder, .. } = source;
        let folder = inputs.unwrap_or(Path::new(inputs_folder));
        let mut sweep =
            Sweep::new(sweep, "its sweep", folder, *seed, Some(*scenarios)).map_err(|error| {
                let message = format!("{error}. If its files have moved, give `inputs = DIR`");
                Error::new(error.kind(), message).in_file(&self.path)
            })?;
        (sweep.techniques, sweep.extras) = (self.manifest.techniques.clone(), self.manifest.extras);
        Ok(sweep)
    }

    /// Opens it, and fails if a part is damaged or a file would add unwanted rows.
    pub(super) fn open_sound(path: &Path) -> Result<Self> {
        let folder = Self::open(path)?;
        match folder.damaged(|_| true, &())?.into_iter().chain(folder.surplus()).next() {
            Some(fault) => Err(fault.into_error(path)),
            None => Ok(folder),
        }
    }

    /// Checks every part against its checksum, and returns all faults. A whole dataset has none.
    pub fn verify(&self, observer: &dyn Observer) -> Result<Vec<Fault>> {
        let gaps = self.gaps(0..self.manifest.scenarios).into_iter();
        let missing = gaps.map(|gap| Fault::Missing { first: gap.start, last: gap.end - 1 });
        Ok([self.damaged(|_| true, observer)?, self.surplus(), missing.collect()].concat())
    }

    /// What no part holds of `wanted`.
    pub(super) fn gaps(&self, wanted: Span) -> Vec<Span> {
        let (mut gaps, mut next) = (Vec::new(), wanted.start);
        for Span { start, end } in self.manifest.parts.iter().map(|part| part.scenarios.clone()) {
            gaps.extend(Some(next..start.min(wanted.end)).filter(|gap| !gap.is_empty()));
            next = next.max(end);
        }
        gaps.extend(Some(next..wanted.end).filter(|gap| !gap.is_empty()));
        gaps
    }

    /// The files that would add unwanted rows when another tool reads the folder.
    pub(super) fn surplus(&self) -> Vec<Fault> {
        let (mut faults, mut kept) = (Vec::new(), None::<&Part>);
        for part in &self.manifest.parts {
            match kept.filter(|kept| part.scenarios.start < kept.scenarios.end) {
                Some(kept) => {
                    faults.push(Fault::Duplicate { file: part.file(), other: kept.file() })
                }
                None => kept = Some(part),
            }
        }
        for file in self.strays.iter().cloned() {
            let sum = std::fs::read(self.path.join(&file)).map(|it| stored::checksum(&it)).ok();
            let original = self.manifest.parts.iter().find(|it| Some(&it.xxh64) == sum.as_ref());
            faults.push(match original {
                Some(original) => Fault::Duplicate { file, other: original.file() },
                None => Fault::Stray { file },
            });
        }
        faults
    }

    /// Reads the `chosen` parts through. A part that cannot be read is an error, not damage.
    pub(super) fn damaged(
        &self,
        chosen: impl Fn(&Part) -> bool + Sync,
        observer: &dyn Observer,
    ) -> Result<Vec<Fault>> {
        let parts = &self.manifest.parts;
        observer.begin("verifying", parts.len() as u64);
        let check = |part: &Part| {
            observer.step(1)?;
            let (file, path) = (part.file(), self.path.join(part.file()));
            let cause = match std::fs::read(&path) {
                // Another shard has found it damaged.
                Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
                    "it is gone".to_owned()
                }
                Err(cause) => return Err(Error::reading(&path, cause)),
                Ok(bytes) if (bytes.len() as u64) < part.bytes => {
                    format!("it is truncated to {} of its {} bytes", bytes.len(), part.bytes)
                }
                Ok(bytes) if stored::checksum(&bytes) != part.xxh64 => {
                    "its checksum has changed".to_owned()
                }
                Ok(_) => return Ok(None),
            };
            Ok(Some(Fault::Damaged { file, cause }))
        };
        parts.par_iter().filter(|it| chosen(it)).filter_map(|it| check(it).transpose()).collect()
    }
}

impl Serialize for Folder {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (it, done) = (&self.manifest, self.scenarios());
        let sum = |of: fn(&Part) -> u64| it.parts.iter().map(of).sum::<u64>();
        let columns = it.parts.iter().find_map(|it| part::columns(&self.path.join(it.file())).ok());
        let json = serde_json::json!({
            "scenarios": done, "scenarios_wanted": it.scenarios, "complete": done == it.scenarios,
            "rows": done * it.techniques.len() as u64, "chunks": sum(|it| it.chunks),
            "parts": it.parts.len(), "bytes": sum(|it| it.bytes), "techniques": it.techniques,
            "columns": columns.unwrap_or_default(), "seed": it.seed, "sweep_id": it.sweep_id,
            "sweep": it.sweep, "inputs": it.inputs, "devices": it.devices, "loopcast": it.loopcast,
            "format": it.format, "generator": it.generator, "model": it.model,
            "define": formulas(&it.techniques),
        });
        json.serialize(serializer)
    }
}

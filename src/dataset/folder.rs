//! What a dataset's folder holds, and what is wrong with it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use super::manifest::{FORMAT, Manifest, Part, Receipt};
use super::{Span, read};
use crate::disk::stored;
use crate::error::{Error, Result};

pub(crate) struct Folder {
    pub path: PathBuf,
    /// With what the receipts add, and only the parts whose files are there, in order.
    pub manifest: Manifest,
    pub(super) receipts: Vec<String>,
    /// Parquet files that no writer has vouched for.
    strays: Vec<String>,
}

#[derive(Debug, Serialize)]
#[serde(tag = "fault", rename_all = "snake_case")]
pub(crate) enum Fault {
    Missing { first: u64, last: u64 },
    Damaged { file: String, cause: String },
    Duplicate { file: String, other: String },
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
    pub fn mend(&self) -> &'static str {
        match self {
            Self::Missing { .. } | Self::Damaged { .. } => {
                "run the same sweep command again, without --force, which redoes only what is needed"
            }
            _ => {
                "move that file out of the folder, and run the same sweep command again, without --force"
            }
        }
    }

    pub(super) fn into_error(self, folder: &Path) -> Error {
        Error::input(format!("{}: {self}; {}", folder.display(), self.mend()))
    }
}

pub(super) fn names(folder: &Path) -> Result<BTreeSet<String>> {
    let entries = folder.read_dir().map_err(|cause| Error::reading(folder, cause))?;
    Ok(entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect())
}

/// Whether other tools take a file of this name for a part of the table.
pub(super) fn is_table_file(name: &str) -> bool {
    name.ends_with(".parquet") && !name.starts_with(['_', '.'])
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        // A receipt is written before its part, so a later listing has one for each part listed.
        let mut files = names(path)?;
        let is_receipt = |name: &String| name.starts_with("_part-") && name.ends_with(".json");
        let receipts: Vec<String> = names(path)?.into_iter().filter(is_receipt).collect();
        let read = |name| stored::read_json::<Receipt>(&path.join(name), &FORMAT, "").ok();
        // A receipt that cannot be read leaves its part a stray.
        let vouched: Vec<Receipt> = receipts.iter().filter_map(read).collect();
        let mut manifest = Manifest::read(path)?;
        let mut parts = BTreeMap::new();
        let mut add = |part: Part| parts.insert((part.scenarios.start, part.scenarios.end), part);
        manifest.parts.drain(..).for_each(|part| drop(add(part)));
        for receipt in vouched.into_iter().filter(|it| !it.part.scenarios.is_empty()) {
            manifest.devices.extend(receipt.devices);
            add(receipt.part);
        }
        manifest.parts = parts.into_values().filter(|part| files.remove(&part.file())).collect();
        manifest.scenarios =
            manifest.parts.iter().map(|it| it.scenarios.end).fold(manifest.scenarios, u64::max);
        let strays = files.into_iter().filter(|name| is_table_file(name)).collect();
        Ok(Self { path: path.to_owned(), manifest, receipts, strays })
    }

    pub fn scenarios_done(&self) -> u64 {
        self.manifest.scenarios - size(&self.gaps(0..self.manifest.scenarios))
    }

    /// The columns of the first part that opens.
    pub fn columns(&self) -> Vec<String> {
        let mut parts = self.manifest.parts.iter().map(|part| self.path.join(part.file()));
        let schema = parts.find_map(|path| Some(read::open(&path).ok()?.schema().clone()));
        schema.iter().flat_map(|it| it.fields()).map(|field| field.name().clone()).collect()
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

    pub fn missing(&self) -> Vec<Fault> {
        let gaps = self.gaps(0..self.manifest.scenarios).into_iter();
        gaps.map(|gap| Fault::Missing { first: gap.start, last: gap.end - 1 }).collect()
    }

    /// The files that would give other tools rows too many.
    pub fn surplus(&self) -> Vec<Fault> {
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
            let checksum =
                std::fs::read(self.path.join(&file)).map(|it| stored::checksum(&it)).ok();
            faults.push(
                match self.manifest.parts.iter().find(|it| Some(&it.xxh64) == checksum.as_ref()) {
                    Some(original) => Fault::Duplicate { file, other: original.file() },
                    None => Fault::Stray { file },
                },
            );
        }
        faults
    }

    /// Reads the `chosen` parts through. A part that cannot be read is an error, not damage.
    pub fn damaged(&self, chosen: impl Fn(&Part) -> bool + Sync) -> Result<Vec<Fault>> {
        let check = |part: &Part| {
            let (file, path) = (part.file(), self.path.join(part.file()));
            let cause = match std::fs::read(&path) {
                // Another shard has found it damaged.
                Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
                    "it is gone".to_owned()
                }
                Err(cause) => return Some(Err(Error::reading(&path, cause))),
                Ok(bytes) if (bytes.len() as u64) < part.bytes => {
                    format!("it is truncated to {} of its {} bytes", bytes.len(), part.bytes)
                }
                Ok(bytes) if stored::checksum(&bytes) != part.xxh64 => {
                    "its checksum has changed".to_owned()
                }
                Ok(_) => return None,
            };
            Some(Ok(Fault::Damaged { file, cause }))
        };
        self.manifest.parts.par_iter().filter(|part| chosen(part)).filter_map(check).collect()
    }
}

pub(super) fn size(spans: &[Span]) -> u64 {
    spans.iter().map(|span| span.end - span.start).sum()
}

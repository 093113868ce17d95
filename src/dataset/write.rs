//! Writes to a dataset's folder, under a lock. Whenever the process is killed, every file is whole.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use super::check;
use super::drawn::{Span, scenarios_in};
use super::encode::Rows;
use super::folder::{Fault, Folder};
use super::manifest::{self, Manifest, Part, Receipt, is_dataset_file};
use super::shard::{Lock, Shard};
use super::sweep::Sweep;
use crate::disk::stored;
use crate::error::{Error, Result, refuse};
use crate::files::output::{check_free, names_in, write_synced};
use crate::files::parquet::is_table_file;
use crate::observer::Observer;

pub(super) struct Writer<'a> {
    pub sweep: &'a Sweep,
    path: &'a Path,
    shard: Shard,
    lock: Lock,
    /// How to go on after a stop, which must not empty the folder again.
    pub resume: &'static str,
    /// The shard's scenarios that the folder lacked at the start.
    pub todo: Vec<Span>,
}

impl<'a> Writer<'a> {
    /// Makes the folder, or checks that it holds this sweep. `force` empties it first. The writer
    /// is responsible for a shard, or `only` for some spans.
    pub fn open(
        path: &'a Path,
        sweep: &'a Sweep,
        (shard, only): (Shard, Option<&[Span]>),
        force: bool,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (ours, manifest_at) = (Manifest::of(sweep), path.join(manifest::FILE));
        if force || !manifest_at.exists() {
            check_free(path, true, Some(is_dataset_file))?;
        }
        fs::create_dir_all(path).map_err(|cause| Error::writing(path, cause))?;
        let check = || match Manifest::read(path)?.conflict(&ours) {
            None => Ok(()),
            Some(why) => refuse!(Exists:
                "{} already exists and holds another dataset: {why}; name another folder, or replace it with `force`",
                path.display()
            ),
        };
        // A folder that is refused is left as it was, without even a lock.
        if !force && manifest_at.exists() {
            check()?;
        }
        let lock = Lock::take(path, shard, sweep.scenarios)?;
        if let Some(cause) = &lock.unlocked {
            let why = format!("cannot be locked ({cause}), so start no second writer on a shard");
            observer.warn(&format!("{} {why}", path.display()));
        }
        let resume = match force {
            true => "run this again without `force` to resume",
            false => "run this again to resume",
        };
        let mut writer = Self { sweep, path, shard, lock, resume, todo: Vec::new() };
        if force {
            writer.empty()?;
        }
        writer.create_manifest(&ours)?;
        check()?;
        let spans = only.map_or_else(|| shard.spans(sweep.scenarios).collect(), <[Span]>::to_vec);
        writer.plan(spans, observer).map(|()| writer)
    }

    /// Writes the manifest unless there is one. Of shards that start at once, one succeeds.
    fn create_manifest(&self, ours: &Manifest) -> Result<()> {
        let path = self.path.join(manifest::FILE);
        let has_parts = names_in(self.path)?.iter().any(|name| is_table_file(name));
        if path.exists() {
            return Ok(());
        } else if has_parts {
            refuse!(Exists:
                "{} already exists with parts and no {}; name another folder, or replace it with `force`",
                self.path.display(),
                manifest::FILE
            );
        }
        let staged = self.stage(manifest::FILE, &stored::to_json(ours))?;
        match staged.persist_noclobber(&path) {
            Err(failure) if !path.exists() => Err(self.failed(manifest::FILE, failure.error)),
            _ => Ok(()),
        }
    }

    /// Removes the shard's damaged parts, and lists the scenarios that are still to do.
    fn plan(&mut self, spans: Vec<Span>, observer: &dyn Observer) -> Result<()> {
        let (mut folder, scenarios) = (Folder::open(self.path)?, self.sweep.scenarios);
        if let Some(fault) = folder.surplus().pop() {
            return Err(fault.into_error(self.path));
        }
        let is_ours = |part: &Part| {
            let next = spans.partition_point(|span| span.end <= part.scenarios.start);
            spans.get(next).is_some_and(|span| span.start < part.scenarios.end)
        };
        for fault in folder.damaged(is_ours, &())? {
            if let Fault::Damaged { file, .. } = &fault {
                let path = self.path.display();
                observer.warn(&format!("{path}: {fault}; its scenarios are simulated again"));
                self.remove(file)?;
                folder.manifest.parts.retain(|part| part.file() != *file);
            }
        }
        self.todo = spans.into_iter().flat_map(|span| folder.gaps(span)).collect();
        if scenarios > folder.manifest.scenarios {
            folder.manifest.scenarios = scenarios;
            self.put(manifest::FILE, &stored::to_json(&folder.manifest))?;
        }
        Ok(())
    }

    pub fn total(&self) -> u64 {
        scenarios_in(self.todo.iter().cloned())
    }

    /// Writes the rows as a part. If there are `gpus` that may have made them, a sample is checked
    /// first. Returns the number of runs checked.
    pub fn commit(&self, rows: &Rows, gpus: BTreeSet<String>) -> Result<u64> {
        let Some(scenarios) = rows.span() else { return Ok(0) };
        let runs_checked = if gpus.is_empty() { 0 } else { check::sample(self.sweep, rows)? };
        let devices =
            gpus.into_iter().chain([format!("CPU ({})", std::env::consts::ARCH)]).collect();
        let chunks = rows.outcomes.iter().map(|it| u64::from(it.chunks)).sum();
        let file = rows.encode(self.sweep)?;
        let part =
            Part { scenarios, bytes: file.len() as u64, chunks, xxh64: stored::checksum(&file) };
        let receipt = Receipt { format: manifest::FORMAT.version(), part, devices };
        self.put(&receipt.part.receipt_file(), &stored::to_json(&receipt))?;
        self.put(&receipt.part.file(), &file).map(|()| runs_checked)
    }

    /// Copies the receipts into the manifest. Only a sole writer may then drop them, since one shard's
    /// manifest may replace another's newer one.
    pub fn close(&self) -> Result<Folder> {
        let mut folder = Folder::open(self.path)?;
        folder.manifest.scenarios = self.sweep.scenarios.max(folder.manifest.scenarios);
        self.put(manifest::FILE, &stored::to_json(&folder.manifest))?;
        if self.shard == Shard::WHOLE && self.lock.unlocked.is_none() {
            folder.receipts.iter().try_for_each(|name| self.remove(name))?;
        }
        Ok(folder)
    }

    /// Closes after a failure. A sole writer removes a folder without parts, which would otherwise
    /// refuse the corrected sweep.
    pub fn abandon(&self) {
        let _ = self.close();
        let is_empty = Folder::open(self.path).is_ok_and(|it| it.manifest.parts.is_empty());
        if self.shard == Shard::WHOLE && is_empty && self.empty().is_ok() {
            let _ = fs::remove_file(&self.lock.path).and_then(|()| fs::remove_dir(self.path));
        }
    }

    /// Removes the manifest last, by going through the names backwards.
    fn empty(&self) -> Result<()> {
        let names = names_in(self.path)?.into_iter().rev();
        let mut ours =
            names.filter(|it| is_dataset_file(it) && self.path.join(it) != self.lock.path);
        ours.try_for_each(|name| self.remove(&name))
    }

    fn remove(&self, name: &str) -> Result<()> {
        match fs::remove_file(self.path.join(name)) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(self.failed(name, cause)),
            _ => Ok(()),
        }
    }

    /// The shard's one scratch file, filled and synced. It is removed unless it is persisted.
    fn stage(&self, name: &str, bytes: &[u8]) -> Result<tempfile::TempPath> {
        let path = self.lock.path.with_extension("tmp");
        let staged = tempfile::TempPath::try_from_path(&path);
        staged
            .and_then(|it| write_synced(&it, bytes).map(|()| it))
            .map_err(|it| self.failed(name, it))
    }

    fn put(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let renamed = self.stage(name, bytes)?.persist(self.path.join(name));
        renamed.map_err(|failure| self.failed(name, failure.error))
    }

    fn failed(&self, name: &str, cause: io::Error) -> Error {
        let fix = match cause.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "free some space",
            _ => "mend that",
        };
        let what = format!("{cause}; the finished parts are kept, so {fix} and {}", self.resume);
        Error::writing(&self.path.join(name), what)
    }
}

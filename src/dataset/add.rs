//! Adds techniques to a dataset. They are swept into a folder beside it, which can be stopped and
//! resumed as any other, and then the two are merged. Until then the dataset stays as it was.

use std::path::{Path, PathBuf};

use super::drawn::Span;
use super::folder::Folder;
use super::manifest::{Manifest, is_dataset_file};
use super::shard::Shard;
use super::sweep::Sweep;
use super::write::Writer;
use crate::error::{Error, Result, refuse};
use crate::files::output::names_in;
use crate::observer::Observer;

pub(super) struct Addition<'a> {
    path: &'a Path,
    /// The sweep under the stored techniques, and under the further ones.
    old: Sweep,
    pub new: Sweep,
}

impl<'a> Addition<'a> {
    /// `None` unless the sweep has all the stored techniques, and more.
    pub fn of(sweep: &Sweep, stored: &Manifest, path: &'a Path) -> Option<Self> {
        let (mut old, mut new) = (sweep.clone(), sweep.clone());
        (old.techniques, new.techniques) =
            sweep.techniques.iter().partition(|it| stored.techniques.contains(it));
        (old.scenarios, new.scenarios) = (stored.scenarios, stored.scenarios);
        (old.techniques == stored.techniques && !new.techniques.is_empty()).then_some(Self {
            path,
            old,
            new,
        })
    }

    /// `fill` simulates some spans of a sweep into a folder, which it empties first if it is told to.
    pub fn carry_out<T>(
        &self,
        shard: Shard,
        observer: &dyn Observer,
        fill: impl FnOnce(&Sweep, &Path, bool, &[Span]) -> Result<T>,
    ) -> Result<T> {
        let (path, shown) = (self.path, self.path.display());
        if shard != Shard::WHOLE {
            refuse!(Exists:
                "{shown} has fewer techniques, and shards cannot add any; sweep the new ones into \
                 another folder, and join the two with `loopcast dataset merge`"
            );
        } else if let Some(other) = names_in(path)?.iter().find(|it| !is_dataset_file(it)) {
            refuse!(Exists: "adding techniques writes {shown} anew; move {other} out of it until then");
        }
        // This checks the sweep, drops damaged parts, and keeps other writers out.
        let _writer = Writer::open(path, &self.old, (shard, None), false, observer)?;
        let held = Folder::open(path)?.manifest;
        let mut new = self.new.clone();
        new.scenarios = held.scenarios;
        let spans = Vec::from_iter(held.parts.into_iter().map(|part| part.scenarios));
        let beside = self.beside()?;
        let is_stale =
            Manifest::read(&beside).is_ok_and(|it| it.conflict(&Manifest::of(&new)).is_some());
        let done = fill(&new, &beside, is_stale, &spans)?;
        Folder::merge(&[&beside, path], path, true, observer)?;
        std::fs::remove_dir_all(&beside).map_err(|cause| Error::writing(&beside, cause))?;
        Ok(done)
    }

    fn beside(&self) -> Result<PathBuf> {
        let path = self.path.canonicalize().map_err(|cause| Error::reading(self.path, cause))?;
        Ok(path.with_added_extension("loopcast-adding"))
    }
}

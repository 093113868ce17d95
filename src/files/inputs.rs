//! The files that descriptions name, each read once however many scenarios use it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::number::Mark;
use super::reading::{Reading, parse_file};
use super::simgrid::{self, Site};
use super::{costs, traces};
use crate::disk::input;
use crate::error::Result;
use crate::scenario::Availability;
use crate::scenario::costs::Costs;

type Traces = Arc<[Option<Arc<Availability>>]>;

/// What each file gave, for each of the settings that it has been read with.
type Cache<Source, How, What> = BTreeMap<Source, Vec<(How, What)>>;

#[derive(Debug, Clone, Default)]
pub(crate) struct Files {
    costs: Cache<Vec<PathBuf>, Reading, Costs>,
    sites: Cache<PathBuf, Option<String>, Arc<Site>>,
    traces: Cache<PathBuf, (Option<Mark>, Option<f64>), Traces>,
    failures: Cache<PathBuf, (Option<Mark>, u32), Arc<[f64]>>,
    /// What the readers chose or ignored.
    pub notes: Vec<String>,
}

fn cached<Source: Ord, How: PartialEq, What: Clone>(
    cache: &mut Cache<Source, How, What>,
    source: Source,
    how: How,
    read: impl FnOnce(&How) -> Result<What>,
) -> Result<What> {
    let ways = cache.entry(source).or_default();
    if let Some(known) = ways.iter().find(|known| known.0 == how) {
        return Ok(known.1.clone());
    }
    let what = read(&how)?;
    ways.push((how, what.clone()));
    Ok(what)
}

impl Files {
    /// Every file that has been read, a platform's profiles included, in order and each once.
    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub fn paths(&self) -> BTreeSet<&PathBuf> {
        let profiles = self.sites.values().flatten().flat_map(|it| &it.1.profiles);
        let named = self.costs.keys().flatten().chain(self.sites.keys()).chain(self.traces.keys());
        named.chain(self.failures.keys()).chain(profiles).collect()
    }

    /// The platforms' state profiles, which [`paths`](Self::paths) leaves out.
    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub fn state_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.sites.values().flatten().flat_map(|it| &it.1.state_profiles)
    }

    pub(super) fn failures(
        &mut self,
        path: &Path,
        mark: Option<Mark>,
        workers: u32,
    ) -> Result<Arc<[f64]>> {
        cached(&mut self.failures, path.to_owned(), (mark, workers), |_| {
            parse_file(path, input::DATA_BYTES, &mut self.notes, |bytes, _| {
                traces::failure_times_s(bytes, mark, workers).map(Arc::from)
            })
        })
    }

    pub(super) fn costs(&mut self, paths: &[PathBuf], how: Reading) -> Result<Costs> {
        cached(&mut self.costs, paths.to_vec(), how, |how| costs::read(paths, how, &mut self.notes))
    }

    pub(super) fn site(&mut self, path: &Path, master: Option<&str>) -> Result<Arc<Site>> {
        cached(&mut self.sites, path.to_owned(), master.map(str::to_owned), |_| {
            parse_file(path, input::DESCRIPTION_BYTES, &mut self.notes, |bytes, notes| {
                let folder = path.parent().unwrap_or(Path::new(""));
                simgrid::parse(bytes, folder, master, notes).map(Arc::new)
            })
        })
    }

    pub(super) fn traces(
        &mut self,
        path: &Path,
        mark: Option<Mark>,
        cycle_s: Option<f64>,
    ) -> Result<Traces> {
        cached(&mut self.traces, path.to_owned(), (mark, cycle_s), |_| {
            parse_file(path, input::DATA_BYTES, &mut self.notes, |bytes, notes| {
                traces::parse(bytes, mark, cycle_s, notes).map(Traces::from)
            })
        })
    }
}

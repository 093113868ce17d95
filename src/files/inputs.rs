//! The files that descriptions name, each read once however many scenarios use it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::costs::{self, Reading};
use super::number::Mark;
use super::simgrid::{self, Site};
use super::traces;
use crate::disk::input;
use crate::error::Result;
use crate::scenario::Availability;
use crate::scenario::costs::Costs;

type Traces = Arc<[Option<Arc<Availability>>]>;

/// What has been read from each source, in each way.
type Memo<Source, How, What> = BTreeMap<Source, Vec<(How, What)>>;

#[derive(Clone, Default)]
pub(crate) struct Files {
    costs: Memo<Vec<PathBuf>, Reading, Costs>,
    sites: Memo<PathBuf, Option<String>, Arc<Site>>,
    traces: Memo<PathBuf, (Option<Mark>, Option<f64>), Traces>,
    /// What the user should hear about them.
    pub notes: Vec<String>,
}

fn once<Source: Ord, How: PartialEq, What: Clone>(
    memo: &mut Memo<Source, How, What>,
    source: Source,
    how: How,
    read: impl FnOnce(&How) -> Result<What>,
) -> Result<What> {
    let ways = memo.entry(source).or_default();
    if let Some(known) = ways.iter().find(|known| known.0 == how) {
        return Ok(known.1.clone());
    }
    let what = read(&how)?;
    ways.push((how, what.clone()));
    Ok(what)
}

impl Files {
    /// Every file that has been read, a platform's profiles included, in order and each once.
    pub fn paths(&self) -> BTreeSet<&PathBuf> {
        let profiles = self.sites.values().flatten().flat_map(|it| &it.1.profiles);
        let named = self.costs.keys().flatten().chain(self.sites.keys()).chain(self.traces.keys());
        named.chain(profiles).collect()
    }

    pub(super) fn costs(&mut self, paths: &[PathBuf], how: Reading) -> Result<Costs> {
        once(&mut self.costs, paths.to_vec(), how, |how| costs::read(paths, how, &mut self.notes))
    }

    pub(super) fn site(&mut self, path: &Path, master: Option<&str>) -> Result<Arc<Site>> {
        once(&mut self.sites, path.to_owned(), master.map(str::to_owned), |_| {
            let site = simgrid::read(path, master)?;
            self.notes
                .extend(site.notes.iter().map(|note| format!("{}: {note}", input::name(path))));
            Ok(Arc::new(site))
        })
    }

    pub(super) fn traces(
        &mut self,
        path: &Path,
        mark: Option<Mark>,
        cycle_s: Option<f64>,
    ) -> Result<Traces> {
        once(&mut self.traces, path.to_owned(), (mark, cycle_s), |_| {
            let bytes = input::bytes(path, input::DATA_BYTES)?;
            let mut notes = Vec::new();
            let traces = traces::parse(&bytes, mark, cycle_s, &mut notes)
                .map_err(|error| error.at(input::name(path)))?;
            if traces.first().is_some_and(Option::is_none) {
                let note =
                    "workers count from 0, and worker 0 has no rows, so it is fully available";
                notes.push(note.to_owned());
            }
            self.notes.extend(notes.iter().map(|note| format!("{}: {note}", input::name(path))));
            Ok(traces.into())
        })
    }
}

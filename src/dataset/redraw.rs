//! Draws a dataset's scenarios again from its sweeps, for features that its columns do not hold.

use std::collections::HashMap;
use std::path::Path;

use rayon::prelude::*;

use super::examples::Example;
use super::folder::Folder;
use super::read::Dataset;
use super::sweep::Sweep;
use crate::error::{Result, refuse};
use crate::scenario::Scenario;

const WHY: &str = "a portable selector's profiles come from drawing the scenarios again";

/// By id, each sweep with twice its replications. The added ones have not been simulated.
pub(crate) struct Redraw(HashMap<u64, Sweep>);

impl Redraw {
    pub fn new(dataset: &Dataset) -> Result<Self> {
        let mut sweeps = HashMap::new();
        for path in &dataset.folders {
            for source in Folder::open(path)?.manifest.sweeps() {
                let (folder, shown) = (Path::new(&source.inputs_folder), path.display());
                let open = |text: &str| Sweep::new(text, "its sweep", folder, source.seed, Some(1));
                let twice = toml::Value::from(2 * source.replications as i64);
                let opened =
                    open(&source.sweep).and_then(|it| open(&it.text_with("replications", twice)));
                let sweep = match opened {
                    Ok(sweep) if format!("{:016x}", sweep.id) == source.sweep_id => sweep,
                    Ok(_) => {
                        refuse!("{shown}: its sweep's files have changed; restore them, as {WHY}")
                    }
                    Err(error) => refuse!("{shown}: {error}. Restore its sweep's files, as {WHY}"),
                };
                // Of two folders of one sweep, this one leaves room for the replications of both.
                let extent = |it: &Sweep| it.repeats.replications;
                if sweeps.get(&sweep.id).is_none_or(|known| extent(known) < extent(&sweep)) {
                    sweeps.insert(sweep.id, sweep);
                }
            }
        }
        Ok(Self(sweeps))
    }

    /// What `keep` makes of each example's own scenario, or else of another draw of its setting.
    pub fn map<T: Send>(
        &self,
        examples: &[Example],
        is_own: bool,
        keep: impl Fn(&Example, &Scenario) -> T + Sync,
    ) -> Result<Vec<T>> {
        let place = |it @ Example { ids, .. }: &Example| {
            let Some(sweep) = self.0.get(&it.sweep) else {
                refuse!(
                    "scenario {} has no manifest; name the folder that `loopcast sweep` wrote, as {WHY}",
                    ids.scenario
                );
            };
            let later = if is_own { 0 } else { sweep.repeats.replications / 2 };
            Ok((it.clone(), sweep, sweep.number(ids.setting, ids.replication + later)))
        };
        let places = examples.iter().map(place).collect::<Result<Vec<_>>>()?;
        let draw = |run: &[(Example, &Sweep, u64)]| {
            let (&(_, sweep, first), mut kept) = (&run[0], Vec::new());
            for bundle in sweep.bundles(Some(first..first + run.len() as u64)) {
                for drawn in (bundle?.draw)()? {
                    let (example, scenario) = (&run[kept.len()].0, &drawn.scenario);
                    if scenario.tasks() != example.stats.tasks
                        || is_own && scenario.t_ideal() != example.stats.t_ideal
                    {
                        let number = example.ids.scenario;
                        refuse!(
                            "scenario {number} is not what its sweep draws; sweep again, as {WHY}"
                        );
                    }
                    kept.push(keep(example, scenario));
                }
            }
            Ok(kept)
        };
        // Consecutive scenarios of a group share the drawing of their costs.
        let runs = places.par_chunk_by(|a, b| {
            (a.0.sweep, a.0.ids.group, a.2 + 1) == (b.0.sweep, b.0.ids.group, b.2)
        });
        Ok(runs.map(draw).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}

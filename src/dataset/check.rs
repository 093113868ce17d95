//! Simulates a dataset's scenarios again, and compares the bits.

use std::path::Path;

use rayon::prelude::*;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::drawn::{finish, into_runs};
use super::encode::Rows;
use super::folder::Folder;
use super::manifest::Manifest;
use super::part;
use super::sweep::Sweep;
use crate::engine::{Engine, Outcome, on_cpu};
use crate::error::{Result, refuse};
use crate::scenario::random::unit;
use crate::technique::Technique;

/// Of a part that a GPU has worked on, one scenario in so many is checked, and at least one.
const SAMPLE_EVERY: usize = 512;

/// Redoes a sample of the rows on the CPU, and returns the number of runs redone.
pub(super) fn sample(sweep: &Sweep, rows: &Rows) -> Result<u64> {
    let (techniques, count) = (&sweep.techniques, rows.records.len());
    let first = rows.records[0].ids.scenario;
    let mut generator = sweep.seed.of("check").nth(first).generator();
    for _ in 0..count.div_ceil(SAMPLE_EVERY) {
        let at = (unit(&mut generator) * count as f64) as usize;
        let number = first + at as u64;
        let (records, runs) = into_runs(vec![sweep.draw(number)?], techniques, sweep.extras);
        let outcomes = runs.into_par_iter().map(on_cpu).collect::<Result<Vec<_>>>()?;
        let again = finish(records, &outcomes, techniques.len()).flat_map(|it| it.1);
        let mut both = again.zip(&rows.outcomes[at * techniques.len()..]).zip(techniques);
        if let Some((_, technique)) = both.find(|((again, found), _)| again != *found) {
            refuse!(Gpu:
                "the GPU and the CPU disagree on {technique} in scenario {number}, so its part was \
                 not written; suspect the driver, and resume with `backend = cpu`"
            );
        }
    }
    Ok((count.div_ceil(SAMPLE_EVERY) * techniques.len()) as u64)
}

/// A scenario of a dataset that was simulated again, and gave the stored bits.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Rerun {
    /// The scenario's ideal time in seconds.
    pub t_ideal: f64,
    /// Each technique's outcome, the fastest first.
    pub outcomes: Vec<(Technique, Outcome)>,
    /// The stored columns that this release does not write, and so could not compare.
    pub unknown_columns: Vec<String>,
}

/// As the `results` of `loopcast dataset rerun --json`.
impl Serialize for Rerun {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.outcomes.iter().map(|(technique, it)| {
            json!({
                "technique": technique, "t_par": it.t_par, "t_ideal": self.t_ideal,
                "tau": it.t_par / self.t_ideal, "chunks": it.chunks,
                "load_imbalance": it.load_imbalance, "master_utilisation": it.master_utilisation,
            })
        }))
    }
}

impl Folder {
    /// Simulates one scenario again, and fails unless each stored column has the same bits.
    /// `inputs` is as for [`sweep`](Self::sweep).
    pub fn rerun(
        &self,
        scenario: u64,
        inputs: Option<&Path>,
        engine: &mut Engine,
    ) -> Result<Rerun> {
        let (manifest, shown) = (&self.manifest, self.path.display());
        let Some(part) = manifest.parts.iter().find(|it| it.scenarios.contains(&scenario)) else {
            refuse!(
                "{shown} has no scenario {scenario}; `loopcast dataset info` shows what it has"
            );
        };
        if let Some(fault) = self.damaged(|it| it.scenarios == part.scenarios, &())?.pop() {
            return Err(fault.into_error(&self.path));
        }
        let (mut source, mut number) = (manifest, scenario);
        for next in manifest.sweeps() {
            source = next;
            let Some(later) = number.checked_sub(next.scenarios) else { break };
            number = later;
        }
        let sweep = self.sweep_of(source, inputs)?;
        let Manifest { techniques, extras, probes, .. } = manifest.clone();
        if let Some(why) = (Manifest { techniques, extras, probes, ..source.clone() })
            .conflict(&Manifest::of(&sweep))
        {
            refuse!(
                "{shown} cannot be simulated again as it was: {why}; use the same files and release"
            );
        }
        let (mut records, runs) =
            into_runs(vec![sweep.draw(number)?], &sweep.techniques, sweep.extras);
        records[0].ids.scenario = scenario;
        let (outcomes, mut rows) = (engine.run(&runs)?, Rows::default());
        finish(records, &outcomes, sweep.techniques.len()).for_each(|it| rows.push(it));
        let (again, file) = (rows.columns(&sweep), self.path.join(part.file()));
        let ours = |name: &str| again.iter().find(|it| it.0 == name).map(|it| &it.1);

        let (mut differences, mut compared) = (Vec::new(), 0);
        let compare = |stored: &arrow_array::RecordBatch| {
            let ids = part::integers(stored, "scenario")?.values();
            let [from, to] = [0, 1].map(|it| ids.partition_point(|&id| id < scenario as i64 + it));
            for (name, ours) in &again {
                let Some(values) = stored.column_by_name(name) else { continue };
                // Ours has one value for the scenario, or one for each of its rows.
                let own = |row| ours.slice((compared + row - from) % ours.len(), 1);
                if (from..to).any(|it| own(it) != values.slice(it, 1))
                    && !differences.contains(name)
                {
                    differences.push(*name);
                }
            }
            compared += to - from;
            Ok(())
        };
        part::batches(&file, |name| ours(name).is_some(), compare)?;
        if !differences.is_empty() {
            refuse!(Other:
                "scenario {scenario} now gives other values for {}; suspect the device that made {shown} or this one",
                differences.join(", ")
            );
        }
        let mut outcomes: Vec<_> = sweep.techniques.iter().copied().zip(outcomes).collect();
        outcomes.sort_by(|a, b| a.1.t_par.total_cmp(&b.1.t_par));
        let unknown_columns =
            part::columns(&file)?.into_iter().filter(|it| ours(it).is_none()).collect();
        Ok(Rerun { t_ideal: rows.records[0].stats.t_ideal, outcomes, unknown_columns })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_bit_stops_a_part() {
        let sweep = Sweep::read("quick", 1, None).unwrap();
        let (records, runs) =
            into_runs(vec![sweep.draw(7).unwrap()], &sweep.techniques, sweep.extras);
        let (outcomes, mut rows) = (crate::engine::unit_on_cpu(runs).unwrap(), Rows::default());
        finish(records, &outcomes, sweep.techniques.len()).for_each(|it| rows.push(it));
        assert_eq!(sample(&sweep, &rows), Ok(sweep.techniques.len() as u64));
        rows.outcomes[4].t_par = rows.outcomes[4].t_par.next_up();
        let message = sample(&sweep, &rows).unwrap_err().to_string();
        assert!(message.contains("GSS in scenario 7"), "{message}");
    }
}

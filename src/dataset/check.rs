//! Simulates a dataset's scenarios again, and compares the bits.

use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use rayon::prelude::*;

use super::encode::{Measures, Rows};
use super::folder::Folder;
use super::manifest::Manifest;
use super::{Drawn, Sweep, read};
use crate::engine::{Engine, Outcome, on_cpu};
use crate::error::{Error, Result, refuse};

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
        let Drawn { ids, scenario, .. } = sweep.draw(first + at as u64)?;
        let runs = techniques.par_iter().zip(&rows.outcomes[at * techniques.len()..]);
        if let Some((technique, _)) =
            runs.find_first(|(it, found)| Measures::of(&on_cpu(&scenario, **it)) != **found)
        {
            return Err(Error::failure(format!(
                "the GPU and the CPU disagree on {technique} in scenario {}, so its part was not \
                 written; suspect the driver, and resume with --backend cpu",
                ids.scenario
            )));
        }
    }
    Ok((count.div_ceil(SAMPLE_EVERY) * techniques.len()) as u64)
}

/// A scenario of a dataset, simulated again.
pub(crate) struct Rerun {
    pub t_ideal: f64,
    pub outcomes: Vec<(Technique, Outcome)>,
    /// The columns in which the stored rows differ.
    pub differences: Vec<String>,
}

/// `inputs` is where the sweep's files are now, if they have moved.
pub(crate) fn rerun(
    folder: &Folder,
    scenario: u64,
    inputs: Option<&Path>,
    engine: &mut Engine,
) -> Result<Rerun> {
    let (manifest, shown) = (&folder.manifest, folder.path.display());
    let Some(part) = manifest.parts.iter().find(|part| part.scenarios.contains(&scenario)) else {
        refuse!("{shown} has no scenario {scenario}; `loopcast dataset info` shows what it has");
    };
    if let Some(fault) = folder.damaged(|it| it.scenarios == part.scenarios)?.pop() {
        return Err(fault.into_error(&folder.path));
    }
    let sweep = manifest.sweep(inputs).map_err(|error| {
        Error::input(format!("{shown}: {error}. If its files have moved, give --inputs DIR"))
    })?;
    if let Some(why) = manifest.conflict(&Manifest::of(&sweep)) {
        refuse!(
            "{shown} cannot be simulated again as it was: {why}; use the same files and release"
        );
    }
    let (records, runs) = Drawn::into_runs(vec![sweep.draw(scenario)?], &sweep.techniques);
    let (mut rows, outcomes) = (Rows::new(&sweep), engine.run(&runs)?);
    (rows.records, rows.outcomes) = (records, outcomes.iter().map(Measures::of).collect());
    let again = rows.columns();

    let (mut differences, mut compared) = (Vec::new(), 0);
    read::batches(&folder.path.join(part.file()), None, |stored| {
        let ids = stored["scenario"].as_primitive::<Int64Type>().values();
        let (from, to) = (
            ids.partition_point(|&id| id < scenario as i64),
            ids.partition_point(|&id| id <= scenario as i64),
        );
        for (field, values) in stored.schema().fields().iter().zip(stored.columns()) {
            let ours = again.iter().find(|it| it.0 == field.name()).map(|it| &it.1);
            let agrees = |row: usize| {
                let ours = ours.map(|it| it.slice((compared + row - from) % it.len(), 1));
                ours == Some(values.slice(row, 1))
            };
            let differs = ours.is_none() || !(from..to).all(agrees);
            if differs && !differences.contains(field.name()) {
                differences.push(field.name().clone());
            }
        }
        compared += to - from;
        Ok(())
    })?;
    let outcomes = sweep.techniques.iter().copied().zip(outcomes).collect();
    Ok(Rerun { t_ideal: rows.records[0].stats.t_ideal, outcomes, differences })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_bit_stops_a_part() {
        let sweep = Sweep::load(Path::new("quick"), 1, None).unwrap();
        let mut rows = Rows::new(&sweep);
        for (record, scenario) in Drawn::into_records(vec![sweep.draw(7).unwrap()]) {
            rows.outcomes
                .extend(sweep.techniques.iter().map(|&it| Measures::of(&on_cpu(&scenario, it))));
            rows.records.push(record);
        }
        assert_eq!(sample(&sweep, &rows), Ok(34));
        rows.outcomes[4].t_par = rows.outcomes[4].t_par.next_up();
        let message = sample(&sweep, &rows).unwrap_err().to_string();
        assert!(message.contains("GSS in scenario 7"), "{message}");
    }
}

//! A dataset as a scenario of ASlib, the format that algorithm-selection tools share.

use std::fmt::Write;
use std::path::Path;

use serde_json::json;

use super::examples::{Examples, Purpose};
use super::folds::Folds;
use crate::dataset::Dataset;
use crate::error::Result;
use crate::files::output::{Output, lines};
use crate::observer::Observer;
use crate::scenario::random::Seed;
use crate::selector::FeatureSet;

const TABLES: [&str; 4] = ["algorithm_runs", "feature_values", "feature_runstatus", "cv"];

fn is_aslib_file(name: &str) -> bool {
    ["description.txt", "readme.txt"].contains(&name)
        || name.strip_suffix(".arff").is_some_and(|it| TABLES.contains(&it))
}

impl Dataset {
    /// Writes a folder in ASlib's format, with the folds that training has under this seed. `force`
    /// replaces an export that is there. Returns the number of scenarios.
    pub fn export_aslib(
        &self,
        folder: impl AsRef<Path>,
        seed: u64,
        force: bool,
        observer: &dyn Observer,
    ) -> Result<u64> {
        let out = Output::folder(folder.as_ref(), force, is_aslib_file)?;
        let set = self.feature_set()?;
        let examples = &Examples::read(self, set, Purpose::Scoring, observer)?;
        let folds = Folds::new(examples, Seed(seed), |_| true)?;
        // Many readers split a row at its commas, quoted or not.
        let name = |it: String| it.replace(",/", "_div").replace([',', ':', '='], "_");
        let algorithms = Vec::from_iter(self.techniques.iter().map(|it| name(it.to_string())));
        let columns = [
            "algorithm STRING\ntau NUMERIC\nrunstatus {ok, timeout, memout, not_applicable, crash, other}",
            &lines(set.names().iter().map(|name| format!("{name} NUMERIC"))),
            "statistics {ok, timeout, memout, presolved, crash, other}",
            "fold NUMERIC",
        ];
        let mut streams = Vec::new();
        for (table, own) in TABLES.iter().zip(columns) {
            let columns =
                ["instance_id STRING", "repetition NUMERIC"].into_iter().chain(own.lines());
            let attributes = lines(columns.map(|column| format!("@ATTRIBUTE {column}")));
            let head =
                format!("@RELATION {}_loopcast\n\n{attributes}\n@DATA\n", table.to_uppercase());
            streams.push_mut(out.stream(Some(&format!("{table}.arff")))?).write(head)?;
        }
        let (mut tags, mut highest) = (examples.tags()?.iter().zip(0..), 0f32);
        for window in examples.subset(|_, _| true).windows(None) {
            for (row, (tag, number)) in window?.rows().zip(&mut tags) {
                highest =
                    row.taus.iter().copied().filter(|it| it.is_finite()).fold(highest, f32::max);
                let start = format!("scenario_{},1", tag.scenario);
                let (mut runs, mut values) = (String::new(), start.clone());
                for (algorithm, tau) in algorithms.iter().zip(row.taus) {
                    _ = match tau.is_finite() {
                        true => writeln!(runs, "{start},{algorithm},{tau},ok"),
                        false => writeln!(runs, "{start},{algorithm},?,crash"),
                    };
                }
                row.features.iter().for_each(|value| _ = write!(values, ",{value}"));
                let fold = folds.0[examples.group_of(number)] + 1;
                let texts =
                    [runs, values + "\n", format!("{start},ok\n"), format!("{start},{fold}\n")];
                streams.iter_mut().zip(texts).try_for_each(|(stream, text)| stream.write(text))?;
            }
        }
        streams.into_iter().try_for_each(|stream| stream.finish())?;
        out.write("description.txt", description(&algorithms, set, highest as u64 + 1).as_bytes())?;
        out.write("readme.txt", readme(set).as_bytes())?;
        out.commit().map(|()| examples.scenarios())
    }
}

/// YAML, of which JSON's lists are a part. Some readers need a number for the cutoff.
fn description(algorithms: &[String], set: FeatureSet, cutoff: u64) -> String {
    let about = |name| format!("  {name}:\n    configuration: ''\n    deterministic: true");
    let about = lines(algorithms.iter().map(about));
    let (algorithms, features) = (json!(algorithms), json!(set.names()));
    format!(
        "scenario_id: loopcast
performance_measures: [tau]
maximize: [false]
performance_type: [solution_quality]
algorithm_cutoff_time: {cutoff}
algorithm_cutoff_memory: '?'
features_cutoff_time: '?'
features_cutoff_memory: '?'
algorithms_deterministic: {algorithms}
algorithms_stochastic: []
metainfo_algorithms:
{about}number_of_feature_steps: 1
feature_steps:
  statistics:
    provides: {features}
default_steps: [statistics]
features_deterministic: {features}
features_stochastic: []
"
    )
}

fn readme(set: FeatureSet) -> String {
    format!(
        "Parallel loops, simulated by loopcast {} under loop-scheduling techniques.

An instance is a scenario of the dataset, and an algorithm a technique: SS_25 is SS,25 and SS_div4 is SS,/4.
tau is the loop's time over that of a perfect split, in single precision. No run was cut off, and the
cutoff lies above every value. A run that never finishes has no value, and the status crash.
The features are loopcast's set {set}.
Scenarios that share their costs, or replicate each other, share a fold.
",
        env!("CARGO_PKG_VERSION")
    )
}

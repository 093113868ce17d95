//! A dataset as a scenario of ASlib, the format that algorithm-selection tools share.

use std::fmt::Write;

use serde_json::json;

use super::Corpus;
use super::folds::Folds;
use crate::error::Result;
use crate::files::output::Output;
use crate::scenario::random::Seed;
use crate::selector::features;

const TABLES: [&str; 4] = ["algorithm_runs", "feature_values", "feature_runstatus", "cv"];

pub(crate) fn is_aslib_file(name: &str) -> bool {
    ["description.txt", "readme.txt"].contains(&name)
        || name.strip_suffix(".arff").is_some_and(|it| TABLES.contains(&it))
}

/// The corpus must have been read to be scored.
pub(crate) fn export(corpus: &Corpus, seed: Seed, out: Output) -> Result<()> {
    let folds = Folds::new(corpus, seed, |_| true)?;
    // Many readers split a row at its commas, quoted or not.
    let algorithms: Vec<String> = corpus
        .techniques
        .iter()
        .map(|it| it.to_string().replace(",/", "_div").replace(',', "_"))
        .collect();
    let columns = [
        "algorithm STRING\ntau NUMERIC\nrunstatus {ok, timeout, memout, not_applicable, crash, other}".to_owned(),
        features::NAMES.iter().map(|name| format!("{name} NUMERIC\n")).collect(),
        "statistics {ok, timeout, memout, presolved, crash, other}".to_owned(),
        "fold NUMERIC".to_owned(),
    ];
    let mut streams = Vec::new();
    for (table, columns) in TABLES.iter().zip(columns) {
        let columns =
            ["instance_id STRING", "repetition NUMERIC"].into_iter().chain(columns.lines());
        let attributes: String = columns.map(|column| format!("@ATTRIBUTE {column}\n")).collect();
        let stream = streams.push_mut(out.stream(Some(&format!("{table}.arff")))?);
        stream.write(format!(
            "@RELATION {}_loopcast\n\n{attributes}\n@DATA\n",
            table.to_uppercase()
        ))?;
    }
    let (mut number, mut highest) = (0, 0f32);
    for window in corpus.subset(|_, _| true).windows(None) {
        for row in window?.rows() {
            let start = format!("scenario_{},1", corpus.tags[number as usize].scenario);
            let (mut runs, mut values) = (String::new(), start.clone());
            for (algorithm, tau) in algorithms.iter().zip(row.taus) {
                writeln!(runs, "{start},{algorithm},{tau},ok").expect("a string takes any text");
                highest = highest.max(*tau);
            }
            row.features
                .iter()
                .for_each(|value| write!(values, ",{value}").expect("a string takes any text"));
            let fold = folds.0[corpus.group_of(number)] + 1;
            let lines = [runs, values + "\n", format!("{start},ok\n"), format!("{start},{fold}\n")];
            streams.iter_mut().zip(lines).try_for_each(|(stream, line)| stream.write(line))?;
            number += 1;
        }
    }
    streams.into_iter().try_for_each(|stream| stream.finish())?;
    out.write("description.txt", description(&algorithms, highest as u64 + 1).as_bytes())?;
    out.write("readme.txt", readme().as_bytes())?;
    out.commit()
}

/// YAML, of which JSON's lists are a part. Some readers need a number for the cutoff.
fn description(algorithms: &[String], cutoff: u64) -> String {
    let about: String = algorithms
        .iter()
        .map(|name| format!("  {name}:\n    configuration: ''\n    deterministic: true\n"))
        .collect();
    let (algorithms, features) = (json!(algorithms), json!(*features::NAMES));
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

fn readme() -> String {
    format!(
        "Parallel loops, simulated by loopcast {} under loop-scheduling techniques.

An instance is a scenario of the dataset, and an algorithm a technique: SS_25 is SS,25 and SS_div4 is SS,/4.
tau is the loop's time over that of a perfect split, in single precision. No run was cut off, and the
cutoff lies above every value. No value is missing. The features are loopcast's set {}.
Scenarios that share their costs, or replicate each other, share a fold.
",
        env!("CARGO_PKG_VERSION"),
        features::SET
    )
}

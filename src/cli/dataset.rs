//! `loopcast dataset`

use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde_json::{Value, json};

use super::flags::with_flags;
use super::options::Common;
use super::print;
use crate::dataset::{Dataset, Fault, Folder};
use crate::error::{Result, refuse};
use crate::report::words::{bytes, count, figure, or_unfinished, percent, time};

/// Look into the folders that `sweep` wrote, or join them
#[derive(Subcommand)]
#[command(after_help = "Example:\n  loopcast dataset verify out/dataset")]
pub(super) enum DatasetCommand {
    /// Say what a dataset holds and how it was made
    #[command(after_help = "Example:\n  loopcast dataset info out/dataset")]
    Info {
        /// A folder that `sweep` wrote
        dataset: PathBuf,
    },
    /// Find missing, duplicate and damaged parts, and say how to mend them
    #[command(after_help = "Example:\n  loopcast dataset verify out/dataset")]
    Verify {
        /// A folder that `sweep` wrote
        dataset: PathBuf,
    },
    /// Simulate one scenario again, and compare its rows bit for bit
    #[command(after_help = "Example:\n  loopcast dataset rerun out/dataset --scenario 42")]
    Rerun {
        /// A folder that `sweep` wrote
        dataset: PathBuf,
        /// The rows' value in the column `scenario`
        #[arg(long, value_name = "ID", value_parser = crate::scenario::numbers::count)]
        scenario: u64,
        /// The folder that the sweep's paths start from [default: the one that they started from]
        #[arg(long, value_name = "DIR")]
        inputs: Option<PathBuf>,
    },
    /// Join folders into one: shards of a sweep, its other techniques, or other sweeps
    #[command(after_help = "Example:\n  loopcast dataset merge monday tuesday --out both")]
    Merge {
        /// Folders that `sweep` wrote
        #[arg(required = true)]
        datasets: Vec<PathBuf>,
        /// The folder to write
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Replace a dataset that is already there
        #[arg(long)]
        force: bool,
    },
}

impl DatasetCommand {
    pub fn run(self, common: &Common) -> Result<()> {
        match self {
            Self::Info { dataset } => info(&dataset, common),
            Self::Verify { dataset } => verify(&dataset, common),
            Self::Rerun { dataset, scenario, inputs } => rerun(&dataset, scenario, inputs, common),
            Self::Merge { datasets, out, force } => merge(&datasets, &out, force, common),
        }
    }
}

/// Opens datasets for their rows, and passes on what the user should hear.
pub(super) fn open(paths: &[PathBuf]) -> Result<Dataset> {
    let dataset = Dataset::open_all(paths)?;
    print::notes(dataset.notes());
    Ok(dataset)
}

fn info(path: &Path, common: &Common) -> Result<()> {
    let it = json!(Folder::open(path)?);
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let list = |key| it[key].as_array().into_iter().flatten().map(text).collect::<Vec<_>>();
    let [done, all, rows, chunks, parts] =
        ["scenarios", "scenarios_wanted", "rows", "chunks", "parts"]
            .map(|key| count(it[key].as_u64().unwrap_or(0)));
    let [release, format, generator, model, seed, sweep] =
        ["loopcast", "format", "generator", "model", "seed", "sweep"].map(|key| text(&it[key]));
    let settings = sweep.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
    print::result(common, &it, || {
        format!(
            "{done} of {all} scenarios: {rows} rows and {chunks} chunks, in {parts} parts of {} in all.\n\
             Made by loopcast {release} (format {format}, generator {generator}, model {model}) \
             with the seed {seed} on: {}\n\nTechniques: {}\n\nColumns: {}\n\nSweep:\n{}",
            bytes(it["bytes"].as_u64().unwrap_or(0)),
            list("devices").join(", "),
            list("techniques").join(" "),
            list("columns").join(" "),
            settings.map(|line| format!("  {line}\n")).collect::<String>(),
        )
    })
}

fn merge(paths: &[PathBuf], out: &Path, force: bool, common: &Common) -> Result<()> {
    let folder = Folder::merge(paths, out, force, &print::progress())?;
    let (manifest, done) = (&folder.manifest, folder.scenarios());
    print::result(common, &folder, || {
        let rows = count(done * manifest.techniques.len() as u64);
        let mut text = format!("Merged {} scenarios and {rows} rows.\n", count(done));
        if let sweeps @ 2.. = manifest.sources.len() {
            text += &format!(
                "They are of {sweeps} sweeps, and are numbered one sweep after another.\n"
            );
        }
        if done < manifest.scenarios {
            text += &format!(
                "The dataset still lacks {} scenarios.\n",
                count(manifest.scenarios - done)
            );
        }
        text + &format!("Dataset: {}", out.display())
    })
}

fn verify(path: &Path, common: &Common) -> Result<()> {
    let folder = Folder::open(path)?;
    let faults = folder.verify(&print::progress())?;
    let (parts, scenarios) = (folder.manifest.parts.len() as u64, folder.scenarios());
    let mend = |fault: &Fault| with_flags(fault.mend());
    let entry = |fault: &Fault| print::merged([json!(fault), json!({"mend": mend(fault)})]);
    let json = json!({
        "whole": faults.is_empty(), "parts": parts, "scenarios": scenarios,
        "faults": faults.iter().map(entry).collect::<Vec<_>>(),
    });
    let [parts, scenarios] = [parts, scenarios].map(count);
    print::result(common, json, || match faults.is_empty() {
        true => format!("Whole: {scenarios} scenarios in {parts} parts match their checksums."),
        false => faults.iter().map(|it| format!("{it}\n  To mend it, {}.\n", mend(it))).collect(),
    })?;
    let [fault, more @ ..] = &faults[..] else { return Ok(()) };
    let more = if more.is_empty() { String::new() } else { format!(", and {} more", more.len()) };
    refuse!(Damaged: "{} is not whole: {fault}{more}; {}", path.display(), fault.mend())
}

fn rerun(path: &Path, scenario: u64, inputs: Option<PathBuf>, common: &Common) -> Result<()> {
    let (folder, mut engine) = (Folder::open(path)?, common.engine()?);
    let again = folder.rerun(scenario, inputs.as_deref(), &mut engine)?;
    for name in &again.unknown_columns {
        print::note(&format!("note: this release does not write {name}, so it is not compared"));
    }
    let json = json!({"scenario": scenario, "backend": engine.usage().backend(), "results": again});
    print::result(common, print::merged([json, json!(engine.usage())]), || {
        let rows = again.outcomes.iter().map(|(technique, it)| {
            vec![
                technique.to_string(),
                or_unfinished(it.t_par, time),
                or_unfinished(it.t_par / again.t_ideal, figure),
                count(it.chunks.into()),
                or_unfinished(it.t_par, |_| percent(it.load_imbalance)),
                or_unfinished(it.t_par, |_| percent(it.master_utilisation)),
            ]
        });
        let headings = ["<technique", "T_par", "τ", "chunks", "imbalance", "master busy"];
        let table = print::table(&headings, rows);
        format!("Scenario {scenario} gives the stored bits in every column.\n\n{table}")
    })
}

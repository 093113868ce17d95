//! `loopcast dataset`

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::json;

use super::options::Common;
use super::print;
use crate::dataset::folder::{Fault, Folder};
use crate::dataset::{Dataset, check};
use crate::error::{Error, Result, refuse};
use crate::report::words::{bytes, count, figure, percent, time};

/// Look into a folder that `sweep` wrote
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
    Rerun(Rerun),
}

/// Simulate one scenario again, and compare its rows bit for bit
#[derive(Args)]
#[command(after_help = "Example:\n  loopcast dataset rerun out/dataset --scenario 42")]
pub(super) struct Rerun {
    /// A folder that `sweep` wrote
    dataset: PathBuf,
    /// The rows' value in the column `scenario`
    #[arg(long, value_name = "ID", value_parser = crate::scenario::units::count)]
    scenario: u64,
    /// The folder that the sweep's paths start from [default: the one that they started from]
    #[arg(long, value_name = "DIR")]
    inputs: Option<PathBuf>,
}

impl DatasetCommand {
    pub fn run(self, common: &Common) -> Result<()> {
        match self {
            Self::Info { dataset } => info(&dataset, common),
            Self::Verify { dataset } => verify(&dataset, common),
            Self::Rerun(command) => command.run(common),
        }
    }
}

/// Opens datasets for their rows, and passes on what the user should hear.
pub(super) fn open(paths: &[PathBuf]) -> Result<Dataset> {
    let dataset = Dataset::open(paths)?;
    print::notes(&dataset.notes);
    Ok(dataset)
}

fn info(path: &Path, common: &Common) -> Result<()> {
    let folder = Folder::open(path)?;
    let (it, done, columns) = (&folder.manifest, folder.scenarios_done(), folder.columns());
    let rows = done * it.techniques.len() as u64;
    let (size, chunks) =
        it.parts.iter().fold((0, 0), |sum, part| (sum.0 + part.bytes, sum.1 + part.chunks));
    let json = json!({
        "scenarios": done, "scenarios_wanted": it.scenarios, "complete": done == it.scenarios,
        "rows": rows, "chunks": chunks, "parts": it.parts.len(), "bytes": size,
        "techniques": it.techniques, "columns": columns, "seed": it.seed, "sweep_id": it.sweep_id,
        "sweep": it.sweep, "inputs": it.inputs, "devices": it.devices,
        "loopcast": it.loopcast, "format": it.format, "generator": it.generator, "model": it.model,
    });
    print::result(common, json, || {
        let techniques: Vec<String> = it.techniques.iter().map(ToString::to_string).collect();
        let devices: Vec<&str> = it.devices.iter().map(String::as_str).collect();
        let settings =
            it.sweep.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
        format!(
            "{} of {} scenarios: {} rows and {} chunks, in {} parts of {} in all.\n\
             Made by loopcast {} (format {}, generator {}, model {}) with the seed {} on: {}\n\n\
             Techniques: {}\n\nColumns: {}\n\nSweep:\n{}",
            count(done),
            count(it.scenarios),
            count(rows),
            count(chunks),
            count(it.parts.len() as u64),
            bytes(size),
            it.loopcast,
            it.format,
            it.generator,
            it.model,
            it.seed,
            devices.join(", "),
            techniques.join(" "),
            columns.join(" "),
            settings.map(|line| format!("  {line}\n")).collect::<String>(),
        )
    })
}

fn verify(path: &Path, common: &Common) -> Result<()> {
    let folder = Folder::open(path)?;
    let bar = print::bar("verifying", folder.manifest.parts.len() as u64);
    let mut faults = folder.damaged(|_| {
        bar.inc(1);
        true
    })?;
    drop(bar);
    faults.extend(folder.surplus().into_iter().chain(folder.missing()));
    let (parts, scenarios) = (folder.manifest.parts.len() as u64, folder.scenarios_done());
    let entry = |fault: &Fault| print::merged([json!(fault), json!({"mend": fault.mend()})]);
    let json = json!({
        "whole": faults.is_empty(), "parts": parts, "scenarios": scenarios,
        "faults": faults.iter().map(entry).collect::<Vec<_>>(),
    });
    print::result(common, json, || match faults.is_empty() {
        true => format!(
            "Whole: {} scenarios in {} parts match their checksums.",
            count(scenarios),
            count(parts)
        ),
        false => faults
            .iter()
            .map(|fault| format!("{fault}\n  To mend it, {}.\n", fault.mend()))
            .collect(),
    })?;
    match &faults[..] {
        [] => Ok(()),
        [fault] => refuse!("{} is not whole: {fault}; {}", path.display(), fault.mend()),
        [fault, more @ ..] => {
            refuse!(
                "{} is not whole: {fault}, and {} more; {}",
                path.display(),
                more.len(),
                fault.mend()
            )
        }
    }
}

impl Rerun {
    fn run(self, common: &Common) -> Result<()> {
        let (folder, mut engine) = (Folder::open(&self.dataset)?, common.engine()?);
        let mut again = check::rerun(&folder, self.scenario, self.inputs.as_deref(), &mut engine)?;
        if !again.differences.is_empty() {
            return Err(Error::failure(format!(
                "scenario {} now gives other values for {}; suspect the device that made {} or this one",
                self.scenario,
                again.differences.join(", "),
                self.dataset.display()
            )));
        }
        again.outcomes.sort_by(|a, b| a.1.t_par.total_cmp(&b.1.t_par));
        let results = again.outcomes.iter().map(|(technique, it)| {
            json!({
                "technique": technique, "t_par": it.t_par, "t_ideal": again.t_ideal,
                "tau": it.t_par / again.t_ideal, "chunks": it.chunks,
                "load_imbalance": it.load_imbalance, "master_utilisation": it.master_utilisation,
            })
        });
        let json = json!({"scenario": self.scenario, "backend": engine.usage().backend(), "results": results.collect::<Vec<_>>()});
        print::result(common, print::merged([json, json!(engine.usage())]), || {
            let rows = again.outcomes.iter().map(|(technique, it)| {
                vec![
                    technique.to_string(),
                    time(it.t_par),
                    figure(it.t_par / again.t_ideal),
                    count(it.chunks.into()),
                    percent(it.load_imbalance),
                    percent(it.master_utilisation),
                ]
            });
            let headings = ["<technique", "T_par", "τ", "chunks", "imbalance", "master busy"];
            format!(
                "Scenario {} gives the stored bits in every column.\n\n{}",
                self.scenario,
                print::table(&headings, rows)
            )
        })
    }
}

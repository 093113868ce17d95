//! `loopcast export`

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;

use super::options::{Common, ModelFlags};
use super::scenario::{self, ScenarioFlags};
use super::{dataset, print};
use crate::error::Result;
use crate::report::words::count;

/// Hand over to other tools
#[derive(Subcommand)]
#[command(after_help = "Example:\n  loopcast export onnx --out selector.onnx")]
pub(super) enum Export {
    Onnx(Onnx),
    Csv(Csv),
    Aslib(Aslib),
    Simgrid(Box<Simgrid>),
}

/// Write a model as an ONNX selector
#[derive(Args)]
#[command(after_help = "Example:\n  loopcast export onnx --runtime libgomp --out selector.onnx")]
pub(super) struct Onnx {
    /// The file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Replace a file that is already there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    model: ModelFlags,
}

/// Write a dataset as one CSV file
#[derive(Args)]
#[command(after_help = "Example:\n  loopcast export csv out/dataset --out rows.csv")]
pub(super) struct Csv {
    /// A folder that `sweep` wrote
    dataset: PathBuf,
    /// The file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Keep only this column; repeatable [default: all]
    #[arg(long, value_name = "NAME")]
    column: Vec<String>,
    /// Replace a file that is already there
    #[arg(long)]
    force: bool,
}

/// Write a dataset as an ASlib scenario, for algorithm-selection tools
#[derive(Args)]
#[command(after_help = "Example:\n  loopcast export aslib out/dataset --out for-aslib")]
pub(super) struct Aslib {
    /// A folder that `sweep` wrote
    dataset: PathBuf,
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace an export that is already there
    #[arg(long)]
    force: bool,
}

/// Write a scenario's first draw as a SimGrid platform, its profiles and its costs
#[derive(Args)]
#[command(
    after_help = "Example:\n  loopcast export simgrid --costs times.csv --workers 64 --out for-simgrid"
)]
pub(super) struct Simgrid {
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace an export that is already there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    scenario: ScenarioFlags,
}

impl Export {
    pub fn run(self, common: &Common) -> Result<()> {
        let (json, text) = match self {
            Self::Onnx(Onnx { out, force, model }) => {
                let (selector, techniques) = model.load()?;
                selector.export_onnx(&out, &techniques, force)?;
                let (set, features) = (selector.feature_set(), selector.feature_set().names());
                let (out, inputs, outputs) = (out.display(), features.len(), techniques.len());
                let also = if set.has_failures() { " and chance of finishing" } else { "" };
                let text = format!(
                    "Wrote {out}: {inputs} features in, the τ{also} of {outputs} techniques out."
                );
                (json!({"feature_set": set, "features": features, "techniques": techniques}), text)
            }
            Self::Csv(Csv { dataset, out, column, force }) => {
                let dataset = dataset::open(&[dataset])?;
                let rows = dataset.export_csv(&out, &column, force, &print::progress())?;
                (json!({"rows": rows}), format!("Wrote {} rows to {}.", count(rows), out.display()))
            }
            Self::Aslib(Aslib { dataset, out, force }) => {
                let (dataset, bar) = (dataset::open(&[dataset])?, print::progress());
                let instances = dataset.export_aslib(&out, common.seed, force, &bar)?;
                let (shown, algorithms, out) =
                    (count(instances), dataset.techniques().len(), out.display());
                let text =
                    format!("Wrote {shown} instances under {algorithms} algorithms to {out}.");
                (json!({"instances": instances, "algorithms": algorithms}), text)
            }
            Self::Simgrid(command) => {
                let described = command.scenario.load()?;
                described.write_simgrid(common.seed, &command.out, command.force)?;
                let (tasks, workers) =
                    (described.recipe.costs.tasks(), described.recipe.machine.workers());
                let (out, assumed) = (command.out.display(), scenario::assumed_line(&described));
                let text =
                    format!("Wrote {tasks} tasks and {workers} workers to {out}.\n{assumed}");
                (json!({"tasks": tasks, "workers": workers, "assumed": described.assumed()}), text)
            }
        };
        print::result(common, json, || text)
    }
}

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
        match self {
            Self::Onnx(command) => command.run(common),
            Self::Csv(command) => command.run(common),
            Self::Aslib(command) => command.run(common),
            Self::Simgrid(command) => command.run(common),
        }
    }
}

impl Onnx {
    fn run(self, common: &Common) -> Result<()> {
        let (selector, techniques) = self.model.load()?;
        selector.export_onnx(&self.out, &techniques, self.force)?;
        let (set, features) = (selector.feature_set(), selector.feature_set().names());
        let json = json!({"feature_set": set, "features": features, "techniques": techniques});
        print::result(common, json, || {
            let (out, features, techniques) =
                (self.out.display(), features.len(), techniques.len());
            format!("Wrote {out}: {features} features in, the τ of {techniques} techniques out.")
        })
    }
}

impl Csv {
    fn run(self, common: &Common) -> Result<()> {
        let (dataset, bar) = (dataset::open(&[self.dataset])?, print::bar("writing", 1));
        let rows = dataset.export_csv(&self.out, &self.column, self.force, &bar)?;
        drop(bar);
        print::result(common, json!({"rows": rows}), || {
            format!("Wrote {} rows to {}.", count(rows), self.out.display())
        })
    }
}

impl Aslib {
    fn run(self, common: &Common) -> Result<()> {
        let dataset = dataset::open(&[self.dataset])?;
        let instances =
            dataset.export_aslib(&self.out, common.seed, self.force, &print::bar("reading", 1))?;
        let (algorithms, out) = (dataset.techniques().len(), self.out.display());
        print::result(common, json!({"instances": instances, "algorithms": algorithms}), || {
            format!("Wrote {} instances under {algorithms} algorithms to {out}.", count(instances))
        })
    }
}

impl Simgrid {
    fn run(self, common: &Common) -> Result<()> {
        let described = self.scenario.load()?;
        described.write_simgrid(common.seed, &self.out, self.force)?;
        let (tasks, workers) = (described.recipe.costs.tasks(), described.recipe.machine.workers());
        print::result(
            common,
            json!({"tasks": tasks, "workers": workers, "assumed": described.assumed()}),
            || {
                format!(
                    "Wrote {tasks} tasks and {workers} workers to {}.\n{}",
                    self.out.display(),
                    scenario::assumed_line(&described)
                )
            },
        )
    }
}

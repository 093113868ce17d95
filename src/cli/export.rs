//! `loopcast export`

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;

use super::options::{Common, ModelFlags};
use super::scenario::ScenarioFlags;
use super::{dataset, print};
use crate::error::Result;
use crate::report::study::settings;
use crate::report::words::count;
use crate::scenario::numbers::tolerance;
use crate::selector::Selector;
use crate::technique::openmp::Runtime;

/// Hand over to other tools
#[derive(Subcommand)]
#[command(after_help = "Example:\n  loopcast export onnx --out selector.onnx")]
pub(super) enum Export {
    Onnx(Onnx),
    C(C),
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
    /// Add the output chance_robust: each technique's chance of keeping τ below this
    #[arg(long, value_name = "T", value_parser = tolerance)]
    tolerance: Option<f64>,
    #[command(flatten)]
    model: ModelFlags,
}

/// Write a portable model as one C99 header, which needs only libm
#[derive(Args)]
#[command(after_help = "Example:\n  loopcast export c --out selector.h")]
pub(super) struct C {
    /// The file to write
    #[arg(long, value_name = "FILE.h")]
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
            Self::Onnx(Onnx { out, force, tolerance, model }) => {
                let (selector, techniques) = model.load(Selector::builtin)?;
                selector.write_onnx(&out, &techniques, tolerance, force)?;
                let (set, features) = (selector.feature_set(), selector.feature_set().names());
                let (out, outputs) = (out.display(), techniques.len());
                let inputs = match set.is_portable() {
                    true => "a loop's profile".to_owned(),
                    false => format!("{} features", features.len()),
                };
                let also = if set.has_failures() { " and chance of finishing" } else { "" };
                let text =
                    format!("Wrote {out}: {inputs} in, the τ{also} of {outputs} techniques out.");
                (json!({"feature_set": set, "features": features, "techniques": techniques}), text)
            }
            Self::C(C { out, force, model }) => {
                let (selector, techniques) = model.load(Selector::portable)?;
                let runtime = model.runtime.unwrap_or(Runtime::Libgomp);
                selector.export_c(&out, &techniques, runtime, force)?;
                let standard = techniques.iter().filter(|&&it| runtime.set_schedule(it).is_some());
                let standard = Vec::from_iter(standard);
                let text = format!(
                    "Wrote {}: loopcast_pick chooses among {} techniques, and loopcast_pick_omp among the {} that omp_set_schedule has in {}.",
                    out.display(),
                    techniques.len(),
                    standard.len(),
                    runtime.name()
                );
                let set = selector.feature_set();
                (
                    json!({"feature_set": set, "techniques": techniques, "omp_techniques": standard}),
                    text,
                )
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
                let (out, assumed) = (command.out.display(), settings::assumed_line(&described));
                let text =
                    format!("Wrote {tasks} tasks and {workers} workers to {out}.\n{assumed}");
                (json!({"tasks": tasks, "workers": workers, "assumed": described.assumed()}), text)
            }
        };
        print::result(common, json, || text)
    }
}

//! `loopcast pipeline`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::options::{Common, TrainingFlags};
use super::sweep::SweepFlags;
use super::{dataset, print, train};
use crate::dataset::Shard;
use crate::error::Result;
use crate::report::evaluation;
use crate::train::Purpose;

/// Sweep, train, evaluate and export in one go; the same command resumes
#[derive(Args)]
#[command(after_help = "Example:\n  loopcast pipeline --out out")]
pub(super) struct Pipeline {
    /// A TOML file, a CSV table of scenarios, or a preset: quick, grid144, broad, wide or failing
    #[arg(default_value = "quick")]
    sweep: PathBuf,
    /// Where to leave dataset/, model/ and selector.onnx
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    flags: SweepFlags,
    #[command(flatten)]
    training: TrainingFlags,
}

impl Pipeline {
    pub fn run(self, common: &Common) -> Result<()> {
        let sweep = self.flags.load(&self.sweep, common)?;
        let trainer = self.training.trainer(common)?;
        let out = crate::train::Pipeline::new(&self.out, self.flags.force)?;
        let (swept, swept_text) =
            self.flags.simulate(&sweep, &out.dataset, Shard::WHOLE, common)?;
        let dataset = dataset::open(std::slice::from_ref(&out.dataset))?;
        let examples =
            train::read(&dataset, self.training.feature_set(&dataset)?, Purpose::Scoring)?;
        let scores = out.finish(&trainer, &examples, &print::progress())?;

        let [data, model, onnx] =
            [out.dataset, out.model, out.onnx].map(|it| it.display().to_string());
        let own = json!({"scenarios_scored": scores.scenarios, "dataset": data, "model": model, "onnx": onnx});
        print::result(common, print::merged([json!(scores), swept, own]), || {
            let scores = evaluation::text(&evaluation::document(&data, &scores, false));
            format!("{swept_text}\n{scores}\nDataset:  {data}\nModel:    {model}\nSelector: {onnx}")
        })
    }
}

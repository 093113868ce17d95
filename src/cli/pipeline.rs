//! `loopcast pipeline`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::options::{Common, TrainingFlags};
use super::sweep::SweepFlags;
use super::train::ModelWriter;
use super::{dataset, evaluate, print};
use crate::dataset::{Folder, Shard, manifest};
use crate::error::{Result, refuse};
use crate::files::output::{Output, check_free};
use crate::report::evaluation;
use crate::scenario::random::Seed;
use crate::selector::Model;
use crate::selector::store::is_model_file;
use crate::train::Corpus;
use crate::train::evaluate::Exam;

/// Sweep, train, evaluate and export in one go; the same command resumes
#[derive(Args)]
#[command(after_help = "Example:\n  loopcast pipeline --out out")]
pub(super) struct Pipeline {
    /// A TOML file, a CSV table of scenarios, or a preset: quick, grid144 or broad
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
        let [dataset_at, model_at, onnx_at] =
            ["dataset", "model", "selector.onnx"].map(|name| self.out.join(name));
        // What would be refused later is refused before the work is done.
        let plan = self.training.plan(common, None)?;
        // Beside a dataset, the model and the selector are of an earlier run of this command.
        let replace = self.flags.force || dataset_at.join(manifest::FILE).exists();
        check_free(&model_at, replace, Some(is_model_file))?;
        if !self.flags.force && Model::load(&model_at).is_ok_and(|model| model.is_from_train()) {
            refuse!(
                "{} already exists, and `loopcast train` made it; move it elsewhere, and run this again",
                model_at.display()
            );
        }
        let onnx_out = Output::file(&onnx_at, replace)?;

        let (swept, swept_text) = self.flags.simulate(&sweep, &dataset_at, Shard::WHOLE, common)?;
        let writer = ModelWriter::new(&model_at, replace)?;
        let dataset = dataset::open(std::slice::from_ref(&dataset_at))?;
        let corpus =
            print::with_bar("reading", |progress| Corpus::to_score(&dataset, None, progress))?;
        let made_from = Some(format!(
            "{}; {}",
            Folder::open(&dataset_at)?.manifest.identity(),
            plan.identity()
        ));
        let model = match Model::load(&model_at) {
            Ok(model) if model.made_from == made_from && !self.flags.force => {
                print::note("note: the model is kept, as it has this very data and these settings");
                model
            }
            other => {
                if other.is_ok() {
                    print::note(
                        "note: the model is trained again, as its data or settings have changed",
                    );
                }
                writer.fit(&corpus, &self.training, made_from, common)?.model
            }
        };
        let scores = Exam::new(&corpus, Seed(common.seed), false).of_model(&model)?;
        onnx_out.commit_file(&model.to_onnx(&model.techniques))?;

        let [dataset_at, model_at, onnx_at] =
            [dataset_at, model_at, onnx_at].map(|it| it.display().to_string());
        let places = json!({"dataset": dataset_at, "model": model_at, "onnx": onnx_at});
        let json = print::merged([
            json!(scores),
            swept,
            json!({"scenarios_scored": scores.scenarios}),
            places,
        ]);
        print::result(common, json, || {
            let scores = evaluate::text(&evaluation::sections(&scores)[0]);
            format!(
                "{swept_text}\n{scores}\nDataset:  {dataset_at}\nModel:    {model_at}\nSelector: {onnx_at}"
            )
        })
    }
}

//! `loopcast train`

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use serde_json::json;

use super::options::{Common, TrainingFlags};
use super::{dataset, print};
use crate::dataset::Dataset;
use crate::error::Result;
use crate::report::words::{count, duration, figure};
use crate::selector::FeatureSet;
use crate::selector::model::Learner;
use crate::train::{Examples, ModelFolder, Purpose, Trained};

/// Fit a model that predicts each technique's τ; the same command resumes
///
/// A tenth of the groups of scenarios is kept out of training, for `evaluate`.
#[derive(Args)]
#[command(after_help = "Examples:
  loopcast train out/dataset --out my-model
  loopcast train out/dataset more --out my-model --search 30")]
pub(super) struct Train {
    /// Folders that `sweep` wrote
    #[arg(required = true, value_name = "DATASET")]
    datasets: Vec<PathBuf>,
    /// The folder to write
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// Replace a model that is already there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    training: TrainingFlags,
}

pub(super) fn read(dataset: &Dataset, set: FeatureSet, purpose: Purpose) -> Result<Examples> {
    let examples = Examples::read(dataset, set, purpose, &print::progress())?;
    if let repeats @ 1.. = examples.repeats() {
        print::note(&format!("note: {} repeated scenarios are counted once", count(repeats)));
    }
    Ok(examples)
}

impl Train {
    pub fn run(self, common: &Common) -> Result<()> {
        let (started, dataset) = (Instant::now(), dataset::open(&self.datasets)?);
        let folder = ModelFolder::claim(&self.out, self.force)?;
        let trainer = self.training.trainer(common)?;
        let examples = read(&dataset, self.training.feature_set(&dataset)?, Purpose::Training)?;
        let trained = trainer.train_into(&examples, folder, &print::progress())?;
        let seconds = started.elapsed().as_secs_f64();
        let unfinished = match trained.unfinished_runs {
            0 => String::new(),
            runs => format!(
                "{} runs are unfinished. They teach the chance of finishing, and nothing of τ.\n",
                count(runs)
            ),
        };
        print::result(common, print::merged([json!(trained), json!({"seconds": seconds})]), || {
            format!(
                "Trained {} ({}) on {} scenarios in {}; {} are kept out for `evaluate`.\n\
                 The RMSE of ln τ on the validation scenarios is {}.\n{unfinished}{}Model: {}",
                trained.learner.class(),
                settings(trained.learner),
                count(trained.scenarios),
                duration(seconds),
                count(trained.kept_out),
                figure(trained.validation_log_rmse),
                search_table(&trained),
                self.out.display()
            )
        })
    }
}

/// Each class's best trial, if there was a search.
fn search_table(Trained { trials, .. }: &Trained) -> String {
    let mut classes = BTreeSet::new();
    let rows = trials.iter().filter(|it| classes.insert(it.learner.class())).map(|best| {
        let class = best.learner.class();
        let tried = trials.iter().filter(|it| it.learner.class() == class).count();
        vec![class.to_string(), tried.to_string(), figure(best.log_rmse), settings(best.learner)]
    });
    let table = print::table(&["<class", "trials", "best RMSE of ln τ", "<with"], rows);
    if trials.is_empty() { String::new() } else { format!("\n{table}\n") }
}

fn settings(learner: Learner) -> String {
    let json = json!(learner);
    let fields = json.as_object().into_iter().flatten().filter(|field| field.0 != "class");
    let fields = fields.map(|(name, value)| format!("{} {value}", name.replace('_', " ")));
    Vec::from_iter(fields).join(", ")
}

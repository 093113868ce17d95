//! `loopcast evaluate`

use std::path::PathBuf;

use clap::Args;

use super::flags::with_flags;
use super::options::{Common, TrainingFlags, selector};
use super::{dataset, print, train};
use crate::error::Result;
use crate::files::output::Output;
use crate::report::evaluation;
use crate::scenario::numbers::tolerance;
use crate::train::{HoldOut, Purpose, Trainer};

/// Score a model on scenarios that it was not trained on, or cross-validate without one
#[derive(Args)]
#[command(after_help = "Examples:
  loopcast evaluate out/dataset --model out/model --report scores.html
  loopcast evaluate fresh --model portable --tolerance 1.5
  loopcast evaluate grid --hold-out workers")]
pub(super) struct Evaluate {
    /// Folders that `sweep` wrote
    #[arg(required = true, value_name = "DATASET")]
    datasets: Vec<PathBuf>,
    /// A folder that `train` wrote, builtin or portable [default: train ten models, each without one fold]
    #[arg(long, conflicts_with_all = ["features", "members", "epochs", "width", "depth", "cautious", "search", "class", "train_gpu", "hold_out"])]
    model: Option<PathBuf>,
    /// Score what is kept out of training: workers=64, workers=64..128, or workers for each value in turn
    #[arg(long, value_name = "COLUMN[=VALUES]")]
    hold_out: Option<HoldOut>,
    /// Also score each technique's predicted chance of keeping τ below this
    #[arg(long, value_name = "T", value_parser = tolerance)]
    tolerance: Option<f64>,
    /// Draw the scores on a page
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Replace a report that is already there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    training: TrainingFlags,
}

impl Evaluate {
    pub fn run(self, common: &Common) -> Result<()> {
        let selector = self.model.as_deref().map(selector).transpose()?;
        let trainer = Trainer { tolerance: self.tolerance, ..self.training.trainer(common)? };
        let dataset = dataset::open(&self.datasets)?;
        let report_out = self.report.map(|path| Output::file(&path, self.force)).transpose()?;
        let set = selector
            .as_ref()
            .map_or_else(|| self.training.feature_set(&dataset), |it| Ok(it.feature_set()))?;
        let purpose = self.hold_out.map_or(Purpose::Scoring, Purpose::HoldOut);
        let examples = train::read(&dataset, set, purpose)?;
        let mut scores = match selector {
            Some(selector) => trainer.evaluate(&selector, &examples),
            None => trainer.cross_validate(&examples, &print::progress()),
        }?;
        print::notes(scores.note.as_slice());
        scores.note = scores.note.as_deref().map(with_flags);
        let document = evaluation::document(&dataset.name, &scores, true);
        report_out.map_or(Ok(()), |out| out.commit_file(&document.html()))?;
        print::result(common, &scores, || evaluation::text(&document))
    }
}

//! `loopcast evaluate`

use std::path::PathBuf;

use clap::Args;

use super::flags::with_flags;
use super::options::{Common, TrainingFlags, selector};
use super::{dataset, print, train};
use crate::error::Result;
use crate::files::output::Output;
use crate::report::evaluation;
use crate::train::{HoldOut, Purpose};

/// Score a model on scenarios that it was not trained on, or cross-validate without one
#[derive(Args)]
#[command(after_help = "Examples:
  loopcast evaluate out/dataset --model out/model --report scores.html
  loopcast evaluate grid --hold-out workers")]
pub(super) struct Evaluate {
    /// Folders that `sweep` wrote
    #[arg(required = true, value_name = "DATASET")]
    datasets: Vec<PathBuf>,
    /// A folder that `train` wrote, or builtin [default: train ten models, each without one fold]
    #[arg(long, conflicts_with_all = ["members", "epochs", "search", "class", "train_gpu", "hold_out"])]
    model: Option<PathBuf>,
    /// Score what is kept out of training: workers=64, workers=64..128, or workers for each value in turn
    #[arg(long, value_name = "COLUMN[=VALUES]")]
    hold_out: Option<HoldOut>,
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
        let (trainer, dataset) = (self.training.trainer(common)?, dataset::open(&self.datasets)?);
        let report_out = self.report.map(|path| Output::file(&path, self.force)).transpose()?;
        let set =
            selector.as_ref().map_or_else(|| dataset.feature_set(), |it| Ok(it.feature_set()))?;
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

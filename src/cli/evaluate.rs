//! `loopcast evaluate`

use std::path::PathBuf;

use clap::Args;

use super::options::{Common, TrainingFlags, selector};
use super::{dataset, print, train};
use crate::error::Result;
use crate::files::output::{Output, lines};
use crate::report::evaluation::{self, Section};
use crate::scenario::random::Seed;
use crate::train::Corpus;
use crate::train::evaluate::{Exam, HoldOut};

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
        let (model, plan) =
            (self.model.as_deref().map(selector).transpose()?, self.training.plan(common, None)?);
        let dataset = dataset::open(&self.datasets)?;
        let report_out = self.report.map(|path| Output::file(&path, self.force)).transpose()?;
        let factor = self.hold_out.as_ref().map(|it| it.column.as_str());
        let corpus =
            print::with_bar("reading", |progress| Corpus::to_score(&dataset, factor, progress))?;
        train::note_repeats(&corpus);
        let exam = Exam::new(&corpus, Seed(common.seed), true);
        let scores = match (model, &self.hold_out) {
            (Some(model), _) => exam.of_model(&model.0),
            (None, Some(it)) => {
                print::with_bar("training", |progress| exam.hold_out(&plan, it, progress))
            }
            (None, None) => {
                print::with_bar("training", |progress| exam.cross_validate(&plan, progress))
            }
        }?;
        print::notes(scores.note.as_slice());
        let sections = evaluation::sections(&scores);
        if let Some(out) = report_out {
            out.commit_file(evaluation::page(&dataset.name, &sections).as_bytes())?;
        }
        print::result(common, &scores, || sections.iter().map(text).collect::<Vec<_>>().join("\n"))
    }
}

pub(super) fn text(section: &Section) -> String {
    let tables = section
        .tables
        .iter()
        .map(|it| format!("\n{}", print::table(&it.headings, it.rows.clone())));
    lines(&section.sentences) + &tables.collect::<String>()
}

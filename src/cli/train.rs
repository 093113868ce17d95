//! `loopcast train`

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use serde_json::json;

use super::options::{Common, TrainingFlags};
use super::{dataset, print};
use crate::error::{Error, Result, refuse};
use crate::files::lock::patiently;
use crate::files::output::Output;
use crate::report::words::{count, duration, figure};
use crate::selector::Learner;
use crate::selector::store::is_model_file;
use crate::train::{Corpus, Fitted};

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

/// The sole right to write a model. Until that is saved, checkpoints lie in a folder beside it.
pub(super) struct ModelWriter {
    out: Option<Output>,
    checkpoints: PathBuf,
    /// On that folder, where the system has such locks.
    _lock: Option<File>,
}

impl ModelWriter {
    pub fn new(path: &Path, force: bool) -> Result<Self> {
        let out = Some(Output::folder(path, force, is_model_file)?);
        let path = path.canonicalize().unwrap_or_else(|_| path.components().collect());
        let checkpoints = path.with_added_extension("loopcast-checkpoints");
        std::fs::create_dir_all(&checkpoints)
            .map_err(|cause| Error::writing(&checkpoints, cause))?;
        let lock = File::open(&checkpoints).ok();
        let tried = lock.as_ref().map(|folder| patiently(|| folder.try_lock()));
        // A writer that has ended meanwhile has removed the folder.
        if matches!(tried, Some(Err(TryLockError::WouldBlock))) || !checkpoints.exists() {
            refuse!(
                "another process is writing {}; wait for it, or name another --out",
                path.display()
            );
        }
        Ok(Self { out, checkpoints, _lock: lock })
    }

    /// Trains and saves a model, which notes what it was `made_from`.
    pub fn fit(
        mut self,
        corpus: &Corpus,
        flags: &TrainingFlags,
        made_from: Option<String>,
        common: &Common,
    ) -> Result<Fitted> {
        if self.checkpoints.read_dir().is_ok_and(|mut files| files.next().is_some()) {
            print::note(&format!(
                "note: resuming from {}, as far as it has the same data and settings",
                self.checkpoints.display()
            ));
        }
        let plan = flags.plan(common, Some(&self.checkpoints))?;
        let mut fitted = print::with_bar("training", |progress| plan.fit(corpus, progress))?;
        fitted.model.made_from = made_from;
        self.out.take().map(|out| fitted.model.save(out)).transpose()?;
        let _ = std::fs::remove_dir_all(&self.checkpoints);
        Ok(fitted)
    }
}

impl Drop for ModelWriter {
    fn drop(&mut self) {
        // It stays if it holds checkpoints.
        let _ = std::fs::remove_dir(&self.checkpoints);
    }
}

pub(super) fn note_repeats(corpus: &Corpus) {
    if corpus.repeats > 0 {
        print::note(&format!(
            "note: {} repeated scenarios are counted once",
            count(corpus.repeats)
        ));
    }
}

impl Train {
    pub fn run(self, common: &Common) -> Result<()> {
        let (started, dataset) = (Instant::now(), dataset::open(&self.datasets)?);
        let writer = ModelWriter::new(&self.out, self.force)?;
        let corpus = print::with_bar("reading", |progress| Corpus::to_train(&dataset, progress))?;
        note_repeats(&corpus);
        let Fitted { model, scenarios, validation_log_rmse, trials } =
            writer.fit(&corpus, &self.training, None, common)?;
        let (kept_out, seconds) = (corpus.len() - scenarios, started.elapsed().as_secs_f64());
        let json = json!({
            "model": model.learner, "scenarios": scenarios, "kept_out": kept_out, "repeats": corpus.repeats,
            "validation_log_rmse": validation_log_rmse, "trials": trials, "seconds": seconds,
        });
        print::result(common, json, || {
            let mut classes = std::collections::BTreeSet::new();
            let leaders =
                trials.iter().filter(|trial| classes.insert(trial.learner.class())).map(|trial| {
                    let tried = trials
                        .iter()
                        .filter(|it| it.learner.class() == trial.learner.class())
                        .count();
                    vec![
                        trial.learner.class().to_string(),
                        tried.to_string(),
                        figure(trial.log_rmse),
                        settings(trial.learner),
                    ]
                });
            let search = print::table(&["<class", "trials", "best RMSE of ln τ", "<with"], leaders);
            format!(
                "Trained {} ({}) on {} scenarios in {}; {} are kept out for `evaluate`.\n\
                 The RMSE of ln τ on the validation scenarios is {}.\n{}Model: {}",
                model.learner.class(),
                settings(model.learner),
                count(scenarios),
                duration(seconds),
                count(kept_out),
                figure(validation_log_rmse),
                if trials.is_empty() { String::new() } else { format!("\n{search}\n") },
                self.out.display()
            )
        })
    }
}

fn settings(learner: Learner) -> String {
    let fields = json!(learner);
    let knobs = fields.as_object().into_iter().flatten().filter(|field| field.0 != "class");
    knobs
        .map(|(name, value)| format!("{} {value}", name.replace('_', " ")))
        .collect::<Vec<_>>()
        .join(", ")
}

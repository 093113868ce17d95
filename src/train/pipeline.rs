//! The steps that follow a sweep, in one folder.

use std::path::{Path, PathBuf};

use super::examples::Examples;
use super::save::{ModelFolder, is_model_file};
use super::scores::Scores;
use super::trainer::Trainer;
use crate::dataset::{Folder, manifest};
use crate::error::{Error, ErrorKind, Result};
use crate::files::output::{Output, check_free};
use crate::observer::Observer;
use crate::selector::Selector;

/// The folder of `loopcast pipeline`. Sweep into its `dataset`, read that, and [`finish`](Self::finish).
#[derive(Debug)]
pub struct Pipeline {
    /// The dataset's folder.
    pub dataset: PathBuf,
    /// The model's folder.
    pub model: PathBuf,
    /// The ONNX file.
    pub onnx: PathBuf,
    force: bool,
    /// Beside a dataset, the model and the ONNX file are those of an earlier run.
    replace: bool,
}

impl Pipeline {
    /// Refuses now what would otherwise be refused after the sweep. `force` replaces all that is there.
    pub fn new(out: impl AsRef<Path>, force: bool) -> Result<Self> {
        let [dataset, model, onnx] =
            ["dataset", "model", "selector.onnx"].map(|it| out.as_ref().join(it));
        let replace = force || dataset.join(manifest::FILE).exists();
        check_free(&model, replace, Some(is_model_file))?;
        // The first release's models record neither, so nothing says what made them.
        let is_from_train = |it: Selector| it.0.loops.is_some() && it.0.made_from.is_none();
        if !force && Selector::load(&model).is_ok_and(is_from_train) {
            let why = "already exists, and `loopcast train` made it; move it elsewhere, and run this again";
            let error = Error::new(ErrorKind::Exists, format!("{} {why}", model.display()));
            return Err(error.about_file(model));
        }
        Output::file(&onnx, replace)?;
        Ok(Self { dataset, model, onnx, force, replace })
    }

    /// Trains, scores and exports. A model that already has this data and these settings is kept.
    pub fn finish(
        &self,
        trainer: &Trainer,
        examples: &Examples,
        observer: &dyn Observer,
    ) -> Result<Scores> {
        let mut folder = ModelFolder::claim(&self.model, self.replace)?;
        let data = Folder::open(&self.dataset)?.manifest.identity();
        let set = examples.feature_set;
        let features = if set.is_portable() { format!(", features {set}") } else { String::new() };
        folder.made_from = Some(format!("{data}; {}{features}", trainer.identity()));
        let selector = match Selector::load(&self.model) {
            Ok(old) if old.0.made_from == folder.made_from && !self.force => {
                observer.note("the model is kept, as it has this very data and these settings");
                old
            }
            old => {
                if old.is_ok() {
                    observer
                        .warn("the model is trained again, as its data or settings have changed");
                }
                trainer.train_into(examples, folder, observer)?.selector
            }
        };
        let scores = trainer.score(&selector, examples, false)?;
        selector.export_onnx(&self.onnx, &[], self.replace).map(|()| scores)
    }
}

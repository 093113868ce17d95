//! Writing a selector as a model's folder, an ONNX file or a C header.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::disk::stored;
use crate::error::{Error, ErrorKind, Result};
use crate::files::lock::patiently;
use crate::files::output::Output;
use crate::learn::{header, onnx};
use crate::scenario::numbers;
use crate::selector::Selector;
use crate::selector::model::{DESCRIPTION, Description, FORMAT, Model, WEIGHTS};
use crate::selector::predictor::Body;
use crate::selector::trees::Node;
use crate::technique::openmp::Runtime;
use crate::technique::{Technique, formulas};

pub(super) fn is_model_file(name: &str) -> bool {
    name == DESCRIPTION || name == WEIGHTS
}

impl Selector {
    /// Writes a folder that [`load`](Self::load) opens. `force` replaces a model that is there.
    pub fn save(&self, folder: impl AsRef<Path>, force: bool) -> Result<()> {
        self.write(Output::folder(folder.as_ref(), force, is_model_file)?)
    }

    fn write(&self, out: Output) -> Result<()> {
        let of_node = |node: &Node| match *node {
            Node::Split { feature, threshold, below } => [feature as f32, threshold, below as f32],
            Node::Leaf(leaf) => [-1.0, 0.0, leaf as f32],
        };
        let weights = stored::numbers_to(&match &self.0.predictor.body {
            Body::Networks(networks) => networks.weights.clone(),
            Body::Trees(it) => it.nodes.iter().flat_map(of_node).chain(it.leaves.clone()).collect(),
        });
        let description = Description {
            format: FORMAT.version(),
            loopcast: env!("CARGO_PKG_VERSION").to_owned(),
            weights_xxh64: stored::checksum(&weights),
            model: self.0.clone(),
        };
        out.write(WEIGHTS, &weights)?;
        out.write(DESCRIPTION, &stored::to_json(&description))?;
        out.commit()
    }

    /// Writes an ONNX file that picks among these techniques, or among all if none is named. `force`
    /// replaces a file that is there.
    pub fn export_onnx(
        &self,
        file: impl AsRef<Path>,
        techniques: &[Technique],
        force: bool,
    ) -> Result<()> {
        self.write_onnx(file.as_ref(), techniques, None, force)
    }

    /// The same with a further output: each technique's chance of a τ below `tolerance`.
    pub fn export_onnx_with_tolerance(
        &self,
        file: impl AsRef<Path>,
        techniques: &[Technique],
        tolerance: f64,
        force: bool,
    ) -> Result<()> {
        numbers::check_tolerance(Some(tolerance))?;
        self.write_onnx(file.as_ref(), techniques, Some(tolerance), force)
    }

    /// Writes a portable selector as a C header, in the manner of [`export_onnx`](Self::export_onnx).
    /// Its arguments for `omp_set_schedule` are those for `runtime`.
    pub fn export_c(
        &self,
        file: impl AsRef<Path>,
        techniques: &[Technique],
        runtime: Runtime,
        force: bool,
    ) -> Result<()> {
        self.portable_set("a C header")?;
        let text = header::selector(&self.0, &self.indices(&self.techniques(techniques)?), runtime);
        Output::file(file.as_ref(), force)?.commit_file(text.as_bytes())
    }

    fn indices(&self, kept: &[Technique]) -> Vec<usize> {
        (0..self.0.techniques.len()).filter(|&at| kept.contains(&self.0.techniques[at])).collect()
    }

    pub(crate) fn write_onnx(
        &self,
        file: &Path,
        techniques: &[Technique],
        tolerance: Option<f64>,
        force: bool,
    ) -> Result<()> {
        let (Model { feature_set, features, .. }, kept) = (&self.0, self.techniques(techniques)?);
        let mut metadata = vec![
            ("feature_set", feature_set.to_string()),
            ("features", json!(features).to_string()),
            ("techniques", json!(kept).to_string()),
            ("format", FORMAT.version().to_string()),
        ];
        if kept.iter().any(|it| it.formula().is_some()) {
            metadata.push(("define", json!(formulas(&kept)).to_string()));
        }
        metadata.extend(tolerance.map(|it| ("tolerance", it.to_string())));
        let bytes = onnx::selector(&self.0, &self.indices(&kept), tolerance, &metadata);
        Output::file(file, force)?.commit_file(&bytes)
    }
}

/// The sole right to write a model's folder, for [`train_into`](super::Trainer::train_into). Until
/// the model is saved, checkpoints lie in a folder beside it.
pub struct ModelFolder {
    out: Output,
    pub(super) checkpoints: Checkpoints,
    /// The data and settings, which a pipeline records in its model.
    pub(super) made_from: Option<String>,
    /// On the checkpoints' folder, where the system has such locks.
    _lock: Option<File>,
}

/// A folder that is removed when dropped, unless it holds checkpoints.
pub(super) struct Checkpoints(pub PathBuf);

impl Drop for Checkpoints {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir(&self.0);
    }
}

impl ModelFolder {
    /// Fails if another process is writing the folder, or if a model is there and `force` is not set.
    pub fn claim(folder: impl AsRef<Path>, force: bool) -> Result<Self> {
        let (path, out) = (folder.as_ref(), Output::folder(folder.as_ref(), force, is_model_file)?);
        let path = path.canonicalize().unwrap_or_else(|_| path.components().collect());
        let beside = path.with_added_extension("loopcast-checkpoints");
        std::fs::create_dir_all(&beside).map_err(|cause| Error::writing(&beside, cause))?;
        let lock = File::open(&beside).ok();
        let tried = lock.as_ref().map(|folder| patiently(|| folder.try_lock()));
        // A writer that has ended meanwhile has removed the folder.
        if matches!(tried, Some(Err(TryLockError::WouldBlock))) || !beside.exists() {
            let shown = path.display();
            let why =
                format!("another process is writing {shown}; wait for it, or name another `out`");
            return Err(Error::new(ErrorKind::Exists, why).about_file(path));
        }
        Ok(Self { out, checkpoints: Checkpoints(beside), made_from: None, _lock: lock })
    }

    pub(super) fn save(self, selector: &mut Selector) -> Result<()> {
        selector.0.made_from = self.made_from;
        selector.write(self.out)?;
        let _ = std::fs::remove_dir_all(&self.checkpoints.0);
        Ok(())
    }
}

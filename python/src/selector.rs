//! A trained model, and its exports.

use std::path::PathBuf;
use std::sync::Arc;

use loopcast::Technique;
use loopcast::study::Runtime;
use pyo3::prelude::*;

use crate::error::{Result, invalid};
use crate::keys::Keys;
use crate::techniques::{named, names};

const RUNTIMES: [(&str, Runtime); 3] =
    [("libgomp", Runtime::Libgomp), ("libomp", Runtime::Libomp), ("lb4omp", Runtime::Lb4omp)];

#[pyclass(frozen, module = "loopcast._native")]
#[derive(Clone)]
pub struct Selector(pub Arc<loopcast::Selector>);

impl Selector {
    /// Those of its techniques that the keys `techniques` and `runtime` keep, and that runtime.
    pub fn techniques_in(
        &self,
        keys: &mut Keys,
    ) -> loopcast::Result<(Vec<Technique>, Option<Runtime>)> {
        let (known, given) = (self.0.techniques(&[])?, keys.texts("techniques"));
        let mut techniques =
            if given.is_empty() { known } else { self.0.techniques(&named(&given, &known)?)? };
        let runtime = keys.choice("runtime", &RUNTIMES)?;
        techniques.retain(|&it| runtime.is_none_or(|runtime| runtime.runs(it)));
        match techniques.is_empty() {
            true => Err(invalid("it can run none of these techniques").of_setting("runtime")),
            false => Ok((techniques, runtime)),
        }
    }
}

#[pymethods]
impl Selector {
    #[new]
    fn new(py: Python, model: PathBuf) -> Result<Self> {
        let load = || match model.to_str() {
            Some("builtin") => Ok(loopcast::Selector::builtin()),
            Some("portable") => Ok(loopcast::Selector::portable()),
            _ => loopcast::Selector::load(&model),
        };
        Ok(Self(py.detach(load)?.into()))
    }

    fn techniques(&self) -> Result<Vec<String>> {
        Ok(names(&self.0.techniques(&[])?))
    }

    /// The name of its set of features, and theirs.
    fn features(&self) -> (String, Vec<String>) {
        (self.0.feature_set().to_string(), self.0.feature_set().names().to_vec())
    }

    fn save(&self, py: Python, out: PathBuf, force: bool) -> Result<()> {
        Ok(py.detach(|| self.0.save(out, force))?)
    }

    fn export_onnx(&self, py: Python, out: PathBuf, mut keys: Keys) -> Result<()> {
        let (techniques, force, tolerance) =
            (self.techniques_in(&mut keys)?.0, keys.flag("force")?, keys.take("tolerance")?);
        Ok(py.detach(|| match tolerance {
            Some(tolerance) => {
                self.0.export_onnx_with_tolerance(out, &techniques, tolerance, force)
            }
            None => self.0.export_onnx(out, &techniques, force),
        })?)
    }

    fn export_c(&self, py: Python, out: PathBuf, mut keys: Keys) -> Result<()> {
        let ((techniques, runtime), force) = (self.techniques_in(&mut keys)?, keys.flag("force")?);
        Ok(py.detach(|| {
            self.0.export_c(out, &techniques, runtime.unwrap_or(Runtime::Libgomp), force)
        })?)
    }
}

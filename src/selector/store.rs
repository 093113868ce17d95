//! A model's folder: `model.json`, and the bulk of its numbers as little-endian `f32` in `weights.bin`.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::seen::SeenLoops;
use super::{Model, features};
use crate::disk::{input, stored};
use crate::error::{Error, Result, quoted, refuse};
use crate::version::Format;

pub(crate) const FORMAT: Format<serde_json::Value> = Format(&[]);
const DESCRIPTION: &str = "model.json";
const WEIGHTS: &str = "weights.bin";
const MEND: &str = "copy the model again, or train it again";

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    loopcast: String,
    weights_xxh64: String,
    model: Model,
}

/// Whether a model's folder holds files of this name.
pub(crate) fn is_model_file(name: &str) -> bool {
    name == DESCRIPTION || name == WEIGHTS
}

impl Model {
    /// The name and the bytes of each file of its folder.
    pub fn files(&self) -> [(&'static str, Vec<u8>); 2] {
        let weights = stored::numbers_to(&self.predictor.numbers());
        let description = Stored {
            format: FORMAT.version(),
            loopcast: env!("CARGO_PKG_VERSION").to_owned(),
            weights_xxh64: stored::checksum(&weights),
            model: self.clone(),
        };
        [(WEIGHTS, weights), (DESCRIPTION, stored::to_json(&description))]
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(DESCRIPTION);
        if !path.is_file() {
            refuse!(
                "{} is not a model, as it has no {DESCRIPTION}; name a folder that `loopcast train` wrote",
                folder.display()
            );
        }
        let description = input::bytes(&path, input::DESCRIPTION_BYTES)?;
        let weights = std::fs::read(folder.join(WEIGHTS))
            .map_err(|cause| Error::reading(&folder.join(WEIGHTS), format!("{cause}; {MEND}")))?;
        Self::from_files(folder, &description, &weights)
    }

    /// Whether `pipeline` is known not to have made it. The first release's models do not tell.
    pub fn is_from_train(&self) -> bool {
        self.loops.is_some() && self.made_from.is_none()
    }

    pub fn builtin() -> Self {
        let description = include_bytes!("../../models/builtin/model.json");
        Self::from_files(
            Path::new("builtin"),
            description,
            include_bytes!("../../models/builtin/weights.bin"),
        )
        // It has learnt from `broad` alone.
        .map(|model| Self { loops: Some(SeenLoops::default()), ..model })
        .expect("a test opens the built-in model")
    }

    fn from_files(folder: &Path, description: &[u8], weights: &[u8]) -> Result<Self> {
        let path = folder.join(DESCRIPTION);
        let Stored { weights_xxh64, mut model, .. } =
            stored::from_json(description, &path, &FORMAT, MEND)?;
        let path = path.display();
        if stored::checksum(weights) != weights_xxh64 {
            refuse!(
                "{} is truncated or changed, as its checksum shows; {MEND}",
                folder.join(WEIGHTS).display()
            );
        }
        if let Some(unknown) = model.features.iter().find(|name| !features::NAMES.contains(name)) {
            refuse!("{path} needs the unknown feature {}; use a newer loopcast", quoted(unknown));
        }
        if model.feature_set != features::SET {
            refuse!(
                "{path} needs the unknown feature set {}; use a newer loopcast",
                quoted(&model.feature_set)
            );
        }
        let (features, techniques) = (model.features.len(), model.techniques.len());
        if !(model.features == *features::NAMES
            && model.regrets.len() == techniques
            && model.predictor.take_numbers(stored::numbers_from(weights), features, techniques))
        {
            refuse!("{path} is damaged, as its sizes do not fit together; {MEND}");
        }
        Ok(model)
    }
}

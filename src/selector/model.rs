//! A model as it is stored in a folder: `model.json`, and most of its numbers as little-endian `f32`
//! in `weights.bin`.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::features::FeatureSet;
use super::predictor::Predictor;
use super::seen::{Seen, SeenLoops};
use crate::disk::{input, stored};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::technique::{Technique, with_formulas};
use crate::version::Format;

pub(crate) const FORMAT: Format<Value> = Format(&[]);
pub(crate) const DESCRIPTION: &str = "model.json";
pub(crate) const WEIGHTS: &str = "weights.bin";
const MEND: &str = "copy the model again, or train it again";

/// A class of model, with its hyperparameters.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(tag = "class", rename_all = "kebab-case")]
pub(crate) enum Learner {
    Networks { width: u16, depth: u16, rate: f64, weight_decay: f64 },
    Tree { depth: u32, least_leaf: u32 },
    BaggedTrees { trees: u32, depth: u32, least_leaf: u32, feature_share: f64 },
    BoostedTrees { rate: f64, depth: u32, least_leaf: u32, feature_share: f64 },
    DecisionTable { depth: u32, least_leaf: u32 },
}

/// A trained model that predicts each technique's τ.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Model {
    pub feature_set: FeatureSet,
    pub features: Vec<String>,
    #[serde(serialize_with = "with_formulas")]
    pub techniques: Vec<Technique>,
    pub learner: Learner,
    /// Each technique's regret on the training data. The lowest marks the single best technique.
    pub regrets: Vec<f64>,
    pub trained_on: Seen,
    /// Absent from the first release's models.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loops: Option<SeenLoops>,
    /// The data and settings, if a pipeline trained it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made_from: Option<String>,
    pub predictor: Predictor,
}

/// The content of `model.json`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Description {
    pub format: u32,
    pub loopcast: String,
    pub weights_xxh64: String,
    pub model: Model,
}

impl Model {
    pub fn load(folder: &Path) -> Result<Self> {
        let (path, weights_path) = (folder.join(DESCRIPTION), folder.join(WEIGHTS));
        if !path.is_file() {
            let why = format!(
                "is not a model, as it has no {DESCRIPTION}; name a folder that `loopcast train` wrote"
            );
            return Err(fault(ErrorKind::Unreadable, folder, why));
        }
        let description = input::bytes(&path, input::DESCRIPTION_BYTES)?;
        let weights = std::fs::read(&weights_path)
            .map_err(|cause| Error::reading(&weights_path, format!("{cause}; {MEND}")))?;
        Self::parse(folder, &description, &weights)
    }

    /// `folder` is only named in errors.
    pub fn parse(folder: &Path, description: &[u8], weights: &[u8]) -> Result<Self> {
        let path = folder.join(DESCRIPTION);
        let needs = |what| fault(ErrorKind::NewerFormat, &path, format!("needs the {what}"));
        let Description { weights_xxh64, mut model, .. } =
            stored::from_json(description, &path, &FORMAT, MEND).map_err(|error| {
                unknown_set(description).map_or(error, |it| needs(it.to_string()))
            })?;
        if stored::checksum(weights) != weights_xxh64 {
            let why = format!("is truncated or changed, as its checksum shows; {MEND}");
            return Err(fault(ErrorKind::Damaged, &folder.join(WEIGHTS), why));
        }
        let (names, techniques) = (model.feature_set.names(), model.techniques.len());
        if let Some(name) = model.features.iter().find(|name| !names.contains(name)) {
            return Err(needs(format!("unknown feature {}; use a newer loopcast", quoted(name))));
        }
        let fits = model.features == names
            && model.predictor.finishing == model.feature_set.has_failures()
            && model.regrets.len() == techniques
            && model.predictor.take_numbers(stored::numbers_from(weights), names.len(), techniques);
        let why = format!("is damaged, as its sizes do not fit together; {MEND}");
        if fits { Ok(model) } else { Err(fault(ErrorKind::Damaged, &path, why)) }
    }
}

fn fault(kind: ErrorKind, path: &Path, why: String) -> Error {
    Error::new(kind, format!("{} {why}", path.display())).about_file(path)
}

/// A description that cannot be read is not damaged if it names a feature set of a later release.
fn unknown_set(description: &[u8]) -> Option<Error> {
    let json: Value = serde_json::from_slice(description).ok()?;
    json["model"]["feature_set"].as_str()?.parse::<FeatureSet>().err()
}

//! Picking a technique without simulating, with a model that has been trained. This needs neither
//! burn, wgpu nor Parquet.

pub(crate) mod features;
pub(crate) mod networks;
pub(crate) mod predictor;
pub(crate) mod seen;
pub(crate) mod store;
pub(crate) mod trees;

use std::path::Path;

use serde::{Deserialize, Serialize};

use self::predictor::{Estimate, Predictor};
use self::seen::{Seen, SeenLoops};
use crate::error::{Result, refuse};
use crate::scenario::Scenario;
use crate::scenario::stats::Stats;
use crate::technique::Technique;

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
    pub feature_set: String,
    pub features: Vec<String>,
    pub techniques: Vec<Technique>,
    pub learner: Learner,
    /// Each technique's regret on the training data, which says which is the single best.
    pub regrets: Vec<f64>,
    pub trained_on: Seen,
    /// Absent from the first release's models.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loops: Option<SeenLoops>,
    /// The data and settings, if `pipeline` trained it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made_from: Option<String>,
    pub predictor: Predictor,
}

/// Predicts each technique's τ without simulating.
///
/// ```
/// use loopcast::{Platform, Scenario, Selector, Workload};
///
/// // Half of the workers are three times slower, so an even split wastes the others.
/// let platform = Platform::dedicated(vec![3e9, 3e9, 1e9, 1e9])?;
/// let scenario = Scenario::new(Workload::constant(4000, 1e6)?, platform, 1e-6, 0.0)?;
/// let ranking = Selector::builtin().predict(&scenario);
/// assert_ne!(ranking[0].technique.to_string(), "STATIC");
/// assert!(ranking[0].tau < 1.02 * scenario.t_bound() / scenario.t_ideal());
/// # Ok::<(), loopcast::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Selector(pub(crate) Model);

/// All that a [`Selector`] looks at in a scenario. Working them out takes a pass over the costs.
#[derive(Debug, Clone, PartialEq)]
pub struct Features(pub(crate) Vec<f32>);

impl Features {
    /// The features of a scenario's actual costs and platform.
    pub fn of(scenario: &Scenario) -> Self {
        Self(features::of(&Stats::of(scenario)))
    }

    /// Each feature's name and value, in the order that an exported ONNX selector takes them.
    pub fn iter(&self) -> impl Iterator<Item = (&str, f32)> {
        features::NAMES.iter().map(String::as_str).zip(self.0.iter().copied())
    }
}

/// What a [`Selector`] expects of a technique.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Prediction {
    /// The technique.
    pub technique: Technique,
    /// The expected T_par / T_ideal.
    pub tau: f64,
    /// The low end of the 90% interval.
    pub tau_low: f64,
    /// The high end of the 90% interval.
    pub tau_high: f64,
    /// Whether all features lie within the training data. If not, check the prediction by simulating.
    pub in_range: bool,
    #[serde(skip)]
    estimate: Estimate,
}

impl Selector {
    /// The selector inside the library, which is trained on the `broad` space.
    pub fn builtin() -> Self {
        Self(Model::builtin())
    }

    /// Opens a folder that `loopcast train` wrote.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self> {
        Model::load(folder.as_ref()).map(Self)
    }

    /// A prediction for each technique that the model knows, the best first.
    pub fn predict(&self, scenario: &Scenario) -> Vec<Prediction> {
        self.rank(&Features::of(scenario))
    }

    /// As [`predict`](Self::predict), from features that are already known.
    pub fn rank(&self, features: &Features) -> Vec<Prediction> {
        let mut ranking = self.0.predict(features);
        ranking.sort_by(|a, b| a.tau.total_cmp(&b.tau));
        ranking
    }

    /// The chance that the true τ is below `tolerance`, for one of this selector's predictions.
    pub fn chance_below(&self, prediction: &Prediction, tolerance: f64) -> f64 {
        self.0.predictor.chance_below(&prediction.estimate, tolerance)
    }
}

impl Model {
    /// In the order of the model's techniques.
    pub fn predict(&self, features: &Features) -> Vec<Prediction> {
        let in_range = self.predictor.outside(&features.0).next().is_none();
        let prediction = |(&technique, estimate): (_, Estimate)| {
            let [tau, tau_low, tau_high] =
                [estimate.tau, estimate.low, estimate.high].map(f64::from);
            Prediction { technique, tau, tau_low, tau_high, in_range, estimate }
        };
        self.techniques.iter().zip(self.predictor.predict(&features.0)).map(prediction).collect()
    }

    /// The `wanted` techniques in the model's order, or all that it knows if none is named.
    pub fn among(&self, wanted: &[Technique]) -> Result<Vec<Technique>> {
        if let Some(unknown) = wanted.iter().find(|it| !self.techniques.contains(it)) {
            let known: Vec<String> = self.techniques.iter().map(ToString::to_string).collect();
            refuse!(
                "the model does not know the technique {unknown}; it knows {}",
                known.join(" ")
            );
        }
        Ok(self
            .techniques
            .iter()
            .copied()
            .filter(|it| wanted.is_empty() || wanted.contains(it))
            .collect())
    }
}

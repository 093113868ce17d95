//! Picking a technique without simulating, with a trained model. This needs only the Cargo feature
//! `selector`, and so neither burn, wgpu nor Parquet.
//!
//! A [`Selector`] works out a scenario's [`Features`], which are those of a [`FeatureSet`]. From
//! them it makes a [`Prediction`] of each technique's τ: the parallel time over the ideal time.
//! A portable selector needs only a [`LoopProfile`], which a runtime can have before the loop starts.
//!
//! ```
//! use loopcast::{Platform, Scenario, Selector, Workload};
//!
//! // Half of the workers are three times slower, so an even split wastes the others.
//! let platform = Platform::dedicated(vec![3e9, 3e9, 1e9, 1e9])?;
//! let scenario = Scenario::new(Workload::constant(4000, 1e6)?, platform, 1e-6, 0.0)?;
//! let ranking = Selector::builtin().predict(&scenario);
//! assert_ne!(ranking[0].technique.to_string(), "STATIC");
//! assert!(ranking[0].tau < 1.02 * scenario.t_bound() / scenario.t_ideal());
//! # Ok::<(), loopcast::Error>(())
//! ```

mod features;
pub(crate) mod model;
pub(crate) mod networks;
pub(crate) mod portable;
pub(crate) mod predictor;
pub(crate) mod profile;
pub(crate) mod seen;
pub(crate) mod trees;

use std::borrow::Cow;
use std::path::Path;

use serde::Serialize;

pub use self::features::{FeatureSet, Features};
use self::model::Model;
use self::predictor::Estimate;
pub use self::profile::LoopProfile;
use crate::error::{Result, refuse};
use crate::scenario::Scenario;
use crate::technique::Technique;

/// Predicts each technique's τ without simulating.
#[derive(Debug, Clone)]
pub struct Selector(pub(crate) Model);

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
    /// The chance that every task ends, if the selector has learnt from failures. τ and its interval
    /// are then for the runs that finish.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chance_finished: Option<f64>,
    /// Whether all features lie within the training data. If not, check the prediction by simulating.
    pub in_range: bool,
    #[serde(skip)]
    pub(crate) estimate: Estimate,
}

impl Selector {
    /// The selector inside the library that sees a whole scenario. It is trained on the space `wide`.
    pub fn builtin() -> Self {
        Self::embedded(
            include_bytes!("../../models/builtin/model.json"),
            include_bytes!("../../models/builtin/weights.bin"),
        )
    }

    /// The selector inside the library that needs only a [`LoopProfile`]. It is trained on `wide` too.
    pub fn portable() -> Self {
        Self::embedded(
            include_bytes!("../../models/portable/model.json"),
            include_bytes!("../../models/portable/weights.bin"),
        )
    }

    fn embedded(description: &[u8], weights: &[u8]) -> Self {
        Self(Model::parse("".as_ref(), description, weights).expect("a test opens it"))
    }

    /// Opens a folder that `loopcast train` or `Selector::save` wrote.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self> {
        Model::load(folder.as_ref()).map(Self)
    }

    /// The set of features that it takes.
    pub fn feature_set(&self) -> FeatureSet {
        self.0.feature_set
    }

    /// The `wanted` techniques in the model's order, or all that it knows if none is named. One that
    /// it does not know is an error.
    pub fn techniques(&self, wanted: &[Technique]) -> Result<Vec<Technique>> {
        let known = &self.0.techniques;
        if let Some(unknown) = wanted.iter().find(|it| !known.contains(it)) {
            let known = Vec::from_iter(known.iter().map(|it| it.definition())).join(" ");
            let unknown = unknown.definition();
            refuse!("the model does not know the technique {unknown}; it knows {known}");
        }
        Ok(known.iter().copied().filter(|it| wanted.is_empty() || wanted.contains(it)).collect())
    }

    /// A prediction for each technique that the model knows, the best first. There, an unfinished run
    /// counts as ten times the least τ.
    pub fn predict(&self, scenario: &Scenario) -> Vec<Prediction> {
        self.rank(&Features::in_set(self.feature_set(), scenario))
    }

    /// As [`predict`](Self::predict), from features that are already known.
    pub fn rank(&self, features: &Features) -> Vec<Prediction> {
        ranked(self.unranked(features))
    }

    /// As [`predict`](Self::predict), from what is known as a loop starts. The selector must be portable.
    pub fn predict_from(&self, profile: &LoopProfile) -> Result<Vec<Prediction>> {
        let set = self.portable_set("a profile")?;
        profile.check()?;
        Ok(ranked(self.predictions(&set.values(&Default::default(), profile))))
    }

    /// Its set of features, if that is a portable one, as `what` needs.
    pub(crate) fn portable_set(&self, what: &str) -> Result<FeatureSet> {
        match self.feature_set() {
            set if set.is_portable() => Ok(set),
            set => refuse!(
                "{what} needs a portable model, and this one takes the features {set}; use \
                 `model = portable`, or train one with `features = portable`"
            ),
        }
    }

    /// The chance that the run finishes with a τ below `tolerance`, for one of this selector's predictions.
    pub fn chance_below(&self, prediction: &Prediction, tolerance: f64) -> f64 {
        let estimate = &prediction.estimate;
        f64::from(estimate.finishing) * self.0.predictor.chance_below(estimate, tolerance)
    }

    /// The features that lie outside the training data, as indices into the [names](FeatureSet::names)
    /// of its set.
    pub fn outside(&self, features: &Features) -> Vec<usize> {
        self.0.predictor.outside(&self.inputs(features)).collect()
    }

    /// The predictions in the order of the model's techniques.
    pub(crate) fn unranked(&self, features: &Features) -> Vec<Prediction> {
        self.predictions(&self.inputs(features))
    }

    fn predictions(&self, inputs: &[f32]) -> Vec<Prediction> {
        let Model { techniques, predictor, .. } = &self.0;
        let in_range = predictor.outside(inputs).next().is_none();
        let prediction = |(&technique, estimate): (_, Estimate)| {
            let [tau, tau_low, tau_high] =
                [estimate.tau, estimate.low, estimate.high].map(f64::from);
            let chance_finished = predictor.finishing.then_some(estimate.finishing.into());
            Prediction { technique, tau, tau_low, tau_high, chance_finished, in_range, estimate }
        };
        techniques.iter().zip(predictor.predict(inputs)).map(prediction).collect()
    }

    fn inputs<'a>(&self, Features { set, values, stats, profile }: &'a Features) -> Cow<'a, [f32]> {
        let own = self.feature_set();
        if *set == own { values.into() } else { own.values(stats, profile).into() }
    }
}

fn ranked(mut predictions: Vec<Prediction>) -> Vec<Prediction> {
    predictor::rank(&mut predictions, |it| (it.tau, it.estimate.finishing.into()));
    predictions
}

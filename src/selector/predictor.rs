//! A trained model of any class: from features to each technique's τ and how sure that is.
//!
//! Every class of model has the same outputs, in order:
//! - `squash(ln(τ_best / τ_bound))`, how far the best technique is from the bound;
//! - `squash(ln(τ / τ_best))` for each technique, which is most precise for the best ones;
//! - if it has learnt from failures, each technique's chance of finishing;
//! - for each technique, the log of the typical error in its `ln τ`.
//!
//! No prediction can fall below the bound, whose `ln(T_bound / T_ideal)` is the first feature.

use serde::{Deserialize, Serialize};

use super::networks::{Networks, relu};
use super::trees::Trees;

/// The percentiles between which the interval lies.
const INTERVAL: (usize, usize) = (5, 95);

/// `squash(x) = ln(1 + SHARPNESS·x)`
pub(crate) const SHARPNESS: f32 = 10.0;
/// Squashed outputs are cut to this, which is a factor of about 10^11 in τ.
pub(crate) const MOST_SQUASHED: f32 = 5.5;
/// The range of the log of a typical error.
pub(crate) const LOG_ERROR: (f32, f32) = (-9.0, 0.5);

/// In picks and scores, an unfinished run counts as so many times the scenario's least τ.
pub(crate) const PENALTY: f32 = 10.0;

/// What a pick minimises: the expected τ with that penalty.
pub(crate) fn penalised(tau: f64, finishing: f64, least_tau: f64) -> f64 {
    finishing * tau + (1.0 - finishing) * f64::from(PENALTY) * least_tau
}

/// Puts the best pick first. `of` gives an item's τ and its chance of finishing.
pub(crate) fn rank<T>(items: &mut [T], of: impl Fn(&T) -> (f64, f64)) {
    let least_tau = items.iter().map(|it| of(it).0).fold(f64::INFINITY, f64::min);
    let score = |item: &T| penalised(of(item).0, of(item).1, least_tau);
    items.sort_by(|a, b| score(a).total_cmp(&score(b)));
}

fn unsquash(output: f32) -> f32 {
    (libm::expf(output.clamp(0.0, MOST_SQUASHED)) - 1.0) / SHARPNESS
}

/// How one feature enters the networks.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Scaling {
    /// The range seen in training. Values outside it are cut to it.
    pub low: f32,
    pub high: f32,
    pub mean: f32,
    pub scale: f32,
}

impl Scaling {
    pub fn apply<'a>(scalings: &'a [Self], features: &'a [f32]) -> impl Iterator<Item = f32> {
        let scaled = |(it, x): (&Self, &f32)| (x.max(it.low).min(it.high) - it.mean) * it.scale;
        scalings.iter().zip(features).map(scaled)
    }

    /// The range widened by a hundredth, within which a value counts as seen.
    pub fn seen(&self) -> (f32, f32) {
        let margin = 0.01 * (self.high - self.low) + 1e-4;
        (self.low - margin, self.high + margin)
    }
}

/// Widens the intervals where one feature is so high that training saw few such examples.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Widening {
    pub feature: usize,
    /// The log of the typical error rises by `slope` for each unit of the feature above `from`.
    pub from: f32,
    pub slope: f32,
}

impl Widening {
    pub fn at(&self, features: &[f32]) -> f32 {
        self.slope * (features[self.feature] - self.from).max(0.0)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Body {
    Networks(Networks),
    Trees(Trees),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Predictor {
    pub scalings: Vec<Scaling>,
    pub body: Body,
    /// Whether the outputs hold the chances of finishing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub finishing: bool,
    /// The percentiles 0 to 100 of (true − predicted ln τ) / its typical error, on validation data.
    #[serde(rename = "misses")]
    pub residuals: Vec<f32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub widening: Option<Widening>,
}

/// A predicted τ and its 90% interval, for a run that finishes, and the chance that it does.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Estimate {
    pub tau: f32,
    pub low: f32,
    pub high: f32,
    pub finishing: f32,
    /// The typical error in `ln τ`, and the least that τ can be.
    error: f32,
    bound: f32,
}

impl Estimate {
    /// A τ with no interval, for a run that is expected to finish.
    #[cfg_attr(not(feature = "train"), expect(dead_code))]
    pub fn point(tau: f32) -> Self {
        Self { tau, low: f32::NAN, high: f32::NAN, finishing: 1.0, error: f32::NAN, bound: 0.0 }
    }
}

impl Predictor {
    /// The outputs for each technique. Its error is the last.
    pub fn outputs_each(&self) -> usize {
        2 + usize::from(self.finishing)
    }

    /// Takes the numbers of `weights.bin`, which the JSON form leaves out.
    /// Returns whether everything fits together, and fits so many features and techniques.
    pub fn take_numbers(&mut self, numbers: Vec<f32>, features: usize, techniques: usize) -> bool {
        let is_finite = numbers.iter().all(|it| it.is_finite());
        let outputs = 1 + self.outputs_each() * techniques;
        let fits = match &mut self.body {
            Body::Networks(networks) => {
                networks.weights = numbers;
                networks.is_valid(features, outputs)
            }
            Body::Trees(trees) => trees.take_numbers(&numbers, features, outputs),
        };
        fits && is_finite
            && techniques > 0
            && self.scalings.len() == features
            && self.widening.is_none_or(|it| it.feature < features)
            && self.residuals.len() == 101
            && self.residuals.is_sorted()
    }

    /// The features, by index, that lie outside the training data.
    pub fn outside<'a>(&'a self, features: &'a [f32]) -> impl Iterator<Item = usize> + 'a {
        (0..features.len()).filter(|&at| {
            let (low, high) = self.scalings[at].seen();
            !(low..=high).contains(&features[at])
        })
    }

    /// For each technique, `ln(τ / τ_bound)`, its typical error, and the chance of finishing.
    pub fn forward(&self, features: &[f32]) -> impl Iterator<Item = (f32, f32, f32)> + use<> {
        let outputs = match &self.body {
            Body::Networks(networks) => networks
                .outputs(&Scaling::apply(&self.scalings, features).collect::<Vec<_>>(), relu),
            Body::Trees(trees) => trees.outputs(features),
        };
        let (each, best) = (self.outputs_each(), unsquash(outputs[0]));
        let techniques = outputs.len() / each;
        let wider = self.widening.map_or(0.0, |it| it.at(features));
        (1..=techniques).map(move |at| {
            let log_error =
                (outputs[(each - 1) * techniques + at] + wider).clamp(LOG_ERROR.0, LOG_ERROR.1);
            let finishing = if each > 2 { outputs[techniques + at].clamp(0.0, 1.0) } else { 1.0 };
            (best + unsquash(outputs[at]), libm::expf(log_error), finishing)
        })
    }

    /// How many typical errors the interval reaches down and up.
    pub fn reach(&self) -> (f32, f32) {
        (self.residuals[INTERVAL.0].min(0.0), self.residuals[INTERVAL.1].max(0.0))
    }

    pub fn predict(&self, features: &[f32]) -> Vec<Estimate> {
        let tau = |above_bound: f32| libm::expf(features[0] + above_bound.max(0.0));
        let ((down, up), bound) = (self.reach(), tau(0.0));
        let estimate = |(above, error, finishing): (f32, f32, f32)| Estimate {
            tau: tau(above),
            low: tau(above + down * error),
            high: tau(above + up * error),
            finishing,
            error,
            bound,
        };
        self.forward(features).map(estimate).collect()
    }

    /// The chance that the true τ is below `limit`, if the run finishes.
    pub fn chance_below(&self, estimate: &Estimate, limit: f64) -> f64 {
        let residual = (libm::log(limit / f64::from(estimate.tau)) as f32) / estimate.error;
        match self.residuals.partition_point(|&it| it < residual) {
            _ if limit <= estimate.bound.into() => 0.0,
            0 => 0.0,
            101 => 1.0,
            above => {
                let (low, high) = (self.residuals[above - 1], self.residuals[above]);
                (above as f64 - f64::from((high - residual) / (high - low))) / 100.0
            }
        }
    }
}

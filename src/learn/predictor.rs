//! A trained model of any class: from features to each technique's τ and how sure that is.

use serde::{Deserialize, Serialize};

use super::networks::Networks;
use super::trees::Trees;
use super::{LOG_ERROR, Matrix, Subset, unsquash};
use crate::error::Result;

/// The percentiles between which the interval lies.
const INTERVAL: (usize, usize) = (5, 95);
const MOST_MISS: f32 = 50.0;

/// How one feature enters the networks.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Scaling {
    /// The range seen in training. Values outside it are cut to it.
    pub low: f32,
    pub high: f32,
    pub mean: f32,
    pub scale: f32,
}

impl Scaling {
    pub fn of_each(examples: &Subset) -> Result<Vec<Self>> {
        let mut sums = Vec::new();
        for window in examples.windows(None) {
            for row in window?.rows() {
                sums.resize(row.features.len(), (f32::MAX, f32::MIN, 0.0, 0.0));
                for ((low, high, sum, squares), &x) in sums.iter_mut().zip(row.features) {
                    (*low, *high) = (low.min(x), high.max(x));
                    (*sum, *squares) = (*sum + f64::from(x), *squares + f64::from(x).powi(2));
                }
            }
        }
        let count = examples.len() as f64;
        let scaling = |(low, high, sum, squares): (f32, f32, f64, f64)| {
            // A feature that hardly moves must not have its rounding errors blown up.
            let sd = (squares / count - (sum / count).powi(2)).max(1e-4).sqrt();
            Self { low, high, mean: (sum / count) as f32, scale: (1.0 / sd) as f32 }
        };
        Ok(sums.into_iter().map(scaling).collect())
    }

    pub fn apply<'a>(scalings: &'a [Self], features: &'a [f32]) -> impl Iterator<Item = f32> {
        scalings
            .iter()
            .zip(features)
            .map(|(it, x)| (x.max(it.low).min(it.high) - it.mean) * it.scale)
    }

    /// The range widened by a hundredth, within which a value counts as seen.
    pub fn seen(&self) -> (f32, f32) {
        let margin = 0.01 * (self.high - self.low) + 1e-4;
        (self.low - margin, self.high + margin)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Body {
    Networks(Networks),
    Trees(Trees),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Predictor {
    pub(super) scalings: Vec<Scaling>,
    pub(super) body: Body,
    /// The percentiles 0 to 100 of (true − predicted ln τ) / its typical error, on validation data.
    misses: Vec<f32>,
}

/// A predicted τ and its 90% interval.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Estimate {
    pub tau: f32,
    pub low: f32,
    pub high: f32,
    /// The typical error in `ln τ`, and the least that τ can be.
    error: f32,
    bound: f32,
}

impl Predictor {
    /// Sets the widths of the intervals on `validation`.
    pub(super) fn calibrated(scalings: Vec<Scaling>, body: Body, validation: &Matrix) -> Self {
        let mut predictor = Self { scalings, body, misses: Vec::new() };
        let techniques = validation.row(0).taus.len();
        if let Body::Trees(trees) = &mut predictor.body {
            // Trees do not learn their error, so each technique gets its mean one.
            trees.base.resize(2 * techniques + 1, 0.0);
            let misses = predictor.misses_on(validation);
            let Body::Trees(trees) = &mut predictor.body else {
                unreachable!("it was just matched")
            };
            for (at, error) in trees.base[1 + techniques..].iter_mut().enumerate() {
                let sum: f32 = misses[at..].iter().step_by(techniques).map(|miss| miss.abs()).sum();
                *error = libm::logf(sum / validation.len() as f32).max(LOG_ERROR.0);
            }
        }
        let mut misses = predictor.misses_on(validation);
        misses.sort_by(f32::total_cmp);
        let percentile =
            |at: usize| misses[at * (misses.len() - 1) / 100].clamp(-MOST_MISS, MOST_MISS);
        Self { misses: (0..=100).map(percentile).collect(), ..predictor }
    }

    fn misses_on(&self, examples: &Matrix) -> Vec<f32> {
        let of_row = |row: super::rows::Row| {
            let miss = |((above, error), &tau)| (libm::logf(tau) - row.features[0] - above) / error;
            self.forward(row.features).zip(row.taus).map(miss).collect::<Vec<f32>>()
        };
        examples.rows().flat_map(of_row).collect()
    }

    /// The root mean square error in `ln τ`.
    pub fn log_rmse(&self, examples: &Matrix) -> f64 {
        let (mut squares, mut count) = (0.0, 0.0);
        for row in examples.rows() {
            for ((above, _), &tau) in self.forward(row.features).zip(row.taus) {
                squares += f64::from(libm::logf(tau) - row.features[0] - above).powi(2);
                count += 1.0;
            }
        }
        f64::sqrt(squares / count)
    }

    /// The least and the greatest value that a feature had in training.
    pub fn range(&self, feature: usize) -> [f32; 2] {
        [self.scalings[feature].low, self.scalings[feature].high]
    }

    /// The bulk of the model's numbers, which its JSON form leaves out.
    pub fn numbers(&self) -> Vec<f32> {
        match &self.body {
            Body::Networks(networks) => networks.weights.clone(),
            Body::Trees(trees) => trees.to_numbers(),
        }
    }

    /// Returns whether everything fits together, and fits so many features and techniques.
    pub fn take_numbers(&mut self, numbers: Vec<f32>, features: usize, techniques: usize) -> bool {
        let (is_finite, outputs) = (numbers.iter().all(|it| it.is_finite()), 2 * techniques + 1);
        let fits = match &mut self.body {
            Body::Networks(networks) => {
                networks.weights = numbers;
                networks.is_sound(features, outputs)
            }
            Body::Trees(trees) => trees.take_numbers(&numbers, features, outputs),
        };
        fits && is_finite
            && techniques > 0
            && self.scalings.len() == features
            && self.misses.len() == 101
            && self.misses.is_sorted()
    }

    /// The features, by index, that lie outside the training data.
    pub fn outside<'a>(&'a self, features: &'a [f32]) -> impl Iterator<Item = usize> + 'a {
        (0..features.len()).filter(|&at| {
            let (low, high) = self.scalings[at].seen();
            !(low..=high).contains(&features[at])
        })
    }

    /// For each technique, `ln(τ / τ_bound)` and its typical error.
    fn forward(&self, features: &[f32]) -> impl Iterator<Item = (f32, f32)> + use<> {
        let outputs = match &self.body {
            Body::Networks(networks) => {
                networks.outputs(&Scaling::apply(&self.scalings, features).collect::<Vec<_>>())
            }
            Body::Trees(trees) => trees.outputs(features),
        };
        let (techniques, best) = (outputs.len() / 2, unsquash(outputs[0]));
        (1..=techniques).map(move |at| {
            (
                best + unsquash(outputs[at]),
                libm::expf(outputs[techniques + at].clamp(LOG_ERROR.0, LOG_ERROR.1)),
            )
        })
    }

    /// How many typical errors the interval reaches down and up.
    pub(super) fn reach(&self) -> (f32, f32) {
        (self.misses[INTERVAL.0].min(0.0), self.misses[INTERVAL.1].max(0.0))
    }

    pub fn predict(&self, features: &[f32]) -> Vec<Estimate> {
        let tau = |above_bound: f32| libm::expf(features[0] + above_bound.max(0.0));
        let ((down, up), bound) = (self.reach(), tau(0.0));
        let estimate = |(above, error): (f32, f32)| Estimate {
            tau: tau(above),
            low: tau(above + down * error),
            high: tau(above + up * error),
            error,
            bound,
        };
        self.forward(features).map(estimate).collect()
    }

    /// The chance that the true τ is below `limit`.
    pub fn chance_below(&self, estimate: &Estimate, limit: f64) -> f64 {
        let miss = (libm::log(limit / f64::from(estimate.tau)) as f32) / estimate.error;
        match self.misses.partition_point(|&it| it < miss) {
            _ if limit <= estimate.bound.into() => 0.0,
            0 => 0.0,
            101 => 1.0,
            above => {
                let (low, high) = (self.misses[above - 1], self.misses[above]);
                (above as f64 - f64::from((high - miss) / (high - low))) / 100.0
            }
        }
    }
}

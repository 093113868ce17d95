//! From values to the chance of each pick.

use serde::{Deserialize, Serialize};

use super::hyperparameters::{Hyperparameters, Policy};
use crate::scenario::random::Seed;

/// Random numbers whose whole state is a seed and a count, and so can be saved.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct CountingRng {
    seed: u64,
    #[serde(rename = "throws")]
    draws: u64,
}

impl CountingRng {
    pub fn new(seed: u64) -> Self {
        Self { seed, draws: 0 }
    }

    /// Uniform in [0, 1).
    pub fn unit(&mut self) -> f64 {
        self.draws += 1;
        (Seed(self.seed).nth(self.draws).0 >> 11) as f64 / (1u64 << 53) as f64
    }

    /// An index, drawn with these chances.
    pub fn pick(&mut self, chances: &[f64]) -> usize {
        let mut left = self.unit();
        let reached = chances.iter().position(|chance| {
            left -= chance;
            left < 0.0
        });
        // Rounding can leave the sum just under 1.
        reached.or_else(|| chances.iter().rposition(|&chance| chance > 0.0)).unwrap_or(0)
    }
}

pub(super) fn highest(values: &[f64]) -> f64 {
    values.iter().fold(f64::MIN, |high, &value| if value > high { value } else { high })
}

/// Turns values into chances: `epsilon` is spread over all, and the rest over the highest.
pub(super) fn greedy(values: &mut [f64], epsilon: f64) {
    let high = highest(values);
    let ties = values.iter().filter(|&&value| value == high).count();
    let (any, best) = (epsilon / values.len() as f64, (1.0 - epsilon) / ties as f64);
    values.iter_mut().for_each(|value| *value = if *value == high { any + best } else { any });
}

/// Turns values into the chances of the pick that follows `steps` steps.
pub(super) fn to_chances(values: &mut [f64], params: &Hyperparameters, steps: u64) {
    let count = values.len() as u64;
    match params.policy {
        Policy::ExploreFirst if steps / count < params.rounds => {
            values.fill(0.0);
            values[(steps % count) as usize] = 1.0;
        }
        Policy::Greedy | Policy::ExploreFirst => greedy(values, 0.0),
        Policy::EpsilonGreedy => greedy(values, params.epsilon),
        Policy::Softmax => {
            let (high, sharpness) = (highest(values), params.temperature.recip());
            // f32 is precise enough for a chance, and faster.
            let odds = |value: f64| libm::expf(((value - high) * sharpness) as f32).into();
            values.iter_mut().for_each(|value| *value = odds(*value));
            let scale = values.iter().sum::<f64>().recip();
            values.iter_mut().for_each(|value| *value *= scale);
        }
    }
}

//! What the selector's networks minimise.

use burn::tensor::Tensor;
use burn::tensor::activation::{relu, softmax};

use crate::selector::predictor::{LOG_ERROR, MOST_SQUASHED, SHARPNESS};

/// Below this size, an error in a squashed output counts as its square.
pub(super) const SMOOTH: f32 = 0.1;
/// The weight of predicting the error, beside predicting τ.
const ERROR_WEIGHT: f32 = 0.01;
/// The temperature of the softmax over the techniques, in squashed outputs.
const TEMPERATURE: f32 = 0.1;
/// The weight of the squared error in the chances of finishing.
const FINISHING_WEIGHT: f32 = 2.0;
/// Outputs below 0 all predict the same τ, and so cannot be told apart in a pick.
const BELOW_ZERO_WEIGHT: f32 = 0.02;

/// How much bad picks count.
#[derive(Debug, Clone, Copy)]
pub(super) struct Loss {
    /// The weight of the expected regret of the softmax, and the most regret that counts.
    regret_weight: f32,
    pub most_regret: f32,
    /// The weight of the squared errors, which draw a prediction toward its rare bad outcomes.
    square_weight: f32,
}

impl Loss {
    pub fn new(is_cautious: bool) -> Self {
        match is_cautious {
            false => Self { regret_weight: 0.2, most_regret: 1.0, square_weight: 0.0 },
            true => Self { regret_weight: 1.0, most_regret: 2.0, square_weight: 0.5 },
        }
    }

    /// A smooth absolute error on the squashed outputs, a Laplace likelihood for the typical errors, and
    /// the expected regret. The first alone would aim at medians, and overlook rare very bad picks.
    ///
    /// With failures, `known` marks the targets of the runs that finish, and only those count in these three.
    /// The squared error in the chances of finishing is added, which is least at the true chances.
    pub fn of(
        &self,
        outputs: Tensor<2>,
        [targets, regrets]: [Tensor<2>; 2],
        known: Option<Tensor<2>>,
    ) -> Tensor<1> {
        let (techniques, width) = (regrets.dims()[1], targets.dims()[1]);
        let squashed = outputs.clone().narrow(1, 0, 1 + techniques);
        let mut appeal = outputs.clone().narrow(1, 1, techniques) / -TEMPERATURE;
        let log_errors = outputs.clone().narrow(1, width, techniques);
        let wanted = targets.clone().narrow(1, 0, 1 + techniques);

        let predicted = squashed.clone().detach().clamp(0.0, MOST_SQUASHED);
        let errors = (predicted.exp() - wanted.clone().exp()) / SHARPNESS;
        let errors = (errors.clone().narrow(1, 1, techniques) + errors.narrow(1, 0, 1)).abs();
        let floor = libm::expf(LOG_ERROR.0);
        let mut likelihood = (errors + floor) * log_errors.clone().neg().exp() + log_errors;
        let squares = (squashed - wanted).square();
        let mut misses = (squares.clone() + SMOOTH * SMOOTH).sqrt();
        let mut below_zero = None;
        if self.square_weight > 0.0 {
            misses = misses + squares * self.square_weight;
            below_zero = Some(
                relu(appeal.clone()).mean() * (BELOW_ZERO_WEIGHT * TEMPERATURE * techniques as f32),
            );
        }
        let finishing = known.map(|known| {
            let finished = known.clone().narrow(1, 1, techniques);
            misses = misses.clone() * known.narrow(1, 0, 1 + techniques);
            likelihood = likelihood.clone() * finished.clone();
            appeal = appeal.clone() + (finished.clone() - 1.0) * 1e4;
            (outputs.narrow(1, 1 + techniques, techniques) - finished).square().mean()
        });
        let sum = misses.mean()
            + likelihood.mean() * ERROR_WEIGHT
            + (softmax(appeal, 1) * regrets).mean() * (self.regret_weight * techniques as f32);
        let finishing = finishing.map(|squares| squares * FINISHING_WEIGHT);
        finishing.into_iter().chain(below_zero).fold(sum, |sum, term| sum + term)
    }
}

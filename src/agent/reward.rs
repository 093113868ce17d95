//! What a step earns a tabular agent.

use serde::{Deserialize, Serialize};

use super::hyperparameters::{Hyperparameters, Reward};

/// What an agent is told about a step.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Observation {
    pub seconds: f64,
    pub load_imbalance: f64,
    /// T_fastest. Only a simulation knows it, and only the published reward uses it.
    pub fastest_s: Option<f64>,
}

/// What rewards remember of earlier steps.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Rewarder {
    /// Each technique's modified flexibility over the steps in which it has run.
    flexibility_s: Vec<f64>,
    /// The fastest step so far, which is all that a real program knows of T_fastest.
    seen_s: f64,
}

impl Rewarder {
    pub fn new(techniques: usize) -> Self {
        Self { flexibility_s: vec![f64::MAX; techniques], seen_s: f64::MAX }
    }

    pub fn reward(&mut self, params: &Hyperparameters, pick: usize, step: Observation) -> f64 {
        self.seen_s = self.seen_s.min(step.seconds);
        let slowdown = step.seconds / self.seen_s;
        match params.reward {
            Reward::Published => {
                let spare_s =
                    params.tolerance * step.fastest_s.unwrap_or(self.seen_s) - step.seconds;
                let least_s = &mut self.flexibility_s[pick];
                *least_s = least_s.min(spare_s);
                if *least_s < 0.0 { -1.0 } else { *least_s }
            }
            Reward::Flexibility => params.tolerance - slowdown,
            Reward::Time => 1.0 - slowdown,
            Reward::Mix => {
                let breach = if slowdown > params.tolerance { 1.0 } else { 0.0 };
                params.time * (1.0 - slowdown)
                    - params.robustness * breach
                    - params.imbalance * step.load_imbalance
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rewards_are_those_worked_out_by_hand() {
        let rewards = |reward| {
            let (params, mut rewarder) =
                (Hyperparameters { reward, ..Hyperparameters::default() }, Rewarder::new(2));
            [(0, 10.0), (0, 8.0), (1, 16.0), (1, 4.0), (0, 12.0)].map(|(pick, seconds)| {
                let step = Observation { seconds, load_imbalance: 0.5, fastest_s: Some(8.0) };
                rewarder.reward(&params, pick, step)
            })
        };
        // The published reward can only fall, and one breach is never forgiven.
        assert_eq!(rewards(Reward::Published), [2.0, 2.0, -1.0, -1.0, 0.0]);
        assert_eq!(rewards(Reward::Flexibility), [0.5, 0.5, -0.5, 0.5, -1.5]);
        assert_eq!(rewards(Reward::Time), [0.0, 0.0, -1.0, 0.0, -2.0]);
        assert_eq!(rewards(Reward::Mix), [-0.125, -0.125, -0.875, -0.125, -1.375]);
    }
}

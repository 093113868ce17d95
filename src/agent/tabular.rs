//! The five temporal-difference agents. There is one state, and an action for each technique.

use serde::{Deserialize, Serialize};

use super::hyperparameters::{Hyperparameters, Update};
use super::policy::{CountingRng, greedy, highest, to_chances};
use super::reward::{Observation, Rewarder};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Tabular {
    #[serde(rename = "tuning")]
    params: Hyperparameters,
    /// Only Double Q-learning fills the second table. Picks go by the sum.
    q: [Vec<f64>; 2],
    v: f64,
    #[serde(rename = "judge")]
    rewarder: Rewarder,
    #[serde(rename = "dice")]
    rng: CountingRng,
    steps: u64,
    pub pick: usize,
    /// A buffer, so that a step allocates nothing.
    #[serde(skip)]
    chances: Vec<f64>,
}

impl Tabular {
    pub fn new(params: Hyperparameters, techniques: usize, seed: u64) -> Self {
        let mut agent = Self {
            params,
            q: [vec![0.0; techniques], vec![0.0; techniques]],
            v: 0.0,
            rewarder: Rewarder::new(techniques),
            rng: CountingRng::new(seed),
            steps: 0,
            pick: 0,
            chances: Vec::new(),
        };
        agent.pick = agent.choose();
        agent
    }

    pub fn observe(&mut self, step: Observation) {
        let reward = self.rewarder.reward(&self.params, self.pick, step);
        self.learn(reward);
    }

    fn update_chances(&mut self) {
        self.chances.clear();
        self.chances.extend(self.q[0].iter().zip(&self.q[1]).map(|(a, b)| a + b));
        to_chances(&mut self.chances, &self.params, self.steps);
    }

    fn choose(&mut self) -> usize {
        self.update_chances();
        self.rng.pick(&self.chances)
    }

    /// Moves the pick's value toward the reward and the discounted future, and picks again.
    fn learn(&mut self, reward: f64) {
        let Hyperparameters { update, alpha, gamma, beta, .. } = self.params;
        self.steps += 1;
        // SARSA learns from its next pick, and so must make that first.
        let next = (update == Update::Sarsa).then(|| self.choose());
        let table = usize::from(update == Update::DoubleQ && self.rng.unit() < 0.5);
        let future = match (update, next) {
            (_, Some(next)) => self.q[0][next],
            (Update::ExpectedSarsa, _) => {
                self.update_chances();
                self.chances.iter().zip(&self.q[0]).map(|(chance, value)| chance * value).sum()
            }
            (Update::Qv, _) => {
                let before = self.v;
                self.v += beta * (reward + gamma * before - before);
                before
            }
            (Update::DoubleQ, _) => {
                self.chances.clone_from(&self.q[table]);
                greedy(&mut self.chances, 0.0);
                self.q[1 - table][self.rng.pick(&self.chances)]
            }
            (Update::Q | Update::Sarsa, _) => highest(&self.q[0]),
        };
        let value = &mut self.q[table][self.pick];
        *value += alpha * (reward + gamma * future - *value);
        self.pick = next.unwrap_or_else(|| self.choose());
    }
}

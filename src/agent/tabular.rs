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

#[cfg(test)]
mod tests {
    use super::super::hyperparameters::{Policy, Reward};
    use super::*;

    /// α = γ = 1/2 and β = 1/4 keep every value exact.
    fn agent(update: Update, policy: Policy) -> Tabular {
        let rates =
            Hyperparameters { alpha: 0.5, gamma: 0.5, beta: 0.25, ..Hyperparameters::default() };
        Tabular::new(Hyperparameters { update, policy, epsilon: 0.5, rounds: 9, ..rates }, 2, 1)
    }

    /// The first table after action 0 earns 4, action 1 earns 2, and action 0 earns −2.
    fn after_three_steps(agent: &mut Tabular) -> [f64; 2] {
        for (pick, reward) in [(0, 4.0), (1, 2.0), (0, -2.0)] {
            agent.pick = pick;
            agent.learn(reward);
        }
        [agent.q[0][0], agent.q[0][1]]
    }

    #[test]
    fn q_learning_looks_to_the_best_value() {
        // (4 + 0)/2 = 2; (2 + 2/2)/2 = 1.5; 2 + (−2 + 2/2 − 2)/2 = 0.5
        assert_eq!(after_three_steps(&mut agent(Update::Q, Policy::Greedy)), [0.5, 1.5]);
    }

    #[test]
    fn sarsa_looks_to_its_next_pick() {
        // Picks alternate: (4 + 0)/2 = 2; (2 + 2/2)/2 = 1.5; 2 + (−2 + 1.5/2 − 2)/2 = 0.375
        let mut sarsa = agent(Update::Sarsa, Policy::ExploreFirst);
        assert_eq!(after_three_steps(&mut sarsa), [0.375, 1.5]);

        // It keeps to that pick, although the update has made the other action the better.
        let mut sarsa = agent(Update::Sarsa, Policy::Greedy);
        (sarsa.q[0], sarsa.pick) = (vec![1.0, 0.0], 0);
        sarsa.learn(-9.0);
        assert_eq!((sarsa.q[0][0], sarsa.pick), (-3.75, 0));
    }

    #[test]
    fn expected_sarsa_looks_to_the_policys_mean() {
        // The better action has a chance of 3/4. So 2; (2 + 1.5/2)/2 = 1.375;
        // and with a mean of 1.5 + 1.375/4 = 1.84375, 2 + (−2 + 0.921875 − 2)/2 = 0.4609375.
        let mut agent = agent(Update::ExpectedSarsa, Policy::EpsilonGreedy);
        assert_eq!(after_three_steps(&mut agent), [0.4609375, 1.375]);
    }

    #[test]
    fn qv_learning_looks_to_the_states_value() {
        // V goes 0, 1, 1.375, 0.703125, and Q 2; (2 + 1/2)/2 = 1.25; 2 + (−2 + 0.6875 − 2)/2.
        let mut agent = agent(Update::Qv, Policy::Greedy);
        assert_eq!((after_three_steps(&mut agent), agent.v), ([0.34375, 1.25], 0.703125));
    }

    #[test]
    fn double_q_learning_judges_one_tables_best_by_the_other() {
        // A's best is action 0, where B has 2: 4 + (2 + 1 − 4)/2 = 3.5, then 3.5 + (0 + 1 − 3.5)/2.
        // B's best is action 1, where A has 1: 2 + (2 + 0.5 − 2)/2 = 2.25, then 2.25 + (0.5 − 2.25)/2.
        // After the other table's turn: 4 + (1.125 − 4)/2 for A, and 2 + (0.5 − 2)/2 for B.
        let outcomes = [[2.25, 2.0], [4.0, 1.375], [3.5, 1.25], [2.5625, 2.25]];
        let mut counts = [0; 4];
        for seed in 0..400 {
            let mut agent = agent(Update::DoubleQ, Policy::Greedy);
            (agent.q, agent.rng) = ([vec![4.0, 1.0], vec![2.0, 8.0]], CountingRng::new(seed));
            for reward in [2.0, 0.0] {
                agent.pick = 0;
                agent.learn(reward);
            }
            let found = [agent.q[0][0], agent.q[1][0]];
            counts[outcomes.iter().position(|&it| it == found).expect("one of the four")] += 1;
        }
        assert!(counts.iter().all(|count| (70..130).contains(count)), "{counts:?}");
    }

    #[test]
    fn policies_give_the_chances_worked_out_by_hand() {
        let chances = |policy, steps| {
            let temperature = 1.0 / 2f64.ln();
            let params = Hyperparameters {
                policy,
                epsilon: 0.2,
                temperature,
                rounds: 2,
                ..Hyperparameters::default()
            };
            let mut values = [2.0, 0.0, 2.0, 0.0];
            to_chances(&mut values, &params, steps);
            values.map(|chance| (1000.0 * chance).round())
        };
        assert_eq!(chances(Policy::Greedy, 0), [500.0, 0.0, 500.0, 0.0]);
        assert_eq!(chances(Policy::EpsilonGreedy, 0), [450.0, 50.0, 450.0, 50.0]);
        assert_eq!(chances(Policy::Softmax, 0), [400.0, 100.0, 400.0, 100.0]);
        assert_eq!(chances(Policy::ExploreFirst, 7), [0.0, 0.0, 0.0, 1000.0]);
        assert_eq!(chances(Policy::ExploreFirst, 8), chances(Policy::Greedy, 0));
    }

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

//! The settings of a tabular agent, and how users write them.

use serde::{Deserialize, Serialize};

use crate::error::{Result, quoted, refuse};
use crate::scenario::numbers;
use crate::scenario::parameters::Parameters;

/// Declares an enum whose variants users name.
macro_rules! named {
    ($(#[$doc:meta])* $kind:ident, $what:literal: $($variant:ident = $name:literal),*) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        pub(crate) enum $kind {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl $kind {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub fn parse(text: &str) -> Result<Self> {
                let spelt = text.trim().to_lowercase().replace('_', "-");
                match Self::ALL.iter().find(|it| it.name() == spelt) {
                    Some(&found) => Ok(found),
                    None => refuse!("{} is not {} {}", quoted(text), $what, [$($name),*].join(", ")),
                }
            }
        }
    };
}

named!(
    /// How a reward changes the values.
    Update, "an agent; use default, observer, auto4omp-random, auto4omp-exhaustive, auto4omp-expert or one of":
    Q = "q-learning", Sarsa = "sarsa", ExpectedSarsa = "expected-sarsa", Qv = "qv-learning",
    DoubleQ = "double-q-learning"
);
named!(
    /// How the values lead to a pick.
    Policy, "a policy; use one of":
    Greedy = "greedy", EpsilonGreedy = "epsilon-greedy", Softmax = "softmax",
    ExploreFirst = "explore-first"
);
named!(
    /// What a step earns.
    Reward, "a reward; use one of":
    Published = "published", Flexibility = "flexibility", Time = "time", Mix = "mix"
);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hyperparameters {
    pub update: Update,
    pub policy: Policy,
    pub reward: Reward,
    /// The learning rate of Q, the discount, and the learning rate of V.
    pub alpha: f64,
    pub gamma: f64,
    pub beta: f64,
    pub epsilon: f64,
    pub temperature: f64,
    /// How often explore-first runs each technique.
    pub rounds: u64,
    /// τ_user
    pub tolerance: f64,
    /// The weights of the mixed reward.
    pub time: f64,
    pub robustness: f64,
    pub imbalance: f64,
}

/// The published set-up.
impl Default for Hyperparameters {
    fn default() -> Self {
        Self {
            update: Update::Q,
            policy: Policy::Greedy,
            reward: Reward::Published,
            alpha: 0.15,
            gamma: 0.9,
            beta: 0.15,
            epsilon: 0.1,
            temperature: 0.1,
            rounds: 1,
            tolerance: 1.5,
            time: 0.5,
            robustness: 0.25,
            imbalance: 0.25,
        }
    }
}

const KEYS: [&str; 12] = [
    "policy",
    "reward",
    "alpha",
    "gamma",
    "beta",
    "epsilon",
    "temperature",
    "rounds",
    "tolerance",
    "time",
    "robustness",
    "imbalance",
];

impl Hyperparameters {
    /// These settings, changed by a name and its parameters. Other parameters are left in `given`.
    pub fn with(mut self, given: &mut Parameters) -> Result<Self> {
        self.update = Update::parse(&given.name)?;
        for key in KEYS {
            given.take(key, |text| self.set(key, text))?;
        }
        Ok(self)
    }

    pub fn set(&mut self, key: &str, text: &str) -> Result<()> {
        let within = |low: f64, high: f64, what: &str| match numbers::number(text) {
            Ok(value) if (low..=high).contains(&value) => Ok(value),
            _ => refuse!("{} is out of range; {what}", quoted(text)),
        };
        let rate = || within(0.0, 1.0, "give a number from 0 to 1");
        match key {
            "policy" => self.policy = Policy::parse(text)?,
            "reward" => self.reward = Reward::parse(text)?,
            "alpha" => self.alpha = rate()?,
            "gamma" => self.gamma = rate()?,
            "beta" => self.beta = rate()?,
            "epsilon" => self.epsilon = rate()?,
            "temperature" => {
                self.temperature = within(1e-9, 1e9, "give a number from 1e-9 to 1e9")?
            }
            "rounds" => self.rounds = numbers::count(text)?,
            "tolerance" => {
                let what = "a tolerance is a multiple of the fastest time, such as 1.5, at least 1 and at most 1e9";
                self.tolerance = within(1.0, 1e9, what)?;
            }
            "time" => self.time = rate()?,
            "robustness" => self.robustness = rate()?,
            "imbalance" => self.imbalance = rate()?,
            _ => refuse!("{} is not a setting of an agent; use {}", quoted(key), KEYS.join(", ")),
        }
        Ok(())
    }
}

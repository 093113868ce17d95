//! The agents as users name them.

use crate::agent::auto4omp::Method;
use crate::agent::hyperparameters::{Hyperparameters, Policy, Reward, Update};
use crate::error::Result;
use crate::scenario::parameters::Parameters;
use crate::scenario::random::{Generator, log_uniform, unit};
use crate::study::Nominal;

/// Auto4OMP's ways to select. Each may also be named without the prefix.
pub(super) const BASELINES: [(&str, Method); 3] = [
    ("auto4omp-random", Method::Random),
    ("auto4omp-exhaustive", Method::Exhaustive),
    ("auto4omp-expert", Method::Expert),
];

/// An agent before it has a loop and a seed.
#[derive(Debug, Clone)]
pub(super) struct AgentSpec {
    pub name: String,
    /// The default agent has none of these three.
    pub params: Option<Hyperparameters>,
    pub baseline: Option<Method>,
    pub is_observer: bool,
    /// The availability at which the published reward's T_fastest is taken.
    nominal: Nominal,
}

impl AgentSpec {
    /// `params` and `nominal` apply where the text says nothing.
    pub fn parse(text: &str, params: Hyperparameters, nominal: Nominal) -> Result<Self> {
        let mut given = Parameters::parse(text)?;
        let is_named = |it: &&(&str, _)| {
            it.0 == given.name || it.0.strip_prefix("auto4omp-") == Some(&given.name)
        };
        let baseline = BASELINES.iter().find(is_named).map(|it| it.1);
        let (name, is_observer) = (text.trim().to_lowercase(), given.name == "observer");
        let mut spec = Self { name, params: None, baseline, is_observer, nominal };
        if given.name != "default" && baseline.is_none() && !is_observer {
            spec.params = Some(params.with(&mut given)?);
            spec.nominal = given.take("nominal", str::parse)?.unwrap_or(nominal);
        }
        given.finish().map(|()| spec)
    }

    /// The nominal availability at which the agent's reward needs T_fastest, if it does.
    pub fn reward_nominal(&self) -> Option<Nominal> {
        self.params.filter(|it| it.reward == Reward::Published).map(|_| self.nominal)
    }

    /// A tabular agent with random values for the settings that its name leaves out. They have two
    /// digits, so that the new name says exactly what ran.
    pub fn randomised(&self, mut params: Hyperparameters, rng: &mut Generator) -> Result<Self> {
        let short = |value: f64| format!("{value:.1e}").parse().unwrap_or(value);
        [params.alpha, params.beta, params.epsilon, params.temperature] =
            [(0.03, 1.0), (0.03, 1.0), (0.001, 0.3), (0.001, 1.0)]
                .map(|(low, high)| short(log_uniform(rng, low, high)));
        let mut below = |count: usize| (unit(rng) * count as f64) as usize;
        params.policy = Policy::ALL[below(Policy::ALL.len())];
        params.reward = Reward::ALL[below(Reward::ALL.len())];
        params.rounds = 1 + below(3) as u64;
        [params.gamma, params.time, params.robustness, params.imbalance] =
            [0, 1, 0, 0].map(|least| (least + below(10)) as f64 / 10.0);
        let spec = Self::parse(&self.name, params, self.nominal)?;
        Ok(Self { name: spec.full_name(spec.params.unwrap_or(params)), ..spec })
    }

    /// The name with every setting that has an effect.
    fn full_name(&self, params: Hyperparameters) -> String {
        let Hyperparameters { alpha, gamma, time, robustness, imbalance, .. } = params;
        let [update, reward, policy] =
            [params.update.name(), params.reward.name(), params.policy.name()];
        let mut text =
            format!("{update}:reward={reward},policy={policy},alpha={alpha},gamma={gamma}");
        if params.update == Update::Qv {
            text += &format!(",beta={}", params.beta);
        }
        match params.policy {
            Policy::Greedy => {}
            Policy::EpsilonGreedy => text += &format!(",epsilon={}", params.epsilon),
            Policy::Softmax => text += &format!(",temperature={}", params.temperature),
            Policy::ExploreFirst => text += &format!(",rounds={}", params.rounds),
        }
        if params.reward == Reward::Mix {
            text += &format!(",time={time},robustness={robustness},imbalance={imbalance}");
        }
        text + if self.reward_nominal() == Some(Nominal::Mean) { ",nominal=mean" } else { "" }
    }
}

//! What an engine is asked to simulate, and where.

use super::holding::Holding;
use crate::scenario::Scenario;
use crate::technique::weighted::{self, History, Tally, Weights};
use crate::technique::{Kind, Plan, Technique};

/// Where runs are simulated.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Backend {
    /// Hardware GPUs where they pay, and the CPU otherwise
    #[default]
    Auto,
    /// The CPU alone
    Cpu,
    /// The shaders alone, on any adapter, a software one too
    Gpu,
}

/// One technique on one scenario.
#[derive(Debug, Clone)]
pub struct Run {
    pub(super) scenario: Scenario,
    pub(super) technique: Technique,
    pub(super) lists_sizes: bool,
    /// When the first requests are sent, on the availability's clock.
    pub(super) start_s: f64,
    /// For WF and AWF after a first time step.
    pub(super) weights: Option<Weights>,
    /// Whether each worker's chunks are added up, for AWF, the energy or the spread of their ends.
    pub(super) tallies: bool,
    pub(super) gives_spread: bool,
}

impl Run {
    /// A run that reports its time and the number of its chunks.
    pub fn new(scenario: &Scenario, technique: Technique) -> Self {
        Self {
            scenario: technique.priced(scenario),
            technique,
            lists_sizes: false,
            start_s: 0.0,
            weights: technique.given_weights(scenario),
            tallies: scenario.power.is_some(),
            gives_spread: false,
        }
    }

    /// Also asks for [`Outcome::sizes`](crate::Outcome::sizes).
    pub fn with_sizes(self) -> Self {
        Self { lists_sizes: true, ..self }
    }

    /// Also asks for [`Outcome::finish_spread`](crate::Outcome::finish_spread), which slows the run.
    pub fn with_finish_spread(self) -> Self {
        Self { tallies: true, gives_spread: true, ..self }
    }

    /// The run as a loop of a time-stepping application, which starts at `start_s`. `history` is
    /// what AWF has measured in earlier steps.
    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub(crate) fn in_step(self, start_s: f64, history: Option<&History>) -> Self {
        let weights = match history {
            Some(history) => Some(history.weights()),
            None if self.technique.is_lb4omp() => self.weights,
            None if self.technique.kind() == Kind::Wf && start_s > 0.0 => {
                Some(weighted::by_rate_at(&self.scenario.platform, start_s))
            }
            None => None,
        };
        Self { start_s, weights, tallies: self.technique.learns(), ..self }
    }

    pub(super) fn plan(&self) -> Plan {
        let plan = self.technique.plan(&self.scenario);
        if self.weights.is_some() { plan.with_given_weights() } else { plan }
    }

    /// Whether it ends as `other` does, given the same scenario and plan.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (self.lists_sizes, self.start_s, self.tallies, &self.weights)
            == (other.lists_sizes, other.start_s, other.tallies, &other.weights)
            && self.gives_spread == other.gives_spread
            && (!self.tallies || self.technique.learns() == other.technique.learns())
    }

    /// What the weighted family's weights are multiples of.
    pub(super) fn rates(&self) -> &[f64] {
        self.weights.as_deref().unwrap_or(self.scenario.platform.first_rates())
    }

    pub(super) fn first_arrival_s(&self) -> f64 {
        self.start_s + self.scenario.delay_s
    }
}

/// What is recorded about a run's chunks, if it asks for that.
#[derive(Default)]
pub(crate) struct Lists {
    pub(super) sizes: Vec<u32>,
    /// By worker.
    pub(super) tallies: Vec<Tally>,
    pub(super) holdings: Vec<Holding>,
}

impl Lists {
    /// A copy has no tasks. It returns `None` if the run keeps no tally for this worker.
    pub(super) fn tally(
        &mut self,
        worker: usize,
        tasks: u32,
        start_s: f64,
        end_s: f64,
    ) -> Option<()> {
        self.holdings.get_mut(worker)?.add(tasks == 0, start_s, end_s);
        self.tallies.get_mut(worker).into_iter().for_each(|it| it.add(tasks, start_s, end_s));
        Some(())
    }
}

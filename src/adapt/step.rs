//! One contender's time step, as a callback sees it.

use std::ops::Range;

use super::experiment::Experiment;

/// How one loop of a step went.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct LoopRun {
    /// The index among the experiment's techniques.
    pub technique: usize,
    pub start_s: f64,
    pub t_par: f64,
    pub load_imbalance: f64,
}

pub(super) fn seconds(loops: &[LoopRun]) -> f64 {
    loops.iter().map(|it| it.t_par).sum()
}

/// One time step of an agent, a fixed technique or the oracle.
#[derive(Debug)]
pub struct Step<'a> {
    /// The step's index, from 0.
    pub index: u64,
    /// The indices of the seeds on which the step went this way.
    pub seeds: Range<u32>,
    pub(super) experiment: &'a Experiment,
    pub(crate) contender: usize,
    pub(crate) loops: &'a [LoopRun],
    /// T_fastest of the whole step, by nominal availability, where it is known.
    pub(super) fastest_s: [Option<f64>; 2],
}

impl Step<'_> {
    /// The agent's or the technique's name, or `oracle`.
    pub fn name(&self) -> String {
        self.experiment.name_of(self.contender)
    }

    /// How long all the loops of the step took.
    pub fn seconds(&self) -> f64 {
        seconds(self.loops)
    }
}

//! What the engines are told about a technique: a rule, with its constants for one scenario.

use super::listed::Sizes;
use super::sizing::Loop;
use super::{
    adaptive, bold, dealt, factoring, formula, guided, lb4omp, measured, own, ramp, random, sorted,
    weighted,
};
use crate::error::Result;

/// Rules that share their code, and a compute pipeline.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Family {
    Dealt,
    /// The sizes do not depend on who asks or on any report, so the host lists them in advance.
    Listed,
    Weighted,
    Measured,
    Adaptive,
    Bold,
    Lb4omp,
    /// It has no shader.
    Stealing,
    /// Defined by the program, with no shader.
    Own,
}

impl Family {
    /// Whether its rules have vector code, so that its runs can advance in lockstep.
    pub fn has_lanes(self) -> bool {
        matches!(self, Self::Listed | Self::Weighted | Self::Measured | Self::Adaptive)
    }
}

/// The host works out logarithms and powers for these once, so that both engines get the same bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Constants {
    Dealt(dealt::Blocks),
    Ramp(ramp::Ramp),
    Guided(guided::Guided),
    Factoring(factoring::Factoring),
    Random(random::Between),
    Formula(formula::Bound),
    Sorted(sorted::Cut),
    Weighted(weighted::Constants),
    Measured(measured::Constants),
    Adaptive(adaptive::Constants),
    Bold(bold::Constants),
    Lb4omp(lb4omp::Variant),
    Stealing,
    Own(own::Definition),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Plan {
    pub constants: Constants,
    /// The least chunk size.
    pub least: u32,
    /// A rough count, which only orders and places the work.
    pub expected_chunks: u32,
}

impl Plan {
    pub(super) fn new(it: &Loop, constants: Constants) -> Self {
        let expected_chunks = match constants {
            Constants::Dealt(_) => dealt::chunks(it),
            Constants::Ramp(ramp) => ramp.expected_chunks(it),
            Constants::Factoring(factoring) => factoring.expected_chunks(it),
            Constants::Random(between) => between.expected_chunks(it),
            Constants::Sorted(cut) => cut.most_chunks(it.least, it.tasks),
            Constants::Stealing => it.tasks.div_ceil(it.least),
            Constants::Lb4omp(lb4omp::Variant::Adaptive(_)) => it.chunks_at(8),
            Constants::Guided(guided::Guided::Gnu { .. })
            | Constants::Lb4omp(_)
            | Constants::Weighted(_)
            | Constants::Measured(measured::Constants { is_batched: true, .. }) => it.chunks_at(1),
            Constants::Adaptive(_) => it.chunks_at(3),
            _ => it.chunks_at(2),
        };
        Self { constants, least: it.least, expected_chunks }
    }

    pub fn family(&self) -> Family {
        match self.constants {
            Constants::Dealt(_) => Family::Dealt,
            Constants::Ramp(_)
            | Constants::Guided(_)
            | Constants::Factoring(_)
            | Constants::Random(_)
            | Constants::Formula(_)
            | Constants::Sorted(_) => Family::Listed,
            Constants::Weighted(_) => Family::Weighted,
            Constants::Measured(_) => Family::Measured,
            Constants::Adaptive(_) => Family::Adaptive,
            Constants::Bold(_) => Family::Bold,
            Constants::Lb4omp(_) => Family::Lb4omp,
            Constants::Stealing => Family::Stealing,
            Constants::Own(_) => Family::Own,
        }
    }

    /// The same plan, with weights that the host gives it.
    pub fn with_given_weights(self) -> Self {
        let constants = match self.constants {
            Constants::Lb4omp(_) => Constants::Lb4omp(lb4omp::Variant::Given),
            _ => Constants::Weighted(weighted::GIVEN),
        };
        Self { constants, ..self }
    }

    /// Empty unless the sizes follow from the plan, N and P. Only a formula can fail.
    pub fn sizes(&self, tasks: u32, workers: u32) -> Result<Sizes> {
        let least = self.least;
        Ok(match self.constants {
            Constants::Ramp(it) => Sizes::list(least, tasks, it.rule(least, workers)),
            Constants::Guided(it) => Sizes::list(least, tasks, it.rule(least, workers)),
            Constants::Factoring(it) => Sizes::list(least, tasks, it.rule(workers)),
            Constants::Random(it) => Sizes::list(least, tasks, it.rule()),
            Constants::Formula(it) => it.sizes(least, tasks, workers)?,
            _ => Sizes::default(),
        })
    }
}

//! What the engines are told about a technique: a rule, with its constants for one scenario.

use super::listed::Sizes;
use super::sizing::Loop;
use super::{adaptive, dealt, factoring, guided, measured, own, ramp, weighted};

/// Rules that share their code, and a compute pipeline.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Family {
    Dealt,
    /// The sizes do not depend on who asks or on any report, so the host lists them in advance.
    Listed,
    Weighted,
    Measured,
    Adaptive,
    /// Defined by the program, with no shader.
    Own,
}

/// The host works out logarithms and powers for these once, so that both engines get the same bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Constants {
    Dealt(dealt::Blocks),
    Ramp(ramp::Ramp),
    Guided(guided::Guided),
    Factoring(factoring::Factoring),
    Weighted(weighted::Constants),
    Measured(measured::Constants),
    Adaptive(adaptive::Constants),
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
            Constants::Guided(guided::Guided::Gnu { .. })
            | Constants::Weighted(_)
            | Constants::Measured(measured::Constants { is_batched: true, .. }) => it.chunks_at(1),
            Constants::Guided(_) | Constants::Measured(_) | Constants::Own(_) => it.chunks_at(2),
            Constants::Adaptive(_) => it.chunks_at(3),
        };
        Self { constants, least: it.least, expected_chunks }
    }

    pub fn family(&self) -> Family {
        match self.constants {
            Constants::Dealt(_) => Family::Dealt,
            Constants::Ramp(_) | Constants::Guided(_) | Constants::Factoring(_) => Family::Listed,
            Constants::Weighted(_) => Family::Weighted,
            Constants::Measured(_) => Family::Measured,
            Constants::Adaptive(_) => Family::Adaptive,
            Constants::Own(_) => Family::Own,
        }
    }

    /// Empty unless the family is [`Family::Listed`].
    pub fn sizes(&self, tasks: u32, workers: u32) -> Sizes {
        let least = self.least;
        match self.constants {
            Constants::Ramp(it) => Sizes::list(least, tasks, it.rule(least, workers)),
            Constants::Guided(it) => Sizes::list(least, tasks, it.rule(least, workers)),
            Constants::Factoring(it) => Sizes::list(least, tasks, it.rule(workers)),
            _ => Sizes::default(),
        }
    }
}

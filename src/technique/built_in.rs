//! The table of the built-in techniques.

use std::panic::RefUnwindSafe;

use super::plan::Constants::{self, Adaptive, Dealt, Factoring, Guided, Measured, Ramp, Weighted};
use super::rule::Clock::{Computing, RoundTrip};
use super::sizing::Loop;
use super::{adaptive, dealt, factoring, guided, measured, ramp, weighted};

/// Which technique it is, whatever its parameter. Techniques sort in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[rustfmt::skip]
pub(crate) enum Kind {
    Static, Ss, Fsc, ModifiedFsc, Gss, GssLlvm, Tss, Tfss, Fac, Fac2, Tap, Fiss, Viss, Pls,
    Wf, Awf, AwfB, AwfC, AwfD, AwfE, Af, ModifiedAf,
    /// A program's own, numbered in the order of their definition.
    Own(u32),
}

/// The portfolio ends here. Stored sweeps and models rely on that, so new kinds come after it.
pub(super) const LAST_OF_PORTFOLIO: Kind = Kind::ModifiedAf;

type Recipe = &'static (dyn Fn(&Loop) -> Constants + Sync);

pub(super) struct Entry {
    pub kind: Kind,
    pub name: &'static str,
    pub constants: Recipe,
    /// The loops that it is good for, in words.
    pub suits: &'static str,
}

/// An entry never changes, so no panic can leave one half-changed.
impl RefUnwindSafe for Entry {}

const fn row(kind: Kind, name: &'static str, constants: Recipe, suits: &'static str) -> Entry {
    Entry { kind, name, constants, suits }
}

#[rustfmt::skip]
pub(super) static BUILT_IN: &[Entry] = &[
    row(Kind::Static, "STATIC", &|it| Dealt(dealt::blocks(it)), "even costs on equal, dedicated workers; with ,k also costs that drift"),
    row(Kind::Ss, "SS", &|it| Ramp(ramp::constant(it.least)), "any imbalance, when a request costs far less than a task"),
    row(Kind::Fsc, "FSC", &|it| Ramp(ramp::fixed_size(it)), "independent random costs, when spread and overhead are known"),
    row(Kind::ModifiedFsc, "mFSC", &|it| Ramp(ramp::modified_fixed_size(it)), "moderate imbalance, when spread and overhead are unknown"),
    row(Kind::Gss, "GSS", &|_| Guided(guided::Guided::Gnu { first: None }), "even or rising costs on equal workers, with costly requests"),
    row(Kind::GssLlvm, "GSS-LLVM", &|it| Guided(guided::llvm(it)), "as GSS, but survives early tasks or workers up to twice as slow"),
    row(Kind::Tss, "TSS", &|it| Ramp(ramp::trapezoid(it)), "mild imbalance with few requests: about four per worker"),
    row(Kind::Tfss, "TFSS", &|it| Ramp(ramp::trapezoid_factoring(it)), "as TSS, with equal chunks within each round"),
    row(Kind::Fac, "FAC", &|it| Factoring(factoring::with_spread(it)), "independent random costs of known spread on equal workers"),
    row(Kind::Fac2, "FAC2", &|_| Factoring(factoring::Factoring::Halving), "a sound default when little is known of the loop"),
    row(Kind::Tap, "TAP", &|it| Guided(guided::taper(it)), "as GSS, with a margin for random costs of known spread"),
    row(Kind::Fiss, "FISS", &|it| Ramp(ramp::fixed_increase(it)), "falling costs, with few requests"),
    row(Kind::Viss, "VISS", &|it| Ramp(ramp::variable_increase(it)), "gently falling costs, with very few requests"),
    row(Kind::Pls, "PLS", &|it| Guided(guided::performance_based(it)), "an even first half and an irregular second"),
    row(Kind::Wf, "WF", &|it| Weighted(weighted::by_first_rate(it)), "unequal workers whose rates are known and steady"),
    row(Kind::Awf, "AWF", &|_| Weighted(weighted::EQUAL), "time-stepping programs; a single loop runs as with equal weights"),
    row(Kind::AwfB, "AWF-B", &|it| Measured(measured::batched(it, Computing)), "unknown worker rates; weights apply batch by batch"),
    row(Kind::AwfC, "AWF-C", &|it| Measured(measured::chunked(it, Computing)), "unknown or changing worker rates; weights apply chunk by chunk"),
    row(Kind::AwfD, "AWF-D", &|it| Measured(measured::batched(it, RoundTrip)), "as AWF-B, when waiting for the master matters"),
    row(Kind::AwfE, "AWF-E", &|it| Measured(measured::chunked(it, RoundTrip)), "as AWF-C, when waiting for the master matters"),
    row(Kind::Af, "AF", &|it| Adaptive(adaptive::constants(it, Computing)), "irregular costs on changing workers, with cheap requests"),
    row(Kind::ModifiedAf, "mAF", &|it| Adaptive(adaptive::constants(it, RoundTrip)), "as AF, when waiting for the master matters"),
];

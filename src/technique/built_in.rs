//! The table of the built-in techniques.

use std::panic::RefUnwindSafe;

use super::formula::Formula;
use super::parameter::{self as is, Parameter};
use super::plan::Constants::{
    self, Adaptive, Bold, Dealt, Factoring, Guided, Lb4omp, Measured, Ramp, Random, Sorted,
    Stealing, Weighted,
};
use super::rule::Clock::{Computing, RoundTrip};
use super::sizing::Loop;
use super::{
    adaptive, bold, dealt, factoring, guided, lb4omp, measured, ramp, random, sorted, weighted,
};

/// Which technique it is, whatever its parameters. Techniques sort in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[rustfmt::skip]
pub(crate) enum Kind {
    Static, Ss, Fsc, ModifiedFsc, Gss, GssLlvm, Tss, Tfss, Fac, Fac2, Tap, Fiss, Viss, Pls,
    Wf, Awf, AwfB, AwfC, AwfD, AwfE, Af, ModifiedAf,
    ModifiedFac, Bold, Rnd, Lpt, BinLpt, Steal,
    /// Its name and its formula, without blanks.
    Formula(&'static str),
    /// A program's own, numbered in the order of their definition.
    Own(u32),
}

/// The portfolio ends here. Stored sweeps and models rely on that, so new kinds come after it.
pub(super) const LAST_OF_PORTFOLIO: Kind = Kind::ModifiedAf;
/// No formula has the name of a kind up to this one. Stored formulas may have any other, so it stays.
pub(super) const LAST_RESERVED: Kind = Kind::Steal;

type Recipe = &'static (dyn Fn(&Loop) -> Constants + Sync);

pub(super) struct Entry {
    pub kind: Kind,
    pub name: &'static str,
    pub constants: Recipe,
    /// Its chunk size, and the loops that it is good for, in words.
    pub rule: &'static str,
    pub suits: &'static str,
    /// Who published the rule.
    pub source: &'static str,
    pub parameter: Option<&'static Parameter>,
    /// Whether it is its kind as LB4OMP runs it.
    pub is_lb4omp: bool,
    pub formula: Option<&'static Formula>,
}

/// An entry never changes, so no panic can leave one half-changed.
impl RefUnwindSafe for Entry {}

pub(super) const fn row(
    kind: Kind,
    name: &'static str,
    constants: Recipe,
    source: &'static str,
    rule: &'static str,
    suits: &'static str,
) -> Entry {
    Entry {
        kind,
        name,
        constants,
        rule,
        suits,
        source,
        parameter: None,
        is_lb4omp: false,
        formula: None,
    }
}

const fn lb4omp(kind: Kind, name: &'static str, constants: Recipe, rule: &'static str) -> Entry {
    let (source, suits) = ("LB4OMP's kmp_dispatch.cpp", "programs that run under LB4OMP");
    Entry { is_lb4omp: true, ..row(kind, name, constants, source, rule, suits) }
}

impl Entry {
    const fn with(self, parameter: &'static Parameter) -> Self {
        Self { parameter: Some(parameter), ..self }
    }
}

const FACTORING: &str = "Flynn Hummel, Schonberg and Flynn 1992";
const INCREASING: &str = "Philip and Das 1997";
const AWF_VARIANTS: &str = "Cariño and Banicescu 2008";
const LB4OMP_PAPER: &str = "Korndörfer et al. 2022";

#[rustfmt::skip]
pub(super) static BUILT_IN: &[Entry] = &[
    row(Kind::Static, "STATIC", &|it| Dealt(dealt::blocks(it)), "OpenMP",
        "N/P for each worker", "even costs on equal, dedicated workers; with ,k also costs that drift"),
    row(Kind::Ss, "SS", &|it| Ramp(ramp::constant(it.least)), "Tang and Yew 1986",
        "the least size", "any imbalance, when a request costs far less than a task"),
    row(Kind::Fsc, "FSC", &|it| Ramp(ramp::fixed_size(it)), "Kruskal and Weiss 1985",
        "fixed, from N, P, the spread and the overhead", "independent random costs, when spread and overhead are known"),
    row(Kind::ModifiedFsc, "mFSC", &|it| Ramp(ramp::modified_fixed_size(it)), "Banicescu, Ciorba and Srivastava 2013",
        "t / log2 t, with t = N/P", "moderate imbalance, when spread and overhead are unknown"),
    row(Kind::Gss, "GSS", &|_| Guided(guided::Guided::Gnu { first: None }), "Polychronopoulos and Kuck 1987",
        "R/P", "even or rising costs on equal workers, with costly requests"),
    row(Kind::GssLlvm, "GSS-LLVM", &|it| Guided(guided::llvm(it)), "libomp's kmp_dispatch.cpp",
        "R/2P", "as GSS, but survives early tasks or workers up to twice as slow"),
    row(Kind::Tss, "TSS", &|it| Ramp(ramp::trapezoid(it)), "Tzen and Ni 1993",
        "from N/2P down to 1, in equal steps", "mild imbalance with few requests: about four per worker"),
    row(Kind::Tfss, "TFSS", &|it| Ramp(ramp::trapezoid_factoring(it)), "Chronopoulos et al. 2001",
        "the mean of TSS's next P sizes", "as TSS, with equal chunks within each round"),
    row(Kind::Fac, "FAC", &|it| Factoring(factoring::with_spread(it, it.cv())), FACTORING,
        "R/(x·P) for P chunks, where x grows with the spread", "independent random costs of known spread on equal workers"),
    row(Kind::Fac2, "FAC2", &|_| Factoring(factoring::Factoring::Halving), FACTORING,
        "R/2P for P chunks", "a sound default when little is known of the loop"),
    row(Kind::Tap, "TAP", &|it| Guided(guided::taper(it, it.cv())), "Lucco 1992",
        "R/P less a margin of alpha deviations", "as GSS, with a margin for random costs of known spread").with(&is::ALPHA),
    row(Kind::Fiss, "FISS", &|it| Ramp(ramp::fixed_increase(it)), INCREASING,
        "rising by a fixed step in each of its stages", "falling costs, with few requests").with(&is::STAGES),
    row(Kind::Viss, "VISS", &|it| Ramp(ramp::variable_increase(it)), INCREASING,
        "from N/(divisor·P) up to twice that", "gently falling costs, with very few requests").with(&is::DIVISOR),
    row(Kind::Pls, "PLS", &|it| Guided(guided::performance_based(it)), "Shih, Yang and Tseng 2007",
        "a share of the loop in P equal chunks, then R/P", "an even first half and an irregular second").with(&is::SHARE),
    row(Kind::Wf, "WF", &|it| Weighted(weighted::by_first_rate(it)), "Flynn Hummel et al. 1996",
        "FAC2's size times the worker's given weight", "unequal workers whose rates are known and steady"),
    row(Kind::Awf, "AWF", &|_| Weighted(weighted::EQUAL), "Banicescu, Velusamy and Devaprasad 2003",
        "as WF, with weights from earlier time steps", "time-stepping programs; a single loop runs as with equal weights"),
    row(Kind::AwfB, "AWF-B", &|it| Measured(measured::batched(it, Computing)), AWF_VARIANTS,
        "as WF, with weights from computing times", "unknown worker rates; weights apply batch by batch").with(&is::AWF_PROBE),
    row(Kind::AwfC, "AWF-C", &|it| Measured(measured::chunked(it, Computing)), AWF_VARIANTS,
        "R/2P times a weight from computing times", "unknown or changing worker rates; weights apply chunk by chunk").with(&is::AWF_PROBE),
    row(Kind::AwfD, "AWF-D", &|it| Measured(measured::batched(it, RoundTrip)), AWF_VARIANTS,
        "as AWF-B, from round-trip times", "as AWF-B, when waiting for the master matters").with(&is::AWF_PROBE),
    row(Kind::AwfE, "AWF-E", &|it| Measured(measured::chunked(it, RoundTrip)), AWF_VARIANTS,
        "as AWF-C, from round-trip times", "as AWF-C, when waiting for the master matters").with(&is::AWF_PROBE),
    row(Kind::Af, "AF", &|it| Adaptive(adaptive::constants(it, Computing)), "Banicescu and Liu 2000",
        "from each worker's measured mean and variance", "irregular costs on changing workers, with cheap requests").with(&is::AF_PROBE),
    row(Kind::ModifiedAf, "mAF", &|it| Adaptive(adaptive::constants(it, RoundTrip)), LB4OMP_PAPER,
        "as AF, from round-trip times", "as AF, when waiting for the master matters").with(&is::AF_PROBE),

    row(Kind::ModifiedFac, "mFAC", &|it| Factoring(factoring::from_counter(it, it.cv())), LB4OMP_PAPER,
        "as FAC, with R worked out from a count of the chunks", "as FAC, whose sizes it gets without a lock; give it a lower overhead"),
    row(Kind::Bold, "BOLD", &|it| Bold(bold::constants(it)), "Hagerup 1997",
        "R/P less a margin that the overhead shrinks", "independent random costs of known spread, with costly requests"),
    row(Kind::Rnd, "RND", &|it| Random(random::between(it)), "Ciorba, Iwainsky and Buder 2018",
        "uniform from N/100P to N/2P", "a baseline that any rule should beat"),
    row(Kind::Lpt, "LPT", &|it| if it.cv() == 0.0 { Ramp(ramp::constant(it.least)) } else { Sorted(sorted::Cut::Blocks) }, "Graham 1969",
        "single tasks, the dearest first", "known costs, when a request costs far less than a task"),
    row(Kind::BinLpt, "BinLPT", &|it| Sorted(sorted::bins(it)), "Penna et al. 2019",
        "stretches of equal work, the dearest first", "known costs, with few requests").with(&is::BINS),
    row(Kind::Steal, "STEAL", &|_| Stealing, "libomp's kmp_dispatch.cpp",
        "the least size, from a worker's own stretch, then from a quarter of another's", "small chunks on many workers, for which one queue is too slow"),

    lb4omp(Kind::Static, "STATIC-LB4OMP", &|it| Dealt(dealt::blocks(it)), "the sizes of STATIC"),
    lb4omp(Kind::Ss, "SS-LB4OMP", &|it| Ramp(ramp::constant(it.least)), "the sizes of SS"),
    lb4omp(Kind::Fsc, "FSC-LB4OMP", &|it| Ramp(ramp::lb4omp_fixed_size(it)), "FSC for an overhead of 1 ms, rounded down").with(&is::LB4OMP_OVERHEAD),
    lb4omp(Kind::ModifiedFsc, "mFSC-LB4OMP", &|it| Ramp(ramp::modified_fixed_size(it)), "the sizes of mFSC"),
    lb4omp(Kind::GssLlvm, "GSS-LB4OMP", &|it| Guided(guided::llvm(it)), "the sizes of GSS-LLVM"),
    lb4omp(Kind::Tss, "TSS-LB4OMP", &|it| Ramp(ramp::trapezoid(it)), "the sizes of TSS"),
    lb4omp(Kind::Tfss, "TFSS-LB4OMP", &|it| Ramp(ramp::lb4omp_trapezoid_factoring(it)), "TFSS with its first size rounded up"),
    lb4omp(Kind::Fac, "FAC-LB4OMP", &|it| Factoring(factoring::with_spread(it, it.lb4omp_cv())), "FAC with the mean cost in whole µs"),
    lb4omp(Kind::Fac2, "FAC2-LB4OMP", &|it| Ramp(ramp::halving(it)), "FAC2 that halves its size, whatever is left"),
    lb4omp(Kind::Tap, "TAP-LB4OMP", &|it| Guided(guided::taper(it, it.lb4omp_cv())), "TAP with α = 1").with(&is::LB4OMP_ALPHA),
    lb4omp(Kind::Fiss, "FISS-LB4OMP", &|it| Ramp(ramp::lb4omp_fixed_increase(it)), "FISS with P − 1 stages").with(&is::LB4OMP_STAGES),
    lb4omp(Kind::Viss, "VISS-LB4OMP", &|it| Ramp(ramp::variable_increase(it)), "VISS from a first size of N/P²").with(&is::LB4OMP_DIVISOR),
    lb4omp(Kind::Pls, "PLS-LB4OMP", &|it| Guided(guided::lb4omp_performance_based(it)), "PLS whose sizes fall by a fixed ratio").with(&is::LB4OMP_SHARE),
    lb4omp(Kind::Wf, "WF-LB4OMP", &|_| Lb4omp(lb4omp::Variant::Equal), "WF with all weights 1").with(&is::LB4OMP_WEIGHTED),
    lb4omp(Kind::Awf, "AWF-LB4OMP", &|_| Lb4omp(lb4omp::Variant::Equal), "AWF on the sizes of FAC2-LB4OMP"),
    lb4omp(Kind::AwfB, "AWF-B-LB4OMP", &|_| Lb4omp(lb4omp::Variant::Batched(Computing)), "AWF-B with first chunks of N/2P"),
    lb4omp(Kind::AwfC, "AWF-C-LB4OMP", &|_| Lb4omp(lb4omp::Variant::Chunked(Computing)), "AWF-C with first chunks of N/2P"),
    lb4omp(Kind::AwfD, "AWF-D-LB4OMP", &|_| Lb4omp(lb4omp::Variant::Batched(RoundTrip)), "AWF-D with first chunks of N/2P"),
    lb4omp(Kind::AwfE, "AWF-E-LB4OMP", &|_| Lb4omp(lb4omp::Variant::Chunked(RoundTrip)), "AWF-E with first chunks of N/2P"),
    lb4omp(Kind::Af, "AF-LB4OMP", &|_| Lb4omp(lb4omp::Variant::Adaptive(Computing)), "AF that starts with 100 tasks, and hands out each size in tenths"),
    lb4omp(Kind::ModifiedAf, "mAF-LB4OMP", &|_| Lb4omp(lb4omp::Variant::Adaptive(RoundTrip)), "mAF that starts with 100 tasks, and hands out each size in tenths"),
    lb4omp(Kind::ModifiedFac, "mFAC-LB4OMP", &|it| Factoring(factoring::from_counter(it, it.lb4omp_cv())), "mFAC with the mean cost in whole µs"),
    lb4omp(Kind::Bold, "BOLD-LB4OMP", &|it| Bold(bold::lb4omp_constants(it)), "BOLD for an overhead of 1 ms").with(&is::LB4OMP_OVERHEAD),
];

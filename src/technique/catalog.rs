//! The table of techniques. Its order is the portfolio's.

use super::plan::{Loop, Plan};
use super::rule::{COMPUTING, ROUND_TRIP};
use super::{adaptive, dealt, factoring, guided, measured, ramp, weighted};

pub(crate) struct Entry {
    pub name: &'static str,
    pub(super) plan: fn(&Loop) -> Plan,
    pub suits: &'static str,
}

const fn row(name: &'static str, plan: fn(&Loop) -> Plan, suits: &'static str) -> Entry {
    Entry { name, plan, suits }
}

#[rustfmt::skip]
pub(crate) static CATALOG: &[Entry] = &[
    row("STATIC", dealt::plan, "even costs on equal, dedicated workers; with ,k also costs that drift"),
    row("SS", ramp::self_scheduling, "any imbalance, when a request costs far less than a task"),
    row("FSC", ramp::fixed_size, "independent random costs, when spread and overhead are known"),
    row("mFSC", ramp::modified_fixed_size, "moderate imbalance, when spread and overhead are unknown"),
    row("GSS", guided::gnu, "even or rising costs on equal workers, with costly requests"),
    row("GSS-LLVM", guided::llvm, "as GSS, but survives early tasks or workers up to twice as slow"),
    row("TSS", ramp::trapezoid, "mild imbalance with few requests: about four per worker"),
    row("TFSS", ramp::trapezoid_factoring, "as TSS, with equal chunks within each round"),
    row("FAC", factoring::with_spread, "independent random costs of known spread on equal workers"),
    row("FAC2", factoring::halving, "a sound default when little is known of the loop"),
    row("TAP", guided::taper, "as GSS, with a margin for random costs of known spread"),
    row("FISS", ramp::fixed_increase, "falling costs, with few requests"),
    row("VISS", ramp::variable_increase, "gently falling costs, with very few requests"),
    row("PLS", guided::performance_based, "an even first half and an irregular second"),
    row("WF", weighted::by_first_rate, "unequal workers whose rates are known and steady"),
    row("AWF", weighted::unlearnt, "time-stepping programs; a single loop runs as with equal weights"),
    row("AWF-B", |it| measured::plan(it, measured::BATCHED, COMPUTING), "unknown worker rates; weights apply batch by batch"),
    row("AWF-C", |it| measured::plan(it, measured::CHUNKED, COMPUTING), "unknown or changing worker rates; weights apply chunk by chunk"),
    row("AWF-D", |it| measured::plan(it, measured::BATCHED, ROUND_TRIP), "as AWF-B, when waiting for the master matters"),
    row("AWF-E", |it| measured::plan(it, measured::CHUNKED, ROUND_TRIP), "as AWF-C, when waiting for the master matters"),
    row("AF", |it| adaptive::plan(it, COMPUTING), "irregular costs on changing workers, with cheap requests"),
    row("mAF", |it| adaptive::plan(it, ROUND_TRIP), "as AF, when waiting for the master matters"),
];

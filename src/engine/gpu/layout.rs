//! The buffers that the host and the shaders share. Their WGSL is generated from this file.
//!
//! - The **tables** are 8-byte words: workloads, platforms, failures, weights and lists of sizes, and for each
//!   scenario a record of it, followed by a record of each of its runs' plans.
//! - The **orders** say which runs a dispatch advances, and how far.
//! - The **state** holds each run's progress. The shader sets it up, and the host never touches it.
//! - The **results** tell of the runs that ended, and of the chunks that were to be listed.

use bytemuck::cast;

use super::kernel::{Kernel, WIDTH};
use super::record::{Record, record};
use crate::engine::cpu::recovery::AFTER_FIRST_S;
use crate::engine::outcome::Totals;
use crate::engine::planned::Planned;
use crate::scenario::Scenario;
use crate::technique::Constants;
use crate::technique::lb4omp::Variant;
use crate::technique::rule::Clock;

pub(crate) type Word = [u32; 2];
pub(crate) type Cell = [u32; 4];

pub(super) const WORD_BYTES: u64 = 8;
pub(super) const CELL_BYTES: u64 = 16;
/// The address of a table with nothing in it.
pub(super) const NO_TABLE: u32 = u32::MAX;
/// The cells of a cache line.
pub(super) const LINE: u32 = 8;
/// The length of either kind of record.
pub(crate) const RECORD_WORDS: u32 = 7;

record! {
    pub(super) struct ScenarioRecord {
        tasks: u32,
        workers: u32,
        costs_at: u32,
        platform_at: u32,
        /// The knots of each worker's curve: 0 if no rate varies, and 1 if the curves differ in that.
        knots: u32,
        /// The time at which each worker fails.
        failures_at: u32,
        /// Every task's cost, if there is no table of them.
        task_flop: f64,
        overhead_s: f64,
        delay_s: f64,
        reply_s: f64,
    }
}

impl ScenarioRecord {
    pub fn new(scenario: &Scenario, [costs_at, platform_at, failures_at]: [u32; 3]) -> Self {
        let knots = match scenario.platform.steps() {
            Some((steps, _)) => steps.count + 1,
            None => scenario.platform.varies().into(),
        };
        Self {
            tasks: scenario.tasks(),
            workers: scenario.workers(),
            costs_at,
            platform_at,
            knots,
            failures_at,
            task_flop: scenario.workload.max_flop(),
            overhead_s: scenario.overhead_s,
            delay_s: scenario.delay_s,
            reply_s: scenario.reply_s(),
        }
    }
}

record! {
    pub(crate) struct PlanRecord {
        scenario_at: u32,
        /// The list of sizes, the weights, or BOLD's constants.
        rule_table_at: u32,
        least: u32,
        /// Exact for the dealt and the listed family, and a rough count for the others.
        pub all_chunks: u32,
        /// The shaders read it from the scenario. It is here for those that see only the plan.
        pub workers: u32,
        reissues: u32,
        first_arrival_s: f64,
        chunk_overhead_s: f64,
        /// One of the records below.
        rule: [u32; 4],
    }
}

impl PlanRecord {
    pub(super) fn new(planned: &Planned, scenario_at: u32, rule_table_at: u32) -> Self {
        let Planned { run, plan, .. } = planned;
        Self {
            scenario_at,
            rule_table_at,
            least: plan.least,
            all_chunks: planned.chunks(),
            workers: run.scenario.workers(),
            reissues: run.scenario.reissues().into(),
            rule: rule_record(plan.constants),
            first_arrival_s: run.first_arrival_s(),
            chunk_overhead_s: run.scenario.chunk_overhead_s,
        }
    }
}

record! {
    struct DealtRule {
        block_size: u32,
        longer_blocks: u32,
    }

    struct WeightedRule {
        scale: f64,
    }

    struct Lb4ompRule {
        /// Its place in [`LB4OMP_VARIANTS`].
        variant: u32,
        times_round_trip: u32,
    }

    struct AdaptingRule {
        probe: u32,
        times_round_trip: u32,
        /// Only the measured family reads this one, and only the adaptive family the next.
        is_batched: u32,
        largest: u32,
    }
}

const LB4OMP_VARIANTS: [&str; 5] = ["EQUAL", "GIVEN", "BATCHED", "CHUNKED", "ADAPTIVE"];

fn rule_record(constants: Constants) -> [u32; 4] {
    let adapting = |probe, clock, is_batched: bool, largest| {
        let times_round_trip = u32::from(clock == Clock::RoundTrip);
        cast(AdaptingRule { probe, times_round_trip, is_batched: is_batched.into(), largest })
    };
    match constants {
        Constants::Dealt(it) => {
            cast([DealtRule { block_size: it.size, longer_blocks: it.longer }; 2])
        }
        Constants::Weighted(it) => cast([WeightedRule { scale: it.scale.0 }; 2]),
        Constants::Measured(it) => adapting(it.probe, it.clock, it.is_batched, 0),
        Constants::Adaptive(it) => adapting(it.probe, it.clock, false, it.largest),
        Constants::Lb4omp(it) => {
            let variant = match it {
                Variant::Equal => 0,
                Variant::Given => 1,
                Variant::Batched(_) => 2,
                Variant::Chunked(_) => 3,
                Variant::Adaptive(_) => 4,
            };
            cast([Lb4ompRule { variant, times_round_trip: it.times_round_trip().into() }; 2])
        }
        _ => [0; 4],
    }
}

/// The records and constants of this file, for one kernel's shader.
pub(super) fn wgsl(kernel: Kernel) -> String {
    let rule = match kernel.plain() {
        Kernel::Dealt | Kernel::WideDealt => DealtRule::in_tables("Rule"),
        Kernel::Weighted => WeightedRule::in_tables("Rule"),
        Kernel::Lb4omp => Lb4ompRule::in_tables("Rule"),
        _ => AdaptingRule::in_tables("Rule"),
    };
    let constants = [
        ("ALLOWED_STEPS", ALLOWED_STEPS),
        ("NEW", NEW),
        ("LISTS_SIZES", LISTS_SIZES),
        ("TALLIES", TALLIES),
        ("WITH_LOSSES", WITH_LOSSES),
        ("LINE", LINE),
        ("NO_TABLE", NO_TABLE),
        ("WIDTH", WIDTH),
        ("WORKER_CELLS", kernel.worker_cells()),
        ("RULE_AT", std::mem::offset_of!(PlanRecord, rule) as u32 / WORD_BYTES as u32),
    ];
    let constants = constants.into_iter().chain(LB4OMP_VARIANTS.into_iter().zip(0..));
    let results = ResultsHeader::members().replace("u32", "atomic<u32>");
    let (fails, [low, high]) = (kernel.has_failures(), cast::<_, Word>(AFTER_FIRST_S));
    format!(
        "const FAILS = {fails};\nconst AFTER_FIRST_S = Real({low}u, {high}u);\n\
         {}{}{}{rule}struct Order {{ {} }}\n\
         struct Orders {{ {} cells: array<vec4<u32>> }}\n\
         struct Results {{ {results} items: array<vec4<u32>> }}\n",
        String::from_iter(constants.map(|(name, value)| format!("const {name} = {value}u;\n"))),
        ScenarioRecord::in_tables("Scenario"),
        PlanRecord::in_tables("Plan"),
        Order::members(),
        OrdersHeader::members(),
    )
}

/// The tiers of a loser tree, which have three levels each.
pub(super) fn tiers(workers: u32) -> u32 {
    workers.max(2).next_power_of_two().ilog2().div_ceil(3)
}

/// The cells of a run's state, in whole cache lines: its progress, then what it keeps for each worker.
pub(super) fn state_cells(kernel: Kernel, workers: u32) -> u32 {
    let for_workers = match kernel {
        Kernel::Dealt | Kernel::WideDealt => workers.next_multiple_of(LINE),
        Kernel::WideListed => WIDTH * (workers.div_ceil(WIDTH) | 1),
        _ => {
            let lines = (1..=tiers(workers)).map(|tier| workers.div_ceil(1 << (3 * tier)));
            (kernel.worker_cells() * workers).next_multiple_of(LINE) + LINE * lines.sum::<u32>()
        }
    };
    LINE + for_workers
}

record! {
    /// The orders of a dispatch start with this. `count` orders follow, and then the number of each
    /// lane's first order and the end of the last lane's. A wide run's order is its workgroup's number.
    pub(crate) struct OrdersHeader {
        pub round: u32,
        pub lanes: u32,
        pub count: u32,
        pub zero: u32,
    }
}

record! {
    pub(crate) struct Order {
        /// Comes back with the run's results.
        pub id: u32,
        pub state_at: u32,
        pub plan_at: u32,
        pub flags: u32,
    }
}

/// The bits of [`Order::flags`].
pub(crate) const ALLOWED_STEPS: u32 = (1 << 24) - 1;
pub(crate) const NEW: u32 = 1 << 24;
pub(super) const LISTS_SIZES: u32 = 1 << 25;
pub(super) const TALLIES: u32 = 1 << 26;

record! {
    /// The results of a dispatch start with this, and `count` cells of items follow.
    pub(crate) struct ResultsHeader {
        /// The shader's echo of [`OrdersHeader::round`].
        pub round: u32,
        /// The lanes that ran to their end.
        pub lanes_ended: u32,
        pub count: u32,
        pub steps: u32,
        pub chunks: u32,
        pub tallies: [u32; 11],
    }
}

pub(crate) const HEADER_CELLS: usize = size_of::<ResultsHeader>() / size_of::<Cell>();

/// Set in a finished run's chunks if (lost_flop, repeated_flop) follows its two cells.
const WITH_LOSSES: u32 = 1 << 31;

/// In the results, a finished run is (id, chunks, end_s) and then (engaged_s, 0). A listed size is
/// (id, 0, size, 0). A tallied chunk is (id, 0, size, worker + 1) and then (start_s, end_s).
pub(crate) enum Item {
    Finished(Totals),
    Size(u32),
    Tally { worker: u32, size: u32, start_s: f64, end_s: f64 },
}

impl Item {
    /// The next item, and the id of its run.
    pub(super) fn read(cells: &mut impl Iterator<Item = Cell>) -> Option<(u32, Self)> {
        let times = |cell: Option<Cell>| cell.map(cast::<Cell, [f64; 2]>);
        Some(match cells.next()? {
            [id, 0, size, 0] => (id, Self::Size(size)),
            [id, 0, size, worker] => {
                let [start_s, end_s] = times(cells.next())?;
                (id, Self::Tally { worker: worker - 1, size, start_s, end_s })
            }
            [id, chunks, low, high] => {
                let [engaged_s, _] = times(cells.next())?;
                let [lost_flop, repeated_flop] =
                    if chunks & WITH_LOSSES == 0 { [0.0; 2] } else { times(cells.next())? };
                let (chunks, end_s) = (chunks & !WITH_LOSSES, cast([low, high]));
                (id, Self::Finished(Totals { end_s, chunks, engaged_s, lost_flop, repeated_flop }))
            }
        })
    }
}

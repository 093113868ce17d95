//! Deals runs to the lanes of one round.
//!
//! A round lasts as long as a lane takes for its steps. A run that needs them all has a lane to
//! itself, and shorter runs share lanes. Neighbouring lanes get runs that take the same branches.

use bytemuck::{cast, cast_slice};

use super::device::{Dispatch, Round};
use super::kernel::{Kernel, WIDTH};
use super::layout::{
    CELL_BYTES, Cell, HEADER_CELLS, LISTS_SIZES, NEW, Order, OrdersHeader, TALLIES, tiers,
};
use super::tuning::{Tuning, expected_steps};
use crate::engine::planned::Planned;

/// Trees of this many tiers and more count as alike.
const MOST_TIERS: u32 = 5;
/// By tiers, by whether availability varies, and by whether lanes are shared.
const CLASSES: usize = 4 * MOST_TIERS as usize;
/// The most results of one round.
const ROUND_CELLS: usize = 1 << 22;
/// A binding starts at a multiple of 256 bytes.
const ALIGNMENT_CELLS: usize = 16;

/// A run on the device that may not have ended.
#[derive(Clone, Copy)]
pub(super) struct Active {
    pub order: Order,
    /// The steps that it is expected to need still, and those that it has been given.
    left: u32,
    given: u32,
    /// The last round that it had an order in.
    round: u32,
    arena: u8,
    banks: u8,
    kernel: Kernel,
    class: u8,
}

impl Active {
    pub fn new(
        planned: &Planned,
        kernel: Kernel,
        (arena, banks): (usize, u32),
        order: Order,
    ) -> Self {
        let run = &planned.run;
        let wanted = LISTS_SIZES * u32::from(run.lists_sizes) + TALLIES * u32::from(run.tallies);
        let tiers = tiers(run.scenario.workers()).min(MOST_TIERS);
        Self {
            order: Order { flags: NEW | wanted, ..order },
            left: expected_steps(planned, kernel),
            given: 0,
            round: 0,
            arena: arena as u8,
            banks: banks as u8,
            kernel,
            class: (MOST_TIERS * u32::from(run.scenario.platform.varies()) + tiers - 1) as u8,
        }
    }

    /// The lanes that it will keep busy in its next round.
    pub fn lanes(&self, tuning: &Tuning) -> f64 {
        match self.kernel.is_wide() {
            true => WIDTH.into(),
            false => (f64::from(self.left) / f64::from(tuning.steps(self.kernel))).min(1.0),
        }
    }
}

#[derive(Default)]
struct Class {
    orders: Vec<Order>,
    /// The number of each lane's first order.
    firsts: Vec<u32>,
    /// The steps that the last lane has to spare.
    room: u32,
}

/// The runs of one dispatch.
#[derive(Default)]
struct Pool {
    classes: [Class; CLASSES],
    banks: u32,
    workgroups: u32,
    /// The lanes of the last workgroup that have no run.
    spare_lanes: u32,
    result_cells: usize,
}

pub(super) struct Packer {
    tuning: Tuning,
    /// By arena and kernel.
    pools: Vec<Pool>,
    round: Round,
    /// The rounds before this one whose results have not been read.
    unread_rounds: u32,
    free_lanes: u32,
    result_cells: usize,
    has_refused: bool,
}

impl Packer {
    pub fn new(tuning: Tuning) -> Self {
        Self {
            tuning,
            pools: Vec::new(),
            round: Round { number: 1, ..Round::default() },
            unread_rounds: 0,
            free_lanes: 0,
            result_cells: 0,
            has_refused: false,
        }
    }

    pub fn start_round(&mut self, unread_rounds: usize) {
        // An empty round is never submitted, so its number is used again.
        self.round.number = self.round.number.wrapping_add((self.result_cells > 0).into());
        (self.unread_rounds, self.free_lanes) = (unread_rounds as u32, self.tuning.choice.lanes);
        (self.result_cells, self.has_refused) = (0, false);
    }

    /// 0 once the round should take no further scenario.
    pub fn free_lanes(&self) -> u32 {
        if self.has_refused { 0 } else { self.free_lanes }
    }

    /// Gives the run an order if there is room for it, and if it is not expected to have ended.
    pub fn place(&mut self, run: &mut Active) {
        let steps = self.tuning.steps(run.kernel);
        if run.left == 0 {
            if self.round.number.wrapping_sub(run.round) <= self.unread_rounds {
                return;
            }
            run.left = (run.given / 2).max(steps.div_ceil(16));
        }
        let at = usize::from(run.arena) * Kernel::ALL.len() + run.kernel as usize;
        if at >= self.pools.len() {
            self.pools.resize_with(at + 1, Pool::default);
        }
        let pool = &mut self.pools[at];
        let shares = run.left < steps && !run.kernel.is_wide();
        let class = &mut pool.classes[2 * usize::from(run.class) + usize::from(shares)];
        let room = if class.room == 0 { steps } else { class.room };
        let mut allowed = if shares { run.left.min(room) } else { steps };

        let binding_cells = (self.tuning.binding_bytes / CELL_BYTES) as usize - HEADER_CELLS;
        let flags = run.order.flags;
        let per_chunk = u32::from(flags & LISTS_SIZES != 0) + 2 * u32::from(flags & TALLIES != 0);
        let at_end = 2 + u32::from(run.kernel.has_failures());
        if let Some(most) = (binding_cells as u32 - at_end).checked_div(per_chunk) {
            allowed = allowed.min(most);
        }
        let cells = (at_end + per_chunk * allowed) as usize;
        let needs_group = class.room == 0 && pool.spare_lanes == 0;
        let group_size = self.tuning.workgroup_size(run.kernel);
        if pool.result_cells + cells > binding_cells
            || self.result_cells + cells > ROUND_CELLS
            || needs_group && self.free_lanes < group_size
        {
            self.has_refused = true;
            return;
        }

        if needs_group {
            self.free_lanes -= group_size;
            pool.workgroups += 1;
            pool.banks = run.banks.into();
            pool.spare_lanes = if run.kernel.is_wide() { 1 } else { group_size };
        }
        if class.room == 0 {
            pool.spare_lanes -= 1;
            class.firsts.push(class.orders.len() as u32);
        }
        class.room = if shares { room - allowed } else { 0 };
        class.orders.push(Order { flags: flags | allowed, ..run.order });
        pool.result_cells += cells;
        self.result_cells += cells;
        run.order.flags &= !NEW;
        run.left = run.left.saturating_sub(allowed);
        run.given = run.given.saturating_add(allowed);
        run.round = self.round.number;
    }

    /// `None` if no run has been placed.
    pub fn end_round(&mut self) -> Option<&Round> {
        let Round { number, orders, dispatches } = &mut self.round;
        orders.clear();
        dispatches.clear();
        let mut firsts: Vec<u32> = Vec::new();
        for (at, pool) in self.pools.iter_mut().enumerate().filter(|it| it.1.workgroups > 0) {
            let start = orders.len().next_multiple_of(ALIGNMENT_CELLS);
            orders.resize(start + 1, Cell::default());
            firsts.clear();
            let mut count = 0;
            for class in &mut pool.classes {
                firsts.extend(class.firsts.drain(..).map(|first| count + first));
                count += class.orders.len() as u32;
                orders.extend(cast_slice::<Order, Cell>(&class.orders));
                class.orders.clear();
                class.room = 0;
            }
            let lanes = firsts.len() as u32;
            orders[start] = cast(OrdersHeader { round: *number, lanes, count, zero: 0 });
            firsts.resize((firsts.len() + 1).next_multiple_of(4), count);
            orders.extend(cast_slice::<u32, Cell>(&firsts));

            let (arena, kernel) = (at / Kernel::ALL.len(), Kernel::ALL[at % Kernel::ALL.len()]);
            let results_at = dispatches.last().map_or(0, |last| last.results.end);
            dispatches.push(Dispatch {
                kernel,
                arena,
                banks: pool.banks,
                workgroups: pool.workgroups,
                invocations: pool.workgroups * self.tuning.workgroup_size(kernel),
                orders: start..orders.len(),
                results: results_at..results_at + HEADER_CELLS + pool.result_cells,
            });
            (pool.workgroups, pool.spare_lanes, pool.result_cells) = (0, 0, 0);
        }
        (!dispatches.is_empty()).then_some(&self.round)
    }
}

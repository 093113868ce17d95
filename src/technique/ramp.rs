//! Sizes that are fixed, or that change by a fixed law: SS, FSC, mFSC, TSS, TFSS, FISS and VISS.

use super::listed::{Repeat, TO_THE_END};
use super::sizing::{Loop, ceiling, near};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Ramp {
    first: u32,
    change: Change,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Change {
    FallEachChunk(u32),
    FallEachRound(u32),
    RiseEachRound(u32),
    /// Each round closes half the gap to twice the first size.
    ApproachDouble,
}

pub(super) fn constant(size: u32) -> Ramp {
    Ramp { first: size, change: Change::FallEachChunk(0) }
}

pub(super) fn fixed_size(it: &Loop) -> Ramp {
    let scenario = it.scenario;
    let sd_s = scenario.workload.sd_flop() / scenario.platform.mean_speed();
    let mut size = it.share(1);
    if sd_s > 0.0 && it.workers > 1 {
        let (tasks, workers) = (f64::from(it.tasks), f64::from(it.workers));
        let request_s = scenario.overhead_s + 2.0 * scenario.delay_s;
        let base = 2f64.sqrt() * tasks * request_s / (sd_s * workers * libm::log(workers).sqrt());
        size = size.min(ceiling(libm::pow(base, 2.0 / 3.0)));
    }
    constant(size)
}

pub(super) fn modified_fixed_size(it: &Loop) -> Ramp {
    let share = f64::from(it.share(1));
    constant(if share == 1.0 { 1 } else { near(share / libm::log2(share)) as u32 })
}

/// The first size and the decrement of libomp's `trapezoidal`.
fn trapezoid_slope(it: &Loop) -> (u32, u32) {
    let first = (it.tasks / (2 * it.workers)).max(1);
    let last = it.least.min(first);
    let steps = (2 * it.tasks).div_ceil(first + last).max(2);
    (first, (first - last) / (steps - 1))
}

pub(super) fn trapezoid(it: &Loop) -> Ramp {
    let (first, fall) = trapezoid_slope(it);
    Ramp { first, change: Change::FallEachChunk(fall) }
}

pub(super) fn trapezoid_factoring(it: &Loop) -> Ramp {
    let (first, fall) = trapezoid_slope(it);
    let first = first.saturating_sub((fall * (it.workers - 1)).div_ceil(2));
    Ramp { first, change: Change::FallEachRound(fall * it.workers) }
}

pub(super) fn fixed_increase(it: &Loop) -> Ramp {
    let first = (it.tasks / (5 * it.workers)).max(1);
    Ramp { first, change: Change::RiseEachRound(2 * it.tasks / (15 * it.workers)) }
}

pub(super) fn variable_increase(it: &Loop) -> Ramp {
    Ramp { first: (it.tasks / (4 * it.workers)).max(1), change: Change::ApproachDouble }
}

impl Ramp {
    pub(super) fn expected_chunks(self, it: &Loop) -> u32 {
        let falls = matches!(self.change, Change::FallEachChunk(1..) | Change::FallEachRound(1..));
        it.tasks.div_ceil(if falls { self.first / 2 } else { self.first }.max(it.least))
    }

    pub(super) fn rule(self, least: u32, workers: u32) -> impl FnMut(u32) -> Repeat {
        let mut next = self.first;
        move |_| {
            let (size, count);
            (size, next, count) = match self.change {
                Change::FallEachChunk(step) => (next, next.saturating_sub(step), 1),
                Change::FallEachRound(step) => (next, next.saturating_sub(step), workers),
                Change::RiseEachRound(step) => (next, next + step, workers),
                Change::ApproachDouble => (next, next + (2 * self.first - next) / 2, workers),
            };
            let has_settled = next == size || (next < size && size <= least);
            Repeat { size, count: if has_settled { TO_THE_END } else { count } }
        }
    }
}

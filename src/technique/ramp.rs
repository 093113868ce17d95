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
    /// Rounded up.
    HalveEachRound,
}

pub(super) fn constant(size: u32) -> Ramp {
    Ramp { first: size, change: Change::FallEachChunk(0) }
}

/// Kruskal and Weiss's best size, unless the costs are equal or there is only one worker.
fn best_size(it: &Loop, request_s: f64) -> Option<f64> {
    let (tasks, workers, sd_s) = (f64::from(it.tasks), f64::from(it.workers), it.sd_s());
    let base = 2f64.sqrt() * tasks * request_s / (sd_s * workers * libm::log(workers).sqrt());
    (sd_s > 0.0 && it.workers > 1).then(|| libm::pow(base, 2.0 / 3.0))
}

pub(super) fn fixed_size(it: &Loop) -> Ramp {
    let best = best_size(it, it.scenario.overhead_s + 2.0 * it.scenario.delay_s);
    constant(best.map_or(u32::MAX, ceiling).min(it.share(1)))
}

/// A size that does not fit its 32-bit integer comes out as the least size.
pub(super) fn lb4omp_fixed_size(it: &Loop) -> Ramp {
    let best = best_size(it, it.setting() / 1e6).filter(|&size| size <= i32::MAX.into());
    constant(if it.workers == 1 { it.tasks } else { best.map_or(it.least, |size| size as u32) })
}

pub(super) fn halving(it: &Loop) -> Ramp {
    Ramp { first: it.share(2), change: Change::HalveEachRound }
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

/// Each round has the mean of the sizes that a trapezoid would give it.
fn in_rounds((first, fall): (u32, u32), workers: u32) -> Ramp {
    let first = first.saturating_sub((fall * (workers - 1)).div_ceil(2));
    Ramp { first, change: Change::FallEachRound(fall * workers) }
}

pub(super) fn trapezoid_factoring(it: &Loop) -> Ramp {
    in_rounds(trapezoid_slope(it), it.workers)
}

pub(super) fn lb4omp_trapezoid_factoring(it: &Loop) -> Ramp {
    let first = it.share(2);
    let steps = (2 * it.tasks).div_ceil(first + 1).max(2);
    in_rounds((first, (first - 1) / (steps - 1)), it.workers)
}

pub(super) fn fixed_increase(it: &Loop) -> Ramp {
    let (tasks, stages) = (u64::from(it.tasks), it.setting() as u64);
    let parts = (stages + 2) * u64::from(it.workers);
    let step = 4 * tasks / parts / (stages * (stages - 1));
    Ramp { first: (tasks / parts).max(1) as u32, change: Change::RiseEachRound(step as u32) }
}

/// It rounds as LB4OMP does, in floating point. Below two stages LB4OMP divides by 0, and we keep
/// the first size.
pub(super) fn lb4omp_fixed_increase(it: &Loop) -> Ramp {
    let (tasks, workers) = (f64::from(it.tasks), f64::from(it.workers));
    let stages = it.parameter.unwrap_or(workers - 1.0);
    let step = 2.0 * tasks * (1.0 - stages / (2.0 + stages)) / (workers * stages * (stages - 1.0));
    let first = ((tasks / ((2.0 + stages) * workers)) as u32).max(it.least);
    Ramp { first, change: Change::RiseEachRound(if stages < 2.0 { 0 } else { step as u32 }) }
}

/// LB4OMP's default divisor is P.
pub(super) fn variable_increase(it: &Loop) -> Ramp {
    let divisor = it.parameter.map_or(it.workers, |divisor| divisor as u32);
    Ramp { first: (it.tasks / it.workers / divisor).max(1), change: Change::ApproachDouble }
}

impl Ramp {
    pub(super) fn expected_chunks(self, it: &Loop) -> u32 {
        if self.change == Change::HalveEachRound {
            return it.chunks_at(1);
        }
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
                Change::HalveEachRound => (next, next.div_ceil(2), workers),
                Change::ApproachDouble => (next, next + (2 * self.first - next) / 2, workers),
            };
            let has_settled = next == size || (next < size && size <= least);
            Repeat { size, count: if has_settled { TO_THE_END } else { count } }
        }
    }
}

//! Sizes that are fixed, or that change by a fixed law: SS, FSC, mFSC, TSS, TFSS, FISS and VISS.
//!
//! The first size is `a`, and `b` is the step.

use super::listed::{Repeat, TO_THE_END};
use super::plan::{Law, Loop, Plan, ceiling, near};

const FALL_EACH_CHUNK: u32 = 0;
const FALL_EACH_ROUND: u32 = 1;
const RISE_EACH_ROUND: u32 = 2;
/// Each round closes half the gap to twice the first size.
const APPROACH_DOUBLE: u32 = 3;

fn ramp(it: &Loop, variant: u32, a: u32, b: u32) -> Plan {
    let typical = if variant <= FALL_EACH_ROUND && b > 0 { a / 2 } else { a };
    let expected_chunks = it.tasks.div_ceil(typical.max(it.least));
    Plan { variant, a, b, expected_chunks, ..it.listed(Law::Ramp, 1) }
}

pub(super) fn self_scheduling(it: &Loop) -> Plan {
    ramp(it, FALL_EACH_CHUNK, it.least, 0)
}

pub(super) fn fixed_size(it: &Loop) -> Plan {
    let scenario = it.scenario;
    let sd_s = scenario.workload.sd_flop() / scenario.platform.mean_speed();
    let mut size = it.share(1);
    if sd_s > 0.0 && it.workers > 1 {
        let (tasks, workers) = (f64::from(it.tasks), f64::from(it.workers));
        let request_s = scenario.overhead_s + 2.0 * scenario.delay_s;
        let base = 2f64.sqrt() * tasks * request_s / (sd_s * workers * libm::log(workers).sqrt());
        size = size.min(ceiling(libm::pow(base, 2.0 / 3.0)));
    }
    ramp(it, FALL_EACH_CHUNK, size, 0)
}

pub(super) fn modified_fixed_size(it: &Loop) -> Plan {
    let share = f64::from(it.share(1));
    let size = if share == 1.0 { 1.0 } else { near(share / libm::log2(share)) };
    ramp(it, FALL_EACH_CHUNK, size as u32, 0)
}

/// The first size and the decrement of libomp's `trapezoidal`.
fn trapezoid_slope(it: &Loop) -> (u32, u32) {
    let first = (it.tasks / (2 * it.workers)).max(1);
    let last = it.least.min(first);
    let steps = (2 * it.tasks).div_ceil(first + last).max(2);
    (first, (first - last) / (steps - 1))
}

pub(super) fn trapezoid(it: &Loop) -> Plan {
    let (first, fall) = trapezoid_slope(it);
    ramp(it, FALL_EACH_CHUNK, first, fall)
}

pub(super) fn trapezoid_factoring(it: &Loop) -> Plan {
    let (first, fall) = trapezoid_slope(it);
    let first = first.saturating_sub((fall * (it.workers - 1)).div_ceil(2));
    ramp(it, FALL_EACH_ROUND, first, fall * it.workers)
}

pub(super) fn fixed_increase(it: &Loop) -> Plan {
    let first = (it.tasks / (5 * it.workers)).max(1);
    ramp(it, RISE_EACH_ROUND, first, 2 * it.tasks / (15 * it.workers))
}

pub(super) fn variable_increase(it: &Loop) -> Plan {
    ramp(it, APPROACH_DOUBLE, (it.tasks / (4 * it.workers)).max(1), 0)
}

pub(super) fn rule(plan: Plan, workers: u32) -> impl FnMut(u32) -> Repeat {
    let (Plan { variant, least, a, b, .. }, mut next) = (plan, plan.a);
    move |_| {
        let size = next;
        next = match variant {
            RISE_EACH_ROUND => size + b,
            APPROACH_DOUBLE => size + (2 * a - size) / 2,
            _ => size.saturating_sub(b),
        };
        let count = match variant {
            _ if next == size || (next < size && size <= least) => TO_THE_END,
            FALL_EACH_CHUNK => 1,
            _ => workers,
        };
        Repeat { size, count }
    }
}

//! One size for each round of P chunks: FAC2 and FAC.

use super::listed::Repeat;
use super::plan::{Law, Loop, Plan, ceiling};

const HALVING: u32 = 0;
/// `x` is P·cv/2.
const WITH_SPREAD: u32 = 1;

pub(super) fn halving(it: &Loop) -> Plan {
    Plan { variant: HALVING, ..it.listed(Law::Factoring, 1) }
}

pub(super) fn with_spread(it: &Loop) -> Plan {
    let x = f64::from(it.workers) * it.scenario.workload.cv() / 2.0;
    let mut plan = Plan { variant: WITH_SPREAD, x, ..it.listed(Law::Factoring, 1) };
    // Once R nears x², rounds take so little of it that single tasks soon follow.
    let single_tasks = (2.0 * x * f64::from(it.workers).sqrt()) as u32;
    plan.expected_chunks = plan.expected_chunks.max(single_tasks.min(it.tasks / it.least));
    plan
}

pub(super) fn rule(plan: Plan, workers: u32) -> impl FnMut(u32) -> Repeat {
    let mut is_first = true;
    move |left| {
        if plan.variant == HALVING {
            return Repeat { size: left.div_ceil(2 * workers), count: workers };
        }
        let b = plan.x / f64::from(left).sqrt();
        let base = if std::mem::take(&mut is_first) { 1.0 } else { 2.0 };
        let factor = (base + b * b) + b * (b * b + base * 2.0).sqrt();
        Repeat { size: ceiling(f64::from(left) / (factor * f64::from(workers))), count: workers }
    }
}

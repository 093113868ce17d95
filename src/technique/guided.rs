//! Sizes that follow the tasks left, chunk by chunk: GSS, PLS, GSS-LLVM and TAP.

use super::listed::{Repeat, TO_THE_END};
use super::plan::{Law, Loop, Plan, ceiling};
use crate::simd::Lanes;

/// ceil(R/P), after `b` chunks of `a` tasks.
const GNU: u32 = 0;
/// R div 2P while R ≥ `a`.
const LLVM: u32 = 1;
/// R/P less a margin, with v in `x`.
const TAPER: u32 = 2;

pub(super) fn gnu(it: &Loop) -> Plan {
    Plan { variant: GNU, ..it.listed(Law::Guided, 1) }
}

pub(super) fn performance_based(it: &Loop) -> Plan {
    Plan { a: it.share(2), b: it.workers, ..gnu(it) }
}

pub(super) fn llvm(it: &Loop) -> Plan {
    let (least, workers) = (u64::from(it.least), u64::from(it.workers));
    let guided = (2 * least + 1) * workers < u64::from(it.tasks);
    let a = if guided { (2 * workers * (least + 1)) as u32 } else { u32::MAX };
    Plan { variant: LLVM, a, ..it.listed(Law::Guided, 2) }
}

pub(super) fn taper(it: &Loop) -> Plan {
    Plan { variant: TAPER, x: 1.3 * it.scenario.workload.cv(), ..it.listed(Law::Guided, 2) }
}

pub(super) fn rule(plan: Plan, workers: u32) -> impl FnMut(u32) -> Repeat {
    let Plan { variant, least, a, mut b, x: v, .. } = plan;
    // `size` is handed out for as long as `from` tasks or more are left.
    let down_to = move |from: u32, left: u32, size: u32| Repeat {
        size,
        count: if size <= least { TO_THE_END } else { (left - from) / size + 1 },
    };
    move |left| match variant {
        GNU if b > 0 => Repeat { size: a, count: std::mem::take(&mut b) },
        GNU => {
            let below = (left - 1) / workers;
            down_to(below * workers + 1, left, below + 1)
        }
        LLVM if left >= a => {
            let size = left / (2 * workers);
            down_to(size * 2 * workers, left, size)
        }
        LLVM => Repeat { size: least, count: TO_THE_END },
        _ => {
            let (share, half_square) = (f64::from(left) / f64::from(workers), v * v * 0.5);
            let margin = v * (share * 2.0 + half_square * 0.5).sqrt();
            let size = (share + half_square).excess(margin);
            // The size is convex in the share, and 0 at 0. So once it is below the least size by
            // more than any rounding, it stays there.
            let count = if size < f64::from(least) - 0.01 { TO_THE_END } else { 1 };
            Repeat { size: ceiling(size), count }
        }
    }
}

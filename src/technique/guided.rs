//! Sizes that follow the tasks left, chunk by chunk: GSS, PLS, GSS-LLVM and TAP.

use super::listed::{Repeat, TO_THE_END};
use super::sizing::{Loop, Real, ceiling};
use crate::simd::Lanes;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Guided {
    /// ceil(R/P), after any equal chunks that come `first`.
    Gnu { first: Option<Repeat> },
    /// R div 2P, for as long as R is at least `threshold`.
    Llvm { threshold: u32 },
    /// R/P less a margin, which grows with `v` = α·cv.
    Taper { v: Real },
    /// After the equal chunks that come `first`, chunk k has (1 − 1/P)^k of a P-th of the `rest`.
    Geometric { first: Option<Repeat>, rest: u32 },
}

/// A chunk for each worker, which together hold PLS's share of the loop.
fn static_part(it: &Loop) -> Repeat {
    let size = ceiling(f64::from(it.tasks) * it.setting() / f64::from(it.workers));
    Repeat { size, count: it.workers }
}

pub(super) fn performance_based(it: &Loop) -> Guided {
    Guided::Gnu { first: Some(static_part(it)).filter(|it| it.size > 0) }
}

pub(super) fn lb4omp_performance_based(it: &Loop) -> Guided {
    let first = static_part(it);
    Guided::Geometric {
        first: Some(first),
        rest: it.tasks.saturating_sub(first.size * first.count),
    }
}

pub(super) fn llvm(it: &Loop) -> Guided {
    let (least, workers) = (u64::from(it.least), u64::from(it.workers));
    let guided = (2 * least + 1) * workers < u64::from(it.tasks);
    Guided::Llvm { threshold: if guided { (2 * workers * (least + 1)) as u32 } else { u32::MAX } }
}

pub(super) fn taper(it: &Loop, cv: f64) -> Guided {
    Guided::Taper { v: Real(it.setting() * cv) }
}

impl Guided {
    pub(super) fn rule(mut self, least: u32, workers: u32) -> impl FnMut(u32) -> Repeat {
        // `size` is handed out for as long as `from` tasks or more are left.
        let down_to = move |from: u32, left: u32, size: u32| Repeat {
            size,
            count: if size <= least { TO_THE_END } else { (left - from) / size + 1 },
        };
        let mut falls = 0.0;
        move |left| match self {
            Self::Geometric { ref mut first, rest } => first.take().unwrap_or_else(|| {
                let kept = libm::pow(1.0 - 1.0 / f64::from(workers), falls);
                let size = ceiling(kept * f64::from(rest) / f64::from(workers));
                falls += 1.0;
                Repeat { size, count: if size <= least { TO_THE_END } else { 1 } }
            }),
            Self::Gnu { ref mut first } => first.take().unwrap_or_else(|| {
                let below = (left - 1) / workers;
                down_to(below * workers + 1, left, below + 1)
            }),
            Self::Llvm { threshold } if left >= threshold => {
                let size = left / (2 * workers);
                down_to(size * 2 * workers, left, size)
            }
            Self::Llvm { .. } => Repeat { size: least, count: TO_THE_END },
            Self::Taper { v: Real(v) } => {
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
}

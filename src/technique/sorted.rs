//! Rules that know the costs, cut the loop in advance, and hand out the dearest chunk first: LPT and
//! BinLPT. The engines run them as listed sizes on a loop that has been put in that order.

use std::cmp::Reverse;
use std::ops::Range;

use super::sizing::Loop;
use crate::error::{Result, refuse};
use crate::scenario::Workload;

/// Sorting takes 16 bytes for each chunk.
const MOST_CHUNKS: u32 = 1 << 26;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Cut {
    /// Chunks of the least size.
    Blocks,
    /// At most so many chunks, of about equal work.
    Bins(u32),
}

pub(super) fn bins(it: &Loop) -> Cut {
    Cut::Bins((it.setting() as u32).saturating_mul(it.workers))
}

impl Cut {
    pub(super) fn most_chunks(self, least: u32, tasks: u32) -> u32 {
        match self {
            Self::Blocks => tasks.div_ceil(least),
            Self::Bins(bins) => bins.min(tasks.div_ceil(least)),
        }
    }

    /// The chunks in hand-out order. Those of equal work keep the loop's order.
    pub fn chunks(self, least: u32, workload: &Workload) -> Result<Vec<Range<u32>>> {
        let (tasks, mut first, mut chunks) = (workload.tasks(), 0, Vec::new());
        if self.most_chunks(least, tasks) > MOST_CHUNKS {
            refuse!(PastLimit: "it would sort more than 2^26 chunks; give a least size, as in LPT,16");
        }
        while first < tasks {
            let size = match self {
                Self::Blocks => least,
                Self::Bins(bins) if chunks.len() as u32 + 1 == bins => tasks,
                Self::Bins(bins) => {
                    fewest_past(workload, first, workload.total_flop() / f64::from(bins)).max(least)
                }
            };
            let size = size.min(tasks - first);
            // Work is never negative, so its bits sort as it does.
            chunks.push((Reverse(workload.chunk_flop(first, size).to_bits()), first, size));
            first += size;
        }
        chunks.sort_unstable();
        Ok(chunks.into_iter().map(|(_, first, size)| first..first + size).collect())
    }
}

/// The fewest tasks from `first` on that have more than this work, or all that are left.
fn fewest_past(workload: &Workload, first: u32, work_flop: f64) -> u32 {
    let (mut low, mut high) = (1, workload.tasks() - first);
    while low < high {
        match low.midpoint(high) {
            size if workload.chunk_flop(first, size) > work_flop => high = size,
            size => low = size + 1,
        }
    }
    low
}

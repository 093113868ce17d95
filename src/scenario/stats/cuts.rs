//! How evenly a loop's costs fall when it is cut into consecutive pieces. No clock, queue or
//! scheduling cost is involved.

use crate::scenario::Workload;
use crate::simd::{InstructionSet, Lanes, vectorized};

/// The work of one way to cut the loop, in flop.
#[derive(Clone, Default)]
pub(super) struct Cut {
    /// Of each of the first P pieces.
    pub first: Vec<f64>,
    /// Of the pieces w, w + P, w + 2P and so on, for each w.
    pub dealt: Vec<f64>,
    /// The most, over the later pieces, of a piece's work plus a P-th of the work before it. The
    /// P div 2 pieces right before it are left out, as they stand for those still under way.
    pub reach: f64,
}

impl Cut {
    /// `size` gives the next piece's tasks from the number of tasks left.
    pub fn by(workload: &Workload, workers: u32, mut size: impl FnMut(u32) -> u32) -> Self {
        let (tasks, mut done) = (workload.tasks(), 0);
        let ends = std::iter::from_fn(move || {
            done += (done < tasks).then(|| size(tasks - done).min(tasks - done))?;
            Some(done)
        });
        Self::of(&pieces(workload, ends), workers as usize)
    }

    /// Into pieces of `size` tasks, and a last one with the rest.
    pub fn equally(workload: &Workload, workers: u32, size: u32) -> Self {
        let tasks = workload.tasks();
        let ends = (1..tasks.div_ceil(size) + 1).map(move |piece| tasks.min(piece * size));
        Self::of(&pieces(workload, ends), workers as usize)
    }

    fn of(pieces: &[f64], workers: usize) -> Self {
        let (first, later) = pieces.split_at(workers.min(pieces.len()));
        let mut cut = Self { first: first.to_vec(), dealt: first.to_vec(), reach: 0.0 };
        for round in later.chunks(workers) {
            cut.dealt.iter_mut().zip(round).for_each(|(sum, piece)| *sum += piece);
        }
        let (before, lagging) = pieces.split_at(first.len().min(workers.div_ceil(2)));
        let (mut before_flop, share) = (before.iter().sum::<f64>(), 1.0 / workers as f64);
        let mut reach = 0.0;
        for (piece, lagging) in later.iter().zip(lagging) {
            reach = (before_flop * share + piece).larger(reach);
            before_flop += lagging;
        }
        Self { reach, ..cut }
    }

    /// Into single tasks. `dealt` is left empty, and nothing is stored for each task.
    pub fn singly(workload: &Workload, workers: u32) -> Self {
        let (tasks, share) = (workload.tasks(), 1.0 / f64::from(workers));
        let first = (0..workers.min(tasks)).map(|task| workload.chunk_flop(task, 1)).collect();
        let (sums, lag) = (workload.table(), workers / 2);
        let reach = if tasks <= workers {
            0.0
        } else if sums.is_empty() {
            workload.max_flop() * (f64::from(tasks - 1 - lag) * share + 1.0)
        } else {
            let (last, before) = (workers as usize - 1, (workers - 1 - lag) as usize);
            let parts = [&sums[last + 1..], &sums[last..], &sums[before..]];
            vectorized!(InstructionSet::in_use(), zero => reach_of_tasks(zero, parts, share))
        };
        Self { first, dealt: Vec::new(), reach }
    }
}

/// The slices hold the running sums after each task, before it, and before those still under way.
#[inline(always)]
fn reach_of_tasks<const N: usize, V: Lanes<N>>(zero: V, sums: [&[f64]; 3], share: f64) -> f64 {
    let [after, before, done] = sums;
    let vectors = after.as_chunks::<N>().0.iter().zip(before.as_chunks().0).zip(done.as_chunks().0);
    let mut reach = zero;
    for ((&after, &before), &done) in vectors {
        reach = reach
            .larger(zero.load(done) * zero.splat(share) + (zero.load(after) - zero.load(before)));
    }
    let rest =
        (after.len() / N * N..after.len()).map(|at| done[at] * share + (after[at] - before[at]));
    rest.chain(reach.to_array()).fold(0.0, f64::larger)
}

/// The work of the pieces that end after these numbers of tasks.
#[inline(always)]
pub(super) fn pieces(workload: &Workload, ends: impl Iterator<Item = u32>) -> Vec<f64> {
    let bounds: Vec<u32> = std::iter::once(0).chain(ends).collect();
    let mut pieces = vec![0.0; bounds.len() - 1];
    workload.chunks_flop(&bounds, &mut pieces);
    pieces
}

/// The root mean square of the difference between neighbouring costs.
pub(super) fn jump_flop(workload: &Workload) -> f64 {
    let sums = workload.table();
    let [first, second, ..] = *sums else { return 0.0 };
    let jumps = sums.windows(3).map(|it| (it[2] - it[1]) - (it[1] - it[0]));
    let squares = (second - 2.0 * first).powi(2) + jumps.map(|jump| jump * jump).sum::<f64>();
    (squares / (sums.len() - 1) as f64).sqrt()
}

/// The mean costs of `count` blocks cut as STATIC cuts them, or of single tasks if there are fewer.
pub(super) fn block_means(workload: &Workload, count: u32) -> Vec<f64> {
    let count = count.min(workload.tasks());
    let (size, longer) = (workload.tasks() / count, workload.tasks() % count);
    let mut means =
        pieces(workload, (1..count + 1).map(move |block| block * size + block.min(longer)));
    let (long, short) = means.split_at_mut(longer as usize);
    long.iter_mut().for_each(|flop| *flop /= f64::from(size + 1));
    short.iter_mut().for_each(|flop| *flop /= f64::from(size));
    means
}

pub(super) fn mean_cost(workload: &Workload, first: u32, size: u32) -> f64 {
    workload.chunk_flop(first, size) / f64::from(size)
}

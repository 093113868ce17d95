//! Work stealing, as libomp does it: each worker starts with a stretch of the loop's chunks, and
//! takes from the end of another's once its own are done. It has no shader.

use std::collections::BTreeSet;
use std::ops::Range;

/// A thief takes a quarter of its victim's chunks, or only one if there are fewer than this.
const LEAST_FOR_A_QUARTER: usize = 8;

pub(crate) struct Stretches {
    tasks: u32,
    size: u32,
    /// The numbers of the chunks that each worker has not started.
    chunks: Vec<Range<u32>>,
    /// Where each worker starts to look for a victim.
    victims: Vec<usize>,
    /// The workers that have some.
    owners: BTreeSet<usize>,
}

impl Stretches {
    pub fn new(tasks: u32, workers: u32, size: u32) -> Self {
        let count = tasks.div_ceil(size);
        let before = |worker: u32| worker * (count / workers) + worker.min(count % workers);
        Self {
            tasks,
            size,
            chunks: (0..workers).map(|worker| before(worker)..before(worker + 1)).collect(),
            victims: (1..=workers as usize).collect(),
            owners: (0..workers.min(count) as usize).collect(),
        }
    }

    /// The worker's next tasks, and whether it has just stolen them. `None` if no chunk is left.
    pub fn take(&mut self, worker: usize) -> Option<(Range<u32>, bool)> {
        let steals = self.chunks[worker].is_empty();
        if steals {
            let victim =
                *self.owners.range(self.victims[worker]..).next().or(self.owners.first())?;
            let (left, end) = (self.chunks[victim].len(), self.chunks[victim].end);
            let stolen = if left < LEAST_FOR_A_QUARTER { 1 } else { left as u32 / 4 };
            self.chunks[victim].end -= stolen;
            (self.chunks[worker], self.victims[worker]) = (end - stolen..end, victim);
            self.owners.insert(worker);
            self.forget_if_empty(victim);
        }
        let first = self.chunks[worker].next()? * self.size;
        self.forget_if_empty(worker);
        Some((first..self.tasks.min(first + self.size), steals))
    }

    fn forget_if_empty(&mut self, worker: usize) {
        if self.chunks[worker].is_empty() {
            self.owners.remove(&worker);
        }
    }
}

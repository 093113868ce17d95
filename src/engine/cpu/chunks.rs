//! Where the event loop gets each chunk and its work from: a list of sizes, or a rule.

use std::slice;

use prefetch_index::prefetch_index;

use crate::engine::planned::Planned;
use crate::scenario::Workload;
use crate::simd::{LANES, Lanes, each};
use crate::technique::listed::Repeat;
use crate::technique::rule::{Report, Rule};

/// The work of listed chunks is looked up this many at a time, so that the cache misses overlap.
pub(super) const BLOCK: usize = 128;

/// The chunks of a run in each lane.
pub(super) trait Chunks<const N: usize, V: Lanes<N>> {
    /// The lanes that have tasks left.
    fn remain(&self) -> V::Mask;

    /// Cuts a chunk for the worker of each `active` lane, and returns its work.
    fn next(&mut self, workers: [usize; N], active: V::Mask) -> V;

    /// The sizes of the chunks last cut.
    fn last_sizes(&self) -> [u32; N];

    /// About the work of the chunks that come next.
    fn upcoming_flop(&self) -> V;

    /// `report` tells how the chunks last cut will go, given their sizes.
    #[inline(always)]
    fn note(&mut self, _workers: [usize; N], _report: impl FnOnce(V) -> Report<V>) {}

    /// Hints that these workers will soon ask.
    #[inline(always)]
    fn prefetch(&self, _workers: [usize; N]) {}
}

/// Reads one run's list of sizes, a block at a time.
pub(super) struct Reader<'a> {
    workload: &'a Workload,
    repeats: slice::Iter<'a, Repeat>,
    /// What is left of the present repeat.
    repeat: Repeat,
    /// The tasks before each chunk of the present block and of the next, and after the last one.
    /// Past the loop's end, chunks are empty.
    bounds: [[u32; BLOCK + LANES]; 2],
    /// Of the present block. It is padded, so that a vector can be read from any place.
    pub work_flop: [f64; BLOCK + LANES],
}

impl<'a> Reader<'a> {
    pub fn new(planned: &'a Planned) -> Self {
        let mut reader = Self {
            workload: &planned.run.scenario.workload,
            repeats: planned.repeats().iter(),
            repeat: Repeat { size: 0, count: 0 },
            bounds: [[0; BLOCK + LANES]; 2],
            work_flop: [0.0; BLOCK + LANES],
        };
        reader.cut_next_block();
        reader
    }

    #[inline(always)]
    fn cut_next_block(&mut self) {
        let bounds = &mut self.bounds[1];
        let (mut done, mut filled) = (bounds[BLOCK], 0);
        while filled < BLOCK {
            if self.repeat.count == 0 {
                self.repeat = *self.repeats.next().unwrap_or(&Repeat { size: 0, count: u32::MAX });
            }
            let count = (self.repeat.count as usize).min(BLOCK - filled);
            for bound in &mut bounds[filled..filled + count] {
                (*bound, done) = (done, done + self.repeat.size);
            }
            self.repeat.count -= count as u32;
            filled += count;
        }
        bounds[BLOCK] = done;
    }

    #[inline(never)]
    pub fn read_block<const N: usize, V: Lanes<N>>(&mut self, zero: V) {
        zero.vectorize(
            #[inline(always)]
            || {
                self.bounds[0] = self.bounds[1];
                self.workload.chunks_flop(&self.bounds[0][..=BLOCK], &mut self.work_flop[..BLOCK]);
                self.cut_next_block();
            },
        );
    }

    /// Fetches the costs for `N` chunks of the next block.
    #[inline(always)]
    pub fn prefetch<const N: usize>(&self, from: usize) {
        for &bound in &self.bounds[1][from + 1..][..N] {
            prefetch_index(self.workload.table(), (bound as usize).wrapping_sub(1));
        }
    }

    fn size(&self, at: usize) -> u32 {
        self.bounds[0][at + 1] - self.bounds[0][at]
    }
}

pub(super) struct Listed<'a, const N: usize, V> {
    /// Neighbouring lanes with the same sizes and costs share a reader.
    readers: Vec<Reader<'a>>,
    reader_of: [usize; N],
    /// The chunks still to come, and those cut so far.
    left: V,
    cut: usize,
    last_flop: V,
}

impl<'a, const N: usize, V: Lanes<N>> Listed<'a, N, V> {
    #[inline(always)]
    pub fn new(zero: V, runs: [&'a Planned; N]) -> Self {
        let mut readers = Vec::with_capacity(N);
        let reader_of = each(|lane| {
            if lane == 0 || !runs[lane].has_chunks_of(runs[lane - 1]) {
                readers.push(Reader::new(runs[lane]));
            }
            readers.len() - 1
        });
        let left = zero.gather(|lane| runs[lane].chunks().into());
        Self { readers, reader_of, left, cut: 0, last_flop: zero }
    }
}

impl<const N: usize, V: Lanes<N>> Chunks<N, V> for Listed<'_, N, V> {
    #[inline(always)]
    fn remain(&self) -> V::Mask {
        self.left.splat(0.0).less(self.left)
    }

    #[inline(always)]
    fn next(&mut self, _workers: [usize; N], _active: V::Mask) -> V {
        let at = self.cut % BLOCK;
        if at == 0 {
            self.readers.iter_mut().for_each(|reader| reader.read_block(self.left));
        }
        (self.left, self.cut) = (self.left - self.left.splat(1.0), self.cut + 1);
        self.last_flop = match &self.readers[..] {
            [only] => self.left.splat(only.work_flop[at]),
            readers => self.left.gather(|lane| readers[self.reader_of[lane]].work_flop[at]),
        };
        self.last_flop
    }

    #[inline(always)]
    fn last_sizes(&self) -> [u32; N] {
        each(|lane| self.readers[self.reader_of[lane]].size((self.cut - 1) % BLOCK))
    }

    #[inline(always)]
    fn upcoming_flop(&self) -> V {
        self.last_flop
    }
}

pub(super) struct Ruled<'a, const N: usize, V: Lanes<N>, R: Rule<N, V>> {
    rule: R,
    /// Of the worker that is being served.
    record: Option<R::Record>,
    least: V,
    /// The running sums of the costs. Where there are none, each task costs `task_flop`.
    running_flop: [&'a [f64]; N],
    task_flop: V,
    last_task: V,
    left: V,
    done_flop: V,
    last_size: V,
    last_flop: V,
}

impl<'a, const N: usize, V: Lanes<N>, R: Rule<N, V>> Ruled<'a, N, V, R> {
    #[inline(always)]
    pub fn new(zero: V, runs: [&'a Planned; N], rule: R) -> Self {
        let workloads = runs.map(|it| &*it.run.scenario.workload);
        let tasks = zero.gather(|lane| workloads[lane].tasks().into());
        Self {
            rule,
            record: None,
            least: zero.gather(|lane| runs[lane].plan.least.into()),
            running_flop: workloads.map(Workload::table),
            task_flop: zero.gather(|lane| workloads[lane].equal_cost_flop().unwrap_or(0.0)),
            last_task: tasks - zero.splat(1.0),
            left: tasks,
            done_flop: zero,
            last_size: zero,
            last_flop: zero,
        }
    }
}

impl<const N: usize, V: Lanes<N>, R: Rule<N, V>> Chunks<N, V> for Ruled<'_, N, V, R> {
    #[inline(always)]
    fn remain(&self) -> V::Mask {
        self.left.splat(0.0).less(self.left)
    }

    #[inline(always)]
    fn next(&mut self, workers: [usize; N], active: V::Mask) -> V {
        let (size, record) = self.rule.size(workers, self.left);
        self.record = Some(record);
        let size = size.larger(self.least).smaller(self.left);
        self.last_size = V::select(active, size, size.splat(0.0));
        self.left = self.left - self.last_size;
        let last_tasks = (self.last_task - self.left).indices();
        let done_flop =
            size.gather(|lane| self.running_flop[lane].get(last_tasks[lane]).map_or(0.0, |it| *it));
        // One of the two terms is 0.
        self.last_flop = (done_flop - self.done_flop) + self.last_size * self.task_flop;
        self.done_flop = done_flop;
        self.last_flop
    }

    #[inline(always)]
    fn last_sizes(&self) -> [u32; N] {
        self.last_size.indices().map(|size| size as u32)
    }

    #[inline(always)]
    fn upcoming_flop(&self) -> V {
        self.last_flop
    }

    #[inline(always)]
    fn note(&mut self, workers: [usize; N], report: impl FnOnce(V) -> Report<V>) {
        if let Some(record) = self.record {
            self.rule.note(workers, record, &report(self.last_size));
        }
    }

    #[inline(always)]
    fn prefetch(&self, workers: [usize; N]) {
        self.rule.prefetch(workers);
    }
}

//! The policies that need no estimates. None walks its queue, so a long queue costs no more.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::cluster::{Cluster, Queue};
use super::job::Job;
use super::min_tree::MinTree;

#[derive(Default)]
pub(super) struct Fcfs(Range<usize>);

impl Queue for Fcfs {
    fn join(&mut self, job: usize) {
        self.0.end = job + 1;
    }

    fn pass(&mut self, cluster: &mut Cluster) {
        while !self.0.is_empty() && cluster.fits(self.0.start) {
            cluster.start(self.0.start);
            self.0.start += 1;
        }
    }
}

pub(super) struct Ljf<'a> {
    jobs: &'a [Job],
    widest_first: BinaryHeap<(u32, Reverse<u32>)>,
}

impl<'a> Ljf<'a> {
    pub fn new(jobs: &'a [Job]) -> Self {
        Self { jobs, widest_first: BinaryHeap::new() }
    }
}

impl Queue for Ljf<'_> {
    fn join(&mut self, job: usize) {
        self.widest_first.push((self.jobs[job].width, Reverse(job as u32)));
    }

    fn pass(&mut self, cluster: &mut Cluster) {
        while let Some(&(width, Reverse(job))) = self.widest_first.peek()
            && width <= cluster.free
        {
            self.widest_first.pop();
            cluster.start(job as usize);
        }
    }
}

pub(super) struct Fpfs<'a> {
    jobs: &'a [Job],
    /// Each waiting job's width, in order of arrival.
    waiting: MinTree,
    started: usize,
    max_passes: Option<u64>,
}

impl<'a> Fpfs<'a> {
    pub fn new(jobs: &'a [Job], max_passes: Option<u64>) -> Self {
        Self { jobs, waiting: MinTree::new(jobs.len()), started: 0, max_passes }
    }

    /// Whether starting a job would pass the head once too often. No other waiting job has been passed
    /// more often. All jobs before the head have started, so every further start has passed it.
    fn is_held_back(&self, job: usize) -> bool {
        let Some(most) = self.max_passes else { return false };
        let head = self.waiting.first_within(u32::MAX);
        head.is_some_and(|head| head != job && (self.started - head) as u64 >= most)
    }
}

impl Queue for Fpfs<'_> {
    fn join(&mut self, job: usize) {
        self.waiting.insert(job, self.jobs[job].width.into());
    }

    fn pass(&mut self, cluster: &mut Cluster) {
        while let Some(job) = self.waiting.first_within(cluster.free)
            && !self.is_held_back(job)
        {
            self.waiting.remove(job);
            self.started += 1;
            cluster.start(job);
        }
    }
}

//! The event loop, which every policy shares.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::job::Job;

/// A policy's waiting jobs, named by their place in the order of arrival.
pub(super) trait Queue {
    fn join(&mut self, job: usize);

    /// Starts whatever the policy allows now.
    fn pass(&mut self, cluster: &mut Cluster);

    fn ended(&mut self, _job: usize, _start_s: f64) {}
}

pub(super) struct Cluster<'a> {
    jobs: &'a [Job],
    pub now_s: f64,
    pub free: u32,
    /// The bits of each running job's end, which sort as the times do, and the job.
    ends: BinaryHeap<Reverse<(u64, u32)>>,
    starts_s: Vec<f64>,
}

impl Cluster<'_> {
    pub fn fits(&self, job: usize) -> bool {
        self.jobs[job].width <= self.free
    }

    pub fn start(&mut self, job: usize) {
        self.free -= self.jobs[job].width;
        self.starts_s[job] = self.now_s;
        self.ends.push(Reverse(((self.now_s + self.jobs[job].run_s).to_bits(), job as u32)));
    }

    fn next_end_s(&self) -> f64 {
        self.ends.peek().map_or(f64::INFINITY, |end| f64::from_bits(end.0.0))
    }
}

/// Returns when each job starts. The jobs are in order of arrival, and none is wider than the cluster.
pub(super) fn run(jobs: &[Job], processors: u32, mut queue: impl Queue) -> Vec<f64> {
    let (ends, starts_s) = (BinaryHeap::new(), vec![0.0; jobs.len()]);
    let mut cluster = Cluster { jobs, now_s: 0.0, free: processors, ends, starts_s };
    let arrival_s = |job: usize| jobs.get(job).map_or(f64::INFINITY, |it| it.submit_s);
    let mut arrived = 0;
    loop {
        cluster.now_s = arrival_s(arrived).min(cluster.next_end_s());
        if cluster.now_s == f64::INFINITY {
            return cluster.starts_s;
        }
        while cluster.next_end_s() == cluster.now_s
            && let Some(Reverse((_, job))) = cluster.ends.pop()
        {
            cluster.free += jobs[job as usize].width;
            queue.ended(job as usize, cluster.starts_s[job as usize]);
        }
        while arrival_s(arrived) == cluster.now_s {
            queue.join(arrived);
            arrived += 1;
        }
        queue.pass(&mut cluster);
    }
}

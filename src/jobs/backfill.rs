//! EASY backfilling, without walking the queue or the running jobs.
//!
//! The head of the queue gets a reservation at the shadow time, when enough processors will be free.
//! Those that it will not need then are spare. Within a pass, the free and spare processors only fall,
//! so taking the first eligible job again and again gives the same as one walk down the queue.

use std::collections::{BTreeMap, BTreeSet};

use super::cluster::{Cluster, Queue};
use super::job::Job;
use super::min_tree::MinTree;

pub(super) struct Easy<'a> {
    jobs: &'a [Job],
    /// Each waiting job's width, in order of arrival.
    waiting: MinTree,
    estimates: Estimates,
    /// Jobs before `indexed` are in `waiting` and `estimates`, or have started. Later ones came just now.
    indexed: usize,
    arrived: usize,
    releases: Releases,
}

impl<'a> Easy<'a> {
    pub fn new(jobs: &'a [Job]) -> Self {
        let (waiting, estimates) = (MinTree::new(jobs.len()), Estimates::new(jobs));
        Self { jobs, waiting, estimates, indexed: 0, arrived: 0, releases: Releases::default() }
    }

    fn start(&mut self, job: usize, cluster: &mut Cluster) {
        if job < self.indexed {
            self.waiting.remove(job);
            self.estimates.update(job, |tree, place| tree.remove(place));
        }
        self.releases.add(cluster.now_s + self.jobs[job].estimate_s, self.jobs[job].width);
        cluster.start(job);
    }

    /// Starts jobs in their turn, and returns the first that does not fit.
    fn start_heads(&mut self, cluster: &mut Cluster) -> Option<usize> {
        loop {
            let newcomer = (self.indexed < self.arrived).then_some(self.indexed);
            let head = self.waiting.first_within(u32::MAX).or(newcomer)?;
            if !cluster.fits(head) {
                return Some(head);
            }
            self.start(head, cluster);
            self.indexed = self.indexed.max(head + 1);
        }
    }
}

impl Queue for Easy<'_> {
    fn join(&mut self, job: usize) {
        self.arrived = job + 1;
    }

    fn pass(&mut self, cluster: &mut Cluster) {
        let Some(head) = self.start_heads(cluster) else { return };
        for job in std::mem::replace(&mut self.indexed, self.arrived)..self.arrived {
            let Job { width, estimate_s, .. } = self.jobs[job];
            self.waiting.insert(job, width.into());
            self.estimates.update(job, |tree, place| tree.insert(place, estimate_s));
        }
        if self.waiting.first_within(cluster.free).is_none() {
            return;
        }
        let (shadow_s, mut spare) = self.releases.reserve(self.jobs[head].width - cluster.free);
        let now_s = cluster.now_s;
        let ends_in_time = |estimate_s: f64| now_s + estimate_s <= shadow_s;
        loop {
            let short = self.estimates.first(cluster.free, ends_in_time);
            let narrow = self.waiting.first_within(cluster.free.min(spare));
            let Some(job) = short.into_iter().chain(narrow).min() else { return };
            if short != Some(job) {
                spare -= self.jobs[job].width;
            }
            self.start(job, cluster);
        }
    }

    fn ended(&mut self, job: usize, start_s: f64) {
        self.releases.remove(start_s + self.jobs[job].estimate_s, self.jobs[job].width);
    }
}

/// When running jobs are expected to free their processors. A cursor stays at the last reservation,
/// since the next one is seldom far from it.
#[derive(Default)]
struct Releases {
    /// Processors by the bits of the time, which sort as the times do.
    by_time: BTreeMap<u64, u32>,
    cursor: u64,
    before_cursor: u32,
}

impl Releases {
    fn add(&mut self, time_s: f64, width: u32) {
        *self.by_time.entry(time_s.to_bits()).or_default() += width;
        if time_s.to_bits() < self.cursor {
            self.before_cursor += width;
        }
    }

    fn remove(&mut self, time_s: f64, width: u32) {
        let time = time_s.to_bits();
        let left = self.by_time.get_mut(&time).expect("the job was added when it started");
        *left -= width;
        if *left == 0 {
            self.by_time.remove(&time);
        }
        if time < self.cursor {
            self.before_cursor -= width;
        }
    }

    /// The earliest time by which `needed` processors are freed, and how many more are freed by then.
    fn reserve(&mut self, needed: u32) -> (f64, u32) {
        let mut earlier = self.by_time.range(..self.cursor).rev();
        while self.before_cursor >= needed
            && let Some((&time, width)) = earlier.next()
        {
            (self.cursor, self.before_cursor) = (time, self.before_cursor - width);
        }
        for (&time, width) in self.by_time.range(self.cursor..) {
            if self.before_cursor + width >= needed {
                self.cursor = time;
                return (f64::from_bits(time), self.before_cursor + width - needed);
            }
            self.before_cursor += width;
        }
        unreachable!("no job is wider than the cluster")
    }
}

/// How many groups of one tier make a group of the next, as a power of two.
const RADIX_BITS: usize = 4;

/// Finds the first waiting job that is both narrow and short enough. One tree could not: a mix of
/// narrow long jobs and wide short ones would send its search down every branch. So tier 0 has a tree
/// for each width, tier 1 for every 16 widths, and so on, and at most 15 of each tier cover a query.
struct Estimates {
    widths: Vec<u32>,
    tiers: Vec<Tier>,
    /// Each job's width, as a place in `widths`.
    ranks: Vec<u32>,
}

struct Tier {
    /// Each group's jobs in order of arrival, and the estimates of those that wait.
    members: Vec<Vec<u32>>,
    trees: Vec<MinTree>,
    /// Each job's place in its group.
    places: Vec<u32>,
}

impl Estimates {
    fn new(jobs: &[Job]) -> Self {
        let mut distinct = BTreeSet::new();
        distinct.extend(jobs.iter().map(|job| job.width));
        let widths = Vec::from_iter(distinct);
        let rank = |job: &Job| widths.partition_point(|&width| width < job.width) as u32;
        let ranks: Vec<u32> = jobs.iter().map(rank).collect();
        let tier = |shift: usize| {
            let mut members = vec![Vec::new(); (widths.len() >> shift) + 1];
            let enrol = |(job, &rank): (usize, &u32)| {
                let group: &mut Vec<u32> = &mut members[rank as usize >> shift];
                group.push(job as u32);
                group.len() as u32 - 1
            };
            let places = ranks.iter().enumerate().map(enrol).collect();
            let trees = members.iter().map(|group| MinTree::new(group.len())).collect();
            Tier { members, trees, places }
        };
        let shifts = (0..).step_by(RADIX_BITS).take_while(|shift| widths.len() >> shift > 0);
        Self { tiers: shifts.map(tier).collect(), widths, ranks }
    }

    fn update(&mut self, job: usize, change: impl Fn(&mut MinTree, usize)) {
        for (depth, tier) in self.tiers.iter_mut().enumerate() {
            let group = self.ranks[job] as usize >> (depth * RADIX_BITS);
            change(&mut tier.trees[group], tier.places[job] as usize);
        }
    }

    fn first(&self, widest: u32, short_enough: impl Fn(f64) -> bool + Copy) -> Option<usize> {
        let mut end = self.widths.partition_point(|&width| width <= widest);
        let mut first = u32::MAX;
        for tier in &self.tiers {
            for group in end >> RADIX_BITS << RADIX_BITS..end {
                if let Some(place) = tier.trees[group].first(short_enough) {
                    first = first.min(tier.members[group][place]);
                }
            }
            end >>= RADIX_BITS;
        }
        (first != u32::MAX).then_some(first as usize)
    }
}

//! Adds up the timed calls of each loop, in memory that does not grow with the program's run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::call::{Call, Timeline};
use super::channel::{Channel, Site};
use super::layout::{MOST_SITES, Schedule, class};
use super::profile::Profile;
use crate::scenario::random::{Seed, unit};

/// So many calls are kept of each class of lengths.
const KEPT_CALLS: usize = 5;
/// A loop lists so many of its processes, the slowest.
const LISTED_PROCESSES: usize = 1024;

/// The timed calls of one class of lengths, in one process. Sums are weighted.
#[derive(Default)]
pub(super) struct Class {
    timed: u64,
    /// A call's size is its iterations plus 1.
    size: f64,
    seconds: f64,
    imbalance_s: f64,
    pub kept: Vec<Kept>,
}

/// A call that stands for its class.
pub(super) struct Kept {
    pub seconds: f64,
    pub schedule: Schedule,
    pub profile: Option<Profile>,
    pub timeline: Timeline,
}

impl Class {
    fn add(&mut self, call: &Call) {
        self.timed += 1;
        self.size += call.weight * (call.iterations as f64 + 1.0);
        self.seconds += call.weight * call.seconds();
        self.imbalance_s += call.weight * call.imbalance_s();
        let kept = || Kept {
            seconds: call.seconds(),
            schedule: call.schedule,
            profile: call.profile(),
            timeline: call.timeline(),
        };
        // Each timed call is equally likely to stay.
        let place = (unit(&mut Seed(self.timed).generator()) * self.timed as f64) as usize;
        if self.kept.len() < KEPT_CALLS {
            self.kept.push(kept());
        } else if place < KEPT_CALLS {
            self.kept[place] = kept();
        }
    }
}

/// A running process's classes, by site.
pub(super) type Classes = BTreeMap<(usize, usize), Class>;

/// One process's share of a loop.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Share {
    pub pid: u32,
    pub rank: Option<u64>,
    pub calls: u64,
    pub iterations: u64,
    pub seconds: Option<f64>,
}

/// A loop in all the processes that have ended.
pub(super) struct Tally {
    /// With the flags of all of them.
    pub site: Site,
    pub calls: u64,
    pub iterations: u64,
    pub seconds: Option<f64>,
    pub imbalance_s: f64,
    pub processes: Vec<Share>,
    /// Those of the process that spent the most time in it, with the seconds of each, the highest first.
    pub classes: Vec<(f64, Class)>,
}

impl Tally {
    /// A call of usual length from the class that takes the most time.
    pub fn typical(&self) -> Option<&Kept> {
        let mut kept = Vec::from_iter(&self.classes.first()?.1.kept);
        kept.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        kept.get(kept.len().saturating_sub(1) / 2).copied()
    }
}

#[derive(Default)]
pub(super) struct Tallies {
    /// By binary and offset.
    pub loops: BTreeMap<(PathBuf, u64), Tally>,
    /// Whether a process had more sites than its channel holds.
    pub lacks_sites: bool,
}

impl Tallies {
    pub fn read(&mut self, channel: &mut Channel, classes: &mut Classes, is_last: bool) {
        for call in channel.calls().iter().filter(|it| it.site < MOST_SITES) {
            classes.entry((call.site, class(call.iterations))).or_default().add(call);
        }
        let count = if is_last { channel.site_count() } else { 0 };
        self.lacks_sites |= count == MOST_SITES;
        for (number, site) in (0..count).filter_map(|at| Some((at, channel.site(at)?))) {
            let own = classes.extract_if((number, 0)..(number + 1, 0), |_, _| true);
            self.add(channel, site, own.map(|(key, class)| (key.1, class)));
        }
    }

    fn add(&mut self, channel: &Channel, site: Site, timed: impl Iterator<Item = (usize, Class)>) {
        let (mut classes, mut imbalance_s) = (Vec::new(), 0.0);
        // All calls are counted, so the timed ones only have to give the time for each iteration.
        for (at, class) in timed {
            let scale = (site.calls[at] as f64 + site.iterations[at] as f64) / class.size;
            imbalance_s += scale * class.imbalance_s;
            classes.push((scale * class.seconds, class));
        }
        classes.sort_by(|a, b| b.0.total_cmp(&a.0));
        let seconds = classes.iter().map(|it| it.0).reduce(|a, b| a + b);
        let [calls, iterations] =
            [site.calls, site.iterations].map(|it| it.into_iter().fold(0, u64::saturating_add));
        let tally = self.loops.entry((site.binary.clone(), site.offset)).or_insert_with(|| Tally {
            site: site.clone(),
            calls: 0,
            iterations: 0,
            seconds: None,
            imbalance_s: 0.0,
            processes: Vec::new(),
            classes: Vec::new(),
        });
        tally.site.flags |= site.flags;
        tally.calls = tally.calls.saturating_add(calls);
        tally.iterations = tally.iterations.saturating_add(iterations);
        tally.seconds = tally.seconds.into_iter().chain(seconds).reduce(|a, b| a + b);
        tally.imbalance_s += imbalance_s;
        let place = tally.processes.partition_point(|it| it.seconds >= seconds);
        if place == 0 {
            (tally.classes, tally.site.own) = (classes, site.own);
        }
        let share =
            Share { pid: channel.process, rank: channel.rank(), calls, iterations, seconds };
        tally.processes.insert(place, share);
        tally.processes.truncate(LISTED_PROCESSES);
    }
}

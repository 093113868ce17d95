//! Failures and reissuing. Twin of `shaders/recovery.wgsl`.
//!
//! While tasks are left, a run goes on as usual, except that a worker whose chunk is lost asks no more.
//! A [`Ledger`] follows that. It then has each worker's last chunk, and those are the chunks that the
//! master has not heard back about.

use std::collections::VecDeque;

use prefetch_index::prefetch_index;

use super::queue::{Queue, Requester};
use super::tree::Tree;
use super::watch::{Chunk, Watch};
use super::workers::Workers;
use crate::engine::outcome::Totals;
use crate::engine::planned::Planned;
use crate::scenario::Scenario;
use crate::simd::{Lanes, Mask};
use crate::technique::Family;

/// The end that the event loop is given for a lost chunk. It is later than any real time, and yet
/// neither a queue's keys nor a rule's sums overflow with it.
const LOST_S: f64 = 1e100;
/// No second request of STATIC arrives sooner, so all first ones go before it.
pub(crate) const AFTER_FIRST_S: f64 = 1e-100;
const NONE: u32 = u32::MAX;

/// A worker, with its last chunk.
#[derive(Clone, Copy)]
struct Entry {
    fails_s: f64,
    /// The soonest that the chunk or a copy of it ends; infinite while all are lost.
    end_s: f64,
    work_flop: f64,
    /// The chunk's place in hand-out order, or [`NONE`] if it is not on the master's list.
    place: u32,
    /// The worker whose chunk this one holds: itself, or another if it has a copy.
    holds: u32,
}

pub(super) struct Ledger<'a> {
    planned: &'a Planned,
    entries: Vec<Entry>,
    /// The workers that have lost no chunk.
    alive: u32,
    totals: Totals,
}

impl<'a> Ledger<'a> {
    pub fn new(planned: &'a Planned) -> Self {
        let scenario = &planned.run.scenario;
        let entry = |worker| {
            let fails_s = scenario.failure_s(worker);
            Entry { fails_s, end_s: 0.0, work_flop: 0.0, place: NONE, holds: NONE }
        };
        let entries = (0..scenario.workers() as usize).map(entry).collect();
        Self { planned, entries, alive: scenario.workers(), totals: Totals::default() }
    }

    pub fn has_workers(&self) -> bool {
        self.alive > 0
    }

    /// When the request that follows a worker's last chunk arrives.
    #[inline(always)]
    fn arrival_s(&self, entry: &Entry) -> f64 {
        let run = &self.planned.run;
        if entry.holds == NONE { run.first_arrival_s() } else { entry.end_s + run.scenario.delay_s }
    }

    /// Notes a chunk that would end at `end_s`, and returns whether its worker lives until then.
    #[inline(always)]
    pub fn hand_out(&mut self, worker: usize, work_flop: f64, end_s: f64) -> bool {
        let (last, place) = (self.entries[worker], self.totals.chunks);
        let survives = end_s <= last.fails_s;
        self.totals.engaged_s += end_s.smaller(last.fails_s).excess(self.arrival_s(&last));
        self.totals.chunks += 1;
        if !survives {
            self.totals.lost_flop += work_flop;
            self.alive -= 1;
        }
        let end_s = if survives { end_s } else { f64::INFINITY };
        self.entries[worker] = Entry { end_s, work_flop, place, holds: worker as u32, ..last };
        survives
    }

    /// Ends the run. The master is free from `master_s` on, and `lane` is for the watch.
    pub fn finish(mut self, mut master_s: f64, lane: usize, watch: &mut Watch) -> Totals {
        let (planned, mut totals) = (self.planned, self.totals);
        let Scenario { platform, overhead_s, delay_s, chunk_overhead_s, .. } =
            &planned.run.scenario;
        if !planned.run.scenario.reissues() || !self.has_workers() {
            let end_s = self.entries.iter().map(|it| it.end_s).fold(0.0, f64::max);
            return Totals { end_s, ..totals };
        }
        let soonest_s = if planned.plan.family() == Family::Dealt { AFTER_FIRST_S } else { 0.0 };
        let mut requests = Tree::of(self.entries.iter().map(|it| match it.holds {
            NONE => self.arrival_s(it),
            _ => self.arrival_s(it).larger(soonest_s),
        }));
        let (entries, mut order) = (&mut self.entries, Vec::new());
        let listed = entries.iter().zip(0..).filter(|it| it.0.place != NONE);
        order.extend(listed.map(|(it, worker)| u64::from(it.place) << 32 | worker));
        order.sort_unstable();
        // A chunk that is struck off stays in here until its turn comes.
        let mut turns = VecDeque::from_iter(order.into_iter().map(|it| it as u32));
        let mut listed = turns.len();
        loop {
            let (arrival_s, first) = requests.first(true);
            let [worker] = first.workers;
            if arrival_s == f64::INFINITY {
                return Totals { end_s: f64::INFINITY, ..totals };
            }
            let Entry { holds, fails_s, .. } = entries[worker];
            if let Some(done) = entries.get_mut(holds as usize).filter(|it| it.place != NONE) {
                (done.place, listed, totals.end_s) =
                    (NONE, listed - 1, totals.end_s.larger(done.end_s));
            }
            if listed == 0 {
                return totals;
            }
            let mut next = std::iter::from_fn(|| turns.pop_front());
            let owner = next.find(|&it| entries[it as usize].place != NONE).expect("one is listed");
            turns.push_back(owner);
            entries[worker].holds = owner;
            let copied = &mut entries[owner as usize];
            master_s = master_s.larger(arrival_s) + overhead_s;
            let blocks = f64::from(planned.blocks_of(owner as usize));
            let start_s = master_s + (delay_s + blocks * chunk_overhead_s);
            let end_s = platform.finish_s(worker, start_s, copied.work_flop);
            totals.repeated_flop += copied.work_flop;
            if let Some(watch) = watch {
                let start_s = master_s + delay_s;
                watch(lane, Chunk { worker, first_task: 0, tasks: 0, start_s, end_s });
            }
            let end_s = if end_s <= fails_s { end_s } else { f64::INFINITY };
            copied.end_s = copied.end_s.smaller(end_s);
            requests.replace_first(first, (end_s + delay_s).larger(soonest_s), true);
        }
    }
}

/// Workers that may fail, with a ledger for each lane.
pub(super) struct Mortal<'a, const N: usize, V: Lanes<N>, W> {
    workers: W,
    ledgers: [Ledger<'a>; N],
    /// The lanes that have a worker left.
    alive: V::Mask,
}

impl<'a, const N: usize, V: Lanes<N>, W> Mortal<'a, N, V, W> {
    #[inline(always)]
    pub fn new(zero: V, runs: [&'a Planned; N], workers: W) -> Self {
        Self { workers, ledgers: runs.map(Ledger::new), alive: zero.equals(zero) }
    }
}

impl<const N: usize, V: Lanes<N>, W: Workers<N, V>> Workers<N, V> for Mortal<'_, N, V, W> {
    const MAY_FAIL: bool = true;

    #[inline(always)]
    fn finish_s(&mut self, asker: Requester<N, V>, start_s: V, work_flop: V, active: V::Mask) -> V {
        let end_s = self.workers.finish_s(asker, start_s, work_flop, active);
        let (ends_s, works_flop, active) = (end_s.to_array(), work_flop.to_array(), active.bits());
        let mut lost = 0;
        for (lane, ledger) in self.ledgers.iter_mut().enumerate() {
            if active >> lane & 1 == 1 {
                let survives = ledger.hand_out(asker.workers[lane], works_flop[lane], ends_s[lane]);
                lost |= u32::from(!survives) << lane;
            }
        }
        if lost == 0 {
            return end_s;
        }
        self.alive = end_s.mask(|lane| self.ledgers[lane].has_workers());
        V::select(end_s.mask(|lane| lost >> lane & 1 == 1), end_s.splat(LOST_S), end_s)
    }

    #[inline(always)]
    fn prefetch(&self, soon: Requester<N, V>, later: Requester<N, V>, time_s: V, work_flop: V) {
        for (ledger, worker) in self.ledgers.iter().zip(later.workers) {
            prefetch_index(&ledger.entries, worker);
        }
        self.workers.prefetch(soon, later, time_s, work_flop);
    }

    #[inline(always)]
    fn alive(&self, lanes: V::Mask) -> V::Mask {
        lanes & self.alive
    }

    fn recover(self, totals: &mut [Option<Totals>; N], masters_s: [f64; N], mut watch: Watch) {
        for (lane, ledger) in self.ledgers.into_iter().enumerate() {
            totals[lane] = totals[lane].map(|_| ledger.finish(masters_s[lane], lane, &mut watch));
        }
    }
}

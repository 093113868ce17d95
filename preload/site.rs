//! A loop's counts, its other schedule, and which of its calls are timed.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::channel::Channel;
use crate::layout::{CLASSES, Kind, Schedule, class, flag, site};

/// So many first calls of each class of lengths are all timed.
const FIRST_TIMED: u64 = 6;
/// After k timed calls, the loop runs for about k times this long until the next, or at most the second.
const PAUSE_NS: (u64, u64) = (50_000, 20_000_000);
/// A bin should take so long that reading the clock does not matter.
const BIN_NS: f64 = 8000.0;
const MOST_BINS: u64 = 4096;
/// A thread may pass through every bin, and all threads' pieces must fit the ring.
const MOST_PIECES: u64 = 1 << 15;
/// For an agent, so many times fewer calls are timed, in so many times fewer bins.
const THRIFT: u64 = 8;
/// Until the agent has picked, a loop with chunks of one size gets at most so many chunks for each thread. More cannot
/// balance it better, and one call with far too many can take as long as a hundred good ones.
const FIRST_SHARE: u64 = 4096;

pub struct Site {
    /// Its channel and its number there, unless the process only follows a plan.
    pub channel: Option<(&'static Channel, u64)>,
    words: &'static [AtomicU64],
    /// By class of lengths.
    timed: [Timed; CLASSES],
}

/// The calls that a team's first thread has timed.
#[derive(Default)]
struct Timed {
    count: AtomicU64,
    iteration_ns: AtomicU64,
    /// The last of them, and their weights. A thread that comes late to one must still time it.
    calls: [AtomicU64; FIRST_TIMED as usize],
    weights: [AtomicU64; FIRST_TIMED as usize],
}

/// How one call is timed.
pub struct Sampling {
    pub weight: f64,
    pub bins: u64,
}

impl Site {
    pub fn new(channel: Option<(&'static Channel, u64)>, words: &'static [AtomicU64]) -> Self {
        Self { channel, words, timed: Default::default() }
    }

    pub fn follow(&self, schedule: u64, flags: u64) {
        self.words[site::PICKS..].iter().for_each(|pick| pick.store(schedule, Relaxed));
        self.set(flags);
    }

    pub fn has(&self, flag: u64) -> bool {
        self.words[site::FLAGS].load(Relaxed) & flag == flag
    }

    pub fn set(&self, flags: u64) {
        if !self.has(flags) {
            self.words[site::FLAGS].fetch_or(flags, Relaxed);
        }
    }

    /// One thread of the team calls this for each call.
    pub fn note(&self, own: Schedule, flags: u64) {
        self.set(flags);
        if self.words[site::SCHEDULE].load(Relaxed) != own.word() {
            self.words[site::SCHEDULE].store(own.word(), Relaxed);
        }
    }

    pub fn count(&self, iterations: u64) {
        self.words[site::CALLS + class(iterations)].fetch_add(1, Relaxed);
        if iterations > 0 {
            self.words[site::ITERATIONS + class(iterations)].fetch_add(iterations, Relaxed);
        }
    }

    /// The schedule to run in place of the program's own.
    pub fn pick(
        &self,
        own: Schedule,
        (iterations, threads): (u64, u64),
        adapts: bool,
    ) -> Option<Schedule> {
        let is_too_fine = || {
            adapts
                && (own.kind == Kind::Dynamic || own.kind == Kind::Static && own.size > 0)
                && iterations / own.size.max(1) > FIRST_SHARE * threads
        };
        let first = Schedule { kind: Kind::Dynamic, size: FIRST_SHARE, is_share: true };
        let picked = Schedule::from_word(self.words[site::PICKS + class(iterations)].load(Relaxed));
        let may_move = !own.is_static() || self.has(flag::ALONE) && !self.has(flag::NOT_ALONE);
        picked.or_else(|| is_too_fine().then_some(first)).filter(|&it| it != own && may_move)
    }

    pub fn expected_ns(&self, iterations: u64) -> f64 {
        f64::from_bits(self.timed[class(iterations)].iteration_ns.load(Relaxed))
            * (iterations as f64 + 1.0)
    }

    /// Whether to time a call. Each thread asks for itself, and nearly always gets the same answer. Long
    /// calls are the more likely to be timed.
    pub fn sample(
        &self,
        call: u64,
        iterations: u64,
        threads: u64,
        adapts: bool,
    ) -> Option<Sampling> {
        self.channel?;
        let thrift = if adapts { THRIFT } else { 1 };
        let Timed { count, calls, weights, .. } = &self.timed[class(iterations)];
        let (timed, expected_ns) = (count.load(Relaxed), self.expected_ns(iterations));
        let pause_ns = (thrift * (PAUSE_NS.0 * timed).min(PAUSE_NS.1)) as f64;
        let dice = (call ^ call >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 11;
        let weight = if let Some(at) = calls.iter().position(|it| it.load(Relaxed) == call) {
            f64::from_bits(weights[at].load(Relaxed))
        } else if timed < FIRST_TIMED {
            1.0
        } else if dice as i64 as f64 * pause_ns < expected_ns * (1u64 << 53) as f64 {
            (pause_ns / expected_ns).max(1.0)
        } else {
            return None;
        };
        let bins = if timed == 0 || calls[0].load(Relaxed) == call && timed == 1 {
            MOST_BINS
        } else {
            (expected_ns / BIN_NS) as u64
        };
        Some(Sampling {
            weight,
            bins: (bins.min(MOST_BINS) / thrift).min(MOST_PIECES / threads).max(8 * threads),
        })
    }

    /// The first thread has timed its part of a call.
    pub fn note_timed(&self, call: u64, weight: f64, iterations: u64, took_ns: u64) {
        let Timed { count, iteration_ns, calls, weights } = &self.timed[class(iterations)];
        let (old, new) = (
            f64::from_bits(iteration_ns.load(Relaxed)),
            took_ns as f64 / (iterations as f64 + 1.0),
        );
        let at = (count.load(Relaxed) % FIRST_TIMED) as usize;
        weights[at].store(weight.to_bits(), Relaxed);
        calls[at].store(call, Relaxed);
        // The estimate falls slowly, so that a loop with calls of very different costs is timed enough.
        iteration_ns.store(new.max(0.75 * old + 0.25 * new).to_bits(), Relaxed);
        count.fetch_add(1, Relaxed);
    }
}

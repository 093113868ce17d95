//! What the preloaded library and the command tell each other. Both compile this file.
//!
//! Each process of the program maps one file of 64-bit words, its *channel*: a header, a table of
//! sites, their files' paths, and a ring of timed calls. A *site* is a place in the code where a loop
//! or a parallel region starts.

/// The folder in which a process makes its channel. Without it, nothing is timed.
pub const FOLDER_VARIABLE: &str = "LOOPCAST_CHANNELS";
/// Set if the command picks schedules while the program runs.
pub const ADAPT_VARIABLE: &str = "LOOPCAST_ADAPT";
/// For each loop of a plan: its file's [`stamp`], its offset, its schedule and its flags, in decimal.
pub const PLAN_VARIABLE: &str = "LOOPCAST_PLAN";
/// The path of a runtime. The process prints what a chunk costs under that, and ends.
pub const PROBE_VARIABLE: &str = "LOOPCAST_PROBE";

pub const MOST_SITES: usize = 4096;
pub const PATH_WORDS: usize = 1 << 14;
pub const RING_WORDS: usize = 1 << 19;
pub const SITES_AT: usize = 16;
pub const PATHS_AT: usize = SITES_AT + MOST_SITES * site::WORDS;
pub const RING_AT: usize = PATHS_AT + PATH_WORDS;
pub const CHANNEL_WORDS: usize = RING_AT + RING_WORDS;

pub mod header {
    /// The number of sites.
    pub const SITES: usize = 0;
    /// The words that the process has put in the ring, and those that the command has taken out.
    pub const WRITTEN: usize = 1;
    pub const READ: usize = 2;
    /// What it takes to read the clock.
    pub const CLOCK_NS: usize = 3;
    /// The MPI rank plus 1, or 0.
    pub const RANK: usize = 4;
}

pub mod site {
    /// Where the site lies in its file.
    pub const OFFSET: usize = 0;
    /// The words at which the paths of that file and of its runtime start. A zero byte ends each.
    pub const BINARY: usize = 1;
    pub const RUNTIME: usize = 2;
    /// The program's own schedule in the last call.
    pub const SCHEDULE: usize = 3;
    pub const FLAGS: usize = 4;
    /// Each of these has a word for each class of lengths. Only the command writes the picks.
    pub const CALLS: usize = 16;
    pub const ITERATIONS: usize = CALLS + super::CLASSES;
    pub const PICKS: usize = ITERATIONS + super::CLASSES;
    pub const WORDS: usize = PICKS + super::CLASSES;
}

/// What has been true of some call of a site.
pub mod flag {
    /// The runtime hands out its chunks, and another schedule can be asked for.
    pub const STEERABLE: u64 = 1 << 0;
    /// It has `schedule(runtime)`.
    pub const RUNTIME: u64 = 1 << 1;
    /// It was the only loop of its parallel region, or was not.
    pub const ALONE: u64 = 1 << 2;
    pub const NOT_ALONE: u64 = 1 << 3;
    /// The site is a region's start or a barrier's end. GCC inlines static loops, so only these show them.
    pub const REGION: u64 = 1 << 4;
    pub const AFTER_BARRIER: u64 = 1 << 5;
    /// Such a site led to a loop that has a site of its own.
    pub const LEADS_TO_LOOP: u64 = 1 << 6;
    pub const ORDERED: u64 = 1 << 7;
    pub const DOACROSS: u64 = 1 << 8;
    /// It has a scan, a task reduction or a conditional `lastprivate`.
    pub const SCAN: u64 = 1 << 9;
    pub const NESTED: u64 = 1 << 10;
    /// It ran outside any region that the library follows.
    pub const NO_TEAM: u64 = 1 << 11;
    /// Its bounds are so near its type's limits that another schedule might overflow.
    pub const NEAR_LIMITS: u64 = 1 << 12;
    pub const CANCELLABLE: u64 = 1 << 13;
    /// It has asked that each thread get its chunks in order. All schedules that it is steered to do that.
    pub const MONOTONIC: u64 = 1 << 14;
}

/// One thread's part of a timed call, in the ring. Its pieces follow.
pub mod part {
    /// Its length in words, with the pieces.
    pub const LENGTH: usize = 0;
    pub const SITE: usize = 1;
    /// The same for all parts of a call.
    pub const CALL: usize = 2;
    pub const THREAD: usize = 3;
    pub const THREADS: usize = 4;
    pub const ITERATIONS: usize = 5;
    /// The iterations are timed in bins of so many.
    pub const BIN_WIDTH: usize = 6;
    /// The schedule that ran.
    pub const SCHEDULE: usize = 7;
    /// The bits of the number of calls that this one stands for.
    pub const WEIGHT: usize = 8;
    pub const START_NS: usize = 9;
    pub const END_NS: usize = 10;
    /// How long the thread waited for a core, or 0 if it also slept of its own accord.
    pub const DESCHEDULED_NS: usize = 11;
    pub const WORDS: usize = 12;
}

/// What a thread did in one bin. It starts when the piece before it ends.
pub mod piece {
    pub const BIN: usize = 0;
    pub const END_NS: usize = 1;
    /// How often the thread asked for a chunk, and how long one of those requests took, or 0.
    pub const REQUESTS: usize = 2;
    pub const REQUEST_NS: usize = 3;
    pub const WORDS: usize = 4;
}

pub const CLASSES: usize = 16;

/// Calls of one class differ in length by less than a factor of 4. Empty ones are class 0.
pub fn class(iterations: u64) -> usize {
    ((u64::BITS - iterations.leading_zeros()).div_ceil(2) as usize).min(CLASSES - 1)
}

/// Tells a file from the others, and from itself after a change.
pub fn stamp(path: &std::path::Path) -> Option<u64> {
    let facts = path.metadata().ok()?;
    let changed = facts.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
    Some(changed.as_nanos() as u64 ^ facts.len().rotate_left(32))
}

/// The variables in which launchers give a process its MPI rank.
pub fn mpi_rank() -> Option<u64> {
    let number = |name| std::env::var(name).ok()?.parse::<u64>().ok();
    // A batch script has Slurm's number too, though it is no rank.
    let is_step = number("SLURM_STEP_NUM_TASKS").is_some_and(|tasks| tasks > 1);
    let of_mpi = ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"].into_iter().find_map(number);
    of_mpi.or(number("SLURM_PROCID").filter(|_| is_step))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Static = 1,
    Dynamic,
    Guided,
    Auto,
    /// One of a runtime's own.
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Schedule {
    pub kind: Kind,
    /// The chunk size, or 0 for none.
    pub size: u64,
    /// Whether `size` is instead the number of chunks for each thread.
    pub is_share: bool,
}

impl Schedule {
    pub const fn new(kind: Kind, size: u64) -> Self {
        Self { kind, size, is_share: false }
    }

    /// Never 0, which stands for no schedule.
    pub fn word(self) -> u64 {
        self.size.min(u64::MAX >> 8) << 8 | u64::from(self.is_share) << 7 | self.kind as u64
    }

    pub fn from_word(word: u64) -> Option<Self> {
        let kinds = [Kind::Static, Kind::Dynamic, Kind::Guided, Kind::Auto, Kind::Other];
        let kind = *kinds.get((word as usize & 0x7f).checked_sub(1)?)?;
        Some(Self { kind, size: word >> 8, is_share: word & 0x80 != 0 })
    }

    /// Whether a program may rely on which thread runs which iteration. GCC's `auto` is static.
    pub fn is_static(self) -> bool {
        matches!(self.kind, Kind::Static | Kind::Auto)
    }

    /// The chunk size for one call, from 1 to a thread's even share.
    pub fn chunk(self, iterations: u64, threads: u64) -> u64 {
        let even = iterations.div_ceil(threads);
        if self.is_share { even.div_ceil(self.size.max(1)) } else { self.size.min(even) }.max(1)
    }
}

//! The flags that describe a scenario.

use std::path::PathBuf;

use clap::Args;

use super::options::DefineFlag;
use super::print;
use crate::error::Result;
use crate::files::{Description, ScenarioSource};

/// Declares each flag as text, under the name of its key in a [`Description`].
macro_rules! flags {
    ($($heading:literal: { $($(#[doc = $help:literal])+ $key:ident = $value:literal,)* })*) => {
        #[derive(Args)]
        pub(super) struct ScenarioFlags {
            /// A TOML file with any of the keys below; flags override it
            #[arg(long, value_name = "FILE.toml")]
            scenario: Option<PathBuf>,
            /// A folder that `record` wrote. It gives the costs of a typical call, the threads and the overheads
            #[arg(long, value_name = "DIR", help_heading = "The loop", conflicts_with_all = ["scenario", "costs", "tasks", "cost_unit"])]
            recording: Option<PathBuf>,
            /// Its loop, by number, id or place, as in 2 or solver.c:120 [default: the first that has a profile]
            #[arg(long, value_name = "LOOP", help_heading = "The loop", requires = "recording")]
            recorded_loop: Option<String>,
            /// One cost per task: a list, a table, JSON, .npy, WfFormat or a Ninja log; - is standard input.
            /// Several are recordings of one loop, and each task gets its least cost
            #[arg(long, value_name = "FILE", help_heading = "The loop")]
            costs: Vec<String>,
            /// The master's time per request for one technique, or under libgomp, libomp or lb4omp in the
            /// advice, as in AF=1us or libomp=265ns; repeatable
            #[arg(long, value_name = "NAME=TIME", help_heading = "The cost of scheduling", display_order = 100)]
            overhead_of: Vec<String>,
            /// The same for the chunk overhead; repeatable
            #[arg(long, value_name = "NAME=TIME", help_heading = "The cost of scheduling", display_order = 100)]
            chunk_overhead_of: Vec<String>,
            #[command(flatten)]
            define: DefineFlag,
            $($(
                $(#[doc = $help])+
                #[arg(long, value_name = $value, help_heading = $heading, allow_negative_numbers = true)]
                $key: Option<String>,
            )*)*
        }

        impl ScenarioFlags {
            fn given(&self) -> impl Iterator<Item = (&'static str, &String)> {
                [$($((stringify!($key), &self.$key),)*)*].into_iter().filter_map(|it| Some((it.0, it.1.as_ref()?)))
            }
        }
    };
}

flags! {
    "The loop": {
        /// The table's column of costs, by name or number
        column = "NAME",
        /// A column of start times, to subtract from the end times in --column
        minus = "NAME",
        /// The kind of task to take from a WfFormat file
        task_kind = "NAME",
        /// given or longest-first
        order = "ORDER",
        /// flop, s, ms, us or ns; needed unless the file names its unit
        cost_unit = "UNIT",
        /// point or comma, for files whose numbers can be read both ways
        decimal = "MARK",
        /// The number of tasks to generate
        tasks = "N",
        /// Generated costs, such as exponential:mean=1ms or gamma:mean=2e8,cv=0.5
        cost = "DIST",
        /// Their level along the loop: flat, rising, falling, hump or blocks, as in rising:ratio=4
        shape = "SHAPE",
    }
    "The machine": {
        /// The number of workers. `simulate` also compares a list or a range, as in 2,16,64 or 2..128
        workers = "P",
        /// Peak speeds: 2Gf, a mix such as 8x2Gf,16x1Gf, or a distribution [default: 1Gf]
        speed = "SPEED",
        /// Drawn for each worker, such as uniform:low=0.1,high=1; add ,every=5,cycle=500 to vary it.
        /// Or bursts of random length, as in bursts:level=0.2,length=1s,gap=5s
        availability = "DIST",
        /// Measured availability: a table with the columns time, worker and value
        availability_file = "FILE",
        /// The time after which that table repeats [default: its last values hold]
        availability_cycle = "TIME",
        /// A SimGrid platform; each core of each host is a worker
        platform = "FILE.xml",
        /// The platform's host that only schedules
        master = "HOST",
        /// So many neighbours share drawn availability and fail together; host takes a platform's hosts
        workers_per_node = "COUNT",
    }
    "Failures": {
        /// Workers that fail for good: a table with the columns worker and time
        failures = "FILE",
        /// So many drawn workers or nodes fail, or a share such as 25%, at times uniform up to T_ideal
        fail = "K",
        /// The mean lifetime of a worker or node; lifetimes are exponential
        mtbf = "TIME",
        /// none, or reissue to copy unfinished chunks to idle workers [default: reissue if anything can fail]
        recovery = "HOW",
    }
    "Energy and cost": {
        /// A worker's power, as in busy=10W,idle=2W; put ; between the kinds of a list of speeds
        power = "WATTS",
        /// The price of a worker-hour
        price = "PRICE",
    }
    "The cost of scheduling": {
        /// The master's time per request [default: 100ns]
        overhead = "TIME",
        /// A worker's own time for each chunk, and for each block of STATIC [default: 0]
        chunk_overhead = "TIME",
        /// The latency of each message [default: the platform's, or 0]
        latency = "TIME",
        /// Such as 10Gbps or 1.25e9, which is bytes per second [default: the platform's, or unlimited]
        bandwidth = "RATE",
        /// The size of each message [default: 64]
        message_bytes = "BYTES",
    }
    "The rules": {
        /// TAP's margin for random costs [default: 1.3]
        tap_alpha = "ALPHA",
        /// The rounds in which FISS hands out the loop [default: 3]
        fiss_stages = "B",
        /// VISS starts with chunks of N/(D·P) [default: 4]
        viss_divisor = "D",
        /// The share of the loop that PLS splits evenly [default: 0.5]
        pls_share = "SHARE",
        /// Probes have N/(D·P) tasks [default: 10 for AWF-B to -E, and 20 for AF and mAF]
        probe_divisor = "D",
        /// BinLPT's chunks for each worker [default: 4]
        binlpt_chunks = "K",
    }
}

impl ScenarioFlags {
    /// Reads the scenario's files, and prints the readers' notes.
    pub fn load(&self) -> Result<ScenarioSource> {
        self.description()?.load().inspect(|source| print::notes(source.notes()))
    }

    /// What the flags say, which may be only a part of a scenario.
    pub fn description(&self) -> Result<Description> {
        let mut description =
            self.scenario.as_ref().map_or(Ok(Description::new()), Description::read)?;
        if !self.costs.is_empty() {
            description = description.with_cost_files(&self.costs);
        }
        description.formulas.extend(self.define.formulas()?);
        for (key, pairs) in
            [("overhead_of", &self.overhead_of), ("chunk_overhead_of", &self.chunk_overhead_of)]
        {
            if !pairs.is_empty() {
                description = description.with(key, pairs.join(";"))?;
            }
        }
        description = self.given().try_fold(description, |it, (key, text)| it.with(key, text))?;
        let Some(folder) = &self.recording else { return Ok(description) };
        description.with_recording(folder, self.recorded_loop.as_deref(), &print::notes_only())
    }
}

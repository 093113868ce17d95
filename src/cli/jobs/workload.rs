//! What `jobs` and `rsm` share: the flags that describe jobs and a cluster.

use std::path::PathBuf;

use clap::Args;

use crate::cli::options::Common;
use crate::cli::print;
use crate::engine::Backend;
use crate::error::{Result, refuse};
use crate::files::runs::Mark;
use crate::jobs::{Log, LogOptions, Policy, Simulation, Source};

#[derive(Args)]
#[command(next_help_heading = "Jobs and cluster")]
pub(in crate::cli) struct WorkloadFlags {
    /// A Standard Workload Format log, or the output of sacct; gzip too, and - for stdin
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,
    /// Leave out the log's jobs that were submitted before this date, or in SWF this second
    #[arg(long, value_name = "TIME", requires = "log")]
    from: Option<String>,
    /// The 25 jobs of Chhabra and Singh's study, which run for 1 s unless --runtime says otherwise
    #[arg(long, conflicts_with = "log")]
    published: bool,
    /// How many jobs to generate, or how many of a log's first jobs to take
    #[arg(long, value_name = "N")]
    jobs: Option<String>,
    /// The cluster's size; jobs takes several, as in 64,128 or 64..256:32 [default: an SWF log's MaxProcs]
    #[arg(long, value_name = "M", value_delimiter = ',')]
    processors: Vec<String>,
    /// How many times faster the jobs arrive; jobs takes several, as in 1,1.25,1.5 [default: 1]
    #[arg(long, value_name = "FACTOR", value_delimiter = ',')]
    load: Vec<String>,
    /// How often FPFS may pass a waiting job [default: no limit]
    #[arg(long, value_name = "K")]
    max_passes: Option<String>,
    /// Generated run times, such as lognormal:mean=1h,cv=2
    #[arg(long, value_name = "DIST")]
    runtime: Option<String>,
    /// The time between arrivals, such as exponential:mean=5min [default: all come at once]
    #[arg(long, value_name = "DIST")]
    arrival: Option<String>,
    /// The estimate as a multiple of the run time, such as uniform:low=1,high=5 [default: 1]
    #[arg(long, value_name = "DIST")]
    overestimate: Option<String>,
    /// The narrowest generated job, a power of two [default: 1]
    #[arg(long, value_name = "W")]
    min_width: Option<String>,
    /// The widest generated job, a power of two [default: the widest that fits the smallest cluster]
    #[arg(long, value_name = "W")]
    max_width: Option<String>,
    /// The decimal mark of the files, where they leave it open
    #[arg(long, value_enum, ignore_case = true)]
    decimal: Option<Mark>,
}

impl WorkloadFlags {
    /// Reads the log, if there is one.
    pub fn simulation(&self, policies: Vec<Policy>, common: &Common) -> Result<Simulation> {
        if matches!(common.backend, Backend::Gpu) {
            refuse!("jobs are simulated on the CPU alone; drop --backend gpu");
        }
        let options = LogOptions { from: self.from.clone(), decimal: self.decimal };
        let mut simulation = Simulation::new(match &self.log {
            Some(path) => Source::Log(Log::read(path, &options, &print::progress())?.into()),
            None if self.published => Source::Published,
            None => Source::Generated,
        });
        (simulation.policies, simulation.decimal) = (policies, self.decimal);
        simulation.seed = common.seed;
        for (key, values) in [
            ("processors", &self.processors[..]),
            ("load", &self.load),
            ("jobs", self.jobs.as_slice()),
            ("max_passes", self.max_passes.as_slice()),
            ("runtime", self.runtime.as_slice()),
            ("arrival", self.arrival.as_slice()),
            ("overestimate", self.overestimate.as_slice()),
            ("min_width", self.min_width.as_slice()),
            ("max_width", self.max_width.as_slice()),
        ] {
            if !values.is_empty() {
                simulation.set(key, values.join(","))?;
            }
        }
        Ok(simulation)
    }
}

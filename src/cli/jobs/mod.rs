//! `loopcast jobs`

mod workload;

use std::path::PathBuf;

use clap::Args;

pub(super) use self::workload::WorkloadFlags;
use super::options::{Common, count_in};
use super::print;
use crate::disk::input;
use crate::error::{Result, refuse};
use crate::files::output::claim;
use crate::jobs::job::MOST_JOBS;
use crate::jobs::plan::Plan;
use crate::jobs::{Policy, Target};
use crate::report::jobs as report;

/// Simulate rigid jobs on a cluster under FCFS, FPFS, LJF and EASY backfilling
#[derive(Args)]
#[command(after_help = "Examples:
  loopcast jobs --log sacct.txt --processors 512 --report jobs.html
  loopcast jobs --log sacct.txt --policy EASY --target p95_wait=2h
  loopcast jobs --log sacct.txt --processors 512..1024:64 --load 1,1.25 --out sizes.csv
  loopcast jobs --jobs 1e5 --arrival exponential:mean=20min --runtime lognormal:mean=1h,cv=2 \\
      --processors 128 --load 1,1.2 --replications 10
  loopcast jobs --log site.swf.gz --design design.csv --out results.csv")]
pub(super) struct Jobs {
    /// FCFS, FPFS, LJF or EASY; repeatable [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    policy: Vec<Policy>,
    /// Find the smallest cluster that keeps a limit such as p95_wait=2h, among --processors if given
    #[arg(long, value_name = "MEASURE=LIMIT", conflicts_with = "design")]
    target: Option<Target>,
    /// How often to draw generated jobs; results are the means
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = count_in::<u32>(1..=u32::MAX.into()))]
    replications: u32,
    /// Run each row of a table, whose columns are named as the flags are: processors, load, policy and so on
    #[arg(long, value_name = "FILE.csv")]
    design: Option<PathBuf>,
    /// Write a row of measures for each setting and policy, ready for rsm fit
    #[arg(long, value_name = "FILE.csv")]
    out: Option<PathBuf>,
    /// Write when each job starts and ends, under each setting and policy
    #[arg(long, value_name = "FILE.csv")]
    schedule: Option<PathBuf>,
    /// Write a page with Gantt and utilisation charts
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Replace those files if they are already there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    workload: WorkloadFlags,
}

impl Jobs {
    pub fn run(self, common: &Common) -> Result<()> {
        let [out, schedule, page] = claim([&self.out, &self.schedule, &self.report], self.force)?;
        let mut simulation = self.workload.simulation(self.policy, common)?;
        simulation.replications = self.replications;
        (simulation.target, simulation.design) = (self.target, self.design);
        let check = |plan: &Plan| match schedule {
            Some(_) if plan.jobs_per_replication() > MOST_JOBS.into() => refuse!(PastLimit:
                "--schedule would be past the limit of {MOST_JOBS} rows; name fewer settings or policies"
            ),
            _ => Ok(()),
        };
        let results = simulation.run_if(check, &print::progress())?;
        let log = self.workload.log.as_deref().map(input::name);
        let summary = || report::summary(&simulation, &results, log.as_deref());

        if let Some(out) = out {
            out.commit_file(&results.to_csv())?;
        }
        if let Some(out) = schedule {
            let mut stream = out.stream(None)?;
            results.write_schedules(|bytes| stream.write(bytes), &print::progress())?;
            stream.finish()?;
            out.commit()?;
        }
        if let Some(out) = page {
            out.commit_file(&report::page(summary(), &simulation, &results)?.html())?;
        }
        print::result(common, &results, || summary().text())
    }
}

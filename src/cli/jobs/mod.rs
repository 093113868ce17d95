//! `loopcast jobs`

mod workload;

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

pub(super) use self::workload::WorkloadFlags;
use super::options::{Common, count_in};
use super::print;
use crate::disk::input;
use crate::engine::Backend;
use crate::error::{Result, refuse};
use crate::files::output::claim;
use crate::files::runs::{Cell, Query, Run, Runs, Sheet, same_name};
use crate::jobs::case::{Case, KEYS, key_of};
use crate::jobs::formats;
use crate::jobs::measures::Measures;
use crate::jobs::sizing::{Target, USUAL_TRIES};
use crate::jobs::what_if::{Plan, Standing};
use crate::jobs::workload::{Skip, Source};
use crate::jobs::{MOST_JOBS, MOST_PROCESSORS, Policy};
use crate::report::jobs::{self as report, Findings};
use crate::scenario::random::Seed;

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

pub(super) fn check_on_cpu(common: &Common) -> Result<()> {
    if matches!(common.backend, Backend::Gpu) {
        refuse!("jobs are simulated on the CPU alone; drop --backend gpu");
    }
    Ok(())
}

impl Jobs {
    pub fn run(self, common: &Common) -> Result<()> {
        check_on_cpu(common)?;
        let [out, schedule, page] = claim([&self.out, &self.schedule, &self.report], self.force)?;
        if self.workload.names_no_jobs() && self.design.is_none() {
            refuse!(
                "there are no jobs; give --log FILE, or generate some with --jobs N --runtime DIST"
            );
        }
        let (source, seed) = (self.workload.source(true)?, Seed(common.seed).of("jobs"));
        let (design, cases) = match &self.design {
            Some(path) => self.designed(path, &source, seed)?,
            None => self.what_if(&source, seed)?,
        };
        let plan = self.plan(&source, cases)?;
        if schedule.is_some() && plan.jobs_per_replication() > MOST_JOBS.into() {
            refuse!(
                "--schedule would be past the limit of {MOST_JOBS} rows; name fewer settings or policies"
            );
        }
        let bar = print::bar("simulating", plan.schedules());
        let standings = plan.run(move || bar.inc(1))?;
        self.remark(&plan, &standings);
        let findings = Findings {
            plan: &plan,
            standings: &standings,
            log: self.workload.log_name(),
            designed: self.design.is_some(),
            recorded: source.recorded(),
            target: self.target.as_ref(),
            needs: self.target.iter().flat_map(|target| target.needs(&standings)).collect(),
        };

        if let Some(out) = out {
            out.commit_file(&results(&design, &standings))?;
        }
        if let Some(out) = schedule {
            let bar = print::bar("writing", standings.len() as u64);
            formats::write_schedules(out, &plan, &standings, || bar.inc(1))?;
        }
        if let Some(out) = page {
            out.commit_file(&report::page(&findings)?.html())?;
        }
        let fullest = report::fullest(&standings);
        let json = json!({
            "jobs": fullest.jobs,
            "read": fullest.jobs + fullest.skipped.total(),
            "skipped": fullest.skipped,
            "replications": plan.replications,
            "recorded": findings.recorded,
            "needs": findings.needs,
            "results": standings,
        });
        print::result(common, json, || report::summary(&findings).text())
    }

    fn plan<'a>(&self, source: &'a Source, cases: Vec<Case>) -> Result<Plan<'a>> {
        Plan::new(source, cases, Policy::given_or(&self.policy, &Policy::ALL), self.replications)
    }

    /// Every setting gets the same draws, so that differences are the settings' own.
    fn what_if(&self, source: &Source, seed: Seed) -> Result<(Runs, Vec<Case>)> {
        let cases = |sizes: &[String]| -> Result<Vec<Case>> {
            let settings = self.workload.settings(sizes)?;
            settings.iter().map(|fixed| Case::new(source, fixed, &[], seed)).collect()
        };
        let mut sizes = self.workload.sizes()?;
        if let Some(target) = self.target.as_ref().filter(|_| sizes.is_empty()) {
            let ample = cases(&[MOST_PROCESSORS.to_string()])?;
            if matches!(source, Source::Generated) && ample[0].max_width.is_none() {
                refuse!("generated jobs need a widest width; give --max-width, or --processors");
            }
            let ample = self.plan(source, ample)?;
            let bar = print::bar("searching", USUAL_TRIES * ample.schedules());
            let found = target.sizes_to_try(&ample, move || bar.inc(1))?;
            sizes = found.iter().map(u32::to_string).collect();
        }
        let cases = cases(&sizes)?;
        let rows = cases.iter().map(|case| [case.processors.into(), case.load]);
        Ok((Runs::of_numbers(["processors", "load"], rows), cases))
    }

    /// Every row gets its own draws, so that replicates show the noise.
    fn designed(&self, path: &Path, source: &Source, seed: Seed) -> Result<(Runs, Vec<Case>)> {
        let (fixed, file) = (self.workload.one_setting()?, input::name(path));
        let required: &Vec<&str> = &fixed.columns().collect();
        let optional = &|name: &str| key_of(name).is_some();
        let query =
            Query { required, optional, rest: true, keep: &[], mark: self.workload.decimal };
        let design = Runs::read(path, &query)?;
        design.notes.iter().for_each(|note| print::note(&format!("note: {file}: {note}")));
        if !design.names.iter().any(|name| fixed.uses(name)) {
            refuse!("{file}: no column sets anything; name them among {}", KEYS.join(", "));
        } else if !self.policy.is_empty()
            && design.names.iter().any(|it| key_of(it) == Some("policy"))
        {
            refuse!("{file}: both --policy and a column name the policy; drop one");
        }
        let idle = design.filled().filter(|it| !fixed.uses(it.1) && !same_name(it.1, "run"));
        idle.for_each(|(_, name)| {
            print::note(&format!("note: {file}: the column {name} sets nothing"))
        });
        let case = |(run, number): (&Run, u64)| {
            let texts = run.cells.iter().map(Cell::to_string);
            let row: Vec<(&str, String)> =
                design.names.iter().map(String::as_str).zip(texts).collect();
            Case::new(source, &fixed, &row, seed.nth(number))
                .map_err(|error| error.at(run.place).at(&file))
        };
        let cases = design.runs.iter().zip(0..).map(case).collect::<Result<_>>()?;
        Ok((design, cases))
    }

    fn remark(&self, plan: &Plan, standings: &[Standing]) {
        if plan.replications < self.replications {
            print::note("note: nothing is random here, so one replication stands for all");
        }
        if plan.cases[0].max_passes.is_some()
            && standings.iter().all(|it| it.policy != Policy::Fpfs)
        {
            print::note("note: the limit on passes applies only to FPFS, which is not simulated");
        }
        let too_wide = |standing: &&Standing| standing.skipped.count(Skip::TooWide);
        if let Some(worst) = standings.iter().max_by_key(too_wide).filter(|it| too_wide(it) > 0) {
            let uneven = standings.iter().any(|it| too_wide(&it) != too_wide(&worst));
            print::note(&format!(
                "note: {} job(s) are wider than the cluster of {} processors, and are skipped there{}",
                too_wide(&worst),
                worst.processors,
                if uneven {
                    "; with less work to do, a small cluster looks better than it is"
                } else {
                    ""
                }
            ));
        }
    }
}

/// The design's columns, and then the policy and the measures, which replace any of the same name.
fn results(design: &Runs, standings: &[Standing]) -> Vec<u8> {
    let added: Vec<&str> =
        ["policy", "jobs_kept"].into_iter().chain(Measures::FIELDS.map(|it| it.0)).collect();
    let is_kept = |(_, name): &(usize, &str)| !added.iter().any(|it| same_name(it, name));
    let kept: Vec<(usize, &str)> = design.filled().filter(is_kept).collect();
    let mut sheet = Sheet::new(kept.iter().map(|it| it.1).chain(added.iter().copied()));
    for standing in standings {
        kept.iter().for_each(|&(column, _)| sheet.cell(&design.runs[standing.case].cells[column]));
        sheet.text(&standing.policy.to_string());
        sheet.numbers([standing.jobs as f64]);
        sheet.numbers(Measures::FIELDS.map(|(_, field)| field(&standing.measures)));
        sheet.end_row();
    }
    sheet.finish()
}

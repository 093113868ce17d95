//! What a simulation of jobs has found, and its files.

use serde::Serialize;

use super::log::Skipped;
use super::measures::Measures;
use super::plan::PolicyResult;
use super::recorded::Recorded;
use super::sizing::Need;
use crate::error::Result;
use crate::files::runs::{Runs, Sheet, same_name};
use crate::observer::Observer;

const SCHEDULE_COLUMNS: &str =
    "setting,policy,processors,load,job,width,submit_s,start_s,end_s,wait_s,run_s,estimate_s";

/// What a [`Simulation`](super::Simulation) has found. It serialises as `loopcast jobs` prints it.
#[derive(Debug, Serialize)]
pub struct Results {
    /// How many jobs are simulated, in the setting that has the most.
    pub jobs: usize,
    /// How many records there are in all.
    pub read: usize,
    /// The records that are left out of that setting.
    pub skipped: Skipped,
    /// How many replications were run, which is 1 if nothing is random.
    pub replications: u32,
    /// The waits that the log itself records, if it has any.
    pub recorded: Option<Recorded>,
    /// What each policy needs at each load to meet the target. Empty if there is no target.
    pub needs: Vec<Need>,
    #[serde(rename = "results")]
    pub(crate) rows: Vec<PolicyResult>,
    /// A row for each setting: the design, or the sizes and loads.
    #[serde(skip)]
    pub(super) settings: Runs,
}

impl Results {
    /// The results setting by setting, and within a setting the shortest mean wait first.
    pub fn rows(&self) -> &[PolicyResult] {
        &self.rows
    }

    /// The rows as a CSV file: each setting's columns, and then the policy and the measures.
    pub fn to_csv(&self) -> Vec<u8> {
        let added = [&["policy", "jobs_kept"], Measures::NAMES].concat();
        let is_kept = |(_, name): &(usize, &str)| !added.iter().any(|it| same_name(it, name));
        let kept: Vec<(usize, &str)> = self.settings.filled().filter(is_kept).collect();
        let mut sheet = Sheet::new(kept.iter().map(|it| it.1).chain(added.iter().copied()));
        for row in &self.rows {
            let cells = &self.settings.runs[row.setting - 1].cells;
            kept.iter().for_each(|&(column, _)| sheet.cell(&cells[column]));
            sheet.text(&row.policy.to_string());
            sheet.numbers([row.jobs as f64].into_iter().chain(row.measures.0));
            sheet.end_row();
        }
        sheet.finish()
    }

    /// Every job of each row's schedule as a CSV file, which `write` gets in pieces.
    pub fn write_schedules(
        &self,
        mut write: impl FnMut(Vec<u8>) -> Result<()>,
        observer: &dyn Observer,
    ) -> Result<()> {
        observer.begin("writing", self.rows.len() as u64);
        let mut sheet = Sheet::new(SCHEDULE_COLUMNS.split(','));
        for row in &self.rows {
            let (schedule, policy) = (row.schedule()?, row.policy.to_string());
            for (job, &start_s) in schedule.jobs.iter().zip(&schedule.starts_s) {
                sheet.numbers([row.setting as f64]);
                sheet.text(&policy);
                sheet.numbers([row.processors.into(), row.load]);
                sheet.text(&row.case.source.name(job));
                sheet.numbers([job.width.into(), job.submit_s, start_s, start_s + job.run_s]);
                sheet.numbers([start_s - job.submit_s, job.run_s, job.estimate_s]);
                sheet.end_row();
                if job.record % 4096 == 0 {
                    write(sheet.take())?;
                }
            }
            write(sheet.take())?;
            observer.step(1)?;
        }
        Ok(())
    }
}

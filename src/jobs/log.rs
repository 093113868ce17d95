//! The jobs of a log, and the records that are left out.

use std::collections::BTreeMap;
use std::fmt;

use super::job::{Job, LONGEST_S, MOST_JOBS};
use crate::error::{Result, refuse};

/// Why a record is not simulated.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Skip {
    Step,
    Part,
    NotStarted,
    NotEnded,
    NoSubmitTime,
    NoRunTime,
    NoProcessors,
    SubmittedEarlier,
    BeyondFirstJobs,
    TooWide,
}

/// How many records were skipped for each reason. It displays as a list of the reasons.
#[derive(Debug, Clone, Default, serde::Serialize)]
pub struct Skipped(BTreeMap<Skip, usize>);

impl Skipped {
    pub(crate) fn add(&mut self, reason: Skip, records: usize) {
        if records > 0 {
            *self.0.entry(reason).or_default() += records;
        }
    }

    pub(crate) fn count(&self, reason: Skip) -> usize {
        self.0.get(&reason).copied().unwrap_or(0)
    }

    /// How many records were skipped in all.
    pub fn total(&self) -> usize {
        self.0.values().sum()
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = |reason: &Skip| match reason {
            Skip::Step => "steps of other jobs",
            Skip::Part => "parts of other jobs",
            Skip::SubmittedEarlier => "submitted before `from`",
            Skip::NotStarted => "never started",
            Skip::NotEnded => "not yet ended",
            Skip::NoSubmitTime => "with no submit time",
            Skip::NoRunTime => "with no run time",
            Skip::NoProcessors => "with no processors",
            Skip::BeyondFirstJobs => "beyond the first jobs",
            Skip::TooWide => "wider than the cluster",
        };
        let each = self.0.iter().map(|(reason, records)| format!("{records} {}", words(reason)));
        f.write_str(&each.collect::<Vec<_>>().join(", "))
    }
}

/// The jobs that a cluster has run, from [`Log::read`].
#[derive(Debug, Default)]
pub struct Log {
    /// In order of arrival, once the log is [finished](Self::finish).
    pub(super) jobs: Vec<Job>,
    /// By record: its name, how long it really waited, which is negative if unknown, and the time
    /// from its start to its end.
    pub(super) names: Vec<Box<str>>,
    pub(super) waits_s: Vec<f64>,
    pub(super) spans_s: Vec<f64>,
    /// How many jobs have no time limit, and how many gave their processors up for a while.
    pub(super) unknown_limits: usize,
    pub(super) suspended: usize,
    pub(super) skipped: Skipped,
    /// The size of the cluster, if the log states it.
    pub(super) processors: Option<u32>,
    /// Whether its dates have UTC offsets. None if its times are plain seconds, and not dates.
    pub(super) has_offsets: Option<bool>,
}

/// A job as a log has it, where a value that is unknown is negative or 0.
pub(crate) struct Record<'a> {
    pub name: &'a str,
    pub submit_s: f64,
    pub wait_s: f64,
    pub run_s: f64,
    pub span_s: f64,
    pub estimate_s: f64,
    pub width: f64,
}

impl Log {
    pub(crate) fn add(&mut self, record: Record) -> Result<()> {
        let Record { name, submit_s, wait_s, run_s, span_s, estimate_s, width } = record;
        let faults = [
            (submit_s < 0.0, Skip::NoSubmitTime),
            (run_s <= 0.0, Skip::NoRunTime),
            (width <= 0.0, Skip::NoProcessors),
        ];
        if let Some((_, reason)) = faults.into_iter().find(|fault| fault.0) {
            self.skipped.add(reason, 1);
            return Ok(());
        } else if f64::from(width as u32) != width {
            refuse!("{width} is not a number of processors; give a whole number below 2^32");
        } else if submit_s.max(run_s).max(estimate_s) > LONGEST_S {
            refuse!(PastLimit: "a time is past the limit of {LONGEST_S:e} s; give times in seconds");
        } else if self.jobs.len() == MOST_JOBS as usize {
            refuse!(PastLimit: "the log is past the limit of {MOST_JOBS} jobs; split it");
        }
        self.unknown_limits += usize::from(estimate_s <= 0.0);
        self.spans_s.push(span_s);
        let (estimate_s, record) = (estimate_s.max(run_s), self.names.len() as u32);
        // The event loop orders times by their bits, which -0 would upset.
        let submit_s = submit_s.abs();
        self.jobs.push(Job { submit_s, run_s, estimate_s, width: width as u32, record });
        self.names.push(name.into());
        self.waits_s.push(if wait_s <= LONGEST_S { wait_s } else { -1.0 });
        Ok(())
    }

    pub(crate) fn skip_before(&mut self, time_s: f64) {
        let early = self.jobs.extract_if(.., |job| job.submit_s < time_s).count();
        self.skipped.add(Skip::SubmittedEarlier, early);
    }

    pub(crate) fn finish(mut self) -> Result<Self> {
        match (self.jobs.len(), self.skipped.total()) {
            (0, 0) => refuse!("there are no jobs in it; give an SWF log or the output of sacct -P"),
            (0, read) if read == self.skipped.count(Skip::Step) => refuse!(
                "every JobID has a `.`, which marks a step of a job, so no job is left; if ids \
                 such as 123 were saved as 123.0, remove the `.0`, or else export again with sacct -X"
            ),
            (0, read) => refuse!(
                "no job is left: of {read} records, {read} are skipped ({}); give a log with jobs that ran",
                self.skipped
            ),
            _ => self.jobs.sort_by(|a, b| a.submit_s.total_cmp(&b.submit_s)),
        }
        Ok(self)
    }
}

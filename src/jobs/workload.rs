//! Where jobs come from: a log, the published study, or distributions.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::recorded::Recorded;
use super::{Job, LONGEST_S, MOST_JOBS};
use crate::error::{Result, refuse};
use crate::scenario::distribution::Distribution;
use crate::scenario::random::{Seed, unit};

/// The jobs of Chhabra and Singh, "Statistical and Artificial Neural Network Based Modeling of
/// Parallel Job Scheduling Algorithms", Appendix A. It gives no run times.
pub(super) const PUBLISHED_WIDTHS: [u32; 25] =
    [2, 8, 4, 16, 2, 4, 16, 2, 8, 4, 4, 8, 2, 16, 4, 2, 16, 4, 8, 2, 4, 6, 8, 16, 2];
/// Drawn run times are at least this, so that every job takes some time.
const SHORTEST_S: f64 = 1e-9;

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

/// How many records were skipped for each reason that occurred.
#[derive(Debug, Clone, Default, serde::Serialize)]
pub(crate) struct Skipped(BTreeMap<Skip, usize>);

impl Skipped {
    pub fn add(&mut self, reason: Skip, records: usize) {
        if records > 0 {
            *self.0.entry(reason).or_default() += records;
        }
    }

    pub fn count(&self, reason: Skip) -> usize {
        self.0.get(&reason).copied().unwrap_or(0)
    }

    pub fn total(&self) -> usize {
        self.0.values().sum()
    }

    pub fn reasons(&self) -> String {
        let words = |reason: &Skip| match reason {
            Skip::Step => "steps of other jobs",
            Skip::Part => "parts of other jobs",
            Skip::SubmittedEarlier => "submitted before --from",
            Skip::NotStarted => "never started",
            Skip::NotEnded => "not yet ended",
            Skip::NoSubmitTime => "with no submit time",
            Skip::NoRunTime => "with no run time",
            Skip::NoProcessors => "with no processors",
            Skip::BeyondFirstJobs => "beyond the first jobs",
            Skip::TooWide => "wider than the cluster",
        };
        let each = self.0.iter().map(|(reason, records)| format!("{records} {}", words(reason)));
        each.collect::<Vec<_>>().join(", ")
    }
}

#[derive(Debug, Default)]
pub(crate) struct Log {
    /// In order of arrival, once the log is [finished](Self::finish).
    pub jobs: Vec<Job>,
    /// By record: its name, how long it really waited, which is negative if unknown, and the time
    /// from its start to its end.
    pub names: Vec<Box<str>>,
    pub(super) waits_s: Vec<f64>,
    pub(super) spans_s: Vec<f64>,
    /// How many jobs have no time limit, and how many gave their processors up for a while.
    pub unknown_limits: usize,
    pub suspended: usize,
    pub skipped: Skipped,
    /// The size of the cluster, if the log states it.
    pub processors: Option<u32>,
    /// If its times are dates, which are to count from the first job kept: whether they are in UTC.
    pub has_offsets: Option<bool>,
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
    pub fn add(&mut self, record: Record) -> Result<()> {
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
            refuse!("a time is past the limit of {LONGEST_S:e} s; give times in seconds");
        } else if self.jobs.len() == MOST_JOBS as usize {
            refuse!("the log is past the limit of {MOST_JOBS} jobs; split it");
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

    pub fn skip_before(&mut self, time_s: f64) {
        let early = self.jobs.extract_if(.., |job| job.submit_s < time_s).count();
        self.skipped.add(Skip::SubmittedEarlier, early);
    }

    pub fn finish(mut self) -> Result<Self> {
        match (self.jobs.len(), self.skipped.total()) {
            (0, 0) => refuse!("there are no jobs in it; give an SWF log or the output of sacct -P"),
            (0, read) => refuse!(
                "no job is left: of {read} records, {read} are skipped ({}); give a log with jobs that ran",
                self.skipped.reasons()
            ),
            _ => self.jobs.sort_by(|a, b| a.submit_s.total_cmp(&b.submit_s)),
        }
        Ok(self)
    }
}

pub(crate) enum Source {
    Log(Box<Log>),
    Published,
    Generated,
}

impl Source {
    pub fn recorded(&self) -> Option<Recorded> {
        if let Self::Log(log) = self { Recorded::of(log) } else { None }
    }

    pub fn name(&self, job: &Job) -> Cow<'_, str> {
        match self {
            Self::Log(log) => Cow::Borrowed(&log.names[job.record as usize]),
            _ => (job.record + 1).to_string().into(),
        }
    }
}

/// The distributions of whatever no log gives.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Laws {
    /// The time from one arrival to the next.
    pub arrival_s: Distribution,
    pub run_s: Distribution,
    /// The estimate over the run time.
    pub overestimate: Distribution,
}

impl Laws {
    pub fn is_random(&self) -> bool {
        [self.arrival_s, self.run_s, self.overestimate].iter().any(|law| law.fixed().is_none())
    }

    /// Each quantity has its own stream, so a change to one law leaves the others' draws alone.
    pub(super) fn draw(&self, widths: &[u32], seed: Seed) -> Vec<Job> {
        let values = |law: &Distribution, purpose| {
            let mut values = vec![0.0; widths.len()];
            law.fill(&mut seed.of(purpose).generator(), &mut values);
            values
        };
        let (gaps_s, runs_s) = (values(&self.arrival_s, "arrival"), values(&self.run_s, "runtime"));
        let factors = values(&self.overestimate, "overestimate");
        let mut clock_s = 0.0;
        let job = |at: usize| {
            let (submit_s, run_s) = (clock_s, runs_s[at].clamp(SHORTEST_S, LONGEST_S));
            clock_s += gaps_s[at].min(LONGEST_S);
            let estimate_s = (run_s * factors[at]).clamp(run_s, LONGEST_S);
            Job { submit_s, run_s, estimate_s, width: widths[at], record: at as u32 }
        };
        (0..widths.len()).map(job).collect()
    }
}

/// Powers of two from `narrowest` to `widest`, which are such powers, all equally likely.
pub(super) fn draw_widths(jobs: usize, narrowest: u32, widest: u32, seed: Seed) -> Vec<u32> {
    let (mut generator, choices) = (seed.of("width").generator(), (widest / narrowest).ilog2() + 1);
    (0..jobs).map(|_| narrowest << (unit(&mut generator) * f64::from(choices)) as u32).collect()
}

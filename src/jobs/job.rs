//! A job, and the policies that decide when it starts.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result, quoted, refuse};

pub(crate) const MOST_JOBS: u32 = 20_000_000;
pub(crate) const MOST_PROCESSORS: u32 = 1_000_000_000;
/// Some 30,000 years, which keeps every sum of times finite.
pub(crate) const LONGEST_S: f64 = 1e12;

/// A job that holds some processors for a fixed time. Times are in seconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Job {
    /// When it arrives.
    pub submit_s: f64,
    /// How long it runs.
    pub run_s: f64,
    /// The run time that the scheduler is told, which is never below `run_s`.
    pub estimate_s: f64,
    /// How many processors it holds.
    pub width: u32,
    /// Its index in its source, which leads to its name.
    pub(crate) record: u32,
}

/// A rule for which waiting jobs start. It parses from its name, in any letter case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum Policy {
    /// First come, first served.
    Fcfs,
    /// Fit processors, first served.
    Fpfs,
    /// Largest job first.
    Ljf,
    /// Backfilling that never delays the head of the queue.
    Easy,
}

impl Policy {
    pub(crate) const ALL: [Self; 4] = [Self::Fcfs, Self::Fpfs, Self::Ljf, Self::Easy];

    /// The given policies, each once, or else the usual ones.
    pub(crate) fn given_or(given: &[Self], usual: &[Self]) -> Vec<Self> {
        let wanted = if given.is_empty() { usual } else { given };
        Self::ALL.into_iter().filter(|policy| wanted.contains(policy)).collect()
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["FCFS", "FPFS", "LJF", "EASY"][*self as usize])
    }
}

impl FromStr for Policy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match Self::ALL.into_iter().find(|it| it.to_string().eq_ignore_ascii_case(text.trim())) {
            Some(policy) => Ok(policy),
            None => refuse!("{} is not a policy; use FCFS, FPFS, LJF or EASY", quoted(text)),
        }
    }
}

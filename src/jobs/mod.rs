//! Rigid jobs on a cluster of identical processors. Nothing here does I/O.

mod backfill;
pub(crate) mod case;
pub(crate) mod formats;
pub(crate) mod layout;
pub(crate) mod measures;
mod min_tree;
mod queues;
pub(crate) mod recorded;
mod schedule;
pub(crate) mod sizing;
#[cfg(test)]
mod tests;
pub(crate) mod what_if;
pub(crate) mod workload;

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result, quoted, refuse};

pub(crate) const MOST_JOBS: u32 = 20_000_000;
pub(crate) const MOST_PROCESSORS: u32 = 1_000_000_000;
/// Some 30,000 years, which keeps every sum of times finite.
pub(crate) const LONGEST_S: f64 = 1e12;

/// A job that holds `width` processors for `run_s`. Whole seconds stay exact in these floats.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Job {
    pub submit_s: f64,
    pub run_s: f64,
    /// What the scheduler is told; never below `run_s`.
    pub estimate_s: f64,
    pub width: u32,
    /// Its place in its source, from 0, which leads to its name.
    pub record: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Policy {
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
    pub const ALL: [Self; 4] = [Self::Fcfs, Self::Fpfs, Self::Ljf, Self::Easy];

    /// The given policies, each once, or else the usual ones.
    pub fn given_or(given: &[Self], usual: &[Self]) -> Vec<Self> {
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

//! Workers that fail for good, and what the master does about their chunks.

use std::fmt;
use std::str::FromStr;

use super::limits;
use crate::error::{Error, Result, quoted, refuse};

/// What a request gets once all tasks have been handed out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recovery {
    /// Nothing. A run that loses a chunk never finishes.
    None,
    /// A copy of a chunk that the master has not heard back about, each in turn.
    Reissue,
}

impl FromStr for Recovery {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().as_str() {
            "none" => Ok(Self::None),
            "reissue" => Ok(Self::Reissue),
            _ => refuse!("{} is not a recovery; use none or reissue", quoted(text)),
        }
    }
}

impl fmt::Display for Recovery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::None { "none" } else { "reissue" })
    }
}

/// The failures of one draw.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Failures {
    /// By worker; infinite for one that never fails.
    pub times_s: Vec<f64>,
    pub risk: Risk,
}

/// What is known of the failures before they are drawn.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Risk {
    /// The times of the failures that are certain, one for each worker that has one.
    pub certain_s: Vec<f64>,
    /// The share of the nodes that are drawn to fail, at times that are uniform up to T_ideal.
    pub drawn_share: f64,
    /// The mean lifetime of a node, if that is finite.
    pub mtbf_s: Option<f64>,
    /// The number of nodes, which fail as a whole.
    pub nodes: u32,
}

impl Failures {
    /// `times_s` has a time for each worker.
    pub fn certain(times_s: Vec<f64>) -> Self {
        let certain_s = times_s.iter().copied().filter(|it| it.is_finite()).collect();
        Self { risk: Risk { certain_s, nodes: times_s.len() as u32, ..Risk::default() }, times_s }
    }
}

impl Risk {
    /// The share of the workers that are expected to have failed by `time_s`.
    #[cfg_attr(not(feature = "selector"), expect(dead_code))]
    pub fn share_by(&self, time_s: f64, t_ideal: f64, workers: u32) -> f64 {
        let certain = self.certain_s.iter().filter(|&&it| it <= time_s).count() as f64;
        let alive = (1.0 - certain / f64::from(workers))
            * (1.0 - self.drawn_share * (time_s / t_ideal).min(1.0))
            * self.mtbf_s.map_or(1.0, |mtbf_s| libm::exp(-time_s / mtbf_s));
        1.0 - alive
    }

    /// The chance that nothing has failed by `time_s`, which is T_ideal or later.
    #[cfg_attr(not(feature = "selector"), expect(dead_code))]
    pub fn chance_of_none_by(&self, time_s: f64) -> f64 {
        if self.drawn_share > 0.0 || self.certain_s.iter().any(|&it| it <= time_s) {
            return 0.0;
        }
        self.mtbf_s.map_or(1.0, |mtbf_s| libm::exp(-f64::from(self.nodes) * time_s / mtbf_s))
    }
}

/// Notes a failure among the workers' times. A worker that fails twice does so at the earlier time.
pub(crate) fn add(times_s: &mut [f64], worker: u32, time_s: f64) -> Result<()> {
    let workers = times_s.len();
    let Some(own_s) = times_s.get_mut(worker as usize) else {
        refuse!(
            "there is no worker {worker}; the {workers} workers are numbered from 0 to {}",
            workers - 1
        );
    };
    if time_s <= 0.0 {
        refuse!(
            "worker {worker} fails at {time_s} s; give a time above 0, or leave the worker out"
        );
    }
    *own_s = own_s.min(limits::TIME.check("the time of a failure", time_s)?);
    Ok(())
}

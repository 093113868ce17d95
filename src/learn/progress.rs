//! Reports the progress of nested steps as a share of the whole job.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::error::Result;
use crate::observer::Observer;

const STEPS: u64 = 10_000;

/// A whole training, and the steps of it that its observer has been told of.
pub(crate) struct Job<'a>(&'a dyn Observer, AtomicU64);

impl<'a> Job<'a> {
    pub fn begin(observer: &'a dyn Observer) -> Self {
        observer.begin("training", STEPS);
        Self(observer, 0.into())
    }

    pub fn progress(&self) -> Progress<'_> {
        Progress { job: self, start: 0.0, share: 1.0 }
    }
}

/// A step's part of the job, which starts at one share of it and takes another.
#[derive(Clone, Copy)]
pub(crate) struct Progress<'a> {
    job: &'a Job<'a>,
    start: f64,
    share: f64,
}

impl Progress<'_> {
    pub fn part(self, start: f64, share: f64) -> Self {
        Self { start: self.start + self.share * start, share: self.share * share, ..self }
    }

    /// One of so many equal parts.
    pub fn nth(self, at: usize, parts: usize) -> Self {
        self.part(at as f64 / parts as f64, 1.0 / parts as f64)
    }

    /// Reports the share of the step that is done, and fails if the observer asks to stop.
    pub fn report(self, done: f64) -> Result<()> {
        let steps = (STEPS as f64 * self.part(done, 0.0).start).round() as u64;
        self.job.0.step(steps.saturating_sub(self.job.1.fetch_max(steps, Relaxed)))
    }
}

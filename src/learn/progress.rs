//! Reports the progress of nested steps as a share of the whole job.

use crate::dataset::{Observer, step};
use crate::error::Result;

const TOTAL: usize = 10_000;

/// A step's part of the job, which starts at one share of it and takes another.
#[derive(Clone, Copy)]
pub(crate) struct Progress<'a> {
    observer: &'a dyn Observer,
    start: f64,
    share: f64,
}

impl<'a> Progress<'a> {
    pub fn new(observer: &'a dyn Observer) -> Self {
        Self { observer, start: 0.0, share: 1.0 }
    }

    pub fn part(self, start: f64, share: f64) -> Self {
        Self { start: self.start + self.share * start, share: self.share * share, ..self }
    }

    /// One of so many equal parts.
    pub fn nth(self, at: usize, parts: usize) -> Self {
        self.part(at as f64 / parts as f64, 1.0 / parts as f64)
    }

    /// Reports the share of the step that is done, and fails if the observer asks to stop.
    pub fn report(self, done: f64) -> Result<()> {
        step(self.observer, (TOTAL as f64 * self.part(done, 0.0).start).round() as usize, TOTAL)
    }
}

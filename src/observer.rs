//! Following and stopping long work.

use crate::error::{Error, Result, refuse};

/// Follows long work, and can stop it. It is called from several threads. `&()` ignores everything.
pub trait Observer: Sync {
    /// A stage such as `"simulating"` begins, and will take about so many steps.
    fn begin(&self, _stage: &'static str, _steps: u64) {}

    /// So many further steps are done.
    fn advance(&self, _steps: u64) {}

    /// A remark that the user should see, such as an assumption about a file.
    fn note(&self, _text: &str) {}

    /// Something is amiss, such as a damaged part of a dataset, but the work goes on.
    fn warn(&self, _text: &str) {}

    /// Whether to end the work with [`Interrupted`](crate::ErrorKind::Interrupted).
    fn should_stop(&self) -> bool {
        false
    }

    /// A sweep that was asked to stop has saved its work. It returns only when the runs in progress
    /// have ended, which may take minutes, so a program may end its process here instead.
    fn stopped(&self, _why: &Error) {}
}

impl Observer for () {}

impl dyn Observer + '_ {
    /// Advances, and fails if the observer asks to stop.
    pub(crate) fn step(&self, steps: u64) -> Result<()> {
        self.advance(steps);
        if self.should_stop() { refuse!(Interrupted: "stopped on request") } else { Ok(()) }
    }
}

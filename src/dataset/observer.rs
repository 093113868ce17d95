//! Following and stopping long work.

use crate::error::{Error, Result, refuse};

/// Follows long work, and can stop it. It is called from several threads. `()` does nothing.
pub trait Observer: Sync {
    /// So many of the scenarios, or of the files, are done.
    fn progress(&self, _done: u64, _total: u64) {}

    /// Something is amiss, such as a damaged part, but the work goes on.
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

/// Reports the progress, and fails if the observer asks to stop.
pub(crate) fn step(observer: &dyn Observer, done: usize, total: usize) -> Result<()> {
    observer.progress(done as u64, total as u64);
    if observer.should_stop() { refuse!(Interrupted: "stopped on request") } else { Ok(()) }
}

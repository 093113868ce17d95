//! How long work reports to whoever waits for it.

use crate::error::Result;

/// Hears of notes and progress, from any thread, and can stop the work. `&()` ignores everything.
pub trait Observer: Sync {
    /// A remark that the user should see, such as an assumption about a file.
    fn note(&self, _text: &str) {}

    /// A stage such as `"simulating"` begins, and will take about so many steps.
    fn begin(&self, _stage: &'static str, _steps: u64) {}

    /// So many further steps are done. An error stops the work, which then returns it.
    fn advance(&self, _steps: u64) -> Result<()> {
        Ok(())
    }
}

impl Observer for () {}

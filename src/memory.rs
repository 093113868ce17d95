//! The memory that this process may use.

use std::sync::LazyLock;

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::error::{Error, Result};

/// Less than this is not worth the millisecond that it takes to look the limit up.
const SURELY_THERE_BYTES: u64 = 32 << 20;

static LIMIT_BYTES: LazyLock<Option<u64>> = LazyLock::new(|| {
    let (mut system, own) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory();
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[own]),
        false,
        ProcessRefreshKind::nothing(),
    );
    let cgroup = system.process(own).and_then(Process::cgroup_limits).map(|it| it.total_memory);
    let limits = [Some(system.total_memory()), cgroup].into_iter().flatten();
    #[cfg(unix)]
    let limits = limits.chain(rlimit::Resource::AS.get_soft());
    limits.filter(|&bytes| bytes > 0).min()
});

/// The least of the machine's memory, the cgroup's limit and `ulimit -v`.
pub(crate) fn limit_bytes() -> Option<u64> {
    *LIMIT_BYTES
}

/// Fails if `what` needs more than that. Past a cgroup's limit, a process is killed without a word.
#[cfg_attr(not(feature = "study"), expect(dead_code))]
pub(crate) fn check(bytes: u64, what: &str) -> Result<()> {
    match (bytes > SURELY_THERE_BYTES).then(limit_bytes).flatten() {
        Some(limit) if bytes > limit => Err(Error::failure(format!(
            "out of memory: {what} needs {:.2} GiB, and this process may use {:.2} GiB; raise the \
             limit, or use fewer tasks, workers or steps of availability",
            bytes as f64 / f64::from(1 << 30),
            limit as f64 / f64::from(1 << 30)
        ))),
        _ => Ok(()),
    }
}

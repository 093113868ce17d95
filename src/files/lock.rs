//! Locks that keep a second writer out. The system drops one when its process ends, however it
//! ends, so none is ever stale.

use std::fs::TryLockError;
use std::time::{Duration, Instant};

/// A process that has been killed holds its locks for a moment longer.
const PATIENCE: Duration = Duration::from_millis(700);

/// Tries to lock, and again for a short while if another process has the lock.
pub(crate) fn patiently(
    try_lock: impl Fn() -> Result<(), TryLockError>,
) -> Result<(), TryLockError> {
    let started = Instant::now();
    loop {
        match try_lock() {
            Err(TryLockError::WouldBlock) if started.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(10));
            }
            tried => return tried,
        }
    }
}

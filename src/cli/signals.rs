//! What Ctrl-C and SIGTERM do while output is being written: unfinished output is removed, and a
//! sweep gets the time to save its work. Until there is such output, they keep their defaults.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::error::{Error, Result};

const POLL: Duration = Duration::from_millis(20);
/// `timeout` sends its signal twice, so only one that comes this much later cuts the saving short.
const REPEAT: Duration = Duration::from_secs(1);

static STAGES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static DEFERRED: AtomicBool = AtomicBool::new(false);
static RECEIVED: AtomicBool = AtomicBool::new(false);

static HANDLERS: LazyLock<Result<()>> = LazyLock::new(|| {
    let last = Arc::<AtomicUsize>::default();
    let register =
        |signal| signal_hook::flag::register_usize(signal, last.clone(), signal as usize);
    let started = register(SIGINT)
        .and(register(SIGTERM))
        .and_then(|_| std::thread::Builder::new().spawn(move || watch(&last)));
    started.map(drop).map_err(|cause| Error::failure(format!("cannot catch signals: {cause}")))
});

/// `last` is the number of the last signal, or 0.
fn watch(last: &AtomicUsize) {
    let mut signal = 0;
    while signal == 0 {
        std::thread::sleep(POLL);
        signal = last.load(SeqCst);
    }
    RECEIVED.store(true, SeqCst);
    let first = Instant::now();
    while DEFERRED.load(SeqCst) && (last.swap(0, SeqCst) == 0 || first.elapsed() < REPEAT) {
        std::thread::sleep(POLL);
    }
    let stages = STAGES.lock().unwrap_or_else(PoisonError::into_inner);
    for folder in stages.iter() {
        // Another thread may be adding a file to it.
        let _ = (0..10).find(|_| std::fs::remove_dir_all(folder).is_ok() || !folder.exists());
    }
    let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
}

/// The staging folders that a signal removes. It does not end the process while this is held.
pub(super) fn stages() -> Result<MutexGuard<'static, Vec<PathBuf>>> {
    HANDLERS.clone().map(|()| STAGES.lock().unwrap_or_else(PoisonError::into_inner))
}

/// While `work` runs, a signal does not end the process but only makes [`received`] true.
pub(super) fn deferred<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    DEFERRED.store(true, SeqCst);
    let result = HANDLERS.clone().and_then(|()| work());
    DEFERRED.store(false, SeqCst);
    result
}

pub(super) fn received() -> bool {
    RECEIVED.load(SeqCst) && DEFERRED.load(SeqCst)
}

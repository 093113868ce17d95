//! What Ctrl-C and SIGTERM do while output is being written: unfinished output is removed, and a job
//! that can save its work is given the time to.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::error::{Error, Result};

/// How often a signal is looked for.
pub(crate) const POLL: Duration = Duration::from_millis(20);
/// `timeout` sends its signal twice, so only one that comes this much later cuts the saving short.
const REPEAT: Duration = Duration::from_secs(1);

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static CAN_SAVE: AtomicBool = AtomicBool::new(false);
static SHOULD_SAVE: AtomicBool = AtomicBool::new(false);

static WATCHING: LazyLock<Result<()>> = LazyLock::new(|| {
    let heard = Arc::<AtomicUsize>::default();
    let register =
        |signal| signal_hook::flag::register_usize(signal, heard.clone(), signal as usize);
    let started = register(SIGINT)
        .and(register(SIGTERM))
        .and_then(|_| std::thread::Builder::new().spawn(move || watch(&heard)));
    started.map(drop).map_err(|cause| Error::failure(format!("cannot catch signals: {cause}")))
});

fn watch(heard: &AtomicUsize) {
    let mut signal = 0;
    while signal == 0 {
        std::thread::sleep(POLL);
        signal = heard.load(SeqCst);
    }
    SHOULD_SAVE.store(true, SeqCst);
    let first = std::time::Instant::now();
    while CAN_SAVE.load(SeqCst) && (heard.swap(0, SeqCst) == 0 || first.elapsed() < REPEAT) {
        std::thread::sleep(POLL);
    }
    let unfinished = UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner);
    for folder in unfinished.iter() {
        // Another thread may be adding a file to it.
        let _ = (0..10).find(|_| std::fs::remove_dir_all(folder).is_ok() || !folder.exists());
    }
    let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
}

/// The folders that a signal removes. It does not end the process while this is held.
pub(super) fn unfinished() -> Result<MutexGuard<'static, Vec<PathBuf>>> {
    WATCHING.clone().map(|()| UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner))
}

/// While this lives, a signal only asks the job to save its work and stop.
pub(crate) struct Saving(());

impl Saving {
    pub fn new() -> Result<Self> {
        CAN_SAVE.store(true, SeqCst);
        WATCHING.clone().map(Self)
    }

    pub fn is_asked(&self) -> bool {
        SHOULD_SAVE.load(SeqCst)
    }
}

impl Drop for Saving {
    fn drop(&mut self) {
        CAN_SAVE.store(false, SeqCst);
    }
}

//! Runs the library's work without the GIL, while Python shows its progress and hears Ctrl-C.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use loopcast::{Backend, Engine, ErrorKind, Observer, Usage};
use pyo3::exceptions::PyRuntimeError;
use pyo3::intern;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Result, invalid};
use crate::keys::choose;

const POLL: Duration = Duration::from_millis(50);

/// The backend's name, the threads and the devices.
type Settings = (String, usize, Vec<usize>);

/// An engine, and threads for the work around it. Rayon's global threads would be gone after a `fork`.
struct Workers {
    settings: Settings,
    process: u32,
    engine: Engine,
    pool: Option<Arc<ThreadPool>>,
}

/// Those that no call is using. It is locked only with the GIL, and so never during a `fork`.
static IDLE: Mutex<Vec<Workers>> = Mutex::new(Vec::new());
/// The first process to have worked, and whether it has used a GPU.
static FIRST_PROCESS: OnceLock<u32> = OnceLock::new();
static HAS_USED_GPU: AtomicBool = AtomicBool::new(false);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Workers {
    fn take(py: Python, settings: Settings, process: u32, is_forked: bool) -> Result<Self> {
        let mut idle = lock(&IDLE);
        if let Some(at) =
            idle.iter().position(|it| (it.process, &it.settings) == (process, &settings))
        {
            return Ok(idle.swap_remove(at));
        }
        drop(idle);
        let backends = [("auto", Backend::Auto), ("cpu", Backend::Cpu), ("gpu", Backend::Gpu)];
        let (mut backend, (_, threads, devices)) =
            (choose("backend", &settings.0, &backends)?, &settings);
        if backend == Backend::Gpu || !devices.is_empty() {
            if is_forked && HAS_USED_GPU.load(Relaxed) {
                let why = "a GPU's driver does not survive a fork; \
                           use multiprocessing.get_context(\"spawn\"), or the CPU";
                return Err(invalid(why).of_setting("backend").into());
            }
            HAS_USED_GPU.fetch_or(!is_forked, Relaxed);
        } else if is_forked {
            // The parent's `auto` may have loaded the driver without using it.
            backend = Backend::Cpu;
        }
        if *threads > 4096 {
            return Err(invalid("give at most 4096").of_setting("threads").into());
        }
        let engine = py.detach(|| Engine::with_devices(backend, *threads, devices))?;
        Ok(Self { settings, process, engine, pool: None })
    }

    fn pool(&mut self) -> PyResult<Arc<ThreadPool>> {
        let build = || ThreadPoolBuilder::new().num_threads(self.settings.1).build().map(Arc::new);
        let pool = self.pool.take().map_or_else(build, Ok);
        Ok(self
            .pool
            .insert(
                pool.map_err(|why| {
                    PyRuntimeError::new_err(format!("cannot start threads: {why}"))
                })?,
            )
            .clone())
    }
}

/// What the work tells Python.
#[derive(Default)]
pub struct Watch {
    stage: Mutex<(&'static str, u64)>,
    done: AtomicU64,
    stops: AtomicBool,
    /// Each with whether it is a warning.
    notes: Mutex<Vec<(String, bool)>>,
    /// Whether Ctrl-C should wait, as the work saves what it has finished.
    pub is_saving: AtomicBool,
}

impl Watch {
    pub fn notes(&self, notes: &[String]) {
        notes.iter().for_each(|it| self.note(it));
    }
}

impl Observer for Watch {
    fn begin(&self, stage: &'static str, steps: u64) {
        *lock(&self.stage) = (stage, steps);
        self.done.store(0, Relaxed);
    }

    fn advance(&self, steps: u64) {
        self.done.fetch_add(steps, Relaxed);
    }

    fn note(&self, text: &str) {
        lock(&self.notes).push((text.to_owned(), false));
    }

    fn warn(&self, text: &str) {
        lock(&self.notes).push((text.to_owned(), true));
    }

    fn should_stop(&self) -> bool {
        self.stops.load(Relaxed)
    }

    /// All is saved, and only long runs are still ending.
    fn stopped(&self, why: &loopcast::Error) {
        self.note(&why.to_string());
        self.is_saving.store(false, Relaxed);
    }
}

/// Python's `Job`, which has an engine's settings and takes the progress.
#[derive(FromPyObject)]
pub struct Job<'py>(Bound<'py, PyAny>);

impl Job<'_> {
    pub fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Engine, &Watch) -> loopcast::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (py, process, watch) = (self.0.py(), std::process::id(), Arc::new(Watch::default()));
        let (settings, is_short): (Settings, bool) =
            self.0.getattr(intern!(py, "native"))?.extract()?;
        let is_forked = *FIRST_PROCESS.get_or_init(|| process) != process;
        let mut workers = Workers::take(py, settings, process, is_forked)?;
        let (before, warned, theirs) =
            (workers.engine.usage(), workers.engine.warnings().len(), watch.clone());
        // Waking another thread would take longer than short work.
        let pool = (!is_short || is_forked).then(|| workers.pool()).transpose()?;
        let work = move || {
            (catch_unwind(AssertUnwindSafe(|| work(&mut workers.engine, &theirs))), workers)
        };
        let (ended, workers) = match pool {
            Some(pool) => self.wait(&pool, &watch, work)?,
            None => py.detach(work),
        };
        let Usage { runs_gpu, runs_cpu, .. } = workers.engine.usage();
        HAS_USED_GPU.fetch_or(runs_gpu > 0 && !is_forked, Relaxed);
        workers.engine.warnings()[warned..].iter().for_each(|it| watch.warn(&it.to_string()));
        // A technique in Python unwinds with its exception.
        let result = ended.map_err(|panic| {
            panic.downcast().map_or_else(|it| std::panic::resume_unwind(it), |it: Box<PyErr>| *it)
        })?;
        lock(&IDLE).push(workers);
        let notes = std::mem::take(&mut *lock(&watch.notes));
        self.0.call_method1(
            intern!(py, "finish"),
            (notes, runs_gpu - before.runs_gpu, runs_cpu - before.runs_cpu),
        )?;
        Ok(result?)
    }

    /// After Ctrl-C it waits only until the work has saved what it has finished, or for a second Ctrl-C.
    fn wait<T: Send + 'static>(
        &self,
        pool: &ThreadPool,
        watch: &Watch,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> PyResult<T> {
        let (py, (sender, receiver), mut interrupt) = (self.0.py(), channel(), None::<PyErr>);
        let receiver = Mutex::new(receiver);
        pool.spawn(move || _ = sender.send(work()));
        let ended = loop {
            match py.detach(|| lock(&receiver).recv_timeout(POLL)) {
                Ok(done) => break Some(done),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break None,
            }
            let ((stage, steps), done) = (*lock(&watch.stage), watch.done.load(Relaxed));
            let shown =
                py.check_signals().and_then(|()| self.0.call_method1("show", (stage, done, steps)));
            let is_again = shown.is_err_and(|why| interrupt.replace(why).is_some());
            watch.stops.store(interrupt.is_some(), Relaxed);
            if is_again || interrupt.is_some() && !watch.is_saving.load(Relaxed) {
                break None;
            }
        };
        self.0.call_method0("hide")?;
        match (interrupt, ended) {
            (None, Some(done)) => Ok(done),
            (Some(interrupt), _) => {
                let notes = lock(&watch.notes).clone();
                self.0.call_method1("explain", (interrupt.value(py), notes))?;
                Err(interrupt)
            }
            (None, None) => Err(crate::error::Failure::from(loopcast::Error::new(
                ErrorKind::Other,
                "a thread failed",
            ))
            .into()),
        }
    }
}

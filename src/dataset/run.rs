//! Simulates what a dataset's folder lacks of a sweep, and commits it part by part.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::backlog::{Backlog, Closer};
use super::check;
use super::drawn::{Bundle, into_runs, scenarios_in};
use super::encode::Rows;
use super::manifest::Manifest;
use super::observer::Observer;
use super::shard::Shard;
use super::sweep::Sweep;
use super::write::Writer;
use crate::engine::{Engine, Outcome, RUN_BYTES, Unit, Usage};
use crate::error::{Error, ErrorKind, Result};

/// How often the observer is asked whether to stop.
const POLL: Duration = Duration::from_millis(20);
/// Finished scenarios wait for an earlier one for half a checkpoint, within these limits. Going on
/// without it leaves a gap, and so a small part.
const WAIT: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(5));

/// Simulates a [`Sweep`] into a folder. It does only the scenarios that the folder lacks, so a
/// second run resumes the first, or extends it if the sweep now has more scenarios.
#[derive(Clone, Copy)]
pub struct Runner<'a> {
    sweep: &'a Sweep,
    out: &'a Path,
    shard: Shard,
    force: bool,
    checkpoint: Duration,
    observer: &'a dyn Observer,
}

/// What a [`Runner`] has done.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The scenarios that it has simulated.
    pub scenarios: u64,
    /// Their rows.
    pub rows: u64,
    /// The chunks of their runs.
    pub chunks: u64,
    /// The time that it took.
    pub seconds: f64,
    /// How many of the scenarios have a best τ below 2, 3 and 4.
    pub best_tau_below_2_3_4: [u64; 3],
    /// The shard's scenarios that the folder had already.
    pub scenarios_kept: u64,
    /// The scenarios that the folder still lacks, which are other shards'.
    pub scenarios_missing: u64,
    /// Where the engine has run its simulations.
    #[serde(flatten)]
    pub usage: Usage,
}

impl Summary {
    fn add(&mut self, t_ideal: f64, outcomes: &[Outcome]) {
        let best_s = outcomes.iter().map(|it| it.t_par).fold(f64::INFINITY, f64::min);
        for (count, limit) in self.best_tau_below_2_3_4.iter_mut().zip([2.0, 3.0, 4.0]) {
            *count += u64::from(best_s / t_ideal < limit);
        }
        self.scenarios += 1;
        self.rows += outcomes.len() as u64;
        self.chunks += outcomes.iter().map(|it| u64::from(it.chunks)).sum::<u64>();
    }
}

impl<'a> Runner<'a> {
    /// A runner of the whole sweep, into the folder `out`.
    pub fn new(sweep: &'a Sweep, out: &'a (impl AsRef<Path> + ?Sized)) -> Self {
        let (out, checkpoint) = (out.as_ref(), Duration::from_secs(30));
        Self { sweep, out, shard: Shard::WHOLE, force: false, checkpoint, observer: &() }
    }

    /// Does only this shard. Other processes may write other shards to the folder meanwhile.
    pub fn shard(self, shard: Shard) -> Self {
        Self { shard, ..self }
    }

    /// Whether to delete the dataset that the folder holds, and start again.
    pub fn force(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// Saves finished scenarios at least this often. The default is 30 s.
    pub fn checkpoint(self, checkpoint: Duration) -> Self {
        Self { checkpoint, ..self }
    }

    /// Reports to this observer. If that asks to stop, the finished scenarios are saved.
    pub fn observer(self, observer: &'a dyn Observer) -> Self {
        Self { observer, ..self }
    }

    /// Simulates and saves. A folder that holds another sweep is refused, and left as it is.
    pub fn run(&self, engine: &mut Engine) -> Result<Summary> {
        let Self { sweep, out, shard, force, observer, .. } = *self;
        if force && shard != Shard::WHOLE {
            return Err(Error::input("a shard must not empty a shared folder").of_setting("force"));
        }
        let (started, stored) = (Instant::now(), Manifest::read(out).ok().filter(|_| !force));
        let resumed = stored.map(|manifest| manifest.with_own_techniques(sweep.clone()));
        let sweep = resumed.as_ref().unwrap_or(sweep);
        let (this, writer) =
            (Runner { sweep, ..*self }, Writer::open(out, sweep, shard, force, observer)?);
        let (backlog, gpus) = (Backlog::new(sweep), engine.log.gpus_used.clone());
        let (simulated, committed) = std::thread::scope(|scope| {
            let commit = || this.commit(&writer, &backlog, &gpus);
            let committer = std::thread::Builder::new().spawn_scoped(scope, commit);
            let committer = committer
                .map_err(|cause| Error::failure(format!("cannot start a thread: {cause}")))?;
            Ok::<_, Error>((this.simulate(&writer, engine, &backlog), committer.join()))
        })?;
        let committed = committed.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        // When the committer fails, its error is why the simulating stopped.
        match committed.and_then(|runs_checked| Ok((runs_checked, simulated?))) {
            Ok((runs_checked, summary)) => {
                let folder = writer.close(sweep.scenarios)?;
                Ok(Summary {
                    seconds: started.elapsed().as_secs_f64(),
                    scenarios_kept: scenarios_in(shard.spans(sweep.scenarios)) - summary.scenarios,
                    scenarios_missing: folder.manifest.scenarios - folder.scenarios(),
                    usage: Usage { runs_checked, ..engine.usage() },
                    ..summary
                })
            }
            Err(error) => {
                writer.abandon(sweep.scenarios);
                Err(error)
            }
        }
    }

    fn simulate(&self, writer: &Writer, engine: &mut Engine, backlog: &Backlog) -> Result<Summary> {
        let _closer = Closer(backlog);
        let (techniques, total) = (&self.sweep.techniques, scenarios_in(writer.todo.clone()));
        let unit = |Bundle { scenarios, bytes, draw, .. }| {
            Unit::new(bytes + RUN_BYTES * scenarios * techniques.len() as u64, move || {
                Ok(into_runs(draw()?, techniques))
            })
        };
        let units = self.sweep.bundles(writer.todo.clone()).map(|bundle| bundle.map(unit));
        let mut summary = Summary::default();
        let (runs, wait) =
            (total * techniques.len() as u64, (self.checkpoint / 2).clamp(WAIT.0, WAIT.1));
        engine.stream_with_patience(runs, wait, units, |records, outcomes| {
            for (record, outcomes) in records.into_iter().zip(outcomes.chunks(techniques.len())) {
                summary.add(record.stats.t_ideal, outcomes);
                backlog.add(record, outcomes)?;
            }
            self.observer.progress(summary.scenarios, total);
            Ok(())
        })?;
        Ok(summary)
    }

    /// Writes parts as they fill, at checkpoints, and at the end, even after a failure. It uses none
    /// of the engine's threads, which may all be in long runs. Returns the number of runs checked.
    fn commit(
        &self,
        writer: &Writer,
        backlog: &Backlog,
        gpus: &Mutex<BTreeSet<String>>,
    ) -> Result<u64> {
        let _closer = Closer(backlog);
        let (total, mut saved, mut runs_checked) = (scenarios_in(writer.todo.clone()), 0, 0);
        let mut since = Instant::now();
        loop {
            let (stops, is_due) =
                (self.observer.should_stop(), since.elapsed() >= self.checkpoint.max(POLL));
            let (parts, is_last) = backlog.take(POLL, stops || is_due);
            if is_due || !parts.is_empty() {
                since = Instant::now();
            }
            for rows in parts {
                let devices = gpus.lock().expect("no thread panics with the lock").clone();
                runs_checked += self.commit_part(writer, &rows, devices)?;
                saved += rows.records.len() as u64;
            }
            if stops && saved < total {
                writer.abandon(self.sweep.scenarios);
                let what = format!("stopped after {saved} of {total} scenarios, which are saved");
                let why = Error::new(ErrorKind::Interrupted, format!("{what}; {}", writer.resume));
                self.observer.stopped(&why);
                return Err(why);
            } else if is_last {
                return Ok(runs_checked);
            }
        }
    }

    /// `devices` are the GPUs that may have made the rows.
    fn commit_part(
        &self,
        writer: &Writer,
        rows: &Rows,
        mut devices: BTreeSet<String>,
    ) -> Result<u64> {
        let Some(span) = rows.span() else { return Ok(0) };
        let runs_checked = if devices.is_empty() { 0 } else { check::sample(self.sweep, rows)? };
        devices.insert(format!("CPU ({})", std::env::consts::ARCH));
        let chunks = rows.outcomes.iter().map(|it| u64::from(it.chunks)).sum();
        writer.commit(span, &rows.encode(self.sweep)?, chunks, devices).map(|()| runs_checked)
    }
}

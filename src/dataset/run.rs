//! Simulates what a dataset's folder lacks of a sweep, and commits it part by part.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::backlog::{Backlog, Closer};
use super::encode::Rows;
use super::write::Writer;
use super::{Bundle, Drawn, Shard, Sweep, check, folder};
use crate::engine::{Engine, Outcome, RUN_BYTES, Unit, Usage};
use crate::error::{Error, Result};
use crate::files::interrupt::POLL;

/// Finished scenarios wait for an earlier one for half a checkpoint, within these limits. Passing it
/// costs a small part.
const PATIENCE: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(5));

pub(crate) struct Job<'a> {
    pub sweep: &'a Sweep,
    pub out: &'a Path,
    pub shard: Shard,
    /// Whether to drop what the folder holds.
    pub replace: bool,
    /// Finished scenarios wait no longer than this for their part.
    pub checkpoint: Duration,
}

/// Whoever waits for a job.
pub(crate) trait Observer: Sync {
    fn progress(&self, _done: u64, _total: u64) {}

    fn warn(&self, _text: &str) {}

    /// Whether to commit what is finished, and stop.
    fn interrupts(&self) -> bool {
        false
    }

    /// Called once that is saved. The job returns only when its present runs have ended, which may
    /// take minutes, so this is the place to end the process.
    fn stop(&self, _why: &Error) {}
}

impl Observer for () {}

/// What a job has made.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Summary {
    pub scenarios: u64,
    pub rows: u64,
    pub chunks: u64,
    pub seconds: f64,
    /// How many scenarios have a best τ below 2, 3 and 4.
    pub best_tau_below_2_3_4: [u64; 3],
    /// The shard's scenarios that the folder had already.
    pub scenarios_kept: u64,
    /// What the whole dataset still lacks, as far as this shard can see.
    pub scenarios_missing: u64,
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

impl Job<'_> {
    pub fn run(&self, engine: &mut Engine, observer: &dyn Observer) -> Result<Summary> {
        let Self { sweep, out, shard, replace, .. } = *self;
        let started = Instant::now();
        let writer = Writer::open(out, sweep, shard, replace, &|text| observer.warn(text))?;
        let (backlog, gpus) = (Backlog::new(sweep), engine.log.gpus_used.clone());
        let (simulated, committed) = std::thread::scope(|scope| {
            let commit = || self.commit(&writer, &backlog, &gpus, observer);
            let committer = std::thread::Builder::new().spawn_scoped(scope, commit);
            let committer = committer
                .map_err(|cause| Error::failure(format!("cannot start a thread: {cause}")))?;
            Ok::<_, Error>((self.simulate(&writer, engine, &backlog, observer), committer.join()))
        })?;
        let committed = committed.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        // When the committer fails, its error is why the simulating stopped.
        match committed.and_then(|runs_checked| Ok((runs_checked, simulated?))) {
            Ok((runs_checked, summary)) => {
                let folder = writer.close(sweep.scenarios)?;
                let share: u64 = shard.spans(sweep.scenarios).map(|it| it.end - it.start).sum();
                Ok(Summary {
                    seconds: started.elapsed().as_secs_f64(),
                    scenarios_kept: share - summary.scenarios,
                    scenarios_missing: folder.manifest.scenarios - folder.scenarios_done(),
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

    fn simulate(
        &self,
        writer: &Writer,
        engine: &mut Engine,
        backlog: &Backlog,
        observer: &dyn Observer,
    ) -> Result<Summary> {
        let _closer = Closer(backlog);
        let (techniques, total) = (&self.sweep.techniques, folder::size(&writer.todo));
        let unit = |Bundle { scenarios, bytes, draw, .. }| {
            Unit::new(bytes + RUN_BYTES * scenarios * techniques.len() as u64, move || {
                Ok(Drawn::into_runs(draw()?, techniques))
            })
        };
        let units = self.sweep.bundles(writer.todo.clone()).map(|bundle| bundle.map(unit));
        let mut summary = Summary::default();
        let (runs, patience) =
            (total * techniques.len() as u64, (self.checkpoint / 2).clamp(PATIENCE.0, PATIENCE.1));
        engine.stream_with_patience(runs, patience, units, |records, outcomes| {
            for (record, outcomes) in records.into_iter().zip(outcomes.chunks(techniques.len())) {
                summary.add(record.stats.t_ideal, outcomes);
                backlog.add(record, outcomes)?;
            }
            observer.progress(summary.scenarios, total);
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
        observer: &dyn Observer,
    ) -> Result<u64> {
        let _closer = Closer(backlog);
        let (total, mut saved, mut runs_checked) = (folder::size(&writer.todo), 0, 0);
        let mut since = Instant::now();
        loop {
            let (stops, is_due) =
                (observer.interrupts(), since.elapsed() >= self.checkpoint.max(POLL));
            let (parts, is_last) = backlog.take(POLL, stops || is_due);
            if is_due || !parts.is_empty() {
                since = Instant::now();
            }
            for rows in parts {
                let devices = gpus.lock().expect("nothing panics with it").clone();
                runs_checked += self.commit_part(writer, &rows, devices)?;
                saved += rows.records.len() as u64;
            }
            if stops && saved < total {
                writer.abandon(self.sweep.scenarios);
                let why = Error::failure(format!(
                    "stopped after {saved} of {total} scenarios, which are saved; {}",
                    writer.resume
                ));
                observer.stop(&why);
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
        writer.commit(span, &rows.encode()?, chunks, devices).map(|()| runs_checked)
    }
}

//! Simulates what a dataset's folder lacks of a sweep, and commits it part by part.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rayon::ThreadPool;
use serde::Serialize;

use super::encode::{Measures, Rows};
use super::write::Writer;
use super::{Bundle, Drawn, Shard, Sweep, check, folder};
use crate::engine::{Engine, Outcome, RUN_BYTES, Unit, Usage};
use crate::error::{Error, Result};

/// A part has about this many rows, unless a checkpoint or the end of a span cuts it short.
const PART_ROWS: usize = 1 << 17;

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
pub(crate) trait Observer {
    fn progress(&self, _done: u64, _total: u64) {}

    fn warn(&self, _text: &str) {}

    /// Whether to commit what is finished, and stop.
    fn interrupts(&self) -> bool {
        false
    }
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

pub(super) fn part_scenarios(sweep: &Sweep) -> usize {
    (PART_ROWS / sweep.techniques.len()).next_power_of_two().min(1 << 14)
}

impl Job<'_> {
    pub fn run(&self, engine: &mut Engine, observer: &dyn Observer) -> Result<Summary> {
        let Self { sweep, out, shard, replace, .. } = *self;
        let started = Instant::now();
        let writer = Writer::open(out, sweep, shard, replace, &|text| observer.warn(text))?;
        let (threads, gpus) = (engine.threads(), engine.log.gpus_used.clone());
        let (sender, parts) = sync_channel(1);
        let (simulated, committed) = std::thread::scope(|scope| {
            let committer = scope.spawn(|| commit(sweep, &writer, parts, &threads, &gpus));
            (self.simulate(&writer, engine, sender, observer), committer.join())
        });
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
                let _ = writer.close(sweep.scenarios);
                writer.abandon();
                Err(error)
            }
        }
    }

    fn simulate(
        &self,
        writer: &Writer,
        engine: &mut Engine,
        parts: SyncSender<Rows>,
        observer: &dyn Observer,
    ) -> Result<Summary> {
        let (techniques, total) = (&self.sweep.techniques, folder::size(&writer.todo));
        let unit = |Bundle { scenarios, bytes, draw }| {
            Unit::new(bytes + RUN_BYTES * scenarios * techniques.len() as u64, move || {
                Ok(Drawn::into_runs(draw()?, techniques))
            })
        };
        let units = self.sweep.bundles(writer.todo.clone()).map(|bundle| bundle.map(unit));
        let (mut rows, mut since, mut summary) =
            (Rows::new(self.sweep), Instant::now(), Summary::default());
        let cut = |rows: &mut Rows| {
            parts
                .send(rows.take())
                .map_err(|_| Error::failure("the parts are no longer being written"))
        };
        let part_scenarios = part_scenarios(self.sweep);
        let streamed = engine.stream(total * techniques.len() as u64, units, |records, outcomes| {
            for (record, outcomes) in records.into_iter().zip(outcomes.chunks(techniques.len())) {
                let follows = rows.span().is_none_or(|span| span.end == record.ids.scenario);
                if !follows || rows.records.len() == part_scenarios {
                    cut(&mut rows)?;
                    since = Instant::now();
                }
                summary.add(record.stats.t_ideal, outcomes);
                rows.records.push(record);
                rows.outcomes.extend(outcomes.iter().map(Measures::of));
            }
            if since.elapsed() >= self.checkpoint {
                cut(&mut rows)?;
                since = Instant::now();
            }
            observer.progress(summary.scenarios, total);
            match observer.interrupts() && summary.scenarios < total {
                false => Ok(()),
                true => Err(Error::failure(format!(
                    "stopped after {} of {total} scenarios, which are saved; run this again to resume",
                    summary.scenarios
                ))),
            }
        });
        // What was finished before a failure is good.
        streamed.and(cut(&mut rows)).map(|()| summary)
    }
}

/// Checks, encodes and writes each part, and returns the number of runs checked. It computes on the
/// engine's threads and waits for the disk on its own.
fn commit(
    sweep: &Sweep,
    writer: &Writer,
    parts: Receiver<Rows>,
    threads: &ThreadPool,
    gpus: &Arc<Mutex<BTreeSet<String>>>,
) -> Result<u64> {
    let mut runs_checked = 0;
    for (span, rows) in parts.into_iter().filter_map(|rows| Some((rows.span()?, rows))) {
        let mut devices = gpus.lock().expect("nothing panics with it").clone();
        if !devices.is_empty() {
            runs_checked += threads.install(|| check::sample(sweep, &rows))?;
        }
        devices.insert(format!("CPU ({})", std::env::consts::ARCH));
        writer.commit(
            span,
            &threads.install(|| rows.encode())?,
            rows.outcomes.iter().map(|it| u64::from(it.chunks)).sum(),
            devices,
        )?;
    }
    Ok(runs_checked)
}

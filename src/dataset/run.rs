//! Simulates what a dataset's folder lacks of a sweep, and commits it part by part.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, SyncSender, TryRecvError};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::add::Addition;
use super::drawn::{Bundle, Finished, Measures, Span, finish, into_runs, scenarios_in};
use super::encode::{Rows, part_scenarios};
use super::manifest::Manifest;
use super::shard::Shard;
use super::sweep::Sweep;
use super::write::Writer;
use crate::engine::{Engine, RUN_BYTES, Unit, Usage};
use crate::error::{Error, ErrorKind, Result};
use crate::observer::Observer;
use crate::technique::Technique;

/// How often the thread that writes looks for finished scenarios, and for a request to stop.
const POLL: Duration = Duration::from_millis(20);
/// Finished scenarios wait for an earlier one for half a checkpoint, within these limits. Going on
/// without it leaves a gap, and so a small part.
const WAIT: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(5));

/// Simulates a [`Sweep`] into a folder. It does only the scenarios that the folder lacks, so a
/// second run resumes the first, or extends it if the sweep now has more scenarios or techniques.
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
    /// The rows that it has added, for those and for `techniques_added`.
    pub rows: u64,
    /// The chunks of their runs.
    pub chunks: u64,
    /// How many of their runs never finish.
    pub unfinished: u64,
    /// The time that it took.
    pub seconds: f64,
    /// How many of the scenarios have a best τ below 2, 3 and 4.
    pub best_tau_below_2_3_4: [u64; 3],
    /// The shard's scenarios that the folder had already.
    pub scenarios_kept: u64,
    /// The techniques that it has added to the scenarios that were there.
    pub techniques_added: Vec<Technique>,
    /// The scenarios that the folder still lacks, which are other shards'.
    pub scenarios_missing: u64,
    /// Where the engine has run its simulations.
    #[serde(flatten)]
    pub usage: Usage,
}

impl Summary {
    fn add(&mut self, t_ideal: f64, outcomes: &[Measures]) {
        let best_s = outcomes.iter().map(|it| it.t_par).fold(f64::INFINITY, f64::min);
        for (count, limit) in self.best_tau_below_2_3_4.iter_mut().zip([2.0, 3.0, 4.0]) {
            *count += u64::from(best_s / t_ideal < limit);
        }
        self.scenarios += 1;
        self.rows += outcomes.len() as u64;
        self.unfinished += outcomes.iter().filter(|it| !it.t_par.is_finite()).count() as u64;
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
        let resumed = stored.as_ref().map(|manifest| manifest.with_own_techniques(sweep.clone()));
        let (sweep, mut added) = (resumed.as_ref().unwrap_or(sweep), Summary::default());
        if let Some(addition) = stored.and_then(|it| Addition::of(sweep, &it, out)) {
            added = addition.carry_out(shard, observer, |sweep, out, force, spans| {
                Runner { sweep, out, force, ..*self }.fill(engine, Some(spans))
            })?;
            added.techniques_added = addition.new.techniques;
        }
        let summary = Runner { sweep, ..*self }.fill(engine, None)?;
        Ok(Summary {
            rows: added.rows + summary.rows,
            chunks: added.chunks + summary.chunks,
            unfinished: added.unfinished + summary.unfinished,
            seconds: started.elapsed().as_secs_f64(),
            techniques_added: added.techniques_added,
            usage: Usage {
                runs_checked: added.usage.runs_checked + summary.usage.runs_checked,
                ..summary.usage
            },
            ..summary
        })
    }

    /// Simulates the scenarios that the folder lacks, or `only` those among some spans.
    fn fill(&self, engine: &mut Engine, only: Option<&[Span]>) -> Result<Summary> {
        let Self { sweep, out, shard, force, observer, .. } = *self;
        let writer = &Writer::open(out, sweep, (shard, only), force, observer)?;
        // The simulation waits if the disk is two parts behind.
        let capacity = writer.total().min(2 * part_scenarios(sweep) as u64) as usize;
        let ((sender, receiver), gpus) =
            (mpsc::sync_channel(capacity), engine.log.gpus_used.clone());
        let result = std::thread::scope(|scope| {
            let save = || self.save(writer, receiver, &gpus);
            let saver = std::thread::Builder::new().spawn_scoped(scope, save);
            let saver =
                saver.map_err(|it| Error::failure(format!("cannot start a thread: {it}")))?;
            let simulated = self.simulate(writer, engine, sender);
            saver.thread().unpark();
            // If the saving has failed, its error is why the simulation stopped.
            Ok((saver.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?, simulated?))
        });
        let (runs_checked, summary) = result.inspect_err(|_: &Error| writer.abandon())?;
        let folder = writer.close()?;
        Ok(Summary {
            scenarios_kept: scenarios_in(shard.spans(sweep.scenarios)) - summary.scenarios,
            scenarios_missing: folder.manifest.scenarios - folder.scenarios(),
            usage: Usage { runs_checked, ..engine.usage() },
            ..summary
        })
    }

    fn simulate(
        &self,
        writer: &Writer,
        engine: &mut Engine,
        finished: SyncSender<Finished>,
    ) -> Result<Summary> {
        let (&Sweep { ref techniques, extras, .. }, total) = (writer.sweep, writer.total());
        let runs_each = techniques.len() as u64 * (1 + u64::from(extras.flexibility.is_some()));
        let unit = |Bundle { scenarios, bytes, draw, .. }| {
            let bytes = bytes + RUN_BYTES * scenarios * runs_each;
            Unit::new(bytes, move || Ok(into_runs(draw()?, techniques, extras)))
        };
        let units = writer.sweep.bundles(writer.todo.clone()).map(|bundle| bundle.map(unit));
        let (mut summary, wait) = (Summary::default(), (self.checkpoint / 2).clamp(WAIT.0, WAIT.1));
        let runs = total * runs_each;
        self.observer.begin("simulating", total);
        engine.stream_with_patience(runs, wait, units, |records, outcomes| {
            self.observer.advance(records.len() as u64);
            for (record, measures) in finish(records, &outcomes, techniques.len()) {
                summary.add(record.stats.t_ideal, &measures);
                let sent = finished.send((record, measures));
                sent.map_err(|_| Error::failure("the parts are no longer being written"))?;
            }
            Ok(())
        })?;
        Ok(summary)
    }

    /// Writes parts as they fill, at checkpoints, and at the end, even after a failure. It uses none
    /// of the engine's threads, which may all be in long runs. Returns the number of runs checked.
    fn save(
        &self,
        writer: &Writer,
        finished: Receiver<Finished>,
        gpus: &Mutex<BTreeSet<String>>,
    ) -> Result<u64> {
        let (full, total) = (part_scenarios(writer.sweep), writer.total());
        let (mut rows, mut since, mut done, mut checked) = (Rows::default(), Instant::now(), 0, 0);
        let mut commit = |rows: &mut Rows| {
            let gpus = gpus.lock().expect("no thread panics with the lock").clone();
            writer.commit(&std::mem::take(rows), gpus).map(|runs| checked += runs)
        };
        loop {
            let (stops, mut drained) = (self.observer.should_stop(), None);
            // At most the channel's capacity, so that a fast simulation cannot put off a stop.
            let next = || finished.try_recv().map_err(|why| drained = Some(why)).ok();
            for scenario in std::iter::from_fn(next).take(2 * full) {
                let follows = rows.span().is_none_or(|span| span.end == scenario.0.ids.scenario);
                if !follows || rows.records.len() == full {
                    since = Instant::now();
                    commit(&mut rows)?;
                }
                rows.push(scenario);
                done += 1;
            }
            let is_last = drained == Some(TryRecvError::Disconnected);
            if stops || is_last || since.elapsed() >= self.checkpoint {
                since = Instant::now();
                commit(&mut rows)?;
            }
            if stops && done < total {
                writer.abandon();
                let what = format!("stopped after {done} of {total} scenarios, which are saved");
                let why = Error::new(ErrorKind::Interrupted, format!("{what}; {}", writer.resume));
                self.observer.stopped(&why);
                return Err(why);
            } else if is_last {
                return Ok(checked);
            } else if drained.is_some() {
                std::thread::park_timeout(POLL);
            }
        }
    }
}

//! One run, reduced to what a picture can show, in memory that does not grow with its chunks.

use super::draws::Study;
use super::priced::Priced;
use crate::engine::cpu::Chunk;
use crate::engine::{Engine, Outcome, Run};
use crate::error::Result;
use crate::scenario::Scenario;
use crate::technique::Technique;
use crate::technique::openmp::Runtime;

/// The run's time is cut into this many slices.
pub(crate) const SLICES: usize = 240;
/// The most workers that get a row of their own.
const ROWS: usize = 40;

/// One run, with its time cut into equal slices.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Timeline {
    /// The time that the run takes, in seconds; infinite if it never finishes.
    pub t_par: f64,
    /// The time that the slices cover: T_par, or else until the last chunk has ended or is lost.
    pub span_s: f64,
    /// The number of its chunks.
    pub chunks: u32,
    /// For each slice, the smallest and largest chunk that starts in it.
    pub sizes: Vec<Option<(u32, u32)>>,
    /// For each slice, the share of workers that are computing.
    pub busy: Vec<f64>,
    /// Every worker, or 40 that are evenly spaced from the first to finish to the last.
    pub rows: Vec<Row>,
}

/// One worker's part of a [`Timeline`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Row {
    /// Its index, from 0.
    pub worker: usize,
    /// The start and end of its chunks, in seconds. Those that are shorter than a slice are merged.
    pub bars: Vec<(f64, f64)>,
    /// The same for the copies that it got, until they end, it fails or the run has finished.
    pub copies: Vec<(f64, f64)>,
    /// The chunk that it lost, from its start to the failure.
    pub lost: Option<(f64, f64)>,
    /// When it fails, if that is within the span.
    pub fails_s: Option<f64>,
    /// Its mean availability in each slice.
    pub availability: Vec<f64>,
}

/// The part of a chunk that lies before its worker's failure and within the span, if any does.
pub(crate) fn lived(scenario: &Scenario, chunk: Chunk, span_s: f64) -> Option<(f64, f64)> {
    let limit_s = span_s.min(scenario.failure_s(chunk.worker));
    (chunk.start_s <= limit_s).then(|| (chunk.start_s, chunk.end_s.min(limit_s)))
}

/// T_par, or for an unfinished run the time by which each chunk has ended or is lost.
pub(crate) fn span_s(
    engine: &mut Engine,
    scenario: &Scenario,
    technique: Technique,
    outcome: &Outcome,
) -> Result<f64> {
    if outcome.is_finished() {
        return Ok(outcome.t_par);
    }
    let mut last_s = 0f64;
    let mut note = |it: Chunk| last_s = last_s.max(it.end_s.min(scenario.failure_s(it.worker)));
    engine.replay(scenario, technique, outcome, &mut note)?;
    Ok(last_s)
}

impl Study {
    /// The run of a technique on the first draw.
    pub fn timeline(&self, engine: &mut Engine, technique: Technique) -> Result<Timeline> {
        self.timeline_under(engine, technique, None)
    }

    /// The same at the costs of a runtime.
    pub(crate) fn timeline_under(
        &self,
        engine: &mut Engine,
        technique: Technique,
        runtime: Option<Runtime>,
    ) -> Result<Timeline> {
        let first = self.draw(0)?;
        let priced = runtime.map(|it| Priced::under(it, technique, &first).scenario(&first));
        let scenario = priced.as_ref().unwrap_or(&first);
        let outcome = &engine.run(&[Run::new(scenario, technique)])?[0];
        let span_s = span_s(engine, scenario, technique, outcome)?;
        let (workers, slice_s) = (scenario.workers() as usize, span_s / SLICES as f64);
        let slice = |time_s: f64| ((time_s / slice_s) as usize).min(SLICES - 1);
        let (mut sizes, mut ends_s) = (vec![None; SLICES], vec![0.0; workers]);
        // A chunk covers whole slices, counted through their differences, less a part at each end.
        let (mut whole, mut busy) = ([0.0; SLICES + 1], vec![0.0; SLICES]);
        engine.replay(scenario, technique, outcome, &mut |chunk| {
            let (Chunk { worker, tasks, .. }, Some((start_s, end_s))) =
                (chunk, lived(scenario, chunk, span_s))
            else {
                return;
            };
            let (first, last) = (slice(start_s), slice(end_s));
            let (low, high) = sizes[first].unwrap_or((tasks, tasks));
            if !chunk.is_copy() {
                sizes[first] = Some((low.min(tasks), high.max(tasks)));
            }
            ends_s[worker] = end_s;
            whole[first] += 1.0;
            whole[last] -= 1.0;
            busy[first] -= start_s / slice_s - first as f64;
            busy[last] += end_s / slice_s - last as f64;
        })?;
        let mut covering = 0.0;
        for (busy, change) in busy.iter_mut().zip(whole) {
            covering += change;
            *busy = (*busy + covering) / workers as f64;
        }

        let mut shown: Vec<usize> = (0..workers).collect();
        if workers > ROWS {
            shown.sort_by(|&a, &b| f64::total_cmp(&ends_s[a], &ends_s[b]));
            shown = (0..ROWS).map(|row| shown[row * (workers - 1) / (ROWS - 1)]).collect();
        }
        let row = |&worker: &usize| {
            let done_by = |slice| scenario.platform.capacity(worker, slice as f64 * slice_s).0;
            let peak_flop = scenario.platform.speeds()[worker] * slice_s;
            let shares = (0..SLICES).map(|it| (done_by(it + 1) - done_by(it)) / peak_flop);
            let fails_s = Some(scenario.failure_s(worker)).filter(|&it| it <= span_s);
            let (bars, copies, availability) = (Vec::new(), Vec::new(), shares.collect());
            Row { worker, bars, copies, lost: None, fails_s, availability }
        };
        let mut rows: Vec<Row> = shown.iter().map(row).collect();
        let mut row_of = vec![u8::MAX; workers];
        (0..).zip(shown).for_each(|(row, worker)| row_of[worker] = row);
        engine.replay(scenario, technique, outcome, &mut |chunk| {
            let row = rows.get_mut(usize::from(row_of[chunk.worker]));
            let Some((row, bar)) = row.zip(lived(scenario, chunk, span_s)) else { return };
            if !chunk.is_copy() && row.fails_s.is_some_and(|it| it < chunk.end_s) {
                row.lost = Some(bar);
                return;
            }
            let bars = if chunk.is_copy() { &mut row.copies } else { &mut row.bars };
            match bars.last_mut() {
                Some(last) if bar.1 - last.0 < slice_s => last.1 = bar.1,
                _ => bars.push(bar),
            }
        })?;
        Ok(Timeline { t_par: outcome.t_par, span_s, chunks: outcome.chunks, sizes, busy, rows })
    }
}

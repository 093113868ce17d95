//! What the times of a step's chunks show of the workers, and of the cost of a request.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::{Result, refuse};
use crate::scenario::limits;

/// Workers count as unequal if their mean times vary this many times more than noise explains.
const SIGNIFICANT: f64 = 2.5;
/// The rounds in which the workers' speeds and the level of the costs are fitted in turn.
const ROUNDS: usize = 3;

/// One chunk of a loop, as a runtime can time it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ChunkTime {
    /// The worker that ran it, counted from 0.
    pub worker: u32,
    /// Its tasks, counted from 0.
    pub tasks: Range<u32>,
    /// When its first task started and when its last one ended, in seconds from the loop's start.
    pub seconds: Range<f64>,
}

impl ChunkTime {
    /// The fields in their order.
    pub fn new(worker: u32, tasks: Range<u32>, seconds: Range<f64>) -> Self {
        Self { worker, tasks, seconds }
    }

    /// A coarse clock can read 0, which has no logarithm.
    pub(super) fn duration_s(&self) -> f64 {
        (self.seconds.end - self.seconds.start).max(1e-12)
    }
}

/// The chunks in the order of their tasks. They must have each task once.
pub(super) fn in_order(chunks: &[ChunkTime], workers: u32) -> Result<Vec<&ChunkTime>> {
    let mut sorted = Vec::from_iter(chunks.iter().filter(|it| it.tasks.start != it.tasks.end));
    sorted.sort_by_key(|it| it.tasks.start);
    let mut next = 0;
    for ChunkTime { worker, tasks, seconds } in &sorted {
        if *worker >= workers {
            refuse!("a chunk ran on worker {worker}; count the {workers} workers from 0");
        } else if tasks.start != next || tasks.is_empty() {
            refuse!("the chunk after {next} tasks has the tasks {tasks:?}; report each task once");
        } else if !(0.0 <= seconds.start
            && seconds.start <= seconds.end
            && seconds.end <= limits::TIME.most)
        {
            refuse!("a chunk ran for the seconds {seconds:?}; count them from the loop's start");
        }
        next = tasks.end;
    }
    limits::tasks(next.into()).map(|_| sorted)
}

/// The workers as one step shows them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Workers {
    /// Their mean is 1.
    pub speeds: Vec<f64>,
    pub overhead_s: f64,
    pub delay_s: f64,
    /// Only a runtime that times its requests tells this from the rest.
    #[serde(skip)]
    pub chunk_overhead_s: f64,
}

impl Workers {
    /// `chunks` are [`in_order`]. If they were dealt, a worker did not ask for each.
    pub fn fit(chunks: &[&ChunkTime], workers: u32, were_dealt: bool) -> Self {
        let mut by_start = chunks.to_vec();
        by_start.sort_by(|a, b| a.seconds.start.total_cmp(&b.seconds.start));
        let (mut ends_s, mut firsts_s, mut waits_s) =
            (vec![None; workers as usize], Vec::new(), Vec::new());
        for ChunkTime { worker, seconds, .. } in by_start {
            match ends_s[*worker as usize].replace(seconds.end) {
                None => firsts_s.push(seconds.start),
                Some(end_s) => waits_s.push(f64::max(seconds.start - end_s, 0.0)),
            }
        }
        // A request that meets no queue takes the overhead and two messages. The first requests all
        // come at once, so their chunks start an overhead apart.
        let wait_s = quantile(waits_s, 0.25).filter(|_| !were_dealt);
        let request_s = wait_s.map_or(firsts_s[0], |it| it.min(firsts_s[0]));
        let spacings_s = firsts_s.windows(2).map(|it| it[1] - it[0]).collect();
        let overhead_s = quantile(spacings_s, 0.5).map_or(request_s, |it| it.min(request_s));
        Self {
            speeds: speeds(chunks, workers as usize),
            overhead_s,
            delay_s: (request_s - overhead_s) / 2.0,
            chunk_overhead_s: 0.0,
        }
    }
}

fn quantile(mut values: Vec<f64>, share: f64) -> Option<f64> {
    let at = (share * values.len().checked_sub(1)? as f64) as usize;
    Some(*values.select_nth_unstable_by(at, f64::total_cmp).1)
}

/// A worker is slow if its chunks take longer for each task than the chunks around them. With one chunk
/// each, a slow worker cannot be told from costly tasks, and the workers count as equal.
fn speeds(chunks: &[&ChunkTime], workers: usize) -> Vec<f64> {
    let logs = chunks.iter().map(|it| libm::log(it.duration_s() / it.tasks.len() as f64));
    let runs = Vec::from_iter(chunks.iter().map(|it| it.worker as usize).zip(logs));
    let (mut counts, mut slowness) = (vec![0.0; workers], vec![0.0; workers]);
    runs.iter().for_each(|it| counts[it.0] += 1.0);
    let active = counts.iter().filter(|&&it| it > 0.0).count();
    if active < 2 || runs.len() < 2 * active {
        return vec![1.0; workers];
    }
    let (window, mut noise) = (workers.max(4).min(runs.len()), 0.0);
    for _ in 0..ROUNDS {
        let mut sums = vec![0.0];
        runs.iter()
            .for_each(|&(worker, log)| sums.push(sums[sums.len() - 1] + log - slowness[worker]));
        let above_level = |at: usize| {
            let from = at.saturating_sub(window / 2).min(runs.len() - window);
            (runs[at].0, runs[at].1 - (sums[from + window] - sums[from]) / window as f64)
        };
        slowness.fill(0.0);
        (0..runs.len())
            .map(above_level)
            .for_each(|(worker, it)| slowness[worker] += it / counts[worker]);
        let squares =
            (0..runs.len()).map(above_level).map(|(worker, it)| (it - slowness[worker]).powi(2));
        noise = squares.sum::<f64>() / (runs.len() - active) as f64 + 1e-12;
    }
    // An analysis of variance, and then each worker is shrunk toward the mean by its share of noise.
    let total = runs.len() as f64;
    let mean = slowness.iter().zip(&counts).map(|(it, count)| it * count).sum::<f64>() / total;
    let between = slowness.iter().zip(&counts).map(|(it, count)| count * (it - mean).powi(2));
    let between = between.sum::<f64>() / (active - 1) as f64;
    if between < SIGNIFICANT * noise {
        return vec![1.0; workers];
    }
    let variance = (between - noise) * active as f64 / total;
    let speed = |(it, count): (&f64, &f64)| {
        libm::exp((mean - it) * count * variance / (count * variance + noise))
    };
    let speeds = Vec::from_iter(slowness.iter().zip(&counts).map(speed));
    let scale = workers as f64 / speeds.iter().sum::<f64>();
    speeds.into_iter().map(|it| it * scale).collect()
}

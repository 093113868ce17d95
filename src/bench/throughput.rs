//! Chunks and runs per second, by engine, technique, number of workers and size of the batch.

use serde::Serialize;

use super::{Rig, TECHNIQUES, VARYING, batch, chunks, timed};
use crate::Technique;
use crate::engine::{Backend, Engine};
use crate::error::Result;

pub(crate) const WORKERS: [u32; 4] = [16, 256, 2048, 8192];
pub(crate) const BATCHES: [usize; 6] = [1, 10, 100, 1000, 10_000, 100_000];
pub(crate) const ENGINES: [&str; 4] = ["one core", "all cores", "GPU", "both"];

#[derive(Debug, Serialize)]
pub(crate) struct Point {
    pub engine: &'static str,
    pub technique: Technique,
    pub workers: u32,
    pub batch: usize,
    pub chunks_per_s: f64,
    pub runs_per_s: f64,
}

/// Batches grow until the next one would take more than about `patience_s`.
pub(crate) fn measure(
    rig: &Rig,
    patience_s: f64,
    mut progress: impl FnMut(),
) -> Result<Vec<Point>> {
    let mut engines = vec![Engine::with_threads(Backend::Cpu, 1)?, rig.cpu()?];
    if !rig.adapters.is_empty() {
        engines.extend([rig.with_gpus(Backend::Gpu)?, rig.with_gpus(Backend::Auto)?]);
    }
    let software = rig.adapters.iter().any(|it| it.gpu.software);
    let mut points = Vec::new();
    for workers in WORKERS {
        let scenarios = rig.scenarios(workers, VARYING)?;
        for technique in TECHNIQUES {
            let technique = technique.parse()?;
            for (at, engine) in engines.iter_mut().enumerate() {
                let mut last_s = 0.0;
                for size in BATCHES {
                    let (outcomes, seconds) = timed(engine, &batch(&scenarios, technique, size))?;
                    let (chunks_per_s, runs_per_s) =
                        (chunks(&outcomes) / seconds, size as f64 / seconds);
                    points.push(Point {
                        engine: ENGINES[at],
                        technique,
                        workers,
                        batch: size,
                        chunks_per_s,
                        runs_per_s,
                    });
                    // Until a hardware GPU is full, ten times the runs take no longer.
                    let filling = at >= 2 && !software && (size == 1 || seconds < 3.0 * last_s);
                    if seconds * if filling { 1.0 } else { 10.0 } > patience_s {
                        break;
                    }
                    last_s = seconds;
                }
            }
            progress();
        }
    }
    Ok(points)
}

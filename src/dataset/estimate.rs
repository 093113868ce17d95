//! What a sweep will cost, from a sample of its scenarios.

use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde::Serialize;

use super::encode::{Measures, Record, Rows};
use super::run::part_scenarios;
use super::{Drawn, Shard, Span, Sweep};
use crate::engine::{Outcome, unit_on_cpu};
use crate::error::Result;
use crate::scenario::random::shuffle;

const PATIENCE: Duration = Duration::from_secs(3);
const MOST_STRETCHES: u64 = 512;

#[derive(Debug, Serialize)]
pub(crate) struct Estimate {
    pub scenarios: u64,
    pub rows: u64,
    pub chunks: u64,
    /// On this machine's CPU threads, and on one of them.
    pub seconds: f64,
    pub core_seconds: f64,
    pub bytes: u64,
    pub scenarios_sampled: u64,
}

struct Sample {
    seconds: f64,
    rows: Vec<(Record, Vec<Outcome>)>,
}

/// Short stretches that are spread over all the scenarios, in a random order.
fn stretches(sweep: &Sweep) -> Vec<Span> {
    let length = if sweep.scenarios >= 1024 { 16 } else { 1 };
    let all = sweep.scenarios / length;
    let count = all.min(MOST_STRETCHES);
    let starts = (0..count).map(|at| at * all / count * length);
    let mut spans: Vec<Span> = starts.map(|start| start..start + length).collect();
    shuffle(&mut sweep.seed.of("estimate").generator(), &mut spans);
    spans
}

fn sample(sweep: &Sweep, span: Span) -> Result<Sample> {
    let (started, mut rows) = (Instant::now(), Vec::new());
    for bundle in sweep.bundles(Some(span)) {
        let (records, runs) = Drawn::into_runs((bundle?.draw)()?, &sweep.techniques);
        let outcomes = unit_on_cpu(runs);
        let by_scenario = outcomes.chunks(sweep.techniques.len()).map(<[Outcome]>::to_vec);
        rows.extend(records.into_iter().zip(by_scenario));
    }
    Ok(Sample { seconds: started.elapsed().as_secs_f64(), rows })
}

pub(crate) fn estimate(sweep: &Sweep, shard: Shard) -> Result<Estimate> {
    let started = Instant::now();
    let in_time = stretches(sweep)
        .into_iter()
        .enumerate()
        .take_while(|it| it.0 == 0 || started.elapsed() < PATIENCE);
    let samples: Vec<Sample> =
        in_time.par_bridge().map(|it| sample(sweep, it.1)).collect::<Result<_>>()?;
    let (mut rows, seconds) = (Rows::new(sweep), samples.iter().map(|it| it.seconds).sum::<f64>());
    let empty_bytes = rows.encode()?.len();
    for (record, outcomes) in samples.into_iter().flat_map(|it| it.rows) {
        rows.records.push(record);
        rows.outcomes.extend(outcomes.iter().map(Measures::of));
    }
    let encoding = Instant::now();
    let bytes = rows.encode()?.len() - empty_bytes;
    let scenarios: u64 = shard.spans(sweep.scenarios).map(|span| span.end - span.start).sum();
    let scale = scenarios as f64 / rows.records.len() as f64;
    let core_seconds = scale * (seconds + encoding.elapsed().as_secs_f64());
    let parts = scenarios.div_ceil(part_scenarios(sweep) as u64);
    Ok(Estimate {
        scenarios,
        rows: scenarios * sweep.techniques.len() as u64,
        chunks: (scale * rows.outcomes.iter().map(|it| f64::from(it.chunks)).sum::<f64>()) as u64,
        seconds: core_seconds / rayon::current_num_threads() as f64,
        core_seconds,
        bytes: (scale * bytes as f64) as u64 + parts * empty_bytes as u64,
        scenarios_sampled: rows.records.len() as u64,
    })
}

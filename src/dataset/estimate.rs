//! What a sweep will cost, from a sample of its scenarios.

use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde::Serialize;

use super::drawn::{Measures, Record, Span, finish, into_runs, scenarios_in};
use super::encode::{Rows, part_scenarios};
use super::shard::Shard;
use super::sweep::Sweep;
use crate::engine::unit_on_cpu;
use crate::error::Result;
use crate::scenario::random::shuffle;

/// The time for finding the sizes of stretches of scenarios, and for simulating a sample of them.
const SURVEY_TIME: Duration = Duration::from_millis(500);
const SAMPLE_TIME: Duration = Duration::from_secs(3);
const MOST_SURVEYED: u64 = 1 << 15;
const MOST_SAMPLED: usize = 512;
/// A few long loops make much of the work, so the stretches are sampled by size, in so many strata.
const STRATA: usize = 16;
/// Passing work between threads and writing take this long, beside the runs themselves. That was
/// measured on sweeps of `broad` that were sampled whole.
const WITH_HANDLING: f64 = 1.07;

/// What a sweep will take, scaled up from a sample of its scenarios.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The exact number of scenarios.
    pub scenarios: u64,
    /// The exact number of rows.
    pub rows: u64,
    /// The chunks of all runs.
    pub chunks: u64,
    /// The time on the threads of rayon's pool.
    pub seconds: f64,
    /// The time on one core.
    pub core_seconds: f64,
    /// The size on disk.
    pub bytes: u64,
    /// The size of the sample.
    pub scenarios_sampled: u64,
}

struct Stretch {
    span: Span,
    /// Roughly in proportion to its work.
    size: f64,
}

struct Sample {
    stratum: usize,
    size: f64,
    seconds: f64,
    rows: Vec<(Record, Vec<Measures>)>,
}

impl Sample {
    fn chunks(&self) -> f64 {
        self.rows.iter().flat_map(|row| &row.1).map(|outcome| f64::from(outcome.chunks)).sum()
    }
}

/// Short stretches that are spread over all the scenarios, in a random order.
fn stretches(sweep: &Sweep) -> Vec<Span> {
    let length = if sweep.scenarios >= 1024 { 16 } else { 1 };
    let all = sweep.scenarios / length;
    let count = all.min(MOST_SURVEYED);
    let starts = (0..count).map(|at| at * all / count * length);
    let mut spans: Vec<Span> = starts.map(|start| start..start + length).collect();
    shuffle(&mut sweep.seed.of("estimate").generator(), &mut spans);
    spans
}

/// The stretches by size, cut into strata. Each stays in its random order.
fn strata(sweep: &Sweep, has_time: impl Fn() -> bool) -> Result<Vec<Vec<Stretch>>> {
    let mut surveyed = Vec::new();
    for span in stretches(sweep) {
        let sizes = sweep.bundles(Some(span.clone())).map(|bundle| Ok(bundle?.size as f64));
        surveyed.push(Stretch { size: sizes.sum::<Result<f64>>()?, span });
        if !has_time() {
            break;
        }
    }
    // Equal sums of roots give the large stretches narrow strata, without spending all time on them.
    let mut sizes: Vec<f64> = surveyed.iter().map(|it| it.size).collect();
    sizes.sort_by(f64::total_cmp);
    let roots = sizes.iter().scan(0.0, |sum, size| {
        *sum += size.sqrt();
        Some(*sum)
    });
    let roots: Vec<f64> = roots.collect();
    let mut strata: Vec<Vec<Stretch>> = (0..STRATA).map(|_| Vec::new()).collect();
    for stretch in surveyed {
        let share = roots[sizes.partition_point(|&it| it < stretch.size)] / roots[roots.len() - 1];
        strata[((share * STRATA as f64) as usize).min(STRATA - 1)].push(stretch);
    }
    Ok(strata)
}

fn sample(sweep: &Sweep, stratum: usize, stretch: &Stretch) -> Result<Sample> {
    let (started, mut rows) = (Instant::now(), Vec::new());
    for bundle in sweep.bundles(Some(stretch.span.clone())) {
        let (records, runs) = into_runs((bundle?.draw)()?, &sweep.techniques, sweep.extras);
        rows.extend(finish(records, &unit_on_cpu(runs)?, sweep.techniques.len()));
    }
    Ok(Sample { stratum, size: stretch.size, seconds: started.elapsed().as_secs_f64(), rows })
}

/// Samples each stratum once, and then all in proportion. `goes_on` is given the number so far.
fn samples(
    sweep: &Sweep,
    strata: &[Vec<Stretch>],
    goes_on: impl Fn(usize) -> bool + Send + Sync,
) -> Result<Vec<Sample>> {
    let mut all: Vec<_> =
        (0..STRATA).flat_map(|at| (0..strata[at].len()).map(move |turn| (at, turn))).collect();
    let share = |&(at, turn): &(usize, usize)| turn as f64 / strata[at].len() as f64;
    all.sort_by(|a, b| share(a).total_cmp(&share(b)));
    let taken = all.into_iter().take(MOST_SAMPLED).enumerate().take_while(|it| goes_on(it.0));
    taken.par_bridge().map(|(_, (at, turn))| sample(sweep, at, &strata[at][turn])).collect()
}

/// A measure's mean for a scenario. Within a stratum it is taken to grow with the size; a stratum
/// that there was no time for goes by the nearest.
fn mean(strata: &[Vec<Stretch>], samples: &[Sample], measure: impl Fn(&Sample) -> f64) -> f64 {
    let total = |(at, stratum): (usize, &Vec<Stretch>)| {
        let distance = samples.iter().map(|it| it.stratum.abs_diff(at)).min();
        let nearest = samples.iter().filter(|it| Some(it.stratum.abs_diff(at)) == distance);
        let per_size =
            nearest.clone().map(&measure).sum::<f64>() / nearest.map(|it| it.size).sum::<f64>();
        per_size * stratum.iter().map(|it| it.size).sum::<f64>()
    };
    let scenarios = scenarios_in(strata.iter().flatten().map(|it| it.span.clone()));
    strata.iter().enumerate().map(total).sum::<f64>() / scenarios as f64
}

impl Sweep {
    /// Estimates what a shard will take, by simulating a sample on the CPU for about three seconds.
    pub fn estimate(&self, shard: Shard) -> Result<Estimate> {
        let started = Instant::now();
        let strata = &strata(self, || started.elapsed() < SURVEY_TIME)?;
        let samples = samples(self, strata, |taken| taken == 0 || started.elapsed() < SAMPLE_TIME)?;
        let seconds_each = WITH_HANDLING * mean(strata, &samples, |it| it.seconds);
        let chunks_each = mean(strata, &samples, Sample::chunks);

        let mut rows = Rows::default();
        let empty_bytes = rows.encode(self)?.len();
        samples.into_iter().flat_map(|it| it.rows).for_each(|it| rows.push(it));
        let encoding = Instant::now();
        let bytes = rows.encode(self)?.len() - empty_bytes;
        let scenarios = scenarios_in(shard.spans(self.scenarios));
        let scale = scenarios as f64 / rows.records.len() as f64;
        let core_seconds =
            scenarios as f64 * seconds_each + scale * encoding.elapsed().as_secs_f64();
        let parts = scenarios.div_ceil(part_scenarios(self) as u64);
        Ok(Estimate {
            scenarios,
            rows: scenarios * self.techniques.len() as u64,
            chunks: (scenarios as f64 * chunks_each).round() as u64,
            seconds: core_seconds / rayon::current_num_threads() as f64,
            core_seconds,
            bytes: (scale * bytes as f64) as u64 + parts * empty_bytes as u64,
            scenarios_sampled: rows.records.len() as u64,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fifth_of_broad_foretells_its_chunks() {
        let sweep = Sweep::read("broad", 1, Some(4000)).unwrap();
        let strata = strata(&sweep, || true).unwrap();
        let real: f64 =
            samples(&sweep, &strata, |_| true).unwrap().iter().map(Sample::chunks).sum();
        let some = samples(&sweep, &strata, |taken| taken < 50).unwrap();
        let ratio = 4000.0 * mean(&strata, &some, Sample::chunks) / real;
        assert!((0.85..1.15).contains(&ratio), "{ratio}");
    }
}

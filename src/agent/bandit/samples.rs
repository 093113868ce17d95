//! How the techniques compare on random sample loops. This is all that the agent knows before its first
//! step, and it depends only on the techniques and the numbers of tasks and workers.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::agent::miniature::{StandIn, stand_ins};
use crate::engine::{Run, on_cpu};
use crate::error::Result;
use crate::scenario::random::{Generator, Seed, log_uniform, unit};
use crate::scenario::shape::Shape;
use crate::scenario::{Platform, Scenario, Workload, limits};
use crate::technique::Technique;

pub(super) const SAMPLES: usize = 256;
/// Larger loops are scaled down, so that the cost has a bound.
const MOST_WORKERS: u32 = 64;
const MOST_TASKS: u32 = 16384;
/// Requests cost more from sample to sample. This many of the last measure the sensitivity.
const COSTLIEST: usize = SAMPLES / 16;
/// Two times that differ by this share have a similarity of 0.
const DISSIMILAR: f32 = 0.08;

/// Each technique's gap in each sample.
#[derive(Default)]
pub(super) struct Samples {
    pub by_technique: Vec<[f32; SAMPLES]>,
    /// The same, sample after sample.
    pub by_sample: Vec<f32>,
    /// For each pair of techniques, from 0 to 1: how alike their times are.
    pub similarity: Vec<Vec<f32>>,
    /// Each technique's sensitivity to overhead: its mean gap where requests cost the most.
    pub sensitivity: Vec<f32>,
}

impl std::fmt::Debug for Samples {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Samples").finish_non_exhaustive()
    }
}

/// Costs that give each worker about 1 flop. `smoothing` shrinks the noise of a task that stands
/// for several.
fn workload(rng: &mut Generator, tasks: u32, workers: u32, smoothing: f64) -> Result<Workload> {
    let cv = if unit(rng) < 0.15 { 0.0 } else { smoothing * log_uniform(rng, 0.03, 2.5) };
    let spread = libm::log1p(cv * cv).sqrt();
    // The sum of three uniform numbers is close enough to normal.
    let mut noise = |_| libm::exp(spread * (2.0 * (unit(rng) + unit(rng) + unit(rng)) - 3.0));
    let mut costs: Vec<f64> = (0..tasks).map(&mut noise).collect();
    let ratio = log_uniform(rng, 1.1, 12.0);
    let shape = match unit(rng) {
        ..0.13 => Shape::Rising { ratio },
        ..0.26 => Shape::Falling { ratio },
        ..0.35 => Shape::Hump { ratio },
        ..0.45 => Shape::Blocks { ratio, count: log_uniform(rng, 4.0, 128.0) as u32 },
        _ => Shape::Flat,
    };
    shape.apply(Seed(ratio.to_bits()), &mut costs);
    let scale = f64::from(workers) / costs.iter().sum::<f64>();
    Workload::from_flop(costs.into_iter().map(|cost| cost * scale).collect())
}

/// Workers of at most 1 flop/s: equal, of two kinds, all different, or changing.
fn platform(rng: &mut Generator, workers: u32) -> Result<Platform> {
    let (speeds, low) = (vec![1.0; workers as usize], 0.1 + 0.8 * unit(rng));
    let (kind, slow_share, step_s) = (unit(rng), unit(rng), log_uniform(rng, 0.03, 1.0));
    let draw = |values: &mut [f64]| {
        values.fill_with(|| match unit(rng) {
            share if kind >= 0.15 => low + (1.0 - low) * share,
            share if share < slow_share => low,
            _ => 1.0,
        });
    };
    match kind {
        ..0.3 => Platform::fixed(speeds, draw),
        ..0.55 => Platform::stepped(speeds, step_s, 16, draw),
        _ => Platform::dedicated(speeds),
    }
}

/// [`Samples::by_sample`]
fn gaps(techniques: &[Technique], tasks: u32, workers: u32) -> Result<Vec<f32>> {
    let (tasks, workers) = (limits::tasks(tasks.into())?, limits::workers(workers.into())?);
    let few = workers.min(MOST_WORKERS);
    let theirs = (u64::from(tasks) * u64::from(few)).div_ceil(workers.into()) as u32;
    let small = theirs.min(MOST_TASKS);
    let scale = f64::from(small) / f64::from(theirs);
    let stand_ins = stand_ins(techniques, theirs, small, few)?;

    let mut by_sample = Vec::with_capacity(SAMPLES * techniques.len());
    for sample in 0..SAMPLES {
        let rng = &mut Seed(sample as u64).of("rehearsal").generator();
        let workload = workload(rng, small, few, scale.sqrt())?;
        let free = Scenario::new(workload, platform(rng, few)?, 0.0, 0.0)?;
        // A request from every worker takes this long, split between the master and the network.
        let round_s = 3e-5 * libm::pow(2e5, libm::pow((sample as f64 + 0.5) / SAMPLES as f64, 0.7));
        let masters = (2.0 * unit(rng) - 0.5).clamp(0.01, 1.0);
        let log_time = |&StandIn { technique, request: stretch, .. }| {
            let overhead_s = stretch * round_s * masters / f64::from(few);
            let delay_s = stretch * round_s * (1.0 - masters) / 2.0;
            // AWF converges to the weights that WF is given, unless the workers' rates change.
            let taught = if free.platform.varies() { technique } else { technique.taught() };
            let run = Run::new(&Scenario { overhead_s, delay_s, ..free.clone() }, taught);
            on_cpu(run).ok().map(|outcome| libm::log(outcome.t_par))
        };
        // A formula that gives no number on a sample counts as the slowest there.
        let times: Vec<Option<f64>> = stand_ins.iter().map(log_time).collect();
        let worst = times.iter().flatten().copied().reduce(f64::max).unwrap_or(0.0);
        let times: Vec<f64> = times.into_iter().map(|time| time.unwrap_or(worst)).collect();
        let best = times.iter().copied().fold(f64::MAX, f64::min);
        by_sample.extend(times.iter().map(|time| (time - best) as f32));
    }
    Ok(by_sample)
}

/// Agents for the same loop that are alive at once share their samples.
pub(super) fn simulate_samples(
    techniques: &[Technique],
    tasks: u32,
    workers: u32,
) -> Result<Arc<Samples>> {
    type Key = (Vec<Technique>, u32, u32);
    static IN_USE: Mutex<Vec<(Key, Weak<Samples>)>> = Mutex::new(Vec::new());
    let key = (techniques.to_vec(), tasks, workers);
    let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
    in_use.retain(|it| it.1.strong_count() > 0);
    if let Some(samples) = in_use.iter().find(|it| it.0 == key).and_then(|it| it.1.upgrade()) {
        return Ok(samples);
    }
    let samples = Arc::new(tabulate(gaps(techniques, tasks, workers)?, techniques.len()));
    in_use.push((key, Arc::downgrade(&samples)));
    Ok(samples)
}

fn tabulate(by_sample: Vec<f32>, techniques: usize) -> Samples {
    let column = |at| std::array::from_fn(|sample| by_sample[sample * techniques + at]);
    let by_technique: Vec<_> = (0..techniques).map(column).collect();
    let row = |one| by_technique.iter().map(|other| similarity(one, other)).collect();
    let similarity = by_technique.iter().map(row).collect();
    let costliest =
        |gaps: &[f32; SAMPLES]| gaps[SAMPLES - COSTLIEST..].iter().sum::<f32>() / COSTLIEST as f32;
    Samples {
        similarity,
        sensitivity: by_technique.iter().map(costliest).collect(),
        by_technique,
        by_sample,
    }
}

fn similarity(one: &[f32; SAMPLES], other: &[f32; SAMPLES]) -> f32 {
    let close = one.iter().zip(other).map(|(a, b)| (1.0 - (a - b).abs() / DISSIMILAR).max(0.0));
    close.sum::<f32>() / SAMPLES as f32
}

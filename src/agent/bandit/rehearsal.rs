//! How the techniques compare on made-up loops. This is all that the agent knows before its first
//! step, and it depends only on the techniques and the numbers of tasks and workers.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::engine::on_cpu;
use crate::error::Result;
use crate::scenario::random::{Generator, Seed, log_uniform, unit};
use crate::scenario::shape::Shape;
use crate::scenario::{Platform, Scenario, Workload, limits};
use crate::technique::{Family, Technique};

pub(super) const CASES: usize = 256;
/// Larger loops are rehearsed in miniature, so that the cost has a bound.
const MOST_WORKERS: u32 = 64;
const MOST_TASKS: u32 = 16384;
/// Requests cost more from case to case, and the most in so many.
const DEAREST: usize = CASES / 16;
/// Two times that differ by this share have nothing in common.
const UNLIKE: f32 = 0.08;

/// The logarithm of each technique's time over the best one's, in each case.
#[derive(Default)]
pub(super) struct Cases {
    pub by_technique: Vec<[f32; CASES]>,
    /// The same, case after case.
    pub by_case: Vec<f32>,
    /// For each pair of techniques, from 0 to 1: how alike their times are.
    pub likeness: Vec<Vec<f32>>,
    /// How much each technique suffers from dear requests: its lag where they cost the most.
    pub appetite: Vec<f32>,
}

impl std::fmt::Debug for Cases {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Cases").finish_non_exhaustive()
    }
}

/// Costs that give each worker about 1 flop. `smoothing` shrinks the noise of a task that stands
/// for several.
fn workload(dice: &mut Generator, tasks: u32, workers: u32, smoothing: f64) -> Result<Workload> {
    let cv = if unit(dice) < 0.15 { 0.0 } else { smoothing * log_uniform(dice, 0.03, 2.5) };
    let spread = libm::log1p(cv * cv).sqrt();
    // The sum of three uniform numbers is close enough to normal.
    let mut noise = |_| libm::exp(spread * (2.0 * (unit(dice) + unit(dice) + unit(dice)) - 3.0));
    let mut costs: Vec<f64> = (0..tasks).map(&mut noise).collect();
    let ratio = log_uniform(dice, 1.1, 12.0);
    let shape = match unit(dice) {
        ..0.13 => Shape::Rising { ratio },
        ..0.26 => Shape::Falling { ratio },
        ..0.35 => Shape::Hump { ratio },
        ..0.45 => Shape::Blocks { ratio, count: log_uniform(dice, 4.0, 128.0) as u32 },
        _ => Shape::Flat,
    };
    shape.apply(Seed(ratio.to_bits()), &mut costs);
    let scale = f64::from(workers) / costs.iter().sum::<f64>();
    Workload::from_flop(costs.into_iter().map(|cost| cost * scale).collect())
}

/// Workers of at most 1 flop/s: equal, of two kinds, all different, or changing.
fn platform(dice: &mut Generator, workers: u32) -> Result<Platform> {
    let (speeds, low) = (vec![1.0; workers as usize], 0.1 + 0.8 * unit(dice));
    let (kind, slow_share, step_s) = (unit(dice), unit(dice), log_uniform(dice, 0.03, 1.0));
    let draw = |values: &mut [f64]| {
        values.fill_with(|| match unit(dice) {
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

/// [`Cases::by_case`]
fn lags(techniques: &[Technique], tasks: u32, workers: u32) -> Result<Vec<f32>> {
    let (tasks, workers) = (limits::tasks(tasks.into())?, limits::workers(workers.into())?);
    let few = workers.min(MOST_WORKERS);
    let theirs = (u64::from(tasks) * u64::from(few)).div_ceil(workers.into()) as u32;
    let small = theirs.min(MOST_TASKS);
    let scale = f64::from(small) / f64::from(theirs);

    // A miniature makes fewer requests, so each must cost more.
    let plain = |tasks| {
        let platform = Platform::dedicated(vec![1.0; few as usize])?;
        Scenario::new(Workload::constant(tasks, 1.0)?, platform, 0.0, 0.0)
    };
    let (full, miniature) = (plain(theirs)?, plain(small)?);
    let stand_in = |&technique: &Technique| {
        let (real, scaled) = (technique.plan(&full), technique.scaled(scale));
        let stretch =
            f64::from(real.expected_chunks) / f64::from(scaled.plan(&miniature).expected_chunks);
        (scaled, if real.family() == Family::Dealt { 1.0 } else { stretch })
    };
    let stand_ins: Vec<(Technique, f64)> = techniques.iter().map(stand_in).collect();

    let mut by_case = Vec::with_capacity(CASES * techniques.len());
    for case in 0..CASES {
        let dice = &mut Seed(case as u64).of("rehearsal").generator();
        let workload = workload(dice, small, few, scale.sqrt())?;
        let free = Scenario::new(workload, platform(dice, few)?, 0.0, 0.0)?;
        // A request from every worker takes so long, shared between the master and the network.
        let round_s = 3e-5 * libm::pow(2e5, libm::pow((case as f64 + 0.5) / CASES as f64, 0.7));
        let masters = (2.0 * unit(dice) - 0.5).clamp(0.01, 1.0);
        let log_time = |&(technique, stretch): &(Technique, f64)| {
            let overhead_s = stretch * round_s * masters / f64::from(few);
            let delay_s = stretch * round_s * (1.0 - masters) / 2.0;
            // AWF comes to the weights that WF is told, unless the workers' rates change.
            let taught = if free.platform.varies() { technique } else { technique.taught() };
            libm::log(on_cpu(&Scenario { overhead_s, delay_s, ..free.clone() }, taught).t_par)
        };
        let times: Vec<f64> = stand_ins.iter().map(log_time).collect();
        let best = times.iter().copied().fold(f64::MAX, f64::min);
        by_case.extend(times.iter().map(|time| (time - best) as f32));
    }
    Ok(by_case)
}

/// Agents for the same loop that are alive at once share one rehearsal.
pub(super) fn rehearse(techniques: &[Technique], tasks: u32, workers: u32) -> Result<Arc<Cases>> {
    type Key = (Vec<Technique>, u32, u32);
    static IN_USE: Mutex<Vec<(Key, Weak<Cases>)>> = Mutex::new(Vec::new());
    let key = (techniques.to_vec(), tasks, workers);
    let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
    in_use.retain(|it| it.1.strong_count() > 0);
    if let Some(cases) = in_use.iter().find(|it| it.0 == key).and_then(|it| it.1.upgrade()) {
        return Ok(cases);
    }
    let cases = Arc::new(tabulate(lags(techniques, tasks, workers)?, techniques.len()));
    in_use.push((key, Arc::downgrade(&cases)));
    Ok(cases)
}

fn tabulate(by_case: Vec<f32>, techniques: usize) -> Cases {
    let column = |at| std::array::from_fn(|case| by_case[case * techniques + at]);
    let by_technique: Vec<_> = (0..techniques).map(column).collect();
    let row = |one| by_technique.iter().map(|other| likeness(one, other)).collect();
    let likeness = by_technique.iter().map(row).collect();
    let dearest =
        |lags: &[f32; CASES]| lags[CASES - DEAREST..].iter().sum::<f32>() / DEAREST as f32;
    Cases { likeness, appetite: by_technique.iter().map(dearest).collect(), by_technique, by_case }
}

fn likeness(one: &[f32; CASES], other: &[f32; CASES]) -> f32 {
    let close = one.iter().zip(other).map(|(a, b)| (1.0 - (a - b).abs() / UNLIKE).max(0.0));
    close.sum::<f32>() / CASES as f32
}

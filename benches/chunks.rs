//! The CPU engine's time per chunk, for each technique, on one thread: for a run alone, and for
//! eight scenarios in lockstep.
//!
//! An iteration is one chunk, so criterion's `time` is the time per chunk.

use std::sync::Arc;
use std::time::Instant;

use criterion::{Criterion, criterion_group, criterion_main};
use loopcast::{Availability, Backend, Engine, Platform, Run, Scenario, Technique, Workload};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// Exponential costs, 512 tasks per worker, and availability uniform in [0.1, 1].
fn scenarios(workers: usize, steps: u32) -> Vec<Scenario> {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(1);
    let costs = (0..512 * workers).map(|_| -3e8 * (1.0 - generator.random::<f64>()).ln()).collect();
    let mut profile = || {
        let stamp = |step| (5.0 * f64::from(step), generator.random_range(0.1..1.0));
        Availability::cyclic(&(0..steps).map(stamp).collect::<Vec<_>>(), 500.0).unwrap()
    };
    let workload = Arc::new(Workload::from_flop(costs).unwrap());
    let scenario = |_| {
        let profiles: Vec<Availability> = (0..workers).map(|_| profile()).collect();
        let platform = Platform::new(&profiles.iter().map(|it| (1e9, it)).collect::<Vec<_>>());
        Scenario::new(workload.clone(), platform.unwrap(), 1e-4, 1.66e-5).unwrap()
    };
    (0..8).map(scenario).collect()
}

fn per_chunk(criterion: &mut Criterion) {
    let mut engine = Engine::with_threads(Backend::Cpu, 1).unwrap();
    let (fixed, varying) = (scenarios(256, 1), scenarios(256, 100));
    for (name, scenarios) in [
        ("fixed/alone", &fixed[..1]),
        ("fixed/lockstep", &fixed),
        ("varying/alone", &varying[..1]),
        ("varying/lockstep", &varying),
    ] {
        let mut group = criterion.benchmark_group(format!("chunk/P=256/{name}"));
        for technique in
            Technique::portfolio().into_iter().filter(|it| !it.to_string().contains(','))
        {
            let runs: Vec<Run> = scenarios.iter().map(|it| Run::new(it, technique)).collect();
            let per_call: u64 =
                engine.run(&runs).unwrap().iter().map(|it| u64::from(it.chunks)).sum();
            group.bench_function(technique.to_string(), |bencher| {
                bencher.iter_custom(|chunks| {
                    let (calls, started) = (chunks.div_ceil(per_call), Instant::now());
                    (0..calls).for_each(|_| drop(engine.run(&runs).unwrap()));
                    started.elapsed().mul_f64(chunks as f64 / (calls * per_call) as f64)
                });
            });
        }
        group.finish();
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(std::time::Duration::from_millis(100))
        .measurement_time(std::time::Duration::from_millis(500));
    targets = per_chunk
}
criterion_main!(benches);

//! The time of one decision and one update, for each agent, over the whole portfolio.

use criterion::{Criterion, criterion_group, criterion_main};
use loopcast::{Agent, ChunkTime, Technique};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const TABULAR: [&str; 5] =
    ["q-learning", "sarsa", "expected-sarsa", "qv-learning", "double-q-learning"];

fn per_step(criterion: &mut Criterion) {
    let all = Technique::portfolio();
    let mut agents = vec![("default".to_owned(), Agent::new(&all, 1 << 16, 64).unwrap())];
    // The published set-up, and the slowest policy.
    for name in
        TABULAR.iter().flat_map(|it| [it.to_string(), format!("{it}:reward=mix,policy=softmax")])
    {
        agents.push((name.clone(), Agent::tabular(&all, &name, 1).unwrap()));
    }
    for (name, mut agent) in agents {
        let (mut generator, mut step) = (Xoshiro256PlusPlus::seed_from_u64(1), 0);
        criterion.bench_function(&format!("step/{name}"), |bencher| {
            // Times are noisy, and change every 50 steps, so that the agent keeps making decisions.
            bencher.iter(|| {
                step += 1;
                let place = all.binary_search(&agent.pick()).unwrap();
                let slowdown = 1.0 + 0.03 * ((place + 7 * (step / 50)) % all.len()) as f64;
                agent.report(slowdown * generator.random_range(0.99..1.01)).unwrap();
            });
        });
    }
}

/// A loop of 2^16 tasks. The agent hears the same 1,024 chunks whatever it picks.
fn observing(criterion: &mut Criterion) {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(1);
    let (mut agent, mut ends_s) =
        (Agent::observer(&Technique::portfolio(), 1 << 16, 16).unwrap(), [1e-7; 16]);
    let chunk = |at: u32| {
        let (start_s, end_s) = (ends_s[at as usize % 16], &mut ends_s[at as usize % 16]);
        *end_s += generator.random_range(1e-4..1e-3);
        ChunkTime::new(at % 16, 64 * at..64 * (at + 1), start_s..*end_s)
    };
    let chunks = Vec::from_iter((0..1024).map(chunk));
    let seconds = ends_s.into_iter().fold(0.0, f64::max);
    criterion.bench_function("step/observer", |bencher| {
        bencher.iter(|| agent.report_chunks(seconds, &chunks).unwrap());
    });
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(20)
        .warm_up_time(std::time::Duration::from_millis(100))
        .measurement_time(std::time::Duration::from_millis(500));
    targets = per_step, observing
}
criterion_main!(benches);

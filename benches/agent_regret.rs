//! The default agent's regret on random applications: its total time over the oracle's, less 1.
//! `scripts/fit-agent` fits the agent's constants to this figure.
//!
//! ```sh
//! cargo bench --bench agent_regret -- SEED APPLICATIONS
//! ```

use loopcast::{Agent, Backend, Engine, Platform, Result, Run, Scenario, Technique, Workload};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Generator;

/// Tasks and workers. There are few sizes, since the agent simulates its sample loops for each.
const SIZES: [(u32, u32); 3] = [(256, 4), (1024, 32), (2048, 12)];
/// A step takes its time from one of this many draws of its phase.
const DRAWS: usize = 6;

fn log_uniform(rng: &mut Generator, low: f64, high: f64) -> f64 {
    rng.random_range(low.ln()..high.ln()).exp()
}

/// Each technique's time in each draw of a random phase. A worker has about 1 s of work.
fn phase(engine: &mut Engine, rng: &mut Generator, size: (u32, u32)) -> Result<Vec<Vec<f64>>> {
    let (tasks, workers) = (f64::from(size.0), f64::from(size.1));
    let noise = log_uniform(rng, 0.02, 1.5);
    let slope = if rng.random() { 0.0 } else { rng.random_range(-1.6..1.6) };
    let slowest = if rng.random() { 0.99 } else { rng.random_range(0.2..0.95) };
    let overhead_s = log_uniform(rng, 1e-4, 1.0) / workers;
    let delay_s = log_uniform(rng, 1e-5, 0.05);
    let speeds: Vec<f64> = (0..size.1).map(|_| rng.random_range(slowest..1.0)).collect();
    let mut draw = || {
        let cost = |task: u32| {
            let level = 1.0 + slope * (f64::from(task) / tasks - 0.5);
            level * rng.random_range(-noise..noise).exp() * workers / tasks
        };
        let workload = Workload::from_flop((0..size.0).map(cost).collect())?;
        let platform = Platform::dedicated(speeds.clone())?;
        let scenario = Scenario::new(workload, platform, overhead_s, delay_s)?;
        let runs = Vec::from_iter(Technique::portfolio().iter().map(|&it| Run::new(&scenario, it)));
        Ok(engine.run(&runs)?.iter().map(|outcome| outcome.t_par).collect())
    };
    (0..DRAWS).map(|_| draw()).collect()
}

/// The regret on an application of 1 to 3 phases, which follow each other and come round again.
fn regret(engine: &mut Engine, rng: &mut Generator, size: (u32, u32)) -> Result<f64> {
    let phases = (0..rng.random_range(1..=3)).map(|_| phase(engine, rng, size));
    let phases = phases.collect::<Result<Vec<_>>>()?;
    let (steps, steps_per_phase) =
        (log_uniform(rng, 100.0, 2000.0) as usize, log_uniform(rng, 20.0, 300.0) as usize);
    let (jitter, all) = (log_uniform(rng, 0.002, 0.05), Technique::portfolio());

    // A quarter of the agents have a rough prior, and half know the number of steps.
    let prior = Vec::from_iter(phases[0][0].iter().map(|it| it * rng.random_range(0.95..1.05)));
    let mut agent = match rng.random_ratio(1, 4) {
        true => Agent::with_prior(&all, size.0, size.1, &prior)?,
        false => Agent::new(&all, size.0, size.1)?,
    };
    agent.expect_steps(if rng.random() { steps as u64 } else { 0 });
    let (mut agent_s, mut oracle_s) = (0.0, 0.0);
    for step in 0..steps {
        let times_s = &phases[step / steps_per_phase % phases.len()][rng.random_range(0..DRAWS)];
        let pick = all.iter().position(|&it| it == agent.pick()).expect("it picks one of them");
        agent.report(times_s[pick] * (1.0 + rng.random_range(-jitter..jitter)))?;
        agent_s += times_s[pick];
        oracle_s += times_s.iter().copied().fold(f64::MAX, f64::min);
    }
    Ok(agent_s / oracle_s - 1.0)
}

fn main() -> Result<()> {
    let mut numbers = std::env::args().filter_map(|it| it.parse::<u64>().ok());
    let (seed, applications) = (numbers.next().unwrap_or(1), numbers.next().unwrap_or(300));
    let (mut engine, mut rng) = (Engine::new(Backend::Cpu)?, Generator::seed_from_u64(seed));
    // While these are alive, the other agents share their sample loops.
    let _alive = SIZES.map(|(tasks, workers)| Agent::new(&Technique::portfolio(), tasks, workers));
    let mut sum = 0.0;
    for size in SIZES.into_iter().cycle().take(applications as usize) {
        sum += regret(&mut engine, &mut rng, size)?;
    }
    println!("mean regret: {:.6}", sum / applications as f64);
    Ok(())
}

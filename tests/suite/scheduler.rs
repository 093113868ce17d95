//! Techniques that hand out the chunks of a real loop.

use std::ops::Range;

use loopcast::{Catalog, ErrorKind, Platform, Run, Scenario, Scheduler, Workload};
use proptest::prelude::*;

use crate::generate::Dice;
use crate::properties::seeded;
use crate::support::on_cpu;

/// Plays the master and the workers of one loop, and returns the chunks in hand-out order.
fn run_loop(scheduler: &mut Scheduler, scenario: &Scenario) -> Vec<Range<u32>> {
    let (delay_s, speeds) = (scenario.delay_s(), scenario.platform().speeds());
    // Each worker's next arrival, and the computing and waiting times that it brings.
    let mut requests = vec![(delay_s, 0.0, 0.0); speeds.len()];
    let (mut master_s, mut chunks) = (0.0_f64, Vec::new());
    loop {
        let earliest = requests.iter().enumerate().min_by(|a, b| a.1.0.total_cmp(&b.1.0));
        let (worker, &(arrival_s, computed_s, waited_s)) = earliest.unwrap();
        if arrival_s == f64::INFINITY {
            return chunks;
        }
        requests[worker].0 = f64::INFINITY;
        if let Some(chunk) = scheduler.next_chunk(worker, computed_s, waited_s).unwrap() {
            master_s = master_s.max(arrival_s) + scenario.overhead_s();
            let start_s = master_s + delay_s;
            let end_s = start_s + scenario.workload().flop(chunk.clone()) / speeds[worker];
            requests[worker] = (end_s + delay_s, end_s - start_s, start_s - arrival_s + delay_s);
            chunks.push(chunk);
        }
    }
}

fn on_speeds(tasks: u32, speeds: &[f64]) -> Scenario {
    let platform = Platform::dedicated(speeds.to_vec()).unwrap();
    Scenario::new(Workload::constant(tasks, 1.0).unwrap(), platform, 0.0, 0.0).unwrap()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn every_task_is_handed_out_once_in_the_engines_chunks(seed: u64, workers in 1..12_usize, tasks in 1..2000) {
        let mut dice = Dice::new(seed);
        let costs = (0..tasks).map(|_| dice.log(1e3, 1e6)).collect();
        let speeds = (0..workers).map(|_| dice.log(1e8, 1e9)).collect();
        let (workload, platform) = (Workload::from_flop(costs)?, Platform::dedicated(speeds)?);
        let scenario = Scenario::new(workload, platform, 1e-5, 1e-4)?;
        let mut catalog = Catalog::new();
        catalog.define("PACED", |_| |it| (f64::from(it.last_tasks) * 1e-2 / it.last_seconds) as u32)?;
        for name in catalog.techniques().flat_map(|it| [it.to_string(), format!("{it},7")]) {
            let technique = catalog.parse(&name)?;
            let mut chunks = run_loop(&mut Scheduler::new(technique, &scenario), &scenario);
            let mut sizes: Vec<u32> = chunks.iter().map(|it| it.end - it.start).collect();
            let mut simulated = on_cpu(&[Run::new(&scenario, technique).with_sizes()]).remove(0).sizes;
            // The engine does not hand these out one request at a time.
            if name.starts_with("STATIC") || name.starts_with("STEAL") {
                sizes.sort_unstable();
                simulated.sort_unstable();
            }
            prop_assert_eq!(sizes, simulated, "{}", name);
            chunks.sort_by_key(|chunk| chunk.start);
            prop_assert!(chunks.iter().cloned().flatten().eq(0..scenario.tasks()), "{}", name);
        }
    }
}

#[test]
fn static_blocks_belong_to_their_workers_whoever_asks_first() {
    let mut scheduler = Scheduler::new("STATIC,2".parse().unwrap(), &on_speeds(9, &[1.0; 3]));
    let chunks = [1, 1, 1, 0, 2].map(|worker| scheduler.next_chunk(worker, 0.0, 0.0).unwrap());
    assert_eq!(chunks, [Some(2..4), Some(8..9), None, Some(0..2), Some(4..6)]);
}

#[test]
fn awf_weights_the_next_loop_by_the_rates_of_the_last() {
    let scenario = on_speeds(800, &[3.0, 1.0]);
    let mut scheduler = Scheduler::new("AWF".parse().unwrap(), &scenario);
    assert_eq!(run_loop(&mut scheduler, &scenario)[..2], [0..200, 200..400]);
    scheduler.restart();
    assert_eq!(run_loop(&mut scheduler, &scenario)[..2], [0..300, 300..400]);
}

#[test]
fn a_worker_that_does_not_exist_or_a_time_that_is_none_is_refused() {
    let mut scheduler = Scheduler::new("AF".parse().unwrap(), &on_speeds(9, &[1.0; 3]));
    for (worker, seconds) in [(3, 0.0), (0, -1.0), (0, f64::NAN), (0, f64::INFINITY)] {
        let error = scheduler.next_chunk(worker, seconds, 0.0).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
    }
}

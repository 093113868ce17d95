//! The shaders give the CPU's bits.

use loopcast::{Engine, Platform, Recovery, Run, Scenario, Technique, Workload};

use crate::generate::Dice;
use crate::recovery::{all_techniques, failing};
use crate::support::{Desk, gpu, number, on_cpu};

fn assert_same_bits(engine: &mut Engine, runs: &[Run]) {
    let found = engine.run(runs).unwrap();
    assert_eq!((engine.usage().runs_gpu, engine.usage().runs_cpu), (runs.len() as u64, 0));
    for (at, (gpu, cpu)) in found.iter().zip(on_cpu(runs)).enumerate() {
        assert_eq!((gpu.t_par.to_bits(), gpu), (cpu.t_par.to_bits(), &cpu), "run {at}");
    }
}

#[test]
fn thousands_of_mixed_runs_in_one_batch() {
    let Some(mut engine) = gpu() else { return };
    let (mut dice, mut runs) = (Dice::new(11), Vec::new());
    for at in 0..160 {
        let workers =
            [1, 2, 1024, 1500].get(at / 2).copied().unwrap_or(dice.log(1.0, 1100.0) as usize);
        let scenario = dice.plain(workers, 30_000.0, at % 2 == 0).scenario();
        let others: Vec<Technique> = (0..8).map(|_| dice.technique()).collect();
        let batch =
            Technique::portfolio().into_iter().chain(others).map(|it| Run::new(&scenario, it));
        runs.extend(batch.map(|run| if at % 16 < 2 { run.with_sizes() } else { run }));
    }
    assert!(runs.len() >= 4096);
    assert_same_bits(&mut engine, &runs);
}

#[test]
fn failures_reissuing_and_energy() {
    let Some(mut engine) = gpu() else { return };
    let (mut dice, mut runs) = (Dice::new(12), Vec::new());
    let techniques = Vec::from_iter(
        all_techniques().into_iter().filter(|it| !it.to_string().starts_with("STEAL")),
    );
    for at in 0..90 {
        let workers = [1, 2, 700].get(at / 3).copied().unwrap_or(dice.log(1.0, 200.0) as usize);
        let plain = dice.plain(workers, 6000.0, at % 2 == 0);
        let (scenario, watts) = failing(&mut dice, &plain);
        let scenario =
            scenario.with_recovery(if at % 3 == 0 { Recovery::None } else { Recovery::Reissue });
        let scenario = if at % 5 < 2 { scenario.with_power(&watts).unwrap() } else { scenario };
        let others = Vec::from_iter((0..6).map(|_| dice.technique()));
        let batch = techniques.iter().chain(&others).map(|&it| Run::new(&scenario, it));
        runs.extend(
            batch.map(|run| if at % 7 == 0 { run.with_sizes().with_finish_spread() } else { run }),
        );
    }
    assert_same_bits(&mut engine, &runs);
}

#[test]
fn one_run_of_more_chunks_than_a_lane_may_loop() {
    let Some(mut engine) = gpu() else { return };
    let workload = Workload::from_flop((0..70_000).map(|task| f64::from(1 + task % 97)).collect());
    let platform = Platform::dedicated(vec![1e3, 2e3, 7e2]);
    let scenario = Scenario::new(workload.unwrap(), platform.unwrap(), 1e-4, 1e-5).unwrap();
    assert_same_bits(&mut engine, &[Run::new(&scenario, "SS".parse().unwrap())]);
}

#[test]
fn the_extremes_of_the_limits() {
    let Some(mut engine) = gpu() else { return };
    let mut runs = Vec::new();
    for (speeds, time_s) in [([1e-3, 1e27], 0.0), ([1e27, 1e27], 1e-18), ([1e-3, 1e-3], 1e12)] {
        let wild = [1e-30, 3e-30, 0.0, 1.0, 1e30].iter().flat_map(|&cost| [cost; 30]).collect();
        for workload in [Workload::from_flop(wild), Workload::constant(99, 1e-30)] {
            let platform = Platform::dedicated(speeds.to_vec()).unwrap();
            let scenario = Scenario::new(workload.unwrap(), platform, time_s, time_s).unwrap();
            runs.extend(Technique::portfolio().into_iter().map(|it| Run::new(&scenario, it)));
        }
    }
    let longest = Workload::constant(1 << 30, 1e6).unwrap();
    let scenario =
        Scenario::new(longest, Platform::dedicated(vec![1e9; 3]).unwrap(), 1e-6, 0.0).unwrap();
    let few_chunks = Technique::portfolio().into_iter().filter(|it| it.to_string() != "SS");
    runs.extend(few_chunks.map(|it| Run::new(&scenario, it)));
    assert_same_bits(&mut engine, &runs);
}

#[test]
fn every_variant_on_broad() {
    let Some(_) = gpu() else { return };
    let figures = Desk::new().json("bench --only variants");
    let variants = figures["variants"].as_array().unwrap();
    assert_eq!(variants.len(), 3);
    // Hardware may lack an arithmetic, but lavapipe has them all.
    let needed = if figures["adapters"][0]["software"] == true { 3 } else { 1 };
    assert!(variants[..needed].iter().all(|it| number(&it["runs"]) > 3000.0), "{variants:?}");
}

//! Every instruction set that this machine has, in lockstep and in batches, against the reference
//! simulator and against runs that go alone with no vectors.

use loopcast::{Backend, Engine, InstructionSet, Outcome, Run, Technique};
use proptest::prelude::*;

use crate::engine::assert_close;
use crate::generate::{Dice, Plain, Worker};
use crate::properties::seeded;
use crate::reference;

/// How the availability of a scenario's workers is made.
#[derive(Debug, Clone, Copy)]
enum Load {
    Fixed,
    /// All workers change at the same, even times, and have outages.
    Steps,
    /// Each worker has stamps of its own.
    Traces,
}

/// Scenarios with the same number of workers. Most share their costs, as the draws of a loop do.
/// With `ties` all numbers are powers of two or 0, so that both simulators compute without rounding.
fn alike(dice: &mut Dice, count: usize, workers: usize, tasks: usize, ties: bool) -> Vec<Plain> {
    let draw_costs = |dice: &mut Dice| {
        let (tasks, kinds) = (1 + dice.below(tasks), 1 + dice.below(4));
        let cost = |_| match ties {
            true => [1.0, 0.0, 2.0, 8.0][dice.below(kinds)] * 1024.0,
            false => dice.log(1e2, [2e2, 1e3, 1e4, 1e5][kinds - 1]),
        };
        [1024.0].into_iter().chain((1..tasks).map(cost)).collect::<Vec<f64>>()
    };
    let (shared, kinds) = (draw_costs(dice), 1 + dice.below(3));
    let scenario = |_| {
        let costs = if dice.below(5) == 0 { draw_costs(dice) } else { shared.clone() };
        let load = [Load::Fixed, Load::Steps, Load::Traces][dice.below(kinds)];
        let (steps, step_s) = (9 + dice.below(40), 2f64.powi(dice.below(7) as i32 - 3));
        let workers = (0..workers).map(|_| worker(dice, load, steps, step_s, ties)).collect();
        let mut time = || if ties { [0.0, 0.0, 0.25][dice.below(3)] } else { dice.log(1e-6, 0.3) };
        Plain { costs, workers, overhead_s: time(), delay_s: time(), chunk_overhead_s: time() }
    };
    (0..count).map(scenario).collect()
}

fn worker(dice: &mut Dice, load: Load, steps: usize, step_s: f64, ties: bool) -> Worker {
    let speed = if ties { [1024.0, 512.0][dice.below(2)] } else { dice.log(3e2, 2e3) };
    let (mut stamps, mut time_s, mut last) = (Vec::new(), 0.0, 0);
    for _ in 0..steps {
        // Neighbouring values differ, since equal ones would be joined into one step.
        last = (last + 1 + dice.below(2)) % 3;
        let value =
            if ties { [0.0, 0.5, 1.0][last] } else { last.min(1) as f64 * dice.log(0.1, 1.0) };
        stamps.push((time_s, value));
        time_s +=
            if matches!(load, Load::Traces) { [1.0, 4.0][dice.below(2)] } else { 1.0 } * step_s;
    }
    match load {
        Load::Fixed => Worker { speed, stamps: vec![(0.0, stamps[0].1)], cycle_s: None },
        _ => Worker { speed, stamps, cycle_s: Some(time_s) },
    }
}

fn simulate(set: InstructionSet, runs: &[Run]) -> Vec<Outcome> {
    let engine = Engine::with_threads(Backend::Cpu, 1).unwrap();
    engine.with_instruction_set(set).unwrap().run(runs).unwrap()
}

/// With ties, only rules whose sizes involve no rounding can be compared with the reference.
fn is_exact(technique: Technique) -> bool {
    let names =
        ["STATIC", "SS", "GSS", "GSS-LLVM", "TSS", "TFSS", "FAC2", "FISS", "VISS", "PLS", "AWF"];
    names.contains(&technique.to_string().split(',').next().unwrap())
}

fn compare(plains: &[Plain], techniques: &[Technique], ties: bool, with_sizes: bool) {
    let pairs = || plains.iter().flat_map(|plain| techniques.iter().map(move |&it| (plain, it)));
    let mut runs = Vec::new();
    let shared =
        std::sync::Arc::new(loopcast::Workload::from_flop(plains[0].costs.clone()).unwrap());
    for plain in plains {
        let scenario = match plain.costs == plains[0].costs {
            true => plain.scenario_on(shared.clone()),
            false => plain.scenario(),
        };
        let run = |&technique| Run::new(&scenario, technique);
        runs.extend(
            techniques.iter().map(run).map(|it| if with_sizes { it.with_sizes() } else { it }),
        );
    }
    let alone = simulate(InstructionSet::Scalar, &runs);
    for ((plain, technique), found) in pairs().zip(&alone).filter(|it| !ties || is_exact(it.0.1)) {
        let (t_par, sizes) = reference::simulate(plain, &technique.to_string());
        assert_close(found.t_par, t_par, technique);
        assert_eq!(found.chunks as usize, sizes.len(), "{technique}");
        assert!(!with_sizes || found.sizes == sizes, "{technique}");
    }
    for set in InstructionSet::available() {
        for ((found, expected), (_, technique)) in
            simulate(set, &runs).iter().zip(&alone).zip(pairs())
        {
            assert_eq!(found, expected, "{technique} with {set}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn runs_in_lockstep_agree_however_full_the_vector_is(
        seed: u64, count in 1..36_usize, workers in 1..40_usize, ties: bool, with_sizes: bool,
    ) {
        let mut dice = Dice::new(seed);
        let plains = alike(&mut dice, count, workers, 500, ties);
        compare(&plains, &[dice.technique(), dice.technique()], ties, with_sizes);
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    /// One or two runs go in batches, and more in lockstep.
    #[test]
    fn runs_with_many_workers_agree(
        seed: u64, count in prop_oneof![1..3_usize, 6..9_usize], workers in 500..1100_usize, ties: bool,
        technique in "SS|SS,2|GSS|FAC2|TSS",
    ) {
        let plains = alike(&mut Dice::new(seed), count, workers, 5000, ties);
        compare(&plains, &[technique.parse().unwrap()], ties, false);
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    /// Thousandths add up to times that differ in their last bits, which the lockstep queue's keys
    /// leave out. The reference rounds otherwise, so it cannot judge these.
    #[test]
    fn arrivals_a_rounding_apart_keep_their_order(seed: u64, workers in 2..70_usize) {
        let mut dice = Dice::new(seed);
        let scenarios = [(); 3].map(|()| dice.plain(workers, 30_000.0, true).scenario());
        let of = |scenario| Technique::portfolio().into_iter().map(move |it| Run::new(scenario, it));
        let runs: Vec<Run> = scenarios.iter().flat_map(of).collect();
        let alone = simulate(InstructionSet::Scalar, &runs);
        for set in InstructionSet::available() {
            prop_assert!(simulate(set, &runs) == alone, "{}", set);
        }
    }
}

/// Without this, the tests above could pass by comparing the scalar set with itself.
#[test]
fn the_processors_vector_instructions_are_found() {
    let has = |set| InstructionSet::available().contains(&set);
    assert_eq!(has(InstructionSet::Neon), cfg!(target_arch = "aarch64"));
    #[cfg(target_arch = "x86_64")]
    assert_eq!(has(InstructionSet::Avx2), is_x86_feature_detected!("avx2"));
    assert!(has(InstructionSet::Scalar));
}

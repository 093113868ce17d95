//! What must hold for every scenario and technique.

use loopcast::{Backend, Engine, Run};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::engine::{assert_close, on_cpu, outcome};
use crate::generate::Dice;
use crate::reference;

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn sizes_sum_to_n_and_nothing_beats_the_bound(seed: u64, workers in 1..70_usize, ties: bool) {
        let mut dice = Dice::new(seed);
        let scenario = dice.plain(workers, 3000.0, ties).scenario();
        let found = outcome(&scenario, &dice.technique().to_string());
        prop_assert_eq!(found.sizes.iter().sum::<u32>(), scenario.tasks());
        prop_assert_eq!(found.sizes.len(), found.chunks as usize);
        prop_assert!(!found.sizes.contains(&0));
        prop_assert!(found.t_par.is_finite());
        prop_assert!(found.t_par >= scenario.t_bound() * (1.0 - 1e-12), "{} < {}", found.t_par, scenario.t_bound());
    }

    #[test]
    fn the_engine_agrees_with_a_plain_reading_of_the_model(seed: u64, workers in 1..14_usize) {
        let mut dice = Dice::new(seed);
        let (plain, technique) = (dice.plain(workers, 700.0, false), dice.technique().to_string());
        let (t_par, sizes) = reference::simulate(&plain, &technique);
        let found = outcome(&plain.scenario(), &technique);
        prop_assert_eq!(found.sizes, sizes, "{}", technique);
        assert_close(found.t_par, t_par, technique);
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    /// Many workers get another queue on the CPU.
    #[test]
    fn it_agrees_for_many_workers_too(seed: u64, workers in 512..700_usize, technique in "SS|GSS|FAC2|TSS") {
        let mut plain = Dice::new(seed).plain(workers, 300.0, seed.is_multiple_of(2));
        plain.costs = plain.costs.iter().copied().cycle().take(1500).collect();
        if seed.is_multiple_of(2) {
            // Whole seconds keep every tie exact in both simulators.
            plain.workers.iter_mut().for_each(|it| (it.speed, it.stamps, it.cycle_s) = (it.speed / 1e3, vec![(0.0, 1.0)], None));
            (plain.overhead_s, plain.delay_s) = (0.0, 1.0);
        }
        assert_close(outcome(&plain.scenario(), &technique).t_par, reference::simulate(&plain, &technique).0, seed);
    }

    #[test]
    fn the_bound_is_where_bisection_finds_it(seed: u64, workers in 1..9_usize) {
        let plain = Dice::new(seed).plain(workers, 100.0, false);
        assert_close(plain.scenario().t_bound(), reference::t_bound(&plain), seed);
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn results_depend_neither_on_threads_nor_on_order(
        seed: u64,
        threads in 2..6_usize,
        order in Just((0..600).collect::<Vec<usize>>()).prop_shuffle(),
    ) {
        let mut dice = Dice::new(seed);
        let scenarios: Vec<_> = (0..30).map(|at| dice.plain(1 + 3 * at, 5000.0, at % 2 == 0).scenario()).collect();
        let runs: Vec<Run> = (0..600).map(|at| Run::new(&scenarios[at % 30], dice.technique())).collect();
        let shuffled: Vec<Run> = order.iter().map(|&at| runs[at].clone()).collect();
        let expected = on_cpu(&runs);
        let found = Engine::with_threads(Backend::Cpu, threads).unwrap().run(&shuffled).unwrap();
        prop_assert!(order.iter().map(|&at| &expected[at]).eq(&found));
    }
}

//! Running the CPU engine, which needs none of the Cargo features.

use loopcast::{Backend, Engine, Outcome, Run, Scenario};

pub fn on_cpu(runs: &[Run]) -> Vec<Outcome> {
    Engine::with_threads(Backend::Cpu, 1).unwrap().run(runs).unwrap()
}

pub fn outcome(scenario: &Scenario, technique: &str) -> Outcome {
    on_cpu(&[Run::new(scenario, technique.parse().unwrap()).with_sizes()]).remove(0)
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, what: impl std::fmt::Debug) {
    assert!(
        (found - expected).abs() <= 1e-9 * expected.abs(),
        "{what:?}: {found} is not {expected}"
    );
}

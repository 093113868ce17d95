//! Studies through the public API, against answers worked out by hand or run by run.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use loopcast::Observer;
use loopcast::files::{Description, ScenarioSource};
use loopcast::study::{Limit, Notice, Runtime, Study};
use loopcast::{Backend, Engine, ErrorKind, Selector, Technique};

use crate::support::{Desk, assert_close, number};

fn engine() -> Engine {
    Engine::new(Backend::Cpu).unwrap()
}

fn technique(name: &str) -> Technique {
    name.parse().unwrap()
}

fn load(description: Description, settings: &[(&str, &str)]) -> ScenarioSource {
    settings.iter().fold(description, |it, (key, text)| it.with(key, text).unwrap()).load().unwrap()
}

/// Tasks of 1, 1, 1 and 5 s on two workers. STATIC and SS take 6 s, and no order beats 5 s.
fn long_last_task() -> Study {
    let costs = Description::new().with_costs([1.0, 1.0, 1.0, 5.0]);
    Study::new(load(costs, &[("cost_unit", "s"), ("workers", "2"), ("overhead", "0")]), 1)
}

const RANDOM: [(&str, &str); 4] = [
    ("tasks", "500"),
    ("cost", "gamma:mean=1ms,cv=2"),
    ("workers", "6"),
    ("availability", "uniform:low=0.3,high=1"),
];

fn random(seed: u64, samples: u32) -> Study {
    let mut study = Study::new(load(Description::new(), &RANDOM), seed);
    study.samples = samples;
    study
}

#[test]
fn a_ranking_sums_up_the_runs_of_the_sources_draws() {
    let (mut study, source) = (random(7, 5), load(Description::new(), &RANDOM));
    study.techniques = ["STATIC", "FAC2"].map(technique).into();
    study.tolerance = Some(2.0);
    let ranking = study.rank(&mut engine(), &()).unwrap();
    assert_eq!(ranking.results[0].technique, technique("FAC2"));
    for standing in &ranking.results {
        let tau = |draw| {
            let scenario = source.draw(7, draw).unwrap();
            let run = loopcast::Run::new(&scenario, standing.technique);
            engine().run(&[run]).unwrap()[0].t_par / scenario.t_ideal()
        };
        let mut taus: Vec<f64> = (0..5).map(tau).collect();
        assert_eq!(standing.taus, taus);
        assert_close(standing.tau, taus.iter().sum::<f64>() / 5.0, "the mean");
        taus.sort_by(f64::total_cmp);
        assert_eq!([standing.tau_median, standing.tau_worst], [taus[2], taus[4]]);
        let robust = taus.iter().filter(|&&tau| tau < 2.0).count();
        assert_eq!(standing.chance_robust, robust as f64 / 5.0);
    }
}

#[test]
fn robustness_has_two_baselines() {
    // T_ideal is 4 s and T_fastest 6 s, so 6 s is past 1.25 times the one and within that of the other.
    let mut study = long_last_task();
    study.techniques = vec![technique("SS")];
    study.tolerance = Some(1.25);
    let ranking = study.rank(&mut engine(), &()).unwrap();
    assert_eq!((ranking.t_bound, ranking.t_bound_set_by), (5.0, Limit::LongestTask));
    assert_eq!(ranking.results[0].chance_robust, 0.0);
    assert_eq!(ranking.results[0].modified_flexibility, Some(1.5));
    let notices = study.notices(&ranking).unwrap();
    assert!(matches!(
        notices[..],
        [Notice::NoneRobust { hopeless: true, .. }, Notice::OneTaskDecides { task: 3, .. }]
    ));
}

#[test]
fn advice_finds_the_better_schedule_and_the_better_order() {
    let (study, mut engine) = (long_last_task(), engine());
    let ranking = study.rank(&mut engine, &()).unwrap();
    let advice = study.advise(&mut engine, &ranking).unwrap();
    assert_eq!(advice.longest_first.as_ref().unwrap().means.t_par, 5.0);
    // Blocks of three leave the long task to the second worker alone.
    assert_eq!(study.compare(&mut engine, &advice, "static, 3").unwrap().libgomp.means.t_par, 5.0);

    let current = study.compare(&mut engine, &advice, "static, 4").unwrap();
    let advised = advice.libgomp.unwrap();
    assert_eq!((current.schedule.as_str(), current.libgomp.means.t_par), ("static,4", 8.0));
    assert_close(current.libgomp.saving, 1.0 - advised.means.t_par / 8.0, "the saving");
    assert_eq!(current.libgomp.change_to, Some(advised.omp_schedule));
}

#[test]
fn the_command_prints_the_librarys_answers() {
    let (study, mut engine) = (random(3, 4), engine());
    let flags = RANDOM.map(|(key, text)| format!("--{key} {text}")).join(" ");
    let printed = Desk::new().json(&format!("simulate {flags} --seed 3 --samples 4"));
    let ranking = study.rank(&mut engine, &()).unwrap();
    assert_eq!(printed["results"], serde_json::json!(ranking.results));
    assert_eq!(printed["advice"], serde_json::json!(study.advise(&mut engine, &ranking).unwrap()));

    let printed = Desk::new().json(&format!("select {flags} --seed 3 --samples 4"));
    let selection = study.select(&Selector::builtin()).unwrap();
    assert_eq!(number(&printed["results"][0]["tau"]), selection.results[0].tau);
}

#[test]
fn a_timeline_shows_who_computes_when() {
    let timeline = long_last_task().timeline(&mut engine(), technique("STATIC")).unwrap();
    assert_eq!((timeline.t_par, timeline.chunks), (6.0, 2));
    let bars: Vec<_> = timeline.rows.iter().map(|row| row.bars.clone()).collect();
    assert_eq!(bars, [[(0.0, 2.0)], [(0.0, 6.0)]]);
    let mean_busy = timeline.busy.iter().sum::<f64>() / timeline.busy.len() as f64;
    assert_close(mean_busy, 8.0 / 12.0, "8 s of work in 2 × 6 s");
}

#[test]
fn a_selection_averages_predictions_and_is_verified_on_the_same_draws() {
    let (mut study, selector) = (random(1, 3), Selector::builtin());
    study.techniques = Technique::portfolio();
    study.techniques.retain(|&it| Runtime::Libgomp.runs(it));
    let mut selection = study.select(&selector).unwrap();
    assert_eq!((selection.results.len(), selection.most_robust()), (study.techniques.len(), None));

    let (pick, source) = (selection.results[0].technique, load(Description::new(), &RANDOM));
    let predictions = (0..3).flat_map(|draw| selector.predict(&source.draw(1, draw).unwrap()));
    let sum: f64 = predictions.filter(|it| it.technique == pick).map(|it| it.tau).sum();
    assert_close(selection.results[0].tau, sum / 3.0, "the mean prediction");

    // Verifying again replaces what was found before.
    study.verify(&mut engine(), &mut selection, 2).unwrap();
    study.verify(&mut engine(), &mut selection, usize::MAX).unwrap();
    let best = &study.rank(&mut engine(), &()).unwrap().results[0];
    assert_close(selection.verified_best().unwrap().1, best.tau, "the verified τ");
}

#[test]
fn bad_settings_are_errors_and_an_observer_can_stop_a_ranking() {
    let fault = |study: &Study| study.rank(&mut engine(), &()).unwrap_err();
    assert_eq!(fault(&random(1, 0)).setting(), Some("samples"));
    assert_eq!(random(1, 0).select(&Selector::builtin()).unwrap_err().setting(), Some("samples"));
    assert_eq!(fault(&random(1, u32::MAX)).kind(), ErrorKind::PastLimit);
    let mut study = random(1, 8);
    for tolerance in [0.5, f64::NAN] {
        study.tolerance = Some(tolerance);
        assert_eq!(fault(&study).setting(), Some("tolerance"));
    }

    struct Impatient(AtomicU64);
    impl Observer for Impatient {
        fn advance(&self, steps: u64) {
            self.0.fetch_add(steps, Relaxed);
        }

        fn should_stop(&self) -> bool {
            self.0.load(Relaxed) > 2
        }
    }
    let observer = Impatient(AtomicU64::new(0));
    let stopped = random(1, 8).rank(&mut engine(), &observer).unwrap_err();
    assert_eq!((stopped.kind(), observer.0.into_inner()), (ErrorKind::Interrupted, 3));
}

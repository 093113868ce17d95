//! A program written against the first release, which uses each of its public items. It must keep
//! compiling and passing, so it is only ever added to.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::process::ExitCode;
use std::str::FromStr;
use std::sync::Arc;

use loopcast::{
    Agent, Availability, Backend, Engine, Error, Features, Outcome, Platform, Prediction, Request,
    Result, Run, Scenario, Selector, Technique, Usage, Workload,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

fn is_data<T: Debug + Clone + Send + Sync + 'static>() {}
fn is_value<T: Debug + Copy + PartialEq + Send + Sync + 'static>() {}
fn is_error<T: std::error::Error + Clone + Eq + Send + Sync + 'static>() {}
fn is_name<T: Display + FromStr<Err = Error> + Ord + Hash + Serialize + DeserializeOwned>() {}
fn is_text<T: Into<String> + TryFrom<String, Error = Error>>() {}
fn is_shared<T: Send + Sync>() {}

fn scenario() -> Result<Scenario> {
    let full = Availability::constant(1.0)?;
    let halved = Availability::steps(&[(0.0, 0.5)])?;
    assert_ne!(Availability::cyclic(&[(0.0, 1.0), (1.0, 0.5)], 2.0)?, full);
    let platform = Platform::new(&[(3e9, &full), (2e9, &halved)])?;
    Scenario::new(Arc::new(Workload::from_flop(vec![1e9; 8])?), platform, 0.0, 0.0)
}

#[test]
fn the_engine() -> Result<()> {
    is_data::<(Availability, Platform, Workload, Scenario, Run, Outcome)>();
    is_value::<(Backend, Usage, Technique, Request)>();
    is_error::<Error>();
    is_name::<Technique>();
    is_text::<Technique>();
    is_shared::<Engine>();
    let _: fn() -> ExitCode = loopcast::command;
    assert!(Workload::constant(0, 1.0).unwrap_err().is_bad_input());
    assert!(Platform::dedicated(Vec::new()).is_err());
    assert!(Backend::default() == Backend::Auto && Backend::Gpu != Backend::Cpu);
    assert_eq!(Technique::portfolio().len(), 34);

    let scenario = scenario()?;
    assert_eq!((scenario.tasks(), scenario.workers()), (8u32, 2u32));
    assert_eq!((scenario.t_ideal(), scenario.t_bound()), (4.0 / 3.0, 2.0));
    let halves = Technique::define("RELEASED", |_: &Scenario| {
        |&Request { worker, tasks_left, last_tasks, last_seconds, .. }: &Request| {
            assert!(worker < 2usize && (last_tasks == 0u32) == (last_seconds == 0f64));
            tasks_left / 2
        }
    })?;
    let runs = [Run::new(&scenario, "STATIC".parse()?), Run::new(&scenario, halves).with_sizes()];
    let mut engine = Engine::with_threads(Backend::Cpu, 1)?;
    let outcomes: Vec<Outcome> = engine.run(&runs)?;
    assert_eq!(outcomes, Engine::new(Backend::Auto)?.run(&runs)?);
    let Outcome { t_par, chunks, load_imbalance, master_utilisation, .. } = outcomes[0];
    assert_eq!((t_par, chunks, master_utilisation), (4.0, 2u32, 0.0));
    assert!((load_imbalance - 1.0 / 3.0).abs() < 1e-12);
    assert_eq!(outcomes[1].sizes, [4u32, 2, 1, 1]);
    assert_ne!(outcomes[1], Outcome::default());
    let Usage { runs_gpu, runs_cpu, runs_checked, .. } = engine.usage();
    assert_eq!([runs_gpu, runs_cpu, runs_checked], [0u64, 2, 0]);
    assert_eq!(serde_json::json!(Usage::default())["runs_cpu"], 0);
    Ok(())
}

#[test]
fn the_agents() -> Result<()> {
    is_data::<Agent>();
    let techniques: [Technique; 2] = ["STATIC".parse()?, "GSS".parse()?];
    for mut agent in [
        Agent::new(&techniques, 1000u32, 4u32)?,
        Agent::with_prior(&techniques, 1000, 4, &[2.0, 1.0])?,
        Agent::tabular(&techniques, "q-learning:reward=time,policy=explore-first", 1u64)?,
    ] {
        agent.expect_steps(200u64);
        for _ in 0..100 {
            agent.report(if agent.pick() == techniques[1] { 1.0 } else { 2.0 })?;
        }
        let saved: String = agent.save();
        assert_eq!(Agent::restore(&saved)?.pick(), techniques[1]);
    }
    Ok(())
}

#[test]
fn the_selector() -> Result<()> {
    is_data::<(Selector, Features)>();
    is_value::<Prediction>();
    assert!(Selector::load("no such folder").is_err());
    let (selector, scenario) = (Selector::builtin(), scenario()?);
    let predictions: Vec<Prediction> = selector.predict(&scenario);
    assert_eq!(Features::of(&scenario), Features::of(&scenario));
    assert_eq!(predictions, selector.rank(&Features::of(&scenario)));
    let Prediction { technique, tau, tau_low, tau_high, .. } = predictions[0];
    assert!(tau_low <= tau && tau <= tau_high);
    assert_eq!(serde_json::json!(predictions[0])["technique"], technique.to_string());
    assert_eq!(selector.chance_below(&predictions[0], 1.0), 0f64);
    Ok(())
}

/// What the Python package needs, as a program of one's own may too.
#[test]
fn the_pages_and_other_learners() -> Result<()> {
    use loopcast::study::{Runtime, Study};
    use loopcast::train::{Examples, Scores};
    use loopcast::{files::Description, pages};

    let _: fn(Vec<std::ffi::OsString>) -> u8 = loopcast::command_with;
    let _: fn(&Examples, &[f32], u64) -> Result<Scores> = Examples::score;
    let _: fn(&Examples, u64) -> Result<Vec<usize>> = Examples::folds;
    let _ = (Examples::to_arrays, Examples::scenario_numbers);
    let recording = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/recording-1");
    let recorded = Description::new().with("workers", 4)?.with_recording(recording, Some("1"), &());
    assert_eq!(recorded?.load()?.size(), (200, 4));
    let _ = (pages::sizes, pages::scores, pages::jobs, pages::fit, pages::surfaces);

    let costs = Description::new().with_costs(vec![1.0; 8]).with("cost_unit", "s")?;
    let (study, mut engine) =
        (Study::new(costs.with("workers", 2)?.load()?, 1), Engine::new(Backend::Cpu)?);
    let ranking = study.rank(&mut engine, &())?;
    let advice = study.advise(&mut engine, &ranking)?;
    assert!(pages::ranking(&study, &mut engine, &ranking, &advice, None)?.contains("<svg"));
    let selection = study.select(&Selector::builtin())?;
    assert_eq!(selection.unseen, None::<&str>);
    let json = selection.to_json(&study, Some(Runtime::Libgomp))?;
    assert_eq!(json["pick"], selection.results[0].technique.to_string());
    Ok(())
}

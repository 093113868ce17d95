//! The default agent against its targets, and saving and restoring any agent.

use loopcast::{Agent, ErrorKind, Technique};
use serde_json::Value;

use crate::adapt::entry;
use crate::generate::Dice;
use crate::support::{Desk, number, repository};

#[test]
fn the_default_agent_keeps_clear_of_ruinous_techniques() {
    let answer = Desk::new()
        .json("adapt --tasks 5000 --cost exponential:mean=1us --workers 16 --overhead 4us --steps 1000 --agent default");
    assert!(number(&entry(&answer, "fixed", "SS")["over_best_fixed"]) > 40.0);
    let agent = &answer["agents"][0];
    assert!(
        number(&agent["over_best_fixed"]) < 0.02 && agent["picks"].get("SS").is_none(),
        "{agent}"
    );
}

#[test]
fn the_default_agent_beats_every_fixed_technique_on_shifting() {
    let answer = Desk::new().json("adapt shifting --agent default");
    let (all, agent) = (answer["applications"].as_array().unwrap(), &answer["overview"][0]);
    let narrow =
        all.iter().filter(|it| (0.05..0.15).contains(&number(&it["fixed"][0]["over_oracle"])));
    assert!(all.len() >= 6 && 2 * narrow.count() >= all.len());
    assert!(agent["wins"] == all.len() && number(&agent["mean_gap_closed"]) >= 0.5, "{agent}");
}

#[test]
fn a_change_that_the_leader_hides_is_found() {
    // GSS takes the same time throughout. From step 300 on, STATIC is the faster.
    let techniques = ["STATIC", "GSS"].map(|name| name.parse::<Technique>().unwrap());
    let mut agent = Agent::new(&techniques, 1000, 8).unwrap();
    let mut found = 0;
    for step in 0..1000 {
        let is_static = agent.pick() == techniques[0];
        found += u32::from(is_static && step >= 300);
        agent
            .report(if !is_static {
                1.0
            } else if step < 300 {
                1.3
            } else {
                0.8
            })
            .unwrap();
    }
    assert!(found > 400, "{found}");
}

#[test]
fn an_agent_that_knows_its_end_makes_no_last_trial() {
    let all = Technique::portfolio();
    let picks = |expected: u64| -> Vec<Technique> {
        let mut agent = Agent::new(&all, 5000, 16).unwrap();
        agent.expect_steps(expected);
        let mut next = || {
            let pick = agent.pick();
            agent.report(1.0).unwrap();
            pick
        };
        (0..30).map(|_| next()).collect()
    };
    let (told, untold) = (picks(2), picks(0));
    assert!(told[1] == told[0] && untold[1] != untold[0], "{told:?} {untold:?}");
    assert!(told.iter().any(|&it| it != told[0]), "past the end it tries others again");
}

#[test]
fn with_the_selectors_prior_a_short_run_is_close_to_the_best() {
    let (desk, file) = (Desk::new(), repository("datasets/small-loops.toml"));
    desk.write("small.toml", std::fs::read(file).unwrap());
    let answer =
        desk.json("adapt small.toml --agent default --prior-model builtin --steps 100 --seeds 2");
    assert!(
        number(&answer["overview"][0]["worst_over_best_fixed"]) < 0.05,
        "{}",
        answer["overview"]
    );
}

/// Times in which another technique is the fastest every 60 steps.
fn step(agent: &mut Agent, at: usize, dice: &mut Dice) -> Technique {
    let (pick, all) = (agent.pick(), Technique::portfolio());
    let place = all.iter().position(|&it| it == pick).unwrap();
    agent.report((1 + (place + 11 * (at / 60)) % all.len()) as f64 * dice.log(0.97, 1.03)).unwrap();
    pick
}

#[test]
fn a_restored_agent_goes_on_as_the_saved_one() {
    let all = Technique::portfolio();
    let tabular = [
        "sarsa:policy=softmax,reward=mix",
        "double-q-learning",
        "qv-learning:policy=epsilon-greedy",
    ];
    let agents = tabular
        .map(|it| Agent::tabular(&all, it, 3))
        .into_iter()
        .chain([Agent::new(&all, 9000, 8)]);
    for mut agent in agents.map(Result::unwrap) {
        let (mut twin, mut dice) = (agent.clone(), [Dice::new(1), Dice::new(1)]);
        for at in 0..300 {
            if at % 37 == 0 {
                twin = Agent::restore(&twin.save()).unwrap();
            }
            assert_eq!(step(&mut agent, at, &mut dice[0]), step(&mut twin, at, &mut dice[1]));
        }
        let saved = agent.save();
        assert_eq!(saved, twin.save());
        let kind = |text: &str| Agent::restore(text).unwrap_err().kind();
        assert_eq!(kind(&saved[..saved.len() / 2]), ErrorKind::Damaged);
        assert_eq!(kind(&saved.replace("\"format\":1", "\"format\":2")), ErrorKind::NewerFormat);
        // Another tool may sort the keys, indent, and write 0.0 as 0.
        let mut json: Value = serde_json::from_str(&saved).unwrap();
        json.sort_all_objects();
        let rewritten = format!("{json:#}").replace(" 0.0,", " 0,");
        assert_eq!(Agent::restore(&rewritten).unwrap().save(), saved);
        let refusal = |text: &str| Agent::restore(text).unwrap_err().to_string();
        assert!(refusal(&saved[..saved.len() / 2]).contains("truncated"));
        assert!(refusal(&saved.replace("\"STATIC\",", "")).contains("checksum"));
        assert!(refusal(&saved.replace("\"format\":1", "\"format\":2")).contains("format 2"));
    }
}

#[test]
fn any_times_leave_an_agent_sound() {
    let mut dice = Dice::new(9);
    for _ in 0..40 {
        let techniques: Vec<Technique> = (0..=dice.below(12)).map(|_| dice.technique()).collect();
        let (tasks, workers) = (dice.log(1.0, 1e9) as u32, dice.log(1.0, 4e6) as u32);
        let mut agent = Agent::new(&techniques, tasks, workers).unwrap();
        let spread = dice.log(1.0001, 1e11);
        for _ in 0..300 {
            assert!(techniques.contains(&agent.pick()));
            agent
                .report(if dice.below(50) == 0 { 0.0 } else { dice.log(1.0 / spread, spread) })
                .unwrap();
        }
        let saved = agent.save();
        assert!([-1.0, f64::NAN, f64::INFINITY].iter().all(|&bad| agent.report(bad).is_err()));
        assert_eq!(Agent::restore(&saved).unwrap().save(), agent.save());
    }
    assert!(Agent::new(&[], 9, 2).is_err() && Agent::new(&Technique::portfolio(), 0, 2).is_err());
}

#[test]
fn a_prior_sets_the_first_pick_and_a_wrong_one_is_outgrown() {
    let techniques = ["STATIC", "GSS", "FAC2"].map(|name| name.parse::<Technique>().unwrap());
    let mut agent = Agent::with_prior(&techniques, 1000, 4, &[1.3, 1.1, 1.2]).unwrap();
    assert_eq!(agent.pick(), techniques[1]);
    let mut seconds = 0.0;
    for _ in 0..500 {
        let step_s = if agent.pick() == techniques[2] { 1.0 } else { 1.5 };
        agent.report(step_s).unwrap();
        seconds += step_s;
    }
    assert!(seconds < 525.0, "{seconds}");
    for prior in [&[1.0, 1.0][..], &[1.0, 0.0, 1.0], &[1.0, f64::NAN, 1.0]] {
        assert!(Agent::with_prior(&techniques, 1000, 4, prior).is_err());
    }
}

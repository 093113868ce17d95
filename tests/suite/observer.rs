//! The agent that hears each chunk's time.

use loopcast::{Agent, ChunkTime, Technique};
use proptest::prelude::*;
use serde_json::Value;

use crate::support::{Desk, number, repository};

fn over_best_fixed(answer: &Value, agent: &str) -> f64 {
    let found = answer["agents"].as_array().unwrap().iter().find(|it| it["agent"] == agent);
    number(&found.unwrap()["over_best_fixed"])
}

#[test]
fn it_needs_few_steps_on_a_measured_loop() {
    let desk = Desk::with_files_of(&repository("tests/cases/costs"));
    for (steps, most) in [(20, 0.05), (200, 0.01)] {
        let flags = format!("--costs triangles.csv --workers 16 --agent observer --steps {steps}");
        assert!(over_best_fixed(&desk.json(&format!("adapt {flags}")), "observer") < most);
    }
}

#[test]
fn it_follows_workers_that_slow_down_and_recover() {
    let answer = Desk::new()
        .json("adapt shifting --only 1 --steps 300 --seeds 2 --agent observer --agent default");
    let [observer, default] = ["observer", "default"].map(|it| over_best_fixed(&answer, it));
    assert!(observer < default.min(0.0), "{observer} against {default}");
}

#[test]
fn it_picks_for_each_length_of_a_ragged_loop() {
    // Short calls must not pay for requests, and long ones must not leave their heavy end to one worker.
    let (desk, mut table) = (Desk::new(), "step,time_us\n".to_owned());
    for step in 0..30 {
        let tasks = [8, 4000, 24][step % 3];
        table.extend((0..tasks).map(|task| format!("{step},{}\n", 1 + 9 * task / tasks)));
    }
    desk.write("steps.csv", table);
    let flags =
        "adapt --step-costs steps.csv --workers 8 --overhead 2us --agent observer --agent default";
    assert!(desk.run(flags).1.contains("8 tasks in step 0, and 4000 in step 1"));
    let answer = desk.json(flags);
    assert!(number(&answer["agents"][0]["over_oracle"]) < 0.01, "{}", answer["agents"]);
    assert_eq!(answer["agents"][0]["agent"], "observer");

    let flags = "adapt --cost 1ms --workers 4 --steps 9 --agent observer";
    let phases = |drift: bool| {
        let mut command = desk.command(flags);
        command.args([
            "--phase",
            &format!("steps=2 tasks=9 drift={drift}"),
            "--phase",
            "steps=2 tasks=90",
        ]);
        command.output().unwrap()
    };
    assert!(phases(false).status.success());
    assert!(String::from_utf8_lossy(&phases(true).stderr).contains("drifts from 9 tasks to 90"));
}

#[test]
fn bad_chunks_are_refused_and_change_nothing() {
    let mut agent = Agent::observer(&Technique::portfolio(), 10, 2).unwrap();
    let (before, chunk) = (agent.save(), ChunkTime::new);
    for (chunks, words) in [
        (vec![chunk(2, 0..10, 0.0..1.0)], "worker 2"),
        (vec![chunk(0, 0..4, 0.0..1.0), chunk(1, 5..10, 0.0..1.0)], "each task once"),
        (vec![chunk(0, 0..6, 0.0..1.0), chunk(1, 5..10, 0.0..1.0)], "each task once"),
        (vec![chunk(0, 0..10, 0.0..f64::NAN)], "NaN"),
        (vec![], "task"),
    ] {
        assert!(agent.report_chunks(1.0, &chunks).unwrap_err().to_string().contains(words));
        assert_eq!(agent.save(), before);
    }
}

proptest! {
    #![proptest_config(crate::properties::seeded(32))]

    /// Each step is a list of chunks, as a worker, a size and a time, which may be 0.
    #[test]
    fn any_chunks_leave_an_agent_that_resumes_exactly(
        steps in prop::collection::vec(prop::collection::vec((0..5u32, 1..400u32, -12..4i32), 1..30), 1..12),
    ) {
        let mut agent = Agent::observer(&Technique::portfolio(), 100, 5).unwrap();
        for step in steps {
            let (mut ends_s, mut tasks, mut chunks) = ([0.0; 5], 0, Vec::new());
            for (worker, size, exponent) in step {
                let start_s = ends_s[worker as usize];
                ends_s[worker as usize] += if exponent < -9 { 0.0 } else { 10f64.powi(exponent) };
                chunks.push(ChunkTime::new(worker, tasks..tasks + size, start_s..ends_s[worker as usize]));
                tasks += size;
            }
            let mut twin = Agent::restore(&agent.save()).unwrap();
            for agent in [&mut agent, &mut twin] {
                agent.expect_tasks(tasks).unwrap();
                agent.report_chunks(ends_s.into_iter().fold(0.0, f64::max), &chunks).unwrap();
            }
            prop_assert_eq!(agent.save(), twin.save());
        }
    }
}

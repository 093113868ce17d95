//! Time steps against hand-worked sequences and `simulate`.

use loopcast::adapt::{Applications, StepTable, Summary};
use loopcast::files::Description;
use loopcast::{Backend, Engine, Error, ErrorKind};
use serde_json::Value;

use crate::generate::Dice;
use crate::support::{Desk, assert_close, backends, number};

const VARYING: &str = "--tasks 700 --cost gamma:mean=1ms,cv=1.5 --speed 3x2Gf,4x1Gf --latency 50us \
                       --availability uniform:low=0.2,high=1,every=7ms,steps=16";

pub fn entry<'a>(answer: &'a Value, list: &str, name: &str) -> &'a Value {
    let named = |it: &&Value| it["technique"] == name || it["agent"] == name;
    answer[list].as_array().unwrap().iter().find(named).unwrap_or_else(|| panic!("no {name}"))
}

fn total(answer: &Value, technique: &str) -> f64 {
    number(&entry(answer, "fixed", technique)["total"])
}

/// The same answer from each backend, with free scheduling.
fn on_each_backend(desk: &Desk, arguments: &str) -> Vec<Value> {
    let run = |backend| {
        desk.json(&format!("adapt {arguments} --overhead 0 --seeds 1 --backend {backend}"))
    };
    backends().into_iter().map(run).collect()
}

#[test]
fn one_step_equals_simulate() {
    let (desk, mut dice) = (Desk::new(), Dice::new(5));
    for seed in 0..6 {
        let (tasks, workers, draws) =
            (dice.log(1.0, 3000.0) as u32, 1 + dice.below(40), 1 + seed % 3);
        let availability =
            ["1", "uniform:low=0.2,high=1", "uniform:low=0.2,high=1,every=3ms"][dice.below(3)];
        let scenario = format!(
            "--tasks {tasks} --cost exponential:mean=1ms --workers {workers} --latency 20us \
             --availability {availability} --seed {seed} --samples {draws} --nominal mean"
        );
        let stepped = desk.json(&format!("adapt --steps 1 {scenario}"));
        for result in desk.json(&format!("simulate {scenario}"))["results"].as_array().unwrap() {
            let fixed = entry(&stepped, "fixed", result["technique"].as_str().unwrap());
            assert_close(number(&fixed["total"]), number(&result["t_par"]), &scenario);
            for key in ["flexibility_radius", "modified_flexibility"].iter().filter(|_| draws == 1)
            {
                assert_eq!(
                    (&fixed[key], &fixed["total"]),
                    (&result[key], &result["t_par"]),
                    "{scenario}"
                );
            }
        }
    }
}

#[test]
fn both_backends_give_the_same_bits() {
    let desk = Desk::new();
    let run = |(at, backend): (usize, &str)| {
        let mut answer = desk.json(&format!(
            "adapt {VARYING} --steps 12 --seeds 2 --redraw costs --loop name=a --loop tasks=90 \
             --backend {backend} --threads {} --out {at}.parquet",
            1 + at
        ));
        let runs = |key: &str| number(&answer[key]);
        assert_eq!(
            (runs("runs_gpu") > 0.0, runs("runs_cpu") > 0.0),
            (backend == "gpu", backend == "cpu")
        );
        answer
            .as_object_mut()
            .unwrap()
            .retain(|key, _| key != "backend" && !key.starts_with("runs_"));
        (answer, desk.read(&format!("{at}.parquet")))
    };
    let answers: Vec<_> = ["cpu"].into_iter().chain(backends()).enumerate().map(run).collect();
    assert!(answers.iter().all(|answer| *answer == answers[0]));
}

#[test]
fn availability_runs_on_along_one_clock_and_wf_reads_it_at_the_start() {
    // From 4 s on, worker 1 is at a third. Tasks take 1 s.
    let desk = Desk::new();
    desk.write("load.csv", "time,worker,value\n0,0,1\n4,1,0.3333333333333333\n");
    let scenario = "--tasks 8 --cost constant:value=1s --workers 2 --availability-file load.csv \
                    --steps 2 --technique STATIC --technique WF,2 --technique FAC2,2";
    for answer in on_each_backend(&desk, scenario) {
        // Step 0 takes 4 s. Then worker 1 needs 12 s for four tasks.
        assert_close(total(&answer, "STATIC"), 16.0, "STATIC");
        // Chunks of 2: worker 1 ends its one at 6 s, and worker 0 its three.
        assert_close(total(&answer, "FAC2,2"), 10.0, "FAC2");
        let radius = &entry(&answer, "fixed", "STATIC")["flexibility_radius"];
        let spare = &entry(&answer, "fixed", "STATIC")["modified_flexibility"];
        assert_close(number(radius), 12.0 - 4.0, "radius");
        assert_close(number(spare), 1.5 * 4.0 - 12.0, "modified flexibility");
    }
    // Here worker 1 drops to a ninth. Weights of 1.8 and 0.2 give it one task, where FAC2 gives two.
    desk.write("load.csv", "time,worker,value\n0,0,1\n4,1,0.1111111111111111\n");
    for answer in on_each_backend(&desk, &scenario.replace(",2", "")) {
        assert_close(total(&answer, "WF"), 4.0 + 9.0, "WF");
        assert_close(total(&answer, "FAC2"), 4.0 + 18.0, "FAC2");
    }
}

#[test]
fn awf_learns_its_weights_from_earlier_steps() {
    // With equal weights the slow worker gets 2 of the 8 tasks, and needs 18 s. The rates that it
    // reports, 1 and 1/9, make weights of 1.8 and 0.2, and so one task from then on.
    let scenario = "--tasks 8 --cost constant:value=1s --speed 1x9Gf,1x1Gf --steps 3 \
                    --technique AWF --technique FAC2";
    for answer in on_each_backend(&Desk::new(), scenario) {
        assert_close(total(&answer, "AWF"), 18.0 + 9.0 + 9.0, "AWF");
        assert_close(total(&answer, "FAC2"), 3.0 * 18.0, "FAC2");
    }
}

#[test]
fn phases_switch_drift_and_come_round_again() {
    let desk = Desk::new();
    let run = |body: &str| {
        let head = "tasks = 2\nworkers = 2\ncost = \"1s\"\noverhead = 0\nsteps = 9\ntechniques = \"STATIC\"\n";
        desk.write("a.toml", head.to_owned() + body);
        total(&desk.json("adapt a.toml"), "STATIC")
    };
    let costs = "phase = [{ steps = 4, drift = true }, { steps = 2, cost = \"5s\" }]";
    assert_close(run(costs), (1 + 2 + 3 + 4 + 5 + 5 + 1 + 2 + 3).into(), "drifting costs");
    assert_close(run(&costs.replace("true", "false")), (4 + 10 + 3).into(), "switching costs");
    let load = "phase = [{ steps = 2, drift = true }, { steps = 7, availability = 0.2 }]";
    assert_close(run(load), 1.0 + 1.0 / 0.6 + 7.0 * 5.0, "drifting availability");
    let loops = "phase = [{ steps = 8 }, { steps = 1, availability = 0.5 }]\n[[loop]]\n[[loop]]\n\
                 phase = [{ steps = 1, cost = \"2s\" }, { steps = 2, cost = \"3s\" }]";
    assert_close(run(loops), (8 + 2 + 3 * 2 + 5 * 3 + 6).into(), "two loops");
}

#[test]
fn only_what_is_asked_for_is_drawn_again() {
    let desk = Desk::new();
    let repeats = |cost: &str, availability: &str, redraw: &str| {
        let [one, two] = [1, 2].map(|steps| {
            let arguments = format!(
                "adapt --tasks 50 --cost {cost} --speed uniform:low=1Gf,high=2Gf --workers 4 --seeds 1 \
                 --availability {availability} --redraw {redraw} --technique GSS --steps {steps}"
            );
            total(&desk.json(&arguments), "GSS")
        });
        two == 2.0 * one
    };
    let (cost, load) = ("exponential:mean=1ms", "uniform:low=0.1,high=1");
    assert!(
        repeats(cost, load, "none")
            && repeats(cost, "1", "availability")
            && repeats("1ms", load, "costs")
    );
    assert!(
        !repeats(cost, "1", "costs")
            && !repeats("1ms", load, "availability")
            && !repeats(cost, "1", "both")
    );
}

#[test]
fn the_oracle_and_agents_of_their_own_pick_for_each_loop() {
    // A message takes 1 s. STATIC takes 2 + 2 s on the even loop and 2 + 10 s on the uneven one.
    // SS takes 2 × 3 s and 2 + 5 + 2 s.
    let desk = Desk::new();
    let rows =
        |name: &str, costs: [u32; 4]| costs.map(|cost| format!("7,{name},{cost}\n")).concat();
    desk.write(
        "steps.csv",
        format!("step,loop,time_s\n{}{}", rows("even", [1; 4]), rows("uneven", [5, 5, 0, 0])),
    );
    let agent = "q-learning:reward=time,policy=explore-first,rounds=2,alpha=1,gamma=0";
    let arguments = format!(
        "adapt --step-costs steps.csv --workers 2 --overhead 0 --latency 1 --steps 10 \
         --technique STATIC --technique SS --agent {agent}"
    );
    let answer = desk.json(&arguments);
    assert_eq!([total(&answer, "STATIC"), total(&answer, "SS")], [160.0, 150.0]);
    assert_eq!((&answer["best_fixed"], number(&answer["oracle"]["total"])), (&"SS".into(), 130.0));
    // Four steps of trials, and then the best for each loop, or the best for both.
    assert_eq!(number(&answer["agents"][0]["total"]), 62.0 + 6.0 * 13.0);
    assert_eq!(number(&answer["agents"][0]["gap_closed"]), 0.5);
    assert_eq!(
        number(&desk.json(&format!("{arguments} --sharing shared"))["agents"][0]["total"]),
        62.0 + 6.0 * 15.0
    );
}

/// The uneven loop of the test above, where STATIC takes 12 s and SS 9 s. Every other step has no latency.
fn two_phases() -> loopcast::Result<Applications> {
    let costs = Description::new().with_costs([5.0, 5.0, 0.0, 0.0]).with("cost_unit", "s")?;
    let machine = costs.with("workers", 2)?.with("overhead", 0)?.with("latency", 1)?;
    let applications = Applications::default().with_description(machine).with("steps", 10)?;
    applications.with_phase("steps=1")?.with_phase("steps=1 latency=0")
}

#[test]
fn a_program_runs_an_experiment_and_sees_each_step() -> loopcast::Result<()> {
    let (desk, mut engine) = (Desk::new(), Engine::new(Backend::Cpu)?);
    let all = two_phases()?.with_list("techniques", ["STATIC", "SS"])?.with("seeds", 1)?;
    let all = all.with("agents", "sarsa")?.with_agent_setting("policy", "explore-first")?;
    let experiment = &all.with_agent_setting("rounds", 5)?.experiments()?[0];
    let (mut table, mut seen) = (StepTable::create(desk.path("steps.parquet"), false)?, Vec::new());
    let standings = experiment.run_with(&mut engine, &(), |step| {
        seen.extend((step.name() == "sarsa").then(|| (step.index, step.seconds())));
        table.add(step)
    })?;
    assert!(!desk.path("steps.parquet").exists());
    table.finish()?;
    let again = StepTable::create(desk.path("steps.parquet"), false);
    assert_eq!(again.err().map(|error| error.kind()), Some(ErrorKind::Exists));

    // With no latency STATIC takes 10 s and SS 5 s. The agent alternates, as the phases do.
    assert_eq!((seen[0], seen[9]), ((0, 12.0), (9, 5.0)));
    let fixed = Vec::from_iter(standings.fixed.iter().map(|it| (it.name.as_str(), it.total)));
    assert_eq!(fixed, [("SS", 70.0), ("STATIC", 110.0)]);
    assert_eq!((standings.agents[0].total, standings.agents[0].switches), (85.0, 9.0));
    let summary = &Summary::of([&standings, &standings])[0];
    assert_eq!((summary.applications, summary.mean_over_best_fixed), (2, 85.0 / 70.0 - 1.0));

    let stop = Error::new(ErrorKind::Interrupted, "enough");
    assert_eq!(experiment.run_with(&mut engine, &(), |_| Err(stop.clone())).unwrap_err(), stop);
    Ok(())
}

#[test]
fn a_program_is_told_the_setting_and_the_line_at_fault() -> loopcast::Result<()> {
    let error = two_phases()?.with("redraw", "all")?.experiments().unwrap_err();
    assert_eq!((error.kind(), error.setting()), (ErrorKind::Invalid, Some("redraw")));
    assert!(error.to_string().starts_with("`redraw`: "), "{error}");
    assert_eq!(two_phases()?.with("stpes", 1).unwrap_err().setting(), Some("stpes"));
    assert_eq!(Applications::read("shifty").unwrap_err().kind(), ErrorKind::Unreadable);

    let desk = Desk::new();
    desk.write("a.toml", "steps = 5\nworkers = 2\ntasks = 9\n[[loop]]\ncost = 'fast'");
    let error = Applications::read(desk.path("a.toml"))?.experiments().unwrap_err();
    let place = (error.file(), error.line(), error.setting());
    assert_eq!(place, (Some(&*desk.path("a.toml")), Some(5), Some("cost")));
    Ok(())
}

#[test]
fn intervals_are_students() {
    let answer = Desk::new().json(&format!("adapt {VARYING} --steps 3 --seeds 2 --technique GSS"));
    let fixed = &answer["fixed"][0];
    let [a, b] = [0, 1].map(|seed| number(&fixed["totals"][seed]));
    // With one degree of freedom the quantile is tan(0.475π), and the standard error |a − b|/2.
    let reach = (0.475 * std::f64::consts::PI).tan() * (a - b).abs() / 2.0;
    let found = number(&fixed["total_interval"][1]) - (a + b) / 2.0;
    assert!(reach > 0.0 && (found / reach - 1.0).abs() < 1e-6, "{found} is not {reach}");
}

#[test]
fn measured_steps_read_alike_however_they_are_saved() {
    let desk = Desk::new();
    for text in [
        "step,task,time_s\n0,0,1.5\n0,1,2.5\n0,2,4\n1,0,0.5\n1,1,3\n1,2,1\n",
        "\u{feff}Run of Monday\r\nTime step;Time (ms)\r\n1;1500,0\r\n1;2500,0\r\n1;4000\r\n\r\n2;500\r\n2;3000\r\n2;1000\r\n",
        "task_id\tloop\tstep\truntime_s\n2\tx\t1\t1\n2\tx\t0\t4\n0\tx\t0\t1.5\n1\tx\t1\t3\n1\tx\t0\t2.5\n0\tx\t1\t0.5\n",
    ] {
        desk.write("steps.csv", text);
        let answer =
            desk.json("adapt --step-costs steps.csv --workers 2 --overhead 0 --technique STATIC");
        assert_close(total(&answer, "STATIC"), 4.0 + 3.5, text);
    }
}

#[test]
fn bad_input_gets_a_clear_error_and_leaves_nothing() {
    let desk = Desk::new();
    let refuses = |arguments: &str, words: &[&str]| {
        desk.refuses(&format!("adapt {arguments} --report out.html --out out.parquet"), words);
        assert!(!desk.path("out.html").exists() && !desk.path("out.parquet").exists());
    };
    for (arguments, words) in [
        ("--steps 0", &["--steps", "at least 1"][..]),
        ("", &["missing", "--steps 1000"]),
        ("--steps 1e9", &["limit"]),
        ("--steps 5 --alpha 1.5", &["--alpha", "0 to 1"]),
        ("--steps 5 --epsilon -0.1", &["--epsilon", "0 to 1"]),
        ("--steps 5 --agent qv-learning:beta=2", &["--agent", "beta", "0 to 1"]),
        ("--steps 5 --agent default:alpha=0.1", &["no parameter"]),
        ("--steps 5 --agent q", &["not an agent", "expected-sarsa"]),
        ("--steps 5 --tolerance 0.9", &["--tolerance", "at least 1"]),
        ("--steps 5 --phase shape=rising", &["--phase", "steps=50"]),
        ("--steps 5 --loop workers=3", &["--loop", "unknown key"]),
        ("--steps 5 --agent default --search 3", &["tabular"]),
    ] {
        refuses(&format!("{VARYING} {arguments}"), words);
    }
    for (text, words) in [
        (
            "step,loop,time_s\n0,a,1\n0,b,2\n1,a,1\n",
            &["steps.csv", "ragged", "\"b\" in step 1"][..],
        ),
        ("step,task,time_s\n0,0,1\n0,0,2\n", &["task 0 twice"]),
        ("step,time_s\n0,1\n0.5,2\n", &["line 3", "whole number"]),
        ("step,time_s\n0,1\n0,-2\n", &["line 3", "negative"]),
        ("step,time\n0,1\n", &["no unit"]),
        ("step,bytes,time_s\n0,1,1\n", &["--column"]),
        ("run,time_s\n0,1\n", &["no column is named step"]),
    ] {
        desk.write("steps.csv", text);
        refuses("--step-costs steps.csv --workers 2", words);
    }
    for (text, words) in [
        ("[[phase]]\nsteps = 0", &["a.toml: line 6: steps"][..]),
        ("[[phase]]\nsteps = 1\n[[phase]]\nsteps = 1\nworkers = 3", &["line 7", "3 workers"]),
        ("[[loop]]\ncots = 1", &["line 6", "unknown key"]),
        ("format = 2", &["format 2", "reads up to 1"]),
    ] {
        desk.write("a.toml", format!("steps = 5\nworkers = 2\ntasks = 9\ncost = \"1ms\"\n{text}"));
        refuses("a.toml", words);
    }
    refuses("shifty", &["timesteps, shifting"]);
}

#[test]
fn the_page_has_its_charts_and_keeps_names_as_text() {
    let desk = Desk::new();
    desk.write("a.toml", "name = \"<script>\"\nworkers = [2, 3]\ntasks = 9\ncost = \"1ms\"");
    let (text, _) = desk.run("adapt a.toml --steps 450 --report out.html");
    assert!(text.contains("<script>, workers 3"), "{text}");
    let page = String::from_utf8(desk.read("out.html")).unwrap();
    assert!(!page.contains("<script") && !page.contains("NaN"));
    assert_eq!(page.matches("<svg").count(), 6);
}

#[test]
fn a_search_finds_better_settings_and_names_them_in_full() {
    let (desk, job) = (
        Desk::new(),
        "adapt --tasks 400 --cost 1ms --workers 8 --overhead 1ms --steps 300 --tolerance 9",
    );
    let answer = desk.json(&format!("{job} --agent sarsa:gamma=0.5 --search 30"));
    let (tuned, plain) = (&answer["agents"][0], &answer["agents"][1]);
    assert!(
        plain["agent"] == "sarsa:gamma=0.5"
            && number(&tuned["total"]) < 0.98 * number(&plain["total"])
    );
    let name = tuned["agent"].as_str().unwrap();
    assert!(name.contains("gamma=0.5"), "{name}");
    assert_eq!(desk.json(&format!("{job} --agent {name}"))["agents"][0]["total"], tuned["total"]);
}

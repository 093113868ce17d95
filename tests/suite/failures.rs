//! Failures, nodes, bursts and power as users describe them, against closed forms.

use loopcast::dataset::Dataset;
use loopcast::files::Description;
use serde_json::{Value, json};

use crate::support::{Desk, assert_close, number};

/// Tasks of 1 s on four workers, so T_ideal is 10 s.
const EVEN: &str = "simulate --tasks 40 --cost 1s --workers 4 --overhead 0";

fn result(desk: &Desk, flags: &str) -> Value {
    desk.json(flags)["results"][0].clone()
}

#[test]
fn a_table_of_failures_gives_the_times_worked_out_by_hand() {
    let desk = Desk::new();
    // Worker 3 ends two tasks. The other three share the 38 others, the lost one included.
    for table in [
        "worker,time\n3,2.5\n",
        "\u{feff}Time (ms);Worker\r\n2500;3\r\n9000;3\r\n",
        "worker time\n3 2500ms\n",
    ] {
        desk.write("f.csv", table);
        let found = result(&desk, &format!("{EVEN} --failures f.csv --technique SS"));
        assert_eq!((number(&found["t_par"]), number(&found["work_lost"])), (13.0, 1.0 / 40.0));
    }
    // At 10 s, workers 0 and 1 copy blocks that the master is about to hear of, and worker 2 the lost one.
    // At 20 s the first two copy that too. Worker 3 draws nothing after 2.5 s.
    let flags =
        format!("{EVEN} --failures f.csv --technique STATIC --power busy=10W,idle=2W --price 900");
    let found = result(&desk, &flags);
    for (key, value) in
        [("t_par", 20.0), ("work_repeated", 1.25), ("energy_j", 625.0), ("cost", 20.0)]
    {
        assert_close(number(&found[key]), value, key);
    }
    let found = result(&desk, &format!("{flags} --recovery none"));
    for key in ["t_par", "tau", "tau_worst", "energy_j", "cost", "flexibility_radius"] {
        assert_eq!(found.get(key), Some(&Value::Null), "{key}");
    }
    assert_eq!((&found["chance_finished"], &found["chance_robust"]), (&json!(0.0), &json!(0.0)));
    for recovery in ["none", "reissue"] {
        let flags = format!("{flags} --recovery {recovery} --report r.html --trace t.json --force");
        let shown = desk.run(&flags).0 + &String::from_utf8(desk.read("r.html")).unwrap();
        assert!(
            !shown.contains("NaN") && !shown.contains("inf ") && shown.contains("\"lost\""),
            "{shown}"
        );
        assert_eq!(shown.contains("No technique finishes"), recovery == "none");
        assert_eq!(shown.contains("class=\"copy\""), recovery == "reissue");
        let trace = String::from_utf8(desk.read("t.json")).unwrap();
        assert!(trace.contains("size 10, lost") && trace.contains("\"fails\""));
    }
    // Its node takes worker 2 with it, after two tasks.
    let found =
        result(&desk, &format!("{EVEN} --failures f.csv --workers-per-node 2 --technique SS"));
    assert_eq!(found["t_par"], 18.0);
}

#[test]
fn lifetimes_give_the_chance_that_all_survive() {
    let (desk, flags) =
        (Desk::new(), "--mtbf 40s --recovery none --technique STATIC --samples 4000");
    for (nodes, chance) in [("", (-1.0_f64).exp()), ("--workers-per-node 4", (-0.25_f64).exp())] {
        let answer = desk.json(&format!("{EVEN} {flags} {nodes}"));
        let found = &answer["results"][0];
        assert!((number(&found["chance_finished"]) - chance).abs() < 0.025, "{found}");
        assert_eq!((&found["t_par"], &found["tau_p95"]), (&json!(10.0), &Value::Null));
        assert_eq!(answer["notices"][0]["kind"], "unfinished");
    }
}

#[test]
fn a_count_fails_so_many_nodes_before_the_ideal_time() {
    let settings = [
        ("tasks", "120"),
        ("cost", "1s"),
        ("workers", "12"),
        ("workers_per_node", "3"),
        ("fail", "50%"),
    ];
    let source =
        settings.iter().fold(Description::new(), |it, (key, text)| it.with(key, text).unwrap());
    let source = source.with("availability", "uniform:low=0.1,high=1").unwrap().load().unwrap();
    let (mut times, mut sum_s) = ([0; 12], 0.0);
    for draw in 0..1000 {
        let scenario = source.draw(1, draw).unwrap();
        let failed = Vec::from_iter((0..12).filter(|&it| scenario.failure_s(it) <= 10.0));
        assert_eq!(failed.len(), 6);
        for worker in failed {
            assert_eq!(scenario.failure_s(worker), scenario.failure_s(worker / 3 * 3));
            (times[worker], sum_s) = (times[worker] + 1, sum_s + scenario.failure_s(worker));
        }
        let rates = scenario.platform().first_rates();
        assert_eq!(Vec::from_iter(rates.chunk_by(|a, b| a == b).map(<[f64]>::len)), [3; 4]);
    }
    assert!(times.iter().all(|it| (450..550).contains(it)), "{times:?}");
    assert!((sum_s / 6000.0 - 5.0).abs() < 0.2);
}

#[test]
fn bursts_take_their_share_of_the_time() {
    // A quarter of the time at 0.2 leaves 0.8 in the long run, and a quarter of the runs start in a burst.
    let (desk, flags) =
        (Desk::new(), "--workers 1 --availability bursts:level=0.2,length=1s,gap=3s,count=500");
    let tau = |cost| {
        number(
            &result(
                &desk,
                &format!(
                    "simulate --tasks 1 --cost {cost} {flags} --overhead 0 --samples 2000 --technique SS"
                ),
            )["tau"],
        )
    };
    assert!((tau("1000s") - 1.25).abs() < 0.005);
    assert!((tau("1us") - (0.75 + 0.25 * 5.0)).abs() < 0.12);
}

#[test]
fn resilience_has_its_closed_forms() {
    let (desk, flags) =
        (Desk::new(), "simulate --tasks 4000 --cost 1ms --workers 40 --overhead 0 --resilience");
    // K workers that fail at uniform times lose K/2 of the 40 ideal times, which the others make up:
    // τ = 1 + K/2 / (40 − K). That is 1.5 at K = 20, and the spread of the draws takes about 2 off.
    let found = result(&desk, &format!("{flags} --technique SS --samples 400"));
    assert!((17.0..=18.0).contains(&number(&found["resilience"])), "{found}");
    let tried = found["by_failures"].as_array().unwrap();
    let at = |count: f64| tried.iter().find(|it| number(&it["failures"]) == count).unwrap();
    assert!((number(&at(20.0)["tau"]) - 1.5).abs() < 0.03);
    let most = number(&found["resilience"]);
    assert!(
        number(&at(most)["chance_robust"]) >= 0.95
            && number(&at(most + 1.0)["chance_robust"]) < 0.95
    );
    assert_eq!(at(39.0)["chance_finished"], 1.0);
    // STATIC does a lost block again after its own.
    let found = result(&desk, &format!("{flags} --technique STATIC"));
    assert_eq!(found["resilience"], 0);
    assert_close(number(&found["by_failures"][1]["tau"]), 2.0, "one failure");
    assert_eq!(result(&desk, &format!("{flags} --technique SS --recovery none"))["resilience"], 0);
    desk.says(&format!("{flags} --technique SS --report r.html"), &["The most resilient is SS"]);
    assert!(String::from_utf8(desk.read("r.html")).unwrap().contains("workers that fail"));
}

const PLATFORM: &str = r#"<platform version="4.1"><zone id="z" routing="Full">
<host id="a" speed="2Gf,1Gf" pstate="1" core="3"><prop id="wattage_per_state" value="9:9:90, 6:30"/></host>
<host id="b" speed="1Gf" state_file="off.txt"><prop id="wattage_per_state" value="2:10:10"/></host>
</zone></platform>"#;

#[test]
fn a_platform_gives_failures_and_power() {
    let (desk, flags) = (Desk::new(), "--tasks 40 --cost 1s --overhead 0 --platform p.xml");
    desk.write("p.xml", PLATFORM);
    desk.write("off.txt", "0 1\n2.5 0\n");
    let found = result(&desk, &format!("simulate {flags} --technique STATIC"));
    assert_eq!((&found["t_par"], &found["energy_j"]), (&json!(20.0), &json!(625.0)));
    desk.run(&format!("export simgrid {flags} --out again"));
    assert_eq!(result(&desk, "simulate --scenario again/scenario.toml --technique STATIC"), found);
    let by_kind =
        format!("simulate {flags} --technique STATIC --power busy=1W,idle=0W;busy=4W,idle=0W");
    assert_eq!(result(&desk, &by_kind)["energy_j"], 3.0 * 20.0 + 4.0 * 2.5);

    desk.write("off.txt", "2.5 0\n7 1\n");
    desk.says(&format!("simulate {flags} --technique STATIC"), &["off.txt", "on again", "10.00 s"]);
}

#[test]
fn a_dataset_that_began_without_a_platforms_failures_goes_on_without() {
    let desk = Desk::new();
    desk.write("p.xml", PLATFORM);
    desk.write("off.txt", "0 1\n");
    desk.write(
        "s.toml",
        "tasks = 40\ncost = '1s'\noverhead = 0\nplatform = 'p.xml'\ntechniques = ['STATIC']",
    );
    desk.run("sweep s.toml --out data");
    // As the first release left it, which read no state profile.
    let mut manifest: Value = serde_json::from_slice(&desk.read("data/_manifest.json")).unwrap();
    manifest["inputs"].as_object_mut().unwrap().remove("off.txt").unwrap();
    desk.write("data/_manifest.json", manifest.to_string());
    desk.write("off.txt", "2.5 0\n");
    desk.run("sweep s.toml --out data --scenarios 2");
    desk.says("dataset rerun data --scenario 0", &["the stored bits"]);
    desk.run("sweep s.toml --out new");
    let t_par = |name| Dataset::open(desk.path(name)).unwrap().numbers("t_par").unwrap();
    assert_eq!((t_par("data"), t_par("new")), (vec![10.0; 2], vec![20.0]));
}

#[test]
fn sweeps_have_them_as_factors_and_columns() {
    let desk = Desk::new();
    let sweep = "tasks = 40\ncost = '1s'\nworkers = 4\noverhead = 0\nfail = [0, 2]\nrecovery = ['none', 'reissue']\n\
        power = 'busy=10W,idle=2W'\nprice = 900\nmeasures = ['flexibility', 'finish_spread']\ntechniques = ['STATIC']";
    desk.write("s.toml", sweep);
    assert_eq!(desk.json("sweep s.toml --out data")["unfinished"], 1);
    let column = |name| Dataset::open(desk.path("data")).unwrap().optional_numbers(name).unwrap();
    assert_eq!(column("drawn_fail"), [0.0, 0.0, 2.0, 2.0].map(Some));
    assert_eq!(column("finished"), [1.0, 1.0, 0.0, 1.0].map(Some));
    assert_eq!(column("work_lost"), [0.0, 0.0, 0.5, 0.5].map(Some));
    assert_eq!(column("tau"), [Some(1.0), Some(1.0), None, Some(2.0)]);
    assert_eq!(column("flexibility_radius"), [Some(0.0), Some(0.0), None, Some(10.0)]);
    assert_eq!(column("energy_j")[..3], [Some(400.0), Some(400.0), None]);
    assert_close(column("run_cost")[3].unwrap(), 20.0, "cost");
    // Adding a technique rewrites the parts.
    desk.run("sweep s.toml --out data --technique STATIC --technique SS");
    assert_eq!(column("flexibility_radius")[4..7], [None, None, Some(10.0)]);
    desk.says("dataset rerun data --scenario 2", &["the stored bits", "unfinished"]);
    desk.run("export csv data --out d.csv --column finished --column t_par");
    assert!(String::from_utf8(desk.read("d.csv")).unwrap().lines().any(|it| it == "0,"));
}

#[test]
fn bad_input_is_refused() {
    let desk = Desk::new();
    for (table, words) in [
        ("worker,time\n1,2\n4,1\n", ["line 3", "no worker 4"]),
        ("worker,time\n1,-2\n", ["line 2", "negative"]),
        ("worker,time\n1,0\n", ["line 2", "above 0"]),
        ("worker,time\n1.5,2\n", ["line 2", "1.5"]),
        ("1,2.5\n", ["f.csv", "worker,time"]),
        ("worker,time\n1,1735000000\n", ["f.csv", "clock times"]),
    ] {
        desk.write("f.csv", table);
        desk.refuses(&format!("{EVEN} --failures f.csv"), &words);
    }
    for (flags, words) in [
        ("--fail 5", ["--fail", "only 4"]),
        ("--fail 3 --workers-per-node 2", ["--fail", "3 nodes"]),
        ("--fail 120%", ["--fail", "100%"]),
        ("--fail -1", ["--fail", "whole number"]),
        ("--mtbf 0", ["--mtbf", "give more"]),
        ("--recovery retry", ["--recovery", "none or reissue"]),
        ("--workers-per-node host", ["--workers-per-node", "--platform"]),
        ("--power 10W", ["--power", "busy=10W,idle=2W"]),
        ("--power busy=10V,idle=2W", ["--power", "10V"]),
        ("--power busy=1,idle=1;busy=2,idle=2", ["--power", "2 kinds"]),
        ("--availability bursts:level=0.2", ["--availability", "gap"]),
        ("--fail 1 --current static", ["--current", "outlives"]),
    ] {
        desk.refuses(&format!("{EVEN} {flags}"), &words);
    }
    desk.refuses(
        "adapt --tasks 40 --cost 1s --workers 4 --steps 9 --fail 1",
        &["--fail", "time steps"],
    );
}

#[test]
fn a_selector_that_knows_no_failures_says_so_and_verifies() {
    let (desk, flags) =
        (Desk::new(), "select --tasks 400 --cost 1s --workers 4 --mtbf 400 --recovery none");
    desk.says(flags, &["no feature of this scenario holds --failures"]);
    desk.says(&format!("{flags} --verify --samples 8"), &["simulated", "finished"]);
    let answer = desk.json(&format!("{flags} --verify --samples 2000"));
    let chance = number(&answer["results"][0]["chance_finished_simulated"]);
    assert!((chance - (-1.0_f64).exp()).abs() < 0.04, "{chance}");
}

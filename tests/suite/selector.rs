//! Training, scoring and selecting.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Desk, SMALL_SWEEP, number, public, trained};

#[test]
fn the_steps_one_by_one_give_what_the_pipeline_gives() {
    let desk = trained();
    desk.run("sweep small.toml --out data");
    assert_eq!(desk.json("train data --out model --epochs 3 --threads 1")["kept_out"], 12);
    desk.run("export onnx --model model --out selector.onnx");
    assert!(desk.read("selector.onnx") == desk.read("out/selector.onnx"));
}

#[test]
fn scenarios_count_once_and_only_unseen_ones_are_scored() {
    let desk = trained();
    let scored = |arguments: &str| {
        let scores = desk.json(&format!("evaluate {arguments}"));
        ["scenarios", "left_out"].map(|key| number(&scores[key]) as u32)
    };
    assert_eq!(scored("out/dataset --model out/model"), [12, 108]);
    desk.run("sweep small.toml --out longer --scenarios 150");
    assert_eq!(scored("longer --model out/model"), [12 + 30, 108]);
    desk.run("sweep small.toml --out fresh --seed 5");
    assert_eq!(scored("fresh --model out/model"), [120, 0]);
    assert_eq!(scored("out/dataset --class tree"), [120, 0]);
    let both = desk.json("train out/dataset longer --out both --class tree");
    assert_eq!(number(&both["scenarios"]) + number(&both["kept_out"]), 150.0);
    assert_eq!(both["repeats"], 120);
}

#[test]
fn training_resumes_to_the_same_weights() {
    let desk = Desk::new();
    desk.write("small.toml", SMALL_SWEEP);
    desk.run("sweep small.toml --out data");
    let train = |out| format!("train data --out {out} --members 1 --epochs 1000");
    desk.run(&train("straight"));
    let mut first = desk.command(&train("resumed")).stdout(Stdio::null()).spawn().unwrap();
    let is_saved = || {
        let mut files = desk.path("resumed.loopcast-checkpoints").read_dir().into_iter().flatten();
        files.any(|file| file.is_ok_and(|file| file.path().extension() == Some("bin".as_ref())))
    };
    while !is_saved() && first.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    first.kill().and_then(|()| first.wait()).unwrap();
    assert!(desk.run(&train("resumed")).1.contains("resuming"));
    assert!(desk.read("resumed/weights.bin") == desk.read("straight/weights.bin"));
    assert!(!desk.path("resumed.loopcast-checkpoints").exists());
}

#[test]
fn a_search_tries_every_class_and_keeps_the_best() {
    let desk = trained();
    let found = desk.json("train out/dataset --out searched --search 8 --epochs 2");
    let trials = found["trials"].as_array().unwrap();
    assert!(trials.len() == 8 && trials.is_sorted_by_key(|trial| number(&trial["log_rmse"])));
    let classes: std::collections::BTreeSet<_> =
        trials.iter().map(|it| it["class"].as_str()).collect();
    assert_eq!((classes.len(), &found["model"]["class"]), (5, &trials[0]["class"]));
    let scores = desk.json("evaluate out/dataset --search 3 --class tree --class decision-table");
    assert_eq!(scores["classes_won"].as_object().unwrap().values().map(number).sum::<f64>(), 10.0);
}

#[test]
fn a_factor_can_be_held_out() {
    let desk = Desk::new();
    desk.write("grid.toml", SMALL_SWEEP.replace(r#""{2..40 log}""#, "[2, 8, 32]"));
    desk.run("sweep grid.toml --out data");
    let held = |what: &str| {
        let scores = desk.json(&format!("evaluate data --class tree --hold-out {what}"));
        let sets = scores["held_out"].as_array().unwrap().iter();
        sets.map(|set| format!("{} {}", set["name"].as_str().unwrap(), set["scenarios"]))
            .collect::<Vec<_>>()
    };
    assert_eq!(held("workers"), ["workers=2 40", "workers=8 40", "workers=32 40"]);
    assert_eq!(held("workers=5..40"), ["workers=5..40 80"]);
    assert_eq!(held("availability=uniform").len(), 1);
    desk.refuses("evaluate data --hold-out workers=3", &["workers=3"]);
    desk.refuses("evaluate data --hold-out wrokers", &["wrokers"]);
}

#[test]
fn the_builtin_selector_closes_most_of_the_gap_on_fresh_scenarios() {
    let desk = Desk::new();
    desk.write("<b>x.toml", "space = 'broad'\ngroup = 1\nscenarios = 400");
    desk.run("sweep <b>x.toml --out <b>x --seed 77");
    let scores = desk.json("evaluate <b>x --model builtin --report scores.html");
    assert!(number(&scores["gap_closed"]) > 0.85, "{}", scores["gap_closed"]);
    assert!((0.85..0.95).contains(&number(&scores["coverage"])), "{}", scores["coverage"]);
    let page = String::from_utf8(desk.read("scores.html")).unwrap();
    assert!(page.contains("<svg") && !page.contains("<b>x"));
}

#[test]
fn select_keeps_to_a_runtime_verifies_and_warns() {
    let desk = Desk::new();
    let flags = "--tasks 4000 --cost gamma:mean=1ms,cv=1 --speed 8x2Gf,8x1Gf --overhead 20us";
    let answer = desk.json(&format!("select {flags} --runtime libgomp --verify 2 --tolerance 1.1"));
    let (pick, results) = (answer["pick"].as_str().unwrap(), answer["results"].as_array().unwrap());
    let simulated = desk.json(&format!("simulate {flags} --samples 1 --technique {pick}"));
    assert_eq!(results[0]["tau_simulated"], simulated["results"][0]["tau"]);
    let exported = desk.json("export onnx --runtime libgomp --out libgomp.onnx");
    assert_eq!(results.len(), exported["techniques"].as_array().unwrap().len());
    assert!(
        results.iter().all(|it| it["technique"] != "AF")
            && results[2].get("tau_simulated").is_none()
    );
    assert!(answer["omp_schedule"]["libgomp"].is_string());
    // Half of the workers at half the speed put the bound at 4/3.
    assert_eq!([&answer["robust"], &answer["in_range"]], [false, true]);
    assert!(
        desk.run(&format!("select {flags} --tolerance 1.1")).0.contains("No technique is likely")
    );
    assert_eq!(desk.json(&format!("select {flags} --tolerance 2"))["robust"], true);
    assert!(desk.run("select --tasks 1e6 --cost 1ms --workers 1e5").1.contains("log_workers"));

    desk.write("loops.csv", "tasks,overhead\n100,1us\n4000,20us\n");
    let shared = "--cost gamma:mean=1ms,cv=1 --speed 8x2Gf,8x1Gf";
    let table = desk.json(&format!("select --table loops.csv {shared}"));
    assert_eq!(table["scenarios"][1], desk.json(&format!("select {flags}")));
}

#[test]
fn real_traces_lie_within_the_builtin_selectors_range() {
    let Some(folder) = public("costs") else { return };
    let desk = Desk::with_files_of(&folder);
    for trace in ["bwa", "montage", "seismology"] {
        for workers in [4, 16, 64, 256] {
            let answer = desk.json(&format!("select --costs {trace}.csv --workers {workers}"));
            assert_eq!(answer["outside"], json!([]), "{trace} on {workers}");
        }
    }
}

#[test]
fn a_model_with_an_unknown_feature_is_refused() {
    let desk = trained();
    let stored: Value = serde_json::from_slice(&desk.read("out/model/model.json")).unwrap();
    for (pointer, words) in [
        ("/model/features/3", "unknown feature \"moon\""),
        ("/model/feature_set", "unknown feature set \"moon\""),
    ] {
        let mut edited = stored.clone();
        *edited.pointer_mut(pointer).unwrap() = json!("moon");
        desk.write("out/model/model.json", edited.to_string());
        desk.refuses(
            "select --model out/model --tasks 9 --cost 1ms --workers 2",
            &["model.json", words],
        );
    }
}

#[test]
fn a_program_reads_the_features_and_hears_when_they_are_out_of_range() {
    use loopcast::{Features, Platform, Scenario, Selector, Workload};
    for (workers, in_range) in [(16, true), (100_000, false)] {
        let platform = Platform::dedicated(vec![1e9; workers]).unwrap();
        let workload = Workload::constant(200_000, 1e6).unwrap();
        let features = Features::of(&Scenario::new(workload, platform, 1e-7, 0.0).unwrap());
        let found = features.iter().find(|it| it.0 == "log_workers").unwrap().1;
        assert_eq!(found, (workers as f64).ln() as f32);
        assert_eq!(Selector::builtin().rank(&features)[0].in_range, in_range);
    }
}

//! How many workers to ask for, against closed forms.

use serde_json::{Value, json};

use crate::support::{Desk, assert_close, number};

/// Under STATIC, P workers that divide these tasks take 0.25·P + 64/P seconds, which is least at 16.
const LOOP: &str = "simulate --tasks 64 --cost 1s --overhead 0.25 --technique STATIC";

fn column(answer: &Value, key: &str) -> Vec<Value> {
    answer["sizes"].as_array().unwrap().iter().map(|it| it[key].clone()).collect()
}

#[test]
fn each_size_has_its_time_cost_and_place_on_the_front() {
    let flags = format!(
        "{LOOP} --workers 32,4,8,16 --power busy=10W,idle=2W --price 2 --deadline 10s --weights time=3,cost=1"
    );
    let (desk, sizes) = (Desk::new(), [4.0_f64, 8.0, 16.0, 32.0]);
    let answer = desk.json(&flags);
    for (size, workers) in answer["sizes"].as_array().unwrap().iter().zip(sizes) {
        let t_par = 0.25 * workers + 64.0 / workers;
        for (key, value) in [
            ("workers", workers),
            ("t_par", t_par),
            ("efficiency", 64.0 / workers / t_par),
            ("worker_hours", workers * t_par / 3600.0),
            ("cost", workers * t_par / 1800.0),
            ("energy_j", 2.0 * workers * t_par + 8.0 * 64.0),
            ("utility", (8.0 / t_par).powf(0.75) * (68.0 / (workers * t_par)).powf(0.25)),
        ] {
            assert_close(number(&size[key]), value, (key, workers));
        }
    }
    assert_eq!(column(&answer, "pareto"), [true, true, true, false]);
    assert_eq!(column(&answer, "chance_robust"), [1.0, 1.0, 0.0, 0.0]);
    assert_eq!(
        (&answer["advice"]["deadline"]["workers"], &answer["advice"]["by_utility"]),
        (&json!(8), &json!(16))
    );
    desk.says(
        &format!("{flags} --report r.html"),
        &["is 8 workers under STATIC", "OMP_SCHEDULE=static "],
    );
    assert!(String::from_utf8(desk.read("r.html")).unwrap().contains("Energy against time"));
    assert_eq!(
        desk.json(&format!("{LOOP} --workers 4,8 --deadline 9s"))["advice"]["deadline"],
        Value::Null
    );
}

#[test]
fn a_deadline_needs_its_chance() {
    // All of P workers outlive their blocks with a chance of exp(−64/200), which is 73%.
    let flags = "simulate --tasks 64 --cost 1s --overhead 0 --technique STATIC --workers 2,4,8 --mtbf 200 \
        --recovery none --samples 1000 --deadline 20s";
    let pick = |chance| {
        Desk::new().json(&format!("{flags} --chance {chance}"))["advice"]["deadline"].clone()
    };
    assert_eq!(pick("0.8"), Value::Null);
    assert!(
        (number(&pick("65%")["chance"]) - 0.726).abs() < 0.04
            && number(&pick("65%")["workers"]) >= 4.0
    );
}

#[test]
fn the_one_schedule_has_the_least_worst_loss_of_separate_runs() {
    let (desk, names) = (Desk::new(), ["STATIC", "SS", "SS,8", "GSS", "FAC2"]);
    let flags = "simulate --tasks 3000 --cost exponential:mean=1ms --shape falling --overhead 40us --samples 3";
    let flags = names.iter().fold(flags.to_owned(), |all, name| all + " --technique " + name);
    let mut worst = [0.0_f64; 5];
    for workers in [2, 16, 128] {
        let results = desk.json(&format!("{flags} --workers {workers}"))["results"]
            .as_array()
            .unwrap()
            .clone();
        let best_s = results.iter().map(|it| number(&it["t_par"])).fold(f64::MAX, f64::min);
        for it in &results {
            let at = names.iter().position(|name| it["technique"] == *name).unwrap();
            worst[at] = worst[at].max(number(&it["t_par"]) / best_s - 1.0);
        }
    }
    let advice = desk.json(&format!("{flags} --workers 2,16,128"))["advice"].clone();
    for (key, among) in [("best", 5), ("libgomp", 4), ("libomp", 3)] {
        let at = (0..among).min_by(|&a, &b| worst[a].total_cmp(&worst[b])).unwrap();
        assert_eq!(advice[key]["technique"], names[at]);
        assert_close(1.0 + number(&advice[key]["worst_loss"]), 1.0 + worst[at], key);
    }
}

#[test]
fn ranges_and_bad_lists() {
    let desk = Desk::new();
    let workers = |text| column(&desk.json(&format!("{LOOP} --workers {text}")), "workers");
    assert_eq!(workers("2..128"), Vec::from_iter(2..=128));
    let wide = workers("3..3000");
    assert!(wide.len() < 80 && [3, 1024, 3000].iter().all(|it| wide.contains(&json!(it))));
    for (flags, words) in [
        ("--workers 8..2", ["--workers", "falls"]),
        ("--workers 0..2", ["--workers", "at least 1"]),
        ("--workers 1,024", ["--workers", "without commas"]),
        ("--workers 2,8 --fail 3", ["--fail", "only 2"]),
        ("--workers 2,8 --trace t.json", ["--trace", "one number"]),
        ("--workers 2,8 --weights energy=1", ["--weights", "--power"]),
        ("--workers 2,8 --weights speed=1", ["--weights", "time, cost, energy"]),
        ("--workers 2,8 --deadline 1 --chance 95", ["--chance", "at most 1"]),
    ] {
        desk.refuses(&format!("{LOOP} {flags}"), &words);
    }
}

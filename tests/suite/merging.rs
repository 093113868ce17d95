//! Adding techniques to a dataset, merging datasets, and the optional columns.

use loopcast::dataset::Dataset;

use crate::support::{Desk, backends, number};

const SWEEP: &str = r#"
scenarios = 60
workers = "{2..20 log}"
tasks = "{50..900 log}"
cost = { choose = ["1ms", "gamma:mean=1ms,cv={0.1..3 log}"] }
availability = { choose = [1, "uniform:low={0.1..0.6},high=1,every=2ms"] }
tap_alpha = "{0.5..3}"
overhead_of = { TAP = "{1..9}us" }
measures = ["flexibility", "finish_spread"]
"#;
const OLD: &str = "--technique STATIC --technique TAP";
const NEW: &str = "--technique BOLD --technique RND --technique HALF=R/(2*P)";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("s.toml", SWEEP);
    desk
}

/// Every row and column, as text.
fn table(desk: &Desk, folder: &str) -> String {
    let dataset = Dataset::open(desk.path(folder)).unwrap();
    dataset.export_csv(desk.path("rows.csv"), &[], true, &()).unwrap();
    String::from_utf8(desk.read("rows.csv")).unwrap()
}

#[test]
fn added_techniques_give_the_rows_of_one_sweep() {
    let desk = desk();
    desk.run(&format!("sweep s.toml --out whole {OLD} {NEW}"));
    let whole = table(&desk, "whole");
    for backend in backends() {
        desk.run(&format!("sweep s.toml --out {backend} --scenarios 45 --shard 1/2 {OLD}"));
        let added =
            desk.json(&format!("sweep s.toml --out {backend} --backend {backend} {OLD} {NEW}"));
        assert_eq!(added["techniques_added"], serde_json::json!(["BOLD", "RND", "HALF"]));
        let kept = number(&added["scenarios_kept"]);
        assert_eq!((kept, number(&added["rows"])), (20.0, 3.0 * kept + 5.0 * (60.0 - kept)));
        assert_eq!(table(&desk, backend), whole);
        desk.run(&format!("dataset rerun {backend} --scenario 6"));
        assert!(!desk.path(&format!("{backend}.loopcast-adding")).exists());
    }
    desk.refuses(&format!("sweep s.toml --out whole {OLD}"), &["other techniques, such as BOLD"]);
    desk.refuses(
        &format!("sweep s.toml --out whole {OLD} {NEW} --technique SS --shard 0/2"),
        &["dataset merge"],
    );
    desk.refuses(
        &format!("sweep s.toml --out whole {OLD} {NEW} --technique NAN=0/0"),
        &["not a number"],
    );
    assert_eq!(table(&desk, "whole"), whole);
}

#[test]
fn shards_and_techniques_merge_into_the_rows_of_one_sweep() {
    let desk = desk();
    desk.run(&format!("sweep s.toml --out whole {OLD} {NEW}"));
    desk.run(&format!("sweep s.toml --out a --shard 0/2 {OLD}"));
    desk.run(&format!("sweep s.toml --out b --shard 1/2 {OLD}"));
    desk.run(&format!("sweep s.toml --out c {NEW} --technique TAP"));
    desk.refuses("dataset merge a c --out all", &["scenario 7 of c has no row for STATIC"]);
    assert!(!desk.path("all").exists());
    assert_eq!(desk.json("dataset merge a b c a --out all")["rows"], 300);
    assert_eq!(table(&desk, "all"), table(&desk, "whole"));
    desk.refuses("dataset merge a b --out all", &["--force"]);
    desk.run("dataset merge a b --out all --force");
    assert_eq!(desk.json(&format!("sweep s.toml --out all {OLD}"))["scenarios_kept"], 60);

    desk.run("sweep s.toml --out other --technique HALF=R/2");
    desk.refuses("dataset merge c other --out x", &["HALF=R/2", "the same name"]);
}

#[test]
fn other_sweeps_are_numbered_on_and_still_rerun() {
    let desk = desk();
    desk.write(
        "t.toml",
        "space = 'broad'\nscenarios = 40\nmeasures = ['flexibility', 'finish_spread']",
    );
    desk.run(&format!("sweep s.toml --out a {OLD}"));
    desk.run(&format!("sweep t.toml --out b {OLD}"));
    desk.says("dataset merge a b --out all", &["100 scenarios and 200 rows", "2 sweeps"]);
    let [a, b, all] = ["a", "b", "all"].map(|it| Dataset::open(desk.path(it)).unwrap());
    assert_eq!(
        all.numbers("scenario").unwrap(),
        Vec::from_iter((0..200).map(|row| f64::from(row / 2)))
    );
    assert_eq!(
        all.numbers("tau").unwrap(),
        [a.numbers("tau").unwrap(), b.numbers("tau").unwrap()].concat()
    );
    for command in [
        "dataset verify all",
        "dataset rerun all --scenario 59",
        "dataset rerun all --scenario 60",
        "train all --out m --epochs 1",
    ] {
        desk.run(command);
    }
    desk.refuses("evaluate b --model m", &["trained"]);
    desk.refuses("dataset merge all a --out twice", &["differently"]);
    desk.refuses(&format!("sweep s.toml --out all {OLD}"), &["merged from several sweeps"]);
}

#[test]
fn the_optional_columns_hold_what_simulate_gives() {
    let desk = Desk::new();
    let loop_ =
        "tasks = 400\ncost = '1ms'\nshape = 'rising:ratio=3'\nworkers = 4\navailability = 0.5\n";
    desk.write("one.toml", loop_);
    let keys = "tap_alpha = [1, 4]\ntechniques = ['STATIC', 'TAP']\nmeasures = ['flexibility']\ntolerance = 2.5";
    desk.write("s.toml", format!("{loop_}{keys}"));
    desk.run("sweep s.toml --out d");
    let column = |name: &str| Dataset::open(desk.path("d")).unwrap().numbers(name).unwrap();
    assert_eq!(column("drawn_tap_alpha"), [1.0, 1.0, 4.0, 4.0]);
    let drawn = ["drawn_shape_ratio", "drawn_cost_value_s", "drawn_availability_value"];
    assert_eq!(drawn.map(|it| column(it)[0]), [3.0, 1e-3, 0.5]);
    let simulate =
        "simulate --scenario one.toml --tolerance 2.5 --technique STATIC --technique TAP:alpha=4";
    let json = desk.json(simulate);
    for key in ["t_par", "flexibility_radius", "modified_flexibility"] {
        assert_eq!(
            column(key)[2..],
            [1, 0].map(|rank| number(&json["results"][rank][key])),
            "{key}"
        );
    }
    let undisturbed = desk.json(&format!("{simulate} --availability 1"));
    assert_eq!(column("t_par_nominal")[2], number(&undisturbed["results"][1]["t_par"]));
    desk.write("s.toml", format!("{loop_}measures = ['speed']"));
    desk.refuses("sweep s.toml --out e", &["line 6", "flexibility or finish_spread"]);
}

//! Tables of runs and designs as other tools make them.

use super::case;
use crate::support::{Desk, assert_close, number};

#[test]
fn the_header_of_r_is_one_cell_short() {
    let desk = case("r-row-names");
    desk.write("commas.txt", String::from_utf8(desk.read("d.txt")).unwrap().replace(' ', ","));
    for file in ["d.txt", "commas.txt"] {
        let fit = desk.json(&format!("rsm fit {file} --response y --factor dose --order linear"));
        assert_close(number(&fit["actual"]["intercept"]), 1.0, file);
        assert_close(number(&fit["actual"]["A"]), 2.0, file);
    }
    desk.write("load", "\"time\" \"worker\" \"value\"\n\"1\" 0 0 0.5\n");
    super::assert_takes(&desk, "--tasks 1 --cost 1s --workers 1 --availability-file load", 2.0);
    desk.write("rows.csv", "\"tasks\" \"workers\"\n\"1\" 40 2\n");
    let table = desk.json("select --table rows.csv --cost 1ms");
    assert_eq!(table["scenarios"][0], desk.json("select --tasks 40 --workers 2 --cost 1ms"));
    desk.write(
        "log",
        "\"JobID\" \"Submit\" \"Elapsed\" \"NCPUS\"\n\"1\" 7 \"2024-06-01 10:00:00\" \"10:00\" 4\n",
    );
    assert_eq!(desk.json("jobs --log log --processors 4")["results"][0]["makespan"], 600.0);
}

#[test]
fn a_saturated_design_is_fitted_without_tests() {
    let (desk, command) = (
        case("saturated-design"),
        "rsm fit d.csv --response y --factor heat --factor stir --order 2fi",
    );
    let fit = desk.json(&format!("{command} --at heat=15,stir=2 --report fit.html"));
    for (term, value) in [("intercept", 8.0), ("A", 3.0), ("B", 2.0), ("AB", 1.0)] {
        assert_close(number(&fit["coded"][term]), value, term);
    }
    assert!(fit["anova"]["A"]["f"].is_null() && fit["anova"]["A"]["p"].is_null());
    assert!(fit["predictions"][0]["confidence_interval"][0].is_null());
    assert!(!String::from_utf8(desk.read("fit.html")).unwrap().contains("NaN"));
    desk.says(command, &["F, p and the intervals are unavailable"]);
    desk.refuses(&format!("{command} --backward"), &["--backward", "too few runs"]);
}

#[test]
fn blocks_get_a_main_effect_only() {
    let desk = case("blocked-design");
    let command = "rsm fit d.csv --response out --factor feed --factor rpm --factor depth";
    let [named, found] = ["--block Blocks", "--factor Blocks:categorical"]
        .map(|it| desk.json(&format!("{command} {it}")));
    assert_eq!(
        named["terms"],
        serde_json::json!(["A", "B", "C", "D", "AB", "AC", "BC", "A2", "B2", "C2"])
    );
    assert_eq!(named["actual"], found["actual"]);
    assert!((number(&named["actual"]["BC"]) - 6.0).abs() < 0.05);
    // The centre runs of the three blocks lie at about 50, 51 and 52.
    let centre = desk.json(&format!("{command} --block Blocks --at feed=0,rpm=0,depth=0"));
    assert!((number(&centre["predictions"][0]["predicted"]) - 51.0).abs() < 0.05);
}

#[test]
fn readers_undo_the_apostrophe_that_writers_add() {
    let desk = case("guarded-level");
    let fit =
        desk.json("rsm fit runs.csv --response time --factor opt --order linear --at opt=-O2");
    assert_close(number(&fit["predictions"][0]["predicted"]), 6.0, "-O2");
}

#[test]
fn a_central_composite_design_can_be_orthogonal() {
    let command = "rsm design --type central-composite --alpha orthogonal --centre 1 --factor a=0..1 --factor b=0..1 --factor c=0..1";
    Desk::new().says(command, &["15 runs", "alpha = 1.215412"]);
}

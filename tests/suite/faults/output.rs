//! The advice, and what the commands say.

use super::case;
use crate::support::{Desk, number, repository, trained};

fn triangles() -> Desk {
    Desk::with_files_of(&repository("tests/cases/costs"))
}

#[test]
fn the_advice_survives_more_threads_and_a_higher_overhead() {
    let desk = triangles();
    let advice = desk.json("simulate --costs triangles.csv --workers 2 --overhead 20ns");
    let advised = advice["advice"]["libgomp"]["omp_schedule"].as_str().unwrap();
    for flags in ["--workers 16 --overhead 20ns", "--workers 2 --overhead 200ns"] {
        let answer =
            desk.json(&format!("simulate --costs triangles.csv {flags} --current {advised}"));
        assert!(number(&answer["current"]["libgomp"]["saving"]) < 0.05, "{advised} with {flags}");
    }
}

#[test]
fn the_text_leads_with_the_answer_and_all_shows_the_rest() {
    let (desk, command) = (triangles(), "simulate --costs triangles.csv --workers 2");
    let (text, notes) = desk.run(command);
    assert!(text.starts_with("Use OMP_SCHEDULE=dynamic,"), "{text}");
    for word in [",/", "1Gf", "GPU", "TFSS"] {
        assert!(!text.contains(word) && !notes.contains(word), "{word} in {text}{notes}");
    }
    desk.says(command, &["  static\n", "dynamic,1\n", "guided (GCC)", "--all"]);
    desk.says(&format!("{command} --all"), &["TFSS", "SS,/64"]);
    assert_eq!(desk.json(command)["results"].as_array().unwrap().len(), 34);
}

#[test]
fn the_current_schedule_is_fine_or_a_change_saves_something() {
    let desk = Desk::new();
    // An even split takes 4 s on the slow worker, and the best split 2 s.
    let command = "simulate --tasks 8 --cost 1Gf --speed 1x3Gf,1x1Gf --overhead 0";
    desk.says(
        &format!("{command} --current static"),
        &["static takes 4.000 s", "would save 50.0%"],
    );
    desk.says(&format!("{command} --current dynamic"), &["Your dynamic is fine"]);
}

#[test]
fn every_value_of_omp_schedule_is_read() {
    let (desk, command) = (
        case("schedule-modifier"),
        "simulate --costs c.txt --cost-unit s --workers 2 --overhead 0",
    );
    for (schedule, techniques) in [
        ("nonmonotonic:dynamic,4", &["SS,4", "STEAL,4"][..]),
        (" Monotonic : STATIC , 2", &["STATIC,2"]),
        ("nonmonotonic:guided,4", &["GSS,4", "GSS-LLVM,4"]),
        ("auto", &["STATIC", "GSS-LLVM"]),
    ] {
        let output =
            desk.command(command).args(["--json", "--technique", schedule]).output().unwrap();
        let answer: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        let results = answer["results"].as_array().unwrap();
        assert_eq!(
            Vec::from_iter(results.iter().map(|it| it["technique"].as_str().unwrap())),
            techniques
        );
        assert!(results.iter().all(|it| it["t_par"] == 8.0), "{schedule}");
    }
}

#[test]
fn weighted_factoring_comes_with_its_weights() {
    let flags = "--tasks 4000 --cost 1ms --speed 1x3Gf,1x1Gf --technique WF";
    Desk::new().says(
        &format!("select --runtime lb4omp {flags}"),
        &["OMP_SCHEDULE=wf KMP_WEIGHTS=1.5,0.5"],
    );
    Desk::new().says(&format!("simulate {flags}"), &["KMP_WEIGHTS=1.5,0.5"]);
}

#[test]
fn an_unknown_technique_is_not_damage() {
    let desk = trained();
    for (file, command) in [
        ("out/model/model.json", "select --model out/model --tasks 9 --cost 1ms --workers 2"),
        ("out/dataset/_manifest.json", "dataset info out/dataset"),
    ] {
        desk.write(
            file,
            String::from_utf8(desk.read(file)).unwrap().replace("\"FAC2\"", "\"MINE\""),
        );
        desk.refuses(command, &["\"MINE\"", "does not know"]);
    }
}

#[test]
fn mesa_does_not_complain_of_a_missing_desktop() {
    let desk = Desk::new();
    let unset = desk.command("devices").env_remove("XDG_RUNTIME_DIR").output().unwrap();
    let empty = desk.command("devices").env("XDG_RUNTIME_DIR", "").output().unwrap();
    assert_eq!(String::from_utf8([unset.stderr, empty.stderr].concat()).unwrap(), "");
}

//! The module `rsm`, as a program uses it.

use loopcast::ErrorKind;
use loopcast::jobs::{Policy, Simulation, Source};
use loopcast::rsm::{
    Columns, Data, Design, FactorSpec, Fit, FitOptions, Goal, Method, Study, Terms,
};
use serde_json::json;

use super::{FIT, desk};
use crate::jobs::Impatient;
use crate::support::Desk;

fn specs(texts: &[&str]) -> Vec<FactorSpec> {
    texts.iter().map(|text| text.parse().unwrap()).collect()
}

const FACTORS: [&str; 2] = ["x=0..4", "mode=slow,fast"];
const GRID: Method = Method::Factorial { levels: 5, centre: 0 };

/// (x − 1)² + 2, which the second mode raises by 3.
fn parabola() -> Data {
    let points = Design::new(&specs(&FACTORS), &Terms::default(), GRID, 1, &()).unwrap().points();
    let values = points.iter().map(|at| (at[0] - 1.0).powi(2) + 2.0 + 3.0 * at[1]).collect();
    Data::new("y", &specs(&FACTORS), points, values).unwrap()
}

#[test]
fn a_known_polynomial_is_found_again_with_its_optimum() {
    let mut options = FitOptions::default();
    options.backward = Some(0.05);
    let fit = Fit::new(parabola(), &options, &()).unwrap();
    let expected = [("", 4.5), ("x", -2.0), ("mode[slow]", -1.5), ("x^2", 1.0)];
    assert_eq!(fit.equation().count(), expected.len());
    for (found, expected) in fit.equation().zip(expected) {
        assert!(found.0 == expected.0 && (found.1 - expected.1).abs() < 1e-9, "{found:?}");
    }
    let lowest = fit.optimum(Goal::Min, &[], 1).unwrap();
    assert!((lowest[0] - 1.0).abs() < 1e-5 && lowest[1] == 0.0, "{lowest:?}");
    assert_eq!(fit.optimum(Goal::Max, &specs(&["x=0..3"]), 1).unwrap(), [3.0, 1.0]);
    let beyond = fit.predict(vec![vec![5.0, 1.0]], 0.95).unwrap().remove(0);
    assert!((beyond.predicted - 21.0).abs() < 1e-9 && beyond.extrapolation.is_some());
}

#[test]
fn a_program_gets_what_the_commands_print_and_write() {
    let desk = desk();
    let design = Design::new(&specs(&FACTORS), &Terms::default(), GRID, 7, &()).unwrap();
    let flags = "--factor x=0..4 --factor mode=slow,fast --type factorial --levels 5 --seed 7";
    assert_eq!(json!(design), desk.json(&format!("rsm design {flags} --out d.csv")));
    assert_eq!(design.to_csv(&[("response".into(), "".into())]).unwrap(), desk.read("d.csv"));

    let columns = Columns::new("att", specs(&["schedule_size", "cluster_size"]));
    let data = Data::read(desk.path("ljf_design.csv"), &columns, &()).unwrap();
    let point = data.point("schedule_size=120,cluster_size=20").unwrap();
    let fit = Fit::new(data, &FitOptions::default(), &()).unwrap();
    let mut ours = json!(fit);
    ours["predictions"] = json!(fit.predict(vec![point], 0.95).unwrap());
    ours["optimum"] = json!(null);
    assert_eq!(ours, desk.json(&format!("{FIT} --at schedule_size=120,cluster_size=20 --onnx s")));
    assert_eq!(fit.surface_onnx(), desk.read("s"));
}

#[test]
fn a_study_finds_the_wait_of_jobs_in_a_row() {
    // On one processor, n jobs of t seconds wait (n − 1) t / 2 on average.
    let (mut study, mut simulation) = (Study::default(), Simulation::new(Source::Generated));
    simulation.set("processors", 1).unwrap().policies = vec![Policy::Fcfs];
    study.factors = specs(&["jobs=2..40", "runtime=1min..1h"]);
    (study.response, study.fit.hidden) = ("mean_wait".into(), Vec::new());
    let fit = &study.run(&simulation, &()).unwrap().fits[0].fit;
    assert!(
        (fit.predict(vec![vec![11.0, 100.0]], 0.95).unwrap()[0].predicted - 500.0).abs() < 1e-6
    );
}

#[test]
fn wrong_arguments_are_errors_with_a_kind_and_a_place() {
    let fit = Fit::new(parabola(), &FitOptions::default(), &()).unwrap();
    for point in [vec![1.0], vec![1.0, 2.0], vec![1.0, 0.5], vec![f64::NAN, 0.0]] {
        assert_eq!(fit.predict(vec![point.clone()], 0.95).unwrap_err().kind(), ErrorKind::Invalid);
        assert!(Data::new("y", &specs(&FACTORS), vec![point], vec![1.0]).is_err());
    }
    assert_eq!(fit.predict(Vec::new(), 95.0).unwrap_err().setting(), Some("confidence"));
    assert_eq!(fit.optimum(Goal::Min, &specs(&["z=1"]), 1).unwrap_err().setting(), Some("within"));
    assert!(Design::new(&[], &Terms::default(), GRID, 1, &()).is_err());

    let refusal = |change: fn(&mut FitOptions)| {
        let mut options = FitOptions::default();
        change(&mut options);
        Fit::new(parabola(), &options, &Impatient).unwrap_err()
    };
    assert_eq!(refusal(|it| it.hidden = vec![0]).setting(), Some("hidden"));
    assert_eq!(refusal(|it| it.terms = Terms::Listed(vec!["Q".into()])).setting(), Some("terms"));
    assert_eq!(refusal(|it| it.hidden = vec![1]).kind(), ErrorKind::Interrupted);

    let desk = Desk::new();
    desk.write("runs.csv", "x,y\n1,2\n2,high\n3,4\n");
    let columns = Columns::new("y", specs(&["x"]));
    let error = Data::read(desk.path("runs.csv"), &columns, &()).unwrap_err();
    assert_eq!((error.file(), error.line()), (Some(&*desk.path("runs.csv")), Some(3)));
}

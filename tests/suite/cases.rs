//! Results of other programs, kept in `tests/cases`.

use loopcast::{Platform, Run, Scenario, Workload};

use serde_json::Value;

use crate::support::{Desk, assert_close, backends, gpu, number, on_cpu, public, repository};

#[test]
fn chunk_sizes_are_those_of_libgomp_and_libomp() {
    let table = std::fs::read_to_string(repository("tests/cases/chunk-sizes.tsv")).unwrap();
    let rows: Vec<Vec<&str>> =
        table.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    let run = |row: &Vec<&str>| {
        let workload = Workload::constant(row[1].parse().unwrap(), 1e6).unwrap();
        let platform = Platform::dedicated(vec![1e9; row[2].parse().unwrap()]).unwrap();
        Run::new(&Scenario::new(workload, platform, 1e-7, 0.0).unwrap(), row[0].parse().unwrap())
            .with_sizes()
    };
    let runs: Vec<Run> = rows.iter().map(run).collect();
    assert_eq!(runs.len(), 66);
    for outcomes in
        [Some(on_cpu(&runs)), gpu().map(|mut engine| engine.run(&runs).unwrap())].iter().flatten()
    {
        for (row, outcome) in rows.iter().zip(outcomes) {
            let expected: Vec<u32> = row[3].split(' ').map(|size| size.parse().unwrap()).collect();
            assert_eq!(outcome.sizes, expected, "{:?}", &row[..3]);
        }
    }
}

#[test]
fn every_failure_case_matches_on_both_backends() {
    let folders: Vec<_> = std::fs::read_dir(repository("tests/cases/failures")).unwrap().collect();
    assert_eq!(folders.len(), 4);
    for folder in folders {
        let desk = Desk::with_files_of(&folder.unwrap().path());
        let case: Value = serde_json::from_slice(&desk.read("case.json")).unwrap();
        let flags =
            Vec::from_iter(case["args"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()))
                .join(" ");
        for (recovery, expected) in case["t_par_by_recovery"].as_object().unwrap() {
            let names = expected.as_object().unwrap().keys();
            let names = String::from_iter(names.flat_map(|name| [" --technique ", name]));
            for backend in backends() {
                let answer = desk.json(&format!(
                    "simulate {flags}{names} --recovery {recovery} --backend {backend}"
                ));
                assert_eq!(answer["backend"], backend);
                assert_eq!(answer["results"].as_array().unwrap().len(), 24);
                for result in answer["results"].as_array().unwrap() {
                    let name = result["technique"].as_str().unwrap();
                    match expected[name].as_f64() {
                        Some(t_par) => {
                            assert_close(number(&result["t_par"]), t_par, (name, recovery, backend))
                        }
                        None => assert!(
                            result["t_par"].is_null() && result["tau"].is_null(),
                            "{result}"
                        ),
                    }
                }
            }
        }
    }
}

#[test]
fn every_loop_case_matches_on_both_backends() {
    let folders: Vec<_> = std::fs::read_dir(repository("tests/cases/loops")).unwrap().collect();
    assert_eq!(folders.len(), 10);
    for folder in folders {
        let desk = Desk::with_files_of(&folder.unwrap().path());
        let case: Value = serde_json::from_slice(&desk.read("case.json")).unwrap();
        let expected = case["expected"].as_object().unwrap();
        let flags =
            case["args"].as_array().unwrap().iter().map(|flag| flag.as_str().unwrap().to_owned());
        let flags: Vec<String> =
            flags.chain(expected.keys().map(|name| format!("--technique {name}"))).collect();
        for backend in backends() {
            let answer = desk.json(&format!("simulate {} --backend {backend}", flags.join(" ")));
            assert_eq!(answer["backend"], backend);
            assert_eq!(answer["results"].as_array().unwrap().len(), expected.len());
            for result in answer["results"].as_array().unwrap() {
                let (name, about) = (result["technique"].as_str().unwrap(), &case["about"]);
                assert_close(
                    number(&result["t_par"]),
                    number(&expected[name]["t_par"]),
                    (about, name, backend),
                );
                assert_eq!(result["chunks"], expected[name]["chunks"], "{about} {name} {backend}");
            }
        }
    }
}

#[test]
fn platforms_have_the_cores_and_speed_that_simgrid_finds() {
    let Some(folder) = public("platforms") else { return };
    let totals: Value =
        serde_json::from_slice(&std::fs::read(folder.join("totals.json")).unwrap()).unwrap();
    for (file, expected) in totals.as_object().unwrap() {
        let desk = Desk::new();
        let platform = folder.join(file);
        let answer = desk.json(&format!(
            "export simgrid --platform {} --tasks 1 --cost 1s --out x",
            platform.display()
        ));
        assert_eq!(answer["workers"], expected["cores"], "{file}");
        let written = String::from_utf8(desk.read("x/platform.xml")).unwrap();
        let speeds = written
            .split(" speed=\"")
            .skip(2)
            .map(|rest| rest.split('f').next().unwrap().parse::<f64>().unwrap());
        assert_close(speeds.sum(), number(&expected["total_speed"]), file);
    }
}

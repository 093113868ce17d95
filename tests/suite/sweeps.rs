//! What sweep files mean, and what their rows hold.

use std::collections::BTreeSet;

use loopcast::dataset::{Dataset, Folder, Runner, Shard, Sweep};
use loopcast::{Backend, Engine, ErrorKind, Run};
use serde_json::json;

use crate::support::{Desk, SMALL_SWEEP, assert_close, backends, number, repository};

/// A dataset's rows under these columns.
fn rows<const N: usize>(desk: &Desk, dataset: &str, columns: [&str; N]) -> Vec<[String; N]> {
    let flags = columns.map(|name| format!("--column {name}")).join(" ");
    desk.run(&format!("export csv {dataset} --out rows.csv --force {flags}"));
    let records = csv::Reader::from_path(desk.path("rows.csv")).unwrap().into_records().flatten();
    records.map(|record| std::array::from_fn(|at| record[at].to_owned())).collect()
}

fn real(text: &str) -> f64 {
    text.parse().unwrap()
}

#[test]
fn a_row_has_the_measures_that_follow_by_hand() {
    let desk = Desk::new();
    // The second worker starts at 2 s and takes 12 s; the first starts at 1 s and takes 4 s.
    let sweep = "techniques = ['STATIC', 'SS,/2']\ntasks = 8\ncost = '3e9'\nspeed = '1x3Gf,1x1Gf'\noverhead = 1";
    desk.write("one.toml", sweep);
    desk.run("sweep one.toml --out data");
    let columns = ["t_par", "t_ideal", "t_bound", "load_imbalance", "master_utilisation"];
    let expected = [14.0, 4.0, 6.0, 1.0 - 9.5 / 14.0, 2.0 / 14.0];
    for (found, expected) in rows(&desk, "data", columns)[0].iter().zip(expected) {
        assert_close(real(found), expected, columns);
    }
    assert_eq!(
        rows(&desk, "data", ["technique", "least_chunk"]),
        [["STATIC", "1"], ["SS,/2", "2"]]
    );
}

#[test]
fn a_space_filling_sample_leaves_no_stretch_empty() {
    let desk = Desk::new();
    let sweep = "scenarios = 64\ntechniques = 'SS'\ntasks = 4\ncost = '1ms'\nworkers = 2\noverhead = '{0..1}'\n";
    let stretches = |name: &str, text: String| {
        desk.write("sweep.toml", text);
        desk.run(&format!("sweep sweep.toml --out {name}"));
        let rows = rows(&desk, name, ["overhead_s"]);
        rows.iter().map(|row| (32.0 * real(&row[0])) as u32).collect::<BTreeSet<_>>().len()
    };
    assert_eq!(stretches("even", format!("{sweep}sampling = 'space-filling'")), 32);
    assert!(stretches("random", sweep.to_owned()) < 32);
}

#[test]
fn replications_keep_the_setting_and_draw_the_costs_again() {
    let desk = Desk::new();
    desk.write(
        "sweep.toml",
        "techniques = 'GSS'\nscenarios = 6\nreplications = 3\ntasks = '{50..5000}'\ncost = 'exponential:mean=1ms'\nworkers = 4",
    );
    desk.run("sweep sweep.toml --out data");
    let rows = rows(&desk, "data", ["group_id", "tasks", "replication", "t_par"]);
    for three in rows.chunks(3) {
        assert!(three.iter().all(|row| row[..2] == three[0][..2]), "{three:?}");
        assert!(three.iter().map(|row| &row[2]).eq(["0", "1", "2"]));
    }
    assert_ne!(rows[0][1], rows[3][1]);
    assert_eq!(rows.iter().map(|row| &row[3]).collect::<BTreeSet<_>>().len(), 6);
}

#[test]
fn rows_of_a_table_give_what_simulate_gives() {
    let desk = Desk::new();
    desk.write("in/=a.csv", "runtime_ms\n3\n1\n4\n1\n5\n9\n");
    desk.write(
        "in/loops.csv",
        "My loops\r\n\r\nCosts;Workers;wait\r\n=a.csv;2;0,5\r\n=a.csv;3;2\r\n",
    );
    desk.write("in/sweep.toml", "rows = 'loops.csv'\noverhead = '{wait}ms'\ntechniques = 'FAC2'");
    desk.run("sweep in/sweep.toml --out data");
    let rows = rows(&desk, "data", ["workers", "row_wait", "t_par", "costs"]);
    assert_eq!(rows.len(), 2);
    for ([workers, wait, t_par, costs], expected) in rows.iter().zip([0.5, 2.0]) {
        let flags = format!("--costs in/=a.csv --workers {workers} --overhead {wait}ms");
        let answer = desk.json(&format!("simulate {flags} --technique FAC2"));
        assert_eq!((real(wait), real(t_par)), (expected, number(&answer["results"][0]["t_par"])));
        assert_eq!(costs, "'=a.csv", "a spreadsheet must not take the name for a formula");
    }

    std::fs::rename(desk.path("in"), desk.path("moved")).unwrap();
    desk.refuses("dataset rerun data --scenario 1", &["--inputs"]);
    desk.run("dataset rerun data --scenario 1 --inputs moved");
    desk.write("moved/=a.csv", "runtime_ms\n3\n");
    desk.refuses("sweep moved/sweep.toml --out data", &["=a.csv", "other contents"]);
    desk.write("bad.csv", "tasks,cost,workers\n9,1ms,2\n9,1ms,none\n");
    desk.refuses("sweep bad.csv --out bad", &["bad.csv", "line 3", "none"]);
}

#[test]
fn any_scenario_can_be_run_again_on_any_backend() {
    let desk = Desk::new();
    desk.write("small.toml", SMALL_SWEEP);
    desk.run("sweep small.toml --out small --seed 3");
    desk.run("sweep broad --out broad --scenarios 20");
    for backend in backends() {
        for (dataset, count) in [("small --scenario 77", 8), ("broad --scenario 19", 34)] {
            let again = desk.json(&format!("dataset rerun {dataset} --backend {backend}"));
            assert_eq!(again[format!("runs_{backend}")], count);
        }
    }
    desk.refuses("dataset rerun small --scenario 120", &["no scenario 120"]);
}

#[test]
fn a_dry_run_writes_nothing_and_foresees_the_size() {
    let desk = Desk::new();
    desk.write("small.toml", SMALL_SWEEP);
    let estimate = desk.json("sweep small.toml --out data --dry-run");
    assert!(!desk.path("data").exists());
    desk.run("sweep small.toml --out data");
    let info = desk.json("dataset info data");
    assert_eq!((&estimate["rows"], &info["rows"]), (&json!(960), &json!(960)));
    for key in ["chunks", "bytes"] {
        let ratio = number(&estimate[key]) / number(&info[key]);
        assert!((0.7..1.4).contains(&ratio), "{key}: {ratio}");
    }
}

#[test]
fn a_program_gets_the_dataset_that_the_command_gets() -> loopcast::Result<()> {
    let (desk, mut engine) = (Desk::new(), Engine::new(Backend::Cpu)?);
    desk.write("small.toml", SMALL_SWEEP);
    let printed = desk.json("sweep small.toml --out theirs --seed 5");
    let (sweep, out) = (Sweep::parse(SMALL_SWEEP, 5, None)?, desk.path("ours"));
    let mut chunks = 0;
    for (shard, missing) in [("1/2", 60), ("0/2", 0)] {
        let summary = Runner::new(&sweep, &out).shard(shard.parse()?).run(&mut engine)?;
        assert_eq!((summary.scenarios, summary.scenarios_missing), (60, missing));
        chunks += summary.chunks;
    }
    assert_eq!(printed["chunks"], chunks);
    assert_eq!(sweep.estimate(Shard::WHOLE)?.rows, 960);
    assert_eq!(json!(Folder::open(&out)?), desk.json("dataset info ours"));

    let dataset = Dataset::open(&out)?;
    let (names, times) = (dataset.texts("technique")?, dataset.numbers("t_par")?);
    let theirs = rows(&desk, "theirs", ["technique", "t_par"]);
    assert!(theirs.iter().map(|row| (&row[0], real(&row[1]))).eq(names.iter().zip(times.clone())));

    let scenario = sweep.scenario(77)?;
    let runs: Vec<Run> = sweep.techniques().iter().map(|&it| Run::new(&scenario, it)).collect();
    assert!(engine.run(&runs)?.iter().map(|it| &it.t_par).eq(&times[77 * 8..78 * 8]));
    Ok(())
}

#[test]
fn errors_have_a_kind_and_a_place() -> loopcast::Result<()> {
    let (desk, mut engine) = (Desk::new(), Engine::new(Backend::Cpu)?);
    desk.write("bad.toml", "tasks = 9\ncost = '1ms'\nWorkers = '{8..2}'");
    let error = Sweep::read(desk.path("bad.toml"), 1, None).err().unwrap();
    assert_eq!(error.file(), Some(&*desk.path("bad.toml")));
    assert_eq!((error.line(), error.setting()), (Some(3), Some("workers")));
    assert_eq!(Sweep::read("quick", 1, Some(0)).err().unwrap().setting(), Some("scenarios"));
    assert_eq!(Sweep::read("quack", 1, None).err().unwrap().kind(), ErrorKind::Unreadable);

    let (sweep, out) = (Sweep::read("quick", 1, Some(2))?, desk.path("data"));
    assert_eq!(sweep.techniques().len(), 34, "the presets keep the portfolio");
    assert_eq!(sweep.scenario(2).unwrap_err().kind(), ErrorKind::Invalid);
    let runner = Runner::new(&sweep, &out);
    runner.run(&mut engine)?;
    let error = runner.shard("0/2".parse()?).force(true).run(&mut engine).unwrap_err();
    assert_eq!(error.setting(), Some("force"));
    let error = Runner::new(&Sweep::read("quick", 2, Some(2))?, &out).run(&mut engine).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Exists);
    assert!(!error.to_string().contains("--"), "{error}");

    let dataset = Dataset::open(&out)?;
    for error in [dataset.numbers("technique").unwrap_err(), dataset.texts("no").unwrap_err()] {
        assert_eq!((error.kind(), error.file()), (ErrorKind::Invalid, Some(&*dataset.files()[0])));
    }
    let error = dataset.export_csv(desk.path("bad.toml"), &[], false, &()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Exists);
    assert_eq!(Dataset::open_all(&[""; 0]).unwrap_err().kind(), ErrorKind::Invalid);
    std::fs::write(&dataset.files()[0], "PAR1").unwrap();
    assert_eq!(Dataset::open(&out).unwrap_err().kind(), ErrorKind::Damaged);
    Ok(())
}

#[test]
fn every_column_is_in_the_manual() {
    let desk = Desk::new();
    desk.run("sweep quick --out data --scenarios 1");
    let page = std::fs::read_to_string(repository("docs/datasets.md")).unwrap();
    for column in desk.json("dataset info data")["columns"].as_array().unwrap() {
        let name = column.as_str().unwrap();
        let is_drawn_number = name.starts_with("drawn_") && !name.ends_with("_law");
        assert!(
            page.contains(&format!(
                "`{}`",
                if is_drawn_number { "drawn_KEY_PARAMETER" } else { name }
            )),
            "{column}"
        );
    }
}

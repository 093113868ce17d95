//! What a release has stored opens whole in every later one. The fixtures must never be made again.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array, RecordBatch};
use loopcast::ErrorKind;
use loopcast::dataset::{Dataset, Fault, Folder, Runner, Sweep};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};

use crate::support::{Desk, number, repository};

const PART: &str = "dataset/part-000000000-000000023.parquet";

fn engine() -> loopcast::Engine {
    loopcast::Engine::new(loopcast::Backend::Cpu).unwrap()
}

fn format_1() -> Desk {
    let (desk, fixture) = (Desk::new(), repository("tests/fixtures/format-1"));
    for folder in ["", "dataset", "networks", "tree"] {
        let files = fixture.join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
        for file in files.filter(|file| file.is_file()) {
            let name = file.strip_prefix(&fixture).unwrap().to_str().unwrap();
            desk.write(name, std::fs::read(&file).unwrap());
        }
    }
    desk
}

#[test]
fn a_dataset_and_a_sweep_file_of_format_1_open() {
    let desk = format_1();
    assert_eq!(desk.json("dataset verify dataset")["scenarios"], 24);
    desk.run("export csv dataset --out found.csv");
    assert!(desk.read("found.csv") == desk.read("rows.csv"));
    desk.run("train dataset --out model --class tree");
    desk.run("dataset rerun dataset --scenario 23");
    assert_eq!(desk.json("sweep sweep.toml --out dataset --scenarios 30")["scenarios_kept"], 24);
}

/// The columns that the release wrote, as CSV, which holds every bit.
fn released_columns(desk: &Desk, dataset: &str) -> Vec<u8> {
    let released = String::from_utf8(desk.read("rows.csv")).unwrap();
    let columns: Vec<String> =
        released.lines().next().unwrap().split(',').map(Into::into).collect();
    let dataset = Dataset::open(desk.path(dataset)).unwrap();
    dataset.export_csv(desk.path("found.csv"), &columns, true, &()).unwrap();
    desk.read("found.csv")
}

#[test]
fn the_command_resumes_and_extends_a_dataset_of_format_1() {
    let desk = format_1();
    for scenario in 0..24 {
        desk.run(&format!("dataset rerun dataset --scenario {scenario}"));
    }
    std::fs::remove_file(desk.path(PART)).unwrap();
    assert_eq!(desk.json("sweep sweep.toml --out dataset")["scenarios"], 24);
    assert!(released_columns(&desk, "dataset") == desk.read("rows.csv"));

    let desk = format_1();
    for shard in ["2/3", "0/3", "1/3"] {
        desk.run(&format!("sweep sweep.toml --out dataset --scenarios 60 --shard {shard}"));
    }
    assert_eq!(desk.json("dataset verify dataset")["scenarios"], 60);
    assert!(desk.read(PART) == format_1().read(PART), "the released part was written again");
    desk.run("sweep sweep.toml --out fresh --scenarios 60");
    let extended = released_columns(&desk, "dataset");
    assert!(extended.starts_with(&desk.read("rows.csv")));
    assert!(extended == released_columns(&desk, "fresh"));
}

#[test]
fn a_program_resumes_and_extends_a_dataset_of_format_1() -> loopcast::Result<()> {
    let (desk, engine) = (format_1(), &mut engine());
    let out = desk.path("dataset");
    let folder = Folder::open(&out)?;
    assert_eq!((folder.scenarios(), folder.verify(&())?), (24, vec![]));
    assert!(released_columns(&desk, "dataset") == desk.read("rows.csv"));
    for (scenario, stored) in Dataset::open(&out)?.numbers("t_par")?.chunks(4).enumerate() {
        let again = folder.rerun(scenario as u64, None, engine)?;
        assert_eq!(again.outcomes[0].1.t_par, stored.iter().copied().fold(f64::MAX, f64::min));
    }

    let longer = Sweep::read(desk.path("sweep.toml"), 1, Some(40))?;
    let summary = Runner::new(&longer, &out).run(engine)?;
    assert_eq!((summary.scenarios_kept, summary.scenarios), (24, 16));
    let extended = released_columns(&desk, "dataset");

    std::fs::remove_file(desk.path(PART)).unwrap();
    let folder = Folder::open(&out)?;
    assert_eq!(folder.verify(&())?, [Fault::Missing { first: 0, last: 23 }]);
    assert_eq!(Runner::new(&folder.sweep(None)?, &out).run(engine)?.scenarios, 24);
    assert!(released_columns(&desk, "dataset") == extended);
    assert!(extended.starts_with(&desk.read("rows.csv")));
    Ok(())
}

fn edit_manifest(desk: &Desk, edit: impl FnOnce(&mut Value)) {
    let mut manifest = serde_json::from_slice(&desk.read("dataset/_manifest.json")).unwrap();
    edit(&mut manifest);
    desk.write("dataset/_manifest.json", manifest.to_string());
}

/// The released dataset, as a release with other columns or another format would have written it.
fn rewritten(format: &str, edit: impl FnOnce(&mut Vec<(String, ArrayRef)>)) -> Desk {
    let desk = format_1();
    let file = std::fs::File::open(desk.path(PART)).unwrap();
    let mut reader = ParquetRecordBatchReaderBuilder::try_new(file).unwrap().build().unwrap();
    let rows = reader.next().unwrap().unwrap();
    let names = rows.schema_ref().fields().iter().map(|field| field.name().clone());
    let mut columns = names.zip(rows.columns().iter().cloned()).collect();
    edit(&mut columns);
    let rows = RecordBatch::try_from_iter(columns).unwrap();
    let version = KeyValue::new("loopcast.format".to_owned(), format.to_owned());
    let properties = WriterProperties::builder().set_key_value_metadata(Some(vec![version]));
    let mut writer = ArrowWriter::try_new(vec![], rows.schema(), Some(properties.build())).unwrap();
    writer.write(&rows).unwrap();
    let bytes = writer.into_inner().unwrap();
    edit_manifest(&desk, |manifest| {
        let checksum = twox_hash::XxHash64::oneshot(0, &bytes);
        manifest["parts"][0]["xxh64"] = json!(format!("{checksum:016x}"));
        manifest["parts"][0]["bytes"] = json!(bytes.len());
    });
    desk.write(PART, bytes);
    desk
}

fn tree_of(desk: &Desk) -> Vec<u8> {
    desk.run("train dataset --out model --class tree");
    desk.read("model/weights.bin")
}

#[test]
fn a_dataset_with_a_further_column_is_read_rerun_and_extended() {
    let failures = Arc::new(Int32Array::from_iter_values(0..96));
    let desk = rewritten("1", |columns| columns.insert(2, ("failures".to_owned(), failures)));
    assert!(tree_of(&desk) == tree_of(&format_1()));
    let found = Dataset::open(desk.path("dataset")).unwrap().numbers("failures").unwrap();
    assert!(found.into_iter().eq((0..96).map(f64::from)));
    desk.says("dataset rerun dataset --scenario 5", &["does not write failures"]);

    desk.run("sweep sweep.toml --out dataset --scenarios 30");
    assert_eq!(desk.json("export csv dataset --out all.csv")["rows"], 120);
    let header =
        |name| String::from_utf8(desk.read(name)).unwrap().lines().next().map(String::from);
    assert_eq!(header("all.csv"), header("rows.csv"), "only the columns that all parts have");
}

#[test]
fn only_the_columns_that_the_manual_requires_are_needed() {
    let page = std::fs::read_to_string(repository("docs/datasets.md")).unwrap();
    let required = page.split("### Required columns").nth(1).unwrap();
    let required = required.split("### Optional columns").next().unwrap();
    let is_required = |name: &str| {
        let mut first_cells = required.lines().filter_map(|line| line.split('|').nth(1));
        first_cells.any(|cell| cell.contains(&format!("`{name}`")))
    };
    let desk = rewritten("1", |columns| columns.retain(|it| is_required(&it.0)));
    let kept = Dataset::open(desk.path("dataset")).unwrap().columns().unwrap();
    assert!(!kept.contains(&"t_par".to_owned()));
    assert!(tree_of(&desk) == tree_of(&format_1()));
    desk.run("evaluate dataset --model model");
    desk.run("dataset rerun dataset --scenario 5");
    desk.run("sweep sweep.toml --out dataset --scenarios 30");
    assert_eq!(desk.json("export csv dataset --out all.csv")["rows"], 120);

    for name in kept {
        let desk = rewritten("1", |columns| columns.retain(|it| it.0 != name));
        desk.refuses("train dataset --out model --class tree", &[&format!("{name} is missing")]);
    }
}

#[test]
fn a_rerun_names_the_column_that_differs() {
    let desk = rewritten("1", |columns| {
        let chunks = columns.iter_mut().find(|it| it.0 == "chunks").unwrap();
        chunks.1 = Arc::new(arrow_array::Int64Array::from(vec![0; 96]));
    });
    let folder = Folder::open(desk.path("dataset")).unwrap();
    let message = folder.rerun(3, None, &mut engine()).unwrap_err().to_string();
    assert!(message.contains("other values for chunks;"), "{message}");
}

/// As if `"portfolio"` had stood for these four techniques when the dataset was made.
#[test]
fn a_resumed_dataset_keeps_the_techniques_of_its_manifest() {
    let desk = format_1();
    let text = String::from_utf8(desk.read("sweep.toml")).unwrap();
    let text = text.replace(r#"["STATIC", "SS,/4", "GSS", "AF"]"#, r#""portfolio""#);
    edit_manifest(&desk, |manifest| manifest["sweep"] = json!(text));
    desk.write("sweep.toml", format!("# A comment changes nothing.\n{text}"));
    assert_eq!(desk.json("sweep sweep.toml --out dataset --scenarios 30")["rows"], 6 * 4);
    assert_eq!(desk.json("dataset rerun dataset --scenario 29")["runs_cpu"], 4);
    assert_eq!(desk.json("sweep sweep.toml --out dataset --scenarios 2 --force")["rows"], 2 * 34);
}

#[test]
fn files_of_a_later_format_ask_for_a_newer_loopcast() {
    let desk = rewritten("99", |_| ());
    let part = Dataset::open(desk.path("dataset")).unwrap().numbers("tau").unwrap_err();
    let receipt = "dataset/_part-000000024-000000029.json";
    desk.write(receipt, r#"{"format": 99}"#);
    let folder = Folder::open(desk.path("dataset")).err().unwrap();
    std::fs::remove_file(desk.path(receipt)).unwrap();
    edit_manifest(&desk, |manifest| manifest["format"] = json!(99));
    let manifest = Dataset::open(desk.path("dataset")).unwrap_err();
    desk.write("later.toml", "workers = 2\nformat = 99");
    let sweep = Sweep::read(desk.path("later.toml"), 1, None).err().unwrap();
    assert_eq!(sweep.line(), Some(2));
    for (error, file) in [
        (part, PART),
        (folder, receipt),
        (manifest, "dataset/_manifest.json"),
        (sweep, "later.toml"),
    ] {
        assert_eq!((error.kind(), error.file()), (ErrorKind::NewerFormat, Some(&*desk.path(file))));
    }
    desk.refuses("simulate --scenario later.toml", &["line 2", "newer loopcast"]);
}

#[test]
fn models_of_format_1_predict_what_they_did() {
    let desk = format_1();
    for model in ["networks", "tree"] {
        let then: serde_json::Value =
            serde_json::from_slice(&desk.read(&format!("{model}.json"))).unwrap();
        let now = desk.json(&format!("select --scenario scenario.toml --model {model}"));
        assert_eq!((&now["pick"], &now["features"]), (&then["pick"], &then["features"]));
        for (at, result) in then["results"].as_array().unwrap().iter().enumerate() {
            for key in ["tau", "tau_low", "tau_high"] {
                let ratio = number(&now["results"][at][key]) / number(&result[key]);
                assert!((ratio - 1.0).abs() < 1e-5, "{model}: {key} of {result}");
            }
        }
        desk.run(&format!("export onnx --model {model} --out {model}.onnx"));
    }
}

/// The initials are of the picks that release 0.1.0 makes from these files, where another technique is
/// the fastest every 20 steps.
#[test]
fn agents_of_format_1_go_on_to_the_released_picks() {
    let default =
        "FFFFFFFFFFFFFFFFFFFFFFSGGGGGGGGGGGGGGGGGGGFSGSSSSSSSSSSSSSSSSSFGFFFFFFFFFFFFFFFF";
    let tabular =
        "FFFGFSFFFFFFFFFFFFFFFFFFFFFGFFFFFFGFFFFGGGGGFGGGGGGSGFGGGGGFGGGSFFFFFFGFFFFFFFFF";
    for (name, released) in [("default-agent.json", default), ("tabular-agent.json", tabular)] {
        let saved = String::from_utf8(format_1().read(name)).unwrap();
        let mut agent = loopcast::Agent::restore(&saved).unwrap();
        let initial = |step: usize| {
            let pick = agent.pick().to_string();
            let place = ["FAC2", "STATIC", "GSS"].iter().position(|it| *it == pick).unwrap();
            agent.report([0.5, 0.7, 0.9][(place + step / 20) % 3]).unwrap();
            pick[..1].to_owned()
        };
        assert_eq!((0..80).map(initial).collect::<String>(), released, "{name}");
    }
}

/// Each agent heard 200 steps. GSS was the fastest in the first half, and FAC2 in the second.
#[test]
fn agents_of_format_1_keep_what_they_learnt() {
    let desk = format_1();
    for name in ["default-agent.json", "tabular-agent.json"] {
        let saved = String::from_utf8(desk.read(name)).unwrap();
        let mut agent = loopcast::Agent::restore(&saved).unwrap();
        for _ in 0..3 {
            assert_eq!(agent.pick().to_string(), "FAC2", "{name}");
            agent.report(0.5).unwrap();
        }
    }
}

#[test]
fn a_dataset_of_format_1_takes_further_techniques() {
    let desk = format_1();
    let before = Dataset::open(desk.path("dataset")).unwrap();
    let (columns, taus) = (before.columns().unwrap(), before.numbers("tau").unwrap());
    let own = Vec::from_iter(before.techniques().iter().map(|it| format!("--technique {it}")));
    desk.run(&format!("sweep sweep.toml --out dataset --technique BOLD {}", own.join(" ")));
    let after = Dataset::open(desk.path("dataset")).unwrap();
    let rows = after.texts("technique").unwrap().into_iter().zip(after.numbers("tau").unwrap());
    assert_eq!(Vec::from_iter(rows.filter(|it| it.0 != "BOLD").map(|it| it.1)), taus);
    assert_eq!((after.columns().unwrap(), after.techniques().len()), (columns, own.len() + 1));
    desk.run("dataset rerun dataset --scenario 1");
}

//! Bad input exits with 2 and is named, and nothing is overwritten or left half-written.

use crate::support::{Desk, trained};

const PART: &str = "out/dataset/part-000000000-000000119.parquet";

#[test]
fn bad_flags() {
    let desk = Desk::new();
    for (flags, word) in [
        ("--tasks 9 --cost 1ms --workers 0", "no workers"),
        ("--tasks 9 --cost 1ms", "no workers"),
        ("--tasks 0 --cost 1ms --workers 2", "no tasks"),
        ("--workers 2", "no tasks"),
        ("--tasks 2^31 --cost 1ms --workers 2", "limit"),
        ("--tasks 9 --cost 1ms --workers 1e9", "limit"),
        ("--tasks 2^30 --cost exponential:mean=1ms --workers 2 --samples 999", "limit"),
        ("--tasks 9 --cost constant:value=-1ms --workers 2", "negative"),
        ("--tasks 9 --cost constant:value=nan --workers 2", "nan"),
        ("--tasks 9 --cost constant:value=0 --workers 2", "zero"),
        ("--tasks 9 --cost exponential:mean=0.5 --workers 2", "unit"),
        ("--tasks 9 --cost normal:mean=1ms,sd=100 --workers 2", "mixes"),
        ("--tasks 9 --cost exponential:average=1ms --workers 2", "average"),
        ("--tasks 9 --cost 1ms --workers 2 --technique GUIDO", "GUIDO"),
        ("--tasks 9 --cost 1ms --workers 2 --technique SS,0", "SS,0"),
        ("--tasks 9 --cost 1ms --workers 2 --overhead -1", "--overhead"),
        ("--tasks 9 --cost 1ms --workers 2 --availability 0", "availability"),
        (
            "--tasks 9 --cost 1ms --workers 2 --availability uniform:low=0,high=1,every=1ns,cycle=1h",
            "limit",
        ),
        ("--tasks 9 --cost 1ms --workers 3 --speed 2x1Gf,2x2Gf", "4 workers"),
        ("--tasks 9 --cost 1ms --workers 2 --device 99", "device 99"),
        ("--costs absent.txt --workers 2", "absent.txt"),
    ] {
        desk.refuses(&format!("simulate {flags}"), &[word]);
    }
}

#[test]
fn bad_costs() {
    let desk = Desk::new();
    for (content, words) in [
        ("1\n-2\n3\n", &["line 2", "negative"][..]),
        ("1\n2\nNaN\n", &["line 3", "NaN"]),
        ("NaN\n1\n2\n", &["line 1", "NaN"]),
        ("1\n\n# note\ninf\n", &["line 4", "inf"]),
        ("1\n1e999\n", &["line 2", "1e999"]),
        ("0\n0\n", &["zero"]),
        ("", &["empty"]),
        ("task,runtime_s\n", &["only a header"]),
    ] {
        desk.write("costs.txt", content);
        desk.refuses(
            "simulate --costs costs.txt --cost-unit s --workers 2",
            &[&["costs.txt"], words].concat(),
        );
    }
    desk.write("costs.txt", "1\n2\n");
    desk.refuses("simulate --costs costs.txt --workers 2", &["costs.txt", "--cost-unit"]);
}

#[test]
fn bad_sweeps_leave_nothing_behind() {
    let desk = Desk::new();
    for (line, words) in [
        ("worker = 4", &["line 4", "worker", "unknown key"][..]),
        ("techniques = ['GSS', 'GUIDO']", &["line 4", "GUIDO"]),
        ("overhead = ['1us', '2 parsecs']", &["line 4", "parsecs"]),
        ("overhead = '{1..2}us'", &["scenarios"]),
        ("overhead = '{2..1}us'", &["line 4", "range"]),
        ("overhead = { pick = [1] }", &["line 4", "pick"]),
        ("overhead = 1us", &["line 4", "TOML"]),
        ("format = 2", &["line 4", "format"]),
        ("availability = 'bimodal:low=0,high=1,chance=0.01'", &["scenario 0", "for ever"]),
    ] {
        desk.write("bad.toml", format!("tasks = 10\ncost = '1ms'\nworkers = 2\n{line}\n"));
        desk.refuses("sweep bad.toml --out data", &[&["bad.toml"], words].concat());
        assert_eq!(std::fs::read_dir(desk.path("")).unwrap().count(), 1, "{line}");
    }
    desk.refuses("sweep grid145 --out data", &["grid145", "grid144"]);
}

#[test]
fn truncated_datasets_and_models() {
    let desk = trained();
    let select = "select --model out/model --tasks 99 --cost 1ms --workers 4";
    for (file, command) in [
        (PART, "train out/dataset --out other"),
        ("out/dataset/_manifest.json", "evaluate out/dataset --model out/model"),
        ("out/model/weights.bin", select),
        ("out/model/model.json", "export onnx --model out/model --out other"),
    ] {
        let whole = desk.read(file);
        desk.write(file, &whole[..whole.len() / 2]);
        desk.refuses(command, &[file.rsplit('/').next().unwrap(), "truncated"]);
        desk.write(file, whole);
        assert!(!desk.path("other").exists());
    }
    desk.refuses(&format!("{select} --technique TSS"), &["TSS"]);
    desk.write("loose/part.parquet", &desk.read(PART)[..999]);
    desk.refuses("train loose --out other", &["part.parquet", "truncated"]);
    desk.run("sweep small.toml --out few --scenarios 4");
    desk.refuses("train few --out other", &["too few"]);
}

#[test]
fn output_is_replaced_only_when_asked() {
    let desk = trained();
    let files = [PART, "out/model/weights.bin", "out/selector.onnx"];
    let before = files.map(|file| desk.read(file));
    let commands = [
        "sweep small.toml --out out/dataset --seed 2",
        "train out/dataset --out out/model --epochs 1",
        "export onnx --model out/model --out out/selector.onnx",
    ];
    for command in commands.iter().chain(&["pipeline small.toml --out out --seed 2"]) {
        desk.refuses(command, &["already exists", "--force"]);
    }
    assert!(files.map(|file| desk.read(file)) == before);
    for ((command, file), before) in commands.iter().zip(files).zip(before) {
        desk.run(&format!("{command} --force"));
        assert!(desk.read(file) != before, "{command}");
    }
    desk.write("out/dataset/notes.txt", "mine");
    desk.refuses("sweep small.toml --out out/dataset --force", &["notes.txt"]);
}

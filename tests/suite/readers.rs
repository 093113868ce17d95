//! Files as people save them give the clean file's result, or an error that names the doubt.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::{Desk, assert_close, number, public};

/// A result that depends on every cost and on their order.
fn fingerprint(desk: &Desk, flags: &str) -> Value {
    desk.json(&format!("simulate {flags} --technique SS --technique STATIC"))["results"].take()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// The text as Windows programs save it.
fn saved_again(text: &str) -> [Vec<u8>; 3] {
    let crlf = text.replace('\n', "\r\n");
    [utf16(&crlf), format!("\u{feff}{text}").into(), crlf.into()]
}

#[test]
fn cost_files_read_like_the_clean_one() {
    let desk = Desk::new();
    let clean = "task,runtime_s\na,1.5\nb,0.25\nc,1234\n";
    desk.write("costs", clean);
    let expected = fingerprint(&desk, "--costs costs --workers 2");
    assert_close(number(&expected[0]["t_ideal"]), 1235.75 / 2.0, "clean");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(clean.as_bytes()).unwrap();
    let texts = [
        ("1.5\n.25\n1.234e3", "--cost-unit s"),
        ("# seconds\n1.5 # first\n\n0.25#second\n 1234 \n", "--cost-unit s"),
        ("1.5, 0.25, 1234\n", "--cost-unit s"),
        ("1500\r250\r1234000\r", "--cost-unit MS"),
        ("[1.5, 0.25,\n 1234]", "--cost-unit s"),
        ("Timings of run 3\n\nTask;Runtime_S\na;1,5\n;\nb;0,25\nc;1.234\n", ""),
        ("sep=;\ntask;time (ms)\n\"a;1\";1500\nb;250\nc;1234000\nTotal;1235750\n", ""),
        ("task\truntimeInSeconds\ntask #1\t1.5\ntask #2\t0.25\ntask #3\t1,234\n", ""),
        ("task,runtime_s\na,\"1,5\"\nb,\"0,25\"\nc,1234\n", ""),
        ("runtime_s\n1,5\n0,25\n1234\n", ""),
        ("1,5\n0,25\n1234,0\n", "--cost-unit s --decimal comma"),
        ("id  time\n 0  1.5\n 1  0.25\n 2  1234\n", "--column TIME --cost-unit s"),
        (",0\n0,1.5\n1,0.25\n2,1234\n", "--column 2 --cost-unit s"),
    ];
    let encoded =
        saved_again(clean).into_iter().chain([gzip.finish().unwrap()]).map(|bytes| (bytes, ""));
    for (content, flags) in encoded.chain(texts.map(|(text, flags)| (text.into(), flags))) {
        desk.write("costs", &content);
        let found = fingerprint(&desk, &format!("--costs costs --workers 2 {flags}"));
        assert_eq!(found, expected, "{}", String::from_utf8_lossy(&content));
    }
    desk.write("costs", clean);
    let mut piped =
        desk.command("simulate --costs - --workers 2 --technique SS --technique STATIC --json");
    let output = piped.stdin(std::fs::File::open(desk.path("costs")).unwrap()).output().unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["results"], expected);
}

#[test]
fn doubtful_cost_files_are_refused() {
    let desk = Desk::new();
    for (content, words) in [
        ("task,runtime_s\na,1\nb,\nc,2\n", &["line 3", "empty"][..]),
        ("task,runtime_s\r\n\r\na,NA\r\nb,1\r\nc,2\r\n", &["line 3", "NA"]),
        ("1\n#N/A\n2\n", &["line 2", "#N/A"]),
        ("task,time\na,about 8\nb,1\n", &["line 2", "about 8"]),
        ("runtime_s\nfailed\n1\n", &["line 2", "failed"]),
        ("1.2.3\n1\n2\n", &["line 1", "1.2.3"]),
        ("bytes,runtime_s\n9,5\n2,6\n", &["--column", "\"bytes\""]),
        ("1,5\n2,25\n", &["line 1", "--decimal"]),
        ("task;runtime_s\na;1,234\nb;2,500\n", &["line 2", "1234", "--decimal"]),
        ("task;runtime_s\na;0,5\nb;2.5\n", &["line 3", "2.5"]),
        ("task,runtime_s\na,1\nb,2\nc,3,5\n", &["line 4", "cells"]),
        ("task,runtime_ms\na,1\n", &["runtime_ms", "--cost-unit"]),
        ("5 s\n7 kg\n", &["line 2", "7 kg"]),
        ("[1,\n null]", &["index 1", "numbers"]),
        ("1\0\n\x002\0", &["UTF-16"]),
    ] {
        desk.write("costs", content);
        desk.refuses("simulate --costs costs --workers 2 --cost-unit s", words);
    }
}

#[test]
fn wfformat_takes_one_kind_of_task() {
    let Some(folder) = public("costs") else { return };
    let (desk, flags) = (
        Desk::with_files_of(&folder),
        "simulate --costs seismology-chameleon-100p-001.json --workers 4",
    );
    desk.refuses(flags, &["--task-kind", "sG1IterDecon"]);
    let answer = desk.json(&format!("{flags} --task-kind sG1IterDecon"));
    assert_eq!(answer["tasks"], 100);
    assert_close(number(&answer["results"][0]["t_ideal"]), 71.804 / 4.0, "the README's sum");
}

#[test]
fn traces_read_like_the_clean_one() {
    let desk = Desk::new();
    let flags = "--tasks 2 --cost 10s --workers 2 --overhead 0 --availability-file trace";
    let clean = "time,worker,value\n0,0,1\n0,1,0.5\n2.5,1,0.25\n";
    let others = [
        "Load\n\nValue;Worker;Time\n0,25;1;2,5\n\n0,5;1;0\n1;0;0\n",
        "time_ms\tthread\tavailability (%)\n0\t1\t50\n2500\t1\t25\n",
    ];
    for content in saved_again(clean).into_iter().chain(others.map(Into::into)) {
        desk.write("trace", content);
        // 1.25 s of work by 2.5 s, and the other 8.75 s at a quarter of the speed.
        assert_eq!(fingerprint(&desk, flags)[0]["t_par"], 37.5);
    }
    // With a cycle of 5 s: 1.875 s of work in each, and 0.625 s more after five of them.
    assert_eq!(fingerprint(&desk, &format!("{flags} --availability-cycle 5"))[0]["t_par"], 26.25);
    for (content, word) in [
        ("0,0,1\n1,0,0.5\n", "header"),
        ("time,worker,value\n0,2,1\n", "worker 2"),
        ("time,worker,value\n0,1,1\n5,1,0\n", "for ever"),
        ("time,worker,value\n0,1,1\n5,1,\n", "line 3"),
        ("time (min),worker,value\n0,1,1\n", "unit"),
    ] {
        desk.write("trace", content);
        desk.refuses(&format!("simulate {flags}"), &["trace", word]);
    }
}

fn platform(body: &str) -> String {
    format!(
        "<?xml version=\"1.0\"?>\n<platform version=\"4.1\">\n<zone id=\"z\" routing=\"Full\">\n{body}\n</zone>\n</platform>\n"
    )
}

#[test]
fn platforms_give_speeds_links_and_notes() {
    let desk = Desk::new();
    let clean = platform(
        r#"<host id="m" speed="1Gf"/><host id="w" speed="100f, 50f" pstate="1" state_file="off.txt"/>
        <link id="a" bandwidth="8kbps" latency="1s"/><link id="b" bandwidth="64Bps" latency="500ms"/>
        <route src="m" dst="w"><link_ctn id="a"/><link_ctn id="b"/></route>"#,
    );
    let flags = "--platform p.xml --master m --tasks 1 --cost 1000 --overhead 0";
    for content in saved_again(&clean).into_iter().chain([clean.replace("host", "HOST").into()]) {
        desk.write("p.xml", content);
        assert_eq!(fingerprint(&desk, flags)[0]["t_par"], 2.0 * (1.5 + 1.0) + 1000.0 / 50.0);
    }
    assert_eq!(fingerprint(&desk, &format!("{flags} --latency 0"))[0]["t_par"], 22.0);
    let notes = desk.run(&format!("simulate {flags}")).1;
    assert!(notes.contains("state_file") && notes.contains("topology"), "{notes}");

    for (body, word) in [
        (r#"<host id="m" speed="1Kf"/>"#, "1Kf"),
        (r#"<host id="m" speed="1f,2f" pstate="2"/>"#, "pstate"),
        (r#"<host id="m" speed="1f"/><host id="m" speed="1f"/>"#, "two hosts"),
        (r#"<host id="m" speed="1f" speed_file="absent"/>"#, "absent"),
        (r#"<cluster radical="1-2-3" speed="1f"/>"#, "1-2-3"),
        (r#"<cluster radical="0-4000000000" speed="1f"/>"#, "limit"),
        (r#"<host id="&secret;" speed="1f"/>"#, "secret"),
        ("&secret;", "entities"),
    ] {
        let doctype = "?><!DOCTYPE platform [<!ENTITY secret SYSTEM \"off.txt\">]>";
        desk.write("p.xml", platform(body).replace("?>", doctype));
        desk.refuses(&format!("simulate {flags}"), &["p.xml", "line 4", word]);
    }
}

#[test]
fn a_scenario_file_is_its_flags() {
    let desk = Desk::new();
    desk.write("loop/costs.txt", "3\n1\n2\n");
    let expected = fingerprint(
        &desk,
        "--costs loop/costs.txt --cost-unit ms --speed 1x2Gf,2x1Gf --overhead 1us",
    );
    let clean = "costs = 'costs.txt'\nCost-Unit = 'ms'\nspeed = '1x2Gf,2x1Gf'\noverhead = 1\n";
    for content in saved_again(clean) {
        desk.write("loop/s.toml", content);
        assert_eq!(fingerprint(&desk, "--scenario loop/s.toml --overhead 1us"), expected);
    }
    desk.write("s.toml", "tasks = 4\n\nspeeds = 3\n");
    desk.refuses("simulate --scenario s.toml", &["s.toml", "line 3", "speeds"]);
}

#[test]
fn an_export_simulates_to_the_same_bits() {
    let desk = Desk::new();
    desk.write("trace", "time,worker,value\n0.001,0,0.5\n0.003,0,0\n0.004,0,0.7\n0,2,0.3\n");
    for machine in [
        "--speed uniform:low=1Gf,high=2Gf --availability gamma:mean=0.5,shape=2,every=1.3ms,steps=7",
        "--availability uniform:low=0.1,high=1 --latency 3us --bandwidth 1Gbps",
        "--availability-file trace",
        "--availability-file trace --availability-cycle 6ms",
    ] {
        let flags = format!(
            "--tasks 300 --cost lognormal:mean=1ms,cv=1 --shape hump --workers 3 {machine}"
        );
        desk.run(&format!("export simgrid {flags} --out x --force"));
        let run = |flags: &str| {
            desk.json(&format!("simulate {flags} --samples 1 --nominal full"))["results"].take()
        };
        assert_eq!(run("--scenario x/scenario.toml"), run(&flags), "{machine}");
    }
    assert_eq!(desk.json("techniques")["techniques"].as_array().map(Vec::len), Some(51));
    assert_eq!(desk.json("techniques")["portfolio"][33], json!("GSS-LLVM,/64"));
}

#[test]
fn a_long_file_keeps_its_order_and_its_line_numbers() {
    let desk = Desk::new();
    let rows: String = (1..=100_000).map(|task| format!("t{task};{task},5\r\n")).collect();
    desk.write("costs", format!("task;runtime_s\r\n{rows}Total;1\r\n"));
    let answer = desk.json("simulate --costs costs --workers 2 --overhead 0 --technique STATIC");
    assert_eq!(answer["tasks"], 100_000);
    assert_close(
        number(&answer["results"][0]["t_par"]),
        50_000.0 * (75_000.5 + 0.5),
        "the second half",
    );
    desk.write("costs", format!("task;runtime_s\r\n{}", rows.replace(";90000,5", ";NA")));
    desk.refuses("simulate --costs costs --workers 2", &["line 90001", "NA"]);
}

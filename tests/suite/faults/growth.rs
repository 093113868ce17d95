//! Large input, and too little memory.

use crate::support::{Desk, number};

/// The exit code and stderr of a command that may map so many MiB.
#[cfg(target_os = "linux")]
fn within(desk: &Desk, mebibytes: u32, arguments: &str) -> (Option<i32>, String) {
    let script =
        format!("ulimit -v {}; exec \"$0\" {arguments} --threads 2 >out", 1024 * mebibytes);
    let mut shell = std::process::Command::new("sh");
    shell.current_dir(desk.path("")).args(["-c", &script, env!("CARGO_BIN_EXE_loopcast")]);
    let output = shell.env("MALLOC_ARENA_MAX", "1").output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[cfg(target_os = "linux")]
#[test]
fn running_out_of_memory_is_an_ordinary_failure() {
    let desk = Desk::new();
    let (code, message) =
        within(&desk, 3900, "simulate --tasks 2^30 --cost exponential:mean=1ms --workers 4");
    assert!(code == Some(1) && message.contains("needs 8.00 GiB"), "{message}");
    // Nothing foresees this one: the costs are constant, and only the export lists them.
    let (code, message) =
        within(&desk, 3900, "export simgrid --tasks 2^30 --cost 1ms --workers 4 --out x");
    assert!(code == Some(1) && message.contains("out of memory: a further 8192 MiB"), "{message}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_table_of_scenarios_streams() {
    let desk = Desk::new();
    desk.write("rows.csv", "tasks,cost,workers\n".to_owned() + &"9,1ms,2\n".repeat(6000));
    assert_eq!(within(&desk, 300, "select --table rows.csv --json").0, Some(0));
    let answer: serde_json::Value = serde_json::from_slice(&desk.read("out")).unwrap();
    assert_eq!(answer["scenarios"].as_array().unwrap().len(), 6000);
}

#[test]
fn long_axes_and_many_phases_are_read() {
    let desk = Desk::new();
    let overheads: Vec<String> = (1..=50_000).map(|ns| format!("\"{ns}ns\"")).collect();
    let axis = format!("overhead = [{}]", overheads.join(","));
    desk.write(
        "axis.toml",
        format!("tasks = 5\ncost = \"1ms\"\nworkers = 4\ntechniques = \"GSS\"\n{axis}"),
    );
    assert_eq!(desk.json("sweep axis.toml --out o")["rows"], 50_000);
    let phases: String =
        (1..=20_000).map(|us| format!("[[phase]]\nsteps = 1\ncost = \"{us}us\"\n")).collect();
    desk.write("phases.toml", format!("tasks = 20\nworkers = 2\nsteps = 100\nseeds = 1\n{phases}"));
    let answer = desk.json("adapt phases.toml --technique STATIC --overhead 0");
    crate::support::assert_close(number(&answer["fixed"][0]["total"]), 10.0 * 5050e-6, "phases");
}

#[test]
fn a_profile_that_many_hosts_share_is_refused_before_it_is_copied() {
    let desk = Desk::new();
    desk.write(
        "profile.txt",
        String::from_iter((0..100_000).map(|at| format!("{at} 0.{}\n", 5 + at % 5))),
    );
    let host = |at| format!("<host id='h{at}' speed='{}Mf' speed_file='profile.txt'/>", 1000 + at);
    desk.write(
        "p.xml",
        format!("<platform><zone>{}</zone></platform>", String::from_iter((0..5000).map(host))),
    );
    desk.refuses(
        "simulate --platform p.xml --tasks 1e4 --cost 1ms",
        &["p.xml", "500000000 values"],
    );
}

//! Stopping a command, or following its advice, loses nothing that was finished.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use super::case;
use crate::support::{Desk, trained};

fn names(desk: &Desk, folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(desk.path(folder)).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().into_string().unwrap()).collect()
}

/// Returns once a name in the folder starts as given, which must be while the command runs.
fn start_and_await(desk: &Desk, arguments: &str, folder: &str, start: &str) -> Child {
    let mut child =
        desk.command(arguments).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let (started, mut sightings) = (Instant::now(), 0);
    // A folder is also made and removed at once, to see that it can be.
    while sightings < 3 {
        assert!(child.try_wait().unwrap().is_none(), "{arguments} has ended");
        assert!(started.elapsed() < Duration::from_secs(120), "no {start} has come");
        let is_there = names(desk, folder).iter().any(|name| name.starts_with(start));
        sightings = if is_there { sightings + 1 } else { 0 };
        std::thread::sleep(Duration::from_millis(2));
    }
    child
}

/// Sends the signal twice, as `timeout` does, and returns the exit code and stderr.
fn stop(child: Child, signal: &str) -> (Option<i32>, String) {
    let kill = format!("kill -{signal} {0}; kill -{signal} {0}", child.id());
    Command::new("sh").args(["-c", &kill]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_pipeline_goes_on_and_keeps_its_dataset() {
    let (desk, command) = (trained(), "pipeline small.toml --out out --epochs 3");
    let selector = desk.read("out/selector.onnx");
    std::fs::remove_file(desk.path("out/selector.onnx")).unwrap();
    desk.says(command, &["Kept 120 scenarios", "the model is kept"]);
    assert!(desk.read("out/selector.onnx") == selector);
    assert_eq!(desk.json(&format!("{command} --scenarios 160"))["scenarios_kept"], 120);
    assert!(desk.read("out/selector.onnx") != selector);
    desk.run("train out/dataset --out out/model --class tree --force");
    desk.refuses(command, &["`loopcast train` made it"]);
}

#[test]
fn a_long_run_holds_up_neither_checkpoints_nor_a_stop() {
    let desk = case("long-scenario");
    let command = "sweep slow.toml --out o --threads 1 --checkpoint 50ms --force";
    let (code, message) = stop(start_and_await(&desk, command, "o", "part-"), "TERM");
    assert_eq!(code, Some(1), "{message}");
    assert!(message.contains("after 3 of 4") && message.contains("without --force"), "{message}");
    assert_eq!(desk.json("sweep slow.toml --out o --scenarios 3")["scenarios_kept"], 3);
}

#[test]
fn scenarios_behind_a_long_one_are_saved() {
    let desk = case("long-scenario");
    let sweep =
        "tasks = [1073741824, 1000, 2000]\ncost = \"1ms\"\nworkers = 64\ntechniques = \"SS\"";
    desk.write(
        "first.toml",
        sweep.to_owned() + "\navailability = \"uniform:low=0.5,high=1,every=1\"",
    );
    let command = "sweep first.toml --out o --threads 2 --checkpoint 50ms --backend cpu";
    let (_, message) = stop(start_and_await(&desk, command, "o", "part-"), "INT");
    assert!(message.contains("after 2 of 3"), "{message}");
    desk.run("dataset rerun o --scenario 2");
}

#[test]
fn a_sweep_starts_right_after_another_was_killed() {
    let desk = case("long-scenario");
    let mut first =
        start_and_await(&desk, "sweep slow.toml --out o --checkpoint 50ms", "o", "part-");
    first.kill().unwrap();
    desk.run("sweep slow.toml --out o --scenarios 3");
    first.wait().unwrap();
}

#[test]
fn two_outputs_cannot_be_one_file() {
    let desk = Desk::new();
    std::fs::create_dir(desk.path("sub")).unwrap();
    let flags = "--tasks 9 --cost 1ms --workers 2 --force";
    for command in ["simulate --report x --trace ./x", "adapt --steps 2 --report x --out sub/../x"]
    {
        desk.refuses(&format!("{command} {flags}"), &["two outputs"]);
    }
}

#[test]
fn an_interrupt_leaves_no_hidden_folder() {
    let desk = Desk::new();
    desk.write(
        "wide.toml",
        "tasks = 4\ncost = \"exponential:mean=1ms\"\nworkers = 2\nscenarios = 20000\n",
    );
    desk.run("sweep wide.toml --out data");
    for command in
        ["export csv data --out x", "adapt --tasks 999 --cost 1ms --workers 4 --steps 1e6 --out x"]
    {
        stop(start_and_await(&desk, command, "", ".loopcast-"), "INT");
        assert_eq!(names(&desk, "").len(), 2, "{command}: {:?}", names(&desk, ""));
    }
}

#[test]
fn a_second_training_on_one_folder_is_refused() {
    let desk = trained();
    let first =
        start_and_await(&desk, "train out/dataset --out m --search 10min", "", "m.loopcast");
    let second = desk.command("train out/dataset --out ./m/ --class tree").output().unwrap();
    stop(first, "KILL");
    assert!(String::from_utf8_lossy(&second.stderr).contains("another process is writing"));
    desk.run("train out/dataset --out m --class tree");
}

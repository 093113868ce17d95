//! A sweep gives the same rows however it is cut up, killed or hindered, and loses no finished part.

use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use loopcast::Observer;
use loopcast::dataset::{Folder, Runner, Sweep};
use loopcast::{Backend, Engine, ErrorKind};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::{Value, json};

use crate::support::{Desk, SMALL_SWEEP, backends};

/// A desk with `small.toml`, and its dataset in `whole`.
fn swept() -> Desk {
    let desk = Desk::new();
    desk.write("small.toml", SMALL_SWEEP);
    desk.run("sweep small.toml --out whole --threads 1");
    desk
}

fn parts(desk: &Desk, dataset: &str) -> Vec<String> {
    let entries = std::fs::read_dir(desk.path(dataset)).into_iter().flatten().flatten();
    let names = entries.map(|entry| entry.file_name().into_string().unwrap());
    let mut parts: Vec<String> = names.filter(|name| name.ends_with(".parquet")).collect();
    parts.sort();
    parts.iter().map(|name| format!("{dataset}/{name}")).collect()
}

/// CSV holds every real in full.
#[track_caller]
fn assert_same_rows(desk: &Desk, dataset: &str, other: &str) {
    assert_eq!(desk.json(&format!("dataset verify {dataset}"))["whole"], true);
    let [ours, theirs] = [dataset, other].map(|name| {
        desk.run(&format!("export csv {name} --out rows.csv --force"));
        desk.read("rows.csv")
    });
    assert!(ours == theirs, "{dataset} differs from {other}");
}

fn start(desk: &Desk, arguments: &str) -> Child {
    desk.command(arguments).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Returns once the dataset has more than so many parts, or its writer has ended.
fn await_parts(desk: &Desk, dataset: &str, count: usize, writer: &mut Child) {
    let started = Instant::now();
    while parts(desk, dataset).len() <= count && writer.try_wait().unwrap().is_none() {
        assert!(started.elapsed() < Duration::from_secs(120), "no part was written");
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn threads_and_backends_give_the_same_rows() {
    let desk = swept();
    for backend in backends() {
        let flags = format!("--out {backend} --threads 3 --backend {backend}");
        let summary = desk.json(&format!("sweep small.toml {flags}"));
        assert_eq!(summary[format!("runs_{backend}")], 960);
        assert_eq!(summary["runs_checked"] != 0, backend == "gpu");
        assert_same_rows(&desk, backend, "whole");
        desk.run(&format!("sweep broad --scenarios 40 --out broad-{backend} --backend {backend}"));
        assert_same_rows(&desk, &format!("broad-{backend}"), "broad-cpu");
    }
}

#[test]
fn seven_shards_at_once_give_the_rows_of_one() {
    let desk = swept();
    let shard = |index| start(&desk, &format!("sweep small.toml --out shared --shard {index}/7"));
    for writer in (0..7).map(shard).collect::<Vec<_>>() {
        let output = writer.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    assert_same_rows(&desk, "shared", "whole");
}

#[test]
fn raising_the_count_extends_a_folder() {
    let desk = swept();
    desk.run("sweep small.toml --out grown --scenarios 45");
    let summary = desk.json("sweep small.toml --out grown");
    assert_eq!((&summary["scenarios_kept"], &summary["scenarios"]), (&json!(45), &json!(75)));
    assert_same_rows(&desk, "grown", "whole");
}

#[test]
fn a_sweep_killed_at_random_moments_resumes() {
    let (desk, mut dice) = (Desk::new(), Xoshiro256PlusPlus::seed_from_u64(1));
    desk.run("sweep quick --scenarios 600 --out whole");
    let command = "sweep quick --scenarios 600 --out killed --checkpoint 5ms --threads 1";
    for turn in 0..12 {
        let (before, mut writer) = (parts(&desk, "killed"), start(&desk, command));
        // Every other one dies while it starts up.
        if turn % 2 == 1 {
            await_parts(&desk, "killed", before.len(), &mut writer);
        }
        std::thread::sleep(Duration::from_micros(dice.random_range(0..15_000)));
        writer.kill().and_then(|()| writer.wait()).unwrap();
        assert!(parts(&desk, "killed").starts_with(&before));
    }
    assert_ne!(desk.json(command)["scenarios_kept"], 0);
    assert_same_rows(&desk, "killed", "whole");
}

#[cfg(unix)]
#[test]
fn a_second_writer_is_refused_and_signals_stop_the_first_cleanly() {
    let desk = Desk::new();
    let command = "sweep quick --scenarios 1e9 --out data --checkpoint 20ms --backend cpu";
    for signal in ["INT", "TERM"] {
        let (before, mut writer) = (parts(&desk, "data").len(), start(&desk, command));
        await_parts(&desk, "data", before, &mut writer);
        let rivals = [command.to_owned(), format!("{command} --shard 1/2")]
            .map(|rival| desk.command(&rival).output().unwrap());
        let kill = format!("kill -{signal} {}", writer.id());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        let output = writer.wait_with_output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains("to resume"), "{message}");
        for rival in rivals {
            assert!(String::from_utf8_lossy(&rival.stderr).contains("another process is writing"));
        }
        assert_eq!(desk.json("dataset info data")["parts"], parts(&desk, "data").len());
    }
}

#[test]
fn a_program_stops_a_sweep_and_resumes_it() -> loopcast::Result<()> {
    struct StopAfter50(AtomicU64);
    impl Observer for StopAfter50 {
        fn advance(&self, steps: u64) {
            self.0.fetch_add(steps, SeqCst);
        }

        fn should_stop(&self) -> bool {
            self.0.load(SeqCst) >= 50
        }
    }
    let (desk, mut engine) = (Desk::new(), Engine::new(Backend::Cpu)?);
    let (endless, out) = (Sweep::parse(SMALL_SWEEP, 1, Some(1 << 30))?, desk.path("data"));
    let stopped = Runner::new(&endless, &out).observer(&StopAfter50(0.into())).run(&mut engine);
    assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Interrupted);
    let saved = Folder::open(&out)?.scenarios();
    assert!(saved >= 50, "{saved}");

    let sweep = Sweep::parse(SMALL_SWEEP, 1, Some(saved + 10))?;
    let summary = Runner::new(&sweep, &out).run(&mut engine)?;
    assert_eq!((summary.scenarios_kept, summary.scenarios), (saved, 10));
    Folder::open(&out)?.rerun(saved - 1, None, &mut engine).map(drop)
}

#[test]
fn another_sweep_or_other_rules_are_refused() {
    let desk = swept();
    desk.refuses("sweep small.toml --out whole --seed 2", &["seed was 1", "--force"]);
    desk.refuses("sweep quick --out whole", &["other scenarios"]);
    desk.write("fewer.toml", SMALL_SWEEP.replace(r#", "AF""#, ""));
    desk.refuses("sweep fewer.toml --out whole", &["other techniques"]);
    desk.run("sweep small.toml --out newer --seed 2");

    let manifest: Value = serde_json::from_slice(&desk.read("whole/_manifest.json")).unwrap();
    for (pointer, words) in [
        ("/probes/GSS/0/1", "other results for GSS"),
        ("/generator", "of the generator"),
        ("/format", "newer loopcast"),
    ] {
        let mut edited = manifest.clone();
        *edited.pointer_mut(pointer).unwrap() = json!(99_999);
        desk.write("whole/_manifest.json", edited.to_string());
        desk.refuses("sweep small.toml --out whole --scenarios 200", &[words]);
        desk.refuses(
            "train newer whole --out model",
            &[if pointer == "/format" { words } else { "mixed" }],
        );
    }
}

#[test]
fn verify_names_each_fault_and_the_sweep_mends_them() {
    let desk = swept();
    for count in [30, 60, 90, 120] {
        desk.run(&format!("sweep small.toml --out data --scenarios {count}"));
    }
    let [truncated, changed, lost, copied] = &parts(&desk, "data")[..] else { panic!() };
    desk.write(truncated, &desk.read(truncated)[..1000]);
    let mut bytes = desk.read(changed);
    bytes[500] ^= 1;
    desk.write(changed, bytes);
    std::fs::remove_file(desk.path(lost)).unwrap();
    desk.write("data/copy.parquet", desk.read(copied));

    let output = desk.command("dataset verify data --json").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let faults = report["faults"].as_array().unwrap();
    assert!(faults.iter().map(|it| &it["fault"]).eq([
        "damaged",
        "damaged",
        "duplicate",
        "missing"
    ]));
    assert_eq!((&faults[3]["first"], &faults[3]["last"]), (&json!(60), &json!(89)));

    desk.refuses("sweep small.toml --out data", &["copy.parquet", "duplicate", "move"]);
    std::fs::remove_file(desk.path("data/copy.parquet")).unwrap();
    let (result, notes) = desk.run("sweep small.toml --out data");
    assert!(result.contains("Kept 30") && notes.contains("truncated"), "{result}{notes}");
    assert_same_rows(&desk, "data", "whole");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_and_a_read_only_folder_lose_nothing() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
    use std::os::unix::process::CommandExt;

    let desk = swept();
    desk.run("sweep small.toml --out data --scenarios 60");
    let fails = |command: &mut std::process::Command, cause: &str| {
        let output = command.output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1), "{message}");
        assert!(message.contains(cause) && message.contains("to resume"), "{message}");
        assert_eq!(desk.json("dataset info data")["scenarios"], 60);
    };
    // All that a writer puts in the folder passes through this file.
    symlink("/dev/full", desk.path("data/_shard-0-of-1-to-120.tmp")).unwrap();
    fails(&mut desk.command("sweep small.toml --out data"), "free some space");

    let chmod = |name, mode| {
        std::fs::set_permissions(desk.path(name), PermissionsExt::from_mode(mode)).unwrap()
    };
    // root may write anywhere, so another user runs a copy that it can reach.
    let copied = std::process::Command::new("cp")
        .arg(env!("CARGO_BIN_EXE_loopcast"))
        .arg(desk.path(""))
        .status();
    assert!(copied.unwrap().success());
    let mut command = std::process::Command::new(desk.path("loopcast"));
    if desk.path("").metadata().unwrap().uid() == 0 {
        command.uid(65534);
    }
    chmod("", 0o755);
    chmod("data", 0o555);
    fails(
        command.current_dir(desk.path("")).args(["sweep", "small.toml", "--out", "data"]),
        "writable",
    );
    chmod("data", 0o755);

    assert_eq!(desk.json("sweep small.toml --out data")["scenarios_kept"], 60);
    assert_same_rows(&desk, "data", "whole");
}

#[cfg(unix)]
#[test]
fn the_array_script_runs_as_slurm_would_run_it() {
    let desk = swept();
    let (sweep, out) = ("it's $HOME `id`\n#SBATCH --mem=1.toml", "-a \"b\";*");
    desk.write(sweep, SMALL_SWEEP);
    let mut command = desk.command("sweep --slurm --shards 3");
    let script = command.arg(sweep).arg(format!("--out={out}")).output().unwrap().stdout;
    let script = String::from_utf8(script).unwrap();
    // sbatch reads directives up to the first command.
    let head = script.lines().take_while(|line| line.starts_with('#'));
    let directives: Vec<&str> = head.filter_map(|line| line.strip_prefix("#SBATCH ")).collect();
    assert!(directives.contains(&"--array=0-2") && directives.contains(&"--requeue"), "{script}");
    assert!(!directives.concat().contains("--mem"));

    // It runs a copy from its own folder. The second task comes twice, as if requeued.
    let spool = Desk::new();
    spool.write("script", script);
    for task in ["1", "2", "0", "1"] {
        let mut shell = std::process::Command::new("sh");
        shell.arg("script").current_dir(spool.path("")).env("SLURM_CPUS_PER_TASK", "1");
        let output = shell.env("SLURM_ARRAY_TASK_ID", task).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    std::fs::rename(desk.path(out), desk.path("array")).unwrap();
    assert_same_rows(&desk, "array", "whole");
    desk.refuses("sweep small.toml --out x --slurm --shards 1002", &["1001"]);
}

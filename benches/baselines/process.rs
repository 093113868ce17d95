//! Runs the command, and reads what it took from Linux's `/proc`.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const THIS_BUILD: &str = env!("CARGO_BIN_EXE_loopcast");

/// A scratch folder.
pub struct Desk(pub tempfile::TempDir);

pub struct Taken {
    pub json: Value,
    pub wall_s: f64,
    pub cpu_s: f64,
    pub peak_mib: f64,
}

/// The CPU seconds of this process, and of the children that it has waited for.
pub fn cpu_seconds() -> (f64, f64) {
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    let fields = stat.rsplit(')').next().unwrap().split_whitespace().skip(11).take(4);
    let ticks: Vec<f64> = fields.map(|field| field.parse().unwrap()).collect();
    ((ticks[0] + ticks[1]) / 100.0, (ticks[2] + ticks[3]) / 100.0)
}

fn peak_mib(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn run(&self, arguments: &str) -> Taken {
        self.run_binary(Path::new(THIS_BUILD), arguments)
    }

    pub fn run_binary(&self, binary: &Path, arguments: &str) -> Taken {
        let (started, before_s, ended) = (Instant::now(), cpu_seconds().1, AtomicBool::new(false));
        let mut command = Command::new(binary);
        command.current_dir(&self.0).args(arguments.split_whitespace()).arg("--json");
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (id, ended) = (child.id(), &ended);
        std::thread::scope(|scope| {
            let watcher = scope.spawn(move || {
                let mut peak = 0.0;
                while !ended.load(Relaxed) {
                    peak = peak_mib(id).unwrap_or(peak);
                    std::thread::sleep(Duration::from_millis(10));
                }
                peak
            });
            let output = child.wait_with_output().unwrap();
            let wall_s = started.elapsed().as_secs_f64();
            ended.store(true, Relaxed);
            assert!(
                output.status.success(),
                "{arguments}: {}",
                String::from_utf8_lossy(&output.stderr)
            );
            let json = serde_json::from_slice(&output.stdout).unwrap();
            Taken {
                json,
                wall_s,
                cpu_s: cpu_seconds().1 - before_s,
                peak_mib: watcher.join().unwrap(),
            }
        })
    }
}

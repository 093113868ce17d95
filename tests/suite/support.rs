//! Running the command and the engines as users do.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use loopcast::{Backend, Engine};
use serde_json::Value;
use tempfile::TempDir;

pub use crate::engine::{assert_close, on_cpu, outcome};

/// `None` where there is no adapter, which in CI is a failure.
pub fn gpu() -> Option<Engine> {
    match Engine::new(Backend::Gpu) {
        Ok(engine) => Some(engine),
        Err(why) if std::env::var_os("CI").is_some() => panic!("{why}"),
        Err(why) => skip(&why.to_string()),
    }
}

/// The values of `--backend` that this machine can run.
pub fn backends() -> Vec<&'static str> {
    if gpu().is_some() { vec!["cpu", "gpu"] } else { vec!["cpu"] }
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Public data, which is kept beside the checkout.
pub fn public(path: &str) -> Option<PathBuf> {
    let path = repository("../shared/cases").join(path);
    let absent = format!("the public data at {} is absent", path.display());
    match path.exists() {
        true => Some(path),
        false if std::env::var_os("LOOPCAST_NEEDS_PUBLIC_DATA").is_some() => panic!("{absent}"),
        false => skip(&absent),
    }
}

/// Says that a test checks less than it should. It goes past the harness, which would hide it, and
/// into the file that `scripts/check` counts.
fn skip<T>(why: &str) -> Option<T> {
    let line = format!("skipped {}: {why}\n", std::thread::current().name().unwrap_or("a test"));
    std::io::stderr().write_all(line.as_bytes()).unwrap();
    if let Some(path) = std::env::var_os("LOOPCAST_SKIPPED") {
        let mut log = std::fs::File::options().append(true).create(true).open(path).unwrap();
        log.write_all(line.as_bytes()).unwrap();
    }
    None
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

/// A scratch folder in which the command runs.
pub struct Desk(TempDir);

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// Copies the files of a folder here.
    pub fn with_files_of(folder: &Path) -> Self {
        let desk = Self::new();
        let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        for file in files.filter(|file| file.is_file()) {
            desk.write(file.file_name().unwrap().to_str().unwrap(), std::fs::read(&file).unwrap());
        }
        desk
    }

    /// The arguments are split at blanks.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_loopcast"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    /// Runs a command that must succeed, and returns its stdout and stderr.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let (stdout, stderr) =
            (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap());
        assert!(status.success(), "{arguments}: {stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json")).0).unwrap()
    }

    /// Runs a command that must succeed, and name each of `words` on stdout or stderr.
    #[track_caller]
    pub fn says(&self, arguments: &str, words: &[&str]) {
        let (stdout, stderr) = self.run(arguments);
        let printed = stdout + &stderr;
        for word in words {
            assert!(printed.contains(word), "{arguments}: no {word:?} in: {printed}");
        }
    }

    /// Runs a command that must exit with 2, print no result, and name each of `words`.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, words: &[&str]) {
        let output = self.command(arguments).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{arguments}: {message}");
        assert!(output.stdout.is_empty(), "{arguments}");
        for word in words {
            assert!(message.contains(word), "{arguments}: no {word:?} in: {message}");
        }
    }
}

/// A sweep that takes a moment.
pub const SMALL_SWEEP: &str = r#"
scenarios = 120
group = 2
techniques = ["STATIC", "FSC", "GSS", "FAC2", "WF", "AWF-B", "AWF-C", "AF"]
workers = "{2..40 log}"
tasks_per_worker = "{1..50 log}"
cost = { choose = ["constant:value=1ms", "gamma:mean=1ms,cv={0.1..3 log}"] }
speed = { choose = ["1Gf", "uniform:low=0.5Gf,high=2Gf"] }
availability = { choose = [1, "uniform:low=0.1,high=1", "uniform:low=0.2,high=1,every=2ms"] }
overhead = "{0.001..1 log}ms"
"#;

/// A desk with `out/dataset`, `out/model` and `out/selector.onnx`.
pub fn trained() -> Desk {
    let desk = Desk::new();
    desk.write("small.toml", SMALL_SWEEP);
    desk.run("pipeline small.toml --out out --epochs 3");
    desk
}

//! Starts a program with the library preloaded.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use etcetera::BaseStrategy;
use tempfile::TempDir;

use super::binary;
use super::forecast::Overheads;
use super::layout::{ADAPT_VARIABLE, FOLDER_VARIABLE, PLAN_VARIABLE, PROBE_VARIABLE};
use crate::disk::stored;
use crate::error::{Error, Result, quoted, refuse};
use crate::observer::Observer;

/// Empty on a system for which it cannot be built.
const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));
/// How often the channels are read while a program is recorded.
const POLL: Duration = Duration::from_millis(25);
/// A program that is asked to end is killed after so long.
const GRACE: Duration = Duration::from_secs(2);

/// A command line, and the library to preload into it.
pub(crate) struct Program {
    pub words: Vec<OsString>,
    library: PathBuf,
}

/// How a run of the program has ended.
pub(crate) struct Ended {
    pub status: ExitStatus,
    pub seconds: f64,
}

impl Program {
    pub fn new(words: Vec<OsString>) -> Result<Self> {
        if LIBRARY.is_empty() {
            refuse!(
                "loopcast can follow a program only on Linux with glibc, on x86-64 or 64-bit Arm; \
                 here, time the loop's iterations yourself, and give them to `loopcast simulate`"
            );
        }
        let name = words.first().map(OsString::as_os_str).unwrap_or_default();
        let Some(path) = binary::find(name) else {
            refuse!(
                "there is no program {}; give its path, as in ./program",
                quoted(&name.to_string_lossy())
            );
        };
        if binary::is_static(&path) {
            refuse!(
                "{} is linked statically, so no library can be preloaded into it; link it without -static",
                path.display()
            );
        }
        Ok(Self { words, library: install_library()? })
    }

    /// The command as it is.
    pub(super) fn plain(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);
        command
    }

    /// `plan` is the text of [`PLAN_VARIABLE`]. With a folder for channels, loops are timed.
    pub(super) fn preloaded(&self, plan: &str, channels: Option<&Path>) -> Command {
        let mut command = self.plain();
        self.preload(&mut command).env(PLAN_VARIABLE, plan);
        command.envs(channels.map(|folder| (FOLDER_VARIABLE, folder)));
        command
    }

    /// It must come before any runtime that the user preloads.
    fn preload<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let others = std::env::var_os("LD_PRELOAD").filter(|it| !it.is_empty());
        let all = Vec::from_iter([self.library.clone().into_os_string()].into_iter().chain(others));
        command
            .env_remove(ADAPT_VARIABLE)
            .env_remove(FOLDER_VARIABLE)
            .env("LD_PRELOAD", all.join(OsStr::new(":")))
    }

    /// Times empty loops under a runtime, in a shell that the library ends before it starts.
    pub(super) fn overheads(&self, runtime: &Path, threads: u32) -> Option<Overheads> {
        let mut shell = Command::new("/bin/sh");
        self.preload(&mut shell)
            .env(PROBE_VARIABLE, runtime)
            .env("OMP_NUM_THREADS", threads.to_string());
        let printed = String::from_utf8(shell.stdin(Stdio::null()).output().ok()?.stdout).ok()?;
        let mut times_s = printed.lines().filter_map(|it| Some(1e-9 * it.parse::<f64>().ok()?));
        Some(Overheads::of_empty_loops(times_s.next()?, times_s.next()?, threads))
    }

    pub(super) fn cannot_start(&self, cause: std::io::Error) -> Error {
        let name = quoted(&self.words[0].to_string_lossy());
        Error::input(format!(
            "cannot start {name}: {cause}; give the path of a program, as in ./program"
        ))
    }

    /// Runs one of its commands to the end, with the output in `log`, and calls `poll` meanwhile. If the
    /// observer asks to stop, the program is asked to end.
    pub(super) fn run(
        &self,
        mut command: Command,
        log: &File,
        observer: &dyn Observer,
        mut poll: impl FnMut(),
    ) -> Result<Ended> {
        let log = || {
            log.try_clone().map_err(|cause| Error::failure(format!("cannot open the log: {cause}")))
        };
        command.stdout(log()?).stderr(log()?);
        let (started, (sender, ended)) = (Instant::now(), channel());
        let mut child = command.spawn().map_err(|cause| self.cannot_start(cause))?;
        let (process, mut asked) = (child.id(), None);
        std::thread::spawn(move || {
            sender.send(
                child
                    .wait()
                    .map(|status| Ended { status, seconds: started.elapsed().as_secs_f64() }),
            )
        });
        loop {
            match ended.recv_timeout(POLL) {
                Ok(Ok(ended)) => return Ok(ended),
                Err(RecvTimeoutError::Timeout) => poll(),
                _ => refuse!(Other: "cannot wait for the program"),
            }
            match asked {
                None if observer.should_stop() => asked = signal(process, sysinfo::Signal::Term),
                Some(asked) if asked.elapsed() > GRACE => {
                    _ = signal(process, sysinfo::Signal::Kill)
                }
                _ => {}
            }
        }
    }

    /// Turns this process into the program, which so keeps its streams, its signals and its exit code.
    pub(super) fn replace_process(&self, mut command: Command) -> Error {
        #[cfg(unix)]
        let cause = std::os::unix::process::CommandExt::exec(&mut command);
        #[cfg(not(unix))]
        let cause =
            std::io::Error::other(format!("this system cannot run {:?} in place", &mut command));
        self.cannot_start(cause)
    }
}

/// Returns when it was sent.
fn signal(process: u32, signal: sysinfo::Signal) -> Option<Instant> {
    let (mut system, process) = (sysinfo::System::new().ok()?, sysinfo::Pid::from_u32(process));
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[process]), false);
    system.process(process)?.kill_with(signal).map(|_| Instant::now())
}

/// The program may change its working folder, so the path is absolute.
pub(super) fn folder_for_channels() -> Result<TempDir> {
    let parent = std::env::temp_dir();
    let made = std::path::absolute(&parent)
        .and_then(|it| tempfile::Builder::new().prefix("loopcast-").tempdir_in(it));
    made.map_err(|cause| Error::writing(&parent, format!("{cause}; set TMPDIR to another folder")))
}

/// The library stays in the user's cache, since the program's children may outlive the command.
fn install_library() -> Result<PathBuf> {
    const MEND: &str = "set XDG_CACHE_HOME to another folder";
    let Ok(folder) = etcetera::choose_base_strategy().map(|it| it.cache_dir().join("loopcast"))
    else {
        refuse!(Unwritable: "there is no folder for caches; {MEND}");
    };
    let path = folder.join(format!("preload-{}.so", stored::checksum(LIBRARY)));
    if path.to_string_lossy().contains([' ', ':']) {
        refuse!("{} cannot be preloaded, as it has a blank or a colon; {MEND}", path.display());
    }
    let write = || {
        std::fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(LIBRARY)?;
        file.persist(&path).map(drop).map_err(std::io::Error::from)
    };
    if std::fs::read(&path).ok().as_deref() != Some(LIBRARY) {
        write().map_err(|cause| Error::writing(&path, format!("{cause}; {MEND}")))?;
    }
    Ok(path)
}

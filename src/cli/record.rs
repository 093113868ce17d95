//! `loopcast record`

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;

use clap::Args;
use serde_json::{Value, json};

use super::options::Common;
use super::{print, signals};
use crate::error::{Result, refuse};
use crate::files::output::Output;
use crate::openmp::launch::Program;
use crate::openmp::mpi_rank;
use crate::openmp::plan::Plan;
use crate::openmp::record::{Recorded, no_openmp, record};
use crate::openmp::recording::{FILE, Loop, Recording};
use crate::report::openmp as report;

const LOG: &str = "program.log";
const PAGE: &str = "report.html";

/// List an OpenMP program's loops, and what a better schedule would recover in each
#[derive(Args)]
#[command(after_help = "Examples:
  loopcast record --out recording -- ./program input.dat
  loopcast simulate --recording recording --workers 128")]
pub(super) struct Record {
    /// Where to leave recording.json, report.html and program.log; as one of several MPI ranks, in rank-N there
    #[arg(long, value_name = "DIR", default_value = "loopcast-recording")]
    out: PathBuf,
    /// Run the program under a plan that `tune` wrote
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Replace them if they are already there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    program: ProgramWords,
}

#[derive(Args)]
pub(super) struct ProgramWords {
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    words: Vec<OsString>,
}

impl ProgramWords {
    pub fn program(self) -> Result<Program> {
        Program::new(self.words)
    }
}

/// The fields that `record` and `tune` both print.
pub(super) fn summary(recording: &Recording) -> Value {
    let loops = Vec::from_iter(recording.loops.iter().map(Loop::summary));
    json!({"loops": loops, "seconds": recording.seconds, "exit_code": recording.exit_code})
}

impl Record {
    pub fn run(self, common: &Common) -> Result<()> {
        let program = self.program.program()?;
        let plan = self.plan.as_deref().map(Plan::read).transpose()?;
        let folder =
            mpi_rank().map_or(self.out.clone(), |rank| self.out.join(format!("rank-{rank}")));
        let out = Output::folder(&folder, self.force, |name| [FILE, LOG, PAGE].contains(&name))?;
        let Recorded { recording, ended, .. } = signals::deferred(|| {
            let log = out.create(Some(LOG))?;
            let recorded =
                record(&program, plan.as_ref(), (Stdio::inherit(), &log), &print::notes_only())?;
            out.write(
                FILE,
                &serde_json::to_vec(&recorded.recording).expect("plain data has a JSON form"),
            )?;
            out.write(PAGE, &report::recorded(&recorded.recording, true).html())?;
            out.commit().map(|()| recorded)
        })?;
        let (page, log) = (folder.join(PAGE), folder.join(LOG));
        if !recording.loops.is_empty() {
            print::result(common, summary(&recording), || {
                let text = report::recorded(&recording, false).text();
                format!(
                    "{text}Pictures: {}\nThe program's output: {}",
                    page.display(),
                    log.display()
                )
            })?;
        }
        match (ended.status.success(), recording.loops.is_empty()) {
            (true, false) => Ok(()),
            (true, true) => Err(no_openmp()),
            (false, is_empty) => refuse!(Other:
                "the program failed ({}){}; its output is in {}",
                ended.status,
                if is_empty { " before any OpenMP region" } else { ", and is recorded up to there" },
                log.display()
            ),
        }
    }
}

//! `loopcast run`

use std::fs::File;
use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::record::ProgramWords;
use super::{invocation, print};
use crate::error::{Error, Result};
use crate::openmp::plan::Plan;
use crate::openmp::steer;

/// Run an OpenMP program under a plan, or with agents that pick its loops' schedules
#[derive(Args)]
#[command(
    group = ArgGroup::new("how").required(true),
    after_help = "Examples:
  loopcast run --plan plan.json -- ./program input.dat
  loopcast run --adapt -- ./program input.dat"
)]
pub(super) struct Run {
    /// A file that `tune` wrote
    #[arg(long, value_name = "FILE", group = "how")]
    plan: Option<PathBuf>,
    /// Let an agent pick for each loop, from the times of its calls so far
    #[arg(long, group = "how")]
    adapt: bool,
    /// Add a line to this file whenever an agent changes a schedule
    #[arg(long, value_name = "FILE", conflicts_with = "plan")]
    log: Option<PathBuf>,
    #[command(flatten)]
    program: ProgramWords,
}

impl Run {
    pub fn run(self) -> Result<()> {
        let program = &self.program.program()?;
        let open = |path: PathBuf| {
            File::options()
                .append(true)
                .create(true)
                .open(&path)
                .map_err(|cause| Error::writing(&path, cause))
        };
        match self.plan {
            Some(path) => Plan::read(&path)?.run(program, &print::notes_only()),
            None => {
                let starter = invocation::starter()?.into_iter().map(PathBuf::into_os_string);
                let again = Vec::from_iter(starter.chain(invocation::arguments().to_vec()));
                steer::run(program, &again, self.log.map(open).transpose()?)
            }
        }
    }
}

//! A job-array script for Slurm, in which each task writes one shard.

use crate::engine::gpu::HARDWARE_ONLY;
use crate::error::{Error, Result};

/// Slurm's default `MaxArraySize`.
pub(crate) const MOST_TASKS: u32 = 1001;

pub(crate) struct Array {
    pub tasks: u32,
    pub cpus_per_task: usize,
    pub gpus_per_task: usize,
    pub minutes: u64,
    /// The folder that the command starts in, and the command without its shard and threads.
    pub folder: String,
    pub command: Vec<String>,
}

impl Array {
    /// Slurm reads its directives without a shell's quoting, so no text of the user's goes in them.
    /// It also stops reading them at the first command, which comes before any such text.
    pub fn script(&self) -> Result<String> {
        let Self { tasks, cpus_per_task, minutes, .. } = self;
        let unquotable = |cause| Error::input(format!("cannot put the paths in a script: {cause}"));
        let folder = shlex::try_quote(&self.folder).map_err(unquotable)?;
        let command =
            shlex::try_join(self.command.iter().map(String::as_str)).map_err(unquotable)?;
        let (gpu, hardware_only) = match self.gpus_per_task {
            0 => Default::default(),
            gpus => (format!("#SBATCH --gres=gpu:{gpus}\n"), format!("export {HARDWARE_ONLY}=1\n")),
        };
        let last = tasks - 1;
        Ok(format!(
            r#"#!/bin/sh
#SBATCH --job-name=loopcast
#SBATCH --array=0-{last}
#SBATCH --ntasks=1
#SBATCH --cpus-per-task={cpus_per_task}
{gpu}#SBATCH --time={minutes}
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=loopcast-%A_%a.log
# Options given to sbatch, such as --partition, --mem or --time, override these.
# A task that fails or runs out of time keeps its finished parts. Requeue it, or submit this again.
set -eu
{hardware_only}cd {folder}
exec {command} \
    --shard "$SLURM_ARRAY_TASK_ID/{tasks}" --threads "${{SLURM_CPUS_PER_TASK:-{cpus_per_task}}}"
"#
        ))
    }
}

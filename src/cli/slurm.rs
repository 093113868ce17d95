//! `loopcast sweep --slurm`: a job-array script in which each task writes one shard.

use std::collections::BTreeSet;
use std::path::Path;

use super::invocation;
use super::options::Common;
use crate::dataset::{Shard, Sweep};
use crate::engine::Backend;
use crate::engine::gpu::HARDWARE_ONLY;
use crate::error::{Error, Result, refuse};

/// Slurm's default `MaxArraySize`.
pub(super) const MOST_TASKS: u64 = 1001;

fn text(path: &Path) -> Result<&str> {
    match path.to_str() {
        Some("-") => refuse!("the tasks cannot read standard input; name a sweep file"),
        Some(text) => Ok(text),
        None => {
            refuse!("{} is not valid Unicode, so no script can hold it; rename it", path.display())
        }
    }
}

/// Slurm reads its directives without a shell's quoting, so no text of the user's goes in them.
/// It also stops reading them at the first command, which comes before any such text.
pub(super) fn script(
    (source, sweep): (&Path, &Sweep),
    flags: Vec<String>,
    out: &Path,
    tasks: u32,
    checkpoint_s: f64,
    common: &Common,
) -> Result<String> {
    let devices = common.device.iter().collect::<BTreeSet<_>>().len();
    let (backend, gpus) = match (common.backend, devices) {
        (Backend::Cpu | Backend::Auto, 0) => (Backend::Cpu, 0),
        (Backend::Cpu, _) => refuse!("--device picks a GPU, but the backend is cpu; drop one"),
        (backend, _) => (backend, devices.max(1)),
    };
    let (gpu, hardware_only) = match gpus {
        0 => Default::default(),
        _ => (format!("#SBATCH --gres=gpu:{gpus}\n"), format!("export {HARDWARE_ONLY}=1\n")),
    };
    let unknown = |cause| Error::failure(format!("cannot tell where loopcast runs: {cause}"));
    // With `=` and `./`, a name that starts with a hyphen stays a name.
    let source = text(source)?;
    let mut words = Vec::new();
    for word in invocation::starter()? {
        words.push(text(&word)?.to_owned());
    }
    words.extend([
        "sweep".to_owned(),
        format!("{}{source}", if source.starts_with('-') { "./" } else { "" }),
        format!("--out={}", text(out)?),
        format!("--scenarios={}", sweep.scenarios()),
        format!("--seed={}", common.seed),
        format!("--checkpoint={checkpoint_s}"),
        format!("--backend={backend:?}").to_lowercase(),
    ]);
    words.extend(flags);
    // A task numbers only the cards that Slurm gives it.
    words.extend((0..devices).map(|number| format!("--device={number}")));
    let unquotable = |cause| Error::input(format!("cannot put the paths in a script: {cause}"));
    let command = shlex::try_join(words.iter().map(String::as_str)).map_err(unquotable)?;
    let folder = std::env::current_dir().map_err(unknown)?;
    let folder = shlex::try_quote(text(&folder)?).map_err(unquotable)?;

    let (last, cpus) = (tasks - 1, common.threads().max(1));
    let task_s = sweep.estimate(Shard::WHOLE)?.core_seconds / f64::from(tasks) / cpus as f64;
    // The nodes may be slower than this machine, and the shards uneven.
    let minutes = 10 + (3.0 * task_s / 60.0) as u64;
    Ok(format!(
        r#"#!/bin/sh
#SBATCH --job-name=loopcast
#SBATCH --array=0-{last}
#SBATCH --ntasks=1
#SBATCH --cpus-per-task={cpus}
{gpu}#SBATCH --time={minutes}
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=loopcast-%A_%a.log
# Options given to sbatch, such as --partition, --mem or --time, override these.
# A task that fails or runs out of time keeps its finished parts. Requeue it, or submit this again.
set -eu
{hardware_only}cd {folder}
exec {command} \
    --shard "$SLURM_ARRAY_TASK_ID/{tasks}" --threads "${{SLURM_CPUS_PER_TASK:-{cpus}}}"
"#
    ))
}

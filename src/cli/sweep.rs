//! `loopcast sweep`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use indicatif::ProgressBar;
use serde_json::{Value, json};

use super::options::{Common, count_in};
use super::print;
use crate::dataset::estimate::estimate;
use crate::dataset::{Job, Observer, Shard, Summary, Sweep};
use crate::engine::Backend;
use crate::error::{Error, Result, refuse};
use crate::files::interrupt::Saving;
use crate::files::slurm;
use crate::report::words::{bytes, count, duration, scaled};
use crate::scenario::units;

/// Simulate many scenarios into a Parquet dataset; the same command resumes or extends it
#[derive(Args)]
#[command(after_help = "Examples:
  loopcast sweep grid144 --out grid
  loopcast sweep broad --scenarios 1e7 --dry-run
  loopcast sweep broad --scenarios 1e7 --out big --slurm --shards 100 > big.sbatch")]
pub(super) struct SweepCommand {
    /// A TOML file, a CSV table of scenarios, or a preset: quick, grid144 or broad
    sweep: PathBuf,
    /// The folder to write
    #[arg(long, value_name = "DIR", required_unless_present = "dry_run")]
    out: Option<PathBuf>,
    /// Do only shard I of K, counted from 0; shards can share the folder
    #[arg(long, value_name = "I/K", conflicts_with_all = ["force", "slurm"])]
    shard: Option<Shard>,
    /// Estimate rows, chunks, time and disk from a sample, and write nothing
    #[arg(long, conflicts_with = "slurm")]
    dry_run: bool,
    /// Print a Slurm job-array script whose tasks write the shards
    #[arg(long, conflicts_with = "force")]
    slurm: bool,
    /// The number of tasks in that array
    #[arg(long, value_name = "K", requires = "slurm", default_value_t = 16,
        value_parser = count_in::<u32>(1..=slurm::MOST_TASKS.into()))]
    shards: u32,
    #[command(flatten)]
    flags: SweepFlags,
}

#[derive(Args)]
pub(super) struct SweepFlags {
    /// How many scenarios to simulate [default: as the sweep says]
    #[arg(long, value_name = "K")]
    scenarios: Option<String>,
    /// Commit finished scenarios at least this often
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = units::seconds)]
    checkpoint: f64,
    /// Replace what is already there
    #[arg(long)]
    pub force: bool,
}

impl SweepCommand {
    pub fn run(self, common: &Common) -> Result<()> {
        let (sweep, shard) =
            (self.flags.load(&self.sweep, common)?, self.shard.unwrap_or(Shard::WHOLE));
        match self.out.as_deref().filter(|_| !self.dry_run) {
            None => dry_run(&sweep, shard, common),
            Some(out) if self.slurm => {
                let script = self.array(&sweep, out, common)?.script()?;
                print::result(common, json!({"script": script}), || script.clone())
            }
            Some(out) => {
                let (json, text) = self.flags.simulate(&sweep, out, shard, common)?;
                print::result(common, json, || format!("{text}Dataset: {}", out.display()))
            }
        }
    }

    fn array(&self, sweep: &Sweep, out: &Path, common: &Common) -> Result<slurm::Array> {
        let text = |path: &Path| match path.to_str() {
            Some("-") => refuse!("the tasks cannot read standard input; name a sweep file"),
            Some(text) => Ok(text.to_owned()),
            None => refuse!(
                "{} is not valid Unicode, so no script can hold it; rename it",
                path.display()
            ),
        };
        let unknown = |cause| Error::failure(format!("cannot tell where loopcast runs: {cause}"));
        let devices = common.device.iter().collect::<BTreeSet<_>>().len();
        let (backend, gpus_per_task) = match (common.backend, devices) {
            (Backend::Cpu | Backend::Auto, 0) => (Backend::Cpu, 0),
            (Backend::Cpu, _) => refuse!("--device picks a GPU, but the backend is cpu; drop one"),
            (backend, _) => (backend, devices.max(1)),
        };
        // With `=` and `./`, a name that starts with a hyphen stays a name.
        let source = text(&self.sweep)?;
        let mut command = vec![
            text(&std::env::current_exe().map_err(unknown)?)?,
            "sweep".to_owned(),
            if source.starts_with('-') { format!("./{source}") } else { source },
            format!("--out={}", text(out)?),
            format!("--scenarios={}", sweep.scenarios),
            format!("--seed={}", common.seed),
            format!("--checkpoint={}", self.flags.checkpoint),
            format!("--backend={backend:?}").to_lowercase(),
        ];
        // A task numbers only the cards that Slurm gives it.
        command.extend((0..devices).map(|number| format!("--device={number}")));
        let cpus_per_task = common.threads().max(1);
        let task_s = estimate(sweep, Shard::WHOLE)?.core_seconds
            / f64::from(self.shards)
            / cpus_per_task as f64;
        Ok(slurm::Array {
            tasks: self.shards,
            cpus_per_task,
            gpus_per_task,
            // The nodes may be slower than this machine, and the shards uneven.
            minutes: 10 + (3.0 * task_s / 60.0) as u64,
            folder: text(&std::env::current_dir().map_err(unknown)?)?,
            command,
        })
    }
}

fn dry_run(sweep: &Sweep, shard: Shard, common: &Common) -> Result<()> {
    let it = estimate(sweep, shard)?;
    print::result(common, &it, || {
        format!(
            "{} scenarios make {} rows.\nExpect about {} chunks, {} on disk, and {} on this machine's CPU ({} on one core).\n\
             That is scaled from {} of the scenarios; a few very long ones can change it.",
            count(it.scenarios),
            count(it.rows),
            scaled(it.chunks as f64),
            bytes(it.bytes),
            duration(it.seconds),
            duration(it.core_seconds),
            count(it.scenarios_sampled),
        )
    })
}

/// Shows the progress, and turns Ctrl-C or SIGTERM into a request to stop.
struct Terminal {
    bar: ProgressBar,
    saving: Saving,
}

impl Observer for Terminal {
    fn progress(&self, done: u64, total: u64) {
        self.bar.set_length(total);
        self.bar.set_position(done);
    }

    fn warn(&self, text: &str) {
        print::note(&format!("warning: {text}"));
    }

    fn interrupts(&self) -> bool {
        self.saving.is_asked()
    }

    fn stop(&self, why: &Error) {
        self.bar.finish_and_clear();
        print::note(&format!("error: {why}"));
        // A GPU's driver may crash in exit handlers while it has work, so they are skipped.
        signal_hook::low_level::exit(1);
    }
}

impl SweepFlags {
    pub fn load(&self, source: &Path, common: &Common) -> Result<Sweep> {
        let sweep = Sweep::load(source, common.seed, self.scenarios.as_deref())?;
        print::notes(sweep.notes());
        Ok(sweep)
    }

    /// Returns the summary as JSON and as text.
    pub fn simulate(
        &self,
        sweep: &Sweep,
        out: &Path,
        shard: Shard,
        common: &Common,
    ) -> Result<(Value, String)> {
        let checkpoint = Duration::try_from_secs_f64(self.checkpoint).unwrap_or(Duration::MAX);
        let job = Job { sweep, out, shard, replace: self.force, checkpoint };
        let mut engine = common.engine()?;
        let summary = job.run(
            &mut engine,
            &Terminal { bar: print::bar("simulating", 1), saving: Saving::new()? },
        )?;
        Ok((
            print::merged([json!(summary), json!({"backend": summary.usage.backend()})]),
            text(&summary),
        ))
    }
}

fn text(summary: &Summary) -> String {
    let [two, three, four] = summary.best_tau_below_2_3_4.map(count);
    let mut text = String::new();
    if summary.scenarios_kept > 0 {
        text +=
            &format!("Kept {} scenarios that were already there.\n", count(summary.scenarios_kept));
    }
    if summary.scenarios > 0 {
        text += &format!(
            "Simulated {} scenarios in {}: {} rows, {} chunks.\n\
             The best τ is below 2 in {two} scenarios, below 3 in {three} and below 4 in {four}.\n",
            count(summary.scenarios),
            duration(summary.seconds),
            count(summary.rows),
            count(summary.chunks),
        );
    }
    if summary.scenarios_missing > 0 {
        text +=
            &format!("The dataset still lacks {} scenarios.\n", count(summary.scenarios_missing));
    }
    text
}

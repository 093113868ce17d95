//! `loopcast sweep`

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use serde_json::{Value, json};

use super::options::{Common, DefineFlag, count_in, named};
use super::{print, signals, slurm};
use crate::dataset::{Runner, Shard, Summary, Sweep};
use crate::error::Result;
use crate::report::words::{bytes, count, duration, scaled};
use crate::scenario::{numbers, units};
use crate::technique::Catalog;

/// Simulate many scenarios into a Parquet dataset; the same command resumes or extends it
#[derive(Args)]
#[command(after_help = "Examples:
  loopcast sweep grid144 --out grid
  loopcast sweep grid144 --out grid --define 'THIRDS=ceil(R/(3*P))'
  loopcast sweep broad --scenarios 1e7 --dry-run
  loopcast sweep broad --scenarios 1e7 --out big --slurm --shards 100 > big.sbatch")]
pub(super) struct SweepCommand {
    /// A TOML file, a CSV table of scenarios, or a preset: quick, grid144, broad, wide or failing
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
        value_parser = count_in::<u32>(1..=slurm::MOST_TASKS))]
    shards: u32,
    #[command(flatten)]
    flags: SweepFlags,
}

#[derive(Args)]
pub(super) struct SweepFlags {
    /// How many scenarios to simulate [default: as the sweep says]
    #[arg(long, value_name = "K")]
    scenarios: Option<String>,
    /// A technique to simulate; repeatable. Any that the folder lacks are added to its scenarios
    /// [default: the sweep's, and those of --define]
    #[arg(long, value_name = "NAME")]
    technique: Vec<String>,
    /// Commit finished scenarios at least this often
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = units::seconds)]
    checkpoint: f64,
    /// Replace what is already there
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    define: DefineFlag,
}

impl SweepCommand {
    pub fn run(self, common: &Common) -> Result<()> {
        let (sweep, shard) =
            (self.flags.load(&self.sweep, common)?, self.shard.unwrap_or(Shard::WHOLE));
        match self.out.as_deref().filter(|_| !self.dry_run) {
            None => dry_run(&sweep, shard, common),
            Some(out) if self.slurm => {
                let script = slurm::script(
                    (&self.sweep, &sweep),
                    self.flags.for_tasks(&sweep)?,
                    out,
                    self.shards,
                    self.flags.checkpoint,
                    common,
                )?;
                print::result(common, json!({"script": script}), || script.clone())
            }
            Some(out) => {
                let (json, text) = self.flags.simulate(&sweep, out, shard, common)?;
                print::result(common, json, || format!("{text}Dataset: {}", out.display()))
            }
        }
    }
}

fn dry_run(sweep: &Sweep, shard: Shard, common: &Common) -> Result<()> {
    let it = sweep.estimate(shard)?;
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

impl SweepFlags {
    pub fn load(&self, source: &Path, common: &Common) -> Result<Sweep> {
        let scenarios = self.scenarios.as_deref().map(numbers::count).transpose();
        let scenarios = scenarios.map_err(|error| error.of_setting("scenarios"))?;
        let sweep = Sweep::read(source, common.seed, scenarios)?;
        print::notes(sweep.notes());
        let defined = self.define.formulas()?;
        if self.technique.is_empty() && defined.is_empty() {
            return Ok(sweep);
        }
        let catalog =
            Catalog::with_formulas(&[&sweep.formulas, sweep.techniques(), &defined].concat())?;
        let own: Vec<String> =
            sweep.techniques().iter().chain(&defined).map(ToString::to_string).collect();
        sweep.with_techniques(&named(
            &catalog,
            if self.technique.is_empty() { &own } else { &self.technique },
        )?)
    }

    /// The flags that make another process simulate the techniques of this sweep, if these flags chose them.
    fn for_tasks(&self, sweep: &Sweep) -> Result<Vec<String>> {
        let have_chosen = !(self.technique.is_empty() && self.define.formulas()?.is_empty());
        let chosen = sweep.techniques().iter().filter(|_| have_chosen);
        Ok(chosen.map(|it| format!("--technique={}", it.definition())).collect())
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
        let runner = Runner::new(sweep, out).shard(shard).force(self.force).checkpoint(checkpoint);
        let (mut engine, bar) = (common.engine()?, print::progress());
        let summary = signals::deferred(|| runner.observer(&bar).run(&mut engine))?;
        let json = print::merged([json!(summary), json!({"backend": summary.usage.backend()})]);
        Ok((json, text(&summary)))
    }
}

fn text(summary: &Summary) -> String {
    let [two, three, four] = summary.best_tau_below_2_3_4.map(count);
    let mut text = String::new();
    if summary.scenarios_kept > 0 {
        text +=
            &format!("Kept {} scenarios that were already there.\n", count(summary.scenarios_kept));
    }
    if !summary.techniques_added.is_empty() {
        let names = Vec::from_iter(summary.techniques_added.iter().map(ToString::to_string));
        text += &format!("Added to them: {}.\n", names.join(" "));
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
    if summary.unfinished > 0 {
        text += &format!("{} runs are unfinished, and have no T_par.\n", count(summary.unfinished));
    }
    if summary.scenarios_missing > 0 {
        text +=
            &format!("The dataset still lacks {} scenarios.\n", count(summary.scenarios_missing));
    }
    text
}

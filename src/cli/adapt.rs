//! `loopcast adapt`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::options::{Common, count_in, selector};
use super::print;
use super::scenario::ScenarioFlags;
use crate::adapt::{Applications, Experiment, StepTable, Summary};
use crate::error::Result;
use crate::files::output::claim;
use crate::report::adapt::{self as report, Chapter, Series};
use crate::report::study::settings;

const STEPS: &str = "Time steps";
const AGENTS: &str = "Agents";

/// Let agents learn the schedule of a time-stepping application while it runs
#[derive(Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Examples:
  loopcast adapt --costs times.csv --workers 16 --steps 1000 --report report.html
  loopcast adapt --tasks 4096 --cost constant:value=1ms --workers 16 --latency 1ms --steps 600 \\
      --phase 'steps=100' --phase 'steps=50 availability=uniform:low=0.4,high=1'
  loopcast adapt shifting --agent default --agent sarsa:reward=time,policy=softmax"
)]
pub(super) struct Adapt {
    /// An application file, or the preset timesteps or shifting; flags override it
    #[arg(value_name = "FILE.toml|PRESET")]
    application: Option<PathBuf>,
    /// Run only the file's application with this number, from 1; repeatable
    #[arg(long, value_name = "NUMBER")]
    only: Vec<usize>,
    /// A technique to choose from, and to run as a fixed one; repeatable [default: the portfolio]
    #[arg(long, value_name = "NAME")]
    technique: Vec<String>,
    /// How often to repeat with other draws [default: 8, or fewer for a large job]
    #[arg(long, visible_alias = "samples", value_name = "K")]
    seeds: Option<String>,
    /// τ_user: a step is robust within this multiple of T_fastest [default: 1.5]
    #[arg(long, value_name = "T")]
    tolerance: Option<String>,
    /// The availability at which T_fastest is taken: full or mean [default: full]
    #[arg(long)]
    nominal: Option<String>,
    /// replayed tries every technique from the oracle's own clock; pooled takes the least of the
    /// fixed techniques' times, at half the work [default: replayed, or pooled for a large job]
    #[arg(long, value_name = "KIND")]
    oracle: Option<String>,
    /// Write a page with the time per step, the picks and the regret
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Write every loop of every step as a table
    #[arg(long, value_name = "FILE.parquet")]
    out: Option<PathBuf>,
    /// Replace those files if they are already there
    #[arg(long)]
    force: bool,

    /// The number of time steps
    #[arg(long, value_name = "K", help_heading = STEPS)]
    steps: Option<String>,
    /// What is drawn again for each step: none, costs, availability or both [default: none]
    #[arg(long, value_name = "WHAT", help_heading = STEPS)]
    redraw: Option<String>,
    /// A phase's length and what differs in it, as in 'steps=50 shape=rising'; with drift=true it
    /// turns gradually into the next. Repeatable; phases come round again
    #[arg(long, value_name = "KEYS", help_heading = STEPS)]
    phase: Vec<String>,
    /// One of several loops of a step, as in 'tasks=500 cost=exponential:mean=1ms'; repeatable
    #[arg(long = "loop", value_name = "KEYS", help_heading = STEPS)]
    loops: Vec<String>,
    /// Measured costs: a table with the columns step, loop (optional), task (optional) and a cost
    #[arg(long, value_name = "FILE", help_heading = STEPS)]
    step_costs: Option<String>,

    /// default, q-learning, sarsa, expected-sarsa, qv-learning or double-q-learning, with any
    /// settings, as in sarsa:policy=softmax,temperature=0.05; or auto4omp-random, auto4omp-exhaustive
    /// or auto4omp-expert; or observer, which also hears each chunk's time; repeatable [default: all
    /// but observer]
    #[arg(long, value_name = "NAME", help_heading = AGENTS)]
    agent: Vec<String>,
    /// per-loop for an agent to each loop, or shared for one to all [default: per-loop]
    #[arg(long, value_name = "HOW", help_heading = AGENTS)]
    sharing: Option<String>,
    /// Start the default agent from a selector's predictions: builtin, portable, or a folder that `train` wrote
    #[arg(long, value_name = "MODEL", help_heading = AGENTS)]
    prior_model: Option<PathBuf>,
    /// published, flexibility, time or mix [default: published]
    #[arg(long, help_heading = AGENTS)]
    reward: Option<String>,
    /// greedy, epsilon-greedy, softmax or explore-first [default: greedy]
    #[arg(long, help_heading = AGENTS)]
    policy: Option<String>,
    /// The learning rate [default: 0.15]
    #[arg(long, value_name = "RATE", help_heading = AGENTS)]
    alpha: Option<String>,
    /// The discount [default: 0.9]
    #[arg(long, value_name = "RATE", help_heading = AGENTS)]
    gamma: Option<String>,
    /// QV-learning's rate for the state's value [default: 0.15]
    #[arg(long, value_name = "RATE", help_heading = AGENTS)]
    beta: Option<String>,
    /// The share of random picks under epsilon-greedy [default: 0.1]
    #[arg(long, value_name = "RATE", help_heading = AGENTS)]
    epsilon: Option<String>,
    /// Try so many settings of each tabular agent on other seeds, and add the best
    #[arg(long, value_name = "TRIALS", help_heading = AGENTS, value_parser = count_in::<u32>(1..=1000))]
    search: Option<u32>,

    #[command(flatten)]
    scenario: ScenarioFlags,
}

impl Adapt {
    fn applications(&self) -> Result<Applications> {
        let file = self.application.as_ref().map(Applications::read).transpose()?;
        let mut all = file.unwrap_or_default().with_description(self.scenario.description()?);
        for (key, values) in [
            ("steps", self.steps.as_slice()),
            ("seeds", self.seeds.as_slice()),
            ("tolerance", self.tolerance.as_slice()),
            ("nominal", self.nominal.as_slice()),
            ("oracle", self.oracle.as_slice()),
            ("redraw", self.redraw.as_slice()),
            ("sharing", self.sharing.as_slice()),
            ("step_costs", self.step_costs.as_slice()),
            ("technique", &self.technique),
            ("agent", &self.agent),
        ] {
            all = if values.is_empty() { all } else { all.with_list(key, values)? };
        }
        for (key, value) in [
            ("reward", &self.reward),
            ("policy", &self.policy),
            ("alpha", &self.alpha),
            ("gamma", &self.gamma),
            ("beta", &self.beta),
            ("epsilon", &self.epsilon),
        ] {
            all = value.iter().try_fold(all, |all, value| all.with_agent_setting(key, value))?;
        }
        all = self.loops.iter().try_fold(all, |all, words| all.with_loop(words))?;
        all = self.phase.iter().try_fold(all, |all, words| all.with_phase(words))?;
        if let Some(model) = &self.prior_model {
            all = all.with_prior(selector(model)?);
        }
        Ok(all.only(&*self.only))
    }

    pub fn run(self, common: &Common) -> Result<()> {
        let mut experiments = self.applications()?.with_seed(common.seed).experiments()?;
        let mut notes: Vec<String> =
            experiments.iter().flat_map(|it| it.notes().to_vec()).collect();
        notes.dedup();
        print::notes(&notes);
        let [page, _] = claim([&self.report, &self.out], self.force)?;
        let mut table = self.out.map(|path| StepTable::create(path, self.force)).transpose()?;
        let mut engine = common.engine()?;

        let steps = |it: &Experiment| it.steps * u64::from(it.seeds);
        let passes = 1 + u64::from(self.search.is_some());
        let all = passes * experiments.iter().map(steps).sum::<u64>();
        let bar = OneBar(print::bar("stepping", all));
        let mut chapters = Vec::new();
        for experiment in &mut experiments {
            if let Some(trials) = self.search {
                experiment.search(trials, &mut engine, &bar)?;
            }
            let mut series = page.as_ref().map(|_| Series::new(experiment));
            let standings = experiment.run_with(&mut engine, &bar, |step| {
                series.iter_mut().for_each(|series| series.add(step));
                table.as_mut().map_or(Ok(()), |table| table.add(step))
            })?;
            chapters.push(Chapter::new(experiment, standings, series));
        }
        drop(bar);

        let answer = match &Vec::from_iter(chapters.iter().map(|it| &it.standings))[..] {
            [only] => json!(only),
            all => json!({"overview": Summary::of(all.iter().copied()), "applications": all}),
        };
        let (usage, text) = (engine.usage(), report::text(&chapters));
        table.map(StepTable::finish).transpose()?;
        if let Some(page) = page {
            page.commit_file(&report::page(chapters, settings).html())?;
        }
        let json = print::merged([print::usage(usage), answer]);
        print::result(common, json, || text + &assumed_line(&experiments))
    }
}

/// One bar for all the searches and runs, each of which moves it on from where it stands.
struct OneBar(indicatif::ProgressBar);

impl crate::Observer for OneBar {
    fn advance(&self, steps: u64) {
        self.0.inc(steps);
    }
}

fn settings(experiment: &Experiment) -> Vec<(String, String)> {
    let table = experiment.step_costs.clone().map(|name| ("step costs".to_owned(), name));
    table.into_iter().chain(settings::settings(&experiment.first)).collect()
}

fn assumed_line(experiments: &[Experiment]) -> String {
    let mut seen = std::collections::HashSet::new();
    let all = experiments.iter().flat_map(|it| settings::assumed_items(&it.first));
    match &all.filter(|it| seen.insert(it.clone())).collect::<Vec<_>>().join(", ")[..] {
        "" => String::new(),
        items if experiments.len() == 1 => format!("Assumed: {items}.\n"),
        items => format!("Assumed where not given: {items}.\n"),
    }
}

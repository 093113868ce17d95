//! `loopcast adapt`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use serde_json::{Value, json};

use super::options::{Common, count_in, selector};
use super::print;
use super::scenario::{self, ScenarioFlags};
use crate::adapt::experiment::{Contender, Prior, Step};
use crate::adapt::rows::Rows;
use crate::adapt::search::search;
use crate::adapt::sections::{Level, Section};
use crate::adapt::setup::{self, Setup};
use crate::adapt::standings::Standings;
use crate::agent::tuning::Tuning;
use crate::error::{Result, refuse};
use crate::files::ScenarioSource;
use crate::files::inputs::Files;
use crate::files::output::{claim, lines};
use crate::report::adapt::{self as report, Chapter, Overview};
use crate::scenario::random::Seed;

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
    /// settings, as in sarsa:policy=softmax,temperature=0.05; repeatable [default: all six]
    #[arg(long, value_name = "NAME", help_heading = AGENTS)]
    agent: Vec<String>,
    /// per-loop for an agent to each loop, or shared for one to all [default: per-loop]
    #[arg(long, value_name = "HOW", help_heading = AGENTS)]
    sharing: Option<String>,
    /// Start the default agent from a selector's predictions: builtin, or a folder that `train` wrote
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

fn prior(model: &Path) -> Result<Prior> {
    let selector = selector(model)?;
    Ok(Arc::new(move |scenario, techniques| {
        let predictions = selector.predict(scenario);
        let tau = |&technique| match predictions.iter().find(|it| it.technique == technique) {
            Some(prediction) => Ok(prediction.tau),
            None => refuse!(
                "--prior-model: the model does not know {technique}; name techniques that it knows"
            ),
        };
        techniques.iter().map(tau).collect()
    }))
}

impl Adapt {
    fn flags(&self) -> Result<Section> {
        let mut flags = Section::from_description(self.scenario.description()?);
        for (key, text) in [
            ("steps", &self.steps),
            ("seeds", &self.seeds),
            ("tolerance", &self.tolerance),
            ("nominal", &self.nominal),
            ("oracle", &self.oracle),
            ("redraw", &self.redraw),
            ("sharing", &self.sharing),
            ("step_costs", &self.step_costs),
        ] {
            flags.set_flag(key, &format!("--{}", key.replace('_', "-")), text.clone());
        }
        flags.set_flag("techniques", "--technique", self.technique.clone());
        flags.set_flag("agents", "--agent", self.agent.clone());
        let sections = |flag, texts: &[String], level| {
            let all = texts.iter().map(|text| Section::from_words(flag, text, level));
            all.collect::<Result<Vec<_>>>().map(Arc::new)
        };
        flags.loops = sections("--loop", &self.loops, Level::Loop)?;
        flags.phases = sections("--phase", &self.phase, Level::Phase)?;
        Ok(flags)
    }

    fn tuning(&self) -> Result<Tuning> {
        let mut tuning = Tuning::default();
        for (key, text) in [
            ("reward", &self.reward),
            ("policy", &self.policy),
            ("alpha", &self.alpha),
            ("gamma", &self.gamma),
            ("beta", &self.beta),
            ("epsilon", &self.epsilon),
        ] {
            if let Some(text) = text {
                tuning.set(key, text).map_err(|error| error.at(format_args!("--{key}")))?;
            }
        }
        Ok(tuning)
    }

    /// Everything is checked before anything runs.
    fn setups(&self, seed: Seed) -> Result<Vec<Setup>> {
        let file = self.application.as_deref().map(Section::load).transpose()?.unwrap_or_default();
        let (tuning, sections) = (self.tuning()?, setup::applications(&file, &self.flags()?)?);
        if let Some(number) = self.only.iter().find(|it| !(1..=sections.len()).contains(it)) {
            refuse!("--only: there is no application {number}; give 1 to {}", sections.len());
        }
        let prior = self.prior_model.as_deref().map(prior).transpose()?;
        let (mut files, mut setups) = (Files::default(), Vec::new());
        for (number, section) in (1..).zip(sections) {
            if self.only.is_empty() || self.only.contains(&number) {
                let mut setup = Setup::new(section, number, seed, tuning, &mut files)?;
                if prior.is_some() && setup.experiment.agents.iter().all(|it| it.tuning.is_some()) {
                    refuse!(
                        "--prior-model: only the default agent takes a prior; add --agent default"
                    );
                }
                setup.experiment.prior.clone_from(&prior);
                setups.push(setup);
            }
        }
        files.notes.dedup();
        print::notes(&files.notes);
        Ok(setups)
    }

    pub fn run(self, common: &Common) -> Result<()> {
        let setups = self.setups(Seed(common.seed))?;
        let [page, out] = claim([&self.report, &self.out], self.force)?;
        let mut rows = out.map(Rows::new).transpose()?;
        let mut engine = common.engine()?;
        let steps: u64 =
            setups.iter().map(|it| it.experiment.steps * u64::from(it.experiment.seeds)).sum();
        let bar = print::bar("stepping", steps << u32::from(self.search.is_some()));
        let count = |step: &Step| bar.inc((step.contender == Contender::Agent(0)).into());

        let (mut chapters, mut answers, mut overview) =
            (Vec::new(), Vec::new(), Overview::default());
        let mut assumed = Vec::new();
        for Setup { mut experiment, first: (description, recipe), step_costs } in setups {
            if let Some(trials) = self.search {
                let tuned = search(&experiment, trials, &mut engine, &mut |step| {
                    count(step);
                    Ok(())
                })?;
                experiment.agents.extend(tuned);
            }
            let ledger = experiment.run(&mut engine, &mut |step| {
                count(step);
                rows.as_mut().map_or(Ok(()), |rows| rows.add(&experiment, step))
            })?;
            let (standings, described) =
                (Standings::new(&experiment, &ledger), ScenarioSource::new(description, recipe));
            let table = step_costs.map(|name| ("step costs".to_owned(), name));
            let settings = table.into_iter().chain(scenario::settings(&described)).collect();
            let mut chapter = Chapter::new(&experiment, &standings, settings);
            if page.is_some() {
                chapter.illustrate(&experiment, &standings, &ledger);
            }
            overview.add(&experiment, &standings);
            chapters.push(chapter);
            let further: Vec<_> =
                scenario::assumed_items(&described).filter(|it| !assumed.contains(it)).collect();
            assumed.extend(further);
            let about = json!({
                "name": experiment.name,
                "steps": experiment.steps,
                "loops": experiment.application.loops.len(),
                "seeds": experiment.seeds,
                "tolerance": experiment.tolerance,
                "nominal": experiment.nominal,
                "oracle_kind": experiment.oracle,
                "assumed": described.assumed(),
            });
            answers.push(print::merged([about, json!(standings)]));
        }
        drop(bar);

        rows.map(Rows::commit).transpose()?;
        if let Some(page) = page {
            page.commit_file(report::render(&overview, &chapters).as_bytes())?;
        }
        let answer = match <[Value; 1]>::try_from(answers) {
            Ok([only]) => only,
            Err(all) => json!({"overview": overview.summaries(), "applications": all}),
        };
        let json = print::merged([
            json!({"backend": engine.usage().backend()}),
            json!(engine.usage()),
            answer,
        ]);
        print::result(common, json, || text(&overview, &chapters, &assumed))
    }
}

fn text(overview: &Overview, chapters: &[Chapter], assumed: &[String]) -> String {
    let table = |it: &crate::report::document::Table| print::table(&it.headings, it.rows.clone());
    let result = match chapters {
        [only] => format!("{}\n{}\n{}.\n", lines(&only.findings), table(&only.table), only.summary),
        _ => format!(
            "{}\n{}\nRun one with --only NUMBER for its full table, or write them all with --report.\n",
            table(&overview.by_agent()),
            table(&overview.by_application())
        ),
    };
    match (assumed, chapters) {
        ([], _) => result,
        (_, [_]) => format!("{result}Assumed: {}.\n", assumed.join(", ")),
        _ => format!("{result}Assumed where not given: {}.\n", assumed.join(", ")),
    }
}

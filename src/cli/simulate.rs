//! `loopcast simulate`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::options::{Common, count_in, named, tolerance};
use super::print;
use super::scenario::{self, ScenarioFlags};
use crate::engine::{Engine, Run};
use crate::error::{Result, refuse};
use crate::files::ScenarioSource;
use crate::files::output::{claim, lines};
use crate::report::verdict::Verdict;
use crate::report::words::count;
use crate::report::{page, perfetto};
use crate::scenario::random::Seed;
use crate::study::advice::{Advice, Current, advise};
use crate::study::draws::Draws;
use crate::study::notices::notices;
use crate::study::ranking::{Nominal, Question, Ranking, rank};
use crate::study::timeline::Timeline;
use crate::technique::{Technique, or_portfolio};

/// Rank scheduling techniques for one loop, and advise an OMP_SCHEDULE
#[derive(Args)]
#[command(after_help = "Examples:
  loopcast simulate --costs times.csv --workers 64 --report report.html
  loopcast simulate --tasks 1e5 --cost gamma:mean=1ms,cv=2 --speed 8x2Gf,16x1Gf \\
      --availability uniform:low=0.5,high=1,every=0.1")]
pub(super) struct Simulate {
    /// A technique to compare, such as GSS or SS,25; repeatable [default: the portfolio]
    #[arg(long, value_name = "NAME", value_parser = Technique::in_runtimes)]
    technique: Vec<[Technique; 2]>,
    /// The OMP_SCHEDULE that the loop has now, to hear what a change would save
    #[arg(long, value_name = "SCHEDULE", value_parser = schedule)]
    current: Option<(String, [Technique; 2])>,
    /// Show every technique, and not only the leading and the usual ones
    #[arg(long)]
    all: bool,
    /// How often to draw whatever is random [default: 32]
    #[arg(long, value_name = "K", value_parser = count_in::<u32>(1..=1 << 23))]
    samples: Option<u32>,
    /// A technique is robust when its τ is below this
    #[arg(long, value_name = "T", default_value = "1.5", value_parser = tolerance)]
    tolerance: f64,
    /// The availability that the flexibility measures compare with [default: full]
    #[arg(long, value_enum, ignore_case = true)]
    nominal: Option<Nominal>,
    /// Search OpenMP's chunk sizes even though techniques are named
    #[arg(long)]
    search: bool,
    /// Also give the first draw's chunk sizes
    #[arg(long)]
    chunks: bool,
    /// Write a page with the ranking and pictures of the runs
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Write the first-ranked technique's first draw as a timeline for Perfetto
    #[arg(long, value_name = "FILE.json")]
    trace: Option<PathBuf>,
    /// Write the tasks' indices, from 0, with the longest task first
    #[arg(long, value_name = "FILE")]
    order_out: Option<PathBuf>,
    /// Replace those files if they are already there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    scenario: ScenarioFlags,
}

fn schedule(text: &str) -> Result<(String, [Technique; 2])> {
    Ok((text.replace(char::is_whitespace, ""), Technique::in_runtimes(text)?))
}

impl Simulate {
    pub fn run(self, common: &Common) -> Result<()> {
        let described = self.scenario.load()?;
        let draws = Draws::new(described.recipe.clone(), Seed(common.seed), self.samples);
        let [report_out, trace_out, order_out] =
            claim([&self.report, &self.trace, &self.order_out], self.force)?;
        let order = order_out.map(|out| match draws.recipe.costs.longest_first_order() {
            Some(order) => Ok((out, order)),
            None => {
                refuse!("--order-out needs measured costs in their own order; give --costs FILE")
            }
        });
        let order = order.transpose()?;

        let mut engine = common.engine()?;
        let search = self.search || self.technique.is_empty() || self.current.is_some();
        // One draw out of many possible ones says nothing of flexibility, so its runs are spared.
        let sampled = draws.count > 1 || !draws.recipe.is_random();
        let question = Question {
            techniques: &or_portfolio(named(&self.technique)),
            tolerance: self.tolerance,
            nominal: self.nominal.or(sampled.then_some(Nominal::Full)),
            with_sizes: self.chunks,
        };
        let bar = print::bar("simulating", draws.count.into());
        let ranking = rank(&mut engine, &draws, &question, move || bar.inc(1))?;
        let advice = advise(&mut engine, &draws, &ranking, search)?;
        let first = draws.scenario(0)?;
        let current =
            self.current.map(|it| Current::of(&mut engine, &draws, &advice, it)).transpose()?;
        let (notices, size) =
            (notices(&ranking, &draws.recipe, &first), (first.tasks(), first.workers()));
        let verdict = Verdict::new(&ranking, &advice, current.as_ref(), &notices, size);

        if let Some(out) = trace_out {
            let best = &ranking.results[0];
            out.commit_file(&perfetto::trace(&mut engine, &first, best.technique, &best.first)?)?;
        }
        if let Some(out) = report_out {
            let timelines = timelines(&mut engine, &draws, &ranking, &advice)?;
            let scenario = (&summary(&draws)[..], &scenario::settings(&described)[..], size);
            out.commit_file(page::render(scenario, &verdict, &ranking, &timelines).as_bytes())?;
        }
        if let Some((out, order)) = order {
            out.commit_file(lines(order).as_bytes())?;
        }
        let json = Answer {
            backend: engine.usage().backend(),
            usage: engine.usage(),
            scenario: json!({"tasks": first.tasks(), "workers": first.workers(), "samples": draws.count, "assumed": described.assumed()}),
            advice: &advice,
            current: current.as_ref(),
            notices: &notices,
            notes: &described
                .notes()
                .iter()
                .map(|it| super::flags::with_flags(it))
                .collect::<Vec<_>>(),
            ranking: &ranking,
        };
        let shows_all = self.all || !self.technique.is_empty();
        print::result(common, json, || text(&draws, &described, &verdict, &ranking, shows_all))
    }
}

/// A struct and not a JSON value, which would take ten times the memory for long lists of sizes.
#[derive(serde::Serialize)]
struct Answer<'a> {
    backend: &'a str,
    #[serde(flatten)]
    usage: crate::Usage,
    #[serde(flatten)]
    scenario: serde_json::Value,
    advice: &'a Advice,
    #[serde(skip_serializing_if = "Option::is_none")]
    current: Option<&'a Current>,
    notices: &'a [crate::study::notices::Notice],
    notes: &'a [String],
    #[serde(flatten)]
    ranking: &'a Ranking,
}

fn summary(draws: &Draws) -> String {
    let counted = |number: u32, noun: &str| {
        format!("{} {noun}{}", count(number.into()), if number == 1 { "" } else { "s" })
    };
    let (tasks, workers) = (draws.recipe.costs.tasks(), draws.recipe.machine.workers());
    format!(
        "{} on {}, {}",
        counted(tasks, "task"),
        counted(workers, "worker"),
        counted(draws.count, "draw")
    )
}

/// The runs worth a picture: the best, libgomp's best, and STATIC, which most loops start from.
fn timelines(
    engine: &mut Engine,
    draws: &Draws,
    ranking: &Ranking,
    advice: &Advice,
) -> Result<Vec<(&'static str, Timeline)>> {
    let usual = ranking.results.iter().map(|it| it.technique).find(|it| it.to_string() == "STATIC");
    let wanted = [
        ("the best", Some(advice.best.technique)),
        ("libgomp's best", advice.libgomp.as_ref().map(|it| it.pick.technique)),
        ("OpenMP's usual default", usual),
    ];
    let (scenario, mut timelines) = (draws.scenario(0)?, Vec::<(_, Timeline)>::new());
    for (why, technique) in wanted {
        if let Some(technique) =
            technique.filter(|&it| timelines.iter().all(|shown| shown.1.technique != it))
        {
            let outcome = engine.run(&[Run::new(&scenario, technique)])?.remove(0);
            timelines.push((why, Timeline::of(engine, &scenario, technique, &outcome)?));
        }
    }
    Ok(timelines)
}

fn text(
    draws: &Draws,
    described: &ScenarioSource,
    verdict: &Verdict,
    ranking: &Ranking,
    shows_all: bool,
) -> String {
    let mut text = lines(&verdict.answer) + "\n";
    if !verdict.schedules.rows.is_empty() {
        text += &(print::table(&verdict.schedules.headings, verdict.schedules.rows.clone()) + "\n");
    }
    text += &lines(&verdict.findings);
    let table = if shows_all { &verdict.ranking } else { &verdict.short_ranking };
    text += &format!("\n{}", print::table(&table.headings, table.rows.clone()));
    text += &match ranking.results.len() - table.rows.len() {
        0 => "\n".to_owned(),
        more => format!("--all shows {more} more.\n\n"),
    };
    for (technique, sizes) in
        ranking.results.iter().filter_map(|it| Some((it.technique, it.sizes.as_ref()?)))
    {
        text += &format!("Sizes of {technique}: {}\n", lines(sizes).trim_end().replace('\n', " "));
    }
    text + &summary(draws) + ".\n" + &scenario::assumed_line(&described)
}

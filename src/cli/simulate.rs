//! `loopcast simulate`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::flags::with_flags;
use super::options::{Common, count_in, named};
use super::print;
use super::scenario::ScenarioFlags;
use crate::error::{Result, refuse};
use crate::files::Description;
use crate::files::output::{claim, lines};
use crate::report::study::perfetto;
use crate::report::study::settings;
use crate::report::study::sizes::Comparison;
use crate::report::study::verdict::Verdict;
use crate::scenario::numbers::{number, tolerance};
use crate::scenario::units::seconds;
use crate::study::{Nominal, Sizing, Study, Weights};
use crate::technique::Catalog;

/// Rank scheduling techniques for one loop, and advise an OMP_SCHEDULE
#[derive(Args)]
#[command(after_help = "Examples:
  loopcast simulate --costs times.csv --workers 64 --report report.html
  loopcast simulate --tasks 1e5 --cost gamma:mean=1ms,cv=2 --speed 8x2Gf,16x1Gf \\
      --availability uniform:low=0.5,high=1,every=0.1
  loopcast simulate --costs times.csv --workers 64 --fail 4 --resilience
  loopcast simulate --costs times.csv --workers 2..128 --deadline 2s --power busy=10W,idle=2W")]
pub(super) struct Simulate {
    /// A technique to compare, such as GSS, SS,25, TAP:alpha=2 or all; repeatable [default: the
    /// portfolio, and those that are defined]
    #[arg(long, value_name = "NAME")]
    technique: Vec<String>,
    /// The OMP_SCHEDULE that the loop has now, to hear what a change would save
    #[arg(long, value_name = "SCHEDULE", value_parser = schedule)]
    current: Option<String>,
    /// Show every technique or number of workers, and not only the leading and the usual ones
    #[arg(long)]
    all: bool,
    /// How often to draw whatever is random [default: 32, or 100 with --resilience]
    #[arg(long, value_name = "K", value_parser = count_in::<u32>(1..=1 << 23))]
    samples: Option<u32>,
    /// A technique is robust when its τ is below this
    #[arg(long, value_name = "T", default_value = "1.5", value_parser = tolerance)]
    tolerance: f64,
    /// The availability that the flexibility measures compare with [default: full]
    #[arg(long, value_enum, ignore_case = true)]
    nominal: Option<Nominal>,
    /// Find the most workers that may fail while each technique stays robust in 95% of the draws
    #[arg(long)]
    resilience: bool,
    /// Pick the cheapest number of workers and technique that end by this time
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    deadline: Option<f64>,
    /// The share of the draws that must meet the deadline, such as 0.99 or 99% [default: 95%]
    #[arg(long, value_name = "SHARE", requires = "deadline", value_parser = share)]
    chance: Option<f64>,
    /// Give each number of workers one utility, from weights such as time=2,cost=1,energy=1
    #[arg(long, value_name = "WEIGHTS")]
    weights: Option<Weights>,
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

fn schedule(text: &str) -> Result<String> {
    Catalog::shared().in_runtimes(text).map(|_| text.to_owned())
}

fn share(text: &str) -> Result<f64> {
    text.strip_suffix('%').map_or_else(|| number(text), |percent| Ok(number(percent)? / 100.0))
}

/// A struct and not a JSON value, which would take ten times the memory for long lists of sizes.
#[derive(serde::Serialize)]
struct Answer<'a> {
    #[serde(flatten)]
    about: serde_json::Value,
    #[serde(flatten)]
    verdict: &'a Verdict<'a>,
}

impl Simulate {
    /// The question about numbers of workers, if the flags ask one.
    fn sizing(&self, description: &Description) -> Result<Option<Sizing>> {
        let several =
            |text: &str| (text.contains(',') || text.contains("..")).then(|| text.parse());
        let sizing = description.value("workers", |text| several(text).transpose())?.flatten();
        if sizing.is_none() && self.deadline.is_none() && self.weights.is_none() {
            return Ok(None);
        }
        let of_one_size = [
            ("current", self.current.is_some()),
            ("resilience", self.resilience),
            ("chunks", self.chunks),
            ("trace", self.trace.is_some()),
            ("order-out", self.order_out.is_some()),
        ];
        if let Some((flag, _)) = of_one_size.iter().find(|it| it.1) {
            refuse!(
                "--{flag} is for one number of workers, with no --deadline or --weights; run it apart"
            );
        }
        let sizing: Sizing = sizing.unwrap_or_default();
        let chance = self.chance.unwrap_or(sizing.chance);
        Ok(Some(Sizing { deadline_s: self.deadline, chance, weights: self.weights, ..sizing }))
    }

    fn compare_sizes(
        &self,
        study: &Study,
        sizing: &Sizing,
        given_workers: Option<String>,
        common: &Common,
    ) -> Result<()> {
        let ([report_out], source) = (claim([&self.report], self.force)?, &study.source);
        let engine = &mut common.engine()?;
        let answer = &study.size(engine, sizing, &print::progress())?;
        let comparison = Comparison { study, sizing, answer };
        if let Some(out) = report_out {
            let mut settings = settings::settings(source);
            let workers = settings.iter_mut().find(|it| it.0 == "workers");
            workers.zip(given_workers).into_iter().for_each(|(it, given)| it.1 = given);
            out.commit_file(&comparison.document(true, settings).html())?;
        }
        let notes = Vec::from_iter(source.notes().iter().map(|it| with_flags(it)));
        let about = json!({"tasks": source.size().0, "samples": study.draws(), "assumed": source.assumed(), "notes": notes});
        print::result(
            common,
            print::merged([print::usage(engine.usage()), about, json!(answer)]),
            || {
                comparison.document(self.all, Vec::new()).text()
                    + "\n"
                    + &settings::assumed_line(source)
            },
        )
    }

    pub fn run(self, common: &Common) -> Result<()> {
        let mut description = self.scenario.description()?;
        let sizing = self.sizing(&description)?;
        let given_workers = description.text("workers").map(str::to_owned);
        if let Some(most) = sizing.as_ref().and_then(|it| it.workers.last()) {
            description = description.with("workers", most)?;
        }
        let mut study = Study::new(description.load()?, common.seed);
        print::notes(study.source.notes());
        study.techniques = named(&study.source.description.catalog()?, &self.technique)?;
        study.samples = self.samples.unwrap_or(if self.resilience { 100 } else { study.samples });
        study.tolerance = Some(self.tolerance);
        study.nominal = self.nominal;
        study.search = self.search || self.technique.is_empty() || self.current.is_some();
        study.with_sizes = self.chunks;
        study.with_resilience = self.resilience;
        if let Some(sizing) = sizing {
            return self.compare_sizes(&study, &sizing, given_workers, common);
        }
        let (study, source) = (&study, &study.source);
        let [report_out, trace_out, order_out] =
            claim([&self.report, &self.trace, &self.order_out], self.force)?;
        let order = order_out.as_ref().and_then(|_| source.longest_first_order());
        if order_out.is_some() && order.is_none() {
            refuse!("--order-out needs measured costs in their own order; give --costs FILE");
        }

        let engine = &mut common.engine()?;
        let ranking = study.rank(engine, &print::progress())?;
        let advice = study.advise(engine, &ranking)?;
        let current = self.current.map(|it| study.compare(engine, &advice, &it)).transpose()?;
        let notices = study.notices(&ranking)?;
        let notes = source.notes().iter().map(|it| with_flags(it)).collect();
        let verdict = &Verdict { study, advice, current, notices, notes, ranking };

        if let Some(out) = trace_out {
            out.commit_file(&perfetto::trace(engine, study, &verdict.ranking.results[0])?)?;
        }
        if let Some(out) = report_out {
            out.commit_file(&verdict.page(engine, settings::settings(source))?.html())?;
        }
        if let Some((out, order)) = order_out.zip(order) {
            out.commit_file(lines(order).as_bytes())?;
        }
        let ((tasks, workers), assumed) = (source.size(), source.assumed());
        let scenario = json!({"tasks": tasks, "workers": workers, "samples": study.draws(), "assumed": assumed});
        let about = print::merged([print::usage(engine.usage()), scenario]);
        print::result(common, Answer { about, verdict }, || {
            verdict.text(self.all || !self.technique.is_empty()) + &settings::assumed_line(source)
        })
    }
}

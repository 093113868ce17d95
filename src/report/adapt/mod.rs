//! Experiments on time-stepping applications in sentences and tables, and as one HTML page.

mod figures;
mod overview;

use askama::Template;

pub(crate) use self::overview::Overview;
use super::chart::{Chart, WIDTH};
use super::document::Table;
use super::words::{count, percent, round_figure, time};
use crate::adapt::experiment::{Experiment, Oracle};
use crate::adapt::ledger::Ledger;
use crate::adapt::standings::{Standing, Standings};
use crate::study::ranking::Nominal;

/// All that is said of one application.
pub(crate) struct Chapter {
    name: String,
    pub summary: String,
    /// The first loop in the first step: what the user gave, and then what was assumed.
    settings: Vec<(String, String)>,
    pub findings: Vec<String>,
    pub table: Table,
    charts: Vec<Chart>,
}

#[derive(Template)]
#[template(path = "adapt.html")]
struct Page<'a> {
    title: String,
    /// None for a single application.
    overviews: Vec<Table>,
    chapters: &'a [Chapter],
}

fn signed(share: f64) -> String {
    format!("{:+.2}%", 100.0 * share)
}

fn gap_closed(share: Option<f64>) -> String {
    match share {
        Some(share @ -1.0..) => format!("{:.0}%", 100.0 * share),
        Some(_) => "<-100%".to_owned(),
        None => String::new(),
    }
}

fn row(experiment: &Experiment, it: &Standing) -> Vec<String> {
    let reach = |interval: Option<[f64; 2]>| interval.map(|[low, high]| (high - low) / 2.0);
    let favourite =
        it.picks.iter().rev().max_by(|a, b| a.1.total_cmp(b.1)).filter(|_| it.technique.is_none());
    vec![
        experiment.name_of(it.contender),
        time(it.total),
        reach(it.total_interval).map_or(String::new(), |reach| percent(reach / it.total)),
        signed(it.over_best_fixed),
        reach(it.over_best_fixed_interval)
            .map_or(String::new(), |reach| format!("{:.2}%", 100.0 * reach)),
        signed(it.over_oracle),
        it.flexibility.map_or(String::new(), |it| time(it.flexibility_radius)),
        it.flexibility.map_or(String::new(), |it| time(it.modified_flexibility)),
        favourite.map_or(String::new(), |(technique, share)| {
            format!("{technique} {:.0}%", 100.0 * share)
        }),
    ]
}

fn findings(experiment: &Experiment, standings: &Standings) -> Vec<String> {
    let Standings { best_fixed, oracle, agents, fixed } = standings;
    let (best, leader) = (&fixed[0], &agents[0]);
    // With several loops, a share is a different size in each.
    let best_fixed = match &experiment.application.loops[..] {
        [only] => best_fixed.sized(only.costs.first().tasks(), experiment.application.workers()),
        _ => *best_fixed,
    };
    let way = |share: f64| {
        format!("{} {}", percent(share.abs()), if share < 0.0 { "less" } else { "more" })
    };
    let robust =
        fixed.iter().filter(|it| it.flexibility.is_some_and(|it| it.modified_flexibility >= 0.0));
    vec![
        format!(
            "The best agent is {}, with {}: {} than {best_fixed}, the best fixed technique in hindsight.",
            experiment.name_of(leader.contender),
            time(leader.total),
            way(leader.over_best_fixed)
        ),
        format!(
            "An oracle that knows each step's fastest technique takes {} than {best_fixed}{}.",
            way(oracle.total / best.total - 1.0),
            leader.gap_closed.filter(|&it| it > 0.0).map_or(String::new(), |share| format!(
                ", and that agent closes {} of the gap",
                gap_closed(Some(share))
            ))
        ),
        format!(
            "Robust fixed techniques: {} of {}, at a tolerance of {} and {} availability.",
            robust.count(),
            fixed.len(),
            round_figure(experiment.tolerance),
            if experiment.nominal == Nominal::Full { "full" } else { "mean" }
        ),
    ]
}

impl Chapter {
    pub fn new(
        experiment: &Experiment,
        standings: &Standings,
        settings: Vec<(String, String)>,
    ) -> Self {
        let counted = |number: u64, noun: &str| {
            format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
        };
        let headings = [
            "<contender",
            "total",
            "±",
            "over best fixed",
            "±",
            "over oracle",
            "radius",
            "mod. flex.",
            "<picked most",
        ];
        let all = standings.agents.iter().chain([&standings.oracle]).chain(&standings.fixed);
        Self {
            name: experiment.name.clone(),
            summary: format!(
                "{} of {} on {}, {}{}",
                counted(experiment.steps, "step"),
                counted(experiment.application.loops.len() as u64, "loop"),
                counted(experiment.application.workers().into(), "worker"),
                counted(experiment.seeds.into(), "seed"),
                if experiment.oracle == Oracle::Pooled { ", pooled oracle" } else { "" }
            ),
            settings,
            findings: findings(experiment, standings),
            table: Table {
                headings: headings.map(str::to_owned).to_vec(),
                rows: all.map(|it| row(experiment, it)).collect(),
            },
            charts: Vec::new(),
        }
    }

    pub fn illustrate(&mut self, experiment: &Experiment, standings: &Standings, ledger: &Ledger) {
        let figures = figures::Figures::new(experiment, standings, ledger);
        self.charts = vec![figures.time_per_step(), figures.regret(), figures.picks()];
    }
}

pub(crate) fn render(overview: &Overview, chapters: &[Chapter]) -> String {
    let (title, overviews) = match chapters {
        [only] => (only.summary.clone(), Vec::new()),
        all => (
            format!("{} time-stepping applications", all.len()),
            vec![overview.by_agent(), overview.by_application()],
        ),
    };
    Page { title, overviews, chapters }.to_string()
}

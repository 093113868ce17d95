//! Experiments on time-stepping applications in sentences and tables, and as one HTML page.

mod figures;

pub(crate) use self::figures::Series;
use super::chart::Chart;
use super::document::{Block, Document, Table};
use super::words::{count, percent, round_figure, time};
use crate::adapt::{Experiment, Oracle, Standing, Standings, Summary};
use crate::files::output::lines;
use crate::study::Nominal;

/// One application's part of the report.
pub(crate) struct Chapter<'a> {
    experiment: &'a Experiment,
    pub standings: Standings,
    charts: Vec<Chart>,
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

impl<'a> Chapter<'a> {
    /// It has charts if it is given the series.
    pub fn new(experiment: &'a Experiment, standings: Standings, series: Option<Series>) -> Self {
        let charts = series.map_or(Vec::new(), |series| series.charts(&standings));
        Self { experiment, standings, charts }
    }

    fn summary(&self) -> String {
        let counted = |number: u64, noun: &str| {
            format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
        };
        format!(
            "{} of {} on {}, {}{}",
            counted(self.standings.steps, "step"),
            counted(self.standings.loops as u64, "loop"),
            counted(self.experiment.application.workers().into(), "worker"),
            counted(self.standings.seeds.into(), "seed"),
            if self.standings.oracle_kind == Oracle::Pooled { ", pooled oracle" } else { "" }
        )
    }

    fn findings(&self) -> Vec<String> {
        let Standings { best_fixed, oracle, agents, fixed, tolerance, nominal, .. } =
            &self.standings;
        let (application, leader) = (&self.experiment.application, &agents[0]);
        // A chunk size that is a share of the loop is another number for each length.
        let best_fixed = match Vec::from_iter(application.loops.iter().map(|it| it.lengths()))[..] {
            [(fewest, most)] if fewest == most => best_fixed.sized(most, application.workers()),
            _ => *best_fixed,
        };
        let way = |share: f64| {
            format!("{} {}", percent(share.abs()), if share < 0.0 { "less" } else { "more" })
        };
        let closes = match leader.gap_closed.filter(|&it| it > 0.0) {
            None => String::new(),
            share => format!(", and that agent closes {} of the gap", gap_closed(share)),
        };
        vec![
            format!(
                "The best agent is {}, with {}: {} than {best_fixed}, the best fixed technique in hindsight.",
                leader.name,
                time(leader.total),
                way(leader.over_best_fixed)
            ),
            format!(
                "An oracle that knows each step's fastest technique takes {} than {best_fixed}{closes}.",
                way(oracle.over_best_fixed)
            ),
            format!(
                "Robust fixed techniques: {} of {}, at a tolerance of {} and {} availability.",
                fixed.iter().filter(|it| it.flexibility.modified_flexibility >= 0.0).count(),
                fixed.len(),
                round_figure(*tolerance),
                if *nominal == Nominal::Full { "full" } else { "mean" }
            ),
        ]
    }

    fn table(&self) -> Table {
        let half = |interval: Option<[f64; 2]>| interval.map(|[low, high]| (high - low) / 2.0);
        let row = |it: &Standing| {
            let most = it.picks.iter().rev().max_by(|a, b| a.1.total_cmp(b.1));
            let most = most.filter(|_| it.technique.is_none());
            let over_best_fixed = half(it.over_best_fixed_interval);
            vec![
                it.name.clone(),
                time(it.total),
                half(it.total_interval).map_or(String::new(), |half| percent(half / it.total)),
                signed(it.over_best_fixed),
                over_best_fixed.map_or(String::new(), |half| format!("{:.2}%", 100.0 * half)),
                signed(it.over_oracle),
                time(it.flexibility.flexibility_radius),
                time(it.flexibility.modified_flexibility),
                most.map_or(String::new(), |(pick, share)| format!("{pick} {:.0}%", 100.0 * share)),
            ]
        };
        let Standings { oracle, agents, fixed, .. } = &self.standings;
        let headings =
            "<contender|total|±|over best fixed|±|over oracle|radius|mod. flex.|<picked most";
        table(headings, agents.iter().chain([oracle]).chain(fixed).map(row))
    }
}

fn table(headings: &str, rows: impl Iterator<Item = Vec<String>>) -> Table {
    Table::of(&Vec::from_iter(headings.split('|')), rows)
}

fn by_agent(chapters: &[Chapter]) -> Table {
    let row = |it: Summary| {
        let [mean, worst] = [it.mean_over_best_fixed, it.worst_over_best_fixed].map(signed);
        let wins = format!("{} of {}", it.wins, it.applications);
        vec![it.agent, mean, worst, wins, gap_closed(it.mean_gap_closed)]
    };
    let summaries = Summary::of(chapters.iter().map(|it| &it.standings));
    table(
        "<agent|over best fixed: mean|worst|beats it|mean gap closed",
        summaries.into_iter().map(row),
    )
}

fn by_application(chapters: &[Chapter]) -> Table {
    let row = |Standings { name, agents, fixed, .. }: &Standings| {
        let agent = agents.iter().find(|it| it.name == "default").unwrap_or(&agents[0]);
        vec![
            name.clone(),
            fixed[0].name.clone(),
            time(fixed[0].total),
            signed(fixed[0].over_oracle),
            agent.name.clone(),
            signed(agent.over_best_fixed),
            gap_closed(agent.gap_closed),
        ]
    };
    let headings = "<application|<best fixed|total|over oracle|<agent|over best fixed|gap closed";
    table(headings, chapters.iter().map(|it| row(&it.standings)))
}

/// One application in full, or an overview of several.
pub(crate) fn text(chapters: &[Chapter]) -> String {
    match chapters {
        [only] => format!("{}\n{}\n{}.\n", lines(only.findings()), only.table(), only.summary()),
        _ => format!(
            "{}\n{}\nRun one with --only NUMBER for its full table, or write them all with --report.\n",
            by_agent(chapters),
            by_application(chapters)
        ),
    }
}

/// `settings` describes an experiment's first loop in its first step.
pub(crate) fn page(
    chapters: Vec<Chapter>,
    settings: impl Fn(&Experiment) -> Vec<(String, String)>,
) -> Document {
    let (is_alone, title) = match &chapters[..] {
        [only] => (true, only.summary()),
        all => (false, format!("{} time-stepping applications", all.len())),
    };
    let mut page = Document::new(title);
    if !is_alone {
        page.push(Block::Table(by_agent(&chapters)));
        page.push(Block::Table(by_application(&chapters)));
    }
    for mut chapter in chapters {
        if !is_alone {
            page.heading(&chapter.standings.name);
            page.hint(chapter.summary() + ".");
        }
        let opening = "The first loop in the first step has".to_owned();
        page.push(Block::Settings(opening, settings(chapter.experiment)));
        page.push(Block::List(chapter.findings()));
        chapter.charts.drain(..).for_each(|chart| page.wide(chart));
        page.push(Block::Fold("Every agent and technique".to_owned(), is_alone));
        page.push(Block::Table(chapter.table()));
        page.hint(
            "± is half of a 95% interval over the seeds. The radius is the most by which a step exceeds \
             T_fastest. The modified flexibility is the least that a step leaves of tolerance × T_fastest.",
        );
        page.push(Block::FoldEnd);
    }
    page
}

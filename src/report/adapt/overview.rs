//! Several applications side by side.

use serde::Serialize;

use super::{gap_closed, signed};
use crate::adapt::experiment::Experiment;
use crate::adapt::standings::{Standing, Standings, mean};
use crate::report::document::Table;
use crate::report::words::time;

/// An agent over all the applications that it ran on.
#[derive(Serialize)]
pub(crate) struct Summary {
    agent: String,
    applications: usize,
    /// Those in which it beats every fixed technique.
    wins: usize,
    mean_over_best_fixed: f64,
    worst_over_best_fixed: f64,
    mean_gap_closed: Option<f64>,
}

struct Scores {
    agent: String,
    over_best_fixed: Vec<f64>,
    gaps_closed: Vec<f64>,
}

#[derive(Default)]
pub(crate) struct Overview {
    scores: Vec<Scores>,
    rows: Vec<Vec<String>>,
}

fn table(headings: &[&str], rows: Vec<Vec<String>>) -> Table {
    Table { headings: headings.iter().map(ToString::to_string).collect(), rows }
}

impl Overview {
    pub fn add(&mut self, experiment: &Experiment, standings: &Standings) {
        let name = |it: &Standing| experiment.name_of(it.contender);
        for it in &standings.agents {
            let at =
                self.scores.iter().position(|known| known.agent == name(it)).unwrap_or_else(|| {
                    self.scores.push(Scores {
                        agent: name(it),
                        over_best_fixed: Vec::new(),
                        gaps_closed: Vec::new(),
                    });
                    self.scores.len() - 1
                });
            self.scores[at].over_best_fixed.push(it.over_best_fixed);
            self.scores[at].gaps_closed.extend(it.gap_closed);
        }
        let shown = standings
            .agents
            .iter()
            .find(|it| name(it) == "default")
            .unwrap_or(&standings.agents[0]);
        self.rows.push(vec![
            experiment.name.clone(),
            standings.best_fixed.to_string(),
            time(standings.fixed[0].total),
            signed(standings.fixed[0].over_oracle),
            name(shown),
            signed(shown.over_best_fixed),
            gap_closed(shown.gap_closed),
        ]);
    }

    /// The best first.
    pub fn summaries(&self) -> Vec<Summary> {
        let summary = |Scores { agent, over_best_fixed, gaps_closed }: &Scores| Summary {
            agent: agent.clone(),
            applications: over_best_fixed.len(),
            wins: over_best_fixed.iter().filter(|&&it| it < 0.0).count(),
            mean_over_best_fixed: mean(over_best_fixed),
            worst_over_best_fixed: over_best_fixed.iter().copied().fold(f64::MIN, f64::max),
            mean_gap_closed: (!gaps_closed.is_empty()).then(|| mean(gaps_closed)),
        };
        let mut all: Vec<Summary> = self.scores.iter().map(summary).collect();
        all.sort_by(|a, b| a.mean_over_best_fixed.total_cmp(&b.mean_over_best_fixed));
        all
    }

    pub fn by_agent(&self) -> Table {
        let row = |it: Summary| {
            let wins = format!("{} of {}", it.wins, it.applications);
            vec![
                it.agent,
                signed(it.mean_over_best_fixed),
                signed(it.worst_over_best_fixed),
                wins,
                gap_closed(it.mean_gap_closed),
            ]
        };
        let headings = ["<agent", "over best fixed: mean", "worst", "beats it", "mean gap closed"];
        table(&headings, self.summaries().into_iter().map(row).collect())
    }

    pub fn by_application(&self) -> Table {
        let headings = [
            "<application",
            "<best fixed",
            "total",
            "over oracle",
            "<agent",
            "over best fixed",
            "gap closed",
        ];
        table(&headings, self.rows.clone())
    }
}

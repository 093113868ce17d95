//! A ranking as a table, and with all else that `simulate` prints in a terminal.

use super::verdict::{Verdict, is_sure};
use crate::files::output::lines;
use crate::report::document::{Cells, Table};
use crate::report::words::{chance, count, energy, figure, or_unfinished, percent, time};
use crate::study::{Ranking, Runtime, Standing};
use crate::technique::Technique;

/// How many of the leading techniques a short ranking shows, beside these usual ones.
const LEADERS: usize = 5;
const USUAL: [&str; 4] = ["STATIC", "SS", "GSS", "GSS-LLVM"];

impl Verdict<'_> {
    /// For the terminal, with every technique or only the leading and the usual ones.
    pub fn text(&self, shows_all: bool) -> String {
        let (answer, findings) = self.sentences();
        let schedules = self.schedules().map_or(String::new(), |table| format!("{table}\n"));
        let table = if shows_all { self.standings() } else { self.leaders() };
        let mut text = format!("{}\n{schedules}{}\n{table}", lines(answer), lines(findings));
        text += &match self.ranking.results.len() - table.rows.len() {
            0 => "\n".to_owned(),
            more => format!("--all shows {more} more.\n\n"),
        };
        for Standing { technique, sizes, .. } in &self.ranking.results {
            let sizes = sizes.iter().map(|it| lines(it).trim_end().replace('\n', " "));
            text.extend(sizes.map(|sizes| format!("Sizes of {technique}: {sizes}\n")));
        }
        text + &self.summary() + ".\n"
    }

    pub(super) fn standings(&self) -> Table {
        let Ranking { results, t_fastest, tolerance, .. } = &self.ranking;
        let (sampled, robust) = (self.study.draws() > 1, format!("τ<{tolerance}"));
        let flexible = t_fastest.is_some_and(|it| sampled || it != results[0].t_par);
        let (can_fail, size) =
            (self.study.source.recipe.hazards.can_fail(), self.study.source.size());
        let price = self.study.source.recipe.price;
        let tau = |tau| sampled.then(|| or_unfinished(tau, figure));
        let flexibility = |it: Option<f64>| Some(or_unfinished(it.filter(|_| flexible)?, time));
        let columns: [(&str, Cells<Standing>); 17] = [
            ("<technique", &|it| Some(it.technique.to_string())),
            ("finish", &|it| can_fail.then(|| chance(it.chance_finished))),
            ("T_par", &|it| Some(or_unfinished(it.t_par, time))),
            ("τ", &|it| Some(or_unfinished(it.tau, figure))),
            ("median", &|it| tau(it.tau_median).filter(|_| !can_fail)),
            ("95th", &|it| tau(it.tau_p95)),
            ("worst", &|it| tau(it.tau_worst).filter(|_| !can_fail)),
            (&robust, &|it| sampled.then(|| chance(it.chance_robust))),
            ("radius", &|it| flexibility(it.flexibility_radius)),
            ("mod. flex.", &|it| flexibility(it.modified_flexibility)),
            ("resilience", &|it| it.resilience.map(|most| resilience(it, most))),
            ("lost", &|it| it.work_lost.filter(|_| can_fail).map(percent)),
            ("repeated", &|it| it.work_repeated.filter(|_| self.reissues()).map(percent)),
            ("energy", &|it| it.energy_j.map(|it| or_unfinished(it, energy))),
            ("cost", &|it| price.and(it.cost).map(|it| or_unfinished(it, figure))),
            ("chunks", &|it| Some(count(it.chunks))),
            ("<OMP_SCHEDULE", &|it| self.has_runtimes().then(|| schedule(it.technique, size))),
        ];
        Table::by_columns(results, &columns)
    }

    /// The standings of the leading techniques, the usual ones and any formulas, with chunk sizes as numbers.
    fn leaders(&self) -> Table {
        let Table { headings, rows: all } = self.standings();
        let (tasks, workers) = self.study.source.size();
        let mut rows: Vec<Vec<String>> = Vec::new();
        for (mut row, standing) in all.into_iter().zip(&self.ranking.results) {
            row[0] = standing.technique.sized(tasks, workers).to_string();
            let is_wanted = rows.len() < LEADERS
                || USUAL.contains(&row[0].as_str())
                || standing.technique.formula().is_some();
            if is_wanted && rows.iter().all(|shown| shown[0] != row[0]) {
                rows.push(row);
            }
        }
        Table { headings, rows }
    }
}

fn resilience(standing: &Standing, most: u32) -> String {
    if is_sure(&standing.by_failures[0]) { count(most.into()) } else { "not robust".to_owned() }
}

/// As libgomp spells it, or else as libomp does.
fn schedule(technique: Technique, (tasks, workers): (u32, u32)) -> String {
    let [gomp, omp] =
        [Runtime::Libgomp, Runtime::Libomp].map(|it| it.schedule(technique, tasks, workers));
    match (gomp, omp) {
        (Some(schedule), Some(_)) => schedule,
        (Some(schedule), None) => schedule + " (GCC)",
        (None, omp) => omp.map_or(String::new(), |schedule| schedule + " (LLVM)"),
    }
}

//! A selector's pick in sentences and a table.

use super::verdict::with_variables;
use crate::error::Result;
use crate::report::document::Table;
use crate::report::words::{figure, or_unfinished, percent};
use crate::study::pick::RuntimeSettings;
use crate::study::{Expectation, Runtime, Selection, Study};
use crate::technique::Technique;

/// A selection, and how to have a runtime use its pick.
pub(crate) struct Pick {
    pub study: Study,
    pub selection: Selection,
    pub settings: RuntimeSettings,
}

impl Pick {
    pub fn new(study: Study, selection: Selection, runtime: Option<Runtime>) -> Result<Self> {
        let settings = RuntimeSettings::new(&study, selection.results[0].technique, runtime)?;
        Ok(Self { study, selection, settings })
    }

    /// Each runtime's name, and its schedule with whatever else that needs.
    pub fn settings(&self) -> impl Iterator<Item = (&str, String)> {
        let RuntimeSettings { schedules, variables, caveat } = &self.settings;
        let setting = |schedule| with_variables(schedule, variables, caveat.as_deref());
        schedules.iter().map(move |(runtime, schedule)| (runtime.name(), setting(schedule)))
    }

    pub fn text(&self) -> String {
        let (selection, (tasks, workers)) = (&self.selection, self.study.source.size());
        let (pick, sized) = (&selection.results[0], |it: Technique| it.sized(tasks, workers));
        let [tau, low, high] = [pick.tau, pick.tau_low, pick.tau_high].map(figure);
        let name = sized(pick.technique);
        let mut text =
            format!("Pick: {name}, with a predicted τ of {tau} (90% from {low} to {high}).\n");
        text.extend(pick.chance_finished.map(|it| {
            format!(
                "Its chance of finishing is {}, and each τ is for the runs that finish.\n",
                percent(it)
            )
        }));
        text.extend(self.settings().map(|it| format!("With {}: OMP_SCHEDULE={}\n", it.0, it.1)));
        if self.settings.schedules.is_empty() && !self.study.source.recipe.hazards.matter() {
            text += "Neither libgomp nor libomp has it; --runtime picks among a runtime's own.\n";
        }
        if let Some((tolerance, (best, chance))) = self.study.tolerance.zip(selection.most_robust())
        {
            let (aim, shown) = (format!("τ below {tolerance}"), percent(chance));
            text += &match chance {
                0.5.. => format!("{} has a {shown} chance of keeping {aim}.\n", sized(best)),
                _ => format!("No technique is likely to keep {aim}: the best chance is {shown}.\n"),
            };
        }
        if let Some((best, tau)) = selection.verified_best() {
            let verdict = match best == pick.technique {
                true => "confirms the pick".to_owned(),
                false => format!("prefers {}", sized(best)),
            };
            text += &format!(
                "Simulating the leaders {verdict}, at τ = {}.\n",
                or_unfinished(tau, figure)
            );
        }
        if self.study.source.is_random() && self.study.samples == 1 {
            text +=
                "This is for the first draw of what is random; --samples 32 averages over many.\n";
        }
        let headings = [&["<technique"], &self.headings()[..]].concat();
        let padded =
            |it| cells(it).chain(std::iter::repeat(String::new())).take(headings.len()).collect();
        format!("{text}\n{}\n", Table::of(&headings, selection.results.iter().map(padded)))
    }

    /// The headings of the [`cells`] after the technique.
    pub fn headings(&self) -> Vec<&'static str> {
        let pick = &self.selection.results[0];
        let further = [
            pick.chance_finished.and(Some("finish")),
            pick.chance_robust.and(Some("robust")),
            pick.tau_simulated.and(Some("simulated")),
            pick.chance_finished_simulated.and(Some("finished")),
        ];
        ["τ", "90% from", "to"].into_iter().chain(further.into_iter().flatten()).collect()
    }
}

pub(crate) fn cells(it: &Expectation) -> impl Iterator<Item = String> {
    let known = [it.technique.to_string(), figure(it.tau), figure(it.tau_low), figure(it.tau_high)];
    let further = [
        it.chance_finished.map(percent),
        it.chance_robust.map(percent),
        it.tau_simulated.map(|tau| or_unfinished(tau, figure)),
        it.chance_finished_simulated.map(percent),
    ];
    known.into_iter().chain(further.into_iter().flatten())
}

//! The description of one or more applications, from a preset, a file or single keys.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use super::experiment::Experiment;
use super::sections::{Level, Section};
use super::setup;
use crate::agent::hyperparameters::Hyperparameters;
use crate::error::{Error, ErrorKind, Result};
use crate::files::description::Description;
use crate::files::inputs::Files;
use crate::files::settings::Origin;
use crate::scenario::random::Seed;
use crate::selector::Selector;

const MOST_APPLICATIONS: usize = 1024;

/// Time-stepping applications, by the keys of an application file, which `docs/adapt.md` explains.
/// What is set here overrides the file. Values are checked by [`experiments`](Self::experiments).
/// The default is one application with no keys yet.
#[derive(Debug, Clone, Default)]
pub struct Applications {
    file: Section,
    overrides: Section,
    params: Hyperparameters,
    seed: Option<u64>,
    only: Vec<usize>,
    prior: Option<Arc<Selector>>,
}

impl Applications {
    /// Reads an application file, or the preset `timesteps` or `shifting`.
    pub fn read(source: impl AsRef<Path>) -> Result<Self> {
        let file = Section::read(source.as_ref()).map_err(|error| error.about_file(source))?;
        Ok(Self { file, ..Self::default() })
    }

    /// Sets a key, such as `steps`, `step_costs` or any key of a [`Description`].
    pub fn with(self, key: &str, value: impl Display) -> Result<Self> {
        self.with_list(key, [value])
    }

    /// Sets `techniques` or `agents`, which may also be written in the singular. A list for a
    /// scenario's key makes an application for each value.
    pub fn with_list(mut self, key: &str, list: impl IntoIterator<Item: Display>) -> Result<Self> {
        let texts = Vec::from_iter(list.into_iter().map(|it| it.to_string()));
        let plural = if ["technique", "agent"].contains(&key) { &format!("{key}s") } else { key };
        let origin = Origin::named(format!("`{key}`"));
        let known =
            Level::File.check(plural, &texts, &origin).map_err(|it| it.about_setting(key))?;
        self.overrides.set(known, texts, origin.into());
        Ok(self)
    }

    /// Sets all the keys of a description.
    pub fn with_description(mut self, description: Description) -> Self {
        self.overrides.set_description(description);
        self
    }

    /// Adds a loop to each step, from words such as `tasks=500 cost=1ms`.
    pub fn with_loop(mut self, words: &str) -> Result<Self> {
        self.overrides.push_words(Level::Loop, "loop", words).map(|()| self)
    }

    /// Adds a phase, from words such as `steps=50 shape=rising drift=true`.
    pub fn with_phase(mut self, words: &str) -> Result<Self> {
        self.overrides.push_words(Level::Phase, "phase", words).map(|()| self)
    }

    /// Sets `alpha`, `policy` or another setting for the tabular agents whose names leave it out.
    pub fn with_agent_setting(mut self, key: &str, value: impl Display) -> Result<Self> {
        self.params.set(key, &value.to_string()).map_err(|error| error.of_setting(key))?;
        Ok(self)
    }

    /// Starts the default agent from a selector's predictions for the first step.
    pub fn with_prior(self, selector: Selector) -> Self {
        Self { prior: Some(Arc::new(selector)), ..self }
    }

    /// Fixes all randomness. The default is 1.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Keeps only the applications with these numbers, counted from 1. With none, all are kept.
    pub fn only(self, numbers: impl Into<Vec<usize>>) -> Self {
        Self { only: numbers.into(), ..self }
    }

    /// Checks every application and reads its files.
    pub fn experiments(&self) -> Result<Vec<Experiment>> {
        let (sections, seed) = (self.sections()?, Seed(self.seed.unwrap_or(1)));
        if let Some(number) = self.only.iter().find(|it| !(1..=sections.len()).contains(it)) {
            let why = format!("there is no application {number}; give 1 to {}", sections.len());
            return Err(Error::input(why).of_setting("only"));
        }
        let mut files = Files::default();
        let experiment = |(number, section)| {
            let experiment = setup::experiment(section, number, seed, self.params, &mut files)?;
            if self.prior.is_some() && experiment.agents.iter().all(|it| it.name != "default") {
                let why = "only the default agent takes a prior; add `agent = default`";
                return Err(Error::input(why).of_setting("prior_model"));
            }
            Ok(Experiment { prior: self.prior.clone(), ..experiment })
        };
        let is_kept = |it: &(usize, _)| self.only.is_empty() || self.only.contains(&it.0);
        (1..).zip(sections).filter(is_kept).map(experiment).collect()
    }

    /// The file's applications under the overrides, with one for each combination of listed values.
    fn sections(&self) -> Result<Vec<Section>> {
        let (file, plain, mut all) = (&self.file, [Section::default()], Vec::new());
        for own in if file.applications.is_empty() { &plain[..] } else { &file.applications } {
            let mut cells = vec![file.under(own).under(&self.overrides)];
            for key in Description::keys() {
                let Some(list) = cells[0].entries.get(key).filter(|it| it.texts.len() > 1) else {
                    continue;
                };
                let count = list.texts.len();
                if all.len() + cells.len() * count > MOST_APPLICATIONS {
                    let why = format!(
                        "the lists make more than {MOST_APPLICATIONS} applications; shorten them"
                    );
                    return Err(list.origin.locate(Error::new(ErrorKind::PastLimit, why)));
                }
                let each = cells.iter().flat_map(|it| (0..count).map(|at| with_value(it, key, at)));
                cells = each.collect();
            }
            all.extend(cells);
        }
        Ok(all)
    }
}

/// The application with one value of a key's list, which is added to its name.
fn with_value(listed: &Section, key: &'static str, at: usize) -> Section {
    let kind = |text: &'_ str| text.split(':').next().unwrap_or(text).to_owned();
    let (list, mut own) = (&listed.entries[key], listed.clone());
    let text = &list.texts[at];
    let alone = list.texts.iter().filter(|other| kind(other) == kind(text)).count() == 1;
    let label =
        format!("{} {}", key.replace('_', " "), if alone { kind(text) } else { text.clone() });
    let name =
        own.entries.get("name").map_or(label.clone(), |it| format!("{}, {label}", it.texts[0]));
    own.set("name", vec![name], list.origin.clone());
    own.set(key, vec![text.clone()], list.origin.clone());
    own
}

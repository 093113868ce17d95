//! A described scenario whose files have been read, and whose random parts are still to be drawn.

use std::path::Path;

use serde::{Serialize, Serializer};
use serde_json::json;

use super::description::Description;
use super::inputs::Files;
use super::output::Output;
use super::simgrid::export;
use crate::error::Result;
use crate::scenario::Scenario;
use crate::scenario::random::Seed;
use crate::scenario::recipe::{Recipe, Sources};
use crate::technique::formulas;

/// A checked [`Description`] with its files in memory, from which scenarios are drawn.
#[derive(Debug, Clone)]
pub struct ScenarioSource {
    pub(crate) description: Description,
    pub(crate) recipe: Recipe,
    files: Files,
}

/// The settings that a description left out, and the values that were used for them.
#[derive(Debug, Clone, PartialEq)]
pub struct Assumed(Vec<(&'static str, f64)>);

impl Description {
    /// Checks the settings, and reads the files that they name.
    pub fn load(&self) -> Result<ScenarioSource> {
        let mut files = Files::default();
        let recipe = self.resolve(&mut files)?;
        Ok(ScenarioSource { description: self.clone(), recipe, files })
    }
}

impl ScenarioSource {
    /// For a caller that has resolved the description, and keeps the notes itself.
    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub(crate) fn new(description: Description, recipe: Recipe) -> Self {
        Self { description, recipe, files: Files::default() }
    }

    /// The same on another number of workers. No file is read again unless it depends on that.
    pub(crate) fn with_workers(&self, workers: u32) -> Result<Self> {
        let description = self.description.clone().with("workers", workers)?;
        let mut files = self.files.clone();
        Ok(Self { recipe: description.resolve(&mut files)?, description, files })
    }

    /// Draw number `index`, counted from 0. It depends only on the description, `seed` and `index`.
    pub fn draw(&self, seed: u64, index: u32) -> Result<Scenario> {
        self.recipe.draw(&sources(Seed(seed), index))
    }

    /// The numbers of tasks and of workers.
    pub fn size(&self) -> (u32, u32) {
        (self.recipe.costs.tasks(), self.recipe.machine.workers())
    }

    /// Whether draws differ from each other.
    pub fn is_random(&self) -> bool {
        self.recipe.is_random()
    }

    /// What the readers chose or ignored, such as the column that they took the costs from.
    pub fn notes(&self) -> &[String] {
        &self.files.notes
    }

    /// The defaults that were used.
    pub fn assumed(&self) -> Assumed {
        let network = self.recipe.network;
        let defaults: [(_, _, &[&str]); 6] = [
            ("speed", 1e9, &["platform"]),
            ("availability", 1.0, &["platform", "availability_file"]),
            ("overhead", network.overhead_s, &[]),
            ("latency", network.latency_s, &[]),
            ("bandwidth", network.bandwidth, &[]),
            ("message_bytes", network.message_bytes as f64, &[]),
        ];
        let is_given = |key: &&str| self.description.text(key).is_some();
        let used =
            defaults.iter().filter(|(key, _, or)| !is_given(key) && !or.iter().any(is_given));
        Assumed(used.map(|&(key, value, _)| (key, value)).collect())
    }

    /// The tasks' indices, from 0, with the longest task first. `None` unless the costs are measured.
    pub fn longest_first_order(&self) -> Option<Vec<u32>> {
        self.recipe.costs.longest_first_order()
    }

    /// Writes the first draw to a folder, as a SimGrid platform with its profiles, a cost file and a
    /// scenario file. With `force`, it replaces an earlier export.
    pub fn write_simgrid(&self, seed: u64, folder: impl AsRef<Path>, force: bool) -> Result<()> {
        let out = Output::folder(folder.as_ref(), force, export::is_export_file)?;
        let (Recipe { costs, machine, network, .. }, first) =
            (&self.recipe, sources(Seed(seed), 0));
        let scenario = self.recipe.draw(&first)?;
        let costs_flop = costs.draw_flop(first.workload.0, scenario.platform.top_speed());
        let given = |key| Some((key, self.description.text(key)?.into()));
        let mut further = Vec::from_iter(
            Description::technique_keys().chain(["recovery", "price"]).filter_map(given),
        );
        let formulas = formulas(&self.description.formulas).into_iter();
        let table = toml::Table::from_iter(formulas.map(|it| (it.0.to_owned(), it.1.into())));
        further.extend((!table.is_empty()).then(|| ("define", table.into())));
        let hosts = machine.hosts(first.platform.0, &scenario)?;
        export::write(out, &costs_flop, &hosts, network, &further)
    }
}

/// The seeds of one draw's workload and platform.
pub(crate) fn sources(seed: Seed, draw: u32) -> Sources {
    Sources {
        workload: (seed.of("workload").nth(draw.into()), Default::default()),
        platform: (seed.of("platform").nth(draw.into()), Default::default()),
    }
}

impl Assumed {
    /// Each key and its value, in seconds, flop and bytes. An unlimited bandwidth is infinite.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, f64)> {
        self.0.iter().copied()
    }
}

impl Serialize for Assumed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(key, value)| match (key, value) {
            ("message_bytes", _) => (key, json!(value as u64)),
            (_, f64::INFINITY) => (key, json!("unlimited")),
            _ => (key, json!(value)),
        }))
    }
}

//! A scenario as text, key by key. Flags, scenario files and sweep files all fill in a description,
//! so they share their spellings, defaults and errors.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::costs;
use super::inputs::Files;
use super::number::Mark;
use super::overrides::{self, time, times_by_name};
use super::power;
use super::reading::Reading;
use super::settings::{BY_NAME_KEYS, Origin, Settings, scalar};
use super::simgrid::{Link, Site};
use crate::disk::input;
use crate::error::{Error, Result, quoted, refuse};
use crate::memory;
use crate::scenario::costs::Costs;
use crate::scenario::limits;
use crate::scenario::machine::{Load, Machine, Speeds};
use crate::scenario::numbers;
use crate::scenario::overrides::Overrides;
use crate::scenario::recipe::{Network, Recipe};
use crate::scenario::shape::Shape;
use crate::scenario::units::{self, CostUnit};
use crate::technique::{Catalog, Technique, parameter};

/// The keys that describe the loop.
pub(crate) const LOOP_KEYS: [&str; 11] = [
    "tasks",
    "tasks_per_worker",
    "cost",
    "shape",
    "costs",
    "column",
    "task_kind",
    "cost_unit",
    "decimal",
    "order",
    "minus",
];
/// The keys that describe the workers.
pub(crate) const MACHINE_KEYS: [&str; 8] = [
    "workers",
    "speed",
    "platform",
    "master",
    "availability",
    "availability_file",
    "availability_cycle",
    "workers_per_node",
];
/// The keys that describe failures, and the keys for energy and cost.
pub(crate) const FAILURE_KEYS: [&str; 4] = ["failures", "fail", "mtbf", "recovery"];
pub(crate) const COST_KEYS: [&str; 2] = ["power", "price"];
/// The keys that describe what scheduling costs.
const NETWORK_KEYS: [&str; 4] = ["overhead", "latency", "bandwidth", "message_bytes"];

/// Stands between the names of several cost files.
pub(crate) const NEXT_FILE: &str = "\n";

/// A loop, its workers and the cost of scheduling, as settings in text.
///
/// The keys are those of a scenario file, which [`keys`](Self::keys) lists and `docs/scenarios.md`
/// explains. Values are checked by [`load`](Self::load).
#[derive(Debug, Clone, Default)]
pub struct Description {
    entries: BTreeMap<&'static str, (String, Arc<Origin>)>,
    /// Costs that were given as numbers, in place of a file.
    pub(crate) cost_values: Option<Arc<Vec<f64>>>,
    /// The techniques that `define` gives. Of two with one name, the later holds.
    pub(crate) formulas: Vec<Technique>,
}

impl Description {
    /// A description with no settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a scenario file. Relative paths in it start from its folder.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = input::bytes(path, input::DESCRIPTION_BYTES)?;
        let text = input::text(&bytes).map_err(input::at_fault(path))?;
        let mut settings = Settings::parse(&text, &input::name(path))?;
        let mut description =
            Self { formulas: overrides::formulas(&mut settings)?, ..Self::default() };
        for key in Self::keys() {
            let Some(setting) = settings.take(key) else { continue };
            let is_list = key == "costs" || BY_NAME_KEYS.contains(&key);
            let list = setting.value.as_array().filter(|it| is_list && !it.is_empty());
            let values = list.map_or(std::slice::from_ref(&setting.value), Vec::as_slice);
            let texts = values.iter().map(scalar).collect::<Result<Vec<_>>>();
            let texts = texts.map_err(|error| setting.place.locate(error))?;
            let text = texts.join(if key == "costs" { NEXT_FILE } else { ";" });
            let folder = path.parent().unwrap_or(Path::new("")).to_owned();
            description.set(key, text, Arc::new(Origin { folder, ..setting.place }));
        }
        settings.finish().map(|()| description)
    }

    /// Every key that a description can have.
    pub fn keys() -> impl Iterator<Item = &'static str> {
        let plain = LOOP_KEYS.into_iter().chain(MACHINE_KEYS).chain(NETWORK_KEYS);
        plain.chain(Self::technique_keys()).chain(FAILURE_KEYS).chain(COST_KEYS)
    }

    /// The keys for what a chunk costs, and for single techniques.
    pub(crate) fn technique_keys() -> impl Iterator<Item = &'static str> {
        ["chunk_overhead"].into_iter().chain(BY_NAME_KEYS).chain(parameter::keyed().map(|it| it.0))
    }

    /// Defines a technique [by a formula](Technique::from_formula), as the key `define` does.
    pub fn with_formula(mut self, name: &str, formula: &str) -> Result<Self> {
        self.formulas.push(Technique::from_formula(name, formula)?);
        Ok(self)
    }

    /// The techniques that it knows by name: the process's own, and its formulas.
    pub fn catalog(&self) -> Result<Catalog> {
        Catalog::with_formulas(&self.formulas)
    }

    /// Sets a key, replacing any value that it had. It fails only if there is no such key.
    pub fn with(self, key: &str, value: impl Display) -> Result<Self> {
        let Some(key) = Self::keys().find(|known| *known == key) else {
            let all = Self::keys().collect::<Vec<_>>().join(", ");
            return Err(Error::input(format!("unknown key; the keys are {all}")).of_setting(key));
        };
        Ok(self.with_text(key, value.to_string()))
    }

    /// Sets `costs` to several recordings of one loop. Each task gets its least cost.
    pub fn with_cost_files(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let names = paths.into_iter().map(|path| path.as_ref().display().to_string());
        self.with_text("costs", names.collect::<Vec<_>>().join(NEXT_FILE))
    }

    /// Sets `costs` to these numbers, one for each task, in the unit that `cost_unit` gives.
    pub fn with_costs(self, costs: impl Into<Vec<f64>>) -> Self {
        let costs = costs.into();
        let described = self.with_text("costs", format!("{} numbers", costs.len()));
        Self { cost_values: Some(Arc::new(costs)), ..described }
    }

    fn with_text(mut self, key: &'static str, text: String) -> Self {
        self.set(key, text, Arc::new(Origin::named(format!("`{key}`"))));
        self
    }

    /// The value of a key, if it has one.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.entries.get(key).map(|entry| entry.0.as_str())
    }

    pub(crate) fn set(&mut self, key: &'static str, text: String, origin: Arc<Origin>) {
        self.cost_values.take_if(|_| key == "costs");
        self.entries.insert(key, (text, origin));
    }

    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub(crate) fn remove(&mut self, key: &str) -> Option<(String, Arc<Origin>)> {
        self.entries.remove(key)
    }

    /// Parses a key's value, if it has one. An error says where the value was given.
    pub(crate) fn value<T>(
        &self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some((text, origin)) = self.entries.get(key) else { return Ok(None) };
        parse(text).map(Some).map_err(|error| origin.locate(error.about_setting(key)))
    }

    pub(super) fn path(&self, key: &str) -> Option<PathBuf> {
        self.entries.get(key).map(|(text, origin)| origin.path(text))
    }

    /// Refuses any of `keys`, since it would have no effect.
    pub(crate) fn forbid(&self, keys: &[&str], why: &str) -> Result<()> {
        keys.iter().try_for_each(|key| self.value::<()>(key, |_| refuse!("{why}")).map(drop))
    }

    /// Checks the settings, and reads the files that `files` does not hold yet.
    pub(crate) fn resolve(&self, files: &mut Files) -> Result<Recipe> {
        let site = self.path("platform").map(|path| files.site(&path, self.text("master")));
        let site = site.transpose()?;
        let site = site.as_deref();
        let (mut machine, usual) = (self.machine(site, files)?, Network::default());
        machine.node_sizes = self.node_sizes(site, machine.workers())?;
        let link = site.map_or(Link::NONE, |site| site.link);
        let network = Network {
            overhead_s: self.value("overhead", time)?.unwrap_or(usual.overhead_s),
            chunk_overhead_s: self.value("chunk_overhead", time)?.unwrap_or(0.0),
            latency_s: self.value("latency", time)?.unwrap_or(link.latency_s),
            bandwidth: self.value("bandwidth", units::bytes_per_second)?.unwrap_or(link.bandwidth),
            message_bytes: self
                .value("message_bytes", numbers::count)?
                .unwrap_or(usual.message_bytes),
        };
        let (costs, overrides) = (self.costs(machine.workers(), files)?, self.overrides()?);
        let hazards = self.hazards(site, &machine, files)?;
        let power = self.value("power", |text| power::parse(text, &machine.speeds))?;
        let power = power.or_else(|| power::of_hosts(&site?.hosts));
        let price = self.value("price", numbers::number)?;
        let recipe = Recipe { costs, machine, network, overrides, hazards, power, price };
        memory::check(recipe.bytes(), "the scenario").map(|()| recipe)
    }

    fn overrides(&self) -> Result<Option<Arc<Overrides>>> {
        let times = |key| self.value(key, |text| times_by_name(text, &self.catalog()?));
        let mut overrides = Overrides {
            overheads_s: times("overhead_of")?.unwrap_or_default(),
            chunk_overheads_s: times("chunk_overhead_of")?.unwrap_or_default(),
            states_chunk_overhead: self.text("chunk_overhead").is_some(),
            parameters: Vec::new(),
        };
        for (key, parameter) in parameter::keyed() {
            overrides.parameters.extend(self.value(key, |text| Ok((key, parameter.parse(text)?)))?);
        }
        Ok((overrides != Overrides::default()).then(|| Arc::new(overrides)))
    }

    fn machine(&self, site: Option<&Site>, files: &mut Files) -> Result<Machine> {
        let speeds = self.speeds(site)?;
        if self.text("availability_file").is_none() {
            let why = "it applies to `availability_file`, and there is none";
            self.forbid(&["availability_cycle"], why)?;
        }
        let hosts = site.map_or(&[][..], |site| &site.hosts);
        if hosts.iter().any(|host| host.availability.is_some()) {
            let why = "the platform has its own profiles; drop one of the two";
            self.forbid(&["availability", "availability_file"], why)?;
            let traces = hosts.iter().flat_map(|host| {
                std::iter::repeat_n(host.availability.clone(), host.cores as usize)
            });
            return Machine::with_traces(speeds, traces.collect())
                .map_err(|error| error.at(self.text("platform").unwrap_or("")));
        }
        let Some(path) = self.path("availability_file") else {
            let load = self.value("availability", Load::parse)?;
            return Machine::new(speeds, load.unwrap_or_default());
        };
        let why = "the availability file already gives it; drop one of the two";
        self.forbid(&["availability"], why)?;
        let (mark, cycle_s) = (self.mark()?, self.value("availability_cycle", units::seconds)?);
        Machine::with_traces(speeds, files.traces(&path, mark, cycle_s)?)
            .map_err(input::at_fault(&path))
    }

    fn speeds(&self, site: Option<&Site>) -> Result<Speeds> {
        if let Some(site) = site {
            let why = "the platform already gives the workers; drop one of the two";
            self.forbid(&["workers", "speed"], why)?;
            return Ok(Speeds::Listed(site.hosts.iter().map(|it| (it.cores, it.speed)).collect()));
        }
        let why = "it names a host of a platform, and there is none; give `platform = FILE`";
        self.forbid(&["master"], why)?;
        let workers = self.value("workers", |text| limits::workers(numbers::count(text)?))?;
        match (self.value("speed", |text| Speeds::parse(text, workers))?, workers) {
            (Some(speeds), _) => Ok(speeds),
            (None, Some(workers)) => Ok(Speeds::Listed(vec![(workers, 1e9)])),
            (None, None) => refuse!(
                "there are no workers; give their number, as in `workers = 64`, or `platform = FILE`"
            ),
        }
    }

    fn costs(&self, workers: u32, files: &mut Files) -> Result<Costs> {
        let unit = self.value("cost_unit", CostUnit::parse)?;
        if let Some((names, origin)) = self.entries.get("costs") {
            let why = "the cost file already gives the tasks and their costs; drop one of the two";
            self.forbid(&["tasks", "tasks_per_worker", "cost", "shape"], why)?;
            if let Some(values) = &self.cost_values {
                self.forbid(&["column", "minus", "task_kind"], "it applies to a cost file")?;
                return costs::of_numbers(values.to_vec(), &self.reading()?, &mut files.notes)
                    .map_err(|error| error.of_setting("costs"));
            }
            let paths = names.split(NEXT_FILE).map(|name| origin.path(name)).collect::<Vec<_>>();
            return files.costs(&paths, self.reading()?);
        }
        let why = "it applies to a cost file, and there is none; give `costs = FILE`";
        self.forbid(&["column", "minus", "task_kind", "order"], why)?;
        let per_worker = |text: &str| match numbers::number(text)? * f64::from(workers) {
            0.0 => limits::tasks(0),
            tasks => limits::tasks(tasks.round().max(1.0) as u64),
        };
        let tasks = self.value("tasks", |text| limits::tasks(numbers::count(text)?))?;
        if tasks.is_some() {
            self.forbid(&["tasks_per_worker"], "the number of tasks is given twice")?;
        }
        let tasks = tasks.or(self.value("tasks_per_worker", per_worker)?);
        let shape = self.value("shape", Shape::parse)?.unwrap_or(Shape::Flat);
        let drawn = |tasks| self.value("cost", |text| Costs::drawn(tasks, text, unit, shape));
        match tasks.map(drawn).transpose()?.flatten() {
            Some(costs) => Ok(costs),
            None => refuse!(
                "there are no tasks; give `costs = FILE`, or both `tasks` and `cost`, as in \
                 `tasks = 10000` `cost = exponential:mean=1ms`"
            ),
        }
    }

    /// How cost files are to be read.
    pub(crate) fn reading(&self) -> Result<Reading> {
        let [column, minus, task_kind] =
            ["column", "minus", "task_kind"].map(|key| self.text(key).map(str::to_owned));
        let order = self.value("order", |text| match text.to_lowercase().as_str() {
            "given" => Ok(false),
            "longest-first" => Ok(true),
            _ => refuse!("{} is not an order; use given or longest-first", quoted(text)),
        })?;
        let (unit, mark) = (self.value("cost_unit", CostUnit::parse)?, self.mark()?);
        Ok(Reading { column, minus, task_kind, unit, mark, longest_first: order == Some(true) })
    }

    pub(super) fn mark(&self) -> Result<Option<Mark>> {
        self.value("decimal", |text| match text.to_lowercase().as_str() {
            "point" | "." => Ok(Mark::Point),
            "comma" | "," => Ok(Mark::Comma),
            _ => refuse!("{} is not a decimal mark; use point or comma", quoted(text)),
        })
    }
}

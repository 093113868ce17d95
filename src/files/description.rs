//! A scenario as text, key by key. Flags, scenario files and sweep files all come down to this, so
//! they share their spellings, defaults and errors.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::costs::Reading;
use super::inputs::Files;
use super::number::Mark;
use super::settings::{Settings, scalar};
use super::simgrid::Link;
use crate::disk::input;
use crate::error::{Error, Result, quoted, refuse};
use crate::memory;
use crate::scenario::costs::Costs;
use crate::scenario::limits;
use crate::scenario::machine::{Load, Machine, Speeds};
use crate::scenario::recipe::{Network, Recipe};
use crate::scenario::shape::Shape;
use crate::scenario::units::{self, CostUnit};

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
pub(crate) const MACHINE_KEYS: [&str; 7] = [
    "workers",
    "speed",
    "platform",
    "master",
    "availability",
    "availability_file",
    "availability_cycle",
];
/// The keys that describe what scheduling costs.
const NETWORK_KEYS: [&str; 4] = ["overhead", "latency", "bandwidth", "message_bytes"];

/// Stands between the names of several cost files.
pub(crate) const NEXT_FILE: &str = "\n";

/// Where a value was given.
#[derive(Debug, Default)]
pub(crate) struct Origin {
    /// The flag, or the file, line and key.
    pub place: String,
    /// What a relative path starts from.
    pub folder: PathBuf,
}

impl Origin {
    pub fn path(&self, text: &str) -> PathBuf {
        if text == "-" { text.into() } else { self.folder.join(text) }
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Description {
    entries: BTreeMap<&'static str, (String, Arc<Origin>)>,
}

pub(crate) fn keys() -> impl Iterator<Item = &'static str> {
    LOOP_KEYS.into_iter().chain(MACHINE_KEYS).chain(NETWORK_KEYS)
}

impl Description {
    /// Reads a scenario file.
    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&input::bytes(path, input::DESCRIPTION_BYTES)?, path)
    }

    pub(super) fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let name = input::name(path);
        let mut settings =
            Settings::parse(&input::text(bytes).map_err(|error| error.at(&name))?, &name)?;
        let mut description = Self::default();
        for key in keys() {
            let Some(setting) = settings.take(key) else { continue };
            let text = match setting.value.as_array().filter(|it| key == "costs" && !it.is_empty())
            {
                Some(files) => files
                    .iter()
                    .map(scalar)
                    .collect::<Result<Vec<_>>>()
                    .map(|it| it.join(NEXT_FILE)),
                None => scalar(&setting.value),
            };
            let text = text.map_err(|error| setting.place.locate(error))?;
            let folder = path.parent().unwrap_or(Path::new("")).to_owned();
            description.set(
                key,
                text,
                Arc::new(Origin { place: setting.place.to_string(), folder }),
            );
        }
        settings.finish().map(|()| description)
    }

    pub fn set(&mut self, key: &'static str, text: String, origin: Arc<Origin>) {
        self.entries.insert(key, (text, origin));
    }

    pub fn remove(&mut self, key: &str) -> Option<(String, Arc<Origin>)> {
        self.entries.remove(key)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.entries.get(key).map(|entry| entry.0.as_str())
    }

    fn read<T>(&self, key: &str, read: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        let read =
            |(text, origin): &(String, Arc<Origin>)| read(text).map_err(|e| e.at(&origin.place));
        self.entries.get(key).map(read).transpose()
    }

    fn path(&self, key: &str) -> Option<PathBuf> {
        self.entries.get(key).map(|(text, origin)| origin.path(text))
    }

    /// Refuses any of `keys`, since it would have no effect.
    fn forbid(&self, keys: &[&str], why: &str) -> Result<()> {
        let given = keys.iter().find_map(|key| self.entries.get(key));
        given.map_or(Ok(()), |(_, origin)| Err(Error::input(why).at(&origin.place)))
    }

    pub fn resolve(&self, files: &mut Files) -> Result<Recipe> {
        let (machine, link) = self.machine(files)?;
        let time = |text: &str| limits::TIME.check("the time", units::seconds(text)?);
        let usual = link.map_or(Network::default(), |Link { latency_s, bandwidth }| Network {
            latency_s,
            bandwidth,
            ..Network::default()
        });
        let network = Network {
            overhead_s: self.read("overhead", time)?.unwrap_or(usual.overhead_s),
            latency_s: self.read("latency", time)?.unwrap_or(usual.latency_s),
            bandwidth: self.read("bandwidth", units::bytes_per_second)?.unwrap_or(usual.bandwidth),
            message_bytes: self.read("message_bytes", units::count)?.unwrap_or(usual.message_bytes),
        };
        let recipe = Recipe { costs: self.costs(machine.workers(), files)?, machine, network };
        memory::check(recipe.bytes(), "the scenario").map(|()| recipe)
    }

    /// The workers, and a platform file's typical link.
    fn machine(&self, files: &mut Files) -> Result<(Machine, Option<Link>)> {
        let site =
            self.path("platform").map(|path| files.site(&path, self.text("master"))).transpose()?;
        let link = site.as_ref().and_then(|site| site.link);
        let speeds = match &site {
            Some(site) => {
                self.forbid(
                    &["workers", "speed"],
                    "the platform already gives the workers; drop one of the two",
                )?;
                Speeds::Listed(site.hosts.iter().map(|host| (host.cores, host.speed)).collect())
            }
            None => self.speeds()?,
        };
        if self.text("availability_file").is_none() {
            self.forbid(
                &["availability_cycle"],
                "it applies to --availability-file, and there is none",
            )?;
        }
        if let Some(site) =
            site.filter(|site| site.hosts.iter().any(|host| host.availability.is_some()))
        {
            self.forbid(
                &["availability", "availability_file"],
                "the platform has its own profiles; drop one of the two",
            )?;
            let traces = site.hosts.iter().flat_map(|host| {
                std::iter::repeat_n(host.availability.clone(), host.cores as usize)
            });
            let machine = Machine::with_traces(speeds, traces.collect());
            return Ok((
                machine.map_err(|error| error.at(self.text("platform").unwrap_or("")))?,
                link,
            ));
        }
        let Some(path) = self.path("availability_file") else {
            return Ok((
                Machine::new(speeds, self.read("availability", Load::parse)?.unwrap_or_default())?,
                link,
            ));
        };
        self.forbid(
            &["availability"],
            "the availability file already gives it; drop one of the two",
        )?;
        let traces =
            files.traces(&path, self.mark()?, self.read("availability_cycle", units::seconds)?)?;
        Ok((
            Machine::with_traces(speeds, traces).map_err(|error| error.at(input::name(&path)))?,
            link,
        ))
    }

    fn speeds(&self) -> Result<Speeds> {
        self.forbid(
            &["master"],
            "it names a host of a platform, and there is none; give --platform FILE",
        )?;
        let workers = self.read("workers", |text| limits::workers(units::count(text)?))?;
        match (self.read("speed", |text| Speeds::parse(text, workers))?, workers) {
            (Some(speeds), _) => Ok(speeds),
            (None, Some(workers)) => Ok(Speeds::Listed(vec![(workers, 1e9)])),
            (None, None) => refuse!(
                "there are no workers; give their number, as in --workers 64, or --platform FILE"
            ),
        }
    }

    fn costs(&self, workers: u32, files: &mut Files) -> Result<Costs> {
        let unit = self.read("cost_unit", CostUnit::parse)?;
        if let Some((names, origin)) = self.entries.get("costs") {
            let why = "the cost file already gives the tasks and their costs; drop one of the two";
            self.forbid(&["tasks", "tasks_per_worker", "cost", "shape"], why)?;
            let paths: Vec<PathBuf> =
                names.split(NEXT_FILE).map(|name| origin.path(name)).collect();
            return files.costs(&paths, self.reading()?);
        }
        self.forbid(
            &["column", "minus", "task_kind", "order"],
            "it applies to a cost file, and there is none; give --costs FILE",
        )?;
        let per_worker = |text: &str| match units::number(text)? * f64::from(workers) {
            0.0 => limits::tasks(0),
            tasks => limits::tasks(tasks.round().max(1.0) as u64),
        };
        let tasks = match self.read("tasks", |text| limits::tasks(units::count(text)?))? {
            None => self.read("tasks_per_worker", per_worker)?,
            tasks => self
                .forbid(&["tasks_per_worker"], "the number of tasks is given twice")
                .map(|()| tasks)?,
        };
        let shape = self.read("shape", Shape::parse)?.unwrap_or(Shape::Flat);
        let drawn = |tasks| self.read("cost", |text| Costs::drawn(tasks, text, unit, shape));
        match tasks.map(drawn).transpose()?.flatten() {
            Some(costs) => Ok(costs),
            None => refuse!(
                "there are no tasks; give --costs FILE, or both --tasks and --cost, as in --tasks 10000 \
                 --cost exponential:mean=1ms"
            ),
        }
    }

    /// How cost files are to be read.
    pub fn reading(&self) -> Result<Reading> {
        let [column, minus, task_kind] =
            ["column", "minus", "task_kind"].map(|key| self.text(key).map(str::to_owned));
        let longest_first = self.read("order", |text| match text.to_lowercase().as_str() {
            "given" => Ok(false),
            "longest-first" => Ok(true),
            _ => refuse!("{} is not an order; use given or longest-first", quoted(text)),
        })?;
        let (unit, longest_first) =
            (self.read("cost_unit", CostUnit::parse)?, longest_first == Some(true));
        Ok(Reading { column, minus, task_kind, unit, mark: self.mark()?, longest_first })
    }

    fn mark(&self) -> Result<Option<Mark>> {
        self.read("decimal", |text| match text.to_lowercase().as_str() {
            "point" | "." => Ok(Mark::Point),
            "comma" | "," => Ok(Mark::Comma),
            _ => refuse!("{} is not a decimal mark; use point or comma", quoted(text)),
        })
    }
}

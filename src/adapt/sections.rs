//! An application file as text: keys, and the applications, loops and phases nested in it. Keys that
//! a program sets are kept in the same form, so both share their spellings and errors.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use toml::de::{DeTable, DeValue};

use crate::disk::input;
use crate::error::{Error, Result, quoted, refuse};
use crate::files::description::{Description, LOOP_KEYS};
use crate::files::overrides::definitions;
use crate::files::settings::{BY_NAME_KEYS, Origin, Settings};
use crate::technique::Technique;

const PRESETS: [(&str, &str); 2] = [
    ("timesteps", include_str!("../../datasets/timesteps.toml")),
    ("shifting", include_str!("../../datasets/shifting.toml")),
];
/// A file takes about a hundred times its size in memory.
const MOST_BYTES: u64 = 16 << 20;

/// The keys of a whole application, besides a scenario's.
const RUN_KEYS: [&str; 11] = [
    "name",
    "steps",
    "seeds",
    "redraw",
    "step_costs",
    "techniques",
    "agents",
    "sharing",
    "tolerance",
    "nominal",
    "oracle",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    File,
    Application,
    Loop,
    Phase,
    /// A phase of one loop, which cannot change the workers.
    LoopPhase,
}

impl Level {
    /// The key in its usual spelling, if it belongs at this level and has a value.
    pub fn check(self, key: &str, texts: &[String], origin: &Origin) -> Result<&'static str> {
        let scenario = Vec::from_iter(Description::keys());
        let keys = match self {
            Self::File | Self::Application => [&RUN_KEYS[..], &scenario].concat(),
            Self::Loop => [&["name"][..], &LOOP_KEYS].concat(),
            Self::Phase => [&["steps", "drift"][..], &scenario].concat(),
            Self::LoopPhase => [&["steps", "drift"][..], &LOOP_KEYS].concat(),
        };
        match keys.iter().find(|&&known| known == key.replace('-', "_")) {
            Some(key) if !texts.is_empty() => Ok(key),
            Some(_) => {
                origin.refuse("the list is empty; give at least one value, or leave the key out")
            }
            None => origin.refuse(format!("unknown key; the keys here are {}", keys.join(", "))),
        }
    }

    /// The level of the tables of this name within it.
    fn inner(self, name: &str) -> Option<Self> {
        match (self, name) {
            (Self::File, "application") => Some(Self::Application),
            (Self::File | Self::Application, "loop") => Some(Self::Loop),
            (Self::File | Self::Application, "phase") => Some(Self::Phase),
            (Self::Loop, "phase") => Some(Self::LoopPhase),
            _ => None,
        }
    }
}

/// One value, or a list of at least one.
#[derive(Debug, Clone)]
pub(super) struct Entry {
    pub texts: Vec<String>,
    pub origin: Arc<Origin>,
    /// The numbers that `costs` stands for, if it names no file.
    cost_values: Option<Arc<Vec<f64>>>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Section {
    pub origin: Arc<Origin>,
    pub entries: BTreeMap<&'static str, Entry>,
    pub formulas: Vec<Technique>,
    pub applications: Vec<Section>,
    pub loops: Arc<Vec<Section>>,
    pub phases: Arc<Vec<Section>>,
}

/// A TOML table. `origin` gives the place of a key from its offset in the file and its name.
fn section(
    table: &DeTable,
    level: Level,
    origin: &dyn Fn(usize, &str) -> Origin,
) -> Result<Section> {
    let mut own = Section::default();
    for (key, value) in table {
        let (place, key) = (origin(key.span().start, key.get_ref()), key.get_ref().to_lowercase());
        let items = value.get_ref().as_array().map_or(std::slice::from_ref(value), |it| it);
        if let Some(inner) = level.inner(&key) {
            for item in items {
                let Some(table) = item.get_ref().as_table() else {
                    return place
                        .refuse(format!("it must be a table; start each with a line [[{key}]]"));
                };
                let start = origin(item.span().start, "").into();
                own.push(inner, Section { origin: start, ..section(table, inner, origin)? });
            }
        } else if key == "define" && matches!(level, Level::File | Level::Application) {
            let Some(table) = value.get_ref().as_table() else {
                return place
                    .refuse("it must be a table, as in define = { THIRDS = \"ceil(R/(3*P))\" }");
            };
            own.formulas =
                pairs(table).and_then(|it| definitions(&it)).map_err(|it| place.locate(it))?;
        } else if key != "format" || level != Level::File {
            let is_by_name = BY_NAME_KEYS.contains(&key.replace('-', "_").as_str());
            let text = |item: &DeValue| match item.as_table().filter(|_| is_by_name) {
                Some(table) => Ok(pairs(table)?.join(";")),
                None => scalar(item),
            };
            let texts = items.iter().map(|item| text(item.get_ref())).collect::<Result<_>>();
            own.add(level, &key, texts.map_err(|error| place.locate(error))?, place)?;
        }
    }
    Ok(own)
}

/// Each entry as `NAME=VALUE`.
fn pairs(table: &DeTable) -> Result<Vec<String>> {
    table
        .iter()
        .map(|(name, it)| Ok(format!("{}={}", name.get_ref(), scalar(it.get_ref())?)))
        .collect()
}

fn scalar(value: &DeValue) -> Result<String> {
    match value {
        DeValue::String(text) => Ok(text.to_string()),
        DeValue::Integer(number) => Ok(number.to_string()),
        DeValue::Float(number) => Ok(number.to_string()),
        DeValue::Boolean(truth) => Ok(truth.to_string()),
        other => refuse!("found {}, where a number or a quoted text belongs", other.type_str()),
    }
}

impl Section {
    /// `source` is a preset's name or a file.
    pub fn read(source: &Path) -> Result<Self> {
        let name = input::name(source);
        if let Some((name, text)) = PRESETS.iter().find(|it| it.0.eq_ignore_ascii_case(&name)) {
            return Self::parse(text, Path::new(name));
        }
        if source != Path::new("-") && !source.exists() {
            let (name, presets) = (quoted(&name), PRESETS.map(|preset| preset.0).join(", "));
            refuse!(Unreadable: "{name} is neither a file nor a preset; the presets are {presets}");
        }
        let bytes = input::bytes(source, input::DESCRIPTION_BYTES)?;
        if bytes.len() as u64 > MOST_BYTES {
            refuse!(PastLimit: "{name}: it is past the limit of 16 MiB; measured costs go in `step_costs = FILE`");
        }
        Self::parse(&input::text(&bytes).map_err(input::at_fault(source))?, source)
    }

    fn parse(text: &str, path: &Path) -> Result<Self> {
        let (name, lines) = (input::name(path), input::Lines::of(text));
        // This reports faults of syntax and of the format's version, as for every other TOML file.
        Settings::parse(text, &name)?;
        let table =
            DeTable::parse(text).map_err(|it| Error::input(it.message()).in_file(&*name))?;
        section(table.get_ref(), Level::File, &|at, key| Origin::in_file(path, lines.at(at), key))
    }

    /// Adds a loop or a phase from `key=value` words. `name` is what messages call it.
    pub fn push_words(&mut self, level: Level, name: &str, words: &str) -> Result<()> {
        let place = format!("`{name}` {}", quoted(words));
        let mut own = Self { origin: Origin::named(place.clone()).into(), ..Self::default() };
        for word in words.split_whitespace() {
            let Some((key, value)) = word.split_once('=') else {
                let fix = "write key=value, with blanks between";
                return own.origin.refuse(format!("{} has no value; {fix}", quoted(word)));
            };
            let origin = Origin::named(format!("{place}: {key}"));
            own.add(level, &key.to_lowercase(), vec![value.to_owned()], origin)?;
        }
        self.push(level, own);
        Ok(())
    }

    fn push(&mut self, level: Level, inner: Self) {
        match level {
            Level::Application => self.applications.push(inner),
            Level::Loop => Arc::make_mut(&mut self.loops).push(inner),
            _ => Arc::make_mut(&mut self.phases).push(inner),
        }
    }

    /// Sets a key that must not be set yet.
    fn add(&mut self, level: Level, key: &str, texts: Vec<String>, origin: Origin) -> Result<()> {
        let key = level.check(key, &texts, &origin)?;
        if self.entries.contains_key(key) {
            return origin.refuse("the key is given twice; keep one");
        }
        self.set(key, texts, origin.into());
        Ok(())
    }

    pub fn set(&mut self, key: &'static str, texts: Vec<String>, origin: Arc<Origin>) {
        self.entries.insert(key, Entry { texts, origin, cost_values: None });
    }

    pub fn set_description(&mut self, mut description: Description) {
        self.formulas.append(&mut description.formulas);
        for key in Description::keys() {
            let cost_values = description.cost_values.take_if(|_| key == "costs");
            let Some((text, origin)) = description.remove(key) else { continue };
            self.entries.insert(key, Entry { texts: vec![text], origin, cost_values });
        }
    }

    /// This section with `other`'s keys, loops and phases in place of its own, where that has any.
    pub fn under(&self, other: &Self) -> Self {
        let either = |own: &Arc<Vec<Self>>, others: &Arc<Vec<Self>>| {
            Arc::clone(if others.is_empty() { own } else { others })
        };
        Self {
            origin: self.origin.clone(),
            entries: self.entries.clone().into_iter().chain(other.entries.clone()).collect(),
            formulas: [&self.formulas[..], &other.formulas].concat(),
            applications: Vec::new(),
            loops: either(&self.loops, &other.loops),
            phases: either(&self.phases, &other.phases),
        }
    }

    pub fn list<T>(&self, key: &str, mut read: impl FnMut(&str) -> Result<T>) -> Result<Vec<T>> {
        let Some(Entry { texts, origin, .. }) = self.entries.get(key) else {
            return Ok(Vec::new());
        };
        let values = texts.iter().map(|text| read(text)).collect::<Result<_>>();
        values.map_err(|error| origin.locate(error.about_setting(key)))
    }

    pub fn single<T>(&self, key: &str, read: impl FnMut(&str) -> Result<T>) -> Result<Option<T>> {
        match self.entries.get(key).filter(|entry| entry.texts.len() > 1) {
            Some(entry) => entry.origin.refuse("a list does not belong here; give one value"),
            None => Ok(self.list(key, read)?.pop()),
        }
    }

    pub fn text(&self, key: &str) -> Result<Option<String>> {
        self.single(key, |text| Ok(text.to_owned()))
    }

    /// The value that goes with the key's text, which must be one of these names.
    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let names: Vec<&str> = choices.iter().map(|choice| choice.0).collect();
        self.single(key, |text| {
            match names.iter().position(|it| it.eq_ignore_ascii_case(text.trim())) {
                Some(at) => Ok(choices[at].1),
                None => refuse!("{} is not known; use one of {}", quoted(text), names.join(", ")),
            }
        })
    }

    /// The keys that describe a scenario.
    pub fn description(&self) -> Result<Description> {
        let mut description = Description::default();
        for key in Description::keys() {
            let Some(text) = self.text(key)? else { continue };
            description.set(key, text, self.entries[key].origin.clone());
        }
        description.cost_values = self.entries.get("costs").and_then(|it| it.cost_values.clone());
        description.formulas.clone_from(&self.formulas);
        Ok(description)
    }
}

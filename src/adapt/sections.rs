//! An application file as text: keys, and the applications, loops and phases nested in it. Flags
//! come down to the same, so both share their spellings and errors.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::disk::input;
use crate::error::{Error, Result, quoted, refuse};
use crate::files::description::{self, Description, LOOP_KEYS, Origin};
use crate::files::settings::Settings;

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
pub(crate) enum Level {
    File,
    Application,
    Loop,
    Phase,
    /// A phase of one loop, which cannot change the workers.
    LoopPhase,
}

impl Level {
    fn keys(self) -> Vec<&'static str> {
        match self {
            Self::File | Self::Application => {
                RUN_KEYS.into_iter().chain(description::keys()).collect()
            }
            Self::Loop => ["name"].into_iter().chain(LOOP_KEYS).collect(),
            Self::Phase => ["steps", "drift"].into_iter().chain(description::keys()).collect(),
            Self::LoopPhase => ["steps", "drift"].into_iter().chain(LOOP_KEYS).collect(),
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
pub(crate) struct Entry {
    pub texts: Vec<String>,
    pub origin: Arc<Origin>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Section {
    /// The file and line, or the flag, for messages.
    pub place: String,
    pub entries: BTreeMap<&'static str, Entry>,
    pub applications: Vec<Section>,
    pub loops: Arc<Vec<Section>>,
    pub phases: Arc<Vec<Section>>,
}

struct Source<'a> {
    lines: input::Lines,
    name: &'a str,
    folder: &'a Path,
}

impl Source<'_> {
    fn place<T>(&self, item: &Spanned<T>) -> String {
        format!("{}: line {}", self.name, self.lines.at(item.span().start))
    }

    fn section(&self, table: &DeTable, level: Level, place: String) -> Result<Section> {
        let mut section = Section { place, ..Section::default() };
        for (key, value) in table {
            let place = format!("{}: {}", self.place(key), key.get_ref());
            let key = key.get_ref().to_lowercase();
            let items = value.get_ref().as_array().map_or(std::slice::from_ref(value), |it| it);
            if let Some(inner) = level.inner(&key) {
                for item in items {
                    let Some(table) = item.get_ref().as_table() else {
                        refuse!("{place}: it must be a table; start each with a line [[{key}]]");
                    };
                    let list = match inner {
                        Level::Application => &mut section.applications,
                        Level::Loop => Arc::make_mut(&mut section.loops),
                        _ => Arc::make_mut(&mut section.phases),
                    };
                    list.push(self.section(table, inner, self.place(item))?);
                }
            } else if key != "format" || level != Level::File {
                let texts = items.iter().map(|item| scalar(item.get_ref())).collect::<Result<_>>();
                let origin = Origin { place: place.clone(), folder: self.folder.to_owned() };
                let entry = Entry {
                    texts: texts.map_err(|error| error.at(&place))?,
                    origin: origin.into(),
                };
                section.add(level, &key, entry)?;
            }
        }
        Ok(section)
    }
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
    pub fn load(source: &Path) -> Result<Self> {
        let name = input::name(source);
        if let Some((name, text)) = PRESETS.iter().find(|it| it.0.eq_ignore_ascii_case(&name)) {
            return Self::parse(text, name, Path::new(""));
        }
        if source != Path::new("-") && !source.exists() {
            let presets = PRESETS.map(|preset| preset.0).join(", ");
            refuse!("{} is neither a file nor a preset; the presets are {presets}", quoted(&name));
        }
        let bytes = input::bytes(source, input::DESCRIPTION_BYTES)?;
        if bytes.len() as u64 > MOST_BYTES {
            refuse!(
                "{name}: it is past the limit of 16 MiB; measured costs go in --step-costs FILE"
            );
        }
        let text = input::text(&bytes).map_err(|error| error.at(&name))?;
        Self::parse(&text, &name, source.parent().unwrap_or(Path::new("")))
    }

    fn parse(text: &str, name: &str, folder: &Path) -> Result<Self> {
        // This reports faults of syntax and of the format's version, as for every other TOML file.
        Settings::parse(text, name)?;
        let table = DeTable::parse(text).map_err(|it| Error::input(it.message()).at(name))?;
        let source = Source { lines: input::Lines::of(text), name, folder };
        source.section(table.get_ref(), Level::File, name.to_owned())
    }

    /// A loop or a phase from a flag's `key=value` words.
    pub fn from_words(flag: &str, text: &str, level: Level) -> Result<Self> {
        let mut section = Self { place: format!("{flag} {}", quoted(text)), ..Self::default() };
        for word in text.split_whitespace() {
            let Some((key, value)) = word.split_once('=') else {
                refuse!(
                    "{}: {} has no value; write key=value, with blanks between",
                    section.place,
                    quoted(word)
                );
            };
            let origin = Origin { place: format!("{}: {key}", section.place), ..Origin::default() };
            section.add(
                level,
                &key.to_lowercase(),
                Entry { texts: vec![value.to_owned()], origin: origin.into() },
            )?;
        }
        Ok(section)
    }

    fn add(&mut self, level: Level, key: &str, entry: Entry) -> Result<()> {
        let (keys, place) = (level.keys(), entry.origin.place.clone());
        let Some(&key) = keys.iter().find(|&&known| known == key.replace('-', "_")) else {
            refuse!("{place}: unknown key; the keys here are {}", keys.join(", "));
        };
        if entry.texts.is_empty() {
            refuse!("{place}: the list is empty; give at least one value, or leave the key out");
        }
        if self.entries.insert(key, entry).is_some() {
            refuse!("{place}: the key is given twice; keep one");
        }
        Ok(())
    }

    /// Takes a flag's values, if it has any.
    pub fn set_flag(
        &mut self,
        key: &'static str,
        flag: &str,
        texts: impl IntoIterator<Item = String>,
    ) {
        let texts: Vec<String> = texts.into_iter().collect();
        let origin = Arc::new(Origin { place: flag.to_owned(), ..Origin::default() });
        self.entries.extend((!texts.is_empty()).then_some((key, Entry { texts, origin })));
    }

    pub fn from_description(mut description: Description) -> Self {
        let entry = |key| {
            description.remove(key).map(|(text, origin)| (key, Entry { texts: vec![text], origin }))
        };
        Self { entries: description::keys().filter_map(entry).collect(), ..Self::default() }
    }

    /// This section with `other`'s keys, loops and phases in place of its own, where that has any.
    pub fn under(&self, other: &Self) -> Self {
        let either = |own: &Arc<Vec<Self>>, others: &Arc<Vec<Self>>| {
            Arc::clone(if others.is_empty() { own } else { others })
        };
        Self {
            place: self.place.clone(),
            entries: self.entries.clone().into_iter().chain(other.entries.clone()).collect(),
            applications: Vec::new(),
            loops: either(&self.loops, &other.loops),
            phases: either(&self.phases, &other.phases),
        }
    }

    pub fn list<T>(&self, key: &str, read: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
        let Some(Entry { texts, origin }) = self.entries.get(key) else { return Ok(Vec::new()) };
        texts.iter().map(|text| read(text).map_err(|error| error.at(&origin.place))).collect()
    }

    pub fn single<T>(&self, key: &str, read: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
        match self.entries.get(key).filter(|entry| entry.texts.len() > 1) {
            Some(entry) => {
                refuse!("{}: a list does not belong here; give one value", entry.origin.place)
            }
            None => Ok(self.list(key, read)?.pop()),
        }
    }

    /// The keys that describe a scenario.
    pub fn description(&self) -> Result<Description> {
        let mut description = Description::default();
        for key in description::keys() {
            if let Some(text) = self.single(key, |text| Ok(text.to_owned()))? {
                description.set(key, text, self.entries[key].origin.clone());
            }
        }
        Ok(description)
    }
}

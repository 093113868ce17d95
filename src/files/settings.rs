//! TOML files of plain `key = value` settings, which remember their lines.

use std::collections::BTreeMap;

use toml::{Spanned, Value};

use crate::disk::input::line_at;
use crate::error::{Error, Result, quoted, refuse};

/// The version of sweep and scenario files that this release writes and reads.
const FORMAT: i64 = 1;

pub(crate) struct Setting {
    pub value: Value,
    /// The file, line and key, for messages.
    pub place: String,
}

pub(crate) struct Settings {
    entries: BTreeMap<String, Setting>,
    asked: Vec<&'static str>,
}

impl Settings {
    /// Keys ignore letter case, and may be spelt with hyphens as flags are.
    pub fn parse(text: &str, file: &str) -> Result<Self> {
        let table: BTreeMap<Spanned<String>, Value> = toml::from_str(text).map_err(|error| {
            let line = line_at(text, error.span().map_or(0, |span| span.start));
            let source = quoted(text.lines().nth(line - 1).unwrap_or("").trim());
            Error::input(format!(
                "{file}: line {line}: {source} is not valid TOML: {}",
                error.message()
            ))
        })?;
        let mut settings = Self { entries: BTreeMap::new(), asked: Vec::new() };
        if table.len() > 1000 {
            refuse!("{file}: it has {} keys, which is no file of settings", table.len());
        }
        for (key, value) in table {
            let place =
                format!("{file}: line {}: {}", line_at(text, key.span().start), key.get_ref());
            let key = key.get_ref().to_lowercase().replace('-', "_");
            if let Some(twin) = settings.entries.insert(key, Setting { value, place }) {
                refuse!("{}: the key is given twice; keep one", twin.place);
            }
        }
        match settings.take("format") {
            None | Some(Setting { value: Value::Integer(FORMAT), .. }) => Ok(settings),
            Some(Setting { value, place }) => {
                refuse!(
                    "{place}: this release reads format {FORMAT}, not {value}; use a newer loopcast"
                )
            }
        }
    }

    pub fn take(&mut self, key: &'static str) -> Option<Setting> {
        self.asked.push(key);
        self.entries.remove(key)
    }

    /// Takes one value, or each of a list, and reads it.
    pub fn list<T>(
        &mut self,
        key: &'static str,
        read: impl Fn(&str) -> Result<T>,
    ) -> Result<Vec<T>> {
        let Some(Setting { value, place }) = self.take(key) else { return Ok(Vec::new()) };
        let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        if items.is_empty() {
            refuse!("{place}: the list is empty; give at least one value, or leave the key out");
        }
        items
            .iter()
            .map(|item| read(&scalar(item)?))
            .collect::<Result<_>>()
            .map_err(|e| e.at(place))
    }

    pub fn single<T>(
        &mut self,
        key: &'static str,
        read: impl Fn(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        let read = |it: Setting| {
            scalar(&it.value).and_then(|text| read(&text)).map_err(|e| e.at(it.place))
        };
        self.take(key).map(read).transpose()
    }

    /// Refuses the keys that were never asked for.
    pub fn finish(self) -> Result<()> {
        match self.entries.into_values().next() {
            None => Ok(()),
            Some(left) => {
                refuse!("{}: unknown key; the keys are {}", left.place, self.asked.join(", "))
            }
        }
    }
}

/// A string or number as the text that a flag would hold.
pub(crate) fn scalar(value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Float(number) => Ok(format!("{number:?}")),
        other => refuse!("found {}, where a number or a quoted text belongs", other.type_str()),
    }
}

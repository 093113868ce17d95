//! TOML files of plain `key = value` settings, which remember their lines.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use toml::{Spanned, Value};

use crate::disk::input::{self, line_at};
use crate::error::{Error, ErrorKind, Result, quoted, refuse};
use crate::version::Format;

/// The versions of sweep and scenario files. A file that gives none has version 1.
const FORMAT: Format<BTreeMap<String, Setting>> = Format(&[]);

/// The keys whose value may be a table of times by name, which stands for `NAME=TIME;NAME=TIME`.
pub(crate) const BY_NAME_KEYS: [&str; 2] = ["overhead_of", "chunk_overhead_of"];

pub(crate) struct Setting {
    pub value: Value,
    pub place: Origin,
}

/// Where a value was given.
#[derive(Debug, Clone, Default)]
pub(crate) struct Origin {
    /// The file's name and the line, unless a program gave the value.
    pub line: Option<(String, usize)>,
    /// The key as the file spells it, or what messages call a program's value. A table has none.
    pub key: String,
    /// What a relative path starts from.
    pub folder: PathBuf,
}

impl Origin {
    pub fn named(key: String) -> Self {
        Self { key, ..Self::default() }
    }

    pub fn in_file(path: &Path, line: usize, key: &str) -> Self {
        let folder = path.parent().unwrap_or(Path::new("")).to_owned();
        Self { line: Some((input::name(path).into_owned(), line)), key: key.to_owned(), folder }
    }

    pub fn path(&self, text: &str) -> PathBuf {
        if text == "-" { text.into() } else { self.folder.join(text) }
    }

    /// Keys ignore letter case, and may be spelt with hyphens as flags are.
    fn normal_key(&self) -> String {
        self.key.to_lowercase().replace('-', "_")
    }

    /// Puts the file, the line and the key into an error.
    pub fn locate(&self, error: Error) -> Error {
        let Some((file, line)) = &self.line else { return error.at(&self.key) };
        let error = match self.key.as_str() {
            "" => error,
            key => error.about_setting(&self.normal_key()).at(key),
        };
        error.at_line(*line).in_file(file)
    }

    pub fn refuse<T>(&self, why: impl Into<String>) -> Result<T> {
        Err(self.locate(Error::input(why)))
    }
}

pub(crate) struct Settings {
    entries: BTreeMap<String, Setting>,
    asked: Vec<&'static str>,
}

impl Settings {
    pub fn parse(text: &str, file: &str) -> Result<Self> {
        let table: BTreeMap<Spanned<String>, Value> = toml::from_str(text).map_err(|error| {
            let line = line_at(text, error.span().map_or(0, |span| span.start));
            let source = quoted(text.lines().nth(line - 1).unwrap_or("").trim());
            let what = format!("{source} is not valid TOML: {}", error.message());
            Error::input(what).at_line(line).in_file(file)
        })?;
        if table.len() > 1000 {
            let what = format!("it has {} keys, which is no file of settings", table.len());
            return Err(Error::new(ErrorKind::PastLimit, what).in_file(file));
        }
        let mut settings = Self { entries: BTreeMap::new(), asked: Vec::new() };
        for (key, mut value) in table {
            let line = line_at(text, key.span().start);
            let place = Origin::in_file(Path::new(file), line, key.get_ref());
            if BY_NAME_KEYS.contains(&place.normal_key().as_str()) {
                tables_to_text(&mut value).map_err(|error| place.locate(error))?;
            }
            let twin = settings.entries.insert(place.normal_key(), Setting { value, place });
            twin.map_or(Ok(()), |it| it.place.refuse("the key is given twice; keep one"))?;
        }
        let given = settings.take("format");
        let version = match given.as_ref().map(|it| (&it.value, &it.place)) {
            None => 1,
            Some((&Value::Integer(version @ 0..), _)) => version as u64,
            Some((value, place)) => place.refuse(format!("{value} is no version; write 1"))?,
        };
        FORMAT.upgrade(version, &mut settings.entries).map_err(|error| match &given {
            Some(given) => given.place.locate(error),
            None => error.in_file(file),
        })?;
        Ok(settings)
    }

    pub fn take(&mut self, key: &'static str) -> Option<Setting> {
        self.asked.push(key);
        self.entries.remove(key)
    }

    /// Takes one value, or each of a list, and reads it.
    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub fn list<T>(
        &mut self,
        key: &'static str,
        read: impl Fn(&str) -> Result<T>,
    ) -> Result<Vec<T>> {
        let Some(Setting { value, place }) = self.take(key) else { return Ok(Vec::new()) };
        let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        if items.is_empty() {
            place.refuse("the list is empty; give at least one value, or leave the key out")?
        }
        let items = items.iter().map(|item| read(&scalar(item)?));
        items.collect::<Result<_>>().map_err(|error| place.locate(error))
    }

    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub fn single<T>(
        &mut self,
        key: &'static str,
        read: impl Fn(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(Setting { value, place }) = self.take(key) else { return Ok(None) };
        scalar(&value).and_then(|text| read(&text)).map(Some).map_err(|error| place.locate(error))
    }

    /// Refuses the keys that were never asked for.
    pub fn finish(self) -> Result<()> {
        let Some(left) = self.entries.values().next() else { return Ok(()) };
        left.place.refuse(format!("unknown key; the keys are {}", self.asked.join(", ")))
    }
}

/// Also reaches the tables in a sweep's lists and random choices.
fn tables_to_text(value: &mut Value) -> Result<()> {
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(tables_to_text)?,
        Value::Table(table) if table.contains_key("choose") => {
            tables_to_text(&mut table["choose"])?
        }
        Value::Table(table) => {
            let pairs = table.iter().map(|(name, time)| Ok(format!("{name}={}", scalar(time)?)));
            *value = pairs.collect::<Result<Vec<_>>>()?.join(";").into();
        }
        _ => {}
    }
    Ok(())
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

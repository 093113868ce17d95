//! What the readers of users' files share: their settings, their result, and opening a file.

use std::path::Path;

use super::number::Mark;
use super::value::Value;
use crate::disk::input;
use crate::error::{Result, quoted, refuse};
use crate::scenario::units::CostUnit;

/// Reads a file and parses it. The file's name is put before the parser's errors and notes.
pub(crate) fn parse_file<T>(
    path: &Path,
    most_bytes: u64,
    notes: &mut Vec<String>,
    parse: impl FnOnce(&[u8], &mut Vec<String>) -> Result<T>,
) -> Result<T> {
    let (name, mut own_notes) = (input::name(path), Vec::new());
    let parsed = parse(&input::bytes(path, most_bytes)?, &mut own_notes);
    notes.extend(own_notes.iter().map(|note| format!("{name}: {note}")));
    parsed.map_err(input::at_fault(path))
}

/// The settings that say how to read a cost file.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Reading {
    pub column: Option<String>,
    pub minus: Option<String>,
    pub task_kind: Option<String>,
    pub unit: Option<CostUnit>,
    pub mark: Option<Mark>,
    pub longest_first: bool,
}

impl Reading {
    /// The unit of plain numbers: the one that some text of the file names, or else the settings'.
    pub(super) fn stated_unit(&self, named: Option<(CostUnit, &str)>) -> Result<Option<CostUnit>> {
        match (named, self.unit) {
            (Some((named, name)), Some(given)) if named != given => refuse!(
                "{} names another unit than `cost_unit`; drop that setting, or mend the name",
                quoted(name)
            ),
            _ => Ok(named.map(|it| it.0).or(self.unit)),
        }
    }
}

/// The costs of one recording of a loop, all in one unit.
pub(super) struct Recording {
    pub values: Vec<f64>,
    pub unit: CostUnit,
}

impl Recording {
    pub fn of_numbers(values: Vec<f64>, unit: Option<CostUnit>) -> Result<Self> {
        if let Some(at) = values.iter().position(|value| !(value.is_finite() && *value >= 0.0)) {
            refuse!("the cost at index {at} is {}; it must be finite and not negative", values[at]);
        }
        match unit {
            Some(unit) => Ok(Self { values, unit }),
            None => refuse!("the costs have no unit; give `cost_unit = flop`, s, ms, us or ns"),
        }
    }

    /// Values may carry units of their own. `given` is the unit of those that do not.
    pub fn of_values(values: Vec<Value>, given: Option<CostUnit>) -> Result<Self> {
        let unit = given.or_else(|| values.iter().find_map(|value| value.unit()));
        let unit = Self::of_numbers(Vec::new(), unit)?.unit;
        let cost = |value: Value| value.cost_in(unit, given.is_some());
        Ok(Self { values: values.into_iter().map(cost).collect::<Result<_>>()?, unit })
    }
}

//! Choosing the scenarios that are kept out of training by their value in a column.

use std::str::FromStr;

use crate::dataset::Level;
use crate::error::{Error, Result, quoted};
use crate::scenario::{numbers, units};

const MOST_LEVELS: usize = 20;

/// Scenarios to keep out of training. It is parsed from `workers=64`, from `workers=64..128`, or
/// from `workers` for each value of that column in turn.
#[derive(Debug, Clone, PartialEq)]
pub struct HoldOut {
    pub(super) column: String,
    value: Option<String>,
}

impl FromStr for HoldOut {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut parts = text.splitn(2, '=').map(|part| part.trim().to_owned());
        Ok(Self { column: parts.next().unwrap_or_default(), value: parts.next() })
    }
}

impl HoldOut {
    /// Each set of rows that is held out, with its name. `levels` has each row's value.
    pub(super) fn sets(&self, levels: &[Level], dataset: &str) -> Result<Vec<(String, Vec<bool>)>> {
        let (column, refuse) = (&self.column, |why| Err(Error::input(why).of_setting("hold_out")));
        let Some(value) = &self.value else {
            let mut all = Vec::from_iter(levels);
            all.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
            all.dedup();
            let count = all.len();
            if !(2..=MOST_LEVELS).contains(&count) {
                return refuse(format!(
                    "{column} has {count} values, and 2 to {MOST_LEVELS} can take turns; give one or a band, as in workers=64..128"
                ));
            }
            let name = |level: &Level| match level {
                Level::Number(number) => format!("{column}={number}"),
                Level::Text(text) => format!("{column}={text}"),
            };
            let set = |level| (name(level), levels.iter().map(|it| it == level).collect());
            return Ok(all.into_iter().map(set).collect());
        };
        let (low, high) = value.split_once("..").unwrap_or((value, value));
        let number =
            |it| units::seconds(it).or_else(|_| numbers::count(it).map(|it| it as f64)).ok();
        let band = number(low).zip(number(high)).map(|(low, high)| low..=high);
        let is_held = |level: &Level| match level {
            Level::Number(number) => band.as_ref().is_some_and(|band| band.contains(number)),
            Level::Text(text) => text == value || text.split(':').next() == Some(value),
        };
        let (name, rows) =
            (format!("{column}={value}"), Vec::from_iter(levels.iter().map(is_held)));
        if !rows.contains(&true) {
            return refuse(format!("no scenario of {dataset} has {}", quoted(&name)));
        }
        Ok(vec![(name, rows)])
    }
}

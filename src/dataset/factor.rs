//! One key of a sweep file: a value, a list that is an axis of the grid, or a random choice.
//! A value may hold random ranges, as in `gamma:mean=1ms,cv={0.1..4 log}`, and cells of a table of
//! rows, as in `gamma:mean=1ms,cv={spread}`.

use std::fmt::Write;

use toml::Value;

use crate::error::{Result, quoted, refuse};
use crate::files::scenarios::heading;
use crate::files::settings::scalar;
use crate::scenario::numbers;
use crate::technique::parameter;

#[derive(Debug)]
enum Piece {
    Text(String),
    Range { low: f64, high: f64, log: bool },
    Column(String),
}

/// Gives the present row's cell under a heading.
pub(super) type Cells<'a> = &'a dyn Fn(&str) -> &'a str;

#[derive(Debug)]
pub(super) struct Factor {
    options: Vec<Vec<Piece>>,
    /// Running sums of the options' weights; none on an axis.
    weights: Option<Vec<f64>>,
    /// Counts are rounded to whole numbers, and other draws to five digits.
    counts: bool,
}

impl Factor {
    pub fn parse(key: &str, value: &Value) -> Result<Self> {
        let (options, weights) = match value {
            Value::Array(options) => (&options[..], None),
            Value::Table(choice) => {
                let options = choice.get("choose").and_then(Value::as_array);
                let other =
                    choice.keys().find(|key| !["choose", "weights"].contains(&key.as_str()));
                let (Some(options), None) = (options, other) else {
                    refuse!(
                        "unknown key {}; a random choice is written {{ choose = [...], weights = [...] }}",
                        quoted(other.map_or("", String::as_str))
                    );
                };
                (&options[..], Some(running_weights(choice.get("weights"), options.len())?))
            }
            single => (std::slice::from_ref(single), None),
        };
        if options.is_empty() {
            refuse!("the list is empty; give at least one value");
        }
        let options =
            options.iter().map(|option| pieces(&scalar(option)?)).collect::<Result<_>>()?;
        let counts = ["tasks", "workers", "message_bytes", "workers_per_node", "fail"]
            .contains(&key)
            || parameter::keyed().any(|it| it.0 == key && it.1.is_whole());
        Ok(Self { options, weights, counts })
    }

    /// How many levels it adds to the grid.
    pub fn levels(&self) -> u64 {
        if self.weights.is_some() { 1 } else { self.options.len() as u64 }
    }

    pub fn has_options(&self) -> bool {
        self.options.len() > 1
    }

    /// How many numbers a draw takes at most.
    pub fn dimensions(&self) -> usize {
        let ranges = |option: &Vec<Piece>| {
            option.iter().filter(|it| matches!(it, Piece::Range { .. })).count()
        };
        usize::from(self.weights.is_some()) + self.options.iter().map(ranges).max().unwrap_or(0)
    }

    /// Its options, without the ends of their ranges.
    pub fn outline(&self) -> String {
        let piece = |piece: &'_ Piece| match piece {
            Piece::Text(text) | Piece::Column(text) => text.clone(),
            Piece::Range { .. } => "{}".to_owned(),
        };
        self.options
            .iter()
            .flat_map(|option| option.iter().map(piece).chain([";".to_owned()]))
            .collect()
    }

    /// The headings of the cells that it takes.
    pub fn columns(&self) -> impl Iterator<Item = &String> {
        let pieces = self.options.iter().flatten();
        pieces.filter_map(|it| if let Piece::Column(name) = it { Some(name) } else { None })
    }

    /// The value at a level of the grid. `share` gives the numbers in [0, 1) for what is random.
    pub fn draw(&self, level: u64, cells: Cells, mut share: impl FnMut() -> f64) -> String {
        let option = self.weights.as_ref().map_or(level as usize, |sums| {
            let point = share() * sums[sums.len() - 1];
            sums.partition_point(|&sum| sum <= point).min(sums.len() - 1)
        });
        self.fill(option, cells, share)
    }

    /// Each option with its ranges at their middles, for checking a file before it runs.
    pub fn typical(&self, cells: Cells) -> Vec<String> {
        (0..self.options.len()).map(|option| self.fill(option, cells, || 0.5)).collect()
    }

    fn fill(&self, option: usize, cells: Cells, mut share: impl FnMut() -> f64) -> String {
        let mut text = String::new();
        for piece in &self.options[option] {
            let value = match *piece {
                Piece::Text(ref fixed) => {
                    text += fixed;
                    continue;
                }
                Piece::Column(ref name) => {
                    text += cells(name);
                    continue;
                }
                Piece::Range { low, high, log: true } => low * libm::pow(high / low, share()),
                Piece::Range { low, high, log: false } => low + (high - low) * share(),
            };
            let written =
                if self.counts { write!(text, "{value:.0}") } else { write!(text, "{value:.4e}") };
            written.expect("a string takes any text");
        }
        text
    }
}

fn running_weights(weights: Option<&Value>, options: usize) -> Result<Vec<f64>> {
    let weights = match weights.map(Value::as_array) {
        None => vec![1.0; options],
        Some(Some(weights)) if weights.len() == options => {
            weights.iter().map(|weight| numbers::number(&scalar(weight)?)).collect::<Result<_>>()?
        }
        Some(_) => refuse!("weights must list one number for each of the {options} choices"),
    };
    let mut sum = 0.0;
    let sums = weights.iter().map(|weight| {
        sum += weight;
        sum
    });
    match sums.collect::<Vec<f64>>() {
        sums if sums.last().is_none_or(|total| total.is_normal()) => Ok(sums),
        _ => refuse!("the weights must add up to a finite number above 0"),
    }
}

fn pieces(mut text: &str) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    while let Some((before, rest)) = text.split_once('{') {
        let Some((inside, after)) = rest.split_once('}') else {
            refuse!(
                "{} holds no range; write {{1..8}}, or {{1..8 log}} for a log-uniform one",
                quoted(text)
            );
        };
        pieces.push(Piece::Text(before.to_owned()));
        text = after;
        let Some((low, high)) = inside.split_once("..") else {
            pieces.push(Piece::Column(heading(inside)));
            continue;
        };
        let (high, log) =
            high.trim().strip_suffix("log").map_or((high, false), |high| (high, true));
        let (low, high) = (numbers::number(low)?, numbers::number(high)?);
        if low > high || (log && low == 0.0) {
            refuse!("the range {low}..{high} must not fall, and a log range must start above 0");
        }
        pieces.push(Piece::Range { low, high, log });
    }
    pieces.push(Piece::Text(text.to_owned()));
    Ok(pieces)
}

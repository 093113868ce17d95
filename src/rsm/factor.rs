//! The things that an experiment varies.

use std::str::FromStr;

use serde::Serialize;

use crate::error::{Error, Result, quoted, refuse};
use crate::files::runs::{Cell, Mark, is_doubtful_time, same_name};
use crate::files::value::Value;
use crate::learn::surface::Coding;

const MOST_FACTORS: usize = 20;
pub(super) const MOST_LEVELS: usize = 100;
/// Squares and cubes of anything larger could overflow.
pub(super) const LARGEST: f64 = 1e30;

/// A factor as a user writes it. It parses from `NAME`, `NAME=LOW..HIGH` or `NAME=A,B,C`, followed by
/// any of `:log`, `:int` and `:categorical`.
#[derive(Debug, Clone)]
pub struct FactorSpec {
    pub(super) name: String,
    pub(super) values: Values,
    pub(super) log: bool,
    pub(super) whole: bool,
    /// Whether the values were written as times. They are then in seconds.
    pub(super) timed: bool,
    pub(super) is_block: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Values {
    Unstated,
    Range(f64, f64),
    /// In rising order.
    Numbers(Vec<f64>),
    /// Empty where the data is to name the levels.
    Names(Vec<String>),
}

/// A plain number, or in seconds a duration such as `10us` or a date.
pub(crate) fn quantity(text: &str) -> Option<f64> {
    let value = match text.trim().parse() {
        Ok(number) => number,
        Err(_) if text.contains(',') || is_doubtful_time(text) => return None,
        Err(_) => match Value::read(text.trim(), Mark::Point)? {
            Value::Number(value) | Value::Seconds(value) | Value::Flop(value) => value,
            Value::Time(time) => time.seconds(),
        },
    };
    Some(value).filter(|value| value.abs() <= LARGEST)
}

/// The first name that repeats an earlier one, in any letter case.
pub(super) fn repeated_name(names: &[impl AsRef<str>]) -> Option<&str> {
    let name = |at: usize| names[at].as_ref();
    (1..names.len()).find(|&at| (0..at).any(|it| same_name(name(it), name(at)))).map(name)
}

impl FromStr for FactorSpec {
    type Err = Error;

    fn from_str(mut text: &str) -> Result<Self> {
        let mut marks = Vec::new();
        while let Some((rest, mark @ ("log" | "int" | "categorical"))) = text.rsplit_once(':') {
            marks.push(mark);
            text = rest;
        }
        let (name, list) = text.split_once('=').map_or((text, None), |it| (it.0, Some(it.1)));
        if name.trim().is_empty() {
            refuse!("the factor has no name; write it as in workers=4..64 or policy=FCFS,LJF");
        }
        let categorical = marks.contains(&"categorical");
        let values = match list {
            None if categorical => Values::Names(Vec::new()),
            None => Values::Unstated,
            Some(list) => Values::parse(list, categorical)?,
        };
        let (log, whole) = (marks.contains(&"log"), marks.contains(&"int"));
        let timed = list.is_some_and(|list| list.contains(['s', 'm', 'h']));
        let spec =
            Self { name: name.trim().to_owned(), values, log, whole, timed, is_block: false };
        match spec.ends() {
            Some((low, _)) if log && low <= 0.0 => {
                refuse!("{low} has no logarithm; start above 0, or drop :log")
            }
            None if (log || whole) && spec.values != Values::Unstated => {
                refuse!(":log and :int are for numbers; drop them")
            }
            _ => Ok(spec),
        }
    }
}

impl Values {
    fn parse(list: &str, categorical: bool) -> Result<Self> {
        if let Some((low, high)) = list.split_once("..").filter(|_| !categorical) {
            return match (quantity(low), quantity(high)) {
                (Some(low), Some(high)) if low <= high => Ok(Self::Range(low, high)),
                (Some(_), Some(_)) => {
                    refuse!("{} runs backwards; put the low end first", quoted(list))
                }
                _ => refuse!(
                    "{} is not a range; write numbers or times, as in 0.5..2, 4..64:int or 1us..1ms:log",
                    quoted(list)
                ),
            };
        }
        // Semicolons let a level such as SS,25 keep its comma.
        let items = list.split(if list.contains(';') { ';' } else { ',' }).map(str::trim);
        let names: Vec<String> = items.filter(|it| !it.is_empty()).map(str::to_owned).collect();
        if !(1..=MOST_LEVELS).contains(&names.len()) {
            refuse!("there are {} levels; list 2 to {MOST_LEVELS}, or give a range", names.len());
        }
        let numbers: Option<Vec<f64>> = names.iter().map(|name| quantity(name)).collect();
        if let Some(mut numbers) = numbers.filter(|_| !categorical) {
            numbers.sort_by(f64::total_cmp);
            numbers.dedup();
            return Ok(Self::Numbers(numbers));
        }
        match repeated_name(&names) {
            Some(twice) => refuse!("the level {} is listed twice; keep one", quoted(twice)),
            None => Ok(Self::Names(names)),
        }
    }
}

impl FactorSpec {
    /// A column of blocks, such as days or machines, which gets a main effect only.
    pub fn block(name: &str) -> Self {
        let (name, values) = (name.trim().to_owned(), Values::Names(Vec::new()));
        Self { name, values, log: false, whole: false, timed: false, is_block: true }
    }

    /// The kind of a factor whose levels are named.
    pub(super) fn listed_levels(&self) -> Option<Kind> {
        let Values::Names(levels) = &self.values else { return None };
        (!levels.is_empty()).then(|| Kind::Categorical { levels: levels.clone() })
    }

    pub(super) fn ends(&self) -> Option<(f64, f64)> {
        match &self.values {
            Values::Range(low, high) => Some((*low, *high)),
            Values::Numbers(numbers) => Some((numbers[0], numbers[numbers.len() - 1])),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Factor {
    /// The letter that stands for it in the names of terms.
    pub symbol: char,
    pub name: String,
    #[serde(flatten)]
    pub kind: Kind,
    /// A block shifts the response, and interacts with nothing.
    #[serde(rename = "block", skip_serializing_if = "std::ops::Not::not")]
    pub is_block: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub(crate) enum Kind {
    /// `low` is coded as −1 and `high` as 1.
    Numeric { low: f64, high: f64, log: bool },
    /// Its value at a point is the index of a level.
    Categorical { levels: Vec<String> },
}

impl Factor {
    /// The factors that the specs describe. They get the letters in order, but
    /// a factor whose name is a letter keeps it.
    pub fn list(
        specs: &[FactorSpec],
        mut kind: impl FnMut(usize, &FactorSpec) -> Result<Kind>,
    ) -> Result<Vec<Self>> {
        if specs.is_empty() {
            refuse!("there is no factor; name at least one");
        } else if specs.len() > MOST_FACTORS {
            refuse!(PastLimit: "{} factors are past the limit of {MOST_FACTORS}; keep fewer", specs.len());
        }
        let own = |spec: &FactorSpec| {
            spec.name.to_ascii_uppercase().parse().ok().filter(char::is_ascii_uppercase)
        };
        let mut spare =
            ('A'..='Z').filter(|&letter| specs.iter().all(|it| own(it) != Some(letter)));
        let mut factors: Vec<Self> = Vec::new();
        for (at, spec) in specs.iter().enumerate() {
            if factors.iter().any(|it| same_name(&it.name, &spec.name)) {
                refuse!("the factor {} is given twice; keep one", quoted(&spec.name));
            }
            let symbol =
                own(spec).or_else(|| spare.next()).expect("there are more letters than factors");
            let factor = Self {
                symbol,
                name: spec.name.clone(),
                kind: kind(at, spec)?,
                is_block: spec.is_block,
            };
            if factor.ends().0 == factor.ends().1 {
                refuse!(
                    "the factor {} is constant at {}, so its effect cannot be measured; vary it, or drop it",
                    quoted(&factor.name),
                    factor.cell(factor.ends().0)
                );
            }
            factors.push(factor);
        }
        Ok(factors)
    }

    pub fn find(factors: &[Self], name: &str) -> Result<usize> {
        factors.iter().position(|it| same_name(&it.name, name)).ok_or_else(|| {
            let names: Vec<&str> = factors.iter().map(|it| it.name.as_str()).collect();
            Error::input(format!("{} is not a factor; they are {}", quoted(name), names.join(", ")))
        })
    }

    pub fn levels(&self) -> Option<&[String]> {
        if let Kind::Categorical { levels } = &self.kind { Some(levels) } else { None }
    }

    /// The values of a categorical factor, which are its levels' indices.
    pub fn level_values(&self) -> Option<Vec<f64>> {
        Some((0..self.levels()?.len()).map(|level| level as f64).collect())
    }

    pub fn is_log(&self) -> bool {
        matches!(self.kind, Kind::Numeric { log: true, .. })
    }

    /// The least and the greatest value.
    pub fn ends(&self) -> (f64, f64) {
        match &self.kind {
            Kind::Numeric { low, high, .. } => (*low, *high),
            Kind::Categorical { levels } => (0.0, (levels.len() - 1) as f64),
        }
    }

    pub fn coding(&self) -> Coding {
        match &self.kind {
            &Kind::Numeric { low, high, log } => {
                let [low, high] = [low, high].map(|end| if log { libm::log(end) } else { end });
                Coding::Number { centre: (low + high) / 2.0, half_range: (high - low) / 2.0, log }
            }
            Kind::Categorical { levels } => Coding::Levels(levels.len()),
        }
    }

    /// The value that lies a share of the way between two others, on the factor's scale.
    pub fn between(&self, (low, high): (f64, f64), share: f64) -> f64 {
        match share {
            ..=0.0 => low,
            1.0.. => high,
            _ if self.is_log() => low * libm::pow(high / low, share),
            _ => low + share * (high - low),
        }
    }

    /// For a block, the value that stands for the mean over all blocks. All its inputs are 0.
    pub fn mean_block(&self) -> Option<f64> {
        self.levels().filter(|_| self.is_block).map(|levels| levels.len() as f64)
    }

    pub fn cell(&self, value: f64) -> Cell {
        let level =
            |levels: &[String]| levels.get(value as usize).map_or("mean", |it| it).to_owned();
        self.levels().map_or(Cell::Number(value), |levels| Cell::Text(level(levels)))
    }

    pub fn value(&self, cell: &Cell) -> Result<f64> {
        let (name, text) = (&self.name, cell.to_string());
        match (self.levels(), quantity(&text)) {
            _ if cell.is_empty() => refuse!("{name} is empty; fill it in, or remove the run"),
            (Some(levels), _) => match levels.iter().position(|level| cell.is(level)) {
                Some(level) => Ok(level as f64),
                None => {
                    refuse!("{name} has no level {}; it has {}", quoted(&text), levels.join(", "))
                }
            },
            (None, Some(value)) if value <= 0.0 && self.is_log() => {
                refuse!("{name} is {value}, which has no logarithm; keep it above 0, or drop :log")
            }
            (None, Some(value)) => Ok(value),
            (None, None) => refuse!(
                "{name} is {}, not a number within ±{LARGEST:e}; correct it, or name the factor as \
                 {name}:categorical",
                quoted(&text)
            ),
        }
    }

    /// Checks a point that a program has given as numbers.
    pub fn check_point(factors: &[Self], point: &[f64]) -> Result<()> {
        let (given, needed) = (point.len(), factors.len());
        if given != needed {
            refuse!("a point has {given} values; give one for each of the {needed} factors");
        }
        factors.iter().zip(point).try_for_each(|(factor, &value)| match factor.levels() {
            None => factor.value(&Cell::Number(value)).map(drop),
            Some(_) if factor.mean_block() == Some(value) => Ok(()),
            Some(levels) if (0..levels.len()).any(|level| level as f64 == value) => Ok(()),
            Some(levels) => refuse!("{} is {value}; give an index among {levels:?}", factor.name),
        })
    }

    /// A point as a JSON object of the factors' names and values.
    pub fn json(factors: &[Self], point: &[f64]) -> serde_json::Value {
        let entry = |(factor, &value): (&Self, &f64)| match factor.cell(value) {
            Cell::Number(number) => (factor.name.clone(), number.into()),
            Cell::Text(level) => (factor.name.clone(), level.into()),
        };
        serde_json::Value::Object(factors.iter().zip(point).map(entry).collect())
    }

    /// A point such as `workers=8,policy=LJF`. A comma that no `name=` follows is part of a value.
    pub fn point(factors: &[Self], text: &str) -> Result<Vec<f64>> {
        let mut pairs: Vec<(&str, String)> = Vec::new();
        for part in text.split(',') {
            match (part.split_once('='), pairs.last_mut()) {
                (Some((name, value)), _) => pairs.push((name, value.trim().to_owned())),
                (None, Some(last)) => last.1.extend([",", part]),
                (None, None) => {
                    refuse!("{} has no name; write NAME=VALUE,NAME=VALUE", quoted(part))
                }
            }
        }
        let mut point = vec![None; factors.len()];
        for (name, value) in pairs {
            let at = Self::find(factors, name)?;
            if point[at].replace(factors[at].value(&Cell::Text(value))?).is_some() {
                refuse!("{name} is given twice; keep one");
            }
        }
        let point: Vec<_> =
            point.into_iter().zip(factors).map(|it| it.0.or(it.1.mean_block())).collect();
        match point.iter().position(Option::is_none) {
            Some(at) => refuse!("{} is missing; give a value for every factor", factors[at].name),
            None => Ok(point.into_iter().flatten().collect()),
        }
    }
}

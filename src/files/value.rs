//! What a cell holds: a number, a duration, an amount of work, or a date and time. Every reader of
//! tables and logs uses this, so they all accept the same forms.

use std::fmt;

use jiff::civil::{DateTime, date};
use jiff::fmt::temporal::Pieces;
use jiff::{SignedDuration, Timestamp};

use super::number::Mark;
use crate::error::{Result, quoted, refuse};
use crate::scenario::units::{self, CostUnit};

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Value {
    Number(f64),
    Seconds(f64),
    Flop(f64),
    Time(Time),
}

/// A date and a time of day.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Time {
    since_1970: SignedDuration,
    /// Whether it states its offset from UTC. If not, it is on some local clock.
    pub has_offset: bool,
}

impl Time {
    /// ISO 8601, with a `T` or a blank before the time of day.
    fn read(cell: &str) -> Option<Self> {
        if cell.as_bytes().get(4) != Some(&b'-') || !cell.contains(':') {
            return None;
        }
        let joined = cell
            .contains(' ')
            .then(|| cell.replace(" UTC", "Z").replace(" +", "+").replace(" -", "-"));
        let pieces = Pieces::parse(joined.as_deref().unwrap_or(cell)).ok()?;
        let local = pieces.date().to_datetime(pieces.time()?).duration_since(EPOCH);
        let offset_s = pieces.to_numeric_offset().map(|offset| offset.seconds());
        Some(Self {
            since_1970: local - SignedDuration::from_secs(offset_s.unwrap_or(0).into()),
            has_offset: offset_s.is_some(),
        })
    }

    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub fn from_seconds(seconds: f64, has_offset: bool) -> Option<Self> {
        Some(Self { since_1970: SignedDuration::try_from_secs_f64(seconds).ok()?, has_offset })
    }

    pub fn seconds(self) -> f64 {
        self.since_1970.as_secs_f64()
    }

    pub fn seconds_since(self, other: Self) -> Result<f64> {
        if self.has_offset != other.has_offset {
            refuse!(
                "of the times {self} and {other}, only one has an offset from UTC; write all with one, or none"
            );
        }
        Ok((self.since_1970 - other.since_1970).as_secs_f64())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Timestamp::from_duration(self.since_1970).map(|time| time.to_string()) {
            Ok(text) if self.has_offset => f.write_str(&text),
            Ok(text) => f.write_str(text.trim_end_matches('Z')),
            Err(_) => write!(f, "{}", self.seconds()),
        }
    }
}

impl Value {
    #[inline]
    pub fn read(cell: &str, mark: Mark) -> Option<Self> {
        mark.read(cell).map(Self::Number).or_else(|| Self::read_with_unit(cell, mark))
    }

    fn read_with_unit(cell: &str, mark: Mark) -> Option<Self> {
        let flop = || {
            let digits = cell.trim_end_matches(char::is_alphabetic);
            units::as_flop(mark.read(digits.trim_end())?, &cell[digits.len()..])
        };
        (Time::read(cell).map(Self::Time))
            .or_else(|| units::duration(cell, &|part| mark.read(part)).map(Self::Seconds))
            .or_else(|| flop().filter(|flop| flop.is_finite()).map(Self::Flop))
    }

    /// For a cell that may have either decimal mark.
    pub fn read_any(cell: &str) -> Option<Self> {
        Self::read(cell, Mark::Point).or_else(|| Self::read(cell, Mark::Comma))
    }

    /// For a lone cell, with no column to infer the decimal mark from. It fails if the mark makes a difference.
    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub fn read_alone(cell: &str, mark: Option<Mark>) -> Result<Option<Self>> {
        if mark.is_some() || !cell.contains(',') {
            return Ok(mark.map_or_else(|| Self::read_any(cell), |mark| Self::read(cell, mark)));
        }
        match (Self::read(cell, Mark::Point), Self::read(cell, Mark::Comma)) {
            (Some(point), Some(comma)) if point != comma => refuse!(
                "{} may mean {point} or {comma}; give `decimal = point` or `decimal = comma`",
                quoted(cell)
            ),
            (point, comma) => Ok(point.or(comma)),
        }
    }

    /// As [`read`](Self::read), for a value of 0 or more. `what` names it in an error.
    #[inline]
    pub fn amount(cell: &str, mark: Mark, what: &str) -> Result<Self> {
        match Self::read(cell, mark) {
            Some(Self::Number(number)) if number >= 0.0 => Ok(Self::Number(number.abs())),
            Some(Self::Number(..0.0) | Self::Flop(..0.0)) => {
                refuse!("the {what} {} is negative; it must be 0 or more", quoted(cell))
            }
            Some(value) => Ok(value),
            None if cell.is_empty() => {
                refuse!("the {what} is empty; fill it in, or remove the row")
            }
            None => refuse!(
                "the {what} {} is not a finite number; correct it, or remove the row",
                quoted(cell)
            ),
        }
    }

    /// The unit of cost that the value carries, if it is no plain number.
    pub(super) fn unit(self) -> Option<CostUnit> {
        match self {
            Self::Number(_) => None,
            Self::Flop(_) => Some(CostUnit::Flop),
            Self::Seconds(_) | Self::Time(_) => Some(CostUnit::SECONDS),
        }
    }

    /// The value as a cost in `unit`, which is also the unit of plain numbers if `takes_numbers`.
    #[inline]
    pub(super) fn cost_in(self, unit: CostUnit, takes_numbers: bool) -> Result<f64> {
        match (self, unit) {
            (Self::Number(number), _) if takes_numbers || number == 0.0 => Ok(number),
            (Self::Number(number), _) => refuse!(
                "the cost {number} has no unit, as others have; add one, or give `cost_unit` for such numbers"
            ),
            (Self::Flop(flop), CostUnit::Flop) => Ok(flop),
            (Self::Seconds(time), CostUnit::Time { exponent }) => {
                Ok(units::shifted(time, -exponent))
            }
            (Self::Time(time), _) => refuse!(
                "{time} is a date, not a cost; subtract two columns with `column = END` `minus = START`"
            ),
            _ => refuse!(
                "the cost {self} mixes times with flop; check `cost_unit`, and use one kind of unit"
            ),
        }
    }
}

/// In the form that a setting takes.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Seconds(seconds) => write!(f, "{seconds}s"),
            Self::Flop(flop) => write!(f, "{flop}f"),
            Self::Time(time) => time.fmt(f),
        }
    }
}

/// The plain number of 0 or more in a cell; `what` names it in an error.
pub(super) fn number(cell: &str, mark: Mark, what: &str) -> Result<f64> {
    match Value::amount(cell, mark, what)? {
        Value::Number(number) => Ok(number),
        _ => refuse!("the {what} {} is not a plain number; write it without a unit", quoted(cell)),
    }
}

pub(crate) fn is_value(cell: &str) -> bool {
    Value::read_any(cell).is_some()
}

/// Whether a cell is a value that says what it measures, as a plain number does not.
pub(crate) fn has_unit(cell: &str) -> bool {
    !matches!(Value::read_any(cell), None | Some(Value::Number(_)))
}

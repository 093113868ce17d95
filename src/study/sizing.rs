//! The question of how many workers to ask for: which numbers to compare, and how to choose.

use std::collections::BTreeSet;
use std::str::FromStr;

use crate::error::{Error, Result, quoted, refuse};
use crate::scenario::parameters::Parameters;
use crate::scenario::{limits, numbers};

/// A range with more numbers than this is thinned out to about half as many.
const WHOLE_RANGE: u32 = 128;
const MOST_SIZES: usize = 1024;

/// The numbers of workers to compare, and how to choose among them.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Sizing {
    /// With none, it is the scenario's own number.
    pub workers: Vec<u32>,
    /// The time in seconds by which the loop should have ended.
    pub deadline_s: Option<f64>,
    /// The share of the draws that must meet the deadline; 0.95 by default.
    pub chance: f64,
    /// With weights, each size gets a utility.
    pub weights: Option<Weights>,
}

/// How much time, cost and energy matter. It is parsed from text such as `time=2,cost=1`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Weights(pub(super) [f64; 3]);

impl Default for Sizing {
    fn default() -> Self {
        Self { workers: Vec::new(), deadline_s: None, chance: 0.95, weights: None }
    }
}

/// Reads numbers of workers, such as `2,16,64` or `2..128`. Of a range of more than 128 numbers it takes
/// the ends, the powers of two, and 64 that grow by equal factors.
impl FromStr for Sizing {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let count = |text: &str| match text.trim() {
            text if text.len() == 3 && text.starts_with('0') => {
                refuse!(
                    "{} looks like a group of digits; write each number without commas",
                    quoted(text)
                )
            }
            text => limits::workers(numbers::count(text)?),
        };
        let mut workers = BTreeSet::new();
        for item in text.split(',') {
            let (low, high) = item.split_once("..").unwrap_or((item, item));
            let (low, high) = (count(low)?, count(high.trim_start_matches('='))?);
            if low > high {
                refuse!("the range {} falls; put the smaller number first", quoted(item));
            } else if high - low < WHOLE_RANGE {
                workers.extend(low..=high);
            } else {
                let (ratio, steps) = (f64::from(high) / f64::from(low), WHOLE_RANGE / 2);
                let grown =
                    |step| f64::from(low) * libm::pow(ratio, f64::from(step) / f64::from(steps));
                workers.extend((0..=steps).map(|step| grown(step).round() as u32));
                workers
                    .extend((0..31).map(|power| 1 << power).filter(|it| (low..=high).contains(it)));
            }
            if workers.len() > MOST_SIZES {
                refuse!(PastLimit: "that is more than {MOST_SIZES} numbers of workers; list fewer");
            }
        }
        Ok(Self { workers: workers.into_iter().collect(), ..Self::default() })
    }
}

impl FromStr for Weights {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (text, mut weights) = (format!("a utility:{text}"), [0.0; 3]);
        let mut given = Parameters::parse(&text)?;
        for (weight, key) in weights.iter_mut().zip(["time", "cost", "energy"]) {
            *weight = given.take(key, numbers::number)?.unwrap_or(0.0);
        }
        given.finish()?;
        match weights.iter().sum::<f64>() {
            sum if sum.is_normal() => Ok(Self(weights.map(|it| it / sum))),
            _ => refuse!("give some weight to time, cost or energy, as in time=2,cost=1"),
        }
    }
}

//! A worker's availability over time, as users describe it.

use super::limits;
use crate::error::{Result, refuse};

/// The last value of a profile that does not repeat is stored as a cycle of this length, which
/// leaves the engines one case to handle.
const FOR_EVER_S: f64 = (1u64 << 50) as f64;

/// The factor on a worker's peak speed: piecewise constant, and perhaps cyclic after a lead-in.
#[derive(Debug, Clone, PartialEq)]
pub struct Availability {
    /// From 0 and rising; one longer than `values`.
    pub(super) times_s: Vec<f64>,
    pub(super) values: Vec<f64>,
    /// Values from this index on repeat.
    pub(super) lead: usize,
}

impl Availability {
    /// One value for all time.
    pub fn constant(value: f64) -> Result<Self> {
        Self::steps(&[(0.0, value)])
    }

    /// `(seconds, value)` stamps in order of time. Each value holds until the next stamp, and the
    /// last one for ever. The value is 1 before the first stamp. Of equal stamps the last wins.
    pub fn steps(stamps: &[(f64, f64)]) -> Result<Self> {
        let (mut times_s, values) = distinct(stamps)?;
        times_s.push(FOR_EVER_S);
        Self { times_s, lead: values.len() - 1, values }.checked()
    }

    /// As [`steps`](Self::steps), but each stamp comes again every `cycle_s` seconds.
    pub fn cyclic(stamps: &[(f64, f64)], cycle_s: f64) -> Result<Self> {
        let (mut times_s, mut values) = distinct(stamps)?;
        let (first_s, last_s) = (stamps[0].0, stamps[stamps.len() - 1].0);
        if limits::TIME.check("the cycle", cycle_s)? == 0.0 || cycle_s < last_s {
            refuse!(
                "the cycle is {cycle_s} s; it must be above 0 and reach the last stamp, {last_s} s"
            );
        }
        if first_s + cycle_s > last_s {
            times_s.push(first_s + cycle_s);
        } else {
            // The first stamp comes round just as the last one is due, which so never applies.
            values.pop();
        }
        Self { times_s, values, lead: usize::from(first_s > 0.0) }.checked()
    }

    #[cfg_attr(not(feature = "study"), expect(dead_code))]
    pub(crate) fn repeating(stamps: &[(f64, f64)], cycle_s: Option<f64>) -> Result<Self> {
        cycle_s.map_or_else(|| Self::steps(stamps), |cycle_s| Self::cyclic(stamps, cycle_s))
    }

    /// Stamps and a cycle from which [`repeating`](Self::repeating) makes this again.
    #[cfg_attr(not(feature = "study"), expect(dead_code))]
    pub(crate) fn stamps(&self) -> (Vec<(f64, f64)>, Option<f64>) {
        let stamps = self.times_s.iter().copied().zip(self.values.iter().copied());
        match self.times_s[self.values.len()] {
            FOR_EVER_S => (stamps.collect(), None),
            end_s => {
                // The subtraction may round to below the last stamp, or to a cycle that ends elsewhere.
                let (first_s, last_s) =
                    (self.times_s[self.lead], self.times_s[self.values.len() - 1]);
                let near_s = (end_s - first_s).max(last_s);
                let mut cycles_s = [near_s, near_s.next_up(), near_s.next_down()].into_iter();
                let cycle_s = cycles_s.find(|&it| it >= last_s && first_s + it == end_s);
                (stamps.skip(self.lead).collect(), cycle_s.or(Some(near_s)))
            }
        }
    }

    fn checked(self) -> Result<Self> {
        if self.values[self.lead..].iter().all(|&value| value == 0.0) {
            refuse!(
                "the availability ends up at 0 for ever; it must come back above 0, or else give the worker under `failures`"
            );
        }
        Ok(self)
    }

    /// The value, if it never changes.
    pub(crate) fn fixed(&self) -> Option<f64> {
        self.values.iter().all(|&value| value == self.values[0]).then(|| self.values[0])
    }
}

/// The times at which the value is set, from 0 on, and the values.
fn distinct(stamps: &[(f64, f64)]) -> Result<(Vec<f64>, Vec<f64>)> {
    if stamps.is_empty() {
        refuse!("the availability has no values; give at least one time and value");
    }
    let (mut times_s, mut values) = (vec![0.0], vec![1.0]);
    for &(time_s, value) in stamps {
        let time_s = limits::TIME.check("a time stamp", time_s)?;
        let value = limits::AVAILABILITY.check("an availability", value)?;
        let last = values.len() - 1;
        if time_s < times_s[last] {
            refuse!("the time {time_s} s comes after {} s; put them in order", times_s[last]);
        } else if time_s == times_s[last] {
            values[last] = value;
        } else {
            times_s.push(time_s);
            values.push(value);
        }
    }
    Ok((times_s, values))
}

//! Speed and state profiles: `TIME VALUE` lines, which may repeat.

use crate::disk::input::line_at;
use crate::error::{Result, quoted, refuse};
use crate::scenario::{Availability, limits};

pub(super) fn signed(word: &str) -> Result<f64> {
    match word.trim().parse::<f64>() {
        Ok(number) if number.is_finite() => Ok(number),
        _ => refuse!("{} is not a number with a decimal point, such as 0.5", quoted(word)),
    }
}

#[derive(Default)]
struct Profile {
    stamps: Vec<(f64, f64)>,
    loop_after_s: Option<f64>,
    period_s: Option<f64>,
}

impl Profile {
    fn add(&mut self, line: &str) -> Result<()> {
        let mut words = line.split_whitespace();
        let (first, second) = (words.next().unwrap_or(""), words.next().unwrap_or(""));
        match first.to_uppercase().as_str() {
            "LOOPAFTER" => {
                self.loop_after_s = Some(limits::TIME.check("LOOPAFTER", signed(second)?)?)
            }
            "PERIODICITY" => self.period_s = Some(signed(second)?),
            "STOCHASTIC" => {
                refuse!("stochastic profiles are not read; draw values with `availability`")
            }
            _ => {
                let time_s = limits::TIME.check("the time", signed(first)?)?;
                if let Some(last) = self.stamps.last().filter(|last| last.0 > time_s) {
                    refuse!("the time {time_s} comes after {}; put the lines in order", last.0);
                }
                self.stamps
                    .push((time_s, limits::AVAILABILITY.check("the value", signed(second)?)?));
            }
        }
        Ok(())
    }
}

/// A speed profile. `period_s` is the cycle that a `<trace>` element gives.
pub(super) fn parse(text: &str, period_s: Option<f64>) -> Result<Availability> {
    let (stamps, cycle_s) = read(text, period_s)?;
    Availability::repeating(&stamps, cycle_s)
}

/// When a state profile turns its host off for good, if it does. It fails if the host comes back.
pub(super) fn failure_s(text: &str, period_s: Option<f64>) -> Result<Option<f64>> {
    let (stamps, cycle_s) = read(text, period_s)?;
    let Some(off) = stamps.iter().position(|stamp| stamp.1 == 0.0) else { return Ok(None) };
    let later = if cycle_s.is_some() { &stamps[..] } else { &stamps[off..] };
    if later.iter().any(|stamp| stamp.1 != 0.0) {
        refuse!("it turns its host on again, and only failures for good are simulated");
    }
    Ok(Some(stamps[off].0.max(limits::TIME.least)))
}

type Stamps = Vec<(f64, f64)>;

/// The stamps, and the cycle if they repeat.
fn read(text: &str, period_s: Option<f64>) -> Result<(Stamps, Option<f64>)> {
    let mut profile = Profile { period_s, ..Profile::default() };
    for line in text.split(['\n', '\r']).map(str::trim) {
        if !line.is_empty() && !line.starts_with(['#', '%']) {
            let offset = line.as_ptr() as usize - text.as_ptr() as usize;
            profile.add(line).map_err(|error| error.at_line(line_at(text, offset)))?;
        }
    }
    let last_s = profile.stamps.last().map_or(0.0, |stamp| stamp.0);
    let cycle_s = match (profile.period_s, profile.loop_after_s) {
        (None, None) => None,
        (Some(period_s), None | Some(0.0)) if period_s > 0.0 => Some(period_s),
        (Some(period_s), _) if period_s > 0.0 => {
            refuse!("it has both a periodicity and LOOPAFTER; keep one")
        }
        (_, after_s) => Some(last_s + after_s.unwrap_or(0.0)),
    };
    Ok((profile.stamps, cycle_s.filter(|&cycle_s| cycle_s > 0.0)))
}

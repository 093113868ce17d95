//! Interference that comes and goes: bursts and the gaps between them, both of exponential length.

use super::parameters::Parameters;
use super::random::{Generator, unit};
use super::{Availability, limits, numbers, units};
use crate::error::{Result, refuse};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Bursts {
    /// The availability during a burst. Between bursts it is 1.
    level: f64,
    /// The mean lengths of a burst and of a gap.
    length_s: f64,
    gap_s: f64,
    /// After so many bursts, they repeat.
    pub count: u32,
}

impl Bursts {
    pub fn parse(given: &mut Parameters) -> Result<Self> {
        let time = |text: &str| match limits::TIME.check("the time", units::seconds(text)?)? {
            0.0 => refuse!("give a time above 0"),
            time_s => Ok(time_s),
        };
        let level = |text: &str| limits::AVAILABILITY.check("the level", numbers::number(text)?);
        let (level, length_s, gap_s) =
            (given.take("level", level)?, given.take("length", time)?, given.take("gap", time)?);
        let count = given.take("count", numbers::count)?.unwrap_or(64);
        given.finish()?;
        let (Some(level), Some(length_s), Some(gap_s), 1..) = (level, length_s, gap_s, count)
        else {
            refuse!(
                "bursts need a level, a mean length and a mean gap, as in \
                 bursts:level=0.2,length=1s,gap=5s, and any count must be at least 1"
            );
        };
        limits::availability_values(count.saturating_mul(2))?;
        Ok(Self { level, length_s, gap_s, count: count as u32 })
    }

    /// It starts in a burst as often as bursts take of the time.
    pub fn draw(&self, generator: &mut Generator) -> Result<Availability> {
        let mut phases = [(self.level, self.length_s), (1.0, self.gap_s)];
        if unit(generator) * (self.length_s + self.gap_s) >= self.length_s {
            phases.reverse();
        }
        let (mut stamps, mut time_s) = (Vec::new(), 0.0);
        for (value, mean_s) in phases.into_iter().cycle().take(2 * self.count as usize) {
            stamps.push((time_s, value));
            // Rounding to 24 bits makes the length the same on every system.
            let length_s = f64::from((-mean_s * libm::log(1.0 - unit(generator))) as f32);
            time_s += length_s.max(limits::TIME.least);
        }
        Availability::cyclic(&stamps, time_s)
    }
}

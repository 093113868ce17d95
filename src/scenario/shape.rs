//! How the level of the costs changes along the loop.

use super::numbers;
use super::parameters::Parameters;
use super::random::{Seed, log_uniform};
use crate::error::{Result, quoted, refuse};
use crate::simd::{InstructionSet, vectorized};

/// `ratio` is the highest level over the lowest.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    Flat,
    Rising {
        ratio: f64,
    },
    Falling {
        ratio: f64,
    },
    Hump {
        ratio: f64,
    },
    /// Equal blocks, each at a level of its own, log-uniform from 1 to `ratio`.
    Blocks {
        ratio: f64,
        count: u32,
    },
}

impl Shape {
    #[cfg_attr(not(feature = "study"), expect(dead_code))]
    pub fn parse(text: &str) -> Result<Self> {
        let mut given = Parameters::parse(text)?;
        let ratio = |given: &mut Parameters| match given.take("ratio", numbers::number)? {
            None => Ok(10.0),
            Some(ratio) if (1.0..=1e9).contains(&ratio) => Ok(ratio),
            Some(ratio) => refuse!("the ratio is {ratio}; it must be from 1 to 1e9"),
        };
        let shape = match given.name.as_str() {
            "flat" => Self::Flat,
            "rising" => Self::Rising { ratio: ratio(&mut given)? },
            "falling" => Self::Falling { ratio: ratio(&mut given)? },
            "hump" => Self::Hump { ratio: ratio(&mut given)? },
            "blocks" => match given.take("count", numbers::number)?.unwrap_or(16.0).round() {
                count @ 1.0..=1e6 => {
                    Self::Blocks { ratio: ratio(&mut given)?, count: count as u32 }
                }
                count => refuse!("the count is {count}; it must be from 1 to 1e6"),
            },
            name => refuse!(
                "{} is not a shape; use flat, rising, falling, hump or blocks",
                quoted(name)
            ),
        };
        given.finish()?;
        Ok(shape)
    }

    /// Multiplies each cost by its level, with the levels scaled to a mean of 1.
    pub fn apply(&self, seed: Seed, costs: &mut [f64]) {
        match *self {
            Self::Flat => {}
            Self::Rising { ratio } => {
                scale(costs, (1.0 + ratio) / 2.0, |x| 1.0 + (ratio - 1.0) * x)
            }
            Self::Falling { ratio } => {
                scale(costs, (1.0 + ratio) / 2.0, |x| 1.0 + (ratio - 1.0) * (1.0 - x));
            }
            Self::Hump { ratio } => scale(costs, (1.0 + ratio) / 2.0, |x| {
                let sine = libm::sin(std::f64::consts::PI * x);
                1.0 + (ratio - 1.0) * sine * sine
            }),
            Self::Blocks { ratio, count } => {
                let mut generator = seed.generator();
                let levels: Vec<f64> =
                    (0..count).map(|_| log_uniform(&mut generator, 1.0, ratio)).collect();
                let mean = levels.iter().sum::<f64>() / f64::from(count);
                scale(costs, mean, |x| levels[(x * f64::from(count)) as i32 as usize]);
            }
        }
    }
}

fn scale(costs: &mut [f64], mean_level: f64, level: impl Fn(f64) -> f64) {
    let tasks = costs.len() as f64;
    vectorized!(InstructionSet::in_use(), _ => for (task, cost) in costs.iter_mut().enumerate() {
        *cost *= level((f64::from(task as i32) + 0.5) / tasks) / mean_level;
    });
}

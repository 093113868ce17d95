//! The costs of a loop, measured or still to be drawn.
//!
//! `rand_distr` calls the system's maths library, whose last bits differ between systems. Drawn
//! values are therefore rounded, so that a seed gives the same costs everywhere.

use std::sync::Arc;

use rayon::prelude::*;

use super::Workload;
use super::distribution::Distribution;
use super::parameters::Parameters;
use super::random::Seed;
use super::shape::Shape;
use super::units::{self, CostUnit};
use crate::error::{Result, quoted, refuse};
use crate::simd::{InstructionSet, NO_FRACTION, vectorized};

/// Costs are drawn in blocks of this many, each from a seed of its own, on as many threads.
const BLOCK: usize = 1 << 16;

/// The costs of a loop.
#[derive(Debug, Clone)]
pub(crate) enum Costs {
    Measured { values: Arc<Vec<f64>>, unit: CostUnit },
    Drawn { tasks: u32, noise: Distribution, unit: CostUnit, shape: Shape },
}

impl Costs {
    /// `bare` is the unit of numbers that have none, if the user has named one.
    pub fn drawn(tasks: u32, text: &str, bare: Option<CostUnit>, shape: Shape) -> Result<Self> {
        let mut units = Vec::new();
        let noise = Distribution::parse(text, &mut Parameters::parse(text)?, &mut |text| {
            let (value, unit) = match (units::cost(text)?, bare) {
                ((value, None), Some(time @ CostUnit::Time { .. })) => {
                    (value * time.flop(1.0), Some(CostUnit::SECONDS))
                }
                ((value, unit), _) => (value, unit.or(bare)),
            };
            units.extend((value != 0.0).then_some(unit));
            Ok(value)
        })?;
        let timed = units.iter().filter(|&&unit| unit == Some(CostUnit::SECONDS)).count();
        if timed != 0 && timed != units.len() {
            refuse!(
                "{} mixes times with flop; give each value a unit of the same kind",
                quoted(text)
            );
        }
        let mean = noise.law.mean();
        if mean == 0.0 {
            refuse!("all costs are zero, so there is nothing to schedule; give a mean above 0");
        }
        if mean < 1000.0 && units.iter().all(Option::is_none) {
            refuse!(
                "a bare cost is flop, and a mean of {mean} looks like a time; write a unit, as in \
                 {mean}s or {mean}ms, or {mean}f for flop"
            );
        }
        let unit = if timed == 0 { CostUnit::Flop } else { CostUnit::SECONDS };
        Ok(Self::Drawn { tasks, noise, unit, shape })
    }

    pub fn tasks(&self) -> u32 {
        match self {
            Self::Measured { values, .. } => values.len() as u32,
            Self::Drawn { tasks, .. } => *tasks,
        }
    }

    /// The flop in one unit of these costs, on a platform with this highest speed.
    pub fn unit_flop(&self, top_speed: f64) -> f64 {
        let (Self::Measured { unit, .. } | Self::Drawn { unit, .. }) = self;
        unit.flop(top_speed)
    }

    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub fn is_timed(&self) -> bool {
        let (Self::Measured { unit, .. } | Self::Drawn { unit, .. }) = self;
        *unit != CostUnit::Flop
    }

    pub fn is_random(&self) -> bool {
        matches!(self, Self::Drawn { noise, shape, .. }
            if noise.fixed().is_none() || matches!(shape, Shape::Blocks { .. }))
    }

    /// The measured costs, if they are not in falling order already.
    fn unsorted(&self) -> Option<(&[f64], CostUnit)> {
        match self {
            Self::Measured { values, unit } if !values.is_sorted_by(|a, b| a >= b) => {
                Some((values, *unit))
            }
            _ => None,
        }
    }

    /// The indices of measured costs from the highest to the lowest.
    pub fn longest_first_order(&self) -> Option<Vec<u32>> {
        let Self::Measured { values, .. } = self else { return None };
        let mut order: Vec<u32> = (0..self.tasks()).collect();
        order.par_sort_by(|&a, &b| values[b as usize].total_cmp(&values[a as usize]));
        Some(order)
    }

    /// Measured costs from the highest to the lowest, if that is another order.
    pub fn longest_first(&self) -> Option<Self> {
        let (values, unit) = self.unsorted()?;
        let mut values = values.to_vec();
        values.par_sort_unstable_by(|a, b| b.total_cmp(a));
        Some(Self::Measured { values: Arc::new(values), unit })
    }

    fn constant(&self) -> Option<f64> {
        match self {
            Self::Drawn { noise, shape: Shape::Flat, .. } => noise.fixed(),
            _ => None,
        }
    }

    /// The memory that a draw takes.
    pub fn bytes(&self) -> u64 {
        if self.constant().is_some() { 0 } else { 8 * u64::from(self.tasks()) }
    }

    /// Each task's cost in flop.
    pub fn draw_flop(&self, seed: Seed, top_speed: f64) -> Vec<f64> {
        let unit_flop = self.unit_flop(top_speed);
        let (tasks, noise, shape) = match self {
            Self::Measured { values, .. } => {
                return values.par_iter().with_min_len(BLOCK).map(|v| v * unit_flop).collect();
            }
            Self::Drawn { tasks, noise, shape, .. } => (*tasks as usize, noise, shape),
        };
        if let Some(cost) = self.constant() {
            return vec![cost * unit_flop; tasks];
        }
        let mut costs = vec![0.0; tasks];
        costs.par_chunks_mut(BLOCK).enumerate().for_each(|(block, costs)| {
            noise.fill(&mut seed.nth(block as u64).generator(), costs);
        });
        shape.apply(seed.of("shape"), &mut costs);
        // Whole flop, or a finer power of two where that would distort costs of only a few flop.
        let exponent = (libm::ilogb(noise.law.mean() * unit_flop).max(-60) - 19).min(0);
        let (grain, grains) = (libm::ldexp(1.0, exponent), libm::ldexp(unit_flop, -exponent));
        costs.par_chunks_mut(BLOCK).for_each(|costs| {
            vectorized!(InstructionSet::in_use(), _ => for cost in costs.iter_mut() {
                *cost = if *cost == 0.0 { 0.0 } else { whole(*cost * grains).max(1.0) * grain };
            });
        });
        costs
    }

    pub fn draw(&self, seed: Seed, top_speed: f64) -> Result<Workload> {
        match self.constant() {
            Some(cost) => Workload::constant(self.tasks(), cost * self.unit_flop(top_speed)),
            None => Workload::from_flop(self.draw_flop(seed, top_speed)),
        }
    }
}

/// Rounds a value of 0 or more, in a form that vectorises on every x86-64.
#[inline]
pub(crate) fn whole(value: f64) -> f64 {
    (value + NO_FRACTION) - NO_FRACTION
}

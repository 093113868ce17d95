//! What a scenario may hold.
//!
//! Within these limits no intermediate value of a run overflows or becomes subnormal. The shaders'
//! arithmetic relies on that, and handles neither.

use crate::error::{Result, refuse};

/// Twice this still fits the shaders' 32-bit integers.
pub(crate) const MAX_TASKS: u32 = 1 << 30;
pub(crate) const MAX_WORKERS: u32 = 1 << 22;
/// Availability values over all workers, at 8 bytes each.
pub(crate) const MAX_AVAILABILITY_VALUES: u64 = 1 << 28;

/// The values that a quantity may take.
pub(crate) struct Range {
    pub least: f64,
    pub most: f64,
    zero: bool,
    unit: &'static str,
}

pub(crate) const COST: Range = Range { least: 1e-30, most: 1e30, zero: true, unit: " flop" };
pub(crate) const SPEED: Range = Range { least: 1e-3, most: 1e27, zero: false, unit: " flop/s" };
pub(crate) const AVAILABILITY: Range = Range { least: 1e-12, most: 1e6, zero: true, unit: "" };
pub(crate) const TIME: Range = Range { least: 1e-18, most: 1e12, zero: true, unit: " s" };
pub(crate) const POWER: Range = Range { least: 1e-12, most: 1e12, zero: true, unit: " W" };

impl Range {
    #[inline]
    pub fn holds(&self, value: f64) -> bool {
        (self.least..=self.most).contains(&value) || (self.zero && value == 0.0)
    }

    /// Returns the value without the sign that a zero may carry.
    #[inline]
    pub fn check(&self, what: &str, value: f64) -> Result<f64> {
        if self.holds(value) { Ok(value.abs()) } else { self.refusal(what, value) }
    }

    #[cold]
    fn refusal(&self, what: &str, value: f64) -> Result<f64> {
        let Self { least, most, unit, .. } = self;
        let zero = if self.zero { "0, or " } else { "" };
        refuse!("{what} is {value:?}{unit}; it must be {zero}from {least:e} to {most:e}{unit}")
    }
}

pub(crate) fn tasks(count: u64) -> Result<u32> {
    counted("tasks", count, MAX_TASKS)
}

pub(crate) fn workers(count: u64) -> Result<u32> {
    counted("workers", count, MAX_WORKERS)
}

fn counted(what: &str, count: u64, most: u32) -> Result<u32> {
    match u32::try_from(count) {
        Ok(0) => refuse!("there are no {what}; give at least 1"),
        Ok(count) if count <= most => Ok(count),
        _ => refuse!("{count} {what} are past the limit of {most} (2^{})", most.ilog2()),
    }
}

pub(crate) fn availability_values(count: u64) -> Result<()> {
    if count > MAX_AVAILABILITY_VALUES {
        refuse!(
            "the workers' availability has {count} values in all, past the limit of \
             {MAX_AVAILABILITY_VALUES}; use longer steps or a shorter cycle"
        );
    }
    Ok(())
}

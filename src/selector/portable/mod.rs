//! The feature set `portable-1`, of what is known as a loop starts.
//!
//! It is written once, over [`Inputs`] and their [`Number`]. With `f64` for a number it gives the
//! features. With a symbol, the same steps write the C header and the ONNX graph.

mod features;

use std::ops::{Add, Div, Mul, Sub};

pub(crate) use self::features::features;

/// A single number of a [`LoopProfile`](super::LoopProfile).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Field {
    Tasks,
    Workers,
    Overhead,
    Delay,
    CostSd,
    CostMax,
    LoadCv,
    LoadStep,
}

impl Field {
    pub const ALL: [Self; 8] = {
        use Field::*;
        [Tasks, Workers, Overhead, Delay, CostSd, CostMax, LoadCv, LoadStep]
    };

    /// Its name in Rust, in C and in ONNX.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tasks => "tasks",
            Self::Workers => "workers",
            Self::Overhead => "overhead_s",
            Self::Delay => "delay_s",
            Self::CostSd => "cost_sd_s",
            Self::CostMax => "cost_max_s",
            Self::LoadCv => "load_cv",
            Self::LoadStep => "load_step_s",
        }
    }
}

/// A list of numbers, which is never empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum List {
    Costs,
    /// Within a bin, the running sum of the costs is a line whose slope is the cost. This is that line at 0.
    Intercepts,
    /// Of equal stretches of the workers.
    Speeds,
}

impl List {
    pub fn name(self) -> &'static str {
        match self {
            Self::Costs => "cost_s",
            Self::Intercepts => "intercepts",
            Self::Speeds => "speeds",
        }
    }
}

/// How terms that are 0 or more become one number.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Reduction {
    Sum,
    Highest,
}

/// Arithmetic in double precision, between two numbers or with a constant.
pub(crate) trait Operators<Other, Number>:
    Add<Other, Output = Number>
    + Sub<Other, Output = Number>
    + Mul<Other, Output = Number>
    + Div<Other, Output = Number>
{
}

impl<T, Other> Operators<Other, T> for T where
    T: Add<Other, Output = T>
        + Sub<Other, Output = T>
        + Mul<Other, Output = T>
        + Div<Other, Output = T>
{
}

pub(crate) trait Number: Copy + Operators<Self, Self> + Operators<f64, Self> {
    fn at_most(self, other: Self) -> Self;
    fn at_least(self, other: Self) -> Self;
    fn logarithm(self) -> Self;
    fn root(self) -> Self;
    /// Rounds a number of 0 or more down.
    fn whole(self) -> Self;
    /// `then` if this number is above 0.
    fn if_positive(self, then: Self, otherwise: Self) -> Self;
}

impl Number for f64 {
    fn at_most(self, other: f64) -> f64 {
        if self < other { self } else { other }
    }

    fn at_least(self, other: f64) -> f64 {
        if self > other { self } else { other }
    }

    fn logarithm(self) -> f64 {
        libm::log(self)
    }

    fn root(self) -> f64 {
        self.sqrt()
    }

    fn whole(self) -> f64 {
        self as i64 as f64
    }

    fn if_positive(self, then: f64, otherwise: f64) -> f64 {
        if self > 0.0 { then } else { otherwise }
    }
}

/// A profile, as the features read it.
pub(crate) trait Inputs {
    type Number: Number;

    fn field(&self, field: Field) -> Self::Number;
    fn constant(&self, value: f64) -> Self::Number;
    fn length(&self, list: List) -> Self::Number;
    /// The sum of the squared costs, the highest cost, and the sums of the squared and of the absolute
    /// steps from bin to bin.
    fn summary(&self) -> [Self::Number; 4];
    /// The index is rounded down, and must be within the list.
    fn item(&self, list: List, index: Self::Number) -> Self::Number;
    /// Reduces the terms for the indices below `count`, which is a constant or a list's length.
    fn reduce<const N: usize>(
        &self,
        count: Self::Number,
        reductions: [Reduction; N],
        terms: impl Fn(Self::Number) -> [Self::Number; N],
    ) -> [Self::Number; N];
}

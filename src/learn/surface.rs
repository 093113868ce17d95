//! The scales on which a response surface or its network sees the factors and the response.

/// How a factor's value becomes the inputs of a model.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Coding {
    /// One input, from −1 to 1. With `log`, the centre and the half range are of the logarithm.
    Number { centre: f64, half_range: f64, log: bool },
    /// The value is a level's index. Each level but the last has an input, which is 1 at that level
    /// and −1 at the last, so that the levels' effects add up to 0.
    Levels(usize),
}

impl Coding {
    pub fn inputs(self) -> usize {
        if let Self::Levels(levels) = self { levels - 1 } else { 1 }
    }

    pub fn input(self, value: f64, which: usize) -> f64 {
        match self {
            Self::Number { centre, half_range, log } => {
                (if log { libm::log(value) } else { value } - centre) / half_range
            }
            Self::Levels(_) if value == which as f64 => 1.0,
            Self::Levels(levels) if value == (levels - 1) as f64 => -1.0,
            Self::Levels(_) => 0.0,
        }
    }

    /// The inputs of all factors at a point.
    pub fn encode(codings: &[Self], point: &[f64]) -> Vec<f64> {
        let inputs = |(&coding, &value): (&Self, &f64)| {
            (0..coding.inputs()).map(move |which| coding.input(value, which))
        };
        codings.iter().zip(point).flat_map(inputs).collect()
    }
}

/// The scale on which a response is modelled: y to this power, or ln y for 0.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
pub(crate) struct Power(pub f64);

impl Power {
    pub const PLAIN: Self = Self(1.0);
    pub const LOG: Self = Self(0.0);

    pub fn apply(self, response: f64) -> f64 {
        match self.0 {
            1.0 => response,
            0.0 => libm::log(response),
            power => libm::pow(response, power),
        }
    }

    /// No positive response has a negative power, so such a value maps to the nearest limit.
    pub fn undo(self, value: f64) -> f64 {
        match self.0 {
            1.0 => value,
            0.0 => libm::exp(value),
            power => libm::pow(value.max(0.0), 1.0 / power),
        }
    }
}

//! A loop's bounds, which may be negative, descending, strided, unsigned or empty.

use crate::functions::Integer;

#[derive(Clone, Copy)]
pub struct Bounds {
    first: u64,
    /// 1, or -1 for a descending loop.
    sign: u64,
    pub stride: u64,
    pub iterations: u64,
    /// Whether a runtime's arithmetic might overflow under some schedule.
    pub is_near_limits: bool,
}

impl Integer {
    /// The value of an argument of this type.
    pub fn value(self, bits: u64) -> i128 {
        match self {
            Self::I32 => (bits as i32).into(),
            Self::U32 => (bits as u32).into(),
            Self::I64 => (bits as i64).into(),
            Self::U64 => bits.into(),
        }
    }

    pub fn is_narrow(self) -> bool {
        matches!(self, Self::I32 | Self::U32)
    }
}

impl Bounds {
    /// `end` is not part of the loop.
    pub fn new(integer: Integer, first: i128, end: i128, step: i128) -> Self {
        let (length, stride) =
            (if step < 0 { first - end } else { end - first }, step.unsigned_abs());
        let (length, stride) = (length.clamp(0, u64::MAX.into()) as u64, stride.max(1) as u64);
        let iterations = if stride == 1 { length } else { length.div_ceil(stride) };
        let (past, most) =
            (first + step * i128::from(iterations), if integer.is_narrow() { 29 } else { 61 });
        Self {
            first: first as u64,
            sign: if step < 0 { u64::MAX } else { 1 },
            stride,
            iterations,
            is_near_limits: step == 0
                || (length | stride) >> most != 0
                || integer.value(past as u64) != past,
        }
    }

    /// How far a value of the loop's variable is from the first.
    pub fn distance(&self, value: u64) -> u64 {
        value.wrapping_sub(self.first).wrapping_mul(self.sign)
    }

    pub fn value(&self, distance: u64) -> u64 {
        self.first.wrapping_add(distance.wrapping_mul(self.sign))
    }
}

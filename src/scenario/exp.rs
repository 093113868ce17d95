//! The exponential of many values at once, with the bits of `libm::exp`.
//!
//! The method and its constants are those of Sun's fdlibm, which `libm` follows: x = k·ln 2 + r, and
//! a rational approximation of e^r. Here it has no branch, so the compiler vectorises it.

use std::f64::consts::LOG2_E;

use crate::simd::NO_FRACTION;

/// ln 2 in two parts. The first has so few bits that its multiples are exact.
const LN_2: [f64; 2] =
    [f64::from_bits(0x3fe6_2e42_fee0_0000), f64::from_bits(0x3dea_39ef_3579_3c76)];
/// From the highest power of r² to the lowest.
const COEFFICIENTS: [u64; 5] = [
    0x3e66_3769_72be_a4d0,
    0xbebb_bd41_c5d2_6bf1,
    0x3f11_566a_af25_de2c,
    0xbf66_c16c_16be_bd93,
    0x3fc5_5555_5555_553e,
];
/// The least |x| that is more than 1 + x, the least with k = ±1, and the least with a larger k.
const THRESHOLDS: [u64; 3] = [0x3e30_0001 << 32, 0x3fd6_2e43 << 32, 0x3ff0_a2b2 << 32];
/// Below this, 2^k is a normal number.
const LARGEST: f64 = 700.0;

/// Replaces each x by `scale`·e^x.
#[inline(always)]
pub(super) fn scaled_exp(scale: f64, values: &mut [f64]) {
    if values.iter().fold(true, |all, x| all & (x.abs() < LARGEST)) {
        values.iter_mut().for_each(|x| *x = scale * moderate_exp(*x));
    } else {
        values.iter_mut().for_each(|x| *x = scale * libm::exp(*x));
    }
}

#[inline(always)]
fn moderate_exp(x: f64) -> f64 {
    let [is_curved, is_reduced, is_far] = THRESHOLDS.map(|bits| x.abs() >= f64::from_bits(bits));
    let near_k = if is_reduced { 1.0 } else { 0.0 };
    let k = if is_far { (LOG2_E * x.abs() + 0.5).floor() } else { near_k }.copysign(x);
    let (high, low) = (x - k * LN_2[0], k * LN_2[1]);
    let r = high - low;
    let series = COEFFICIENTS.iter().fold(0.0, |sum, &bits| r * r * (f64::from_bits(bits) + sum));
    let c = r - series;
    let two_to_k = f64::from_bits((k + (NO_FRACTION + 1023.0)).to_bits() << 52);
    if is_curved { (1.0 + (r * c / (2.0 - c) - low + high)) * two_to_k } else { 1.0 + x }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::random::{Seed, log_uniform};
    use crate::simd::{InstructionSet, vectorized};

    #[test]
    fn it_has_the_bits_of_libm() {
        let mut generator = Seed(1).generator();
        let random = (0..200_000).map(|_| log_uniform(&mut generator, 1e-10, 699.0));
        let halves = (0..2000).map(|half| f64::from(half) * std::f64::consts::LN_2 / 2.0);
        let edges = THRESHOLDS.map(f64::from_bits).into_iter().chain(halves);
        let sizes = random.chain(edges.flat_map(|x| [x.next_down(), x, x.next_up()]));
        let moderate: Vec<f64> = sizes.flat_map(|x| [x, -x]).collect();
        for set in InstructionSet::available() {
            for arguments in [&moderate[..], &[1.0, 709.0, -730.0, 800.0]] {
                let mut values = arguments.to_vec();
                vectorized!(set, _ => scaled_exp(1.0, &mut values));
                for (&x, value) in arguments.iter().zip(values) {
                    assert_eq!(value, libm::exp(x), "{set}: e^{x}");
                }
            }
        }
    }
}

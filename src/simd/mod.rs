//! Vector instructions: which set is in use, and code that is written once for all of them.

mod lanes;
mod pair;
mod set;

pub(crate) use self::lanes::{LANES, Lanes, Mask, NO_FRACTION, Vector, each, inlined};
pub(crate) use self::pair::Pair;
pub use self::set::InstructionSet;
#[cfg(feature = "cli")]
pub(crate) use self::set::SETTING;

/// Compiles `body` once for each instruction set, and evaluates the one for `set`. `zero` is a
/// [`Lanes`] value of that set. Only code that is inlined into `body` gets the set's instructions,
/// which is why so much of the engine is `#[inline(always)]`. An `else` replaces `body` for the
/// scalar set.
macro_rules! vectorized {
    ($set:expr, $zero:pat => $body:expr) => {
        $crate::simd::vectorized!($set, $zero => $body, else {
            let $zero = 0.0_f64;
            $body
        })
    };
    ($set:expr, $zero:pat => $body:expr, else $scalar:expr) => {
        'done: {
            let set: $crate::simd::InstructionSet = $set;
            #[cfg(target_arch = "x86_64")]
            $crate::simd::vectorized!(@try 'done, set, Avx512, as_avx512, $zero => $body);
            #[cfg(target_arch = "x86_64")]
            $crate::simd::vectorized!(@try 'done, set, Avx2, as_avx2, $zero => $body);
            #[cfg(target_arch = "aarch64")]
            $crate::simd::vectorized!(@try 'done, set, Neon, as_neon, $zero => $body);
            $scalar
        }
    };
    (@try $done:lifetime, $set:ident, $name:ident, $token:ident, $zero:pat => $body:expr) => {
        if $set == $crate::simd::InstructionSet::$name
            && let Some(token) = fearless_simd::Level::new().$token()
        {
            break $done fearless_simd::Simd::vectorize(
                token,
                #[inline(always)]
                || {
                    let $zero = $crate::simd::Vector::zero(token);
                    $body
                },
            );
        }
    };
}
pub(crate) use vectorized;

/// The highest that `of` makes of values at the same place in `a` and `b`, or 0 if that is higher.
/// It keeps several maxima apart, so that the compiler can vectorise the loop.
#[inline(always)]
pub(crate) fn highest(a: &[f64], b: &[f64], of: impl Fn(f64, f64) -> f64) -> f64 {
    let count = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) =
        (a[..count].as_chunks::<LANES>(), b[..count].as_chunks::<LANES>());
    let mut lanes = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        lanes = each(|lane| of(a[lane], b[lane]).larger(lanes[lane]));
    }
    let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| of(a, b));
    rest.chain(lanes).fold(0.0, |most, value| value.larger(most))
}

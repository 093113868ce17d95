//! The golden-section search for a minimum along a line.

/// The place of the minimum of a function that has just one from `low` to `high`.
pub(super) fn golden_section(mut low: f64, mut high: f64, mut cost: impl FnMut(f64) -> f64) -> f64 {
    const INNER: f64 = 0.381_966_011_250_105;
    let mut best = low + INNER * (high - low);
    let mut least = cost(best);
    for _ in 0..36 {
        let far = if best - low > high - best { low } else { high };
        let mut other = best + INNER * (far - best);
        let tried = cost(other);
        if tried < least {
            (best, other, least) = (other, best, tried);
        }
        *(if other < best { &mut low } else { &mut high }) = other;
    }
    best
}

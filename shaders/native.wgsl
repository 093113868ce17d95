// The arithmetic of real.wgsl on the adapter's own f64. It needs int64.wgsl.
//
// Drivers fuse and reorder operations, so each result passes through an xor with `hidden_zero`. They
// may also round a quotient or a root wrongly, so those are corrected by their exact remainders.

fn native(a: Real) -> f64 {
    return bitcast<f64>(joined(a));
}

fn fenced(x: f64) -> Real {
    return split(bitcast<u64>(x)) ^ Real(hidden_zero, 0u);
}

fn add(a: Real, b: Real) -> Real {
    return fenced(native(a) + native(b));
}

// a − b, or 0 if that is negative.
fn excess(a: Real, b: Real) -> Real {
    return select(ZERO, fenced(native(a) - native(b)), less(b, a));
}

fn mul(a: Real, b: Real) -> Real {
    return fenced(native(a) * native(b));
}

// The mantissa of `a` as a number in [1, 2), or in [2, 4) if `twice`.
fn normalised(a: Real, twice: bool) -> f64 {
    return native(packed(1023u + u32(twice), mantissa(a)));
}

// About x·2^52, for an x that is in [1, 2] or just outside.
fn whole_mantissa(x: f64) -> i64 {
    return bitcast<i64>(x) - 0x3fe0000000000000li;
}

// For b > 0. The adapter's quotient may be two units in the last place off.
fn div(a: Real, b: Real) -> Real {
    let under = less(mantissa(a), mantissa(b));
    let guess = whole_mantissa(normalised(a, under) / normalised(b, false));
    let divisor = i64(joined(mantissa(b)));
    // Twice the remainder. It is small, so the low 64 bits of the products are enough.
    let rest = bitcast<i64>((joined(mantissa(a)) << (53u + u32(under))) - 2lu * u64(guess) * u64(divisor));
    let far = 3li * divisor;
    let m = guess + i64(i32(rest > divisor) + i32(rest > far) - i32(rest < -divisor) - i32(rest < -far));
    return select(packed(exponent(a) + 1023u - exponent(b) - u32(under), split(u64(m))), ZERO, is_zero(a));
}

// The adapter's root may be two units in the last place off.
fn square_root(a: Real) -> Real {
    let odd = (exponent(a) & 1u) == 0u;
    let guess = whole_mantissa(sqrt(normalised(a, odd)));
    let rest = bitcast<i64>((joined(mantissa(a)) << (52u + u32(odd))) - u64(guess) * u64(guess));
    let far = 3li * guess;
    let m = guess + i64(i32(rest > guess) + i32(rest > far + 2li) - i32(rest <= -guess) - i32(rest <= 2li - far));
    return select(packed((exponent(a) + 1023u) >> 1u, split(u64(m))), ZERO, is_zero(a));
}

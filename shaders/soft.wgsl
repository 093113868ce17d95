// The arithmetic of real.wgsl in integers. It needs int32.wgsl or int64.wgsl.

// For n < 64. The lowest bit is set if any 1 is shifted out.
fn shifted_down_sticky(a: U64, n: u32) -> U64 {
    let s = n & 31u;
    let high = a.y >> s;
    let spill = (a.y << 1u) << (31u - s);
    let near = U64((a.x >> s) | spill | u32(((a.x << 1u) << (31u - s)) != 0u), high);
    return select(near, U64(high | u32((spill | a.x) != 0u), 0u), n >= 32u);
}

fn roughly(a: U64) -> f32 {
    return f32(a.y) * 4294967296.0 + f32(a.x);
}

// The leading 1 of `m` is bit 62, and its low 10 bits are rounded away.
fn rounded(biased_exponent: u32, m: U64) -> Real {
    return packed(biased_exponent, down(plus64(m, U64(0x1ffu + ((m.x >> 10u) & 1u), 0u)), 10u));
}

// `m` has 54 bits. A quotient or a root never lies half-way, so its last bit decides.
fn rounded_without_tie(biased_exponent: u32, m: U64) -> Real {
    return packed(biased_exponent, down(plus64(m, U64(1u, 0u)), 1u));
}

// The mantissa of `small` on the scale of `big`, whose leading 1 is bit 62.
fn aligned(big: Real, small: Real) -> U64 {
    return shifted_down_sticky(up(mantissa(small), 10u), min(exponent(big) - exponent(small), 63u));
}

fn add(a: Real, b: Real) -> Real {
    let swap = a.y < b.y;
    let big = select(a, b, swap);
    let small = select(b, a, swap);
    let sum = plus64(up(mantissa(big), 10u), aligned(big, small));
    let carry = sum.y >> 31u;
    let m = select(sum, down(sum, 1u) | U64(sum.x & 1u, 0u), carry != 0u);
    return select(rounded(exponent(big) + carry, m), big, is_zero(small));
}

// a − b, or 0 if that is negative.
fn excess(a: Real, b: Real) -> Real {
    let rest = minus64(up(mantissa(a), 10u), aligned(a, b));
    let word = select(rest.y, rest.x, rest.y == 0u);
    let shift = (select(30u, 62u, rest.y == 0u) - firstLeadingBit(word)) & 63u;
    let difference = select(rounded(exponent(a) - shift, shifted_up(rest, shift)), a, is_zero(b));
    return select(ZERO, difference, less(b, a));
}

fn mul(a: Real, b: Real) -> Real {
    let p = mantissa(a);
    let q = mantissa(b);
    let low = times32(p.x, q.x);
    let middle = plus64(plus64(times32(p.x, q.y), times32(p.y, q.x)), U64(low.y, 0u));
    let high = plus64(times32(p.y, q.y), U64(middle.y, 0u));
    // The product's leading 1 is bit 104 or 105, which is bit 8 or 9 of high.y.
    let carry = high.y >> 9u;
    let shift = 22u - carry;
    let sticky = u32(((middle.x << shift) | low.x) != 0u);
    let m = up(high, shift) | U64((middle.x >> (32u - shift)) | sticky, 0u);
    return select(rounded(exponent(a) + exponent(b) + carry - 1023u, m), ZERO, is_zero(a) | is_zero(b));
}

// Adds `bits` to a quotient (xy) and keeps its remainder (zw) under twice the divisor.
fn quotient_digit(so_far: vec4<u32>, divisor: U64, inverse: f32, bits: u32) -> vec4<u32> {
    let digit = u32(roughly(so_far.zw) * inverse * f32(1u << bits));
    let quotient = plus64(up(so_far.xy, bits), U64(digit, 0u));
    return vec4(quotient, minus64(up(so_far.zw, bits), times64(divisor, digit)));
}

// Long division, for b > 0. Digits are guessed in f32, a little low whatever the adapter's
// rounding; the remainder is exact, so the next digit makes up for it.
fn div(a: Real, b: Real) -> Real {
    let divisor = mantissa(b);
    let under = less(mantissa(a), divisor);
    let inverse = (1.0 - 0x1p-20) / roughly(divisor);
    var q = vec4(0u, 0u, select(mantissa(a), up(mantissa(a), 1u), under));
    q = quotient_digit(q, divisor, inverse, 17u);
    q = quotient_digit(q, divisor, inverse, 18u);
    q = quotient_digit(q, divisor, inverse, 18u);
    let m = plus64(q.xy, U64(u32(!less(q.zw, divisor)), 0u));
    return select(rounded_without_tie(exponent(a) + 1023u - exponent(b) - u32(under), m), ZERO, is_zero(a));
}

// Adds 9 bits to a root (xy) by a Newton step that errs low, and updates its remainder (zw).
fn root_digit(so_far: vec4<u32>, half_inverse: f32) -> vec4<u32> {
    let digit = u32(roughly(so_far.zw) * half_inverse * 512.0);
    let root = plus64(up(so_far.xy, 9u), U64(digit, 0u));
    return vec4(root, minus64(up(so_far.zw, 18u), times64(plus64(up(so_far.xy, 9u), root), digit)));
}

fn square_root(a: Real) -> Real {
    let m = select(up(mantissa(a), 1u), mantissa(a), (exponent(a) & 1u) == 1u);
    let guess = sqrt(roughly(m));
    let half_inverse = (0.5 - 0x1p-20) / guess;
    let first = u32(guess * (1.0 - 0x1p-19));
    // The root of m·2^54 has 54 bits: 27 of them from `first`, the rest in three steps.
    var r = vec4(first, 0u, minus64(m, times32(first, first)));
    r = root_digit(r, half_inverse);
    r = root_digit(r, half_inverse * 0x1p-9);
    r = root_digit(r, half_inverse * 0x1p-18);
    let root = plus64(r.xy, U64(u32(less(up(r.xy, 1u), r.zw)), 0u));
    return select(rounded_without_tie((exponent(a) + 1023u) >> 1u, root), ZERO, is_zero(a));
}

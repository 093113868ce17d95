// IEEE 754 binary64, rounded to nearest even, so that every adapter gives the CPU's bits. Values are
// 0 or positive and normal: src/scenario/limits.rs keeps them so.
// Either soft.wgsl or native.wgsl adds `add`, `excess`, `mul`, `div` and `square_root`. No other
// shader looks inside a Real.

// The low word, then the high word.
alias Real = vec2<u32>;
alias U64 = vec2<u32>;

const ZERO = Real(0u, 0u);
const ONE = Real(0u, 0x3ff00000u);
const NANOSECOND = Real(0xe826d695u, 0x3e112e0bu);
const POINT_55 = Real(0x9999999au, 0x3fe19999u);
const NEVER = Real(0u, 0x7ff00000u);

// Each entry point reads this 0 from memory, so that no compiler can reason about it.
var<private> hidden_zero: u32;

// For 0 < n < 32.
fn up(a: U64, n: u32) -> U64 {
    return U64(a.x << n, (a.y << n) | (a.x >> (32u - n)));
}

fn down(a: U64, n: u32) -> U64 {
    return U64((a.x >> n) | (a.y << (32u - n)), a.y >> n);
}

// For n < 64.
fn shifted_up(a: U64, n: u32) -> U64 {
    let s = n & 31u;
    let low = a.x << s;
    return select(U64(low, (a.y << s) | ((a.x >> 1u) >> (31u - s))), U64(0u, low), n >= 32u);
}

fn exponent(a: Real) -> u32 {
    return a.y >> 20u;
}

// 53 bits, the leading 1 included.
fn mantissa(a: Real) -> U64 {
    return U64(a.x, (a.y & 0xfffffu) | 0x100000u);
}

// A mantissa that rounding carried to 2^53 raises the exponent by itself.
fn packed(biased_exponent: u32, m: U64) -> Real {
    return Real(m.x, m.y + ((biased_exponent - 1u) << 20u));
}

// For a ≥ 1, which is its significand times 2 to the power of its octaves.
fn significand(a: Real) -> Real {
    return packed(1023u, mantissa(a));
}

fn octaves(a: Real) -> u32 {
    return exponent(a) - 1023u;
}

fn is_zero(a: Real) -> bool {
    return a.y == 0u;
}

fn less(a: Real, b: Real) -> bool {
    return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x));
}

fn larger(a: Real, b: Real) -> Real {
    return select(a, b, less(a, b));
}

fn smaller(a: Real, b: Real) -> Real {
    return select(b, a, less(a, b));
}

fn doubled(a: Real) -> Real {
    return select(a + Real(0u, 0x100000u), ZERO, is_zero(a));
}

fn halved(a: Real) -> Real {
    return select(a - Real(0u, 0x100000u), ZERO, is_zero(a));
}

fn distance_between(a: Real, b: Real) -> Real {
    return excess(larger(a, b), smaller(a, b));
}

fn real(n: u32) -> Real {
    let top = firstLeadingBit(n) & 31u;
    let m = n << (31u - top);
    return select(packed(1023u + top, U64(m << 21u, m >> 11u)), ZERO, n == 0u);
}

// Rounds down, and saturates.
fn whole(a: Real) -> u32 {
    let e = exponent(a);
    let value = up(mantissa(a), 11u).y >> ((1054u - e) & 31u);
    return select(select(value, 0xffffffffu, e > 1054u), 0u, e < 1023u);
}

fn floored(a: Real) -> Real {
    let fraction_bits = 1075u - clamp(exponent(a), 1023u, 1075u);
    return select(a & shifted_up(U64(0xffffffffu), fraction_bits), ZERO, exponent(a) < 1023u);
}

// About count·a/b, for a ≤ b. It may differ between adapters, so it can only be a guess.
fn about_scaled(count: u32, a: Real, b: Real) -> u32 {
    let ratio = f32(mantissa(a).y) / f32(mantissa(b).y);
    return u32(ldexp(f32(count) * ratio, clamp(i32(exponent(a)) - i32(exponent(b)), -60, 1)));
}

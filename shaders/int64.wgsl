// The adapter's own 64-bit integers.

fn joined(a: U64) -> u64 {
    return u64(a.x) | (u64(a.y) << 32u);
}

fn split(a: u64) -> U64 {
    return U64(u32(a), u32(a >> 32u));
}

fn plus64(a: U64, b: U64) -> U64 {
    return split(joined(a) + joined(b));
}

fn minus64(a: U64, b: U64) -> U64 {
    return split(joined(a) - joined(b));
}

fn times32(a: u32, b: u32) -> U64 {
    return split(u64(a) * u64(b));
}

// The low 64 bits of the product.
fn times64(a: U64, b: u32) -> U64 {
    return split(joined(a) * u64(b));
}

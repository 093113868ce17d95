//! Bitonic sorting networks over rows of lanes. Each lane is sorted by itself, with no branch and no
//! shuffle. The number of rows must be a power of two.

use std::cell::Cell;

use crate::simd::{LANES, Lanes, each};

/// The smaller and the larger. The xors run on other units of the core than a second comparison would.
#[inline(always)]
pub(super) fn ordered<const N: usize, V: Lanes<N>>(a: V, b: V) -> (V, V) {
    let smaller = a.smaller(b);
    (smaller, a.xor_bits(b).xor_bits(smaller))
}

#[inline(never)]
pub(super) fn sort<const N: usize, V: Lanes<N>>(rows: &mut [V]) {
    rows[0].vectorize(
        #[inline(always)]
        || {
            for eight in rows.as_chunks_mut::<8>().0 {
                for pair in eight.as_chunks_mut::<2>().0 {
                    pass::<2, true, N, V>(pair);
                }
                for four in eight.as_chunks_mut::<4>().0 {
                    pass::<4, true, N, V>(four);
                }
                pass::<8, true, N, V>(eight);
            }
        },
    );
    for size in (4..=rows.len().ilog2()).map(|power| 1 << power) {
        rows.chunks_exact_mut(size).for_each(merge);
    }
}

/// Sorts 16 rows or more, whose two halves are sorted.
#[inline(never)]
pub(super) fn merge<const N: usize, V: Lanes<N>>(rows: &mut [V]) {
    rows[0].vectorize(
        #[inline(always)]
        || {
            // Short merges are the frequent ones. With their lengths known, they need no checks.
            match rows.len() {
                16 if N <= LANES => pass::<16, true, N, V>(&mut rows[..16]),
                16 => merge_any(&mut rows[..16]),
                32 => merge_any(&mut rows[..32]),
                64 => merge_any(&mut rows[..64]),
                _ => merge_any(rows),
            }
        },
    );
}

#[inline(always)]
fn merge_any<const N: usize, V: Lanes<N>>(rows: &mut [V]) {
    pass::<8, true, N, V>(rows);
    let mut size = rows.len() / 8;
    while size > 16 {
        for block in rows.chunks_exact_mut(size) {
            pass::<8, false, N, V>(block);
        }
        size /= 8;
    }
    match size {
        16 => last_pass::<16, N, V>(rows),
        8 => last_pass::<8, N, V>(rows),
        4 => last_pass::<4, N, V>(rows),
        _ => last_pass::<2, N, V>(rows),
    }
}

#[inline(always)]
fn last_pass<const PARTS: usize, const N: usize, V: Lanes<N>>(rows: &mut [V]) {
    for block in rows.as_chunks_mut::<PARTS>().0 {
        pass::<PARTS, false, N, V>(block);
    }
}

/// Splits a bitonic sequence into `PARTS` bitonic ones, each below the next. That is up to four
/// stages of the network for one trip to memory. With `MIRRORED` the second half is read backwards,
/// which makes two sorted halves bitonic.
#[inline(always)]
fn pass<const PARTS: usize, const MIRRORED: bool, const N: usize, V: Lanes<N>>(rows: &mut [V]) {
    let size = rows.len() / PARTS;
    let cells = Cell::from_mut(rows).as_slice_of_cells();
    let parts: [_; PARTS] = each(
        #[inline(always)]
        |part| &cells[part * size..][..size],
    );
    for (at, back) in (0..size).zip((0..size).rev()) {
        let is_mirrored = |part: usize| MIRRORED && part >= PARTS / 2;
        let place = |part: usize| if is_mirrored(part) { back } else { at };
        let mut held: [V; PARTS] = each(
            #[inline(always)]
            |part| {
                let from = if is_mirrored(part) { PARTS + PARTS / 2 - 1 - part } else { part };
                parts[from][place(part)].get()
            },
        );
        exchange::<8, PARTS, N, V>(&mut held);
        exchange::<4, PARTS, N, V>(&mut held);
        exchange::<2, PARTS, N, V>(&mut held);
        exchange::<1, PARTS, N, V>(&mut held);
        for (part, &value) in held.iter().enumerate() {
            parts[part][place(part)].set(value);
        }
    }
}

#[inline(always)]
fn exchange<const GAP: usize, const PARTS: usize, const N: usize, V: Lanes<N>>(
    held: &mut [V; PARTS],
) {
    for low in 0..PARTS {
        if low & GAP == 0 && low + GAP < PARTS {
            (held[low], held[low + GAP]) = ordered(held[low], held[low + GAP]);
        }
    }
}

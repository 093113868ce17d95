//! Workers with any availability. A cursor remembers where each is on its capacity curve, so that most
//! chunks need no search. Each worker's starts must not fall.
//!
//! A cursor is trusted only well inside its segment, where no rounding could make
//! [`Platform::finish_s`] see another.

use prefetch_index::prefetch_index;

use super::queue::Requester;
use super::workers::Workers;
use crate::scenario::curve::{Curves, Spot};
use crate::scenario::{Place, Platform};
use crate::simd::{Lanes, Mask};

/// How far from a segment's ends, relatively, a cursor is trusted.
pub(super) const MARGIN: f64 = 1e-12;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Cursor {
    /// Where the curve lies in the platform's table.
    place: Place,
    spot: Spot<f64>,
    /// The capacity at the curve's end.
    last_flop: f64,
    /// The spot's segment holds until then; 0 if it is not to be trusted.
    until_s: f64,
}

pub(super) struct Cursors<'a> {
    platform: &'a Platform,
    cursors: Vec<Cursor>,
}

impl<'a> Cursors<'a> {
    pub fn new(platform: &'a Platform) -> Self {
        let cursor = |(worker, &rate): (usize, &f64)| {
            let place = platform.place(worker);
            let last_flop =
                platform.curve_at(place).map_or(0.0, |curve| curve.flop[curve.segments()]);
            let until_s = if place.segments > 0 { 0.0 } else { f64::INFINITY };
            Cursor { place, spot: Spot { rate, ..Spot::default() }, last_flop, until_s }
        };
        Self { platform, cursors: platform.first_rates().iter().enumerate().map(cursor).collect() }
    }

    #[inline(never)]
    fn search(&mut self, worker: usize, start_s: f64, work_flop: f64) -> f64 {
        let cursor = &mut self.cursors[worker];
        let Some(curve) = self.platform.curve_at(cursor.place).filter(|_| work_flop > 0.0) else {
            return start_s;
        };
        let from =
            if start_s < cursor.until_s { cursor.spot } else { curve.spot(curve.locate(start_s)) };
        let (end_s, spot) = curve.finish_from(from, start_s, work_flop, true);
        let (laps_s, [segment]) = (curve.laps_s(spot.laps), spot.segment.indices());
        let [since_s, until_s] = [segment, segment + 1].map(|knot| laps_s + curve.times_s[knot]);
        let inside = end_s > since_s * (1.0 + MARGIN);
        (cursor.spot, cursor.until_s) = (spot, if inside { until_s * (1.0 - MARGIN) } else { 0.0 });
        end_s
    }

    #[inline]
    fn finish_s(&mut self, worker: usize, start_s: f64, work_flop: f64) -> f64 {
        let cursor = &self.cursors[worker];
        let end_s = start_s + work_flop / cursor.spot.rate;
        if end_s < cursor.until_s { end_s } else { self.search(worker, start_s, work_flop) }
    }

    #[inline]
    fn prefetch(&self, sooner: usize, later: usize, time_s: f64, work_flop: f64) {
        prefetch_index(&self.cursors, later);

        let Cursor { place, spot, last_flop, until_s } = &self.cursors[sooner];
        let (flop_at, segments, until_s) =
            (place.flop_at as usize, place.segments as usize, *until_s);
        let mut last = spot.segment.indices()[0]
            + (work_flop / last_flop * f64::from(place.segments)) as i32 as u32 as usize;
        if last >= segments {
            last = (last as u32).checked_rem(segments as u32).unwrap_or(0) as usize;
        }
        // A chunk that will end within its segment reads nothing, and fetches what is at hand.
        let crosses = 2.0 * work_flop > (until_s - time_s) * spot.rate;
        for knot in [last.saturating_sub(7), last + 1, last + 9, segments] {
            prefetch_index(
                self.platform.table(),
                std::hint::select_unpredictable(crosses, flop_at + knot, 0),
            );
        }
    }
}

impl<const N: usize, V: Lanes<N>> Workers<N, V> for [Cursors<'_>; N] {
    #[inline(always)]
    fn finish_s(
        &mut self,
        requester: Requester<N, V>,
        start_s: V,
        work_flop: V,
        active: V::Mask,
    ) -> V {
        let (starts_s, works_flop) = (start_s.to_array(), work_flop.to_array());
        let active = active.bits();
        start_s.gather(|lane| match active >> lane & 1 {
            0 => 0.0,
            _ => self[lane].finish_s(requester.workers[lane], starts_s[lane], works_flop[lane]),
        })
    }

    #[inline(always)]
    fn prefetch(&self, soon: Requester<N, V>, later: Requester<N, V>, time_s: V, work_flop: V) {
        let (times_s, works_flop) = (time_s.to_array(), work_flop.to_array());
        for (lane, cursors) in self.iter().enumerate() {
            cursors.prefetch(
                soon.workers[lane],
                later.workers[lane],
                times_s[lane],
                works_flop[lane],
            );
        }
    }
}

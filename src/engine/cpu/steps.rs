//! Workers whose availability changes in equal steps, as all drawn availability does. The times of
//! their knots need no reading, so all lanes search their curves at once.

use prefetch_index::prefetch_index;

use super::cursors::MARGIN;
use super::queue::Requester;
use super::workers::{Rates, Workers};
use crate::scenario::curve::{Curves, Segment};
use crate::scenario::{Platform, Steps};
use crate::simd::{Lanes, Mask, each, inlined};

/// So many knots around a guess are compared at once. A curve needs more steps than that.
const WINDOW: usize = 8;

/// The curve of all workers in a lane whose rates are fixed. What is found on it is not used.
const NO_CURVE: (Steps, &[f64]) = (
    Steps { step_s: 1e100, count: WINDOW as u32 + 1 },
    &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0],
);

/// Whether a platform's rates are fixed, or vary in steps that can be searched here.
pub(super) fn suits(platform: &Platform) -> bool {
    !platform.varies() || platform.steps().is_some_and(|it| it.0.count as usize > WINDOW)
}

pub(super) struct Stepped<'a, const N: usize, V: Lanes<N>> {
    flop: [&'a [f64]; N],
    /// From one worker's curve to the next.
    stride: V,
    step_s: V,
    steps: V,
    varies: V::Mask,
    fixed: Rates<'a, N>,
    /// The whole cycles and the step at the last start, and the times between which those hold.
    present: (V, V),
    present_s: (V, V),
    /// Whether the last chunks ran past the end of their step.
    crosses_often: bool,
}

impl<'a, const N: usize, V: Lanes<N>> Stepped<'a, N, V> {
    #[inline(always)]
    pub fn new(zero: V, platforms: [&'a Platform; N]) -> Self {
        let curves = platforms.map(|it| it.steps().unwrap_or(NO_CURVE));
        let steps = zero.gather(|lane| curves[lane].0.count.into());
        let varies = zero.mask(|lane| platforms[lane].varies());
        Self {
            flop: curves.map(|it| it.1),
            stride: V::select(varies, steps + zero.splat(1.0), zero),
            step_s: zero.gather(|lane| curves[lane].0.step_s),
            steps,
            varies,
            fixed: Rates::new(platforms),
            present: (zero, zero),
            present_s: (zero, zero),
            crosses_often: false,
        }
    }

    #[inline(always)]
    fn prefetch_knots(&self, places: V) {
        for (flop, at) in self.flop.iter().zip(places.indices()) {
            prefetch_index(flop, at);
        }
    }

    #[inline(always)]
    fn curves(&self, requester: Requester<N, V>) -> SteppedCurves<'_, 'a, N, V> {
        SteppedCurves { of: self, start: requester.number() * self.stride }
    }
}

impl<const N: usize, V: Lanes<N>> Workers<N, V> for Stepped<'_, N, V> {
    #[inline(always)]
    fn finish_s(
        &mut self,
        requester: Requester<N, V>,
        start_s: V,
        work_flop: V,
        active: V::Mask,
    ) -> V {
        let (zero, searched) = (start_s.splat(0.0), active & self.varies);
        if (searched & !(self.present_s.0.less(start_s) & start_s.less(self.present_s.1))).any() {
            let curves = self.curves(requester);
            let (laps, step) = curves.locate(V::select(searched, start_s, zero));
            let (laps_s, (since_s, until_s)) = (curves.laps_s(laps), curves.times_s(step));
            self.present = (laps, step);
            self.present_s = (
                (laps_s + since_s) * zero.splat(1.0 + MARGIN),
                (laps_s + until_s) * zero.splat(1.0 - MARGIN),
            );
        }
        let (curves, wanted) = (self.curves(requester), searched & zero.less(work_flop));
        let mut from = curves.spot(self.present);
        if (!self.varies).any() {
            from.rate = V::select(self.varies, from.rate, self.fixed.of(requester));
        }
        let end_s = curves.finish_from(from, start_s, work_flop, wanted).0;
        self.crosses_often = (wanted & self.present_s.1.less(end_s)).bits().count_ones() > 1;
        V::select(zero.less(work_flop), end_s, start_s)
    }

    #[inline(always)]
    fn prefetch(&self, soon: Requester<N, V>, later: Requester<N, V>, _time_s: V, work_flop: V) {
        let start = self.curves(later).start;
        self.prefetch_knots(start + self.present.1);
        if self.crosses_often {
            self.prefetch_knots(start + self.steps);
            let curves = self.curves(soon);
            let cycles = self.present.1 / self.steps + work_flop / curves.last_flop();
            let guess = curves.start + (cycles - cycles.rounded_down()) * self.steps;
            self.prefetch_knots(guess - work_flop.splat(WINDOW as f64 / 2.0));
            self.prefetch_knots(guess + work_flop.splat(WINDOW as f64 / 2.0));
        }
    }
}

/// The curves of one worker in each lane.
struct SteppedCurves<'s, 'a, const N: usize, V: Lanes<N>> {
    of: &'s Stepped<'a, N, V>,
    /// Where it starts in the table.
    start: V,
}

impl<const N: usize, V: Lanes<N>> SteppedCurves<'_, '_, N, V> {
    #[inline(always)]
    fn knots<const COUNT: usize>(&self, lane: usize, from: usize) -> &[f64; COUNT] {
        self.of.flop[lane][from..from + COUNT].try_into().expect("that is its length")
    }

    #[inline(always)]
    fn times_s(&self, number: V) -> (V, V) {
        (number * self.of.step_s, self.until_s(number))
    }
}

impl<const N: usize, V: Lanes<N>> Curves<N, V> for SteppedCurves<'_, '_, N, V> {
    inlined! {
        fn segment_count(&self) -> V = self.of.steps;
        fn first_cycle_s(&self) -> (V, V) = (self.lead_flop(), self.of.steps * self.of.step_s);
        fn lead_flop(&self) -> V = self.of.steps.splat(0.0);
        fn until_s(&self, segment: V) -> V = (segment + segment.splat(1.0)) * self.of.step_s;
        fn last_flop(&self) -> V = {
            let lasts = (self.start + self.of.steps).indices();
            self.start.gather(|lane| self.of.flop[lane][lasts[lane]])
        };
    }

    #[inline(always)]
    fn segment(&self, number: V) -> Segment<V> {
        let knots = (self.start + number).indices();
        let flop = number.load_pairs(each(|lane| self.knots(lane, knots[lane])));
        Segment { number, times_s: self.times_s(number), flop }
    }

    #[inline(always)]
    fn number_at(&self, time_s: V, guess: V) -> V {
        let last = self.of.steps - guess.splat(1.0);
        let mut number = guess.smaller(last).rounded_down();
        // Rounding can put the guess one off.
        let (from_s, until_s) = self.times_s(number);
        let (too_late, too_early) = (time_s.less(from_s), until_s.at_most(time_s));
        if (too_late | too_early).any() {
            number = (number + guess.ones(too_early) - guess.ones(too_late)).smaller(last);
        }
        number
    }

    #[inline(always)]
    fn segment_below(&self, goal_flop: V, guess: V, wanted: V::Mask) -> Segment<V> {
        const COUNTS: [f64; WINDOW + 1] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0];
        let last_from = self.of.steps - guess.splat(WINDOW as f64 + 1.0);
        let from = guess.excess(guess.splat(WINDOW as f64 / 2.0)).smaller(last_from).rounded_down();
        let (froms, goals) = ((self.start + from).indices(), goal_flop.to_array());
        let (mut counts, mut pairs) = ([0.0; N], [&[0.0; 2]; N]);
        for lane in 0..N {
            let knots: &[f64; WINDOW + 2] = self.knots(lane, froms[lane]);
            let mut count = 0;
            for &part in knots[1..=WINDOW].as_chunks::<N>().0 {
                count +=
                    guess.load(part).less(guess.splat(goals[lane])).bits().count_ones() as usize;
            }
            let count = count.min(WINDOW);
            (counts[lane], pairs[lane]) =
                (COUNTS[count], knots[count..].first_chunk().expect("it is in the window"));
        }
        let (number, flop) = (from + guess.load(counts), guess.load_pairs(pairs));
        let outside = wanted & !(flop.0.less(goal_flop) & goal_flop.at_most(flop.1));
        if !outside.any() {
            return Segment { number, times_s: self.times_s(number), flop };
        }
        let (mut numbers, starts, steps) =
            (number.to_array(), self.start.indices(), self.of.steps.indices());
        for lane in outside.lanes() {
            let inner = &self.of.flop[lane][starts[lane]..][1..steps[lane]];
            numbers[lane] = inner.partition_point(|&knot| knot < goals[lane]) as f64;
        }
        self.segment(guess.load(numbers))
    }
}

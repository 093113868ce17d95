//! A worker's capacity: the flop that it can have done by each time. Twin of `shaders/curve.wgsl`.

use crate::simd::{Lanes, Mask, inlined};

/// A piecewise-linear curve through `(times_s[i], flop[i])`, which repeats from knot `lead` on.
#[derive(Clone, Copy)]
pub(crate) struct Curve<'a> {
    pub times_s: &'a [f64],
    pub flop: &'a [f64],
    pub lead: usize,
}

/// A segment of a curve, with the times and the capacities at its two ends.
#[derive(Clone, Copy)]
pub(crate) struct Segment<V> {
    pub number: V,
    pub times_s: (V, V),
    pub flop: (V, V),
}

/// A segment after so many whole cycles, and the rate there.
#[derive(Clone, Copy, Default)]
pub(crate) struct Spot<V> {
    pub laps: V,
    pub segment: V,
    pub rate: V,
    /// The capacity at the segment's end.
    pub next_flop: V,
}

/// A time as whole cycles, a segment, one over that segment's length, and the share of it that is past.
#[derive(Clone, Copy, Default)]
pub(crate) struct Moment {
    laps: f64,
    segment: usize,
    per_s: f64,
    share: f64,
}

impl Curve<'_> {
    #[inline]
    pub fn segments(&self) -> usize {
        self.times_s.len() - 1
    }

    #[inline]
    pub fn cycle_s(&self) -> f64 {
        self.times_s[self.segments()] - self.times_s[self.lead]
    }

    #[inline]
    pub fn cycle_flop(&self) -> f64 {
        self.flop[self.segments()] - self.flop[self.lead]
    }

    /// Flop per second in the long run.
    #[inline]
    pub fn mean_rate(&self) -> f64 {
        self.cycle_flop() / self.cycle_s()
    }

    /// The mean time between changes. A last value that holds for ever does not count.
    #[inline]
    #[cfg_attr(not(feature = "selector"), expect(dead_code))]
    pub fn step_s(&self) -> f64 {
        let changes = self.segments() - usize::from(self.lead + 1 == self.segments());
        self.times_s[changes] / changes.max(1) as f64
    }

    /// Flop per second on a segment.
    #[inline]
    #[cfg_attr(not(feature = "selector"), expect(dead_code))]
    pub fn rate(&self, segment: usize) -> f64 {
        (self.flop[segment + 1] - self.flop[segment])
            / (self.times_s[segment + 1] - self.times_s[segment])
    }

    #[inline(always)]
    fn segment_from(&self, at: usize) -> Segment<f64> {
        Segment {
            number: f64::from(at as i32),
            times_s: (self.times_s[at], self.times_s[at + 1]),
            flop: (self.flop[at], self.flop[at + 1]),
        }
    }

    /// When `work_flop > 0` ends, if it starts at `start_s`.
    #[inline]
    pub fn finish_s(&self, start_s: f64, work_flop: f64) -> f64 {
        self.finish_from(self.spot(self.locate(start_s)), start_s, work_flop, true).0
    }

    /// Where a time lies, on this curve or any other with the same times.
    #[inline]
    pub fn moment(&self, time_s: f64) -> Moment {
        let (laps, segment) = self.locate(time_s);
        let (from_s, until_s) = self.segment(segment).times_s;
        let per_s = 1.0 / (until_s - from_s);
        let share = (self.folded_s(time_s, laps).min(until_s) - from_s) * per_s;
        Moment { laps, segment: segment.indices()[0], per_s, share }
    }

    /// The flop that can be done by that moment, and the rate then.
    #[inline]
    pub fn capacity(&self, Moment { laps, segment, per_s, share }: Moment) -> (f64, f64) {
        let segment_flop = self.flop[segment + 1] - self.flop[segment];
        (laps * self.cycle_flop() + self.flop[segment] + share * segment_flop, segment_flop * per_s)
    }
}

/// The search for the end of some work, on a curve in each lane. An implementation only says how the
/// knots are read.
pub(crate) trait Curves<const N: usize, V: Lanes<N>> {
    fn segment_count(&self) -> V;
    /// When the first cycle starts and ends.
    fn first_cycle_s(&self) -> (V, V);
    /// The capacity when the first cycle starts, and when it ends.
    fn lead_flop(&self) -> V;
    fn last_flop(&self) -> V;
    /// When a segment ends in the first cycle.
    fn until_s(&self, segment: V) -> V;
    fn segment(&self, number: V) -> Segment<V>;
    /// The number of the last segment that starts at or before `time_s`. `guess` is near it.
    fn number_at(&self, time_s: V, guess: V) -> V;
    /// The last segment that starts below `goal_flop`, in the `wanted` lanes.
    fn segment_below(&self, goal_flop: V, guess: V, wanted: V::Mask) -> Segment<V>;

    /// The length of so many whole cycles.
    #[inline(always)]
    fn laps_s(&self, laps: V) -> V {
        let (lead_s, last_s) = self.first_cycle_s();
        laps * (last_s - lead_s)
    }

    /// A time with `laps` whole cycles taken off.
    #[inline(always)]
    fn folded_s(&self, time_s: V, laps: V) -> V {
        let zero = time_s.splat(0.0);
        (time_s - self.laps_s(laps)).larger(V::select(
            zero.less(laps),
            self.first_cycle_s().0,
            zero,
        ))
    }

    /// The whole cycles before a time, and the number of its segment.
    #[inline(always)]
    fn locate(&self, time_s: V) -> (V, V) {
        let (lead_s, last_s) = self.first_cycle_s();
        let (mut laps, repeats) = (time_s.splat(0.0), last_s.at_most(time_s));
        if repeats.any() {
            laps = V::select(repeats, ((time_s - lead_s) / (last_s - lead_s)).rounded_down(), laps);
        }
        let time_s = self.folded_s(time_s, laps);
        (laps, self.number_at(time_s, time_s * (self.segment_count() / last_s)))
    }

    #[inline(always)]
    fn spot(&self, (laps, number): (V, V)) -> Spot<V> {
        self.segment(number).spot(laps)
    }

    /// When and where `work_flop > 0` ends, if it starts at `start_s`, which lies at `from`. The
    /// cost does not grow with the number of cycles that the work spans. The result holds in the
    /// `wanted` lanes.
    #[inline(always)]
    fn finish_from(
        &self,
        from: Spot<V>,
        start_s: V,
        work_flop: V,
        wanted: V::Mask,
    ) -> (V, Spot<V>) {
        let Spot { mut laps, segment, rate, next_flop } = from;
        let room_flop = self.until_s(segment).excess(self.folded_s(start_s, laps)) * rate;
        let crosses = wanted & room_flop.less(work_flop);
        if !crosses.any() {
            return (start_s + work_flop / rate, from);
        }
        let (zero, one, last_flop) = (start_s.splat(0.0), start_s.splat(1.0), self.last_flop());
        let beyond_flop = V::select(crosses, work_flop - room_flop, zero);
        let per_flop = self.segment_count() / last_flop;
        let (mut goal_flop, mut guess) =
            (next_flop + beyond_flop, segment + one + beyond_flop * per_flop);
        let wraps = last_flop.less(goal_flop);
        if wraps.any() {
            let lead_flop = self.lead_flop();
            let cycle_flop = last_flop - lead_flop;
            let more = (goal_flop.excess(lead_flop) / cycle_flop).rounded_down();
            let rest_flop = goal_flop.excess(more * cycle_flop).smaller(last_flop);
            // Work that just fills a cycle ends in it, before any outage that follows.
            let fills = rest_flop.at_most(lead_flop);
            laps = laps + V::select(wraps, more.excess(zero.ones(fills)), zero);
            goal_flop = V::select(wraps, V::select(fills, last_flop, rest_flop), goal_flop);
            guess = V::select(wraps, goal_flop * per_flop, guess);
        }
        let last = self.segment_below(goal_flop, guess, crosses);
        let to = last.spot(laps);
        let end_s = self.laps_s(laps) + (last.times_s.0 + (goal_flop - last.flop.0) / to.rate);
        (V::select(crosses, end_s.larger(start_s), start_s + work_flop / rate), to)
    }
}

impl<V> Segment<V> {
    #[inline(always)]
    fn spot<const N: usize>(&self, laps: V) -> Spot<V>
    where
        V: Lanes<N>,
    {
        let rate = (self.flop.1 - self.flop.0) / (self.times_s.1 - self.times_s.0);
        Spot { laps, segment: self.number, rate, next_flop: self.flop.1 }
    }
}

impl Curves<1, f64> for Curve<'_> {
    inlined! {
        fn segment_count(&self) -> f64 = f64::from(self.segments() as i32);
        fn first_cycle_s(&self) -> (f64, f64) =
            (self.times_s[self.lead], self.times_s[self.segments()]);
        // The test spares a cache miss.
        fn lead_flop(&self) -> f64 = if self.lead == 0 { 0.0 } else { self.flop[self.lead] };
        fn last_flop(&self) -> f64 = self.flop[self.segments()];
        fn until_s(&self, segment: f64) -> f64 = self.times_s[segment.indices()[0] + 1];
        fn segment(&self, number: f64) -> Segment<f64> = self.segment_from(number.indices()[0]);
        fn number_at(&self, time_s: f64, guess: f64) -> f64 = {
            let inner = &self.times_s[1..self.segments()];
            f64::from(count_below::<2>(inner, guess, |knot| knot <= time_s) as i32)
        };
        fn segment_below(&self, goal_flop: f64, guess: f64, _wanted: bool) -> Segment<f64> = {
            let inner = &self.flop[1..self.segments()];
            self.segment_from(count_below::<12>(inner, guess, |knot| knot < goal_flop))
        };
    }
}

/// How many of the rising `knots` are `below`. Times and capacity grow about evenly, so a window
/// around `guess` nearly always holds the answer, and its reads do not wait for each other.
#[inline(always)]
fn count_below<const WINDOW: usize>(
    knots: &[f64],
    guess: f64,
    below: impl Fn(f64) -> bool,
) -> usize {
    let from =
        (guess as i32 as usize).saturating_sub(WINDOW / 2).min(knots.len().saturating_sub(WINDOW));
    if let Some(window) = knots[from..].first_chunk::<WINDOW>() {
        let count: usize = window.iter().map(|&knot| usize::from(below(knot))).sum();
        if ((count > 0) | (from == 0)) & ((count < WINDOW) | (from + WINDOW == knots.len())) {
            return from + count;
        }
    }
    knots.partition_point(|&knot| below(knot))
}

//! The expert's fuzzy rules. A truth is a number from 0 to 1; `min` is "and", and `max` is "or".
//! Times are in seconds, and imbalances and changes in percent.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Seen {
    pub seconds: f64,
    pub imbalance: f64,
}

/// 0 at `none`, 1 at `full`, and straight in between.
fn ramp(value: f64, none: f64, full: f64) -> f64 {
    ((value - none) / (full - none)).clamp(0.0, 1.0)
}

impl Seen {
    fn is_short(self) -> f64 {
        ramp(self.seconds, 0.03, 0.01)
    }

    fn is_long(self) -> f64 {
        ramp(self.seconds, 1.0, 10.0)
    }

    fn is_balanced(self) -> f64 {
        ramp(self.imbalance, 2.0, 1.0)
    }

    fn is_unbalanced(self) -> f64 {
        ramp(self.imbalance, 4.0, 10.0)
    }
}

/// The mean of the conclusions, each weighted by its truth and the area of its fuzzy set; 0 if none holds.
fn conclude(conclusions: [(f64, f64, f64); 3]) -> f64 {
    let total: f64 = conclusions.iter().map(|(truth, area, _)| truth * area).sum();
    let share = |&(truth, area, value): &(f64, f64, f64)| truth * area / total * value;
    if total > 0.0 { conclusions.iter().map(share).sum() } else { 0.0 }
}

/// The rank of the technique to use after a first step under STATIC.
pub(super) fn first_rank(seen: Seen) -> f64 {
    let is_medium = ramp(seen.seconds, 0.0, 0.1).min(1.0 - seen.is_long());
    let is_moderate = ramp(seen.imbalance, 1.0, 2.0).min(ramp(seen.imbalance, 5.0, 4.0));
    let simple = seen.is_short().max(seen.is_balanced());
    let moderate =
        is_medium.min(seen.is_unbalanced().max(is_moderate)).max(seen.is_long().min(is_moderate));
    let aggressive = seen.is_long().min(seen.is_unbalanced());
    conclude([(simple, 0.75, 0.0), (moderate, 3.75, 4.0), (aggressive, 8.5, 15.0)]).floor()
}

/// How many ranks to move, from −4 to 4.
pub(super) fn change(last: Seen, seen: Seen) -> f64 {
    let time = 100.0 * (seen.seconds - last.seconds) / seen.seconds;
    let (faster, as_fast, slower) =
        (ramp(time, -0.5, -3.0), ramp(time.abs(), 1.0, 0.5), ramp(time, 0.5, 3.0));
    let rise = seen.imbalance - last.imbalance;
    let (evener, as_even, less_even) =
        (ramp(rise, 0.0, -3.0), ramp(rise.abs(), 3.0, 1.5), ramp(rise, 0.0, 3.0));

    let same = as_fast.min(as_even).max(seen.is_balanced()).max(faster);
    let more = seen.is_unbalanced().min(seen.is_long()).max(slower.max(as_fast).min(less_even));
    let less = slower.min(evener.max(as_even).max(seen.is_balanced()));
    let less = less.max(as_fast.min(evener)).max(seen.is_short());
    conclude([(less, 2.75, -4.0), (same, 1.5, 0.0), (more, 2.75, 4.0)])
}

//! T_bound: the time that no schedule can beat.

use super::{Platform, Scenario};
use crate::simd::highest;

/// The two limits on a loop's time.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Bound {
    /// When the workers' summed capacity covers the work.
    pub capacity_s: f64,
    /// The earliest that any worker could end the longest task.
    pub longest_task_s: f64,
}

impl Bound {
    pub fn seconds(&self) -> f64 {
        self.capacity_s.max(self.longest_task_s)
    }
}

impl Scenario {
    pub(crate) fn bound(&self) -> Bound {
        Bound {
            capacity_s: covered_s(&self.platform, self.workload.total_flop()),
            longest_task_s: soonest_s(&self.platform, self.workload.max_flop()),
        }
    }
}

/// Only the workers that keep up with the quickest starter need a search of their curves.
fn soonest_s(platform: &Platform, work_flop: f64) -> f64 {
    let rates = platform.first_rates();
    let quickest = highest(rates, rates, |rate, _| rate);
    let starter = rates.iter().position(|&rate| rate == quickest).unwrap_or(0);
    let first_end_s = platform.finish_s(starter, 0.0, work_flop);
    let (mut worker, mut end_s) = (0, first_end_s);
    if platform.varies() {
        platform.capacities(first_end_s, |flop, _| {
            if flop >= work_flop {
                end_s = end_s.min(platform.finish_s(worker, 0.0, work_flop));
            }
            worker += 1;
        });
    }
    end_s
}

/// Newton's method on the summed capacity, which is piecewise linear, kept within a bracket.
fn covered_s(platform: &Platform, work_flop: f64) -> f64 {
    let mut total_rate = 0.0;
    platform.each_curve(|rate, curve| total_rate += curve.map_or(rate, |it| it.mean_rate()));
    let mut time_s = work_flop / total_rate;
    if !platform.varies() {
        return time_s;
    }
    // Aiming a hair low keeps the answer before an outage that starts just as the work is covered.
    let goal_flop = work_flop * (1.0 - 1e-13);
    let (mut early_s, mut late_s) = (0.0, f64::INFINITY);
    for round in 0..400 {
        let (mut flop, mut rate) = (0.0, 0.0);
        platform.capacities(time_s, |its_flop, its_rate| {
            (flop, rate) = (flop + its_flop, rate + its_rate)
        });
        if (flop - goal_flop).abs() <= 3e-14 * work_flop {
            return time_s;
        }
        *(if flop < goal_flop { &mut early_s } else { &mut late_s }) = time_s;
        if early_s >= late_s * (1.0 - 1e-14) {
            break;
        }
        let newton_s = time_s + (goal_flop - flop) / rate;
        time_s = if round % 8 != 7 && early_s < newton_s && newton_s < late_s {
            newton_s
        } else if late_s.is_finite() {
            (early_s + late_s) / 2.0
        } else {
            4.0 * early_s
        };
    }
    early_s
}

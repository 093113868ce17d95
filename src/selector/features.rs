//! The selector's inputs: dimensionless functions of a scenario's statistics.
//!
//! Stored models rely on these definitions, so they never change: other features make another
//! [`FeatureSet`]. `examples/selector/features.py` is the same in Python. Small constants inside the
//! logarithms keep them finite where a quantity may be 0.

use std::fmt;
use std::str::FromStr;
use std::sync::OnceLock;

use libm::log;
use serde::{Deserialize, Serialize};

use super::portable;
use super::profile::LoopProfile;
use crate::error::{Error, Result, quoted, refuse};
use crate::scenario::Scenario;
use crate::scenario::stats::Stats;

/// A named list of features. Each model and ONNX file names the set that it takes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum FeatureSet {
    /// `loopcast-1`: 81 features of the costs, the workers, their availability and the overhead.
    #[default]
    #[serde(rename = "loopcast-1")]
    Loopcast1,
    /// `failures-1`: those, and 10 of the recovery and of the failures that are to be expected. A model
    /// that takes them also predicts each technique's chance of finishing.
    #[serde(rename = "failures-1")]
    Failures1,
    /// `portable-1`: features of a [`LoopProfile`], which holds only what is known as a loop starts.
    #[serde(rename = "portable-1")]
    Portable1,
}

impl FeatureSet {
    /// The names of its features, in order.
    pub fn names(self) -> &'static [String] {
        static NAMES: [OnceLock<Vec<String>>; 3] = [const { OnceLock::new() }; 3];
        NAMES[self as usize].get_or_init(|| {
            let (mut names, profile) = (Vec::new(), LoopProfile::new(vec![1.0], 1, 1, 0.0));
            self.each(&Stats::default(), &profile, |name, _| names.push(name.to_string()));
            names
        })
    }

    /// Gives `put` each name and value. The first must be `ln(T_bound / T_ideal)`, as models rely on it.
    /// A portable set reads only the profile, and the others only the statistics.
    fn each(self, stats: &Stats, profile: &LoopProfile, mut put: impl FnMut(fmt::Arguments, f64)) {
        if self.is_portable() {
            return portable::features(&profile.inputs(), put);
        }
        loopcast_1(stats, &mut put);
        if self.has_failures() {
            failures_1(stats)
                .into_iter()
                .for_each(|(name, value)| put(format_args!("{name}"), value));
        }
    }

    pub(crate) fn has_failures(self) -> bool {
        self == Self::Failures1
    }

    pub(crate) fn is_portable(self) -> bool {
        self == Self::Portable1
    }

    pub(crate) fn values(self, stats: &Stats, profile: &LoopProfile) -> Vec<f32> {
        let mut values = Vec::new();
        self.each(stats, profile, |_, value| values.push(value as f32));
        values
    }
}

impl fmt::Display for FeatureSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for FeatureSet {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        serde_json::from_value(name.into()).or_else(
            |_| refuse!(NewerFormat: "unknown feature set {}; use a newer loopcast", quoted(name)),
        )
    }
}

/// All that a [`Selector`](crate::Selector) looks at in a scenario. Working them out takes a pass
/// over the costs.
#[derive(Debug, Clone)]
pub struct Features {
    pub(crate) set: FeatureSet,
    pub(super) values: Vec<f32>,
    /// From these, a model of another set works out its own features.
    pub(super) stats: Stats,
    pub(crate) profile: LoopProfile,
}

impl Features {
    /// The features of a scenario's actual costs and platform, in the set `loopcast-1`.
    pub fn of(scenario: &Scenario) -> Self {
        Self::in_set(FeatureSet::Loopcast1, scenario)
    }

    /// The same in any set. Selectors of every set can rank the result.
    pub fn in_set(set: FeatureSet, scenario: &Scenario) -> Self {
        let (stats, profile) = (Stats::of(scenario), LoopProfile::of(scenario));
        Self { set, values: set.values(&stats, &profile), stats, profile }
    }

    /// Each feature's name and value, in the order that an exported ONNX selector takes them.
    pub fn iter(&self) -> impl Iterator<Item = (&str, f32)> {
        self.set.names().iter().map(String::as_str).zip(self.values.iter().copied())
    }
}

impl PartialEq for Features {
    fn eq(&self, other: &Self) -> bool {
        self.set == other.set && self.values == other.values
    }
}

/// Magnifies a ratio near 1, where a few per cent decide between techniques.
fn near_one(ratio: f64) -> f64 {
    libm::asinh(10.0 * log(ratio + 0.01))
}

/// They use what is known before the failures are drawn, and not who fails or when.
fn failures_1(s: &Stats) -> [(&'static str, f64); 10] {
    let failures = |share: f64| log(share * s.failure_nodes + 0.01);
    let survivors = |share: f64| log((1.0 - share) * s.failure_nodes.max(1.0) + 0.01);
    [
        ("reissue", s.reissue),
        ("loss_chance", (1.0 - s.reissue) * s.failure_chance),
        ("failing_early", s.failing_early),
        ("failing_share", s.failing_share),
        ("failing_late", s.failing_late),
        ("log_failures", failures(s.failing_share)),
        ("log_failures_late", failures(s.failing_late)),
        ("log_survivors", survivors(s.failing_share)),
        ("log_survivors_late", survivors(s.failing_late)),
        (
            "log_node_size",
            if s.failure_nodes > 0.0 { log(f64::from(s.workers) / s.failure_nodes) } else { 0.0 },
        ),
    ]
}

fn loopcast_1(s: &Stats, mut put: impl FnMut(fmt::Arguments, f64)) {
    macro_rules! put {
        ($($name:literal = $value:expr;)*) => { $(put(format_args!($name), $value);)* };
    }
    let (tasks, workers, bound_s) = (f64::from(s.tasks), f64::from(s.workers), s.t_bound);
    let (tasks_each, task_s) = (tasks / workers, s.cost_mean_flop / s.rate_mean);
    // What a chunk costs a worker besides its work, when the master is free.
    let request_s = s.overhead_s + 2.0 * s.delay_s;
    let cost = |flop: f64| log(flop / s.cost_mean_flop + 0.01);
    let rate = |rate: f64| log(rate / s.rate_mean + 0.01);
    // An availability that never changes counts as very slow.
    let pace = |span_s: f64, longest: f64| {
        log(if s.step_s == 0.0 { longest } else { (s.step_s / span_s).max(1e-4).min(longest) })
    };
    put! {
        "log_tau_bound" = log(bound_s / s.t_ideal);
        "log_workers" = log(workers);
        "log_tasks_per_worker" = log(tasks_each);
        "log_rounding" = log(tasks_each.ceil() / tasks_each);
        "capacity_share" = near_one(s.t_capacity / bound_s);
        "longest_share" = near_one(s.t_longest_task / bound_s);
        "log_cv" = cost(s.cost_sd_flop);
        "log_cost_max" = cost(s.cost_max_flop);
        "cost_correlation" = 1.0 - (s.cost_jump_flop / (s.cost_sd_flop + 1e-3 * s.cost_mean_flop)).powi(2) / 2.0;
        "log_block_max_p" = cost(s.block_max_p);
        "log_block_sd_p" = cost(s.block_sd_p);
        "log_block_max_4p" = cost(s.block_max_4p);
        "log_block_sd_4p" = cost(s.block_sd_4p);
        "log_block_max_16p" = cost(s.block_max_16p);
        "log_block_sd_16p" = cost(s.block_sd_16p);
        "log_first_eighth" = cost(s.cost_first_eighth);
        "log_first_half" = cost(s.cost_first_half);
        "log_last_eighth" = cost(s.cost_last_eighth);
        "log_overhead" = log(s.overhead_s / task_s + 1e-7);
        "log_delay" = log(s.delay_s / task_s + 1e-5);
        "log_request_per_loop" = log(1e-5 + request_s / bound_s);
        "log_master_per_round" = log(1e-3 + workers * s.overhead_s / bound_s);
        "start_up" = near_one(1.0 + (workers * s.overhead_s + 2.0 * s.delay_s) / bound_s);
        "log_speed_mean" = log(s.speed_mean / s.speed_max);
        "log_availability" = log(s.rate_mean / s.speed_mean);
        "log_rate_min" = rate(s.rate_min);
        "log_rate_max" = rate(s.rate_max);
        "log_rate_cv" = rate(s.rate_sd);
        "log_rate_drift" = rate(s.rate_drift);
        "log_rate_fall" = log(s.rate_fall + 0.01);
        "log_step_per_loop" = pace(bound_s, 4.0);
        "log_step_per_task" = pace(task_s, 1e3);
        "head_p" = near_one(s.head_p / bound_s);
        "head_weighted" = near_one(s.head_weighted / bound_s);
        "dealt_4p" = near_one(s.dealt_4p / bound_s);
        "dealt_16p" = near_one(s.dealt_16p / bound_s);
        "dealt_64p" = near_one(s.dealt_64p / bound_s);
    }

    // The size at which the cost of requests and the spread of the costs are in balance.
    let spread_s = s.cost_sd_flop / s.speed_mean * workers * log(workers).sqrt();
    let balanced = match spread_s > 0.0 {
        true => libm::pow(2f64.sqrt() * tasks * request_s / spread_s, 2.0 / 3.0),
        false => tasks_each,
    };
    let balanced = balanced.min(tasks_each).ceil().max(1.0);
    put! {
        "log_balanced_size" = log(balanced);
        "log_balanced_share" = log(balanced / tasks_each.ceil());
    }

    // For each of seven fixed ways to cut the loop into chunks: its number of pieces, and the size of its last ones.
    let equal = |each: f64| {
        let size = (tasks_each / each).ceil();
        ((tasks / size).ceil(), size)
    };
    let tapering =
        |each: f64| (tasks.min(each * workers * (1.0 + log((tasks_each / each).max(1.0)))), 1.0);
    for (cut, head_s, reach_flop, (pieces, size)) in [
        ("2p", s.head_2p, s.reach_2p, equal(2.0)),
        ("4p", s.head_4p, s.reach_4p, equal(4.0)),
        ("16p", s.head_16p, s.reach_16p, equal(16.0)),
        ("64p", s.head_64p, s.reach_64p, equal(64.0)),
        ("tasks", s.head_tasks, s.reach_tasks, (tasks, 1.0)),
        ("taper", s.head_taper, s.reach_taper, tapering(1.0)),
        ("half_taper", s.head_half_taper, s.reach_half_taper, tapering(2.0)),
    ] {
        let (reach_s, requests_s) = (reach_flop / s.rate_mean, pieces / workers * request_s);
        let (master_s, last_flop) = (pieces * s.overhead_s, size * s.cost_last_eighth);
        let hindrances_s =
            [head_s + request_s, reach_s + requests_s, master_s + last_flop / s.rate_mean];
        put! {
            "head_{cut}" = near_one(head_s / bound_s);
            "reach_{cut}" = near_one(reach_s / bound_s);
            "requests_{cut}" = near_one(1.0 + requests_s / bound_s);
            "master_{cut}" = near_one(master_s / bound_s);
            "log_straggler_{cut}" = log(last_flop / s.rate_min.max(1e-3 * s.rate_mean) / bound_s + 1e-3);
            "hindrance_{cut}" = near_one(hindrances_s.into_iter().fold(bound_s, f64::max) / bound_s);
        }
    }
}

//! What a runtime can know of a loop as it starts.

use serde::Serialize;

use super::portable::{Field, Inputs, List, Number, Reduction};
use crate::error::{Result, refuse};
use crate::scenario::{Scenario, limits};

/// The most bins of a profile.
pub(crate) const MOST_BINS: usize = 256;

/// What is known of a loop as it starts: all that a portable [`Selector`](crate::Selector) needs.
/// The fields after `overhead_s` may be left at zero or empty.
///
/// ```
/// use loopcast::{LoopProfile, Selector};
///
/// // In an earlier call, the tasks of the last quarter took eight times as long.
/// let profile = LoopProfile::new(vec![1e-5, 1e-5, 1e-5, 8e-5], 100_000, 16, 1e-7);
/// let best = Selector::portable().predict_from(&profile)?[0];
/// assert_ne!(best.technique.to_string(), "STATIC");
/// # Ok::<(), loopcast::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LoopProfile {
    /// The mean time of a task in each of 1 to 256 equal stretches of the loop, at a speed of 1.
    pub cost_s: Vec<f64>,
    /// The number of tasks, N.
    pub tasks: u32,
    /// The number of workers, P.
    pub workers: u32,
    /// The master's time for each request.
    pub overhead_s: f64,
    /// The time of each message.
    pub delay_s: f64,
    /// The standard deviation of the tasks' times. At 0 it is estimated from `cost_s`.
    pub cost_sd_s: f64,
    /// The time of the longest task. At 0 it is estimated from `cost_s`.
    pub cost_max_s: f64,
    /// Each worker's mean speed under its load, such as 0.5 for one that takes twice `cost_s`.
    /// If it is empty, all are 1.
    pub speeds: Vec<f64>,
    /// The standard deviation of a worker's speed over time, as a share of its mean.
    pub load_cv: f64,
    /// How long a worker's load stays at one level. At 0, it does so for about as long as the loop.
    pub load_step_s: f64,
}

impl LoopProfile {
    /// A loop on equal workers that have nothing else to do.
    pub fn new(cost_s: Vec<f64>, tasks: u32, workers: u32, overhead_s: f64) -> Self {
        Self { cost_s, tasks, workers, overhead_s, ..Self::default() }
    }

    /// The fullest profile of a scenario. A speed of 1 is its highest peak speed.
    pub fn of(scenario: &Scenario) -> Self {
        Self::in_bins(scenario, MOST_BINS)
    }

    /// The same with so many bins, or with one for each task if those are fewer.
    pub(crate) fn in_bins(scenario: &Scenario, bins: usize) -> Self {
        let Scenario { workload, platform, overhead_s, delay_s, .. } = scenario;
        let (tasks, workers, top_speed) =
            (workload.tasks(), platform.workers(), platform.top_speed());
        let bins = u64::from(tasks).min(bins as u64);
        // A task on the edge between two bins counts in both, by its shares.
        let flop_before = |bin: u64| {
            let edge = bin * u64::from(tasks);
            let (task, share) = ((edge / bins) as u32, (edge % bins) as f64 / bins as f64);
            workload.flop(0..task) + share * workload.flop(task..task + 1)
        };
        let unit_s = bins as f64 / f64::from(tasks) / top_speed;
        let cost = |bin| (flop_before(bin + 1) - flop_before(bin)).max(0.0) * unit_s;
        let (mut speeds, mut squares, mut steps_s, mut varying) = (Vec::new(), 0.0, 0.0, 0.0);
        platform.each_curve(|rate, curve| {
            speeds.push(curve.map_or(rate, |it| it.mean_rate()) / top_speed);
            let Some(curve) = curve else { return };
            let mean = curve.mean_rate();
            let square = |at: usize| {
                (curve.rate(at) / mean - 1.0).powi(2) * (curve.times_s[at + 1] - curve.times_s[at])
            };
            squares += (curve.lead..curve.segments()).map(square).sum::<f64>() / curve.cycle_s();
            (steps_s, varying) = (steps_s + curve.step_s(), varying + 1.0);
        });
        if speeds.iter().all(|&speed| speed == 1.0) {
            speeds.clear();
        }
        Self {
            delay_s: *delay_s,
            // Equal costs are known to have no spread, and 0 would mean that it is not known.
            cost_sd_s: workload.sd_flop().max(1e-9 * workload.mean_flop()) / top_speed,
            cost_max_s: workload.max_flop() / top_speed,
            speeds,
            load_cv: (squares / f64::from(workers)).sqrt(),
            load_step_s: steps_s / f64::max(varying, 1.0),
            ..Self::new((0..bins).map(cost).collect(), tasks, workers, *overhead_s)
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let (bins, speeds) = (self.cost_s.len(), self.speeds.len());
        let (_, workers) =
            (limits::tasks(self.tasks.into())?, limits::workers(self.workers.into())?);
        if !(1..=MOST_BINS).contains(&bins) {
            refuse!("`cost_s` has {bins} bins; give 1 to {MOST_BINS}");
        } else if ![0, workers as usize].contains(&speeds) {
            refuse!("`speeds` has {speeds} values for {workers} workers; give one each, or none");
        }
        let fields = Field::ALL.map(|it| (it.name(), self.field(it)));
        let costs = self.cost_s.iter().map(|&it| (List::Costs.name(), it));
        let speeds = self.speeds.iter().map(|&it| (List::Speeds.name(), it));
        let mut values = fields.into_iter().chain(costs).chain(speeds);
        if let Some((name, value)) = values.find(|it| !(0.0..=MOST_VALUE).contains(&it.1)) {
            refuse!("`{name}` holds {value}; give numbers from 0 to {MOST_VALUE:e}");
        } else if self.cost_s.iter().all(|&cost| cost == 0.0) {
            refuse!(
                "all of `cost_s` is zero, so there is nothing to schedule; one must be above 0"
            );
        }
        Ok(())
    }

    fn field(&self, field: Field) -> f64 {
        match field {
            Field::Tasks => self.tasks.into(),
            Field::Workers => self.workers.into(),
            Field::Overhead => self.overhead_s,
            Field::Delay => self.delay_s,
            Field::CostSd => self.cost_sd_s,
            Field::CostMax => self.cost_max_s,
            Field::LoadCv => self.load_cv,
            Field::LoadStep => self.load_step_s,
        }
    }

    pub(super) fn inputs(&self) -> impl Inputs<Number = f64> {
        let intercept = |sum: &mut f64, (bin, cost): (usize, &f64)| {
            Some(std::mem::replace(sum, *sum + cost) - bin as f64 * cost)
        };
        Known {
            profile: self,
            intercepts: self.cost_s.iter().enumerate().scan(0.0, intercept).collect(),
        }
    }
}

/// No number of a profile is larger.
pub(crate) const MOST_VALUE: f64 = 1e30;

struct Known<'a> {
    profile: &'a LoopProfile,
    intercepts: Vec<f64>,
}

impl Known<'_> {
    fn list(&self, list: List) -> &[f64] {
        match (list, &self.profile.speeds[..]) {
            (List::Costs, _) => &self.profile.cost_s,
            (List::Intercepts, _) => &self.intercepts,
            (List::Speeds, []) => &[1.0],
            (List::Speeds, speeds) => speeds,
        }
    }
}

impl Inputs for Known<'_> {
    type Number = f64;

    fn field(&self, field: Field) -> f64 {
        self.profile.field(field)
    }

    fn constant(&self, value: f64) -> f64 {
        value
    }

    fn length(&self, list: List) -> f64 {
        self.list(list).len() as f64
    }

    fn summary(&self) -> [f64; 4] {
        let costs = &self.profile.cost_s;
        let steps = || costs.windows(2).map(|it| (it[1] - it[0]).abs());
        let (squares, highest) =
            (costs.iter().map(|it| it * it).sum(), costs.iter().copied().fold(0.0, f64::max));
        [squares, highest, steps().map(|it| it * it).sum(), steps().sum()]
    }

    fn item(&self, list: List, index: f64) -> f64 {
        self.list(list)[index as usize]
    }

    fn reduce<const N: usize>(
        &self,
        count: f64,
        reductions: [Reduction; N],
        terms: impl Fn(f64) -> [f64; N],
    ) -> [f64; N] {
        (0..count as u32).fold([0.0; N], |results, index| {
            let terms = terms(index.into());
            std::array::from_fn(|at| match reductions[at] {
                Reduction::Sum => results[at] + terms[at],
                Reduction::Highest => results[at].at_least(terms[at]),
            })
        })
    }
}

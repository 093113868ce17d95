//! Raw statistics of a scenario's actual costs and platform. Datasets store them, and the selector
//! derives its features from them. None comes from simulating. `docs/datasets.md` defines each.

mod cuts;

use self::cuts::{Cut, block_means, jump_flop, mean_cost, pieces};
use super::failures::Failures;
use super::{Scenario, Workload};
use crate::simd::{InstructionSet, Lanes, highest, vectorized};

/// Declares the statistics once, as fields and as the dataset's columns of the same names.
macro_rules! statistics {
    ($($(#[$doc:meta])* $name:ident,)* ; $($(#[$risk_doc:meta])* $risk:ident,)*) => {
        #[derive(Debug, Clone, Copy, Default, PartialEq)]
        pub(crate) struct Stats {
            pub tasks: u32,
            pub workers: u32,
            $($(#[$doc])* pub $name: f64,)*
            $($(#[$risk_doc])* pub $risk: f64,)*
        }

        impl Stats {
            /// The real-valued statistics by name.
            #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
            pub const COLUMNS: &[(&str, fn(&mut Self) -> &mut f64)] =
                &[$((stringify!($name), |stats| &mut stats.$name),)*];
            /// Those that only datasets with failures or reissuing have. They are 0 in all others.
            #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
            pub const FAILURE_COLUMNS: &[(&str, fn(&mut Self) -> &mut f64)] =
                &[$((stringify!($risk), |stats| &mut stats.$risk),)*];
        }
    };
}

statistics! {
    t_ideal,
    t_bound,
    t_capacity,
    t_longest_task,
    overhead_s,
    delay_s,
    cost_mean_flop,
    cost_sd_flop,
    cost_max_flop,
    cost_jump_flop,
    // The loop is cut into P, 4P and 16P blocks. These are over the blocks' mean costs.
    block_max_p,
    block_sd_p,
    block_max_4p,
    block_sd_4p,
    block_max_16p,
    block_sd_16p,
    // Mean costs of stretches of the loop.
    cost_first_eighth,
    cost_first_half,
    cost_last_eighth,
    // A `Cut`'s reach.
    reach_2p,
    reach_4p,
    reach_16p,
    reach_64p,
    reach_tasks,
    reach_taper,
    reach_half_taper,
    speed_max,
    speed_mean,
    // Workers' rates, speed × availability, averaged up to `t_bound`.
    rate_mean,
    rate_min,
    rate_max,
    rate_sd,
    /// The root mean square of a worker's rate at time 0 less its average.
    rate_drift,
    /// The most by which a worker's rate at time 0 exceeds its average, as a ratio.
    rate_fall,
    /// The mean time for which a varying worker keeps one availability; 0 if none varies.
    step_s,
    // The most that a piece's work over its worker's rate comes to, among a `Cut`'s first pieces.
    head_p,
    head_2p,
    head_4p,
    head_16p,
    head_64p,
    head_tasks,
    head_taper,
    head_half_taper,
    head_weighted,
    // The same for its dealt pieces.
    dealt_4p,
    dealt_16p,
    dealt_64p,
    ;
    /// 1 if chunks are reissued.
    reissue,
    /// The nodes that fail independently of each other.
    failure_nodes,
    // The share of the workers that are expected to have failed by ½, 1 and 4 times `t_bound`.
    failing_early,
    failing_share,
    failing_late,
    /// The chance that any worker has failed by `t_bound`.
    failure_chance,
    /// The workers that fail by `t_bound` in this very draw.
    failed_workers,
}

/// What all scenarios with one workload and one number of workers have in common.
struct Loop {
    stats: Stats,
    cuts: [Cut; 8],
}

impl Stats {
    pub fn of(scenario: &Scenario) -> Self {
        Loop::new(&scenario.workload, scenario.workers()).on(scenario)
    }

    /// As [`of`](Self::of), but neighbours with one workload and P share the work on the costs.
    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub fn of_each<'a>(scenarios: impl Iterator<Item = &'a Scenario>) -> Vec<Self> {
        let mut last = None;
        let stats = |scenario: &Scenario| {
            let key = (std::sync::Arc::as_ptr(&scenario.workload), scenario.workers());
            last.take_if(|(known, _)| *known != key);
            last.get_or_insert_with(|| (key, Loop::new(&scenario.workload, key.1))).1.on(scenario)
        };
        scenarios.map(stats).collect()
    }
}

impl Loop {
    fn new(workload: &Workload, workers: u32) -> Self {
        let (tasks, eighth) = (workload.tasks(), workload.tasks().div_ceil(8));
        let mut stats = Stats {
            tasks,
            workers,
            cost_mean_flop: workload.mean_flop(),
            cost_sd_flop: workload.sd_flop(),
            cost_max_flop: workload.max_flop(),
            cost_jump_flop: jump_flop(workload),
            cost_first_eighth: mean_cost(workload, 0, eighth),
            cost_first_half: mean_cost(workload, 0, tasks.div_ceil(2)),
            cost_last_eighth: mean_cost(workload, tasks - eighth, eighth),
            ..Stats::default()
        };
        [
            (stats.block_max_p, stats.block_sd_p),
            (stats.block_max_4p, stats.block_sd_4p),
            (stats.block_max_16p, stats.block_sd_16p),
        ] = [1, 4, 16].map(|each| {
            let means = block_means(workload, each * workers);
            (
                highest(&means, &means, |mean, _| mean),
                spread(means.into_iter(), workload.mean_flop()),
            )
        });

        let equal = |each: u32| Cut::equally(workload, workers, tasks.div_ceil(each * workers));
        let taper = |each: u32| Cut::by(workload, workers, |left| left.div_ceil(each * workers));
        let mut blocks_left = workers + 1;
        let blocks = Cut::by(workload, workers, |left| {
            blocks_left -= 1;
            left.div_ceil(blocks_left)
        });
        let singly = Cut::singly(workload, workers);
        let cuts = [blocks, equal(2), equal(4), equal(16), equal(64), singly, taper(1), taper(2)];
        [
            _,
            stats.reach_2p,
            stats.reach_4p,
            stats.reach_16p,
            stats.reach_64p,
            stats.reach_tasks,
            stats.reach_taper,
            stats.reach_half_taper,
        ] = cuts.each_ref().map(|cut| cut.reach);
        Self { stats, cuts }
    }

    fn on(&self, scenario: &Scenario) -> Stats {
        let (platform, bound) = (&scenario.platform, scenario.bound());
        let (span_s, first_rates) = (bound.seconds(), platform.first_rates());
        let mut rates = Vec::with_capacity(first_rates.len());
        platform.capacities(span_s, |flop, _| rates.push(flop));
        rates.iter_mut().for_each(|flop| *flop /= span_s);
        let rate_mean = rates.iter().sum::<f64>() / rates.len() as f64;
        // A worker that is all but idle until T_bound must not make a statistic infinite.
        let paces: Vec<f64> = rates.iter().map(|rate| 1.0 / rate.max(1e-3 * rate_mean)).collect();
        let set = InstructionSet::in_use();
        let slowest =
            |work: &[f64]| vectorized!(set, _ => highest(work, &paces, |work, pace| work * pace));
        let (mut steps_s, mut varying) = (0.0, 0.0);
        platform.each_curve(|_, curve| {
            if let Some(curve) = curve {
                (steps_s, varying) = (steps_s + curve.step_s(), varying + 1.0);
            }
        });
        let mut stats = Stats {
            t_ideal: scenario.t_ideal(),
            t_bound: span_s,
            t_capacity: bound.capacity_s,
            t_longest_task: bound.longest_task_s,
            overhead_s: scenario.overhead_s,
            delay_s: scenario.delay_s,
            speed_max: platform.top_speed(),
            speed_mean: platform.mean_speed(),
            rate_mean,
            rate_min: rates.iter().copied().fold(f64::INFINITY, f64::smaller),
            rate_max: highest(&rates, &rates, |rate, _| rate),
            rate_sd: spread(rates.iter().copied(), rate_mean),
            rate_drift: spread(rates.iter().zip(first_rates).map(|(a, b)| a - b), 0.0),
            rate_fall: slowest(first_rates),
            step_s: steps_s / f64::max(varying, 1.0),
            head_weighted: slowest(&weighted_pieces(&scenario.workload, first_rates)),
            ..self.stats
        };
        [
            stats.head_p,
            stats.head_2p,
            stats.head_4p,
            stats.head_16p,
            stats.head_64p,
            stats.head_tasks,
            stats.head_taper,
            stats.head_half_taper,
        ] = self.cuts.each_ref().map(|cut| slowest(&cut.first));
        stats.reissue = scenario.reissues().into();
        if let Some(Failures { times_s, risk }) = scenario.failures.as_deref() {
            [stats.failing_early, stats.failing_share, stats.failing_late] =
                [0.5, 1.0, 4.0].map(|it| risk.share_by(it * span_s, stats.t_ideal, stats.workers));
            stats.failure_chance = 1.0 - risk.chance_of_none_by(span_s);
            stats.failure_nodes = risk.nodes.into();
            stats.failed_workers = times_s.iter().filter(|&&it| it <= span_s).count() as f64;
        }
        [stats.dealt_4p, stats.dealt_16p, stats.dealt_64p] =
            [2, 3, 4].map(|at| slowest(&self.cuts[at].dealt));
        stats
    }
}

/// The work of P pieces that share about half of the tasks in proportion to `rates`.
fn weighted_pieces(workload: &Workload, rates: &[f64]) -> Vec<f64> {
    let (tasks, workers, total) = (workload.tasks(), rates.len() as u32, rates.iter().sum::<f64>());
    let half = f64::from(workers * tasks.div_ceil(2 * workers));
    let (scale, mut done) = (if total > 0.0 { half / total } else { 0.0 }, 0);
    let bounds = rates.iter().map(move |rate| {
        done += ((rate * scale + 0.55) as u32).max(1).min(tasks - done);
        done
    });
    pieces(workload, bounds)
}

/// The root mean square distance from `centre`.
fn spread(values: impl ExactSizeIterator<Item = f64>, centre: f64) -> f64 {
    let count = values.len() as f64;
    (values.map(|v| (v - centre) * (v - centre)).sum::<f64>() / count).sqrt()
}

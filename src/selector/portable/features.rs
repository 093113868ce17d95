//! The features themselves. Stored models rely on these definitions, so they never change.
//!
//! A *place* in the loop is counted in bins, and the *work* between two is the sum of the bins' costs.
//! Times are over the *even time*: that of the loop if it were split in proportion to the speeds.

use std::fmt;

use super::Reduction::{Highest, Sum};
use super::{Field, Inputs, List, Number};

/// So many workers, and so many places, stand for all of them.
const SAMPLES: f64 = 32.0;

/// Gives `put` each name and value. The first is the log of a τ that hardly any run falls below.
pub(crate) fn features<I: Inputs>(inputs: &I, mut put: impl FnMut(fmt::Arguments, I::Number)) {
    macro_rules! put {
        ($($name:literal = $value:expr;)*) => { $(put(format_args!($name), $value);)* };
    }
    let constant = |value| inputs.constant(value);
    let (zero, one, tiny) = (constant(0.0), constant(1.0), constant(1e-100));
    let [tasks, workers, overhead_s, delay_s, cost_sd_s, cost_max_s, load_cv, load_step_s] =
        Field::ALL.map(|field| inputs.field(field));
    let log = |value: I::Number, floor: f64| (value + floor).logarithm();
    // Magnifies a ratio just above 1, where a few per cent decide between techniques.
    let excess = |ratio: I::Number| log((ratio - 1.0).at_least(zero), 0.02);
    let ceiling = |count: I::Number, parts: I::Number| ((count + parts - 1.0) / parts).whole();

    // The costs. Steps between neighbouring bins show noise, and the rest of their spread is a trend.
    let bins = inputs.length(List::Costs);
    let [squares, highest_s, square_steps, steps_s] = inputs.summary();
    // Just inside the last bin. onnxruntime would drop a single factor so close to 1.
    let end = bins * (2.0 - 2e-15) * 0.5;
    let work_before = |place: I::Number| {
        let place = place.at_most(end);
        inputs.item(List::Intercepts, place) + place * inputs.item(List::Costs, place)
    };
    let total_s = work_before(end).at_least(tiny);
    let mean_s = total_s / bins;
    let (per_bin, pairs) = ((tasks / bins).at_least(one), (bins - 1.0).at_least(one));
    let bin_variance = (squares / bins / (mean_s * mean_s) - 1.0).at_least(zero);
    let step_variance = square_steps / pairs / (mean_s * mean_s) * 0.5;
    let bin_noise = step_variance.at_most(bin_variance);
    let estimated = bin_variance + (per_bin - 1.0) * bin_noise;
    let variance = cost_sd_s.if_positive((cost_sd_s / mean_s) * (cost_sd_s / mean_s), estimated);
    let within_bins = (variance - bin_variance).at_least(zero).root();
    let highest = highest_s / mean_s;
    let estimated = (highest + within_bins * 3.0).at_most(highest * per_bin);
    let longest = cost_max_s.if_positive(cost_max_s / mean_s, estimated);

    // The workers.
    let stretches = inputs.length(List::Speeds);
    let speed_at = |index| inputs.item(List::Speeds, index).at_least(constant(1e-6));
    let [speeds, speed_squares, fastest, slowness] =
        inputs.reduce(stretches, [Sum, Sum, Highest, Highest], |index| {
            let speed = speed_at(index);
            [speed, speed * speed, speed, one / speed]
        });
    let speed = speeds / stretches;
    let speed_variance = (speed_squares / stretches / (speed * speed) - 1.0).at_least(zero);
    let (fastest, slowness) = (fastest / speed, slowness * speed);

    let (tasks_each, task_s) = (tasks / workers, mean_s / speed);
    let even_s = tasks_each * task_s;
    // What a chunk costs a worker besides its work, when the master is free.
    let (request, service) = ((overhead_s + delay_s * 2.0) / even_s, overhead_s / even_s * workers);
    let step = load_step_s.if_positive(load_step_s / even_s, one).at_most(constant(30.0));
    put! {
        "log_tau_floor" = zero - (speed * (load_cv * 2.0 + 1.0)).logarithm();
        "log_workers" = workers.logarithm();
        "log_tasks_per_worker" = tasks_each.logarithm();
        "rounding" = excess(ceiling(tasks, workers) / tasks_each);
        "log_bins" = bins.logarithm();
        "spread_is_given" = cost_sd_s.if_positive(one, zero);
        "log_cv" = log(variance, 1e-4) * 0.5;
        "log_cv_of_bins" = log(bin_variance, 1e-4) * 0.5;
        "log_cv_of_trend" = log(bin_variance - bin_noise, 1e-4) * 0.5;
        "log_cv_of_steps" = log(step_variance, 1e-4) * 0.5;
        "log_cv_within_bins" = log(within_bins, 0.01);
        "step_evenness" = steps_s / pairs / mean_s / (step_variance + 1e-8).root();
        "log_noise_per_worker" = log((within_bins * within_bins + bin_noise) / tasks_each, 1e-5) * 0.5;
        "log_longest" = log(longest, 0.01);
        "log_longest_in_sds" = log((longest - 1.0).at_least(zero) / (variance + 1e-4).root(), 0.3);
        "log_longest_per_loop" = log(longest / tasks_each / fastest, 0.01);
        "longest_share" = excess(longest / tasks_each / fastest);
        "highest_bin" = excess(highest);
        "log_overhead" = log(overhead_s / task_s, 1e-7);
        "log_delay" = log(delay_s / task_s, 1e-5);
        "log_request_per_loop" = log(request, 1e-5);
        "log_master_per_round" = log(service, 1e-4);
        "start_up" = log(service + request, 0.02);
        "requests_of_tasks" = log(request * tasks_each, 0.01);
        "master_of_tasks" = excess(service * tasks_each);
        "log_speed_cv" = log(speed_variance, 1e-4) * 0.5;
        "log_slowest" = slowness.logarithm();
        "log_fastest" = fastest.logarithm();
        "load_cv" = load_cv;
        "log_load_step" = load_cv.if_positive(log(step, 1e-4), constant(4.0));
        "log_load_per_loop" = log(load_cv * (step / (step + 1.0)).root(), 0.01);
    }
    for (name, from, to) in [
        ("first_32nd", 0.0, 1.0 / 32.0),
        ("first_eighth", 0.0, 0.125),
        ("first_half", 0.0, 0.5),
        ("last_quarter", 0.75, 1.0),
        ("last_16th", 0.9375, 1.0),
    ] {
        let work = work_before(bins * to) - work_before(bins * from);
        put! { "log_{name}" = log(work / total_s / (to - from), 0.1); }
    }

    // The slowest worker's time for its first chunk when the loop is cut into P, 2P and 4P equal ones,
    // and for all its chunks when 4P are dealt round-robin.
    let [half, quarter] = [2.0, 4.0].map(|each| ceiling(tasks, workers * each) / tasks * bins);
    let (block, per_even) = (bins / workers, workers / total_s);
    let (workers_each, speeds_each) = (workers * (1.0 / SAMPLES), stretches / workers);
    let heads = inputs.reduce(constant(SAMPLES), [Highest; 5], |sample| {
        let worker = ((sample + 0.5) * workers_each).whole();
        let pace = speed / speed_at((worker + 0.5) * speeds_each);
        let work = |chunk: I::Number, width: I::Number| {
            work_before(chunk * width + width) - work_before(chunk * width)
        };
        let (of_half, of_quarter) = (work(worker, half), work(worker, quarter));
        let later = [1.0, 2.0, 3.0].map(|round| work(worker + workers * round, quarter));
        let dealt = of_quarter + later[0] + later[1] + later[2];
        [work(worker, block) * pace, of_half * pace, of_quarter * pace, dealt * pace, of_half]
    });
    let [head_p, head_2p, head_4p, dealt_4p, weighted] = heads.map(|work| work * per_even);
    put! {
        "head_p" = excess(head_p);
        "head_2p" = log(head_2p, 0.01);
        "head_2p_excess" = excess(head_2p);
        "head_4p" = log(head_4p, 0.01);
        "dealt_4p" = excess(dealt_4p);
        "head_weighted" = log(weighted, 0.01);
    }

    // The latest end of any chunk, on a mean worker and on the slowest, under equal chunks and under
    // chunks of R/P and R/2P. A chunk starts when the work before it, less half a round, is done.
    let (per_worker, slow) = (one / workers, slowness * workers);
    let reaches = inputs.reduce(constant(SAMPLES), [Highest; 6], |sample| {
        let place = sample * (bins * (1.0 / SAMPLES));
        let (before, taper) = (work_before(place), (bins - place) * per_worker);
        let ends = [quarter, taper, taper * 0.5].map(|width| {
            let start = work_before(place - place.at_most(width * (workers * 0.5)));
            let work = work_before(place + width) - before;
            [start + work * workers, start + work * slow]
        });
        std::array::from_fn(|at| ends[at / 2][at % 2])
    });
    for (cut, ends) in ["4p", "taper", "half_taper"].into_iter().zip(reaches.chunks(2)) {
        put! {
            "reach_{cut}" = excess(ends[0] / total_s);
            "slow_reach_{cut}" = excess(ends[1] / total_s);
        }
    }
}

//! The patterns of costs that the space `wide` adds to `broad`. `datasets/wide.toml` sets them out.

use std::f64::consts::TAU;

use super::random::Random;
use crate::scenario::distribution::{Distribution, Law};
use crate::scenario::random::{Seed, shuffle};

/// A picture of the Mandelbrot set has so many rows, and so many pixels in each.
const ROWS: usize = 256;
const COLUMNS: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    /// The degrees of a power-law graph, which fall as a power of their rank.
    Degrees,
    /// The same, with the vertices in random order.
    ShuffledDegrees,
    /// The expected degrees of a Kronecker graph: a factor for each bit of the vertex's number.
    Kronecker,
    SortedTail,
    /// Runs of random length, each at a level from a heavy tail.
    ClusteredTail,
    /// Each half of the loop gets a random factor, and so on within the halves.
    Cascade,
    /// Escape times near the edge of the Mandelbrot set, by row or by pixel.
    Mandelbrot,
    /// The rows of one or more triangular loop nests.
    Triangle,
    Waves,
}

const KINDS: [(Kind, &str); 9] = [
    (Kind::Degrees, "degrees"),
    (Kind::ShuffledDegrees, "shuffled-degrees"),
    (Kind::Kronecker, "kronecker"),
    (Kind::SortedTail, "sorted-tail"),
    (Kind::ClusteredTail, "clustered-tail"),
    (Kind::Cascade, "cascade"),
    (Kind::Mandelbrot, "mandelbrot"),
    (Kind::Triangle, "triangle"),
    (Kind::Waves, "waves"),
];

/// A level for each task, which stays the same from one draw to the next.
#[derive(Debug, Clone, Copy)]
pub(super) struct Pattern {
    kind: Kind,
    pub name: &'static str,
    /// The mean of the pattern over a cost that all tasks have besides.
    pub ratio: f64,
}

impl Pattern {
    pub fn new(random: &mut Random) -> Self {
        let (kind, name) = KINDS[random.below(KINDS.len())];
        Self { kind, name, ratio: random.log(0.5, 1000.0) }
    }

    /// Multiplies each cost by its level.
    pub fn apply(&self, seed: Seed, costs: &mut [f64]) {
        let mut random = Random(seed.generator());
        let is_reversed = random.chance(0.5);
        let mut levels = levels(self.kind, &mut random, costs.len());
        if is_reversed {
            levels.reverse();
        }
        let scale = self.ratio * levels.len() as f64 / levels.iter().sum::<f64>().max(1e-200);
        costs.iter_mut().zip(levels).for_each(|(cost, level)| *cost *= 1.0 + scale * level);
    }
}

fn levels(kind: Kind, random: &mut Random, tasks: usize) -> Vec<f64> {
    let positions = (0..tasks).map(|task| (task as f64 + 0.5) / tasks as f64);
    match kind {
        Kind::Degrees | Kind::ShuffledDegrees => {
            let power = random.between(1.0, 2.0) / (random.between(2.0, 3.5) - 1.0);
            let first = random.log(1.0, 1.0 + tasks as f64 / 30.0);
            let mut levels =
                Vec::from_iter((0..tasks).map(|rank| libm::pow(first + rank as f64, -power)));
            if kind == Kind::ShuffledDegrees {
                shuffle(&mut random.0, &mut levels);
            }
            levels
        }
        Kind::Kronecker => {
            let factor = random.between(0.25, 0.9);
            let by_ones = Vec::from_iter((0..32).map(|ones| libm::pow(factor, ones.into())));
            (0..tasks).map(|task| by_ones[task.count_ones() as usize]).collect()
        }
        Kind::SortedTail => {
            let mut levels = heavy_tail(random, tasks);
            levels.sort_unstable_by(f64::total_cmp);
            levels
        }
        Kind::ClusteredTail => {
            let runs = random.log(2.0, 2.0 + tasks as f64 / 2.0).min(65_536.0) as usize;
            let mut ends = Vec::from_iter((1..runs).map(|_| random.below(tasks)).chain([tasks]));
            ends.sort_unstable();
            let mut levels = Vec::with_capacity(tasks);
            for (end, level) in ends.into_iter().zip(heavy_tail(random, runs)) {
                levels.resize(end, level);
            }
            levels
        }
        Kind::Cascade => {
            let (reach, mut cells) = (random.between(0.1, 0.95), vec![1.0]);
            for _ in 0..tasks.next_power_of_two().ilog2().min(16) {
                let halves = |level: f64| {
                    let share = random.between(-reach, reach);
                    [level * (1.0 + share), level * (1.0 - share)]
                };
                cells = cells.into_iter().flat_map(halves).collect();
            }
            positions.map(|x| cells[(x * cells.len() as f64) as usize]).collect()
        }
        Kind::Mandelbrot => {
            let mut cells = escape_times(random);
            if random.chance(0.6) {
                cells = cells.chunks(COLUMNS).map(|row| row.iter().sum()).collect();
            }
            positions.map(|x| cells[(x * cells.len() as f64) as usize]).collect()
        }
        Kind::Triangle => {
            let count = if random.chance(0.7) { 1.0 } else { random.log(2.0, 256.0).round() };
            let power = 1 + random.below(3) as i32;
            positions.map(|x| (x * count).fract().powi(power)).collect()
        }
        Kind::Waves => {
            let (count, phase) = (random.log(0.5, 256.0), random.between(0.0, 1.0));
            let power = [1, 1, 4, 32][random.below(4)];
            let wave = |x: f64| 0.5 + 0.5 * libm::sin(TAU * (x * count + phase));
            positions.map(|x| wave(x).powi(power)).collect()
        }
    }
}

fn heavy_tail(random: &mut Random, count: usize) -> Vec<f64> {
    let law = match random.below(3) {
        0 => Law::Pareto { shape: random.between(1.1, 3.0), scale: 1.0 },
        1 => Law::with_cv("lognormal", 1.0, random.log(0.5, 10.0)),
        _ => Law::Bimodal { low: 1e-3, high: 1.0, chance: random.log(0.01, 0.5) },
    };
    let mut values = vec![0.0; count];
    Distribution { law, min: f64::MIN, max: f64::MAX }.fill(&mut random.0, &mut values);
    values
}

/// Row by row, in a square about a point on the edge of the main cardioid.
fn escape_times(random: &mut Random) -> Vec<f64> {
    let (angle, side, most) =
        (random.between(0.0, TAU), random.log(0.03, 4.0), random.log(30.0, 300.0) as u32);
    let edge = |of: fn(f64) -> f64| of(angle) / 2.0 - of(2.0 * angle) / 4.0;
    let (left, top) = (edge(libm::cos) - side / 2.0, edge(libm::sin) - side / 2.0);
    let time = |pixel: usize| {
        let real = left + side * (pixel % COLUMNS) as f64 / COLUMNS as f64;
        let imaginary = top + side * (pixel / COLUMNS) as f64 / ROWS as f64;
        let (mut x, mut y, mut steps) = (real, imaginary, 1);
        while steps < most && x * x + y * y <= 4.0 {
            (x, y, steps) = (x * x - y * y + real, 2.0 * x * y + imaginary, steps + 1);
        }
        f64::from(steps)
    };
    (0..ROWS * COLUMNS).map(time).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_pattern_adds_its_ratio_to_the_mean_at_any_length() {
        for (kind, name) in KINDS {
            let mut highest = 0.0;
            for (seed, tasks) in (0..20).zip([1, 2, 3, 100, 5000].into_iter().cycle()) {
                let mut costs = vec![1.0; tasks];
                Pattern { kind, name, ratio: 7.0 }.apply(Seed(seed), &mut costs);
                let mean = costs.iter().sum::<f64>() / tasks as f64;
                assert!((mean - 8.0).abs() < 1e-9, "{name} on {tasks} tasks: {mean}");
                highest = costs.into_iter().fold(highest, f64::max);
            }
            assert!(highest > 12.0, "{name} is always nearly flat");
        }
    }
}

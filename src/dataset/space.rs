//! The spaces `broad` and `wide`, which their files in `datasets` set out.

use std::sync::Arc;

use super::drawn::{self, Bundle, Drawn, Ids, Parameters, Repeats, Span, TEXT_KEYS};
use super::pattern::Pattern;
use super::random::Random;
use crate::error::{Result, quoted, refuse};
use crate::scenario::costs::whole;
use crate::scenario::distribution::{Distribution, Law};
use crate::scenario::random::Seed;
use crate::scenario::recipe::Network;
use crate::scenario::shape::Shape;
use crate::scenario::{Platform, Scenario, Workload};
use crate::simd::{InstructionSet, vectorized};

pub(super) const GROUP: u64 = 16;
const MEAN_FLOP: f64 = 1e6;
const TOP_SPEED: f64 = 1e9;
const STEPS: u32 = 32;
/// In the order in which a scenario gives them.
pub(super) const NUMBER_COLUMNS: [&str; 8] = [
    "drawn_cost_cv",
    "drawn_cost_chance",
    "drawn_shape_ratio",
    "drawn_shape_count",
    "drawn_speed_low",
    "drawn_speed_slow_workers",
    "drawn_availability_low",
    "drawn_availability_every",
];

/// A space of scenarios that is fixed in code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Space {
    Broad,
    Wide,
}

impl Space {
    pub fn parse(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "broad" => Ok(Self::Broad),
            "wide" => Ok(Self::Wide),
            _ => refuse!("{} is not a space; use broad or wide", quoted(text)),
        }
    }

    /// The id of its sweep with this seed.
    pub fn id(self, seed: Seed) -> Seed {
        seed.of(if self == Self::Broad { "broad" } else { "wide" })
    }
}

/// What the scenarios of a group share.
struct Loop {
    workers: u32,
    tasks: u32,
    noise: Law,
    shape: Shape,
    /// It takes the place of a shape.
    pattern: Option<Pattern>,
    /// The noise and the shape in words, and as numbers.
    texts: [String; 2],
    numbers: [Option<f64>; 4],
}

impl Loop {
    fn new(seed: Seed) -> Self {
        let mut random = Random(seed.generator());
        let workers =
            if random.chance(0.9) { random.log(2.0, 512.0) } else { random.log(512.0, 8192.0) }
                .round();
        let tasks = match random.chance(0.99) {
            true => random.log(workers / 2.0, (16384.0 * workers).min(262_144.0)),
            false => random.log(262_144.0, 1_048_576.0),
        };
        let (cv, chance) = (random.log(0.02, 4.0), random.log(0.01, 0.5));
        let odds = ((1.0 - chance) / chance).sqrt();
        let (name, cv) = [
            ("constant", 0.0),
            ("uniform", cv.min(0.57)),
            ("normal", cv.min(0.33)),
            ("gamma", cv),
            ("exponential", 1.0),
            ("lognormal", cv),
            ("pareto", cv),
            ("bimodal", cv.min(0.95 * odds)),
        ][random.below(8)];
        let noise = match name {
            "exponential" => Law::Exponential { mean: 1.0 },
            "bimodal" => Law::Bimodal { low: 1.0 - cv / odds, high: 1.0 + cv * odds, chance },
            _ => Law::with_cv(name, 1.0, cv),
        };
        let (ratio, count) = (random.log(1.2, 100.0), random.log(4.0, 256.0).round() as u32);
        let (shape, shape_text) = match random.below(20) {
            0..8 => (Shape::Flat, "flat".to_owned()),
            8..11 => (Shape::Rising { ratio }, format!("rising:ratio={ratio:.4}")),
            11..14 => (Shape::Falling { ratio }, format!("falling:ratio={ratio:.4}")),
            14..17 => (Shape::Hump { ratio }, format!("hump:ratio={ratio:.4}")),
            _ => (Shape::Blocks { ratio, count }, format!("blocks:ratio={ratio:.4},count={count}")),
        };
        let higher = if name == "bimodal" { format!(",chance={chance:.4}") } else { String::new() };
        let texts = [format!("{name}:cv={cv:.4}{higher}"), shape_text];
        let numbers = [
            Some(cv),
            (name == "bimodal").then_some(chance),
            (shape != Shape::Flat).then_some(ratio),
            matches!(shape, Shape::Blocks { .. }).then_some(count.into()),
        ];
        let (workers, tasks) = (workers as u32, tasks.round() as u32);
        Self { workers, tasks, noise, shape, pattern: None, texts, numbers }
    }

    /// From a loop of `broad` to one of `wide`.
    fn widened(mut self, seed: Seed) -> Self {
        let mut random = Random(seed.of("wide").generator());
        if random.chance(0.004) {
            self.tasks = random.log(1_048_576.0, 16_777_216.0).round() as u32;
        }
        if random.chance(0.5) {
            return self;
        }
        let pattern = Pattern::new(&mut random);
        (self.shape, self.pattern) = (Shape::Flat, Some(pattern));
        self.texts[1] = format!("{}:ratio={:.4}", pattern.name, pattern.ratio);
        (self.numbers[2], self.numbers[3]) = (Some(pattern.ratio), None);
        if random.chance(0.75) {
            let cv = random.log(0.003, 0.3);
            (self.noise, self.texts[0]) =
                (Law::with_cv("lognormal", 1.0, cv), format!("lognormal:cv={cv:.4}"));
            (self.numbers[0], self.numbers[1]) = (Some(cv), None);
        }
        self
    }

    fn workload(&self, seed: Seed, replication: u64) -> Result<Workload> {
        let mut costs = vec![0.0; self.tasks as usize];
        let noise = Distribution { law: self.noise, min: f64::MIN, max: f64::MAX };
        noise.fill(&mut seed.of("noise").nth(replication).generator(), &mut costs);
        vectorized!(InstructionSet::in_use(), _ => {
            // Keeps the sum above 0 even if every draw is 0, since the scale divides by it.
            costs.iter_mut().for_each(|cost| *cost = cost.max(1e-200));
            match self.pattern {
                Some(pattern) => pattern.apply(seed.of("level"), &mut costs),
                None => self.shape.apply(seed.of("level"), &mut costs),
            }
            let scale = MEAN_FLOP * f64::from(self.tasks) / costs.iter().sum::<f64>();
            costs.iter_mut().for_each(|cost| *cost = whole(*cost * scale).max(1.0));
        });
        Workload::from_flop(costs)
    }
}

/// The speeds, and how they were drawn in words and as numbers.
fn speeds(
    random: &mut Random,
    workers: usize,
    are_equal: bool,
) -> (Vec<f64>, String, [Option<f64>; 2]) {
    let (mut speeds, slow) =
        (vec![TOP_SPEED; workers], whole(TOP_SPEED * random.between(0.2, 0.9)));
    let (text, numbers) = match random.below(4) {
        0 if !are_equal => {
            let count = ((random.between(0.1, 0.9) * workers as f64).round() as usize)
                .clamp(1, workers - 1);
            speeds[workers - count..].fill(slow);
            (format!("{}x1Gf,{count}x{slow}f", workers - count), [Some(slow), Some(count as f64)])
        }
        1 if !are_equal => {
            speeds[1..].fill_with(|| whole(random.between(slow, TOP_SPEED)));
            (format!("uniform:low={slow}f,high=1Gf"), [Some(slow), None])
        }
        _ => ("1Gf".to_owned(), [None; 2]),
    };
    (speeds, text, numbers)
}

/// Another replication keeps all but the values of the noise and of a varying availability.
fn scenario(seed: Seed, ids: Ids, shared: &Loop, workload: &Arc<Workload>) -> Result<Drawn> {
    let (seed, workers) = (seed.of("scenario").nth(ids.setting), shared.workers);
    let mut random = Random(seed.generator());
    // Equal threads that have one machine to themselves.
    let is_plain = shared.pattern.is_some() && random.chance(0.4);
    let (speeds, speed, speed_numbers) = speeds(&mut random, workers as usize, is_plain);
    let low = random.between(0.05, 0.9);
    let (name, law) = [
        ("uniform", Law::Uniform { low: 0.0, high: 1.0 }),
        ("normal", Law::Normal { mean: 0.5, sd: 0.15 }),
        ("gamma", Law::Gamma { shape: 2.0, scale: 0.15 }),
        ("exponential", Law::Exponential { mean: 0.3 }),
    ][random.below(4)];
    let step_s = random.log(0.003, 10.0) * workload.total_flop() / TOP_SPEED / f64::from(workers);
    let kind = if is_plain { 0 } else { random.below(3) };
    let values_seed = seed.of("availability").nth(if kind == 2 { ids.replication } else { 0 });
    let mut generator = values_seed.generator();
    let draw = |values: &mut [f64]| {
        Distribution { law, min: 0.0, max: 1.0 }.fill(&mut generator, values);
        vectorized!(InstructionSet::in_use(), _ => for value in values.iter_mut() {
            *value = low + (1.0 - low) * f64::from(*value as f32);
        });
    };
    let (platform, availability) = match kind {
        0 => (Platform::dedicated(speeds)?, "1".to_owned()),
        1 => (Platform::fixed(speeds, draw)?, format!("{name}:low={low:.4}")),
        _ => (
            Platform::stepped(speeds, step_s, STEPS, draw)?,
            format!("{name}:low={low:.4},every={step_s:.4e},steps={STEPS}"),
        ),
    };
    let overhead = if random.chance(0.1) { 0.0 } else { random.log(1e-6, 30.0) };
    let delay = if is_plain || random.below(3) == 0 { 0.0 } else { random.log(1e-5, 10.0) };
    let task_s = MEAN_FLOP / TOP_SPEED;
    let network =
        Network { overhead_s: overhead * task_s, latency_s: delay * task_s, ..Network::default() };
    let scenario =
        Scenario::new(workload.clone(), platform, network.overhead_s, network.delay_s())?;
    let scenario = scenario.with_seed(seed.nth(ids.replication).0);
    let [cost, shape] = shared.texts.each_ref();
    let given =
        [("cost", cost), ("shape", shape), ("speed", &speed), ("availability", &availability)];
    let text = |key| given.iter().find(|it| it.0 == key).map_or(String::new(), |it| it.1.clone());
    let load_numbers = [(kind > 0).then_some(low), (kind == 2).then_some(step_s)];
    let numbers = [&shared.numbers[..], &speed_numbers, &load_numbers].concat();
    let (texts, failures, cells) = (TEXT_KEYS.map(text), String::new(), Vec::new());
    let parameters = Parameters { texts, numbers, network, failures, price: None, cells };
    Ok(Drawn { ids, scenario, parameters })
}

/// A bundle holds what a span has of one replication of one group. A group size below 16 keeps
/// the first scenarios of each group.
pub(super) fn bundles<'a>(
    space: Space,
    seed: Seed,
    Repeats { group_size, replications }: Repeats,
    span: Span,
) -> impl Iterator<Item = Bundle<'a>> {
    let seed = if space == Space::Broad { seed } else { space.id(seed) };
    (span.start / group_size..span.end.div_ceil(group_size)).map(move |turn| {
        let numbers = span.start.max(turn * group_size)..span.end.min((turn + 1) * group_size);
        let (group, replication) = (turn / replications, turn % replications);
        let shared_seed = seed.of("group").nth(group);
        let (shared, count) = (Loop::new(shared_seed), numbers.end - numbers.start);
        let shared = if space == Space::Broad { shared } else { shared.widened(shared_seed) };
        // A third of the platforms have a cycle for each worker.
        let bytes =
            8 * (u64::from(shared.tasks) + count * u64::from(shared.workers * (3 + STEPS / 3)));
        let size = count * drawn::size(shared.tasks, shared.workers);
        let draw = move || {
            let workload = Arc::new(shared.workload(shared_seed, replication)?);
            let draw_one = |number| {
                let setting = group * GROUP + number % group_size;
                let ids = Ids { scenario: number, group, setting, replication };
                scenario(seed, ids, &shared, &workload)
            };
            numbers.map(draw_one).collect()
        };
        Bundle { scenarios: count, bytes, size, draw: Box::new(draw) }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_of_wide_has_a_pattern_and_some_of_it_is_long() {
        let loops = Vec::from_iter((0..40_000).map(|it| Loop::new(Seed(it)).widened(Seed(it))));
        let share = |of: fn(&&Loop) -> bool| loops.iter().filter(of).count() as f64 / 4e4;
        assert!((share(|it| it.pattern.is_some()) - 0.5).abs() < 0.01);
        assert!((share(|it| it.tasks > 1 << 20) - 0.004).abs() < 0.001);
        assert!(share(|it| it.tasks > 1 << 23) > 0.0 && share(|it| it.tasks > 1 << 24) == 0.0);
    }

    #[test]
    fn the_space_has_the_shares_and_means_that_define_it() {
        let loops: Vec<Loop> = (0..40_000).map(|group| Loop::new(Seed(group))).collect();
        let mean = |of: &dyn Fn(&Loop) -> f64| loops.iter().map(of).sum::<f64>() / 4e4;
        // A log-uniform value in [a, b] has the mean (b − a) / ln(b / a).
        let workers = 0.9 * 510.0 / 256f64.ln() + 0.1 * 7680.0 / 16f64.ln();
        assert!((mean(&|it| it.workers.into()) / workers - 1.0).abs() < 0.04);
        assert!((mean(&|it| f64::from(it.tasks > 1 << 18)) - 0.01).abs() < 0.002);
        assert!((mean(&|it| f64::from(it.shape == Shape::Flat)) - 0.4).abs() < 0.01);
        assert!(
            loops
                .iter()
                .all(|it| (it.noise.mean() - 1.0).abs() < 1e-9 && 2 * it.tasks + 1 >= it.workers)
        );

        let repeats = Repeats { group_size: GROUP, replications: 1 };
        let drawn: Vec<Drawn> = bundles(Space::Broad, Seed(1), repeats, 0..2000)
            .flat_map(|bundle| (bundle.draw)().unwrap())
            .collect();
        let share = |of: &dyn Fn(&Scenario) -> bool| {
            drawn.iter().filter(|it| of(&it.scenario)).count() as f64 / 2e3
        };
        assert_eq!(
            share(
                &|it| (it.workload.mean_flop() - 1e6).abs() < 1.0 && it.platform.top_speed() == 1e9
            ),
            1.0
        );
        for (found, expected) in [
            (share(&|it| it.platform.varies()), 1.0 / 3.0),
            (share(&|it| it.platform.mean_speed() == 1e9), 0.5),
            (share(&|it| it.overhead_s == 0.0), 0.1),
            (share(&|it| it.delay_s == 0.0), 1.0 / 3.0),
        ] {
            assert!((found - expected).abs() < 0.035, "{found} is not {expected}");
        }
    }
}

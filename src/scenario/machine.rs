//! The workers of a scenario, with speeds and availability that may still have to be drawn.

use std::ops::Range;
use std::sync::Arc;

use super::bursts::Bursts;
use super::distribution::{Distribution, Law};
use super::parameters::Parameters;
use super::random::{Generator, Seed};
use super::{Availability, Platform, Scenario, limits, numbers, units};
use crate::error::{Result, quoted, refuse};

/// Draws speeds or availabilities, rounded to 24 bits so that they are the same on every system.
/// The user's own numbers stay as they are.
fn fill_rounded(from: &Distribution, generator: &mut Generator, values: &mut [f64]) {
    from.fill(generator, values);
    if from.fixed().is_none() && !matches!(from.law, Law::Bimodal { .. }) {
        for value in values {
            *value = f64::from(*value as f32).max(limits::AVAILABILITY.least);
        }
    }
}

/// The workers' peak speeds.
#[derive(Debug, Clone)]
pub(crate) enum Speeds {
    /// So many workers at each speed, in order.
    Listed(Vec<(u32, f64)>),
    Drawn {
        workers: u32,
        from: Distribution,
    },
}

impl Speeds {
    /// Reads `2Gf`, `8x2Gf,16x1Gf` or a distribution.
    pub fn parse(text: &str, workers: Option<u32>) -> Result<Self> {
        if text.contains(':') || !text.contains(['x', '×', ',']) {
            let Some(workers) = workers else {
                refuse!(
                    "the number of workers is missing; give it, or list speeds as in 8x2Gf,16x1Gf"
                );
            };
            let mut read = |text: &str| units::flop_per_second(text);
            let from = Distribution::parse(text, &mut Parameters::parse(text)?, &mut read)?;
            limits::SPEED.check("the speed", from.law.mean())?;
            return Ok(Self::Drawn { workers, from });
        }
        let (mut classes, mut total) = (Vec::new(), 0);
        for class in text.split(',') {
            let Some((count, speed)) = class.split_once(['x', '×']) else {
                refuse!("{} has no count; list speeds as in 8x2Gf,16x1Gf", quoted(class));
            };
            let count = limits::workers(numbers::count(count)?)?;
            classes.push((count, limits::SPEED.check("a speed", units::flop_per_second(speed)?)?));
            total = limits::workers(u64::from(total + count))?;
        }
        match workers {
            Some(workers) if workers != total => {
                refuse!(
                    "the speeds list {total} workers, but {workers} are asked for; drop one of the two"
                )
            }
            _ => Ok(Self::Listed(classes)),
        }
    }

    pub fn workers(&self) -> u32 {
        match self {
            Self::Listed(classes) => classes.iter().map(|class| class.0).sum(),
            Self::Drawn { workers, .. } => *workers,
        }
    }

    pub fn is_random(&self) -> bool {
        matches!(self, Self::Drawn { from, .. } if from.fixed().is_none())
    }

    fn draw(&self, seed: Seed) -> Vec<f64> {
        match self {
            Self::Listed(classes) => classes
                .iter()
                .flat_map(|&(n, speed)| std::iter::repeat_n(speed, n as usize))
                .collect(),
            Self::Drawn { workers, from } => {
                let mut speeds = vec![0.0; *workers as usize];
                fill_rounded(from, &mut seed.generator(), &mut speeds);
                speeds
            }
        }
    }
}

/// Availability that is drawn: once per worker, anew at each step of a cycle, or in bursts.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Load {
    pub values: Distribution,
    /// The length of a step in seconds, and the steps in a cycle.
    pub steps: Option<(f64, u32)>,
    /// They take the place of the values.
    bursts: Option<Bursts>,
}

impl Default for Load {
    fn default() -> Self {
        Self { values: Distribution::constant(1.0), steps: None, bursts: None }
    }
}

impl Load {
    /// Fills in the values, worker after worker.
    fn drawer(&self, seed: Seed) -> impl FnMut(&mut [f64]) {
        let mut generator = seed.of("availability").generator();
        move |values| fill_rounded(&self.values, &mut generator, values)
    }

    /// The values that a worker has.
    fn count(&self) -> u32 {
        self.bursts.map(|it| 2 * it.count).or(self.steps.map(|it| it.1)).unwrap_or(1)
    }

    /// An availability for each of the nodes, which its workers share. It is `None` if it is 1.
    fn traces(&self, seed: Seed, nodes: &[Range<usize>]) -> Result<Vec<Option<Arc<Availability>>>> {
        let ((step_s, steps), mut draw) = (self.steps.unwrap_or((1.0, 1)), self.drawer(seed));
        let (mut values, mut generator) =
            (vec![0.0; steps as usize], seed.of("bursts").generator());
        let mut traces = Vec::new();
        for node in nodes {
            let availability = match self.bursts {
                Some(bursts) => bursts.draw(&mut generator)?,
                None => {
                    draw(&mut values);
                    let times_s = (0..steps).map(|step| f64::from(step) * step_s);
                    let stamps = Vec::from_iter(times_s.zip(values.iter().copied()));
                    Availability::cyclic(&stamps, f64::from(steps) * step_s)?
                }
            };
            let trace = (availability.fixed() != Some(1.0)).then(|| Arc::new(availability));
            traces.resize(node.end, trace);
        }
        Ok(traces)
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut given = Parameters::parse(text)?;
        if given.name == "bursts" {
            return Ok(Self { bursts: Some(Bursts::parse(&mut given)?), ..Self::default() });
        }
        let every_s = given.take("every", units::seconds)?;
        let cycle_s = given.take("cycle", units::seconds)?;
        let steps = given.take("steps", numbers::count)?;
        let mut values = Distribution::parse(text, &mut given, &mut numbers::number)?;
        if limits::AVAILABILITY.check("the mean availability", values.law.mean())? == 0.0 {
            refuse!("at an availability of 0 no task ever ends; give more than 0");
        }
        values.max = values.max.min(limits::AVAILABILITY.most);
        let steps = match (every_s, cycle_s, steps) {
            (None, None, None) => None,
            (None | Some(0.0), ..) => refuse!("say how often it changes, as in every=5,cycle=500"),
            (Some(_), Some(_), Some(_)) => refuse!("give cycle or steps, not both"),
            (Some(every_s), Some(cycle_s), None) => {
                let steps = cycle_s / every_s;
                if steps < 0.5 || (steps - steps.round()).abs() > 1e-9 * steps {
                    refuse!(
                        "the cycle, {cycle_s} s, must be a whole number of steps of {every_s} s"
                    );
                }
                Some((every_s, steps.round() as u64))
            }
            (Some(_), None, Some(0)) => refuse!("a cycle needs at least 1 step"),
            (Some(every_s), None, steps) => Some((every_s, steps.unwrap_or(100))),
        };
        let Some((every_s, steps)) = steps.filter(|_| values.fixed().is_none()) else {
            return Ok(Self { values, ..Self::default() });
        };
        limits::availability_values(steps)?;
        let steps = Some((limits::TIME.check("a step", every_s)?, steps as u32));
        Ok(Self { values, steps, bursts: None })
    }
}

/// Equal cores that share an availability, which is 1 if there is none.
#[derive(Debug, Clone)]
pub(crate) struct Host {
    pub cores: u32,
    pub speed: f64,
    pub availability: Option<Arc<Availability>>,
    pub fails_s: Option<f64>,
    /// The busy and the idle power of one core, in watts.
    pub power: Option<(f64, f64)>,
}

/// The workers of a scenario.
#[derive(Debug, Clone)]
pub(crate) struct Machine {
    pub speeds: Speeds,
    source: Source,
    /// The workers of each node, which share drawn availability and fail together. With none, each
    /// worker is a node.
    pub node_sizes: Option<Arc<[u32]>>,
}

#[derive(Debug, Clone)]
enum Source {
    Drawn(Load),
    /// By worker; 1 where there is none, and past the end.
    Given(Arc<[Option<Arc<Availability>>]>),
}

impl Machine {
    pub fn new(speeds: Speeds, load: Load) -> Result<Self> {
        limits::availability_values(u64::from(speeds.workers()) * u64::from(load.count()))?;
        Ok(Self { speeds, source: Source::Drawn(load), node_sizes: None })
    }

    pub fn with_traces(speeds: Speeds, traces: Arc<[Option<Arc<Availability>>]>) -> Result<Self> {
        if traces.len() > speeds.workers() as usize {
            refuse!(
                "it names worker {}, but the {} workers are numbered from 0; renumber them, or add workers",
                traces.len() - 1,
                speeds.workers()
            );
        }
        let machine = Self { speeds, source: Source::Given(traces), node_sizes: None };
        limits::availability_values(machine.given_values()).map(|()| machine)
    }

    /// How many values of given availability a draw holds. Neighbours with one speed and one trace,
    /// such as the cores of a host, share theirs.
    fn given_values(&self) -> u64 {
        let Source::Given(traces) = &self.source else { return 0 };
        let (speeds, mut last) = (self.speeds.draw(Seed(0)), None);
        let workers = traces.iter().zip(speeds).filter_map(|it| Some((it.0.as_ref()?, it.1)));
        let is_new = |&(trace, speed): &(&Arc<Availability>, f64)| {
            last.replace((Arc::as_ptr(trace), speed)) != Some((Arc::as_ptr(trace), speed))
        };
        workers.filter(is_new).map(|it| it.0.values.len() as u64).sum()
    }

    pub fn workers(&self) -> u32 {
        self.speeds.workers()
    }

    /// The workers of each node.
    pub fn nodes(&self) -> Vec<Range<usize>> {
        let Some(sizes) = &self.node_sizes else {
            return (0..self.workers() as usize).map(|worker| worker..worker + 1).collect();
        };
        let next = |end: &mut usize, &size: &u32| {
            *end += size as usize;
            Some(*end - size as usize..*end)
        };
        sizes.iter().scan(0, next).collect()
    }

    pub fn is_random(&self) -> bool {
        let is_drawn = |load: Load| load.bursts.is_some() || load.values.fixed().is_none();
        self.speeds.is_random() || matches!(self.source, Source::Drawn(load) if is_drawn(load))
    }

    /// About the memory that a draw takes.
    pub fn bytes(&self) -> u64 {
        let workers = u64::from(self.workers());
        8 * match &self.source {
            Source::Drawn(load) if load.bursts.is_some() => workers * 4 * u64::from(load.count()),
            Source::Drawn(load) => workers * load.steps.map_or(2, |steps| 5 + u64::from(steps.1)),
            Source::Given(_) => 4 * workers + 2 * self.given_values(),
        }
    }

    pub fn draw(&self, seed: Seed) -> Result<Platform> {
        self.draw_again(seed, seed)
    }

    /// The workers that `first` draws, with the availability of another seed.
    pub fn draw_again(&self, first: Seed, seed: Seed) -> Result<Platform> {
        let speeds = self.speeds.draw(first.of("speeds"));
        match &self.source {
            Source::Drawn(load @ Load { bursts: None, .. }) if self.node_sizes.is_none() => {
                match load.steps {
                    None => Platform::fixed(speeds, load.drawer(seed)),
                    Some((step_s, steps)) => {
                        Platform::stepped(speeds, step_s, steps, load.drawer(seed))
                    }
                }
            }
            _ => {
                let (full, traces) = (Availability::constant(1.0)?, self.traces(seed)?);
                let traces = traces.iter().map(|it| it.as_deref().unwrap_or(&full));
                Platform::new(&speeds.into_iter().zip(traces).collect::<Vec<_>>())
            }
        }
    }

    /// One for each worker.
    fn traces(&self, seed: Seed) -> Result<Vec<Option<Arc<Availability>>>> {
        let mut traces = match &self.source {
            Source::Given(traces) => traces.to_vec(),
            Source::Drawn(load) => load.traces(seed, &self.nodes())?,
        };
        traces.resize(self.workers() as usize, None);
        Ok(traces)
    }

    /// The workers of `scenario`, which was drawn with this seed, in a form that can be written out.
    /// Each has a host of its own.
    pub fn hosts(&self, seed: Seed, scenario: &Scenario) -> Result<Vec<Host>> {
        let host = |(worker, availability)| Host {
            cores: 1,
            speed: scenario.platform.speeds()[worker],
            availability,
            fails_s: Some(scenario.failure_s(worker)).filter(|it| it.is_finite()),
            power: scenario.power.as_ref().map(|watts| watts[worker]),
        };
        Ok(self.traces(seed)?.into_iter().enumerate().map(host).collect())
    }
}

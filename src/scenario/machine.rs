//! The workers of a scenario, with speeds and availability that may still have to be drawn.

use std::sync::Arc;

use super::distribution::{Distribution, Law};
use super::parameters::Parameters;
use super::random::{Generator, Seed};
use super::{Availability, Platform, limits, numbers, units};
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

/// Availability that is drawn: once per worker, or anew at each step of a cycle.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Load {
    pub values: Distribution,
    /// The length of a step in seconds, and the steps in a cycle.
    pub steps: Option<(f64, u32)>,
}

impl Default for Load {
    fn default() -> Self {
        Self { values: Distribution::constant(1.0), steps: None }
    }
}

impl Load {
    /// Fills in the values, worker after worker.
    fn drawer(&self, seed: Seed) -> impl FnMut(&mut [f64]) {
        let mut generator = seed.of("availability").generator();
        move |values| fill_rounded(&self.values, &mut generator, values)
    }

    pub fn parse(text: &str) -> Result<Self> {
        let mut given = Parameters::parse(text)?;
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
            return Ok(Self { values, steps: None });
        };
        limits::availability_values(steps)?;
        Ok(Self { values, steps: Some((limits::TIME.check("a step", every_s)?, steps as u32)) })
    }
}

/// Equal cores that share an availability, which is 1 if there is none.
#[derive(Debug, Clone)]
pub(crate) struct Host {
    pub cores: u32,
    pub speed: f64,
    pub availability: Option<Arc<Availability>>,
}

/// The workers of a scenario.
#[derive(Debug, Clone)]
pub(crate) struct Machine {
    pub speeds: Speeds,
    source: Source,
}

#[derive(Debug, Clone)]
enum Source {
    Drawn(Load),
    /// By worker; 1 where there is none, and past the end.
    Given(Arc<[Option<Arc<Availability>>]>),
}

impl Machine {
    pub fn new(speeds: Speeds, load: Load) -> Result<Self> {
        let steps = load.steps.map_or(1, |steps| steps.1);
        limits::availability_values(u64::from(speeds.workers()) * u64::from(steps))?;
        Ok(Self { speeds, source: Source::Drawn(load) })
    }

    pub fn with_traces(speeds: Speeds, traces: Arc<[Option<Arc<Availability>>]>) -> Result<Self> {
        if traces.len() > speeds.workers() as usize {
            refuse!(
                "it names worker {}, but the {} workers are numbered from 0; renumber them, or add workers",
                traces.len() - 1,
                speeds.workers()
            );
        }
        let machine = Self { speeds, source: Source::Given(traces) };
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

    pub fn is_random(&self) -> bool {
        self.speeds.is_random()
            || matches!(self.source, Source::Drawn(load) if load.values.fixed().is_none())
    }

    /// About the memory that a draw takes.
    pub fn bytes(&self) -> u64 {
        let workers = u64::from(self.workers());
        8 * match &self.source {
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
            Source::Drawn(load @ Load { steps: None, .. }) => {
                Platform::fixed(speeds, load.drawer(seed))
            }
            Source::Drawn(load @ Load { steps: Some((step_s, steps)), .. }) => {
                Platform::stepped(speeds, *step_s, *steps, load.drawer(seed))
            }
            Source::Given(traces) => {
                let full = Availability::constant(1.0)?;
                let traces = traces
                    .iter()
                    .map(|it| it.as_deref().unwrap_or(&full))
                    .chain(std::iter::repeat(&full));
                Platform::new(&speeds.into_iter().zip(traces).collect::<Vec<_>>())
            }
        }
    }

    /// The same workers as [`draw`](Self::draw) gives, a host each, in a form that can be written out.
    pub fn hosts(&self, seed: Seed) -> Result<Vec<Host>> {
        let traces = match &self.source {
            Source::Given(traces) => traces.to_vec(),
            Source::Drawn(load) => {
                let ((step_s, steps), mut draw) =
                    (load.steps.unwrap_or((1.0, 1)), load.drawer(seed));
                let mut values = vec![0.0; steps as usize];
                let trace = |_| {
                    draw(&mut values);
                    let stamps: Vec<_> = (0..steps)
                        .map(|step| f64::from(step) * step_s)
                        .zip(values.clone())
                        .collect();
                    let availability = Availability::cyclic(&stamps, f64::from(steps) * step_s)?;
                    Ok((availability.fixed() != Some(1.0)).then(|| Arc::new(availability)))
                };
                (0..self.workers()).map(trace).collect::<Result<_>>()?
            }
        };
        let workers = self
            .speeds
            .draw(seed.of("speeds"))
            .into_iter()
            .zip(traces.into_iter().chain(std::iter::repeat(None)));
        Ok(workers.map(|(speed, availability)| Host { cores: 1, speed, availability }).collect())
    }
}

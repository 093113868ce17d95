//! Distributions of costs, speeds and availability, with bounds.

use rand_distr::{Distribution as _, Exp1, Gamma, StandardNormal};

use super::exp::scaled_exp;
use super::numbers::number;
use super::parameters::Parameters;
use super::random::{Generator, Seed, unit};
use crate::error::{Result, quoted, refuse};
use crate::simd::{InstructionSet, Lanes, Mask, vectorized};

/// Values are drawn so many at a time, which the first-level cache holds.
const BLOCK: usize = 1024;

const FORMS: [(&str, &str); 8] = [
    ("constant", "value"),
    ("uniform", "low and high (low ≤ high), or mean and one of sd and cv (cv ≤ 0.577)"),
    ("normal", "mean, and one of sd and cv"),
    ("gamma", "mean and one of shape, sd and cv; or shape and scale (all above 0)"),
    ("exponential", "mean"),
    ("lognormal", "mean (above 0), and one of sd and cv"),
    ("pareto", "mean and one of shape (above 1), sd and cv; or shape and scale"),
    ("bimodal", "low, high, and the chance of high (0 to 1)"),
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Law {
    Constant(f64),
    Uniform { low: f64, high: f64 },
    Normal { mean: f64, sd: f64 },
    Gamma { shape: f64, scale: f64 },
    Exponential { mean: f64 },
    Lognormal { mean: f64, cv: f64 },
    Pareto { shape: f64, scale: f64 },
    Bimodal { low: f64, high: f64, chance: f64 },
}

/// A law whose values are drawn again when they fall outside `min..=max`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Distribution {
    pub law: Law,
    pub min: f64,
    pub max: f64,
}

/// Reads a parameter that has the distribution's own unit.
type Reader<'a> = &'a mut dyn FnMut(&str) -> Result<f64>;

impl Distribution {
    pub fn constant(value: f64) -> Self {
        Self { law: Law::Constant(value), min: 0.0, max: f64::INFINITY }
    }

    /// A distribution that stands alone in its text.
    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub fn read(text: &str, mut read: fn(&str) -> Result<f64>) -> Result<Self> {
        Self::parse(text, &mut Parameters::parse(text)?, &mut read)
    }

    /// Takes the distribution's parameters and refuses any others. A bare value is a constant.
    pub(super) fn parse(text: &str, given: &mut Parameters, read: Reader) -> Result<Self> {
        if !text.trim_start().starts_with(char::is_alphabetic) {
            return read(text).map(Self::constant);
        }
        let Some((name, form)) = FORMS.into_iter().find(|form| form.0 == given.name) else {
            let names = FORMS.map(|form| form.0).join(", ");
            refuse!("{} is not a distribution; use one of {names}", quoted(&given.name));
        };
        let law = Law::parse(name, given, read)?;
        // Where they are not the law's own parameters, low and high are bounds as well.
        let mut bound = |keys: [&'static str; 2]| match given.take(keys[0], &mut *read)? {
            None => given.take(keys[1], &mut *read),
            value => Ok(value),
        };
        let min = bound(["min", "low"])?.unwrap_or(0.0);
        let max = bound(["max", "high"])?.unwrap_or(f64::INFINITY);
        given.finish()?;
        let Some(law) = law else { refuse!("{name} needs {form}") };
        Self { law, min, max }.reachable()
    }

    /// Drawing again must come to an end, so the bounds have to hold a fair share of the values.
    fn reachable(self) -> Result<Self> {
        let mut generator = Seed(0).generator();
        let (unbounded, mut trial, mut inside) =
            (Self { min: f64::MIN, max: f64::MAX, ..self }, [0.0; 16], 0);
        if self.law.mean() <= 1e40 {
            for _ in 0..128 {
                unbounded.fill(&mut generator, &mut trial);
                inside +=
                    trial.iter().filter(|value| (self.min..=self.max).contains(value)).count();
                if inside >= 8 {
                    return Ok(self);
                }
            }
        }
        refuse!(
            "hardly any value lies from {} to {}; widen the bounds",
            self.min,
            self.max.min(1e30)
        )
    }

    /// The only value, if there is just one.
    pub fn fixed(&self) -> Option<f64> {
        match self.law {
            Law::Constant(value) => Some(value),
            Law::Uniform { low, high } | Law::Bimodal { low, high, .. } if low == high => Some(low),
            Law::Normal { mean, sd: 0.0 } | Law::Lognormal { mean, cv: 0.0 } => Some(mean),
            _ => None,
        }
    }

    /// The values depend only on the generator, and not on how they are split among calls.
    pub fn fill(&self, generator: &mut Generator, values: &mut [f64]) {
        if let Law::Constant(value) = self.law {
            return values.fill(value);
        }
        let mut filled = 0;
        vectorized!(InstructionSet::in_use(), zero => while filled < values.len() {
            let end = values.len().min(filled + BLOCK);
            self.law.fill(generator, &mut values[filled..end]);
            filled += self.keep_inside(zero, &mut values[filled..end]);
        });
    }

    /// Moves the values within the bounds to the front, and counts them.
    #[inline(always)]
    fn keep_inside<const N: usize, V: Lanes<N>>(&self, zero: V, values: &mut [f64]) -> usize {
        let (mut kept, whole_vectors) = (0, values.len() / N * N);
        for at in (0..whole_vectors).step_by(N) {
            let some = zero.load(values[at..].as_chunks().0[0]);
            let inside = !(some.less(zero.splat(self.min)) | zero.splat(self.max).less(some));
            values[kept..][..N].copy_from_slice(&some.compress(inside).to_array());
            kept += inside.bits().count_ones() as usize;
        }
        for at in whole_vectors..values.len() {
            values[kept] = values[at];
            kept += usize::from(!(values[at] < self.min || values[at] > self.max));
        }
        kept
    }
}

#[inline(never)]
fn normals(generator: &mut Generator, values: &mut [f64]) {
    draw_each(generator, values, |it| StandardNormal.sample(it));
}

#[inline(never)]
fn exponentials(generator: &mut Generator, values: &mut [f64]) {
    draw_each(generator, values, |it| Exp1.sample(it));
}

/// Works on a copy of the generator, which the compiler can keep in registers.
#[inline(always)]
fn draw_each(generator: &mut Generator, values: &mut [f64], draw: impl Fn(&mut Generator) -> f64) {
    let mut copy = generator.clone();
    for value in values {
        *value = draw(&mut copy);
    }
    *generator = copy;
}

impl Law {
    #[inline(always)]
    fn fill(self, generator: &mut Generator, values: &mut [f64]) {
        match self {
            Self::Constant(value) => values.fill(value),
            Self::Uniform { low, high } => {
                draw_each(generator, values, |it| low + (high - low) * unit(it));
            }
            Self::Normal { mean, sd } => {
                normals(generator, values);
                values.iter_mut().for_each(|value| *value = mean + sd * *value);
            }
            Self::Gamma { shape: 2.0, scale } => {
                for values in values.chunks_mut(BLOCK / 2) {
                    let pairs = &mut [[0.0; 2]; BLOCK / 2][..values.len()];
                    exponentials(generator, pairs.as_flattened_mut());
                    values
                        .iter_mut()
                        .zip(pairs)
                        .for_each(|(value, [a, b])| *value = scale * (*a + *b));
                }
            }
            Self::Gamma { shape, scale } => {
                let gamma = Gamma::new(shape, scale).expect("shape and scale are above 0");
                draw_each(generator, values, |it| gamma.sample(it));
            }
            Self::Exponential { mean } => {
                exponentials(generator, values);
                values.iter_mut().for_each(|value| *value *= mean);
            }
            Self::Lognormal { mean, cv } => {
                let variance = libm::log1p(cv * cv);
                let (centre, sd) = (libm::log(mean) - variance / 2.0, variance.sqrt());
                normals(generator, values);
                values.iter_mut().for_each(|value| *value = centre + sd * *value);
                scaled_exp(1.0, values);
            }
            Self::Pareto { shape, scale } => {
                exponentials(generator, values);
                values.iter_mut().for_each(|value| *value /= shape);
                scaled_exp(scale, values);
            }
            Self::Bimodal { low, high, chance } => {
                draw_each(generator, values, |it| if unit(it) < chance { high } else { low });
            }
        }
    }

    /// `None` if the parameters do not make one of the law's forms.
    fn parse(name: &str, given: &mut Parameters, read: Reader) -> Result<Option<Self>> {
        let mut value = |given: &mut Parameters, key| given.take(key, &mut *read);
        let ratio = |given: &mut Parameters, key| {
            given.take(key, |text| match number(text)? {
                ratio if ratio == 0.0 || (1e-9..=1e9).contains(&ratio) => Ok(ratio),
                ratio => refuse!("{ratio} is out of range; give 1e-9 to 1e9"),
            })
        };
        match name {
            "constant" => return Ok(value(given, "value")?.map(Self::Constant)),
            "exponential" => {
                return Ok(value(given, "mean")?.map(|mean| Self::Exponential { mean }));
            }
            "bimodal" => {
                let values = value(given, "low")?.zip(value(given, "high")?);
                let chance = ratio(given, "chance")?.filter(|&chance| chance <= 1.0);
                let law = |((low, high), chance)| Self::Bimodal { low, high, chance };
                return Ok(values.zip(chance).map(law));
            }
            _ => {}
        }
        let mean = value(given, "mean")?;
        let (sd, cv) = (value(given, "sd")?, ratio(given, "cv")?);
        let cv = match (mean, sd, cv) {
            (Some(mean), Some(sd), None) if mean > 0.0 && sd <= 1e9 * mean => Some(sd / mean),
            (_, None, cv) => cv,
            _ => return Ok(None),
        };
        let (first, second) = match name {
            "uniform" if mean.is_none() => (value(given, "low")?, value(given, "high")?),
            "gamma" | "pareto" => (ratio(given, "shape")?, value(given, "scale")?),
            _ => (None, None),
        };
        let law = match (name, mean, cv, first, second) {
            ("uniform", None, None, Some(low), Some(high)) => Self::Uniform { low, high },
            ("gamma", None, None, Some(shape), Some(scale)) => Self::Gamma { shape, scale },
            ("pareto", None, None, Some(shape), Some(scale)) => Self::Pareto { shape, scale },
            ("gamma", Some(mean), None, Some(shape), None) => {
                Self::Gamma { shape, scale: mean / shape }
            }
            ("pareto", Some(mean), None, Some(shape), None) => Self::pareto(mean, shape),
            (_, Some(mean), Some(cv), None, None) => Self::with_cv(name, mean, cv),
            _ => return Ok(None),
        };
        Ok(Some(law).filter(Self::is_sound))
    }

    /// The law `name` with this mean and coefficient of variation.
    pub fn with_cv(name: &str, mean: f64, cv: f64) -> Self {
        let reach = mean * cv * 3f64.sqrt();
        match name {
            _ if cv == 0.0 => Self::Constant(mean),
            "uniform" => Self::Uniform { low: mean - reach, high: mean + reach },
            "normal" => Self::Normal { mean, sd: mean * cv },
            "gamma" => Self::Gamma { shape: 1.0 / (cv * cv), scale: mean * cv * cv },
            "pareto" => Self::pareto(mean, 1.0 + (1.0 + 1.0 / (cv * cv)).sqrt()),
            _ => Self::Lognormal { mean, cv },
        }
    }

    fn pareto(mean: f64, shape: f64) -> Self {
        Self::Pareto { shape, scale: mean * (shape - 1.0) / shape }
    }

    fn is_sound(&self) -> bool {
        match *self {
            Self::Uniform { low, high } => (0.0..=high).contains(&low),
            Self::Gamma { shape, scale } | Self::Pareto { shape, scale } => {
                shape.is_normal() && scale.is_normal() && scale > 0.0
            }
            Self::Lognormal { mean, .. } => mean > 0.0,
            _ => true,
        }
    }

    /// The mean before bounds; the scale for a Pareto law that has no mean.
    pub fn mean(&self) -> f64 {
        match *self {
            Self::Constant(mean)
            | Self::Normal { mean, .. }
            | Self::Exponential { mean }
            | Self::Lognormal { mean, .. } => mean,
            Self::Uniform { low, high } => (low + high) / 2.0,
            Self::Gamma { shape, scale } => shape * scale,
            Self::Pareto { shape, scale } if shape > 1.0 => scale * shape / (shape - 1.0),
            Self::Pareto { scale, .. } => scale,
            Self::Bimodal { low, high, chance } => low + chance * (high - low),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Distribution> {
        Distribution::parse(text, &mut Parameters::parse(text)?, &mut number)
    }

    #[test]
    fn draws_have_the_closed_form_mean_and_sd() {
        for (text, mean, sd) in [
            ("3", 3.0, 0.0),
            ("uniform:low=1,high=4", 2.5, 3.0 / 12f64.sqrt()),
            ("uniform:mean=2,cv=0.5", 2.0, 1.0),
            ("normal:mean=10,sd=2", 10.0, 2.0),
            ("gamma:mean=6,shape=4", 6.0, 3.0),
            ("gamma:shape=2,scale=3", 6.0, 18f64.sqrt()),
            ("Gamma: Mean=1, CV=2", 1.0, 2.0),
            ("exponential:mean=3", 3.0, 3.0),
            ("exponential:mean=3,min=2", 5.0, 3.0),
            ("lognormal:mean=5,cv=0.6", 5.0, 3.0),
            ("pareto:mean=4,cv=0.2", 4.0, 0.8),
            ("bimodal:low=1,high=11,chance=0.2", 3.0, 4.0),
        ] {
            let mut values = vec![0.0; 400_000];
            parse(text).unwrap().fill(&mut Seed(7).generator(), &mut values);
            let average =
                |of: &dyn Fn(f64) -> f64| values.iter().map(|&v| of(v)).sum::<f64>() / 4e5;
            assert!((average(&|v| v) - mean).abs() <= 0.01 * mean, "{text}");
            assert!((average(&|v| (v - mean).powi(2)).sqrt() - sd).abs() <= 0.02 * sd, "{text}");
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (text, named) in [
            ("zipf:s=1", "zipf"),
            ("normal:mean=1", "sd"),
            ("normal:mean=1,sigma=1", "sigma"),
            ("uniform:low=2,high=1", "low ≤ high"),
            ("pareto:mean=1,shape=1", "above 1"),
            ("normal:mean=1,sd=0.1,min=5", "bounds"),
            ("exponential:mean=1,mean=2", "twice"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.contains(named), "{text}: {error}");
        }
    }
}

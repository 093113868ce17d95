//! Fits the small networks that stand beside a response surface: one hidden layer of tanh units.
//!
//! They have a few dozen weights and as few runs, so they are fitted to convergence on all runs at
//! once, by conjugate gradient. A search fits hundreds, each too small to be worth a tensor
//! operation. So all those of one size are stacked, and burn differentiates the sum of their losses.

use burn::tensor::{DType, Device, Tensor, TensorData};

use super::conjugate_gradient::{Slope, minimise};
use super::surface::Power;
use crate::scenario::random::{Seed, unit};
use crate::selector::networks::Networks;

const ITERATIONS: usize = 300;

/// Coded inputs and the response, run by run.
pub(crate) struct Samples<'a> {
    pub inputs: Vec<Vec<f64>>,
    pub responses: &'a [f64],
}

/// How to fit one network.
pub(crate) struct Fit<'a> {
    /// Whether it may see each run.
    pub sees: &'a [bool],
    pub power: Power,
    /// The weight of the squared weights in the loss, beside the squared errors.
    pub decay: f64,
    pub seed: Seed,
}

/// A fitted network. As in a polynomial, its last input is a constant 1, whose weights are the biases.
#[derive(Debug, Clone)]
pub(crate) struct Regressor {
    pub(super) network: Networks<f64>,
    /// Added to the network's output, on the scale of `power`.
    pub(super) intercept: f64,
    pub(super) power: Power,
    pub loss: f64,
}

/// A hidden unit: the weights of its inputs, and its own weight in the output.
type Unit = (Vec<f64>, f64);

impl Regressor {
    fn new(units: Vec<Unit>, intercept: f64, power: Power, loss: f64) -> Self {
        let (inputs, hidden) = (units[0].0.len(), units.len());
        let first = (0..inputs).flat_map(|input| units.iter().map(move |unit| unit.0[input]));
        let second = units.iter().map(|unit| unit.1);
        let weights = first.chain(vec![0.0; hidden]).chain(second).chain([0.0]).collect();
        let network =
            Networks { widths: vec![inputs as u16, hidden as u16, 1], members: 1, weights };
        Self { network, intercept, power, loss }
    }

    /// The number of hidden units.
    pub fn hidden(&self) -> usize {
        self.network.widths[1].into()
    }

    /// The network whose output is the mean of these ones', which must share their power.
    pub fn mean(all: &[Self]) -> Self {
        let (share, mut units) = (1.0 / all.len() as f64, Vec::new());
        for member in all {
            let layers: Vec<&[f64]> = member.network.layers(0).map(|layer| layer.0).collect();
            let column =
                |unit| layers[0][unit..].iter().step_by(member.hidden()).copied().collect();
            units.extend((0..member.hidden()).map(|unit| (column(unit), share * layers[1][unit])));
        }
        let mean = |of: fn(&Self) -> f64| all.iter().map(|it| share * of(it)).sum();
        Self::new(units, mean(|it| it.intercept), all[0].power, mean(|it| it.loss))
    }

    pub fn predict(&self, inputs: &[f64]) -> f64 {
        let output = self.network.outputs(&[inputs, &[1.0]].concat(), libm::tanh)[0];
        self.power.undo(self.intercept + output)
    }
}

/// The responses, standardised by the runs that a fit sees, with that mean and standard deviation.
/// The other runs are 0.
fn standardised(responses: &[f64], fit: &Fit) -> (Vec<f64>, f64, f64) {
    let scaled = responses.iter().zip(fit.sees).map(|(&y, sees)| sees.then(|| fit.power.apply(y)));
    let seen: Vec<f64> = scaled.clone().flatten().collect();
    let mean = seen.iter().sum::<f64>() / seen.len() as f64;
    let variance = seen.iter().map(|y| (y - mean).powi(2)).sum::<f64>() / seen.len() as f64;
    let sd = variance.sqrt().max(f64::MIN_POSITIVE);
    (scaled.map(|y| y.map_or(0.0, |y| (y - mean) / sd)).collect(), mean, sd)
}

/// In f32, the curvature from two gradients would be mostly noise.
fn matrix(values: impl Iterator<Item = f64>, columns: usize, device: &Device) -> Tensor<2> {
    let values: Vec<f64> = values.collect();
    let shape = [values.len() / columns, columns];
    Tensor::from_data(TensorData::new(values, shape), (device, DType::F64))
}

fn numbers(tensor: Tensor<2>) -> Vec<f64> {
    tensor.try_into_vec_as::<f64>().expect("the CPU's tensors can be read")
}

/// A network with `hidden` units for each of the fits.
pub(crate) fn fit_all(samples: &Samples, hidden: usize, fits: &[Fit]) -> Vec<Regressor> {
    let (device, count) = (Device::flex().autodiff(), fits.len());
    let (runs, inputs) = (samples.inputs.len(), samples.inputs[0].len() + 1);
    let targets: Vec<_> = fits.iter().map(|fit| standardised(samples.responses, fit)).collect();
    let column = |at| samples.inputs.iter().map(move |run| *run.get(at).unwrap_or(&1.0));
    let x = matrix((0..inputs).flat_map(column), runs, &device);
    let y = matrix(targets.iter().flat_map(|it| &it.0).copied(), runs, &device);
    let seen = matrix(fits.iter().flat_map(|it| it.sees).map(|&it| it.into()), runs, &device);
    // A network's parameters are its hidden units' weights, the output's weights, and the intercept.
    let (split, end) = (hidden * inputs, hidden * (inputs + 1));

    // Each network's loss is half of its squared errors and of its decayed squared weights.
    let slopes = |parameters: &[Vec<f64>]| {
        let layers =
            [(0..split, inputs), (split..end, 1), (end..end + 1, 1)].map(|(part, width)| {
                let values = parameters.iter().flat_map(|all| &all[part.clone()]).copied();
                matrix(values, width, &device).require_grad()
            });
        let [first, second, intercept] = layers.clone();
        let units = first.matmul(x.clone()).tanh() * second;
        let sums = units.reshape([count, hidden, runs]).sum_dim(1).reshape([count, runs]);
        let errors = (sums + intercept - y.clone()) * seen.clone();
        let squares = (errors.clone() * errors).sum_dim(1);
        let gradients = squares.clone().sum().backward();
        let parts = layers.map(|it| numbers(it.grad(&gradients).expect("it is in the loss")));
        let slope = |(at, squares): (usize, f64)| {
            let own = parts.iter().flat_map(|it| &it[at * it.len() / count..][..it.len() / count]);
            let mut slope =
                Slope { loss: squares / 2.0, gradient: own.map(|it| it / 2.0).collect() };
            for (gradient, weight) in slope.gradient.iter_mut().zip(&parameters[at][..end]) {
                slope.loss += fits[at].decay * weight * weight / 2.0;
                *gradient += fits[at].decay * weight;
            }
            slope
        };
        numbers(squares).into_iter().enumerate().map(slope).collect()
    };
    let start = |fit: &Fit| {
        let mut generator = fit.seed.generator();
        (0..=end).map(|_| unit(&mut generator) - 0.5).collect()
    };
    let minima = minimise(fits.iter().map(start).collect(), ITERATIONS, slopes);
    let regressors =
        minima.into_iter().zip(fits).zip(&targets).map(|((found, fit), (_, mean, sd))| {
            let units = found.weights[..split].chunks(inputs).zip(&found.weights[split..end]);
            let units = units.map(|(weights, weight)| (weights.to_vec(), weight * sd)).collect();
            Regressor::new(units, mean + found.weights[end] * sd, fit.power, found.slope.loss)
        });
    regressors.collect()
}

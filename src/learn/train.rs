//! Fits the networks with burn, a member on each thread.
//!
//! Training goes in rounds of whole epochs. Each starts the optimiser afresh and has a seed of its
//! own, so the weights are all that a checkpoint needs.

use std::f64::consts::PI;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use burn::module::{Module, Param};
use burn::nn::Linear;
use burn::optim::{AdamWConfig, GradientsParams};
use burn::tensor::activation::{relu, softmax};
use burn::tensor::{Device, Tensor, TensorData};
use rayon::prelude::*;

use super::checkpoint::Checkpoint;

use super::{Matrix, Progress, Subset, Training};
use crate::error::{Error, Result};
use crate::scenario::random::{Generator, Seed, shuffle, unit};
use crate::selector::networks::{self, Networks};
use crate::selector::predictor::Scaling;
use crate::selector::predictor::{LOG_ERROR, MOST_SQUASHED, SHARPNESS};

const LEAST_ROUND_STEPS: usize = 400;
/// The steps over which a fresh optimiser comes up to speed.
const WARM_STEPS: f64 = 20.0;
/// Below this size, an error in a squashed output counts as its square.
const SMOOTH: f32 = 0.1;
/// The weight of predicting the error, beside predicting τ.
const ERROR_WEIGHT: f32 = 0.01;
/// The weight of a soft pick's regret, for each technique.
const REGRET_WEIGHT: f32 = 0.2;
/// The lead in squashed output that makes a soft pick e times as likely.
const SOFTNESS: f32 = 0.1;
const MOST_VALIDATED: usize = 4096;

#[derive(Module, Debug)]
struct Network {
    layers: Vec<Linear>,
}

impl Network {
    fn new(plain: &Networks, device: &Device) -> Self {
        let layer = |(weights, biases): (&[f32], &[f32])| Linear {
            weight: Param::from_tensor(matrix(weights.to_vec(), biases.len(), device)),
            bias: Some(Param::from_tensor(Tensor::from_data(
                TensorData::new(biases.to_vec(), [biases.len()]),
                device,
            ))),
        };
        Self { layers: plain.layers(0).map(layer).collect() }
    }

    fn forward(&self, features: Tensor<2>) -> Tensor<2> {
        let first = self.layers[0].forward(features);
        self.layers[1..].iter().fold(first, |values, layer| layer.forward(relu(values)))
    }

    fn into_weights(self) -> Option<Vec<f32>> {
        let mut weights = Vec::new();
        for layer in self.layers {
            weights.extend(layer.weight.val().try_into_vec_as::<f32>().ok()?);
            weights.extend(layer.bias?.val().try_into_vec_as::<f32>().ok()?);
        }
        Some(weights).filter(|weights| weights.iter().all(|weight| weight.is_finite()))
    }
}

fn matrix(values: Vec<f32>, columns: usize, device: &Device) -> Tensor<2> {
    let rows = values.len() / columns;
    Tensor::from_data(TensorData::new(values, [rows, columns]), device)
}

/// A smooth absolute error on the squashed outputs, a Laplace likelihood for the typical errors, and
/// the regret of a soft pick. The first alone would aim at medians, and overlook rare disasters.
fn loss(outputs: Tensor<2>, targets: Tensor<2>, regrets: Tensor<2>) -> Tensor<1> {
    let techniques = regrets.dims()[1];
    let squashed = outputs.clone().narrow(1, 0, 1 + techniques);
    let picks = softmax(outputs.clone().narrow(1, 1, techniques) / -SOFTNESS, 1);
    let log_errors = outputs.narrow(1, 1 + techniques, techniques);

    let guesses = squashed.clone().detach().clamp(0.0, MOST_SQUASHED);
    let misses = (guesses.exp() - targets.clone().exp()) / SHARPNESS;
    let misses = (misses.clone().narrow(1, 1, techniques) + misses.narrow(1, 0, 1)).abs();
    let floor = libm::expf(LOG_ERROR.0);
    let likelihood = (misses + floor) * log_errors.clone().neg().exp() + log_errors;
    ((squashed - targets).square() + SMOOTH * SMOOTH).sqrt().mean()
        + likelihood.mean() * ERROR_WEIGHT
        + (picks * regrets).mean() * (REGRET_WEIGHT * techniques as f32)
}

#[cfg(feature = "train-gpu")]
fn gpu() -> Result<Device> {
    crate::engine::gpu::refuse_hidden_cards()?;
    crate::engine::gpu::open_chosen(&[])?;
    Ok(Device::wgpu(burn::tensor::DeviceKind::DefaultDevice))
}

#[cfg(not(feature = "train-gpu"))]
fn gpu() -> Result<Device> {
    Err(Error::input("this build cannot train on a GPU; build loopcast with --features train-gpu"))
}

pub(super) struct Schooling<'a> {
    pub training: &'a Training<'a>,
    pub examples: &'a Subset<'a>,
    pub validation: &'a Matrix,
    pub scalings: &'a [Scaling],
    pub widths: Vec<u16>,
    pub rate: f64,
    pub weight_decay: f64,
}

#[derive(Debug, Clone, Copy)]
struct Timetable {
    batch: usize,
    epochs: u32,
    epochs_per_round: u32,
}

impl Timetable {
    fn new(examples: usize, epochs: Option<u32>) -> Self {
        let batch = if examples < 50_000 { 128 } else { 256 };
        let batches = examples.div_ceil(batch);
        let usual =
            ((120 * batches).clamp(800, 6000) / batches).max((10_000_000 / examples).clamp(5, 60));
        let epochs_per_round = LEAST_ROUND_STEPS.div_ceil(batches) as u32;
        Self { batch, epochs: epochs.unwrap_or(usual as u32), epochs_per_round }
    }

    fn rounds(&self) -> u32 {
        self.epochs.div_ceil(self.epochs_per_round)
    }

    /// The falling rate brings late gains, so the patience is long.
    fn is_over(&self, checkpoint: &Checkpoint) -> bool {
        checkpoint.rounds_done
            >= self.rounds().min(checkpoint.best_round + (self.rounds() / 3).max(4))
    }
}

impl Schooling<'_> {
    pub fn fit(&self, progress: Progress) -> Result<Networks> {
        let Training { members, epochs, seed, on_gpu, .. } = *self.training;
        let device = if on_gpu { gpu()? } else { Device::flex() }.autodiff();
        let (timetable, done) = (Timetable::new(self.examples.len(), epochs), AtomicU64::new(0));
        let total = f64::from(timetable.rounds()) * f64::from(members);
        let advance = |rounds: u32| {
            progress((done.fetch_add(rounds.into(), Relaxed) + u64::from(rounds)) as f64 / total)
        };
        let member = |at: u16| {
            self.fit_member(timetable, seed.of("member").nth(at.into()), &device, &advance)
        };
        let weights: Vec<Vec<f32>> =
            (0..members).into_par_iter().with_max_len(1).map(member).collect::<Result<_>>()?;
        Ok(Networks { widths: self.widths.clone(), members, weights: weights.concat() })
    }

    fn single(&self, weights: Vec<f32>) -> Networks {
        Networks { widths: self.widths.clone(), members: 1, weights }
    }

    /// burn's own generator is global, which would tie each member's weights to the threads' timing.
    fn first_weights(&self, generator: &mut Generator) -> Vec<f32> {
        let mut weights = Vec::new();
        for (depth, pair) in self.widths.windows(2).enumerate() {
            let (inputs, outputs) = (usize::from(pair[0]), usize::from(pair[1]));
            let gain = if depth + 2 == self.widths.len() { 0.1 } else { 1.0 };
            let reach = gain * (3.0 / inputs as f64).sqrt();
            weights.extend(
                (0..inputs * outputs).map(|_| ((2.0 * unit(generator) - 1.0) * reach) as f32),
            );
            weights.resize(weights.len() + outputs, 0.0);
        }
        weights
    }

    fn fit_member(
        &self,
        timetable: Timetable,
        seed: Seed,
        device: &Device,
        advance: &impl Fn(u32),
    ) -> Result<Vec<f32>> {
        // The name covers all that the weights depend on, so no other training's checkpoint is taken.
        let settings =
            (env!("CARGO_PKG_VERSION"), timetable, &self.widths, self.rate, self.weight_decay);
        let name = self.examples.fingerprint().nth(seed.0).of(&format!("{settings:?}"));
        let path =
            self.training.checkpoints.map(|folder| folder.join(format!("{:016x}.bin", name.0)));
        let saved = path.as_deref().and_then(Checkpoint::read);
        let mut state =
            saved.unwrap_or_else(|| Checkpoint::start(self.first_weights(&mut seed.generator())));
        advance(state.rounds_done);
        while !timetable.is_over(&state) {
            let network = Network::new(&self.single(state.weights), device);
            let trained =
                self.round(network, timetable, state.rounds_done, seed, device)?.into_weights();
            let plain = self.single(
                trained.ok_or_else(|| Error::failure("training diverged; try another --seed"))?,
            );
            let loss = self.validation_loss(&plain);
            (state.weights, state.rounds_done) = (plain.weights, state.rounds_done + 1);
            if loss < state.best_loss {
                (state.best_round, state.best_loss) = (state.rounds_done, loss);
                state.best_weights.clone_from(&state.weights);
            }
            path.as_deref().map_or(Ok(()), |path| state.write(path))?;
            advance(1);
        }
        advance(timetable.rounds() - state.rounds_done);
        Ok(state.best_weights)
    }

    fn round(
        &self,
        mut network: Network,
        timetable: Timetable,
        round: u32,
        seed: Seed,
        device: &Device,
    ) -> Result<Network> {
        let mut optimiser = AdamWConfig::new().with_weight_decay(self.weight_decay as f32).init();
        let mut generator = seed.nth(round.into()).generator();
        let (first, count, mut steps) =
            (round * timetable.epochs_per_round, self.examples.len() as f64, 0.0);
        for epoch in first..timetable.epochs.min(first + timetable.epochs_per_round) {
            let mut seen = 0;
            for window in self.examples.windows(Some(&mut generator)) {
                let window = window?;
                let mut order: Vec<usize> = (0..window.len()).collect();
                shuffle(&mut generator, &mut order);
                for batch in
                    order.chunks(order.len().div_ceil(order.len().div_ceil(timetable.batch)))
                {
                    let [features, targets, regrets] = self.tensors(&window, batch, device);
                    let loss = loss(network.forward(features), targets, regrets);
                    let gradients = GradientsParams::from_grads(loss.backward(), &network);
                    // A short warm-up, then half a cosine down to 0.
                    let done = (f64::from(epoch) + (seen + batch.len() / 2) as f64 / count)
                        / f64::from(timetable.epochs);
                    (seen, steps) = (seen + batch.len(), steps + 1.0);
                    let warm = f64::min(done / 0.05, steps / WARM_STEPS).min(1.0);
                    network = optimiser.step(
                        self.rate * warm * (1.0 + libm::cos(PI * done)) / 2.0,
                        network,
                        gradients,
                    );
                }
            }
        }
        Ok(network)
    }

    /// The scaled features, the targets, and each technique's regret up to 100%.
    fn tensors(&self, window: &Matrix, batch: &[usize], device: &Device) -> [Tensor<2>; 3] {
        let mut parts = [(); 3].map(|()| Vec::with_capacity(batch.len() * self.scalings.len()));
        for row in batch.iter().map(|&at| window.row(at)) {
            let best = row.taus.iter().copied().fold(f32::INFINITY, f32::min);
            parts[0].extend(Scaling::apply(self.scalings, row.features));
            parts[1].extend_from_slice(row.targets);
            parts[2].extend(row.taus.iter().map(|tau| (tau / best - 1.0).min(1.0)));
        }
        parts.map(|values| {
            let columns = values.len() / batch.len();
            matrix(values, columns, device)
        })
    }

    fn validation_loss(&self, network: &Networks) -> f32 {
        let rows = self.validation.rows().step_by(self.validation.len().div_ceil(MOST_VALIDATED));
        let of_row = |row: super::rows::Row| {
            let outputs = network.outputs(
                &Scaling::apply(self.scalings, row.features).collect::<Vec<_>>(),
                networks::relu,
            );
            outputs
                .iter()
                .zip(row.targets)
                .map(|(a, b)| ((a - b).powi(2) + SMOOTH * SMOOTH).sqrt())
                .sum::<f32>()
        };
        rows.map(of_row).sum()
    }
}

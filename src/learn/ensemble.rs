//! Fits the selector's ensemble of networks with burn, a member on each thread.
//!
//! Training goes in rounds of whole epochs. Each starts the optimiser afresh and has a seed of its
//! own, so the weights are all that a checkpoint needs.

use std::f64::consts::PI;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use burn::module::{Module, Param};
use burn::nn::Linear;
use burn::optim::decay::WeightDecayConfig;
use burn::optim::{AdamWConfig, AdjustLrFn, GradientsParams, MuonConfig};
use burn::tensor::activation::relu;
use burn::tensor::{Device, Tensor, TensorData};
use rayon::prelude::*;

use super::checkpoint::Checkpoint;
use super::loss::{Loss, SMOOTH};
use super::progress::Progress;
use super::rows::Row;
use super::training::Training;
use crate::error::{Error, Result};
use crate::scenario::random::{Generator, Seed, shuffle, unit};
use crate::selector::networks::{self, Networks};
use crate::selector::predictor::Scaling;

const LEAST_ROUND_STEPS: usize = 400;
/// The steps over which the learning rate rises at the start of each round.
const WARM_STEPS: f64 = 20.0;
/// From so many examples on, batches are large, and Muon steps the weights. It learns more from each
/// example than AdamW, but each step costs as much as some hundreds of them.
const MANY_EXAMPLES: usize = 500_000;
const MUON_BATCH: usize = 2048;
/// Muon's learning rate and weight decay, over those that suit AdamW.
const MUON_RATE: f64 = 3.0;
const MUON_DECAY: f64 = 0.3;
const MOST_VALIDATED: usize = 4096;

/// One of the [`Networks`] as tensors, which burn can differentiate.
#[derive(Module, Debug)]
struct Trainable {
    layers: Vec<Linear>,
}

impl Trainable {
    fn new(plain: &Networks, device: &Device) -> Self {
        let layer = |(weights, biases): (&[f32], &[f32])| {
            let bias = Tensor::from_data(TensorData::new(biases.to_vec(), [biases.len()]), device);
            let weight = matrix(weights.to_vec(), weights.len() / biases.len(), device);
            Linear { weight: Param::from_tensor(weight), bias: Some(Param::from_tensor(bias)) }
        };
        Self { layers: plain.layers(0).map(layer).collect() }
    }

    fn forward(&self, features: Tensor<2>) -> Tensor<2> {
        let first = self.layers[0].forward(features);
        self.layers[1..].iter().fold(first, |values, layer| layer.forward(relu(values)))
    }

    /// `None` unless all are finite.
    fn into_weights(self) -> Option<Vec<f32>> {
        let mut weights = Vec::new();
        for layer in self.layers {
            weights.extend(layer.weight.val().try_into_vec_as::<f32>().ok()?);
            weights.extend(layer.bias?.val().try_into_vec_as::<f32>().ok()?);
        }
        Some(weights).filter(|weights| weights.iter().all(|weight| weight.is_finite()))
    }
}

fn matrix(values: Vec<f32>, rows: usize, device: &Device) -> Tensor<2> {
    let shape = [rows, values.len() / rows];
    Tensor::from_data(TensorData::new(values, shape), device)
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

/// Its `Debug` form is part of the name of a checkpoint.
#[derive(Debug, Clone, Copy)]
struct Timetable {
    batch: usize,
    epochs: u32,
    epochs_per_round: u32,
}

impl Timetable {
    fn new(examples: usize, epochs: Option<u32>) -> Self {
        let batch = match examples {
            ..50_000 => 128,
            50_000..MANY_EXAMPLES => 256,
            _ => MUON_BATCH,
        };
        let batches = examples.div_ceil(batch);
        let usual =
            ((120 * batches).clamp(800, 6000) / batches).max((10_000_000 / examples).clamp(5, 60));
        let epochs_per_round = LEAST_ROUND_STEPS.div_ceil(batches) as u32;
        Self { batch, epochs: epochs.unwrap_or(usual as u32), epochs_per_round }
    }

    fn uses_muon(&self) -> bool {
        self.batch == MUON_BATCH
    }

    fn rounds(&self) -> u32 {
        self.epochs.div_ceil(self.epochs_per_round)
    }

    /// Early stopping waits for a third of the rounds, because the falling rate brings late gains.
    /// Under Muon nearly all the gains are late, so it never stops early.
    fn is_over(&self, checkpoint: &Checkpoint) -> bool {
        let patience = if self.uses_muon() { self.rounds() } else { (self.rounds() / 3).max(4) };
        checkpoint.rounds_done >= self.rounds().min(checkpoint.best_round + patience)
    }
}

/// The networks to fit, and the data to fit them to.
pub(super) struct Ensemble<'a> {
    pub training: Training<'a>,
    pub widths: Vec<u16>,
    pub rate: f64,
    pub weight_decay: f64,
}

impl Ensemble<'_> {
    pub fn fit(&self, progress: Progress) -> Result<Networks> {
        let Training { members, seed, on_gpu, .. } = self.training;
        let device = if on_gpu { gpu()? } else { Device::flex() }.autodiff();
        let (total, done) = (self.timetable().rounds() * u32::from(members), AtomicU32::new(0));
        let advance = |rounds: u32| {
            progress.report(f64::from(done.fetch_add(rounds, Relaxed) + rounds) / f64::from(total))
        };
        let member = |at: u16| self.fit_member(seed.of("member").nth(at.into()), &device, advance);
        let weights: Vec<Vec<f32>> =
            (0..members).into_par_iter().with_max_len(1).map(member).collect::<Result<_>>()?;
        Ok(Networks { widths: self.widths.clone(), members, weights: weights.concat() })
    }

    fn loss(&self) -> Loss {
        Loss::new(self.training.is_cautious)
    }

    fn timetable(&self) -> Timetable {
        Timetable::new(self.training.examples.len(), self.training.epochs)
    }

    /// burn's own generator is global, which would tie each member's weights to the threads' timing.
    fn initial_weights(&self, generator: &mut Generator) -> Vec<f32> {
        let mut weights = Vec::new();
        for (depth, pair) in self.widths.windows(2).enumerate() {
            let (inputs, outputs) = (usize::from(pair[0]), usize::from(pair[1]));
            let gain = if depth + 2 == self.widths.len() { 0.1 } else { 1.0 };
            let limit = gain * (3.0 / inputs as f64).sqrt();
            let draw = |_| ((2.0 * unit(generator) - 1.0) * limit) as f32;
            weights.extend((0..inputs * outputs).map(draw).chain(vec![0.0; outputs]));
        }
        weights
    }

    fn fit_member(
        &self,
        seed: Seed,
        device: &Device,
        advance: impl Fn(u32) -> Result<()>,
    ) -> Result<Vec<f32>> {
        // The name covers all that the weights depend on, so no other training's checkpoint is taken.
        let (version, timetable) = (env!("CARGO_PKG_VERSION"), self.timetable());
        let settings =
            (version, timetable, &self.widths, self.rate, self.weight_decay, self.loss());
        let name = self.training.examples.fingerprint().nth(seed.0).of(&format!("{settings:?}")).0;
        let path = self.training.checkpoints.map(|it| it.join(format!("{name:016x}.bin")));
        let start = || Checkpoint::start(self.initial_weights(&mut seed.generator()));
        let mut state = path.as_deref().and_then(Checkpoint::read).unwrap_or_else(start);
        advance(state.rounds_done)?;
        while !timetable.is_over(&state) {
            let mut network =
                Networks { widths: self.widths.clone(), members: 1, weights: state.weights };
            network.weights = self.round(&network, state.rounds_done, seed, device)?;
            let loss = self.validation_loss(&network);
            (state.weights, state.rounds_done) = (network.weights, state.rounds_done + 1);
            if loss < state.best_loss {
                (state.best_round, state.best_loss) = (state.rounds_done, loss);
                state.best_weights.clone_from(&state.weights);
            }
            path.as_deref().map_or(Ok(()), |path| state.write(path))?;
            advance(1)?;
        }
        advance(timetable.rounds() - state.rounds_done)?;
        Ok(state.best_weights)
    }

    /// The weights after one more round.
    fn round(&self, start: &Networks, round: u32, seed: Seed, device: &Device) -> Result<Vec<f32>> {
        let Timetable { batch, epochs, epochs_per_round } = self.timetable();
        let mut network = Trainable::new(start, device);
        let mut optimiser = AdamWConfig::new().with_weight_decay(self.weight_decay as f32).init();
        let decay = WeightDecayConfig::new((MUON_DECAY * self.weight_decay) as f32);
        let muon = MuonConfig::new()
            .with_weight_decay(Some(decay))
            .with_adjust_lr_fn(AdjustLrFn::MatchRmsAdamW);
        let mut muon = self.timetable().uses_muon().then(|| muon.init());
        let matrices = Vec::from_iter(network.layers.iter().map(|layer| layer.weight.id));
        let mut generator = seed.nth(round.into()).generator();
        let (count, mut steps) = (self.training.examples.len() as f64, 0.0);
        for epoch in round * epochs_per_round..epochs.min((round + 1) * epochs_per_round) {
            let mut seen = 0;
            for window in self.training.examples.windows(Some(&mut generator)) {
                let window = window?;
                let mut rows: Vec<Row> = window.rows().collect();
                shuffle(&mut generator, &mut rows);
                for batch in rows.chunks(rows.len().div_ceil(rows.len().div_ceil(batch))) {
                    let [features, targets, regrets] = self.tensors(batch, device);
                    let known = batch[0].has_finishing().then(|| {
                        matrix(batch.iter().flat_map(Row::known).collect(), batch.len(), device)
                    });
                    let loss = self.loss().of(network.forward(features), [targets, regrets], known);
                    let mut gradients = loss.backward();
                    // A short warm-up, then half a cosine down to 0.
                    let within = (seen + batch.len() / 2) as f64 / count;
                    let done = (f64::from(epoch) + within) / f64::from(epochs);
                    (seen, steps) = (seen + batch.len(), steps + 1.0);
                    let warm = f64::min(done / 0.05, steps / WARM_STEPS).min(1.0);
                    let rate = self.rate * warm * (1.0 + libm::cos(PI * done)) / 2.0;
                    if let Some(muon) = &mut muon {
                        let own = GradientsParams::from_params(&mut gradients, &network, &matrices);
                        network = muon.step(MUON_RATE * rate, network, own);
                    }
                    let gradients = GradientsParams::from_grads(gradients, &network);
                    network = optimiser.step(rate, network, gradients);
                }
            }
        }
        network
            .into_weights()
            .ok_or_else(|| Error::failure("training diverged; try another `seed`"))
    }

    /// The scaled features, the targets, and each technique's regret as far as it counts.
    fn tensors(&self, batch: &[Row], device: &Device) -> [Tensor<2>; 3] {
        let (scalings, most_regret) = (self.training.scalings, self.loss().most_regret);
        let mut parts = [(); 3].map(|()| Vec::with_capacity(batch.len() * scalings.len()));
        for row in batch {
            parts[0].extend(Scaling::apply(scalings, row.features));
            parts[1].extend_from_slice(row.targets);
            parts[2].extend(row.ratios_to_best().map(|ratio| (ratio - 1.0).min(most_regret)));
        }
        parts.map(|values| matrix(values, batch.len(), device))
    }

    fn validation_loss(&self, network: &Networks) -> f32 {
        let Training { validation, scalings, .. } = self.training;
        let rows = validation.rows().step_by(validation.len().div_ceil(MOST_VALIDATED));
        let of_row = |row: Row| {
            let inputs: Vec<f32> = Scaling::apply(scalings, row.features).collect();
            let pairs = network.outputs(&inputs, networks::relu).into_iter().zip(row.targets);
            let misses = pairs.map(|(a, b)| ((a - b).powi(2) + SMOOTH * SMOOTH).sqrt());
            misses.zip(row.known()).map(|(miss, known)| miss * known).sum::<f32>()
        };
        rows.map(of_row).sum()
    }
}

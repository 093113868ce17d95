//! Trained neural networks as plain numbers, and their forward pass.
//!
//! The selector and the response surfaces both predict with this. It needs no burn, so a stored
//! model does not depend on burn's own formats.

use std::ops::{AddAssign, Div, Mul};

use serde::{Deserialize, Serialize};

/// `f32` or `f64`.
pub(crate) trait Real:
    Copy + From<u16> + PartialEq + AddAssign + Mul<Output = Self> + Div<Output = Self>
{
}

impl Real for f32 {}
impl Real for f64 {}

/// One or more fully connected networks of one shape, whose outputs are averaged.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Networks<T = f32> {
    /// The sizes of the layers, from the inputs to the outputs.
    pub widths: Vec<u16>,
    pub members: u16,
    /// Member by member and layer by layer: the weights `[inputs][outputs]`, then the biases.
    #[serde(skip)]
    pub weights: Vec<T>,
}

/// The activation of the selector's networks.
pub(crate) fn relu(value: f32) -> f32 {
    value.max(0.0)
}

impl<T: Real> Networks<T> {
    /// Each layer's numbers of inputs and outputs.
    pub fn shapes(&self) -> impl Iterator<Item = (usize, usize)> {
        self.widths.windows(2).map(|pair| (pair[0].into(), pair[1].into()))
    }

    fn member_size(&self) -> usize {
        self.shapes().map(|(inputs, outputs)| (inputs + 1) * outputs).sum()
    }

    /// Whether the numbers fit together, and fit so many inputs and outputs.
    pub fn is_valid(&self, inputs: usize, outputs: usize) -> bool {
        self.shapes().next().is_some_and(|first| first.0 == inputs)
            && self.shapes().last().is_some_and(|last| last.1 == outputs)
            && !self.widths.contains(&0)
            && !self.weights.is_empty()
            && self.weights.len() == usize::from(self.members) * self.member_size()
    }

    /// The weights and the biases of each layer of one member.
    pub fn layers(&self, member: u16) -> impl Iterator<Item = (&[T], &[T])> {
        let mut rest = &self.weights[usize::from(member) * self.member_size()..];
        self.shapes().map(move |(inputs, outputs)| {
            let layer;
            (layer, rest) = rest.split_at((inputs + 1) * outputs);
            layer.split_at(inputs * outputs)
        })
    }

    /// The forward pass, with `activation` between the layers.
    pub fn outputs(&self, inputs: &[T], activation: impl Fn(T) -> T) -> Vec<T> {
        let zero = T::from(0);
        let mut sums = vec![zero; self.widths.last().copied().unwrap_or(0).into()];
        let (mut active, mut values) = (Vec::new(), Vec::new());
        for member in 0..self.members {
            inputs.clone_into(&mut values);
            for (depth, (weights, biases)) in self.layers(member).enumerate() {
                // ReLU sets about half of the values to 0, and their rows of weights are skipped.
                active.resize(values.len(), (0, zero));
                let mut count = 0;
                for (input, &value) in values.iter().enumerate() {
                    let value = if depth == 0 { value } else { activation(value) };
                    active[count] = (input * biases.len(), value);
                    count += usize::from(value != zero);
                }
                biases.clone_into(&mut values);
                let done = add_rows::<T, 32>(&mut values, 0, &active[..count], weights);
                let done = add_rows::<T, 4>(&mut values, done, &active[..count], weights);
                add_rows::<T, 1>(&mut values, done, &active[..count], weights);
            }
            sums.iter_mut().zip(&values).for_each(|(sum, &value)| *sum += value);
        }
        sums.iter().map(|&sum| sum / T::from(self.members)).collect()
    }
}

/// Adds each `(start, factor)`'s row of weights to the sums from `from` on, `N` columns at a time,
/// which stay in registers. Returns the first column left.
fn add_rows<T: Real, const N: usize>(
    sums: &mut [T],
    from: usize,
    rows: &[(usize, T)],
    weights: &[T],
) -> usize {
    let mut column = from;
    for block in sums[from..].as_chunks_mut::<N>().0 {
        let mut held = *block;
        for &(start, factor) in rows {
            let row = &weights[start + column..][..N];
            (0..N).for_each(|at| held[at] += factor * row[at]);
        }
        (*block, column) = (held, column + N);
    }
    column
}

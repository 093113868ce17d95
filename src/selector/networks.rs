//! A trained ensemble of networks as plain numbers, and predicting with it.
//!
//! Predicting needs no burn, so a stored model does not depend on burn's own formats.

use serde::{Deserialize, Serialize};

/// Fully connected ReLU networks of one shape, whose outputs are averaged.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Networks {
    /// The sizes of the layers, from the features to the outputs.
    pub widths: Vec<u16>,
    pub members: u16,
    /// Member by member and layer by layer: the weights `[inputs][outputs]`, then the biases.
    #[serde(skip)]
    pub weights: Vec<f32>,
}

pub(crate) struct Layer<'a> {
    pub weights: &'a [f32],
    pub biases: &'a [f32],
}

impl Networks {
    fn shapes(&self) -> impl Iterator<Item = (usize, usize)> {
        self.widths.windows(2).map(|pair| (pair[0].into(), pair[1].into()))
    }

    pub fn member_size(&self) -> usize {
        self.shapes().map(|(inputs, outputs)| (inputs + 1) * outputs).sum()
    }

    /// Whether the numbers fit together, and fit so many inputs and outputs.
    pub fn is_sound(&self, inputs: usize, outputs: usize) -> bool {
        let ends =
            [self.widths.first(), self.widths.last()].map(|it| it.map(|&it| usize::from(it)));
        ends == [Some(inputs), Some(outputs)]
            && !self.widths.contains(&0)
            && !self.weights.is_empty()
            && self.weights.len() == usize::from(self.members) * self.member_size()
    }

    pub fn layers(&self, member: u16) -> impl Iterator<Item = Layer<'_>> {
        let mut rest = &self.weights[usize::from(member) * self.member_size()..];
        self.shapes().map(move |(inputs, outputs)| {
            let (weights, biases) = rest[..(inputs + 1) * outputs].split_at(inputs * outputs);
            rest = &rest[(inputs + 1) * outputs..];
            Layer { weights, biases }
        })
    }

    pub fn outputs(&self, inputs: &[f32]) -> Vec<f32> {
        let mut sums = vec![0.0; self.widths.last().copied().unwrap_or(0).into()];
        let (mut active, mut values) = (Vec::new(), Vec::new());
        for member in 0..self.members {
            inputs.clone_into(&mut values);
            for (depth, layer) in self.layers(member).enumerate() {
                // Passing over the inputs that are not positive is the ReLU.
                active.resize(values.len(), (0, 0.0));
                let mut count = 0;
                for (input, &value) in values.iter().enumerate() {
                    active[count] = (input * layer.biases.len(), value);
                    count += usize::from((depth == 0) | (value > 0.0));
                }
                layer.biases.clone_into(&mut values);
                let done = add_rows::<32>(&mut values, 0, &active[..count], layer.weights);
                let done = add_rows::<4>(&mut values, done, &active[..count], layer.weights);
                add_rows::<1>(&mut values, done, &active[..count], layer.weights);
            }
            sums.iter_mut().zip(&values).for_each(|(sum, value)| *sum += value);
        }
        sums.iter().map(|sum| sum / f32::from(self.members)).collect()
    }
}

/// Adds each `(start, factor)`'s row of weights to the sums from `from` on, `N` columns at a time,
/// which stay in registers. Returns the first column left.
fn add_rows<const N: usize>(
    sums: &mut [f32],
    from: usize,
    rows: &[(usize, f32)],
    weights: &[f32],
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

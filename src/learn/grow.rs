//! Grows regression trees on binned features, a level at a time, by the fall in squared error.

use rayon::prelude::*;

use super::Progress;
use crate::scenario::random::{Generator, Seed, shuffle, unit};
use crate::selector::trees::{Node, Trees, leaf_of};

const BINS: usize = 32;
/// Boosting stops once this many trees in a row have not helped on the validation rows.
const PATIENCE: usize = 10;

/// Features and targets.
pub(crate) type Example<'a> = (&'a [f32], &'a [f32]);

#[derive(Debug, Clone, Copy)]
pub(crate) struct Growth {
    pub depth: u32,
    pub least_leaf: u32,
    /// The share of the features that each level may split on.
    pub feature_share: f64,
    /// Whether all nodes of a level make the same test, which makes the tree a decision table.
    pub table: bool,
}

pub(crate) struct Binned<'a> {
    examples: &'a [Example<'a>],
    /// For each feature: the rising thresholds, and how many of them each example lies above.
    columns: Vec<(Vec<f32>, Vec<u8>)>,
    width: usize,
}

/// A node that may still be split, and its examples.
struct Open {
    node: usize,
    rows: Vec<u32>,
}

impl<'a> Binned<'a> {
    pub fn new(examples: &'a [Example<'a>]) -> Self {
        let column = |feature: usize| {
            let values = examples.iter().map(|example| example.0[feature]);
            let mut sorted: Vec<f32> = values.clone().collect();
            sorted.sort_by(f32::total_cmp);
            // Half-way to the next value, rounding in another language cannot cross a threshold.
            let between = |bin: usize| {
                let value = sorted[bin * sorted.len() / BINS];
                Some(value.midpoint(*sorted.get(sorted.partition_point(|&it| it <= value))?))
            };
            let mut thresholds: Vec<f32> = (1..BINS).filter_map(between).collect();
            thresholds.dedup();
            let bins =
                values.map(|value| thresholds.partition_point(|&it| it < value) as u8).collect();
            (thresholds, bins)
        };
        let columns = (0..examples[0].0.len()).into_par_iter().map(column).collect();
        Self { examples, columns, width: examples[0].1.len() }
    }

    /// The mean of so many trees, each grown on a bootstrap sample unless it is alone.
    pub fn bagged(&self, trees: u32, growth: Growth, seed: Seed, progress: Progress) -> Trees {
        let (mut forest, residuals) = self.start();
        let count = self.examples.len();
        for tree in 0..trees {
            let mut generator = seed.nth(tree.into()).generator();
            let draw =
                |row| if trees == 1 { row } else { (unit(&mut generator) * count as f64) as u32 };
            let mut rows: Vec<u32> = (0..count as u32).map(draw).collect();
            rows.sort_unstable();
            self.grow(&mut forest, rows, &residuals, 1.0 / trees as f32, growth, &mut generator);
            progress(f64::from(tree + 1) / f64::from(trees));
        }
        forest
    }

    /// Up to so many trees, each fitted on half the rows to what those before it have left.
    pub fn boosted(
        &self,
        trees: u32,
        rate: f32,
        growth: Growth,
        validation: &[Example],
        seed: Seed,
        progress: Progress,
    ) -> Trees {
        let (mut forest, mut residuals) = self.start();
        let mut left = less(validation, &forest.base);
        let (mut generator, mut best) = (seed.generator(), (f64::INFINITY, 0, 0, 0));
        for tree in 1..=trees as usize {
            let rows = (0..self.examples.len() as u32)
                .filter(|&row| row == 0 || unit(&mut generator) < 0.5);
            let (rows, root) = (rows.collect(), forest.nodes.len());
            self.grow(&mut forest, rows, &residuals, rate, growth, &mut generator);
            for (examples, residuals) in [(self.examples, &mut residuals), (validation, &mut left)]
            {
                for (example, residual) in
                    examples.iter().zip(residuals.chunks_exact_mut(self.width))
                {
                    let term = forest.values(leaf_of(&forest.nodes[root..], example.0));
                    residual.iter_mut().zip(term).for_each(|(left, value)| *left -= value);
                }
            }
            let error: f64 = left.iter().map(|&it| f64::from(it * it)).sum();
            if error < best.0 {
                best = (error, tree, forest.nodes.len(), forest.leaves.len());
            } else if tree >= best.1 + PATIENCE {
                break;
            }
            progress(tree as f64 / f64::from(trees));
        }
        let (_, trees, nodes, leaves) = best;
        forest.sizes.truncate(trees);
        forest.nodes.truncate(nodes);
        forest.leaves.truncate(leaves);
        forest
    }

    /// A model that predicts the means, and what it leaves of the targets.
    fn start(&self) -> (Trees, Vec<f32>) {
        let mean = |at: usize| {
            self.examples.iter().map(|it| f64::from(it.1[at])).sum::<f64>()
                / self.examples.len() as f64
        };
        let base: Vec<f32> = (0..self.width).map(|at| mean(at) as f32).collect();
        let residuals = less(self.examples, &base);
        (Trees { base, width: self.width, ..Trees::default() }, residuals)
    }

    /// Adds a tree whose leaves hold `scale` times the mean of their rows' targets.
    fn grow(
        &self,
        forest: &mut Trees,
        rows: Vec<u32>,
        targets: &[f32],
        scale: f32,
        growth: Growth,
        generator: &mut Generator,
    ) {
        let (mut nodes, mut open) = (vec![Node::Leaf(0)], vec![Open { node: 0, rows }]);
        let mut features: Vec<usize> = (0..self.columns.len()).collect();
        let tried =
            ((growth.feature_share * features.len() as f64).ceil() as usize).min(features.len());
        for _ in 0..growth.depth {
            shuffle(generator, &mut features);
            let gains = |it: &Open| {
                self.gains(&it.rows, &features[..tried], targets, growth.least_leaf as usize)
            };
            let gains: Vec<Vec<f32>> = open.par_iter().map(gains).collect();
            let total = |test: usize| gains.iter().filter_map(|it| it.get(test)).sum::<f32>();
            let shared = growth.table.then(|| highest((0..tried * BINS).map(total)));
            let mut next = Vec::new();
            for (Open { node, rows }, gains) in open.into_iter().zip(&gains) {
                let test = shared.unwrap_or_else(|| highest(gains.iter().copied()));
                if gains.get(test).is_none_or(|&gain| gain <= 0.0) {
                    next.push(Open { node, rows });
                    continue;
                }
                let (feature, bin, below) = (features[test / BINS], test % BINS, nodes.len());
                let (thresholds, bins) = &self.columns[feature];
                let (low, high) =
                    rows.iter().partition(|&&row| usize::from(bins[row as usize]) <= bin);
                nodes[node] = Node::Split { feature, threshold: thresholds[bin], below };
                nodes.extend([Node::Leaf(0); 2]);
                next.extend([
                    Open { node: below, rows: low },
                    Open { node: below + 1, rows: high },
                ]);
            }
            open = next;
        }
        for Open { node, rows } in open {
            nodes[node] = Node::Leaf(forest.leaves.len() / self.width);
            let sum = |at: usize| {
                rows.iter().map(|&row| targets[row as usize * self.width + at]).sum::<f32>()
            };
            forest.leaves.extend((0..self.width).map(|at| scale * sum(at) / rows.len() as f32));
        }
        forest.sizes.push(nodes.len());
        forest.nodes.append(&mut nodes);
    }

    /// For each of the features and each bin, how much a split after that bin lowers the error.
    fn gains(
        &self,
        rows: &[u32],
        features: &[usize],
        targets: &[f32],
        least_leaf: usize,
    ) -> Vec<f32> {
        let width = self.width;
        let of_feature = |&feature: &usize| {
            let (mut sums, mut counts) = (vec![0.0; BINS * width], [0; BINS]);
            for row in rows.iter().map(|&row| row as usize) {
                let bin = usize::from(self.columns[feature].1[row]);
                counts[bin] += 1;
                add(&mut sums[bin * width..][..width], &targets[row * width..][..width]);
            }
            let (mut all, mut low, mut low_count) = (vec![0.0; width], vec![0.0; width], 0);
            sums.chunks_exact(width).for_each(|sum| add(&mut all, sum));
            let gain = |bin: usize| {
                add(&mut low, &sums[bin * width..][..width]);
                low_count += counts[bin];
                if low_count.min(rows.len() - low_count) < least_leaf {
                    return 0.0;
                }
                let (n_low, n) = (low_count as f32, rows.len() as f32);
                let apart = low.iter().zip(&all).map(|(low, all)| (low - all * n_low / n).powi(2));
                apart.sum::<f32>() * n / (n_low * (n - n_low))
            };
            std::array::from_fn::<f32, BINS, _>(gain)
        };
        match rows.len() < 2 * least_leaf {
            true => Vec::new(),
            false => features
                .par_iter()
                .with_min_len(4096 / rows.len() + 1)
                .flat_map_iter(of_feature)
                .collect(),
        }
    }
}

fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

/// The examples' targets less `base`, row after row.
fn less(examples: &[Example], base: &[f32]) -> Vec<f32> {
    examples
        .iter()
        .flat_map(|it| it.1.iter().zip(base).map(|(target, base)| target - base))
        .collect()
}

fn highest(values: impl Iterator<Item = f32>) -> usize {
    values.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |it| it.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_tree_recovers_a_step_function() {
        let rule = |x: &[f32]| {
            [f32::from(x[0] > 2.0) + 2.0 * f32::from(x[2] > 5.0), -f32::from(x[2] > 5.0)]
        };
        let features: Vec<[f32; 3]> =
            (0..512).map(|at| [at % 8, at / 8 % 8, at / 64].map(|it| it as f32)).collect();
        let targets: Vec<[f32; 2]> = features.iter().map(|x| rule(x)).collect();
        let examples: Vec<Example> =
            features.iter().zip(&targets).map(|it| (&it.0[..], &it.1[..])).collect();
        let (binned, growth) = (
            Binned::new(&examples),
            Growth { depth: 2, least_leaf: 1, feature_share: 1.0, table: false },
        );
        for trees in [
            binned.bagged(1, growth, Seed(1), &drop),
            binned.bagged(1, Growth { table: true, ..growth }, Seed(1), &drop),
            binned.bagged(5, growth, Seed(1), &drop),
            binned.boosted(60, 0.3, growth, &examples, Seed(1), &drop),
        ] {
            for (x, expected) in &examples {
                let found = trees.outputs(x);
                assert!(
                    found.iter().zip(*expected).all(|it| (it.0 - it.1).abs() < 1e-3),
                    "{x:?}: {found:?}"
                );
            }
        }
    }
}

//! Grows regression trees on binned features, a level at a time, by the fall in squared error.

use rayon::prelude::*;

use super::progress::Progress;
use crate::error::Result;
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

/// Examples whose features are sorted into bins, and how to grow trees on them.
pub(crate) struct Binned<'a> {
    examples: Vec<Example<'a>>,
    growth: Growth,
    /// For each feature: the rising thresholds, and how many of them each example lies above.
    columns: Vec<(Vec<f32>, Vec<u8>)>,
    /// The number of targets.
    width: usize,
}

impl<'a> Binned<'a> {
    pub fn new(examples: Vec<Example<'a>>, growth: Growth) -> Self {
        let column = |feature: usize| {
            let values = examples.iter().map(|example| example.0[feature]);
            let mut sorted: Vec<f32> = values.clone().collect();
            sorted.sort_by(f32::total_cmp);
            // A threshold lies half-way between two values, so that another language's rounding of a
            // feature does not cross it.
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
        Self { width: examples[0].1.len(), examples, growth, columns }
    }

    /// The mean of so many trees, each grown on a bootstrap sample unless it is alone.
    pub fn bagged(&self, trees: u32, seed: Seed, progress: Progress) -> Result<Trees> {
        let (mut forest, residuals) = self.start();
        let count = self.examples.len();
        for tree in 0..trees {
            let mut generator = seed.nth(tree.into()).generator();
            let draw =
                |row| if trees == 1 { row } else { (unit(&mut generator) * count as f64) as u32 };
            let mut rows: Vec<u32> = (0..count as u32).map(draw).collect();
            rows.sort_unstable();
            self.grow(&mut forest, rows, &residuals, 1.0 / trees as f32, &mut generator);
            progress.report(f64::from(tree + 1) / f64::from(trees))?;
        }
        Ok(forest)
    }

    /// Up to `20 / rate` trees, each fitted on half the rows to the residuals of those before it.
    pub fn boosted(
        &self,
        rate: f64,
        validation: &[Example],
        seed: Seed,
        progress: Progress,
    ) -> Result<Trees> {
        let (mut forest, mut residuals) = self.start();
        let mut held_out = residuals_of(validation, &forest.base);
        let (mut generator, mut best) = (seed.generator(), (f64::INFINITY, 0, 0, 0));
        let most = (20.0 / rate) as usize;
        for tree in 1..=most {
            let is_drawn = |&row: &u32| row == 0 || unit(&mut generator) < 0.5;
            let rows = (0..self.examples.len() as u32).filter(is_drawn).collect();
            let root = forest.nodes.len();
            self.grow(&mut forest, rows, &residuals, rate as f32, &mut generator);
            for (examples, all) in [(&*self.examples, &mut residuals), (validation, &mut held_out)]
            {
                for (example, own) in examples.iter().zip(all.chunks_exact_mut(self.width)) {
                    let term = forest.values(leaf_of(&forest.nodes[root..], example.0));
                    own.iter_mut().zip(term).for_each(|(residual, value)| *residual -= value);
                }
            }
            let error: f64 = held_out.iter().map(|&it| f64::from(it * it)).sum();
            if error < best.0 {
                best = (error, tree, forest.nodes.len(), forest.leaves.len());
            } else if tree >= best.1 + PATIENCE {
                break;
            }
            progress.report(tree as f64 / most as f64)?;
        }
        let (_, trees, nodes, leaves) = best;
        forest.sizes.truncate(trees);
        forest.nodes.truncate(nodes);
        forest.leaves.truncate(leaves);
        Ok(forest)
    }

    /// A model that predicts the means, and its residuals.
    fn start(&self) -> (Trees, Vec<f32>) {
        let sum = |at: usize| self.examples.iter().map(|it| f64::from(it.1[at])).sum::<f64>();
        let mean = |at| sum(at) / self.examples.len() as f64;
        let base: Vec<f32> = (0..self.width).map(|at| mean(at) as f32).collect();
        let residuals = residuals_of(&self.examples, &base);
        (Trees { base, width: self.width, ..Trees::default() }, residuals)
    }

    /// Adds a tree whose leaves hold `scale` times the mean of their rows' targets.
    fn grow(
        &self,
        forest: &mut Trees,
        rows: Vec<u32>,
        targets: &[f32],
        scale: f32,
        generator: &mut Generator,
    ) {
        let Growth { depth, feature_share, table, .. } = self.growth;
        // The nodes that may still be split, each with its rows.
        let (mut nodes, mut open) = (vec![Node::Leaf(0)], vec![(0, rows)]);
        let mut features: Vec<usize> = (0..self.columns.len()).collect();
        let tried = features.len().min((feature_share * features.len() as f64).ceil() as usize);
        for _ in 0..depth {
            shuffle(generator, &mut features);
            let gains: Vec<Vec<f32>> =
                open.par_iter().map(|it| self.gains(&it.1, &features[..tried], targets)).collect();
            let total = |test: usize| gains.iter().filter_map(|it| it.get(test)).sum::<f32>();
            let shared = table.then(|| highest((0..tried * BINS).map(total)));
            let mut next = Vec::new();
            for ((node, rows), gains) in open.into_iter().zip(&gains) {
                let test = shared.unwrap_or_else(|| highest(gains.iter().copied()));
                if gains.get(test).is_none_or(|&gain| gain <= 0.0) {
                    next.push((node, rows));
                    continue;
                }
                let (feature, bin, below) = (features[test / BINS], test % BINS, nodes.len());
                let (thresholds, bins) = &self.columns[feature];
                let (low, high) =
                    rows.iter().partition(|&&row| usize::from(bins[row as usize]) <= bin);
                nodes[node] = Node::Split { feature, threshold: thresholds[bin], below };
                nodes.extend([Node::Leaf(0); 2]);
                next.extend([(below, low), (below + 1, high)]);
            }
            open = next;
        }
        for (node, rows) in open {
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
    fn gains(&self, rows: &[u32], features: &[usize], targets: &[f32]) -> Vec<f32> {
        let (width, least_leaf) = (self.width, self.growth.least_leaf as usize);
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
        if rows.len() < 2 * least_leaf {
            return Vec::new();
        }
        features.par_iter().with_min_len(4096 / rows.len() + 1).flat_map_iter(of_feature).collect()
    }
}

fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

/// The examples' targets less `base`, row after row.
fn residuals_of(examples: &[Example], base: &[f32]) -> Vec<f32> {
    examples.iter().flat_map(|it| it.1.iter().zip(base).map(|(y, base)| y - base)).collect()
}

fn highest(values: impl Iterator<Item = f32>) -> usize {
    values.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |it| it.0)
}

//! A sum of regression trees with many outputs, as plain numbers.
//!
//! A single tree, bagged trees, boosted trees and a decision table all take this form. The crates
//! that grow trees predict one output, which would take a model for each technique.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Node {
    /// Values up to the threshold go to the node `below`, and others to the one after it.
    Split { feature: usize, threshold: f32, below: usize },
    /// The number of its row of values.
    Leaf(usize),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Trees {
    /// The outputs before any tree is added. A leaf adds to the first `width` of them.
    pub base: Vec<f32>,
    pub width: usize,
    /// The number of nodes in each tree. Its root comes first, and children after their parent.
    pub sizes: Vec<usize>,
    #[serde(skip)]
    pub nodes: Vec<Node>,
    #[serde(skip)]
    pub leaves: Vec<f32>,
}

impl Trees {
    pub fn each(&self) -> impl Iterator<Item = &[Node]> {
        let mut rest = &self.nodes[..];
        self.sizes.iter().map(move |&size| rest.split_off(..size).unwrap_or_default())
    }

    pub fn values(&self, leaf: usize) -> &[f32] {
        &self.leaves[leaf * self.width..][..self.width]
    }

    /// What each tree adds.
    pub fn terms<'a>(&'a self, features: &'a [f32]) -> impl Iterator<Item = &'a [f32]> {
        self.each().map(|nodes| self.values(leaf_of(nodes, features)))
    }

    pub fn outputs(&self, features: &[f32]) -> Vec<f32> {
        let mut sums = self.base.clone();
        for term in self.terms(features) {
            sums.iter_mut().zip(term).for_each(|(sum, value)| *sum += value);
        }
        sums
    }

    /// Each node is its feature, threshold and `below`, or −1, 0 and its leaf. The leaves follow.
    /// Returns whether the numbers fit together, and fit so many inputs and outputs.
    pub fn take_numbers(&mut self, numbers: &[f32], inputs: usize, outputs: usize) -> bool {
        let count = self.sizes.iter().fold(0usize, |sum, &size| sum.saturating_add(size));
        let Some((nodes, leaves)) = numbers.split_at_checked(count.saturating_mul(3)) else {
            return false;
        };
        let node = |&[feature, threshold, index]: &[f32; 3]| match feature < 0.0 {
            true => Node::Leaf(index as usize),
            false => Node::Split { feature: feature as usize, threshold, below: index as usize },
        };
        (self.nodes, self.leaves) =
            (nodes.as_chunks().0.iter().map(node).collect(), leaves.to_vec());
        let is_tree = |nodes: &[Node]| {
            let is_valid = |(at, node): (usize, &Node)| match *node {
                Node::Split { feature, below, .. } => {
                    feature < inputs && (at + 1..nodes.len() - 1).contains(&below)
                }
                Node::Leaf(leaf) => leaf < leaves.len() / self.width,
            };
            !nodes.is_empty() && nodes.iter().enumerate().all(is_valid)
        };
        self.base.len() == outputs
            && (1..=outputs).contains(&self.width)
            && self.each().all(is_tree)
    }
}

pub(crate) fn leaf_of(nodes: &[Node], features: &[f32]) -> usize {
    let mut at = 0;
    loop {
        match nodes[at] {
            Node::Split { feature, threshold, below } => {
                at = below + usize::from(features[feature] > threshold)
            }
            Node::Leaf(leaf) => return leaf,
        }
    }
}

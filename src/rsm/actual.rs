//! The coded equation multiplied out into the factors' own units.

use std::cmp::Reverse;

use nalgebra::{DMatrix, DVector};

use super::data::Data;
use super::model::Model;
use super::surface::Surface;
use crate::learn::surface::Coding;

pub(super) struct Actual {
    /// Products of uncoded inputs. A model that lacks some parts of its terms gains them here.
    pub products: Vec<Vec<usize>>,
    pub coefficients: DVector<f64>,
    pub standard_errors: Vec<f64>,
}

/// A coded column as a sum of products of uncoded inputs.
fn expand(model: &Model, product: &[usize]) -> Vec<(Vec<usize>, f64)> {
    product.iter().fold(vec![(Vec::new(), 1.0)], |sum, &input| {
        let mut next = Vec::new();
        for (part, weight) in sum {
            let longer = [&part[..], &[input]].concat();
            match model.codings[model.inputs[input].0] {
                Coding::Number { centre, half_range, .. } => {
                    next.extend([
                        (longer, weight / half_range),
                        (part, -weight * centre / half_range),
                    ]);
                }
                Coding::Levels(_) => next.push((longer, weight)),
            }
        }
        next.retain(|part| part.1 != 0.0);
        next
    })
}

impl Actual {
    pub fn of(surface: &Surface, data: &Data) -> Self {
        let model = &surface.model;
        let sums: Vec<_> = model.columns.iter().map(|it| expand(model, &it.product)).collect();
        let mut products: Vec<Vec<usize>> =
            sums.iter().flatten().map(|part| part.0.clone()).collect();
        let rank =
            |it: &Vec<usize>| (it.len(), Reverse(it.chunk_by(|a, b| a == b).count()), it.clone());
        products.sort_by_cached_key(rank);
        products.dedup();
        let mut expansion = DMatrix::<f64>::zeros(products.len(), sums.len());
        for (column, sum) in sums.iter().enumerate() {
            for (product, weight) in sum {
                expansion[(products.partition_point(|it| rank(it) < rank(product)), column)] +=
                    weight;
            }
        }
        let spread = &expansion * &surface.decomposition.r_inverse * surface.mse().sqrt();
        let mut actual = Self {
            coefficients: &expansion * &surface.coefficients,
            standard_errors: spread.row_iter().map(|row| row.norm()).collect(),
            products,
        };
        // Multiplying out loses digits, which one step of iterative refinement recovers.
        if actual.products.len() == sums.len() {
            let left = data
                .points
                .iter()
                .zip(&surface.observed)
                .map(|(at, &y)| actual.residual(model, at, y));
            let left = DVector::from_iterator(data.runs(), left);
            actual.coefficients += expansion * surface.decomposition.solve(&left);
        }
        actual
    }

    /// Worked out to twice the usual precision, since the terms may be far larger than their sum.
    fn residual(&self, model: &Model, point: &[f64], observed: f64) -> f64 {
        let uncoded = |input: usize| {
            let (factor, which) = model.inputs[input];
            match model.codings[factor] {
                Coding::Number { log: true, .. } => libm::log(point[factor]),
                Coding::Number { .. } => point[factor],
                levels => levels.input(point[factor], which),
            }
        };
        let (mut sum, mut lost) = (observed, 0.0);
        for (product, coefficient) in self.products.iter().zip(&self.coefficients) {
            let (mut high, mut low) = (-coefficient, 0.0);
            for value in product.iter().map(|&input| uncoded(input)) {
                (high, low) = (high * value, low * value + high.mul_add(value, -(high * value)));
            }
            let (total, taken) = (sum + high, sum + high - sum);
            lost += (sum - (total - taken)) + (high - taken) + low;
            sum = total;
        }
        sum + lost
    }
}

//! Least squares by QR, which does not square the model matrix's condition as X′X would.

use nalgebra::{DMatrix, DVector};
use statrs::function::beta::beta_reg;

use super::model::Model;
use crate::error::{Result, refuse};

/// A column is aliased if the earlier ones leave less than this share of its length.
const ALIASED: f64 = 1e-9;
/// How many aliased terms a message explains.
const EXPLAINED: usize = 8;

#[derive(Debug, Clone)]
pub(super) struct Decomposition {
    q: DMatrix<f64>,
    r: DMatrix<f64>,
    /// R⁻¹, whose product with its transpose is (X′X)⁻¹.
    pub r_inverse: DMatrix<f64>,
}

impl Decomposition {
    /// Refuses too few runs, and names the terms that the runs cannot tell apart.
    pub fn new(model: &Model, points: &[Vec<f64>]) -> Result<Self> {
        let (runs, columns) = (points.len(), model.columns.len());
        if runs < columns {
            model.check_runs(runs)?;
        }
        model.check_work(runs)?;
        let matrix = model.matrix(points);
        if matrix.amax() > 1e100 {
            refuse!("the runs lie far outside a factor's stated range; widen the range");
        }
        let (q, r) = matrix.qr().unpack();
        match r.solve_upper_triangular(&DMatrix::identity(columns, columns)) {
            Some(r_inverse) if first_aliased(&r).is_none() => Ok(Self { q, r, r_inverse }),
            _ => refuse!("{}", aliasing(model, r)),
        }
    }

    pub fn solve(&self, observed: &DVector<f64>) -> DVector<f64> {
        self.r.solve_upper_triangular(&self.q.tr_mul(observed)).expect("no column is aliased")
    }

    pub fn residuals(&self, observed: &DVector<f64>) -> DVector<f64> {
        observed - &self.q * self.q.tr_mul(observed)
    }

    pub fn leverages(&self) -> Vec<f64> {
        self.q.row_iter().map(|row| row.norm_squared()).collect()
    }

    /// x′(X′X)⁻¹x for a row x of the model matrix.
    pub fn leverage(&self, row: Vec<f64>) -> f64 {
        self.r_inverse.tr_mul(&DVector::from(row)).norm_squared()
    }

    pub fn ln_det_xtx(&self) -> f64 {
        self.r.diagonal().iter().map(|pivot| 2.0 * libm::log(pivot.abs())).sum()
    }
}

fn first_aliased(r: &DMatrix<f64>) -> Option<usize> {
    // The floor on the length catches a column that holds nothing but rounding errors.
    (0..r.ncols()).find(|&at| r[(at, at)].abs() <= ALIASED * r.column(at).norm().max(1e-3))
}

/// Drops aliased columns one at a time, and says what each is a combination of. R's columns have the
/// same lengths and angles as the model matrix's.
fn aliasing(model: &Model, mut r: DMatrix<f64>) -> String {
    let (labels, mut columns) = (model.labels(), model.columns.clone());
    let (mut aliased, mut reasons) = (Vec::new(), Vec::new());
    while let Some(at) = first_aliased(&r) {
        let shares = r.view((0, 0), (at, at)).solve_upper_triangular(&r.view((0, at), (at, 1)));
        let shares = shares.expect("the earlier columns are independent");
        let used = (0..at).filter(|&other| shares[other].abs() > 1e-6);
        let mut partners: Vec<&str> = used
            .map(|other| columns[other].term.map_or("the intercept", |term| &labels[term]))
            .collect();
        partners.dedup();
        let term = columns.remove(at).term.expect("the intercept comes first");
        if !aliased.contains(&term) {
            let own = format!("{} ({})", labels[term], model.terms[term].spelt(&model.factors));
            reasons.push(match partners.is_empty() {
                true => format!("{own} is 0 in every run"),
                false => format!("{own} cannot be told from {}", partners.join(" and ")),
            });
            aliased.push(term);
        }
        r = r.remove_column(at).qr().r();
    }
    let which = match aliased.iter().all(|&term| model.terms[term].is_square()) {
        true => "the squared terms are",
        false => "some terms are",
    };
    if reasons.len() > EXPLAINED {
        let rest: Vec<&str> = aliased[EXPLAINED..].iter().map(|&term| &labels[term][..]).collect();
        reasons.splice(EXPLAINED.., [format!("likewise {}", rest.join(", "))]);
    }
    let kept: Vec<&str> =
        (0..labels.len()).filter(|it| !aliased.contains(it)).map(|it| &labels[it][..]).collect();
    format!(
        "the design is singular, as {which} aliased: {}. Add runs at other settings, or use `terms = {}`",
        reasons.join("; "),
        kept.join(",")
    )
}

/// The chance of an F ratio as large as this, if there is no effect.
pub(super) fn p_value(f: f64, df: usize, error_df: usize) -> f64 {
    let (df, error_df) = (df as f64, error_df as f64);
    beta_reg(error_df / 2.0, df / 2.0, error_df / (error_df + df * f.max(0.0)))
}

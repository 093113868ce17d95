//! Polynomial models: their terms, and the columns that the terms put into the model matrix.

use std::cmp::Reverse;
use std::ops::Range;

use nalgebra::DMatrix;
use serde::Serialize;

use super::factor::Factor;
use crate::error::{Result, quoted, refuse};
use crate::learn::surface::Coding;

const MOST_COLUMNS: usize = 300;
/// The limit on runs × coefficients², which is some seconds of work.
const MOST_WORK: usize = 5_000_000_000;
const HIGHEST_DEGREE: usize = 9;

/// The order of a polynomial.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Order {
    /// Each factor alone
    Linear,
    /// Linear, with the interactions of two factors
    #[cfg_attr(feature = "cli", value(name = "2fi", alias = "interactions"))]
    #[serde(rename = "2fi")]
    Interactions,
    /// All products of up to two factors, squares included
    #[default]
    Quadratic,
    /// All products of up to three factors
    Cubic,
}

/// The terms of a polynomial. The default is a full quadratic.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Terms {
    /// All the terms of an order.
    Order(Order),
    /// These terms, by the factors' letters or names, as in `AB`, `A2`, `x*y` and `x^2`.
    Listed(Vec<String>),
}

impl Default for Terms {
    fn default() -> Self {
        Self::Order(Order::Quadratic)
    }
}

impl Terms {
    pub(super) fn of(&self, factors: &[Factor]) -> Result<Vec<Term>> {
        let listed = match self {
            Self::Order(order) => return Ok(order.terms(factors)),
            Self::Listed(listed) if listed.is_empty() => refuse!("`terms` is empty; list some"),
            Self::Listed(listed) => listed.iter(),
        };
        let blocks = factors.iter().filter(|it| it.is_block).map(|it| &it.name);
        let terms = listed.chain(blocks).map(|text| Term::parse(text, factors));
        terms.collect::<Result<_>>().map_err(|error| error.of_setting("terms"))
    }
}

/// A product of factors, each listed as often as its power, in rising order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Term(Vec<usize>);

impl Order {
    pub(super) const ALL: [Self; 4] =
        [Self::Linear, Self::Interactions, Self::Quadratic, Self::Cubic];

    pub(super) fn terms(self, factors: &[Factor]) -> Vec<Term> {
        let (mut terms, mut last) = (Vec::new(), vec![Term(Vec::new())]);
        for _ in 0..[1, 2, 2, 3][self as usize] {
            let longer = |term: &Term| -> Vec<Term> {
                let from = term.0.last().copied().unwrap_or(0);
                (from..factors.len())
                    .map(|factor| Term([&term.0[..], &[factor]].concat()))
                    .collect()
            };
            last = last.iter().flat_map(longer).collect();
            terms.extend(last.clone());
        }
        let may_repeat =
            |factor: usize| self != Self::Interactions && factors[factor].levels().is_none();
        terms.retain(|term| term.powers().all(|(factor, power)| power == 1 || may_repeat(factor)));
        terms.retain(|term| !term.is_interaction_with(|factor| factors[factor].is_block));
        terms
    }
}

impl Term {
    pub fn powers(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0.chunk_by(|a, b| a == b).map(|run| (run[0], run.len()))
    }

    fn power_of(&self, factor: usize) -> usize {
        self.0.iter().filter(|&&it| it == factor).count()
    }

    pub fn is_interaction_with(&self, is_meant: impl Fn(usize) -> bool) -> bool {
        self.0.len() > 1 && self.0.iter().copied().any(is_meant)
    }

    pub fn is_square(&self) -> bool {
        matches!(self.0[..], [one, other] if one == other)
    }

    /// Whether `other` is this term times something.
    pub fn is_part_of(&self, other: &Self) -> bool {
        self != other && self.powers().all(|(factor, power)| power <= other.power_of(factor))
    }

    /// As in `AB` and `A2`.
    pub fn label(&self, factors: &[Factor]) -> String {
        let part = |(factor, power): (usize, usize)| match power {
            1 => factors[factor].symbol.to_string(),
            _ => format!("{}{power}", factors[factor].symbol),
        };
        self.powers().map(part).collect()
    }

    /// As in `workers*load` and `workers^2`.
    pub fn spelt(&self, factors: &[Factor]) -> String {
        let part = |(factor, power): (usize, usize)| match power {
            1 => factors[factor].name.clone(),
            _ => format!("{}^{power}", factors[factor].name),
        };
        self.powers().map(part).collect::<Vec<_>>().join("*")
    }

    /// Reads either spelling.
    pub fn parse(text: &str, factors: &[Factor]) -> Result<Self> {
        let named = |part: &str| {
            let (name, power) = part.split_once('^').unwrap_or((part, "1"));
            let power = power.trim().parse::<u8>().ok().filter(|&power| power > 0)?;
            Some(vec![Factor::find(factors, name).ok()?; power.into()])
        };
        let lettered = |part: &str| {
            let mut product: Vec<usize> = Vec::new();
            for c in part.to_ascii_uppercase().replace(['^', ' '], "").chars() {
                match c.to_digit(10).filter(|&power| power > 1) {
                    Some(power) => product.extend(vec![*product.last()?; power as usize - 1]),
                    None => product.push(factors.iter().position(|it| it.symbol == c)?),
                }
            }
            (!product.is_empty()).then_some(product)
        };
        let parts = text.split(['*', ':']).map(|part| named(part).or_else(|| lettered(part)));
        let Some(mut product) = parts.collect::<Option<Vec<_>>>().map(|parts| parts.concat())
        else {
            let known: Vec<String> =
                factors.iter().map(|it| format!("{} = {}", it.symbol, it.name)).collect();
            refuse!(
                "{} is not a term; write it as in A, AB and A2, or x*y and x^2, where {}",
                quoted(text),
                known.join(", ")
            );
        };
        product.sort_unstable();
        let term = Self(product);
        if term.0.len() > HIGHEST_DEGREE {
            refuse!(PastLimit: "{} is past the limit of degree {HIGHEST_DEGREE}; drop it", quoted(text));
        } else if term
            .powers()
            .any(|(factor, power)| power > 1 && factors[factor].levels().is_some())
        {
            refuse!("{} is a power of a categorical factor, which has none; drop it", quoted(text));
        }
        Ok(term)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Column {
    /// Its term's index; none for the intercept.
    pub term: Option<usize>,
    /// The coded inputs that it multiplies, in rising order.
    pub product: Vec<usize>,
}

#[derive(Debug, Clone)]
pub(crate) struct Model {
    pub factors: Vec<Factor>,
    pub codings: Vec<Coding>,
    pub terms: Vec<Term>,
    /// The intercept's, and then each term's.
    pub columns: Vec<Column>,
    /// Each input's factor, and which of that factor's inputs it is.
    pub inputs: Vec<(usize, usize)>,
}

impl Model {
    pub fn new(factors: &[Factor], mut terms: Vec<Term>) -> Result<Self> {
        terms.sort_by_key(|term| (term.0.len(), Reverse(term.powers().count()), term.0.clone()));
        terms.dedup();
        let codings: Vec<Coding> = factors.iter().map(Factor::coding).collect();
        let inputs: Vec<(usize, usize)> = (0..factors.len())
            .flat_map(|factor| (0..codings[factor].inputs()).map(move |which| (factor, which)))
            .collect();
        let mut columns = vec![Column { term: None, product: Vec::new() }];
        for (at, term) in terms.iter().enumerate() {
            let mut products = vec![Vec::new()];
            for &factor in &term.0 {
                let own = (0..inputs.len()).filter(|&input| inputs[input].0 == factor);
                let longer =
                    |product: Vec<usize>| own.clone().map(move |it| [&product[..], &[it]].concat());
                products = products.into_iter().flat_map(longer).collect();
                if columns.len() + products.len() > MOST_COLUMNS {
                    refuse!(PastLimit: "the model is past the limit of {MOST_COLUMNS} coefficients; \
                        lower `order`, list `terms`, or use fewer factors or levels");
                }
            }
            columns.extend(products.into_iter().map(|product| Column { term: Some(at), product }));
        }
        Ok(Self { factors: factors.to_vec(), codings, terms, columns, inputs })
    }

    pub fn labels(&self) -> Vec<String> {
        self.terms.iter().map(|term| term.label(&self.factors)).collect()
    }

    pub fn columns_of(&self, term: usize) -> Range<usize> {
        let before = |term| self.columns.partition_point(|column| column.term < Some(term));
        before(term)..before(term + 1)
    }

    /// A product of inputs as its term's label, and its levels if it has any: `AC[LJF]`.
    pub fn label(&self, product: &[usize]) -> String {
        let term = Term(product.iter().map(|&input| self.inputs[input].0).collect());
        let levels = product.iter().filter_map(|&input| {
            let (factor, which) = self.inputs[input];
            Some(format!("[{}]", self.factors[factor].levels()?[which]))
        });
        if product.is_empty() {
            "intercept".to_owned()
        } else {
            term.label(&self.factors) + &levels.collect::<String>()
        }
    }

    /// A product of uncoded inputs by the factors' names, as in `ln(workers)^2*policy[LJF]`.
    pub fn spelt(&self, product: &[usize]) -> String {
        let part = |run: &[usize]| {
            let (factor, which) = (&self.factors[self.inputs[run[0]].0], self.inputs[run[0]].1);
            let name = match factor.levels() {
                Some(levels) => format!("{}[{}]", factor.name, levels[which]),
                None if factor.is_log() => format!("ln({})", factor.name),
                None => factor.name.clone(),
            };
            if run.len() == 1 { name } else { format!("{name}^{}", run.len()) }
        };
        product.chunk_by(|a, b| a == b).map(part).collect::<Vec<_>>().join("*")
    }

    pub fn row(&self, point: &[f64]) -> Vec<f64> {
        let inputs = Coding::encode(&self.codings, point);
        self.columns
            .iter()
            .map(|it| it.product.iter().map(|&input| inputs[input]).product())
            .collect()
    }

    pub fn matrix(&self, points: &[Vec<f64>]) -> DMatrix<f64> {
        let rows = points.iter().flat_map(|point| self.row(point));
        DMatrix::from_row_iterator(points.len(), self.columns.len(), rows)
    }

    /// Whether there is a run to spare, without which the error cannot be estimated.
    pub fn check_runs(&self, runs: usize) -> Result<()> {
        let needed = self.columns.len();
        if runs <= needed {
            refuse!(
                "too few runs: {needed} terms need more than {runs} runs; make at least {}, or use a \
                 lower `order` or fewer `terms`",
                needed + 1
            );
        }
        Ok(())
    }

    pub fn check_work(&self, runs: usize) -> Result<()> {
        let columns = self.columns.len();
        if runs * columns * columns > MOST_WORK {
            refuse!(PastLimit: "{columns} coefficients can be fitted to at most {} runs, and there are {runs}; keep \
                 fewer of either",
                MOST_WORK / (columns * columns)
            );
        }
        Ok(())
    }
}

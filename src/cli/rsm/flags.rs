//! The flags that the subcommands of `rsm` share.

use clap::Args;

use crate::cli::options::count_in;
use crate::error::{Result, refuse};
use crate::rsm::{FitOptions, Order, Terms};

#[derive(Args)]
pub(super) struct TermFlags {
    /// The polynomial's order
    #[arg(long, value_enum, ignore_case = true, default_value = "quadratic", alias = "model")]
    order: Order,
    /// The terms instead, by the factors' letters or names, as in A,B,AB,A2 or x,y,x*y,x^2
    #[arg(long, value_name = "LIST", value_delimiter = ',', conflicts_with = "order")]
    terms: Vec<String>,
}

impl TermFlags {
    pub fn terms(self) -> Terms {
        if self.terms.is_empty() { Terms::Order(self.order) } else { Terms::Listed(self.terms) }
    }
}

#[derive(Args)]
pub(super) struct NetworkFlags {
    /// The sizes of the network's hidden layer to search [default: 1,2,3,5,8]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = count_in::<u8>(1..=32))]
    pub hidden: Vec<u8>,
    /// How many networks to train and score on validation runs; the median is reported
    #[arg(long, value_name = "K", default_value_t = 5, value_parser = count_in::<u32>(1..=100))]
    pub seeds: u32,
}

impl NetworkFlags {
    pub fn sizes(&self) -> Vec<u8> {
        let given = if self.hidden.is_empty() { FitOptions::HIDDEN } else { &self.hidden };
        (1..=u8::MAX).filter(|size| given.contains(size)).collect()
    }
}

pub(super) fn assignment(text: &str) -> Result<(String, String)> {
    match text.split_once('=').filter(|it| !it.0.trim().is_empty()) {
        Some((name, value)) => Ok((name.trim().to_owned(), value.trim().to_owned())),
        None => refuse!("write a column and its value, as in workers=8"),
    }
}

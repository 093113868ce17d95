//! Users' files to plain data, and plain data to files.

mod arrays;
mod cost_column;
pub(crate) mod costs;
pub(crate) mod description;
pub(crate) mod dialect;
mod headings;
pub(crate) mod inputs;
pub(crate) mod lock;
mod ninja;
pub(crate) mod number;
pub(crate) mod output;
pub(crate) mod parquet;
pub(crate) mod runs;
pub(crate) mod scenarios;
pub(crate) mod settings;
pub(crate) mod simgrid;
pub(crate) mod steps;
pub(crate) mod table;
#[cfg(test)]
mod tests;
mod traces;
pub(crate) mod value;

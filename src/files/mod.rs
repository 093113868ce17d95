//! Users' files to plain data, and plain data to files.

mod arrays;
mod cost_column;
pub(crate) mod costs;
pub(crate) mod description;
mod dialect;
mod headings;
pub(crate) mod inputs;
pub(crate) mod interrupt;
pub(crate) mod jobs;
pub(crate) mod lock;
mod ninja;
mod number;
pub(crate) mod output;
pub(crate) mod runs;
pub(crate) mod scenarios;
pub(crate) mod settings;
pub(crate) mod simgrid;
pub(crate) mod slurm;
pub(crate) mod steps;
mod table;
#[cfg(test)]
mod tests;
mod traces;
pub(crate) mod value;

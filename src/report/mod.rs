//! Results in forms meant for people: sentences, pages and timelines.

pub(crate) mod adapt;
pub(crate) mod bench;
mod chart;
pub(crate) mod document;
pub(crate) mod evaluation;
pub(crate) mod jobs;
pub(crate) mod openmp;
pub(crate) mod rsm;
pub(crate) mod study;
pub(crate) mod words;

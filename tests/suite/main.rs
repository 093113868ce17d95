//! The integration tests, in one program so that they link once.

mod adapt;
mod advice;
mod bad_input;
mod cases;
mod closed_forms;
mod commands;
mod generate;
mod jobs;
mod own;
mod parity;
mod properties;
mod readers;
mod reference;
mod rsm;
mod selector;
mod stored;
mod support;
mod survival;
mod sweeps;
mod vectors;

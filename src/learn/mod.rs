//! Trains the models that predict τ, and writes their ONNX graphs. Only this module names burn.

mod calibration;
mod checkpoint;
mod conjugate_gradient;
mod graph;
pub(crate) mod grow;
mod learner;
pub(crate) mod onnx;
pub(crate) mod regression;
mod rows;
pub(crate) mod surface;
mod train;

pub(crate) use learner::{Class, KNOBS, Training};
pub(crate) use rows::{Matrix, Rows, Subset};

/// Hears of the share of a job that is done.
pub(crate) type Progress<'a> = &'a (dyn Fn(f64) + Sync);

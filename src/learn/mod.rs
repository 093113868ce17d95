//! Fits networks and trees, and writes their ONNX graphs. Only this module names burn.

pub(crate) mod calibration;
mod checkpoint;
mod conjugate_gradient;
mod ensemble;
mod graph;
pub(crate) mod grow;
pub(crate) mod learner;
pub(crate) mod onnx;
pub(crate) mod progress;
pub(crate) mod regression;
pub(crate) mod rows;
pub(crate) mod surface;
pub(crate) mod training;

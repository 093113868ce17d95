//! Fits networks and trees, and writes them as ONNX and as C. Only this module names burn.

pub(crate) mod calibration;
mod checkpoint;
mod conjugate_gradient;
mod ensemble;
mod graph;
pub(crate) mod grow;
pub(crate) mod header;
pub(crate) mod learner;
mod loss;
pub(crate) mod onnx;
mod onnx_features;
pub(crate) mod progress;
pub(crate) mod regression;
pub(crate) mod rows;
pub(crate) mod surface;
mod symbols;
pub(crate) mod training;

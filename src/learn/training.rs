//! What a model of any class is fitted to, and the settings that are not searched.

use std::path::Path;

use super::rows::{Matrix, Subset};
use crate::scenario::random::Seed;
use crate::selector::predictor::Scaling;

#[derive(Clone, Copy)]
pub(crate) struct Training<'a> {
    pub examples: &'a Subset<'a>,
    /// It says when to stop, and sets the widths of the intervals.
    pub validation: &'a Matrix,
    pub scalings: &'a [Scaling],
    pub members: u16,
    /// By default, enough for the size of the data.
    pub epochs: Option<u32>,
    pub is_cautious: bool,
    pub on_gpu: bool,
    pub seed: Seed,
    /// A folder in which networks keep their progress.
    pub checkpoints: Option<&'a Path>,
}

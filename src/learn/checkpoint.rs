//! A network's progress between two rounds of training, from which it goes on to the same bits.

use std::path::Path;

use crate::disk::stored;
use crate::error::{Error, Result};

pub(super) struct Checkpoint {
    pub rounds_done: u32,
    pub weights: Vec<f32>,
    /// After which round the validation loss was lowest, that loss, and the weights then.
    pub best_round: u32,
    pub best_loss: f32,
    pub best_weights: Vec<f32>,
}

impl Checkpoint {
    pub fn start(weights: Vec<f32>) -> Self {
        Self {
            rounds_done: 0,
            best_round: 0,
            best_loss: f32::INFINITY,
            best_weights: weights.clone(),
            weights,
        }
    }

    /// A file that is absent or damaged only means starting again.
    pub fn read(path: &Path) -> Option<Self> {
        let bytes = std::fs::read(path).ok()?;
        let (_, bytes) =
            bytes.split_at_checked(16).filter(|it| it.0 == stored::checksum(it.1).as_bytes())?;
        let numbers = stored::numbers_from(bytes);
        let (&[rounds_done, best_round, best_loss], both) = numbers.split_first_chunk()?;
        let (weights, best_weights) = both.split_at(both.len() / 2);
        Some(Self {
            rounds_done: rounds_done as u32,
            weights: weights.to_vec(),
            best_round: best_round as u32,
            best_loss,
            best_weights: best_weights.to_vec(),
        })
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let head = [self.rounds_done as f32, self.best_round as f32, self.best_loss];
        let bytes = stored::numbers_to(&[&head[..], &self.weights, &self.best_weights].concat());
        let draft = path.with_extension("tmp");
        path.parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| {
                std::fs::write(&draft, [stored::checksum(&bytes).as_bytes(), &bytes].concat())
            })
            .and_then(|()| std::fs::rename(&draft, path))
            .map_err(|cause| Error::writing(path, cause))
    }
}

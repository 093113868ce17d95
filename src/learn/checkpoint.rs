//! A network's state between two rounds of training, from which it resumes to the same bits.

use std::path::Path;

use crate::disk::stored;
use crate::error::{Error, Result};

#[derive(Default)]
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
        Self { best_loss: f32::INFINITY, best_weights: weights.clone(), weights, ..Self::default() }
    }

    /// `None` if the file is absent or damaged, which only means starting again.
    pub fn read(path: &Path) -> Option<Self> {
        let bytes = std::fs::read(path).ok()?;
        let (checksum, bytes) = bytes.split_at_checked(16)?;
        let numbers = stored::numbers_from(bytes);
        let (&[rounds_done, best_round, best_loss], both) = numbers.split_first_chunk()?;
        let (weights, best_weights) = both.split_at(both.len() / 2);
        (checksum == stored::checksum(bytes).as_bytes()).then(|| Self {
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
        let file = [stored::checksum(&bytes).as_bytes(), &bytes].concat();
        std::fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| std::fs::write(&draft, file))
            .and_then(|()| std::fs::rename(&draft, path))
            .map_err(|cause| Error::writing(path, cause))
    }
}

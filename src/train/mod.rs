//! Trains selectors on datasets, scores them, and hands them to other tools.

pub(crate) mod aslib;
mod corpus;
pub(crate) mod evaluate;
mod fit;
mod folds;
mod grouping;
pub(crate) mod scores;
mod search;
mod seen;

pub(crate) use self::corpus::Corpus;
pub(crate) use self::fit::{Fitted, Plan};
pub(crate) use self::search::Budget;
use crate::error::Result;
use crate::files::output::Output;
use crate::learn::onnx;
use crate::selector::{Model, store};
use crate::technique::Technique;

impl Model {
    pub fn save(&self, out: Output) -> Result<()> {
        self.files().iter().try_for_each(|(name, bytes)| out.write(name, bytes))?;
        out.commit()
    }

    /// `kept` are some of the model's techniques, in its order.
    pub fn to_onnx(&self, kept: &[Technique]) -> Vec<u8> {
        let count = self.techniques.len();
        let indices: Vec<usize> =
            (0..count).filter(|&at| kept.contains(&self.techniques[at])).collect();
        let metadata = [
            ("feature_set", self.feature_set.clone()),
            ("features", serde_json::json!(self.features).to_string()),
            ("techniques", serde_json::json!(kept).to_string()),
            ("format", store::FORMAT.version().to_string()),
        ];
        onnx::selector(&self.predictor, count, &indices, &metadata)
    }
}

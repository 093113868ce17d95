//! Probes for changes that the leader's times do not show.
//!
//! A fine-grained leader takes the same time when there is no more imbalance to even out, and a
//! coarse-grained one when requests become cheap. Only a technique of the other kind shows such a
//! change, so a small share of the time goes to those.

use serde::{Deserialize, Serialize};

use super::detector::ChangeDetector;
use crate::agent::miniature::argmin;

/// That share while a known regime may be back, after any change, and before the first change.
const KNOWN_BUDGET: f64 = 0.01;
const CHANGED_BUDGET: f64 = 0.008;
const UNCHANGED_BUDGET: f64 = 0.0016;
/// Added to the expected loss of every probe, as a share of a step.
const PROBE_COST: f64 = 0.14;
/// If two techniques' sensitivities to overhead differ this much, a change can affect only one.
const MASKING_SENSITIVITY: f32 = 0.26;
/// With no known regime to look for, a finer technique must be this much more sensitive.
const FINE_SENSITIVITY: f32 = 0.41;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Prober {
    #[serde(rename = "looks")]
    probes: u64,
    last_step: u64,
}

impl Prober {
    /// The technique to probe with, if the budget allows. `loss` is each one's expected loss.
    pub fn due(
        &mut self,
        steps: u64,
        detector: &mut ChangeDetector,
        sensitivity: &[f32],
        loss: &[f32],
    ) -> Option<usize> {
        let surplus = |at: usize| sensitivity[at] - sensitivity[detector.now.leader];
        let hidden = detector.hidden(|at| surplus(at).abs() > MASKING_SENSITIVITY);
        let coarse = Some(argmin(sensitivity.iter().copied()))
            .filter(|&at| surplus(at) < -MASKING_SENSITIVITY);
        let fine = (0..loss.len())
            .filter(|&at| surplus(at) > FINE_SENSITIVITY)
            .min_by(|&a, &b| loss[a].total_cmp(&loss[b]));
        let blind = if self.probes.is_multiple_of(2) { coarse.or(fine) } else { fine.or(coarse) };
        let (technique, budget) = match hidden {
            Some((_, technique)) if self.probes % 4 != 3 || blind.is_none() => {
                (technique, KNOWN_BUDGET)
            }
            _ if detector.now.steps == steps => (blind?, UNCHANGED_BUDGET),
            _ => (blind?, CHANGED_BUDGET),
        };
        if budget * ((steps - self.last_step) as f64) < f64::from(loss[technique]) + PROBE_COST {
            return None;
        }
        *self = Self { probes: self.probes + 1, last_step: steps };
        detector.candidate = hidden.filter(|it| it.1 == technique).map(|it| it.0);
        Some(technique)
    }
}

//! Compares every variant of the shaders that an adapter can run with the CPU.

use serde::Serialize;

use super::{Adapter, Rig, same_bits};
use crate::engine::Run;
use crate::engine::gpu::{Arithmetic, Choice, Tuning};
use crate::error::Result;

const SCENARIOS: u64 = 64;
/// Longer runs would take a software adapter minutes, over all variants.
const MOST_CHUNKS: u32 = 1 << 17;

#[derive(Debug, Serialize)]
pub(crate) struct Variant {
    pub arithmetic: Arithmetic,
    /// Why it is never used on this adapter.
    pub unusable: Option<String>,
    /// The settings that were tried, and the runs that had the CPU's bits with each.
    pub settings: Vec<&'static str>,
    pub runs: usize,
}

/// It fails if a variant that passes the self-test differs from the CPU.
pub(crate) fn check(rig: &Rig, Adapter { gpu, tuning, .. }: &Adapter) -> Result<Vec<Variant>> {
    let (sweep, mut runs) = (rig.broad(SCENARIOS)?, rig.parity_runs()?);
    for bundle in sweep.bundles(Some(0..SCENARIOS)) {
        for scenario in (bundle?.draw)()?.iter().map(|drawn| &drawn.scenario) {
            let short = sweep
                .techniques
                .iter()
                .filter(|it| it.plan(scenario).expected_chunks <= MOST_CHUNKS);
            runs.extend(short.map(|&technique| Run::new(scenario, technique)));
        }
    }
    let expected = rig.cpu()?.run(&runs)?;
    let variant = |arithmetic| {
        let unusable = match gpu.has(arithmetic) {
            true => gpu.self_test(arithmetic, 1 << 18)?,
            false => Some("the adapter lacks it".to_owned()),
        };
        if unusable.is_some() {
            return Ok(Variant { arithmetic, unusable, settings: Vec::new(), runs: 0 });
        }
        let sized = |workgroup_size| Tuning {
            choice: Choice { arithmetic, workgroup_size, ..tuning.choice },
            ..*tuning
        };
        let settings = [
            ("workgroups of 32, no wide runs", Tuning { wide_from: u32::MAX, ..sized(32) }),
            ("workgroups of 64", sized(64)),
            (
                "workgroups of 128, wide runs wherever possible",
                Tuning { wide_from: 0, ..sized(128) },
            ),
        ];
        for (name, tuning) in settings {
            let found = rig.alone(gpu, tuning)?.0.run(&runs)?;
            same_bits(gpu, &found, &expected)
                .map_err(|it| it.at(format!("{arithmetic}, {name}")))?;
        }
        Ok(Variant {
            arithmetic,
            unusable,
            settings: settings.map(|it| it.0).to_vec(),
            runs: runs.len(),
        })
    };
    Arithmetic::ALL.into_iter().map(variant).collect()
}

//! `loopcast devices`, and the engine that the flags choose.

use clap::Args;
use serde_json::json;

use super::options::Common;
use super::print;
use crate::engine::{Engine, gpu};
use crate::error::Result;
use crate::simd::{InstructionSet, SETTING};

impl Common {
    pub fn engine(&self) -> Result<Engine> {
        Ok(Engine::with_devices(self.backend, self.threads(), &self.device)?
            .with_notes(print::note))
    }
}

/// List the GPU adapters that may be used, with the numbers that --device takes, and the CPU's vector instructions
#[derive(Args)]
#[command(
    after_help = "Examples:\n  loopcast devices --json\n  LOOPCAST_SIMD=scalar loopcast devices"
)]
pub(super) struct Devices {}

impl Devices {
    pub fn run(self, common: &Common) -> Result<()> {
        let ((devices, why_no_card), threads) = (gpu::list()?, rayon::current_num_threads());
        print::notes(why_no_card.as_slice());
        let (set, sets) = (InstructionSet::chosen()?, InstructionSet::available());
        let json = json!({
            "devices": devices, "cpu_threads": threads, "instruction_set": set, "instruction_sets": sets,
        });
        print::result(common, json, || {
            let rows = devices.iter().map(|it| {
                let kind = if it.software { "software" } else { "hardware" };
                vec![
                    it.device.to_string(),
                    it.name.clone(),
                    kind.to_owned(),
                    it.api.clone(),
                    it.driver.clone(),
                ]
            });
            let adapters = match devices.is_empty() {
                true => "No GPU adapter or driver was found.\n".to_owned(),
                false => print::table(&["device", "<name", "<kind", "<API", "<driver"], rows),
            };
            format!(
                "{adapters}The CPU engine has {threads} thread(s), and uses the instruction set {set}.\n\
                 The environment variable {SETTING} picks one of {}.",
                InstructionSet::available_names()
            )
        })
    }
}

//! `loopcast bench`

mod figures;

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use self::figures::{Described, Figures};
use super::options::{Common, count_in};
use super::print;
use crate::bench::throughput::{self, WORKERS};
use crate::bench::{Adapter, Rig, TECHNIQUES, feeding, kernel, load, variants};
use crate::disk::stored;
use crate::engine::{Backend, gpu};
use crate::error::Result;
use crate::files::output::Output;
use crate::report::bench::plot;
use crate::scenario::random::Seed;
use crate::simd::InstructionSet;

/// Check that the GPU gives the CPU's bits, and measure this machine; takes about a minute
#[derive(Args)]
#[command(after_help = "Example:\n  loopcast bench --out figures")]
pub(super) struct Bench {
    /// Where to leave bench.json, bench.md and bench.svg
    #[arg(long, value_name = "DIR", default_value = "loopcast-bench")]
    out: PathBuf,
    /// Replace them if they are already there
    #[arg(long)]
    force: bool,
    /// Measure only this after the parity check; repeatable
    #[arg(long, value_enum, value_name = "PART")]
    only: Vec<Part>,
    /// Stop growing a batch once the next would take longer than this
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = crate::scenario::units::seconds)]
    patience: f64,
    /// How many scenarios of broad to measure on [default: a few seconds' worth]
    #[arg(long, value_name = "K", value_parser = count_in::<u64>(16..=1 << 30))]
    scenarios: Option<u64>,
    /// The lanes per round for the part `lanes` [default: the adapter's own]
    #[arg(long, value_parser = count_in::<u32>(64..=1 << 18))]
    lanes: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Chunks a second by engine, workers and size of the batch
    Throughput,
    /// Rows a second of the sweep broad: on the CPU, with the GPU, and with no kernel
    Broad,
    /// How busy broad keeps the adapter's lanes
    Lanes,
    /// Tune the adapter anew, and count the kernel's operations
    Kernel,
    /// How well the host feeds a stand-in for an H100; only when asked for
    Feeding,
    /// Parity of every variant of the shaders; only when asked for
    Variants,
}

impl Bench {
    pub fn run(self, common: &Common) -> Result<()> {
        let out = Output::folder(&self.out, self.force, |name| {
            ["bench.json", "bench.md", "bench.svg"].contains(&name)
        })?;
        let cpu_only = common.backend == Backend::Cpu
            || (common.backend == Backend::Auto && gpu::list()?.0.is_empty());
        let gpus = if cpu_only { Vec::new() } else { gpu::open_chosen(&common.device)? };
        let adapters = gpus.into_iter().map(|gpu| Adapter::new(gpu, self.wants(Part::Kernel)));
        let adapters = adapters.collect::<Result<_>>()?;
        let rig = Rig { threads: rayon::current_num_threads(), adapters, seed: Seed(common.seed) };
        let figures = self.measure(&rig)?;
        out.write("bench.json", &stored::to_json(&figures))?;
        out.write("bench.md", figures.markdown().as_bytes())?;
        if !figures.throughput.is_empty() {
            out.write(
                "bench.svg",
                plot(&figures.throughput, &figures.cpu_name(), &figures.gpu_names()).as_bytes(),
            )?;
        }
        out.commit()?;
        print::result(common, &figures, || {
            format!("{}Figures: {}", figures.text(), self.out.display())
        })
    }

    fn wants(&self, part: Part) -> bool {
        let is_usual = ![Part::Feeding, Part::Variants].contains(&part);
        self.only.contains(&part) || self.only.is_empty() && is_usual
    }

    fn measure(&self, rig: &Rig) -> Result<Figures> {
        let wants = |part| self.wants(part);
        let bar = print::bar("measuring", (WORKERS.len() * TECHNIQUES.len() + 4) as u64);
        let cpus = sysinfo::RefreshKind::nothing().with_cpu(sysinfo::CpuRefreshKind::nothing());
        let system = sysinfo::System::new_with_specifics(cpus);
        let mut figures = Figures {
            cpu: system
                .iter()
                .flat_map(|it| it.cpus())
                .next()
                .map_or("unknown", |cpu| cpu.brand().trim())
                .to_owned(),
            threads: rig.threads,
            instruction_set: InstructionSet::chosen()?.to_string(),
            adapters: rig.adapters.iter().map(Described::new).collect(),
            parity_runs: if rig.adapters.is_empty() { 0 } else { rig.check_parity()? },
            ..Figures::default()
        };
        bar.inc(1);
        if wants(Part::Throughput) {
            figures.throughput = throughput::measure(rig, self.patience, || bar.inc(1))?;
        }
        if wants(Part::Broad) {
            let usual = rig.threads as u64 * if rig.has_hardware() { 4096 } else { 2048 };
            figures.broad = Some(load::speed(rig, self.scenarios.unwrap_or(usual))?);
        }
        bar.inc(1);
        if let Some(adapter) = rig.adapters.first().filter(|_| wants(Part::Lanes)) {
            let scenarios =
                self.scenarios.unwrap_or(if adapter.gpu.software { 256 } else { 65_536 });
            figures.lanes = Some(load::fit(rig, adapter, scenarios, self.lanes)?);
        }
        bar.inc(1);
        if let Some(adapter) = rig.adapters.first().filter(|_| wants(Part::Kernel)) {
            (figures.tuning, figures.operations) =
                (adapter.trials.clone(), kernel::operations(rig, adapter)?);
        }
        if wants(Part::Feeding) {
            figures.feeding = Some(feeding::measure(rig, self.scenarios.unwrap_or(500_000))?);
        }
        if let Some(adapter) = rig.adapters.first().filter(|_| wants(Part::Variants)) {
            figures.variants = variants::check(rig, adapter)?;
        }
        Ok(figures)
    }
}

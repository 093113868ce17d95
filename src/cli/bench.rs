//! `loopcast bench`

use std::path::PathBuf;

use clap::{Args, ValueEnum, value_parser};
use serde::Serialize;

use super::options::Common;
use super::print;
use crate::bench::kernel::{self, Operations, Trial};
use crate::bench::load::{self, Fit, Speed};
use crate::bench::throughput::{self, ENGINES, Point, WORKERS};
use crate::bench::{Rig, TECHNIQUES};
use crate::engine::Backend;
use crate::engine::gpu::{self, TALLIED, Tuning};
use crate::error::Result;
use crate::formats::output::Output;
use crate::formats::stored;
use crate::report::bench::plot;
use crate::report::words::{count, percent, scaled};
use crate::scenario::random::Seed;
use crate::simd::InstructionSet;

/// Check that the GPU gives the CPU's bits, and measure this machine; takes about a minute
#[derive(Args)]
#[command(after_help = "Example:\n  loopcast bench --out figures")]
pub(super) struct Bench {
    /// Where to leave bench.json and bench.svg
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
    #[arg(long, value_name = "K", value_parser = value_parser!(u64).range(16..=1 << 30))]
    scenarios: Option<u64>,
    /// The lanes per dispatch for the part `lanes` [default: the adapter's own]
    #[arg(long, value_parser = value_parser!(u32).range(64..=1 << 18))]
    lanes: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Throughput,
    Broad,
    Lanes,
    Kernel,
}

#[derive(Serialize)]
struct Adapter {
    name: String,
    software: bool,
    tuning: Tuning,
}

#[derive(Default, Serialize)]
struct Figures {
    cpu: String,
    threads: usize,
    instruction_set: String,
    adapters: Vec<Adapter>,
    parity_runs: usize,
    throughput: Vec<Point>,
    broad: Option<Speed>,
    lanes: Option<Fit>,
    tuning: Vec<Trial>,
    operations: Vec<Operations>,
}

impl Bench {
    pub fn run(self, common: &Common) -> Result<()> {
        let out = Output::folder(&self.out, self.force, |name| {
            ["bench.json", "bench.svg"].contains(&name)
        })?;
        let cpu_only = common.backend == Backend::Cpu
            || (common.backend == Backend::Auto && gpu::list().is_empty());
        let gpus = if cpu_only { Vec::new() } else { gpu::open_chosen(&common.device)? };
        let rig = Rig { threads: rayon::current_num_threads(), gpus, seed: Seed(common.seed) };
        let figures = self.measure(&rig)?;
        out.write("bench.json", &stored::to_json(&figures))?;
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

    fn measure(&self, rig: &Rig) -> Result<Figures> {
        let wants = |part| self.only.is_empty() || self.only.contains(&part);
        let bar = print::bar("measuring", (WORKERS.len() * TECHNIQUES.len() + 4) as u64);
        let cpus = sysinfo::RefreshKind::nothing().with_cpu(sysinfo::CpuRefreshKind::nothing());
        let system = sysinfo::System::new_with_specifics(cpus);
        let adapter = |it: &gpu::Gpu| Adapter {
            name: it.name.clone(),
            software: it.software,
            tuning: it.tuning,
        };
        let mut figures = Figures {
            cpu: system
                .iter()
                .flat_map(|it| it.cpus())
                .next()
                .map_or("unknown", |cpu| cpu.brand().trim())
                .to_owned(),
            threads: rig.threads,
            instruction_set: InstructionSet::chosen()?.to_string(),
            adapters: rig.gpus.iter().map(adapter).collect(),
            parity_runs: if rig.gpus.is_empty() { 0 } else { rig.check_parity()? },
            ..Figures::default()
        };
        bar.inc(1);
        if wants(Part::Throughput) {
            figures.throughput = throughput::measure(rig, self.patience, || bar.inc(1))?;
        }
        if wants(Part::Broad) {
            let hardware = rig.gpus.iter().any(|gpu| !gpu.software);
            let usual = rig.threads as u64 * if hardware { 4096 } else { 2048 };
            figures.broad = Some(load::speed(rig, self.scenarios.unwrap_or(usual))?);
        }
        bar.inc(1);
        if let Some(gpu) = rig.gpus.first().filter(|_| wants(Part::Lanes)) {
            let scenarios = self.scenarios.unwrap_or(if gpu.software { 256 } else { 65_536 });
            figures.lanes = Some(load::fit(rig, gpu, scenarios, self.lanes)?);
        }
        bar.inc(1);
        if let Some(gpu) = rig.gpus.first().filter(|_| wants(Part::Kernel)) {
            (figures.tuning, figures.operations) =
                (kernel::trials(rig, gpu)?, kernel::operations(rig, gpu)?);
        }
        Ok(figures)
    }
}

impl Figures {
    fn cpu_name(&self) -> String {
        format!("{}, {} thread(s), {}", self.cpu, self.threads, self.instruction_set)
    }

    fn gpu_names(&self) -> String {
        let names: Vec<&str> = self.adapters.iter().map(|it| it.name.as_str()).collect();
        if names.is_empty() { "none".to_owned() } else { names.join(", ") }
    }

    fn text(&self) -> String {
        let mut parts = vec![format!("CPU: {}\nGPU: {}\n", self.cpu_name(), self.gpu_names())];
        if self.adapters.iter().any(|adapter| adapter.software) {
            parts[0] +=
                "A software adapter runs on the CPU. Its speed says nothing about a GPU's.\n";
        }
        if self.parity_runs > 0 {
            parts[0] += &format!(
                "Parity: all {} runs have the CPU's bits.\n",
                count(self.parity_runs as u64)
            );
        }
        parts.extend((!self.throughput.is_empty()).then(|| self.throughput_table()));
        parts.extend(self.broad.as_ref().map(|it| {
            format!(
                "broad, {} scenarios: {} rows/s on the CPU{}. With the kernel left out, the host makes {} rows/s, \
                 {:.1} times as many. auto would leave {} of the chunks to the CPU.\n",
                count(it.scenarios),
                scaled(it.cpu_rows_per_s),
                it.both_rows_per_s.map_or(String::new(), |both| format!(", and {} with the GPU", scaled(both))),
                scaled(it.host_rows_per_s),
                it.host_rows_per_s / it.cpu_rows_per_s,
                percent(it.share_left_to_cpu),
            )
        }));
        parts.extend(self.lanes.as_ref().map(|it| {
            format!(
                "broad, {} scenarios on up to {} lanes a dispatch: {} of lane steps did work, and {}B were uploaded per scenario.\n",
                count(it.scenarios),
                count(it.lanes.into()),
                percent(it.share_of_lane_steps_working),
                scaled(it.uploaded_bytes_per_scenario),
            )
        }));
        if !self.tuning.is_empty() {
            let rows = self.tuning.iter().map(|it| {
                vec![it.technique.to_string(), it.choice.clone(), scaled(it.chunks_per_s)]
            });
            parts.push(print::table(&["<technique", "<change to the tuning", "chunks/s"], rows));
            let rows = self.operations.iter().map(|it| {
                let calls = it
                    .per_chunk
                    .values()
                    .map(|calls| format!("{:.1}", calls.as_f64().unwrap_or(0.0)));
                [format!("{}, {}", it.technique, it.availability)]
                    .into_iter()
                    .chain(calls)
                    .collect()
            });
            parts.push(print::table(&[&["<calls per chunk"][..], &TALLIED].concat(), rows));
        }
        parts.join("\n") + "\n"
    }

    fn throughput_table(&self) -> String {
        let cases =
            self.throughput.chunk_by(|a, b| (a.technique, a.workers) == (b.technique, b.workers));
        let rows = cases.map(|case| {
            let best = |engine| {
                case.iter()
                    .filter(|it| it.engine == engine)
                    .max_by(|a, b| a.chunks_per_s.total_cmp(&b.chunks_per_s))
            };
            let cell =
                |it: &Point| format!("{} ({})", scaled(it.chunks_per_s), scaled(it.runs_per_s));
            let cells = ENGINES.map(|engine| best(engine).map_or("-".to_owned(), cell));
            [[case[0].technique.to_string(), count(case[0].workers.into())].as_slice(), &cells]
                .concat()
        });
        let headings = [&["<technique", "P"][..], &ENGINES].concat();
        "Chunks/s (runs/s) at the best size of batch:\n".to_owned() + &print::table(&headings, rows)
    }
}

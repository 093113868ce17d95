//! What `bench` has measured, as JSON, as text and as a table for the manual.

use serde::Serialize;
use serde_json::{Value, json};

use crate::bench::Adapter;
use crate::bench::feeding::Feeding;
use crate::bench::kernel::Operations;
use crate::bench::load::{Fit, Speed};
use crate::bench::throughput::{ENGINES, Point};
use crate::bench::variants::Variant;
use crate::cli::print;
use crate::engine::gpu::{Kernel, TALLIED, Trial};
use crate::report::words::{count, percent, scaled};

#[derive(Serialize)]
pub(super) struct Described {
    name: String,
    software: bool,
    identity: String,
    tuning: Value,
    tuning_s: Option<f64>,
}

impl Described {
    pub fn new(Adapter { gpu, tuning, tuning_s, .. }: &Adapter) -> Self {
        // The first release had these settings, and programs may read them.
        let released = json!({
            "steps": tuning.steps(Kernel::Listed), "state_bytes": tuning.binding_bytes, "interleave": 1,
        });
        Self {
            name: gpu.name.clone(),
            software: gpu.software,
            identity: gpu.identity.clone(),
            tuning: print::merged([json!(tuning), released]),
            tuning_s: *tuning_s,
        }
    }
}

#[derive(Default, Serialize)]
pub(super) struct Figures {
    pub cpu: String,
    pub threads: usize,
    pub instruction_set: String,
    pub adapters: Vec<Described>,
    pub parity_runs: usize,
    pub throughput: Vec<Point>,
    pub broad: Option<Speed>,
    pub lanes: Option<Fit>,
    pub tuning: Vec<Trial>,
    pub operations: Vec<Operations>,
    pub feeding: Option<Feeding>,
    pub variants: Vec<Variant>,
}

impl Figures {
    pub fn cpu_name(&self) -> String {
        format!("{}, {} thread(s), {}", self.cpu, self.threads, self.instruction_set)
    }

    pub fn gpu_names(&self) -> String {
        let names: Vec<&str> = self.adapters.iter().map(|it| it.name.as_str()).collect();
        if names.is_empty() { "none".to_owned() } else { names.join(", ") }
    }

    pub fn text(&self) -> String {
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
                 {:.1} times as many. {} of the chunks are in runs too long for a GPU.\n",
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
                "broad, {} scenarios on up to {} lanes a round: {} of lane steps did work, and {}B were uploaded per scenario.\n",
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
            parts.push(print::table(&["<technique", "<settings", "chunks/s"], rows));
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
        let rows = self.feeding_rows().into_iter().chain(self.variant_rows());
        parts.extend(
            rows.map(|[what, figure]| format!("{what}: {figure}\n"))
                .reduce(|all, line| all + &line),
        );
        parts.join("\n") + "\n"
    }

    fn feeding_rows(&self) -> Vec<[String; 2]> {
        let Some(it) = &self.feeding else { return Vec::new() };
        let fed = format!(
            "Feeding {} scenarios of broad to a stand-in with {} lanes",
            count(it.scenarios),
            count(it.lanes.into())
        );
        let figures = format!(
            "{:.2} µs of the feeding thread a run, {} of the lanes busy, {} of the chunks left to the CPU",
            it.feeder_us_per_run,
            percent(it.busy_lanes),
            percent(it.cpu_chunk_share),
        );
        let wide = it.wide_chunks_per_step.map(|it| {
            ["SS with N = 2^20 and P = 1,024".to_owned(), format!("{it:.1} chunks a step")]
        });
        [[fed, figures]].into_iter().chain(wide).collect()
    }

    fn variant_rows(&self) -> impl Iterator<Item = [String; 2]> {
        self.variants.iter().map(|it| {
            let verdict = match &it.unusable {
                Some(why) => format!("never used, as {why}"),
                None => format!(
                    "{} runs have the CPU's bits in each of {} settings",
                    count(it.runs as u64),
                    it.settings.len()
                ),
            };
            [format!("Arithmetic {}", it.arithmetic), verdict]
        })
    }

    /// The table for the manual.
    pub fn markdown(&self) -> String {
        let mut rows = vec![["CPU".to_owned(), self.cpu_name()]];
        for Described { identity, software, tuning, tuning_s, .. } in &self.adapters {
            let kind = if *software {
                "Software adapter, whose speed says nothing about a GPU's"
            } else {
                "GPU"
            };
            let took = tuning_s.map_or(String::new(), |seconds| format!(", in {seconds:.1} s"));
            let settings = ["arithmetic", "lanes", "workgroup_size", "steps_by_kernel"]
                .map(|key| format!("{key} {}", tuning[key]));
            rows.extend([
                [kind.to_owned(), identity.clone()],
                [format!("Tuned{took}"), settings.join(", ")],
            ]);
        }
        rows.extend(self.variant_rows());
        rows.extend(self.tuning.iter().map(|it| {
            [
                format!("{}: {}", it.technique, it.choice),
                format!("{} chunks/s", scaled(it.chunks_per_s)),
            ]
        }));
        if let Some(it) = &self.broad {
            let sweep = format!("`sweep broad --scenarios {}`", it.scenarios);
            let speed = |rows: f64| {
                format!("{} rows/s, {:.1} times the CPU's", scaled(rows), rows / it.cpu_rows_per_s)
            };
            rows.push([
                format!("{sweep} on the CPU"),
                format!("{} rows/s", scaled(it.cpu_rows_per_s)),
            ]);
            rows.extend(it.both_rows_per_s.zip(it.both_cpu_chunk_share).map(|(both, share)| {
                [
                    "The same with the adapter".to_owned(),
                    format!("{}; the CPU had {} of the chunks", speed(both), percent(share)),
                ]
            }));
            rows.push(["The same with the kernel left out".to_owned(), speed(it.host_rows_per_s)]);
        }
        rows.extend(self.feeding_rows());
        let lines = rows.iter().map(|row| {
            format!(
                "| {} |\n",
                row.each_ref().map(|it| it.replace('|', "\\|").replace('\n', " ")).join(" | ")
            )
        });
        "| What | Figure |\n|---|---|\n".to_owned() + &lines.collect::<String>()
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

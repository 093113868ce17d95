//! One run as a timeline in the Trace Event format, which Perfetto and Chrome open.

use serde_json::{Value, json};

use crate::engine::Engine;
use crate::error::{Result, refuse};
use crate::study::{Standing, Study};

/// Viewers cannot open much more, and the file takes some 130 bytes for each.
const MOST_CHUNKS: u32 = 1_000_000;
/// Availability gets counter tracks up to this many workers, sampled this often.
const MOST_COUNTERS: usize = 64;
const SAMPLES: u32 = 500;

/// The first draw of a ranked technique.
pub(crate) fn trace(engine: &mut Engine, study: &Study, standing: &Standing) -> Result<Vec<u8>> {
    let (scenario, technique, outcome) = (&study.draw(0)?, standing.technique, &standing.first);
    if outcome.chunks > MOST_CHUNKS {
        refuse!(
            "{technique} makes {} chunks, past the {MOST_CHUNKS} that a trace holds; trace another with --technique",
            outcome.chunks
        );
    }
    let name = json!({"ph": "M", "pid": 1, "name": "process_name", "args": {"name": technique}});
    let mut text = format!("{{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n{name}");
    let mut add = |event: Value| text += &format!(",\n{event}");
    // Whole nanoseconds, as viewers keep them, so that rounding never makes neighbours overlap.
    let nanoseconds = |time_s: f64| (time_s * 1e9).round();
    let mut seen = vec![false; scenario.workers() as usize];
    engine.replay(scenario, technique, outcome, &mut |chunk| {
        // Thread 0 would be taken for the kernel's idle thread.
        let (tid, start_ns) = (chunk.worker + 1, nanoseconds(chunk.start_s));
        if !std::mem::replace(&mut seen[chunk.worker], true) {
            add(json!({"ph": "M", "pid": 1, "tid": tid, "name": "thread_name", "args": {"name": format!("worker {}", chunk.worker)}}));
        }
        add(json!({
            "ph": "X", "pid": 1, "tid": tid, "name": format!("size {}", chunk.tasks),
            "ts": start_ns / 1e3, "dur": (nanoseconds(chunk.end_s) - start_ns) / 1e3,
            "args": {"first_task": chunk.first_task, "tasks": chunk.tasks},
        }));
    })?;
    for (worker, speed) in scenario.platform.speeds().iter().enumerate().take(MOST_COUNTERS) {
        let mut shown = 1.0;
        for sample in 0..SAMPLES {
            let time_s = outcome.t_par * f64::from(sample) / f64::from(SAMPLES);
            let value = (scenario.platform.capacity(worker, time_s).1 / speed * 1e6).round() / 1e6;
            if std::mem::replace(&mut shown, value) != value {
                let (name, ts) =
                    (format!("availability of worker {worker}"), nanoseconds(time_s) / 1e3);
                add(json!({"ph": "C", "pid": 1, "name": name, "ts": ts, "args": {"value": value}}));
            }
        }
    }
    Ok((text + "\n]}\n").into_bytes())
}

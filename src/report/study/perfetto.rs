//! One run as a timeline in the Trace Event format, which Perfetto and Chrome open.

use serde_json::{Value, json};

use crate::engine::Engine;
use crate::error::{Result, refuse};
use crate::study::timeline::{lived, span_s};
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
    let span_s = span_s(engine, scenario, technique, outcome)?;
    let mut seen = vec![false; scenario.workers() as usize];
    engine.replay(scenario, technique, outcome, &mut |chunk| {
        let Some((_, end_s)) = lived(scenario, chunk, span_s) else { return };
        // Thread 0 would be taken for the kernel's idle thread.
        let (tid, start_ns) = (chunk.worker + 1, nanoseconds(chunk.start_s));
        if !std::mem::replace(&mut seen[chunk.worker], true) {
            add(json!({"ph": "M", "pid": 1, "tid": tid, "name": "thread_name", "args": {"name": format!("worker {}", chunk.worker)}}));
        }
        let (name, args) = match chunk.is_copy() {
            true => ("copy".to_owned(), json!({})),
            false => (format!("size {}", chunk.tasks), json!({"first_task": chunk.first_task, "tasks": chunk.tasks})),
        };
        let is_lost = scenario.failure_s(chunk.worker) < chunk.end_s.min(span_s.next_up());
        add(json!({
            "ph": "X", "pid": 1, "tid": tid, "name": if is_lost { name + ", lost" } else { name },
            "ts": start_ns / 1e3, "dur": (nanoseconds(end_s) - start_ns) / 1e3, "args": args,
        }));
    })?;
    for (tid, &fails_s) in (1..).zip(scenario.failure_times_s()).filter(|it| *it.1 <= span_s) {
        add(
            json!({"ph": "i", "pid": 1, "tid": tid, "name": "fails", "ts": nanoseconds(fails_s) / 1e3}),
        );
    }
    for (worker, speed) in scenario.platform.speeds().iter().enumerate().take(MOST_COUNTERS) {
        let mut shown = 1.0;
        for sample in 0..SAMPLES {
            let time_s = span_s * f64::from(sample) / f64::from(SAMPLES);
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

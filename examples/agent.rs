//! An agent schedules a real loop on real threads: the rows of the Mandelbrot set, frame by frame.
//!
//! The view jumps between one whose rows cost about the same and one whose first rows cost the most.
//! With a file's name, the agent starts from what an earlier run left there:
//!
//! ```sh
//! cargo run --release --example agent -- agent.json
//! ```

use std::collections::BTreeMap;
use std::error::Error;
use std::hint::black_box;
use std::sync::Mutex;
use std::time::Instant;

use loopcast::{Agent, Platform, Scenario, Scheduler, Technique, Workload};

const ROWS: u32 = 512;
const COLUMNS: u32 = 64;
const FRAMES_PER_VIEW: u32 = 100;
/// A name, and the imaginary parts of the first row and the last.
const VIEWS: [(&str, f64, f64); 2] = [("even", 0.0, 0.001), ("uneven", 0.0, 2.0)];

const TECHNIQUES: [&str; 7] = ["STATIC", "SS", "SS,8", "SS,32", "GSS", "FAC2", "AWF-C"];

fn row(y: f64) -> usize {
    let escape = |column: u32| {
        let x = 2.5 * f64::from(column) / f64::from(COLUMNS) - 2.0;
        let orbit = std::iter::successors(Some((x, y)), |(a, b)| {
            Some((a * a - b * b + x, 2.0 * a * b + y))
        });
        orbit.take(100).take_while(|(a, b)| a * a + b * b < 4.0).count()
    };
    (0..COLUMNS).map(escape).sum()
}

fn parallel_for(threads: usize, scheduler: Scheduler, body: impl Fn(u32) + Sync) {
    let scheduler = Mutex::new(scheduler);
    let work = |thread| {
        let mut last_s = 0.0;
        loop {
            let next = scheduler.lock().expect("no thread panics").next_chunk(thread, last_s, 0.0);
            let Some(chunk) = next.expect("the thread and its time are valid") else { break };
            let started = Instant::now();
            chunk.for_each(&body);
            last_s = started.elapsed().as_secs_f64();
        }
    };
    std::thread::scope(|scope| {
        for thread in 0..threads {
            scope.spawn(move || work(thread));
        }
    });
}

fn main() -> Result<(), Box<dyn Error>> {
    let threads = std::thread::available_parallelism()?.get();
    let techniques: Vec<Technique> =
        TECHNIQUES.map(str::parse).into_iter().collect::<Result<_, _>>()?;
    // These techniques need only the numbers of rows and threads, so any costs and speeds will do.
    let workers = Platform::dedicated(vec![1.0; threads])?;
    let scenario = Scenario::new(Workload::constant(ROWS, 1.0)?, workers, 0.0, 0.0)?;
    let file = std::env::args_os().nth(1).map(std::path::PathBuf::from);
    let mut agent = match file.as_ref().filter(|file| file.exists()) {
        Some(file) => Agent::restore(&std::fs::read_to_string(file)?)?,
        None => Agent::new(&techniques, ROWS, threads as u32)?,
    };

    for (view, top, bottom) in VIEWS.iter().cycle().take(6) {
        let (mut picks, mut total_s) = (BTreeMap::<String, u32>::new(), 0.0);
        for _ in 0..FRAMES_PER_VIEW {
            let technique = agent.pick();
            let started = Instant::now();
            parallel_for(threads, Scheduler::new(technique, &scenario), |at| {
                black_box(row(top + (bottom - top) * f64::from(at) / f64::from(ROWS)));
            });
            let seconds = started.elapsed().as_secs_f64();
            agent.report(seconds)?;

            total_s += seconds;
            *picks.entry(technique.to_string()).or_default() += 1;
        }
        println!(
            "{view:>6}: {:.2} ms a frame with {picks:?}",
            1e3 * total_s / f64::from(FRAMES_PER_VIEW)
        );
    }
    if let Some(file) = file {
        std::fs::write(file, agent.save())?;
    }
    Ok(())
}

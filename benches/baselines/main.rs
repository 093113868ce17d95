//! loopcast beside SimGrid and beside a plain simulator, and its scaling, all in one run.
//!
//! `cargo bench --bench baselines [-- PART...]`. It needs Linux, and for the part `simgrid` also g++
//! and Debian's `libsimgrid-dev`.
//!
//! `cargo bench --bench baselines -- --beside BINARY [JOB...]` times this build and another in turn.

mod beside;
mod header;
mod jobs;
mod plain;
mod process;
mod scaling;
mod simgrid;

use std::time::Instant;

use loopcast::{Availability, Backend, Engine, Platform, Run, Scenario, Workload};

use self::process::Desk;

fn main() {
    let named: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if std::env::args().any(|word| word == "--beside") {
        let (binary, jobs) = named.split_first().expect("--beside needs a loopcast binary's path");
        return beside::compare(&Desk::new(), binary, jobs);
    }
    let parts = [
        ("simgrid", simgrid::compare as fn(&Desk)),
        ("long", simgrid::long_run),
        ("plain", beside_plain),
        ("workers", scaling::with_workers),
        ("threads", scaling::with_threads),
        ("formulas", scaling::of_formulas),
        ("failures", scaling::with_failures),
        ("small", scaling::small_job),
        ("files", scaling::with_file_size),
        ("header", header::compare),
        ("jobs", jobs::throughput),
    ];
    let names = parts.map(|part| part.0);
    assert!(named.iter().all(|name| names.contains(&name.as_str())), "the parts are {names:?}");
    for (name, part) in parts {
        // SimGrid takes ten minutes over the long run, so that part must be named.
        if (named.is_empty() && name != "long") || named.iter().any(|wanted| wanted == name) {
            println!("\n== {name}");
            part(&Desk::new());
        }
    }
}

/// Workers of 1 Gflop/s whose availability steps through these values.
fn stepped(costs: Vec<f64>, availability: &[Vec<f64>], overhead_s: f64) -> Scenario {
    let profile = |values: &Vec<f64>| {
        let stamps: Vec<_> =
            (0..).map(|step| plain::STEP_S * f64::from(step)).zip(values.clone()).collect();
        Availability::cyclic(&stamps, plain::STEP_S * values.len() as f64).unwrap()
    };
    let profiles: Vec<Availability> = availability.iter().map(profile).collect();
    let platform = Platform::new(&profiles.iter().map(|it| (plain::SPEED, it)).collect::<Vec<_>>());
    Scenario::new(
        Workload::from_flop(costs).unwrap(),
        platform.unwrap(),
        overhead_s,
        plain::DELAY_S,
    )
    .unwrap()
}

/// The same scenario as the plain simulator has.
fn twin(scenario: &plain::Scenario, overhead_s: f64) -> Scenario {
    let costs = scenario.prefix.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let availability: Vec<_> = scenario.workers.iter().map(|it| it.availability.clone()).collect();
    stepped(costs, &availability, overhead_s)
}

/// T_par, the chunks, and the median seconds that one thread takes for a run. Each run has a call to
/// itself, since copies of it in one call would advance in lockstep.
fn time_run(scenario: &Scenario, technique: &str) -> (f64, f64, f64) {
    let mut engine = Engine::with_threads(Backend::Cpu, 1).unwrap();
    let run = [Run::new(scenario, technique.parse().unwrap())];
    let outcome = engine.run(&run).unwrap().remove(0);
    let repeats = 200_000_u32.div_ceil(outcome.chunks);
    let mut seconds = [(); 9].map(|()| {
        let started = Instant::now();
        (0..repeats).for_each(|_| drop(engine.run(&run).unwrap()));
        started.elapsed().as_secs_f64() / f64::from(repeats)
    });
    seconds.sort_by(f64::total_cmp);
    (outcome.t_par, outcome.chunks.into(), seconds[4])
}

fn assert_agree(ours: (f64, f64), theirs: (f64, f64), what: &str) {
    let agree = (ours.0 / theirs.0 - 1.0).abs() < 1e-9 && ours.1 == theirs.1;
    assert!(agree, "{what}: T_par and chunks are {ours:?} here and {theirs:?} in the baseline");
}

fn beside_plain(desk: &Desk) {
    for load in 0..4 {
        let scenario = plain::build(20_000, 50, 3, load, 1);
        for (index, technique) in plain::TECHNIQUES.into_iter().enumerate() {
            let (ours, theirs) = (
                time_run(&twin(&scenario, plain::OVERHEAD_S), technique),
                plain::simulate(&scenario, index),
            );
            assert_agree((ours.0, ours.1), (theirs.0, theirs.1 as f64), technique);
        }
    }
    let all_chunks =
        |scenario| (0..8).map(|technique| plain::simulate(&scenario, technique).1).sum::<usize>();

    let started = Instant::now();
    std::hint::black_box(all_chunks(plain::build(1 << 24, 8092, 3, 1, 1)));
    let plain_s = started.elapsed().as_secs_f64();
    let flags = simgrid::flags(24, 8092, true)
        + &plain::TECHNIQUES.map(|it| format!(" --technique {it}")).concat();
    let [all, one] = ["", "--threads 1"]
        .map(|threads| desk.run(&format!("simulate {flags} --samples 1 {threads}")).wall_s);
    println!(
        "simulate, N = 2^24, P = 8092: plain {plain_s:.2} s; loopcast {all:.2} s ({:.1} times as fast), on one thread {one:.2} s ({:.1})",
        plain_s / all,
        plain_s / one
    );

    let (before_s, mut chunks) = (process::cpu_seconds().0, 0);
    for cell in 0..144 {
        let (tasks, workers) = (1 << (20 + 2 * (cell / 48)), [2048, 4096, 8092][cell / 4 % 3]);
        chunks += all_chunks(plain::build(tasks, workers, cell / 12 % 4, cell % 4, cell as u64));
    }
    let plain_s = process::cpu_seconds().0 - before_s;
    let ours = desk.run("sweep grid144 --out grid --backend cpu");
    println!(
        "grid144: plain {plain_s:.1} s of CPU for {chunks} chunks; loopcast {:.1} s for {}, which is {:.2} of it, in {:.0} MiB",
        ours.cpu_s,
        ours.json["chunks"],
        ours.cpu_s / plain_s,
        ours.peak_mib
    );
}

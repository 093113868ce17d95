//! How loopcast's own time grows with workers, threads, failures and input.

use std::fmt::Write;

use loopcast::Technique;

use crate::process::Desk;
use crate::{plain, time_run, twin};

/// The time per chunk at P = 8,192 over that at P = 64, with 256 tasks for each worker.
pub fn with_workers(_: &Desk) {
    for (load, name) in ["fixed", "varying"].into_iter().enumerate() {
        let scenarios =
            [64, 8192].map(|workers| twin(&plain::build(256 * workers, workers, 3, load, 1), 1e-6));
        println!("{name} availability: ns per chunk at P = 64 and 8,192, and their ratio");
        for technique in
            Technique::portfolio().iter().map(ToString::to_string).filter(|it| !it.contains(','))
        {
            let [few, many] =
                scenarios.each_ref().map(|it| time_run(it, &technique)).map(|it| 1e9 * it.2 / it.1);
            println!("  {technique:<9}{few:>7.1}{many:>7.1}{:>6.1}", many / few);
        }
    }
}

pub fn with_threads(desk: &Desk) {
    let sweep =
        |flags: &str| desk.run(&format!("sweep broad --scenarios 8192 --backend cpu {flags}"));
    let rate = |taken: crate::process::Taken| taken.json["rows"].as_f64().unwrap() / taken.wall_s;
    let apart: f64 = std::thread::scope(|scope| {
        let other = scope.spawn(|| rate(sweep("--threads 1 --out a")));
        rate(sweep("--threads 1 --out b")) + other.join().unwrap()
    });
    let together = rate(sweep("--threads 2 --out c"));
    println!(
        "broad: two processes {apart:.0} rows/s, two threads {together:.0} ({:.0}%)",
        100.0 * together / apart
    );
}

/// The median seconds of each of two sweeps, which take turns.
fn in_turn(desk: &Desk, sweeps: [String; 2], flags: &str) -> [f64; 2] {
    let mut seconds = [Vec::new(), Vec::new()];
    for turn in 0..10 {
        std::fs::write(desk.0.path().join("sweep.toml"), &sweeps[turn % 2]).unwrap();
        let taken = desk.run(&format!("sweep sweep.toml --out swept --force {flags}"));
        seconds[turn % 2].push(taken.json["seconds"].as_f64().unwrap());
    }
    seconds.map(|mut all| *all.select_nth_unstable_by(2, f64::total_cmp).1)
}

/// A formula's time over that of the built-in rule with the same sizes, on both engines.
pub fn of_formulas(desk: &Desk) {
    for (name, formula) in [
        ("GSS", "ceil(R/P)"),
        ("PLS", "if(i < P, ceil(N/(2*P)), ceil(R/P))"),
        ("FISS", "max(1, floor(N/(5*P))) + j*floor(2*N/(15*P))"),
    ] {
        let sweep =
            |it| format!("space = 'broad'\ndefine = {{ F = '{formula}' }}\ntechniques = ['{it}']");
        for flags in ["--backend cpu --scenarios 8192", "--backend gpu --scenarios 1024"] {
            let [built_in, own] = in_turn(desk, [name, "F"].map(sweep), flags);
            println!(
                "{name:<5}{flags}: {built_in:.2} s, as a formula {own:.2} s, ratio {:.2}",
                own / built_in
            );
        }
    }
}

/// Rows a second with failures over those without, and the time per chunk as the workers grow.
pub fn with_failures(desk: &Desk) {
    let quick = include_str!("../../datasets/quick.toml");
    let long = "scenarios = 256\nworkers = 64\ntasks = 65536\ncost = 'exponential:mean=1ms'\n\
        availability = 'uniform:low=0.1,high=1,every=50ms'";
    for (name, sweep) in [("quick", quick), ("64 workers and 2^16 tasks", long)] {
        for fail in ["1", "'50%'"] {
            let sweeps = [sweep.to_owned(), format!("fail = {fail}\n{sweep}")];
            let [without, with] = in_turn(desk, sweeps, "--backend cpu");
            println!(
                "{name}, fail = {fail}: {without:.2} s without, {with:.2} s with, rate {:.2}",
                without / with
            );
        }
    }
    println!("half fail: ns per chunk at P = 512 and 8,192, and their ratio");
    let scenarios = [512, 8192].map(|workers| {
        let scenario = twin(&plain::build(256 * workers, workers, 3, 1, 1), 1e-6);
        // Multiples of the golden ratio spread the times evenly up to T_ideal.
        let time_s =
            |worker: u32| (f64::from(worker + 1) * 0.618_033_988_75).fract() * scenario.t_ideal();
        let failures = Vec::from_iter((0..workers as u32).step_by(2).map(|it| (it, time_s(it))));
        scenario.with_failures(&failures).unwrap()
    });
    for technique in ["STATIC", "SS", "GSS", "FAC2", "WF", "AWF-C", "AF"] {
        let [few, many] =
            scenarios.each_ref().map(|it| time_run(it, technique)).map(|it| 1e9 * it.2 / it.1);
        println!("  {technique:<9}{few:>8.1}{many:>8.1}{:>6.1}", many / few);
    }
}

pub fn write_costs(desk: &Desk, lines: usize, table: bool) -> usize {
    let mut text = String::from(if table { "task,runtime_s\n" } else { "runtime_s\n" });
    for (task, pair) in plain::build(lines, 1, 3, 0, 1).prefix.windows(2).enumerate() {
        let name = if table { format!("t{task},") } else { String::new() };
        writeln!(text, "{name}{:.9}", (pair[1] - pair[0]) / plain::SPEED).unwrap();
    }
    std::fs::write(desk.0.path().join("costs.csv"), &text).unwrap();
    text.len()
}

pub fn small_job(desk: &Desk) {
    write_costs(desk, 10_000, true);
    let mut seconds = [(); 21].map(|()| desk.run("simulate --costs costs.csv --workers 64").wall_s);
    seconds.sort_by(f64::total_cmp);
    println!(
        "10,000 measured costs on 64 workers, with advice: median {:.1} ms",
        1e3 * seconds[10]
    );
}

pub fn with_file_size(desk: &Desk) {
    for (table, lines) in
        [false, true].into_iter().flat_map(|table| [(table, 1_000_000), (table, 10_000_000)])
    {
        let megabytes = write_costs(desk, lines, table) as f64 / 1e6;
        let taken = desk.run("simulate --costs costs.csv --workers 4 --technique STATIC");
        println!(
            "{} of {lines} lines, {megabytes:.0} MB: {:.2} s, {:.0} MB/s, {:.0} MiB",
            if table { "a table" } else { "a list" },
            taken.wall_s,
            megabytes / taken.wall_s,
            taken.peak_mib
        );
    }
}

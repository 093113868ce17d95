//! How loopcast's own time grows with workers, threads and input.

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

//! This build beside another loopcast binary. The two take turns, so that a busy machine slows both.

use std::path::PathBuf;

use crate::process::{Desk, THIS_BUILD, Taken};
use crate::{scaling, simgrid};

const TRIANGLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/costs/triangles.csv");

struct Job {
    name: String,
    arguments: String,
    turns: usize,
    /// What is compared. Less is better.
    seconds: fn(&Taken) -> f64,
}

fn jobs() -> Vec<Job> {
    let job = |name: &str, arguments: &str, turns| Job {
        name: name.to_owned(),
        arguments: format!("{arguments} --threads 1 --backend cpu"),
        turns,
        seconds: |taken| taken.cpu_s,
    };
    let techniques =
        |names: &str| names.split(' ').map(|it| format!(" --technique {it}")).collect::<String>();
    let draws = |workers| {
        let scenario = "--costs triangles.csv --availability uniform:low=0.3,high=1 --samples 1024";
        let techniques = techniques("SS GSS TSS FAC2 AWF-C");
        job(
            &format!("draws-{workers}"),
            &format!("simulate {scenario} --workers {workers}{techniques}"),
            9,
        )
    };
    let one_draw = |name, workers, varying, names| {
        let (flags, techniques) = (simgrid::flags(24, workers, varying), techniques(names));
        job(name, &format!("simulate {flags} --samples 1{techniques}"), 5)
    };
    vec![
        job("broad", "sweep broad --scenarios 8192 --out out", 3),
        Job {
            seconds: |taken| 1e6 / taken.json["broad"]["host_rows_per_s"].as_f64().unwrap(),
            ..job("host", "bench --only broad --scenarios 4096 --out out", 3)
        },
        draws(8),
        draws(32),
        draws(64),
        one_draw("ss-fixed", 2048, false, "SS"),
        one_draw("ss-varying", 2048, true, "SS"),
        one_draw("eight", 8092, true, &crate::plain::TECHNIQUES.join(" ")),
        job("grid144", "sweep grid144 --out out", 1),
        job("adapt", "adapt timesteps --steps 40", 3),
        // CPU time comes in hundredths of a second, which is too coarse for this one.
        Job {
            seconds: |taken| taken.wall_s,
            ..job("small", "simulate --costs costs.csv --workers 64", 41)
        },
    ]
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Runs the jobs that are `named`, or all.
pub fn compare(desk: &Desk, other: &str, named: &[String]) {
    // A binary straight from the linker starts a little later than a copy of it, so both are copied.
    let binaries = [("other", other), ("this", THIS_BUILD)].map(|(name, binary)| {
        let copy = desk.0.path().join(name);
        std::fs::copy(binary, &copy).unwrap_or_else(|why| panic!("{binary}: {why}"));
        copy
    });
    let jobs = jobs();
    let names: Vec<&String> = jobs.iter().map(|job| &job.name).collect();
    assert!(named.iter().all(|name| names.contains(&name)), "the jobs are {names:?}");
    std::fs::copy(TRIANGLES, desk.0.path().join("triangles.csv")).unwrap();
    scaling::write_costs(desk, 10_000, true);

    println!(
        "Medians on one thread: CPU seconds, but µs a row for host and wall seconds for small."
    );
    println!("job            other      this  times as fast  other MiB  this MiB");
    for job in jobs.iter().filter(|job| named.is_empty() || named.contains(&job.name)) {
        let run = |binary: &PathBuf| {
            let taken = desk.run_binary(binary, &job.arguments);
            // One binary may write files that the other does not know, and so will not replace.
            let out = desk.0.path().join("out");
            if out.exists() {
                std::fs::remove_dir_all(out).unwrap();
            }
            taken
        };
        let turn = |_| binaries.each_ref().map(run);
        let turns: Vec<[Taken; 2]> = (0..job.turns).map(turn).collect();
        for key in ["chunks", "results", "fixed", "agents"] {
            assert!(turns[0][0].json[key] == turns[0][1].json[key], "{}: {key} differs", job.name);
        }
        let both =
            |of: fn(&Taken) -> f64| [0, 1].map(|at| median(turns.iter().map(|it| of(&it[at]))));
        let ([theirs, ours], [their_mib, our_mib]) = (both(job.seconds), both(|it| it.peak_mib));
        let ratio = median(turns.iter().map(|[a, b]| (job.seconds)(a) / (job.seconds)(b)));
        println!(
            "{:<11}{theirs:>9.3}{ours:>10.3}{ratio:>15.2}{their_mib:>11.0}{our_mib:>10.0}",
            job.name
        );
    }
}

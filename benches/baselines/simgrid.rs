//! loopcast beside `master_workers.cpp`, on the scenarios that `export simgrid` writes.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::process::Desk;
use crate::{assert_agree, plain, stepped, time_run};

pub fn flags(log_tasks: u32, workers: u32, varying: bool) -> String {
    format!(
        "--tasks 2^{log_tasks} --cost exponential:mean=3e8 --workers {workers} --availability \
         uniform:low=0.1,high=1{} --overhead 0.1ms --latency 16.6us --bandwidth 1.25e9",
        if varying { ",every=5,cycle=500" } else { "" }
    )
}

/// The last number on each line that starts with one.
fn numbers(path: &Path) -> Vec<f64> {
    let text = fs::read_to_string(path).unwrap();
    let lines = text.lines().filter(|line| !line.starts_with('P'));
    lines.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect()
}

/// Builds the SimGrid program. What it returns runs a technique on the scenario exported to `x`, and
/// gives T_par, the chunks, and the seconds of setting up and of simulating.
fn simgrid(desk: &Desk) -> impl Fn(&str) -> Vec<f64> + use<> {
    let (program, folder) = (desk.0.path().join("master_workers"), desk.0.path().join("x"));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/baselines/master_workers.cpp");
    let built = Command::new("g++")
        .args(["-O3", "-std=c++17", source, "-lsimgrid", "-o"])
        .arg(&program)
        .status();
    assert!(built.is_ok_and(|it| it.success()), "install Debian's g++ and libsimgrid-dev");
    move |technique| {
        let output = Command::new(&program)
            .arg(&folder)
            .args([technique, "--cfg=cpu/optim:TI"])
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let printed = String::from_utf8(output.stdout).unwrap();
        printed.split_whitespace().map(|word| word.parse().unwrap()).collect()
    }
}

/// SS on 2^24 tasks and 2,048 workers: SimGrid's simulating against loopcast's whole process.
pub fn long_run(desk: &Desk) {
    let simgrid = simgrid(desk);
    for (varying, name) in [(false, "fixed"), (true, "varying")] {
        let flags = flags(24, 2048, varying);
        desk.run(&format!("export simgrid {flags} --out x --force"));
        let ours = || desk.run(&format!("simulate {flags} --samples 1 --technique SS --threads 1"));
        let mut taken = vec![ours(), ours(), ours()];
        let theirs = simgrid("SS");
        taken.extend([ours(), ours()]);
        taken.sort_by(|a, b| a.cpu_s.total_cmp(&b.cpu_s));
        let (cpu_s, result) = (taken[2].cpu_s, &taken[2].json["results"][0]);
        // Over so many chunks one rounding can swap two requests, which changes the rest.
        let apart = (result["t_par"].as_f64().unwrap() / theirs[0] - 1.0).abs();
        assert!(
            apart < 1e-3 && result["chunks"].as_f64() == Some(theirs[1]),
            "{result}, {theirs:?}"
        );
        let ratio = theirs[3] / cpu_s;
        println!(
            "{name}: SimGrid {:.0} s, loopcast {cpu_s:.2} s, ratio {ratio:.0}; T_par {apart:.0e} apart",
            theirs[3]
        );
    }
}

pub fn compare(desk: &Desk) {
    let (simgrid, folder, mut ratios) = (simgrid(desk), desk.0.path().join("x"), Vec::new());
    println!(
        "N     P     availability  technique  SimGrid chunks/s  loopcast chunks/s  ratio  with set-up"
    );
    let large = ["GSS", "FAC2"];
    let sizes =
        [(14, 64, ["STATIC", "SS"]), (20, 2048, large), (22, 4096, large), (24, 8092, large)];
    for ((log_tasks, workers, techniques), varying) in
        sizes.into_iter().flat_map(|it| [(it, false), (it, true)])
    {
        let flags = flags(log_tasks, workers, varying);
        desk.run(&format!("export simgrid {flags} --out x --force"));
        let profiles: Vec<_> =
            (0..workers).map(|w| numbers(&folder.join(format!("w{w:05}.profile")))).collect();
        let scenario = stepped(numbers(&folder.join("costs.txt")), &profiles, plain::OVERHEAD_S);
        for technique in techniques {
            let theirs = simgrid(technique);
            let (t_par, chunks, seconds) = time_run(&scenario, technique);
            assert_agree((t_par, chunks), (theirs[0], theirs[1]), technique);
            ratios.extend((techniques == large).then_some(theirs[3] / seconds));
            let whole = desk
                .run(&format!("simulate {flags} --samples 1 --technique {technique} --threads 1"));
            println!(
                "2^{log_tasks}  {workers:<4}  {:<12}  {technique:<9}  {:>16.0}  {:>17.0}  {:>5.0}  {:>11.0}",
                if varying { "varying" } else { "fixed" },
                chunks / theirs[3],
                chunks / seconds,
                theirs[3] / seconds,
                (theirs[2] + theirs[3]) / whole.wall_s
            );
        }
    }
    let mean = (ratios.iter().map(|it| it.ln()).sum::<f64>() / ratios.len() as f64).exp();
    println!("The geometric mean of the ratios from N = 2^20 on is {mean:.0}.");
}

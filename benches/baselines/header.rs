//! The C header's pick beside a prediction of the first release's selector, which git still has.

use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use loopcast::{Features, Platform, Scenario, Selector, Workload};

use crate::process::Desk;

const RELEASE: &str = "f2b60d0";
const TURNS: usize = 15;

fn output(command: &mut Command) -> Vec<u8> {
    let ended = command.output().unwrap();
    assert!(ended.status.success(), "{command:?}: {}", String::from_utf8_lossy(&ended.stderr));
    ended.stdout
}

pub fn compare(desk: &Desk) {
    let (folder, root) = (desk.0.path(), env!("CARGO_MANIFEST_DIR"));
    desk.run("export c --out selector.h");
    let source = format!("{root}/benches/baselines/header.c");
    output(
        Command::new("gcc").args(["-O2", "-I.", &source, "-lm", "-o", "picks"]).current_dir(folder),
    );
    for file in ["model.json", "weights.bin"] {
        let stored = format!("{RELEASE}:models/builtin/{file}");
        std::fs::write(
            folder.join(file),
            output(Command::new("git").args(["-C", root, "show", &stored])),
        )
        .unwrap();
    }
    let features = |at: u32| {
        let costs = (0..10_000).map(|task| 1e6 * (1.0 + f64::from(task % (at + 1)))).collect();
        let platform = Platform::dedicated(vec![1e9; 2 + 3 * at as usize]).unwrap();
        let (workload, overhead_s) =
            (Workload::from_flop(costs).unwrap(), 1e-6 * f64::from(at * at));
        Features::of(&Scenario::new(workload, platform, overhead_s, 0.0).unwrap())
    };
    let (released, all) = (Selector::load(folder).unwrap(), Vec::from_iter((0..64).map(features)));
    let turn = |()| {
        let printed = String::from_utf8(output(&mut Command::new(folder.join("picks")))).unwrap();
        let started = Instant::now();
        all.iter().cycle().take(2048).for_each(|it| drop(black_box(released.rank(it))));
        [printed.trim().parse().unwrap(), started.elapsed().as_secs_f64() / 2048.0]
    };
    let mut turns: [[f64; 2]; TURNS] = [(); TURNS].map(turn);
    let mut median = |of: fn(&[f64; 2]) -> f64| {
        turns.sort_by(|a, b| of(a).total_cmp(&of(b)));
        of(&turns[TURNS / 2])
    };
    println!(
        "the header, with features: {:.2} µs; the release's networks, without: {:.1} µs; ratio {:.2}",
        1e6 * median(|it| it[0]),
        1e6 * median(|it| it[1]),
        median(|it| it[0] / it[1])
    );
}

//! No reader panics, whatever is done to a good file.

use std::path::Path;

use loopcast::Result;
use loopcast::dataset::Sweep;
use loopcast::files::Description;
use loopcast::jobs::{Log, Simulation, Source};
use loopcast::rsm::{Columns, Data};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

const SPLICES: &[&str] = &[
    "\n",
    "\r",
    ",",
    ";",
    "\t",
    " ",
    "\"",
    "#",
    "-",
    ".",
    "0",
    "9",
    "e308",
    "e-320",
    "99999999999",
    "NaN",
    "é",
    "\u{feff}",
    "[",
    "]",
    "{",
    "}",
    "<",
    ">",
    "&x;",
    "=",
    ":",
    "x",
    "..",
    "/",
];

const NPY: &[u8] = b"\x93NUMPY\x01\x00\x39\x00{'descr': '<u2', 'fortran_order': False, 'shape': (3,), }\x01\x00\x02\x00\x03\x00";
const COSTS: [&[u8]; 7] = [
    b"# times\n1.5\n2 # two\n\n3e2\n",
    b"Run 7\n\ntask;time (ms)\n\"a;b\";1.234,5\nc;0,25\nTotal;1.234,75\n",
    b"name,runtime_s\r\na,\"1,5\"\r\nb,2\r\n",
    b"a 12 ms\nb 3 ms\n",
    b"[1, 2.5, 3e3]",
    br#"{"workflow": {"execution": {"tasks": [{"runtimeInSeconds": 2.5, "command": {"program": "a"}}]}}}"#,
    NPY,
];
const TRACE: &[u8] = b"time,worker,value\n0,0,1\n0.5,0,0\n2,0,0.25\n1,2,0.5\n";
const PLATFORM: &[u8] = br#"<?xml version="1.0"?><platform version="4.1">
<trace id="t" periodicity="4">0 1
2 0.5
</trace><trace id="u">1 0
2 1
LOOPAFTER 3</trace>
<zone id="z"><host id="a" speed="1Gf,2Gf" pstate="1" core="2"/><peer id="b" speed="5Mf" bw_in="1MBps"/>
<cluster prefix="n" radical="1-3,7" speed="1Gf" bw="1GBps" lat="1us"/><link id="l" bandwidth="1GBps" latency="2ms"/>
<route src="a" dst="b"><link_ctn id="l"/></route></zone>
<trace_connect kind="SPEED" trace="t" element="a"/><trace_connect kind="SPEED" trace="u" element="b"/></platform>"#;
const SCENARIO: &[u8] = br#"tasks = 50
cost = "gamma:mean=1ms,cv=0.5,max=9ms"
shape = "blocks:ratio=3,count=4"
speed = "2x1Gf,1x2Gf"
availability = "normal:mean=0.5,sd=0.1,every=1,cycle=4"
bandwidth = "1Gbps"
"#;
const SWEEP: &[u8] = br#"scenarios = 8
techniques = ["SS,/4", "AF"]
workers = [2, "{3..9 log}"]
tasks_per_worker = "{1..5}"
cost = { choose = ["1ms", "pareto:mean=1ms,cv={1..2}"], weights = [1, 2] }
"#;

const ROWS: &[u8] =
    b"Loops\ntasks;cost;workers;note\n10;0,5 ms;2;a\n\n\"1e3\";gamma:mean=1ms,cv=1;4\n";
const LOGS: [&[u8]; 2] =
    [include_bytes!("../cases/jobs/tiny.swf"), include_bytes!("../cases/jobs/sacct.txt")];
const RUNS: &[u8] = b"Trial 2\n\nrun;x;y\n1;0,5;\"a;b\"\n# again\n2;1.000,5;c\nMean;500,5;\n";

/// The file with a few bytes changed, cut out, or spliced in.
fn mutated(good: &'static [u8]) -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<(Index, u8, Index, u8)>(), 1..5).prop_map(move |edits| {
        let mut bytes = good.to_vec();
        for (place, kind, splice, byte) in edits {
            let at = place.index(bytes.len() + 1);
            let (removed, inserted) = match kind % 8 {
                0 => (1, &[byte][..]),
                1 => (usize::from(byte % 16), &[][..]),
                2 if byte < 64 => (usize::MAX, &[][..]),
                _ => (usize::from(byte % 2), splice.get(SPLICES).as_bytes()),
            };
            bytes.splice(at..at.saturating_add(removed).min(bytes.len()), inserted.iter().copied());
        }
        bytes
    })
}

/// Whether `read` accepts a file with these bytes.
fn accepts<T>(bytes: &[u8], read: impl FnOnce(&Path) -> Result<T>) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    std::fs::write(&path, bytes).unwrap();
    read(&path).is_ok()
}

/// Whether a scenario can be drawn that has the file under `key`, and these further settings.
fn draws(bytes: &[u8], key: &str, settings: &[(&str, &str)]) -> bool {
    accepts(bytes, |path| {
        let named = Description::new().with(key, path.display())?;
        draw(&settings.iter().try_fold(named, |it, (key, value)| it.with(key, value))?)
    })
}

fn draw(description: &Description) -> Result<()> {
    let source = description.load()?;
    // A few more digits make a scenario that is slow to draw.
    if matches!(source.size(), (..100_000, ..10_000)) {
        assert!(source.draw(1, 0)?.t_bound() > 0.0);
    }
    Ok(())
}

fn read_costs(bytes: &[u8]) -> bool {
    let ways = [("order", "given"), ("cost_unit", "s"), ("column", "2")];
    ways.map(|how| draws(bytes, "costs", &[("workers", "1"), how])).contains(&true)
}

fn read_trace(bytes: &[u8]) -> bool {
    let rest = [("tasks", "9"), ("cost", "1s"), ("workers", "3"), ("availability_cycle", "5")];
    draws(bytes, "availability_file", &rest)
}

fn read_platform(bytes: &[u8]) -> bool {
    draws(bytes, "platform", &[("tasks", "9"), ("cost", "1s"), ("master", "n1")])
}

fn read_scenario(bytes: &[u8]) -> bool {
    accepts(bytes, |path| draw(&Description::read(path)?))
}

fn read_sweep(bytes: &[u8]) -> bool {
    Sweep::parse(&String::from_utf8_lossy(bytes), 1, None).is_ok()
}

fn read_rows(bytes: &[u8]) -> bool {
    accepts(bytes, |path| Sweep::parse(&format!("rows = '{}'", path.display()), 1, None))
}

fn read_log(bytes: &[u8]) -> bool {
    accepts(bytes, |path| {
        let log = Log::read(path, &Default::default(), &())?;
        Simulation::new(Source::Log(log.into())).set("processors", 1024)?.run(&())
    })
}

fn read_runs(bytes: &[u8]) -> bool {
    accepts(bytes, |path| Data::read(path, &Columns::new("x", vec!["y".parse()?]), &()))
}

#[test]
fn the_files_are_good_before_they_are_mutated() {
    assert_eq!(LOGS.map(read_log), [true; 2]);
    assert_eq!(COSTS.map(read_costs), [true; 7]);
    assert_eq!([read_runs(RUNS), read_rows(ROWS)], [true; 2]);
    assert_eq!(
        [read_trace(TRACE), read_platform(PLATFORM), read_scenario(SCENARIO), read_sweep(SWEEP)],
        [true; 4]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn cost_files(bytes in prop::sample::select(&COSTS[..]).prop_flat_map(mutated)) {
        read_costs(&bytes);
    }

    #[test]
    fn job_logs(bytes in prop::sample::select(&LOGS[..]).prop_flat_map(mutated)) {
        read_log(&bytes);
    }

    #[test]
    fn tables_of_runs(bytes in mutated(RUNS)) {
        read_runs(&bytes);
    }

    #[test]
    fn trace_files(bytes in mutated(TRACE)) {
        read_trace(&bytes);
    }

    #[test]
    fn platform_files(bytes in mutated(PLATFORM)) {
        read_platform(&bytes);
    }

    #[test]
    fn scenario_files(bytes in mutated(SCENARIO)) {
        read_scenario(&bytes);
    }

    #[test]
    fn tables_of_scenarios(bytes in mutated(ROWS)) {
        read_rows(&bytes);
    }

    #[test]
    fn sweep_files(bytes in mutated(SWEEP)) {
        read_sweep(&bytes);
    }
}

//! The techniques outside the portfolio, the rules' parameters, and what each technique costs.

use loopcast::{Catalog, Platform, Run, Scenario, Scheduler, Technique, Workload};
use proptest::prelude::*;

use crate::generate::Dice;
use crate::properties::seeded;
use crate::reference;
use crate::support::{Desk, assert_close, backends, gpu, number, on_cpu, outcome, repository};

#[rustfmt::skip]
const IN_THE_REFERENCE: [&str; 21] = [
    "BOLD", "LPT", "BinLPT", "BinLPT:chunks=2", "FAC2-LB4OMP", "WF-LB4OMP", "WF-LB4OMP:weighted=1",
    "AWF-B-LB4OMP", "AWF-C-LB4OMP", "AWF-D-LB4OMP", "AWF-E-LB4OMP", "AF-LB4OMP", "mAF-LB4OMP",
    "TAP:alpha=2.5", "FISS:stages=5", "VISS:divisor=9", "PLS:share=0.8", "AWF-D:probe_divisor=3",
    "mAF:probe_divisor=50", "STATIC", "SS",
];

fn on_equal(costs: &[f64], workers: usize, overhead_s: f64) -> Scenario {
    let platform = Platform::dedicated(vec![1.0; workers]).unwrap();
    Scenario::new(Workload::from_flop(costs.to_vec()).unwrap(), platform, overhead_s, 0.0).unwrap()
}

fn all() -> Vec<Technique> {
    Catalog::new().all_named(&["all"]).unwrap()
}

proptest! {
    #![proptest_config(seeded(1200))]

    #[test]
    fn they_agree_with_a_plain_reading_of_the_model(seed: u64, workers in 1..12_usize, at in 0..21_usize, least in "|,3") {
        let mut dice = Dice::new(seed);
        let (mut plain, name) = (dice.plain(workers, 4000.0, false), format!("{}{least}", IN_THE_REFERENCE[at]));
        plain.chunk_overhead_s = dice.log(1e-7, 1e-3);
        // A lone worker's exact sizes are whole numbers, which rounding may take either way.
        prop_assume!(workers > 1 || !name.contains("LB4OMP"));
        let ((t_par, sizes), found) = (reference::simulate(&plain, &name), outcome(&plain.scenario(), &name));
        prop_assert_eq!(found.sizes, sizes, "{}", name);
        assert_close(found.t_par, t_par, name);
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn each_runs_every_task_once_and_never_beats_the_bound(seed: u64, workers in 1..70_usize, ties: bool, least in "|,7|,/4|,expert") {
        let scenario = Dice::new(seed).plain(workers, 3000.0, ties).scenario();
        for name in Catalog::new().techniques().map(|it| format!("{it}{least}")) {
            let found = outcome(&scenario, &name);
            prop_assert_eq!(found.sizes.iter().sum::<u32>(), scenario.tasks(), "{}", name);
            prop_assert!(!found.sizes.contains(&0) && found.t_par >= scenario.t_bound() * (1.0 - 1e-9), "{}", name);

            let mut scheduler = Scheduler::new(name.parse().unwrap(), &scenario);
            let (mut runs, mut asking) = (vec![0; scenario.tasks() as usize], Vec::from_iter(0..workers));
            while !asking.is_empty() {
                asking.retain(|&it| scheduler.next_chunk(it, 1e-3, 0.0).unwrap().map(|tasks| tasks.for_each(|task| runs[task as usize] += 1)).is_some());
            }
            prop_assert!(runs.iter().all(|&it| it == 1), "{}", name);
        }
    }

    /// Graham's bound, with the longest task and the even split standing in for the optimum.
    #[test]
    fn lpt_is_within_a_task_of_the_even_split(costs in prop::collection::vec(1.0..100.0, 1..200), workers in 1..9_usize) {
        let (scenario, mut sorted) = (on_equal(&costs, workers, 0.0), costs.clone());
        sorted.sort_by(|a, b| f64::total_cmp(b, a));
        let most = sorted[0].max(scenario.t_ideal() + sorted.get(workers).unwrap_or(&0.0));
        prop_assert!(outcome(&scenario, "LPT").t_par <= most * (1.0 + 1e-12));
    }
}

#[test]
fn the_shaders_give_the_same_bits() {
    let Some(mut engine) = gpu() else { return };
    let (mut dice, mut runs) = (Dice::new(5), Vec::new());
    let named = IN_THE_REFERENCE
        .iter()
        .flat_map(|it| [it.parse().unwrap(), format!("{it},4").parse().unwrap()]);
    let techniques =
        Vec::from_iter(all().into_iter().filter(|it| it.name() != "STEAL").chain(named));
    let wild: Vec<f64> = [1e-30, 3e-30, 0.0, 1.0, 1e30].iter().flat_map(|&it| [it; 300]).collect();
    let extreme = |(speeds, time_s): ([f64; 2], f64)| {
        let platform = Platform::dedicated(speeds.to_vec()).unwrap();
        Scenario::new(Workload::from_flop(wild.clone()).unwrap(), platform, time_s, time_s).unwrap()
    };
    let mut scenarios =
        [([1e-3, 1e27], 0.0), ([1e27; 2], 1e-18), ([1e-3; 2], 1e12)].map(extreme).to_vec();
    for at in 0..30 {
        let workers = dice.log(1.0, 600.0) as usize;
        let mut plain = dice.plain(workers, 20_000.0, at % 2 == 0);
        plain.chunk_overhead_s = [0.0, 3e-5][at % 4 / 2];
        scenarios.push(plain.scenario());
    }
    for (at, scenario) in scenarios.iter().enumerate() {
        let own = techniques.iter().map(|&it| Run::new(scenario, it));
        runs.extend(
            own.map(|run| if at % 3 == 0 { run.with_sizes().with_finish_spread() } else { run }),
        );
    }
    // These are long enough to get many lanes.
    let long = on_equal(&Vec::from_iter((0..70_000).map(|it| f64::from(1 + it % 97))), 64, 0.1);
    let long = long.with_chunk_overhead(0.3).unwrap();
    runs.extend(["STATIC,1", "SS", "LPT"].map(|it| Run::new(&long, it.parse().unwrap())));
    for ((found, expected), run) in engine.run(&runs).unwrap().iter().zip(on_cpu(&runs)).zip(0..) {
        assert_eq!(*found, expected, "{} in run {run}", techniques[run % techniques.len()]);
    }
    assert_eq!(engine.usage().runs_cpu, 0);
}

#[test]
fn lb4omp_hands_out_the_recorded_sizes() {
    let table = std::fs::read_to_string(repository("tests/cases/lb4omp-chunks.tsv")).unwrap();
    let rows = Vec::from_iter(table.lines().skip(1).map(|it| Vec::from_iter(it.split('\t'))));
    assert_eq!(rows.len(), 36);
    for row in rows {
        let [schedule, variable, tasks, workers, recorded] = row[..] else { panic!("{row:?}") };
        let name = match schedule {
            "faca" => "mFAC",
            "fac2a" | "fac2b" => "FAC2",
            "trapezoidal" => "TSS",
            "guided" => "GSS",
            same => same,
        };
        let parameter = variable.split_once('=').map_or(String::new(), |(variable, value)| {
            let names = [
                ("KMP_OVERHEAD", "overhead_us"),
                ("KMP_ALPHA", "alpha"),
                ("KMP_FISS_STAGES", "stages"),
                ("KMP_VISS_PARAM", "divisor"),
            ];
            format!(":{}={value}", names.iter().find(|it| it.0 == variable).unwrap().1)
        });
        let repeat = |it: &str| {
            let (size, count) = it.split_once('x').unwrap_or((it, "1"));
            vec![size.parse::<u32>().unwrap(); count.parse().unwrap()]
        };
        // A mean of 100 µs and a deviation of 50 µs.
        let costs = [5e-5, 15e-5].repeat(tasks.parse::<usize>().unwrap() / 2);
        let found = outcome(
            &on_equal(&costs, workers.parse().unwrap(), 1e-7),
            &format!("{name}-LB4OMP{parameter}"),
        );
        assert_eq!(
            found.sizes,
            Vec::from_iter(recorded.split(' ').flat_map(repeat)),
            "{:?}",
            &row[..4]
        );
    }
}

#[test]
fn advice_for_lb4omp_is_of_what_it_really_runs() {
    let (desk, loop_) = (
        Desk::new(),
        "simulate --tasks 10000 --cost gamma:mean=100us,cv=0.5 --samples 2 --workers",
    );
    for (name, really, variable, value) in [
        ("FISS", "FISS-LB4OMP:stages=3", "KMP_FISS_STAGES", "3"),
        ("VISS:divisor=6", "VISS-LB4OMP:divisor=6", "KMP_VISS_PARAM", "6"),
        ("TAP", "TAP-LB4OMP:alpha=1.3", "KMP_ALPHA", "1.3"),
        ("FSC --overhead 3us", "FSC-LB4OMP:overhead_us=3", "KMP_OVERHEAD", "3"),
        ("FSC-LB4OMP", "FSC-LB4OMP", "KMP_PROFILE_DATA", "profile.txt"),
    ] {
        let advice = &desk.json(&format!("{loop_} 16 --technique {name}"))["advice"];
        assert_eq!(advice["lb4omp_means"]["technique"], really);
        assert_eq!(advice["lb4omp_variables"][variable], value);
        let overhead = name.split_once(' ').map_or("", |it| it.1);
        let direct = desk.json(&format!("{loop_} 16 --technique {really} {overhead}"));
        assert_eq!(advice["lb4omp_means"]["t_par"], direct["results"][0]["t_par"]);
        desk.says(
            &format!("{loop_} 16 --technique {name}"),
            &[&format!("{variable}={value}"), "KMP_CPU_SPEED"],
        );
    }
    // It has one stage on two threads, and a first size of 0 on more than √N.
    desk.says(&format!("{loop_} 2 --technique FISS-LB4OMP"), &["Do not use FISS-LB4OMP"]);
    desk.says(&format!("{loop_} 101 --technique VISS-LB4OMP"), &["Do not use VISS-LB4OMP"]);
}

#[test]
fn worked_examples() {
    // Graham's worst case for two workers: 7 where 6 is possible.
    assert_eq!(outcome(&on_equal(&[2.0, 3.0, 2.0, 3.0, 2.0], 2, 0.0), "LPT").t_par, 7.0);
    // A bin closes once it has more than 16/4, so the bins are 1+1+1+2, 8 and 1+1+1.
    let bins =
        outcome(&on_equal(&[1.0, 1.0, 1.0, 2.0, 8.0, 1.0, 1.0, 1.0], 2, 0.0), "BinLPT:chunks=2");
    assert_eq!((bins.sizes, bins.t_par), (vec![1, 4, 3], 8.0));
    // Worker 0 is done after 2 · 2 s, when worker 1 has not started its last task, and steals that.
    let stealing = outcome(&on_equal(&[1.0, 1.0, 5.0, 5.0], 2, 1.0), "static_steal");
    assert_eq!((stealing.t_par, stealing.master_utilisation), (10.0, 0.0));

    let uneven = on_equal(&[1.0, 3.0].repeat(500), 4, 0.0);
    assert_eq!(outcome(&uneven, "mFAC").sizes, outcome(&uneven, "FAC").sizes);
    // The workers end at 2 and 6.
    let run = Run::new(&on_equal(&[1.0, 1.0, 3.0, 3.0], 2, 0.0), "STATIC".parse().unwrap());
    assert_eq!(on_cpu(&[run.with_finish_spread()])[0].finish_spread, Some(0.5));
}

#[test]
fn random_sizes_are_uniform_and_follow_the_seed() {
    let platform = Platform::dedicated(vec![1.0; 500]).unwrap();
    let scenario =
        Scenario::new(Workload::constant(1_000_000, 1.0).unwrap(), platform, 0.0, 0.0).unwrap();
    let [sizes, same, other] =
        [3, 3, 4].map(|seed| outcome(&scenario.clone().with_seed(seed), "RND").sizes);
    assert!(sizes == same && sizes != other);
    assert!(sizes[..sizes.len() - 1].iter().all(|it| (20..=1000).contains(it)));
    assert!((1e6 / sizes.len() as f64 / 510.0 - 1.0).abs() < 0.04);
    let json = Desk::new().json("simulate --tasks 999 --cost 1ms --workers 4 --technique RND");
    assert!(
        json["samples"] == 32
            && json["results"][0]["tau_worst"] != json["results"][0]["tau_median"]
    );
}

#[test]
fn a_technique_pays_its_own_overhead_and_each_chunk_its_own() {
    let desk = Desk::new();
    desk.write("s.toml", "tasks = 12\ncost = '1s'\nworkers = 1\noverhead = 1\nchunk_overhead = 0.25\noverhead_of = { SS = 2, 'SS,4' = 8 }");
    for backend in backends() {
        let t_par = |flags: &str| {
            number(
                &desk.json(&format!("simulate --scenario s.toml --backend {backend} {flags}"))["results"]
                    [0]["t_par"],
            )
        };
        assert_eq!(t_par("--technique STATIC,1"), 12.0 + 1.0 + 12.0 * 0.25);
        assert_eq!(t_par("--technique SS,2"), 12.0 + 6.0 * 2.25);
        assert_eq!(t_par("--technique SS,4"), 12.0 + 3.0 * 8.25);
        assert_eq!(t_par("--technique GSS --overhead-of guided=3 --chunk-overhead-of GSS=0"), 15.0);
    }
    for (flags, words) in [
        ("--overhead-of AF", &["--overhead-of", "NAME=TIME"][..]),
        ("--overhead-of XY=1us", &["\"XY\" is not a technique"]),
        ("--overhead-of AF=-1", &["AF", "negative"]),
        ("--overhead-of AF=1 --overhead-of af=2", &["AF is given twice"]),
        ("--tap-alpha x", &["--tap-alpha", "from 0 to 1000"]),
        ("--technique FISS:stages=1", &["stages", "whole number from 2"]),
        ("--technique GSS:alpha=1", &["GSS has no parameter"]),
    ] {
        desk.refuses(&format!("simulate --scenario s.toml {flags}"), words);
    }
}

#[test]
fn each_runtime_is_advised_at_its_own_overhead() {
    let desk = Desk::new();
    let loop_ = "simulate --tasks 20000 --cost 100ns --shape rising:ratio=9 --workers 2";
    let both = desk.json(&format!(
        "{loop_} --overhead-of libgomp=5ns --overhead-of libomp=265ns --current static,1"
    ));
    for (runtime, overhead) in [("libgomp", "5ns"), ("libomp", "265ns")] {
        let alone = desk.json(&format!("{loop_} --overhead {overhead}"));
        for key in ["omp_schedule", "t_par"] {
            assert_eq!(both["advice"][runtime][key], alone["advice"][runtime][key]);
        }
    }
    // Each worker has 10,000 blocks, and libomp charges for each.
    let [gomp, omp] = ["libgomp", "libomp"].map(|it| number(&both["current"][it]["t_par"]));
    assert!((omp - gomp - 1e4 * 265e-9).abs() < 1e-6, "{gomp} {omp}");
    assert!(
        both["current"]["libgomp"]["change_to"].is_null()
            && both["current"]["libomp"]["change_to"].is_string()
    );
}

#[test]
fn all_names_everything_and_each_has_a_source_in_the_manual() {
    let (desk, manual) =
        (Desk::new(), std::fs::read_to_string(repository("docs/model.md")).unwrap());
    let results =
        desk.json("simulate --tasks 500 --cost 1ms --workers 4 --technique all")["results"].clone();
    assert_eq!((results.as_array().unwrap().len(), all().len()), (63, 63));
    for technique in Catalog::new().techniques() {
        assert!(
            manual.contains(technique.name()) && manual.contains(technique.source()),
            "{technique}"
        );
        assert!(technique.source().len() > 5, "{technique}");
    }
    desk.says("techniques", &["Hagerup 1997", "FISS with P − 1 stages", "alpha=1.3"]);
    if gpu().is_some() {
        desk.refuses(
            "simulate --tasks 9 --cost 1ms --workers 2 --technique STEAL --backend gpu",
            &["STEAL has no shader"],
        );
    }
    // A program that had such a name for a rule of its own keeps it.
    let mut catalog = Catalog::new();
    let own = catalog.define("BOLD", |_| |_| 5).unwrap();
    assert_eq!(catalog.parse("bold"), Ok(own));
}

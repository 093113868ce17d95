//! Techniques that a program defines for itself.

use loopcast::{Backend, Catalog, Engine, Platform, Run, Scenario, Technique, Workload};

use crate::support::{gpu, on_cpu, outcome};

fn scenario(workers: usize) -> Scenario {
    let costs = (0..5000).map(|task| f64::from(1 + task * 7919 % 1000) * 1e3).collect();
    let speeds = (0..workers).map(|worker| (1 + worker % 3) as f64 * 1e9).collect();
    let (workload, platform) = (Workload::from_flop(costs), Platform::dedicated(speeds));
    Scenario::new(workload.unwrap(), platform.unwrap(), 1e-6, 1e-5).unwrap()
}

#[test]
fn a_copy_of_gss_gives_the_bits_of_gss() {
    Technique::define("my-GSS", |scenario| {
        let workers = scenario.workers();
        move |request| request.tasks_left.div_ceil(workers)
    })
    .unwrap();
    for scenario in [1, 7, 600].map(scenario) {
        assert_eq!(outcome(&scenario, "MY-gss"), outcome(&scenario, "GSS"));
        assert_eq!(outcome(&scenario, "my-GSS,25"), outcome(&scenario, "GSS,25"));
    }
    assert_eq!(Technique::portfolio().len(), 34);
}

#[test]
fn a_rule_hears_of_each_workers_last_chunk() {
    // After a chunk of 2 tasks, each worker gets what it can do in 4 s.
    let timed = Technique::define("TIMED", |_| {
        |request| match request.last_tasks {
            0 => 2,
            tasks => (4.0 * f64::from(tasks) / request.last_seconds) as u32,
        }
    });
    let by_worker = Technique::define("BY-WORKER", |_| |request| 9 * request.worker as u32);
    let platform = Platform::dedicated(vec![1.0, 4.0]).unwrap();
    let scenario = Scenario::new(Workload::constant(25, 1.0).unwrap(), platform, 0.0, 0.0).unwrap();
    let runs = [timed, by_worker].map(|it| Run::new(&scenario, it.unwrap()).with_sizes());
    let outcomes = on_cpu(&runs);
    assert_eq!(outcomes[0].sizes, [2, 2, 16, 4, 1]);
    assert_eq!(outcomes[1].sizes, [1, 9, 1, 1, 9, 1, 1, 2]);
}

#[test]
fn it_runs_on_the_cpu_and_the_gpu_refuses_it() {
    let runs = [Run::new(&scenario(4), Technique::define("TENS", |_| |_| 10).unwrap())];
    assert_eq!(Engine::new(Backend::Auto).unwrap().run(&runs).unwrap()[0].chunks, 500);
    if let Some(mut gpu) = gpu() {
        assert!(gpu.run(&runs).unwrap_err().to_string().contains("TENS has no shader"));
    }
}

#[test]
fn a_name_that_is_taken_or_could_not_be_read_back_is_refused() {
    Technique::define("ONCE", |_| |_| 1).unwrap();
    for name in ["once", "gss", "dynamic", "guided", "portfolio", "", "A,4", "<b>", "4"] {
        assert!(Technique::define(name, |_| |_| 1).unwrap_err().is_bad_input(), "{name}");
    }
}

#[test]
fn a_rule_reads_the_costs_speeds_and_overhead() {
    // As many tasks as the worker can do in ten times the overhead.
    let rule = Catalog::new().define("TEN-OVERHEADS", |scenario| {
        let scenario = scenario.clone();
        move |request| {
            let budget =
                10.0 * scenario.overhead_s() * scenario.platform().speeds()[request.worker];
            let first = scenario.tasks() - request.tasks_left;
            let fits = |&size: &u32| scenario.workload().flop(first..first + size) <= budget;
            (1..=request.tasks_left).take_while(fits).count() as u32
        }
    });
    let workload = Workload::from_flop((1..=8).map(f64::from).collect()).unwrap();
    let platform = Platform::dedicated(vec![1.0, 2.0]).unwrap();
    let scenario = Scenario::new(workload, platform, 1.0, 0.0).unwrap();
    assert_eq!(on_cpu(&[Run::new(&scenario, rule.unwrap()).with_sizes()])[0].sizes, [4, 3, 1]);
}

#[test]
fn two_catalogs_give_one_name_to_different_rules() {
    let scenario = scenario(4);
    let runs = [10, 50].map(|size| {
        let mut catalog = Catalog::new();
        catalog.define("FIXED", move |_| move |_| size).unwrap();
        Run::new(&scenario, catalog.parse("fixed").unwrap())
    });
    assert_eq!(on_cpu(&runs).iter().map(|it| it.chunks).collect::<Vec<_>>(), [500, 100]);
    assert!("FIXED".parse::<Technique>().is_err());
}

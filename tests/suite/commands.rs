//! `simulate`, `devices` and `bench` as commands.

use serde_json::json;

use crate::support::{Desk, backends, number, public};

#[test]
fn real_traces_are_ranked_alike_on_both_backends() {
    let Some(folder) = public("costs") else { return };
    let desk = Desk::with_files_of(&folder);
    // The traces' sums in seconds, from their README.
    for (trace, total_s) in [("bwa", 11646.444915), ("montage", 997.934), ("seismology", 538.081)] {
        let scenario =
            format!("--costs {trace}.csv --workers 64 --availability uniform:low=0.1,high=1");
        let rank = |backend| {
            desk.json(&format!("simulate {scenario} --samples 3 --backend {backend}"))["results"]
                .take()
        };
        let rankings: Vec<_> = backends().into_iter().map(rank).collect();
        assert!(rankings.iter().all(|ranking| *ranking == rankings[0]));
        let results = rankings[0].as_array().unwrap();
        assert!(results.len() == 34 && results.is_sorted_by_key(|result| number(&result["tau"])));
        crate::support::assert_close(number(&results[0]["t_ideal"]), total_s / 64.0, trace);
    }
}

#[test]
fn ties_keep_the_portfolios_order_and_names_ignore_case() {
    let desk = Desk::new();
    let flags = "--tasks 64 --cost 1ms --workers 4 --technique fsc --technique Static --chunks";
    let answer = desk.json(&format!("simulate {flags}"));
    assert_eq!(answer["results"][0]["technique"], "STATIC");
    assert_eq!(answer["results"][0]["t_par"], answer["results"][1]["t_par"]);
    assert_eq!(answer["results"][1]["sizes"], json!([16, 16, 16, 16]));
    assert_eq!((&answer["samples"], &answer["assumed"]["overhead"]), (&json!(1), &json!(1e-7)));
}

/// These pin the generator and the samplers: stored datasets are reproducible only while they hold.
#[test]
fn seeds_give_the_same_draws_in_every_release() {
    let desk = Desk::new();
    let golden = [
        ("uniform:low=1e5,high=2e6", 47.06777113791163),
        ("normal:mean=1e6,sd=5e5", 45.952079196207734),
        ("gamma:mean=1e6,cv=2", 44.672421902634795),
        ("gamma:mean=1e6,shape=2", 44.41059412232742),
        ("exponential:mean=1e6", 44.353621777315965),
        ("lognormal:mean=1e6,cv=1", 44.3700731919036),
        ("pareto:mean=1e6,cv=1", 44.386119225041725),
        ("bimodal:low=1e5,high=1e7,chance=0.1", 49.31822264549313),
    ];
    let found = golden.map(|(cost, _)| {
        let machine =
            "--workers 3 --availability normal:mean=0.5,sd=0.2,min=0.1,every=1 --technique GSS";
        let answer =
            desk.json(&format!("simulate --tasks 70000 --cost {cost} --samples 1 {machine}"));
        (cost, number(&answer["results"][0]["t_par"]))
    });
    assert_eq!(found, golden);
}

#[cfg(target_os = "linux")]
#[test]
fn without_a_driver_auto_says_in_one_line_that_it_uses_the_cpu() {
    let desk = Desk::new();
    let run = |arguments: &str| {
        let mut command = desk.command(arguments);
        command.env("VK_ICD_FILENAMES", "none").env("VK_DRIVER_FILES", "none").output().unwrap()
    };
    let wide = run(
        "simulate --tasks 3000 --cost exponential:mean=1ms --workers 2 --samples 9000 --technique SS --threads 1",
    );
    assert!(wide.status.success());
    assert_eq!(String::from_utf8_lossy(&wide.stderr), "running on the CPU\n");
    assert_eq!(
        run("simulate --tasks 9 --cost 1ms --workers 2 --backend gpu").status.code(),
        Some(1)
    );
    assert!(run("devices").status.success());
}

#[test]
fn bench_checks_parity_and_writes_its_figures() {
    let desk = Desk::new();
    let figures =
        desk.json("bench --backend cpu --only throughput --only broad --patience 0 --scenarios 16");
    assert_eq!(figures["throughput"].as_array().unwrap().len(), 2 * 2 * 4);
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&desk.read("loopcast-bench/bench.json"))
            .unwrap(),
        figures
    );
    assert!(desk.read("loopcast-bench/bench.svg").starts_with(b"<svg"));
    if backends().contains(&"gpu") {
        let figures = desk.json("bench --only lanes --scenarios 16 --force");
        assert!(number(&figures["parity_runs"]) > 1000.0);
        assert!((0.0..=1.0).contains(&number(&figures["lanes"]["share_of_lane_steps_working"])));

        let feeding = &desk.json("bench --only feeding --scenarios 2000 --force")["feeding"];
        assert!(number(&feeding["wide_chunks_per_step"]) >= 8.0, "{feeding}");
        for share in ["busy_lanes", "cpu_chunk_share"] {
            assert!((0.0..=1.0).contains(&number(&feeding[share])), "{feeding}");
        }
    }
}

#[test]
fn a_setting_forces_the_instruction_set_and_changes_no_result() {
    let desk = Desk::new();
    let with = |set: &str, arguments: &str| {
        desk.command(arguments).env("LOOPCAST_SIMD", set).output().unwrap()
    };
    let json = |set: &str, arguments: &str| -> serde_json::Value {
        serde_json::from_slice(&with(set, &format!("{arguments} --json")).stdout).unwrap()
    };
    let sets = loopcast::InstructionSet::available();
    assert_eq!(json("", "devices")["instruction_set"], sets[0].to_string());
    for set in sets.iter().map(ToString::to_string) {
        assert_eq!(json(&set, "devices")["instruction_set"], set);
        json(&set, &format!("sweep broad --scenarios 96 --backend cpu --out {set}"));
        json(&set, &format!("export csv {set} --out {set}.csv"));
        assert!(
            desk.read(&format!("{set}.csv")) == desk.read(&format!("{}.csv", sets[0])),
            "{set}"
        );
    }
    let lacking = if cfg!(target_arch = "aarch64") { "avx2" } else { "neon" };
    for (set, cause) in [("sse9", "not an instruction set"), (lacking, "this processor has no")] {
        let output = with(set, "techniques");
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2));
        assert!(
            ["LOOPCAST_SIMD", cause, "scalar"].iter().all(|it| message.contains(it)),
            "{message}"
        );
    }
}

//! The schedulers against a plain reading of their rules, which walks every list at every event.

use std::cmp::Reverse;

use loopcast::jobs::{Job, Log, LogOptions, Mark, Policy, Schedule, Simulation, Source};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::Desk;

/// A job's submit time, run time and estimate, and its width.
type Record = ([f64; 3], u32);

/// Each policy's schedule of a log with these jobs.
fn schedules(
    records: &[Record],
    processors: u32,
    max_passes: Option<u64>,
) -> Vec<(Policy, Schedule)> {
    let line = |(id, ([submit_s, run_s, estimate_s], width)): (usize, &Record)| {
        format!(
            "{id} {submit_s} -1 {run_s} {width} -1 -1 -1 {estimate_s} -1 1{}\n",
            " -1".repeat(7)
        )
    };
    let (desk, mut options) = (Desk::new(), LogOptions::default());
    desk.write("jobs.swf", records.iter().enumerate().map(line).collect::<String>());
    options.decimal = Some(Mark::Point);
    let log = Log::read(desk.path("jobs.swf"), &options, &()).unwrap();
    let mut simulation = Simulation::new(Source::Log(log.into()));
    simulation.set("processors", processors).unwrap();
    if let Some(most) = max_passes {
        simulation.set("max_passes", most).unwrap();
    }
    let results = simulation.run(&()).unwrap();
    assert_eq!((results.jobs, results.rows().len()), (records.len(), 4));
    results.rows().iter().map(|row| (row.policy, row.schedule().unwrap())).collect()
}

fn plain(jobs: &[Job], processors: u32, policy: Policy, max_passes: Option<u64>) -> Vec<f64> {
    let (mut starts, mut passes) = (vec![f64::NAN; jobs.len()], vec![0; jobs.len()]);
    let mut now = -1.0;
    loop {
        let events =
            jobs.iter().zip(&starts).flat_map(|(job, start)| [job.submit_s, start + job.run_s]);
        let Some(next) = events.filter(|&time| time > now).reduce(f64::min) else { return starts };
        now = next;
        let is_waiting = |&job: &usize| starts[job].is_nan() && jobs[job].submit_s <= now;
        let mut queue: Vec<usize> = (0..jobs.len()).filter(is_waiting).collect();
        if policy == Policy::Ljf {
            queue.sort_by_key(|&job| Reverse(jobs[job].width));
        }
        let (mut passed, mut reserved): (Vec<usize>, Option<(f64, u32)>) = (Vec::new(), None);
        for job in queue {
            let running = (0..jobs.len()).filter(|&it| starts[it] + jobs[it].run_s > now);
            let running: Vec<(f64, u32)> =
                running.map(|it| (starts[it] + jobs[it].estimate_s, jobs[it].width)).collect();
            let free_by = |time: f64| {
                processors - running.iter().filter(|it| it.0 > time).map(|it| it.1).sum::<u32>()
            };
            let Job { width, estimate_s, .. } = jobs[job];
            let starts_now = width <= free_by(now)
                && match (policy, &mut reserved) {
                    (Policy::Fpfs, _) => passed.iter().all(|&it| Some(passes[it]) != max_passes),
                    (Policy::Easy, Some((shadow, _))) if now + estimate_s <= *shadow => true,
                    (Policy::Easy, Some((_, extra))) if width <= *extra => {
                        *extra -= width;
                        true
                    }
                    _ => passed.is_empty(),
                };
            if starts_now {
                starts[job] = now;
                passed.iter().for_each(|&it| passes[it] += 1);
                continue;
            }
            passed.push(job);
            reserved = reserved.or_else(|| {
                let enough = running.iter().map(|it| it.0).filter(|&time| free_by(time) >= width);
                enough.reduce(f64::min).map(|shadow| (shadow, free_by(shadow) - width))
            });
        }
    }
}

/// Small whole times make many ties. Large clusters give many widths, and so several tiers of trees.
fn workloads(most_jobs: usize) -> impl Strategy<Value = (Vec<Record>, u32)> {
    let sizes = (prop_oneof![1..12_u32, 12..2000_u32], 1..8_u32, 1..4_u32);
    sizes.prop_flat_map(move |(processors, gap, share)| {
        let job = (0..gap, 1..20_u32, 0..15_u32, 1..=processors.div_ceil(share));
        prop::collection::vec(job, 1..most_jobs).prop_map(move |drawn| {
            let mut submit_s = 0.0;
            let job = |(gap, run, slack, width): (u32, u32, u32, u32)| {
                submit_s += f64::from(gap);
                let estimate_s = f64::from(run + slack.saturating_sub(4));
                ([submit_s, run.into(), estimate_s], width)
            };
            (drawn.into_iter().map(job).collect(), processors)
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_start_is_the_plain_one((jobs, processors) in workloads(90), max_passes in prop::option::of(0..5_u64)) {
        for (policy, Schedule { jobs, starts_s: found, .. }) in schedules(&jobs, processors, max_passes) {
            prop_assert_eq!(found, plain(&jobs, processors, policy, max_passes), "{}", policy);
        }
    }

    #[test]
    fn no_job_starts_early_or_over_commits_the_cluster(
        (mut jobs, processors) in workloads(700),
        unit_s in 0.01..3.0,
        max_passes in prop::option::of(0..5_u64),
    ) {
        jobs.iter_mut().flat_map(|job| &mut job.0).for_each(|time_s| *time_s *= unit_s);
        for (policy, Schedule { jobs, starts_s: starts, .. }) in schedules(&jobs, processors, max_passes) {
            for (job, &now) in jobs.iter().zip(&starts) {
                let running = jobs.iter().zip(&starts).filter(|it| (*it.1..it.1 + it.0.run_s).contains(&now));
                prop_assert!(now >= job.submit_s, "{}", policy);
                prop_assert!(running.map(|it| it.0.width).sum::<u32>() <= processors, "{}", policy);
            }
        }
    }
}

#[test]
fn easy_is_the_plain_one_among_hundreds_of_widths() {
    let job =
        |at: u32| ([at / 4, 1 + at * 7 % 5, 5 + at * 11 % 13].map(f64::from), 1 + at * 131 % 307);
    let all = schedules(&Vec::from_iter((0..400).map(job)), 700, None);
    let (_, easy) = all.iter().find(|it| it.0 == Policy::Easy).unwrap();
    assert_eq!(easy.starts_s, plain(&easy.jobs, 700, Policy::Easy, None));
}

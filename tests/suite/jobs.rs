//! `loopcast jobs`, against cases worked by hand, real logs and queueing theory.

use std::io::Write;

use loopcast::jobs::{Log, LogOptions, Policy, Simulation, Source};
use loopcast::{ErrorKind, Observer};
use serde_json::{Value, json};

use crate::support::{Desk, assert_close, number, public, repository};

fn desk() -> Desk {
    Desk::with_files_of(&repository("tests/cases/jobs"))
}

pub fn text(desk: &Desk, name: &str) -> String {
    String::from_utf8(desk.read(name)).unwrap()
}

/// One column of a CSV file with no quotes.
pub fn column(table: &str, name: &str) -> Vec<String> {
    let at = table.lines().next().unwrap().split(',').position(|it| it == name).unwrap();
    table.lines().skip(1).map(|line| line.split(',').nth(at).unwrap().to_owned()).collect()
}

#[test]
fn every_start_of_the_tiny_log_is_the_one_worked_by_hand() {
    let desk = desk();
    for (flags, policy) in [
        ("fcfs", "FCFS"),
        ("fpfs", "FPFS"),
        ("ljf", "LJF"),
        ("easy", "EASY"),
        ("fpfs --max-passes 0", "FCFS"),
    ] {
        desk.run(&format!("jobs --log tiny.swf --policy {flags} --schedule s.csv --force"));
        let expected = column(&text(&desk, "tiny_starts.csv"), policy);
        assert_eq!(column(&text(&desk, "s.csv"), "start_s"), expected, "{flags}");
    }
}

#[test]
fn the_measures_follow_from_the_starts() {
    // The waits are 0, 9, 13, 12, 11, 10, 25 and 31, and the turnarounds 10, 14, 33, 27, 15, 13, 31 and 33.
    let found = desk().json("jobs --log tiny.swf --policy FCFS");
    let slowdowns = 1.0 + 1.4 + 33.0 / 20.0 + 27.0 / 15.0 + 1.5 + 1.3 + 3.1 + 3.3;
    for (name, expected) in [
        ("mean_wait", 13.875),
        ("median_wait", 11.0),
        ("p95_wait", 31.0),
        ("mean_turnaround", 22.0),
        ("median_turnaround", 15.0),
        ("mean_bounded_slowdown", slowdowns / 8.0),
        ("utilisation", 231.0 / (8.0 * 43.0)),
        ("makespan", 43.0),
    ] {
        assert_close(number(&found["results"][0][name]), expected, name);
    }
}

#[test]
fn percentiles_are_those_of_the_sorted_waits() {
    let desk = Desk::new();
    let flags = "--jobs 999 --runtime exponential:mean=1h --arrival 15min --processors 16";
    let found = desk.json(&format!("jobs {flags} --policy EASY --schedule s.csv"));
    let mut waits_s: Vec<f64> =
        column(&text(&desk, "s.csv"), "wait_s").iter().map(|it| it.parse().unwrap()).collect();
    waits_s.sort_by(f64::total_cmp);
    for (name, rank) in [("median", 500), ("p95", 950), ("p99", 990), ("max", 999)] {
        assert_eq!(found["results"][0][format!("{name}_wait")], waits_s[rank - 1], "{name}");
    }
}

#[test]
fn real_logs_give_the_recorded_results() {
    let Some(folder) = public("jobs") else { return };
    let desk = Desk::with_files_of(&folder);
    let cases: Value = serde_json::from_slice(&desk.read("expected.json")).unwrap();
    for (log, case) in cases.as_object().unwrap() {
        let found = desk.json(&format!("jobs --log {log} --processors {}", case["processors"]));
        let results = found["results"].as_array().unwrap();
        assert_eq!((&found["jobs"], results.len()), (&case["jobs"], 4), "{log}");
        assert!(results.is_sorted_by_key(|it| number(&it["mean_wait"])));
        for result in results {
            for (name, expected) in case[result["policy"].as_str().unwrap()].as_object().unwrap() {
                assert_eq!(number(&result[name]), number(expected), "{log}: {name} of {result}");
            }
        }
    }
}

#[test]
fn sacct_yields_its_jobs_and_counts_the_rest() {
    let desk = desk();
    let found = desk.json("jobs --log sacct.txt --processors 32 --policy FCFS --schedule s.csv");
    let (ours, theirs) = (text(&desk, "s.csv"), text(&desk, "sacct_jobs.csv"));
    assert_eq!(column(&ours, "job"), column(&theirs, "id"));
    for (our, their) in
        [("submit_s", "submit"), ("width", "width"), ("run_s", "run"), ("estimate_s", "estimate")]
    {
        assert_eq!(column(&ours, our), column(&theirs, their));
    }
    assert_eq!(
        found["skipped"],
        json!({"step": 10, "not_started": 2, "not_ended": 1, "no_run_time": 1})
    );
    let waits_s = 2.0 + 5103.0 + 3.0 + 96_488.0 + 1.0 + 23_589.0;
    assert_close(number(&found["recorded"]["mean_wait"]), waits_s / 8.0, "the recorded wait");
    assert_eq!(found["recorded"]["peak_processors"], 32);
}

#[test]
fn logs_read_the_same_however_they_were_saved() {
    let desk = desk();
    for (name, separator) in [("tiny.swf", ' '), ("sacct.txt", '|')] {
        let (clean, run) =
            (text(&desk, name), |log| desk.json(&format!("jobs --log {log} --processors 32")));
        let line = |line: &str| match separator {
            ' ' if line.starts_with(';') => format!("{line}\n"),
            ' ' => {
                line.split_whitespace().collect::<Vec<_>>().join(";").replace(";5;", ";5,0;") + "\n"
            }
            _ => line.replace('|', ";") + "\n",
        };
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        packed.write_all(clean.as_bytes()).unwrap();
        for saved in [
            format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
            format!("Jobs of March 2024\n\n{}", clean.replace('\n', "\n\n")).into_bytes(),
            clean.lines().map(line).collect::<String>().into_bytes(),
            packed.finish().unwrap(),
        ] {
            desk.write("saved", &saved);
            assert_eq!(run("saved"), run(name), "{}", String::from_utf8_lossy(&saved));
        }
    }
}

#[test]
fn one_processor_waits_as_queueing_theory_says() {
    // M/M/1 at a utilisation of ρ waits ρ / (1 − ρ) run times, and M/D/1 half of that.
    let flags = "jobs --jobs 1e5 --processors 1 --arrival exponential:mean=2min --policy FCFS --replications 8";
    for (more, expected_s) in [
        ("--runtime exponential:mean=1min", 60.0),
        ("--runtime 1min", 30.0),
        ("--runtime 1min --load 1.5", 90.0),
    ] {
        let found = &Desk::new().json(&format!("{flags} {more}"))["results"][0];
        let (wait_s, error_s) =
            (number(&found["mean_wait"]), number(&found["mean_wait_standard_error"]));
        assert!(
            (wait_s - expected_s).abs() < 4.0 * error_s && error_s < 0.02 * wait_s,
            "{more}: {found}"
        );
    }
}

#[test]
fn generated_jobs_depend_on_the_seed_and_not_on_the_threads() {
    let desk = Desk::new();
    let flags = "jobs --jobs 300 --runtime exponential:mean=1h --processors 20,40 --load 1,2 --replications 3";
    let run = |more: &str| desk.json(&format!("{flags} {more}"));
    assert_eq!(run("--threads 1 --schedule s.csv"), run("--threads 3"));
    assert_ne!(run("--seed 1"), run("--seed 2"));
    let mut widths: Vec<u32> =
        column(&text(&desk, "s.csv"), "width").iter().map(|it| it.parse().unwrap()).collect();
    widths.sort_unstable();
    widths.dedup();
    assert_eq!(widths, [1, 2, 4, 8, 16]);
}

#[test]
fn a_target_names_the_smallest_cluster_that_meets_it() {
    // Twelve jobs of 4 processors come at once, and the last waits for all the rounds before its own.
    let flags = "jobs --jobs 12 --min-width 4 --max-width 4 --runtime 1h --policy EASY --processors 4..40:2";
    for (limit, enough, too_small) in [
        ("2h", json!(16), json!(14)),
        ("11h", json!(4), json!(null)),
        ("0", json!(null), json!(40)),
    ] {
        let need = &Desk::new().json(&format!("{flags} --target max_wait={limit}"))["needs"][0];
        assert_eq!((&need["processors"], &need["too_small"]), (&enough, &too_small));
    }
    // Leaving out the widest job is no way to meet one.
    let (out, notes) = desk().run("jobs --log tiny.swf --processors 6..9 --target max_wait=1h");
    assert!(out.contains("needs 8 processors, as the widest job does"), "{out}");
    assert!(notes.contains("1 job(s) are wider than the cluster"), "{notes}");
}

#[test]
fn a_target_with_no_sizes_is_searched_for() {
    // In three rounds, 999 jobs of 4 processors take 333 × 4 at a time.
    let flags = "jobs --jobs 999 --min-width 4 --max-width 4 --runtime 1h --target";
    let (out, _) = Desk::new().run(&format!("{flags} max_wait=2h"));
    assert_eq!(out.matches("needs 1,332 processors; 1,331 are too few").count(), 4, "{out}");
    assert!(out.contains("max_wait (min)") && out.lines().count() < 20, "{out}");
    let (out, _) = Desk::new().run(&format!("{flags} mean_turnaround=59min"));
    assert_eq!(out.matches("No cluster keeps mean_turnaround within 59min").count(), 4, "{out}");

    let needs = |sizes: &str| {
        desk().json(&format!("jobs --log tiny.swf --target max_wait=0 {sizes}"))["needs"].clone()
    };
    assert_eq!(needs(""), needs("--processors 1..60"));
}

#[test]
fn a_size_that_meets_a_target_by_luck_is_not_the_answer() {
    // On 4 processors the second job finds no room and the third passes it. On 5 it takes the third's.
    let job = |(at, (width, run_s)): (usize, (u32, u32))| {
        format!("{at} 0 -1 {run_s} {width}{}\n", " -1".repeat(13))
    };
    let jobs = [(2, 10), (3, 100), (2, 1), (2, 1), (2, 1), (2, 1)];
    let desk = Desk::new();
    desk.write("log.swf", jobs.into_iter().enumerate().map(job).collect::<String>());
    let flags = "--policy FPFS --target mean_wait=3s --processors 3..13";
    let need = &desk.json(&format!("jobs --log log.swf {flags}"))["needs"][0];
    assert_eq!([&need["met_by_luck"], &need["too_small"], &need["processors"]], [4, 6, 7]);
}

#[test]
fn sacct_may_have_nodes_and_eligible_times_instead() {
    let desk = desk();
    let other = text(&desk, "sacct.txt").replace("Submit", "Eligible").replace("NCPUS", "NNodes");
    desk.write("other.txt", other);
    let run = |log: &str| desk.run(&format!("jobs --log {log} --processors 32"));
    let (out, notes) = run("other.txt");
    assert_eq!(out.replace("other.txt", "sacct.txt"), run("sacct.txt").0);
    assert!(notes.contains("a whole node") && notes.contains("become eligible"), "{notes}");
}

#[test]
fn names_stay_text_in_the_schedule_and_the_report() {
    let desk = desk();
    let log = if cfg!(windows) { "a&b.txt" } else { "<b>a&b.txt" };
    desk.write(log, text(&desk, "sacct.txt").replace("\n12|", "\n=1+1|"));
    desk.run(&format!("jobs --log {log} --processors 32 --schedule s.csv --report r.html"));
    assert_eq!(column(&text(&desk, "s.csv"), "job")[1], "'=1+1");
    let page = text(&desk, "r.html");
    assert_eq!(page.matches("<svg").count(), 12);
    assert!(page.contains("a&#38;b.txt") && !page.contains("<b>"));
    assert!(!page.contains("NaN") && !page.contains("http"));
}

#[test]
fn bad_input_is_named_and_nothing_is_written() {
    let desk = desk();
    let (swf, sacct) = (text(&desk, "tiny.swf"), text(&desk, "sacct.txt"));
    desk.write("short.swf", swf.replace("3  2 -1 20 3", "3  2 -1 20"));
    desk.write("word.swf", swf.replace("3  2 -1 20 3", "3  2 -1 2O 3"));
    desk.write("date.txt", sacct.replace("2024-02-28T22:05:00", "28/02/24 22:05"));
    desk.write("few.txt", "JobID|State\n1|COMPLETED\n");
    desk.write("ids.txt", "JobID,Submit,Elapsed,NCPUS\n123.0,2024-06-01T10:00:00,10:00,4\n");
    desk.write("empty.swf", "");
    desk.write("design.csv", "processors,load\n8,1\n8,fast\n");
    for (flags, words) in [
        ("--log short.swf", &["short.swf", "line 7", "17 fields"][..]),
        ("--log word.swf", &["word.swf", "line 7", "run time", "2O"]),
        ("--log date.txt --processors 32", &["date.txt", "line 6", "SLURM_TIME_FORMAT"]),
        ("--log few.txt --processors 32", &["lacks Submit, Elapsed, NCPUS", "--format="]),
        ("--log ids.txt --processors 4", &["ids.txt", "JobID", "remove the `.0`"]),
        ("--log empty.swf --processors 4", &["empty.swf", "no jobs"]),
        ("--log sacct.txt", &["--processors", "up to 32"]),
        ("--log sacct.txt --processors 1", &["wider than the cluster", "--processors 2"]),
        ("--jobs 9 --runtime 1h --processors 8 --max-width 16", &["wider than the cluster"]),
        ("--jobs 1e12 --runtime 1h --processors 8", &["--jobs", "20000000"]),
        ("--jobs 1e7 --runtime 1h --processors 8..900", &["past the limits"]),
        ("--log tiny.swf --runtime 1h", &["--runtime", "its own times"]),
        ("--log tiny.swf --design design.csv", &["design.csv", "line 3", "fast"]),
        ("--jobs 9 --runtime 1h --target p95_wait=1h", &["--max-width"]),
        ("--log tiny.swf --target wait=1h", &["p95_wait"]),
        ("--log tiny.swf --backend gpu", &["CPU"]),
    ] {
        desk.refuses(&format!("jobs {flags} --out o.csv"), words);
        assert!(!desk.path("o.csv").exists());
    }
}

fn tiny() -> Simulation {
    let log = Log::read(repository("tests/cases/jobs/tiny.swf"), &LogOptions::default(), &());
    Simulation::new(Source::Log(log.unwrap().into()))
}

#[test]
fn a_program_gets_the_starts_worked_by_hand_and_what_the_command_prints() {
    let (desk, mut simulation) = (desk(), tiny());
    let results = simulation.run(&()).unwrap();
    assert_eq!(results.rows().len(), 4);
    for row in results.rows() {
        let starts = row.schedule().unwrap().starts_s.into_iter().map(|it| it.to_string());
        let expected = column(&text(&desk, "tiny_starts.csv"), &row.policy.to_string());
        assert_eq!(Vec::from_iter(starts), expected);
    }
    let fcfs = results.rows().iter().find(|row| row.policy == Policy::Fcfs).unwrap();
    assert_eq!(fcfs.measures.get("mean_wait"), Ok(13.875));

    simulation.set("load", "1,1.5").unwrap();
    simulation.target = Some("max_wait=5s".parse().unwrap());
    let results = simulation.run(&()).unwrap();
    let printed = desk.json("jobs --log tiny.swf --load 1,1.5 --target max_wait=5s --out o.csv");
    assert_eq!(json!(results), printed);
    assert_eq!(results.to_csv(), desk.read("o.csv"));
}

#[test]
fn a_program_gets_errors_with_a_kind_and_a_place() {
    let desk = desk();
    let read = |name| Log::read(desk.path(name), &LogOptions::default(), &()).unwrap_err();
    assert_eq!(read("absent.swf").kind(), ErrorKind::Unreadable);
    desk.write("word.swf", text(&desk, "tiny.swf").replace("3  2 -1 20 3", "3  2 -1 2O 3"));
    let error = read("word.swf");
    assert_eq!((error.file(), error.line()), (Some(&*desk.path("word.swf")), Some(7)));

    let with = |key, value| tiny().set(key, value).and_then(|it| it.run(&())).unwrap_err();
    let error = with("max_passes", "many");
    assert_eq!((error.kind(), error.setting()), (ErrorKind::Invalid, Some("max_passes")));
    assert!(!error.to_string().contains("--"), "{error}");
    assert!(with("procesors", "8").to_string().contains("not a key"));

    let mut simulation = tiny();
    simulation.set("processors", "8..9000").unwrap().set("load", "1,2").unwrap();
    assert_eq!(simulation.run(&()).unwrap_err().kind(), ErrorKind::PastLimit);

    desk.write("design.csv", "processors,load\n8,1\n8,fast\n");
    let mut simulation = tiny();
    simulation.design = Some(desk.path("design.csv"));
    assert_eq!(simulation.run(&()).unwrap_err().line(), Some(3));
}

/// Stops the work once a step is done.
pub struct Impatient;

impl Observer for Impatient {
    fn should_stop(&self) -> bool {
        true
    }
}

#[test]
fn an_observer_can_stop_a_simulation() {
    assert_eq!(tiny().run(&Impatient).unwrap_err().kind(), ErrorKind::Interrupted);
}

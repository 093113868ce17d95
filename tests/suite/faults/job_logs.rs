//! Job logs as Slurm and the Parallel Workloads Archive really write them.

use serde_json::Value;

use super::case;
use crate::support::{Desk, number};

const FCFS: &str = "jobs --log log.txt --processors 4 --policy FCFS";

fn measure(answer: &Value, name: &str) -> f64 {
    number(&answer["results"][0][name])
}

#[track_caller]
fn assert_two_jobs_wait_five_minutes(desk: &Desk) {
    let (answer, log) = (desk.json(FCFS), String::from_utf8(desk.read("log.txt")).unwrap());
    assert_eq!((&answer["jobs"], measure(&answer, "mean_wait")), (&2.into(), 300.0), "{log}");
}

#[test]
fn offsets_from_utc_count() {
    let desk = case("utc-offset-dropped");
    assert_two_jobs_wait_five_minutes(&desk);
    assert_eq!(measure(&desk.json(FCFS), "makespan"), 2400.0);
    desk.write("log.txt", "JobID|Submit|Elapsed|NCPUS\n1|2024-10-27T02:50:00Z|10:00|4\n2|2024-10-27T02:50:00|10:00|4\n");
    desk.refuses(FCFS, &["line 3", "offset"]);
}

#[test]
fn the_recorded_peak_allows_for_clock_changes_and_suspension() {
    let (desk, command) = (case("local-clock-change"), "jobs --log dst.txt --processors 64");
    assert_eq!(desk.json(command)["recorded"]["peak_processors"], 64);
    desk.says(command, &["SLURM_TIME_FORMAT=%s", "-D"]);
    case("suspended-peak").says(FCFS, &["upper bound"]);
}

#[test]
fn a_job_from_long_before_the_rest_is_named_and_can_be_left_out() {
    let (desk, command) = (case("early-submission"), "jobs --log log.txt --processors 64");
    desk.says(command, &["(4000)", "--from 2024-03-04T08:05:09"]);
    for from in ["2024-03-04T08:05:09", "2024-03-01"] {
        let answer = desk.json(&format!("{command} --from {from}"));
        // The last job comes at 09:47:25, and runs for 4:37:01.
        assert_eq!((&answer["jobs"], measure(&answer, "makespan")), (&4.into(), 22_757.0));
    }
    desk.refuses(
        &format!("{command} --from 2024-03-01T00:00Z"),
        &["--from", "2024-01-20T08:00:00"],
    );
}

#[test]
fn the_parts_of_a_preempted_job_are_one_job() {
    let desk = case("swf-parts");
    let text = String::from_utf8(desk.read("part.swf")).unwrap();
    let parts: Vec<&str> = text.lines().filter(|line| !line.contains(" 200 ")).collect();
    desk.write("only-parts.swf", parts.join("\n"));
    for log in ["part.swf", "only-parts.swf"] {
        let answer = desk.json(&format!("jobs --log {log}"));
        assert_eq!((&answer["jobs"], measure(&answer, "makespan")), (&1.into(), 200.0));
    }
}

#[test]
fn unknown_limits_are_counted() {
    let desk = Desk::new();
    let job = |id, limit| format!("{id}|2024-06-01T10:00:00|10:00|{limit}|4\n");
    desk.write(
        "log.txt",
        format!("JobID|Submit|Elapsed|Timelimit|NCPUS\n{}{}", job(1, "UNLIMITED"), job(2, "20:00")),
    );
    desk.says(
        "jobs --log log.txt --processors 4 --policy EASY",
        &["1 of 2 jobs", "run times exactly"],
    );
}

#[test]
fn free_text_alignment_and_delimiters_are_read() {
    assert_two_jobs_wait_five_minutes(&case("sacct-free-text"));
    let desk = case("sacct-aligned");
    assert_two_jobs_wait_five_minutes(&desk);
    let aligned = String::from_utf8(desk.read("log.txt")).unwrap();
    desk.write("log.txt", aligned.replacen("  00:10:00", "100-00:10+", 1));
    desk.refuses(FCFS, &["line 3", "Elapsed", "cut"]);

    for text in [
        "JobID|JobName|Submit|Elapsed|NCPUS\n1|\"a|T|10:00|4\n2|b\nc|d|T|10:00|4\n",
        "JobID|Submit|Elapsed|NCPUS|SubmitLine\n1|T|10:00|4|sbatch --wrap 'a | b\n\nc | d'\n2|T|10:00|4|sbatch x\n",
        "JobName|JobID|Submit|Elapsed|NCPUS|Comment|\na|b|1|T|10:00|4|c|d|\n#e|2|T|10:00|4||\n",
        "JobID^~^Submit^~^Elapsed^~^NCPUS\n1^~^T^~^10:00^~^4\n2^~^T^~^10:00^~^4\n",
        "JobID,JobName,Submit,Elapsed,NCPUS\n1,a,b,T,10:00,4\n2,c,T,10:00,4\n",
    ] {
        desk.write("log.txt", text.replace('T', "2024-06-01T10:00:00"));
        assert_two_jobs_wait_five_minutes(&desk);
    }
    desk.write(
        "log.txt",
        "JobID|Submit|Elapsed|JobName|NCPUS|Comment\n1|2024-06-01T10:00:00|10:00|a|2|4|b\n",
    );
    desk.refuses(FCFS, &["line 2", "unclear"]);
    case("sacct-taken-for-swf").refuses(FCFS, &["sacct output with no header"]);
}

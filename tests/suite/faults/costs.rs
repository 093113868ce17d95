//! Cost files, and the one way of reading values that all readers share.

use super::{SIMULATE, assert_takes, case};
use crate::support::{Desk, assert_close, number};

#[test]
fn an_id_or_a_counter_is_never_taken_for_the_costs() {
    let desk = case("id-column-as-cost");
    assert_takes(&desk, "--costs trace.txt --cost-unit s --workers 1", 260.0);
    desk.says(&format!("{SIMULATE} --costs trace.txt --workers 1"), &["column \"realtime\""]);
    for text in [
        "taskId,name\n17,a\n4,b\n",
        "n,name\n1,a\n2,b\n3,c\n",
        "name,position\na,5\nb,6\nc,7\n",
        "0\tfast\n1\tslow\n",
        "job_id\n4101\n4107\n",
    ] {
        desk.write("ids", text);
        desk.refuses("simulate --costs ids --cost-unit s --workers 1", &["ids", "--column"]);
    }
    for text in ["1\n2\n3\n", "name,cost\na,1\nb,2\nc,3\n", "id,runtime_s\n7,4\n9,2\n"] {
        desk.write("rising", text);
        assert_takes(&desk, "--costs rising --cost-unit s --workers 1", 6.0);
    }
    desk.write("steps", "step,index,note\n0,1,a\n0,2,b\n");
    desk.refuses("adapt --step-costs steps --cost-unit s --workers 1", &["ids", "--column"]);
}

#[test]
fn several_calls_of_a_loop_are_not_joined_in_silence() {
    let desk = case("steps-as-one-loop");
    let words = ["3 calls of a loop of 2 tasks", "--step-costs"];
    desk.says(&format!("{SIMULATE} --costs steps.csv --column time_s --workers 2"), &words);
    desk.write("again.csv", "i,time_s\n0,1\n1,3\n0,1\n1,3\n0,1\n1,3\n");
    desk.says("select --costs again.csv --workers 2", &words);
    desk.write("once.csv", "step,task,time_s\n0,0,1\n0,1,3\n0,2,1\n");
    assert!(!desk.run(&format!("{SIMULATE} --costs once.csv --workers 2")).1.contains("calls"));
}

#[test]
fn a_descheduled_task_is_warned_of_and_further_recordings_remove_it() {
    let desk = case("preempted-recording");
    desk.says("simulate --costs once.csv --workers 2", &["one task decides", "Task 18"]);
    desk.says("select --costs once.csv --workers 2", &["one task decides"]);
    let both = desk.run("simulate --costs once.csv --costs least-of-five.csv --workers 2").0;
    assert!(!both.contains("one task decides"), "{both}");

    desk.write("a", "time_s\n1\n9\n3\n");
    desk.write("b", "time_ms\n5000\n2000\n4000\n");
    assert_takes(&desk, "--costs a --costs b --workers 1", 6.0);
    desk.write("both.toml", "costs = [\"a\", \"b\"]\nworkers = 1\n");
    assert_takes(&desk, "--scenario both.toml", 6.0);
    desk.refuses("simulate --costs a --costs once.csv --workers 1", &["once.csv", "24 tasks"]);
}

#[test]
fn a_cost_that_the_running_sum_loses_is_named() {
    case("tiny-after-huge").says(
        "simulate --costs ab.txt --cost-unit flop --workers 2 --availability-file ab.csv --technique STATIC",
        &["task 1", "lost in the running sum"],
    );
}

#[test]
fn a_lone_zero_may_be_the_header_of_pandas() {
    let desk = Desk::new();
    desk.write("c", "0\n1.5\n2.5\n");
    desk.says(&format!("{SIMULATE} --costs c --cost-unit s --workers 1"), &["may be the header"]);
}

#[test]
fn ordinary_cost_files_are_read() {
    assert_takes(
        &case("cost-with-units"),
        "--costs trace.txt --column realtime --workers 1",
        74.75,
    );
    assert_takes(&case("named-timings"), "--costs .test_durations --cost-unit s --workers 1", 3.75);
    let desk = case("start-end-columns");
    assert_takes(&desk, "--costs .ninja_log --workers 1", 1.0);
    for (text, flags) in [
        ("250ms\n1m 2s\n0:00:12.5\n", ""),
        ("runtime\n0.25 s\n62 s\n12500 ms\n", "--column runtime"),
        ("0,25 s\n62 s\n12,5 s\n", "--decimal comma"),
        ("time,unit\n250,ms\n74.5,s\n", ""),
        ("{\"a\": \"250ms\", \"b\": \"1m14.5s\"}", ""),
        ("\"x\"\n\"1\" 0.25\n\"2\" 74.5\n", "--cost-unit s --column x"),
        ("\"task name\" \"time_s\"\n\"a\" \"the first\" 0.25\n\"b\" \"more\" 74.5\n", ""),
        (
            "# ninja log v6\n0\t9\t1\ta\tf\n0\t250\t2\ta\tf\n5\t74505\t2\tb\te\n5\t74505\t2\tc\te\n",
            "",
        ),
        (
            "start_ns,end_ns\n1700000000000000001,1700000074750000001\n",
            "--column end_ns --minus start_ns",
        ),
        (
            "job,start,end\na,2024-10-27T02:59:00+02:00,2024-10-27 02:00:14.75+01:00\n",
            "--column end --minus start",
        ),
    ] {
        desk.write("c", text);
        assert_takes(&desk, &format!("--costs c --workers 1 {flags}"), 74.75);
    }
    for (text, flags, words) in [
        ("name,start,end\na,0,4\nb,4,9\n", "", &["--column \"end\" --minus \"start\""][..]),
        ("name,timestamp\na,1700000000\n", "--cost-unit s", &["points in time", "--minus"]),
        ("start_s,end_s\n5,4\n", "--column end_s --minus start_s", &["line 2", "before"]),
        ("time\n2ms\n7\n", "", &["line 3", "no unit"]),
        ("time\n2ms\n7Mf\n", "", &["line 3", "flop"]),
    ] {
        desk.write("c", text);
        desk.refuses(&format!("simulate --costs c --workers 1 {flags}"), words);
    }
}

/// Each is 3,723.5 s.
const DURATIONS: [&str; 8] = [
    "3723.5s",
    "3723,5 s",
    "1h 2m 3.5s",
    "1:02:03.5",
    "0-01:02:03,5",
    "0 days 01:02:03.5",
    "PT1H2M3.5S",
    "3 723 500 ms",
];

#[test]
fn what_one_reader_accepts_all_do() {
    let desk = Desk::new();
    for time in DURATIONS {
        desk.write("costs", format!("name;time\na;{time}\n"));
        assert_takes(&desk, "--costs costs --workers 1", 3723.5);

        desk.write("steps", format!("step;time\n0;{time}\n"));
        let stepped = desk.json("adapt --step-costs steps --workers 1 --overhead 0 --technique SS");
        assert_close(number(&stepped["fixed"][0]["total"]), 3723.5, time);

        desk.write("load", format!("time;worker;value\n0;0;0\n{time};0;1\n"));
        assert_takes(&desk, "--tasks 1 --cost 1s --workers 1 --availability-file load", 3724.5);

        desk.write("log", format!("JobID|Submit|Elapsed|NCPUS\n1|2024-01-01 10:00:00|{time}|1\n"));
        let jobs = desk.json("jobs --log log --processors 1 --policy FCFS");
        assert_close(number(&jobs["results"][0]["makespan"]), 3723.5, time);

        desk.write("runs", format!("x;y\n-1;1s\n0;{time}\n1;1s\n"));
        let fit = desk.json("rsm fit runs --response y --factor x");
        assert_close(number(&fit["coded"]["intercept"]), 3723.5, time);
    }
    let (start, end) = ("2024-10-27T02:50:00+0200", "2024-10-27 02:20:00+01:00");
    desk.write("load", format!("time,worker,value\n{start},0,0\n{end},0,1\n"));
    assert_takes(&desk, "--tasks 1 --cost 1s --workers 1 --availability-file load", 1801.0);
    desk.write("runs", format!("day,y\n{start},0\n{end},3600\n"));
    let fit = desk.json("rsm fit runs --response y --factor day --order linear");
    assert_close(number(&fit["actual"]["A"]), 2.0, "a date as a factor");
}

#[test]
fn every_count_takes_the_same_spellings() {
    let desk = Desk::new();
    let flags = "--tasks 8 --cost exponential:mean=1ms --workers 2 --threads 2^1 --seed 1e1";
    let answer = desk.json(&format!("simulate {flags} --samples 1e3 --technique SS,2^1"));
    assert_eq!(
        (&answer["samples"], &answer["results"][0]["technique"]),
        (&1000.into(), &"SS,2".into())
    );
    assert_eq!(desk.json("rsm design --factor x=0..1 --runs 1e1")["runs"], 10);
    assert_eq!(
        desk.json("jobs --jobs 4 --runtime exponential:mean=1 --processors 2 --replications 2^2")["replications"],
        4
    );
    desk.refuses(&format!("simulate {flags} --samples 0"), &["--samples", "1 to"]);
}

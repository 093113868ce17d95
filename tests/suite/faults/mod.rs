//! Inputs that are easy to get wrong, from `tests/cases/faults`, and others of their kinds.

mod costs;
mod growth;
mod job_logs;
#[cfg(unix)]
mod lost_work;
mod output;
mod platforms;
mod surfaces;
mod training_loops;

use crate::support::{Desk, assert_close, number, repository};

const SIMULATE: &str = "simulate --overhead 0 --technique SS";

fn case(name: &str) -> Desk {
    Desk::with_files_of(&repository("tests/cases/faults").join(name))
}

#[track_caller]
fn assert_takes(desk: &Desk, flags: &str, seconds: f64) {
    let answer = desk.json(&format!("{SIMULATE} {flags}"));
    assert_close(number(&answer["results"][0]["t_par"]), seconds, flags);
}

//! `loopcast tune`

use std::fs::File;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use clap::Args;
use serde_json::json;

use super::options::{Common, count_in};
use super::record::{ProgramWords, summary};
use super::{print, signals};
use crate::disk::stored;
use crate::error::{Error, Result};
use crate::files::output::claim;
use crate::openmp::tune::{Change, Tuned, Tuner, most_runs};
use crate::report::openmp as report;

/// Find a faster schedule for each loop of an OpenMP program, and measure the gain
#[derive(Args)]
#[command(after_help = "Examples:
  loopcast tune --out plan.json -- ./program input.dat
  loopcast run --plan plan.json -- ./program input.dat")]
pub(super) struct Tune {
    /// Where to write the plan
    #[arg(long, value_name = "PLAN", default_value = "loopcast-plan.json")]
    out: PathBuf,
    /// Where to write the page with each loop's profile and timeline [default: the plan's name with .html]
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Where the program's output goes [default: the plan's name with .log]
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// Replace those files if they are already there
    #[arg(long)]
    force: bool,
    /// How often to time the plan beside the program as it is
    #[arg(long, value_name = "K", default_value_t = 5, value_parser = count_in::<u32>(2..=10_000))]
    pairs: u32,
    #[command(flatten)]
    program: ProgramWords,
}

/// Each run reads a file on standard input from its start. A pipe could be read only once.
fn input() -> Option<File> {
    let path = Path::new("/dev/stdin");
    path.is_file().then(|| File::open(path).ok()).flatten()
}

impl Tune {
    pub fn run(self, common: &Common) -> Result<()> {
        let program = &self.program.program()?;
        let page_at = self.report.unwrap_or_else(|| self.out.with_extension("html"));
        let log_at = self.log.unwrap_or_else(|| self.out.with_extension("log"));
        let paths = [&self.out, &page_at, &log_at].map(|it| Some(it.clone()));
        let [plan_out, page_out, log_out] =
            claim(paths.each_ref(), self.force)?.map(|it| it.expect("each has a path"));
        let is_piped = input().is_none() && !std::io::stdin().is_terminal();
        let on_input = if is_piped { ", with no input; to give it some, use < FILE" } else { "" };
        print::notes(&[format!(
            "the program will run at most {} times{on_input}",
            most_runs(self.pairs)
        )]);

        let tuned = signals::deferred(|| {
            let (log, observer) = (&log_out.create(None)?, &print::progress());
            let input = &|| input().map_or_else(Stdio::null, Stdio::from);
            let tuned = Tuner { program, input, log, observer, runs: 0 }.tune(self.pairs);
            log_out.commit()?;
            let with_log = |why: Error| {
                Error::new(why.kind(), format!("{why}. Its output is in {}", log_at.display()))
            };
            tuned.map_err(with_log)
        })?;
        plan_out.commit_file(&stored::to_json(&tuned.plan))?;
        page_out.commit_file(&report::tuned(&tuned, true).html())?;

        let Tuned { recording, changes, speedup, dropped, pairs_s, runs, .. } = &tuned;
        let change = |it: &Change| json!({"id": recording.loops[it.at].id, "clause": it.clause, "before_s": it.own_s, "after_s": it.seconds});
        let changes = Vec::from_iter(changes.iter().map(change));
        let further =
            json!({"changes": changes, "dropped": dropped, "pairs_s": pairs_s, "runs": runs});
        print::result(common, print::merged([summary(recording), json!(speedup), further]), || {
            let text = report::tuned(&tuned, false).text();
            format!(
                "{text}Plan: {}\nPictures: {}\nThe program's output: {}",
                self.out.display(),
                page_at.display(),
                log_at.display()
            )
        })
    }
}

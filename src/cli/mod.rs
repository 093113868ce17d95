//! The command line: a file for each subcommand. Only this module prints.

mod adapt;
mod bench;
mod dataset;
mod devices;
mod evaluate;
mod export;
mod flags;
mod invocation;
mod jobs;
mod manual;
mod options;
mod pipeline;
mod print;
mod record;
mod rsm;
mod run;
mod scenario;
mod select;
mod signals;
mod simulate;
mod slurm;
mod sweep;
mod techniques;
mod train;
mod tune;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::options::Common;
use crate::error::{Error, Result};
use crate::simd::InstructionSet;

/// How should this parallel loop be scheduled, and how much disturbance will that choice survive?
#[derive(Parser)]
#[command(
    name = "loopcast",
    version,
    after_help = "Examples:
  loopcast simulate --costs times.csv --workers 64
  loopcast tune -- ./program
  loopcast pipeline --out out"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    Simulate(simulate::Simulate),
    Select(select::Select),
    Tune(tune::Tune),
    Record(record::Record),
    Run(run::Run),
    Pipeline(pipeline::Pipeline),
    Sweep(sweep::SweepCommand),
    #[command(subcommand)]
    Dataset(dataset::DatasetCommand),
    Train(train::Train),
    Evaluate(evaluate::Evaluate),
    #[command(subcommand)]
    Export(export::Export),
    Adapt(Box<adapt::Adapt>),
    Techniques(techniques::Techniques),
    Jobs(Box<jobs::Jobs>),
    #[command(subcommand)]
    Rsm(Box<rsm::Rsm>),
    Devices(devices::Devices),
    Bench(bench::Bench),
    Completions(manual::Completions),
    Man(manual::Manual),
}

impl Cli {
    fn run(self) -> Result<()> {
        let common = &self.common;
        InstructionSet::chosen()?;
        // If the program that calls this has used rayon's pool, that stays as it is. Engines have their own.
        let started = rayon::ThreadPoolBuilder::new().num_threads(common.threads()).build_global();
        if let Some(cause) = started.as_ref().err().and_then(std::error::Error::source) {
            return Err(Error::failure(format!("cannot start threads: {cause}")));
        }
        match self.command {
            Command::Simulate(command) => command.run(common),
            Command::Select(command) => command.run(common),
            Command::Tune(command) => command.run(common),
            Command::Record(command) => command.run(common),
            Command::Run(command) => command.run(),
            Command::Pipeline(command) => command.run(common),
            Command::Sweep(command) => command.run(common),
            Command::Dataset(command) => command.run(common),
            Command::Train(command) => command.run(common),
            Command::Evaluate(command) => command.run(common),
            Command::Export(command) => command.run(common),
            Command::Adapt(command) => command.run(common),
            Command::Techniques(command) => command.run(common),
            Command::Bench(command) => command.run(common),
            Command::Jobs(command) => command.run(common),
            Command::Rsm(command) => command.run(common),
            Command::Devices(command) => command.run(common),
            Command::Completions(command) => command.run(Cli::command(), common),
            Command::Man(command) => command.run(Cli::command(), common),
        }
    }
}

/// The whole `loopcast` command, on this process's arguments. A program that calls it after
/// [`Technique::define`](crate::Technique::define) is a `loopcast` that knows those techniques too.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     loopcast::Technique::define("HALVES", |_| |request| request.tasks_left / 2).unwrap();
///     loopcast::command()
/// }
/// ```
pub fn command() -> ExitCode {
    command_with(std::env::args_os()).into()
}

/// The same on other words, of which the first is the command's name. It returns the exit code, unless it
/// ends the process itself. The others must end this process's own command line, since `run --adapt` and
/// Slurm scripts start that again.
pub fn command_with(words: impl IntoIterator<Item = OsString>) -> u8 {
    flags::learn_from(Cli::command);
    crate::files::output::STAGE_REGISTRY.get_or_init(|| signals::stages);
    let words = Vec::from_iter(words);
    invocation::ARGUMENTS.get_or_init(|| words.iter().skip(1).cloned().collect());
    match Cli::parse_from(words).run() {
        Ok(()) => 0,
        Err(error) => {
            print::note(&format!("error: {error}"));
            if error.is_bad_input() { 2 } else { 1 }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(command: &clap::Command, name: &str) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let whole = help.replace("\\\n", " ");
        let examples: Vec<&str> = whole.lines().filter(|it| it.trim().starts_with(name)).collect();
        assert!(!examples.is_empty(), "{name} has no example");
        for example in examples {
            let words = shlex::split(example).unwrap();
            let words = words.into_iter().take_while(|word| word != ">" && word != "|");
            Cli::command()
                .try_get_matches_from(words)
                .unwrap_or_else(|it| panic!("{example}: {it}"));
        }
        for flag in command.get_arguments() {
            assert!(flag.get_help().is_some(), "{name} does not explain {}", flag.get_id());
        }
        command.get_subcommands().for_each(|it| check(it, &format!("{name} {}", it.get_name())));
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        Cli::command().debug_assert();
        check(&Cli::command(), "loopcast");
    }
}

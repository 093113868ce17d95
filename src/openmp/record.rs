//! Runs a program once, and lists its loops.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::Path;
use std::process::Stdio;

use super::binary::{Location, Symbols};
use super::channel::{Channels, STATIC_LOOP, runtime_at};
use super::forecast::{self, Overheads};
use super::launch::{Ended, Program, folder_for_channels};
use super::layout::{Kind, MOST_SITES, Schedule, flag};
use super::plan::Plan;
use super::recording::{FORMAT, Loop, Recording};
use super::tally::{Tallies, Tally};
use crate::error::{Error, Result};
use crate::observer::Observer;
use crate::study::advice::WORTHWHILE;
use crate::technique::openmp::Runtime;

/// Code after a barrier that takes less than this in each call holds no loop of interest.
const LEAST_STRETCH_S: f64 = 2e-6;
/// For a runtime that cannot be timed. They are `simulate`'s defaults.
const USUAL_OVERHEADS: Overheads = Overheads { overhead_s: 1e-7, chunk_overhead_s: 0.0 };

pub(crate) fn no_openmp() -> Error {
    Error::input(
        "the program started no OpenMP region; compile it with -fopenmp, link the runtime as a shared \
         library, and start it in a way that keeps LD_PRELOAD",
    )
}

/// A recording, and what `tune` needs besides.
pub(crate) struct Recorded {
    pub recording: Recording,
    pub ended: Ended,
    /// In the order of the recording's loops.
    pub(super) options: Vec<Options>,
}

/// The schedules that are simulated to beat a loop's own, the best first.
pub(super) struct Options {
    pub better: Vec<Schedule>,
    pub is_alone: bool,
    pub is_monotonic: bool,
}

/// Times the program's loops under a plan, which may be empty.
pub(super) fn tally(
    program: &Program,
    plan: &str,
    (input, log): (Stdio, &File),
    observer: &dyn Observer,
) -> Result<(Tallies, Ended)> {
    let folder = folder_for_channels()?;
    let (mut channels, mut tallies) = (Channels::new(folder.path()), Tallies::default());
    let mut poll = |is_over| {
        channels.poll(is_over, |channel, classes, is_last| tallies.read(channel, classes, is_last))
    };
    let mut command = program.preloaded(plan, Some(folder.path()));
    command.stdin(input);
    let ended = program.run(command, log, observer, || poll(false))?;
    poll(true);
    Ok((tallies, ended))
}

pub(crate) fn record(
    program: &Program,
    plan: Option<&Plan>,
    streams: (Stdio, &File),
    observer: &dyn Observer,
) -> Result<Recorded> {
    let plan = plan.map(|it| it.variable(program, observer)).transpose()?.unwrap_or_default();
    let (tallies, ended) = tally(program, &plan, streams, observer)?;
    if tallies.lacks_sites {
        observer.warn(&format!("only a process's first {MOST_SITES} loops and regions are listed"));
    }
    let (mut measured, mut loops) = (BTreeMap::new(), Vec::new());
    for (tally, location) in locate(&tallies) {
        let (runtime, threads) =
            (&tally.site.runtime, tally.typical().map(|it| it.timeline.threads));
        let measure = |threads| {
            *measured.entry((runtime, threads)).or_insert_with(|| {
                let overheads = program.overheads(runtime, threads);
                if overheads.is_none() {
                    observer.warn(&format!(
                        "cannot time {}, so a chunk is taken to cost 100 ns",
                        runtime.display()
                    ));
                }
                overheads
            })
        };
        let overheads = threads.filter(|_| tally.site.has(flag::STEERABLE)).and_then(measure);
        loops.push(describe(tally, location, overheads)?);
    }
    let key = |it: &Loop| (it.recoverable_s.unwrap_or(0.0), it.seconds.unwrap_or(0.0));
    loops.sort_by(|a, b| key(&b.0).partial_cmp(&key(&a.0)).unwrap_or(std::cmp::Ordering::Equal));
    let (loops, options) = loops.into_iter().unzip();
    let command = program.words.iter().map(|it| it.to_string_lossy().into_owned()).collect();
    let (format, seconds, exit_code) = (FORMAT.version(), ended.seconds, ended.status.code());
    Ok(Recorded {
        recording: Recording { format, command, seconds, exit_code, loops },
        ended,
        options,
    })
}

/// The sites that are loops, or may hold static ones.
fn locate(tallies: &Tallies) -> Vec<(&Tally, Location)> {
    let is_of_interest = |it: &&Tally| {
        let is_short = it.seconds.is_none_or(|seconds| seconds < LEAST_STRETCH_S * it.calls as f64);
        !(it.site.has(flag::LEADS_TO_LOOP) || it.site.has(flag::AFTER_BARRIER) && is_short)
    };
    let (all, mut located) =
        (Vec::from_iter(tallies.loops.values().filter(is_of_interest)), Vec::new());
    for of_binary in all.chunk_by(|a, b| a.site.binary == b.site.binary) {
        let symbols = Symbols::of(&of_binary[0].site.binary);
        let locate = |it: &Tally| symbols.locate(it.site.offset, !it.site.has(flag::AFTER_BARRIER));
        located.extend(of_binary.iter().map(|&it| (it, locate(it))));
    }
    // A nested region is only counted, and so is not known to lead to a loop.
    let function = |(tally, location): &(&Tally, Location)| {
        Some((tally.site.binary.clone(), tally.site.offset - location.symbol.as_ref()?.1))
    };
    let with_loops = BTreeSet::from_iter(
        located.iter().filter(|it| !it.0.site.has(flag::REGION)).filter_map(function),
    );
    let is_nested_region = |it: &Tally| it.site.has(flag::REGION) && it.site.has(flag::NESTED);
    located.retain(|it| {
        !(is_nested_region(it.0) && function(it).is_some_and(|it| with_loops.contains(&it)))
    });
    located
}

fn describe(
    tally: &Tally,
    location: Location,
    overheads: Option<Overheads>,
) -> Result<(Loop, Options)> {
    let Tally { site, calls, seconds, .. } = tally;
    let (why_not, runtime) = (site.why_left_alone(), runtime_at(&site.runtime));
    let ranked = match why_not {
        None => forecast::rank(tally, overheads.unwrap_or(USUAL_OVERHEADS))?,
        Some(_) => Vec::new(),
    };
    let pays = |it: &&(Schedule, f64)| it.1 < 1.0 - WORTHWHILE && it.0 != site.own;
    let options = Options {
        better: ranked.iter().filter(pays).map(|it| it.0).collect(),
        is_alone: site.is_alone(),
        // libomp's plain `dynamic` may steal work, which is not what a plan runs.
        is_monotonic: site.has(flag::MONOTONIC) || runtime != Runtime::Libgomp,
    };
    let (recoverable_s, clause) = match why_not {
        None => (
            seconds.zip(ranked.first()).map(|(seconds, best)| seconds * (1.0 - best.1).max(0.0)),
            options.better.first().map(|it| it.clause(options.is_monotonic)),
        ),
        Some(STATIC_LOOP) => {
            (seconds.map(|_| tally.imbalance_s), Some("schedule(runtime)".to_owned()))
        }
        Some(_) => (seconds.filter(|_| site.has(flag::STEERABLE)).map(|_| tally.imbalance_s), None),
    };
    let name = Path::new(site.binary.file_name().unwrap_or_default()).display();
    let is_hidden = site.has(flag::REGION | flag::AFTER_BARRIER | flag::DOACROSS | flag::SCAN);
    let described = Loop {
        id: format!("{name}+{:#x}", site.offset),
        file: location.file,
        line: location.line,
        symbol: location.symbol.map(|(name, offset)| format!("{name}+{offset:#x}")),
        binary: site.binary.clone(),
        offset: site.offset,
        schedule: (site.own.kind != Kind::Other).then(|| site.own.to_string()),
        schedule_is_runtime: site.has(flag::RUNTIME),
        calls: *calls,
        iterations: Some(tally.iterations).filter(|&it| it > 0 || !is_hidden),
        threads: tally.typical().map(|it| it.timeline.threads),
        seconds: *seconds,
        recoverable_s,
        imbalance: seconds.filter(|&it| it > 0.0).map(|it| tally.imbalance_s / it),
        tunable: why_not.is_none(),
        why_not_tunable: why_not.map(str::to_owned),
        clause,
        runtime: runtime.name().to_owned(),
        overheads,
        processes: tally.processes.clone(),
        profile: tally.classes.first().and_then(|it| forecast::profiles(&it.1).into_iter().next()),
        timeline: tally.typical().map(|it| it.timeline.clone()),
    };
    Ok((described, options))
}

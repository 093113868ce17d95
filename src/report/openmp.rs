//! A program's loops, and what tuning them has gained, as text and as a page.

use super::chart::{Axis, Chart, LEFT, RIGHT};
use super::document::{Block, Document};
use super::study::figures::gantt;
use super::words::{count, percent, round_time, time};
use crate::openmp::recording::{Loop, Recording};
use crate::openmp::tune::{Change, Speedup, Tuned};
use crate::openmp::{Profile, Timeline};
use crate::study::timeline::{self, Row, SLICES};

/// The terminal lists so many loops, and the page has pictures of so many.
const LISTED: usize = 20;
const PICTURED: usize = 50;
/// The characters of a loop's place in the terminal's table.
const WIDEST_PLACE: usize = 44;
/// A static loop is worth a sentence if it has this share of the program's time to recover, and this imbalance.
const NOTABLE: (f64, f64) = (0.01, 0.05);

const COLUMNS: &str = "A loop's time is that of its slowest thread, over all calls and processes. What is \
    recoverable is simulated for a tunable loop. For a static one it is the imbalance: the share of the time \
    for which the mean thread waits for the slowest.";
const PICTURES: &str = "Each picture is of a typical call. Neighbouring chunks alternate between two blues, \
    and those too short to see are merged.";

pub(crate) fn recorded(recording: &Recording, is_page: bool) -> Document {
    let mut document = start(recording, is_page);
    let advice = |it: &Loop| {
        let (clause, gain_s) = (it.clause.as_ref().filter(|_| it.tunable)?, it.recoverable_s?);
        Some(format!("{}: {clause} is simulated to save {}.", it.place(), time(gain_s)))
    };
    let lines = Vec::from_iter(recording.loops.iter().filter_map(advice).take(LISTED));
    if !lines.is_empty() {
        document.push(Block::List(lines));
        document.say("loopcast tune measures the real gain.");
    }
    finish(document, recording, &[])
}

pub(crate) fn tuned(tuned: &Tuned, is_page: bool) -> Document {
    let Tuned { recording, changes, pairs_s, runs, .. } = tuned;
    let mut document = start(recording, is_page);
    let in_words = |Speedup { speedup, speedup_low, speedup_high }| {
        let pairs = pairs_s.len();
        format!(
            "{speedup:.3} times as fast (95% interval {speedup_low:.3} to {speedup_high:.3}, from {pairs} pairs of runs)"
        )
    };
    document.push(Block::Answer(match tuned.dropped {
        _ if !changes.is_empty() => format!("With the plan, the program is {}.", in_words(tuned.speedup)),
        Some(dropped) => format!(
            "Nothing to gain for sure: with the best changes the program was {}, so the plan is empty. More --pairs would narrow that.",
            in_words(dropped)
        ),
        None if *runs > 1 => "Nothing to gain: no loop ran faster under another schedule, so the plan is empty.".to_owned(),
        None => "Nothing to gain: no tunable loop is simulated to run faster, so the plan is empty.".to_owned(),
    }));
    if !changes.is_empty() {
        let row = |it: &Change| {
            vec![
                recording.loops[it.at].place(),
                it.clause.clone(),
                time(it.own_s),
                time(it.seconds),
            ]
        };
        document
            .table(&["<loop", "<clause to paste", "time before", "after"], changes.iter().map(row));
    }
    document.say(if *runs == 1 {
        "The program ran once.".to_owned()
    } else {
        format!("The program ran {runs} times.")
    });
    finish(document, recording, changes)
}

fn start(recording: &Recording, is_page: bool) -> Document {
    let (loops, command) =
        (&recording.loops, shlex::try_join(recording.command.iter().map(String::as_str)));
    let (tunable, plural) =
        (loops.iter().filter(|it| it.tunable).count(), if loops.len() == 1 { "" } else { "s" });
    let title = format!(
        "{} parallel loop{plural}, {tunable} tunable, in a run of {}",
        loops.len(),
        time(recording.seconds)
    );
    let mut document = Document::new(title);
    document.push(Block::Settings(
        String::new(),
        vec![("command".to_owned(), command.unwrap_or_default())],
    ));
    let row = |(number, it): (usize, &Loop)| {
        let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".to_owned());
        let schedule = it.schedule.as_ref().map(|own| {
            if it.schedule_is_runtime { format!("runtime: {own}") } else { own.clone() }
        });
        vec![
            number.to_string(),
            if is_page { it.place() } else { shortened(&it.place()) },
            or_dash(schedule),
            count(it.calls),
            or_dash(it.iterations.map(count)),
            or_dash(it.seconds.map(time)),
            or_dash(it.imbalance.map(percent)),
            or_dash(it.recoverable_s.map(time)),
            it.why_not_tunable.as_ref().map_or("yes".to_owned(), |why| format!("no: {why}")),
        ]
    };
    let headings = [
        "#",
        "<loop",
        "<schedule",
        "calls",
        "iterations",
        "time",
        "imbalance",
        "recoverable",
        "<tunable",
    ];
    let shown = if is_page { loops.len() } else { LISTED };
    document.table(&headings, (1..).zip(loops).take(shown).map(row));
    document.hint(COLUMNS);
    if loops.len() > shown {
        document.say(format!("The page and --json have {} more.", loops.len() - shown));
    }
    if loops.iter().all(|it| it.threads.is_none_or(|it| it == 1))
        && loops.iter().any(|it| it.threads.is_some())
    {
        document.say("Every loop ran on one thread; OMP_NUM_THREADS sets their number.");
    }
    document.say("");
    document
}

/// The end of a long symbol says the most.
fn shortened(place: &str) -> String {
    let cut = place.char_indices().rev().nth(WIDEST_PLACE).map(|it| format!("…{}", &place[it.0..]));
    cut.unwrap_or_else(|| place.to_owned())
}

/// The edits for static loops, and the pictures.
fn finish(mut document: Document, recording: &Recording, changes: &[Change]) -> Document {
    let edit = |it: &Loop| {
        let is_notable = it.recoverable_s > Some(NOTABLE.0 * recording.seconds)
            && it.imbalance > Some(NOTABLE.1);
        let clause = it.clause.as_ref().filter(|_| !it.tunable && is_notable)?;
        Some(format!(
            "{} is static, with an imbalance of {}. To let it be tuned, give it {clause}, unless other code relies on which thread runs an iteration.",
            it.place(),
            percent(it.imbalance?)
        ))
    };
    document.push(Block::List(recording.loops.iter().filter_map(edit).take(LISTED).collect()));
    document.hint(PICTURES);
    for (at, it) in recording.loops.iter().enumerate().take(PICTURED) {
        let Some(timeline) = &it.timeline else { continue };
        let change = changes.iter().find(|it| it.at == at);
        let after = change.and_then(|it| Some((it.timeline.as_ref()?, &it.clause)));
        let span_s = after.map_or(0.0, |it| end_s(it.0)).max(end_s(timeline));
        document
            .push(Block::Fold(format!("{}. {}", at + 1, it.place()), at < 3 || change.is_some()));
        let costs = it.overheads.map(|it| {
            format!(
                "; overhead {}, chunk overhead {}",
                round_time(it.overhead_s),
                round_time(it.chunk_overhead_s)
            )
        });
        let whole_name = it.file.as_ref().or(it.symbol.as_ref()).unwrap_or(&it.id);
        document.hint(format!(
            "{whole_name}, on {} threads of {}{}",
            timeline.threads,
            it.runtime,
            costs.unwrap_or_default()
        ));
        document.blocks.extend(it.profile.as_ref().map(|it| Block::Wide(profile(it))));
        document.wide(threads(timeline, span_s, "as it is"));
        document.blocks.extend(after.map(|(timeline, clause)| {
            Block::Wide(threads(timeline, span_s, &format!("under {clause}")))
        }));
        document.push(Block::FoldEnd);
    }
    document
}

fn end_s(timeline: &Timeline) -> f64 {
    timeline.rows.iter().filter_map(|it| it.1.last()).map(|it| it.1.into()).fold(1e-9, f64::max)
}

fn threads(timeline: &Timeline, span_s: f64, how: &str) -> Chart {
    let row = |(thread, bars): &(u32, Vec<(f32, f32)>)| Row {
        worker: *thread as usize,
        bars: bars.iter().map(|&(start_s, end_s)| (start_s.into(), end_s.into())).collect(),
        copies: Vec::new(),
        lost: None,
        fails_s: None,
        availability: Vec::new(),
    };
    let rows = Vec::from_iter(timeline.rows.iter().map(row));
    let title = match rows.len() < timeline.threads as usize {
        true => format!("The chunks of {} of the {} threads, {how}", rows.len(), timeline.threads),
        false => format!("Each thread's chunks, {how}"),
    };
    let run = timeline::Timeline {
        t_par: span_s,
        span_s,
        chunks: 0,
        sizes: Vec::new(),
        busy: Vec::new(),
        rows,
    };
    Chart { title, ..gantt(&run, timeline.threads) }
}

fn profile(profile: &Profile) -> Chart {
    let (top, bottom, length) = (8.0, 118.0, profile.iterations as f64);
    let mut chart =
        Chart::new("The time of an iteration, along the loop".to_owned(), bottom + 24.0);
    let stretches_s = profile.stretches_s(profile.bins_ns.len().min(SLICES));
    let width = length / stretches_s.len() as f64;
    let highest_s = stretches_s.iter().fold(1e-12, |most, it| f64::max(most, it / width));
    let x = Axis { values: (0.0, length), positions: (LEFT, RIGHT), log: false };
    let y = Axis { values: (0.0, 1.05 * highest_s), positions: (bottom, top), log: false };
    chart.columns(&x, (top, bottom), |it| {
        if it.fract() == 0.0 { count(it as u64) } else { String::new() }
    });
    chart.rows(&y, y.ticks(4), round_time);
    for (at, cost_s) in stretches_s.iter().enumerate() {
        let span = (x.at(at as f64 * width), x.at((at + 1) as f64 * width));
        chart.rectangle("area", span, (y.at(cost_s / width), bottom));
    }
    chart
}

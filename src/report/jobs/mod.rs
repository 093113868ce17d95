//! Job schedules in sentences and a table.

mod charts;

pub(crate) use self::charts::page;
use super::document::Document;
use super::words::{count, figure, percent, round_figure};
use crate::jobs::recorded::Recorded;
use crate::jobs::sizing::{Need, Target};
use crate::jobs::what_if::{Plan, Standing};
use crate::jobs::workload::Source;

/// A table that would be longer shows only the sizes next to a target.
const MOST_ROWS: usize = 20;
/// The measures that every table has. The others are all times.
const TABULATED: [&str; 7] = [
    "mean_wait",
    "median_wait",
    "p95_wait",
    "mean_turnaround",
    "p95_turnaround",
    "mean_bounded_slowdown",
    "makespan",
];

/// All that one command has found.
pub(crate) struct Findings<'a> {
    pub plan: &'a Plan<'a>,
    pub standings: &'a [Standing],
    /// The file that the jobs are from, if they are.
    pub log: Option<String>,
    /// Whether the settings are the rows of a design.
    pub designed: bool,
    pub recorded: Option<Recorded>,
    pub target: Option<&'a Target>,
    pub needs: Vec<Need>,
}

/// A unit of time, in which a whole column is given so that its rows compare at a glance.
#[derive(Clone, Copy)]
struct Unit {
    name: &'static str,
    seconds: f64,
}

impl Unit {
    fn suiting(times_s: impl IntoIterator<Item = f64>) -> Self {
        let longest_s = times_s.into_iter().fold(0.0, f64::max);
        let (name, seconds) = match longest_s {
            864_000.0.. => ("d", 86_400.0),
            18_000.0.. => ("h", 3600.0),
            1000.0.. => ("min", 60.0),
            _ => ("s", 1.0),
        };
        Self { name, seconds }
    }

    fn of_waits(standings: &[Standing]) -> Self {
        match Self::suiting(standings.iter().map(|it| it.measures.turnaround.mean)) {
            Self { name: "d", .. } => Self { name: "h", seconds: 3600.0 },
            unit => unit,
        }
    }
}

/// The standing that simulates most jobs, whose counts speak for the workload.
pub(crate) fn fullest(standings: &[Standing]) -> &Standing {
    standings.iter().rev().max_by_key(|it| it.jobs).expect("there is a standing")
}

pub(crate) fn summary(findings: &Findings) -> Document {
    let Findings { plan, standings, .. } = *findings;
    let fullest = fullest(standings);
    let mut title = format!("{} jobs", count(fullest.jobs as u64));
    if standings.iter().all(|it| it.processors == fullest.processors) {
        title += &format!(" on {} processors", count(fullest.processors.into()));
    }
    if plan.replications > 1 {
        title += &format!(", the mean of {} replications", count(plan.replications.into()));
    }
    let mut document = Document::new(title);
    if let Some(target) = findings.target {
        findings.needs.iter().for_each(|it| document.say(need(target, it)));
    }
    let is_answer = |it: &&Standing| {
        let mut own =
            findings.needs.iter().filter(|need| (need.policy, need.load) == (it.policy, it.load));
        own.any(|need| [need.processors, need.too_small].contains(&Some(it.processors)))
    };
    if findings.target.is_some() && standings.len() > MOST_ROWS {
        table(&mut document, findings, &Vec::from_iter(standings.iter().filter(is_answer)));
        document.say(format!("--out and --json have all {} rows.", count(standings.len() as u64)));
    } else {
        table(&mut document, findings, &Vec::from_iter(standings));
    }
    match &findings.log {
        Some(log) => {
            let (kept, skipped) = (fullest.jobs as u64, fullest.skipped.total() as u64);
            let reasons = if skipped > 0 {
                format!(" ({})", fullest.skipped.reasons())
            } else {
                String::new()
            };
            let [read, kept, skipped] = [kept + skipped, kept, skipped].map(count);
            document.say(format!(
                "Of {read} records in {log}, {kept} are kept and {skipped} skipped{reasons}."
            ));
        }
        None => document.say(assumed(findings)),
    }
    if let Some(recorded) = &findings.recorded {
        let unit = Unit::of_waits(standings);
        let [mean, median, p95] = [recorded.mean_wait, recorded.median_wait, recorded.p95_wait]
            .map(|wait_s| figure(wait_s / unit.seconds));
        document.say(format!(
            "The log itself records a mean wait of {mean} {} (median {median}, 95th {p95}), and up to {} \
             processors in use.",
            unit.name,
            count(recorded.peak_processors)
        ));
        if recorded.suspended > 0 {
            document.say(format!(
                "That peak is an upper bound: {} job(s) were suspended for a while, and count as running throughout.",
                count(recorded.suspended as u64)
            ));
        }
    }
    document
}

fn at_load(load: f64) -> String {
    if load == 1.0 { String::new() } else { format!(" at a load of {}", round_figure(load)) }
}

fn need(target: &Target, need: &Need) -> String {
    let [enough, too_small] = [need.processors, need.too_small].map(|it| Some(count(it?.into())));
    let Target { name, limit, .. } = target;
    let (load, policy) = (at_load(need.load), need.policy);
    let size = match (enough, too_small) {
        _ if need.out_of_reach => {
            return format!(
                "No cluster keeps {name} within {limit}{load} under {policy}, not even one on which no job waits."
            );
        }
        (Some(enough), _) if need.set_by_widest_job => {
            format!("{enough} processors, as the widest job does")
        }
        (Some(enough), Some(too_small)) => format!("{enough} processors; {too_small} are too few"),
        (Some(enough), None) => format!("at most {enough} processors; no fewer were tried"),
        (None, most) => {
            format!("more than {} processors; try larger sizes", most.unwrap_or_default())
        }
    };
    let luck = need.met_by_luck.map_or(String::new(), |it| {
        format!(" By luck in the packing, {} meet it too.", count(it.into()))
    });
    format!("To keep {name} within {limit}{load}, {policy} needs {size}.{luck}")
}

fn assumed(&Findings { plan, designed, .. }: &Findings) -> String {
    let case = &plan.cases[0];
    let mut facts = vec![match (plan.source, case.max_width) {
        (Source::Generated, Some(widest)) => {
            format!("Widths are powers of two from {} to {widest}", case.min_width)
        }
        _ => "Widths are the published ones".to_owned(),
    }];
    facts.extend(
        case.laws
            .run_s
            .fixed()
            .map(|run_s| format!("every job runs for {} s", round_figure(run_s))),
    );
    facts.extend(
        (case.laws.arrival_s.fixed() == Some(0.0)).then(|| "all jobs arrive at once".to_owned()),
    );
    facts.extend(
        (case.laws.overestimate.fixed() == Some(1.0)).then(|| "estimates are exact".to_owned()),
    );
    facts.join("; ") + if designed { " (in the first setting)." } else { "." }
}

fn table(document: &mut Document, findings: &Findings, shown: &[&Standing]) {
    let Findings { standings, designed, target, .. } = *findings;
    let (short, long) =
        (Unit::of_waits(standings), Unit::suiting(standings.iter().map(|it| it.measures.makespan)));
    let varies =
        |part: fn(&Standing) -> f64| standings.iter().any(|it| part(it) != part(&standings[0]));
    let time = |time_s: f64| figure(time_s / short.seconds);
    let mut columns: Vec<(String, Vec<String>)> = Vec::new();
    let mut add = |wanted: bool, heading: &str, cell: &dyn Fn(&Standing) -> String| {
        let cells = || shown.iter().copied().map(cell).collect();
        columns.extend(wanted.then(|| (heading.to_owned(), cells())));
    };
    add(designed, "setting", &|it| (it.case + 1).to_string());
    add(varies(|it| it.processors.into()), "processors", &|it| it.processors.to_string());
    add(standings.iter().any(|it| it.load != 1.0), "load", &|it| round_figure(it.load));
    add(varies(|it| it.jobs as f64), "jobs", &|it| count(it.jobs as u64));
    add(true, "<policy", &|it| it.policy.to_string());
    add(true, &format!("mean wait ({})", short.name), &|it| time(it.measures.wait.mean));
    let has_errors = standings[0].mean_wait_standard_error.is_some();
    add(has_errors, "± s.e.", &|it| time(it.mean_wait_standard_error.unwrap_or(0.0)));
    add(true, "median", &|it| time(it.measures.wait.median));
    add(true, "95th", &|it| time(it.measures.wait.p95));
    add(true, &format!("turnaround ({})", short.name), &|it| time(it.measures.turnaround.mean));
    add(true, "95th", &|it| time(it.measures.turnaround.p95));
    add(true, "slowdown", &|it| figure(it.measures.bounded_slowdown));
    add(true, "utilisation", &|it| percent(it.measures.utilisation));
    add(true, &format!("makespan ({})", long.name), &|it| {
        figure(it.measures.makespan / long.seconds)
    });
    if let Some(Target { name, field, .. }) = target.filter(|it| !TABULATED.contains(&it.name)) {
        add(true, &format!("{name} ({})", short.name), &|it| time(field(&it.measures)));
    }
    let headings: Vec<&str> = columns.iter().map(|column| column.0.as_str()).collect();
    let row = |at: usize| columns.iter().map(|column| column.1[at].clone()).collect();
    document.table(&headings, (0..shown.len()).map(row));
}

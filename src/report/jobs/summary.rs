//! Job schedules in sentences and a table.

use crate::jobs::case::Case;
use crate::jobs::{Need, PolicyResult, Results, Simulation, Source, Target};
use crate::report::document::Document;
use crate::report::words::{count, figure, percent, round_figure};

/// A table that would be longer shows only the sizes next to a target.
const MOST_ROWS: usize = 20;

/// A unit of time, in which a whole column is given so that its rows compare at a glance.
#[derive(Clone, Copy)]
pub(super) struct Unit {
    pub name: &'static str,
    pub seconds: f64,
}

impl Unit {
    pub fn suiting(times_s: impl IntoIterator<Item = f64>) -> Self {
        let longest_s = times_s.into_iter().fold(0.0, f64::max);
        let (name, seconds) = match longest_s {
            864_000.0.. => ("d", 86_400.0),
            18_000.0.. => ("h", 3600.0),
            1000.0.. => ("min", 60.0),
            _ => ("s", 1.0),
        };
        Self { name, seconds }
    }

    pub fn of_waits(rows: &[PolicyResult]) -> Self {
        match Self::suiting(rows.iter().map(|it| it.measures.value("mean_turnaround"))) {
            Self { name: "d", .. } => Self { name: "h", seconds: 3600.0 },
            unit => unit,
        }
    }
}

/// `log` names the file that the jobs are from, if they are.
pub(crate) fn summary(simulation: &Simulation, results: &Results, log: Option<&str>) -> Document {
    let Results { jobs, read, skipped, replications, needs, rows, .. } = results;
    let target = simulation.target.as_ref();
    let mut title = format!("{} jobs", count(*jobs as u64));
    if rows.iter().all(|it| it.processors == rows[0].processors) {
        title += &format!(" on {} processors", count(rows[0].processors.into()));
    }
    if *replications > 1 {
        title += &format!(", the mean of {} replications", count((*replications).into()));
    }
    let mut document = Document::new(title);
    if let Some(target) = target {
        needs.iter().for_each(|it| document.say(need(target, it)));
    }
    let is_answer = |it: &&PolicyResult| {
        let mut own = needs.iter().filter(|need| (need.policy, need.load) == (it.policy, it.load));
        own.any(|need| [need.processors, need.too_small].contains(&Some(it.processors)))
    };
    if target.is_some() && rows.len() > MOST_ROWS {
        table(&mut document, simulation, rows, &Vec::from_iter(rows.iter().filter(is_answer)));
        document.say(format!("--out and --json have all {} rows.", count(rows.len() as u64)));
    } else {
        table(&mut document, simulation, rows, &Vec::from_iter(rows));
    }
    match log {
        Some(log) => {
            // The library names the setting, and the command's text its flag.
            let reasons = format!(" ({skipped})").replace("`from`", "--from");
            let reasons = if read > jobs { &reasons } else { "" };
            let [read, kept, skipped] = [*read, *jobs, read - jobs].map(|it| count(it as u64));
            document.say(format!(
                "Of {read} records in {log}, {kept} are kept and {skipped} skipped{reasons}."
            ));
        }
        None => document.say(assumed(&rows[0].case, simulation.design.is_some())),
    }
    if let Some(recorded) = &results.recorded {
        let unit = Unit::of_waits(rows);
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

pub(super) fn at_load(load: f64) -> String {
    if load == 1.0 { String::new() } else { format!(" at a load of {}", round_figure(load)) }
}

fn need(target: &Target, need: &Need) -> String {
    let [enough, too_small] = [need.processors, need.too_small].map(|it| Some(count(it?.into())));
    let (load, policy) = (at_load(need.load), need.policy);
    let size = match (enough, too_small) {
        _ if need.out_of_reach => {
            return format!(
                "No cluster keeps {target}{load} under {policy}, not even one on which no job waits."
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
    format!("To keep {target}{load}, {policy} needs {size}.{luck}")
}

fn assumed(case: &Case, designed: bool) -> String {
    let mut facts = vec![match (&case.source, case.max_width) {
        (Source::Generated, Some(widest)) => {
            format!("Widths are powers of two from {} to {widest}", case.min_width)
        }
        _ => "Widths are the published ones".to_owned(),
    }];
    let drawn = &case.distributions;
    let run_s = drawn.run_s.fixed().map(round_figure);
    facts.extend(run_s.map(|run_s| format!("every job runs for {run_s} s")));
    facts.extend((drawn.arrival_s.fixed() == Some(0.0)).then(|| "all jobs arrive at once".into()));
    facts.extend((drawn.overestimate.fixed() == Some(1.0)).then(|| "estimates are exact".into()));
    facts.join("; ") + if designed { " (in the first setting)." } else { "." }
}

fn table(
    document: &mut Document,
    Simulation { design, target, .. }: &Simulation,
    rows: &[PolicyResult],
    shown: &[&PolicyResult],
) {
    let (short, long) =
        (Unit::of_waits(rows), Unit::suiting(rows.iter().map(|it| it.measures.value("makespan"))));
    let varies = |part: fn(&PolicyResult) -> f64| rows.iter().any(|it| part(it) != part(&rows[0]));
    let time = |time_s: f64| figure(time_s / short.seconds);
    let mut columns: Vec<(String, Vec<String>)> = Vec::new();
    let mut add = |wanted: bool, heading: &str, cell: &dyn Fn(&PolicyResult) -> String| {
        let cells = || shown.iter().copied().map(cell).collect();
        columns.extend(wanted.then(|| (heading.to_owned(), cells())));
    };
    add(design.is_some(), "setting", &|it| it.setting.to_string());
    add(varies(|it| it.processors.into()), "processors", &|it| it.processors.to_string());
    add(rows.iter().any(|it| it.load != 1.0), "load", &|it| round_figure(it.load));
    add(varies(|it| it.jobs as f64), "jobs", &|it| count(it.jobs as u64));
    add(true, "<policy", &|it| it.policy.to_string());
    let mut measures = vec![
        ("mean_wait", format!("mean wait ({})", short.name)),
        ("median_wait", "median".to_owned()),
        ("p95_wait", "95th".to_owned()),
        ("mean_turnaround", format!("turnaround ({})", short.name)),
        ("p95_turnaround", "95th".to_owned()),
        ("mean_bounded_slowdown", "slowdown".to_owned()),
        ("utilisation", "utilisation".to_owned()),
        ("makespan", format!("makespan ({})", long.name)),
    ];
    let further = target.as_ref().filter(|target| measures.iter().all(|it| it.0 != target.name));
    measures.extend(further.map(|it| (it.name, format!("{} ({})", it.name, short.name))));
    for (name, heading) in measures {
        add(true, &heading, &|it| match (name, it.measures.value(name)) {
            ("mean_bounded_slowdown", slowdown) => figure(slowdown),
            ("utilisation", share) => percent(share),
            ("makespan", time_s) => figure(time_s / long.seconds),
            (_, time_s) => time(time_s),
        });
        let has_errors = name == "mean_wait" && rows[0].mean_wait_standard_error.is_some();
        add(has_errors, "± s.e.", &|it| time(it.mean_wait_standard_error.unwrap_or(0.0)));
    }
    let headings: Vec<&str> = columns.iter().map(|column| column.0.as_str()).collect();
    let row = |at: usize| columns.iter().map(|column| column.1[at].clone()).collect();
    document.table(&headings, (0..shown.len()).map(row));
}

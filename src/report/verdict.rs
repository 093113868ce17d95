//! A ranking and its advice in sentences and tables, for the terminal and the page alike.

use super::document::Table;
use super::words::{count, figure, percent, round_figure, round_time, time};
use crate::study::advice::{Advice, Change, Current, MARGIN, OverheadRange, WORTHWHILE};
use crate::study::notices::Notice;
use crate::study::ranking::{Limit, Ranking};
use crate::technique::openmp::Runtime;
use crate::technique::{Technique, or_portfolio};

/// How many of the leading techniques a short ranking shows, beside these usual ones.
const LEADERS: usize = 5;
const USUAL: [&str; 4] = ["STATIC", "SS", "GSS", "GSS-LLVM"];

pub(crate) struct Verdict {
    /// What to do.
    pub answer: Vec<String>,
    /// The `OMP_SCHEDULE` lines; no rows if no ranked technique has one.
    pub schedules: Table,
    pub findings: Vec<String>,
    pub ranking: Table,
    /// The leading techniques and the usual ones, with chunk sizes as numbers.
    pub short_ranking: Table,
}

/// The numbers of tasks and workers, which chunk sizes depend on.
type Size = (u32, u32);

impl Verdict {
    pub fn new(
        ranking: &Ranking,
        advice: &Advice,
        current: Option<&Current>,
        notices: &[Notice],
        size: Size,
    ) -> Self {
        let mut findings = vec![best(advice, size), bound(ranking, advice)];
        let mut answer: Vec<String> = current.map(changes).unwrap_or_default();
        if answer.is_empty() {
            answer.push(use_this(ranking, advice).unwrap_or_else(|| findings.remove(0)));
        }
        findings.extend(advice.longest_first.as_ref().map(|it| match it.gain {
            WORTHWHILE.. => format!(
                "Running the longest tasks first would save {}: {} (τ = {}) with {}. --order-out writes that order.",
                percent(it.gain),
                time(it.pick.t_par),
                figure(it.pick.tau),
                it.omp_schedule
            ),
            _ => "Running the longest tasks first would save less than 1%.".to_owned(),
        }));
        for notice in notices {
            let is_warning = matches!(notice, Notice::OneTaskDecides { .. });
            if is_warning { &mut answer } else { &mut findings }.push(sentence(
                notice,
                ranking.tolerance,
                size,
            ));
        }
        let whole = standings(ranking, size);
        let (mut shown, mut rows) = (Vec::new(), Vec::new());
        for (row, standing) in whole.rows.iter().zip(&ranking.results) {
            let name = standing.technique.sized(size.0, size.1).to_string();
            if !shown.contains(&name) && (shown.len() < LEADERS || USUAL.contains(&name.as_str())) {
                rows.push([std::slice::from_ref(&name), &row[1..]].concat());
                shown.push(name);
            }
        }
        let short_ranking = Table { headings: whole.headings.clone(), rows };
        Self { answer, schedules: schedules(advice), findings, ranking: whole, short_ranking }
    }
}

fn use_this(ranking: &Ranking, advice: &Advice) -> Option<String> {
    let (setting, pick) = match (&advice.libgomp, &advice.libomp) {
        (Some(gomp), Some(omp)) if gomp.omp_schedule == omp.omp_schedule => {
            (gomp.omp_schedule.clone(), gomp.pick)
        }
        (Some(gomp), Some(omp)) => (
            format!("{} with GCC, or {} with LLVM", gomp.omp_schedule, omp.omp_schedule),
            gomp.pick,
        ),
        _ => return None,
    };
    let plain = ranking.results.iter().find(|it| it.technique.to_string() == "STATIC");
    let saving = plain.map(|it| 1.0 - pick.tau / it.tau).filter(|&it| it >= WORTHWHILE);
    let saving =
        saving.map_or(String::new(), |it| format!(", {} less than with static", percent(it)));
    advice.searched.then(|| {
        format!("Use OMP_SCHEDULE={setting}. The loop then takes {}{saving}.", time(pick.t_par))
    })
}

fn changes(current: &Current) -> Vec<String> {
    let sentence = |change: &Change| {
        let (schedule, now) = (&current.schedule, time(change.pick.t_par));
        match &change.change_to {
            None => format!(
                "{schedule} is fine: it takes {now}, and the advice would save less than 1%."
            ),
            Some(other) => format!(
                "{schedule} takes {now}; OMP_SCHEDULE={other} would save {}.",
                percent(change.saving)
            ),
        }
    };
    match [&current.libgomp, &current.libomp].map(sentence) {
        [gomp, omp] if gomp == omp => vec![format!("Your {gomp}")],
        [gomp, omp] => vec![format!("With GCC, your {gomp}"), format!("With LLVM, your {omp}")],
    }
}

fn schedules(advice: &Advice) -> Table {
    let mut headings = ["<runtime", "<setting", "T_par", "τ"].map(str::to_owned).to_vec();
    let mut rows = Vec::new();
    for (runtime, schedule) in
        [("libgomp (GCC)", &advice.libgomp), ("libomp (LLVM)", &advice.libomp)]
    {
        let Some(it) = schedule else { continue };
        let cells = [
            runtime.to_owned(),
            format!("OMP_SCHEDULE={}", it.omp_schedule),
            time(it.pick.t_par),
            figure(it.pick.tau),
        ];
        rows.push(cells.into_iter().chain(it.overhead_range.map(range)).collect::<Vec<_>>());
    }
    if rows.first().is_some_and(|row| row.len() > headings.len()) {
        headings.push(format!("<within {:.0}% of the runtime's best at", 100.0 * MARGIN));
    }
    Table { headings, rows }
}

fn range(OverheadRange { low, high }: OverheadRange) -> String {
    match high {
        None if low == 0.0 => "any overhead".to_owned(),
        None => format!("overheads from {} up", round_time(low)),
        Some(high) if high == low => format!("an overhead of {} only", round_time(low)),
        Some(high) => format!("overheads from {} to {}", round_time(low), round_time(high)),
    }
}

fn best(advice: &Advice, (tasks, workers): Size) -> String {
    let (best, among) =
        (advice.best, if advice.searched { "all techniques" } else { "these techniques" });
    let mut text = format!(
        "The best of {among} is {}: {} (τ = {})",
        best.technique.sized(tasks, workers),
        time(best.t_par),
        figure(best.tau)
    );
    if let (Some(gomp), Some(omp)) = (&advice.libgomp, &advice.libomp) {
        text += &match [gomp.gain_from_best, omp.gain_from_best] {
            [..0.0005, ..0.0005] => String::new(),
            [gomp, omp] => format!(
                ", which saves {} over libgomp's best and {} over libomp's",
                percent(gomp),
                percent(omp)
            ),
        };
    }
    let caveat = match (&advice.lb4omp_weights, advice.lb4omp_caveat) {
        (Some(weights), _) if workers <= 64 => format!(", with KMP_WEIGHTS={weights}"),
        (Some(_), _) => ", with the KMP_WEIGHTS that --json gives".to_owned(),
        (_, caveat) => caveat.map_or(String::new(), |caveat| format!(" ({caveat})")),
    };
    text + &advice
        .lb4omp
        .as_ref()
        .map_or(".".to_owned(), |it| format!(". LB4OMP spells it {it}{caveat}."))
}

fn bound(ranking: &Ranking, advice: &Advice) -> String {
    let cause = match ranking.t_bound_set_by {
        Limit::Capacity => "the workers' summed capacity",
        Limit::LongestTask => "the longest task",
    };
    format!(
        "No schedule can beat T_bound = {} (τ = {}), set by {cause}, so better scheduling could save at most {} more.",
        time(ranking.t_bound),
        figure(ranking.t_bound / ranking.results[0].t_ideal),
        percent((1.0 - ranking.t_bound / advice.best.t_par).max(0.0))
    )
}

pub(crate) fn sentence(notice: &Notice, tolerance: f64, (tasks, workers): Size) -> String {
    match notice {
        Notice::LeadersTied { techniques } => {
            let sized = techniques.iter().map(|it| it.sized(tasks, workers));
            let distinct = or_portfolio(sized.collect());
            let names: Vec<String> = distinct.iter().take(5).map(ToString::to_string).collect();
            let more = distinct.len() - names.len();
            let more = if more > 0 { format!(" and {more} more") } else { String::new() };
            format!("The leaders cannot be told apart: {}{more}.", names.join(", "))
        }
        Notice::NoneRobust { hopeless } => format!(
            "No technique is robust: none keeps its mean τ below {tolerance}{}.",
            if *hopeless { ", and given T_bound none could" } else { "" }
        ),
        Notice::OneWorkerFaster { t_alone } => {
            format!(
                "One worker alone would be faster: {} on the fastest, fully available.",
                time(*t_alone)
            )
        }
        Notice::AvailabilityTooSlow { first_change_s } => format!(
            "Availability changes too slowly to matter: its first change, at {}, comes after the best technique has ended.",
            time(*first_change_s)
        ),
        Notice::OneTaskDecides { task, over_next } => format!(
            "Warning: one task decides this answer. Task {task}, counted from 0, takes {} times \
             as long as any other, and may have been descheduled while it was timed. Record the loop \
             again, and give each recording with --costs: a task then gets its least time.",
            round_figure(*over_next)
        ),
    }
}

/// As libgomp spells it, or else as libomp does.
fn schedule(technique: Technique, (tasks, workers): Size) -> String {
    let [gomp, omp] =
        [Runtime::Libgomp, Runtime::Libomp].map(|it| it.schedule(technique, tasks, workers));
    match (gomp, omp) {
        (Some(schedule), Some(_)) => schedule,
        (Some(schedule), None) => schedule + " (GCC)",
        (None, omp) => omp.map_or(String::new(), |schedule| schedule + " (LLVM)"),
    }
}

fn standings(ranking: &Ranking, size: Size) -> Table {
    let first = &ranking.results[0];
    let sampled = first.taus.len() > 1;
    let flexible = ranking.t_fastest.is_some_and(|t_fastest| sampled || t_fastest != first.t_par);
    let mut headings = ["<technique", "T_par", "τ"].map(str::to_owned).to_vec();
    if sampled {
        headings.extend(
            ["median", "95th", "worst", &format!("τ<{}", ranking.tolerance)].map(str::to_owned),
        );
    }
    if flexible {
        headings.extend(["radius", "mod. flex."].map(str::to_owned));
    }
    headings.extend(["chunks", "<OMP_SCHEDULE"].map(str::to_owned));
    let row = |it: &crate::study::ranking::Standing| {
        let mut cells = vec![it.technique.to_string(), time(it.t_par), figure(it.tau)];
        if sampled {
            cells.extend([it.tau_median, it.tau_p95, it.tau_worst].map(figure));
            cells.push(format!("{:.0}%", 100.0 * it.chance_robust));
        }
        if flexible {
            cells.extend(
                [it.flexibility_radius, it.modified_flexibility].into_iter().flatten().map(time),
            );
        }
        cells.extend([count(it.chunks), schedule(it.technique, size)]);
        cells
    };
    Table { headings, rows: ranking.results.iter().map(row).collect() }
}

//! A selector's scores in sentences, tables and charts, for the terminal and the page alike.

mod charts;

use askama::Template;

use self::charts::Bar;
use super::chart::{Chart, WIDTH};
use super::document::Table;
use super::words::{count, figure, percent};
use crate::train::scores::{BOUNDARIES, Scores, Slice};

const MOST_FEATURES: usize = 15;

pub(crate) struct Section {
    heading: &'static str,
    pub sentences: Vec<String>,
    pub tables: Vec<Table>,
    charts: Vec<Chart>,
}

#[derive(Template)]
#[template(path = "evaluation.html")]
struct Page<'a> {
    dataset: &'a str,
    sections: &'a [Section],
}

pub(crate) fn page(dataset: &str, sections: &[Section]) -> String {
    Page { dataset, sections }.to_string()
}

/// The first is a summary.
pub(crate) fn sections(scores: &Scores) -> Vec<Section> {
    let all = [summary, slices, techniques, robustness, importance].map(|section| section(scores));
    all.into_iter()
        .filter(|section| section.tables.iter().any(|table| !table.rows.is_empty()))
        .collect()
}

fn span([low, high]: [f64; 2]) -> String {
    format!("{} to {}", percent(low), percent(high))
}

fn or_dash(share: Option<f64>) -> String {
    share.map_or("–".to_owned(), percent)
}

fn summary(scores: &Scores) -> Section {
    let (picks, errors, worst) = (&scores.picks, &scores.errors, &scores.picks.worst_pick);
    let verdict = match picks.gap_closed.zip(picks.gap_closed_interval) {
        Some((closed @ 0.0.., interval)) => format!(
            "The selector closes {} ({}) of the gap from the single best to the per-scenario best.",
            percent(closed),
            span(interval)
        ),
        Some(_) => {
            "The selector does worse than always using the single best technique.".to_owned()
        }
        None => {
            "The single best technique wins every scenario, so there is no gap to close.".to_owned()
        }
    };
    let left_out = match scores.left_out {
        0 => String::new(),
        seen => format!("; {} that it has seen are left out", count(seen)),
    };
    let mut sentences = vec![
        verdict,
        format!(
            "That is on {} scenarios that it was not trained on{left_out}.",
            count(scores.scenarios as u64)
        ),
        format!(
            "{} picks are worse than the best by more than 1. The worst is {} in scenario {}: τ = {} against {}.",
            count(picks.picks_worse_by_over_1 as u64),
            worst.technique,
            worst.scenario,
            figure(worst.tau),
            figure(worst.best_tau)
        ),
        format!(
            "Predicted τ: median error {}, RMSE {} ({} in ln τ); the 90% intervals cover {}.",
            percent(errors.median_relative_error),
            figure(errors.rmse),
            figure(errors.log_rmse),
            percent(errors.coverage)
        ),
    ];
    if scores.classes_won.values().sum::<u32>() > 1 {
        let classes: Vec<String> =
            scores.classes_won.iter().map(|(class, won)| format!("{class} in {won}")).collect();
        sentences.push(format!("The folds' models: {}.", classes.join(", ")));
    }
    let row = |name: &str, regret, interval: Option<_>, tau: Option<_>| {
        vec![
            name.to_owned(),
            percent(regret),
            interval.map(span).unwrap_or_default(),
            tau.map(figure).unwrap_or_default(),
        ]
    };
    let single_best = format!("the single best technique ({})", picks.single_best);
    let rows = [
        Some(row("the selector", picks.regret, Some(picks.regret_interval), Some(picks.mean_tau))),
        picks
            .regret_other_draw
            .map(|regret| row("the selector, given another replication", regret, None, None)),
        picks
            .other_draws_regret
            .map(|regret| row("simulating the other replications", regret, None, None)),
        Some(row(
            &single_best,
            picks.single_best_regret,
            Some(picks.single_best_regret_interval),
            Some(picks.single_best_mean_tau),
        )),
        Some(row("the per-scenario best", 0.0, None, Some(picks.best_mean_tau))),
    ];
    let mut bars: Vec<Bar> = scores
        .techniques
        .iter()
        .map(|it| Bar::new(it.technique, it.fixed.regret).within(it.fixed.regret_interval))
        .collect();
    bars.push(Bar {
        stands_out: true,
        ..Bar::new("the selector", picks.regret).within(picks.regret_interval)
    });
    bars.sort_by(|a, b| a.value.total_cmp(&b.value));
    Section {
        heading: "Regret",
        sentences,
        tables: vec![Table::of(
            &["<pick by", "regret", "95% interval", "mean τ"],
            rows.into_iter().flatten(),
        )],
        charts: vec![charts::dots(
            "Regret of the selector and of each fixed technique, with 95% intervals",
            &bars,
        )],
    }
}

fn slices(scores: &Scores) -> Section {
    let has_draws = scores.picks.other_draws_regret.is_some();
    let row = |it: &Slice| {
        let cells = [
            it.name.clone(),
            count(it.scenarios as u64),
            percent(it.regret),
            percent(it.single_best_regret),
        ];
        let rest = [count(it.picks_worse_by_over_1 as u64)]
            .into_iter()
            .chain(has_draws.then(|| or_dash(it.other_draws_regret)));
        cells.into_iter().chain(rest).collect()
    };
    let headings = [
        "<scenarios with",
        "count",
        "regret",
        "single best's",
        "worse by over 1",
        "other replications'",
    ];
    let all = || scores.held_out.iter().chain(&scores.quartiles);
    let bars: Vec<Bar> = all().map(|it| Bar::new(&it.name, it.regret)).collect();
    let what = if scores.held_out.is_empty() { "" } else { "each set that was held out, then " };
    Section {
        heading: "Where it loses",
        sentences: vec![format!("The regret in {what}the quartiles of each factor:")],
        tables: vec![Table::of(&headings[..5 + usize::from(has_draws)], all().map(row))],
        charts: vec![charts::bars("The selector's regret", &bars)],
    }
}

fn techniques(scores: &Scores) -> Section {
    let (all, scenarios) = (&scores.techniques, scores.scenarios as f64);
    let rows = all.iter().map(|it| {
        vec![
            it.technique.to_string(),
            count(it.picked as u64),
            count(it.wins as u64),
            percent(it.fixed.regret),
            or_dash(it.fixed.gap_closed),
            it.fixed.gap_closed_interval.map(span).unwrap_or_default(),
            figure(it.errors.rmse),
            percent(it.errors.mean_relative_error),
            percent(it.errors.coverage),
        ]
    });
    let headings = [
        "<technique",
        "picked",
        "best",
        "regret",
        "gap closed",
        "95% interval",
        "RMSE",
        "mean error",
        "coverage",
    ];
    let chart = |title, of: &dyn Fn(&crate::train::scores::OfTechnique) -> f64| {
        charts::bars(
            title,
            &all.iter().map(|it| Bar::new(it.technique, of(it))).collect::<Vec<_>>(),
        )
    };
    Section {
        heading: "Each technique",
        sentences: vec![
            "How often each is picked and is the best, ties included; its regret if always used, and how much".to_owned()
                + " of that the selector saves; and the error in its τ:",
        ],
        tables: vec![Table::of(&headings, rows)],
        charts: vec![
            chart("How often each technique is picked", &|it| it.picked as f64 / scenarios),
            charts::scatter("Predicted against true τ, in a sample of the runs", &scores.points),
            chart("The mean relative error in τ", &|it| it.errors.mean_relative_error),
            chart("The coverage of the 90% intervals", &|it| it.errors.coverage),
        ],
    }
}

fn robustness(scores: &Scores) -> Section {
    let verdicts = scores.some_is_robust.iter().map(|it| {
        let counts = [it.true_positives, it.false_negatives, it.false_positives, it.true_negatives];
        let shares = [it.sensitivity, it.specificity].map(or_dash);
        [it.tolerance.to_string()]
            .into_iter()
            .chain(counts.map(|it| count(it as u64)))
            .chain(shares)
            .collect()
    });
    let headings =
        ["τ_user", "true yes", "false no", "false yes", "true no", "sensitivity", "specificity"];
    let classes = &scores.robustness_classes;
    let mut names: Vec<String> =
        BOUNDARIES.iter().map(|boundary| format!("below {boundary}")).collect();
    names.push(format!("{} or more", BOUNDARIES[BOUNDARIES.len() - 1]));
    let counts = names.iter().zip(classes.counts).map(|(name, row)| {
        [name.clone()].into_iter().chain(row.map(|it| count(it as u64))).collect()
    });
    let class_headings: Vec<&str> =
        ["<true τ, and predicted:"].into_iter().chain(names.iter().map(String::as_str)).collect();
    Section {
        heading: "Robustness",
        sentences: vec![
            format!(
                "Over five classes of τ, the accuracy is {} and the balanced error {}; always guessing the commonest gives {} and {}.",
                percent(classes.accuracy),
                percent(classes.balanced_error),
                percent(classes.commonest_accuracy),
                percent(classes.commonest_balanced_error)
            ),
            "The second table answers \"is some technique robust?\" for each tolerance.".to_owned(),
        ],
        tables: vec![Table::of(&class_headings, counts), Table::of(&headings, verdicts)],
        charts: vec![charts::classes(&names, classes), charts::verdicts(&scores.some_is_robust)],
    }
}

fn importance(scores: &Scores) -> Section {
    let leaders = || scores.importance.iter().take(MOST_FEATURES);
    let rows = leaders().map(|it| {
        vec![it.feature.clone(), percent(it.regret_rise), figure(it.square_log_error_rise)]
    });
    let bars: Vec<Bar> = leaders().map(|it| Bar::new(&it.feature, it.regret_rise)).collect();
    Section {
        heading: "Features",
        sentences: vec![
            "The features whose shuffling costs the most; those that overlap cover for each other:"
                .to_owned(),
        ],
        tables: vec![Table::of(
            &["<feature", "rise in regret", "in the squared error of ln τ"],
            rows,
        )],
        charts: vec![charts::bars("The rise in regret when a feature is shuffled", &bars)],
    }
}

//! A selector's scores in sentences, tables and charts, for the terminal and the page alike.

mod charts;

use super::document::{Block, Document};
use super::words::{count, figure, percent};
use crate::train::scores::{BelowTolerance, Chances, Finishing, OfTechnique, Scores, Slice};

const MOST_FEATURES: usize = 15;

/// Only the summary, unless `in_full`.
pub(crate) fn document(dataset: &str, scores: &Scores, in_full: bool) -> Document {
    let mut page = Document::new(format!("The selector on {dataset}"));
    page.hint("Regret is mean(τ_pick / τ_best) − 1. The single best technique has the least regret on the training data.");
    summary(&mut page, scores);
    scores.finishing.iter().for_each(|it| finishing(&mut page, it, in_full));
    scores.chance_robust.iter().for_each(|it| below_tolerance(&mut page, it));
    if in_full {
        [slices, techniques, robustness, importance].iter().for_each(|add| add(&mut page, scores));
    }
    page
}

/// In the terminal, the scores have no title or headings.
pub(crate) fn text(document: &Document) -> String {
    let text = document.blocks.iter().map(|block| match block {
        Block::Heading(_) => "\n".to_owned(),
        Block::Text(text) => format!("{text}\n"),
        Block::Table(table) => format!("\n{table}"),
        _ => String::new(),
    });
    text.collect::<String>().trim_start().to_owned()
}

fn span([low, high]: [f64; 2]) -> String {
    format!("{} to {}", percent(low), percent(high))
}

fn or_dash(share: Option<f64>) -> String {
    share.map_or("–".to_owned(), percent)
}

fn finishing(page: &mut Document, it: &Finishing, in_full: bool) {
    page.heading("Finishing");
    let [runs, picks, single] = [it.runs, it.picks, it.single_best].map(percent);
    let [all, none] = [it.scenarios, it.scenarios_unfinished].map(|it| count(it as u64));
    page.say(format!(
        "Of the runs in {all} scenarios, {runs} finish: {picks} of the picks, and {single} of the single best's."
    ));
    page.say(format!(
        "The regret leaves out the {none} scenarios in which none does. In the others, an unfinished run counts as 10 times the best τ."
    ));
    chances(page, "The predicted chances", &it.chances, in_full.then_some("finish"));
}

fn below_tolerance(page: &mut Document, it: &BelowTolerance) {
    page.heading("Staying below the tolerance");
    let (what, outcome) =
        (format!("The predicted chances of a τ below {}", it.tolerance), Some("stay below"));
    chances(page, &what, &it.chances, outcome);
    if let Some(other) = &it.other_draw {
        page.heading("The same from another replication");
        chances(page, "Predicted from another replication, they", other, outcome);
    }
}

/// With the name of the `outcome`, a table follows.
fn chances(page: &mut Document, what: &str, it: &Chances, outcome: Option<&str>) {
    let ([brier, constant], error) =
        ([it.brier, it.constant_brier].map(figure), percent(it.calibration_error));
    page.say(format!(
        "{what} have a Brier score of {brier}, against {constant} for one chance for all runs, and a calibration error of {error}."
    ));
    if let Some(outcome) = outcome {
        let rows = it
            .calibration
            .iter()
            .map(|it| vec![count(it.runs as u64), percent(it.predicted), percent(it.observed)]);
        page.table(&["runs", "predicted chance", outcome], rows);
    }
}

fn summary(page: &mut Document, scores: &Scores) {
    let (picks, errors, worst) = (&scores.picks, &scores.errors, &scores.picks.worst_pick);
    page.heading("Regret");
    match picks.gap_closed.zip(picks.gap_closed_interval) {
        Some((closed @ 0.0.., interval)) => page.say(format!(
            "The selector closes {} ({}) of the gap from the single best to the per-scenario best.",
            percent(closed),
            span(interval)
        )),
        Some(_) => page.say("The selector does worse than always using the single best technique."),
        None => {
            page.say("The single best technique wins every scenario, so there is no gap to close.")
        }
    }
    let left_out = match scores.left_out {
        0 => String::new(),
        seen => format!("; {} that it has seen are left out", count(seen)),
    };
    let scenarios = count(scores.scenarios as u64);
    page.say(format!("That is on {scenarios} scenarios that it was not trained on{left_out}."));
    let (worse, [tau, best]) =
        (count(picks.picks_worse_by_over_1 as u64), [worst.tau, worst.best_tau].map(figure));
    page.say(format!(
        "{worse} picks are worse than the best by more than 1. The worst is {} in scenario {}: τ = {tau} against {best}.",
        worst.technique, worst.scenario
    ));
    let given_another = |share: Option<f64>| {
        share.map_or(String::new(), |it| format!(" ({} given another replication)", percent(it)))
    };
    let [bad, highest] = [picks.bad_picks, picks.worst_regret].map(percent);
    let other = given_another(picks.bad_picks_other_draw);
    page.say(format!("{bad} of the picks lose over 25%{other}, and none more than {highest}."));
    let other = given_another(scores.coverage_other_draw);
    let [median, coverage] = [errors.median_relative_error, errors.coverage].map(percent);
    let intervals = if errors.coverage.is_nan() {
        String::new()
    } else {
        format!("; the 90% intervals cover {coverage}{other}")
    };
    let [rmse, log_rmse] = [errors.rmse, errors.log_rmse].map(figure);
    page.say(format!(
        "Predicted τ: median error {median}, RMSE {rmse} ({log_rmse} in ln τ){intervals}."
    ));
    if scores.classes_won.values().sum::<u32>() > 1 {
        let classes = scores.classes_won.iter().map(|(class, won)| format!("{class} in {won}"));
        page.say(format!("The folds' models: {}.", Vec::from_iter(classes).join(", ")));
    }
    let row = |name: &str, regret: Option<f64>, interval: Option<_>, tau: Option<_>| {
        let [interval, tau] = [interval.map(span), tau.map(figure)].map(Option::unwrap_or_default);
        Some(vec![name.to_owned(), percent(regret?), interval, tau])
    };
    let single = format!("the single best technique ({})", picks.single_best);
    let (regret, interval) = (picks.single_best_regret, picks.single_best_regret_interval);
    let rows = [
        row("the selector", Some(picks.regret), Some(picks.regret_interval), Some(picks.mean_tau)),
        row("the selector, given another replication", picks.regret_other_draw, None, None),
        row("simulating the other replications", picks.other_draws_regret, None, None),
        row(&single, Some(regret), Some(interval), Some(picks.single_best_mean_tau)),
        row("the per-scenario best", Some(0.0), None, Some(picks.best_mean_tau)),
    ];
    page.table(&["<pick by", "regret", "95% interval", "mean τ"], rows.into_iter().flatten());
    page.wide(charts::regrets(scores));
}

fn slices(page: &mut Document, scores: &Scores) {
    let all = Vec::from_iter(scores.held_out.iter().chain(&scores.quartiles));
    if all.is_empty() {
        return;
    }
    page.heading("Where it loses");
    let what = if scores.held_out.is_empty() { "" } else { "each set that was held out, then " };
    page.say(format!("The regret in {what}the quartiles of each factor:"));
    let mut headings =
        vec!["<scenarios with", "count", "regret", "single best's", "worse by over 1"];
    headings.extend(scores.picks.other_draws_regret.map(|_| "other replications'"));
    let row = |it: &&Slice| {
        let [scenarios, worse] =
            [it.scenarios, it.picks_worse_by_over_1].map(|it| count(it as u64));
        let [regret, single] = [it.regret, it.single_best_regret].map(percent);
        let other = or_dash(it.other_draws_regret);
        [it.name.clone(), scenarios, regret, single, worse, other][..headings.len()].to_vec()
    };
    page.table(&headings, all.iter().map(row));
    page.wide(charts::bars("The selector's regret", all.iter().map(|it| (&it.name, it.regret))));
}

fn techniques(page: &mut Document, scores: &Scores) {
    page.heading("Each technique");
    page.say(
        "How often each is picked and is the best, ties included; its regret if always used, and how much \
         of that the selector saves; and the error in its τ:",
    );
    let rows = scores.techniques.iter().map(|it| {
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
    let of_picks = ["<technique", "picked", "best", "regret", "gap closed", "95% interval"];
    page.table(&[&of_picks[..], &["RMSE", "mean error", "coverage"]].concat(), rows);
    let chart = |title, of: &dyn Fn(&OfTechnique) -> f64| {
        charts::bars(title, scores.techniques.iter().map(|it| (it.technique, of(it))))
    };
    let scenarios = scores.scenarios as f64;
    page.wide(chart("How often each technique is picked", &|it| it.picked as f64 / scenarios));
    let title = "Predicted against true τ, in a sample of the runs";
    page.panels([charts::scatter(title, &scores.points)]);
    page.wide(chart("The mean relative error in τ", &|it| it.errors.mean_relative_error));
    if !scores.errors.coverage.is_nan() {
        page.wide(chart("The coverage of the 90% intervals", &|it| it.errors.coverage));
    }
}

fn robustness(page: &mut Document, scores: &Scores) {
    let classes = &scores.robustness_classes;
    page.heading("Robustness");
    page.say(format!(
        "Over five classes of τ, the accuracy is {} and the balanced error {}; always guessing the commonest gives {} and {}.",
        percent(classes.accuracy),
        percent(classes.balanced_error),
        percent(classes.commonest_accuracy),
        percent(classes.commonest_balanced_error)
    ));
    page.say("The second table answers \"is some technique robust?\" for each tolerance.");
    let mut names = Vec::from(classes.boundaries.map(|boundary| format!("below {boundary}")));
    names.extend(classes.boundaries.last().map(|last| format!("{last} or more")));
    let row = |name: String, counts: &[usize]| {
        Vec::from_iter([name].into_iter().chain(counts.iter().map(|&it| count(it as u64))))
    };
    let counts = names.iter().zip(&classes.counts).map(|(name, it)| row(name.clone(), it));
    page.table(&[&["<true τ, and predicted:".to_owned()], &names[..]].concat(), counts);
    let verdicts = scores.some_is_robust.iter().map(|it| {
        let counts = [it.true_positives, it.false_negatives, it.false_positives, it.true_negatives];
        let shares = [it.sensitivity, it.specificity].map(or_dash);
        [row(it.tolerance.to_string(), &counts), shares.into()].concat()
    });
    let headings =
        ["τ_user", "true yes", "false no", "false yes", "true no", "sensitivity", "specificity"];
    page.table(&headings, verdicts);
    page.wide(charts::classes(&names, classes));
    page.panels([charts::verdicts(&scores.some_is_robust)]);
}

fn importance(page: &mut Document, scores: &Scores) {
    let most = || scores.importance.iter().take(MOST_FEATURES);
    page.heading("Features");
    page.say(
        "The features whose shuffling costs the most; those that overlap cover for each other:",
    );
    let rows = most().map(|it| {
        vec![it.feature.into(), percent(it.regret_rise), figure(it.square_log_error_rise)]
    });
    page.table(&["<feature", "rise in regret", "in the squared error of ln τ"], rows);
    let rises = most().map(|it| (it.feature, it.regret_rise));
    page.wide(charts::bars("The rise in regret when a feature is shuffled", rises));
}

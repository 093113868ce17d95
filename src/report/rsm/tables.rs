//! A fit in sentences and tables.

use crate::files::runs::Cell;
use crate::learn::surface::Power;
use crate::report::chart::tick_name;
use crate::report::document::{Document, verbatim};
use crate::report::words::{count, figure, round_figure};
use crate::rsm::analysis::{Named, Source};
use crate::rsm::choice::{SIGNIFICANT, Step};
use crate::rsm::compare::{Comparison, Errors};
use crate::rsm::factor::{Factor, Kind};
use crate::rsm::{Fit, Goal, Prediction};

pub(super) const SCORE_HEADINGS: [&str; 5] = ["<model", "<scored on", "RMSE", "MAPE", "R²"];

/// What the user asked of a fit.
pub(crate) struct Answers {
    pub confidence: f64,
    pub predictions: Vec<Prediction>,
    pub optimum: Option<(Goal, Prediction)>,
}

/// A figure, or a dash where there is none.
fn optional(value: Option<f64>) -> String {
    value.map_or("-".to_owned(), figure)
}

/// The response as the surface models it.
pub(super) fn scale(fitted: &Fit) -> String {
    match (fitted.surface.power, &fitted.data.response) {
        (Power::PLAIN, name) => name.clone(),
        (Power::LOG, name) => format!("ln({name})"),
        (Power(power), name) => format!("{name}^{power}"),
    }
}

/// The name that a variant of an enum has in JSON.
pub(super) fn serial_name(variant: impl serde::Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}

pub(super) fn share(value: Option<f64>) -> String {
    value.map_or("-".to_owned(), |it| if it > -100.0 { format!("{it:.4}") } else { figure(it) })
}

fn chance(p: Option<f64>) -> String {
    if p.is_some_and(|p| p < 1e-4) { "<0.0001".to_owned() } else { share(p) }
}

/// Seven digits, since the terms of an equation in actual units largely cancel.
fn digits(value: f64) -> String {
    Cell::Number(format!("{value:.6e}").parse().unwrap_or(value)).to_string()
}

/// The intercept comes first.
fn equation<'a>(left: &str, terms: impl Iterator<Item = (&'a str, f64)>) -> String {
    let term = |(at, (name, value)): (usize, (&str, f64))| match at {
        0 => digits(value),
        _ => format!(" {} {} {name}", if value < 0.0 { '-' } else { '+' }, digits(value.abs())),
    };
    format!("{left} = {}", terms.enumerate().map(term).collect::<String>())
}

pub(super) fn symbols(fitted: &Fit) -> String {
    let meaning = |Factor { symbol, name, kind, .. }: &Factor| match kind {
        &Kind::Numeric { low, high, log } => {
            let scale = if log { ", on a log scale" } else { "" };
            format!(
                "{symbol} is {name}, with {} as -1 and {} as 1{scale}.",
                digits(low),
                digits(high)
            )
        }
        Kind::Categorical { levels } => format!(
            "{symbol} is {name}: [level] is 1 at that level, -1 at {} and else 0.",
            levels[levels.len() - 1]
        ),
    };
    fitted.data.factors.iter().map(meaning).collect::<Vec<_>>().join(" ")
}

pub(super) fn equations(document: &mut Document, fitted: &Fit) {
    let summary = fitted.summary();
    let coded = fitted.analysis.coded.0.iter().map(|(name, value)| (name.as_str(), *value));
    document.say(format!("Coded:  {}", equation(&scale(fitted), coded)));
    document.say(format!("Actual: {}", equation(&scale(fitted), fitted.equation())));
    document.say(symbols(fitted));
    if !fitted.eliminated.is_empty() {
        let each: Vec<String> =
            fitted.eliminated.iter().map(|it| format!("{} (p = {:.2})", it.term, it.p)).collect();
        document.say(format!("Backward elimination dropped {}.", each.join(", ")));
    }

    document.heading("Fit");
    let shares = [Some(summary.r2), Some(summary.adjusted_r2), summary.predicted_r2].map(share);
    let figures =
        [summary.press, Some(summary.std_dev), summary.cv_percent, summary.adequate_precision];
    document.table(
        &["R²", "adjusted R²", "predicted R²", "PRESS", "std. dev.", "CV %", "adequate precision"],
        [shares.into_iter().chain(figures.map(optional)).collect()],
    );
    if fitted.surface.is_saturated() {
        document.say(
            "There are only as many runs as coefficients, so F, p and the intervals are unavailable. \
             Further runs would give them.",
        );
    } else if summary.std_dev == 0.0 {
        document.say("The fit is exact, so there is no error to test the terms against.");
    }
    if summary.press.is_none() {
        document.say(
            "There is no PRESS: a run has leverage 1, and the model cannot be fitted without it.",
        );
    }
    if let Some(it) = &fitted.box_cox {
        let advice = match it.advised.0 {
            _ if it.advised == fitted.surface.power => "the response is on a good scale".to_owned(),
            1.0 => "try --transform none".to_owned(),
            0.0 => "try --transform log".to_owned(),
            power => format!("try --transform {power}"),
        };
        let [low, high] = it.interval;
        document.say(format!(
            "Box-Cox: λ = {:.2} (95%: {low:.2} to {high:.2}), so {advice}.",
            it.lambda
        ));
    }
    fitted.box_cox_note.iter().for_each(|note| document.say(format!("{note}.")));
}

pub(super) fn variance(document: &mut Document, fitted: &Fit) {
    let analysis = &fitted.analysis;
    let row = |(name, source): &(String, Source)| {
        let find =
            |named: &Named<f64>| named.0.iter().find(|it| it.0 == *name).map(|it| figure(it.1));
        let tests = [source.f.map(figure), source.p.map(|p| chance(Some(p)))];
        let rest =
            tests.into_iter().chain([&analysis.coded, &analysis.coded_standard_errors].map(find));
        let known =
            [name.replace('_', " "), figure(source.ss), source.df.to_string(), figure(source.ms)];
        known.into_iter().chain(rest.map(Option::unwrap_or_default)).collect()
    };
    document.heading("Analysis of variance (type III)");
    document.table(
        &["<source", "SS", "df", "MS", "F", "p", "coded", "s.e."],
        analysis.anova.0.iter().map(row),
    );
    let lack_of_fit = analysis.anova.0.iter().find(|it| it.0 == "lack_of_fit");
    if lack_of_fit.and_then(|it| it.1.p).is_some_and(|p| p < SIGNIFICANT) {
        document.say(
            "The lack of fit is significant: the model misses some of the shape, which its intervals \
             do not allow for.",
        );
    }
    analysis.lack_of_fit_note.iter().for_each(|note| document.say(format!("There is {note}.")));
}

pub(super) fn orders(document: &mut Document, fitted: &Fit) {
    let row = |step: &Step| {
        vec![
            serial_name(step.order),
            optional(step.added.map(|it| it.ss)),
            step.added.map_or("-".to_owned(), |it| it.df.to_string()),
            optional(step.added.and_then(|it| it.f)),
            chance(step.added.and_then(|it| it.p)),
            chance(step.lack_of_fit_p),
            share(step.adjusted_r2),
            share(step.predicted_r2),
            step.obstacle.unwrap_or(if step.suggested { "suggested" } else { "" }).to_owned(),
        ]
    };
    document.heading("What each order adds");
    let headings =
        ["<order", "SS", "df", "F", "p", "lack-of-fit p", "adjusted R²", "predicted R²", "<"];
    document.table(&headings, fitted.sequential.iter().map(row));
}

pub(super) fn score_row(model: &str, scored_on: &str, errors: Errors) -> Vec<String> {
    let mape = errors.mape_percent.map_or("-".to_owned(), |it| format!("{it:.2}%"));
    vec![model.to_owned(), scored_on.to_owned(), figure(errors.rmse), mape, share(errors.r2)]
}

/// A row for each model and each way that it was scored.
pub(super) fn scores(
    Comparison { validation, cross_validation, .. }: &Comparison,
) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for (score, unit) in [(validation, ""), (cross_validation, " runs,")] {
        let Some(score) = score else { continue };
        let on = format!("{}{unit} {}", count(score.runs as u64), score.method);
        let network = match score.network_rmse_by_seed.len() {
            1 => "network".to_owned(),
            seeds => format!("network, median of {seeds} seeds"),
        };
        rows.push(score_row("surface", &on, score.surface));
        rows.extend(score.network.map(|errors| score_row(&network, &on, errors)));
    }
    rows
}

pub(super) fn comparison(document: &mut Document, comparison: &Comparison) {
    let rows = scores(comparison);
    if !rows.is_empty() {
        document.heading("On runs that were not fitted to");
        document.table(&SCORE_HEADINGS, rows);
    }
    if let Some(neural) = &comparison.network {
        let searched: Vec<String> = neural
            .search
            .iter()
            .map(|it| format!("{}: {}", it.hidden, figure(it.search_rmse)))
            .collect();
        let sizes: Vec<String> = neural.members.iter().map(|it| it.hidden.to_string()).collect();
        let scale = if neural.members[0].log_response { "'s logarithm" } else { "" };
        document.say(format!(
            "The network models the response{scale} with {} tanh units, from the search's leaders.",
            sizes.join(" + ")
        ));
        document.say(format!("The search's RMSE by size: {}.", searched.join(", ")));
    }
    if let seen @ 1.. = comparison.validation_settings_seen {
        document.say(format!("{seen} of the validation runs repeat a setting that was fitted to."));
    }
    if let runs @ 1.. = comparison.runs_not_held_out {
        document.say(format!(
            "{runs} runs are not scored, as the surface cannot be fitted without them."
        ));
    }
}

pub(super) fn answers(document: &mut Document, fitted: &Fit, answers: &Answers) {
    let (factors, network) = (&fitted.data.factors, fitted.comparison.network.as_ref());
    let level = round_figure(100.0 * answers.confidence);
    let mut headings: Vec<String> = factors.iter().map(|it| verbatim(&it.name)).collect();
    headings.extend([
        "predicted".to_owned(),
        format!("{level}% for the mean"),
        format!("{level}% for one run"),
    ]);
    headings.extend(network.map(|_| "network".to_owned()).into_iter().chain(["<".to_owned()]));
    let row = |it: &Prediction| {
        let setting = |(factor, &value): (&Factor, &f64)| match factor.cell(value) {
            Cell::Number(value) if value.fract() != 0.0 => tick_name(value),
            cell => cell.to_string(),
        };
        let mut row: Vec<String> = factors.iter().zip(&it.point).map(setting).collect();
        let interval = |[low, high]: [f64; 2]| match low.is_nan() {
            true => "unavailable".to_owned(),
            false => format!("{} to {}", figure(low), figure(high)),
        };
        row.extend([
            figure(it.predicted),
            interval(it.confidence_interval),
            interval(it.prediction_interval),
        ]);
        row.extend(it.network.map(figure));
        row.push(if it.extrapolation.is_some() { "extrapolated" } else { "" }.to_owned());
        row
    };
    if !answers.predictions.is_empty() {
        document.heading(format!("Predictions of {}", fitted.data.response));
        document.table(&headings, answers.predictions.iter().map(row));
    }
    if let Some((goal, optimum)) = &answers.optimum {
        let which = if *goal == Goal::Min { "lowest" } else { "highest" };
        document.heading(format!("The {which} {} within the bounds", fitted.data.response));
        document.table(&headings, [row(optimum)]);
    }
}

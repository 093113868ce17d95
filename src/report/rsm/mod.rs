//! Designs, fits and studies as documents.

mod contour;
mod diagnostics;
mod effects;
mod tables;

pub(crate) use self::tables::Answers;
use self::tables::{scale, serial_name};
use super::document::{Document, verbatim};
use super::words::{count, figure};
use crate::rsm::{Design, Fit, PolicyFit, StudyResults};

pub(crate) fn design(design: &Design) -> Document {
    let (runs, model) = (count(design.runs.len() as u64), &design.model);
    let mut document =
        Document::new(format!("{runs} runs, for the terms {}", model.labels().join(", ")));
    let names = model.factors.iter().map(|it| format!("{} ({})", verbatim(&it.name), it.symbol));
    let headings: Vec<String> =
        ["run".to_owned()].into_iter().chain(names).chain(["<role".to_owned()]).collect();
    let rows = design.runs.iter().zip(1..).map(|(run, number): (_, u32)| {
        let cells = design.space.cells(&run.point).into_iter().map(|cell| cell.to_string());
        [number.to_string()].into_iter().chain(cells).chain([serial_name(run.role)]).collect()
    });
    document.table(&headings, rows);
    if let Some(ln_det) = design.ln_det_xtx {
        document
            .say(format!("ln det X′X = {ln_det:.4}, with {} coefficients.", model.columns.len()));
    }
    if let Some(alpha) = design.alpha {
        document
            .say(format!("The axial runs lie alpha = {alpha:.6} times as far out as the cube."));
    }
    document
}

pub(crate) fn fit(fitted: &Fit, answers: Option<&Answers>, with_charts: bool) -> Document {
    let mut document =
        Document::new(format!("{}, from {} runs", scale(fitted), count(fitted.data.runs() as u64)));
    tables::equations(&mut document, fitted);
    if let Some(answers) = answers {
        tables::answers(&mut document, fitted, answers);
    }
    tables::comparison(&mut document, &fitted.comparison);
    tables::variance(&mut document, fitted);
    tables::orders(&mut document, fitted);
    if with_charts {
        document.heading("The surface");
        document.hint(
            "Factors that a picture does not show are held at their centre, or their first level. Dots are \
             the runs, whatever their other settings.",
        );
        document.panels(contour::all(fitted).into_iter().chain(effects::all(fitted)));
        document.heading("Diagnostics");
        document.hint(
            "Residuals should follow the normal plot's line, and show no pattern against the prediction or \
             the run. An external residual is scaled by the error of the fit without its run; beyond the red \
             lines (5%, over all runs) the run is an outlier.",
        );
        document.panels(diagnostics::all(fitted));
    }
    document
}

pub(crate) fn study(StudyResults { fits: policies, published, .. }: &StudyResults) -> Document {
    let first = &policies[0].fit;
    let mut document = Document::new(format!(
        "{}, from {} simulated runs for each policy",
        first.data.response,
        first.data.runs()
    ));
    let fit = |PolicyFit { policy, fit: fitted, .. }: &PolicyFit| {
        let (analysis, summary) = (&fitted.analysis, &fitted.analysis.summary);
        let mean = fitted.data.values.iter().sum::<f64>() / fitted.data.runs() as f64;
        let figures =
            [figure(mean), tables::share(Some(summary.r2)), tables::share(summary.predicted_r2)];
        [policy.to_string(), analysis.terms.join(", ")].into_iter().chain(figures).collect()
    };
    document.table(&["<policy", "<terms", "mean", "R²", "predicted R²"], policies.iter().map(fit));
    document.say(tables::symbols(first));

    document.heading("On further simulated runs, which neither model was fitted to");
    let scores = policies.iter().flat_map(|PolicyFit { policy, fit: fitted, .. }| {
        let rows = tables::scores(&fitted.comparison).into_iter();
        rows.map(move |row| [vec![policy.to_string()], row].concat())
    });
    document.table(&[&["<policy"][..], &tables::SCORE_HEADINGS].concat(), scores);

    if let Some(published) = published {
        document.heading("The published measurements");
        document.say(format!(
            "The paper measured only LJF and gives no run times. With equal run times, a simulation matches the \
             order of its 16 runs (rank correlation {:.2}), but not their seconds.",
            published.rank_correlation
        ));
        let row = |name, errors| tables::score_row(name, "4 validation runs", errors);
        let theirs = [
            row("published surface", published.published_surface),
            row("published network", published.published_network),
        ];
        let ours = tables::scores(&published.refit.comparison);
        document.table(&tables::SCORE_HEADINGS, theirs.into_iter().chain(ours));
        document.say(format!(
            "The published network was chosen partly on the validation runs. Ours, and our surface ({}), are chosen \
             and fitted on the 16 runs alone.",
            published.refit.analysis.terms.join(", ")
        ));
    }
    document
}

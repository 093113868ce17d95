//! The ONNX graphs of selectors and response surfaces, with their scaling and decoding inside.

use super::graph::{BOOL, Dimension, FLOAT, Graph, INT64, Metadata};
use super::onnx_features;
use super::regression::Regressor;
use super::surface::{Coding, Power};
use crate::selector::model::Model;
use crate::selector::networks::Networks;
use crate::selector::predictor::{
    Body, LOG_ERROR, MOST_SQUASHED, PENALTY, Predictor, SHARPNESS, Scaling, Widening,
};

fn output_in_range(graph: &mut Graph, features: &str, scalings: &[Scaling]) {
    let (low, high): (Vec<f32>, Vec<f32>) = scalings.iter().map(Scaling::seen).unzip();
    let above = graph.with("GreaterOrEqual", features, &low);
    let below = graph.with("LessOrEqual", features, &high);
    let inside = graph.op("And", &[&above, &below]);
    let inside = graph.cast(&inside, FLOAT);
    let all = graph.across_columns("ReduceMin", &inside);
    graph.cast(&all, BOOL);
    graph.output("in_range", BOOL, None);
}

/// As [`Predictor::chance_below`]. `bound` is the log of the least τ.
fn chance_below(
    graph: &mut Graph,
    predictor: &Predictor,
    [bound, errors]: [&str; 2],
    limit: f64,
) -> String {
    let (limit, log_tau) =
        (graph.floats(&[1], &[libm::log(limit) as f32]), graph.op("Log", &["tau"]));
    let room = graph.op("Sub", &[&limit, &log_tau]);
    let (residual, axes) = (graph.op("Div", &[&room, errors]), graph.integers(&[1], &[2]));
    // Each stretch between two percentiles adds up to a hundredth.
    let residual = graph.op("Unsqueeze", &[&residual, &axes]);
    let widths = predictor.residuals.windows(2).map(|it| (it[1] - it[0]).max(1e-30));
    let into = graph.with("Sub", &residual, &predictor.residuals[..100]);
    let shares = graph.with("Div", &into, &Vec::from_iter(widths));
    let shares = graph.clamp(&shares, &[0.0], &[1.0]);
    let sum = graph.node("ReduceSum", &[&shares, &axes], &[("keepdims", 0)]);
    let (chance, is_possible) =
        (graph.with("Div", &sum, &[100.0]), graph.op("Less", &[bound, &limit]));
    let is_possible = graph.cast(&is_possible, FLOAT);
    graph.op("Mul", &[&chance, &is_possible])
}

/// A selector for the `kept` ones of its techniques. The steps are those of [`Predictor::predict`].
pub(crate) fn selector(
    model: &Model,
    kept: &[usize],
    tolerance: Option<f64>,
    metadata: &Metadata,
) -> Vec<u8> {
    let (mut graph, predictor, techniques) =
        (Graph::default(), &model.predictor, model.techniques.len());
    let features = &if model.feature_set.is_portable() {
        onnx_features::features(&mut graph)
    } else {
        graph.input("features", FLOAT, Some(Dimension::Fixed(model.features.len())));
        "features".to_owned()
    };
    let outputs = match &predictor.body {
        Body::Networks(networks) => {
            let row =
                |part: fn(&Scaling) -> f32| Vec::from_iter(predictor.scalings.iter().map(part));
            let cut = graph.clamp(features, &row(|it| it.low), &row(|it| it.high));
            let centred = graph.with("Sub", &cut, &row(|it| it.mean));
            let scaled = graph.with("Mul", &centred, &row(|it| it.scale));
            graph.networks(&scaled, networks, "Relu")
        }
        Body::Trees(trees) => graph.trees(features, trees),
    };
    let squashed = graph.clamp(&outputs, &[0.0], &[MOST_SQUASHED]);
    let grown = graph.op("Exp", &[&squashed]);
    let grown = graph.with("Sub", &grown, &[1.0]);
    let logs = graph.with("Div", &grown, &[SHARPNESS]);
    let (best, behind) =
        (graph.columns(&logs, [0]), graph.columns(&logs, kept.iter().map(|at| 1 + at)));
    let above = graph.op("Add", &[&best, &behind]);

    let errors_from = 1 + (predictor.outputs_each() - 1) * techniques;
    let mut errors = graph.columns(&outputs, kept.iter().map(|at| errors_from + at));
    if let Some(Widening { feature, from, slope }) = predictor.widening {
        let value = graph.columns(features, [feature]);
        let beyond = graph.with("Sub", &value, &[from]);
        let beyond = graph.op("Relu", &[&beyond]);
        let wider = graph.with("Mul", &beyond, &[slope]);
        errors = graph.op("Add", &[&errors, &wider]);
    }
    let errors = graph.clamp(&errors, &[LOG_ERROR.0], &[LOG_ERROR.1]);
    let errors = graph.op("Exp", &[&errors]);
    let (bound, (down, up)) = (graph.columns(features, [0]), predictor.reach());
    for (name, reach) in [("tau", 0.0), ("tau_low", down), ("tau_high", up)] {
        let miss = graph.with("Mul", &errors, &[reach]);
        let moved = graph.op("Add", &[&above, &miss]);
        let moved = graph.op("Relu", &[&moved]);
        let log_tau = graph.op("Add", &[&bound, &moved]);
        graph.op("Exp", &[&log_tau]);
        graph.output(name, FLOAT, Some(kept.len()));
    }
    let mut score = "tau".to_owned();
    let chances = predictor.finishing.then(|| {
        let chances = graph.columns(&outputs, kept.iter().map(|at| 1 + techniques + at));
        let (chances, least) =
            (graph.clamp(&chances, &[0.0], &[1.0]), graph.in_each_row("ReduceMin", "tau"));
        // The penalised τ, less the penalty that all techniques share.
        let penalty = graph.with("Mul", &least, &[PENALTY]);
        let gain = graph.op("Sub", &["tau", &penalty]);
        score = graph.op("Mul", &[&chances, &gain]);
        chances
    });
    graph.node("ArgMin", &[&score], &[("axis", 1), ("keepdims", 0)]);
    graph.output("pick", INT64, None);
    output_in_range(&mut graph, features, &predictor.scalings);
    if let Some(chances) = &chances {
        graph.op("Identity", &[chances]);
        graph.output("chance_finished", FLOAT, Some(kept.len()));
    }
    if let Some(tolerance) = tolerance {
        let below = chance_below(&mut graph, predictor, [&bound, &errors], tolerance);
        if let Some(chances) = &chances {
            graph.op("Mul", &[&below, chances]);
        }
        graph.output("chance_robust", FLOAT, Some(kept.len()));
    }
    graph.finish("selector", metadata)
}

fn singles(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}

/// The coded inputs, and then a column of ones.
fn coded_inputs(graph: &mut Graph, codings: &[Coding]) -> String {
    graph.input("factors", FLOAT, Some(Dimension::Fixed(codings.len())));
    let mut parts = Vec::new();
    for (factor, coding) in codings.iter().enumerate() {
        let value = graph.columns("factors", [factor]);
        parts.push(match *coding {
            Coding::Number { centre, half_range, log } => {
                let scaled = if log { graph.op("Log", &[&value]) } else { value };
                let centred = graph.with("Sub", &scaled, &[centre as f32]);
                graph.with("Div", &centred, &[half_range as f32])
            }
            Coding::Levels(levels) => {
                let indices: Vec<f32> = (0..levels).map(|level| level as f32).collect();
                let [own, last] = [&indices[..levels - 1], &indices[levels - 1..]].map(|indices| {
                    let equal = graph.with("Equal", &value, indices);
                    graph.cast(&equal, FLOAT)
                });
                graph.op("Sub", &[&own, &last])
            }
        });
    }
    let first = graph.columns("factors", [0]);
    let zeros = graph.with("Mul", &first, &[0.0]);
    parts.push(graph.with("Add", &zeros, &[1.0]));
    graph.node("Concat", &parts.iter().map(String::as_str).collect::<Vec<_>>(), &[("axis", 1)])
}

/// Undoes the power. `value` must be the last node's result.
fn output_response(graph: &mut Graph, value: &str, power: Power) {
    if power == Power::LOG {
        graph.op("Exp", &[value]);
    } else if power != Power::PLAIN {
        let positive = graph.op("Relu", &[value]);
        graph.with("Pow", &positive, &[(1.0 / power.0) as f32]);
    }
    graph.output("response", FLOAT, None);
}

/// A response surface, from `factors [batch, F]` in their own units to `response [batch]`.
/// Each coefficient multiplies the product of the inputs in its entry of `products`.
pub(crate) fn polynomial(
    codings: &[Coding],
    products: &[&[usize]],
    coefficients: &[f64],
    power: Power,
    metadata: &Metadata,
) -> Vec<u8> {
    let mut graph = Graph::default();
    let inputs = coded_inputs(&mut graph, codings);
    let ones: usize = codings.iter().map(|coding| coding.inputs()).sum();
    let nth = |at: usize| products.iter().map(move |product| *product.get(at).unwrap_or(&ones));
    let mut columns = graph.columns(&inputs, nth(0));
    for at in 1..products.iter().map(|product| product.len()).max().unwrap_or(0) {
        let next = graph.columns(&inputs, nth(at));
        columns = graph.op("Mul", &[&columns, &next]);
    }
    let sum = graph.with("MatMul", &columns, &singles(coefficients));
    output_response(&mut graph, &sum, power);
    graph.finish("surface", metadata)
}

/// A fitted network, with the same input and output as a [`polynomial`].
pub(crate) fn network(codings: &[Coding], regressor: &Regressor, metadata: &Metadata) -> Vec<u8> {
    let Regressor { network: Networks { widths, members, weights }, intercept, power, .. } =
        regressor;
    let network = Networks { widths: widths.clone(), members: *members, weights: singles(weights) };
    let mut graph = Graph::default();
    let inputs = coded_inputs(&mut graph, codings);
    let column = graph.networks(&inputs, &network, "Tanh");
    let sum = graph.across_columns("ReduceMean", &column);
    let value = graph.with("Add", &sum, &[*intercept as f32]);
    output_response(&mut graph, &value, *power);
    graph.finish("network", metadata)
}

//! A predictor as an ONNX graph, with its scaling and decoding inside.

use onnx_ir::{AttributeProto, AttributeType};

use super::graph::{BOOL, FLOAT, Graph, INT64};
use crate::selector::networks::Networks;
use crate::selector::predictor::{Body, Predictor, Scaling};
use crate::selector::predictor::{LOG_ERROR, MOST_SQUASHED, SHARPNESS};
use crate::selector::trees::{Node, Trees};

fn mean_of_networks(graph: &mut Graph, scalings: &[Scaling], networks: &Networks) -> String {
    let row = |part: fn(&Scaling) -> f32| scalings.iter().map(part).collect::<Vec<f32>>();
    let cut = graph.clamp("features", &row(|it| it.low), &row(|it| it.high));
    let centred = graph.with("Sub", &cut, &row(|it| it.mean));
    let scaled = graph.with("Mul", &centred, &row(|it| it.scale));
    let mut members = Vec::new();
    for member in 0..networks.members {
        let mut values = scaled.clone();
        for (depth, layer) in networks.layers(member).enumerate() {
            if depth > 0 {
                values = graph.op("Relu", &[&values]);
            }
            let outputs = layer.biases.len();
            let weights = graph.floats(&[layer.weights.len() / outputs, outputs], layer.weights);
            let biases = graph.floats(&[outputs], layer.biases);
            values = graph.op("Gemm", &[&values, &weights, &biases]);
        }
        members.push(values);
    }
    let sum = graph.op("Sum", &members.iter().map(String::as_str).collect::<Vec<_>>());
    graph.with("Div", &sum, &[networks.members.into()])
}

fn sum_of_trees(graph: &mut Graph, trees: &Trees) -> String {
    const NODE_LISTS: [&str; 5] = [
        "nodes_treeids",
        "nodes_nodeids",
        "nodes_featureids",
        "nodes_truenodeids",
        "nodes_falsenodeids",
    ];
    const LEAF_LISTS: [&str; 3] = ["target_treeids", "target_nodeids", "target_ids"];
    let (mut nodes, mut leaves) = (Vec::new(), Vec::new());
    let (mut modes, mut thresholds, mut weights) = (Vec::new(), Vec::new(), Vec::new());
    for (tree, (at, node)) in
        trees.each().enumerate().flat_map(|it| std::iter::repeat(it.0).zip(it.1.iter().enumerate()))
    {
        let (mode, threshold, row) = match *node {
            Node::Split { feature, threshold, below } => {
                ("BRANCH_LEQ", threshold, [tree, at, feature, below, below + 1])
            }
            Node::Leaf(leaf) => {
                leaves.extend((0..trees.width).map(|output| [tree, at, output]));
                weights.extend(trees.values(leaf));
                ("LEAF", 0.0, [tree, at, 0, 0, 0])
            }
        };
        nodes.push(row);
        modes.push(mode.as_bytes().to_vec().into());
        thresholds.push(threshold);
    }
    let sums = graph.node(
        "TreeEnsembleRegressor",
        &["features"],
        &[("n_targets", trees.base.len() as i64)],
    );
    graph.in_classical_domain();
    let named = |name: &str, kind: AttributeType| AttributeProto {
        name: name.to_owned(),
        type_: kind.into(),
        ..Default::default()
    };
    let lists = (NODE_LISTS
        .iter()
        .enumerate()
        .map(|(at, name)| (name, nodes.iter().map(|it| it[at] as i64).collect())))
    .chain(
        LEAF_LISTS
            .iter()
            .enumerate()
            .map(|(at, name)| (name, leaves.iter().map(|it| it[at] as i64).collect())),
    );
    for (name, ints) in lists {
        graph.attach(AttributeProto { ints, ..named(name, AttributeType::INTS) });
    }
    for (name, floats) in [("nodes_values", thresholds), ("target_weights", weights)] {
        graph.attach(AttributeProto { floats, ..named(name, AttributeType::FLOATS) });
    }
    graph.attach(AttributeProto { strings: modes, ..named("nodes_modes", AttributeType::STRINGS) });
    graph.with("Add", &sums, &trees.base)
}

fn publish_in_range(graph: &mut Graph, scalings: &[Scaling]) {
    let (low, high): (Vec<f32>, Vec<f32>) = scalings.iter().map(Scaling::seen).unzip();
    let above = graph.with("GreaterOrEqual", "features", &low);
    let below = graph.with("LessOrEqual", "features", &high);
    let inside = graph.op("And", &[&above, &below]);
    let inside = graph.node("Cast", &[&inside], &[("to", FLOAT.into())]);
    let all = graph.across_columns("ReduceMin", &inside);
    graph.node("Cast", &[&all], &[("to", BOOL.into())]);
    graph.publish("in_range", BOOL, None);
}

/// The model's bytes, for the `kept` ones of its so many techniques.
pub(crate) fn export(
    predictor: &Predictor,
    techniques: usize,
    kept: &[usize],
    metadata: &[(&str, String)],
) -> Vec<u8> {
    let mut graph = Graph::default();
    let outputs = match &predictor.body {
        Body::Networks(networks) => mean_of_networks(&mut graph, &predictor.scalings, networks),
        Body::Trees(trees) => sum_of_trees(&mut graph, trees),
    };
    let squashed = graph.clamp(&outputs, &[0.0], &[MOST_SQUASHED]);
    let grown = graph.op("Exp", &[&squashed]);
    let grown = graph.with("Sub", &grown, &[1.0]);
    let logs = graph.with("Div", &grown, &[SHARPNESS]);
    let (best, behind) =
        (graph.columns(&logs, [0]), graph.columns(&logs, kept.iter().map(|at| 1 + at)));
    let above = graph.op("Add", &[&best, &behind]);

    let errors = graph.columns(&outputs, kept.iter().map(|at| 1 + techniques + at));
    let errors = graph.clamp(&errors, &[LOG_ERROR.0], &[LOG_ERROR.1]);
    let errors = graph.op("Exp", &[&errors]);
    let (bound, (down, up)) = (graph.columns("features", [0]), predictor.reach());
    for (name, reach) in [("tau", 0.0), ("tau_low", down), ("tau_high", up)] {
        let miss = graph.with("Mul", &errors, &[reach]);
        let moved = graph.op("Add", &[&above, &miss]);
        let moved = graph.op("Relu", &[&moved]);
        let log_tau = graph.op("Add", &[&bound, &moved]);
        graph.op("Exp", &[&log_tau]);
        graph.publish(name, FLOAT, Some(kept.len()));
    }
    graph.node("ArgMin", &["tau"], &[("axis", 1), ("keepdims", 0)]);
    graph.publish("pick", INT64, None);
    publish_in_range(&mut graph, &predictor.scalings);
    graph.finish("selector", ("features", predictor.scalings.len()), metadata)
}

//! A portable selector as a C header. The files beside this one are its text, with `@NAME@` for each
//! part that depends on the model.

mod steps;

use crate::selector::model::Model;
use crate::selector::networks::Networks;
use crate::selector::predictor::{Body, MOST_SQUASHED, SHARPNESS, Scaling};
use crate::selector::profile::{MOST_BINS, MOST_VALUE};
use crate::selector::trees::{Node, Trees};
use crate::technique::openmp::{Runtime, SetSchedule};

/// `networks.h` works out so many of a layer's outputs at a time.
const BLOCK: usize = 32;

/// A selector for the `kept` ones of its techniques.
pub(crate) fn selector(model: &Model, kept: &[usize], runtime: Runtime) -> String {
    let (predictor, techniques) = (&model.predictor, kept.iter().map(|&at| model.techniques[at]));
    let outputs = Vec::from_iter([0].into_iter().chain(kept.iter().map(|at| 1 + at)));
    let body = match &predictor.body {
        Body::Networks(it) => networks(it, &predictor.scalings, &outputs),
        Body::Trees(it) => trees(it, &outputs),
    };
    let names = Vec::from_iter(techniques.clone().map(|it| it.to_string()));
    let calls = Vec::from_iter(techniques.map(|it| runtime.set_schedule(it).unwrap_or_default()));
    let of_calls = |part: fn(&SetSchedule) -> i64| list(calls.iter().map(part));
    let seen = predictor.scalings.iter().map(|it| floats(<[f32; 2]>::from(it.seen())));
    filled(
        include_str!("selector.h"),
        &[
            ("VERSION", env!("CARGO_PKG_VERSION").to_owned()),
            ("TECHNIQUES", kept.len().to_string()),
            ("MOST_BINS", MOST_BINS.to_string()),
            ("MOST_VALUE", format!("{MOST_VALUE:e}")),
            ("MOST_SQUASHED", float(MOST_SQUASHED)),
            ("SHARPNESS", float(SHARPNESS)),
            ("RUNTIME", runtime.name().to_owned()),
            ("FEATURES", model.features.len().to_string()),
            ("KINDS", of_calls(|it| it.kind.into())),
            ("SIZES", of_calls(|it| it.tasks.into())),
            ("EACH", of_calls(|it| it.chunks_each.into())),
            ("SEEN", list(seen)),
            ("STEPS", steps::features(&model.features)),
            ("NAME_BYTES", (1 + names.iter().map(String::len).max().unwrap_or(0)).to_string()),
            ("NAMES", list(names.iter().map(|name| format!("{name:?}")))),
            ("MODEL", body),
        ],
    )
}

/// Only the wanted `outputs` of the last layer are kept.
fn networks(networks: &Networks, scalings: &[Scaling], outputs: &[usize]) -> String {
    let (mut widths, mut all) =
        (Vec::from_iter(networks.widths.iter().map(|&it| it.into())), Vec::new());
    let layers = widths.len() - 1;
    widths[layers] = outputs.len();
    for (depth, (weights, biases)) in
        (0..networks.members).flat_map(|it| networks.layers(it).enumerate())
    {
        let columns =
            if depth + 1 == layers { outputs.to_vec() } else { Vec::from_iter(0..biases.len()) };
        for block in columns.chunks(BLOCK) {
            for row in [biases].into_iter().chain(weights.chunks(biases.len())) {
                all.extend((0..BLOCK).map(|at| block.get(at).map_or(0.0, |&column| row[column])));
            }
        }
    }
    let scalings = scalings.iter().map(|it| floats([it.low, it.high, it.mean, it.scale]));
    let widest = widths.iter().map(|width| width.next_multiple_of(BLOCK)).max().unwrap_or(0);
    filled(
        include_str!("networks.h"),
        &[
            ("WIDEST", widest.to_string()),
            ("LAYERS", layers.to_string()),
            ("MEMBERS", networks.members.to_string()),
            ("WIDTHS", list(widths)),
            ("SCALINGS", list(scalings)),
            ("WEIGHTS", floats(all)),
        ],
    )
}

/// C has no empty arrays, so the nodes and the sizes each end with one that is not used.
fn trees(trees: &Trees, outputs: &[usize]) -> String {
    let node = |node: &Node| match *node {
        Node::Split { feature, threshold, below } => {
            format!("{{{feature}, {}, {below}}}", float(threshold))
        }
        Node::Leaf(leaf) => format!("{{-1, 0, {leaf}}}"),
    };
    let rows = trees.leaves.chunks(trees.width).chain([&trees.base[..]]);
    let leaf = |row: &[f32]| floats(outputs.iter().map(|&at| row.get(at).copied().unwrap_or(0.0)));
    filled(
        include_str!("trees.h"),
        &[
            ("TREE_SIZES", list(trees.sizes.iter().chain(&[0]))),
            ("NODES", list(trees.nodes.iter().chain(&[Node::Leaf(0)]).map(node))),
            ("LEAVES", list(rows.map(leaf))),
        ],
    )
}

fn filled(text: &str, parts: &[(&str, String)]) -> String {
    parts
        .iter()
        .fold(text.to_owned(), |text, (name, part)| text.replace(&format!("@{name}@"), part))
}

/// A literal that reads back as the same bits.
fn float(value: f32) -> String {
    format!("{value:?}f")
}

fn floats(values: impl IntoIterator<Item = f32>) -> String {
    list(values.into_iter().map(float))
}

/// An initialiser, in lines of about 100 characters.
fn list(items: impl IntoIterator<Item: ToString>) -> String {
    let (mut text, mut line_start) = ("{".to_owned(), 0);
    for item in items.into_iter().map(|it| it.to_string()) {
        if text.len() > 1 && text.len() - line_start + item.len() > 100 {
            line_start = text.len() + 2;
            text += ",\n        ";
        } else if text.len() > 1 {
            text += ", ";
        }
        text += &item;
    }
    text + "}"
}

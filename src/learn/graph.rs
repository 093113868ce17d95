//! Builds ONNX graphs. Each operation returns the name of its result.

use onnx_ir::{
    AttributeProto, AttributeType, GraphProto, Message, ModelProto, NodeProto, TensorProto,
    ValueInfoProto,
};

use crate::selector::networks::Networks;
use crate::selector::trees::{Node, Trees};

/// ONNX's codes for the types of elements.
pub(super) const FLOAT: i32 = 1;
pub(super) const INT64: i32 = 7;
pub(super) const BOOL: i32 = 9;
pub(super) const DOUBLE: i32 = 11;
/// Old enough for runtimes from 2021 on.
const OPSET: i64 = 13;
const IR_VERSION: i64 = 7;
/// The domain of the operators for trees.
const ML_DOMAIN: &str = "ai.onnx.ml";

/// Keys and values that a file carries beside its graph.
pub(super) type Metadata<'a> = [(&'a str, String)];

/// The number of a tensor's columns, or a name for one that the caller chooses.
pub(super) enum Dimension {
    Fixed(usize),
    Named(&'static str),
}

#[derive(Default)]
pub(super) struct Graph(GraphProto);

impl Graph {
    fn constant(&mut self, dims: &[usize], tensor: TensorProto) -> String {
        let name = format!("c{}", self.0.initializer.len());
        let dims = dims.iter().map(|&size| size as i64).collect();
        self.0.initializer.push(TensorProto { name: name.clone(), dims, ..tensor });
        name
    }

    pub fn integers(&mut self, dims: &[usize], values: &[i64]) -> String {
        let int64_data = values.to_vec();
        self.constant(dims, TensorProto { data_type: INT64, int64_data, ..Default::default() })
    }

    pub fn double(&mut self, value: f64) -> String {
        let double_data = vec![value];
        self.constant(&[], TensorProto { data_type: DOUBLE, double_data, ..Default::default() })
    }

    pub fn floats(&mut self, dims: &[usize], values: &[f32]) -> String {
        let float_data = values.to_vec();
        self.constant(dims, TensorProto { data_type: FLOAT, float_data, ..Default::default() })
    }

    fn last_node(&mut self) -> &mut NodeProto {
        self.0.node.last_mut().expect("a node comes first")
    }

    /// Gives the last node an attribute, whose value the caller sets.
    fn attribute(&mut self, name: &str, kind: AttributeType) -> &mut AttributeProto {
        let attribute = self.last_node().attribute.push_mut(Default::default());
        (attribute.name, attribute.type_) = (name.to_owned(), kind.into());
        attribute
    }

    pub fn node(&mut self, op: &str, inputs: &[&str], attributes: &[(&str, i64)]) -> String {
        let output = format!("v{}", self.0.node.len());
        self.0.node.push(NodeProto {
            op_type: op.to_owned(),
            input: inputs.iter().map(|&input| input.to_owned()).collect(),
            output: vec![output.clone()],
            ..Default::default()
        });
        for &(name, value) in attributes {
            self.attribute(name, AttributeType::INT).i = value;
        }
        output
    }

    pub fn op(&mut self, op: &str, inputs: &[&str]) -> String {
        self.node(op, inputs, &[])
    }

    pub fn cast(&mut self, value: &str, element: i32) -> String {
        self.node("Cast", &[value], &[("to", element.into())])
    }

    /// An operation between a value and a constant row, or a single constant.
    pub fn with(&mut self, op: &str, value: &str, row: &[f32]) -> String {
        let row = self.floats(&[row.len()], row);
        self.op(op, &[value, &row])
    }

    pub fn clamp(&mut self, value: &str, low: &[f32], high: &[f32]) -> String {
        let raised = self.with("Max", value, low);
        self.with("Min", &raised, high)
    }

    pub fn columns(&mut self, value: &str, columns: impl IntoIterator<Item = usize>) -> String {
        let columns = Vec::from_iter(columns.into_iter().map(|column| column as i64));
        let indices = self.integers(&[columns.len()], &columns);
        self.node("Gather", &[value, &indices], &[("axis", 1)])
    }

    /// Reduces `[batch, columns]` to `[batch]`.
    pub fn across_columns(&mut self, op: &str, value: &str) -> String {
        let output = self.node(op, &[value], &[("keepdims", 0)]);
        self.attribute("axes", AttributeType::INTS).ints = vec![1];
        output
    }

    /// Reduces `[batch, columns]` to `[batch, 1]`.
    pub fn in_each_row(&mut self, op: &str, value: &str) -> String {
        let output = self.op(op, &[value]);
        self.attribute("axes", AttributeType::INTS).ints = vec![1];
        output
    }

    /// As [`Networks::outputs`], with the operator `activation` between the layers.
    pub fn networks(&mut self, inputs: &str, networks: &Networks, activation: &str) -> String {
        let mut members = Vec::new();
        for member in 0..networks.members {
            let mut values = inputs.to_owned();
            for (depth, (weights, biases)) in networks.layers(member).enumerate() {
                if depth > 0 {
                    values = self.op(activation, &[&values]);
                }
                let weights = self.floats(&[weights.len() / biases.len(), biases.len()], weights);
                let biases = self.floats(&[biases.len()], biases);
                values = self.op("Gemm", &[&values, &weights, &biases]);
            }
            members.push(values);
        }
        let sum = self.op("Sum", &members.iter().map(String::as_str).collect::<Vec<_>>());
        self.with("Div", &sum, &[networks.members.into()])
    }

    /// As [`Trees::outputs`].
    pub fn trees(&mut self, inputs: &str, trees: &Trees) -> String {
        let (mut nodes, mut leaves) = (Vec::new(), Vec::new());
        let (mut modes, mut thresholds, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        for (tree, its_nodes) in trees.each().enumerate() {
            for (at, node) in its_nodes.iter().enumerate() {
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
        }
        let targets = [("n_targets", trees.base.len() as i64)];
        let sums = self.node("TreeEnsembleRegressor", &[inputs], &targets);
        self.last_node().domain = ML_DOMAIN.to_owned();
        let of_nodes = ["treeids", "nodeids", "featureids", "truenodeids", "falsenodeids"];
        for (at, name) in of_nodes.iter().enumerate() {
            self.attribute(&format!("nodes_{name}"), AttributeType::INTS).ints =
                nodes.iter().map(|row| row[at] as i64).collect();
        }
        for (at, name) in ["target_treeids", "target_nodeids", "target_ids"].iter().enumerate() {
            self.attribute(name, AttributeType::INTS).ints =
                leaves.iter().map(|row| row[at] as i64).collect();
        }
        self.attribute("nodes_values", AttributeType::FLOATS).floats = thresholds;
        self.attribute("target_weights", AttributeType::FLOATS).floats = weights;
        self.attribute("nodes_modes", AttributeType::STRINGS).strings = modes;
        self.with("Add", &sums, &trees.base)
    }

    pub fn input(&mut self, name: &str, element: i32, columns: Option<Dimension>) {
        self.0.input.push(batched(name, element, columns));
    }

    /// Makes the last node's result an output of the graph.
    pub fn output(&mut self, name: &str, element: i32, columns: Option<usize>) {
        self.last_node().output[0] = name.to_owned();
        self.0.output.push(batched(name, element, columns.map(Dimension::Fixed)));
    }

    /// The bytes of the model.
    pub fn finish(self, name: &str, metadata: &Metadata) -> Vec<u8> {
        let has_trees = self.0.node.iter().any(|node| node.domain == ML_DOMAIN);
        let mut model = ModelProto {
            ir_version: IR_VERSION,
            producer_name: "loopcast".to_owned(),
            producer_version: env!("CARGO_PKG_VERSION").to_owned(),
            graph: Some(GraphProto { name: name.to_owned(), ..self.0 }).into(),
            ..Default::default()
        };
        model.opset_import.push_mut(Default::default()).version = OPSET;
        if has_trees {
            let import = model.opset_import.push_mut(Default::default());
            (import.domain, import.version) = (ML_DOMAIN.to_owned(), 2);
        }
        for (key, value) in metadata {
            let entry = model.metadata_props.push_mut(Default::default());
            (entry.key, entry.value) = ((*key).to_owned(), value.clone());
        }
        model.write_to_bytes().expect("a graph of this size has an encoding")
    }
}

/// A tensor of the shape `[batch]` or `[batch, columns]`.
fn batched(name: &str, element: i32, columns: Option<Dimension>) -> ValueInfoProto {
    let mut info = ValueInfoProto { name: name.to_owned(), ..Default::default() };
    let tensor = info.type_.mut_or_insert_default().mut_tensor_type();
    tensor.elem_type = element;
    let dims = &mut tensor.shape.mut_or_insert_default().dim;
    dims.push_mut(Default::default()).set_dim_param("batch".to_owned());
    match columns {
        Some(Dimension::Fixed(count)) => {
            dims.push_mut(Default::default()).set_dim_value(count as i64)
        }
        Some(Dimension::Named(name)) => {
            dims.push_mut(Default::default()).set_dim_param(name.to_owned())
        }
        None => {}
    }
    info
}

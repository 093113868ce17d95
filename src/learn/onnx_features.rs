//! The part of a portable selector's graph that goes from a profile to the features.
//!
//! A number has the shape `[batch, 1]`, or no dimensions if all the batch shares it. Inside a loop it
//! has a column for each index.

use super::graph::{DOUBLE, Dimension, FLOAT, Graph, INT64};
use super::symbols::{Language, Operation, write_features};
use crate::selector::portable::{Field, List, Reduction};

/// Declares the inputs, and returns the name of the features.
pub(super) fn features(graph: &mut Graph) -> String {
    let costs = List::Costs.name();
    graph.input(costs, DOUBLE, Some(Dimension::Named("bins")));
    let (axis, axes) = (graph.integers(&[], &[1]), graph.integers(&[1], &[1]));
    let (first, zero) = (graph.columns(costs, [0]), graph.double(0.0));
    let zeros = graph.op("Mul", &[&first, &zero]);
    let mut steps = Steps { graph, axis, axes, zeros, intercepts: String::new() };
    let bin = steps.bins();
    let before = steps.graph.node("CumSum", &[costs, &steps.axis], &[("exclusive", 1)]);
    let rise = steps.apply(Operation::Mul, &[&bin, costs]);
    steps.intercepts = steps.apply(Operation::Sub, &[&before, &rise]);
    let results = write_features(&mut steps);
    let columns = Vec::from_iter(results.iter().map(|it| steps.for_each_row(it)));
    graph.input(List::Speeds.name(), DOUBLE, Some(Dimension::Named("stretches")));
    let all =
        graph.node("Concat", &Vec::from_iter(columns.iter().map(String::as_str)), &[("axis", 1)]);
    graph.cast(&all, FLOAT)
}

struct Steps<'a> {
    graph: &'a mut Graph,
    /// The columns' axis, as a number and as a list.
    axis: String,
    axes: String,
    intercepts: String,
    /// Of the shape `[batch, 1]`.
    zeros: String,
}

impl Steps<'_> {
    fn for_each_row(&mut self, value: &str) -> String {
        self.graph.op("Add", &[value, &self.zeros])
    }

    fn list(&self, list: List) -> String {
        if list == List::Intercepts { self.intercepts.clone() } else { list.name().to_owned() }
    }

    /// The index of each bin.
    fn bins(&mut self) -> String {
        let count = self.length(List::Costs);
        self.begin_loop(&count, 0)
    }
}

impl Language for Steps<'_> {
    fn field(&mut self, field: Field) -> String {
        let is_count = [Field::Tasks, Field::Workers].contains(&field);
        self.graph.input(field.name(), if is_count { INT64 } else { DOUBLE }, None);
        let column = self.graph.op("Unsqueeze", &[field.name(), &self.axes]);
        self.graph.cast(&column, DOUBLE)
    }

    fn constant(&mut self, value: f64) -> String {
        self.graph.double(value)
    }

    fn length(&mut self, list: List) -> String {
        let shape = self.graph.op("Shape", &[&self.list(list)]);
        let length = self.graph.op("Gather", &[&shape, &self.axis]);
        self.graph.cast(&length, DOUBLE)
    }

    fn summary(&mut self) -> [String; 4] {
        // A cast rounds toward 0, so the first bin stands for the one before it.
        let (costs, bins, half) = (List::Costs.name(), self.bins(), self.constant(0.5));
        let earlier = self.graph.op("Sub", &[&bins, &half]);
        let previous = self.item(List::Costs, &earlier);
        let steps = self.graph.op("Sub", &[costs, &previous]);
        let [squares, square_steps] = [costs, &steps].map(|it| self.graph.op("Mul", &[it, it]));
        let terms = [squares, square_steps, self.graph.op("Abs", &[&steps])];
        let [squares, square_steps, steps] =
            terms.map(|it| self.graph.op("ReduceSum", &[&it, &self.axes]));
        [squares, self.graph.in_each_row("ReduceMax", costs), square_steps, steps]
    }

    fn item(&mut self, list: List, index: &str) -> String {
        let indices = self.for_each_row(index);
        let indices = self.graph.cast(&indices, INT64);
        self.graph.node("GatherElements", &[&self.list(list), &indices], &[("axis", 1)])
    }

    fn apply(&mut self, operation: Operation, operands: &[&str]) -> String {
        let graph = &mut *self.graph;
        let name = match operation {
            Operation::Add => "Add",
            Operation::Sub => "Sub",
            Operation::Mul => "Mul",
            Operation::Div => "Div",
            Operation::AtMost => "Min",
            Operation::AtLeast => "Max",
            Operation::Logarithm => "Log",
            Operation::Root => "Sqrt",
            // Older runtimes have no Floor in double precision.
            Operation::Whole => {
                let whole = graph.cast(operands[0], INT64);
                return graph.cast(&whole, DOUBLE);
            }
            Operation::IfPositive => {
                let zero = graph.double(0.0);
                let is_positive = graph.op("Greater", &[operands[0], &zero]);
                return graph.op("Where", &[&is_positive, operands[1], operands[2]]);
            }
        };
        graph.op(name, operands)
    }

    fn begin_loop(&mut self, count: &str, _: usize) -> String {
        let [zero, one] = [0.0, 1.0].map(|it| self.graph.double(it));
        self.graph.op("Range", &[&zero, count, &one])
    }

    fn end_loop(&mut self, terms: &[(Reduction, String)]) -> Vec<String> {
        let reduce = |(reduction, term): &(Reduction, String)| match reduction {
            Reduction::Sum => self.graph.op("ReduceSum", &[term, &self.axes]),
            Reduction::Highest => self.graph.in_each_row("ReduceMax", term),
        };
        terms.iter().map(reduce).collect()
    }
}

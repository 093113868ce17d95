//! The statements of the C header that go from a profile to the features.

use crate::learn::symbols::{Language, Operation, write_features};
use crate::selector::portable::{Field, List, Reduction};

/// They fill in `features`, which have these names.
pub(super) fn features(names: &[String]) -> String {
    let mut steps = Steps::default();
    for (at, (result, name)) in write_features(&mut steps).iter().zip(names).enumerate() {
        steps.line(&format!("features[{at}] = (float){result}; /* {name} */"));
    }
    steps.text
}

#[derive(Default)]
struct Steps {
    text: String,
    variables: usize,
    /// Those of the loop that is open.
    results: Vec<String>,
}

impl Steps {
    fn line(&mut self, statement: &str) {
        let indent = if self.results.is_empty() { 4 } else { 8 };
        self.text += &format!("{:indent$}{statement}\n", "");
    }

    fn variable(&mut self, value: &str) -> String {
        self.variables += 1;
        let name = format!("v{}", self.variables);
        self.line(&format!("double {name} = {value};"));
        name
    }
}

impl Language for Steps {
    fn field(&mut self, field: Field) -> String {
        let value = self.variable(&format!("(double)loop->{}", field.name()));
        self.line(&format!("if (!loopcast_is_number({value})) return 0;"));
        value
    }

    fn constant(&mut self, value: f64) -> String {
        format!("{value:?}")
    }

    fn length(&mut self, list: List) -> String {
        self.variable(if list == List::Speeds { "stretches" } else { "bins" })
    }

    /// `selector.h` works these out in its one pass over the bins.
    fn summary(&mut self) -> [String; 4] {
        ["squares", "highest", "square_steps", "steps"].map(str::to_owned)
    }

    fn item(&mut self, list: List, index: &str) -> String {
        self.variable(&format!("{}[(long long){index}]", list.name()))
    }

    fn apply(&mut self, operation: Operation, operands: &[&str]) -> String {
        let [a, b, c] = [0, 1, 2].map(|at| operands.get(at).unwrap_or(&""));
        self.variable(&match operation {
            Operation::Add => format!("{a} + {b}"),
            Operation::Sub => format!("{a} - {b}"),
            Operation::Mul => format!("{a} * {b}"),
            Operation::Div => format!("{a} / {b}"),
            Operation::AtMost => format!("{a} < {b} ? {a} : {b}"),
            Operation::AtLeast => format!("{a} > {b} ? {a} : {b}"),
            Operation::Logarithm => format!("log({a})"),
            Operation::Root => format!("sqrt({a})"),
            Operation::Whole => format!("(double)(long long){a}"),
            Operation::IfPositive => format!("{a} > 0 ? {b} : {c}"),
        })
    }

    fn begin_loop(&mut self, count: &str, terms: usize) -> String {
        let results = Vec::from_iter((0..terms).map(|_| self.variable("0")));
        self.line(&format!("for (int i = 0; i < (int){count}; i++) {{"));
        self.results = results;
        self.variable("i")
    }

    fn end_loop(&mut self, terms: &[(Reduction, String)]) -> Vec<String> {
        for ((reduction, term), result) in terms.iter().zip(self.results.clone()) {
            self.line(&match reduction {
                Reduction::Sum => format!("{result} += {term};"),
                Reduction::Highest => format!("{result} = {result} > {term} ? {result} : {term};"),
            });
        }
        let results = std::mem::take(&mut self.results);
        self.line("}");
        results
    }
}

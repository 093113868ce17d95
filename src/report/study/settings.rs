//! What was given of a scenario and what was assumed, in words.

use crate::files::description::NEXT_FILE;
use crate::files::{Description, ScenarioSource};
use crate::report::words;
use crate::technique::formulas;

/// The assumed settings in words. The speed is left out for timed costs, as it has no effect there.
fn assumed(source: &ScenarioSource) -> Vec<(String, String)> {
    let in_words = |(key, value): (&str, f64)| {
        let text = match (key, value) {
            ("speed", _) if source.recipe.costs.is_timed() => return None,
            ("speed", _) => words::scaled(value) + "f",
            ("overhead" | "latency", _) => words::round_time(value),
            ("bandwidth", f64::INFINITY) => "unlimited".to_owned(),
            ("bandwidth", _) => format!("{} B/s", words::figure(value)),
            _ => value.to_string(),
        };
        Some((key.replace('_', " "), text))
    };
    source.assumed().iter().filter_map(in_words).collect()
}

/// What was given and then what was assumed, as names and values.
pub(crate) fn settings(source: &ScenarioSource) -> Vec<(String, String)> {
    let given = Description::keys().filter_map(|key| {
        Some((key.replace('_', " "), source.description.text(key)?.replace(NEXT_FILE, ", ")))
    });
    let formulas = formulas(&source.description.formulas).into_iter();
    let given = given.chain(formulas.map(|(name, formula)| (name.to_owned(), formula.to_owned())));
    given.chain(assumed(source).into_iter().map(|(key, text)| (key, text + " (assumed)"))).collect()
}

pub(crate) fn assumed_items(source: &ScenarioSource) -> impl Iterator<Item = String> {
    assumed(source).into_iter().map(|(key, text)| format!("{key} {text}"))
}

/// A line of text, or none if nothing was assumed.
pub(crate) fn assumed_line(source: &ScenarioSource) -> String {
    let items: Vec<String> = assumed_items(source).collect();
    if items.is_empty() { String::new() } else { format!("Assumed: {}.\n", items.join(", ")) }
}

//! `loopcast rsm`

mod design;
mod fit;
mod library;
mod study;

use serde_json::Value;

use crate::support::{Desk, number, repository};

const FIT: &str =
    "rsm fit ljf_design.csv --response att --factor schedule_size --factor cluster_size";

fn desk() -> Desk {
    Desk::with_files_of(&repository("examples/rsm"))
}

/// Whatever `expected` holds, `found` holds to so many digits.
#[track_caller]
fn assert_digits(found: &Value, expected: &Value, digits: i32, what: &str) {
    match expected {
        Value::Object(fields) => {
            for (name, field) in fields {
                assert_digits(&found[name], field, digits, &format!("{what}.{name}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(found.as_array().map(Vec::len), Some(items.len()), "{what}");
            items
                .iter()
                .enumerate()
                .for_each(|(at, it)| assert_digits(&found[at], it, digits, what));
        }
        Value::Number(_) => {
            let (found, expected) = (number(found), number(expected));
            let is_close = (found - expected).abs() <= 10_f64.powi(-digits) * expected.abs();
            assert!(is_close, "{what}: {found} is not {expected}");
        }
        _ => assert_eq!(found, expected, "{what}"),
    }
}

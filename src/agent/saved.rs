//! A saved agent: its state as JSON, with the version of the format and a checksum.

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use twox_hash::XxHash64;

use crate::error::{Error, ErrorKind, Result};
use crate::version::Format;

/// Its steps upgrade the value of `state`.
const FORMAT: Format<Value> = Format(&[]);

/// The checksum is of a canonical form, so that other tools may reorder keys and respell numbers.
/// That form has keys in this order, and any others after them alphabetically. Its numbers are
/// floats, except under the keys marked `#`. Released files depend on this list: never change it.
const CANONICAL_KEYS: &str = "techniques mind #tasks #workers prior untaught tried memory lookout \
    now earlier window #suspect #bounces readings forecasts #leader tuning q v judge dice #steps \
    #rested #stayed #left #pick update policy reward alpha gamma beta epsilon temperature #rounds \
    tolerance #technique time robustness imbalance #runs last scatter expected undo reading pooled \
    usual_variance mean variance sum count #looks #last_step flexibility_s seen_s #seed #throws";

fn make_canonical(value: &mut Value, is_integer: bool, keys: &[&str]) {
    match value {
        Value::Number(number) if !is_integer => *value = json!(number.as_f64()),
        Value::Array(items) => items.iter_mut().for_each(|it| make_canonical(it, false, keys)),
        Value::Object(fields) => {
            let rank = |key: &str| keys.iter().position(|it| it.trim_start_matches('#') == key);
            let ranked = |(key, value): (String, _)| (rank(&key).unwrap_or(keys.len()), key, value);
            let mut sorted: Vec<_> = std::mem::take(fields).into_iter().map(ranked).collect();
            sorted.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
            for (rank, key, mut value) in sorted {
                make_canonical(
                    &mut value,
                    keys.get(rank).is_some_and(|it| it.starts_with('#')),
                    keys,
                );
                fields.insert(key, value);
            }
        }
        _ => {}
    }
}

fn checksum(mut state: Value) -> String {
    make_canonical(&mut state, false, &Vec::from_iter(CANONICAL_KEYS.split_whitespace()));
    format!("{:016x}", XxHash64::oneshot(0, state.to_string().as_bytes()))
}

pub(super) fn write(state: &impl Serialize) -> String {
    json!({"format": FORMAT.version(), "xxh64": checksum(json!(state)), "state": state}).to_string()
}

pub(super) fn read<T: DeserializeOwned>(text: &str) -> Result<T> {
    fn damaged(cause: impl Display) -> Error {
        let message = format!("the saved agent is truncated or changed: {cause}; start a new one");
        Error::new(ErrorKind::Damaged, message)
    }
    let saved: Value =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(damaged)?;
    let version = saved["format"].as_u64().ok_or_else(|| damaged("it names no format"))?;
    let mut state = saved["state"].clone();
    // A newer format may have another kind of checksum, and is refused as newer just below.
    if version <= FORMAT.version().into() && saved["xxh64"] != checksum(state.clone()) {
        return Err(damaged("its checksum differs"));
    }
    FORMAT.upgrade(version, &mut state).map_err(|error| error.at("the saved agent"))?;
    T::deserialize(state).map_err(damaged)
}

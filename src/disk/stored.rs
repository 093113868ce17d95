//! What datasets and models have in common: a versioned JSON file, and checksums of the others.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use super::input;
use crate::error::{Error, Result, quoted, refuse};
use crate::technique::Technique;

pub(crate) fn checksum(bytes: &[u8]) -> String {
    format!("{:016x}", XxHash64::oneshot(0, bytes))
}

pub(crate) fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec_pretty(value).expect("plain data has a JSON form")
}

/// Reads a JSON file whose `format` must be `known`. `mend` says what to do if it is damaged.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path, known: u32, mend: &str) -> Result<T> {
    from_json(&input::bytes(path, input::DESCRIPTION_BYTES)?, path, known, mend)
}

pub(crate) fn from_json<T: DeserializeOwned>(
    bytes: &[u8],
    path: &Path,
    known: u32,
    mend: &str,
) -> Result<T> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let text = input::text(bytes).map_err(|error| error.at(path.display()))?;
    let damaged = |cause| {
        Error::input(format!("{} is truncated or damaged: {cause}; {mend}", path.display()))
    };
    let Version { format } = serde_json::from_str(&text).map_err(damaged)?;
    if format != known {
        refuse!(
            "{} has format {format}, and this release reads {known}; use a newer loopcast",
            path.display()
        );
    }
    serde_json::from_str(&text).map_err(|cause| match unknown_technique(&text) {
        Some(name) => Error::input(format!(
            "{} has the technique {}, which this loopcast does not know; open it with the program that \
             defines that technique, or with a newer loopcast",
            path.display(),
            quoted(&name)
        )),
        None => damaged(cause),
    })
}

/// Of a manifest or a model.
fn unknown_technique(text: &str) -> Option<String> {
    let json: serde_json::Value = serde_json::from_str(text).ok()?;
    let names = json.pointer("/model/techniques").or(json.get("techniques"))?.as_array()?;
    let mut names = names.iter().filter_map(|name| name.as_str());
    names.find(|name| name.parse::<Technique>().is_err()).map(str::to_owned)
}

pub(crate) fn numbers_to(numbers: &[f32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

pub(crate) fn numbers_from(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

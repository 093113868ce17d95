//! What datasets and models have in common: a versioned JSON file, and checksums of the others.

use std::fmt::Display;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use twox_hash::XxHash64;

use super::input;
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::technique::Technique;
use crate::version::Format;

pub(crate) fn checksum(bytes: &[u8]) -> String {
    format!("{:016x}", XxHash64::oneshot(0, bytes))
}

#[cfg_attr(not(feature = "dataset"), expect(dead_code))]
pub(crate) fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec_pretty(value).expect("plain data has a JSON form")
}

/// Reads a JSON file whose `format` is any up to this release's. `mend` says what to do if it is damaged.
#[cfg_attr(not(feature = "dataset"), expect(dead_code))]
pub(crate) fn read_json<T: DeserializeOwned>(
    path: &Path,
    format: &Format<Value>,
    mend: &str,
) -> Result<T> {
    from_json(&input::bytes(path, input::DESCRIPTION_BYTES)?, path, format, mend)
}

pub(crate) fn from_json<T: DeserializeOwned>(
    bytes: &[u8],
    path: &Path,
    format: &Format<Value>,
    mend: &str,
) -> Result<T> {
    let damaged = |cause: &dyn Display| {
        let message = format!("{} is truncated or damaged: {cause}; {mend}", path.display());
        Error::new(ErrorKind::Damaged, message).about_file(path)
    };
    let text = input::text(bytes).map_err(|error| error.in_file(path))?;
    let mut json: Value = serde_json::from_str(&text).map_err(|cause| damaged(&cause))?;
    let version = json["format"].as_u64().ok_or_else(|| damaged(&"it has no format"))?;
    format.upgrade(version, &mut json).map_err(|error| error.in_file(path))?;
    json["format"] = format.version().into();
    T::deserialize(&json).map_err(|cause| match unknown_technique(&json) {
        Some(name) => Error::input(format!(
            "{} has the technique {}, which this loopcast does not know; open it with the program that \
             defines that technique, or with a newer loopcast",
            path.display(),
            quoted(name)
        ))
        .about_file(path),
        None => damaged(&cause),
    })
}

/// A technique that a manifest or a model names, and that this program lacks.
fn unknown_technique(json: &Value) -> Option<&str> {
    let names = json.pointer("/model/techniques").or(json.get("techniques"))?.as_array()?;
    let mut names = names.iter().filter_map(|name| name.as_str());
    names.find(|name| name.parse::<Technique>().is_err())
}

#[cfg_attr(not(feature = "train"), expect(dead_code))]
pub(crate) fn numbers_to(numbers: &[f32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

pub(crate) fn numbers_from(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

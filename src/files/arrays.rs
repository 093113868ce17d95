//! Costs in structured files: NumPy arrays, JSON arrays and objects, and WfFormat instances.

use std::collections::BTreeMap;
use std::io;

use npyz::{DType, NpyFile, TypeChar};
use serde::Deserialize;

use super::number::Mark;
use super::reading::{Reading, Recording};
use super::value::Value;
use crate::error::{Error, Result, quoted, refuse};
use crate::scenario::units::CostUnit;

pub(super) const NPY_MAGIC: &[u8] = b"\x93NUMPY";
const JSON_KINDS: &str = "JSON costs must be a flat array of numbers, an object of names and numbers, or a WfFormat instance";
const NPY_FIX: &str =
    "save one column of numbers, as in numpy.save(file, costs.astype(float).ravel())";

pub(super) fn from_npy(bytes: &[u8]) -> Result<Vec<f64>> {
    let damaged = |cause| Error::input(format!("the NumPy file is truncated or damaged: {cause}"));
    // Records have nested brackets in their header, which take the parser exponential time.
    let header =
        bytes.get(10..).unwrap_or_default().split(|&byte| byte == b'}').next().unwrap_or_default();
    if header.iter().filter(|byte| b"([{".contains(byte)).count() > 4 {
        refuse!("the array holds records; {NPY_FIX}");
    }
    let file = NpyFile::new(bytes).map_err(damaged)?;
    let shape = file.shape();
    if shape.iter().filter(|&&length| length != 1).count() > 1 {
        refuse!("the array has the shape {shape:?}, so the tasks' order is unclear; {NPY_FIX}");
    }
    if file.len() > bytes.len() as u64 {
        refuse!("the NumPy file is truncated: its header promises {} values", file.len());
    }
    let DType::Plain(element) = file.dtype() else { refuse!("the array holds records; {NPY_FIX}") };
    let values = match (element.type_char(), element.size_field()) {
        (TypeChar::Float, 8) => file.into_vec(),
        (TypeChar::Float, 4) => floats(file, f32::into),
        (TypeChar::Int, 8) => floats(file, |it: i64| it as f64),
        (TypeChar::Int, 4) => floats(file, i32::into),
        (TypeChar::Int, 2) => floats(file, i16::into),
        (TypeChar::Int, 1) => floats(file, i8::into),
        (TypeChar::Uint, 8) => floats(file, |it: u64| it as f64),
        (TypeChar::Uint, 4) => floats(file, u32::into),
        (TypeChar::Uint, 2) => floats(file, u16::into),
        (TypeChar::Uint, 1) => floats(file, u8::into),
        _ => refuse!("the array has the type {element}; {NPY_FIX}"),
    };
    values.map_err(damaged)
}

fn floats<T: npyz::Deserialize>(file: NpyFile<&[u8]>, cast: fn(T) -> f64) -> io::Result<Vec<f64>> {
    Ok(file.into_vec()?.into_iter().map(cast).collect())
}

/// Whether text starts as a JSON array or object does, and not as a title in brackets.
pub(super) fn is_json(text: &str) -> bool {
    let text = text.trim_start();
    text.starts_with('{')
        || text.strip_prefix('[').is_some_and(|rest| {
            let first = rest.trim_start();
            !first.starts_with(char::is_alphabetic)
                || ["null", "NaN", "Infinity"].iter().any(|word| first.starts_with(word))
        })
}

#[derive(Deserialize)]
struct Instance {
    workflow: Workflow,
}

/// Since version 1.5 of WfFormat, the measured tasks lie under `execution`.
#[derive(Deserialize)]
struct Workflow {
    execution: Option<Box<Workflow>>,
    #[serde(default, alias = "jobs")]
    tasks: Vec<Task>,
}

#[derive(Deserialize)]
struct Task {
    #[serde(rename = "runtimeInSeconds", alias = "runtime")]
    runtime_s: f64,
    command: Option<Program>,
    category: Option<String>,
}

#[derive(Deserialize)]
struct Program {
    program: Option<String>,
}

impl Task {
    fn kind(&self) -> &str {
        let program = self.command.as_ref().and_then(|command| command.program.as_deref());
        program.or(self.category.as_deref()).unwrap_or("")
    }
}

/// Costs from an array, or from an object of names and costs. A cost may be text such as "250ms".
fn from_items(json: serde_json::Value, how: &Reading) -> Result<Recording> {
    let items: Vec<(String, serde_json::Value)> = match json {
        serde_json::Value::Object(fields) => {
            fields.into_iter().map(|it| (quoted(&it.0), it.1)).collect()
        }
        serde_json::Value::Array(items) => {
            (0..).map(|at| format!("index {at}")).zip(items).collect()
        }
        _ => Vec::new(),
    };
    let value = |(place, item): (String, serde_json::Value)| {
        let text = item.as_str().map_or_else(|| item.to_string(), str::to_owned);
        match Value::amount(&text, how.mark.unwrap_or(Mark::Point), "cost") {
            Err(_) if !item.is_string() && !item.is_number() => refuse!("at {place}: {JSON_KINDS}"),
            value => value.map_err(|error| error.at(format_args!("at {place}"))),
        }
    };
    Recording::of_values(items.into_iter().map(value).collect::<Result<_>>()?, how.unit)
}

pub(super) fn from_json(text: &str, how: &Reading) -> Result<Recording> {
    #[derive(Deserialize)]
    struct Keys {
        workflow: Option<serde::de::IgnoredAny>,
    }
    let invalid = |cause: serde_json::Error| Error::input(format!("{cause}; {JSON_KINDS}"));
    // Plain numbers take far less memory this way.
    if let Ok(numbers) = serde_json::from_str(text) {
        return Recording::of_numbers(numbers, how.unit);
    } else if text.trim_start().starts_with('[')
        || serde_json::from_str::<Keys>(text).map_err(invalid)?.workflow.is_none()
    {
        return from_items(serde_json::from_str(text).map_err(invalid)?, how);
    }
    let (Instance { workflow }, kind) =
        (serde_json::from_str(text).map_err(invalid)?, how.task_kind.as_deref());
    let tasks = workflow.execution.map_or(workflow.tasks, |execution| execution.tasks);
    let mut kinds: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
    for task in &tasks {
        kinds.entry(task.kind()).or_default().push(task.runtime_s);
    }
    let listed = |(kind, times): (&&str, &Vec<f64>)| format!("{} ({})", quoted(kind), times.len());
    let listing = kinds.iter().take(30).map(listed).collect::<Vec<_>>().join(", ");
    let values = match kind {
        None if kinds.len() > 1 => {
            refuse!("the workflow has several kinds of task: {listing}; pick one with `task_kind`")
        }
        None => kinds.into_values().next().unwrap_or_default(),
        Some(kind) => {
            let in_any_case = kinds.iter().find(|it| it.0.eq_ignore_ascii_case(kind));
            let Some(times) = kinds.get(kind).or(in_any_case.map(|it| it.1)) else {
                refuse!("the workflow has no task of the kind {}; it has {listing}", quoted(kind));
            };
            times.clone()
        }
    };
    Recording::of_numbers(values, how.stated_unit(Some((CostUnit::SECONDS, "runtimeInSeconds")))?)
}

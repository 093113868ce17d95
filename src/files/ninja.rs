//! The times of a build's commands, from Ninja's `.ninja_log`.

use std::collections::{HashMap, HashSet};

use super::dialect::lines;
use crate::disk::input::line_at;
use crate::error::{Error, Result};

pub(super) fn is_log(text: &str) -> bool {
    text.starts_with("# ninja log v")
}

/// Milliseconds, in the order in which the commands started. The log grows with each build, so an
/// output counts with its last entry. A command with several outputs counts once.
pub(super) fn times_ms(text: &str) -> Result<Vec<f64>> {
    let (mut entries, mut last_of) = (Vec::new(), HashMap::new());
    for line in lines(text).filter(|line| !line.starts_with('#') && !line.trim().is_empty()) {
        let fields: Vec<&str> = line.split('\t').collect();
        let time_ms = |at: usize| fields.get(at).and_then(|field| field.parse::<u64>().ok());
        match (time_ms(0).zip(time_ms(1)), &fields[..]) {
            (Some((start_ms, end_ms)), [_, _, _, output, command]) if start_ms <= end_ms => {
                last_of.insert(*output, entries.len());
                entries.push((start_ms, end_ms, *command));
            }
            _ => {
                let why = "a Ninja log has a start, a later end and three more fields; mend or remove the line";
                let offset = line.as_ptr() as usize - text.as_ptr() as usize;
                return Err(Error::input(why).at_line(line_at(text, offset)));
            }
        }
    }
    let distinct: HashSet<_> = last_of.into_values().map(|at| entries[at]).collect();
    let mut commands = Vec::from_iter(distinct);
    commands.sort_unstable();
    Ok(commands.into_iter().map(|(start_ms, end_ms, _)| (end_ms - start_ms) as f64).collect())
}

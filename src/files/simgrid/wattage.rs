//! The power of hosts, from the properties of SimGrid's energy plugin.

use std::collections::BTreeSet;

use super::profile::signed;
use crate::error::{Result, quoted, refuse};
use crate::scenario::limits;

/// The busy and the idle power of one of a host's cores, from its `wattage_per_state`. That has
/// `idle:all cores` or `idle:no load:all cores` for each pstate.
pub(super) fn of_core(
    text: &str,
    pstate: usize,
    cores: u32,
    notes: &mut BTreeSet<String>,
) -> Result<(f64, f64)> {
    let own = text.split(',').nth(pstate).unwrap_or("");
    let watts = own.split_terminator(':').map(|it| limits::POWER.check("a power", signed(it)?));
    let (idle, no_load, all_cores) = match watts.collect::<Result<Vec<_>>>()?[..] {
        [idle, all_cores] => (idle, idle, all_cores),
        [idle, no_load, all_cores] => (idle, no_load, all_cores),
        _ => refuse!(
            "{} has no watts for pstate {pstate}; write idle:busy for each, as in 95:200",
            quoted(text)
        ),
    };
    if cores > 1 && no_load != idle {
        let note = "a host's power is split evenly over its cores, so the middle value of wattage_per_state is ignored";
        notes.insert(note.to_owned());
    }
    Ok((all_cores / f64::from(cores), idle / f64::from(cores)))
}

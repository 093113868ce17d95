//! A schedule for some loops of some binaries, as `loopcast tune` stores it.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::binary;
use super::launch::Program;
use super::layout::{Schedule, flag, stamp};
use super::recording::Loop;
use crate::disk::stored;
use crate::error::{Error, Result};
use crate::observer::Observer;
use crate::version::Format;

const FORMAT: Format<Value> = Format(&[]);

#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    format: u32,
    binaries: Vec<Binary>,
}

#[derive(Serialize, Deserialize)]
struct Binary {
    path: PathBuf,
    xxh64: String,
    /// Whether the command named it, so that a copy elsewhere can take its place.
    in_command: bool,
    loops: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    /// For people.
    place: String,
    offset: u64,
    schedule: String,
    /// Whether it was the only loop of its region, so that it may leave a static schedule.
    alone: bool,
}

/// The files that the command's words name.
fn named_files(program: &Program) -> Vec<PathBuf> {
    program.words.iter().filter_map(|word| binary::find(word)).collect()
}

impl Plan {
    /// Each loop comes with its schedule, and whether it is alone in its region.
    pub(super) fn new<'a>(
        program: &Program,
        loops: impl IntoIterator<Item = (&'a Loop, Schedule, bool)>,
    ) -> Self {
        let (mut binaries, named) = (Vec::<Binary>::new(), named_files(program));
        for (it, schedule, alone) in loops {
            let entry = Entry {
                place: it.place(),
                offset: it.offset,
                schedule: schedule.to_string(),
                alone,
            };
            match binaries.iter_mut().find(|binary| binary.path == it.binary) {
                Some(binary) => binary.loops.push(entry),
                None => binaries.push(Binary {
                    path: it.binary.clone(),
                    xxh64: binary::checksum(&it.binary).unwrap_or_default(),
                    in_command: named.contains(&it.binary),
                    loops: vec![entry],
                }),
            }
        }
        Self { format: FORMAT.version(), binaries }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let plan: Self = stored::read_json(path, &FORMAT, "make a plan with `loopcast tune`")?;
        for entry in plan.binaries.iter().flat_map(|it| &it.loops) {
            let at_fault =
                |error: Error| error.at(format_args!("loop {}", entry.place)).in_file(path);
            entry.schedule.parse::<Schedule>().map_err(at_fault)?;
        }
        Ok(plan)
    }

    /// The plan as the library reads it, for the binaries that are still the same.
    pub(super) fn variable(&self, program: &Program, observer: &dyn Observer) -> Result<String> {
        let (mut text, mut named) = (String::new(), named_files(program));
        named.retain(|it| binary::calls_openmp(it));
        for Binary { path, xxh64, in_command, loops } in &self.binaries {
            let stand_ins = if *in_command { &named[..] } else { &[] };
            let files = BTreeSet::from_iter(if stand_ins.is_empty() {
                std::slice::from_ref(path)
            } else {
                stand_ins
            });
            let is_same = |it: &&&PathBuf| binary::checksum(it).as_ref() == Some(xxh64);
            let stamps = Vec::from_iter(files.iter().filter(is_same).filter_map(|it| stamp(it)));
            if let Some(other) = files.first().filter(|_| stamps.is_empty()) {
                observer.note(&format!(
                    "{} has changed or is not the binary that was tuned, so the plan for its loops is ignored; tune it again",
                    other.display()
                ));
            }
            for (stamp, entry) in
                stamps.iter().flat_map(|stamp| loops.iter().map(move |it| (stamp, it)))
            {
                let (schedule, flags) =
                    (entry.schedule.parse::<Schedule>()?, flag::ALONE * u64::from(entry.alone));
                write!(text, "{stamp} {} {} {flags} ", entry.offset, schedule.word())
                    .expect("a string takes any text");
            }
        }
        Ok(text)
    }

    /// Returns only if the program cannot be started.
    pub fn run(&self, program: &Program, observer: &dyn Observer) -> Result<()> {
        let plan = self.variable(program, observer)?;
        let command =
            if plan.is_empty() { program.plain() } else { program.preloaded(&plan, None) };
        Err(program.replace_process(command))
    }
}

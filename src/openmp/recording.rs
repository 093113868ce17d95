//! A program's loops, as `loopcast record` stores them.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::call::Timeline;
use super::forecast::Overheads;
use super::profile::Profile;
use super::tally::Share;
use crate::disk::stored;
use crate::error::{Error, Result, quoted, refuse};
use crate::files::Description;
use crate::memory;
use crate::scenario::limits;
use crate::version::Format;

pub(crate) const FILE: &str = "recording.json";
pub(super) const FORMAT: Format<Value> = Format(&[]);

#[derive(Serialize, Deserialize)]
pub(crate) struct Recording {
    pub format: u32,
    pub command: Vec<String>,
    /// The program's time, and its exit code unless a signal ended it.
    pub seconds: f64,
    pub exit_code: Option<i32>,
    /// The one with the most to recover comes first.
    pub loops: Vec<Loop>,
}

/// What is unknown is `None`. Counts and times are over all calls in all processes.
#[derive(Serialize, Deserialize)]
pub(crate) struct Loop {
    pub id: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub symbol: Option<String>,
    pub binary: PathBuf,
    pub offset: u64,
    pub schedule: Option<String>,
    /// Whether it has that through `schedule(runtime)`.
    pub schedule_is_runtime: bool,
    pub calls: u64,
    pub iterations: Option<u64>,
    pub threads: Option<u32>,
    pub seconds: Option<f64>,
    pub recoverable_s: Option<f64>,
    /// The share of the time for which the mean thread waits for the slowest.
    pub imbalance: Option<f64>,
    pub tunable: bool,
    pub why_not_tunable: Option<String>,
    /// The clause that is simulated to be better, or the one that would let a static loop be tuned.
    pub clause: Option<String>,
    pub runtime: String,
    #[serde(flatten)]
    pub overheads: Option<Overheads>,
    pub processes: Vec<Share>,
    /// Of a typical call in the slowest process.
    pub profile: Option<Profile>,
    pub timeline: Option<Timeline>,
}

impl Loop {
    /// Its file and line, or else its symbol and offset.
    pub fn place(&self) -> String {
        let name = self
            .file
            .as_deref()
            .and_then(|it| Path::new(it).file_name())
            .map(|it| it.to_string_lossy());
        let in_source = name.zip(self.line).map(|(name, line)| format!("{name}:{line}"));
        in_source.or_else(|| self.symbol.clone()).unwrap_or_else(|| self.id.clone())
    }

    /// Its fields without the profile and the timeline, which only the stored file has.
    pub fn summary(&self) -> Value {
        let mut fields = serde_json::json!(self);
        fields
            .as_object_mut()
            .into_iter()
            .for_each(|it| it.retain(|key, _| !["profile", "timeline"].contains(&&**key)));
        fields
    }

    /// A typical call on its own threads, at its runtime's overheads.
    pub fn description(&self) -> Result<Description> {
        let Some(profile) = &self.profile else {
            let why = match self.why_not_tunable.as_deref() {
                Some("static") => "it is static; give it schedule(runtime), and record again",
                _ => "no call of it was timed bin by bin; pick another loop",
            };
            refuse!("loop {} has no profile, since {why}", self.place());
        };
        let tasks = limits::tasks(profile.iterations)?;
        memory::check(16 * u64::from(tasks), "the recorded loop")?;
        let mut description = Description::new().with_costs(profile.stretches_s(tasks as usize));
        description =
            description.with("cost_unit", "s")?.with("workers", self.threads.unwrap_or(1))?;
        let Some(Overheads { overhead_s, chunk_overhead_s }) = self.overheads else {
            return Ok(description);
        };
        let [overhead, chunk_overhead] =
            [overhead_s, chunk_overhead_s].map(|it| format!("{:.1}ns", 1e9 * it));
        description.with("overhead", overhead)?.with("chunk_overhead", chunk_overhead)
    }
}

impl Recording {
    /// `path` is the folder, or the file in it.
    pub fn read(path: &Path) -> Result<Self> {
        let file = if path.is_dir() { path.join(FILE) } else { path.to_owned() };
        let recording: Self = stored::read_json(&file, &FORMAT, "record the program again")?;
        match recording.loops.iter().find(|it| it.profile.as_ref().is_some_and(|it| !it.is_sound()))
        {
            Some(it) => refuse!(Damaged:
                "{} is damaged: the bins of loop {} do not fit its length; record the program again",
                file.display(),
                it.place()
            ),
            None => Ok(recording),
        }
    }

    /// The loop with this number, id or place. With none, it is the first that has a profile.
    pub fn find(&self, name: Option<&str>) -> Result<&Loop> {
        let is_named = |&(number, it): &(usize, &Loop)| match name {
            Some(name) => {
                [number.to_string(), it.id.clone(), it.place()].iter().any(|it| it == name)
            }
            None => it.profile.is_some(),
        };
        let first = self.loops.first().filter(|_| name.is_none());
        (1..).zip(&self.loops).find(is_named).map(|it| it.1).or(first).ok_or_else(|| {
            Error::input(match (name, self.loops.len()) {
                (Some(name), count @ 1..) => format!(
                    "there is no loop {}; give a number from 1 to {count}, or a place such as {}",
                    quoted(name),
                    self.loops[0].place()
                ),
                _ => "it has no loops; record a program that uses OpenMP".to_owned(),
            })
        })
    }
}

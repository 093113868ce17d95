//! A program's loops, as `loopcast record` stores them.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::call::Timeline;
use super::channel::STATIC_LOOP;
use super::forecast::Overheads;
use super::profile::Profile;
use super::tally::Share;
use crate::disk::stored;
use crate::error::{Error, Result, quoted, refuse};
use crate::files::Description;
use crate::memory;
use crate::observer::Observer;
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

    /// Adds the costs of a typical call, and the threads and overheads where there are none yet.
    fn fill_in(&self, description: Description) -> Result<Description> {
        let Some(profile) = &self.profile else {
            let why = match self.why_not_tunable.as_deref() {
                Some(STATIC_LOOP) => "it is static; give it schedule(runtime), and record again",
                _ => "no call of it was timed bin by bin; pick another loop",
            };
            refuse!("loop {} has no profile, since {why}", self.place());
        };
        let tasks = limits::tasks(profile.iterations)?;
        memory::check(16 * u64::from(tasks), "the recorded loop")?;
        let lists_speeds = description
            .text("speed")
            .is_some_and(|it| it.contains(['x', ',']) && !it.contains(':'));
        let has_workers = lists_speeds || description.text("platform").is_some();
        let time = |seconds: f64| format!("{:.1}ns", 1e9 * seconds);
        let recorded = [
            ("cost_unit", Some("s".to_owned())),
            ("workers", (!has_workers).then(|| self.threads.unwrap_or(1).to_string())),
            ("overhead", self.overheads.map(|it| time(it.overhead_s))),
            ("chunk_overhead", self.overheads.map(|it| time(it.chunk_overhead_s))),
        ];
        let with_costs = description.with_costs(profile.stretches_s(tasks as usize));
        recorded.into_iter().try_fold(with_costs, |description, (key, text)| match text {
            Some(text) if description.text(key).is_none() => description.with(key, text),
            _ => Ok(description),
        })
    }
}

impl Description {
    /// Takes the loop from a folder that `loopcast record` wrote: the costs of a typical call, and
    /// its threads and overheads unless the description has its own. So call this last.
    ///
    /// `recorded_loop` is a number, an id or a place such as `solver.c:120`. The default is the first
    /// loop that has a profile, and the observer hears which that is.
    pub fn with_recording(
        self,
        folder: impl AsRef<Path>,
        recorded_loop: Option<&str>,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let why = "the `recording` already gives the tasks and their costs; drop one of the two";
        self.forbid(&["costs", "cost_unit", "tasks", "tasks_per_worker", "cost", "shape"], why)?;
        let at_fault = |error: Error| error.in_file(folder.as_ref());
        let recording = Recording::read(folder.as_ref())?;
        let chosen = recording.find(recorded_loop).map_err(at_fault)?;
        let description = chosen.fill_in(self).map_err(at_fault)?;
        let (place, runtime) = (chosen.place(), &chosen.runtime);
        let schedule = chosen.schedule.as_deref().unwrap_or("its own schedule");
        observer.note(&format!("this is loop {place}, which ran with {schedule} under {runtime}"));
        Ok(description)
    }
}

impl Recording {
    /// `path` is the folder, or the file in it.
    fn read(path: &Path) -> Result<Self> {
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
    fn find(&self, name: Option<&str>) -> Result<&Loop> {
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

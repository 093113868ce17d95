//! Results to stdout; notes and progress to stderr.

use std::io::{ErrorKind, Write};
use std::sync::LazyLock;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::{Value, json};

use super::flags::with_flags;
use super::options::Common;
use super::signals;
use crate::error::{Error, Result};
use crate::observer::Observer;
use crate::report::document::Table;

/// Draws only on a terminal.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub(super) fn note(text: &str) {
    let text = with_flags(text);
    // With stderr gone, there is nowhere to say so.
    let _ = BARS.suspend(|| writeln!(std::io::stderr(), "{text}"));
}

pub(super) fn notes(notes: &[String]) {
    notes.iter().for_each(|text| note(&format!("note: {text}")));
}

/// A progress bar that clears itself when dropped.
pub(super) fn bar(what: &'static str, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent:>3}%, {eta} left");
    let bar = ProgressBar::new(total).with_style(style.expect("the template is valid"));
    BARS.add(bar.with_prefix(what).with_finish(ProgressFinish::AndClear))
}

/// An [`Observer`] that prints notes, and shows a bar for each stage until it is dropped.
pub(super) fn progress() -> impl Observer {
    Progress(bar("", 0))
}

/// The same with no bar.
pub(super) fn notes_only() -> impl Observer {
    Progress(ProgressBar::hidden())
}

struct Progress(ProgressBar);

/// Within [`signals::deferred`], Ctrl-C or SIGTERM is a request to stop.
impl Observer for Progress {
    fn begin(&self, stage: &'static str, steps: u64) {
        self.0.set_prefix(stage);
        self.0.set_length(steps);
        self.0.reset();
    }

    fn advance(&self, steps: u64) {
        self.0.inc(steps);
    }

    fn note(&self, text: &str) {
        note(&format!("note: {text}"));
    }

    fn warn(&self, text: &str) {
        note(&format!("warning: {text}"));
    }

    fn should_stop(&self) -> bool {
        signals::received()
    }

    fn stopped(&self, why: &Error) {
        self.0.finish_and_clear();
        note(&format!("error: {why}"));
        // A GPU's driver may crash in exit handlers while it has work, so they are skipped.
        signal_hook::low_level::exit(1);
    }
}

/// Prints the JSON or the text, as the user asked.
pub(super) fn result(
    common: &Common,
    json: impl Serialize,
    text: impl FnOnce() -> String,
) -> Result<()> {
    write(|out| match common.json {
        true => serde_json::to_writer(out, &json).map_err(std::io::Error::from),
        false => out.write_all(text().trim_end().as_bytes()),
    })
}

/// Prints a result that is made piece by piece, and a line end. A closed pipe is no error.
pub(super) fn write(pieces: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    match pieces(&mut out).and_then(|()| writeln!(out)).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::failure(format!("cannot write the result: {cause}")))
        }
        _ => Ok(()),
    }
}

/// The fields of several JSON objects in one.
pub(super) fn merged(objects: impl IntoIterator<Item = Value>) -> Value {
    let fields =
        |object| if let Value::Object(fields) = object { fields } else { Default::default() };
    Value::Object(objects.into_iter().flat_map(fields).collect())
}

/// Where an engine's runs were simulated, as fields of a result.
pub(super) fn usage(usage: crate::Usage) -> Value {
    merged([json!({"backend": usage.backend()}), json!(usage)])
}

/// Aligned columns. A heading that starts with `<` is of a column of text, aligned left.
pub(super) fn table(
    headings: &[impl AsRef<str>],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    Table::of(headings, rows).to_string()
}

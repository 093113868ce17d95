//! The one error type: a kind and a place to match on, and a message for people.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

/// A `Result` whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kind of an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A value, or the content of a file, is wrong or ambiguous.
    Invalid,
    /// A file or folder is missing or cannot be read.
    Unreadable,
    /// The input is larger than a stated limit.
    PastLimit,
    /// The output would replace something that is already there.
    Exists,
    /// A stored dataset, model or agent is truncated or was changed.
    Damaged,
    /// A stored file needs a newer loopcast.
    NewerFormat,
    /// The output cannot be written.
    Unwritable,
    /// A GPU was asked for, and is missing or has failed.
    Gpu,
    /// The job needs more memory than the process may use.
    OutOfMemory,
    /// The job was asked to stop. What it had finished is kept.
    Interrupted,
    /// Any other fault of the machine.
    Other,
}

/// What went wrong. The message says where, why, and what would be accepted.
///
/// A message names a setting in backticks, as in `` `cost_unit` `` or `` `backend = cpu` ``. The
/// command shows those as its flags.
///
/// ```
/// use loopcast::{ErrorKind, Workload};
///
/// assert_eq!(Workload::constant(8, -1.0).unwrap_err().kind(), ErrorKind::Invalid);
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    file: Option<PathBuf>,
    line: Option<usize>,
    setting: Option<String>,
}

impl Error {
    /// An error of your own, for a callback to return.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details { kind, message, file: None, line: None, setting: None }))
    }

    /// What kind of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file or folder at fault, if there is one.
    pub fn file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    /// The line of that file, counted from 1, if one line is at fault.
    pub fn line(&self) -> Option<usize> {
        self.0.line
    }

    /// The setting at fault, by its key in a scenario or sweep file, such as `cost_unit`.
    pub fn setting(&self) -> Option<&str> {
        self.0.setting.as_deref()
    }

    /// Whether other input would mend it, as opposed to a fault of the machine.
    pub fn is_bad_input(&self) -> bool {
        use ErrorKind::*;
        matches!(self.0.kind, Invalid | Unreadable | PastLimit | Exists | Damaged | NewerFormat)
    }

    /// Puts the place at fault before the message, such as a column or a worker.
    pub fn at(mut self, place: impl Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }

    /// Puts a file before the message. If one file led to another, [`file`](Self::file) is the last.
    pub fn in_file(mut self, path: impl AsRef<Path>) -> Self {
        self.0.file.get_or_insert_with(|| path.as_ref().to_owned());
        self.at(path.as_ref().display())
    }

    /// Puts a line before the message. Call it before [`in_file`](Self::in_file).
    pub fn at_line(mut self, line: usize) -> Self {
        if self.0.file.is_none() {
            self.0.line.get_or_insert(line);
        }
        self.at(format_args!("line {line}"))
    }

    /// Puts a setting before the message.
    pub fn of_setting(self, key: &str) -> Self {
        self.about_setting(key).at(format_args!("`{key}`"))
    }

    /// Records the setting at fault, where the message names it already.
    pub fn about_setting(mut self, key: &str) -> Self {
        self.0.setting.get_or_insert_with(|| key.to_owned());
        self
    }

    /// Records the file at fault, where the message names it already.
    pub fn about_file(mut self, path: impl AsRef<Path>) -> Self {
        self.0.file.get_or_insert_with(|| path.as_ref().to_owned());
        self
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn failure(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Other, message)
    }

    #[cfg_attr(not(feature = "selector"), expect(dead_code))]
    pub(crate) fn reading(path: &Path, cause: impl Display) -> Self {
        let message = format!("cannot read {}: {cause}", path.display());
        Self::new(ErrorKind::Unreadable, message).about_file(path)
    }

    #[cfg_attr(not(feature = "study"), expect(dead_code))]
    pub(crate) fn writing(path: &Path, cause: impl Display) -> Self {
        let message = format!("cannot write {}: {cause}", path.display());
        Self::new(ErrorKind::Unwritable, message).about_file(path)
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

/// Returns an error with a formatted message: `refuse!("…")` if the input is invalid, and for
/// another kind `refuse!(PastLimit: "…")`.
macro_rules! refuse {
    ($kind:ident: $($message:tt)*) => {
        return Err($crate::error::Error::new($crate::error::ErrorKind::$kind, format!($($message)*)))
    };
    ($($message:tt)*) => {
        return Err($crate::error::Error::input(format!($($message)*)))
    };
}
pub(crate) use refuse;

/// Quotes users' text in a message, cut to a readable length.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((cut, _)) => format!("{:?}…", &text[..cut]),
        None => format!("{text:?}"),
    }
}

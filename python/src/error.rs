//! The library's errors as Python's exceptions.

use pyo3::prelude::*;

/// Either kind of failure, so that `?` takes both.
pub enum Failure {
    Library(loopcast::Error),
    Python(PyErr),
}

pub type Result<T> = std::result::Result<T, Failure>;

pub fn invalid(message: impl Into<String>) -> loopcast::Error {
    loopcast::Error::new(loopcast::ErrorKind::Invalid, message)
}

impl From<loopcast::Error> for Failure {
    fn from(error: loopcast::Error) -> Self {
        Self::Library(error)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        let error = match failure {
            Failure::Library(error) => error,
            Failure::Python(error) => return error,
        };
        let facts = (
            format!("{:?}", error.kind()),
            error.to_string(),
            error.setting(),
            error.file(),
            error.line(),
        );
        Python::attach(|py| {
            let made =
                py.import("loopcast._errors").and_then(|it| it.call_method1("from_native", facts));
            made.map_or_else(|failure| failure, PyErr::from_value)
        })
    }
}

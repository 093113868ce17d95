//! A loop's schedule as text, and as a technique to simulate.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::layout::{Kind, Schedule};
use crate::error::{Error, Result, quoted, refuse};
use crate::scenario::limits;
use crate::technique::Technique;
use crate::technique::openmp::Runtime;

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Static => "static",
            Self::Dynamic => "dynamic",
            Self::Guided => "guided",
            Self::Auto => "auto",
            Self::Other => "other",
        }
    }
}

impl Schedule {
    /// A runtime's own kinds, such as work stealing, count as dynamic.
    pub fn technique(self, runtime: Runtime) -> Technique {
        let (name, size) = match (self.kind, runtime) {
            (Kind::Static, _) => ("STATIC", self.size),
            (Kind::Auto, Runtime::Libgomp) => ("STATIC", 0),
            (Kind::Guided, Runtime::Libgomp) => ("GSS", self.size),
            (Kind::Guided | Kind::Auto, _) => ("GSS-LLVM", self.size),
            (Kind::Dynamic | Kind::Other, _) => ("SS", self.size),
        };
        let text = match size.min(limits::MAX_TASKS.into()) {
            0 => name.to_owned(),
            size => format!("{name},{}{size}", if self.is_share { "/" } else { "" }),
        };
        text.parse().expect("the catalog has OpenMP's techniques")
    }

    /// What to write in the source.
    pub fn clause(self, is_monotonic: bool) -> String {
        let modifier = if is_monotonic && !self.is_static() { "monotonic: " } else { "" };
        format!("schedule({modifier}{})", self.to_string().replace(',', ", "))
    }
}

/// As for `OMP_SCHEDULE`. A share is written as in a technique's name: `dynamic,/16`.
impl Display for Schedule {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.kind, self.size) {
            (kind @ (Kind::Auto | Kind::Other), _) | (kind, 0) => out.write_str(kind.name()),
            (kind, size) => {
                write!(out, "{},{}{size}", kind.name(), if self.is_share { "/" } else { "" })
            }
        }
    }
}

/// Only those that a loop can be steered to.
impl FromStr for Schedule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.to_lowercase();
        let (name, size) =
            lower.split_once(',').map_or((&*lower, None), |it| (it.0, Some(it.1.trim())));
        match (name.trim(), size.map_or(Ok(1), str::parse::<u32>)) {
            ("static", _) if size.is_none() => Ok(Self::new(Kind::Static, 0)),
            ("dynamic", Ok(size @ 1..)) => Ok(Self::new(Kind::Dynamic, size.into())),
            ("guided", Ok(size @ 1..)) => Ok(Self::new(Kind::Guided, size.into())),
            _ => refuse!(
                "{} is no schedule for a plan; use static, or dynamic or guided with any chunk size, as in dynamic,16",
                quoted(text)
            ),
        }
    }
}

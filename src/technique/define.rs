//! Makes techniques of formulas and of a program's functions.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use serde::Serializer;

use super::built_in::{BUILT_IN, Entry, Kind, LAST_OF_PORTFOLIO, LAST_RESERVED, row};
use super::formula::Formula;
use super::name::Technique;
use super::own::{Definition, Start};
use super::plan::Constants;
use super::sizing::Loop;
use crate::error::{Result, quoted, refuse};

const LONGEST_NAME: usize = 32;
/// What else is read where a technique's name stands. A program's own may have the later names, as
/// it could before they were taken.
const RESERVED: [&str; 4] = ["guided", "portfolio", "dynamic", "trapezoidal"];
const RESERVED_LATER: [&str; 7] =
    ["all", "auto", "auto4omp", "static_steal", "libgomp", "libomp", "lb4omp"];

fn check_name<'a>(name: &str, taken: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let is_word = name.starts_with(|it: char| it.is_ascii_alphabetic())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
    if !is_word || name.len() > LONGEST_NAME {
        refuse!(
            "{} cannot name a technique; start with a letter, and use up to {LONGEST_NAME} \
             letters, digits, - and _",
            quoted(name)
        );
    }
    if taken.into_iter().chain(RESERVED).any(|it| it.eq_ignore_ascii_case(name)) {
        refuse!("the name {name} is taken; choose another for your technique");
    }
    Ok(())
}

/// A program's function as a technique. `taken` are the other names that it must not have.
pub(super) fn own(name: &str, taken: &[Technique], start: Start) -> Result<Technique> {
    static DEFINED: AtomicU32 = AtomicU32::new(0);
    let built_in = BUILT_IN.iter().filter(|it| it.kind <= LAST_OF_PORTFOLIO && !it.is_lb4omp);
    check_name(name, built_in.map(|it| it.name).chain(taken.iter().map(|it| it.name())))?;
    let rule = Definition(Box::leak(Box::new(start)));
    let constants = Box::leak(Box::new(move |_: &Loop| Constants::Own(rule)));
    let (kind, name) = (Kind::Own(DEFINED.fetch_add(1, Relaxed)), name.to_owned().leak());
    let entry = row(kind, name, constants, "", "a function", "defined by this program");
    Ok(Technique::of(Box::leak(Box::new(entry))))
}

impl Technique {
    /// A technique whose size is a formula's floor. It runs on both engines, and what is stored of it
    /// holds the formula. `docs/own-technique.md` lists what a formula may use.
    ///
    /// Parsing `NAME=FORMULA` does the same. A run fails if the formula gives no finite number.
    ///
    /// ```
    /// use loopcast::{Backend, Engine, Platform, Run, Scenario, Technique, Workload};
    ///
    /// let thirds = Technique::from_formula("THIRDS", "ceil(R / (3 * P))")?;
    ///
    /// let workers = Platform::dedicated(vec![1e9; 2])?;
    /// let scenario = Scenario::new(Workload::constant(16, 1e6)?, workers, 0.0, 0.0)?;
    /// let outcomes = Engine::new(Backend::Auto)?.run(&[Run::new(&scenario, thirds).with_sizes()])?;
    /// assert_eq!(outcomes[0].sizes[..5], [3, 3, 2, 2, 1]);
    /// # Ok::<(), loopcast::Error>(())
    /// ```
    pub fn from_formula(name: &str, formula: &str) -> Result<Self> {
        // Entries are never freed, so each is made once.
        static MADE: Mutex<BTreeMap<String, &Entry>> = Mutex::new(BTreeMap::new());
        let (name, text) = (name.trim(), formula.trim());
        let built_in = BUILT_IN.iter().filter(|it| it.kind <= LAST_RESERVED).map(|it| it.name);
        check_name(name, built_in.chain(RESERVED_LATER))?;
        let formula = Formula::parse(text).map_err(|error| error.at(name))?;
        let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = made.entry(format!("{name}={text}")).or_insert_with_key(|definition| {
            let formula: &Formula = Box::leak(Box::new(formula));
            let constants = Box::leak(Box::new(|it: &Loop| Constants::Formula(formula.on(it))));
            let kind = Kind::Formula(definition.replace(char::is_whitespace, "").leak());
            let entry = row(
                kind,
                name.to_owned().leak(),
                constants,
                "",
                &formula.text,
                "defined by a formula",
            );
            Box::leak(Box::new(Entry { formula: Some(formula), ..entry }))
        });
        Ok(Self::of(entry))
    }

    /// Reads `NAME=FORMULA`, and nothing else.
    #[cfg_attr(not(feature = "study"), expect(dead_code))]
    pub(crate) fn from_definition(text: &str) -> Result<Self> {
        let Some((name, formula)) = text.split_once('=') else {
            refuse!(
                "{} is no definition; write NAME=FORMULA, as in THIRDS=ceil(R/(3*P))",
                quoted(text)
            );
        };
        Self::from_formula(name, formula)
    }

    /// Its whole name, and any formula after `=`. That parses in every program.
    pub(crate) fn definition(self) -> String {
        self.formula().map_or(self.to_string(), |formula| format!("{self}={formula}"))
    }
}

/// Writes techniques as stored files hold them.
pub(crate) fn with_formulas<S: Serializer>(all: &[Technique], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(all.iter().map(|it| it.definition()))
}

/// The formulas of these techniques, by name.
#[cfg_attr(not(feature = "study"), expect(dead_code))]
pub(crate) fn formulas(techniques: &[Technique]) -> BTreeMap<&'static str, &'static str> {
    techniques.iter().filter_map(|it| Some((it.name(), it.formula()?))).collect()
}

//! Numbers as users write them.

use crate::error::{Result, quoted, refuse};

/// The finite number at the start of `text`, and what follows it.
pub(super) fn split(text: &str) -> Option<(f64, &str)> {
    let text = text.trim();
    let digits = text.trim_end_matches(|c: char| c.is_alphabetic() || c == '/');
    let number = digits.trim_end().parse::<f64>().ok().filter(|number| number.is_finite())?;
    Some((number, &text[digits.len()..]))
}

/// A number of 0 or more, which `convert` scales by its unit. `wanted` says what it should be.
pub(super) fn quantity(
    text: &str,
    wanted: &str,
    convert: impl Fn(f64, &str) -> Option<f64>,
) -> Result<f64> {
    match split(text).and_then(|(number, unit)| convert(number, unit)) {
        Some(value) if value < 0.0 => refuse!("{} is negative; give 0 or more", quoted(text)),
        Some(value) if value.is_finite() => Ok(value.abs()),
        _ => refuse!("{} is not {wanted}", quoted(text)),
    }
}

/// A number of 0 or more with no unit.
pub(crate) fn number(text: &str) -> Result<f64> {
    quantity(text, "a plain number, such as 0.5", |number, unit| unit.is_empty().then_some(number))
}

#[cfg_attr(not(feature = "dataset"), expect(dead_code))]
pub(crate) fn tolerance(text: &str) -> Result<f64> {
    match number(text)? {
        tolerance @ 1.0.. => Ok(tolerance),
        _ => refuse!("a tolerance is a multiple of the ideal time, such as 1.5, and at least 1"),
    }
}

/// The same check for a tolerance that a program gives as a number.
#[cfg(feature = "train")]
pub(crate) fn check_tolerance(value: Option<f64>) -> Result<()> {
    let checked = value.map(|it| tolerance(&it.to_string())).transpose();
    checked.map(drop).map_err(|error| error.of_setting("tolerance"))
}

/// A whole number, which may be written `1e6` or `2^20`.
pub(crate) fn count(text: &str) -> Result<u64> {
    if let Ok(exact) = text.trim().parse() {
        return Ok(exact);
    }
    let value = match text.split_once('^') {
        Some((base, exponent)) => {
            number(base).and_then(|base| Ok(libm::pow(base, number(exponent)?)))
        }
        None => number(text),
    };
    match value {
        Ok(value) if value.fract() == 0.0 && value < 2e19 => Ok(value as u64),
        _ => {
            refuse!("{} is not a whole number of 0 or more, such as 64, 1e6 or 2^20", quoted(text))
        }
    }
}

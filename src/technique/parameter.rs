//! The parameters of the built-in rules. A rule has at most one.

use crate::error::{Result, quoted, refuse};
use crate::scenario::numbers;

pub(crate) struct Parameter {
    /// As in `TAP:alpha=2`.
    pub name: &'static str,
    /// The key by which a scenario sets it for the techniques whose names do not.
    pub key: Option<&'static str>,
    /// `None` where it depends on the loop.
    pub default: Option<f64>,
    least: f64,
    most: f64,
    is_whole: bool,
}

const fn real(name: &'static str, key: &'static str, default: f64, most: f64) -> Parameter {
    Parameter { name, key: Some(key), default: Some(default), least: 0.0, most, is_whole: false }
}

const fn whole(name: &'static str, key: &'static str, default: f64, least: f64) -> Parameter {
    Parameter { least, is_whole: true, ..real(name, key, default, 1e6) }
}

/// LB4OMP's rules keep its defaults, whatever the scenario says.
const fn in_lb4omp(ours: Parameter, default: Option<f64>) -> Parameter {
    Parameter { key: None, default, ..ours }
}

pub(super) const ALPHA: Parameter = real("alpha", "tap_alpha", 1.3, 1e3);
pub(super) const STAGES: Parameter = whole("stages", "fiss_stages", 3.0, 2.0);
pub(super) const DIVISOR: Parameter = whole("divisor", "viss_divisor", 4.0, 1.0);
pub(super) const SHARE: Parameter = real("share", "pls_share", 0.5, 1.0);
pub(super) const AWF_PROBE: Parameter = whole("probe_divisor", "probe_divisor", 10.0, 1.0);
pub(super) const AF_PROBE: Parameter = Parameter { default: Some(20.0), ..AWF_PROBE };
pub(super) const BINS: Parameter = whole("chunks", "binlpt_chunks", 4.0, 1.0);

pub(super) const LB4OMP_ALPHA: Parameter = in_lb4omp(ALPHA, Some(1.0));
pub(super) const LB4OMP_STAGES: Parameter = in_lb4omp(STAGES, None);
pub(super) const LB4OMP_DIVISOR: Parameter = in_lb4omp(DIVISOR, None);
pub(super) const LB4OMP_SHARE: Parameter = in_lb4omp(SHARE, SHARE.default);
pub(super) const LB4OMP_OVERHEAD: Parameter = Parameter {
    name: "overhead_us",
    key: None,
    default: Some(1e3),
    least: 0.0,
    most: 1e9,
    is_whole: true,
};
pub(super) const LB4OMP_WEIGHTED: Parameter =
    Parameter { name: "weighted", default: Some(0.0), most: 1.0, ..LB4OMP_OVERHEAD };

/// The parameters that a scenario can set, with their keys.
#[cfg_attr(not(feature = "study"), expect(dead_code))]
pub(crate) fn keyed() -> impl Iterator<Item = (&'static str, &'static Parameter)> {
    let all = [&ALPHA, &STAGES, &DIVISOR, &SHARE, &AWF_PROBE, &BINS];
    all.into_iter().filter_map(|it| Some((it.key?, it)))
}

impl Parameter {
    pub fn parse(&self, text: &str) -> Result<f64> {
        let Self { name, least, most, is_whole, .. } = *self;
        match numbers::number(text) {
            Ok(value) if (least..=most).contains(&value) && !(is_whole && value.fract() > 0.0) => {
                Ok(value)
            }
            _ => refuse!(
                "{} is no value for {name}; give a {}number from {least} to {most}",
                quoted(text),
                if is_whole { "whole " } else { "" }
            ),
        }
    }

    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }
}

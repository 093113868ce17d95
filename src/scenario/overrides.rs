//! A scenario's settings that hold only for some techniques, or only under one OpenMP runtime.

/// Times by the name of a technique or a runtime.
pub(crate) type TimesByName = Vec<(String, f64)>;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Overrides {
    pub overheads_s: TimesByName,
    pub chunk_overheads_s: TimesByName,
    /// Whether the scenario's own chunk overhead was given, and so holds even if it is 0.
    pub states_chunk_overhead: bool,
    /// The rules' parameters, by keys such as `tap_alpha`.
    pub parameters: Vec<(&'static str, f64)>,
}

pub(crate) fn find<K: AsRef<str>>(values: &[(K, f64)], name: &str) -> Option<f64> {
    values.iter().rfind(|it| it.0.as_ref() == name).map(|it| it.1)
}

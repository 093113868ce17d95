//! The keys that describe jobs and a cluster, with their values as text.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::{Result, quoted, refuse};
use crate::files::scenarios::heading;
use crate::scenario::numbers;

const MOST_SETTINGS: usize = 10_000;

/// The columns of a design that set something. `cluster_size` is the published name of `processors`.
pub(crate) const KEYS: [&str; 12] = [
    "processors",
    "cluster_size",
    "load",
    "policy",
    "max_passes",
    "jobs",
    "schedule_size",
    "runtime",
    "arrival",
    "overestimate",
    "min_width",
    "max_width",
];

/// The key that a column such as `Cluster size` or `max-passes` stands for.
pub(crate) fn key_of(column: &str) -> Option<&'static str> {
    let name = heading(column);
    let key = KEYS.into_iter().find(|key| *key == name)?;
    Some(if key == "cluster_size" { "processors" } else { key })
}

/// The values that hold for every row of a design. `{name}` in one stands for the row's cell in the
/// column of that name.
#[derive(Debug, Clone, Default)]
pub(crate) struct Keys(pub BTreeMap<&'static str, String>);

impl Keys {
    /// Whether a design's column would set anything.
    pub fn uses(&self, column: &str) -> bool {
        key_of(column).is_some() || self.0.values().any(|it| it.contains(&format!("{{{column}}}")))
    }

    /// The columns that the values name.
    pub fn columns(&self) -> Vec<&str> {
        let opened = self.0.values().flat_map(|it| it.split('{').skip(1));
        Vec::from_iter(BTreeSet::from_iter(opened.filter_map(|rest| Some(rest.split_once('}')?.0))))
    }

    pub fn with(&self, key: &'static str, value: &str) -> Self {
        let mut keys = self.clone();
        keys.0.insert(key, value.to_owned());
        keys
    }

    /// Every combination of a size and a load, of those that are listed.
    pub fn combinations(&self) -> Result<Vec<Self>> {
        let list = |key| self.0.get(key).into_iter().flat_map(|text| text.split(','));
        let sizes: Result<Vec<_>> = list("processors").map(sizes).collect();
        let sizes = sizes.map_err(|error| error.of_setting("processors"))?.concat();
        let mut all = vec![self.clone()];
        for (key, values) in
            [("processors", sizes), ("load", list("load").map(From::from).collect())]
        {
            if all.len() * values.len() > MOST_SETTINGS {
                refuse!(PastLimit: "sizes times loads are past the limit of {MOST_SETTINGS}; list fewer");
            } else if !values.is_empty() {
                all = all
                    .iter()
                    .flat_map(|keys| values.iter().map(|it| keys.with(key, it)))
                    .collect();
            }
        }
        Ok(all)
    }

    /// The only combination, for a design, whose rows do the varying.
    pub fn single(&self) -> Result<Self> {
        match &self.combinations()?[..] {
            [only] => Ok(only.clone()),
            _ => refuse!(
                "a design takes one `processors` and one `load`; make them factors to vary them"
            ),
        }
    }
}

/// One size, or `LOW..HIGH:STEP`.
fn sizes(text: &str) -> Result<Vec<String>> {
    let Some((low, rest)) = text.split_once("..") else {
        if text.len() == 3 && text.starts_with('0') {
            refuse!("commas part sizes, and {} is none; write 1024, not 1,024", quoted(text));
        }
        return Ok(vec![text.to_owned()]);
    };
    let (high, step) = rest.split_once(':').unwrap_or((rest, "1"));
    match (numbers::count(low)?, numbers::count(high)?, numbers::count(step)?) {
        (low, high, step)
            if low <= high && step > 0 && (high - low) / step < MOST_SETTINGS as u64 =>
        {
            Ok((low..=high).step_by(step as usize).map(|size| size.to_string()).collect())
        }
        _ => refuse!(
            "{} is not a range of up to {MOST_SETTINGS} sizes; write it as in 64..256:32",
            quoted(text)
        ),
    }
}

//! How a model stores which groups of scenarios and which loops it has learnt from.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// By each sweep's id, rising spans of groups. Stored as text, such as `0-8 10-17`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(into = "BTreeMap<String, String>", try_from = "BTreeMap<String, String>")]
pub(crate) struct Seen(pub BTreeMap<u64, Vec<RangeInclusive<u64>>>);

impl From<Seen> for BTreeMap<String, String> {
    fn from(seen: Seen) -> Self {
        let span = |span: &RangeInclusive<u64>| format!("{}-{}", span.start(), span.end());
        let text = |spans: Vec<_>| Vec::from_iter(spans.iter().map(span)).join(" ");
        seen.0.into_iter().map(|(sweep, spans)| (format!("{sweep:016x}"), text(spans))).collect()
    }
}

impl TryFrom<BTreeMap<String, String>> for Seen {
    type Error = std::num::ParseIntError;

    fn try_from(texts: BTreeMap<String, String>) -> Result<Self, Self::Error> {
        let span = |text: &str| {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            Ok(first.parse()?..=last.parse()?)
        };
        let entry = |(sweep, spans): (String, String)| {
            let spans = spans.split_whitespace().map(span).collect::<Result<_, Self::Error>>()?;
            Ok((u64::from_str_radix(&sweep, 16)?, spans))
        };
        texts.into_iter().map(entry).collect::<Result<_, _>>().map(Self)
    }
}

/// Identifies a model's training loops when they come up in another sweep. It is empty for `broad` and `wide`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct SeenLoops {
    /// The groups, by their sweep's lineage: its seed and its text, but for the ends of ranges.
    pub groups: Seen,
    /// By lineage, the fingerprints of the loops in hexadecimal.
    pub fingerprints: BTreeMap<String, String>,
}

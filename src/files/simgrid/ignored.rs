//! Names the parts of a platform file that would change SimGrid's times, and that are not read.

use std::collections::BTreeSet;

use super::elements::Element;
use super::export::{FOR_OUTAGES, SETTINGS};
use crate::error::quoted;

const ATTRIBUTES: [(&str, &str); 6] = [
    ("bandwidth_file", "bandwidth profiles are ignored"),
    ("latency_file", "latency profiles are ignored"),
    ("coordinates", "the latency between coordinates is ignored, so give `latency`"),
    ("limiter_link", "a cluster's limiting link is ignored"),
    ("loopback_bw", "a cluster's loopback links are ignored"),
    ("topo_parameters", "the hops within a cluster's topology are ignored"),
];
/// By their names in lower case.
const ELEMENTS: [(&str, &str); 7] = [
    ("zoneroute", "routes between zones are ignored, so give `latency` (zoneRoute)"),
    ("asroute", "routes between zones are ignored, so give `latency` (ASroute)"),
    ("bypassroute", "bypass routes are ignored (bypassRoute)"),
    ("bypasszoneroute", "bypass routes are ignored (bypassZoneRoute)"),
    ("bypassasroute", "bypass routes are ignored (bypassASroute)"),
    ("host_link", "the hosts' own links are not added up to routes (host_link)"),
    ("disk", "disks are ignored (disk)"),
];

pub(super) fn notes(elements: &[Element]) -> BTreeSet<String> {
    let (mut notes, mut settings) = (BTreeSet::new(), BTreeSet::new());
    for element in elements {
        let present = ATTRIBUTES.iter().filter(|it| element.get(it.0).is_some());
        notes.extend(present.map(|(key, effect)| format!("{effect} ({key})")));
        notes.extend(ELEMENTS.iter().find(|it| it.0 == element.name).map(|it| it.1.to_owned()));
        if element.name == "link" && element.get("state_file").is_some() {
            notes.insert("links are never turned off (state_file)".to_owned());
        }
        if element.get("bandwidth").is_some_and(|rates| rates.contains([',', ';'])) {
            notes.insert("a link with several rates is taken at its first".to_owned());
        }
        let setting = (element.get("id").unwrap_or(""), element.get("value").unwrap_or(""));
        let is_setting = element.parent.is_some_and(|at| elements[at].name == "config");
        if is_setting && !SETTINGS.contains(&setting) && setting != FOR_OUTAGES {
            settings.insert(quoted(setting.0));
        }
    }
    if !settings.is_empty() {
        let settings = Vec::from_iter(settings.into_iter().take(30));
        notes.insert(format!("these settings in <config> are ignored: {}", settings.join(", ")));
    }
    notes
}

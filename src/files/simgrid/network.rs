//! Reduces a platform's network to one latency and one bandwidth.

use std::collections::{BTreeSet, HashMap};

use super::elements::{Element, radical};
use crate::error::{Error, Result, quoted, refuse};
use crate::scenario::units;

/// A link, or a path over several: latencies add up, and the narrowest link sets the bandwidth.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Link {
    pub latency_s: f64,
    pub bandwidth: f64,
}

impl Link {
    /// It takes no time.
    pub const NONE: Self = Self { latency_s: 0.0, bandwidth: f64::INFINITY };

    fn of(element: &Element, latency: &str, bandwidth: &str) -> Result<Self> {
        // A Wi-Fi link lists a rate for each level of signal.
        let first_rate =
            |rates: &str| units::bytes_per_second(rates.split([',', ';']).next().unwrap_or(rates));
        Ok(Self {
            latency_s: element.read(latency, units::seconds)?.unwrap_or(0.0),
            bandwidth: element.read(bandwidth, first_rate)?.unwrap_or(f64::INFINITY),
        })
    }

    fn then(self, next: Self) -> Self {
        Self {
            latency_s: self.latency_s + next.latency_s,
            bandwidth: self.bandwidth.min(next.bandwidth),
        }
    }
}

/// Paths, each with the number of hosts that it stands for.
#[derive(Default)]
struct Paths<'a> {
    links: HashMap<&'a str, Link>,
    /// By the index of the `<route>`.
    routes: HashMap<usize, Link>,
    within_clusters: Vec<(Link, u64)>,
}

impl<'a> Paths<'a> {
    fn add(&mut self, element: &'a Element, elements: &[Element]) -> Result<()> {
        match element.name.as_str() {
            "link" | "backbone" => {
                self.links.insert(element.need("id")?, Link::of(element, "latency", "bandwidth")?);
            }
            "cluster" | "cabinet" => {
                let own = Link::of(element, "lat", "bw")?;
                let hosts =
                    radical(element.need("radical")?)?.iter().map(|it| it.end - it.start).sum();
                self.within_clusters
                    .push((own.then(Link::of(element, "bb_lat", "bb_bw")?).then(own), hosts));
            }
            "peer" => self.within_clusters.push((
                Link::of(element, "lat", "bw_out")?.then(Link::of(element, "lat", "bw_in")?),
                1,
            )),
            "link_ctn" => {
                let Some(route) = element.parent.filter(|&at| elements[at].name == "route") else {
                    return Ok(());
                };
                let id = element.need("id")?;
                let one_way =
                    || self.links.get(id.strip_suffix("_UP").or(id.strip_suffix("_DOWN"))?);
                let Some(&link) = self.links.get(id).or_else(one_way) else {
                    refuse!("no link is named {}; define it before its route", quoted(id));
                };
                let path = self.routes.entry(route).or_insert(Link::NONE);
                *path = path.then(link);
            }
            _ => {}
        }
        Ok(())
    }
}

/// The median of the master's routes. Without those, of all routes and clusters; else of the links.
pub(super) fn typical_path<'a>(
    elements: &'a [Element],
    master: Option<&str>,
    notes: &mut BTreeSet<String>,
) -> Result<Link, (&'a Element, Error)> {
    let mut paths = Paths::default();
    for element in elements {
        paths.add(element, elements).map_err(|error| (element, error))?;
    }
    let routes = |wanted: &dyn Fn([Option<&str>; 2]) -> bool| -> Vec<(Link, u64)> {
        let ends = |at: usize| ["src", "dst"].map(|end| elements[at].get(end));
        let is_wanted = |ends: [Option<&str>; 2]| ends[0] != ends[1] && wanted(ends);
        paths.routes.iter().filter(|it| is_wanted(ends(*it.0))).map(|it| (*it.1, 1)).collect()
    };
    let choices = [
        routes(&|ends| master.is_some() && ends.contains(&master)),
        [routes(&|_| true), paths.within_clusters.clone()].concat(),
        paths.links.values().map(|&link| (link, 1)).collect(),
    ];
    let Some(chosen) = choices.into_iter().find(|paths| !paths.is_empty()) else {
        return Ok(Link::NONE);
    };
    notes.insert(
        "topology and contention are ignored: every message takes the same time".to_owned(),
    );
    let median = |part: fn(&Link) -> f64| {
        let mut values: Vec<(f64, u64)> =
            chosen.iter().map(|(path, hosts)| (part(path), *hosts)).collect();
        values.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (total, mut passed) = (values.iter().map(|it| it.1).sum::<u64>(), 0);
        let is_middle = |it: &&(f64, u64)| {
            passed += it.1;
            2 * passed >= total
        };
        values.iter().find(is_middle).map_or(0.0, |it| it.0)
    };
    Ok(Link { latency_s: median(|it| it.latency_s), bandwidth: median(|it| it.bandwidth) })
}

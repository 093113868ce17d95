//! SimGrid platform files, read as SimGrid 3.32 reads them, and written so that it can.

mod elements;
pub(crate) mod export;
mod ignored;
mod network;
mod profile;
mod wattage;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::elements::{Element, radical};
pub(super) use self::network::Link;
use crate::disk::input;
use crate::error::{Error, Result, quoted, refuse};
use crate::scenario::machine::Host;
use crate::scenario::{Availability, limits, numbers, units};

/// What loopcast takes from a platform file.
#[derive(Debug, Clone)]
pub(super) struct Site {
    /// The further files that were read.
    pub profiles: Vec<PathBuf>,
    pub state_profiles: Vec<PathBuf>,
    /// In file order, without the master.
    pub hosts: Vec<Host>,
    /// A typical path between two hosts.
    pub link: Link,
}

/// Adds a note for each part of the file that is ignored.
pub(super) fn parse(
    bytes: &[u8],
    folder: &Path,
    master: Option<&str>,
    all_notes: &mut Vec<String>,
) -> Result<Site> {
    let text = input::text(bytes)?;
    let elements = elements::parse(&text)?;
    let placed = |element: &Element, error: Error| {
        let id = element.get("id").map_or(String::new(), |id| format!(" id={}", quoted(id)));
        let line = input::line_at(&text, element.offset);
        error.at(format_args!("<{}{id}>", element.name)).at_line(line)
    };
    let mut reader = Reader { folder: folder.to_owned(), ..Reader::default() };
    for property in elements.iter().filter(|it| it.name == "prop") {
        let Some(owner) = property.parent.map(|at| elements[at].offset) else { continue };
        match (property.get("id"), property.get("value")) {
            (Some("wattage_per_state" | "watt_per_state"), Some(watts)) => {
                reader.wattages.insert(owner, watts);
            }
            (Some("wattage_off" | "watt_off"), Some(watts))
                if profile::signed(watts) != Ok(0.0) =>
            {
                reader.notes.insert("a host that is off draws no power (wattage_off)".to_owned());
            }
            _ => {}
        }
    }
    // Connections may stand before the hosts and traces that they name.
    let (connections, others) =
        elements.iter().partition::<Vec<_>, _>(|it| it.name == "trace_connect");
    for element in others.into_iter().chain(connections) {
        reader.add(element).map_err(|error| placed(element, error))?;
    }
    let Reader { mut hosts, names, mut notes, profiles, states, .. } = reader;
    notes.extend(ignored::notes(&elements));
    if let Some(master) = master {
        let Some(&at) = names.get(master) else {
            let first = names.iter().min_by_key(|it| it.1).map_or("", |it| it.0);
            refuse!(
                "no host is named {}; `master` takes a host's id, such as {}",
                quoted(master),
                quoted(first)
            );
        };
        hosts.remove(at);
    }
    if hosts.is_empty() {
        refuse!("there are no workers; the platform needs a host besides any master");
    }
    if hosts.iter().any(|it| it.power.is_some() != hosts[0].power.is_some()) {
        notes.insert(
            "only some hosts have a wattage_per_state, so give `power` for the energy".to_owned(),
        );
    }
    let link = network::typical_path(&elements, master, &mut notes)
        .map_err(|(element, error)| placed(element, error))?;
    all_notes.extend(notes);
    let (profiles, state_profiles) = (profiles.into_keys().collect(), states.into_keys().collect());
    Ok(Site { profiles, state_profiles, hosts, link })
}

#[derive(Default)]
struct Reader<'a> {
    folder: PathBuf,
    hosts: Vec<Host>,
    cores: u64,
    names: HashMap<String, usize>,
    traces: HashMap<&'a str, &'a Element>,
    connected: HashSet<&'a str>,
    profiles: HashMap<PathBuf, Arc<Availability>>,
    /// What each state profile says, and each `wattage_per_state` by its owner's offset.
    states: HashMap<PathBuf, Result<Option<f64>>>,
    wattages: HashMap<usize, &'a str>,
    notes: BTreeSet<String>,
}

impl<'a> Reader<'a> {
    fn add(&mut self, element: &'a Element) -> Result<()> {
        match element.name.as_str() {
            "host" | "peer" => {
                let host = self.host(element)?;
                self.push(element.need("id")?.to_owned(), host)
            }
            "cluster" | "cabinet" => {
                let host = self.host(element)?;
                let [prefix, suffix] =
                    ["prefix", "suffix"].map(|key| element.get(key).unwrap_or(""));
                let ranges = radical(element.need("radical")?)?;
                let count: u64 = ranges.iter().map(|range| range.end - range.start).sum();
                limits::workers(count.saturating_mul(host.cores.into()).max(1))?;
                if prefix.len() + suffix.len() > 255 {
                    refuse!(PastLimit: "its hosts' names are past the limit of 255 bytes");
                }
                let mut numbers = ranges.into_iter().flatten();
                numbers.try_for_each(|n| self.push(format!("{prefix}{n}{suffix}"), host.clone()))
            }
            "trace" => {
                self.traces.insert(element.need("id")?, element);
                Ok(())
            }
            "trace_connect" => self.connect(element),
            "include" => refuse!("other files are not included; paste their hosts into this one"),
            _ => Ok(()),
        }
    }

    fn host(&mut self, element: &Element) -> Result<Host> {
        let speeds: Vec<&str> =
            element.get("power").map_or_else(|| element.need("speed"), Ok)?.split(',').collect();
        let pstate =
            element.read("pstate", numbers::count)?.filter(|_| element.name == "host").unwrap_or(0);
        let Some(speed) = speeds.get(pstate as usize) else {
            refuse!(
                "pstate {pstate} is past the end of its {} speeds, counted from 0",
                speeds.len()
            );
        };
        let file = element.get("speed_file").or(element.get("availability_file"));
        let cores =
            element.read("core", |text| limits::workers(numbers::count(text)?))?.unwrap_or(1);
        let watts = self.wattages.get(&element.offset);
        let power = watts.map(|it| wattage::of_core(it, pstate as usize, cores, &mut self.notes));
        let state = element.get("state_file").filter(|it| !it.is_empty());
        let state = state.map(|file| self.state_profile(file));
        Ok(Host {
            cores,
            power: power.transpose().map_err(|error| error.at("wattage_per_state"))?,
            fails_s: state.and_then(|state| self.failure_s(state)),
            speed: limits::SPEED.check("the speed", units::flop_per_second(speed)?)?,
            availability: file
                .filter(|it| !it.is_empty())
                .map(|it| self.profile(it))
                .transpose()?,
        })
    }

    fn push(&mut self, name: String, host: Host) -> Result<()> {
        self.cores += u64::from(host.cores);
        limits::workers(self.cores)?;
        if self.names.contains_key(&name) {
            refuse!("two hosts are named {}; rename one", quoted(&name));
        }
        self.names.insert(name, self.hosts.len());
        self.hosts.push(host);
        Ok(())
    }

    /// As in SimGrid, a relative path is tried from the current folder first.
    fn find(&self, file: &str) -> Result<PathBuf> {
        let Some(path) =
            [PathBuf::from(file), self.folder.join(file)].into_iter().find(|it| it.is_file())
        else {
            refuse!(
                "the profile {} is neither in the current folder nor beside the platform",
                quoted(file)
            );
        };
        Ok(path)
    }

    fn state_profile(&mut self, file: &str) -> Result<Option<f64>> {
        let read = |path: &PathBuf| {
            let bytes = input::bytes(path, input::DESCRIPTION_BYTES)?;
            let state = input::text(&bytes).and_then(|text| profile::failure_s(&text, None));
            state.map_err(|error| error.in_file(path))
        };
        self.states.entry(self.find(file)?).or_insert_with_key(read).clone()
    }

    /// A state profile that cannot be followed gives a note, and the platform still loads.
    fn failure_s(&mut self, state: Result<Option<f64>>) -> Option<f64> {
        let note =
            |why| format!("a state profile is ignored, so its host stays on (state_file): {why}");
        state.map_err(|why| self.notes.insert(note(why))).ok()?
    }

    fn profile(&mut self, file: &str) -> Result<Arc<Availability>> {
        let path = self.find(file)?;
        if !self.profiles.contains_key(&path) {
            let bytes = input::bytes(&path, input::DESCRIPTION_BYTES)?;
            let profile = input::text(&bytes).and_then(|text| profile::parse(&text, None));
            let profile = profile.map_err(|error| error.in_file(&path))?;
            self.profiles.insert(path.clone(), Arc::new(profile));
        }
        Ok(self.profiles[&path].clone())
    }

    fn connect(&mut self, connection: &'a Element) -> Result<()> {
        let (id, name) = (connection.need("trace")?, connection.need("element")?);
        let kind = connection.get("kind").unwrap_or("HOST_AVAIL").to_uppercase();
        let ends = self.traces.get(id).copied().zip(self.names.get(name).copied());
        let is_state = kind == "HOST_AVAIL" && ends.is_some();
        if kind != "SPEED" && kind != "POWER" && !is_state {
            self.notes.insert(format!("traces of the kind {} are ignored", quoted(&kind)));
            return Ok(());
        }
        let Some((trace, host)) = ends else {
            refuse!(
                "it needs a trace named {} and a host named {}; define both",
                quoted(id),
                quoted(name)
            );
        };
        if !self.connected.insert(id) {
            self.notes.insert(format!(
                "as in SimGrid, only the first connection of the trace {} takes effect",
                quoted(id)
            ));
            return Ok(());
        }
        let file = trace.get("file").filter(|file| !file.is_empty());
        let cycle_s = || Ok(trace.read("periodicity", profile::signed)?.filter(|&it| it > 0.0));
        if is_state {
            let state = match file {
                Some(file) => self.state_profile(file),
                None => cycle_s().and_then(|cycle_s| profile::failure_s(&trace.text, cycle_s)),
            };
            self.hosts[host].fails_s = self.failure_s(state);
            return Ok(());
        }
        let availability = match file {
            Some(file) => self.profile(file)?,
            None => {
                let profile = profile::parse(&trace.text, cycle_s()?);
                // Its lines count from the element's start, so they are no lines of the file.
                Arc::new(profile.map_err(|it| Error::input(format!("trace {}: {it}", quoted(id))))?)
            }
        };
        self.hosts[host].availability = Some(availability);
        Ok(())
    }
}

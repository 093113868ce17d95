//! SimGrid platform files, read as SimGrid 3.32 reads them, and written so that it can.

mod elements;
pub(crate) mod export;
mod ignored;
mod network;
mod profile;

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
    // Connections may stand before the hosts and traces that they name.
    let (connections, others) =
        elements.iter().partition::<Vec<_>, _>(|it| it.name == "trace_connect");
    for element in others.into_iter().chain(connections) {
        reader.add(element).map_err(|error| placed(element, error))?;
    }
    let Reader { mut hosts, names, mut notes, profiles, .. } = reader;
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
    let link = network::typical_path(&elements, master, &mut notes)
        .map_err(|(element, error)| placed(element, error))?;
    all_notes.extend(notes);
    Ok(Site { profiles: profiles.into_keys().collect(), hosts, link })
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
        Ok(Host {
            cores: element
                .read("core", |text| limits::workers(numbers::count(text)?))?
                .unwrap_or(1),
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
    fn profile(&mut self, file: &str) -> Result<Arc<Availability>> {
        let Some(path) =
            [PathBuf::from(file), self.folder.join(file)].into_iter().find(|it| it.is_file())
        else {
            refuse!(
                "the profile {} is neither in the current folder nor beside the platform",
                quoted(file)
            );
        };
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
        if kind != "SPEED" && kind != "POWER" {
            self.notes.insert(format!(
                "traces of the kind {} are ignored: states and links never change",
                quoted(&kind)
            ));
            return Ok(());
        }
        let (Some(&trace), Some(&host)) = (self.traces.get(id), self.names.get(name)) else {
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
        let availability = match trace.get("file").filter(|file| !file.is_empty()) {
            Some(file) => self.profile(file)?,
            None => {
                let cycle_s = trace.read("periodicity", profile::signed)?.filter(|&it| it > 0.0);
                let profile = profile::parse(&trace.text, cycle_s);
                // Its lines count from the element's start, so they are no lines of the file.
                Arc::new(profile.map_err(|it| Error::input(format!("trace {}: {it}", quoted(id))))?)
            }
        };
        self.hosts[host].availability = Some(availability);
        Ok(())
    }
}

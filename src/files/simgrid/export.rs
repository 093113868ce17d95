//! Writes a scenario as a platform, its profiles and its costs, and a scenario file that names them.

use crate::error::{Result, refuse};
use crate::files::output::{Output, lines};
use crate::scenario::Availability;
use crate::scenario::machine::Host;
use crate::scenario::recipe::Network;

/// SimGrid needs a file for each host's profile.
const MOST_PROFILES: usize = 1 << 16;
/// SimGrid has no unlimited links; at this bandwidth a message takes under 10^-18 s.
const UNLIMITED_BYTES_PER_S: f64 = 1e21;
/// SimGrid's fast CPU model takes only profiles that repeat, so the others do so after this long.
const NEVER_S: f64 = 1e9;

/// The settings under which SimGrid simulates our model. By default it models TCP, and rounds times
/// to nanoseconds.
pub(super) const SETTINGS: [(&str, &str); 4] = [
    ("network/model", "CM02"),
    ("network/crosstraffic", "0"),
    ("network/TCP-gamma", "0"),
    ("surf/precision", "1e-12"),
];
/// SimGrid's default CPU model mistimes an availability of 0.
pub(super) const FOR_OUTAGES: (&str, &str) = ("cpu/optim", "TI");

/// Whether an export writes files of this name.
pub(crate) fn is_export_file(name: &str) -> bool {
    ["platform.xml", "costs.txt", "scenario.toml"].contains(&name)
        || (name.starts_with('w') && (name.ends_with(".profile") || name.ends_with(".state")))
}

/// Numbers are written with all their digits, so the export simulates to the same bits. The `further`
/// settings go into the scenario file alone.
pub(crate) fn write(
    out: Output,
    costs_flop: &[f64],
    hosts: &[Host],
    network: &Network,
    further: &[(&str, toml::Value)],
) -> Result<()> {
    if hosts.iter().filter(|host| host.availability.is_some() || host.fails_s.is_some()).count()
        > MOST_PROFILES
    {
        refuse!(
            PastLimit: "more than {MOST_PROFILES} workers would need a profile file each; export a smaller machine"
        );
    }
    let Network { overhead_s, latency_s, bandwidth, message_bytes, .. } = network;
    let (mut host_lines, mut routes) = (String::new(), String::new());
    for (index, host) in hosts.iter().enumerate() {
        let (id, mut file) = (format!("w{index:05}"), String::new());
        if let Some(availability) = &host.availability {
            out.write(&format!("{id}.profile"), profile(availability).as_bytes())?;
            file = format!(" speed_file=\"{id}.profile\"");
        }
        if let Some(fails_s) = host.fails_s {
            out.write(&format!("{id}.state"), format!("{fails_s:?} 0\n").as_bytes())?;
            file += &format!(" state_file=\"{id}.state\"");
        }
        let end = host.power.map_or("/>".to_owned(), |(busy, idle)| {
            format!("><prop id=\"wattage_per_state\" value=\"{idle:?}:{busy:?}:{busy:?}\"/></host>")
        });
        host_lines += &format!("    <host id=\"{id}\" speed=\"{:?}f\"{file}{end}\n", host.speed);
        routes +=
            &format!("    <route src=\"master\" dst=\"{id}\"><link_ctn id=\"net\"/></route>\n");
    }
    let mut profiles = hosts.iter().filter_map(|host| host.availability.as_ref());
    let has_outage = profiles.any(|it| it.stamps().0.iter().any(|stamp| stamp.1 == 0.0));
    let settings = SETTINGS.into_iter().chain(has_outage.then_some(FOR_OUTAGES));
    let config =
        lines(settings.map(|(id, value)| format!("    <prop id=\"{id}\" value=\"{value}\"/>")));
    // SimGrid's energy plugin needs a power for every host.
    let has_power = hosts.iter().any(|host| host.power.is_some());
    let unpowered =
        if has_power { "      <prop id=\"wattage_per_state\" value=\"0:0:0\"/>\n" } else { "" };
    let platform = format!(
        "<?xml version=\"1.0\"?>\n<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">\n\
         <platform version=\"4.1\">\n  <config>\n{config}  </config>\n  <zone id=\"world\" routing=\"Full\">\n    \
         <host id=\"master\" speed=\"1Gf\">\n      <prop id=\"overhead_s\" value=\"{overhead_s:?}\"/>\n      \
         <prop id=\"message_bytes\" value=\"{message_bytes}\"/>\n{unpowered}    </host>\n{host_lines}    \
         <link id=\"net\" bandwidth=\"{:?}Bps\" latency=\"{latency_s:?}s\" sharing_policy=\"FATPIPE\"/>\n\
         {routes}  </zone>\n</platform>\n",
        bandwidth.min(UNLIMITED_BYTES_PER_S)
    );
    let scenario = format!(
        "# loopcast simulate --scenario scenario.toml\nformat = 1\ncosts = \"costs.txt\"\ncost_unit = \"flop\"\n\
         platform = \"platform.xml\"\nmaster = \"master\"\noverhead = {overhead_s:?}\nlatency = {latency_s:?}\n\
         bandwidth = {bandwidth:?}\nmessage_bytes = {message_bytes}\n"
    ) + &lines(further.iter().map(|(key, value)| format!("{key} = {value}")));
    out.write("platform.xml", platform.as_bytes())?;
    out.write("scenario.toml", scenario.as_bytes())?;
    out.write("costs.txt", lines(costs_flop.iter()).as_bytes())?;
    out.commit()
}

fn profile(availability: &Availability) -> String {
    let (stamps, cycle_s) = availability.stamps();
    let cycle_s = cycle_s.unwrap_or(NEVER_S + stamps.last().map_or(0.0, |stamp| stamp.0));
    lines(stamps.iter().map(|(time_s, value)| format!("{time_s:?} {value:?}")))
        + &format!("PERIODICITY {cycle_s:?}\n")
}

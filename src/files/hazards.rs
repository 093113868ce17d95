//! The keys for nodes and failures.

use std::sync::Arc;

use super::description::Description;
use super::inputs::Files;
use super::overrides::time;
use super::simgrid::Site;
use crate::error::{Result, refuse};
use crate::scenario::hazards::{self, Hazards};
use crate::scenario::machine::Machine;
use crate::scenario::{limits, numbers};

impl Description {
    /// The workers of each node. The last node may have fewer.
    pub(super) fn node_sizes(
        &self,
        site: Option<&Site>,
        workers: u32,
    ) -> Result<Option<Arc<[u32]>>> {
        self.value("workers_per_node", |text| {
            match (text.trim().eq_ignore_ascii_case("host"), site) {
                (true, Some(site)) => Ok(site.hosts.iter().map(|host| host.cores).collect()),
                (true, None) => {
                    refuse!("only a platform has hosts; give a number, or `platform = FILE`")
                }
                (false, _) => {
                    let size = limits::workers(numbers::count(text)?)?;
                    let firsts = (0..workers).step_by(size as usize);
                    Ok(firsts.map(|first| size.min(workers - first)).collect())
                }
            }
        })
    }

    pub(super) fn hazards(
        &self,
        site: Option<&Site>,
        machine: &Machine,
        files: &mut Files,
    ) -> Result<Hazards> {
        let (workers, hosts) = (machine.workers(), site.map_or(&[][..], |site| &site.hosts));
        let table = self.path("failures").map(|path| files.failures(&path, self.mark()?, workers));
        let mut certain_s = table.transpose()?;
        if hosts.iter().any(|host| host.fails_s.is_some()) {
            let by_worker =
                hosts.iter().flat_map(|it| std::iter::repeat_n(it.fails_s, it.cores as usize));
            let earlier_s = |(worker, fails_s): (usize, Option<f64>)| {
                let listed_s = certain_s.as_ref().map_or(f64::INFINITY, |it| it[worker]);
                fails_s.map_or(listed_s, |it| it.min(listed_s))
            };
            certain_s = Some(by_worker.enumerate().map(earlier_s).collect());
        }
        let (nodes, kind) = match &machine.node_sizes {
            Some(sizes) => (sizes.len(), "nodes"),
            None => (workers as usize, "workers"),
        };
        let mtbf_s = self.value("mtbf", |text| match text.trim().to_lowercase().as_str() {
            "never" | "inf" => Ok(None),
            _ if time(text)? == 0.0 => {
                refuse!("no worker lives at a mean lifetime of 0; give more")
            }
            _ => time(text).map(Some),
        })?;
        Ok(Hazards {
            certain_s,
            count: self.value("fail", |text| hazards::count(text, nodes, kind))?.unwrap_or(0),
            mtbf_s: mtbf_s.flatten(),
            recovery: self.value("recovery", str::parse)?,
        })
    }
}

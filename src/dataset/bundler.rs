//! Walks a sweep's grid, and bundles its scenarios so that those with a part in common draw it once.

use std::collections::HashMap;
use std::sync::Arc;

use super::drawn::{self, Bundle, Drawn, Parameters, Span, TEXT_KEYS};
use super::grid::{Grid, Position};
use super::numbers;
use crate::error::Result;
use crate::files::description::MACHINE_KEYS;
use crate::files::inputs::Files;
use crate::scenario::Platform;
use crate::scenario::random::Seed;
use crate::scenario::recipe::{Shared, Sources};

const BUNDLE_SCENARIOS: usize = 16;
/// A bundle ends early once its platforms take this much, and no more than this is kept for reuse.
const PLATFORM_BYTES: u64 = 64 << 20;

/// Bundles of consecutive scenarios of one workload.
pub(super) fn bundles(
    grid: &Grid,
    files: Files,
    mut spans: impl Iterator<Item = Span>,
) -> impl Iterator<Item = Result<Bundle<'_>>> {
    let mut bundler = Bundler { files, ..Bundler::default() };
    std::iter::from_fn(move || {
        while bundler.span.is_empty() {
            bundler.span = spans.next()?;
        }
        Some(bundler.bundle(grid))
    })
}

#[derive(Default)]
struct Bundler {
    files: Files,
    /// What is left of the present span.
    span: Span,
    /// The platforms of the present pass over the grid, and their size.
    pass: u64,
    platforms: HashMap<Seed, Shared<Arc<Platform>>>,
    platform_bytes: u64,
}

impl Bundler {
    fn bundle<'a>(&mut self, grid: &'a Grid) -> Result<Bundle<'a>> {
        let loop_seed = |position: &Position| {
            grid.seed.of("workload").nth(position.workload).nth(position.ids.replication)
        };
        let costs = (loop_seed(&grid.position(self.span.start)), Shared::default());
        let (mut draws, mut bytes, mut cost_bytes, mut size) = (Vec::new(), 0, 0, 0);
        while !self.span.is_empty() && draws.len() < BUNDLE_SCENARIOS && bytes < PLATFORM_BYTES {
            let position = grid.position(self.span.start);
            if loop_seed(&position) != costs.0 {
                break;
            }
            let description = grid.describe(&position);
            let recipe = description
                .resolve(&mut self.files)
                .map_err(|error| grid.fault_in(&position, error))?;
            let counts =
                [position.pass, position.row as u64, position.member, position.ids.replication];
            let seed = counts.into_iter().fold(grid.seed.of("platform"), Seed::nth);
            let seed = MACHINE_KEYS
                .iter()
                .filter_map(|key| Some((key, description.text(key)?)))
                .fold(seed, |seed, (key, text)| seed.of(key).of(text));
            let platform = (seed, self.platform(position.pass, seed, recipe.machine.bytes()));
            bytes += recipe.machine.bytes();
            size += drawn::size(recipe.costs.tasks(), recipe.machine.workers());
            // Costs given as times are scaled anew for each highest speed.
            let rescaled = recipe.costs.is_timed()
                && ["speed", "platform"].iter().any(|key| description.text(key).is_some());
            *(if rescaled { &mut bytes } else { &mut cost_bytes }) += recipe.costs.bytes();
            cost_bytes = cost_bytes.min(recipe.costs.bytes());
            let sources = Sources { workload: costs.clone(), platform };
            draws.push(move || {
                let scenario =
                    recipe.draw(&sources).map_err(|error| grid.fault_in(&position, error))?;
                let cells =
                    grid.columns.iter().map(|name| grid.cell(position.row, name).to_owned());
                let texts = TEXT_KEYS.map(|key| description.text(key).unwrap_or("").to_owned());
                let own = numbers::of(&description);
                let number = |name: &String| own.iter().find(|it| it.0 == *name).map(|it| it.1);
                let numbers = grid.number_columns.iter().map(number).collect();
                let failures = description.text("failures").unwrap_or("").to_owned();
                let (network, price, cells) = (recipe.network, recipe.price, cells.collect());
                let parameters = Parameters { texts, numbers, network, failures, price, cells };
                Ok(Drawn { ids: position.ids, scenario, parameters })
            });
            self.span.start += 1;
        }
        let scenarios = draws.len() as u64;
        let draw = Box::new(move || draws.into_iter().map(|draw| draw()).collect());
        Ok(Bundle { scenarios, bytes: bytes + cost_bytes, size, draw })
    }

    fn platform(&mut self, pass: u64, seed: Seed, bytes: u64) -> Shared<Arc<Platform>> {
        if pass != self.pass {
            self.platforms.clear();
            (self.pass, self.platform_bytes) = (pass, 0);
        }
        if !self.platforms.contains_key(&seed) && self.platform_bytes + bytes <= PLATFORM_BYTES {
            self.platform_bytes += bytes + 256;
            self.platforms.insert(seed, Shared::default());
        }
        self.platforms.get(&seed).cloned().unwrap_or_default()
    }
}

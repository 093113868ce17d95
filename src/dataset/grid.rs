//! The scenarios that a sweep file's keys span.
//!
//! From the slowest to the fastest, a scenario's number counts passes over the grid, rows of its
//! table, cells of the loop's axes, replications, cells of the other axes, and members of a group.
//! All scenarios that differ only in the last two share their drawn costs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::drawn::{Ids, MOST_SCENARIOS, Repeats};
use super::extras::Extras;
use super::factor::Factor;
use super::{halton, numbers};
use crate::error::{Error, Result, quoted, refuse};
use crate::files::description::{Description, FAILURE_KEYS, LOOP_KEYS, MACHINE_KEYS};
use crate::files::inputs::Files;
use crate::files::scenarios::Scenarios;
use crate::files::settings::{Origin, Settings};
use crate::scenario::random::{Seed, unit};
use crate::technique::Technique;

/// A scenario key with its factor.
struct Keyed {
    key: &'static str,
    factor: Factor,
    origin: Arc<Origin>,
    /// Whether its level belongs to the loop's cell.
    loop_axis: bool,
    /// Under space-filling sampling, the base for each number that it takes.
    bases: Vec<u64>,
}

pub(super) struct Grid {
    name: String,
    pub seed: Seed,
    /// A hash of the seed and the factors.
    pub id: Seed,
    factors: Vec<Keyed>,
    /// The table of rows and its file, and the headings in it that values name.
    pub table: Option<(Scenarios, PathBuf)>,
    pub columns: Vec<String>,
    /// For each of those, its name in the dataset and whether it holds only numbers.
    pub cell_columns: Vec<(String, bool)>,
    /// The columns of the numbers inside its settings, once its options have been checked.
    pub number_columns: Vec<String>,
    /// The techniques that its settings may name, besides the process's.
    pub formulas: Vec<Technique>,
    /// The cells of the axes that shape the loop, times the table's rows; and of the other axes.
    loop_cells: u64,
    other_cells: u64,
    repeats: Repeats,
    is_random: bool,
}

/// Where a scenario lies in its sweep.
pub(super) struct Position {
    pub ids: Ids,
    pub pass: u64,
    pub row: usize,
    /// Counts the loop's cells over all passes.
    pub workload: u64,
    pub member: u64,
}

impl Grid {
    /// Takes the rest of the settings.
    pub fn parse(
        mut settings: Settings,
        name: &str,
        folder: &Path,
        seed: Seed,
        repeats: Repeats,
    ) -> Result<Self> {
        let rows = settings.single("rows", |file| Ok(folder.join(file)))?;
        let fills = settings.single("sampling", |text| match text.to_lowercase().as_str() {
            "random" => Ok(false),
            "space-filling" => Ok(true),
            _ => refuse!("{} is no sampling; use random or space-filling", quoted(text)),
        })? == Some(true);
        let (mut factors, mut primes) = (Vec::<Keyed>::new(), halton::primes());
        let mut id = seed.nth(repeats.group_size).nth(fills.into());
        for key in Description::keys() {
            let Some(setting) = settings.take(key) else { continue };
            let factor = Factor::parse(key, &setting.value).map_err(|e| setting.place.locate(e))?;
            id = id.of(key).of(&setting.value.to_string());
            let sizes_loop = MACHINE_KEYS[..3].contains(&key)
                && factors.iter().any(|it| it.key == "tasks_per_worker");
            factors.push(Keyed {
                key,
                origin: Arc::new(Origin { folder: folder.into(), ..setting.place }),
                loop_axis: LOOP_KEYS.contains(&key) || sizes_loop,
                bases: primes.by_ref().take(if fills { factor.dimensions() } else { 0 }).collect(),
                factor,
            });
        }
        settings.finish()?;

        let mut columns: Vec<String> =
            factors.iter().flat_map(|it| it.factor.columns()).cloned().collect();
        columns.sort();
        columns.dedup();
        let table = rows.map(|path| Scenarios::read(&path, &columns).map(|it| (it, path)));
        let table = table.transpose()?;
        check_headings(&factors, table.as_ref().map(|table| &table.0))?;

        let cells = |loop_axis: bool| {
            let axes = factors.iter().filter(|it| it.loop_axis == loop_axis);
            axes.fold(1u64, |cells, it| cells.saturating_mul(it.factor.levels()))
        };
        let rows = table.as_ref().map_or(1, |table| table.0.len() as u64);
        let (loop_cells, other_cells) = (cells(true).saturating_mul(rows), cells(false));
        let pass = [loop_cells, other_cells, repeats.group_size, repeats.replications];
        if pass.into_iter().fold(1, u64::saturating_mul) > MOST_SCENARIOS {
            refuse!(PastLimit: "{name}: the grid has more than 2^40 scenarios; shorten its lists");
        }
        let name = name.to_owned();
        let is_random = factors.iter().any(|it| it.factor.dimensions() > 0);
        let mut grid = Self {
            name,
            seed,
            id,
            factors,
            table,
            columns,
            cell_columns: Vec::new(),
            number_columns: Vec::new(),
            formulas: Vec::new(),
            loop_cells,
            other_cells,
            repeats,
            is_random,
        };
        for heading in &grid.columns {
            let is_number = |row| grid.cell(row, heading).parse::<f64>().is_ok();
            let numeric = (0..rows as usize).all(is_number);
            grid.cell_columns.push((format!("row_{heading}"), numeric));
        }
        Ok(grid)
    }

    /// The scenarios in one pass, unless the factors are random and there is no table.
    pub fn size(&self) -> Option<u64> {
        (!self.is_random || self.table.is_some())
            .then_some(self.loop_cells * self.repeats.replications * self.per_workload())
    }

    pub fn per_workload(&self) -> u64 {
        self.other_cells * self.repeats.group_size
    }

    fn rows(&self) -> u64 {
        self.table.as_ref().map_or(1, |table| table.0.len() as u64)
    }

    /// Tries every option on every row, so that a typing error does not wait for its turn in a long
    /// sweep, and every file and column is known from the start.
    pub fn check_options(&mut self, files: &mut Files, extras: &mut Extras) -> Result<()> {
        let mut columns = BTreeSet::new();
        let per_row =
            self.loop_cells / self.rows() * self.repeats.replications * self.per_workload();
        for position in (0..self.rows()).map(|row| self.position(row * per_row)) {
            let mut check = |description: &Description| {
                columns.extend(numbers::of(description).into_iter().map(|it| it.0));
                let recipe =
                    description.resolve(files).map_err(|error| self.fault_in(&position, error))?;
                let is_given = |key: &&str| description.text(key).is_some();
                extras.failures |= recipe.hazards.matter() || FAILURE_KEYS.iter().any(is_given);
                extras.energy |= recipe.power.is_some();
                extras.price |= recipe.price.is_some();
                Ok::<_, Error>(())
            };
            let first = self.describe(&position);
            check(&first)?;
            for keyed in self.factors.iter().filter(|it| it.factor.has_options()) {
                for text in keyed.factor.typical(&|name| self.cell(position.row, name)) {
                    let mut variant = first.clone();
                    variant.set(keyed.key, text, keyed.origin.clone());
                    check(&variant)?;
                }
            }
        }
        self.number_columns = columns.into_iter().collect();
        files.notes.extend(self.table.as_ref().and_then(|it| it.0.note_on_unused(&self.columns)));
        Ok(())
    }

    /// Names the row or the scenario, unless the error names its line already.
    pub fn fault_in(&self, position: &Position, error: Error) -> Error {
        let starts = |place: &str| error.to_string().starts_with(place);
        match self.table.as_ref().map(|table| table.0.place(position.row)) {
            Some(row) if !starts(&row) => error.at(row),
            None if !starts(&self.name) => {
                error.at(format_args!("{}: scenario {}", self.name, position.ids.scenario))
            }
            _ => error,
        }
    }

    /// Two grids with one lineage draw a group's loops from the same random numbers, and differ in
    /// them at most by the ends of ranges. One that reads its costs from files has none.
    pub fn lineage(&self) -> Option<Seed> {
        let mut lineage = self.seed.nth(self.is_random.into());
        for Keyed { key, factor, loop_axis, .. } in &self.factors {
            if LOOP_KEYS.contains(key) {
                lineage = lineage.of(key).of(&factor.outline());
            } else if factor.levels() > 1 && (*loop_axis || !self.is_random) {
                lineage = lineage.of(key).nth(factor.levels());
            }
        }
        self.factors.iter().all(|it| it.key != "costs").then_some(lineage)
    }

    pub fn position(&self, scenario: u64) -> Position {
        let Repeats { group_size, replications } = self.repeats;
        let (drawn_loop, within) = (scenario / self.per_workload(), scenario % self.per_workload());
        let (workload, replication) = (drawn_loop / replications, drawn_loop % replications);
        let setting = workload * self.per_workload() + within;
        // On a plain grid, the passes replicate each cell.
        let cell = setting / group_size % (self.loop_cells * self.other_cells);
        let group = if self.is_random { workload } else { cell };
        Position {
            ids: Ids { scenario, group, setting, replication },
            pass: workload / self.loop_cells,
            row: (workload % self.loop_cells / (self.loop_cells / self.rows())) as usize,
            workload,
            member: within % group_size,
        }
    }

    /// A row's cell, or nothing if there is no such column.
    pub fn cell(&self, row: usize, heading: &str) -> &str {
        let Some((table, _)) = &self.table else { return "" };
        table.headings.iter().position(|it| it == heading).map_or("", |at| &table.cells(row)[at])
    }

    pub fn describe(&self, position: &Position) -> Description {
        let Position { ids, pass, row, workload, member } = *position;
        let cell = ids.setting / self.repeats.group_size;
        let (mut loop_cell, mut other_cell) = (workload, cell);
        let mut description = Description::default();
        description.formulas.clone_from(&self.formulas);
        for Keyed { key, factor, origin, loop_axis, bases } in self.factors.iter().rev() {
            let levels = if *loop_axis { &mut loop_cell } else { &mut other_cell };
            let level = *levels % factor.levels();
            *levels /= factor.levels();
            let (seed, shared) = (self.seed.of(key), LOOP_KEYS.contains(key) || *key == "workers");
            let mut generator = seed.nth(if shared { workload } else { ids.setting }).generator();
            // Each cell of the grid has a sequence of its own, whose points the passes take in turn.
            let (point, sequence) = match shared {
                true => (pass, workload % self.loop_cells),
                false => (
                    pass * self.repeats.group_size + member,
                    cell % (self.loop_cells * self.other_cells),
                ),
            };
            let mut bases = bases.iter();
            let share = || match bases.next() {
                Some(&base) => halton::coordinate(point, base, seed.nth(sequence).nth(base)),
                None => unit(&mut generator),
            };
            let text = factor.draw(level, &|name| self.cell(row, name), share);
            description.set(key, text, origin.clone());
        }
        if let Some((table, _)) = &self.table {
            table.apply(row, &self.columns, &mut description);
        }
        description
    }
}

/// Each column that a value names must exist, and no key may come from both the file and a column.
fn check_headings(factors: &[Keyed], table: Option<&Scenarios>) -> Result<()> {
    let headings = table.map_or(&[][..], |table| &table.headings);
    for Keyed { key, factor, origin, .. } in factors {
        if let Some(name) = factor.columns().find(|name| !headings.contains(name)) {
            let why =
                "is neither a range such as {1..8} nor a column of the table that `rows` names";
            return origin.refuse(format!("{} {why}", quoted(name)));
        }
        if headings.iter().any(|it| it == key) && factor.columns().all(|it| it != key) {
            return origin.refuse("the table of rows has this column too; drop one of the two");
        }
    }
    Ok(())
}

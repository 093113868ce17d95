//! Runs from a table, by the names of its columns.

use std::path::Path;

use super::data::{Data, extent};
use super::factor::{Factor, FactorSpec, Kind, LARGEST, MOST_LEVELS, Values, quantity};
use crate::dataset::{Dataset, manifest};
use crate::disk::input;
use crate::error::{Error, Result, quoted, refuse};
use crate::files::runs::{Cell, Mark, Query, Run, Runs, same_name};
use crate::observer::Observer;

/// Columns whose values mark separate experiments in loopcast's own tables.
const SEPARATING: [&str; 2] = ["technique", "policy"];
/// As a factor, this column stands for the differences within a family such as `SS,4` and `SS,16`.
const CHUNK: &str = "least_chunk";

/// Which columns and rows of a table to read.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Columns {
    /// The column to model.
    pub response: String,
    /// The columns that vary. Whatever a spec leaves open is taken from the runs.
    pub factors: Vec<FactorSpec>,
    /// Names of columns with values. A row is kept if it has one of the values given for each name.
    pub keep: Vec<(String, String)>,
    /// The decimal mark, where the file leaves it open.
    pub decimal: Option<Mark>,
}

impl Data {
    /// Reads delimited text with a header, a Parquet file, or a dataset's folder.
    pub fn read(
        path: impl AsRef<Path>,
        columns: &Columns,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let mut specs = columns.factors.clone();
        specs.sort_by_key(|spec| spec.is_block);
        let names: Vec<&str> = specs.iter().map(|spec| spec.name.as_str()).collect();
        let factors = |runs: &[Run]| Factor::list(&specs, |at, spec| kind(spec, at, runs));
        columns.read(path.as_ref(), &names, factors, observer)
    }

    /// Reads further runs with the factors of these, to validate a fit on.
    pub fn read_validation(
        &self,
        path: impl AsRef<Path>,
        columns: &Columns,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let names: Vec<&str> = self.factors.iter().map(|factor| factor.name.as_str()).collect();
        columns.read(path.as_ref(), &names, |_| Ok(self.factors.clone()), observer)
    }

    /// Reads a point from each row of a table. Blocks are at their mean.
    pub fn read_points(
        &self,
        path: impl AsRef<Path>,
        decimal: Option<Mark>,
    ) -> Result<Vec<Vec<f64>>> {
        let (path, factors) = (path.as_ref(), &self.factors);
        // Blocks come last among the factors.
        let varied = factors.iter().filter(|factor| !factor.is_block);
        let required: &Vec<&str> = &varied.map(|factor| factor.name.as_str()).collect();
        let query = Query { required, optional: &|_| false, rest: false, keep: &[], mark: decimal };
        let point = |run: &Run| {
            let settings = point(factors, run).map_err(input::at_fault(path))?;
            Ok(settings.into_iter().chain(factors.iter().filter_map(Factor::mean_block)).collect())
        };
        Runs::read(path, &query)?.runs.iter().map(point).collect()
    }
}

impl Columns {
    /// These columns, of every row.
    pub fn new(response: impl Into<String>, factors: Vec<FactorSpec>) -> Self {
        Self { response: response.into(), factors, keep: Vec::new(), decimal: None }
    }

    /// `names` are the factors' columns, and `factors` describes them once the runs are known.
    fn read(
        &self,
        path: &Path,
        names: &[&str],
        factors: impl Fn(&[Run]) -> Result<Vec<Factor>>,
        observer: &dyn Observer,
    ) -> Result<Data> {
        let response = self.response.as_str();
        if names.iter().any(|name| same_name(name, response)) {
            refuse!("{} is both the response and a factor; drop the factor", quoted(response));
        }
        if path.join(manifest::FILE).exists() {
            Dataset::open(path)?.notes().iter().for_each(|note| observer.note(note));
        }
        let required = &[names, &[response]].concat();
        let optional = &|name: &str| SEPARATING.iter().any(|it| same_name(it, name));
        let query = Query { required, optional, rest: false, keep: &self.keep, mark: self.decimal };
        let mut table = Runs::read(path, &query)?;
        self.select(&mut table, names).map_err(input::at_fault(path))?;
        let data = factors(&table.runs).and_then(|factors| self.data(factors, &table.runs));
        let data = data.map_err(input::at_fault(path))?;
        let file = input::name(path);
        table.notes.iter().for_each(|note| observer.note(&format!("{file}: {note}")));
        Ok(Data { file: Some(path.to_owned()), ..data })
    }

    /// Checks that the rows are of one experiment, and leaves out those that have no response.
    fn select(&self, table: &mut Runs, names: &[&str]) -> Result<()> {
        let own = if names.iter().any(|name| same_name(name, CHUNK)) { family } else { str::trim };
        for column in names.len() + 1 + self.keep.len()..table.names.len() {
            let (name, first) = (&table.names[column], table.runs[0].cells[column].to_string());
            let differs = |run: &Run| !same_name(own(&run.cells[column].to_string()), own(&first));
            if table.runs.iter().any(differs) {
                refuse!(
                    "the rows differ in {name}; keep one, as in `where = {name}={first}`, or add \
                     `factor = {name}`"
                );
            }
        }
        let blank = table.runs.extract_if(.., |run| run.cells[names.len()].is_missing());
        let (blank, response): (Vec<Run>, _) = (blank.collect(), &self.response);
        if table.runs.is_empty() {
            refuse!("the column {} is empty; fill in each run's result", quoted(response));
        }
        table.notes.extend(blank.first().map(|Run { place, .. }| {
            format!("{} run(s) with no {response} are left out, from {place} on", blank.len())
        }));
        Ok(())
    }

    fn data(&self, factors: Vec<Factor>, runs: &[Run]) -> Result<Data> {
        let response = &self.response;
        let value = |run: &Run| {
            let text = run.cells[factors.len()].to_string();
            let fault =
                || format!("{response} is {}, not a number within ±{LARGEST:e}", quoted(&text));
            let error = || Error::input(fault() + "; correct it, or leave it empty");
            quantity(&text).ok_or_else(|| run.place.locate(error()))
        };
        let values = runs.iter().map(value).collect::<Result<_>>()?;
        let points = runs.iter().map(|run| point(&factors, run)).collect::<Result<_>>()?;
        check_units(runs, &factors, &self.response)?;
        let places = runs.iter().map(|run| run.place).collect();
        Ok(Data { places, ..Data::of(&self.response, &factors, points, values) })
    }
}

fn family(technique: &str) -> &str {
    technique.split_once(',').map_or(technique, |it| it.0)
}

fn point(factors: &[Factor], run: &Run) -> Result<Vec<f64>> {
    let values = factors.iter().zip(&run.cells).map(|(factor, cell)| factor.value(cell));
    values.collect::<Result<_>>().map_err(|error| run.place.locate(error))
}

/// Among times such as `5ms`, a bare `7` could be in any unit.
fn check_units(runs: &[Run], factors: &[Factor], response: &str) -> Result<()> {
    let numeric = factors.iter().enumerate().filter(|it| it.1.levels().is_none());
    for (column, name) in
        numeric.map(|it| (it.0, &it.1.name[..])).chain([(factors.len(), response)])
    {
        let find =
            |is: fn(&Cell) -> bool| Some(runs.iter().find(|it| is(&it.cells[column]))?.place);
        let timed = find(|cell| matches!(cell, Cell::Text(_)));
        let bare = find(|cell| matches!(cell, Cell::Number(it) if *it != 0.0));
        if let Some((timed, bare)) = timed.zip(bare) {
            refuse!("{name} has a unit on {timed} and none on {bare}; write all or none");
        }
    }
    Ok(())
}

fn kind(spec: &FactorSpec, column: usize, runs: &[Run]) -> Result<Kind> {
    let cells = || runs.iter().map(|run| &run.cells[column]).filter(|cell| !cell.is_empty());
    let starts_with_digit = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    let like_number =
        |it: &Cell| starts_with_digit(it.to_string().trim_start_matches(['-', '+', '.']));
    let is_text = spec.values == Values::Unstated && !spec.log && !cells().any(like_number);
    if cells().next().is_none() {
        refuse!("the column {} is empty; fill it in", quoted(&spec.name));
    } else if let Some(kind) = spec.listed_levels() {
        return Ok(kind);
    } else if is_text || matches!(spec.values, Values::Names(_)) {
        return levels(spec, cells());
    }
    let kind = |(low, high)| Kind::Numeric { low, high, log: spec.log };
    let reader =
        Factor { symbol: ' ', name: spec.name.clone(), kind: kind((0.0, 0.0)), is_block: false };
    let value = |run: &Run| reader.value(&run.cells[column]).map_err(|it| run.place.locate(it));
    let seen = extent(runs.iter().map(value).collect::<Result<Vec<_>>>()?);
    Ok(kind(spec.ends().filter(|_| seen.0 < seen.1).unwrap_or(seen)))
}

/// The distinct values, sorted so that the order of the runs does not matter.
fn levels<'a>(spec: &FactorSpec, cells: impl Iterator<Item = &'a Cell>) -> Result<Kind> {
    let mut levels: Vec<String> = Vec::new();
    for cell in cells {
        if !levels.iter().any(|level| cell.is(level)) {
            levels.push(cell.to_string());
        }
        if levels.len() > MOST_LEVELS {
            let name = quoted(&spec.name);
            refuse!(PastLimit: "{name} is past the limit of {MOST_LEVELS} levels; keep fewer with `where`");
        }
    }
    levels.sort_by_key(|level| level.to_lowercase());
    Ok(Kind::Categorical { levels })
}

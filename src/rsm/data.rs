//! Runs as numbers: each one's settings, and its response.

use std::collections::HashMap;
use std::path::Path;

use super::factor::{Factor, Kind, LARGEST, MOST_LEVELS, Spec, Values, quantity};
use crate::dataset::{Dataset, manifest};
use crate::disk::input;
use crate::error::{Error, Result, quoted, refuse};
use crate::files::runs::{Cell, Mark, Place, Query, Run, Runs, same_name};

/// Columns whose values mark separate experiments in loopcast's own tables.
const SEPARATING: [&str; 2] = ["technique", "policy"];
/// As a factor, this column stands for the differences within a family such as `SS,4` and `SS,16`.
const CHUNK: &str = "least_chunk";

#[derive(Debug, Clone)]
pub(crate) struct Data {
    pub response: String,
    pub factors: Vec<Factor>,
    pub points: Vec<Vec<f64>>,
    pub values: Vec<f64>,
    pub places: Vec<Place>,
}

/// How to read any table of one analysis.
pub(crate) struct Reading<'a> {
    pub response: &'a str,
    pub keep: &'a [(String, String)],
    pub mark: Option<Mark>,
}

impl Reading<'_> {
    /// The runs that have a response. Their cells are the factors' and then the response.
    fn runs(&self, path: &Path, names: &[&str], notes: &mut Vec<String>) -> Result<Vec<Run>> {
        if names.iter().any(|name| same_name(name, self.response)) {
            refuse!("{} is both the response and a factor; drop the factor", quoted(self.response));
        }
        if path.join(manifest::FILE).exists() {
            notes.extend(Dataset::open(&[path.to_owned()])?.notes);
        }
        let required = &[names, &[self.response]].concat();
        let optional = &|name: &str| SEPARATING.iter().any(|it| same_name(it, name));
        let query = Query { required, optional, rest: false, keep: self.keep, mark: self.mark };
        let (table, file) = (Runs::read(path, &query)?, input::name(path));
        notes.extend(table.notes.iter().map(|note| format!("{file}: {note}")));
        let own = if names.iter().any(|name| same_name(name, CHUNK)) { family } else { str::trim };
        for column in required.len() + self.keep.len()..table.names.len() {
            let (name, first) = (&table.names[column], table.runs[0].cells[column].to_string());
            let differs = |run: &Run| !same_name(own(&run.cells[column].to_string()), own(&first));
            if table.runs.iter().any(differs) {
                refuse!(
                    "{file}: the rows differ in {name}; keep one, as in --where {name}={first}, or add \
                     --factor {name}"
                );
            }
        }
        let (blank, runs): (Vec<Run>, Vec<Run>) =
            table.runs.into_iter().partition(|run| run.cells[names.len()].is_missing());
        if runs.is_empty() {
            refuse!(
                "{file}: the column {} is empty; fill in each run's result",
                quoted(self.response)
            );
        } else if let Some(first) = blank.first() {
            let (count, response) = (blank.len(), self.response);
            notes.push(format!(
                "{file}: {count} run(s) with no {response} are left out, from {} on",
                first.place
            ));
        }
        Ok(runs)
    }

    /// Whatever the specs leave open about the factors is taken from the runs.
    pub fn training(&self, path: &Path, specs: &[Spec], notes: &mut Vec<String>) -> Result<Data> {
        let names: Vec<&str> = specs.iter().map(|spec| spec.name.as_str()).collect();
        let runs = self.runs(path, &names, notes)?;
        Factor::list(specs, |column, spec| kind(spec, column, &runs))
            .and_then(|factors| self.data(factors, &runs))
            .map_err(|error| error.at(input::name(path)))
    }

    pub fn validation(
        &self,
        path: &Path,
        factors: &[Factor],
        notes: &mut Vec<String>,
    ) -> Result<Data> {
        let names: Vec<&str> = factors.iter().map(|factor| factor.name.as_str()).collect();
        let runs = self.runs(path, &names, notes)?;
        self.data(factors.to_vec(), &runs).map_err(|error| error.at(input::name(path)))
    }

    /// Settings alone, at which to predict the mean over any blocks.
    pub fn points(&self, path: &Path, factors: &[Factor]) -> Result<Vec<Vec<f64>>> {
        // Blocks come last.
        let varied = factors.iter().filter(|factor| !factor.is_block);
        let required: &Vec<&str> = &varied.map(|factor| factor.name.as_str()).collect();
        let query =
            Query { required, optional: &|_| false, rest: false, keep: &[], mark: self.mark };
        let point = |run: &Run| {
            let settings = point(factors, run).map_err(|error| error.at(input::name(path)))?;
            Ok(settings.into_iter().chain(factors.iter().filter_map(Factor::mean_block)).collect())
        };
        Runs::read(path, &query)?.runs.iter().map(point).collect()
    }

    fn data(&self, factors: Vec<Factor>, runs: &[Run]) -> Result<Data> {
        let value = |run: &Run| {
            let text = run.cells[factors.len()].to_string();
            quantity(&text).ok_or_else(|| {
                let what = format!(
                    "{} is {}, not a number within ±{LARGEST:e}",
                    self.response,
                    quoted(&text)
                );
                Error::input(what + "; correct it, or leave it empty").at(run.place)
            })
        };
        let values = runs.iter().map(value).collect::<Result<_>>()?;
        let points = runs.iter().map(|run| point(&factors, run)).collect::<Result<_>>()?;
        check_units(runs, &factors, self.response)?;
        let places = runs.iter().map(|run| run.place).collect();
        Ok(Data { response: self.response.to_owned(), factors, points, values, places })
    }
}

fn family(technique: &str) -> &str {
    technique.split_once(',').map_or(technique, |it| it.0)
}

fn point(factors: &[Factor], run: &Run) -> Result<Vec<f64>> {
    let values = factors.iter().zip(&run.cells).map(|(factor, cell)| factor.value(cell));
    values.collect::<Result<_>>().map_err(|error| error.at(run.place))
}

/// Among times such as `5ms`, a bare `7` could be in any unit.
fn check_units(runs: &[Run], factors: &[Factor], response: &str) -> Result<()> {
    let numeric = factors.iter().enumerate().filter(|it| it.1.levels().is_none());
    for (column, name) in
        numeric.map(|it| (it.0, &it.1.name[..])).chain([(factors.len(), response)])
    {
        let timed = runs.iter().find(|run| matches!(run.cells[column], Cell::Text(_)));
        let bare =
            runs.iter().find(|run| matches!(run.cells[column], Cell::Number(it) if it != 0.0));
        if let Some((timed, bare)) = timed.zip(bare) {
            refuse!(
                "{name} has a unit on {} and none on {}; write all or none",
                timed.place,
                bare.place
            );
        }
    }
    Ok(())
}

fn kind(spec: &Spec, column: usize, runs: &[Run]) -> Result<Kind> {
    let cells = || runs.iter().map(|run| &run.cells[column]).filter(|cell| !cell.is_empty());
    let like_number = |cell: &Cell| {
        cell.to_string()
            .trim_start_matches(['-', '+', '.'])
            .starts_with(|c: char| c.is_ascii_digit())
    };
    let is_text = spec.values == Values::Unstated && !spec.log && !cells().any(like_number);
    match &spec.values {
        _ if cells().next().is_none() => {
            refuse!("the column {} is empty; fill it in", quoted(&spec.name))
        }
        Values::Names(levels) if !levels.is_empty() => {
            return Ok(Kind::Categorical { levels: levels.clone() });
        }
        Values::Names(_) => return levels(spec, cells()),
        _ if is_text => return levels(spec, cells()),
        _ => {}
    }
    let kind = |(low, high)| Kind::Numeric { low, high, log: spec.log };
    let reader =
        Factor { symbol: ' ', name: spec.name.clone(), kind: kind((0.0, 0.0)), is_block: false };
    let mut seen = (f64::INFINITY, f64::NEG_INFINITY);
    for run in runs {
        let value = reader.value(&run.cells[column]).map_err(|error| error.at(run.place))?;
        seen = (seen.0.min(value), seen.1.max(value));
    }
    Ok(kind(spec.ends().filter(|_| seen.0 < seen.1).unwrap_or(seen)))
}

/// The distinct values, sorted so that the order of the runs does not matter.
fn levels<'a>(spec: &Spec, cells: impl Iterator<Item = &'a Cell>) -> Result<Kind> {
    let mut levels: Vec<String> = Vec::new();
    for cell in cells {
        if !levels.iter().any(|level| cell.is(level)) {
            levels.push(cell.to_string());
        }
        if levels.len() > MOST_LEVELS {
            refuse!(
                "{} is past the limit of {MOST_LEVELS} levels; keep fewer with --where",
                quoted(&spec.name)
            );
        }
    }
    levels.sort_by_key(|level| level.to_lowercase());
    Ok(Kind::Categorical { levels })
}

/// For each point, the number of its setting among the distinct ones, in order of first appearance.
pub(crate) fn settings(points: &[Vec<f64>]) -> Vec<usize> {
    let mut known = HashMap::new();
    let number = |point: &Vec<f64>| {
        let bits: Vec<u64> = point.iter().map(|value| (value + 0.0).to_bits()).collect();
        let next = known.len();
        *known.entry(bits).or_insert(next)
    };
    points.iter().map(number).collect()
}

/// The least and the greatest.
pub(crate) fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
    values.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}

impl Data {
    /// Runs that come from no file.
    pub fn new(
        response: &str,
        factors: &[Factor],
        points: Vec<Vec<f64>>,
        values: Vec<f64>,
    ) -> Self {
        let places = (1..=points.len()).map(Place::Row).collect();
        Self { response: response.to_owned(), factors: factors.to_vec(), points, values, places }
    }

    pub fn runs(&self) -> usize {
        self.values.len()
    }

    pub fn only(&self, wanted: impl Fn(usize) -> bool) -> Self {
        let runs = || (0..self.runs()).filter(|&run| wanted(run));
        Self {
            response: self.response.clone(),
            factors: self.factors.clone(),
            points: runs().map(|run| self.points[run].clone()).collect(),
            values: runs().map(|run| self.values[run]).collect(),
            places: runs().map(|run| self.places[run]).collect(),
        }
    }

    /// `what` is the thing that needs it.
    pub fn check_positive(&self, what: &str) -> Result<()> {
        match self.values.iter().position(|&value| value <= 0.0) {
            None => Ok(()),
            Some(run) => refuse!(
                "{what} needs a positive response, and {} has {} = {}; add a constant to it, or fit \
                 it untransformed",
                self.places[run],
                self.response,
                self.values[run]
            ),
        }
    }
}

//! Joins the folders of sweeps into one, without simulating.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, Int64Array, RecordBatch, new_null_array};
use arrow_schema::{ArrowError, Field};
use arrow_select::concat::concat_batches;
use arrow_select::interleave::interleave;

use super::drawn::Span;
use super::encode::{add_derived, encode, is_derived, may_be_null};
use super::folder::Folder;
use super::manifest::{self, Manifest, Part, is_dataset_file};
use super::{numbers, part};
use crate::disk::stored;
use crate::error::{Error, Result, refuse};
use crate::files::output::Output;
use crate::observer::Observer;
use crate::technique::or_portfolio;

/// A folder that is being merged, with the rows of the part that was read last.
struct Source {
    folder: Folder,
    read: Option<(Span, RecordBatch)>,
}

/// Scenarios of one sweep that each of its sources has in one part, or not at all.
struct Stretch {
    scenarios: Span,
    /// What is added to their numbers.
    offset: u64,
    /// For each technique, the source that has its rows.
    sources: Vec<usize>,
}

impl Folder {
    /// Writes one dataset with the rows of all these folders, and opens it.
    ///
    /// Folders of one sweep may hold other scenarios or other techniques, and a row that several have
    /// is kept once. The scenarios of further sweeps get new numbers, after those of the first. Every
    /// scenario must end up with every technique. `force` replaces a dataset that is at `out`.
    pub fn merge(
        folders: &[impl AsRef<Path>],
        out: impl AsRef<Path>,
        force: bool,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let output = Output::folder(out.as_ref(), force, is_dataset_file)?;
        let open = |path: &Path| Ok(Source { folder: Self::open_sound(path)?, read: None });
        let mut sources = folders.iter().map(|it| open(it.as_ref())).collect::<Result<Vec<_>>>()?;
        let (mut manifest, sweeps) = joint_manifest(&sources)?;
        let fields = joint_fields(&sources, &manifest)?;
        let stretches = stretches(&sources, &sweeps, &manifest)?;
        observer.begin("merging", stretches.len() as u64);
        for stretch in stretches {
            let (bytes, chunks) = stretch.file(&mut sources, &fields, &manifest)?;
            let Stretch { scenarios: Span { start, end }, offset, .. } = stretch;
            let (size, xxh64) = (bytes.len() as u64, stored::checksum(&bytes));
            let part = Part { scenarios: start + offset..end + offset, bytes: size, chunks, xxh64 };
            output.write(&part.file(), &bytes)?;
            manifest.parts.push(part);
            observer.step(1)?;
        }
        output.write(manifest::FILE, &stored::to_json(&manifest))?;
        let place = std::path::absolute(&out).unwrap_or(out.as_ref().to_owned());
        output.commit().and_then(|()| Self::open(place))
    }
}

/// The merged dataset's manifest, and one for each of its sweeps. None has parts.
fn joint_manifest(sources: &[Source]) -> Result<(Manifest, Vec<Manifest>)> {
    let mut sweeps: Vec<Manifest> = Vec::new();
    for (at, Source { folder, .. }) in sources.iter().enumerate() {
        let own = &folder.manifest;
        for Source { folder: Folder { path, manifest: other, .. }, .. } in &sources[..at] {
            let measures = || {
                "their sweeps have other measures, or only one has failures, energy or a price; `train` takes several folders as they are".to_owned()
            };
            let why = own
                .other_rules(other)
                .or((!own.extras.has_measures_of(other.extras)).then(measures));
            let shares_rows = own
                .sweeps()
                .iter()
                .any(|it| other.sweeps().iter().any(|other| other.sweep_id == it.sweep_id));
            let numbering = || "they number the scenarios of one sweep differently".to_owned();
            if let Some(why) = why.or((shares_rows && !own.has_scenarios_of(other)).then(numbering))
            {
                refuse!(
                    "{} cannot be merged with {}: {why}",
                    folder.path.display(),
                    path.display()
                );
            }
        }
        match sweeps.iter_mut().find(|it| it.has_scenarios_of(own)) {
            Some(sweep) => sweep.scenarios = sweep.scenarios.max(own.scenarios),
            None => sweeps.push(Manifest { parts: Vec::new(), ..own.clone() }),
        }
    }
    let Some(mut joint) = sweeps.first().cloned() else {
        refuse!("no dataset is named; name at least one")
    };
    for Source { folder: Folder { manifest: own, .. }, .. } in sources {
        joint.techniques = or_portfolio([&joint.techniques[..], &own.techniques].concat());
        joint.extras.drawn &= own.extras.drawn;
        joint.probes.extend(own.probes.clone());
        joint.devices.extend(own.devices.clone());
    }
    if sweeps.len() > 1 {
        joint.sources = sweeps.iter().flat_map(|it| it.sweeps().to_vec()).collect();
        let ids =
            joint.sources.iter().map(|it| (&it.sweep_id, it.group, it.replications, it.scenarios));
        joint.sweep_id = stored::checksum(&stored::to_json(&Vec::from_iter(ids)));
        joint.scenarios = sweeps.iter().map(|it| it.scenarios).sum();
        joint.sweep =
            Vec::from_iter(joint.sources.iter().map(|it| it.sweep.trim_end())).join("\n---\n");
    }
    Ok((joint, sweeps))
}

/// The columns that any source has, but for those that are worked out anew. Where one lacks a column,
/// its rows have no value there.
fn joint_fields(sources: &[Source], joint: &Manifest) -> Result<Vec<Field>> {
    let mut schemas = Vec::new();
    for Source { folder, .. } in sources {
        let first =
            folder.manifest.parts.first().map(|it| part::schema(&folder.path.join(it.file())));
        schemas.extend(first.transpose()?);
    }
    let is_kept = |name: &str| {
        !is_derived(name) && (joint.extras.drawn || !name.starts_with(numbers::PREFIX))
    };
    let mut fields: Vec<Field> = Vec::new();
    for field in schemas.iter().flat_map(|it| it.fields()).filter(|it| is_kept(it.name())) {
        let name = field.name();
        match fields.iter().find(|it| it.name() == name) {
            Some(known) if known.data_type() == field.data_type() => {}
            Some(_) => refuse!(
                "the column {name} holds numbers in one dataset and text in another; rename it in one sweep"
            ),
            None => {
                let is_optional =
                    field.is_nullable() || schemas.iter().any(|it| it.index_of(name).is_err());
                fields.push(Field::new(name, field.data_type().clone(), is_optional));
            }
        }
    }
    Ok(fields)
}

fn stretches(sources: &[Source], sweeps: &[Manifest], joint: &Manifest) -> Result<Vec<Stretch>> {
    let (mut stretches, mut offset) = (Vec::new(), 0);
    for sweep in sweeps {
        let own =
            || sources.iter().enumerate().filter(|it| it.1.folder.manifest.has_scenarios_of(sweep));
        let spans = own().flat_map(|it| &it.1.folder.manifest.parts).map(|it| &it.scenarios);
        let cuts = Vec::from_iter(BTreeSet::from_iter(spans.flat_map(|it| [it.start, it.end])));
        for scenarios in cuts.windows(2).map(|it| it[0]..it[1]) {
            let holders =
                Vec::from_iter(own().filter(|it| it.1.part_with(scenarios.start).is_some()));
            let Some((_, first)) = holders.first() else { continue };
            let source_of = |technique| match holders
                .iter()
                .find(|it| it.1.folder.manifest.techniques.contains(technique))
            {
                Some(&(at, _)) => Ok(at),
                None => refuse!(
                    "scenario {} of {} has no row for {technique} in any of the folders; add that technique to its sweep first",
                    scenarios.start,
                    first.folder.path.display()
                ),
            };
            let sources = joint.techniques.iter().map(source_of).collect::<Result<_>>()?;
            stretches.push(Stretch { scenarios, offset, sources });
        }
        offset += sweep.scenarios;
    }
    Ok(stretches)
}

fn failed(cause: ArrowError) -> Error {
    Error::failure(format!("cannot merge the rows: {cause}"))
}

impl Source {
    fn part_with(&self, scenario: u64) -> Option<&Part> {
        let parts = &self.folder.manifest.parts;
        let next = parts.get(parts.partition_point(|it| it.scenarios.end <= scenario));
        next.filter(|it| it.scenarios.contains(&scenario))
    }

    /// The rows of scenarios that it has in one part.
    fn rows(&mut self, wanted: &Span) -> Result<RecordBatch> {
        let part =
            self.part_with(wanted.start).expect("a stretch names sources that have it").clone();
        let (path, each) =
            (self.folder.path.join(part.file()), self.folder.manifest.techniques.len());
        let rows = match self.read.take().filter(|it| it.0 == part.scenarios) {
            Some((_, rows)) => rows,
            None => {
                let mut batches = Vec::new();
                part::batches(
                    &path,
                    |_| true,
                    |it| {
                        batches.push(it.clone());
                        Ok(())
                    },
                )?;
                concat_batches(&part::schema(&path)?, &batches).map_err(failed)?
            }
        };
        let row = |scenario: u64| (scenario - part.scenarios.start) as usize * each;
        if rows.num_rows() != row(part.scenarios.end) {
            refuse!(Damaged: "{} has other rows than its manifest says; {}", path.display(), part::REMEDY);
        }
        let own = rows.slice(row(wanted.start), row(wanted.end) - row(wanted.start));
        self.read = (wanted.end < part.scenarios.end).then_some((part.scenarios, rows));
        Ok(own)
    }
}

impl Stretch {
    /// Its part's file, and the chunks of its runs.
    fn file(
        &self,
        all: &mut [Source],
        fields: &[Field],
        joint: &Manifest,
    ) -> Result<(Vec<u8>, u64)> {
        let used = Vec::from_iter(BTreeSet::from_iter(self.sources.iter().copied()));
        if let ([only], true) = (&used[..], joint.sources.is_empty()) {
            let Source { folder, .. } = &all[*only];
            let whole = all[*only]
                .part_with(self.scenarios.start)
                .filter(|it| it.scenarios == self.scenarios);
            if let Some(part) = whole.filter(|_| folder.manifest.extras == joint.extras) {
                let path = folder.path.join(part.file());
                return Ok((
                    std::fs::read(&path).map_err(|it| Error::reading(&path, it))?,
                    part.chunks,
                ));
            }
        }
        let batches =
            used.iter().map(|&at| all[at].rows(&self.scenarios)).collect::<Result<Vec<_>>>()?;
        // For each technique: its batch, the rows that a scenario has there, and its own among those.
        let places =
            Vec::from_iter(self.sources.iter().zip(&joint.techniques).map(|(&at, technique)| {
                let own = &all[at].folder.manifest.techniques;
                (
                    used.partition_point(|&it| it < at),
                    own.len(),
                    own.iter().take_while(|&it| it != technique).count(),
                )
            }));
        let of_scenario =
            |nth: usize| places.iter().map(move |&(batch, each, own)| (batch, nth * each + own));
        let order = Vec::from_iter(
            (0..(self.scenarios.end - self.scenarios.start) as usize).flat_map(of_scenario),
        );

        let mut columns: Vec<(&str, ArrayRef)> = Vec::new();
        for field in fields {
            let own = batches.iter().map(|it| it.column_by_name(field.name()).map(|it| &**it));
            let values = match own.collect::<Option<Vec<&dyn Array>>>() {
                _ if field.name() == "scenario" => {
                    let ids = self.scenarios.clone().map(|it| (it + self.offset) as i64);
                    Arc::new(Int64Array::from_iter_values(
                        ids.flat_map(|it| std::iter::repeat_n(it, places.len())),
                    ))
                }
                Some(own) => interleave(&own, &order).map_err(failed)?,
                None => new_null_array(field.data_type(), order.len()),
            };
            columns.push((field.name(), values));
        }
        add_derived(&mut columns, &joint.techniques, joint.extras);
        let counts =
            batches.iter().map(|it| part::integers(it, "chunks")).collect::<Result<Vec<_>>>()?;
        let chunks = order.iter().map(|&(batch, row)| counts[batch].value(row) as u64).sum();
        let is_optional = |name: &str| {
            may_be_null(name, joint.extras)
                || fields.iter().any(|it| it.name() == name && it.is_nullable())
        };
        Ok((encode(&columns, places.len(), is_optional)?, chunks))
    }
}

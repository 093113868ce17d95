//! A sweep file: which scenarios to simulate under which techniques.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::drafts::Drafts;
use super::grid::{Grid, Repeats};
use super::{Bundle, Drawn, Lineage, Span, broad};
use crate::disk::{input, stored};
use crate::error::{Error, Result, quoted, refuse};
use crate::files::inputs::Files;
use crate::files::settings::Settings;
use crate::scenario::random::Seed;
use crate::scenario::units;
use crate::technique::{Technique, or_portfolio};

const PRESETS: [(&str, &str); 3] = [
    ("quick", include_str!("../../datasets/quick.toml")),
    ("grid144", include_str!("../../datasets/grid144.toml")),
    ("broad", include_str!("../../datasets/broad.toml")),
];
pub(super) const MOST_SCENARIOS: u64 = 1 << 40;

/// Scenario `i` depends only on the sweep, the seed and `i`.
pub(crate) struct Sweep {
    /// The file as it was read, and the folder that its paths start from.
    pub(super) source: String,
    pub(super) folder: PathBuf,
    pub(super) seed: Seed,
    /// Two sweeps with one id have the same scenario for each setting and replication.
    pub(super) id: u64,
    pub(super) repeats: Repeats,
    pub scenarios: u64,
    pub techniques: Vec<Technique>,
    /// The checksum of each file that it names.
    pub(super) inputs: BTreeMap<String, String>,
    files: Files,
    /// `None` for the `broad` space.
    grid: Option<Grid>,
}

fn count(text: &str) -> Result<u64> {
    match units::count(text)? {
        count @ 1..=MOST_SCENARIOS => Ok(count),
        count => refuse!("{count} is out of range; give 1 to 2^40"),
    }
}

impl Sweep {
    /// `source` is a preset's name, a TOML file or a table of rows. `scenarios` overrides its count.
    pub fn load(source: &Path, seed: u64, scenarios: Option<&str>) -> Result<Self> {
        let (name, folder) = (input::name(source), source.parent().unwrap_or(Path::new("")));
        let scenarios = scenarios.map(count).transpose().map_err(|e| e.at("--scenarios"))?;
        if let Some((name, text)) =
            PRESETS.iter().find(|preset| preset.0.eq_ignore_ascii_case(&name))
        {
            return Self::parse(text, name, Path::new(""), seed, scenarios);
        }
        if source != Path::new("-") && !source.exists() {
            let presets = PRESETS.map(|preset| preset.0).join(", ");
            refuse!("{} is neither a file nor a preset; the presets are {presets}", quoted(&name));
        }
        if [".csv", ".tsv"].iter().any(|end| name.to_lowercase().ends_with(end)) {
            let file =
                toml::Value::from(&*source.file_name().unwrap_or_default().to_string_lossy());
            return Self::parse(
                &format!("format = 1\nrows = {file}\n"),
                &name,
                folder,
                seed,
                scenarios,
            );
        }
        let bytes = input::bytes(source, input::DESCRIPTION_BYTES)?;
        let text = input::text(&bytes).map_err(|error| error.at(&name))?;
        Self::parse(&text, &name, folder, seed, scenarios)
    }

    pub fn parse(
        text: &str,
        name: &str,
        folder: &Path,
        seed: u64,
        scenarios: Option<u64>,
    ) -> Result<Self> {
        let (mut settings, seed) = (Settings::parse(text, name)?, Seed(seed));
        let techniques = or_portfolio(settings.list("techniques", Technique::all_named)?.concat());
        let scenarios = scenarios.or(settings.single("scenarios", count)?);
        let space =
            settings.single("space", |space| match space.eq_ignore_ascii_case("broad") {
                true => Ok(broad::GROUP),
                false => refuse!("{} is not a space; the only one is broad", quoted(space)),
            })?;
        let group_size = settings.single("group", |text| match (count(text)?, space) {
            (size, Some(most)) if size > most => {
                refuse!("broad's groups have at most {most} scenarios")
            }
            (size, _) => Ok(size),
        })?;
        let repeats = Repeats {
            group_size: group_size.or(space).unwrap_or(1),
            replications: settings.single("replications", count)?.unwrap_or(1),
        };
        let grid = match space {
            Some(_) => settings.finish().map(|()| None)?,
            None => Some(Grid::parse(settings, name, folder, seed, repeats)?),
        };
        let mut files = Files::default();
        if let Some(grid) = &grid {
            grid.check_options(&mut files)?;
            files
                .notes
                .extend(grid.table.as_ref().and_then(|it| it.0.note_on_unused(&grid.columns)));
        }
        let Some(scenarios) = scenarios.or(grid.as_ref().and_then(Grid::size)) else {
            refuse!("{name}: it draws at random, so say how many to draw, as in scenarios = 1000");
        };
        let table = grid.as_ref().and_then(|grid| grid.table.as_ref()).map(|table| &table.1);
        let inputs =
            checksums(files.paths().into_iter().chain(table), folder).map_err(|e| e.at(name))?;
        let id = grid.as_ref().map_or(seed.of("broad"), |grid| grid.id);
        let id = inputs.values().fold(id, |id, checksum| id.of(checksum)).0;
        let (source, folder) = (text.to_owned(), folder.to_owned());
        Ok(Self { source, folder, seed, id, repeats, scenarios, techniques, inputs, files, grid })
    }

    /// `None` if files say what the loops are, which need not be there any more.
    pub(super) fn lineage(text: &str, seed: Seed) -> Option<Lineage> {
        let mut settings = Settings::parse(text, "").ok()?;
        if settings.take("space").is_some() {
            return Some(Lineage::Broad);
        } else if settings.take("rows").is_some() {
            return None;
        }
        for key in ["techniques", "scenarios", "group", "replications"] {
            settings.take(key);
        }
        let repeats = Repeats { group_size: 1, replications: 1 };
        let grid = Grid::parse(settings, "", Path::new(""), seed, repeats).ok()?;
        grid.lineage().map(|lineage| Lineage::Grid(lineage.0))
    }

    /// What the user should hear about the files that it names.
    pub fn notes(&self) -> &[String] {
        &self.files.notes
    }

    /// The table's columns that its values take, each with whether it holds only numbers.
    pub(super) fn columns(&self) -> impl Iterator<Item = (&str, bool)> {
        let grid = self.grid.iter().filter_map(|grid| Some((grid, grid.table.as_ref()?.0.len())));
        grid.flat_map(|(grid, rows)| {
            grid.columns.iter().map(move |name| {
                (name.as_str(), (0..rows).all(|row| grid.cell(row, name).parse::<f64>().is_ok()))
            })
        })
    }

    /// The scenarios of these spans, in order.
    pub fn bundles<'a>(
        &'a self,
        spans: impl IntoIterator<Item = Span, IntoIter: Send + 'a>,
    ) -> Box<dyn Iterator<Item = Result<Bundle<'a>>> + Send + 'a> {
        let spans = spans.into_iter();
        match &self.grid {
            Some(grid) => Box::new(Drafts::new(grid, self.files.clone(), spans)),
            None => {
                Box::new(spans.flat_map(|it| broad::bundles(self.seed, self.repeats, it)).map(Ok))
            }
        }
    }

    pub(super) fn draw(&self, scenario: u64) -> Result<Drawn> {
        let bundle = self.bundles(Some(scenario..scenario + 1)).next();
        Ok((bundle.expect("a span of one has a bundle")?.draw)()?.remove(0))
    }
}

fn checksums<'a>(
    paths: impl Iterator<Item = &'a PathBuf>,
    folder: &Path,
) -> Result<BTreeMap<String, String>> {
    let entry = |path: &PathBuf| {
        if !path.is_file() {
            let what = "a sweep must be able to read its files again, so save it as a plain file";
            return Err(Error::input(what).at(input::name(path)));
        }
        let name = path.strip_prefix(folder).unwrap_or(path).to_string_lossy().replace('\\', "/");
        Ok((name, stored::checksum(&input::bytes(path, input::DATA_BYTES)?)))
    };
    paths.map(entry).collect()
}

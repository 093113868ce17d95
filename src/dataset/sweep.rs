//! A sweep file: which scenarios to simulate under which techniques.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::bundler;
use super::drawn::{Bundle, Drawn, Lineage, MOST_SCENARIOS, Repeats, Span};
use super::extras::Extras;
use super::grid::Grid;
use super::space::{self, Space};
use crate::disk::{input, stored};
use crate::error::{Error, Result, quoted, refuse};
use crate::files::inputs::Files;
use crate::files::overrides;
use crate::files::settings::Settings;
use crate::scenario::random::Seed;
use crate::scenario::{Scenario, numbers};
use crate::technique::{Catalog, Technique, check_names, or_portfolio};

const PRESETS: [(&str, &str); 5] = [
    ("quick", include_str!("../../datasets/quick.toml")),
    ("grid144", include_str!("../../datasets/grid144.toml")),
    ("broad", include_str!("../../datasets/broad.toml")),
    ("wide", include_str!("../../datasets/wide.toml")),
    ("failing", include_str!("../../datasets/failing.toml")),
];

/// Which scenarios to simulate under which techniques. Scenario `i` depends only on the sweep's
/// text and files, the seed and `i`.
#[derive(Clone)]
pub struct Sweep {
    /// The file as it was read, and the folder that its paths start from.
    pub(super) source: String,
    pub(super) folder: PathBuf,
    pub(super) seed: Seed,
    /// Two sweeps with one id have the same scenario for each setting and replication.
    pub(super) id: u64,
    pub(super) repeats: Repeats,
    pub(crate) scenarios: u64,
    pub(crate) techniques: Vec<Technique>,
    /// The techniques that it defines, whether or not it simulates them.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) formulas: Vec<Technique>,
    pub(super) extras: Extras,
    /// The checksum of each file that it names.
    pub(super) inputs: BTreeMap<String, String>,
    files: Files,
    /// It applies where there is no grid.
    space: Space,
    pub(super) grid: Option<Arc<Grid>>,
}

fn in_range(count: u64) -> Result<u64> {
    match count {
        1..=MOST_SCENARIOS => Ok(count),
        _ => refuse!("{count} is out of range; give 1 to 2^40"),
    }
}

fn count(text: &str) -> Result<u64> {
    numbers::count(text).and_then(in_range)
}

/// The techniques to simulate, and the formulas that are defined.
pub(super) fn techniques(settings: &mut Settings) -> Result<(Vec<Technique>, Vec<Technique>)> {
    let formulas = overrides::formulas(settings)?;
    let catalog = Catalog::with_formulas(&formulas)?;
    let names =
        settings.list("techniques", |name| catalog.all_named(&[name]).map(|_| name.to_owned()))?;
    Ok((catalog.all_named(&names)?, formulas))
}

impl Sweep {
    /// Reads a TOML file, a CSV table of scenarios, or the preset `quick`, `grid144`, `broad`, `wide` or `failing`.
    /// `scenarios` overrides the number that it gives.
    pub fn read(source: impl AsRef<Path>, seed: u64, scenarios: Option<u64>) -> Result<Self> {
        let source = source.as_ref();
        let (name, folder) = (input::name(source), source.parent().unwrap_or(Path::new("")));
        if let Some((name, text)) = PRESETS.iter().find(|it| it.0.eq_ignore_ascii_case(&name)) {
            return Self::new(text, name, Path::new(""), seed, scenarios);
        }
        if source != Path::new("-") && !source.exists() {
            let (name, presets) = (quoted(&name), PRESETS.map(|preset| preset.0).join(", "));
            refuse!(Unreadable: "{name} is neither a file nor a preset; the presets are {presets}");
        }
        let text = if [".csv", ".tsv"].iter().any(|end| name.to_lowercase().ends_with(end)) {
            let file = source.file_name().unwrap_or_default().to_string_lossy();
            format!("format = 1\nrows = {}\n", toml::Value::from(&*file))
        } else {
            let bytes = input::bytes(source, input::DESCRIPTION_BYTES)?;
            input::text(&bytes).map_err(|error| error.in_file(&*name))?.into_owned()
        };
        Self::new(&text, &name, folder, seed, scenarios)
    }

    /// As [`read`](Self::read), from a sweep file's text. Its paths start from the current folder,
    /// and errors name "the sweep" as their file.
    pub fn parse(text: &str, seed: u64, scenarios: Option<u64>) -> Result<Self> {
        Self::new(text, "the sweep", Path::new(""), seed, scenarios)
    }

    /// `name` is how messages name the text.
    pub(super) fn new(
        text: &str,
        name: &str,
        folder: &Path,
        seed: u64,
        scenarios: Option<u64>,
    ) -> Result<Self> {
        let scenarios =
            scenarios.map(in_range).transpose().map_err(|e| e.of_setting("scenarios"))?;
        let (mut settings, seed) = (Settings::parse(text, name)?, Seed(seed));
        let ((techniques, formulas), mut extras) =
            (techniques(&mut settings)?, Extras::parse(&mut settings)?);
        let scenarios = scenarios.or(settings.single("scenarios", count)?);
        let space = settings.single("space", Space::parse)?;
        let most = space.and(Some(space::GROUP));
        let group_size = settings.single("group", |text| match (count(text)?, most) {
            (size, Some(most)) if size > most => {
                refuse!("a space's groups have at most {most} scenarios")
            }
            (size, _) => Ok(size),
        })?;
        let repeats = Repeats {
            group_size: group_size.or(most).unwrap_or(1),
            replications: settings.single("replications", count)?.unwrap_or(1),
        };
        let mut grid = match space {
            Some(_) => settings.finish().map(|()| None)?,
            None => Some(Grid::parse(settings, name, folder, seed, repeats)?),
        };
        let mut files = Files::default();
        if let Some(grid) = &mut grid {
            grid.formulas.clone_from(&formulas);
            grid.check_options(&mut files, &mut extras)?;
        }
        let Some(scenarios) = scenarios.or(grid.as_ref().and_then(Grid::size)) else {
            refuse!("{name}: it draws at random, so say how many to draw, as in scenarios = 1000");
        };
        let table = grid.as_ref().and_then(|grid| grid.table.as_ref()).map(|table| &table.1);
        let mut inputs =
            checksums(files.paths().into_iter().chain(table), folder).map_err(|e| e.at(name))?;
        let space = space.unwrap_or(Space::Broad);
        let id = grid.as_ref().map_or(space.id(seed), |grid| grid.id);
        let id = inputs.values().fold(id, |id, checksum| id.of(checksum)).0;
        // The first release ignored these, and its sweeps must keep their ids.
        inputs.extend(checksums(files.state_paths(), folder).map_err(|e| e.at(name))?);
        let (source, folder, grid) = (text.to_owned(), folder.to_owned(), grid.map(Arc::new));
        Ok(Self {
            source,
            folder,
            seed,
            id,
            repeats,
            scenarios,
            techniques,
            formulas,
            extras,
            inputs,
            files,
            space,
            grid,
        })
    }

    /// `None` if the loops come from files, since those may be gone by now.
    pub(super) fn lineage(text: &str, seed: Seed) -> Option<Lineage> {
        let mut settings = Settings::parse(text, "").ok()?;
        if settings.take("space").is_some() {
            return Some(Lineage::Space);
        } else if settings.take("rows").is_some() {
            return None;
        }
        for key in [
            "techniques",
            "define",
            "measures",
            "nominal",
            "tolerance",
            "scenarios",
            "group",
            "replications",
        ] {
            settings.take(key);
        }
        let repeats = Repeats { group_size: 1, replications: 1 };
        let grid = Grid::parse(settings, "", Path::new(""), seed, repeats).ok()?;
        grid.lineage().map(|lineage| Lineage::Grid(lineage.0))
    }

    /// The same scenarios under these techniques, as if its text listed them.
    pub fn with_techniques(mut self, techniques: &[Technique]) -> Result<Self> {
        check_names(techniques)?;
        self.techniques = or_portfolio(techniques.to_vec());
        let names = Vec::from_iter(self.techniques.iter().map(|it| it.definition()));
        Ok(Self { source: self.text_with("techniques", names.into()), ..self })
    }

    /// Its text, with another value for one key.
    pub(super) fn text_with(&self, key: &str, value: toml::Value) -> String {
        let mut table: toml::Table = self.source.parse().expect("the text has been parsed before");
        table.retain(|own, _| !own.eq_ignore_ascii_case(key));
        table.insert(key.to_owned(), value);
        table.to_string()
    }

    /// The number of the scenario that is this replication of a setting.
    #[cfg_attr(not(feature = "train"), expect(dead_code))]
    pub(super) fn number(&self, setting: u64, replication: u64) -> u64 {
        let (settings, scenarios) = match &self.grid {
            Some(grid) => (grid.per_workload(), grid.per_workload()),
            None => (space::GROUP, self.repeats.group_size),
        };
        (setting / settings * self.repeats.replications + replication) * scenarios
            + setting % settings
    }

    pub(super) fn number_columns(&self) -> Vec<&str> {
        match &self.grid {
            Some(grid) => grid.number_columns.iter().map(String::as_str).collect(),
            None => space::NUMBER_COLUMNS.to_vec(),
        }
    }

    /// How many scenarios it has.
    pub fn scenarios(&self) -> u64 {
        self.scenarios
    }

    /// The techniques that each scenario is simulated under, in the order of its rows.
    pub fn techniques(&self) -> &[Technique] {
        &self.techniques
    }

    /// What a user should know about how the files that it names were read.
    pub fn notes(&self) -> &[String] {
        &self.files.notes
    }

    /// Draws the scenario of this number, counted from 0.
    pub fn scenario(&self, number: u64) -> Result<Scenario> {
        if number >= self.scenarios {
            refuse!("the sweep has no scenario {number}; its last is {}", self.scenarios - 1);
        }
        Ok(self.draw(number)?.scenario)
    }

    /// The scenarios of these spans, in order.
    pub(crate) fn bundles<'a>(
        &'a self,
        spans: impl IntoIterator<Item = Span, IntoIter: Send + 'a>,
    ) -> Box<dyn Iterator<Item = Result<Bundle<'a>>> + Send + 'a> {
        let spans = spans.into_iter();
        match &self.grid {
            Some(grid) => Box::new(bundler::bundles(grid, self.files.clone(), spans)),
            None => {
                let bundles = |span| space::bundles(self.space, self.seed, self.repeats, span);
                Box::new(spans.flat_map(bundles).map(Ok))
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

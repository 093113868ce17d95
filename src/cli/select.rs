//! `loopcast select`

use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};

use super::flags::with_flags;
use super::options::{Common, ModelFlags, count_in};
use super::print;
use super::scenario::ScenarioFlags;
use crate::error::{Error, Result};
use crate::files::ScenarioSource;
use crate::files::inputs::Files;
use crate::files::scenarios::Scenarios;
use crate::report::study::selection::{Pick, cells};
use crate::report::study::settings;
use crate::report::study::verdict::sentence;
use crate::scenario::numbers::tolerance;
use crate::study::Study;
use crate::{Engine, Selector, Technique};

/// How many rows of a table get a warning of their own.
const WARNINGS: usize = 20;
/// More JSON than this waits on disk.
const SPOOL_BYTES: usize = 16 << 20;

/// Predict the best technique for a loop, without simulating
#[derive(Args)]
#[command(after_help = "Examples:
  loopcast select --costs times.csv --workers 64 --runtime libgomp
  loopcast select --costs times.csv --workers 64 --tolerance 1.2 --verify
  loopcast select --costs times.csv --workers 64 --model portable
  loopcast select --table loops.csv")]
pub(super) struct Select {
    #[command(flatten)]
    model: ModelFlags,
    /// Give each technique's chance of keeping τ below this
    #[arg(long, value_name = "T", value_parser = tolerance)]
    tolerance: Option<f64>,
    /// Also simulate the top few [default: 3]
    #[arg(long, value_name = "FEW", num_args = 0..=1, default_missing_value = "3", value_parser = count_in::<u16>(1..=u16::MAX.into()))]
    verify: Option<u16>,
    /// Average over so many draws of whatever is random
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = count_in::<u32>(1..=4096))]
    samples: u32,
    /// A table with a scenario on each row, headed by the names of the flags below; those fill in the rest
    #[arg(long, value_name = "FILE.csv")]
    table: Option<PathBuf>,
    #[command(flatten)]
    scenario: ScenarioFlags,
}

/// What the scenarios of one call share.
struct Picker {
    selector: Selector,
    techniques: Vec<Technique>,
    /// Only when there is something to verify.
    engine: Option<Engine>,
    seed: u64,
    warnings: usize,
}

impl Picker {
    /// `whose` names the scenario in a warning.
    fn pick(&mut self, flags: &Select, source: ScenarioSource, whose: &str) -> Result<Pick> {
        let mut study = Study::new(source, self.seed);
        study.techniques = self.techniques.clone();
        study.samples = flags.samples;
        study.tolerance = flags.tolerance;
        let mut selection = study.select(&self.selector)?;
        if let Some((engine, leaders)) = self.engine.as_mut().zip(flags.verify) {
            study.verify(engine, &mut selection, leaders.into())?;
        }
        let outside = Some(selection.outside.join(", ")).filter(|it| !it.is_empty()).map(|it| {
            format!("warning: {whose} lies outside the training data in {it}; check the pick with --verify")
        });
        let unseen = selection.unseen.filter(|_| flags.verify.is_none()).map(|key| {
            format!("warning: no feature of {whose} holds `{key}`, so only --verify takes it into account")
        });
        let notices =
            selection.notices.iter().map(|it| format!("{whose}: {}", sentence(it, &study)));
        for warning in outside.into_iter().chain(unseen).chain(notices) {
            self.warnings += 1;
            if self.warnings <= WARNINGS {
                print::note(&warning);
            }
        }
        Pick::new(study, selection, flags.model.runtime)
    }

    fn usage(&self) -> Value {
        print::merged(self.engine.as_ref().map(|it| print::usage(it.usage())))
    }
}

fn pick_json(Pick { study, selection, settings }: &Pick) -> Value {
    let mut json = selection.json_with(study, settings);
    if let notes @ [_, ..] = study.source.notes() {
        json["notes"] = notes.iter().map(|it| with_flags(it)).collect();
    }
    json
}

impl Select {
    pub fn run(self, common: &Common) -> Result<()> {
        let (selector, techniques) = self.model.load(Selector::builtin)?;
        let engine = self.verify.map(|_| common.engine()).transpose()?;
        let mut picker = Picker { selector, techniques, engine, seed: common.seed, warnings: 0 };
        if let Some(path) = &self.table {
            return self.for_table(&mut picker, path, common);
        }
        let pick = picker.pick(&self, self.scenario.load()?, "this scenario")?;
        let json = print::merged([pick_json(&pick), picker.usage()]);
        print::result(common, json, || pick.text() + &settings::assumed_line(&pick.study.source))
    }

    /// The JSON is large, so it waits in a file until the last row has been read without an error.
    fn for_table(&self, picker: &mut Picker, path: &Path, common: &Common) -> Result<()> {
        let (table, shared) = (Scenarios::read(path, &[])?, self.scenario.description()?);
        let (mut files, mut headings, mut rows) = (Files::default(), Vec::new(), Vec::new());
        files.notes.extend(table.note_on_unused(&[]));
        let failed = |cause: io::Error| Error::writing(&std::env::temp_dir(), cause);
        let mut spool = BufWriter::new(tempfile::spooled_tempfile(SPOOL_BYTES));
        let bar = print::bar("selecting", table.len() as u64);
        for row in bar.wrap_iter(0..table.len()) {
            let (mut description, place) = (shared.clone(), table.place(row));
            table.apply(row, &[], &mut description);
            let placed = |error: Error| {
                if error.to_string().starts_with(&place) { error } else { error.at(&place) }
            };
            let recipe = description.resolve(&mut files).map_err(placed)?;
            let source = ScenarioSource::new(description, recipe);
            let pick = picker.pick(self, source, &place).map_err(placed)?;
            if common.json {
                let comma = if row == 0 { "" } else { "," };
                write!(spool, "{comma}{}", pick_json(&pick)).map_err(failed)?;
                continue;
            }
            let settings = Vec::from_iter(pick.settings().map(|it| format!("{}: {}", it.0, it.1)));
            let cells = cells(&pick.selection.results[0]).chain([settings.join("; ")]);
            rows.push([(row + 1).to_string()].into_iter().chain(cells).collect());
            headings = [&["row", "<pick"], &pick.headings()[..], &["<OMP_SCHEDULE"]].concat();
        }
        print::notes(&files.notes);
        if let more @ 1.. = picker.warnings.saturating_sub(WARNINGS) {
            print::note(&format!("warning: {more} more such warnings are left out"));
        }
        if !common.json {
            return print::result(common, (), || print::table(&headings, rows));
        }
        spool.rewind().map_err(failed)?;
        print::write(|out| {
            write!(out, "{{\"scenarios\":[")?;
            io::copy(spool.get_mut(), out)?;
            write!(out, "]")?;
            for (key, value) in picker.usage().as_object().into_iter().flatten() {
                write!(out, ",{}:{value}", json!(key))?;
            }
            write!(out, "}}")
        })
    }
}

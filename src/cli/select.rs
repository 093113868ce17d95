//! `loopcast select`

use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Map, Value, json};

use super::options::{Common, ModelFlags, count_in, tolerance};
use super::print;
use super::scenario::{self, ScenarioFlags};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::files::ScenarioSource;
use crate::files::inputs::Files;
use crate::files::scenarios::Scenarios;
use crate::report::verdict::sentence;
use crate::report::words::{figure, percent};
use crate::scenario::random::Seed;
use crate::selector::Selector;
use crate::study::choice::{Choice, Expectation};
use crate::study::draws::Draws;
use crate::study::notices::one_task_decides;
use crate::technique::Technique;
use crate::technique::openmp::{Runtime, lb4omp_caveat, lb4omp_weights};

/// How many rows of a table get a warning of their own.
const WARNINGS: usize = 20;
/// More JSON than this waits on disk.
const SPOOL_BYTES: usize = 16 << 20;

/// Predict the best technique for a loop, without simulating
#[derive(Args)]
#[command(after_help = "Examples:
  loopcast select --costs times.csv --workers 64 --runtime libgomp
  loopcast select --costs times.csv --workers 64 --tolerance 1.2 --verify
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

struct Adviser<'a> {
    command: &'a Select,
    selector: Selector,
    among: Vec<Technique>,
    /// Only when there is something to verify.
    engine: Option<Engine>,
    seed: Seed,
    warnings: usize,
}

struct Answer {
    choice: Choice,
    /// For each runtime that has the pick, its `OMP_SCHEDULE` and whatever else it needs.
    settings: Vec<(Runtime, String)>,
    json: Value,
}

impl Adviser<'_> {
    fn usage(&self) -> Value {
        let usage = self.engine.as_ref().map(Engine::usage);
        print::merged(
            usage.into_iter().flat_map(|it| [json!({"backend": it.backend()}), json!(it)]),
        )
    }

    /// `whose` names the scenario in a warning.
    fn answer(&mut self, described: &ScenarioSource, whose: &str) -> Result<Answer> {
        let (command, model) = (self.command, &self.selector.0);
        let draws = Draws::new(described.recipe.clone(), self.seed, Some(command.samples));
        let mut choice = self.selector.choose(&draws, &self.among, command.tolerance)?;
        if let Some((engine, leaders)) = self.engine.as_mut().zip(command.verify) {
            choice.verify(engine, &draws, leaders.into())?;
        }
        let outside: Vec<&str> =
            choice.outside.iter().map(|&at| model.features[at].as_str()).collect();
        let (pick, recipe) = (choice.results[0].technique, &described.recipe);
        let size = (recipe.costs.tasks(), recipe.machine.workers());
        let out_of_range = (!outside.is_empty()).then(|| {
            format!(
                "warning: {whose} lies outside the training data in {}; check the pick with --verify",
                outside.join(", ")
            )
        });
        let one_task =
            one_task_decides(recipe).map(|it| format!("{whose}: {}", sentence(&it, 1.0, size)));
        for warning in out_of_range.into_iter().chain(one_task) {
            self.warnings += 1;
            if self.warnings <= WARNINGS {
                print::note(&warning);
            }
        }
        let runtimes =
            command.model.runtime.map_or(vec![Runtime::Libgomp, Runtime::Libomp], |it| vec![it]);
        let schedule = |it: Runtime| Some((it, it.schedule(pick, size.0, size.1)?));
        let schedules: Vec<_> = runtimes.into_iter().filter_map(schedule).collect();
        let is_lb4omp = command.model.runtime == Some(Runtime::Lb4omp);
        let weights = if is_lb4omp { lb4omp_weights(pick, &draws.scenario(0)?) } else { None };
        let caveat = lb4omp_caveat(pick).filter(|_| is_lb4omp && weights.is_none());
        let further = (weights.iter().map(|it| format!(" KMP_WEIGHTS={it}")))
            .chain(caveat.map(|it| format!(" ({it})")))
            .collect::<String>();
        let features = choice.features.iter().map(|it| (it.0.to_owned(), json!(f64::from(it.1))));
        let json = json!({
            "pick": pick,
            "omp_schedule": schedules.iter().map(|it| (it.0.name().to_lowercase(), json!(it.1))).collect::<Map<_, _>>(),
            "robust": command.tolerance.map(|_| most_robust(&choice).1 >= 0.5),
            "verified_best": choice.verified_best().map(|it| it.0),
            "in_range": outside.is_empty(),
            "outside": outside,
            "samples": draws.count,
            "assumed": described.assumed(),
            "feature_set": model.feature_set,
            "features": features.collect::<Map<_, _>>(),
            "results": choice.results,
        });
        let environment = weights.map(|it| json!({"environment": {"KMP_WEIGHTS": it}}));
        let settings =
            schedules.into_iter().map(|(runtime, it)| (runtime, it + &further)).collect();
        Ok(Answer { choice, settings, json: print::merged([json].into_iter().chain(environment)) })
    }
}

/// The technique with the highest chance of meeting the tolerance, and that chance.
fn most_robust(choice: &Choice) -> (Technique, f64) {
    let chances =
        choice.results.iter().rev().map(|it| (it.technique, it.chance_robust.unwrap_or(0.0)));
    chances.max_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a technique to choose")
}

impl Select {
    pub fn run(self, common: &Common) -> Result<()> {
        let (selector, among) = self.model.load()?;
        let engine = self.verify.map(|_| common.engine()).transpose()?;
        let mut adviser = Adviser {
            command: &self,
            selector,
            among,
            engine,
            seed: Seed(common.seed),
            warnings: 0,
        };
        if let Some(path) = &self.table {
            return self.for_table(&mut adviser, path, common);
        }
        let described = self.scenario.load()?;
        let answer = adviser.answer(&described, "this scenario")?;
        let notes = if described.notes().is_empty() {
            json!({})
        } else {
            json!({"notes": described.notes().iter().map(|it| super::flags::with_flags(it)).collect::<Vec<_>>()})
        };
        let text = self.text(&answer, &described);
        let json = print::merged([answer.json, notes, adviser.usage()]);
        print::result(common, json, || text)
    }

    /// The JSON is large, so it waits in a file until the last row has proved sound.
    fn for_table(&self, adviser: &mut Adviser, path: &Path, common: &Common) -> Result<()> {
        let (table, shared) = (Scenarios::read(path, &[])?, self.scenario.description()?);
        let (mut files, mut rows) = (Files::default(), Vec::new());
        files.notes.extend(table.note_on_unused(&[]));
        let failed = |cause: io::Error| Error::writing(&std::env::temp_dir(), cause);
        let mut spool = BufWriter::new(tempfile::spooled_tempfile(SPOOL_BYTES));
        let bar = print::bar("selecting", table.len() as u64);
        for row in bar.wrap_iter(0..table.len()) {
            let (mut description, place) = (shared.clone(), table.place(row));
            table.apply(row, &[], &mut description);
            let answer = description
                .resolve(&mut files)
                .map(|it| ScenarioSource::new(description, it))
                .and_then(|it| adviser.answer(&it, &place));
            let placed = |error: Error| {
                if error.to_string().starts_with(&place) { error } else { error.at(&place) }
            };
            let Answer { choice, settings, json, .. } = answer.map_err(placed)?;
            if common.json {
                write!(spool, "{}{json}", if row == 0 { "" } else { "," }).map_err(failed)?;
                continue;
            }
            let settings: Vec<String> =
                settings.iter().map(|it| format!("{}: {}", it.0.name(), it.1)).collect();
            rows.push(
                [vec![(row + 1).to_string()], cells(&choice.results[0]), vec![settings.join("; ")]]
                    .concat(),
            );
        }
        print::notes(&files.notes);
        if let more @ 1.. = adviser.warnings.saturating_sub(WARNINGS) {
            print::note(&format!("warning: {more} more such warnings are left out"));
        }
        if !common.json {
            let headings = [&["row", "<pick"], &self.headings()[1..], &["<OMP_SCHEDULE"]].concat();
            return print::result(common, (), || print::table(&headings, rows));
        }
        spool.rewind().map_err(failed)?;
        print::write(|out| {
            write!(out, "{{\"scenarios\":[")?;
            io::copy(spool.get_mut(), out)?;
            write!(out, "]")?;
            for (key, value) in adviser.usage().as_object().into_iter().flatten() {
                write!(out, ",{}:{value}", json!(key))?;
            }
            write!(out, "}}")
        })
    }

    fn headings(&self) -> Vec<&'static str> {
        let further = [self.tolerance.map(|_| "robust"), self.verify.map(|_| "simulated")];
        ["<technique", "τ", "90% from", "to"]
            .into_iter()
            .chain(further.into_iter().flatten())
            .collect()
    }

    fn text(&self, Answer { choice, settings, .. }: &Answer, described: &ScenarioSource) -> String {
        let sized = |it: Technique| {
            it.sized(described.recipe.costs.tasks(), described.recipe.machine.workers())
        };
        let pick = &choice.results[0];
        let [tau, low, high] = [pick.tau, pick.tau_low, pick.tau_high].map(figure);
        let mut text = format!(
            "Pick: {}, with a predicted τ of {tau} (90% from {low} to {high}).\n",
            sized(pick.technique)
        );
        for (runtime, schedule) in settings {
            text += &format!("With {}: OMP_SCHEDULE={schedule}\n", runtime.name());
        }
        if settings.is_empty() {
            text += "Neither libgomp nor libomp has it; --runtime picks among a runtime's own.\n";
        }
        text.extend(self.tolerance.map(|tolerance| match most_robust(choice) {
            (technique, chance @ 0.5..) => format!(
                "{} has a {} chance of keeping τ below {tolerance}.\n",
                sized(technique),
                percent(chance)
            ),
            (_, chance) => format!(
                "No technique is likely to keep τ below {tolerance}: the best chance is {}.\n",
                percent(chance)
            ),
        }));
        text.extend(choice.verified_best().map(|(best, tau)| {
            let verdict = if best == pick.technique {
                "confirms the pick".to_owned()
            } else {
                format!("prefers {}", sized(best))
            };
            format!("Simulating the leaders {verdict}, at τ = {}.\n", figure(tau))
        }));
        if described.recipe.is_random() && self.samples == 1 {
            text +=
                "This is for the first draw of what is random; --samples 32 averages over many.\n";
        }
        let headings = self.headings();
        let padded = |result| {
            cells(result).into_iter().chain([String::new()]).take(headings.len()).collect()
        };
        format!(
            "{text}\n{}\n{}",
            print::table(&headings, choice.results.iter().map(padded)),
            scenario::assumed_line(&described)
        )
    }
}

fn cells(it: &Expectation) -> Vec<String> {
    let mut cells = vec![it.technique.to_string()];
    cells.extend([it.tau, it.tau_low, it.tau_high].map(figure));
    cells.extend(it.chance_robust.map(percent).into_iter().chain(it.tau_simulated.map(figure)));
    cells
}

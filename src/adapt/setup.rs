//! From an application file and flags to experiments.

use std::sync::Arc;

use super::application::{Application, Cycle, Loop, Redraw, Site, Span};
use super::design::{self, Design};
use super::experiment::{Experiment, Oracle, Sharing};
use super::sections::{Entry, Section};
use crate::agent::check_choice;
use crate::agent::tuning::{Tuning, Update};
use crate::error::{Result, quoted, refuse};
use crate::files::description::{self, Description, LOOP_KEYS};
use crate::files::inputs::Files;
use crate::files::steps;
use crate::scenario::random::Seed;
use crate::scenario::recipe::Recipe;
use crate::scenario::units;
use crate::study::ranking::Nominal;
use crate::technique::{Technique, or_portfolio};

const MOST_APPLICATIONS: usize = 1024;
const MOST_STEPS: u64 = 1 << 30;
const MOST_SEEDS: u64 = 4096;
/// Unless told, an experiment has 8 seeds, or as many as keep tasks × steps × seeds below this.
const USUAL_TASKS: u64 = 1 << 30;
/// Unless told, the oracle is replayed up to so many tasks × steps.
const REPLAYED_TASKS: u64 = 1 << 28;
const ONE_STEP: Span = Span { steps: 1, drifts: false };

/// An experiment, and its first loop in its first step as the user described it.
pub(crate) struct Setup {
    pub experiment: Experiment,
    pub first: (Description, Recipe),
    /// The table of measured steps, as the user named it.
    pub step_costs: Option<String>,
}

/// The applications of a file, each with the flags laid over it, and one for each cell of its lists.
pub(crate) fn applications(file: &Section, flags: &Section) -> Result<Vec<Section>> {
    let (plain, mut all) = ([Section::default()], Vec::new());
    for own in if file.applications.is_empty() { &plain[..] } else { &file.applications } {
        let mut cells = vec![Section { place: own.place.clone(), ..file.under(own).under(flags) }];
        for key in description::keys() {
            let Some(axis) = cells[0].entries.get(key).filter(|it| it.texts.len() > 1).cloned()
            else {
                continue;
            };
            if all.len() + cells.len() * axis.texts.len() > MOST_APPLICATIONS {
                refuse!(
                    "{}: the lists make more than {MOST_APPLICATIONS} applications; shorten them",
                    axis.origin.place
                );
            }
            let levels = cells
                .iter()
                .flat_map(|cell| (0..axis.texts.len()).map(|at| at_level(cell, key, &axis, at)));
            cells = levels.collect();
        }
        all.extend(cells);
    }
    Ok(all)
}

/// A cell with one value of a list, which its name gains.
fn at_level(cell: &Section, key: &'static str, axis: &Entry, at: usize) -> Section {
    let kind = |text: &'_ str| text.split(':').next().unwrap_or(text).to_owned();
    let (text, mut cell) = (&axis.texts[at], cell.clone());
    let alone = axis.texts.iter().filter(|other| kind(other) == kind(text)).count() == 1;
    let label =
        format!("{} {}", key.replace('_', " "), if alone { kind(text) } else { text.clone() });
    let name =
        cell.entries.get("name").map_or(label.clone(), |it| format!("{}, {label}", it.texts[0]));
    cell.entries.insert("name", Entry { texts: vec![name], ..axis.clone() });
    cell.entries.insert(key, Entry { texts: vec![text.clone()], ..axis.clone() });
    cell
}

fn counted(text: &str, what: &str, most: u64) -> Result<u64> {
    match units::count(text)? {
        count if (1..=most).contains(&count) => Ok(count),
        count => refuse!("{count} {what} are out of range; give at least 1 and at most {most}"),
    }
}

fn step_count(text: &str) -> Result<u64> {
    counted(text, "steps", MOST_STEPS)
}

fn one_of<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T> {
    let names: Vec<&str> = choices.iter().map(|choice| choice.0).collect();
    match choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(text.trim())) {
        Some(choice) => Ok(choice.1),
        None => refuse!("{} is not known; use one of {}", quoted(text), names.join(", ")),
    }
}

fn name(section: &Section, number: usize) -> Result<String> {
    Ok(section.single("name", |text| Ok(text.to_owned()))?.unwrap_or_else(|| number.to_string()))
}

/// A part of the scenario through the phases. It has a single phase if none sets a key that it
/// `depends` on. `size` is a count that must not change, with its name.
fn cycle<T>(
    (base, phases): (&Section, &[Section]),
    depends: impl Fn(&str) -> bool,
    mut part: impl FnMut(&Section) -> Result<T>,
    size: (fn(&T) -> u32, &str),
) -> Result<Cycle<T>> {
    let mut parts: Vec<(T, Span)> = Vec::new();
    for phase in phases {
        let Some(steps) = phase.single("steps", step_count)? else {
            refuse!("{}: the phase has no length; give one, as in steps=50", phase.place);
        };
        let drifts =
            phase.single("drift", |text| one_of(text, &[("true", true), ("false", false)]))?;
        let what = part(&base.under(phase))?;
        let (first, own) = (size.0(parts.first().map_or(&what, |first| &first.0)), size.0(&what));
        if own != first {
            refuse!(
                "{}: the phase has {own} {}, and the first has {first}; give all the same number",
                phase.place,
                size.1
            );
        }
        parts.push((what, Span { steps, drifts: drifts.unwrap_or(false) }));
    }
    if !phases
        .iter()
        .flat_map(|it| it.entries.keys())
        .any(|key| !["steps", "drift"].contains(key) && depends(key))
    {
        parts = vec![(part(base)?, ONE_STEP)];
    }
    Ok(Cycle::new(parts))
}

/// The loops of a table of measured steps. `section` then describes only the workers.
fn measured_loops(section: &mut Section, notes: &mut Vec<String>) -> Result<Option<Vec<Loop>>> {
    let Some(path) = section.single("step_costs", |text| Ok(text.to_owned()))? else {
        return Ok(None);
    };
    let origin = section.entries["step_costs"].origin.clone();
    let is_reading = |key: &str| ["column", "minus", "cost_unit", "decimal"].contains(&key);
    let own = section.entries.iter().filter(|it| !is_reading(it.0));
    let mut all = own.chain(section.phases.iter().flat_map(|phase| &phase.entries));
    let clash = all.find(|it| LOOP_KEYS.contains(it.0)).map(|it| &it.1.origin.place);
    if let Some(place) = clash.or(section.loops.first().map(|it| &it.place)) {
        refuse!(
            "{place}: the table of steps already gives the loops and their costs; drop one of the two"
        );
    }
    let loops = steps::read(&origin.path(&path), &section.description()?.reading()?, notes)?;
    // A scenario cannot be resolved without a loop, so it gets one that nothing runs.
    section.entries.retain(|key, _| !["column", "minus"].contains(key));
    for (key, text) in [("tasks", "1"), ("cost", "1s")] {
        section
            .entries
            .insert(key, Entry { texts: vec![text.to_owned()], origin: Arc::clone(&origin) });
    }
    let measured = |it: steps::Measured| Loop {
        name: it.name,
        costs: Cycle::new(it.steps.into_iter().map(|costs| (costs, ONE_STEP))),
    };
    Ok(Some(loops.into_iter().map(measured).collect()))
}

impl Setup {
    /// `number` counts the applications from 1, and `usual` tunes the agents that say nothing else.
    pub fn new(
        mut section: Section,
        number: usize,
        seed: Seed,
        mut usual: Tuning,
        files: &mut Files,
    ) -> Result<Self> {
        let steps = section.single("steps", step_count)?;
        let seeds = section.single("seeds", |text| counted(text, "seeds", MOST_SEEDS))?;
        let tolerant = |text: &str| {
            let mut tuning = usual;
            tuning.set("tolerance", text).map(|()| tuning)
        };
        usual = section.single("tolerance", tolerant)?.unwrap_or(usual);
        let nominal = section.single("nominal", design::nominal)?.unwrap_or(Nominal::Full);
        let mut agents = section.list("agents", |text| Design::parse(text, usual, nominal))?;
        if agents.is_empty() {
            let names = ["default"].into_iter().chain(Update::ALL.iter().map(|it| it.name()));
            agents =
                names.map(|name| Design::parse(name, usual, nominal)).collect::<Result<_>>()?;
        }
        let techniques = or_portfolio(section.list("techniques", Technique::all_named)?.concat());
        check_choice(&techniques)?;
        let sharings = [("per-loop", Sharing::PerLoop), ("shared", Sharing::Shared)];
        let sharing =
            section.single("sharing", |text| one_of(text, &sharings))?.unwrap_or(Sharing::PerLoop);

        let measured = measured_loops(&mut section, &mut files.notes)?;
        let recorded = measured.as_ref().map(|loops| loops[0].costs.all().count() as u64);
        let Some(steps) = steps.or(recorded) else {
            refuse!("the number of time steps is missing; give it, as in --steps 1000");
        };
        let (application, mut first) = application(&section, measured, files)?;
        if let Some(recorded) = recorded {
            first.0.remove("tasks");
            first.0.remove("cost");
            files.notes.extend(
                (steps > recorded).then(|| format!("the {recorded} measured steps repeat")),
            );
        }
        let tasks: u64 =
            application.loops.iter().map(|it| u64::from(it.costs.first().tasks())).sum();
        let oracles = [("replayed", Oracle::Replayed), ("pooled", Oracle::Pooled)];
        let usual_oracle =
            if tasks <= REPLAYED_TASKS / steps { Oracle::Replayed } else { Oracle::Pooled };
        let experiment = Experiment {
            name: name(&section, number)?,
            application,
            steps,
            seed,
            seeds: seeds.unwrap_or((USUAL_TASKS / tasks / steps).clamp(1, 8)) as u32,
            techniques,
            agents,
            sharing,
            oracle: section
                .single("oracle", |text| one_of(text, &oracles))?
                .unwrap_or(usual_oracle),
            prior: None,
            tolerance: usual.tolerance,
            nominal,
            compares: true,
        };
        let step_costs = section.single("step_costs", |text| Ok(text.to_owned()))?;
        experiment.check_size().map(|()| Self { experiment, first, step_costs })
    }
}

/// The application, and the description of its first loop in its first step.
fn application(
    section: &Section,
    measured: Option<Vec<Loop>>,
    files: &mut Files,
) -> Result<(Application, (Description, Recipe))> {
    let redraws = [
        ("none", false, false),
        ("costs", true, false),
        ("availability", false, true),
        ("both", true, true),
    ]
    .map(|(name, costs, availability)| (name, Redraw { costs, availability }));
    let redraw = section.single("redraw", |text| one_of(text, &redraws))?.unwrap_or_default();
    let plain = [Section::default()];
    let parts = if section.loops.is_empty() { &plain[..] } else { &section.loops };
    let first_of =
        |base: &Section| base.phases.first().map_or(base.clone(), |phase| base.under(phase));
    // A loop with phases of its own leaves the application's to the workers.
    let base_of = |part: &Section| match part.phases.is_empty() {
        true => section.under(part),
        false => first_of(section).under(part),
    };
    let mut resolve = |section: &Section| section.description()?.resolve(files);

    let mut loops = Vec::new();
    for (at, part) in parts.iter().enumerate() {
        let (base, costs) = (base_of(part), |it: &Section| Ok(resolve(it)?.costs));
        let costs = cycle(
            (&base, &base.phases),
            |key| LOOP_KEYS.contains(&key),
            costs,
            (|it| it.tasks(), "tasks"),
        )?;
        loops.push(Loop { name: name(part, at + 1)?, costs });
    }
    let first = first_of(&base_of(&parts[0]));
    let mut a_loop = first.clone();
    a_loop.entries.retain(|key, _| LOOP_KEYS.contains(key));
    let site = |it: &Section| {
        let mut workers = it.clone();
        workers.entries.retain(|key, _| !LOOP_KEYS.contains(key));
        resolve(&workers.under(&a_loop))
            .map(|Recipe { machine, network, .. }| Site { machine, network })
    };
    let depends = |key: &str| !LOOP_KEYS.contains(&key);
    let sites =
        cycle((section, &section.phases), depends, site, (|it| it.machine.workers(), "workers"))?;
    let application = Application { loops: measured.unwrap_or(loops), sites, redraw };
    Ok((application, (first.description()?, resolve(&first)?)))
}

//! From the keys of one application to its experiment.

use super::agent_spec::{AgentSpec, BASELINES};
use super::application::{Application, Cycle, Loop, Phase};
use super::experiment::{Experiment, Oracle};
use super::sections::Section;
use crate::agent::check_choice;
use crate::agent::hyperparameters::{Hyperparameters, Update};
use crate::error::{Error, Result, refuse};
use crate::files::description::{COST_KEYS, FAILURE_KEYS};
use crate::files::description::{Description, LOOP_KEYS};
use crate::files::inputs::Files;
use crate::files::{ScenarioSource, steps};
use crate::scenario::numbers;
use crate::scenario::random::Seed;
use crate::scenario::recipe::Recipe;
use crate::study::Nominal;
use crate::technique::Catalog;

const MOST_STEPS: u64 = 1 << 30;
const MOST_SEEDS: u64 = 4096;
/// By default an experiment has 8 seeds, or as many as keep tasks × steps × seeds below this.
const USUAL_TASKS: u64 = 1 << 30;
/// By default the oracle is replayed up to this many tasks × steps.
const REPLAYED_TASKS: u64 = 1 << 28;

fn is_loop_key(key: &str) -> bool {
    LOOP_KEYS.contains(&key)
}

fn count(section: &Section, key: &str, most: u64) -> Result<Option<u64>> {
    section.single(key, |text| match numbers::count(text)? {
        count if (1..=most).contains(&count) => Ok(count),
        count => refuse!("{count} {key} are out of range; give at least 1 and at most {most}"),
    })
}

fn name(section: &Section, number: usize) -> Result<String> {
    Ok(section.text("name")?.unwrap_or_else(|| number.to_string()))
}

/// A loop's costs, or the workers, through the phases of `base`. There is a single phase if none sets
/// a key that the part `depends` on. `size` gives its count of tasks or of workers, and which of the two.
/// The workers must not change in number, and the tasks must not while they drift.
fn cycle<T>(
    base: &Section,
    depends: impl Fn(&str) -> bool,
    mut part: impl FnMut(&Section) -> Result<T>,
    size: (fn(&T) -> u32, &str),
) -> Result<Cycle<T>> {
    let mut parts: Vec<Phase<T>> = Vec::new();
    for phase in base.phases.iter() {
        let Some(steps) = count(phase, "steps", MOST_STEPS)? else {
            return phase.origin.refuse("the phase has no length; give one, as in steps=50");
        };
        let drifts = phase.choice("drift", &[("true", true), ("false", false)])?;
        let what = part(&base.under(phase))?;
        let (first, own) = (size.0(parts.first().map_or(&what, |it| &it.what)), size.0(&what));
        if own != first && size.1 == "workers" {
            let counts = format!("the phase has {own} workers, and the first has {first}");
            return phase.origin.refuse(counts + "; give all the same number");
        }
        let start = parts.last().map_or(0, |last| last.steps.end);
        parts.push(Phase { what, steps: start..start + steps, drifts: drifts == Some(true) });
    }
    for ((phase, own), next) in base.phases.iter().zip(&parts).zip(parts.iter().cycle().skip(1)) {
        let [from, to] = [own, next].map(|it| size.0(&it.what));
        if own.drifts && from != to {
            let counts = format!("the phase drifts from {from} {} to {to}", size.1);
            return phase.origin.refuse(counts + "; give both the same number, or drop the drift");
        }
    }
    let mut keys = base.phases.iter().flat_map(|it| it.entries.keys());
    let varies = keys.any(|key| !["steps", "drift"].contains(key) && depends(key));
    Ok(if varies { Cycle(parts) } else { Cycle::of_steps([part(base)?]) })
}

/// The loops of a table of measured steps. `section` then describes only the workers.
fn measured_loops(section: &mut Section, notes: &mut Vec<String>) -> Result<Option<Vec<Loop>>> {
    let Some(path) = section.text("step_costs")? else { return Ok(None) };
    let origin = section.entries["step_costs"].origin.clone();
    let is_reading = |key: &str| ["column", "minus", "cost_unit", "decimal"].contains(&key);
    let own = section.entries.iter().filter(|it| !is_reading(it.0));
    let mut all = own.chain(section.phases.iter().flat_map(|phase| &phase.entries));
    let clash = all.find(|it| is_loop_key(it.0)).map(|it| &it.1.origin);
    if let Some(clash) = clash.or(section.loops.first().map(|it| &it.origin)) {
        let why = "the table of steps already gives the loops and their costs; drop one of the two";
        return clash.refuse(why);
    }
    let loops = steps::read(&origin.path(&path), &section.description()?.reading()?, notes)?;
    // A scenario cannot be resolved without a loop, so it gets one that never runs.
    section.entries.retain(|key, _| !["column", "minus"].contains(key));
    section.set("tasks", vec!["1".to_owned()], origin.clone());
    section.set("cost", vec!["1s".to_owned()], origin);
    Ok(Some(
        loops.into_iter().map(|(name, it)| Loop { name, costs: Cycle::of_steps(it) }).collect(),
    ))
}

/// `number` counts the applications from 1, and `params` apply where an agent's name says nothing.
pub(super) fn experiment(
    mut section: Section,
    number: usize,
    seed: Seed,
    mut params: Hyperparameters,
    files: &mut Files,
) -> Result<Experiment> {
    let steps = count(&section, "steps", MOST_STEPS)?;
    let seeds = count(&section, "seeds", MOST_SEEDS)?;
    section.single("tolerance", |text| params.set("tolerance", text))?;
    let nominal = section.single("nominal", str::parse)?.unwrap_or(Nominal::Full);
    let agent = |text: &str| AgentSpec::parse(text, params, nominal);
    let mut agents = section.list("agents", agent)?;
    if agents.is_empty() {
        let names = ["default"].into_iter().chain(Update::ALL.iter().map(|it| it.name()));
        agents = names.chain(BASELINES.map(|it| it.0)).map(agent).collect::<Result<_>>()?;
    }
    let catalog = Catalog::with_formulas(&section.formulas)?;
    let names =
        section.list("techniques", |name| catalog.all_named(&[name]).map(|_| name.to_owned()))?;
    let techniques = catalog.all_named(&names)?;
    check_choice(&techniques)?;
    let is_shared = section.choice("sharing", &[("per-loop", false), ("shared", true)])?;

    let measured = measured_loops(&mut section, &mut files.notes)?;
    let recorded = measured.as_ref().map(|loops| loops[0].costs.all().count() as u64);
    let Some(steps) = steps.or(recorded) else {
        let why = "the number of time steps is missing; give it, as in `steps = 1000`";
        return Err(Error::input(why).about_setting("steps"));
    };
    let (application, mut description, recipe) = application(&section, measured, files)?;
    if let Some(recorded) = recorded {
        description.remove("tasks");
        description.remove("cost");
        let note = (steps > recorded).then(|| format!("the {recorded} measured steps repeat"));
        files.notes.extend(note);
    }
    let tasks: u64 = application.loops.iter().map(|it| u64::from(it.lengths().1)).sum();
    if is_shared == Some(true)
        && application.loops.len() > 1
        && agents.iter().any(|it| it.is_observer)
    {
        let why =
            "the observer keeps the profile of one loop; drop it, or use `sharing = per-loop`";
        return Err(Error::input(why).about_setting("sharing"));
    }
    let oracles = [("replayed", Oracle::Replayed), ("pooled", Oracle::Pooled)];
    let oracle = if tasks <= REPLAYED_TASKS / steps { Oracle::Replayed } else { Oracle::Pooled };
    let experiment = Experiment {
        name: name(&section, number)?,
        loops_per_agent: if is_shared == Some(true) { application.loops.len() } else { 1 },
        application,
        first: ScenarioSource::new(description, recipe),
        step_costs: section.text("step_costs")?,
        notes: std::mem::take(&mut files.notes),
        steps,
        seed,
        seeds: seeds.unwrap_or((USUAL_TASKS / tasks / steps).clamp(1, 8)) as u32,
        techniques,
        agents,
        oracle: section.choice("oracle", &oracles)?.unwrap_or(oracle),
        prior: None,
        tolerance: params.tolerance,
        nominal,
        has_baselines: true,
    };
    experiment.check_size().map(|()| experiment)
}

/// The application, and the description of its first loop in its first step.
fn application(
    section: &Section,
    measured: Option<Vec<Loop>>,
    files: &mut Files,
) -> Result<(Application, Description, Recipe)> {
    let redraws = ["none", "costs", "availability", "both"].map(|name| (name, name));
    let redraw = section.choice("redraw", &redraws)?;
    let redraws_costs = matches!(redraw, Some("costs" | "both"));
    let redraws_availability = matches!(redraw, Some("availability" | "both"));
    let plain = [Section::default()];
    let parts = if section.loops.is_empty() { &plain[..] } else { &section.loops };
    let first_of =
        |base: &Section| base.phases.first().map_or(base.clone(), |phase| base.under(phase));
    // A loop with phases of its own leaves the application's to the workers.
    let base_of = |part: &Section| match part.phases.is_empty() {
        true => section.under(part),
        false => first_of(section).under(part),
    };
    let mut resolve = |section: &Section| {
        let description = section.description()?;
        let why = "time steps have no failures, energy or price; use it with `simulate` or `sweep`";
        description.forbid(&[&FAILURE_KEYS[..], &COST_KEYS].concat(), why)?;
        let recipe = description.resolve(files)?;
        let note = "time steps have no failures, so the platform's hosts stay on".to_owned();
        if recipe.hazards.can_fail() && !files.notes.contains(&note) {
            files.notes.push(note);
        }
        Ok(recipe)
    };

    let mut loops = Vec::new();
    for (at, part) in parts.iter().enumerate() {
        let costs = |it: &Section| Ok(resolve(it)?.costs);
        let costs = cycle(&base_of(part), is_loop_key, costs, (|it| it.tasks(), "tasks"))?;
        loops.push(Loop { name: name(part, at + 1)?, costs });
    }
    let first = first_of(&base_of(&parts[0]));
    let mut a_loop = first.clone();
    a_loop.entries.retain(|key, _| is_loop_key(key));
    let system = |it: &Section| {
        let mut workers = it.clone();
        workers.entries.retain(|key, _| !is_loop_key(key));
        resolve(&workers.under(&a_loop))
    };
    let systems =
        cycle(section, |key| !is_loop_key(key), system, (|it| it.machine.workers(), "workers"))?;
    let loops = measured.unwrap_or(loops);
    let application = Application { loops, systems, redraws_costs, redraws_availability };
    Ok((application, first.description()?, resolve(&first)?))
}

//! How to set LB4OMP up for a technique, and what it then really runs.

use std::collections::BTreeMap;

use super::built_in::{BUILT_IN, Kind};
use super::name::Technique;
use super::openmp::Runtime;
use super::sizing::Real;
use crate::scenario::Scenario;

/// These read the costs' mean and deviation from a profile.
const PROFILED: [Kind; 5] = [Kind::Fsc, Kind::Fac, Kind::ModifiedFac, Kind::Tap, Kind::Bold];
/// LB4OMP has these from libomp, with our sizes.
const STANDARD: [Kind; 4] = [Kind::Static, Kind::Ss, Kind::GssLlvm, Kind::Tss];

pub(crate) const UNSOUND: &str = "on this loop it would divide by 0 or leave tasks out";

/// Environment variables. Those with no value depend on the machine.
pub(crate) type Variables = BTreeMap<&'static str, Option<String>>;

/// What LB4OMP runs when its variables bring it as close to this technique as they can. `None` if it
/// lacks the technique, or if it would divide by 0 or leave tasks out on this loop.
pub(crate) fn nearest(technique: Technique, scenario: &Scenario) -> Option<Technique> {
    if !Runtime::Lb4omp.runs(technique) {
        return None;
    } else if STANDARD.contains(&technique.kind()) {
        return Some(technique);
    }
    let mut theirs = technique;
    if !technique.is_lb4omp() {
        theirs = technique.counterpart(true)?;
        let overhead_s = Runtime::Lb4omp.overhead_s(scenario);
        let priced = technique.priced(&Scenario { overhead_s, ..scenario.clone() });
        let request_us = (1e6 * (priced.overhead_s + 2.0 * priced.delay_s)).round().clamp(1.0, 1e9);
        let value = match technique.kind() {
            Kind::Fsc | Kind::Bold => Some(request_us),
            Kind::Wf => Some(1.0),
            _ => theirs.entry.parameter.and(technique.parameter(scenario)),
        };
        theirs.value = value.filter(|&it| Some(it) != theirs.parameter(scenario)).map(Real);
    }
    is_sound(theirs, scenario).then_some(theirs)
}

fn is_sound(technique: Technique, scenario: &Scenario) -> bool {
    let (workload, workers) = (&scenario.workload, f64::from(scenario.workers()));
    let parameter = technique.parameter(scenario);
    match technique.kind() {
        Kind::Fiss => parameter.unwrap_or(workers - 1.0) >= 2.0,
        Kind::Viss => parameter.unwrap_or(workers) * workers <= scenario.tasks().into(),
        Kind::Fsc => workload.sd_flop() > 0.0,
        kind if PROFILED.contains(&kind) => {
            workload.mean_flop() >= 1e-6 * scenario.platform.mean_speed()
        }
        _ => true,
    }
}

/// LB4OMP's further rules, with its defaults and with ours.
pub(crate) fn rules(scenario: &Scenario) -> impl Iterator<Item = Technique> {
    let further = BUILT_IN.iter().filter(|it| !STANDARD.contains(&it.kind));
    further.filter_map(|entry| nearest(Technique::of(entry), scenario))
}

/// All that LB4OMP needs for one of its own rules, besides `OMP_SCHEDULE`.
pub(crate) fn variables(technique: Technique, scenario: &Scenario) -> Variables {
    let mut variables = Variables::from([("KMP_CPU_SPEED", None)]);
    if PROFILED.contains(&technique.kind()) {
        variables.insert("KMP_PROFILE_DATA", Some("profile.txt".to_owned()));
    }
    if let Some(weights) = technique.given_weights(scenario) {
        let weights = Vec::from_iter(weights.iter().map(ToString::to_string));
        variables.insert("KMP_WEIGHTS", Some(weights.join(",")));
    }
    let name = match technique.kind() {
        Kind::Fsc | Kind::Bold => "KMP_OVERHEAD",
        Kind::Tap => "KMP_ALPHA",
        Kind::Fiss => "KMP_FISS_STAGES",
        Kind::Viss => "KMP_VISS_PARAM",
        Kind::Pls => "KMP_PLS_SWR",
        _ => return variables,
    };
    variables.extend(technique.value.map(|Real(value)| (name, Some(value.to_string()))));
    variables
}

/// What must be done before LB4OMP can run the technique.
pub(crate) fn caveat(technique: Technique) -> Option<&'static str> {
    let first = "first fill KMP_PROFILE_DATA by a run with OMP_SCHEDULE=profiling";
    PROFILED.contains(&technique.kind()).then_some(first)
}

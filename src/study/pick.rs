//! How to have a runtime use a selector's pick, and the selection as JSON.

use serde_json::{Map, Value, json};

use super::draws::Study;
use super::selection::Selection;
use crate::error::Result;
use crate::technique::Technique;
use crate::technique::lb4omp_setup::{self, Variables};
use crate::technique::openmp::Runtime;

/// What to set so that a technique runs.
pub(crate) struct RuntimeSettings {
    /// The `OMP_SCHEDULE` of each runtime that has it.
    pub schedules: Vec<(Runtime, String)>,
    /// What else LB4OMP needs, and what to know about its rule.
    pub variables: Variables,
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub caveat: Option<String>,
}

impl RuntimeSettings {
    /// With no `runtime`, the schedules are libgomp's and libomp's.
    pub fn new(study: &Study, pick: Technique, runtime: Option<Runtime>) -> Result<Self> {
        let (tasks, workers) = study.source.size();
        let mut runtimes = runtime.map_or(vec![Runtime::Libgomp, Runtime::Libomp], |it| vec![it]);
        runtimes.retain(|_| runtime.is_some() || !study.source.recipe.hazards.matter());
        let schedule = |it: Runtime| Some((it, it.schedule(pick, tasks, workers)?));
        let schedules = runtimes.into_iter().filter_map(schedule).collect();
        if runtime != Some(Runtime::Lb4omp) {
            return Ok(Self { schedules, variables: Variables::new(), caveat: None });
        }
        let first = study.draw(0)?;
        let theirs = lb4omp_setup::nearest(pick, &first);
        let variables = theirs.map(|it| lb4omp_setup::variables(it, &first)).unwrap_or_default();
        let other = theirs
            .filter(|&it| it != pick)
            .map(|it| format!("it runs {it}, which `simulate` can check"));
        let remarks = theirs.map_or(Some(lb4omp_setup::UNSOUND), lb4omp_setup::caveat);
        let caveat =
            other.into_iter().chain(remarks.map(str::to_owned)).reduce(|a, b| a + "; " + &b);
        Ok(Self { schedules, variables, caveat })
    }
}

impl Selection {
    /// The fields of `select --json`, for the study that it came from. `omp_schedule` is for the
    /// `runtime`, or else for libgomp and libomp.
    pub fn to_json(&self, study: &Study, runtime: Option<Runtime>) -> Result<Value> {
        Ok(self.json_with(study, &RuntimeSettings::new(study, self.results[0].technique, runtime)?))
    }

    /// The same, for a caller that has the pick's settings already.
    pub(crate) fn json_with(&self, study: &Study, settings: &RuntimeSettings) -> Value {
        let (pick, set) = (self.results[0].technique, self.features.set);
        let RuntimeSettings { schedules, variables, .. } = settings;
        let schedules = schedules.iter().map(|it| (it.0.name().to_lowercase(), json!(it.1)));
        let features = self.features.iter().map(|it| (it.0.to_owned(), json!(f64::from(it.1))));
        let mut json = json!({
            "pick": pick,
            "omp_schedule": Map::from_iter(schedules),
            "robust": self.most_robust().map(|it| it.1 >= 0.5),
            "verified_best": self.verified_best().map(|it| it.0),
            "in_range": self.outside.is_empty(),
            "outside": self.outside,
            "samples": study.draws(),
            "assumed": study.source.assumed(),
            "feature_set": set,
            "features": Map::from_iter(features),
            "results": self.results,
        });
        if set.is_portable() {
            json["profile"] = json!(self.features.profile);
        }
        if !variables.is_empty() {
            json["environment"] = json!(variables);
        }
        json
    }
}

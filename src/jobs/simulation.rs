//! A question about jobs on a cluster: its settings, and the steps to its results.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::case::Case;
use super::job::{MOST_PROCESSORS, Policy};
use super::keys::{KEYS, Keys, key_of};
use super::log::Skip;
use super::plan::{Plan, PolicyResult};
use super::results::Results;
use super::sizing::Target;
use super::workload::Source;
use crate::disk::input;
use crate::error::{Result, quoted, refuse};
use crate::files::runs::{Mark, Query, Run, Runs, same_name};
use crate::observer::Observer;
use crate::scenario::random::Seed;

/// Jobs, the clusters to run them on, and the policies to compare.
#[derive(Debug, Clone)]
pub struct Simulation {
    /// Where the jobs come from.
    pub source: Source,
    /// The policies to compare. Empty, the default, means all.
    pub policies: Vec<Policy>,
    /// How often to draw the jobs; 1 by default. The results are the means.
    pub replications: u32,
    /// Fixes all randomness; 1 by default.
    pub seed: u64,
    /// A limit to size the cluster for. Unless the key `processors` lists sizes, they are searched.
    pub target: Option<Target>,
    /// A table whose rows are the settings to run, with keys as the names of its columns.
    pub design: Option<PathBuf>,
    /// The decimal mark of that table, where it leaves it open.
    pub decimal: Option<Mark>,
    pub(crate) keys: Keys,
}

impl Simulation {
    /// A simulation with the defaults, and no key set.
    pub fn new(source: Source) -> Self {
        let (policies, keys) = Default::default();
        let (target, design, decimal) = (None, None, None);
        Self { source, policies, replications: 1, seed: 1, target, design, decimal, keys }
    }

    /// Sets a key to a value, which is written as in a design's cell and checked by [`run`](Self::run).
    ///
    /// The keys are `processors`, `load`, `jobs`, `schedule_size` and `max_passes`, and for drawn jobs
    /// `runtime`, `arrival`, `overestimate`, `min_width` and `max_width`. `processors` and `load` take
    /// lists such as `1,1.25`, and `processors` also ranges such as `64..256:32`.
    pub fn set(&mut self, key: &str, value: impl Display) -> Result<&mut Self> {
        let Some(key) = key_of(key) else {
            refuse!("{} is not a key; use one of {}", quoted(key), KEYS.join(", "));
        };
        self.keys.0.insert(key, value.to_string());
        Ok(self)
    }

    /// Schedules the jobs in every setting under every policy, on all threads.
    pub fn run(&self, observer: &dyn Observer) -> Result<Results> {
        self.run_if(|_| Ok(()), observer)
    }

    /// As [`run`](Self::run), but `check` may refuse the plan before it is run.
    pub(crate) fn run_if(
        &self,
        check: impl Fn(&Plan) -> Result<()>,
        observer: &dyn Observer,
    ) -> Result<Results> {
        let (settings, cases) = match &self.design {
            Some(_) if self.target.is_some() => refuse!("a `design` takes no `target`; drop one"),
            Some(path) => self.designed(path, observer)?,
            None if self.lacks_jobs() => refuse!(
                "there are no jobs; give `log = FILE`, or generate some with `jobs = N` `runtime = DIST`"
            ),
            None => self.combined(observer)?,
        };
        let plan = self.plan(cases)?;
        check(&plan)?;
        observer.begin("simulating", plan.schedules());
        let rows = plan.run(observer)?;
        self.add_notes(&plan, &rows, observer);
        let fullest = rows.iter().rev().max_by_key(|it| it.jobs).expect("there is a result");
        Ok(Results {
            jobs: fullest.jobs,
            read: fullest.jobs + fullest.skipped.total(),
            skipped: fullest.skipped.clone(),
            replications: plan.replications,
            recorded: self.source.recorded(),
            needs: self.target.iter().flat_map(|target| target.needs(&rows)).collect(),
            rows,
            settings,
        })
    }

    /// Whether jobs are to be generated, but nothing says how many.
    pub(crate) fn lacks_jobs(&self) -> bool {
        matches!(self.source, Source::Generated) && !self.keys.0.contains_key("jobs")
    }

    fn draws(&self) -> Seed {
        Seed(self.seed).of("jobs")
    }

    fn plan(&self, cases: Vec<Case>) -> Result<Plan> {
        Plan::new(cases, Policy::given_or(&self.policies, &Policy::ALL), self.replications)
    }

    /// Every size with every load. All get the same draws, so that only the settings differ.
    fn combined(&self, observer: &dyn Observer) -> Result<(Runs, Vec<Case>)> {
        let cases = |keys: &Keys| -> Result<Vec<Case>> {
            let case = |keys: &Keys| Case::new(&self.source, keys, (&[], &[]), self.draws());
            keys.combinations()?.iter().map(case).collect()
        };
        let cases = match &self.target {
            Some(target) if !self.keys.0.contains_key("processors") => {
                let ample = cases(&self.keys.with("processors", &MOST_PROCESSORS.to_string()))?;
                if matches!(self.source, Source::Generated) && ample[0].max_width.is_none() {
                    refuse!(
                        "generated jobs need a widest width; give `max_width`, or `processors`"
                    );
                }
                let sizes = target.sizes_to_try(&self.plan(ample)?, observer)?;
                let sizes: Vec<String> = sizes.iter().map(u32::to_string).collect();
                cases(&self.keys.with("processors", &sizes.join(",")))?
            }
            _ => cases(&self.keys)?,
        };
        let rows = cases.iter().map(|case| [case.processors.into(), case.load]);
        Ok((Runs::of_numbers(["processors", "load"], rows), cases))
    }

    /// The rows of a design. Each gets its own draws, so that replicates show the noise.
    fn designed(&self, path: &Path, observer: &dyn Observer) -> Result<(Runs, Vec<Case>)> {
        let keys = self.keys.single()?;
        let (required, optional) = (&keys.columns(), &|name: &str| key_of(name).is_some());
        let query = Query { required, optional, rest: true, keep: &[], mark: self.decimal };
        let design = Runs::read(path, &query)?;
        let note = |text: &str| observer.note(&format!("{}: {text}", input::name(path)));
        design.notes.iter().for_each(|text| note(text));
        let cases = || {
            let has_policy = design.names.iter().any(|it| key_of(it) == Some("policy"));
            if !design.names.iter().any(|name| keys.uses(name)) {
                refuse!("no column sets anything; name them among {}", KEYS.join(", "));
            } else if has_policy && !self.policies.is_empty() {
                refuse!("both `policy` and a column name the policy; drop one");
            }
            let idle = design.filled().filter(|it| !keys.uses(it.1) && !same_name(it.1, "run"));
            idle.for_each(|(_, name)| note(&format!("the column {name} sets nothing")));
            let case = |(run, number): (&Run, u64)| {
                let (row, seed) = ((&design.names[..], &run.cells[..]), self.draws().nth(number));
                Case::new(&self.source, &keys, row, seed).map_err(|error| run.place.locate(error))
            };
            design.runs.iter().zip(0..).map(case).collect::<Result<_>>()
        };
        let cases = cases().map_err(input::at_fault(path))?;
        Ok((design, cases))
    }

    fn add_notes(&self, plan: &Plan, rows: &[PolicyResult], observer: &dyn Observer) {
        if plan.replications < self.replications {
            observer.note("nothing is random here, so one replication stands for all");
        }
        if plan.cases[0].max_passes.is_some() && rows.iter().all(|it| it.policy != Policy::Fpfs) {
            observer.note("the limit on passes applies only to FPFS, which is not simulated");
        }
        let too_wide = |row: &&PolicyResult| row.skipped.count(Skip::TooWide);
        if let Some(worst) = rows.iter().max_by_key(too_wide).filter(|it| too_wide(it) > 0) {
            let (jobs, processors) = (too_wide(&worst), worst.processors);
            let caveat = match rows.iter().any(|it| too_wide(&it) != jobs) {
                true => "; with less work to do, a small cluster looks better than it is",
                false => "",
            };
            observer.note(&format!(
                "{jobs} job(s) are wider than the cluster of {processors} processors, and are skipped there{caveat}"
            ));
        }
    }
}

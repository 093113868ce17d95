//! Techniques that a program defines for itself. They have no shader, and so run on the CPU.

use std::sync::{Mutex, OnceLock, PoisonError};

use super::catalog::{CATALOG, Entry};
use super::plan::{Family, Loop, Plan};
use super::rule::{Report, Rule};
use super::{Least, Technique, row_named};
use crate::error::{Result, quoted, refuse};
use crate::scenario::Scenario;

const MOST: usize = 128;
const LONGEST_NAME: usize = 32;
/// What else is read where a technique's name stands.
const RESERVED: [&str; 2] = ["guided", "portfolio"];

type Sizes = Box<dyn FnMut(&Request) -> u32>;

struct Defined {
    entry: Entry,
    start: Box<dyn Fn(&Scenario) -> Sizes + Send + Sync>,
}

/// The rows after the catalog's, filled from the front.
static DEFINED: [OnceLock<Defined>; MOST] = [const { OnceLock::new() }; MOST];

/// What the master knows when a worker asks for a chunk.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Request {
    /// Who asks, from 0.
    pub worker: usize,
    /// The tasks that have not been handed out; at least 1.
    pub tasks_left: u32,
    /// The size of this worker's last chunk, or 0 with its first request.
    pub last_tasks: u32,
    /// How long it computed on that chunk: at least 1 ns, or 0 with its first request.
    pub last_seconds: f64,
}

impl Technique {
    /// Adds a technique of your own, whose name is then understood throughout this process.
    ///
    /// `start` is called once for each run, and returns the rule that answers each request with a
    /// chunk size. That size is raised to 1, or to m for `NAME,m`, and cut to the tasks left. For
    /// results to be repeatable, the rule must depend on nothing but what it is given.
    ///
    /// It runs on the CPU, and [`Backend::Gpu`](crate::Backend::Gpu) refuses it.
    ///
    /// ```
    /// use loopcast::{Backend, Engine, Platform, Run, Scenario, Technique, Workload};
    ///
    /// let halves = Technique::define("HALVES", |_| |request| request.tasks_left / 2)?;
    ///
    /// let workers = Platform::dedicated(vec![1e9; 2])?;
    /// let scenario = Scenario::new(Workload::constant(16, 1e6)?, workers, 0.0, 0.0)?;
    /// let outcomes = Engine::new(Backend::Auto)?.run(&[Run::new(&scenario, halves).with_sizes()])?;
    /// assert_eq!(outcomes[0].sizes, [8, 4, 2, 1, 1]);
    /// # Ok::<(), loopcast::Error>(())
    /// ```
    pub fn define<R: FnMut(&Request) -> u32 + 'static>(
        name: &str,
        start: impl Fn(&Scenario) -> R + Send + Sync + 'static,
    ) -> Result<Self> {
        static DEFINING: Mutex<()> = Mutex::new(());
        let _alone = DEFINING.lock().unwrap_or_else(PoisonError::into_inner);
        let is_word = name.starts_with(|it: char| it.is_ascii_alphabetic())
            && name.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
        if !is_word || name.len() > LONGEST_NAME {
            refuse!(
                "{} cannot name a technique; start with a letter, and use up to {LONGEST_NAME} \
                 letters, digits, - and _",
                quoted(name)
            );
        }
        if row_named(name).is_some() || RESERVED.iter().any(|it| it.eq_ignore_ascii_case(name)) {
            refuse!("the name {name} is taken; choose another for your technique");
        }
        let count = entries().count();
        let Some(slot) = DEFINED.get(count) else {
            refuse!("a program can define at most {MOST} techniques");
        };
        slot.get_or_init(|| Defined {
            entry: Entry { name: name.to_owned().leak(), plan, suits: "defined by this program" },
            start: Box::new(move |scenario| Box::new(start(scenario))),
        });
        Ok(Self::new(CATALOG.len() + count, Least::Default))
    }
}

pub(super) fn entries() -> impl Iterator<Item = &'static Entry> {
    DEFINED.iter().map_while(OnceLock::get).map(|defined| &defined.entry)
}

/// The technique sets `variant` to its row.
fn plan(it: &Loop) -> Plan {
    it.plan(Family::Own, 2)
}

pub(crate) struct Own {
    sizes: Sizes,
    /// Each worker's last chunk: its tasks and its seconds.
    last: Vec<(u32, f64)>,
}

impl Own {
    pub fn new(plan: Plan, scenario: &Scenario) -> Self {
        let defined = DEFINED[plan.variant as usize - CATALOG.len()].get();
        Self {
            sizes: (defined.expect("only a defined technique has this row").start)(scenario),
            last: vec![(0, 0.0); scenario.workers() as usize],
        }
    }
}

impl Rule<1, f64> for Own {
    fn size(&mut self, [worker]: [usize; 1], left: f64) -> f64 {
        let (last_tasks, last_seconds) = self.last[worker];
        (self.sizes)(&Request { worker, tasks_left: left as u32, last_tasks, last_seconds }).into()
    }

    fn note(&mut self, [worker]: [usize; 1], report: &Report<f64>) {
        self.last[worker] = (report.tasks as u32, report.seconds(false));
    }
}

//! Agents that pick a technique for each time step. They are told how long steps took, and one of
//! them also how long each chunk took.

pub(crate) mod auto4omp;
mod bandit;
pub(crate) mod hyperparameters;
pub(crate) mod miniature;
pub(crate) mod observer;
mod policy;
pub(crate) mod reward;
mod saved;
mod tabular;

use serde::{Deserialize, Serialize};

use self::auto4omp::{Auto4omp, Method};
use self::bandit::Bandit;
use self::hyperparameters::Hyperparameters;
pub use self::observer::ChunkTime;
use self::observer::Observer;
use self::reward::Observation;
use self::tabular::Tabular;
use crate::error::{Result, refuse};
use crate::scenario::limits;
use crate::scenario::parameters::Parameters;
use crate::technique::{Technique, with_formulas};

/// The default agent's work and memory grow with the square of the techniques.
const MOST_TECHNIQUES: usize = 256;

/// Learns, from the time of each step, which technique a loop should run with.
///
/// ```
/// use loopcast::{Agent, Technique};
///
/// let techniques: Vec<Technique> = vec!["STATIC".parse()?, "GSS".parse()?, "SS,16".parse()?];
/// let mut agent = Agent::new(&techniques, 10_000, 8)?;
/// for _ in 0..100 {
///     // A real program runs its loop with the pick, and measures this.
///     let seconds = if agent.pick() == techniques[1] { 0.2 } else { 0.3 };
///     agent.report(seconds)?;
/// }
/// assert_eq!(Agent::restore(&agent.save())?.pick(), techniques[1]);
/// # Ok::<(), loopcast::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Agent(State);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct State {
    #[serde(serialize_with = "with_formulas")]
    techniques: Vec<Technique>,
    #[serde(rename = "mind")]
    learner: Learner,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Learner {
    Bandit(Box<Bandit>),
    Tabular(Box<Tabular>),
    Auto4omp(Box<Auto4omp>),
    Observer(Box<Observer>),
}

pub(crate) fn check_choice(techniques: &[Technique]) -> Result<()> {
    let limit = format!("an agent chooses among 1 to {MOST_TECHNIQUES} techniques");
    match techniques.len() {
        0 => refuse!("{limit}, not 0"),
        1..=MOST_TECHNIQUES => Ok(()),
        count => refuse!(PastLimit: "{limit}, not {count}"),
    }
}

impl Agent {
    /// The default agent, for a loop of `tasks` tasks on `workers` workers. It first simulates the
    /// techniques on sample loops of that size, which takes up to about 10 ms for each technique.
    pub fn new(techniques: &[Technique], tasks: u32, workers: u32) -> Result<Self> {
        Self::bandit(techniques, tasks, workers, &[])
    }

    /// The default agent, with a guess at each technique's time. Only the ratios matter, so the
    /// guesses may be τ, the parallel time over the ideal time, or seconds.
    pub fn with_prior(
        techniques: &[Technique],
        tasks: u32,
        workers: u32,
        taus: &[f64],
    ) -> Result<Self> {
        if taus.len() != techniques.len() {
            refuse!(
                "the prior has {} values for {} techniques; give one for each",
                taus.len(),
                techniques.len()
            );
        }
        if let Some(tau) = taus.iter().find(|&&tau| !(tau > 0.0 && tau.is_finite())) {
            refuse!("the prior holds {tau}; each τ must be a finite number above 0");
        }
        Self::bandit(techniques, tasks, workers, taus)
    }

    fn bandit(techniques: &[Technique], tasks: u32, workers: u32, taus: &[f64]) -> Result<Self> {
        check_choice(techniques)?;
        let learner = Learner::Bandit(Box::new(Bandit::new(techniques, tasks, workers, taus)?));
        Ok(Self(State { techniques: techniques.to_vec(), learner }))
    }

    /// The agent that learns from [each chunk's time](Self::report_chunks). From one step it has a
    /// profile of the loop, and picks by simulating the techniques on that.
    ///
    /// ```
    /// use loopcast::{Agent, ChunkTime, Technique};
    ///
    /// let techniques: Vec<Technique> = vec!["STATIC".parse()?, "STATIC,1".parse()?, "SS".parse()?];
    /// let mut agent = Agent::observer(&techniques, 4, 2)?;
    /// assert_eq!(agent.pick(), techniques[1]);
    /// // Worker 0 was dealt both of the long tasks.
    /// let chunks = [(0, 0, 0.0..5.0), (1, 1, 0.0..1.0), (0, 2, 5.0..10.0), (1, 3, 1.0..2.0)];
    /// let chunks = chunks.map(|(worker, task, seconds)| ChunkTime::new(worker, task..task + 1, seconds));
    /// agent.report_chunks(10.0, &chunks)?;
    /// assert_eq!(agent.pick(), techniques[2]);
    /// # Ok::<(), loopcast::Error>(())
    /// ```
    pub fn observer(techniques: &[Technique], tasks: u32, workers: u32) -> Result<Self> {
        check_choice(techniques)?;
        let learner = Learner::Observer(Box::new(Observer::new(techniques, tasks, workers)?));
        Ok(Self(State { techniques: techniques.to_vec(), learner }))
    }

    /// One of the five agents of Boulmier et al., written as for `loopcast adapt --agent`, such as
    /// `sarsa:reward=time,policy=softmax`.
    ///
    /// A real program does not know T_fastest, so the fastest step so far stands in for it, and the
    /// load imbalance counts as 0.
    pub fn tabular(techniques: &[Technique], description: &str, seed: u64) -> Result<Self> {
        let mut given = Parameters::parse(description)?;
        let params = Hyperparameters::default().with(&mut given)?;
        given.finish()?;
        Self::from_params(techniques, params, seed)
    }

    pub(crate) fn from_params(
        techniques: &[Technique],
        params: Hyperparameters,
        seed: u64,
    ) -> Result<Self> {
        check_choice(techniques)?;
        let learner = Learner::Tabular(Box::new(Tabular::new(params, techniques.len(), seed)));
        Ok(Self(State { techniques: techniques.to_vec(), learner }))
    }

    /// For a loop of this `size`, in tasks and workers.
    #[cfg_attr(not(feature = "dataset"), expect(dead_code))]
    pub(crate) fn auto4omp(
        techniques: &[Technique],
        method: Method,
        size: (u32, u32),
        seed: u64,
    ) -> Result<Self> {
        check_choice(techniques)?;
        let learner = Learner::Auto4omp(Box::new(Auto4omp::new(method, techniques, size, seed)?));
        Ok(Self(State { techniques: techniques.to_vec(), learner }))
    }

    /// Says how many steps are still to come, so that the default agent makes no trial that they
    /// cannot repay. It may go on past them. The tabular agents take no notice.
    pub fn expect_steps(&mut self, steps: u64) {
        if let Learner::Bandit(bandit) = &mut self.0.learner {
            bandit.left = steps;
        }
    }

    /// Says how many tasks the next step has, for a loop whose length changes. The observing agent may
    /// then pick again, and the others take no notice.
    pub fn expect_tasks(&mut self, tasks: u32) -> Result<()> {
        match &mut self.0.learner {
            Learner::Observer(observer) => observer.expect_tasks(&self.0.techniques, tasks),
            _ => Ok(()),
        }
    }

    /// The technique for the next step. It stays the same until that step is reported, or is given
    /// [another length](Self::expect_tasks).
    pub fn pick(&self) -> Technique {
        self.0.techniques[self.pick_index()]
    }

    pub(crate) fn pick_index(&self) -> usize {
        match &self.0.learner {
            Learner::Bandit(bandit) => bandit.pick,
            Learner::Tabular(tabular) => tabular.pick,
            Learner::Auto4omp(auto4omp) => auto4omp.pick,
            Learner::Observer(observer) => observer.pick,
        }
    }

    /// Tells the agent how long the step took with the technique that it picked. A time that is
    /// negative or not finite is an error, and changes nothing.
    pub fn report(&mut self, seconds: f64) -> Result<()> {
        let seconds = limits::TIME.check("the time of a step", seconds)?;
        self.observe(Observation { seconds, load_imbalance: 0.0, fastest_s: None });
        Ok(())
    }

    /// As [`report`](Self::report), with the step's chunks in any order. They must have each task once.
    /// Only the observing agent looks at them, and it learns nothing from a step without them.
    pub fn report_chunks(&mut self, seconds: f64, chunks: &[ChunkTime]) -> Result<()> {
        let Learner::Observer(observer) = &mut self.0.learner else { return self.report(seconds) };
        let seconds = limits::TIME.check("the time of a step", seconds)?.max(limits::TIME.least);
        observer.observe(&self.0.techniques, seconds, chunks)
    }

    pub(crate) fn observe(&mut self, step: Observation) {
        // A coarse clock can read 0, which has no ratio to any other time.
        let step = Observation { seconds: step.seconds.max(limits::TIME.least), ..step };
        match &mut self.0.learner {
            Learner::Bandit(bandit) => bandit.observe(step.seconds),
            Learner::Tabular(tabular) => tabular.observe(step),
            Learner::Auto4omp(auto4omp) => auto4omp.observe(step),
            Learner::Observer(_) => {}
        }
    }

    /// All that the agent has learnt, as JSON.
    pub fn save(&self) -> String {
        saved::write(&self.0)
    }

    /// An agent that goes on exactly as the saved one would have. The JSON may have been laid out
    /// anew or had its keys reordered, but any change of a value is refused.
    pub fn restore(saved: &str) -> Result<Self> {
        let mut state: State = saved::read(saved)?;
        if let Learner::Bandit(bandit) = &mut state.learner {
            bandit.rebuild_samples(&state.techniques)?;
        }
        Ok(Self(state))
    }
}

//! An experiment's result: each contender against the best fixed technique and the oracle.

use std::collections::BTreeMap;

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::experiment::{Contender, Experiment, Oracle};
use super::totals::{Flexibility, Totals};
use crate::files::Assumed;
use crate::study::Nominal;
use crate::technique::Technique;

/// A share of a smaller gap than this, against the oracle's total, would be mostly noise.
const LEAST_GAP: f64 = 0.01;

/// One contender's result. Times are in seconds, and figures are means over the seeds.
#[derive(Debug, Clone, Serialize)]
pub struct Standing {
    /// The agent's or the technique's name, or `oracle`.
    #[serde(skip)]
    pub name: String,
    /// The agent's name, if it is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The technique, if it is a fixed one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub technique: Option<Technique>,
    /// The time of all the steps.
    pub total: f64,
    /// Its 95% t interval. There is none with one seed.
    pub total_interval: Option<[f64; 2]>,
    /// The total over the best fixed technique's, less 1.
    pub over_best_fixed: f64,
    /// Its 95% t interval, from the differences seed by seed.
    pub over_best_fixed_interval: Option<[f64; 2]>,
    /// The total over the oracle's, less 1.
    pub over_oracle: f64,
    /// The share of the way from the best fixed technique to the oracle, if they differ by over 1%.
    pub gap_closed: Option<f64>,
    /// The flexibility at the experiment's nominal availability.
    #[serde(flatten)]
    pub flexibility: Flexibility,
    /// The same at the other nominal availability, if an agent was rewarded by that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_nominal: Option<Flexibility>,
    /// The steps whose picks differ from those of the step before.
    pub switches: f64,
    /// The share of loops that ran with each technique.
    pub picks: BTreeMap<Technique, f64>,
    /// The total on each seed.
    pub totals: Vec<f64>,
    #[serde(skip)]
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) contender: usize,
}

/// The result of an [`Experiment`]. Its JSON is what `loopcast adapt` prints for an application.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Standings {
    /// The application's name, or its number from 1.
    pub name: String,
    /// The number of time steps.
    pub steps: u64,
    /// The number of loops in a step.
    pub loops: usize,
    /// How often the application was repeated with other draws.
    pub seeds: u32,
    /// A step is robust within this multiple of T_fastest.
    pub tolerance: f64,
    /// The availability at which T_fastest was taken.
    pub nominal: Nominal,
    /// How the oracle was found.
    pub oracle_kind: Oracle,
    /// The defaults that were used for the first loop in the first step.
    pub assumed: Assumed,
    /// The fixed technique with the least total.
    pub best_fixed: Technique,
    /// The oracle, which runs each loop with its fastest technique.
    pub oracle: Standing,
    /// The agents, the best first.
    pub agents: Vec<Standing>,
    /// The fixed techniques, the best first.
    pub fixed: Vec<Standing>,
}

/// An agent over all the applications that it ran on.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The agent's name.
    pub agent: String,
    /// The number of those applications.
    pub applications: usize,
    /// Those in which it beats every fixed technique.
    pub wins: usize,
    /// The mean of [`Standing::over_best_fixed`].
    pub mean_over_best_fixed: f64,
    /// The greatest of them.
    pub worst_over_best_fixed: f64,
    /// The mean of [`Standing::gap_closed`], over the applications that have a gap.
    pub mean_gap_closed: Option<f64>,
}

/// Exact if the values are equal.
pub(super) fn mean(values: &[f64]) -> f64 {
    if values.iter().all(|&value| value == values[0]) {
        return values[0];
    }
    values.iter().sum::<f64>() / values.len() as f64
}

fn interval(values: &[f64]) -> Option<[f64; 2]> {
    let (count, mean) = (values.len() as f64, mean(values));
    let t = StudentsT::new(0.0, 1.0, count - 1.0).ok()?.inverse_cdf(0.975);
    let variance = values.iter().map(|it| (it - mean) * (it - mean)).sum::<f64>() / (count - 1.0);
    // Rounded, since the last bits of the quantile come from the system's maths library.
    let half_width = f64::from(t as f32) * (variance / count).sqrt();
    Some([mean - half_width, mean + half_width])
}

fn mean_flexibility(totals: &Totals, nominal: usize) -> Option<Flexibility> {
    let all: Vec<_> =
        totals.seeds.iter().map(|it| it.flexibility[nominal]).collect::<Option<_>>()?;
    let of = |part: fn(&Flexibility) -> f64| mean(&all.iter().map(part).collect::<Vec<_>>());
    Some(Flexibility {
        flexibility_radius: of(|it| it.flexibility_radius),
        modified_flexibility: of(|it| it.modified_flexibility),
    })
}

impl Standings {
    /// `all` is in the order of the experiment's contenders, and includes the baselines.
    pub(super) fn new(experiment: &Experiment, all: Vec<Totals>) -> Self {
        let &Experiment { steps, seeds, tolerance, nominal, ref techniques, .. } = experiment;
        let (agents, loops) = (experiment.agents.len(), experiment.application.loops.len());
        let fixed = techniques.iter().zip(all[agents..].iter().map(Totals::seconds));
        let (&best_fixed, best) =
            fixed.min_by(|a, b| mean(&a.1).total_cmp(&mean(&b.1))).expect("there is a technique");
        let (best_s, oracle_s) = (mean(&best), mean(&all[all.len() - 1].seconds()));
        let standing = |(contender, own): (usize, Totals)| {
            let (name, kind) = (experiment.name_of(contender), experiment.contender(contender));
            let (totals, total) = (own.seconds(), mean(&own.seconds()));
            let behind: Vec<f64> =
                totals.iter().zip(&best).map(|(own, best)| (own - best) / best_s).collect();
            let runs = steps as f64 * (seeds as usize * loops) as f64;
            let picked = techniques.iter().zip(&own.picks).filter(|it| *it.1 > 0);
            Standing {
                agent: matches!(kind, Contender::Agent(_)).then(|| name.clone()),
                technique: if let Contender::Fixed(at) = kind {
                    Some(techniques[at])
                } else {
                    None
                },
                name,
                total,
                total_interval: interval(&totals),
                over_best_fixed: total / best_s - 1.0,
                over_best_fixed_interval: interval(&behind),
                over_oracle: total / oracle_s - 1.0,
                gap_closed: (best_s > oracle_s * (1.0 + LEAST_GAP))
                    .then(|| (best_s - total) / (best_s - oracle_s)),
                flexibility: mean_flexibility(&own, nominal as usize).expect("the baselines ran"),
                other_nominal: mean_flexibility(&own, usize::from(nominal == Nominal::Full)),
                switches: own.switches as f64 / f64::from(seeds),
                picks: picked
                    .map(|(&technique, &count)| (technique, count as f64 / runs))
                    .collect(),
                totals,
                contender,
            }
        };
        let mut all = all.into_iter().enumerate().map(standing);
        let [agents, fixed] = [agents, techniques.len()].map(|count| {
            let mut ranked: Vec<Standing> = all.by_ref().take(count).collect();
            ranked.sort_by(|a, b| a.total.total_cmp(&b.total));
            ranked
        });
        Self {
            name: experiment.name.clone(),
            steps,
            loops,
            seeds,
            tolerance,
            nominal,
            oracle_kind: experiment.oracle,
            assumed: experiment.first.assumed(),
            best_fixed,
            oracle: all.next().expect("the oracle comes last"),
            agents,
            fixed,
        }
    }
}

impl Summary {
    /// A summary of each agent, the best first.
    pub fn of<'a>(all: impl IntoIterator<Item = &'a Standings>) -> Vec<Self> {
        let mut left: Vec<&Standing> = all.into_iter().flat_map(|it| &it.agents).collect();
        let mut summaries = Vec::new();
        while let Some(&first) = left.first() {
            let own: Vec<_> = left.extract_if(.., |it| it.agent == first.agent).collect();
            let over: Vec<f64> = own.iter().map(|it| it.over_best_fixed).collect();
            let gaps: Vec<f64> = own.iter().filter_map(|it| it.gap_closed).collect();
            summaries.push(Self {
                agent: first.name.clone(),
                applications: own.len(),
                wins: over.iter().filter(|&&it| it < 0.0).count(),
                mean_over_best_fixed: mean(&over),
                worst_over_best_fixed: over.iter().copied().fold(f64::MIN, f64::max),
                mean_gap_closed: (!gaps.is_empty()).then(|| mean(&gaps)),
            });
        }
        summaries.sort_by(|a, b| a.mean_over_best_fixed.total_cmp(&b.mean_over_best_fixed));
        summaries
    }
}

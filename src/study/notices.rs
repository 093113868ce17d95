//! What a user should know before trusting a ranking.

use serde::Serialize;

use super::draws::Study;
use super::ranking::Ranking;
use super::standing::Standing;
use crate::error::Result;
use crate::scenario::costs::Costs;
use crate::scenario::recipe::Recipe;
use crate::technique::Technique;

/// Closer than this, techniques count as tied however many draws there are.
const NEGLIGIBLE: f64 = 1e-3;

/// Something to know before trusting an answer.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Notice {
    /// The leaders are within 0.1%, or a paired t-test at 5% cannot separate them.
    #[non_exhaustive]
    LeadersTied {
        /// The leaders, the best first.
        techniques: Vec<Technique>,
    },
    /// No technique's mean τ is below the tolerance.
    #[non_exhaustive]
    NoneRobust {
        /// Whether even T_bound is past the tolerance.
        hopeless: bool,
    },
    /// The fastest worker alone, fully available, would beat every technique.
    #[non_exhaustive]
    OneWorkerFaster {
        /// The seconds that it would take.
        t_alone: f64,
    },
    /// No worker's availability changes before the best technique has ended.
    #[non_exhaustive]
    AvailabilityTooSlow {
        /// The time of the first change.
        first_change_s: f64,
    },
    /// Some runs never finish, and the means leave those out.
    #[non_exhaustive]
    Unfinished {
        /// The number of techniques that have such runs.
        techniques: usize,
        /// The highest share of the draws that any technique finishes.
        best_chance: f64,
    },
    /// The answer depends on one measured cost, and that task may have been descheduled.
    #[non_exhaustive]
    OneTaskDecides {
        /// Its index, from 0.
        task: usize,
        /// Its cost over that of the second longest.
        over_next: f64,
    },
}

pub(super) fn one_task_decides(recipe: &Recipe) -> Option<Notice> {
    let Costs::Measured { values, .. } = &recipe.costs else { return None };
    let (mut task, mut longest, mut next, mut sum) = (0, 0.0, 0.0, 0.0);
    for (at, &cost) in values.iter().enumerate() {
        if cost > longest {
            (task, longest, next) = (at, cost, longest);
        } else {
            next = cost.max(next);
        }
        sum += cost;
    }
    let share = sum / f64::from(recipe.machine.workers());
    let sets_bound = longest > share && longest > 1.1 * next;
    let stands_out = longest > 3.0 * next && longest - next > 0.2 * share;
    (next > 0.0 && recipe.machine.workers() > 1 && (sets_bound || stands_out))
        .then(|| Notice::OneTaskDecides { task, over_next: longest / next })
}

/// Whether a paired t-test at about 5% finds `other` slower than `best`.
fn told_apart(best: &Standing, other: &Standing) -> bool {
    let gaps = || best.taus.iter().zip(&other.taus).map(|(a, b)| b - a).filter(|it| it.is_finite());
    if other.chance_finished < best.chance_finished || gaps().next().is_none() {
        return true;
    }
    let (count, gap) = (gaps().count() as f64, other.tau - best.tau);
    let squares: f64 = gaps().map(|own| (own - gap).powi(2)).sum();
    let freedom = (count - 1.0).max(1.0);
    // Student's 97.5% point, within 8% from one degree of freedom on.
    let critical = 1.96 + 2.37 / freedom + 2.82 / freedom.powi(2) + 5.55 / freedom.powi(4);
    gap > NEGLIGIBLE * best.tau && gap > critical * (squares / freedom / count).sqrt()
}

impl Study {
    /// The notices that apply to a ranking of this study.
    pub fn notices(&self, ranking: &Ranking) -> Result<Vec<Notice>> {
        let (first, mut notices) = (self.draw(0)?, Vec::new());
        let Some(best) = ranking.results.first() else { return Ok(notices) };
        let lacking = ranking.results.iter().filter(|it| it.chance_finished < 1.0).count();
        if lacking > 0 {
            let (techniques, best_chance) = (lacking, best.chance_finished);
            notices.push(Notice::Unfinished { techniques, best_chance });
        }
        if best.chance_finished == 0.0 {
            return Ok(notices);
        }
        let tied = ranking.results.iter().take_while(|other| !told_apart(best, other));
        let techniques: Vec<Technique> = tied.map(|standing| standing.technique).collect();
        if techniques.len() > 1 {
            notices.push(Notice::LeadersTied { techniques });
        }
        if best.tau >= ranking.tolerance {
            let hopeless = ranking.t_bound / best.t_ideal >= ranking.tolerance;
            notices.push(Notice::NoneRobust { hopeless });
        }
        let workers = f64::from(first.workers());
        if workers > 1.0 && best.tau > workers && first.failures.is_none() {
            notices.push(Notice::OneWorkerFaster { t_alone: workers * best.t_ideal });
        }
        let curves = (0..first.workers() as usize).filter_map(|it| first.platform.curve(it));
        let first_change_s = curves.map(|curve| curve.times_s[1]).reduce(f64::min);
        if let Some(first_change_s) = first_change_s.filter(|&it| it >= best.t_par) {
            notices.push(Notice::AvailabilityTooSlow { first_change_s });
        }
        notices.extend(one_task_decides(&self.source.recipe));
        Ok(notices)
    }
}

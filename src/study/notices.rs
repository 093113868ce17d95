//! What a user should know before trusting a ranking.

use serde::Serialize;

use super::ranking::{Ranking, Standing};
use crate::scenario::Scenario;
use crate::scenario::costs::Costs;
use crate::scenario::recipe::Recipe;
use crate::technique::Technique;

/// Closer than this, techniques count as tied however many draws there are.
const NEGLIGIBLE: f64 = 1e-3;

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Notice {
    LeadersTied {
        techniques: Vec<Technique>,
    },
    /// `hopeless` if even T_bound is past the tolerance.
    NoneRobust {
        hopeless: bool,
    },
    OneWorkerFaster {
        t_alone: f64,
    },
    AvailabilityTooSlow {
        first_change_s: f64,
    },
    /// `task` counts from 0, and `over_next` is its cost over that of the second longest.
    OneTaskDecides {
        task: usize,
        over_next: f64,
    },
}

/// Whether the answer hangs on one measured cost, which a single interruption may have made.
pub(crate) fn one_task_decides(recipe: &Recipe) -> Option<Notice> {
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
    let (count, gap) = (best.taus.len() as f64, other.tau - best.tau);
    let squares: f64 = best.taus.iter().zip(&other.taus).map(|(a, b)| (b - a - gap).powi(2)).sum();
    let freedom = (count - 1.0).max(1.0);
    // Student's 97.5% point, within 8% from one degree of freedom on.
    let critical = 1.96 + 2.37 / freedom + 2.82 / freedom.powi(2) + 5.55 / freedom.powi(4);
    gap > NEGLIGIBLE * best.tau && gap > critical * (squares / freedom / count).sqrt()
}

pub(crate) fn notices(ranking: &Ranking, recipe: &Recipe, first_draw: &Scenario) -> Vec<Notice> {
    let (best, platform, mut notices) = (&ranking.results[0], &first_draw.platform, Vec::new());
    let tied = ranking.results.iter().take_while(|other| !told_apart(best, other));
    let techniques: Vec<Technique> = tied.map(|standing| standing.technique).collect();
    if techniques.len() > 1 {
        notices.push(Notice::LeadersTied { techniques });
    }
    if best.tau >= ranking.tolerance {
        notices.push(Notice::NoneRobust {
            hopeless: ranking.t_bound / best.t_ideal >= ranking.tolerance,
        });
    }
    let workers = f64::from(first_draw.workers());
    if workers > 1.0 && best.tau > workers {
        notices.push(Notice::OneWorkerFaster { t_alone: workers * best.t_ideal });
    }
    let curves = (0..first_draw.workers() as usize).filter_map(|worker| platform.curve(worker));
    let first_change_s = curves.map(|curve| curve.times_s[1]).reduce(f64::min);
    if let Some(first_change_s) = first_change_s.filter(|&change_s| change_s >= best.t_par) {
        notices.push(Notice::AvailabilityTooSlow { first_change_s });
    }
    notices.extend(one_task_decides(recipe));
    notices
}

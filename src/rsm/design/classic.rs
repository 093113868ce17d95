//! The textbook designs. Each is laid out on the numeric factors, and repeated for every combination
//! of the categorical ones.

use super::method::{Alpha, Distance, Role, Run};
use super::space::Space;
use crate::error::{Result, refuse};

const MOST_RUNS: usize = 100_000;
/// Box and Behnken's sets of factors that vary together, for 6 and for 7 factors (1960).
const TRIPLES_OF_6: [[usize; 3]; 6] =
    [[0, 1, 3], [1, 2, 4], [2, 3, 5], [0, 3, 4], [1, 4, 5], [0, 2, 5]];
const TRIPLES_OF_7: [[usize; 3]; 7] =
    [[3, 4, 5], [0, 5, 6], [1, 4, 6], [0, 1, 3], [2, 3, 6], [0, 2, 4], [1, 2, 5]];

/// Runs that share a role: every combination of these values of each factor.
struct Block {
    values: Vec<Vec<f64>>,
    role: Role,
}

fn numeric(space: &Space) -> Vec<usize> {
    (0..space.factors.len()).filter(|&at| space.factors[at].levels().is_none()).collect()
}

/// The numeric factors in `varied` are at ±`reach`, and the others at their centre.
fn block(space: &Space, varied: &[usize], reach: f64, role: Role) -> Block {
    let values = |at: usize| match space.factors[at].levels() {
        Some(_) => space.candidates(at),
        None if varied.contains(&at) => vec![space.nearest(at, -reach), space.nearest(at, reach)],
        None => vec![space.nearest(at, 0.0)],
    };
    Block { values: (0..space.factors.len()).map(values).collect(), role }
}

fn runs(space: &Space, mut blocks: Vec<Block>, centre: u16) -> Result<Vec<Run>> {
    blocks.extend((0..centre).map(|_| block(space, &[], 0.0, Role::Centre)));
    let size = |block: &Block| block.values.iter().map(|it| it.len() as f64).product::<f64>();
    let count: f64 = blocks.iter().map(size).sum();
    if count > MOST_RUNS as f64 {
        refuse!(PastLimit: "{count} runs are past the limit of {MOST_RUNS}; use fewer levels, or `type = d-optimal`");
    }
    let mut runs = Vec::new();
    for Block { values, role } in blocks {
        let points = values.iter().fold(vec![Vec::new()], |points: Vec<Vec<f64>>, values| {
            points
                .iter()
                .flat_map(|point| values.iter().map(|&it| [&point[..], &[it]].concat()))
                .collect()
        });
        runs.extend(points.into_iter().map(|point| Run { point, role }));
    }
    Ok(runs)
}

pub(super) fn factorial(space: &Space, levels: u16, centre: u16) -> Result<Vec<Run>> {
    let values = (0..space.factors.len()).map(|at| space.spaced(at, levels.into())).collect();
    runs(space, vec![Block { values, role: Role::Model }], centre)
}

pub(super) fn alpha(space: &Space, alpha: Alpha, centre: u16) -> f64 {
    let factors = numeric(space).len() as f64;
    let cube = libm::exp2(factors);
    match alpha.0 {
        Distance::Face => 1.0,
        Distance::Rotatable => libm::exp2(factors / 4.0),
        Distance::Orthogonal => {
            (((cube * (cube + 2.0 * factors + f64::from(centre))).sqrt() - cube) / 2.0).sqrt()
        }
        Distance::Given(alpha) => alpha,
    }
}

/// The axial runs lie at the ends of the ranges and the cube inside, so no run leaves a range.
pub(super) fn central_composite(space: &Space, alpha: f64, centre: u16) -> Result<Vec<Run>> {
    let numeric = numeric(space);
    if numeric.len() < 2 {
        refuse!("a central composite design needs two numeric factors; use `type = factorial`");
    }
    let mut blocks = vec![block(space, &numeric, (1.0 / alpha).min(1.0), Role::Model)];
    blocks.extend(numeric.iter().map(|&at| block(space, &[at], alpha.min(1.0), Role::Axial)));
    runs(space, blocks, centre)
}

pub(super) fn box_behnken(space: &Space, centre: u16) -> Result<Vec<Run>> {
    let numeric = numeric(space);
    let sets: Vec<Vec<usize>> = match numeric.len() {
        count @ 3..=5 => {
            (0..count).flat_map(|one| (0..one).map(move |other| vec![other, one])).collect()
        }
        6 => TRIPLES_OF_6.map(Vec::from).into(),
        7 => TRIPLES_OF_7.map(Vec::from).into(),
        count => refuse!(
            "a Box-Behnken design needs 3 to 7 numeric factors, and there are {count}; use \
             `type = d-optimal` or central-composite"
        ),
    };
    let varied = |set: &Vec<usize>| set.iter().map(|&at| numeric[at]).collect::<Vec<_>>();
    runs(
        space,
        sets.iter().map(|set| block(space, &varied(set), 1.0, Role::Model)).collect(),
        centre,
    )
}

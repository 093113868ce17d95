//! Contour plots. For each level, every cell of a grid is cut to its part above that level, and higher
//! levels are painted over lower ones.

use super::effects::{MOST_PAIRS, pairs, reference};
use crate::report::chart::{Axis, Chart, Plot, tick_name};
use crate::rsm::Fit;
use crate::rsm::data::extent;

const CELLS: usize = 40;
/// The style sheet has one shade more.
const MOST_LEVELS: usize = 8;

/// A place on the page, and the height of the model there.
#[derive(Clone, Copy)]
struct Node {
    at: (f64, f64),
    height: f64,
}

pub(super) fn all(fitted: &Fit) -> Vec<Chart> {
    let is_numeric =
        |pair: &[usize; 2]| pair.iter().all(|&at| fitted.data.factors[at].levels().is_none());
    let mut charts = Vec::new();
    for pair in pairs(fitted).into_iter().map(|it| it.0).filter(is_numeric).take(MOST_PAIRS) {
        charts.push(contour(fitted, pair, "surface", |point| fitted.surface.value(point)));
        let network = fitted.comparison.network.as_ref();
        charts.extend(network.map(|it| contour(fitted, pair, "network", |point| it.value(point))));
    }
    charts
}

fn contour(fitted: &Fit, pair: [usize; 2], model: &str, height: impl Fn(&[f64]) -> f64) -> Chart {
    let factors = pair.map(|at| &fitted.data.factors[at]);
    let [x, y] = factors.map(|it| (it.name.as_str(), Axis::exactly(it.ends(), it.is_log())));
    let mut plot =
        Plot::new(&format!("Contours of {}, by the {model}", fitted.data.response), x, y);
    let node = |steps: [usize; 2]| {
        let mut point = reference(fitted);
        for ((at, factor), step) in pair.into_iter().zip(factors).zip(steps) {
            point[at] = factor.between(factor.ends(), step as f64 / CELLS as f64);
        }
        Node {
            at: plot.at((point[pair[0]], point[pair[1]])),
            height: height(&point).clamp(-1e200, 1e200),
        }
    };
    let grid: Vec<Vec<Node>> =
        (0..=CELLS).map(|row| (0..=CELLS).map(|column| node([column, row])).collect()).collect();
    let (low, high) = extent(grid.iter().flatten().map(|node| node.height));
    let log = fitted.surface.power.0 == 0.0 && low > 0.0;
    let mut levels = Axis::around([low, high], log).ticks(MOST_LEVELS);
    levels.retain(|&level| low < level && level < high);
    levels.truncate(MOST_LEVELS);

    plot.chart.rectangle("band0", plot.x.positions, plot.y.positions);
    let mut lines = Vec::new();
    for (at, &level) in levels.iter().enumerate() {
        let class = format!("band{}", (at + 1) * MOST_LEVELS / levels.len());
        lines.push(paint(&mut plot.chart, &grid, level, &class));
    }
    for (pieces, level) in lines.iter().zip(levels) {
        pieces.iter().for_each(|piece| plot.chart.line("contour", piece[0], piece[1]));
        if let Some([(x, y), _]) = pieces.get(pieces.len() / 2) {
            let (left, right) = plot.x.positions;
            plot.chart.label(
                "middle small halo",
                (x.clamp(left + 12.0, right - 12.0), y + 3.0),
                tick_name(level),
            );
        }
    }
    plot.dots("point hue1", fitted.data.points.iter().map(|it| (it[pair[0]], it[pair[1]])));
    plot.chart
}

/// Fills what lies above a level, and returns the pieces of its edge.
fn paint(chart: &mut Chart, grid: &[Vec<Node>], level: f64, class: &str) -> Vec<[(f64, f64); 2]> {
    let mut pieces = Vec::new();
    for rows in grid.windows(2) {
        let corners = |first: usize, last: usize| {
            [rows[0][first], rows[0][last + 1], rows[1][last + 1], rows[1][first]]
        };
        let is_above = |&cell: &usize| corners(cell, cell).iter().all(|node| node.height >= level);
        let cells: Vec<usize> = (0..CELLS).collect();
        for run in cells.chunk_by(|one, next| is_above(one) && is_above(next)) {
            let corners = corners(run[0], run[run.len() - 1]);
            let (mut outline, mut crossings) = (Vec::new(), Vec::new());
            for (at, from) in corners.iter().enumerate() {
                let to = corners[(at + 1) % 4];
                outline.extend((from.height >= level).then_some(from.at));
                if (from.height >= level) != (to.height >= level) {
                    let share = (level - from.height) / (to.height - from.height);
                    let between = |from: f64, to: f64| from + share * (to - from);
                    crossings.push((between(from.at.0, to.at.0), between(from.at.1, to.at.1)));
                    outline.extend(crossings.last());
                }
            }
            chart.path(class, outline);
            pieces.extend(crossings.as_chunks::<2>().0);
        }
    }
    pieces
}

//! Møller's scaled conjugate gradient (1993), for many independent problems in lockstep.
//!
//! It needs no line search. A second gradient, a tiny step ahead, gives the curvature along the
//! direction, and a damping term keeps the step to where that parabola can be trusted.

/// The length of the step that measures the curvature.
const PROBE: f64 = 1e-5;
/// A gradient shorter than this has converged.
const FLAT: f64 = 1e-7;

/// The loss and its gradient at a point.
pub(super) struct Slope {
    pub loss: f64,
    pub gradient: Vec<f64>,
}

/// One problem's state.
pub(super) struct Descent {
    pub weights: Vec<f64>,
    pub slope: Slope,
    direction: Vec<f64>,
    damping: f64,
}

fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(a, b)| a * b).sum()
}

impl Descent {
    fn new((weights, slope): (Vec<f64>, Slope)) -> Self {
        let direction = slope.gradient.iter().map(|it| -it).collect();
        Self { weights, slope, direction, damping: 1e-3 }
    }

    fn has_converged(&self) -> bool {
        dot(&self.slope.gradient, &self.slope.gradient) < FLAT * FLAT
    }

    fn moved(&self, step: f64) -> Vec<f64> {
        self.weights.iter().zip(&self.direction).map(|(at, way)| at + step * way).collect()
    }

    fn length_squared(&self) -> f64 {
        dot(&self.direction, &self.direction).max(f64::MIN_POSITIVE)
    }

    fn probe_step(&self) -> f64 {
        PROBE / self.length_squared().sqrt()
    }

    /// How fast the loss falls along the direction.
    fn fall(&self) -> f64 {
        -dot(&self.direction, &self.slope.gradient)
    }

    /// The step to the bottom of the damped parabola.
    fn step(&mut self, probed: &Slope) -> f64 {
        if self.has_converged() {
            return 0.0;
        }
        let curvature = (dot(&self.direction, &probed.gradient) + self.fall()) / self.probe_step();
        if curvature + self.damping * self.length_squared() <= 0.0 {
            self.damping = -2.0 * curvature / self.length_squared();
        }
        self.fall() / (curvature + self.damping * self.length_squared())
    }

    /// Takes the step if it helps, and adapts the damping to how well the parabola predicted it.
    fn accept_or_reject(&mut self, step: f64, tried: Slope) {
        let fall = self.fall();
        let agreement = 2.0 * (self.slope.loss - tried.loss) / (step * fall);
        let change = match agreement {
            0.75.. => 0.25,
            0.25.. => 1.0,
            _ => 4.0,
        };
        self.damping = (self.damping * change).clamp(1e-15, 1e50);
        if step == 0.0 || agreement.is_nan() || agreement < 0.0 {
            return;
        }
        self.weights = self.moved(step);
        let kept = (dot(&tried.gradient, &tried.gradient)
            - dot(&tried.gradient, &self.slope.gradient))
            / fall;
        self.slope = tried;
        // A conjugate direction that does not lead down starts the sequence afresh.
        for kept in [kept, 0.0] {
            for (way, slope) in self.direction.iter_mut().zip(&self.slope.gradient) {
                *way = kept * *way - slope;
            }
            if self.fall() > 0.0 {
                break;
            }
        }
    }
}

/// `slopes` gives each problem's loss and gradient at its weights.
pub(super) fn minimise(
    starts: Vec<Vec<f64>>,
    iterations: usize,
    slopes: impl Fn(&[Vec<f64>]) -> Vec<Slope>,
) -> Vec<Descent> {
    let first = slopes(&starts);
    let mut all: Vec<Descent> = starts.into_iter().zip(first).map(Descent::new).collect();
    for _ in 0..iterations {
        if all.iter().all(Descent::has_converged) {
            break;
        }
        let probes: Vec<Vec<f64>> = all.iter().map(|it| it.moved(it.probe_step())).collect();
        let steps: Vec<f64> =
            all.iter_mut().zip(slopes(&probes)).map(|(it, probed)| it.step(&probed)).collect();
        let trials: Vec<Vec<f64>> =
            all.iter().zip(&steps).map(|(it, &step)| it.moved(step)).collect();
        for ((descent, step), tried) in all.iter_mut().zip(steps).zip(slopes(&trials)) {
            descent.accept_or_reject(step, tried);
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_bottom_of_rosenbrocks_valley_from_each_start() {
        let slope = |at: &Vec<f64>| {
            let (x, bend) = (at[0], at[1] - at[0] * at[0]);
            let gradient = vec![2.0 * (x - 1.0) - 400.0 * x * bend, 200.0 * bend];
            Slope { loss: (x - 1.0).powi(2) + 100.0 * bend * bend, gradient }
        };
        let starts = vec![vec![-1.2, 1.0], vec![1.0, 1.0], vec![3.0, -2.0]];
        for end in minimise(starts, 300, |all| all.iter().map(slope).collect()) {
            assert!(end.weights.iter().all(|it| (it - 1.0).abs() < 1e-5), "{:?}", end.weights);
        }
    }
}

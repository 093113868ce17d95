//! Hagerup's BOLD: as GSS, less a margin for random costs that shrinks as requests get dearer.

use std::f64::consts::{LN_2, TAU};

use super::rule::{LEAST_REPORT_S, Report, Rule};
use super::sizing::{Loop, Real};
use crate::simd::Lanes;

/// The terms of the series for a logarithm, which give it to 11 digits.
const TERMS: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Constants {
    cv: Real,
    mean_s: Real,
    request_s: Real,
}

/// The rule takes the logarithm of a request's cost, so that is at least 1 ns.
fn with(cv: f64, mean_s: f64, request_s: f64) -> Constants {
    Constants { cv: Real(cv), mean_s: Real(mean_s), request_s: Real(request_s.max(LEAST_REPORT_S)) }
}

pub(super) fn constants(it: &Loop) -> Constants {
    with(it.cv(), it.mean_s(), it.scenario.overhead_s + it.scenario.delay_s + it.scenario.reply_s())
}

pub(super) fn lb4omp_constants(it: &Loop) -> Constants {
    with(it.lb4omp_cv(), it.lb4omp_mean_us() / 1e6, it.setting() / 1e6)
}

/// The paper's constants, in the order in which `shaders/bold.wgsl` reads them.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Table {
    a: f64,
    /// The shaders have no negative numbers, so b is the first of these less the second.
    b_above: f64,
    b_below: f64,
    c1: f64,
    c2: f64,
    mean_s: f64,
    request_s: f64,
    ln_2: f64,
    /// 2/19, 2/17, …, 2/1
    series: [f64; TERMS],
}

impl Constants {
    pub fn table(self) -> Table {
        let Self { cv: Real(cv), mean_s: Real(mean_s), request_s: Real(request_s) } = self;
        let (a, c1) = (2.0 * cv * cv, request_s / (mean_s * LN_2));
        let b = if a > 0.0 { 8.0 * a * libm::log(8.0 * a) } else { 0.0 };
        let (b_above, b_below, c2) = (b.excess(0.0), 0.0.excess(b), TAU.sqrt() * c1);
        let series = std::array::from_fn(|at| 2.0 / (2 * (TERMS - at) - 1) as f64);
        Table { a, b_above, b_below, c1, c2, mean_s, request_s, ln_2: LN_2, series }
    }
}

impl Table {
    /// ln x, or 0 if that is negative. It needs only the operations that the shaders have.
    fn ln(&self, x: f64) -> f64 {
        let (half, exponent) = libm::frexp(x.larger(1.0));
        let z = (2.0 * half - 1.0) / (2.0 * half + 1.0);
        let sum = self.series.iter().fold(0.0, |sum, term| sum * (z * z) + term);
        f64::from(exponent - 1) * self.ln_2 + z * sum
    }

    /// `unfinished` tasks have not been reported, and `undone` of those are thought not to have run.
    fn size(&self, left: f64, workers: f64, unfinished: f64, undone: f64) -> f64 {
        if left <= workers {
            return 1.0;
        }
        let (q, r) = (left / workers, left.larger(undone));
        let (t, ln_q) = (r / workers, self.ln(q));
        let v = q / (q + self.b_above).excess(self.b_below);
        let d = left / (1.0 + 1.0 / ln_q).excess(v);
        if d <= self.c2 {
            return t;
        }
        let s = self.a * self.ln(d / self.c2) * (1.0 + unfinished / (r * workers));
        let w = self.ln(if self.b_above > 0.0 { self.b_above * v * ln_q } else { ln_q });
        (t + self.c1 * w + s * 0.5).excess((s * (t + s * 0.25)).sqrt()).smaller(t)
    }
}

/// A worker's last chunk.
#[derive(Clone, Copy, Default)]
struct Held {
    tasks: f64,
    /// The tasks a second that were expected of it.
    rate: f64,
    seconds: f64,
    /// When it was asked for, from the loop's start.
    asked_s: f64,
}

pub(crate) struct Bold {
    table: Table,
    least: f64,
    held: Vec<Held>,
    unfinished: f64,
    /// How many of those tasks are thought to have run by `now_s`.
    progress: f64,
    now_s: f64,
    total_rate: f64,
}

impl Bold {
    pub fn new(constants: Constants, least: f64, tasks: u32, workers: u32) -> Self {
        Self {
            table: constants.table(),
            least,
            held: vec![Held::default(); workers as usize],
            unfinished: tasks.into(),
            progress: 0.0,
            now_s: 0.0,
            total_rate: 0.0,
        }
    }
}

impl Rule<1, f64> for Bold {
    type Record = ();

    fn size(&mut self, [worker]: [usize; 1], left: f64) -> (f64, ()) {
        let Held { tasks, rate, seconds, asked_s } = self.held[worker];
        let asked_s = asked_s + seconds;
        let further = asked_s.excess(self.now_s) * self.total_rate;
        self.progress = (self.progress + further).excess(seconds * rate);
        self.now_s = self.now_s.larger(asked_s);
        self.unfinished -= tasks;

        let (workers, undone) = (self.held.len() as f64, self.unfinished.excess(self.progress));
        let size = self.table.size(left, workers, self.unfinished, undone);
        let tasks = size.floor().larger(self.least).smaller(left);
        let expected = tasks / (tasks * self.table.mean_s + self.table.request_s);
        self.total_rate = self.total_rate.excess(rate) + expected;
        self.held[worker] = Held { tasks, rate: expected, seconds: 0.0, asked_s };
        (tasks, ())
    }

    fn note(&mut self, [worker]: [usize; 1], (): (), report: &Report<f64>) {
        self.held[worker].seconds = report.seconds(true);
    }
}

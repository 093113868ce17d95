//! Charts as plain shapes and labels, which a page's template turns into SVG and escapes.

use std::fmt::Write;

use super::words::round_figure;

/// The width of a wide chart, and the edges of its plotting area.
const WIDTH: f64 = 900.0;
pub(super) const LEFT: f64 = 110.0;
pub(super) const RIGHT: f64 = WIDTH - 30.0;
/// The left edge of a small chart's plotting area, and of every legend.
const PLOT_LEFT: f64 = 62.0;

pub(super) struct Label {
    pub x: f64,
    pub y: f64,
    pub class: &'static str,
    pub text: String,
}

/// Shapes of one class share a path, and are painted in the order in which classes first appear.
pub(super) struct Chart {
    pub title: String,
    pub width: f64,
    pub height: f64,
    pub paths: Vec<(String, String)>,
    pub labels: Vec<Label>,
}

/// Maps values to positions.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub values: (f64, f64),
    pub positions: (f64, f64),
    pub log: bool,
}

impl Axis {
    /// An axis that holds the finite values with some room around them. It has no positions yet.
    pub fn around(values: impl IntoIterator<Item = f64>, log: bool) -> Self {
        let scaled = values.into_iter().map(|it| if log { it.ln() } else { it });
        let widen = |(low, high): (f64, f64), it: f64| (low.min(it), high.max(it));
        let ends = scaled.filter(|it| it.is_finite()).fold((f64::MAX, f64::MIN), widen);
        let (low, high) = if ends.0 <= ends.1 { ends } else { (0.0, 0.0) };
        let room = match high - low {
            span if span > 1e-9 * high.abs() => 0.06 * span,
            _ if high == 0.0 => 1.0,
            _ => 0.1 * high.abs(),
        };
        let values = [low - room, high + room].map(|it| if log { it.exp() } else { it });
        Self::exactly(values.into(), log)
    }

    pub fn exactly(values: (f64, f64), log: bool) -> Self {
        Self { values, positions: (0.0, 1.0), log }
    }

    pub fn at(&self, value: f64) -> f64 {
        let scale = |value: f64| if self.log { value.ln() } else { value };
        let (low, high) = (scale(self.values.0), scale(self.values.1));
        let share = ((scale(value) - low) / (high - low)).clamp(0.0, 1.0);
        self.positions.0 + share * (self.positions.1 - self.positions.0)
    }

    /// About `wanted` round values within the axis.
    pub fn ticks(&self, wanted: usize) -> Vec<f64> {
        let (low, high) = self.values;
        let round = |from: f64, to: f64, digits: &'static [f64]| {
            let powers = from.log10().floor() as i32..=to.log10().ceil() as i32;
            powers.flat_map(move |power| digits.iter().map(move |digit| digit * 10f64.powi(power)))
        };
        if self.log && high / low > 4.0 {
            let within = |digits| {
                round(low, high, digits).filter(|it| (low..=high).contains(it)).collect::<Vec<_>>()
            };
            // The densest of these sets of leading digits that gives few enough ticks.
            let sets = [&[1.0, 1.5, 2.0, 3.0, 5.0, 7.0][..], &[1.0, 2.0, 5.0], &[1.0, 3.0]];
            let ticks = sets.into_iter().map(within).find(|it| it.len() <= wanted + 2);
            let ticks = ticks.unwrap_or_else(|| within(&[1.0]));
            let step = ticks.len().div_ceil(wanted + 2).max(1);
            return ticks.into_iter().step_by(step).collect();
        }
        let least = (high - low) / wanted as f64;
        let step =
            round(least, least, &[1.0, 2.0, 5.0]).find(|&step| step >= least).unwrap_or(least);
        let ticks = (0..=wanted).map(|at| ((low / step).ceil() + at as f64) * step);
        ticks.filter(|&tick| tick <= high).collect()
    }
}

impl Chart {
    pub fn new(title: String, height: f64) -> Self {
        Self { title, width: WIDTH, height, paths: Vec::new(), labels: Vec::new() }
    }

    fn draw(&mut self, class: &str, commands: std::fmt::Arguments) {
        let at = self.paths.iter().position(|path| path.0 == class).unwrap_or_else(|| {
            self.paths.push((class.to_owned(), String::new()));
            self.paths.len() - 1
        });
        self.paths[at].1.write_fmt(commands).expect("a string takes any text");
    }

    pub fn rectangle(&mut self, class: &str, (left, right): (f64, f64), (top, bottom): (f64, f64)) {
        self.draw(class, format_args!("M{left:.1} {top:.1}H{right:.1}V{bottom:.1}H{left:.1}Z"));
    }

    pub fn line(&mut self, class: &str, from: (f64, f64), to: (f64, f64)) {
        self.draw(class, format_args!("M{:.1} {:.1}L{:.1} {:.1}", from.0, from.1, to.0, to.1));
    }

    /// A path through the points, which its class may stroke or fill.
    pub fn path(&mut self, class: &str, points: impl IntoIterator<Item = (f64, f64)>) {
        for (at, (x, y)) in points.into_iter().enumerate() {
            self.draw(class, format_args!("{}{x:.1} {y:.1}", if at == 0 { 'M' } else { 'L' }));
        }
    }

    pub fn label(&mut self, class: &'static str, (x, y): (f64, f64), text: impl Into<String>) {
        self.labels.push(Label { x, y, class, text: text.into() });
    }

    /// Vertical grid lines from `top` to `bottom`, named below.
    pub fn columns(
        &mut self,
        axis: &Axis,
        (top, bottom): (f64, f64),
        name: impl Fn(f64) -> String,
    ) {
        for tick in axis.ticks(8) {
            self.line("grid", (axis.at(tick), top), (axis.at(tick), bottom + 4.0));
            self.label("middle", (axis.at(tick), bottom + 17.0), name(tick));
        }
    }

    /// Horizontal grid lines at these values, named on the left.
    pub fn rows(&mut self, axis: &Axis, ticks: Vec<f64>, name: impl Fn(f64) -> String) {
        for tick in ticks {
            self.line("grid", (LEFT - 4.0, axis.at(tick)), (RIGHT, axis.at(tick)));
            self.label("end", (LEFT - 8.0, axis.at(tick) + 4.0), name(tick));
        }
    }

    /// Names the series in rows under the chart. Each is painted by its class.
    pub fn legend(&mut self, entries: impl IntoIterator<Item = (String, String)>) {
        let mut x = f64::INFINITY;
        for (class, name) in entries {
            let width = 34.0 + 7.0 * name.chars().count() as f64;
            if x + width > self.width {
                (x, self.height) = (PLOT_LEFT, self.height + 18.0);
            }
            let y = self.height - 9.0;
            self.line(&class, (x, y), (x + 12.0, y));
            self.label("", (x + 19.0, y + 4.0), name);
            x += width;
        }
    }
}

/// A small chart with two axes, drawn in the axes' own values. Two fit side by side.
pub(super) struct Plot {
    pub chart: Chart,
    pub x: Axis,
    pub y: Axis,
}

impl Plot {
    const SIZE: (f64, f64) = (440.0, 320.0);

    /// Each axis comes with its name.
    pub fn new(title: &str, x: (&str, Axis), y: (&str, Axis)) -> Self {
        Self::with_levels(title, x, y, None)
    }

    /// If there are `levels`, they name the whole numbers of x.
    pub fn with_levels(
        title: &str,
        x: (&str, Axis),
        y: (&str, Axis),
        levels: Option<&[String]>,
    ) -> Self {
        let (width, height) = Self::SIZE;
        let (left, right, top, bottom) = (PLOT_LEFT, width - 16.0, 24.0, height - 44.0);
        let mut chart = Chart { width, ..Chart::new(title.to_owned(), height) };
        chart.label("middle", ((left + right) / 2.0, height - 8.0), x.0);
        chart.label("", (left, top - 9.0), y.0);
        let (x, y) =
            (Axis { positions: (left, right), ..x.1 }, Axis { positions: (bottom, top), ..y.1 });
        let ticks: Vec<(f64, String)> = match levels {
            Some(levels) => {
                let step = levels.len().div_ceil(7);
                let room = 48 * step / levels.len();
                let name = |at: usize| (at as f64, levels[at].chars().take(room).collect());
                (0..levels.len()).step_by(step).map(name).collect()
            }
            None => x.ticks(7).into_iter().map(|tick| (tick, tick_name(tick))).collect(),
        };
        for (tick, name) in ticks {
            chart.line("grid", (x.at(tick), top), (x.at(tick), bottom + 4.0));
            chart.label("middle", (x.at(tick), bottom + 17.0), name);
        }
        for tick in y.ticks(7) {
            chart.line("grid", (left - 4.0, y.at(tick)), (right, y.at(tick)));
            chart.label("end", (left - 7.0, y.at(tick) + 4.0), tick_name(tick));
        }
        chart.rectangle("frame", (left, right), (top, bottom));
        Self { chart, x, y }
    }

    pub fn at(&self, (x, y): (f64, f64)) -> (f64, f64) {
        (self.x.at(x), self.y.at(y))
    }

    pub fn path(&mut self, class: &str, points: impl IntoIterator<Item = (f64, f64)>) {
        let points: Vec<_> = points.into_iter().map(|it| self.at(it)).collect();
        self.chart.path(class, points.into_iter().filter(|it| !(it.0 + it.1).is_nan()));
    }

    /// Points that would cover each other are drawn once, which bounds the size of the page.
    pub fn dots(&mut self, class: &str, points: impl IntoIterator<Item = (f64, f64)>) {
        let mut taken = std::collections::HashSet::new();
        for point in points {
            let at = self.at(point);
            if !(at.0 + at.1).is_nan() && taken.insert((at.0 as u32 / 2, at.1 as u32 / 2)) {
                self.chart.line(class, at, at);
            }
        }
    }
}

/// As a round figure, but 1e-6 and not 1.000e-6.
pub(super) fn tick_name(value: f64) -> String {
    let text = round_figure(value);
    match text.split_once('e') {
        Some((digits, power)) => {
            format!("{}e{power}", digits.trim_end_matches('0').trim_end_matches('.'))
        }
        None => text,
    }
}

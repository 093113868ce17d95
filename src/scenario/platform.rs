//! The workers, in one flat table that both engines read.

use bytemuck::{Pod, Zeroable};

use super::curve::{Curve, Moment};
use super::{Availability, limits};
use crate::error::{Result, refuse};
use crate::simd::Lanes;

/// Workers, each with a peak speed and an availability.
#[derive(Debug, Clone)]
pub struct Platform {
    speeds: Vec<f64>,
    top_speed: f64,
    mean_speed: f64,
    /// Each worker's rate at time 0. If any rate varies, a [`Place`] per worker and the knots follow.
    table: Vec<f64>,
    steps: Option<Steps>,
}

/// Every worker's availability is a cycle of `count` steps of one length. The workers' curves then
/// end the table, one after another.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Steps {
    pub step_s: f64,
    pub count: u32,
}

/// Where a worker's curve lies in the table. With no segments its rate is fixed.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Place {
    times_at: u32,
    pub flop_at: u32,
    pub segments: u32,
    lead: u32,
}

impl Platform {
    /// Fully available workers with these peak speeds, in flop per second.
    pub fn dedicated(speeds: Vec<f64>) -> Result<Self> {
        let mut platform = Self::with_speeds(speeds)?;
        platform.table.clone_from(&platform.speeds);
        Ok(platform)
    }

    /// Workers with a peak speed in flop per second, and an availability, each.
    pub fn new(workers: &[(f64, &Availability)]) -> Result<Self> {
        let mut platform = Self::with_speeds(workers.iter().map(|worker| worker.0).collect())?;
        platform.table = vec![0.0; 3 * workers.len()];
        // Workers that change at the same times share those knots.
        let (mut place, mut last_times) = (Place::default(), (&[][..], 0));
        let mut lengths_s = Vec::new();
        for (worker, &(speed, availability)) in workers.iter().enumerate() {
            // The cores of a host share one curve.
            let before = worker.checked_sub(1).map(|before| workers[before]);
            if !before.is_some_and(|it| it.0 == speed && std::ptr::eq(it.1, availability)) {
                place = Place::default();
                if availability.fixed().is_none() {
                    let Availability { times_s, values, lead } = availability;
                    let knots = platform.table.len() - 3 * workers.len();
                    limits::availability_values((knots / 2 + values.len()) as u64)?;
                    if *times_s != last_times.0 {
                        last_times = (times_s, platform.table.len());
                        platform.table.extend(times_s);
                        lengths_s = lengths(times_s);
                    }
                    place = platform.push_curve(worker, last_times.1, values, &lengths_s, *lead)?;
                }
            }
            platform.set(worker, availability.values[0], place);
        }
        if platform.table.len() == 3 * workers.len() {
            platform.table.truncate(workers.len());
        }
        platform.steps = platform.find_steps();
        Ok(platform)
    }

    /// Workers that each keep one availability, which `draw` fills in.
    pub(crate) fn fixed(speeds: Vec<f64>, draw: impl FnOnce(&mut [f64])) -> Result<Self> {
        let mut platform = Self::dedicated(speeds)?;
        draw(&mut platform.table);
        for (worker, (rate, speed)) in platform.table.iter_mut().zip(&platform.speeds).enumerate() {
            if limits::AVAILABILITY.check("an availability", *rate)? == 0.0 {
                return stuck(worker);
            }
            *rate *= speed;
        }
        Ok(platform)
    }

    /// Workers whose availability changes every `step_s`, in a cycle of `steps` values. `draw`
    /// fills in the cycles of a few workers at a time, with values within the limits.
    pub(crate) fn stepped(
        speeds: Vec<f64>,
        step_s: f64,
        steps: u32,
        mut draw: impl FnMut(&mut [f64]),
    ) -> Result<Self> {
        let mut platform = Self::with_speeds(speeds)?;
        let workers = platform.speeds.len();
        limits::availability_values(workers as u64 * u64::from(steps))?;
        platform.table.reserve_exact(3 * workers + (workers + 1) * (steps as usize + 1));
        platform.table.resize(3 * workers, 0.0);
        platform.table.extend((0..=steps).map(|step| f64::from(step) * step_s));
        let steps = steps as usize;
        let lengths_s = lengths(&platform.table[3 * workers..]);
        let together = (1024 / steps).clamp(1, workers);
        let mut values = vec![0.0; together * steps];
        for first in (0..workers).step_by(together) {
            let values = &mut values[..together.min(workers - first) * steps];
            draw(values);
            for (worker, values) in (first..).zip(values.chunks_exact(steps)) {
                let place = platform.push_curve(worker, 3 * workers, values, &lengths_s, 0)?;
                platform.set(worker, values[0], place);
            }
        }
        platform.steps = Some(Steps { step_s, count: steps as u32 });
        Ok(platform)
    }

    /// The same workers, each at a fixed rate above 0.
    #[cfg_attr(not(feature = "study"), expect(dead_code))]
    pub(crate) fn at_rates(&self, rates: Vec<f64>) -> Self {
        Self { speeds: self.speeds.clone(), table: rates, steps: None, ..*self }
    }

    fn with_speeds(speeds: Vec<f64>) -> Result<Self> {
        let workers = limits::workers(speeds.len() as u64)?;
        let (mut top_speed, mut sum) = (0.0, 0.0);
        for &speed in &speeds {
            top_speed = limits::SPEED.check("a worker's speed", speed)?.larger(top_speed);
            sum += speed;
        }
        let mean_speed = sum / f64::from(workers);
        Ok(Self { speeds, top_speed, mean_speed, table: Vec::new(), steps: None })
    }

    fn find_steps(&self) -> Option<Steps> {
        let (first, times_s) = (self.place(0), self.curve(0)?.times_s);
        let is_even = (0..).zip(times_s).all(|(step, &it)| it == f64::from(step) * times_s[1]);
        let is_in_line = |worker: usize| {
            let Place { times_at, flop_at, lead, .. } = self.place(worker);
            (times_at, lead) == (first.times_at, 0)
                && flop_at as usize == first.flop_at as usize + worker * times_s.len()
        };
        (is_even && (0..self.speeds.len()).all(is_in_line))
            .then_some(Steps { step_s: times_s[1], count: first.segments })
    }

    #[inline(always)]
    fn push_curve(
        &mut self,
        worker: usize,
        times_at: usize,
        values: &[f64],
        lengths_s: &[f64],
        lead: usize,
    ) -> Result<Place> {
        let (flop_at, speed, mut sum) = (self.table.len(), self.speeds[worker], 0.0);
        self.table.push(0.0);
        self.table.extend(values.iter().zip(lengths_s).map(move |(value, length_s)| {
            sum += speed * value * length_s;
            sum
        }));
        if self.table[flop_at + values.len()] <= self.table[flop_at + lead] {
            return stuck(worker);
        }
        Ok(Place {
            times_at: times_at as u32,
            flop_at: flop_at as u32,
            segments: values.len() as u32,
            lead: lead as u32,
        })
    }

    fn set(&mut self, worker: usize, first_value: f64, place: Place) {
        let workers = self.speeds.len();
        self.table[worker] = self.speeds[worker] * first_value;
        bytemuck::cast_slice_mut(&mut self.table[workers..3 * workers])[worker] = place;
    }

    /// The number of workers.
    pub fn workers(&self) -> u32 {
        self.speeds.len() as u32
    }

    /// Each worker's peak speed, in flop per second.
    pub fn speeds(&self) -> &[f64] {
        &self.speeds
    }

    pub(crate) fn top_speed(&self) -> f64 {
        self.top_speed
    }

    pub(crate) fn mean_speed(&self) -> f64 {
        self.mean_speed
    }

    /// Each worker's speed × availability at time 0.
    pub fn first_rates(&self) -> &[f64] {
        &self.table[..self.speeds.len()]
    }

    pub(crate) fn varies(&self) -> bool {
        self.table.len() > self.speeds.len()
    }

    /// If availability changes in equal steps: those, and the capacities at the ends of the steps,
    /// from time 0 on and worker after worker.
    pub(crate) fn steps(&self) -> Option<(Steps, &[f64])> {
        Some((self.steps?, &self.table[self.place(0).flop_at as usize..]))
    }

    pub(crate) fn table(&self) -> &[f64] {
        &self.table
    }

    #[inline]
    pub(crate) fn place(&self, worker: usize) -> Place {
        let words =
            self.table.get(self.speeds.len() + 2 * worker..).and_then(<[f64]>::first_chunk::<2>);
        words.map_or(Place::default(), |&words| bytemuck::cast(words))
    }

    /// `None` if the worker's rate is fixed.
    #[inline]
    pub(crate) fn curve(&self, worker: usize) -> Option<Curve<'_>> {
        self.curve_at(self.place(worker))
    }

    #[inline]
    pub(crate) fn curve_at(&self, place: Place) -> Option<Curve<'_>> {
        let knots = |at: u32| &self.table[at as usize..][..=place.segments as usize];
        (place.segments > 0).then(|| Curve {
            times_s: knots(place.times_at),
            flop: knots(place.flop_at),
            lead: place.lead as usize,
        })
    }

    /// When `worker` ends `work_flop` that it starts at `start_s`.
    #[inline]
    pub(crate) fn finish_s(&self, worker: usize, start_s: f64, work_flop: f64) -> f64 {
        match self.curve(worker) {
            None => start_s + work_flop / self.table[worker],
            Some(_) if work_flop == 0.0 => start_s,
            Some(curve) => curve.finish_s(start_s, work_flop),
        }
    }

    /// The flop that `worker` can do by `time_s`, and its rate then.
    #[cfg_attr(not(feature = "study"), expect(dead_code))]
    pub(crate) fn capacity(&self, worker: usize, time_s: f64) -> (f64, f64) {
        let rate = self.table[worker];
        self.curve(worker)
            .map_or((rate * time_s, rate), |curve| curve.capacity(curve.moment(time_s)))
    }

    /// Shows `visit` each worker's [`capacity`](Self::capacity), in order.
    #[inline(always)]
    pub(crate) fn capacities(&self, time_s: f64, mut visit: impl FnMut(f64, f64)) {
        // Neighbours with the same times share one search.
        let mut last = (std::ptr::null(), 0, Moment::default());
        self.each_curve(
            #[inline(always)]
            |rate, curve| {
                let Some(curve) = curve else { return visit(rate * time_s, rate) };
                if (last.0, last.1) != (curve.times_s.as_ptr(), curve.lead) {
                    last = (curve.times_s.as_ptr(), curve.lead, curve.moment(time_s));
                }
                let (flop, rate) = curve.capacity(last.2);
                visit(flop, rate);
            },
        );
    }

    /// Shows `visit` each worker's first rate and its curve, in order. The common kinds of platform
    /// have loops of their own, which look no place up.
    #[inline(always)]
    pub(crate) fn each_curve<'a>(&'a self, mut visit: impl FnMut(f64, Option<Curve<'a>>)) {
        let rates = self.first_rates();
        if !self.varies() {
            rates.iter().for_each(|&rate| visit(rate, None));
        } else if let Some((first, (_, flop))) = self.curve(0).zip(self.steps()) {
            for (&rate, flop) in rates.iter().zip(flop.chunks_exact(first.times_s.len())) {
                visit(rate, Some(Curve { flop, lead: 0, ..first }));
            }
        } else {
            rates.iter().enumerate().for_each(|(worker, &rate)| visit(rate, self.curve(worker)));
        }
    }

    /// The rate of `worker` in the long run.
    #[cfg_attr(not(feature = "study"), expect(dead_code))]
    pub(crate) fn mean_rate(&self, worker: usize) -> f64 {
        self.curve(worker).map_or(self.table[worker], |curve| curve.mean_rate())
    }
}

fn lengths(times_s: &[f64]) -> Vec<f64> {
    times_s.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

fn stuck<T>(worker: usize) -> Result<T> {
    refuse!("worker {worker} ends up at availability 0 for ever; keep it above 0, or leave it out")
}

//! The tasks of a loop, stored so that the work of any chunk is one subtraction.

use std::ops::Range;

use super::limits;
use crate::error::{Result, refuse};
use crate::simd::{InstructionSet, Lanes, Mask, NO_FRACTION, each, vectorized};

/// Independent tasks in a fixed order, each with a cost in flop.
#[derive(Debug, Clone)]
pub struct Workload {
    tasks: u32,
    /// The work of tasks `0..=i`. Empty when all costs are equal.
    running_flop: Vec<f64>,
    total_flop: f64,
    sd_flop: f64,
    max_flop: f64,
}

impl Workload {
    /// Tasks of one cost, which take no memory each.
    pub fn constant(tasks: u32, cost_flop: f64) -> Result<Self> {
        let tasks = limits::tasks(tasks.into())?;
        if limits::COST.check("the cost of a task", cost_flop)? == 0.0 {
            refuse!("all costs are zero, so there is nothing to schedule; one must be above 0");
        }
        Ok(Self {
            tasks,
            running_flop: Vec::new(),
            total_flop: f64::from(tasks) * cost_flop,
            sd_flop: 0.0,
            max_flop: cost_flop,
        })
    }

    /// One cost per task, in the loop's order.
    pub fn from_flop(mut costs: Vec<f64>) -> Result<Self> {
        let tasks = limits::tasks(costs.len() as u64)?;
        if costs.iter().all(|&cost| cost == costs[0]) {
            return Self::constant(tasks, costs[0]);
        }
        let (lane_sum, max_flop, are_whole) =
            vectorized!(InstructionSet::in_use(), zero => survey(zero, &costs));
        if !(are_whole && max_flop <= limits::COST.most)
            && let Some(task) = costs.iter().position(|&cost| !limits::COST.holds(cost))
        {
            limits::COST.check(&format!("the cost of task {task}"), costs[task])?;
        }
        // Whole numbers add up exactly, and so to the same bits in any order.
        let is_exact = are_whole && lane_sum < NO_FRACTION;
        let mean = if is_exact { lane_sum } else { costs.iter().sum() } / f64::from(tasks);
        let (mut total_flop, mut squares) = (0.0, 0.0);
        for cost in &mut costs {
            squares += (*cost - mean) * (*cost - mean);
            total_flop += *cost;
            *cost = total_flop;
        }
        let sd_flop = (squares / f64::from(tasks)).sqrt();
        Ok(Self { tasks, running_flop: costs, total_flop, sd_flop, max_flop })
    }

    /// The same tasks in the order of these ranges, which must hold each once.
    pub(crate) fn reordered(&self, ranges: &[Range<u32>]) -> Self {
        let (mut running_flop, mut sum_flop) = (Vec::with_capacity(self.running_flop.len()), 0.0);
        for range in ranges.iter().filter(|_| !self.running_flop.is_empty()) {
            let sums = (1..=range.end - range.start).map(|it| self.chunk_flop(range.start, it));
            running_flop.extend(sums.map(|flop| sum_flop + flop));
            sum_flop = running_flop[running_flop.len() - 1];
        }
        Self { running_flop, ..*self }
    }

    /// The same tasks, for which the rules are told this standard deviation.
    pub(crate) fn with_sd(self, sd_flop: f64) -> Self {
        Self { sd_flop, ..self }
    }

    /// The number of tasks.
    pub fn tasks(&self) -> u32 {
        self.tasks
    }

    /// The work of some tasks, in constant time. Tasks past the loop's end count for nothing.
    pub fn flop(&self, tasks: Range<u32>) -> f64 {
        let size = tasks.end.min(self.tasks).saturating_sub(tasks.start);
        if size == 0 { 0.0 } else { self.chunk_flop(tasks.start, size) }
    }

    /// The work of all tasks.
    pub fn total_flop(&self) -> f64 {
        self.total_flop
    }

    /// The mean cost of a task.
    pub fn mean_flop(&self) -> f64 {
        self.total_flop / f64::from(self.tasks)
    }

    /// The population standard deviation; exactly 0 for equal costs.
    pub fn sd_flop(&self) -> f64 {
        self.sd_flop
    }

    pub(crate) fn cv(&self) -> f64 {
        self.sd_flop / self.mean_flop()
    }

    /// The highest cost of a task.
    pub fn max_flop(&self) -> f64 {
        self.max_flop
    }

    /// The running sums as the shaders read them; empty when all costs are equal.
    pub(crate) fn table(&self) -> &[f64] {
        &self.running_flop
    }

    /// The cost of each task, if all are equal.
    pub(crate) fn equal_cost_flop(&self) -> Option<f64> {
        self.running_flop.is_empty().then_some(self.max_flop)
    }

    /// The work of the chunks between these numbers of tasks. Any empty chunks must come last.
    #[inline(always)]
    pub(crate) fn chunks_flop(&self, bounds: &[u32], work_flop: &mut [f64]) {
        let (sums, count) = (&self.running_flop[..], work_flop.len());
        let (first, last) = (bounds[0] as usize, bounds[count] as usize);
        if let Some(cost_flop) = self.equal_cost_flop() {
            for (work_flop, pair) in work_flop.iter_mut().zip(bounds.windows(2)) {
                *work_flop = f64::from((pair[1] - pair[0]) as i32) * cost_flop;
            }
        } else if first > 0 && last - first == count && bounds[count - 1] < bounds[count] {
            // Single tasks lie side by side.
            for (work_flop, pair) in work_flop.iter_mut().zip(sums[first - 1..last].windows(2)) {
                *work_flop = pair[1] - pair[0];
            }
        } else {
            let mut before = first.checked_sub(1).map_or(0.0, |task| sums[task]);
            for (work_flop, &bound) in work_flop.iter_mut().zip(&bounds[1..]) {
                let sum = sums[bound as usize - 1];
                (*work_flop, before) = (sum - before, sum);
            }
        }
    }

    /// The work of `size >= 1` tasks from `first` on.
    #[inline]
    pub(crate) fn chunk_flop(&self, first: u32, size: u32) -> f64 {
        if self.running_flop.is_empty() {
            return f64::from(size) * self.max_flop;
        }
        let before = first.checked_sub(1).map_or(0.0, |task| self.running_flop[task as usize]);
        self.running_flop[(first + size - 1) as usize] - before
    }
}

/// The costs' sum in an order of its own, the highest, and whether all are whole and not negative.
#[inline(always)]
fn survey<const N: usize, V: Lanes<N>>(zero: V, costs: &[f64]) -> (f64, f64, bool) {
    let (vectors, rest) = costs.as_chunks::<N>();
    let last = each(|lane| rest.get(lane).copied().unwrap_or(0.0));
    let (mut sum, mut highest, mut are_whole) = (zero, zero, zero.equals(zero));
    for &costs in vectors.iter().chain([&last]) {
        let costs = zero.load(costs);
        (sum, highest) = (sum + costs, highest.larger(costs));
        are_whole = are_whole & zero.at_most(costs) & costs.rounded_down().equals(costs);
    }
    let highest = highest.to_array().into_iter().fold(0.0, f64::larger);
    (sum.to_array().iter().sum(), highest, !(!are_whole).any())
}

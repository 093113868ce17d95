//! One timed call of a loop, put together from its threads' parts.

use serde::{Deserialize, Serialize};

use super::layout::{Schedule, part, piece};
use super::profile::{Profile, median};
use crate::study::timeline::SLICES;

/// A thread that has lacked its core for less than this was only interrupted.
const LEAST_DESCHEDULED_NS: f64 = 20_000.0;
/// A piece is compared with so many on each side.
const NEIGHBOURS: usize = 4;
/// The clock and the requests cannot be known so well that less than this share of a piece is work.
const LEAST_WORK: f64 = 0.1;
/// The most bins of a call, and the most threads in its timeline.
const MOST_BINS: u64 = 1 << 20;
const MOST_ROWS: usize = 40;

pub(super) struct Call {
    pub site: usize,
    pub iterations: u64,
    pub threads: u32,
    pub schedule: Schedule,
    /// The number of calls that it stands for.
    pub weight: f64,
    clock_ns: f64,
    /// By thread.
    parts: Vec<Vec<u64>>,
}

/// When some threads ran their chunks, in seconds from the call's start.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Timeline {
    pub threads: u32,
    pub rows: Vec<(u32, Vec<(f32, f32)>)>,
}

fn pieces(part: &[u64]) -> &[[u64; piece::WORDS]] {
    part[part::WORDS..].as_chunks().0
}

impl Call {
    pub fn of(mut parts: Vec<Vec<u64>>, clock_ns: u64) -> Option<Self> {
        parts.sort_by_key(|it| it[part::THREAD]);
        let first = parts.first()?;
        Some(Self {
            site: first[part::SITE] as usize,
            iterations: first[part::ITERATIONS],
            threads: parts.len() as u32,
            schedule: Schedule::from_word(first[part::SCHEDULE])?,
            weight: Some(f64::from_bits(first[part::WEIGHT]))
                .filter(|it| (1.0..1e15).contains(it))?,
            clock_ns: clock_ns as f64,
            parts,
        })
    }

    /// The clock is read at the end of each piece, and twice for a timed request.
    fn clock_ns(&self, piece: &[u64; piece::WORDS]) -> f64 {
        self.clock_ns * if piece[piece::REQUEST_NS] > 0 { 3.0 } else { 1.0 }
    }

    /// Each thread's time without the clock's, and the part of that for which it lacked a core.
    fn threads_s(&self) -> impl Iterator<Item = (f64, f64)> {
        self.parts.iter().map(|part| {
            let took_ns = part[part::END_NS].saturating_sub(part[part::START_NS]) as f64;
            let clock_ns: f64 = pieces(part).iter().map(|it| self.clock_ns(it)).sum();
            let own_ns = (took_ns - clock_ns).max(LEAST_WORK * took_ns);
            (1e-9 * own_ns, 1e-9 * own_ns.min(part[part::DESCHEDULED_NS] as f64))
        })
    }

    /// The time of the slowest thread.
    pub fn seconds(&self) -> f64 {
        self.threads_s().map(|it| it.0).fold(0.0, f64::max)
    }

    pub fn descheduled_s(&self) -> f64 {
        self.threads_s().map(|it| it.1).fold(0.0, f64::max)
    }

    /// By how much the slowest thread's work is more than the mean.
    pub fn imbalance_s(&self) -> f64 {
        let work_s = || self.threads_s().map(|it| it.0 - it.1);
        (work_s().fold(0.0, f64::max) - work_s().sum::<f64>() / f64::from(self.threads)).max(0.0)
    }

    /// What a thread took to get a chunk, if any asked while it was timed.
    pub fn request_s(&self) -> Option<f64> {
        let all_ns =
            self.parts.iter().flat_map(|it| pieces(it)).map(|it| it[piece::REQUEST_NS] as f64);
        median(all_ns.filter(|&it| it > 0.0)).map(|it| 1e-9 * (it - self.clock_ns).max(0.0))
    }

    /// The work alone: without the clock, the requests, and the time for which a thread lacked a core.
    pub fn profile(&self) -> Option<Profile> {
        let bin_width = self.parts[0][part::BIN_WIDTH].max(1);
        let count = Some(self.iterations.div_ceil(bin_width)).filter(|&it| it <= MOST_BINS)?;
        let (mut bins_ns, request_ns) =
            (vec![0; count as usize], 1e9 * self.request_s().unwrap_or(0.0));
        for part in &self.parts {
            let mut start_ns = part[part::START_NS];
            let work_ns = |piece: &[u64; piece::WORDS]| {
                let end_ns = piece[piece::END_NS];
                let took_ns =
                    end_ns.saturating_sub(std::mem::replace(&mut start_ns, end_ns)) as f64;
                let others_ns = self.clock_ns(piece) + request_ns * piece[piece::REQUESTS] as f64;
                (took_ns - others_ns).max(LEAST_WORK * took_ns)
            };
            let mut work_ns = Vec::from_iter(pieces(part).iter().map(work_ns));
            remove_descheduled(&mut work_ns, part[part::DESCHEDULED_NS] as f64);
            // A thread that came late may have cut the loop into other bins.
            let own_width = part[part::BIN_WIDTH];
            for (piece, work_ns) in pieces(part).iter().zip(work_ns) {
                let first = piece[piece::BIN].checked_mul(own_width)?;
                let end = self.iterations.min(first.checked_add(own_width)?);
                let bins = bins_ns
                    .get_mut((first / bin_width) as usize..end.div_ceil(bin_width) as usize)?;
                let each_ns = (work_ns / bins.len() as f64) as u64;
                bins.iter_mut().for_each(|it| *it += each_ns.max(1));
            }
        }
        let is_whole = count > 0 && !bins_ns.contains(&0);
        is_whole.then_some(Profile { iterations: self.iterations, bin_width, bins_ns })
    }

    /// Chunks that are too short to see are merged.
    pub fn timeline(&self) -> Timeline {
        let origin_ns = self.parts.iter().map(|it| it[part::START_NS]).min().unwrap_or(0);
        let at_s = |time_ns: u64| 1e-9 * time_ns.saturating_sub(origin_ns) as f32;
        let slice_s = self.seconds() as f32 / SLICES as f32;
        let row = |part: &Vec<u64>| {
            let ends = pieces(part)
                .iter()
                .filter(|it| it[piece::REQUESTS] > 0)
                .map(|it| it[piece::END_NS]);
            let (mut bars, mut start_s) = (Vec::new(), at_s(part[part::START_NS]));
            for end_s in ends.map(at_s) {
                if end_s - start_s > slice_s {
                    bars.push((std::mem::replace(&mut start_s, end_s), end_s));
                }
            }
            let end_s = at_s(part[part::END_NS]);
            bars.extend((end_s > start_s).then_some((start_s, end_s)));
            (part[part::THREAD] as u32, bars)
        };
        let shown = self.parts.iter().step_by(self.parts.len().div_ceil(MOST_ROWS));
        Timeline { threads: self.threads, rows: shown.map(row).collect() }
    }
}

/// The system says for how long a thread lacked its core, but not when. That time is taken from the
/// pieces that stand out among their neighbours: from one that fits, or else from the highest.
fn remove_descheduled(work_ns: &mut [f64], mut left_ns: f64) {
    if left_ns < LEAST_DESCHEDULED_NS {
        return;
    }
    let excess = |at: usize| {
        let around = at.saturating_sub(NEIGHBOURS)..work_ns.len().min(at + NEIGHBOURS + 1);
        let usual_ns = median(around.filter(|&it| it != at).map(|it| work_ns[it]));
        (at, work_ns[at] - usual_ns.unwrap_or(LEAST_WORK * work_ns[at]))
    };
    let mut outliers =
        Vec::from_iter((0..work_ns.len()).map(excess).filter(|it| it.1 > LEAST_DESCHEDULED_NS));
    outliers.sort_by(|a, b| b.1.total_cmp(&a.1));
    let fitting = outliers.iter().rposition(|it| it.1 > 0.8 * left_ns).unwrap_or(0);
    for &(at, excess_ns) in &outliers[fitting..] {
        work_ns[at] -= excess_ns.min(left_ns);
        left_ns -= excess_ns.min(left_ns);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::openmp::layout::Kind;

    #[test]
    fn the_clock_the_requests_and_a_descheduled_spell_are_removed() {
        let (clock_ns, request_ns, descheduled_ns) = (30, 200, 4_000_000);
        let mut costs_ns = vec![5000; 20];
        costs_ns[3] = 9_000_000;
        let mut words = vec![0; part::WORDS];
        (words[part::ITERATIONS], words[part::BIN_WIDTH]) = (200, 10);
        (words[part::WEIGHT], words[part::DESCHEDULED_NS]) = (1f64.to_bits(), descheduled_ns);
        words[part::SCHEDULE] = Schedule::new(Kind::Dynamic, 1).word();
        for (bin, cost_ns) in (0..).zip(&costs_ns) {
            words[part::END_NS] +=
                cost_ns + 3 * clock_ns + 10 * request_ns + u64::from(bin == 12) * descheduled_ns;
            words.extend([bin, words[part::END_NS], 10, request_ns + clock_ns]);
        }
        let found = Call::of(vec![words], clock_ns).unwrap().profile().unwrap().bins_ns;
        assert!(
            found.iter().zip(&costs_ns).all(|(found, &cost)| found.abs_diff(cost) <= 1),
            "{found:?}"
        );
    }
}

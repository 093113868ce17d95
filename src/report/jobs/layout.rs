//! A schedule reduced to a picture's resolution, however many jobs it has.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::jobs::Schedule;

/// The grid on which jobs are drawn. A job shows if it covers the middle of a cell.
pub(super) const COLUMNS: usize = 760;
const MOST_ROWS: u32 = 128;

/// Neighbouring processors that one job holds, in cells of the grid.
pub(super) struct Block {
    pub job: usize,
    pub columns: Range<usize>,
    pub rows: Range<usize>,
    /// Whether the job started before one that came earlier.
    pub passed_another: bool,
}

pub(super) struct Layout {
    pub span_s: f64,
    pub rows: usize,
    pub blocks: Vec<Block>,
    /// The mean share of busy processors in each column, and the mean number of waiting jobs.
    pub busy: Vec<f64>,
    pub waiting: Vec<f64>,
}

/// The free processors, as the start and the end of each stretch.
struct Free(BTreeMap<u32, u32>);

impl Free {
    fn take(&mut self, mut width: u32) -> Vec<Range<u32>> {
        let mut taken = Vec::new();
        while width > 0
            && let Some((start, end)) = self.0.pop_first()
        {
            let cut = end.min(start + width);
            if cut < end {
                self.0.insert(cut, end);
            }
            taken.push(start..cut);
            width -= cut - start;
        }
        taken
    }

    fn give_back(&mut self, stretch: Range<u32>) {
        let end = self.0.remove(&stretch.end).unwrap_or(stretch.end);
        let before = self.0.range(..stretch.start).next_back().filter(|it| *it.1 == stretch.start);
        self.0.insert(before.map_or(stretch.start, |it| *it.0), end);
    }
}

impl Layout {
    /// Each job gets the lowest free processors, which need not be neighbours.
    pub fn of(Schedule { jobs, starts_s, .. }: &Schedule, processors: u32) -> Self {
        let end_s = |job: usize| starts_s[job] + jobs[job].run_s;
        let origin_s = jobs[0].submit_s;
        let span_s = ((0..jobs.len()).map(end_s).fold(0.0, f64::max) - origin_s).max(1e-9);
        let column = |time_s: f64| (time_s - origin_s) / span_s * COLUMNS as f64;
        let rows = processors.min(MOST_ROWS);
        let row =
            |at: u32| (f64::from(at) * f64::from(rows) / f64::from(processors)).round() as usize;

        let mut in_order: Vec<(usize, bool)> = Vec::new();
        let mut latest_s = 0.0;
        for (job, &start_s) in starts_s.iter().enumerate() {
            in_order.push((job, start_s < latest_s));
            latest_s = start_s.max(latest_s);
        }
        in_order.sort_by(|a, b| starts_s[a.0].total_cmp(&starts_s[b.0]));

        let mut free = Free(BTreeMap::from([(0, processors)]));
        let mut held: BTreeMap<u64, Vec<Range<u32>>> = BTreeMap::new();
        let mut blocks = Vec::new();
        for (job, passed_another) in in_order {
            let (from, to) = (column(starts_s[job]), column(end_s(job)));
            let columns = from.round() as usize..to.round() as usize;
            // A job that does not show needs no place.
            if columns.is_empty() {
                continue;
            }
            while let Some(ended) =
                held.first_entry().filter(|it| *it.key() <= starts_s[job].to_bits())
            {
                ended.remove().into_iter().for_each(|stretch| free.give_back(stretch));
            }
            let taken = free.take(jobs[job].width);
            let shown =
                taken.iter().map(|it| row(it.start)..row(it.end)).filter(|it| !it.is_empty());
            blocks.extend(shown.map(|rows| Block {
                job,
                columns: columns.clone(),
                rows,
                passed_another,
            }));
            held.entry(end_s(job).to_bits()).or_default().extend(taken);
        }
        let share = |job: usize| f64::from(jobs[job].width) / f64::from(processors);
        let all = || 0..jobs.len();
        Self {
            span_s,
            rows: rows as usize,
            blocks,
            busy: means(all().map(|it| (column(starts_s[it])..column(end_s(it)), share(it)))),
            waiting: means(all().map(|it| (column(jobs[it].submit_s)..column(starts_s[it]), 1.0))),
        }
    }
}

/// The mean height in each column of a pile of spans, each with its own height.
fn means(spans: impl Iterator<Item = (Range<f64>, f64)>) -> Vec<f64> {
    let mut steps = vec![0.0; COLUMNS + 2];
    for (span, height) in spans {
        for (at, rise) in [(span.start, height), (span.end, -height)] {
            steps[at as usize] += rise * (1.0 - at.fract());
            steps[at as usize + 1] += rise * at.fract();
        }
    }
    let pile = |sum: &mut f64, step: &f64| {
        *sum += step;
        Some(sum.max(0.0))
    };
    steps[..COLUMNS].iter().scan(0.0, pile).collect()
}

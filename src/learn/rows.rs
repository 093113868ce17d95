//! Examples to learn from. They lie in a temporary file, so that there may be more than fit in memory.

use std::fs::File;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use crate::error::{Error, Result};
use crate::scenario::random::{Generator, Seed, shuffle};
use crate::selector::predictor::{PENALTY, SHARPNESS};

/// The file is read in blocks of at most so many rows, and so many rows are shuffled at a time.
const BLOCK: u64 = 256;
const WINDOW: usize = 1 << 15;

#[derive(Debug, Clone, Copy)]
struct Layout {
    features: usize,
    techniques: usize,
    /// Whether finishing is a target too.
    finishing: bool,
}

impl Layout {
    fn targets(self) -> usize {
        1 + self.techniques * (1 + usize::from(self.finishing))
    }

    fn width(self) -> usize {
        self.features + self.targets() + self.techniques
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub features: &'a [f32],
    /// What the outputs before the errors should be. For an unfinished run there is the mean of the
    /// others' targets. Networks ignore that, but a tree needs a value.
    pub targets: &'a [f32],
    /// Infinite for an unfinished run.
    pub taus: &'a [f32],
}

impl Row<'_> {
    pub fn has_finishing(&self) -> bool {
        self.targets.len() > 1 + self.taus.len()
    }

    /// For each target, 1 if it is known and 0 if a run did not finish.
    pub fn known(&self) -> impl Iterator<Item = f32> {
        let finished = self.taus.iter().map(|tau| tau.is_finite());
        let all = [finished.clone().any(|it| it)]
            .into_iter()
            .chain(finished)
            .chain(std::iter::repeat(true));
        all.take(self.targets.len()).map(f32::from)
    }

    /// Each technique's τ over the lowest, or the penalty if it does not finish while another does.
    pub fn ratios_to_best(&self) -> impl Iterator<Item = f32> {
        let best = self.taus.iter().copied().fold(f32::INFINITY, f32::min);
        let ratio = move |&tau: &f32| match (tau.is_finite(), best.is_finite()) {
            (true, _) => tau / best,
            (false, true) => PENALTY,
            (false, false) => 1.0,
        };
        self.taus.iter().map(ratio)
    }
}

pub(crate) struct Rows {
    layout: Layout,
    file: Mutex<BufWriter<File>>,
    pub len: u64,
    /// A hash of all the values.
    fingerprint: Seed,
}

fn failed(cause: std::io::Error) -> Error {
    let cause = format!("{cause}; point TMPDIR at a folder with room for the examples");
    Error::writing(&std::env::temp_dir(), cause)
}

impl Rows {
    pub fn new(features: usize, techniques: usize, finishing: bool) -> Result<Self> {
        let file = BufWriter::with_capacity(1 << 20, tempfile::tempfile().map_err(failed)?).into();
        Ok(Self {
            layout: Layout { features, techniques, finishing },
            file,
            len: 0,
            fingerprint: Seed(0),
        })
    }

    pub fn push(&mut self, features: &[f32], taus: &[f64]) -> Result<()> {
        let best = taus.iter().copied().fold(f64::INFINITY, f64::min);
        let squash = |log: f64| libm::log1p(f64::from(SHARPNESS) * log.max(0.0)) as f32;
        let mut row = features.to_vec();
        row.push(if best.is_finite() {
            squash(libm::log(best) - f64::from(features[0]))
        } else {
            0.0
        });
        let behind = Vec::from_iter(
            taus.iter().map(|tau| tau.is_finite().then(|| squash(libm::log(tau / best)))),
        );
        let known = behind.iter().flatten();
        let mean = known.clone().sum::<f32>() / known.count().max(1) as f32;
        row.extend(behind.iter().map(|it| it.unwrap_or(mean)));
        row.extend(
            behind.iter().filter(|_| self.layout.finishing).map(|it| f32::from(it.is_some())),
        );
        row.extend(taus.iter().map(|&tau| tau as f32));
        let bytes = bytemuck::cast_slice(&row);
        self.fingerprint = Seed(twox_hash::XxHash64::oneshot(self.fingerprint.0, bytes));
        self.len += 1;
        self.file.get_mut().unwrap_or_else(PoisonError::into_inner).write_all(bytes).map_err(failed)
    }

    /// The rows with these numbers, which must rise.
    pub fn subset(&self, numbers: impl Iterator<Item = u64>) -> Subset<'_> {
        let mut blocks = Vec::<Range<u64>>::new();
        for number in numbers {
            match blocks.last_mut() {
                Some(last) if last.end == number && number - last.start < BLOCK => last.end += 1,
                _ => blocks.push(number..number + 1),
            }
        }
        Subset { rows: self, blocks }
    }
}

/// Some of the rows, as ranges of their numbers.
pub(crate) struct Subset<'a> {
    rows: &'a Rows,
    blocks: Vec<Range<u64>>,
}

impl Subset<'_> {
    pub fn len(&self) -> usize {
        self.blocks.iter().map(|block| (block.end - block.start) as usize).sum()
    }

    pub fn numbers(&self) -> impl Iterator<Item = u64> {
        self.blocks.iter().cloned().flatten()
    }

    pub(super) fn fingerprint(&self) -> Seed {
        self.blocks.iter().fold(self.rows.fingerprint, |hash, it| hash.nth(it.start).nth(it.end))
    }

    /// The rows a window at a time: in order, or with a generator from blocks that it shuffles.
    pub fn windows(
        &self,
        generator: Option<&mut Generator>,
    ) -> impl Iterator<Item = Result<Matrix>> + use<'_> {
        let (mut blocks, layout) = (self.blocks.clone(), self.rows.layout);
        generator.into_iter().for_each(|generator| shuffle(generator, &mut blocks));
        let mut blocks = blocks.into_iter().peekable();
        let even = self.len().div_ceil(self.len().div_ceil(WINDOW).max(1));
        std::iter::from_fn(move || {
            blocks.peek()?;
            let mut values = Vec::with_capacity((even + BLOCK as usize) * layout.width());
            let mut file = self.rows.file.lock().unwrap_or_else(PoisonError::into_inner);
            while let Some(block) = blocks.next_if(|_| values.len() < even * layout.width()) {
                let filled = values.len();
                values.resize(filled + (block.end - block.start) as usize * layout.width(), 0.0);
                let bytes = bytemuck::cast_slice_mut(&mut values[filled..]);
                let start = SeekFrom::Start(4 * block.start * layout.width() as u64);
                let read = file.seek(start).and_then(|_| file.get_mut().read_exact(bytes));
                if let Err(cause) = read {
                    return Some(Err(failed(cause)));
                }
            }
            Some(Ok(Matrix { layout, values }))
        })
    }

    /// Visits each row in order, with its number.
    pub fn for_each(&self, mut visit: impl FnMut(u64, Row)) -> Result<()> {
        let mut numbers = self.numbers();
        for window in self.windows(None) {
            window?.rows().zip(numbers.by_ref()).for_each(|(row, number)| visit(number, row));
        }
        Ok(())
    }

    /// Those that are chosen by their place among these.
    pub fn only(&self, is_chosen: impl Fn(usize) -> bool) -> Subset<'_> {
        self.rows.subset(self.numbers().enumerate().filter(|it| is_chosen(it.0)).map(|it| it.1))
    }

    /// All the rows if there are at most `most`, and otherwise that many, evenly spaced.
    pub fn sample(&self, most: usize) -> Result<Matrix> {
        let (len, mut values) = (self.len(), Vec::new());
        let is_chosen = |at: usize| len <= most || at * most % len < most;
        for window in self.only(is_chosen).windows(None) {
            values.append(&mut window?.values);
        }
        Ok(Matrix { layout: self.rows.layout, values })
    }
}

/// Rows in memory.
pub(crate) struct Matrix {
    layout: Layout,
    values: Vec<f32>,
}

impl Matrix {
    pub fn len(&self) -> usize {
        self.values.len() / self.layout.width()
    }

    pub fn row(&self, at: usize) -> Row<'_> {
        let row = &self.values[at * self.layout.width()..][..self.layout.width()];
        let (features, rest) = row.split_at(self.layout.features);
        let (targets, taus) = rest.split_at(self.layout.targets());
        Row { features, targets, taus }
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        (0..self.len()).map(|at| self.row(at))
    }
}

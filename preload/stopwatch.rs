//! Times one thread's part of one call.
//!
//! The loop is cut into equal bins, and the clock is read only when the thread moves to another. A long
//! chunk reaches the program a bin at a time. So timing changes neither which thread runs an iteration,
//! nor their order.

use std::ops::Range;

use crate::bounds::Bounds;
use crate::layout::{part, piece};
use crate::process::Process;
use crate::site::{Sampling, Site};
use crate::system::{now_ns, thread_usage};

/// Work stealing can bring a thread back to a bin again and again. It is not timed past so many words.
const MOST_WORDS: usize = 1 << 16;

/// Iterations, as [distances](Bounds::distance).
pub type Chunk = Range<u64>;

pub struct Stopwatch {
    site: &'static Site,
    words: Vec<u64>,
    usage: (u64, u64),
    pub bounds: Bounds,
    bin: Chunk,
    /// What is left of the runtime's last chunk.
    rest: Chunk,
    /// In this bin. The first is timed.
    requests: u64,
    request_ns: u64,
    /// Whether there is no rest, and that request has been made.
    pub is_steady: bool,
}

impl Stopwatch {
    /// `head` is a part whose call, threads and schedule are filled in.
    #[cold]
    pub fn start(
        site: &'static Site,
        mut head: [u64; part::WORDS],
        bounds: Bounds,
        how: Sampling,
    ) -> Self {
        head[part::SITE] = site.channel.map_or(0, |it| it.1);
        head[part::ITERATIONS] = bounds.iterations;
        head[part::BIN_WIDTH] = bounds.iterations.div_ceil(1 << how.bins.ilog2()).max(1);
        head[part::WEIGHT] = how.weight.to_bits();
        let (mut words, usage) = (head.to_vec(), thread_usage());
        words.reserve(piece::WORDS * how.bins.min(bounds.iterations) as usize);
        words[part::START_NS] = now_ns();
        Self {
            site,
            words,
            usage,
            bounds,
            bin: 0..0,
            rest: 0..0,
            requests: 0,
            request_ns: 0,
            is_steady: false,
        }
    }

    /// Counts a request that was made while it [is steady](Self::is_steady), if the chunk lies in this bin.
    /// Any other goes through [`next`](Self::next).
    #[inline(always)]
    pub fn takes_whole(&mut self, first: u64, end: u64) -> bool {
        let [first, end] = [first, end].map(|it| self.bounds.distance(it));
        let is_within = self.bin.start <= first && end <= self.bin.end;
        self.requests += u64::from(is_within);
        is_within
    }

    /// The next iterations for the program. `request` asks the runtime for a chunk.
    pub fn next(&mut self, request: impl FnOnce() -> Option<Chunk>) -> Option<Chunk> {
        if !self.rest.is_empty() {
            return Some(self.cut(self.rest.clone()));
        }
        self.requests += 1;
        // The very first request also sets the loop up, and so is not typical.
        let asked_ns = (!self.is_steady && !self.bin.is_empty()).then(now_ns);
        let chunk = request()?;
        self.request_ns = asked_ns.map_or(self.request_ns, |it| now_ns() - it);
        Some(self.cut(chunk))
    }

    /// The part of a chunk that lies in its first bin.
    fn cut(&mut self, chunk: Chunk) -> Chunk {
        if self.bounds.is_near_limits || chunk.is_empty() {
            return chunk;
        }
        if !self.bin.contains(&chunk.start) {
            self.end_piece(now_ns());
            let width = self.words[part::BIN_WIDTH] * self.bounds.stride;
            let start = chunk.start - chunk.start % width;
            self.bin = start..start.saturating_add(width);
        }
        self.rest = chunk.end.min(self.bin.end)..chunk.end;
        self.is_steady = self.rest.is_empty() && self.requests > 0;
        chunk.start..self.rest.start
    }

    fn end_piece(&mut self, now_ns: u64) {
        let mut words = [0; piece::WORDS];
        words[piece::END_NS] = now_ns;
        words[piece::REQUESTS] = std::mem::take(&mut self.requests);
        words[piece::REQUEST_NS] = std::mem::take(&mut self.request_ns);
        match self.bin.start.checked_div(self.bin.end - self.bin.start) {
            Some(_) if self.words.len() >= MOST_WORDS => {}
            Some(bin) => {
                words[piece::BIN] = bin;
                self.words.extend(words);
            }
            None => self.words[part::START_NS] = now_ns,
        }
    }

    #[cold]
    pub fn stop(mut self) {
        let end_ns = now_ns();
        if !self.bin.is_empty() {
            self.end_piece(end_ns);
        }
        let ((on_core_ns, sleeps), mut words) = (thread_usage(), self.words);
        let took_ns = end_ns - words[part::START_NS];
        if words.len() >= MOST_WORDS {
            words.truncate(part::WORDS);
        }
        words[part::LENGTH] = words.len() as u64;
        words[part::END_NS] = end_ns;
        if sleeps == self.usage.1 {
            words[part::DESCHEDULED_NS] =
                took_ns.saturating_sub(on_core_ns.wrapping_sub(self.usage.0));
        }
        if words[part::THREAD] == 0 {
            let weight = f64::from_bits(words[part::WEIGHT]);
            self.site.note_timed(words[part::CALL], weight, words[part::ITERATIONS], took_ns);
        }
        // A child that was forked in the middle of the call has no part in it.
        let own = self.site.channel.filter(|it| Process::this().owns(it.0));
        own.inspect(|it| it.0.send(&words));
    }
}

//! One run's pending requests, in a loser tree. Twin of `shaders/requests.wgsl`.

use std::hint::select_unpredictable;

use super::queue::{Queue, Requester};

/// Times are 0 or more, so their bits sort as they do.
#[derive(Clone, Copy)]
struct Request {
    arrival: i64,
    worker: usize,
}

pub(super) struct Tree {
    first: Request,
    /// Node `n` has the children `2n` and `2n + 1`, and worker `w` is the leaf `losers.len() + w`.
    losers: Vec<Request>,
}

impl Tree {
    /// Every worker's first request arrives at `arrival_s`.
    pub fn new(workers: u32, arrival_s: f64) -> Self {
        let (workers, arrival) = (workers as usize, arrival_s.to_bits() as i64);
        let leaves = workers.next_power_of_two();
        // In a tie of all, each match is lost by the lowest worker of its right half.
        let loser = |node: usize| {
            let right = 2 * node + 1;
            let worker = (right << (leaves.ilog2().saturating_sub(right.ilog2()))) - leaves;
            Request { arrival: if worker < workers { arrival } else { i64::MAX }, worker }
        };
        Self { first: Request { arrival, worker: 0 }, losers: (0..leaves).map(loser).collect() }
    }

    /// Each worker's request arrives at a time of its own.
    pub fn of(arrivals_s: impl ExactSizeIterator<Item = f64>) -> Self {
        let leaves = arrivals_s.len().next_power_of_two();
        let arrivals = arrivals_s.map(|it| it.to_bits() as i64).chain(std::iter::repeat(i64::MAX));
        let request = |(worker, arrival)| Request { arrival, worker };
        let mut winners = Vec::from_iter((0..leaves).zip(arrivals).map(request));
        let mut losers = winners.clone();
        for matches in (0..leaves.ilog2()).rev().map(|level| 1 << level) {
            for at in 0..matches {
                let (left, right) = (winners[2 * at], winners[2 * at + 1]);
                let is_right = right.arrival < left.arrival;
                winners[at] = select_unpredictable(is_right, right, left);
                losers[matches + at] = select_unpredictable(is_right, left, right);
            }
        }
        Self { first: winners[0], losers }
    }
}

impl Queue<1, f64> for Tree {
    #[inline]
    fn first(&mut self, _active: bool) -> (f64, Requester<1, f64>) {
        (f64::from_bits(self.first.arrival as u64), Requester::new(0.0, [self.first.worker]))
    }

    #[inline]
    fn replace_first(&mut self, _first: Requester<1, f64>, arrival_s: f64, _active: bool) {
        let mut winner = Request { arrival: arrival_s.to_bits() as i64, ..self.first };
        let mut node = self.losers.len() + winner.worker;
        while node > 1 {
            // The rival comes from the other half, so the side alone settles a tie.
            let from_right = (node & 1) as i64;
            node /= 2;
            let rival = self.losers[node];
            let beaten = rival.arrival - from_right < winner.arrival;
            self.losers[node] = Request {
                arrival: select_unpredictable(beaten, winner.arrival, rival.arrival),
                worker: select_unpredictable(beaten, winner.worker, rival.worker),
            };
            winner.arrival = select_unpredictable(beaten, rival.arrival, winner.arrival);
            winner.worker = select_unpredictable(beaten, rival.worker, winner.worker);
        }
        self.first = winner;
    }
}

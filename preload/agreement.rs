//! How a team's threads come to run each loop under one schedule, though the pick may change at any time.
//!
//! The first thread to reach a loop decides for all. None ever waits for a slower one.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crate::layout::Schedule;

/// Stands for the program's own schedule. It is neither 0 nor a schedule's word.
const OWN: u64 = 0x80;

#[derive(Default)]
struct Decision {
    /// The number of the loop in its region, from 1.
    of_loop: AtomicU64,
    schedule: AtomicU64,
    unread: AtomicU64,
}

#[derive(Default)]
#[repr(C)]
pub struct Agreement {
    /// For the first loop, which most regions have alone; 0 until it is decided.
    first: AtomicU64,
    /// Twice the number of further loops that have been decided, plus 1 while a thread decides the next.
    decided: AtomicU64,
    decisions: [Decision; 8],
}

impl Agreement {
    /// Each thread asks once for each loop. The answer is `None` too if `nowait` has let one thread get so
    /// far ahead that there is no room for its decision.
    pub fn agree(
        &self,
        number: u64,
        threads: u64,
        choose: impl FnOnce() -> Option<Schedule>,
    ) -> Option<Schedule> {
        if number == 1 {
            let decide = || {
                let word = choose().map_or(OWN, Schedule::word);
                self.first.compare_exchange(0, word, Relaxed, Relaxed).err().unwrap_or(word)
            };
            return Schedule::from_word(
                Some(self.first.load(Relaxed)).filter(|&it| it != 0).unwrap_or_else(decide),
            );
        }
        let (decision, deciding) =
            (&self.decisions[number as usize % self.decisions.len()], 2 * number - 3);
        if self.decided.load(Relaxed) == deciding - 1
            && self.decided.compare_exchange(deciding - 1, deciding, AcqRel, Acquire).is_ok()
        {
            if let Some(schedule) = choose().filter(|_| decision.unread.load(Acquire) == 0) {
                decision.schedule.store(schedule.word(), Relaxed);
                decision.unread.store(threads, Relaxed);
                decision.of_loop.store(number, Relaxed);
            }
            self.decided.store(deciding + 1, Release);
        }
        for turn in (0..).take_while(|_| self.decided.load(Acquire) <= deciding) {
            if turn < 1000u64 { std::hint::spin_loop() } else { std::thread::yield_now() }
        }
        let word =
            (decision.of_loop.load(Relaxed) == number).then(|| decision.schedule.load(Relaxed))?;
        decision.unread.fetch_sub(1, Release);
        Schedule::from_word(word)
    }
}

//! STATIC and STATIC,k: blocks dealt round-robin before the loop starts.

use super::sizing::Loop;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Blocks {
    pub size: u32,
    /// So many of the first blocks have one task more.
    pub longer: u32,
}

pub(super) fn blocks(it: &Loop) -> Blocks {
    match it.given_least {
        Some(size) => Blocks { size, longer: 0 },
        None => Blocks { size: it.tasks / it.workers, longer: it.tasks % it.workers },
    }
}

pub(super) fn chunks(it: &Loop) -> u32 {
    it.given_least.map_or(it.tasks.min(it.workers), |size| it.tasks.div_ceil(size))
}

impl Blocks {
    #[inline]
    pub fn size_of(self, block: u32, left: u32) -> u32 {
        (self.size + u32::from(block < self.longer)).min(left)
    }

    /// The tasks in the blocks before this one, in a loop of so many `tasks`.
    pub fn tasks_before(self, block: u32, tasks: u32) -> u32 {
        self.size.saturating_mul(block).saturating_add(block.min(self.longer)).min(tasks)
    }
}

//! The sizes of a rule that ignores reports, listed once for all runs with the same plan, N and P.
//! Both engines read the list, so such a rule needs neither a shader nor vector code.

/// So many chunks in a row of one size, as `shaders/listed.wgsl` reads them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Repeat {
    pub size: u32,
    pub count: u32,
}

/// A loop's chunk sizes in hand-out order. Neighbouring repeats differ in size, so two rules that
/// cut the loop alike have equal lists.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Sizes {
    pub repeats: Vec<Repeat>,
    pub chunks: u32,
}

/// A count that lasts until the loop ends.
pub(super) const TO_THE_END: u32 = u32::MAX;

impl Sizes {
    /// `next` is given the tasks left. Its sizes are raised to `least`, and cut to those tasks.
    pub(super) fn list(least: u32, tasks: u32, mut next: impl FnMut(u32) -> Repeat) -> Self {
        let (mut sizes, mut left) = (Self::default(), tasks);
        while left > 0 {
            let Repeat { size, mut count } = next(left);
            let size = size.max(least);
            if u64::from(size) * u64::from(count) > u64::from(left) {
                count = left / size;
                sizes.push(size, count);
                sizes.push(left - size * count, 1);
                break;
            }
            sizes.push(size, count);
            left -= size * count;
        }
        sizes
    }

    /// The sizes of chunks that have been cut already.
    pub fn of(chunks: &[std::ops::Range<u32>]) -> Self {
        let mut sizes = Self::default();
        chunks.iter().for_each(|chunk| sizes.push(chunk.end - chunk.start, 1));
        sizes
    }

    fn push(&mut self, size: u32, count: u32) {
        match self.repeats.last_mut() {
            _ if size == 0 || count == 0 => return,
            Some(last) if last.size == size => last.count += count,
            _ => self.repeats.push(Repeat { size, count }),
        }
        self.chunks += count;
    }
}

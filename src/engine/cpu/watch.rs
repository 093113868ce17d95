//! Following a run chunk by chunk, for timelines and lists of sizes.

/// A chunk as it is handed out. If it is lost, its end is some time after its worker's failure.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Chunk {
    pub worker: usize,
    pub first_task: u32,
    pub tasks: u32,
    pub start_s: f64,
    pub end_s: f64,
}

impl Chunk {
    /// A copy has no tasks of its own, and its start includes the chunk overhead.
    pub fn is_copy(&self) -> bool {
        self.tasks == 0
    }
}

/// Sees each chunk in hand-out order, with the place of its run among those simulated together.
pub(crate) type Watch<'a> = Option<&'a mut dyn FnMut(usize, Chunk)>;

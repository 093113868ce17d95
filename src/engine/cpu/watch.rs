//! Following a run chunk by chunk, for timelines and lists of sizes.

/// A chunk as it is handed out.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Chunk {
    pub worker: usize,
    pub first_task: u32,
    pub tasks: u32,
    pub start_s: f64,
    pub end_s: f64,
}

/// Sees each chunk in hand-out order, with the place of its run among those simulated together.
pub(crate) type Watch<'a> = Option<&'a mut dyn FnMut(usize, Chunk)>;

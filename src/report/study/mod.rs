//! The results of a study as text, as a page and as a trace.

pub(super) mod figures;
mod page;
pub(crate) mod perfetto;
pub(crate) mod selection;
pub(crate) mod settings;
pub(crate) mod sizes;
mod standings;
pub(crate) mod verdict;

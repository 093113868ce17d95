//! Questions about one user's scenario, answered by simulating draws of it.

pub(crate) mod advice;
pub(crate) mod choice;
pub(crate) mod draws;
mod near_ties;
pub(crate) mod notices;
pub(crate) mod ranking;
mod search;
pub(crate) mod timeline;

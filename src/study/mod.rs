//! Questions about one loop on one machine: which technique is best, and which OpenMP schedule?
//!
//! A [`Study`] simulates draws of a [described](crate::files) scenario. It gives a [`Ranking`] of
//! techniques with [`Notice`]s about it, [`Advice`] for OpenMP, and the [`Timeline`] of one run. It
//! can also ask a [`Selector`](crate::Selector) for a [`Selection`], without simulating, or compare
//! numbers of workers as a [`Sizing`] asks.
//!
//! A run that loses a chunk for good is *unfinished*. Means are over the draws that finish, and come with
//! their share. If none does, they are infinite, which is `null` in JSON.
//!
//! T_par is the time that the loop takes. T_ideal is its work split evenly over workers of the highest
//! peak speed, and τ is T_par / T_ideal. T_bound is a time that no schedule can beat.
//!
//! ```
//! use loopcast::{Backend, Engine, files::Description, study::Study};
//!
//! // Equal tasks on equal workers need no dynamic schedule.
//! let even = Description::new().with("tasks", 6400)?.with("cost", "1us")?.with("workers", 8)?;
//! let (study, mut engine) = (Study::new(even.load()?, 1), Engine::new(Backend::Auto)?);
//! let ranking = study.rank(&mut engine, &())?;
//! let advice = study.advise(&mut engine, &ranking)?;
//! assert_eq!(advice.libgomp.unwrap().omp_schedule, "static");
//! # Ok::<(), loopcast::Error>(())
//! ```

pub(crate) mod advice;
mod draws;
mod means;
mod near_ties;
mod notices;
pub(crate) mod overheads;
pub(crate) mod pick;
mod priced;
pub(crate) mod ranking;
mod resilience;
mod search;
mod selection;
mod sizes;
mod sizing;
pub(crate) mod standing;
pub(crate) mod timeline;

pub use self::advice::{Advice, Change, Current, LongestFirst, Schedule};
pub use self::draws::{Nominal, Study};
pub use self::means::Means;
pub use self::notices::Notice;
pub use self::overheads::OverheadRange;
pub use self::ranking::{Limit, Ranking};
pub use self::selection::{Expectation, Selection};
pub use self::sizes::{Cheapest, Compromise, Size, Sizes, SizingAdvice};
pub use self::sizing::{Sizing, Weights};
pub use self::standing::{Standing, UnderFailures};
pub use self::timeline::{Row, Timeline};
pub use crate::technique::openmp::Runtime;

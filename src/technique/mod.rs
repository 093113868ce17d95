//! Scheduling techniques: their names, and the rules that pick chunk sizes.
//!
//! A technique is an entry of a [`Catalog`]. For a given scenario, it makes a [`Plan`]: a [`Family`] of
//! rules and that family's constants. Each family has a file here, and a shader of the same name that
//! takes the same steps in the same order. All rules that ignore reports are one family, [`listed`].

pub(crate) mod adaptive;
mod batch;
pub(crate) mod bold;
mod built_in;
mod catalog;
pub(crate) mod dealt;
mod define;
mod factoring;
mod formula;
mod guided;
pub(crate) mod lb4omp;
#[cfg(feature = "study")]
pub(crate) mod lb4omp_setup;
pub(crate) mod listed;
pub(crate) mod measured;
mod name;
#[cfg(feature = "study")]
pub(crate) mod openmp;
pub(crate) mod own;
pub(crate) mod parameter;
mod plan;
mod ramp;
mod random;
pub(crate) mod rule;
mod scheduler;
mod sizing;
pub(crate) mod sorted;
pub(crate) mod stealing;
pub(crate) mod weighted;

pub(crate) use self::built_in::Kind;
pub(crate) use self::catalog::AUTO4OMP;
pub use self::catalog::Catalog;
#[cfg(feature = "dataset")]
pub(crate) use self::catalog::check_names;
#[cfg(feature = "study")]
pub(crate) use self::define::formulas;
pub(crate) use self::define::with_formulas;
pub use self::name::Technique;
#[cfg(feature = "study")]
pub(crate) use self::name::or_portfolio;
pub(crate) use self::plan::{Constants, Family, Plan};
pub use self::scheduler::Scheduler;

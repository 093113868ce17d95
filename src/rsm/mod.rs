//! Response surfaces: which runs to make, and what their results say.
//!
//! A [`Design`] chooses settings of some factors, each described by a [`FactorSpec`]. The runs and
//! their results are [`Data`]. A [`Fit`] models them with a polynomial, and on request a small network.
//! It predicts, finds the best settings and exports ONNX. A [`Study`] does all that for the job simulator.
//!
//! A *point* has a value for each factor, in order. A categorical factor's value is its level's index.
//!
//! ```
//! use loopcast::rsm::{Data, Design, Fit, FitOptions, Goal, Method, Terms};
//!
//! let factors = ["heat=10..30".parse()?, "stir=0..4".parse()?];
//! let method = Method::Factorial { levels: 3, centre: 0 };
//! let points = Design::new(&factors, &Terms::default(), method, 1, &())?.points();
//! let losses = points.iter().map(|x| (x[0] - 17.0).powi(2) + (x[1] - 3.0).powi(2)).collect();
//!
//! let fit = Fit::new(Data::new("loss", &factors, points, losses)?, &FitOptions::default(), &())?;
//! let best = fit.optimum(Goal::Min, &[], 1)?;
//! assert!((best[0] - 17.0).abs() < 1e-3 && (best[1] - 3.0).abs() < 1e-3);
//! # Ok::<(), loopcast::Error>(())
//! ```

mod actual;
pub(crate) mod analysis;
mod box_cox;
pub(crate) mod choice;
pub(crate) mod compare;
pub(crate) mod data;
pub(crate) mod design;
pub(crate) mod factor;
mod fit;
mod golden_section;
mod least_squares;
mod model;
pub(crate) mod neural;
pub(crate) mod optimum;
mod options;
mod predict;
mod published;
mod read;
mod study;
mod surface;

pub use self::analysis::Summary;
pub use self::box_cox::BoxCox;
pub use self::data::Data;
pub use self::design::{Alpha, Design, Method};
pub use self::factor::FactorSpec;
pub use self::fit::Fit;
pub use self::model::{Order, Terms};
pub use self::optimum::Goal;
pub use self::options::{FitOptions, Transform};
pub use self::predict::Prediction;
pub use self::read::Columns;
pub use self::study::{PolicyFit, Study, StudyResults};

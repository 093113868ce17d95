//! The columns that only some datasets have.

use serde::{Deserialize, Serialize};

use crate::error::{Result, quoted, refuse};
use crate::files::settings::Settings;
use crate::scenario::numbers;
use crate::study::Nominal;
use crate::study::ranking::TOLERANCE;

/// The default is what the first release wrote.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Extras {
    /// Whether there are columns for the drawn parameters. A folder keeps the columns that it began with.
    pub drawn: bool,
    pub flexibility: Option<Flexibility>,
    pub finish_spread: bool,
    /// Whether there are columns for failures, for energy, and for the cost at a price.
    #[serde(default)]
    pub failures: bool,
    #[serde(default)]
    pub energy: bool,
    #[serde(default)]
    pub price: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Flexibility {
    pub nominal: Nominal,
    pub tolerance: f64,
}

impl Extras {
    /// Takes a sweep's keys `measures`, `nominal` and `tolerance`.
    pub(super) fn parse(settings: &mut Settings) -> Result<Self> {
        let measures =
            settings.list("measures", |name| match name.to_lowercase().replace('-', "_") {
                known if ["flexibility", "finish_spread"].contains(&known.as_str()) => Ok(known),
                _ => refuse!("{} is not a measure; use flexibility or finish_spread", quoted(name)),
            })?;
        let has = |name: &str| measures.iter().any(|it| it == name);
        let applies = || match has("flexibility") {
            true => Ok(()),
            false => refuse!("it applies to the flexibility; add measures = [\"flexibility\"]"),
        };
        let nominal = settings.single("nominal", |text| applies().and_then(|()| text.parse()))?;
        let tolerance = settings
            .single("tolerance", |text| applies().and_then(|()| numbers::tolerance(text)))?;
        let (nominal, tolerance) =
            (nominal.unwrap_or(Nominal::Full), tolerance.unwrap_or(TOLERANCE));
        let flexibility = has("flexibility").then_some(Flexibility { nominal, tolerance });
        Ok(Self {
            drawn: true,
            flexibility,
            finish_spread: has("finish_spread"),
            ..Self::default()
        })
    }

    /// A folder that began without a platform's state profiles and wattages goes on without them.
    pub(super) fn keep_to(&mut self, stored: Self) {
        self.drawn = stored.drawn;
        self.failures &= stored.failures;
        self.energy &= stored.energy;
    }

    pub(super) fn has_measures_of(self, other: Self) -> bool {
        Self { drawn: other.drawn, ..self } == other
    }
}

impl Flexibility {
    /// They depend on all the techniques of a scenario, so they change when some are added.
    pub(super) const COLUMNS: [&str; 3] =
        ["t_fastest", "flexibility_radius", "modified_flexibility"];

    /// Those columns, from each row's T_par and nominal T_par. A scenario has so many `rows`.
    pub(super) fn columns(self, t_par: &[f64], nominal_s: &[f64], rows: usize) -> [Vec<f64>; 3] {
        let fastest = |own: &[f64]| own.iter().copied().fold(f64::MAX, f64::min);
        let t_fastest = Vec::from_iter(
            nominal_s.chunks(rows).flat_map(|it| std::iter::repeat_n(fastest(it), rows)),
        );
        let both = || t_par.iter().zip(&t_fastest);
        let radius = both().map(|(t_par, fastest_s)| t_par - fastest_s).collect();
        let spare = both().map(|(t_par, fastest_s)| self.tolerance * fastest_s - t_par).collect();
        [t_fastest, radius, spare]
    }
}

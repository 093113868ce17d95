//! The keys that name techniques: `define`, `overhead_of` and `chunk_overhead_of`.

use toml::Value;

use super::settings::{Setting, Settings, scalar};
use crate::error::{Result, quoted, refuse};
use crate::scenario::overrides::TimesByName;
use crate::scenario::{limits, units};
use crate::technique::openmp::Runtime;
use crate::technique::{Catalog, Technique};

pub(super) fn time(text: &str) -> Result<f64> {
    limits::TIME.check("the time", units::seconds(text)?)
}

/// Reads `NAME=TIME;NAME=TIME`, where a name is a technique's or an OpenMP runtime's.
pub(super) fn times_by_name(text: &str, catalog: &Catalog) -> Result<TimesByName> {
    let mut times = TimesByName::new();
    for pair in text.split(';').map(str::trim).filter(|it| !it.is_empty()) {
        let is_one_name = |it: &(&str, &str)| it.0.contains(':') || !it.0.contains('=');
        let Some((name, time_text)) = pair.rsplit_once('=').filter(is_one_name) else {
            refuse!(
                "{} is not NAME=TIME, as in AF=1us or libomp=265ns; put ; between several",
                quoted(pair)
            );
        };
        let runtime =
            Runtime::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(name.trim()));
        let names = match runtime {
            Some(runtime) => vec![runtime.name().to_owned()],
            None => catalog.all_named(&[name])?.iter().map(ToString::to_string).collect(),
        };
        let time_s = time(time_text).map_err(|error| error.at(name.trim()))?;
        for name in names {
            if times.iter().any(|it| it.0 == name) {
                refuse!("{name} is given twice; keep one");
            }
            times.push((name, time_s));
        }
    }
    Ok(times)
}

/// Reads definitions such as `THIRDS=ceil(R/(3*P))`, each of another name.
pub(crate) fn definitions(texts: &[String]) -> Result<Vec<Technique>> {
    let mut formulas: Vec<Technique> = Vec::new();
    for text in texts {
        let formula = Technique::from_definition(text)?;
        if formulas.iter().any(|it| it.name().eq_ignore_ascii_case(formula.name())) {
            refuse!("{} is defined twice; keep one", formula.name());
        }
        formulas.push(formula);
        Catalog::with_formulas(&formulas)?;
    }
    Ok(formulas)
}

/// Takes the key `define`, a table of formulas by name.
pub(crate) fn formulas(settings: &mut Settings) -> Result<Vec<Technique>> {
    let Some(Setting { value, place }) = settings.take("define") else { return Ok(Vec::new()) };
    let Value::Table(table) = value else {
        return place.refuse("it must be a table, as in define = { THIRDS = \"ceil(R/(3*P))\" }");
    };
    let texts = table.iter().map(|(name, formula)| Ok(format!("{name}={}", scalar(formula)?)));
    let formulas = texts.collect::<Result<Vec<_>>>().and_then(|texts| definitions(&texts));
    formulas.map_err(|error| place.locate(error))
}

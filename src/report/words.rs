//! Numbers as people read them.

/// Four significant digits, or a dash for NaN.
pub(crate) fn figure(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size if size.is_nan() => "-".to_owned(),
        size if !(1e-3..1e7).contains(&size) => format!("{value:.3e}"),
        size => {
            format!("{value:.*}", (3 - (size * 1.00005).log10().floor() as i32).max(0) as usize)
        }
    }
}

/// A figure without the zeros that end its fraction.
pub(crate) fn round_figure(value: f64) -> String {
    match figure(value) {
        text if text.contains('.') && !text.contains('e') => {
            text.trim_end_matches('0').trim_end_matches('.').to_owned()
        }
        text => text,
    }
}

/// A time in a unit that flags accept too.
fn with_unit(seconds: f64, number: fn(f64) -> String) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")];
    let (scale, unit) =
        units.into_iter().find(|unit| seconds.abs() >= unit.0 * 0.99995).unwrap_or(units[0]);
    format!("{} {unit}", number(seconds / scale))
}

pub(crate) fn time(seconds: f64) -> String {
    with_unit(seconds, figure)
}

pub(crate) fn round_time(seconds: f64) -> String {
    with_unit(seconds, round_figure)
}

pub(crate) fn percent(share: f64) -> String {
    if share.is_nan() { "-".to_owned() } else { format!("{:.1}%", 100.0 * share) }
}

/// A count with its digits in groups.
pub(crate) fn count(value: u64) -> String {
    match value {
        0..1000 => value.to_string(),
        _ => format!("{},{:03}", count(value / 1000), value % 1000),
    }
}

/// Three digits and a metric prefix, as in 12.5M.
pub(crate) fn scaled(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    let prefixes = [(1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (scale, prefix) = prefixes.into_iter().find(|it| rounded >= it.0).unwrap_or((1.0, ""));
    round_figure(rounded / scale) + prefix
}

/// How long a job takes, roughly.
pub(crate) fn duration(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.1} minutes", seconds / 60.0),
        _ => format!("{:.1} hours", seconds / 3600.0),
    }
}

pub(crate) fn bytes(value: u64) -> String {
    let scaled = scaled(value as f64);
    let number = scaled.trim_end_matches(char::is_alphabetic);
    format!("{number} {}B", &scaled[number.len()..])
}

/// A measure of runs, which is infinite if they do not finish.
pub(crate) fn or_unfinished(value: f64, words: impl FnOnce(f64) -> String) -> String {
    if value.is_finite() { words(value) } else { "unfinished".to_owned() }
}

pub(crate) fn energy(joules: f64) -> String {
    let units = [(1e6, "MJ"), (1e3, "kJ"), (1.0, "J"), (1e-3, "mJ")];
    let (scale, unit) = units.into_iter().find(|unit| joules >= unit.0).unwrap_or(units[2]);
    format!("{} {unit}", figure(joules / scale))
}

/// A share of the draws in whole per cent. Only none and all of them round to 0% and 100%.
pub(crate) fn chance(share: f64) -> String {
    let rounded = (100.0 * share).round();
    format!("{}%", if share > 0.0 && share < 1.0 { rounded.clamp(1.0, 99.0) } else { rounded })
}

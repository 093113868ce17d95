//! Quantities with units, spelt as SimGrid spells them.

use super::numbers::{number, quantity, split};
use crate::error::{Result, quoted, refuse};

const PREFIXES: [&str; 9] = ["", "k", "M", "G", "T", "P", "E", "Z", "Y"];
const BINARY_PREFIXES: [&str; 9] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "Zi", "Yi"];
const LONG_PREFIXES: [&str; 9] =
    ["", "kilo", "mega", "giga", "tera", "peta", "exa", "zeta", "yotta"];

/// What a cost is measured in.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum CostUnit {
    Flop,
    /// Time on a fully available worker of the highest peak speed, in units of 10^exponent seconds.
    Time {
        exponent: i32,
    },
}

impl CostUnit {
    pub const SECONDS: Self = Self::Time { exponent: 0 };

    pub fn parse(text: &str) -> Result<Self> {
        match Self::named(text) {
            Some(unit) => Ok(unit),
            None => refuse!("{} is not a unit of cost; use flop, s, ms, us or ns", quoted(text)),
        }
    }

    pub fn named(text: &str) -> Option<Self> {
        let exponent = match text.to_lowercase().as_str() {
            "flop" | "flops" => return Some(Self::Flop),
            "s" | "sec" | "secs" | "second" | "seconds" => 0,
            "ms" | "msec" | "millis" | "milliseconds" => -3,
            "us" | "µs" | "μs" | "usec" | "micros" | "microseconds" => -6,
            "ns" | "nsec" | "nanos" | "nanoseconds" => -9,
            _ => return None,
        };
        Some(Self::Time { exponent })
    }

    /// The flop in one of these.
    pub fn flop(self, top_speed: f64) -> f64 {
        match self {
            Self::Flop => 1.0,
            Self::Time { exponent } => shifted(top_speed, exponent),
        }
    }
}

/// `value × 10^exponent`. Dividing by an exact power makes `100ns` the same number as `1e-7`.
pub(crate) fn shifted(value: f64, exponent: i32) -> f64 {
    let power = (0..exponent.abs()).fold(1.0, |power, _| power * 10.0);
    if exponent < 0 { value / power } else { value * power }
}

fn power(prefixes: &[&str; 9], unit: &str, bases: &[&str]) -> Option<i32> {
    let prefix = bases.iter().find_map(|base| unit.strip_suffix(base))?;
    prefixes.iter().position(|&known| known == prefix).map(|at| at as i32)
}

fn as_seconds(number: f64, unit: &str) -> Option<f64> {
    Some(match unit {
        "ps" => shifted(number, -12),
        "ns" => shifted(number, -9),
        "us" | "µs" | "μs" => shifted(number, -6),
        "ms" => shifted(number, -3),
        "" | "s" => number,
        "m" | "min" | "mins" | "minute" | "minutes" => number * 60.0,
        "h" | "hr" | "hrs" | "hour" | "hours" => number * 3600.0,
        "d" | "day" | "days" => number * 86_400.0,
        "w" => number * 604_800.0,
        // "Ms" is no millisecond.
        _ if unit.len() < 3 => return None,
        _ => match CostUnit::named(unit)? {
            CostUnit::Time { exponent } => shifted(number, exponent),
            CostUnit::Flop => return None,
        },
    })
}

/// Seconds from M:S, H:M:S, D-H:M or D-H:M:S, as Slurm and `time` write them.
fn clock(text: &str, number: &dyn Fn(&str) -> Option<f64>) -> Option<f64> {
    let (days, clock) = text.split_once('-').map_or((None, text), |it| (Some(it.0), it.1));
    let units_s: &[f64] = match (days, clock.split(':').count()) {
        (None, 2) => &[60.0, 1.0],
        (_, 2 | 3) => &[3600.0, 60.0, 1.0],
        _ => return None,
    };
    let parts = days.map(|days| (days, &86_400.0)).into_iter().chain(clock.split(':').zip(units_s));
    let part_s = |(part, &unit_s): (&str, &f64)| match part.parse::<u32>() {
        Ok(whole) => Some(f64::from(whole) * unit_s),
        Err(_) => number(part).filter(|part_s| unit_s == 1.0 && (0.0..60.0).contains(part_s)),
    };
    parts.map(part_s).sum()
}

/// Seconds from a time that states its units: `250ms`, `1m 2s`, `0:02:15`, `2 days 03:00:00` or
/// `PT1M2S`. `number` reads the numbers in it.
pub(crate) fn duration(text: &str, number: &dyn Fn(&str) -> Option<f64>) -> Option<f64> {
    if let Some(rest) = text.strip_prefix("PT") {
        return duration(&rest.to_lowercase(), number);
    }
    let (mut rest, mut total_s, mut last_unit_s) = (text.trim(), 0.0, f64::INFINITY);
    while rest.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        let is_exponent = |at: usize| {
            rest[at..]
                .strip_prefix(['e', 'E'])
                .is_some_and(|it| !it.starts_with(char::is_alphabetic))
        };
        let Some((at, _)) =
            rest.char_indices().find(|it| it.1.is_alphabetic() && !is_exponent(it.0))
        else {
            return Some(total_s + clock(rest, number)?);
        };
        let after = rest[at..].trim_start_matches(char::is_alphabetic);
        let unit = &rest[at..rest.len() - after.len()];
        // Units that do not fall, as in "1s 2s", are of separate values.
        last_unit_s = as_seconds(1.0, unit).filter(|&unit_s| unit_s < last_unit_s)?;
        total_s += as_seconds(number(rest[..at].trim_end())?, unit)?;
        rest = after.strip_prefix(", ").unwrap_or(after).trim_start();
    }
    (rest.is_empty() && last_unit_s.is_finite() && total_s.is_finite()).then_some(total_s)
}

pub(crate) fn as_flop(number: f64, unit: &str) -> Option<f64> {
    let thousands = power(&PREFIXES, unit, &["f", "flop"])
        .or_else(|| power(&LONG_PREFIXES, unit, &["flops"]))
        .or(unit.is_empty().then_some(0))?;
    Some(shifted(number, 3 * thousands))
}

fn as_bytes_per_second(number: f64, unit: &str) -> Option<f64> {
    [(&["Bps", "B/s"], number), (&["bps", "bit/s"], number / 8.0)]
        .into_iter()
        .find_map(|(bases, bytes)| {
            let decimal = power(&PREFIXES, unit, bases).map(|it| shifted(bytes, 3 * it));
            decimal.or(power(&BINARY_PREFIXES, unit, bases).map(|it| libm::ldexp(bytes, 10 * it)))
        })
        .or(unit.is_empty().then_some(number))
}

pub(crate) fn seconds(text: &str) -> Result<f64> {
    let wanted = "a time, such as 0.5, 16.6us, 1m30s or 0:02:15 (ns, us, ms, s, min, h)";
    quantity(text, wanted, as_seconds)
        .or_else(|error| duration(text, &|part| number(part).ok()).ok_or(error))
}

pub(crate) fn flop_per_second(text: &str) -> Result<f64> {
    quantity(text, "a speed, such as 1e9, 500Mf or 2.5Gf", |number, unit| {
        as_flop(number, unit.strip_suffix("/s").unwrap_or(unit))
    })
}

pub(crate) fn watts(text: &str) -> Result<f64> {
    quantity(text, "a power, such as 10W, 500mW or 1.2kW", |number, unit| match unit {
        "mW" => Some(shifted(number, -3)),
        "" | "W" | "w" => Some(number),
        "kW" | "kw" => Some(shifted(number, 3)),
        _ => None,
    })
}

pub(crate) fn bytes_per_second(text: &str) -> Result<f64> {
    if ["inf", "unlimited"].contains(&text.trim()) {
        return Ok(f64::INFINITY);
    }
    let wanted = "a bandwidth, such as 1.25e9, 10Gbps (bits) or 1GBps (bytes)";
    match quantity(text, wanted, as_bytes_per_second)? {
        0.0 => refuse!("no message arrives at a bandwidth of 0; give more, or \"unlimited\""),
        bandwidth => Ok(bandwidth),
    }
}

/// A cost in flop or in seconds, with no unit if the number is bare.
pub(crate) fn cost(text: &str) -> Result<(f64, Option<CostUnit>)> {
    let unit = match split(text) {
        Some((_, "")) | None => None,
        Some((_, unit)) if as_seconds(1.0, unit).is_some() => Some(CostUnit::SECONDS),
        Some(_) => Some(CostUnit::Flop),
    };
    let convert = |number, unit: &str| as_seconds(number, unit).or(as_flop(number, unit));
    Ok((quantity(text, "a cost, such as 1ms, 2e8 or 200Mf", convert)?, unit))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::numbers::count;

    #[test]
    fn units_scale_as_simgrid_defines_them() {
        assert_eq!(seconds("100ns"), Ok(1e-7));
        assert_eq!(seconds("2m"), Ok(120.0));
        assert_eq!(seconds("2e-1"), Ok(0.2));
        assert_eq!(flop_per_second("2.5Gf"), Ok(2.5e9));
        assert_eq!(flop_per_second("3megaflops"), Ok(3e6));
        assert_eq!(flop_per_second("1Ef"), Ok(1e18));
        assert_eq!(bytes_per_second("10Gbps"), Ok(1.25e9));
        assert_eq!(bytes_per_second("2KiBps"), Ok(2048.0));
        assert_eq!(cost("2ms"), Ok((0.002, Some(CostUnit::SECONDS))));
        assert_eq!(cost("2Mf"), Ok((2e6, Some(CostUnit::Flop))));
        assert_eq!(cost("2e8"), Ok((2e8, None)));
        assert_eq!(count("2^20"), Ok(1 << 20));
        assert_eq!(count("18446744073709551615"), Ok(u64::MAX));
        for text in ["1m 2.5s", "1m2.5s", "1:02.5", "0:01:02.5", "0 days 00:01:02.5", "PT1M2.5S"] {
            assert_eq!(seconds(text), Ok(62.5), "{text}");
        }
        assert_eq!(seconds("2-03:00:00"), Ok(183_600.0));
    }

    #[test]
    fn wrong_units_and_numbers_are_refused() {
        for text in
            ["", "ms", "-1", "nan", "inf", "1e999", "1Gf", "1,5", "1s 2s", "1m 2", "1Ms", "1:2:3:4"]
        {
            assert!(seconds(text).is_err(), "{text}");
        }
        assert!(flop_per_second("1Kf").is_err());
        assert!(bytes_per_second("1KBps").is_err());
        assert!(bytes_per_second("0").is_err());
        assert!(count("1.5").is_err());
    }
}

//! The numbers inside a scenario's settings, such as the `cv` of `gamma:mean=1ms,cv=2`, as columns.

use crate::files::description::Description;
use crate::files::power;
use crate::scenario::numbers::{count, number};
use crate::scenario::units::{self, CostUnit};

/// What the names of these columns start with. A scenario that lacks a parameter has no value there.
pub(super) const PREFIX: &str = "drawn_";
/// The keys whose values are a law and its parameters.
pub(super) const LAW_KEYS: [&str; 4] = ["cost", "shape", "speed", "availability"];
/// Of a mix such as `8x2Gf,16x1Gf`, so many kinds of worker get columns.
const MOST_KINDS: usize = 4;

/// The law's name, or nothing for a plain value or a mix.
pub(super) fn law(text: &str) -> &str {
    text.split(':')
        .next()
        .map(str::trim)
        .filter(|it| it.starts_with(char::is_alphabetic))
        .unwrap_or("")
}

/// Each number by its column's name, in seconds, flop and flop per second.
pub(super) fn of(description: &Description) -> Vec<(String, f64)> {
    let mut numbers = Vec::new();
    let keys = LAW_KEYS.into_iter().chain(["tasks_per_worker", "availability_cycle"]);
    for key in keys.chain(Description::technique_keys()) {
        let Some(text) = description.text(key) else { continue };
        let mut add = |name: &str, text: &str| {
            let read =
                units::cost(text).or_else(|_| units::flop_per_second(text).map(|it| (it, None)));
            let Ok((value, unit)) = read else { return };
            let is_time =
                key.contains("overhead") || key == "cost" && unit == Some(CostUnit::SECONDS);
            let words = [key, name.trim(), if is_time { "s" } else { "" }];
            let name = Vec::from_iter(words.into_iter().filter(|it| !it.is_empty())).join("_");
            let name = name.to_lowercase().replace(|it: char| !it.is_ascii_alphanumeric(), "_");
            numbers.push((format!("{PREFIX}{name}"), value));
        };
        if !LAW_KEYS.contains(&key) {
            for (name, value) in text.split(';').map(|it| it.rsplit_once('=').unwrap_or(("", it))) {
                add(name, value);
            }
            continue;
        }
        for (at, item) in text.split_once(':').map_or(text, |it| it.1).split(',').enumerate() {
            match (item.split_once('='), item.split_once('x')) {
                (Some((name, value)), _) => add(name, value),
                (_, Some((count, speed))) if at < MOST_KINDS => {
                    add(&format!("count_{}", at + 1), count);
                    add(&format!("value_{}", at + 1), speed);
                }
                _ if at == 0 => add("value", item),
                _ => {}
            }
        }
    }
    numbers.extend(
        of_failures_and_power(description).map(|(name, value)| (format!("{PREFIX}{name}"), value)),
    );
    numbers
}

fn of_failures_and_power(description: &Description) -> impl Iterator<Item = (String, f64)> {
    let read = |key, read: fn(&str) -> Option<f64>| read(description.text(key)?.trim());
    let plain = [
        ("workers_per_node", read("workers_per_node", |it| Some(count(it).ok()? as f64))),
        ("fail", read("fail", |it| Some(count(it).ok()? as f64))),
        ("fail_share", read("fail", |it| Some(number(it.strip_suffix('%')?).ok()? / 100.0))),
        ("mtbf_s", read("mtbf", |it| units::seconds(it).ok())),
        ("price", read("price", |it| number(it).ok())),
    ];
    let kinds = description.text("power").into_iter().flat_map(|it| it.split(';'));
    let powers =
        (1..).zip(kinds.take(MOST_KINDS).flat_map(power::pair)).flat_map(|(kind, (busy, idle))| {
            let suffix = if kind == 1 { String::new() } else { format!("_{kind}") };
            [(format!("power_busy_w{suffix}"), busy), (format!("power_idle_w{suffix}"), idle)]
        });
    plain.into_iter().filter_map(|it| Some((it.0.to_owned(), it.1?))).chain(powers)
}

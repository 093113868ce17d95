//! What the label of a column or a row says about its cells.

use crate::scenario::units::CostUnit;

/// The words of `task_id`, `Task ID` or `taskId`, in lower case.
pub(super) fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut last) = (String::new(), ' ');
    for c in name.chars() {
        spaced.extend((last.is_lowercase() && c.is_uppercase()).then_some(' '));
        spaced.extend(c.to_lowercase());
        last = c;
    }
    spaced
        .split(|c: char| !c.is_alphabetic())
        .filter(|it| !it.is_empty())
        .map(str::to_owned)
        .collect()
}

const ID_ENDINGS: [&str; 8] = ["id", "index", "idx", "no", "nr", "num", "number", "name"];
/// Headings of a column that numbers the tasks.
pub(super) const TASK: &[&str] =
    &["task", "i", "iter", "iteration", "row", "item", "index", "idx", "id"];
/// Headings of a column that numbers the calls of a loop.
pub(super) const CALL: &[&str] =
    &["step", "timestep", "call", "run", "rep", "repeat", "repetition", "trial", "epoch", "loop"];
const OTHER_IDS: &[&str] = &[
    "job", "line", "seq", "rank", "thread", "worker", "core", "pid", "tid", "no", "nr", "unnamed",
];

/// Whether a heading is one of these names, as in `step`, `Time step` or `step_id`.
pub(super) fn is_named(heading: &str, names: &[&str]) -> bool {
    let letters = words(heading).concat();
    let mut rests = names.iter().filter_map(|name| letters.strip_prefix(name));
    rests.any(|rest| rest.is_empty() || ID_ENDINGS.contains(&rest))
}

/// Whether a column of whole numbers under this heading names or counts things.
pub(super) fn is_id_name(heading: &str) -> bool {
    let ends_as_id = words(heading).last().is_some_and(|last| ID_ENDINGS.contains(&last.as_str()));
    ends_as_id || heading == "#" || [TASK, CALL, OTHER_IDS].iter().any(|it| is_named(heading, it))
}

pub(super) fn is_cost_name(heading: &str) -> bool {
    let letters = words(heading).concat();
    unit_in(heading).is_some()
        || ["cost", "time", "duration", "elapsed", "wall", "latency", "weight", "work"]
            .iter()
            .any(|word| letters.contains(word))
}

pub(super) const START: &[&str] = &["start", "started", "starttime", "begin", "began"];
pub(super) const END: &[&str] =
    &["end", "ended", "endtime", "stop", "finish", "finished", "complete", "completed"];

pub(super) fn has_word(heading: &str, wanted: &[&str]) -> bool {
    words(heading).iter().any(|word| wanted.contains(&word.as_str()))
}

/// The unit at the end of a name such as `runtime_s`, `Time (ms)` or `runtimeInSeconds`.
pub(super) fn unit_in(name: &str) -> Option<CostUnit> {
    let name = name.trim().trim_end_matches([')', ']']);
    let last_word = name.rsplit(|c: char| !c.is_alphabetic()).next()?;
    let last_word = match last_word.rfind(char::is_uppercase) {
        Some(at) if last_word[..at].ends_with(char::is_lowercase) && last_word.len() > at + 1 => {
            &last_word[at..]
        }
        _ => last_word,
    };
    let before = name[..name.len() - last_word.len()].to_lowercase();
    let is_rate = before.trim_end_matches([' ', '_']).ends_with("per") || before.ends_with('/');
    // "task(s)" is a plural, and "1000 ms" a scale.
    let is_other = (last_word == "s" && before.ends_with("task("))
        || before.trim_end_matches([' ', '_']).ends_with('0');
    CostUnit::named(last_word).filter(|_| !is_rate && !is_other)
}

/// Whether the first cell of a row marks it as a total or a mean.
#[inline]
pub(super) fn is_summary(label: &str) -> bool {
    if label.ends_with(|c: char| c.is_ascii_digit()) {
        return false;
    }
    let label = label.trim_end_matches(':');
    ["total", "totals", "grand total", "sum", "mean", "average"]
        .iter()
        .any(|it| label.eq_ignore_ascii_case(it))
}

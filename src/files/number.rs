//! Numbers as people and spreadsheets write them.

/// The character between a number's whole part and its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Mark {
    /// As in 1.5
    Point,
    /// As in 1,5
    Comma,
}

impl Mark {
    /// The finite number in a cell. Digits may be grouped, but only in threes.
    #[inline]
    pub(crate) fn read(self, cell: &str) -> Option<f64> {
        let plain = match self {
            Self::Point => cell.parse().ok(),
            Self::Comma => with_decimal_comma(cell),
        };
        plain.or_else(|| self.read_formatted(cell)).filter(|number: &f64| number.is_finite())
    }

    /// A number with groups of digits, a typographic minus or a Fortran exponent.
    fn read_formatted(self, cell: &str) -> Option<f64> {
        // Times are common, and not worth taking apart.
        if cell.contains(':') {
            return None;
        }
        let (mark, other) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let (sign, digits) = cell.strip_prefix(['-', '−']).map_or(("", cell), |rest| ("-", rest));
        let (whole, fraction) =
            digits.split_once(mark).map_or((digits, None), |it| (it.0, Some(it.1)));
        let groups: Vec<&str> =
            whole.split([other, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
        let in_threes = matches!(groups[0].len(), 1..=3)
            && !groups[0].starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3)
            && groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()));
        if groups.len() > 1 && !in_threes {
            return None;
        }
        let point = if fraction.is_some() { "." } else { "" };
        // Fortran writes its exponents with a D.
        let fraction = fraction.unwrap_or("").replace(['D', 'd'], "e");
        [sign, &groups.concat(), point, &fraction].concat().parse().ok()
    }
}

/// Reads a short, plain number with a decimal comma, without allocating.
fn with_decimal_comma(cell: &str) -> Option<f64> {
    let mut buffer = [0; 32];
    let copy = buffer.get_mut(..cell.len())?;
    for (slot, byte) in copy.iter_mut().zip(cell.bytes()) {
        *slot = match byte {
            b'.' => return None,
            b',' => b'.',
            other => other,
        };
    }
    std::str::from_utf8(copy).ok()?.parse().ok()
}

pub(crate) fn is_number(cell: &str) -> bool {
    Mark::Point.read(cell).or_else(|| Mark::Comma.read(cell)).is_some()
}

/// Whether a cell stands for a value that is missing or not finite.
pub(super) fn is_missing(cell: &str) -> bool {
    const WORDS: [&str; 11] =
        ["", "na", "n/a", "n.a.", "nan", "null", "none", "nil", "?", "inf", "infinity"];
    let word = cell.trim_start_matches(['-', '+', '–', '—']);
    WORDS.iter().any(|missing| word.eq_ignore_ascii_case(missing)) || is_sheet_error(cell)
}

/// Whether text starts with a spreadsheet's error value, which is no comment despite its `#`.
pub(super) fn is_sheet_error(text: &str) -> bool {
    ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"]
        .iter()
        .any(|error| text.starts_with(error))
}

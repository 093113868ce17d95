//! Reading a file or standard input, whole.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Error, ErrorKind, Result, refuse};

/// The limit on a file of data, after unpacking.
#[cfg_attr(not(feature = "study"), expect(dead_code))]
pub(crate) const DATA_BYTES: u64 = 8 << 30;
/// The limit on a file that describes something: TOML, XML or a manifest.
pub(crate) const DESCRIPTION_BYTES: u64 = 256 << 20;

/// How messages name a path.
pub(crate) fn name(path: &Path) -> Cow<'_, str> {
    if path == Path::new("-") { "standard input".into() } else { path.to_string_lossy() }
}

/// Puts an input's name before an error, as [`Error::in_file`] does for a plain file.
#[cfg_attr(not(feature = "study"), expect(dead_code))]
pub(crate) fn at_fault(path: &Path) -> impl Fn(Error) -> Error {
    move |error| error.about_file(path).at(name(path))
}

/// The bytes of a file, or of standard input for `-`, unpacked if they are gzip.
pub(crate) fn bytes(path: &Path, most_bytes: u64) -> Result<Vec<u8>> {
    let failed = |cause: std::io::Error| Error::reading(path, cause);
    let too_large = || {
        let (name, most_mib) = (path.display(), most_bytes >> 20);
        let what = format!("cannot read {name}: it is past the limit of {most_mib} MiB");
        Error::new(ErrorKind::PastLimit, what).about_file(path)
    };
    let drain = |source: &mut dyn Read, expected: u64| {
        if expected > most_bytes {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(expected as usize);
        source.take(most_bytes + 1).read_to_end(&mut bytes).map_err(failed)?;
        if bytes.len() as u64 > most_bytes { Err(too_large()) } else { Ok(bytes) }
    };
    let bytes = if path == Path::new("-") {
        drain(&mut std::io::stdin().lock(), 0)?
    } else {
        let mut file = File::open(path).map_err(failed)?;
        let length = file.metadata().map_err(failed)?.len();
        drain(&mut file, length)?
    };
    if bytes.starts_with(&[0x1f, 0x8b]) {
        return drain(&mut flate2::read::MultiGzDecoder::new(&bytes[..]), 0);
    }
    Ok(bytes)
}

/// UTF-8, or UTF-16 after a byte-order mark.
pub(crate) fn text(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    if memchr::memchr(0, text.as_bytes()).is_some() {
        refuse!("this is not text; save it as UTF-8, or as UTF-16 with a byte-order mark");
    }
    Ok(text)
}

/// Where lines end, in LF, CR LF or CR.
fn line_ends(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"))
}

/// The line, from 1, on which a byte of the text lies.
#[cfg_attr(not(feature = "study"), expect(dead_code))]
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + line_ends(text).take_while(|&end| end < offset).count()
}

/// As [`line_at`], for many bytes of one text.
#[cfg(feature = "study")]
pub(crate) struct Lines(Vec<usize>);

#[cfg(feature = "study")]
impl Lines {
    pub fn of(text: &str) -> Self {
        Self(line_ends(text).collect())
    }

    pub fn at(&self, offset: usize) -> usize {
        1 + self.0.partition_point(|&end| end < offset)
    }
}

//! The versions of a kind of stored file, and the steps that upgrade an old file as it is read.

use crate::error::{Result, refuse};

/// Changes a parsed file, a `T`, from one version to the next.
pub(crate) type Upgrade<T> = fn(&mut T) -> Result<()>;

/// A kind of stored file. To change the format, add a step: the first turns version 1 into
/// version 2, and so on. The code that reads the file then knows only the newest version.
pub(crate) struct Format<T: 'static>(pub &'static [Upgrade<T>]);

impl<T> Format<T> {
    /// The version that this release writes.
    pub const fn version(&self) -> u32 {
        self.0.len() as u32 + 1
    }

    /// Brings a file of the given version up to this release's.
    pub fn upgrade(&self, version: u64, file: &mut T) -> Result<()> {
        let newest = self.version();
        match usize::try_from(version).ok().and_then(|it| self.0.get(it.checked_sub(1)?..)) {
            Some(steps) => steps.iter().try_for_each(|step| step(file)),
            None if version == 0 => refuse!("there is no format 0; the first is 1"),
            None => refuse!(NewerFormat:
                "it has format {version}, and this release reads up to {newest}; use a newer loopcast"
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    #[test]
    fn a_file_goes_through_the_steps_after_its_version() {
        fn step<const TO: u32>(seen: &mut Vec<u32>) -> Result<()> {
            seen.push(TO);
            Ok(())
        }
        let format = Format(&[step::<2>, step::<3>]);
        let steps = |version| {
            let mut seen = Vec::new();
            format.upgrade(version, &mut seen).map(|()| seen).map_err(|error| error.kind())
        };
        assert_eq!(format.version(), 3);
        assert_eq!([1, 2, 3].map(steps), [Ok(vec![2, 3]), Ok(vec![3]), Ok(vec![])]);
        assert_eq!([0, 4].map(steps), [Err(ErrorKind::Invalid), Err(ErrorKind::NewerFormat)]);
    }
}

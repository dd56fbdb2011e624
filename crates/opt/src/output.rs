//! Writes the driver's result, and every other file that the driver produces.
//!
//! The text is gathered in a file without a name, so neither a failure nor a signal leaves anything
//! behind. On success the nameless file replaces the old file atomically. Where replacing would
//! lose a hard link or the owner, the text is copied into the old file instead.

#[cfg(target_os = "linux")]
mod linux;

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// How many symbolic links are followed, as in Linux.
const MAX_SYMLINKS: usize = 40;

pub(crate) enum Output<'a> {
    Standard(&'a mut dyn Write),
    /// A device, a pipe or an open descriptor, which cannot be replaced.
    Direct(File),
    Staged(Staged),
}

/// Text that waits in a nameless file until it is committed.
pub(crate) struct Staged {
    text: File,
    /// Where the text goes, past any symbolic links.
    target: PathBuf,
    /// The existing file at `target`, open for writing.
    old: Option<File>,
}

/// Writes a whole file, with the same guarantees as `-o`.
pub(crate) fn write_file(path: &Path, text: &str) -> io::Result<()> {
    let mut output = Output::file(path)?;
    output.writer().write_all(text.as_bytes())?;
    output.commit()
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

impl<'a> Output<'a> {
    /// Opens `path` for writing, or `standard` if the path is `-`.
    pub(crate) fn open(path: &Path, standard: &'a mut dyn Write) -> io::Result<Self> {
        if path == Path::new("-") {
            Ok(Self::Standard(standard))
        } else {
            Self::file(path)
        }
    }

    /// Opens `path` past any symbolic links. Text for a regular or new file is staged until it is
    /// committed, and anything else is written directly.
    fn file(path: &Path) -> io::Result<Self> {
        let mut target = path.to_path_buf();
        for _ in 0..MAX_SYMLINKS {
            let Ok(next) = fs::read_link(&target) else {
                break;
            };
            #[cfg(target_os = "linux")]
            if let Some(descriptor) = linux::open_descriptor(&target) {
                return descriptor.map(Self::Direct);
            }
            target = folder_of(&target).join(next);
        }
        let old = match File::options().write(true).open(&target) {
            // Where there is no /proc, opening a descriptor by its name shares its position.
            Ok(file) if !file.metadata()?.is_file() || target.starts_with("/dev/fd") => {
                return Ok(Self::Direct(file));
            }
            Ok(file) => Some(file),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let text = match nameless_file(folder_of(&target)) {
            // A file may be written even if its folder may not.
            Err(_) if old.is_some() => tempfile::tempfile()?,
            outcome => outcome?,
        };
        Ok(Self::Staged(Staged { text, target, old }))
    }

    pub(crate) fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Standard(standard) => standard,
            Self::Direct(file) => file,
            Self::Staged(staged) => &mut staged.text,
        }
    }

    /// Flushes the output, and moves staged text to its target.
    pub(crate) fn commit(mut self) -> io::Result<()> {
        self.writer().flush()?;
        let Self::Staged(Staged { text, target, old }) = self else {
            return Ok(());
        };
        #[cfg(target_os = "linux")]
        if linux::replace(&target, old.as_ref(), &text) {
            return Ok(());
        }
        if let Some(old) = old {
            return overwrite(&old, &text);
        }
        let outcome = overwrite(&File::create(&target)?, &text);
        if outcome.is_err() {
            _ = fs::remove_file(&target);
        }
        outcome
    }
}

fn nameless_file(folder: &Path) -> io::Result<File> {
    #[cfg(target_os = "linux")]
    if let Ok(file) = linux::linkable_file(folder) {
        return Ok(file);
    }
    tempfile::tempfile_in(folder)
}

/// Copies `text` into `file`. The bytes past the old end are written first, so a full disk leaves
/// the old text whole.
fn overwrite(mut file: &File, mut text: &File) -> io::Result<()> {
    let old_length = file.metadata()?.len();
    let new_length = text.metadata()?.len();

    text.seek(SeekFrom::Start(old_length))?;
    file.seek(SeekFrom::Start(old_length))?;
    if let Err(error) = io::copy(&mut text, &mut file) {
        _ = file.set_len(old_length);
        return Err(error);
    }

    text.rewind()?;
    file.rewind()?;
    io::copy(&mut text.take(old_length), &mut file)?;
    file.set_len(new_length)
}

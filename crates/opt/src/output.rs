//! Where the result goes. A file is written beside its place, and moved there only on success.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

pub(crate) enum Output<'a> {
    Standard(&'a mut dyn Write),
    /// A device or a pipe, which cannot be replaced.
    Direct(File),
    Staged(NamedTempFile, PathBuf),
}

impl<'a> Output<'a> {
    pub(crate) fn open(path: &Path, standard: &'a mut dyn Write) -> io::Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::Standard(standard));
        }
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return File::create(path).map(Self::Direct);
        }
        // A link keeps pointing at the file, and a file that may not be written is not replaced.
        let target = if existing.is_some() {
            File::options().append(true).open(path).and_then(|_| fs::canonicalize(path))?
        } else {
            path.into()
        };
        let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let staged = tempfile::Builder::new().prefix(".hir-opt-").make_in(folder, |path| File::create_new(path))?;
        if let Some(existing) = existing {
            staged.as_file().set_permissions(existing.permissions())?;
        }
        Ok(Self::Staged(staged, target))
    }

    pub(crate) fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Standard(standard) => standard,
            Self::Direct(file) => file,
            Self::Staged(staged, _) => staged.as_file_mut(),
        }
    }

    pub(crate) fn commit(mut self, input: &Path) -> io::Result<()> {
        self.writer().flush()?;
        let Self::Staged(staged, target) = self else { return Ok(()) };
        // Renaming over a file makes ext4 start writing the new one to disk, which can take longer than the job. Only an
        // input is worth that: any other output can be made again after a power cut.
        let is_input = input == Path::new("-") || fs::canonicalize(input).is_ok_and(|input| input == target);
        if !is_input && swap(staged.path(), &target) {
            return Ok(());
        }
        staged.persist(target).map(drop).map_err(|failure| failure.error)
    }
}

/// Swaps two files in one step, and says whether that could be done.
#[cfg(target_os = "linux")]
fn swap(first: &Path, second: &Path) -> bool {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    renameat_with(CWD, first, CWD, second, RenameFlags::EXCHANGE).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn swap(_: &Path, _: &Path) -> bool {
    false
}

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

    pub(crate) fn commit(mut self) -> io::Result<()> {
        self.writer().flush()?;
        if let Self::Staged(staged, target) = self {
            staged.persist(target).map(drop).map_err(|failure| failure.error)
        } else {
            Ok(())
        }
    }
}

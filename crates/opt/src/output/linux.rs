//! The ways of writing files that only Linux offers: a nameless file that can be given a name, and
//! `/proc/self/fd`.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use rustix::process::{PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open};

use super::folder_of;

/// Creates a file without a name, with the permissions of any new file in `folder`.
pub(super) fn linkable_file(folder: &Path) -> io::Result<File> {
    let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
    Ok(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666))?.into())
}

/// Puts the nameless file `text` at `target` atomically, unless a hard link, the owner or the
/// permissions of `old` would be lost. Returns whether it did.
pub(super) fn replace(target: &Path, old: Option<&File>, text: &File) -> bool {
    let source = format!("/proc/self/fd/{}", text.as_raw_fd());
    let link = |name: &Path| {
        Ok(rustix::fs::linkat(
            CWD,
            &source,
            CWD,
            name,
            AtFlags::SYMLINK_FOLLOW,
        )?)
    };
    let Some(old) = old else {
        return link(target).is_ok();
    };
    let Ok(old) = old.metadata() else {
        return false;
    };
    let loses_nothing = old.nlink() == 1
        && fchown(text, Some(old.uid()), Some(old.gid())).is_ok()
        && text.set_permissions(old.permissions()).is_ok();
    if !loses_nothing {
        return false;
    }
    // A link cannot replace a file, so the text gets a temporary name and is then renamed.
    let named = tempfile::Builder::new()
        .prefix(".hir-opt-")
        .make_in(folder_of(target), link);
    named.is_ok_and(|named| named.persist(target).is_ok())
}

/// Returns the open file that `link` stands for, if it is an entry of some `/proc/PID/fd`.
pub(super) fn open_descriptor(link: &Path) -> Option<io::Result<File>> {
    let number: RawFd = link.file_name()?.to_str()?.parse().ok()?;
    let folder = fs::canonicalize(folder_of(link)).ok()?;
    if !folder.starts_with("/proc") || !folder.ends_with("fd") {
        return None;
    }
    if fs::canonicalize("/proc/self").is_ok_and(|own| folder.starts_with(own))
        && let Ok(descriptor) = duplicate(number)
    {
        return Some(Ok(descriptor.into()));
    }
    // Opening the file anew gives it a position of its own. Appending at least destroys nothing.
    Some(File::options().append(true).open(link))
}

/// Returns a descriptor that shares its position and its append mode with this process's descriptor
/// `number`.
fn duplicate(number: RawFd) -> io::Result<OwnedFd> {
    match number {
        1 => io::stdout().as_fd().try_clone_to_owned(),
        2 => io::stderr().as_fd().try_clone_to_owned(),
        _ => {
            let process = pidfd_open(getpid(), PidfdFlags::empty())?;
            Ok(pidfd_getfd(process, number, PidfdGetfdFlags::empty())?)
        }
    }
}

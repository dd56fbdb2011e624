//! Reads the input files, and divides one into the chunks of `--split-input-file`.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use hir_core::Source;

use crate::status::Abort;

/// Reads a file, or standard input if the path is `-`.
pub(crate) fn read_source(path: &Path, stdin: &mut dyn Read) -> Result<Arc<Source>, Abort> {
    let source = if path == Path::new("-") {
        Source::read("<stdin>", stdin, 0)
    } else {
        read_file(path)
    };
    source.map_err(|error| Abort::io("read", path, &error))
}

fn read_file(path: &Path) -> io::Result<Arc<Source>> {
    let file = File::open(path)?;
    Source::read(&path.to_string_lossy(), &file, file.metadata()?.len())
}

/// Returns the parts of `text` between markers.
pub(crate) fn chunks(text: &[u8], marker: Option<&str>) -> Vec<Range<usize>> {
    let mut chunks = Vec::new();
    let mut start = 0;
    if let Some(marker) = marker.map(str::as_bytes)
        && !marker.is_empty()
    {
        for found in memchr::memmem::find_iter(text, marker) {
            // A longer run of the marker's last character, such as a ruler, is no marker.
            if text.get(found + marker.len()) == marker.last() {
                continue;
            }
            chunks.push(start..found);
            start = found + marker.len();
        }
    }
    chunks.push(start..text.len());
    chunks
}

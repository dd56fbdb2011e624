//! The text that was read, kept for diagnostics.

use std::io::{self, Read};
use std::sync::{Arc, OnceLock};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::limits::MAX_INPUT_BYTES;

/// A named source text. It is stored as bytes, since comments and strings need not be valid UTF-8.
#[derive(Debug)]
pub struct Source {
    name: String,
    bytes: Vec<u8>,
    /// The offset at which each line starts, computed on first use.
    line_starts: OnceLock<Vec<u32>>,
}

impl Source {
    /// Creates a source from text that is already in memory.
    pub fn from_text(name: &str, text: &str) -> Arc<Self> {
        Self::new(name, text.trim_start_matches('\u{feff}').into())
    }

    fn new(name: &str, bytes: Vec<u8>) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            bytes,
            line_starts: OnceLock::new(),
        })
    }

    /// Reads UTF-8, or UTF-16 that starts with a byte order mark. `size` is the expected number of
    /// bytes, or 0 if that is unknown.
    ///
    /// # Errors
    ///
    /// Fails if `reader` fails, or if the text is larger than the limit on input.
    pub fn read(name: &str, reader: impl Read, size: u64) -> io::Result<Arc<Self>> {
        let limit = MAX_INPUT_BYTES as u64;
        let too_large = || {
            io::Error::other(format!(
                "it is larger than the limit of {} MiB",
                limit >> 20
            ))
        };
        if size > limit {
            return Err(too_large());
        }

        let mut bytes = Vec::with_capacity(size as usize + 1);
        let decoder = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(reader);
        decoder.take(limit + 1).read_to_end(&mut bytes)?;
        if bytes.len() > MAX_INPUT_BYTES {
            return Err(too_large());
        }
        Ok(Self::new(name, bytes))
    }

    /// Returns the name that diagnostics show for this source.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns the whole text.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let newlines = memchr::memchr_iter(b'\n', &self.bytes);
            let after_newlines = newlines.map(|newline| newline as u32 + 1);
            std::iter::once(0).chain(after_newlines).collect()
        })
    }

    /// Returns the line and the column of the byte at `offset`, both counted from 1. As in MLIR,
    /// columns count bytes.
    pub fn line_and_column(&self, offset: usize) -> (usize, usize) {
        let line = self
            .line_starts()
            .partition_point(|&start| start as usize <= offset);
        (line, offset - self.line_starts()[line - 1] as usize + 1)
    }

    /// The inverse of [`Self::line_and_column`]. Returns `None` if the text has no such position.
    pub(crate) fn offset_of(&self, line: usize, column: usize) -> Option<usize> {
        let starts = self.line_starts();
        let line_start = *starts.get(line.checked_sub(1)?)? as usize;
        let offset = line_start + column.checked_sub(1)?;
        let next_line_start = match starts.get(line) {
            Some(&start) => start as usize,
            // The end of the text counts as a position on the last line.
            None => self.bytes.len() + 1,
        };
        (offset < next_line_start).then_some(offset)
    }

    /// Returns the text of a line, counted from 1, without its line ending.
    ///
    /// # Panics
    ///
    /// Panics if the text has no such line.
    pub fn line(&self, line: usize) -> &[u8] {
        let starts = self.line_starts();
        let end = starts
            .get(line)
            .map_or(self.bytes.len(), |&next| next as usize - 1);
        let text = &self.bytes[starts[line - 1] as usize..end];
        text.strip_suffix(b"\r").unwrap_or(text)
    }
}

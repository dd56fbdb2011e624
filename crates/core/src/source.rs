//! The text that was read, kept for diagnostics.

use std::io::{self, Read};
use std::sync::{Arc, OnceLock};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::limits::MAX_INPUT_BYTES;

/// A named text. It is bytes, since comments and strings may hold any.
#[derive(Debug)]
pub struct Source {
    name: String,
    bytes: Vec<u8>,
    line_starts: OnceLock<Vec<u32>>,
}

impl Source {
    /// Takes text that is already in memory.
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

    /// Reads UTF-8, or UTF-16 that starts with a byte order mark. `size` is the expected number of bytes, or 0.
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
            Err(too_large())
        } else {
            Ok(Self::new(name, bytes))
        }
    }

    /// What diagnostics call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn line_starts(&self) -> &[u32] {
        let after_newlines =
            || memchr::memchr_iter(b'\n', &self.bytes).map(|newline| newline as u32 + 1);
        self.line_starts
            .get_or_init(|| std::iter::once(0).chain(after_newlines()).collect())
    }

    /// The line and the column of a byte, both from 1. As in MLIR, columns count bytes.
    pub fn line_and_column(&self, offset: usize) -> (usize, usize) {
        let line = self
            .line_starts()
            .partition_point(|&start| start as usize <= offset);
        (line, offset - self.line_starts()[line - 1] as usize + 1)
    }

    /// The reverse of [`Self::line_and_column`].
    pub(crate) fn offset_of(&self, line: usize, column: usize) -> Option<usize> {
        let offset =
            *self.line_starts().get(line.checked_sub(1)?)? as usize + column.checked_sub(1)?;
        Some(offset).filter(|_| {
            offset
                < self
                    .line_starts()
                    .get(line)
                    .map_or(self.bytes.len() + 1, |&next| next as usize)
        })
    }

    /// The text of a line, counted from 1, without its ending.
    pub fn line(&self, line: usize) -> &[u8] {
        let starts = self.line_starts();
        let end = starts
            .get(line)
            .map_or(self.bytes.len(), |&next| next as usize - 1);
        let text = &self.bytes[starts[line - 1] as usize..end];
        text.strip_suffix(b"\r").unwrap_or(text)
    }
}

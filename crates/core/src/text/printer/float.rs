//! Prints floats: in decimal if that reads back exactly, and otherwise as bits in hex.

use std::io::Write;

use super::Printer;
use crate::number::Float;

impl Printer<'_> {
    /// Prints a float.
    pub fn float(&mut self, value: Float) -> &mut Self {
        match value.to_decimal() {
            Some(text) => self.bytes(&text),
            None => {
                _ = write!(self.out, "0x{:X}", value.raw());
                self
            }
        }
    }
}

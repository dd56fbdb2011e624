//! Floats, in the first of three forms that reads back exactly: six digits, all digits, or hex bits.

use std::io::Write;

use super::Printer;
use crate::number::{Decimal, Float};

impl Printer<'_> {
    /// Prints a float.
    pub fn float(&mut self, value: Float) -> &mut Self {
        match decimal(value) {
            Some(text) => self.bytes(&text),
            None => {
                _ = write!(self.out, "0x{:X}", value.raw());
                self
            }
        }
    }
}

fn decimal(value: Float) -> Option<Decimal> {
    if !value.is_finite() {
        return None;
    }
    let short = value.to_decimal(6, true);
    if str::from_utf8(&short).is_ok_and(|short| Float::from_decimal(value.ty(), short) == Some(value)) {
        return Some(short);
    }
    Some(value.to_decimal(2 + value.ty().precision() as usize * 59 / 196, false)).filter(|long| long.contains(&b'.'))
}

//! Prints attributes that hold many numbers.

use super::Printer;
use crate::attr::{DenseElements, Number};
use crate::number::Int;
use crate::{Attr, AttrKind, Type};

/// MLIR prints more elements than this as a hex string.
const MAX_LISTED: u64 = 100;

/// Returns the integer of `width` bits that `words` hold, least significant word first.
#[inline]
fn int_from_words(width: u32, words: &[i64]) -> Int {
    if let &[word] = words {
        return Int::new(width, word);
    }
    let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    Int::from_bytes(width, &bytes)
}

impl Printer<'_> {
    /// Whether the options ask to leave out the content of `attr`. A dense splat is always printed.
    fn is_elided(&self, attr: Attr) -> bool {
        let Some(limit) = self.options.elide_elements_above else {
            return false;
        };
        let is_large = |attr: Attr| attr.ty().and_then(Type::element_count) > Some(limit);
        match attr.kind() {
            AttrKind::Dense(dense) => !dense.is_splat() && is_large(attr),
            AttrKind::DenseStrings { strings, .. } => strings.len() != 1 && is_large(attr),
            AttrKind::Sparse {
                indices, values, ..
            } => is_large(indices) || is_large(values),
            _ => false,
        }
    }

    /// Prints a dense, sparse, array or resource attribute, or a placeholder if it is elided.
    /// Records the key of a resource, so that its data is printed at the end of the file.
    pub(super) fn elements_attribute(&mut self, attr: Attr) -> &mut Self {
        if self.is_elided(attr) {
            return self.text("dense_resource<__elided__>");
        }
        let max_listed = self.options.hex_elements_above.unwrap_or(MAX_LISTED);
        match attr.kind() {
            AttrKind::DenseResource { key, .. } => {
                self.resources.push(key);
                self.text("dense_resource<").key(key).text(">")
            }
            AttrKind::DenseArray { element, words } => self.dense_array(element, words),
            AttrKind::Sparse { indices, .. }
                if indices.ty().and_then(Type::element_count) == Some(0) =>
            {
                self.text("sparse<>")
            }
            AttrKind::Sparse {
                indices, values, ..
            } => self
                .text("sparse<")
                .dense(indices, u64::MAX)
                .text(", ")
                .dense(values, max_listed)
                .text(">"),
            _ => self.text("dense<").dense(attr, max_listed).text(">"),
        }
    }

    /// Prints a number of type `ty`.
    #[inline]
    pub fn number(&mut self, number: &Number, ty: Type) -> &mut Self {
        match number {
            Number::Int(value) => self.int(value, if value.width() == 1 { Type::I1 } else { ty }),
            Number::Float(value) => self.float(*value),
        }
    }

    /// Prints `array<...>`.
    fn dense_array(&mut self, element: Type, words: &[i64]) -> &mut Self {
        self.text("array<").ty(element);
        if !words.is_empty() {
            self.text(": ");
        }
        let width = element.width().unwrap_or(64);
        let words_per_element = width.div_ceil(64).max(1) as usize;
        self.list(words.chunks(words_per_element), |printer, words| {
            let number = Number::from_bits(element, int_from_words(width, words));
            printer.number(&number, element)
        });
        self.text(">")
    }

    /// Prints the inside of `dense<...>`. More than `max_listed` numbers are printed as a hex
    /// string.
    fn dense(&mut self, attr: Attr, max_listed: u64) -> &mut Self {
        let dense = match attr.kind() {
            AttrKind::Dense(dense) => dense,
            AttrKind::DenseStrings { ty, strings } => {
                return self.shaped(ty, strings.len() == 1, |printer, index| {
                    printer.string(strings[index].bytes())
                });
            }
            _ => return self,
        };
        let numbers = dense.numbers();
        let (part, parts) = DenseElements::parts(dense.ty);
        if dense.is_splat() || dense.ty.element_count() <= Some(max_listed) {
            return self.shaped(dense.ty, dense.is_splat(), |printer, index| match parts {
                1 => printer.number(&numbers.get(index), part),
                _ => printer
                    .text("(")
                    .number(&numbers.get(2 * index), part)
                    .text(",")
                    .number(&numbers.get(2 * index + 1), part)
                    .text(")"),
            });
        }
        self.text("\"0x");
        if dense.ty.element().width() == Some(1) {
            let pack = |bits: &[u8]| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit);
            let packed: Vec<_> = numbers.bytes().chunks(8).map(pack).collect();
            self.hex(&packed).text("\"")
        } else {
            self.hex(numbers.bytes()).text("\"")
        }
    }

    /// Prints each element within the brackets that its shape calls for, or just one for a splat.
    fn shaped(
        &mut self,
        ty: Type,
        is_splat: bool,
        element: impl Fn(&mut Self, usize) -> &mut Self,
    ) -> &mut Self {
        if is_splat {
            return element(self, 0);
        }
        // The type of a dense attribute has a static shape, and so an element count.
        let shape = ty.shape().unwrap_or_default();
        let rows_ending_before = |index: usize| {
            let row_lengths = shape.iter().rev().scan(1, |length, &size| {
                *length *= size as usize;
                Some(*length)
            });
            row_lengths
                .take_while(|&length| index.is_multiple_of(length))
                .count()
        };
        let count = ty.element_count().unwrap_or_default() as usize;
        self.list(0..count, |printer, index| {
            printer.repeat(b'[', rows_ending_before(index));
            element(printer, index);
            printer.repeat(b']', rows_ending_before(index + 1))
        })
    }

    /// Prints `byte` `count` times.
    #[inline]
    fn repeat(&mut self, byte: u8, count: usize) -> &mut Self {
        self.out.extend(std::iter::repeat_n(byte, count));
        self
    }
}

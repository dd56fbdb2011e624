//! Attributes that hold many numbers.

use super::Printer;
use crate::attr::{DenseElements, Number};
use crate::number::Int;
use crate::{Attr, AttrKind, Type};

/// MLIR prints more elements than this as a hex string.
const MOST_LISTED: u64 = 100;

impl Printer<'_> {
    pub(super) fn elements_attribute(&mut self, attr: Attr) -> &mut Self {
        let is_large = |attr: Attr, is_splat: bool| {
            !is_splat
                && self
                    .options
                    .elide_elements_above
                    .is_some_and(|limit| attr.ty().and_then(Type::element_count) > Some(limit))
        };
        let is_elided = match attr.kind() {
            AttrKind::Dense(dense) => is_large(attr, dense.is_splat()),
            AttrKind::DenseStrings { strings, .. } => is_large(attr, strings.len() == 1),
            AttrKind::Sparse {
                indices, values, ..
            } => is_large(indices, false) || is_large(values, false),
            _ => false,
        };
        match attr.kind() {
            _ if is_elided => self.text("dense_resource<__elided__>"),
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
                .dense(values, MOST_LISTED)
                .text(">"),
            _ => self.text("dense<").dense(attr, MOST_LISTED).text(">"),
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

    fn dense_array(&mut self, element: Type, words: &[i64]) -> &mut Self {
        let width = element.width().unwrap_or(64);
        self.text("array<")
            .ty(element)
            .text(if words.is_empty() { "" } else { ": " });
        self.list(
            words.chunks(width.div_ceil(64).max(1) as usize),
            |printer, words| {
                let bits = match words {
                    &[word] => Int::new(width, word),
                    _ => Int::from_bytes(
                        width,
                        &words
                            .iter()
                            .flat_map(|word| word.to_le_bytes())
                            .collect::<Vec<_>>(),
                    ),
                };
                printer.number(&Number::from_bits(element, bits), element)
            },
        );
        self.text(">")
    }

    fn dense(&mut self, attr: Attr, most_listed: u64) -> &mut Self {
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
        if dense.is_splat() || dense.ty.element_count() <= Some(most_listed) {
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
            self.hex(&numbers.bytes().chunks(8).map(pack).collect::<Vec<_>>())
                .text("\"")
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
        let shape = ty.shape().unwrap_or_default();
        let rows_ending_before = |index: usize| {
            let spans = shape.iter().rev().scan(1, |span, &size| {
                *span *= size as usize;
                Some(*span)
            });
            spans.take_while(|&span| index.is_multiple_of(span)).count()
        };
        self.list(
            0..ty.element_count().unwrap_or_default() as usize,
            |printer, index| {
                printer
                    .out
                    .extend(std::iter::repeat_n(b'[', rows_ending_before(index)));
                element(printer, index)
                    .out
                    .extend(std::iter::repeat_n(b']', rows_ending_before(index + 1)));
                printer
            },
        )
    }
}

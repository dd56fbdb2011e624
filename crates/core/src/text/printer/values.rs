//! Prints the names of values and blocks.

use super::Printer;
use super::names::Label;
use crate::{Block, Handle, Value};

impl Printer<'_> {
    /// Prints `label` after `sigil`, or `unknown` if the label is unknown.
    #[inline(always)]
    fn named(&mut self, sigil: &str, label: Label, unknown: &str) -> &mut Self {
        match label.length() {
            length @ 1..=Label::MAX_INLINE => self.text(sigil).prefix(&label.0, length.into()),
            _ => self.named_slowly(sigil, label, unknown),
        }
    }

    /// The path of [`Self::named`] for a label that is long or unknown.
    #[inline(never)]
    fn named_slowly(&mut self, sigil: &str, label: Label, unknown: &str) -> &mut Self {
        if label == Label::UNKNOWN {
            return self.text(unknown);
        }
        self.text(sigil);
        self.out.extend_from_slice(self.names.spelling(&label));
        self
    }

    /// Prints the name of a value without its `#1`.
    #[inline(always)]
    pub(super) fn value_stem(&mut self, value: Value) -> &mut Self {
        let ir = self.arena();
        let label = match self.names.values.get(value.index()) {
            Some(&label) if ir.has_stamp_of(value) => label,
            _ => Label::UNKNOWN,
        };
        self.named("%", label, "<<UNKNOWN SSA VALUE>>")
    }

    /// Prints the name of a value.
    #[inline]
    pub fn value(&mut self, value: Value) -> &mut Self {
        self.value_stem(value);
        match self.names.member(value) {
            Some(member) => self.text("#").integer(member),
            None => self,
        }
    }

    /// Prints the names of values, with commas between them.
    #[inline]
    pub fn values(&mut self, values: impl IntoIterator<Item = Value>) -> &mut Self {
        self.list(values, Self::value)
    }

    /// Prints the name of a block.
    pub fn successor(&mut self, block: Block) -> &mut Self {
        let label = self.names.blocks.get(block.index()).copied();
        self.named("^", label.unwrap_or(Label::UNKNOWN), "^INVALIDBLOCK")
    }
}

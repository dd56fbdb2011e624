//! Prints the generic form, which every op has.

use smallvec::SmallVec;

use super::Printer;
use super::attributes::Suffix;
use super::operation::undeclared;
use super::region::EntryLabel;
use crate::builtin::Unregistered;
use crate::{Attr, Ir, Name, Op};

/// Returns the properties of a described op that its description does not declare.
#[inline]
pub(super) fn other_properties(ir: &Ir, op: Op) -> &'static [(Name, Attr)] {
    let others = op.schema(ir).other_properties();
    others
        .and_then(|index| op.property(ir, index)?.as_dictionary())
        .unwrap_or_default()
}

/// Returns the name and the value of each property that `op` has, sorted by name. An unregistered
/// op has none, since its properties only record how it was written.
fn properties(ir: &Ir, op: Op) -> SmallVec<[(&'static [u8], Attr); 4]> {
    let mut entries = SmallVec::new();
    if op.is::<Unregistered>(ir) {
        return entries;
    }
    let schema = op.schema(ir);
    for (index, property) in schema.properties.iter().enumerate() {
        if let Some(value) = op.property(ir, index)
            && schema.other_properties() != Some(index)
        {
            entries.push((property.name.as_bytes(), value));
        }
    }
    let others = other_properties(ir, op);
    if !others.is_empty() {
        entries.extend(others.iter().map(|&(name, value)| (name.bytes(), value)));
        entries.sort_by_key(|&(name, _)| name);
    }
    entries
}

impl Printer<'_> {
    /// Prints `"name"(operands) [successors] <properties> (regions) {attributes} : type`.
    pub(super) fn generic_form(&mut self, op: Op) {
        if self.aliases.is_collecting() {
            return self.collect_generic_form(op);
        }
        let ir = self.arena();
        let unregistered = op.cast::<Unregistered>(ir);
        match unregistered {
            Some(op) => self.string(op.op_name(ir).bytes()),
            None => self.text("\"").text(op.schema(ir).name).text("\""),
        };
        self.text("(").values(op.operands(ir)).text(")");
        if !op.successors(ir).is_empty() {
            self.text("[")
                .list(op.successors(ir), Self::successor)
                .text("]");
        }
        match unregistered.and_then(|op| op.op_properties(ir)) {
            Some(properties) => self.text(" <").attribute(properties).text(">"),
            None => self.generic_properties(op),
        };
        if op.has_regions(ir) {
            self.text(" (").generic_regions(op).text(")");
        }
        if let Some(attributes) = op.attribute_dictionary(ir) {
            self.text(" ").attribute_content(attributes, Suffix::Always);
        }
        self.text(" : ")
            .function_type(op.operands(ir).types(ir), op.results(ir).types(ir));
    }

    /// Visits the parts of `op` in the order in which MLIR collects their aliases.
    fn collect_generic_form(&mut self, op: Op) {
        let ir = self.arena();
        self.generic_regions(op);
        self.types(op.operands(ir).types(ir));
        self.types(op.results(ir).types(ir));
        let entries = properties(ir, op)
            .into_iter()
            .chain(undeclared(ir, op))
            .collect();
        self.print_sorted_dictionary(entries, " {");
    }

    /// Prints ` <{name = value}>`, or nothing if `op` has no properties.
    fn generic_properties(&mut self, op: Op) -> &mut Self {
        let mut is_open = false;
        for entry in properties(self.arena(), op) {
            self.text(if is_open { ", " } else { " <{" }).entry(entry);
            is_open = true;
        }
        if is_open {
            self.text("}>");
        }
        self
    }

    /// Prints the regions of `op` in the generic form.
    fn generic_regions(&mut self, op: Op) -> &mut Self {
        self.list(op.regions(self.arena()), |printer, region| {
            printer.blocks(region, EntryLabel::WithArgumentsOrNoOps, None)
        })
    }
}

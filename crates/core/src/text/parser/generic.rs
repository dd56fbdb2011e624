//! Reads the generic form, which every op has.

use super::Parser;
use crate::builtin::Unregistered;
use crate::interfaces::CustomSyntax;
use crate::types::Signature;
use crate::{Attr, Brackets, Diagnostic, Name, OpKind, OpState, Result, Severity};

impl Parser<'_> {
    /// Reads `(operands) [successors] <properties> (regions) {attributes} : type`.
    #[inline(never)]
    pub(super) fn generic_form(&mut self, state: &mut OpState) -> Result<()> {
        let names = self.short_list(Brackets::Round, Self::value_name)?;
        if self.is_at("[") {
            let successors =
                self.enclosed(Brackets::Square, |parser| parser.separated(Self::successor))?;
            state.successors.extend(successors);
        }
        if self.is_at("<") {
            self.properties(state)?;
        }
        if self.is_at("(") {
            self.enclosed(Brackets::Round, |parser| {
                let region = |parser: &mut Self| parser.bare_region(&[]);
                parser.separated_into(region, |region| state.regions.push(region))
            })?;
        }
        if self.is_at("{") {
            let declared = state.properties.clone();
            state.add_attributes(self.short_dictionary()?);
            // As in MLIR, a property in `<...>` wins over an attribute of the same name.
            for (property, declared) in state.properties.iter_mut().zip(declared) {
                *property = declared.or(*property);
            }
        }

        self.expect(":")?;
        let mut set_types = |parser: &mut Self, signature: Signature<'_>| {
            state.result_types.extend_from_slice(signature.results);
            state.operands = parser.resolve_each(&names, signature.inputs)?;
            Ok(())
        };
        if self.is_at("(") {
            self.nested(|parser| parser.signature(set_types))?;
        } else {
            let aliased = self.function_type()?;
            set_types(self, aliased)?;
        }

        // An op without operands need not say that each of its operand segments is empty.
        if names.is_empty()
            && let Some(index) = state.schema.segments
            && state.properties[usize::from(index)].is_none()
        {
            for _ in state.schema.operands.fields {
                state.end_operand_field();
            }
        }
        if let Some(syntax) = self.context.methods::<CustomSyntax>(state.schema) {
            (syntax.complete_generic_form)(state);
        }
        Ok(())
    }

    /// Reads `<...>` into `state`.
    fn properties(&mut self, state: &mut OpState) -> Result<()> {
        self.expect("<")?;
        let is_registered = state.schema != Unregistered::SCHEMA;
        let has_properties = !state.schema.properties.is_empty();
        if is_registered && has_properties && self.is_at("{") {
            let mut entries = self.nested(Self::short_dictionary)?;
            self.expect(">")?;
            // This is the order of a dictionary that an alias stands for.
            entries.sort_unstable_by_key(|(key, _)| key.bytes());
            self.set_properties(state, &entries);
            return Ok(());
        }

        let written = self.attribute()?;
        self.expect(">")?;
        if !is_registered {
            state.set(Unregistered::OP_PROPERTIES, written);
            return Ok(());
        }
        match written.as_dictionary() {
            Some(aliased) if has_properties => {
                self.set_properties(state, aliased);
                Ok(())
            }
            _ => {
                let name = state.schema.name;
                let message = format!("'{name}' cannot have the properties {written}");
                Err(Diagnostic::error(state.location, message))
            }
        }
    }

    /// Stores properties in `state`, and warns of entries that the op does not have.
    fn set_properties(&mut self, state: &mut OpState, entries: &[(Name, Attr)]) {
        let name = state.schema.name;
        let mut others = Vec::new();
        for &(key, value) in entries {
            // Older text spells the sizes of operand segments in snake case.
            let spelling = if key == "operand_segment_sizes" {
                b"operandSegmentSizes"
            } else {
                key.bytes()
            };
            if let Some(index) = state.schema.property_index(spelling) {
                state.properties[index] = Some(value);
            } else if state.schema.description.is_some() {
                others.push((key, value));
            } else {
                let message = format!("'{name}' has no property '{key}', so it is ignored");
                let known = state.schema.properties.iter().map(|property| property.name);
                let warning = Diagnostic::new(Severity::Warning, state.location, message);
                self.traces
                    .warnings
                    .push(warning.suggest(&key.text(), known));
            }
        }
        if let Some(index) = state.schema.other_properties()
            && !others.is_empty()
        {
            state.properties[index] = Some(Attr::dictionary(others));
        }
    }
}

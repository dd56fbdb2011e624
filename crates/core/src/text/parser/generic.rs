//! Reads the generic form, which every op has.

use smallvec::SmallVec;

use super::{Parser, ValueName};
use crate::builtin::Unregistered;
use crate::interfaces::CustomSyntax;
use crate::{Attr, Brackets, Diagnostic, OpKind, OpState, Result, Severity};

impl Parser<'_> {
    /// Reads `(operands) [successors] <properties> (regions) {attributes} : type`.
    #[inline(never)]
    pub(super) fn generic_form(&mut self, state: &mut OpState) -> Result<()> {
        let mut names = SmallVec::<[ValueName; 4]>::new();
        self.list(Brackets::Round, |parser| {
            names.push(parser.value_name()?);
            Ok(())
        })?;
        if self.is_at("[") {
            let successors =
                self.enclosed(Brackets::Square, |parser| parser.separated(Self::successor))?;
            state.successors.extend(successors);
        }
        if self.is_at("<") {
            let properties = self.enclosed(Brackets::Angle, Self::attribute)?;
            self.set_properties(state, properties)?;
        }
        if self.is_at("(") {
            let regions = self.enclosed(Brackets::Round, |parser| {
                parser.separated(|parser| parser.bare_region(&[]))
            })?;
            state.regions.extend(regions);
        }
        if self.is_at("{") {
            let declared = state.properties.clone();
            state.add_attributes(self.dictionary_entries()?);
            // As in MLIR, a property in `<...>` wins over an attribute of the same name.
            for (property, declared) in state.properties.iter_mut().zip(declared) {
                *property = declared.or(*property);
            }
        }

        self.expect(":")?;
        let signature = self.function_type()?;
        state.result_types.extend_from_slice(signature.results);
        state.operands = self.resolve_each(&names, signature.inputs)?;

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

    /// Stores the attribute from `<...>` in `state`, and warns of entries that the op does not
    /// have.
    fn set_properties(&mut self, state: &mut OpState, properties: Attr) -> Result<()> {
        let name = state.schema.name;
        if state.schema == Unregistered::SCHEMA {
            state.set(Unregistered::OP_PROPERTIES, properties);
            return Ok(());
        }
        let entries = match properties.as_dictionary() {
            Some(entries) if !state.schema.properties.is_empty() => entries,
            _ => {
                let message = format!("'{name}' cannot have the properties {properties}");
                return Err(Diagnostic::error(state.location, message));
            }
        };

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
        Ok(())
    }
}

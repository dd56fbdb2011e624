//! Hands a format to the compiler of formats, and turns the result into the data of a schema.

use hir_core::schema::{Anchor, Element, Format, TypeRule};
use hir_core::{Brackets, Diagnostic, Location, Result};
use hir_format::{Fields, Inferred, MAX_VALUE_FIELDS};

use crate::layout::Layout;
use crate::leak;
use crate::syntax::Term;

/// Compiles `text`, which is the string `term` or starts with it.
pub(crate) fn compile(fields: &Fields, term: &Term<'_>, text: &str) -> Result<hir_format::Format> {
    // The compiler recurses over groups, which start with a bracket.
    if text.matches('(').count() > usize::from(u8::MAX) {
        return Err(term.error("this format is too long"));
    }
    hir_format::compile(fields, text).map_err(|error| {
        let offset = term.offset + '"'.len_utf8() + error.offset.min(term.text.len());
        Diagnostic::error(Location::at(offset), error.message)
    })
}

/// Returns the format of an op, which the string `term` holds.
pub(crate) fn of_op(layout: &Layout, term: &Term<'_>) -> Result<Format> {
    if layout.values.len() > MAX_VALUE_FIELDS {
        let message =
            format!("an op with a format has at most {MAX_VALUE_FIELDS} operand and result fields");
        return Err(term.error(message));
    }
    let text = term.string()?;
    let compiled = compile(&layout.fields, term, &text)?;
    let types =
        std::iter::zip(&layout.values, compiled.types).map(|(value, inferred)| match inferred {
            Inferred::Written => TypeRule::Free,
            Inferred::Fixed => value.fixed_type().map_or(TypeRule::Free, TypeRule::Fixed),
            Inferred::Declared => value.rule,
            Inferred::Same(slot) => TypeRule::Same(slot),
            Inferred::SameEach(slot) => TypeRule::SameEach(slot),
        });
    Ok(Format {
        text: leak(&text),
        elements: elements(compiled.elements),
        types: types.collect::<Vec<_>>().leak(),
        shown_properties: compiled.shown_properties,
    })
}

pub(crate) fn elements(compiled: Vec<hir_format::Element>) -> &'static [Element] {
    compiled.into_iter().map(element).collect::<Vec<_>>().leak()
}

fn element(compiled: hir_format::Element) -> Element {
    use hir_format::Element as Compiled;
    match compiled {
        Compiled::Space => Element::Space,
        Compiled::Newline => Element::Newline,
        Compiled::Literal { token, printed } => Element::Literal {
            token: token.leak(),
            printed: printed.leak(),
        },
        Compiled::Operands(index) => Element::Operands(index),
        Compiled::Property(index) => Element::Property(index),
        Compiled::Successors(index) => Element::Successors(index),
        Compiled::Regions {
            field,
            has_bound_arguments,
        } => Element::Regions {
            field,
            has_bound_arguments,
        },
        Compiled::Arguments { region, field } => Element::Arguments { region, field },
        Compiled::Types(slot) => Element::Types(slot),
        Compiled::FunctionalType { inputs, outputs } => Element::FunctionalType {
            inputs: inputs.leak(),
            outputs,
        },
        Compiled::Attributes { keyword } => Element::Attributes { keyword },
        Compiled::Carried {
            region,
            field,
            inits,
        } => Element::Carried {
            region,
            field,
            inits,
        },
        Compiled::DynamicList {
            values,
            constants,
            brackets,
        } => Element::DynamicList {
            values,
            constants,
            brackets: match brackets {
                hir_format::Brackets::Square => Brackets::Square,
                hir_format::Brackets::Round => Brackets::Round,
            },
        },
        Compiled::Optional {
            anchor,
            elements: inner,
        } => Element::Optional {
            anchor: match anchor {
                hir_format::Anchor::Region(index) => Anchor::Region(index),
                hir_format::Anchor::Flag(index) => Anchor::Flag(index),
                hir_format::Anchor::Property(index) => Anchor::Property(index),
                hir_format::Anchor::Values(slot) => Anchor::Values(slot),
            },
            elements: elements(inner),
        },
    }
}

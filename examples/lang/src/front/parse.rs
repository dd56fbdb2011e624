//! Turns text into a parse tree.

use hir_core::{Diagnostic, Location, Result};
use pest::Parser;
use pest::error::InputLocation;
use pest::iterators::{Pair, Pairs};

#[derive(pest_derive::Parser)]
#[grammar = "front/lang.pest"]
struct Grammar;

/// How deep brackets and `else if`s may nest.
pub(super) const MAX_NESTING: usize = 100;

/// One node of the parse tree.
pub(super) type Node<'s> = Pair<'s, Rule>;

/// Returns the functions of a program, and then the end of its text.
pub(super) fn parse(text: &str) -> Result<Pairs<'_, Rule>> {
    check_nesting(text)?;
    Grammar::parse(Rule::program, text).map_err(|error| {
        let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
        let error = error.renamed_rules(|rule| match rule {
            Rule::EOI => "the end".into(),
            Rule::ty | Rule::scalar => "type".into(),
            Rule::labelled => "loop".into(),
            _ => format!("{rule:?}").replace('_', " "),
        });
        let message = format!("syntax error: {}", error.variant.message());
        Diagnostic::error(Location::at(offset), message)
    })
}

/// Refuses brackets that nest too deeply for the parser, which recurses.
fn check_nesting(text: &str) -> Result<()> {
    let mut depth = 0_usize;
    let mut is_comment = false;
    for (offset, character) in text.char_indices() {
        match character {
            '\n' | '\r' => is_comment = false,
            _ if is_comment => {}
            '/' => is_comment = text[offset..].starts_with("//"),
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_NESTING {
            return Err(too_deep(Location::at(offset)));
        }
    }
    Ok(())
}

pub(super) fn too_deep(location: Location) -> Diagnostic {
    Diagnostic::error(
        location,
        format_args!("this nests more than {MAX_NESTING} levels deep"),
    )
}

/// Returns where a node starts. Ops with this location make errors and remarks point there.
pub(super) fn location(node: &Node<'_>) -> Location {
    Location::at(node.as_span().start())
}

pub(super) fn error(node: &Node<'_>, message: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(location(node), message)
}

pub(super) fn children<'s>(node: &Node<'s>) -> Vec<Node<'s>> {
    node.clone().into_inner().collect()
}

//! Reads a description into declarations and terms, without looking up any name.

use std::fmt::Display;

use hir_core::{Diagnostic, Location, Result};
use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};
use pest::iterators::Pair;

use grammar::{Grammar, Rule};

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "description.pest"]
    pub(super) struct Grammar;
}

/// How deeply terms may nest. The parser and the loader recurse over them.
const MAX_DEPTH: usize = 32;

/// `op name { ... }`, `type name { ... }` or `enum name { ... }`.
#[derive(Default)]
pub(crate) struct Declaration<'t> {
    pub documentation: String,
    pub keyword: &'t str,
    pub name: Term<'t>,
    pub fields: Vec<Field<'t>>,
    pub clauses: Vec<Term<'t>>,
    pub cases: Vec<Case<'t>>,
}

/// `#[attribute] name: ty`.
pub(crate) struct Field<'t> {
    pub attributes: Vec<Term<'t>>,
    pub name: Term<'t>,
    pub ty: Term<'t>,
}

/// `case conditions { clauses }`.
#[derive(Default)]
pub(crate) struct Case<'t> {
    pub conditions: Vec<Term<'t>>,
    pub clauses: Vec<Term<'t>>,
}

/// The token that a term starts with.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Token {
    #[default]
    Name,
    Number,
    String,
}

/// The values of a list that a term picks.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Part {
    #[default]
    All,
    /// `list[0]`
    First,
    /// `list[count..]`
    After(u8),
}

/// A name, a number or a string, as in `name`, `name(a, b)`, `name<a>` or `label = name`.
#[derive(Default)]
pub(crate) struct Term<'t> {
    pub offset: usize,
    pub label: Option<&'t str>,
    pub token: Token,
    /// The token's text, without quotes.
    pub text: &'t str,
    pub arguments: Vec<Term<'t>>,
    pub part: Part,
}

impl<'t> Term<'t> {
    pub(crate) fn location(&self) -> Location {
        Location::at(self.offset)
    }

    pub(crate) fn error(&self, message: impl Display) -> Diagnostic {
        Diagnostic::error(self.location(), message)
    }

    /// Returns the error for a name that is no `noun`, with a hint taken from the `known` names.
    pub(crate) fn unknown<'k>(
        &self,
        noun: &str,
        known: impl IntoIterator<Item = &'k str>,
    ) -> Diagnostic {
        let known: Vec<_> = known.into_iter().collect();
        let error = self.error(format_args!("'{}' is no {noun}", self.text));
        if known.is_empty() {
            return error;
        }
        error
            .help(format_args!("expected one of: {}", known.join(", ")))
            .suggest(self.text, known)
    }

    /// Returns the row of `table` that this term names.
    pub(crate) fn among<T: Copy>(&self, noun: &str, table: &[(&str, T)]) -> Result<T> {
        match table.iter().find(|(name, _)| *name == self.text) {
            Some(&(_, row)) => Ok(row),
            None => Err(self.unknown(noun, table.iter().map(|&(name, _)| name))),
        }
    }

    /// Returns the text of a term that must be a name alone.
    pub(crate) fn word(&self) -> Result<&'t str> {
        if self.token != Token::Name || !self.arguments.is_empty() || self.part != Part::All {
            return Err(self.error("expected a name here, and nothing more"));
        }
        Ok(self.text)
    }

    pub(crate) fn string(&self) -> Result<String> {
        if self.token != Token::String {
            return Err(self.error("expected a string in quotes"));
        }
        Ok(self.text.replace("\\\"", "\""))
    }

    pub(crate) fn number<T: std::str::FromStr>(&self) -> Result<T> {
        if self.token != Token::Number {
            return Err(self.error("expected a number"));
        }
        self.text
            .parse()
            .map_err(|_| self.error("this number is out of range"))
    }

    /// Returns the argument for each parameter. Arguments come in order, or have labels.
    pub(crate) fn bind<const N: usize>(&self, parameters: [&str; N]) -> Result<[&Self; N]> {
        let bound = self.bind_some(parameters, N)?;
        Ok(bound.map(|argument| argument.unwrap_or(self)))
    }

    /// Does what [`Self::bind`] does, where only the first `required` arguments must be given.
    pub(crate) fn bind_some<const N: usize>(
        &self,
        parameters: [&str; N],
        required: usize,
    ) -> Result<[Option<&Self>; N]> {
        let name = self.text;
        let usage = || match N {
            0 => format!("write it as `{name}`"),
            _ => format!("write it as `{name}({})`", parameters.join(", ")),
        };
        let mut bound = [None; N];
        for (mut position, argument) in self.arguments.iter().enumerate() {
            if let Some(label) = argument.label {
                position = parameters
                    .iter()
                    .position(|known| *known == label)
                    .ok_or_else(|| {
                        let error = argument.error(format_args!("'{name}' takes no '{label}'"));
                        error.help(usage()).suggest(label, parameters)
                    })?;
            }
            match bound.get_mut(position) {
                Some(place @ None) => *place = Some(argument),
                _ => {
                    return Err(argument
                        .error(format_args!("this is one too many for '{name}'"))
                        .help(usage()));
                }
            }
        }
        if let Some(missing) = bound[..required].iter().position(Option::is_none) {
            let error = self.error(format_args!("'{name}' lacks its '{}'", parameters[missing]));
            return Err(error.help(usage()));
        }
        Ok(bound)
    }
}

/// Reads the declarations of a description.
pub(crate) fn parse(text: &str) -> Result<Vec<Declaration<'_>>> {
    check_depth(text)?;
    let mut parsed = Grammar::parse(Rule::file, text).map_err(syntax_error)?;
    let pairs = parsed.next().into_iter().flat_map(Pair::into_inner);
    pairs
        .filter(|pair| pair.as_rule() == Rule::declaration)
        .map(declaration)
        .collect()
}

/// Refuses brackets that nest too deeply, outside strings and comments.
fn check_depth(text: &str) -> Result<()> {
    let mut depth = 0usize;
    let mut closer = None;
    let mut previous = 0;
    for (offset, byte) in text.bytes().enumerate() {
        match (closer, byte) {
            (Some(b'"'), b'"') if previous == b'\\' => {}
            (Some(end), _) if end == byte => closer = None,
            (None, b'"') => closer = Some(b'"'),
            (None, b'/') => closer = Some(b'\n'),
            (None, b'(' | b'<') => depth += 1,
            (None, b')' | b'>') => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            let message = format_args!("brackets may nest only {MAX_DEPTH} deep");
            return Err(Diagnostic::error(Location::at(offset), message));
        }
        previous = byte;
    }
    Ok(())
}

fn syntax_error(error: pest::error::Error<Rule>) -> Diagnostic {
    let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
    let mut expected = Vec::new();
    if let ErrorVariant::ParsingError { positives, .. } = error.variant {
        for rule in positives {
            let words = match rule {
                Rule::file | Rule::declaration | Rule::keyword => "'op', 'type' or 'enum'",
                Rule::name | Rule::term | Rule::field => "a name",
                Rule::number => "a number",
                Rule::open_brace => "'{'",
                Rule::close_brace => "'}'",
                Rule::close_bracket => "']'",
                Rule::close_angle => "'>'",
                Rule::close_parenthesis => "')'",
                Rule::colon => "':'",
                Rule::comma => "','",
                _ => continue,
            };
            if !expected.contains(&words) {
                expected.push(words);
            }
        }
    }
    let message = match expected[..] {
        [] => "this cannot be read".into(),
        _ => format!("expected {}", expected.join(" or ")),
    };
    Diagnostic::error(Location::at(offset), message)
}

fn declaration(pair: Pair<'_, Rule>) -> Result<Declaration<'_>> {
    let mut declared = Declaration::default();
    for part in pair.into_inner() {
        match part.as_rule() {
            Rule::doc if declared.keyword.is_empty() => {
                declared
                    .documentation
                    .push_str(&part.as_str()["///".len()..]);
                declared.documentation.push('\n');
            }
            Rule::keyword => declared.keyword = part.as_str(),
            Rule::name => declared.name = name(&part),
            Rule::field => declared.fields.push(field(part)?),
            Rule::case => declared.cases.push(case(part)?),
            Rule::term => declared.clauses.push(term(part)?),
            _ => {}
        }
    }
    Ok(declared)
}

fn name<'t>(pair: &Pair<'t, Rule>) -> Term<'t> {
    Term {
        offset: pair.as_span().start(),
        text: pair.as_str(),
        ..Term::default()
    }
}

fn field(pair: Pair<'_, Rule>) -> Result<Field<'_>> {
    let mut terms = Vec::new();
    let mut field_name = Term::default();
    for part in pair.into_inner() {
        match part.as_rule() {
            Rule::term => terms.push(term(part)?),
            Rule::name => field_name = name(&part),
            _ => {}
        }
    }
    Ok(Field {
        ty: terms.pop().unwrap_or_default(),
        attributes: terms,
        name: field_name,
    })
}

fn case(pair: Pair<'_, Rule>) -> Result<Case<'_>> {
    let mut case = Case::default();
    for part in pair.into_inner() {
        match part.as_rule() {
            Rule::term => case.clauses.push(term(part)?),
            Rule::open_brace => case.conditions = std::mem::take(&mut case.clauses),
            _ => {}
        }
    }
    Ok(case)
}

fn term(pair: Pair<'_, Rule>) -> Result<Term<'_>> {
    let mut read = name(&pair);
    for part in pair.into_inner() {
        let text = part.as_str();
        match part.as_rule() {
            Rule::label => read.label = Some(text),
            Rule::parameters | Rule::arguments => {
                let terms = part
                    .into_inner()
                    .filter(|inner| inner.as_rule() == Rule::term);
                read.arguments = terms.map(term).collect::<Result<_>>()?;
            }
            Rule::part => read.part = list_part(part)?,
            rule => {
                read.offset = part.as_span().start();
                (read.token, read.text) = match rule {
                    Rule::string => (Token::String, &text[1..text.len() - 1]),
                    Rule::number => (Token::Number, text),
                    _ => (Token::Name, text),
                };
            }
        }
    }
    Ok(read)
}

fn list_part(pair: Pair<'_, Rule>) -> Result<Part> {
    let whole = name(&pair);
    let mut parts = pair.into_inner();
    let count = parts.next().and_then(|number| number.as_str().parse().ok());
    let is_rest = parts.any(|part| part.as_rule() == Rule::rest);
    match count {
        Some(count) if is_rest => Ok(Part::After(count)),
        Some(0) => Ok(Part::First),
        _ => Err(whole.error("a part of a list is written `[0]`, or as in `[1..]`")),
    }
}

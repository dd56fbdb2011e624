//! Reads pipelines and pass options from text, in mlir-opt's syntax.

use grammar::{Grammar, Rule};
use hir_core::traits::SymbolTable;
use hir_core::{Context, Diagnostic, Error, Location, Result, Source};
use pest::Parser;
use pest::error::InputLocation;
use pest::iterators::{Pair, Pairs};

use super::{Anchor, Pipeline};
use crate::options::ForeignOption;
use crate::{OptionInfo, Pass, PassInfo, Scope, missing_pass, passes};

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "pipeline.pest"]
    pub(super) struct Grammar;
}

/// The most parentheses and braces that may be open at once. It bounds the grammar's recursion.
const MAX_NESTING: usize = 64;

impl Pipeline {
    /// Reads a pipeline such as `builtin.module(func.func(a, b{option=1}), c)`. The outer
    /// `builtin.module(...)` may be left out.
    ///
    /// # Errors
    ///
    /// Fails if `text` is malformed, names an unknown pass, anchor or option, gives an option an
    /// invalid value, or nests a module pass under an op that is not a module.
    pub fn parse(context: &Context, text: &str) -> Result<Self, Error> {
        Self::parse_items(context, text)
            .map_err(|error| error.with_source(Source::from_text("<pipeline>", text)))
    }

    /// Adds a pass with options written `a=1 b=2`, as they are after its command-line flag.
    ///
    /// # Errors
    ///
    /// Fails if `options` is malformed, names an unknown option, or gives one an invalid value.
    pub fn push_flag(&mut self, info: &PassInfo, options: &str) -> Result<(), Error> {
        let pass = parse_rule(Rule::options_alone, options)
            .and_then(|options| create_pass(info, options))
            .map_err(|error| {
                let source_name = format!("<--{}>", info.name);
                error.with_source(Source::from_text(&source_name, options))
            })?;
        self.push(&[], pass);
        Ok(())
    }

    fn parse_items(context: &Context, text: &str) -> Result<Self> {
        let mut items = parse_rule(Rule::pipeline, text)?;
        if let Some(inner) = strip_outer_module(&items) {
            items = inner;
        }
        let mut pipeline = Self::new();
        pipeline.add_items(context, &mut Vec::new(), items)?;
        Ok(pipeline)
    }

    /// Adds the passes and nested pipelines in `items`, under `anchors`.
    fn add_items(
        &mut self,
        context: &Context,
        anchors: &mut Vec<Anchor>,
        items: Pairs<Rule>,
    ) -> Result<()> {
        for item in items {
            let rule = item.as_rule();
            let mut inside = item.into_inner();
            let Some(name) = inside.next() else { continue };
            if rule == Rule::nested {
                anchors.push(find_anchor(context, &name)?);
                self.add_items(context, anchors, inside)?;
                anchors.pop();
                continue;
            }

            let info = find_pass(context, &name)?;
            let pass = create_pass(info, inside)?;
            if pass.scope() == Scope::Module
                && let Some(Anchor::Op(schema)) = anchors.last()
                && !schema.has::<SymbolTable>()
            {
                let message = format!(
                    "'{}' runs on a module, and not on '{}'",
                    info.name, schema.name
                );
                return Err(error_at(&name, message));
            }
            self.push(anchors, pass);
        }
        Ok(())
    }
}

/// If the whole pipeline is one `builtin.module(...)` or `any(...)`, returns the items inside.
fn strip_outer_module<'a>(items: &Pairs<'a, Rule>) -> Option<Pairs<'a, Rule>> {
    let first = items.peek()?;
    // The end of the input counts as a pair.
    if items.len() != 2 || first.as_rule() != Rule::nested {
        return None;
    }
    let mut inside = first.into_inner();
    let name = inside.next()?;
    matches!(name.as_str(), "builtin.module" | "any").then_some(inside)
}

fn error_at(pair: &Pair<Rule>, message: String) -> Diagnostic {
    Diagnostic::error(Location::at(pair.as_span().start()), message)
}

fn check_nesting(text: &str) -> Result<()> {
    let mut depth = 0usize;
    for (offset, byte) in text.bytes().enumerate() {
        match byte {
            b'(' | b'{' => depth += 1,
            b')' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_NESTING {
            return Err(Diagnostic::error(
                Location::at(offset),
                format_args!("a pipeline nests at most {MAX_NESTING} levels"),
            ));
        }
    }
    Ok(())
}

/// Parses all of `text` as `rule`, and returns the pairs inside the match.
fn parse_rule(rule: Rule, text: &str) -> Result<Pairs<'_, Rule>> {
    check_nesting(text)?;
    let mut parsed = Grammar::parse(rule, text).map_err(|error| {
        let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
        let example = if rule == Rule::pipeline {
            "builtin.module(func.func(first, second{option=1}))"
        } else {
            "first=1 second=2,3"
        };
        Diagnostic::error(Location::at(offset), "this cannot be read from here on")
            .help(format_args!("write it like '{example}'"))
    })?;
    let matched = parsed.next().expect("a rule that matched gives a pair");
    Ok(matched.into_inner())
}

/// Resolves the name under which passes are nested: `any`, or an op that owns an arena.
fn find_anchor(context: &Context, name: &Pair<Rule>) -> Result<Anchor> {
    let text = name.as_str();
    if text == "any" {
        return Ok(Anchor::Any);
    }
    if let Some(schema) = context.op(text)
        && schema.owns_arena()
    {
        return Ok(Anchor::Op(schema));
    }

    let known: Vec<_> = context
        .ops()
        .into_iter()
        .filter(|schema| schema.owns_arena())
        .map(|schema| schema.name)
        .chain(["any"])
        .collect();
    let error = error_at(name, format!("passes cannot be nested under '{text}'"));
    Err(error
        .help(format_args!("they can under {}", known.join(", ")))
        .suggest(text, known))
}

fn find_pass<'a>(context: &'a Context, name: &Pair<Rule>) -> Result<&'a PassInfo> {
    let text = name.as_str();
    let known = passes(context);
    known
        .iter()
        .find(|info| info.name == text)
        .ok_or_else(|| missing_pass(context, text, Location::at(name.as_span().start())))
}

/// Creates the pass that `info` describes, and sets its options.
fn create_pass(info: &PassInfo, options: Pairs<Rule>) -> Result<Box<dyn Pass>> {
    let mut pass = (info.create)();
    for mut option in options.map(Pair::into_inner) {
        let Some(name) = option.next() else { continue };
        let value = option.next();
        let text = value.as_ref().map_or("", Pair::as_str);

        let position = info
            .options
            .iter()
            .position(|known| known.name() == name.as_str());
        let Some(position) = position else {
            check_foreign_option(info, &name, text)?;
            continue;
        };
        if let Err(expected) = pass.set_option(position, text) {
            let message = format!("'{}' must be {expected}", name.as_str());
            return Err(error_at(value.as_ref().unwrap_or(&name), message));
        }
    }
    Ok(pass)
}

/// Checks an option that the pass lacks. Only an option of mlir-opt with a harmless value passes.
fn check_foreign_option(info: &PassInfo, name: &Pair<Rule>, value: &str) -> Result<()> {
    let Some(ForeignOption { harmless, .. }) = ForeignOption::find(info.name, name.as_str()) else {
        return Err(unknown_option_error(info, name));
    };
    if harmless.contains(&value) {
        return Ok(());
    }
    let message = format!(
        "only mlir-opt's default is supported for '{}'",
        name.as_str()
    );
    Err(error_at(name, message).help(format_args!("that is '{}'", harmless[0])))
}

fn unknown_option_error(info: &PassInfo, name: &Pair<Rule>) -> Diagnostic {
    let known: Vec<_> = info.options.iter().map(OptionInfo::name).collect();
    let listed = if known.is_empty() {
        "none".into()
    } else {
        known.join(", ")
    };
    let message = format!("'{}' has no option '{}'", info.name, name.as_str());
    error_at(name, message)
        .help(format_args!("it has {listed}"))
        .suggest(name.as_str(), known)
}

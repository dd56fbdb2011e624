//! Lists of passes, and their text.

use std::fmt;
use std::sync::Arc;

use grammar::{Grammar, Rule};
use hir_core::schema::Schema;
use hir_core::traits::SymbolTable;
use hir_core::{Context, Diagnostic, Error, Ir, Location, Module, Result, Source};
use pest::Parser;
use pest::error::InputLocation;
use pest::iterators::{Pair, Pairs};

use crate::options::ForeignOption;
use crate::{Pass, PassInfo, PassManager, Scope, passes};

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "pipeline.pest"]
    pub(super) struct Grammar;
}

/// The most parentheses and braces that may be unclosed at once, which keeps the grammar's recursion short.
const MAX_NESTING: usize = 64;

/// Picks among the functions and modules directly inside another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// All of them.
    Any,
    /// Those of one kind.
    Op(&'static Schema),
}

impl Anchor {
    pub(crate) fn matches(self, ir: &Ir) -> bool {
        self == Self::Any || self == Self::Op(ir.root().schema(ir))
    }
}

/// One pass, and where it runs.
#[derive(Clone)]
pub struct Step {
    /// The way down from the outermost module.
    pub anchors: Vec<Anchor>,
    /// The pass.
    pub pass: Arc<dyn Pass>,
    /// Whether it is a part of a pass that has more parts to come.
    pub is_continued: bool,
}

impl Step {
    /// The arenas that its anchors pick.
    pub fn targets<'a>(&self, module: &'a Ir) -> Vec<&'a Ir> {
        let below = |level: Vec<&'a Ir>, anchor: &Anchor| {
            level
                .into_iter()
                .flat_map(Ir::children)
                .filter(|ir| anchor.matches(ir))
                .collect()
        };
        self.anchors.iter().fold(vec![module], below)
    }
}

/// Passes in the order in which they run. Each has finished everywhere before the next starts.
#[derive(Clone, Default)]
pub struct Pipeline {
    steps: Vec<Step>,
}

impl Pipeline {
    /// A pipeline that does nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a pass that runs on the outermost module.
    #[must_use]
    pub fn then(mut self, pass: impl Pass) -> Self {
        self.push(&[], Box::new(pass));
        self
    }

    fn push(&mut self, anchors: &[Anchor], pass: Box<dyn Pass>) {
        let parts = pass.parts();
        if parts.is_empty() {
            return self.steps.push(Step {
                anchors: anchors.to_vec(),
                pass: pass.into(),
                is_continued: false,
            });
        }
        for (position, part) in parts.into_iter().enumerate() {
            if let Some(previous) = self.steps.last_mut()
                && position > 0
            {
                previous.is_continued = true;
            }
            self.push(anchors, part);
        }
    }

    /// Its steps.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Runs it, verifying after each pass. [`PassManager`] has more ways to.
    pub fn run(&self, module: &mut Module) -> Result<()> {
        PassManager::default().run(self, module)
    }

    /// Reads `builtin.module(func.func(a, b{option=1}), c)`. The outer `builtin.module(...)` may be left out.
    pub fn parse(context: &Context, text: &str) -> Result<Self, Error> {
        let mut pipeline = Self::new();
        let outcome = read(Rule::pipeline, text).and_then(|mut items| {
            let is_outermost = |item: &Pair<Rule>| {
                item.as_rule() == Rule::nested
                    && item
                        .clone()
                        .into_inner()
                        .next()
                        .is_some_and(|name| matches!(name.as_str(), "builtin.module" | "any"))
            };
            // The end of the input counts as a pair.
            match items
                .peek()
                .filter(|first| items.len() == 2 && is_outermost(first))
            {
                Some(only) => {
                    pipeline.add_items(context, &mut Vec::new(), &mut only.into_inner().skip(1))
                }
                None => pipeline.add_items(context, &mut Vec::new(), &mut items),
            }
        });
        outcome
            .map(|()| pipeline)
            .map_err(|error| error.with_source(Source::from_text("<pipeline>", text)))
    }

    /// Adds a pass with options written `a=1 b=2`, as they are after its flag.
    pub fn push_flag(&mut self, info: &PassInfo, options: &str) -> Result<(), Error> {
        let pass = read(Rule::options_alone, options).and_then(|options| configure(info, options));
        pass.map(|pass| self.push(&[], pass)).map_err(|error| {
            error.with_source(Source::from_text(&format!("<--{}>", info.name), options))
        })
    }

    fn add_items(
        &mut self,
        context: &Context,
        anchors: &mut Vec<Anchor>,
        items: &mut dyn Iterator<Item = Pair<'_, Rule>>,
    ) -> Result<()> {
        for item in items {
            let rule = item.as_rule();
            let mut inside = item.into_inner();
            let Some(name) = inside.next() else { continue };
            if rule == Rule::nested {
                anchors.push(anchor(context, &name)?);
                self.add_items(context, anchors, &mut inside)?;
                anchors.pop();
                continue;
            }
            let Some(info) = passes(context)
                .iter()
                .find(|info| info.name == name.as_str())
            else {
                let known = passes(context).iter().map(|info| info.name);
                return Err(
                    error_at(&name, format!("there is no pass '{}'", name.as_str()))
                        .suggest(name.as_str(), known),
                );
            };
            let pass = configure(info, inside)?;
            if let (Scope::Module, Some(Anchor::Op(schema))) = (pass.scope(), anchors.last())
                && !schema.has::<SymbolTable>()
            {
                return Err(error_at(
                    &name,
                    format!(
                        "'{}' runs on a module, and not on '{}'",
                        info.name, schema.name
                    ),
                ));
            }
            self.push(anchors, pass);
        }
        Ok(())
    }
}

fn error_at(pair: &Pair<Rule>, message: String) -> Diagnostic {
    Diagnostic::error(Location::at(pair.as_span().start()), message)
}

fn read(rule: Rule, text: &str) -> Result<Pairs<'_, Rule>> {
    let mut depths = text.bytes().scan(0usize, |depth, byte| {
        *depth = depth.saturating_add_signed(
            isize::from(b"({".contains(&byte)) - isize::from(b")}".contains(&byte)),
        );
        Some(*depth)
    });
    if let Some(offset) = depths.position(|depth| depth > MAX_NESTING) {
        return Err(Diagnostic::error(
            Location::at(offset),
            format_args!("a pipeline nests at most {MAX_NESTING} levels"),
        ));
    }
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
    Ok(parsed
        .next()
        .expect("a rule that matched gives a pair")
        .into_inner())
}

fn anchor(context: &Context, name: &Pair<Rule>) -> Result<Anchor> {
    match context.op(name.as_str()) {
        _ if name.as_str() == "any" => Ok(Anchor::Any),
        Some(schema) if schema.owns_arena() => Ok(Anchor::Op(schema)),
        _ => {
            let known: Vec<_> = context
                .ops()
                .into_iter()
                .filter(|schema| schema.owns_arena())
                .map(|schema| schema.name)
                .chain(["any"])
                .collect();
            let error = error_at(
                name,
                format!("passes cannot be nested under '{}'", name.as_str()),
            );
            Err(error
                .help(format_args!("they can under {}", known.join(", ")))
                .suggest(name.as_str(), known))
        }
    }
}

fn configure(info: &PassInfo, options: Pairs<Rule>) -> Result<Box<dyn Pass>> {
    let mut pass = (info.create)();
    for mut option in options.map(Pair::into_inner) {
        let Some(name) = option.next() else { continue };
        let known = || info.options.iter().map(|option| option.name());
        let Some(position) = known().position(|known| known == name.as_str()) else {
            if let Some(ForeignOption { harmless, .. }) =
                ForeignOption::find(info.name, name.as_str())
            {
                if harmless.contains(&option.next().map_or("", |value| value.as_str())) {
                    continue;
                }
                let message = format!(
                    "only mlir-opt's default is supported for '{}'",
                    name.as_str()
                );
                return Err(
                    error_at(&name, message).help(format_args!("that is '{}'", harmless[0]))
                );
            }
            let error = error_at(
                &name,
                format!("'{}' has no option '{}'", info.name, name.as_str()),
            );
            let all = if info.options.is_empty() {
                "none".into()
            } else {
                known().collect::<Vec<_>>().join(", ")
            };
            return Err(error
                .help(format_args!("it has {all}"))
                .suggest(name.as_str(), known()));
        };
        let value = option.next();
        let outcome = pass.set_option(position, value.as_ref().map_or("", Pair::as_str));
        outcome.map_err(|expected| {
            error_at(
                value.as_ref().unwrap_or(&name),
                format!("'{}' must be {expected}", name.as_str()),
            )
        })?;
    }
    Ok(pass)
}

impl Pipeline {
    /// Text that [`parse`](Self::parse) reads as this pipeline, with the options that are not at their defaults.
    pub fn display<'a>(&'a self, context: &'a Context) -> impl fmt::Display + 'a {
        fmt::from_fn(move |formatter| {
            write!(
                formatter,
                "builtin.module({})",
                describe(context, &self.steps, 0)
            )
        })
    }
}

impl FromIterator<Step> for Pipeline {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self {
            steps: steps.into_iter().collect(),
        }
    }
}

fn describe(context: &Context, steps: &[Step], depth: usize) -> String {
    let is_together = |a: &Step, b: &Step| {
        a.anchors.get(depth).is_some() && a.anchors.get(depth) == b.anchors.get(depth)
    };
    let item = |group: &[Step]| match group[0].anchors.get(depth) {
        Some(Anchor::Any) => format!("any({})", describe(context, group, depth + 1)),
        Some(Anchor::Op(schema)) => {
            format!("{}({})", schema.name, describe(context, group, depth + 1))
        }
        None => describe_pass(context, &*group[0].pass),
    };
    steps
        .chunk_by(is_together)
        .map(item)
        .collect::<Vec<_>>()
        .join(",")
}

fn describe_pass(context: &Context, pass: &dyn Pass) -> String {
    let Some(info) = passes(context).iter().find(|info| info.name == pass.name()) else {
        return pass.name().into();
    };
    let values = pass
        .option_values()
        .into_iter()
        .zip((info.create)().option_values());
    let quoted =
        |value: String| match value.contains(|c: char| c.is_whitespace() || "{}'\"".contains(c)) {
            true if value.contains('"') => format!("'{value}'"),
            true => format!("\"{value}\""),
            false => value,
        };
    let changed = info
        .options
        .iter()
        .zip(values)
        .filter(|(_, (value, default))| value != default);
    let options: Vec<_> = changed
        .map(|(option, (value, _))| format!("{}={}", option.name(), quoted(value)))
        .collect();
    if options.is_empty() {
        info.name.into()
    } else {
        format!("{}{{{}}}", info.name, options.join(" "))
    }
}

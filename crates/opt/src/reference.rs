//! `--print-reference`: Markdown that is made from the definitions of ops and passes.

use std::fmt::Write;

use hir_core::interfaces::{
    Branch, Call, Computation, Conditional, CustomSyntax, EffectKind, Function, Loop, MemoryAccess,
    RegionBranch, ViewLike,
};
use hir_core::schema::{Arity, Presence, Schema, TypeRule, ValueDefinition};
use hir_core::{Context, Diagnostic, Location, Result};
use hir_pass::{OptionInfo, passes};
use regex_lite::Regex;

/// The page of a dialect, or that of the passes.
pub(crate) fn page(context: &Context, name: &str) -> Result<String> {
    if name == "passes" {
        Ok(pass_page(context))
    } else if context.dialects().any(|dialect| dialect == name) {
        Ok(dialect_page(context, name))
    } else {
        let error = Diagnostic::error(
            Location::UNKNOWN,
            format_args!("there is no dialect '{name}'"),
        );
        Err(error.suggest(name, context.dialects().chain(["passes"])))
    }
}

/// A doc comment, without the links that only rustdoc can follow.
fn prose(documentation: &str) -> String {
    let link = Regex::new(r"\[(`[^`\]]+`)\](\([\w:]+\))?|\[([\w ]+)\]\(\w+::[\w:]+\)")
        .expect("the pattern is valid");
    let lines: Vec<_> = documentation
        .lines()
        .map(|line| line.strip_prefix(' ').unwrap_or(line))
        .collect();
    link.replace_all(&lines.join("\n"), "$1$3").into_owned()
}

/// Text that means nothing to Markdown.
fn plain(text: &str) -> String {
    text.chars()
        .flat_map(|c| {
            "\\`*_[]<>&~"
                .contains(c)
                .then_some('\\')
                .into_iter()
                .chain([c])
        })
        .collect()
}

/// A span of code, between more backticks than it holds in a row.
fn code(text: &str) -> String {
    let fence = "`".repeat(
        text.split(|c| c != '`')
            .map(str::len)
            .max()
            .unwrap_or_default()
            + 1,
    );
    let padding = if text.contains('`') { " " } else { "" };
    format!(
        "{fence}{padding}{}{padding}{fence}",
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    )
}

fn table(heading: [&str; 3], rows: &[[String; 3]]) -> String {
    let line = |cells: &[String; 3]| {
        format!(
            "| {} |\n",
            cells
                .each_ref()
                .map(|cell| cell.replace('|', "\\|"))
                .join(" | ")
        )
    };
    match rows {
        [] => String::new(),
        _ => {
            format!(
                "\n{}|---|---|---|\n{}",
                line(&heading.map(Into::into)),
                rows.iter().map(line).collect::<String>()
            )
        }
    }
}

fn list(label: &str, items: impl Iterator<Item = String>) -> String {
    let items: Vec<_> = items.map(|item| code(&item)).collect();
    if items.is_empty() {
        String::new()
    } else {
        format!("\n{label}: {}.\n", items.join(", "))
    }
}

fn pass_page(context: &Context) -> String {
    let mut text =
        "# Passes\n\nThis page is the output of `hir-opt --print-reference=passes`.\n".to_string();
    for info in passes(context) {
        let row = |(option, default): (&OptionInfo, String)| {
            [
                code(&option.name()),
                if default.is_empty() {
                    default
                } else {
                    code(&default)
                },
                prose(option.help),
            ]
        };
        let rows: Vec<_> = info
            .options
            .iter()
            .zip((info.create)().option_values())
            .map(row)
            .collect();
        let flag = code(&format!("--{}", info.name));
        let options = table(["Option", "Default", "Meaning"], &rows);
        _ = write!(
            text,
            "\n## {flag}\n\n{}\n{options}",
            prose(info.documentation)
        );
    }
    text
}

fn dialect_page(context: &Context, name: &str) -> String {
    let command = code(&format!("hir-opt --print-reference={name}"));
    let mut text = format!(
        "# The {} dialect\n\nThis page is the output of {command}.\n",
        code(name)
    );
    for (label, sigil, families) in [
        ("Types", '!', context.types()),
        ("Attributes", '#', context.attributes()),
    ] {
        let own = families
            .iter()
            .filter(|family| family.name.split('.').next() == Some(name));
        text += &list(label, own.map(|family| format!("{sigil}{}", family.name)));
    }
    let ops = context
        .ops()
        .into_iter()
        .filter(|schema| schema.dialect() == name);
    ops.fold(text, |text, schema| text + &op_section(context, schema))
}

fn op_section(context: &Context, schema: &Schema) -> String {
    let syntax = match &schema.format {
        Some(format) => code(format.text),
        None if context.implements::<CustomSyntax>(schema) => "custom".into(),
        None => "generic only".into(),
    };
    let interfaces = [
        ("LoopLikeOpInterface", context.implements::<Loop>(schema)),
        (
            "RegionBranchOpInterface",
            context.implements::<RegionBranch>(schema),
        ),
        (
            "ConditionalOpInterface",
            context.implements::<Conditional>(schema),
        ),
        ("BranchOpInterface", context.implements::<Branch>(schema)),
        ("CallOpInterface", context.implements::<Call>(schema)),
        (
            "FunctionOpInterface",
            context.implements::<Function>(schema),
        ),
        (
            "ExpressionOpInterface",
            context.implements::<Computation>(schema),
        ),
        (
            "MemoryAccessOpInterface",
            context.implements::<MemoryAccess>(schema),
        ),
        (
            "ViewLikeOpInterface",
            context.implements::<ViewLike>(schema),
        ),
    ];
    let interfaces = interfaces
        .into_iter()
        .filter(|known| known.1)
        .map(|known| known.0.to_string());
    format!(
        "\n## {}\n\n{}\n\nSyntax: {syntax}.\n\n{}\n{}{}",
        code(schema.name),
        prose(schema.documentation),
        builder(schema),
        list(
            "Traits and interfaces",
            schema
                .traits
                .iter()
                .map(|known| known.name())
                .chain(interfaces)
        ),
        table(["Field", "Kind", "Holds"], &fields(schema)),
    )
}

/// Shows the parameters of `build` in order, and says which regions it gives an entry block.
fn builder(schema: &Schema) -> String {
    let parameters = [&["builder"], schema.build_parameters].concat().join(", ");
    let mut text = format!("Builder: {}.", code(&format!("build({parameters})")));
    for region in schema.regions {
        let state = match region.arguments {
            Some(_) => "gets an entry block, without a terminator",
            None => "gets no block",
        };
        _ = write!(text, " The region {} {state}.", code(region.name));
    }
    text
}

fn kind(arity: Arity, noun: &str) -> String {
    match arity {
        Arity::One => noun.into(),
        Arity::Optional => format!("optional {noun}"),
        Arity::Variadic => format!("{noun}s"),
    }
}

fn fields(schema: &Schema) -> Vec<[String; 3]> {
    let slots = || schema.operands.fields.iter().chain(schema.results.fields);
    let slot = |slot: u8| code(slots().nth(slot.into()).map_or("", |field| field.name));
    let value = |field: &ValueDefinition, noun| {
        let types = match field.rule {
            TypeRule::Same(source) => format!("the type of {}", slot(source)),
            TypeRule::SameEach(source) => format!("the types of {}", slot(source)),
            TypeRule::Derived(source, _) => format!("a type that follows from {}", slot(source)),
            TypeRule::OfProperty(index) => format!(
                "the type of {}",
                code(schema.properties[usize::from(index)].name)
            ),
            TypeRule::Free | TypeRule::Fixed(_) => plain(field.constraint.description),
        };
        let effects = field.effects.iter().map(|effect| match effect {
            EffectKind::Read => "; read",
            EffectKind::Write => "; written",
            EffectKind::Allocate => "; allocated",
            EffectKind::Free => "; freed",
            EffectKind::Abort => "",
        });
        [
            code(field.name),
            kind(field.arity, noun),
            types + &effects.collect::<String>(),
        ]
    };
    let properties = schema
        .properties
        .iter()
        .zip(0..)
        .filter(|&(_, index)| schema.segments != Some(index));
    let properties = properties.map(|(property, _)| {
        let arity = if matches!(property.presence, Presence::Required) {
            Arity::One
        } else {
            Arity::Optional
        };
        [
            code(property.name),
            kind(arity, "property"),
            plain(property.description),
        ]
    });
    let regions = schema.regions.iter().map(|region| {
        let arguments: Vec<_> = region
            .arguments
            .into_iter()
            .flatten()
            .map(|argument| code(argument.name))
            .collect();
        [
            code(region.name),
            kind(region.arity, "region"),
            arguments.join(", "),
        ]
    });
    let operands = schema
        .operands
        .fields
        .iter()
        .map(|field| value(field, "operand"));
    let results = schema
        .results
        .fields
        .iter()
        .map(|field| value(field, "result"));
    operands
        .chain(properties)
        .chain(regions)
        .chain(results)
        .collect()
}

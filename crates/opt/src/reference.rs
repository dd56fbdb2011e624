//! `--print-reference`: Markdown that is made from the definitions of ops and passes.

mod markdown;

use std::fmt::Write;

use hir_core::interfaces::{
    Branch, Call, Computation, Conditional, CustomSyntax, EffectKind, Function, Loop, MemoryAccess,
    RegionBranch, ViewLike,
};
use hir_core::schema::{
    Arity, Presence, PropertyDefinition, RegionDefinition, Schema, TypeRule, ValueDefinition,
};
use hir_core::{Context, Diagnostic, Location, Result};
use hir_pass::passes;
use markdown::{Row, code, list, plain, prose, table};

/// Returns the page of a dialect, or that of the passes.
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

/// Returns the Markdown page that lists every pass with its options.
fn pass_page(context: &Context) -> String {
    let mut text =
        "# Passes\n\nThis page is the output of `hir-opt --print-reference=passes`.\n".to_string();
    for info in passes(context) {
        let defaults = (info.create)().option_values();
        let mut rows = Vec::new();
        for (option, default) in info.options.iter().zip(defaults) {
            let default = if default.is_empty() {
                default
            } else {
                code(&default)
            };
            rows.push([code(&option.name()), default, prose(option.help)]);
        }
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

/// Returns the Markdown page that lists the types, attributes and ops of the dialect `name`.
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
    for schema in ops {
        text += &op_section(context, schema);
    }
    text
}

fn op_section(context: &Context, schema: &Schema) -> String {
    let syntax = match &schema.format {
        Some(format) => code(format.text),
        None if context.implements::<CustomSyntax>(schema) => "custom".into(),
        None => "generic only".into(),
    };
    let name = code(schema.name);
    let description = prose(schema.documentation);
    let builder = builder(schema);
    let trait_names = schema.traits.iter().map(|definition| definition.name());
    let traits = list(
        "Traits and interfaces",
        trait_names.chain(interface_names(context, schema)),
    );
    let fields = table(["Field", "Kind", "Holds"], &field_rows(schema));
    format!("\n## {name}\n\n{description}\n\nSyntax: {syntax}.\n\n{builder}\n{traits}{fields}")
}

/// Returns the names of the op's interfaces, among those that the reference mentions.
fn interface_names(context: &Context, schema: &Schema) -> impl Iterator<Item = String> {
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
    interfaces
        .into_iter()
        .filter(|&(_, is_implemented)| is_implemented)
        .map(|(name, _)| name.to_string())
}

/// Shows the parameters of `build` in order, and says which regions it gives an entry block.
fn builder(schema: &Schema) -> String {
    if schema.variant.is_some() {
        return "The op is a row of a table, and has no struct of its own.".into();
    }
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

/// Returns `noun` as it suits a field of that arity, such as "optional operand".
fn kind(arity: Arity, noun: &str) -> String {
    match arity {
        Arity::One => noun.into(),
        Arity::Optional => format!("optional {noun}"),
        Arity::Variadic => format!("{noun}s"),
    }
}

/// Describes the op's operands, properties, regions and results, in that order.
fn field_rows(schema: &Schema) -> Vec<Row> {
    let mut rows = Vec::new();
    for field in schema.operands.fields {
        rows.push(value_row(schema, field, "operand"));
    }
    let segment_sizes = schema.segments.map(usize::from);
    // The last property of a described op only holds those that are not declared.
    let declared = schema.properties.len() - usize::from(schema.description.is_some());
    for (index, property) in schema.properties[..declared].iter().enumerate() {
        if Some(index) != segment_sizes {
            rows.push(property_row(property));
        }
    }
    for region in schema.regions {
        rows.push(region_row(region));
    }
    for field in schema.results.fields {
        rows.push(value_row(schema, field, "result"));
    }
    rows
}

fn value_row(schema: &Schema, field: &ValueDefinition, noun: &str) -> Row {
    let mut holds = describe_types(schema, field);
    for effect in field.effects {
        holds += match effect {
            EffectKind::Read => "; read",
            EffectKind::Write => "; written",
            EffectKind::Allocate => "; allocated",
            EffectKind::Free => "; freed",
            EffectKind::Abort => "",
        };
    }
    [code(field.name), kind(field.arity, noun), holds]
}

/// Says which types an operand or result field may have.
fn describe_types(schema: &Schema, field: &ValueDefinition) -> String {
    let slot_name = |slot: u8| {
        let mut slots = schema.operands.fields.iter().chain(schema.results.fields);
        code(slots.nth(slot.into()).map_or("", |field| field.name))
    };
    match field.rule {
        TypeRule::Same(source) => format!("the type of {}", slot_name(source)),
        TypeRule::SameEach(source) => format!("the types of {}", slot_name(source)),
        TypeRule::Derived(source, _) => format!("a type that follows from {}", slot_name(source)),
        TypeRule::OfProperty(index) => {
            let property = &schema.properties[usize::from(index)];
            format!("the type of {}", code(property.name))
        }
        TypeRule::FromProperty(index, _) => {
            let property = &schema.properties[usize::from(index)];
            format!("a type that follows from {}", code(property.name))
        }
        TypeRule::Free | TypeRule::Fixed(_) | TypeRule::Lazy(_) => {
            plain(field.constraint.description)
        }
    }
}

fn property_row(property: &PropertyDefinition) -> Row {
    let arity = match property.presence {
        Presence::Required => Arity::One,
        _ => Arity::Optional,
    };
    [
        code(property.name),
        kind(arity, "property"),
        plain(property.description),
    ]
}

fn region_row(region: &RegionDefinition) -> Row {
    let arguments = region.arguments.unwrap_or_default();
    let names: Vec<_> = arguments
        .iter()
        .map(|argument| code(argument.name))
        .collect();
    [
        code(region.name),
        kind(region.arity, "region"),
        names.join(", "),
    ]
}

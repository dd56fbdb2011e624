//! Prints a pipeline as text that parses back to the same pipeline.

use std::fmt;

use hir_core::Context;

use super::{Anchor, Pipeline, Step};
use crate::{Pass, passes};

impl Pipeline {
    /// Returns text that [`parse`](Self::parse) reads as this pipeline. Options that have their
    /// default values are left out.
    pub fn display<'a>(&'a self, context: &'a Context) -> impl fmt::Display + 'a {
        fmt::from_fn(move |formatter| {
            let steps = describe_steps(context, &self.steps, 0);
            write!(formatter, "builtin.module({steps})")
        })
    }
}

/// Describes steps that share their first `depth` anchors. Consecutive steps that also share the
/// next anchor are nested under it together.
fn describe_steps(context: &Context, steps: &[Step], depth: usize) -> String {
    let share_anchor = |first: &Step, second: &Step| {
        let anchor = first.anchors.get(depth);
        anchor.is_some() && anchor == second.anchors.get(depth)
    };
    let describe_group = |group: &[Step]| {
        let anchor = match group[0].anchors.get(depth) {
            None => return describe_pass(context, &*group[0].pass),
            Some(Anchor::Any) => "any",
            Some(Anchor::Op(schema)) => schema.name,
        };
        format!("{anchor}({})", describe_steps(context, group, depth + 1))
    };
    let items: Vec<_> = steps.chunk_by(share_anchor).map(describe_group).collect();
    items.join(",")
}

fn describe_pass(context: &Context, pass: &dyn Pass) -> String {
    let Some(info) = passes(context).iter().find(|info| info.name == pass.name()) else {
        return pass.name().into();
    };

    let values = pass.option_values();
    let defaults = (info.create)().option_values();
    let mut options = Vec::new();
    for ((option, value), default) in info.options.iter().zip(values).zip(defaults) {
        if value != default {
            options.push(format!("{}={}", option.name(), quote_if_needed(value)));
        }
    }

    if options.is_empty() {
        info.name.into()
    } else {
        format!("{}{{{}}}", info.name, options.join(" "))
    }
}

fn quote_if_needed(value: String) -> String {
    if value.contains('"') {
        format!("'{value}'")
    } else if value.contains(|c: char| c.is_whitespace() || "{}'".contains(c)) {
        format!("\"{value}\"")
    } else {
        value
    }
}

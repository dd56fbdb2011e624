//! Ops, regions and blocks.

use smallvec::SmallVec;

use super::attributes::Suffix;
use super::{Printer, numbering};
use crate::builtin::Unregistered;
use crate::interfaces::CustomSyntax;
use crate::limits::recurse;
use crate::schema::{Element, Format, Presence};
use crate::{Attr, Block, Handle, Ir, Op, Region, Values};

/// What starts a line directly inside a region.
#[derive(Clone, Copy)]
enum Line {
    Label(Block),
    Op(Op),
}

/// When the label of an entry block is printed.
#[derive(Clone, Copy, PartialEq)]
enum EntryLabel {
    Never,
    WithArguments,
    /// Also for an empty block, which could not otherwise be told from none.
    WithArgumentsOrNoOps,
}

#[inline]
fn undeclared(ir: &Ir, op: Op) -> impl Iterator<Item = (&'static [u8], Attr)> {
    op.attributes(ir)
        .iter()
        .map(|&(name, value)| (name.bytes(), value))
}

/// Whether `format` would put the attributes of `op` where its empty list of regions starts, to be read as a region.
fn is_ambiguous(ir: &Ir, op: Op, format: &Format) -> bool {
    if op.has_regions(ir) || op.attribute_dictionary(ir).is_none() {
        return false;
    }
    let elements = format
        .elements
        .iter()
        .filter(|element| !matches!(element, Element::Space));
    let mut neighbours = elements.clone().zip(elements.skip(1));
    neighbours.any(|pair| {
        matches!(
            pair,
            (
                Element::Regions { .. },
                Element::Attributes { keyword: false }
            )
        )
    })
}

impl<'a> Printer<'a> {
    #[inline]
    #[track_caller]
    pub(super) fn arena(&self) -> &'a Ir {
        self.arena
            .expect("a type or an attribute cannot print values")
    }

    fn inner_arena(&mut self, stand_in: Op, child: &'a Ir) -> &mut Self {
        let ir = self.arena();
        let is_silent = self.aliases.is_collecting();
        let names = if is_silent {
            self.names.clone()
        } else {
            numbering::assign_inner(&self.names.inner[stand_in.slot(ir)], child, self.options)
        };
        let outer = (
            self.arena.replace(child),
            std::mem::replace(&mut self.names, names),
        );
        self.operation(child.root());
        (self.arena, self.names) = outer;
        self
    }

    pub(super) fn operation(&mut self, op: Op) -> &mut Self {
        let ir = self.arena();
        if let Some(child) = op.nested(ir) {
            return if self.skipped.contains(&child.id()) {
                self
            } else {
                self.inner_arena(op, child)
            };
        }
        if self.options.debug_info && self.aliases.is_collecting() {
            // MLIR meets an op's location before its contents as it collects aliases, though it prints it after them.
            self.op_location(op);
        }
        if self
            .collector()
            .is_some_and(|collector| collector.has_met_twin(ir, op))
        {
            return self;
        }
        if !op.results(ir).is_empty() {
            self.result_names(op.results(ir)).text(" = ");
        }
        let schema = op.schema(ir);
        match &schema.format {
            _ if self.options.generic => self.generic_form(op),
            Some(format) if !schema.regions.is_empty() && is_ambiguous(ir, op, format) => {
                self.generic_form(op)
            }
            Some(format) => self.op_name(schema.name).formatted(op, format),
            None => match op.interface::<CustomSyntax>(ir) {
                Some(syntax) if syntax.fits_syntax(ir) => {
                    syntax.print(ir, self.op_name(schema.name))
                }
                _ => self.generic_form(op),
            },
        }
        if self.options.debug_info && !self.aliases.is_collecting() {
            self.op_location(op)
        } else {
            self
        }
    }

    /// `%0`, `%0:2` or `%sum, %carry`.
    #[inline]
    fn result_names(&mut self, results: Values<'_>) -> &mut Self {
        if results.len() == 1 {
            return self.value_stem(results.at(0));
        }
        let names = self.names.clone();
        let results = results.to_vec();
        let groups =
            results.chunk_by(|_, &next| names.member(next).is_some_and(|member| member > 0));
        self.list(groups, |printer, group| match group.len() {
            1 => printer.value_stem(group[0]),
            size => printer.value_stem(group[0]).text(":").integer(size),
        })
    }

    #[inline]
    fn op_name(&mut self, name: &str) -> &mut Self {
        let may_be_short = name.as_bytes().get(self.default_dialect.len()) == Some(&b'.');
        let short =
            may_be_short.then(|| name.strip_prefix(self.default_dialect)?.strip_prefix('.'));
        self.text(
            short
                .flatten()
                .filter(|short| !short.contains('.'))
                .unwrap_or(name),
        )
    }

    fn generic_form(&mut self, op: Op) {
        let ir = self.arena();
        let regions = |printer: &mut Self| {
            printer.list(op.regions(ir), |printer, region| {
                printer.blocks(region, EntryLabel::WithArgumentsOrNoOps, None)
            });
        };
        let unregistered = op.cast::<Unregistered>(ir);
        let properties = op
            .schema(ir)
            .properties
            .iter()
            .enumerate()
            .filter(|_| unregistered.is_none());
        let properties = properties.filter_map(|(index, property)| {
            Some((property.name.as_bytes(), op.property(ir, index)?))
        });
        if self.aliases.is_collecting() {
            // This is the order in which MLIR meets them.
            regions(self);
            self.types(op.operands(ir).types(ir))
                .types(op.results(ir).types(ir))
                .sorted_entries(properties.chain(undeclared(ir, op)).collect(), " {");
            return;
        }
        match unregistered {
            Some(op) => self.string(op.op_name(ir).bytes()),
            None => self.text("\"").text(op.schema(ir).name).text("\""),
        };
        self.text("(").values(op.operands(ir)).text(")");
        if !op.successors(ir).is_empty() {
            self.text("[")
                .list(op.successors(ir), Self::successor)
                .text("]");
        }
        if let Some(properties) = unregistered.and_then(|op| op.op_properties(ir)) {
            self.text(" <").attribute(properties).text(">");
        } else {
            let start = self.out.len();
            for (name, value) in properties {
                let opening = if self.out.len() == start { " <{" } else { ", " };
                self.text(opening).entry((name, value));
            }
            if self.out.len() > start {
                self.text("}>");
            }
        }
        if op.has_regions(ir) {
            regions(self.text(" ("));
            self.text(")");
        }
        if let Some(attributes) = op.attribute_dictionary(ir) {
            self.text(" ").attribute_content(attributes, Suffix::Always);
        }
        self.text(" : ")
            .function_type(op.operands(ir).types(ir), op.results(ir).types(ir));
    }

    /// Prints ` {name = value}` for `op`'s attributes and those of its properties that are not in `shown`.
    pub fn attributes(&mut self, op: Op, shown: &[&str]) -> &mut Self {
        self.unshown_attributes(op, " {", |_, name| shown.contains(&name))
    }

    /// The same after the keyword `attributes`.
    pub fn attributes_with_keyword(&mut self, op: Op, shown: &[&str]) -> &mut Self {
        self.unshown_attributes(op, " attributes {", |_, name| shown.contains(&name))
    }

    #[inline(always)]
    pub(super) fn unshown_attributes(
        &mut self,
        op: Op,
        opening: &str,
        is_shown: impl Fn(usize, &str) -> bool,
    ) -> &mut Self {
        let ir = self.arena();
        let is_bare = op.attribute_dictionary(ir).is_none()
            && op.stored_properties(ir).iter().all(Option::is_none);
        if is_bare {
            self
        } else {
            self.remaining_entries(op, opening, &is_shown)
        }
    }

    fn remaining_entries(
        &mut self,
        op: Op,
        opening: &str,
        is_shown: &dyn Fn(usize, &str) -> bool,
    ) -> &mut Self {
        let ir = self.arena();
        let schema = op.schema(ir);
        let mut entries = SmallVec::new();
        for (index, (property, &value)) in schema
            .properties
            .iter()
            .zip(op.stored_properties(ir))
            .enumerate()
        {
            if let Some(value) = value
                && !is_shown(index, property.name)
                && schema.segments != Some(index as u8)
                && !matches!(property.presence, Presence::Implied(implied) if implied() == value)
            {
                entries.push((property.name.as_bytes(), value));
            }
        }
        entries.extend(undeclared(ir, op).filter(|(name, _)| {
            !str::from_utf8(name).is_ok_and(|name| is_shown(usize::MAX, name))
        }));
        if entries.is_empty() {
            self
        } else {
            self.sorted_entries(entries, opening)
        }
    }

    fn sorted_entries(
        &mut self,
        mut entries: SmallVec<[(&[u8], Attr); 4]>,
        opening: &str,
    ) -> &mut Self {
        entries.sort_by_key(|entry| entry.0);
        if entries.is_empty() {
            self
        } else {
            self.text(opening).list(entries, Self::entry).text("}")
        }
    }

    /// Prints `(%a = %x, %b = %y)`.
    pub fn assignments(&mut self, arguments: Values<'_>, values: Values<'_>) -> &mut Self {
        self.text("(")
            .list(arguments.zip(values), |printer, (argument, value)| {
                printer.value(argument).text(" = ").value(value)
            })
            .text(")")
    }

    /// Prints ` iter_args(%a = %x) -> (i32)`, or nothing if nothing is carried.
    pub fn carried(&mut self, arguments: Values<'_>, inits: Values<'_>) -> &mut Self {
        let types = inits.types(self.arena());
        if inits.is_empty() {
            self
        } else {
            self.text(" iter_args")
                .assignments(arguments, inits)
                .text(" -> (")
                .types(types)
                .text(")")
        }
    }

    /// Prints a region, with a label for its arguments. A terminator that the parser would add is left out.
    pub fn region(&mut self, region: Region) -> &mut Self {
        self.blocks(
            region,
            EntryLabel::WithArguments,
            self.implicit_terminator(region),
        )
    }

    /// The same for a region whose arguments have been printed before it.
    pub fn body(&mut self, region: Region) -> &mut Self {
        self.blocks(region, EntryLabel::Never, self.implicit_terminator(region))
    }

    /// Prints a region with its terminator, whatever that is.
    pub fn region_with_terminator(&mut self, region: Region) -> &mut Self {
        self.blocks(region, EntryLabel::WithArguments, None)
    }

    /// The same for a region whose arguments have been printed before it.
    pub fn body_with_terminator(&mut self, region: Region) -> &mut Self {
        self.blocks(region, EntryLabel::Never, None)
    }

    /// Prints the two regions of `op` as ` {...} else {...}`, without the second if it has no block.
    pub fn then_and_else(&mut self, op: Op) -> &mut Self {
        let ir = self.arena();
        self.text(" ").body(op.region(ir, 0));
        if op.region(ir, 1).is_empty(ir) {
            self
        } else {
            self.text(" else ").body(op.region(ir, 1))
        }
    }

    /// Prints ` -> types`, or nothing if there are none.
    pub fn optional_result_types(&mut self, results: Values<'_>) -> &mut Self {
        let types = results.types(self.arena());
        if results.is_empty() {
            self
        } else {
            self.text(" -> ").result_types(types)
        }
    }

    fn implicit_terminator(&self, region: Region) -> Option<Op> {
        let ir = self.arena();
        region.parent(ir)?.schema(ir).terminator()?;
        let last = region.entry(ir)?.terminator(ir)?;
        let is_bare = last.operands(ir).is_empty()
            && last.attribute_dictionary(ir).is_none()
            && (last.is_leaf(ir) || last.walk(ir).nth(1).is_none());
        (is_bare && last.stored_properties(ir).iter().all(Option::is_none)).then_some(last)
    }

    fn blocks(&mut self, region: Region, label: EntryLabel, hidden: Option<Op>) -> &mut Self {
        let ir = self.arena();
        let inner = region
            .parent(ir)
            .and_then(|op| op.schema(ir).default_dialect)
            .unwrap_or_default();
        let outer = std::mem::replace(&mut self.default_dialect, inner);
        self.text("{");
        let needs_label = |block: Block| match label {
            _ if !block.is_entry(ir) => true,
            EntryLabel::Never => false,
            _ => {
                !block.arguments(ir).is_empty()
                    || label == EntryLabel::WithArgumentsOrNoOps && block.first_op(ir).is_none()
            }
        };
        let each_line = |visit: &mut dyn FnMut(Line)| {
            for block in region.blocks(ir) {
                if needs_label(block) {
                    visit(Line::Label(block));
                }
                block
                    .ops(ir)
                    .filter(|&op| Some(op) != hidden)
                    .for_each(|op| visit(Line::Op(op)));
            }
        };
        if self.may_fork && region.is_worth_threads(ir) {
            let mut lines = Vec::new();
            each_line(&mut |line| match line {
                Line::Op(op) if !op.is_leaf(ir) && op.is_heavy(ir) => {
                    self.lines_in_runs(&std::mem::take(&mut lines));
                    recurse(|| self.line(line));
                }
                _ => lines.push(line),
            });
            self.lines_in_runs(&lines);
        } else {
            recurse(|| each_line(&mut |line| self.line(line)));
        }
        self.default_dialect = outer;
        self.newline().text("}")
    }

    fn lines_in_runs(&mut self, lines: &[Line]) {
        // A short list of large ops is cut up too, as if it weighed at least 64 runs.
        let ir = self.arena();
        let least = (64 * super::parallel::RUN_WEIGHT).div_ceil(lines.len().max(1));
        let weight = |line: &Line| {
            if let Line::Op(op) = *line {
                op.weight(ir)
            } else {
                0
            }
            .max(least)
        };
        recurse(|| self.in_runs(lines, weight, |printer, &line| printer.line(line)));
    }

    #[inline]
    fn line(&mut self, line: Line) {
        match line {
            Line::Label(block) => self.newline().label(block),
            Line::Op(op) => {
                self.indent += 2;
                self.newline().operation(op).flush_if_full();
                self.indent -= 2;
            }
        }
    }

    fn label(&mut self, block: Block) {
        let ir = self.arena();
        self.successor(block);
        if !block.arguments(ir).is_empty() {
            self.text("(")
                .list(block.arguments(ir), |printer, value| {
                    printer
                        .value(value)
                        .text(": ")
                        .ty(value.ty(ir))
                        .argument_location(value)
                })
                .text(")");
        }
        let mut predecessors: SmallVec<[Block; 4]> = block.predecessors(ir).collect();
        predecessors.sort_unstable_by_key(|from| self.names.block_order.get(from.index()));
        match predecessors.len() {
            0 if block.is_entry(ir) => self.text(":"),
            0 => self.text(":  // no predecessors"),
            1 => self.text(":  // pred: "),
            count => self.text(":  // ").integer(count).text(" preds: "),
        };
        self.list(predecessors, Self::successor);
    }
}

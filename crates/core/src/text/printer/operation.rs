//! Prints one op: its results, its name, and the pieces that custom syntaxes share.
//!
//! An *arena* is the `Ir` of one function or module. A function appears in its module's arena as a
//! *stand-in* op.

use smallvec::SmallVec;

use super::generic::other_properties;
use super::{OpStart, Printer};
use crate::interfaces::CustomSyntax;
use crate::ir::Slot;
use crate::schema::{Element, Format, Presence};
use crate::{Attr, Ir, Op, Type, Values};

/// Returns the attributes of `op` that are not properties.
#[inline]
pub(super) fn undeclared(ir: &Ir, op: Op) -> impl Iterator<Item = (&'static [u8], Attr)> {
    op.attributes(ir)
        .iter()
        .map(|&(name, value)| (name.bytes(), value))
}

/// Whether a type, a property or an attribute of `op` may print as an alias.
fn may_print_alias(ir: &Ir, op: Op) -> bool {
    let properties = op.stored_properties(ir).iter().copied().flatten();
    let mut attributes = properties.chain(op.attribute_dictionary(ir));
    let mut types = op.operands(ir).types(ir).chain(op.results(ir).types(ir));
    attributes.any(Attr::may_print_alias) || types.any(Type::may_print_alias)
}

/// Whether `format` would print the attributes of `op` where its empty list of regions starts, so
/// that they would be read back as a region.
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
    /// Returns the `Ir` of the function or module that is being printed. Panics if only a type or
    /// an attribute is being printed.
    #[inline]
    #[track_caller]
    pub(super) fn arena(&self) -> &'a Ir {
        self.arena
            .expect("a type or an attribute cannot print values")
    }

    /// Prints the function or module `child`, which `stand_in` represents in the current arena.
    fn nested_arena_op(&mut self, stand_in: Op, child: &'a Ir) -> &mut Self {
        let ir = self.arena();
        if !self.aliases.is_collecting() {
            let inner = &self.names.inner[stand_in.slot_index(ir)];
            let names = self.namer.name_inner(inner, child);
            let outer_names = std::mem::replace(&mut self.names, names);
            self.root_of(child);
            let names = std::mem::replace(&mut self.names, outer_names);
            self.namer.recycle(names);
        } else if self.must_enter(stand_in) {
            self.root_of(child);
        }
        self
    }

    /// Whether this round has anything to do in the arena of `stand_in`.
    pub(super) fn must_enter(&self, stand_in: Op) -> bool {
        let may_print_alias = |slot: &Slot| slot.digest().may_print_alias;
        !self.aliases.is_collecting()
            || self.options.debug_info
            || stand_in.slot(self.arena()).is_some_and(may_print_alias)
    }

    fn root_of(&mut self, child: &'a Ir) {
        let outer = self.arena.replace(child);
        self.operation(child.root());
        self.arena = outer;
    }

    /// Prints `op` with its result names and, if requested, its location. Uses the op's custom form
    /// where that can be read back, and otherwise the generic form.
    pub(super) fn operation(&mut self, op: Op) -> &mut Self {
        let ir = self.arena();
        if let Some(child) = op.nested(ir) {
            return self.nested_arena_op(op, child);
        }
        if self.aliases.is_collecting() {
            return self.collect_aliases(op);
        }

        if let Some(starts) = &mut self.op_starts {
            starts.push(OpStart {
                offset: self.out.len(),
                location: op.location(ir),
            });
        }
        if !op.results(ir).is_empty() {
            self.result_names(op.results(ir)).text(" = ");
        }
        self.op_from_name(op);
        if self.options.debug_info {
            self.op_location(op)
        } else {
            self
        }
    }

    /// Goes through `op` in the silent round, if it may have aliases to add.
    fn collect_aliases(&mut self, op: Op) -> &mut Self {
        let ir = self.arena();
        if self.options.debug_info {
            // MLIR collects the aliases of an op's location before those of its contents, though it
            // prints the location last.
            self.op_location(op);
        }
        if op.is_leaf(ir) && !may_print_alias(ir, op) {
            return self;
        }
        // A twin is an earlier op with the same signature (kind, types and property), whose aliases
        // have already been collected.
        if let Some(collector) = self.collector()
            && collector.has_met_twin(ir, op)
        {
            return self;
        }
        self.op_from_name(op)
    }

    /// Prints `op` from its name on, without the names of its results and without its location. This
    /// is for a syntax that shows the op of a region on its own line.
    pub fn op_without_results(&mut self, op: Op) -> &mut Self {
        if self.options.debug_info && self.aliases.is_collecting() {
            // MLIR defines an alias for the location, although it does not use it.
            self.op_location(op);
        }
        self.op_from_name(op)
    }

    /// Prints the name of `op` and what follows it, in custom or in generic form.
    #[inline]
    fn op_from_name(&mut self, op: Op) -> &mut Self {
        let ir = self.arena();
        let schema = op.schema(ir);
        match &schema.format {
            _ if self.options.generic || !other_properties(ir, op).is_empty() => {
                self.generic_form(op)
            }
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
        self
    }

    /// Prints `%0`, `%0:2` or `%sum, %carry`.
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

    /// Prints the name of an op, without its dialect if that is the default one.
    #[inline]
    fn op_name(&mut self, name: &str) -> &mut Self {
        // Testing one byte first rules out most names cheaply.
        if name.as_bytes().get(self.default_dialect.len()) == Some(&b'.')
            && let Some(rest) = name.strip_prefix(self.default_dialect)
            && let Some(short) = rest.strip_prefix('.')
            && !short.contains('.')
        {
            return self.text(short);
        }
        self.text(name)
    }

    /// Prints ` {name = value}` for `op`'s attributes and those of its properties that are not in
    /// `shown`.
    pub fn attributes(&mut self, op: Op, shown: &[&str]) -> &mut Self {
        self.unshown_attributes(op, " {", |_, name| shown.contains(&name))
    }

    /// Prints as [`Self::attributes`] does, with the keyword `attributes` before the dictionary.
    pub fn attributes_with_keyword(&mut self, op: Op, shown: &[&str]) -> &mut Self {
        self.unshown_attributes(op, " attributes {", |_, name| shown.contains(&name))
    }

    /// Prints `opening` and a dictionary of the attributes and properties that the op's syntax does
    /// not show, if there are any. `is_shown` gets a property's index, or `None` for an attribute,
    /// and the name.
    #[inline(always)]
    pub(super) fn unshown_attributes(
        &mut self,
        op: Op,
        opening: &str,
        is_shown: impl Fn(Option<usize>, &str) -> bool,
    ) -> &mut Self {
        let ir = self.arena();
        let mut properties = op
            .schema(ir)
            .properties
            .iter()
            .zip(op.stored_properties(ir))
            .enumerate();
        let is_all_shown = op.attribute_dictionary(ir).is_none()
            && properties.all(|(index, (property, value))| {
                value.is_none() || is_shown(Some(index), property.name)
            });
        if is_all_shown {
            self
        } else {
            self.print_unshown_entries(op, opening, &is_shown)
        }
    }

    /// The slow path of [`Self::unshown_attributes`]. Segment sizes are left out, and so are
    /// properties that equal their implied (default) value.
    fn print_unshown_entries(
        &mut self,
        op: Op,
        opening: &str,
        is_shown: &dyn Fn(Option<usize>, &str) -> bool,
    ) -> &mut Self {
        let ir = self.arena();
        let schema = op.schema(ir);
        let mut entries = SmallVec::new();
        let properties = schema.properties.iter().zip(op.stored_properties(ir));
        for (index, (property, &value)) in properties.enumerate() {
            if let Some(value) = value
                && !is_shown(Some(index), property.name)
                && schema.segments != Some(index as u8)
                && !matches!(property.presence, Presence::Implied(implied) if implied() == value)
            {
                entries.push((property.name.as_bytes(), value));
            }
        }
        for (name, value) in undeclared(ir, op) {
            if !str::from_utf8(name).is_ok_and(|name| is_shown(None, name)) {
                entries.push((name, value));
            }
        }
        if entries.is_empty() {
            self
        } else {
            self.print_sorted_dictionary(entries, opening)
        }
    }

    /// Prints `opening`, the entries sorted by name, and `}`. Prints nothing if there are no
    /// entries.
    pub(super) fn print_sorted_dictionary(
        &mut self,
        mut entries: SmallVec<[(&[u8], Attr); 4]>,
        opening: &str,
    ) -> &mut Self {
        entries.sort_by_key(|&(name, _)| name);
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

    /// Prints ` iter_args(%a = %x) -> (i32)`, or nothing if there are no loop-carried values.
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

    /// Prints ` -> types`, or nothing if there are no results.
    pub fn optional_result_types(&mut self, results: Values<'_>) -> &mut Self {
        let types = results.types(self.arena());
        if results.is_empty() {
            self
        } else {
            self.text(" -> ").result_types(types)
        }
    }
}

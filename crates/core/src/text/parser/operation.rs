//! One op, in generic or custom form.

use smallvec::SmallVec;

use super::{BYTES_PER_OP, Kind, Parser, ValueName, lossy};
use crate::builtin::Unregistered;
use crate::diagnostic::counted;
use crate::interfaces::CustomSyntax;
use crate::schema::{Flags, Schema};
use crate::{
    Attr, Block, Brackets, Diagnostic, Ir, Location, Name, Op, OpKind, OpState, Position, Result,
    Severity,
};

/// An op that has been read, and that needs nothing around it.
pub(super) enum Standalone {
    Arena(Box<Ir>),
    /// A symbol with no regions, such as a global.
    Symbol(Box<OpState>),
}

impl Standalone {
    fn is_for(schema: &Schema) -> bool {
        schema.owns_arena() || schema.flags.contains(Flags::SYMBOL) && schema.regions.is_empty()
    }

    /// Whether it can go into another arena than the one that was being filled.
    pub(super) fn is_portable(&self) -> bool {
        let Self::Symbol(state) = self else {
            return true;
        };
        state.operands.is_empty() && state.regions.is_empty() && state.successors.is_empty()
    }
}

impl Parser<'_> {
    /// Reads an op, and adds it to `block`.
    pub(super) fn operation(&mut self, block: Block) -> Result<()> {
        let start = self.location();
        let mut first = None;
        let mut others = Vec::new();
        if self.is_at_value() {
            first = Some(self.result_group()?);
            while self.eat(",") {
                others.push(self.result_group()?);
            }
            self.expect("=")?;
        }
        let outer_start = std::mem::replace(&mut self.op_start, self.token.start);
        let location = self.location();
        let is_generic = self.is_at_string();
        let (schema, foreign_name) = self.op_name()?;
        let mut state = OpState::new(schema, location);
        if let Some(name) = foreign_name {
            state.set(Unregistered::OP_NAME, name);
        }
        let op = match Standalone::is_for(schema) {
            true => self.standalone_op(state, is_generic)?,
            false => self
                .op_body(&mut state, is_generic)
                .map(|()| self.ir.create_op(&state))?,
        };
        op.move_to(&mut self.ir, Position::End(block));
        self.op_start = outer_start;

        match first {
            Some((name, 1)) if others.is_empty() && op.results(&self.ir).len() == 1 => {
                self.define(name, op.result(&self.ir, 0), 1)
            }
            Some(first) => self.define_results(op, &[&[first], &others[..]].concat(), start),
            None => Ok(()),
        }
    }

    #[inline(never)]
    fn define_results(
        &mut self,
        op: Op,
        groups: &[(ValueName, usize)],
        start: Location,
    ) -> Result<()> {
        let named = groups
            .iter()
            .fold(0, |sum, group| group.1.saturating_add(sum));
        let count = op.results(&self.ir).len();
        if named != count {
            let message = format!(
                "'{}' has {}, but {named} are named",
                op.name(&self.ir),
                counted(count, "result")
            );
            return Err(Diagnostic::error(start, message));
        }
        let mut position = 0;
        for &(name, size) in groups {
            self.define(name, op.result(&self.ir, position), size)?;
            position += size;
        }
        Ok(())
    }

    /// `%name` or `%name:2`.
    #[inline(always)]
    fn result_group(&mut self) -> Result<(ValueName, usize)> {
        let name = self.plain_value_name()?;
        if !self.eat(":") {
            return Ok((name, 1));
        }
        let location = self.location();
        let size = usize::try_from(self.integer()?)
            .ok()
            .filter(|&size| size > 0);
        Ok((
            name,
            size.ok_or_else(|| {
                Diagnostic::error(location, "a name stands for at least one result")
            })?,
        ))
    }

    /// Reads the name of an op, and gives its kind, with that name if it is not registered.
    #[inline(always)]
    fn op_name(&mut self) -> Result<(&'static Schema, Option<Name>)> {
        let location = self.location();
        if self.token.kind == Kind::String {
            let name = self.string_bytes()?;
            return match self.context.op(&name) {
                Some(schema) => Ok((schema, None)),
                None => self
                    .check_foreign_name(&name, location)
                    .map(|()| (Unregistered::SCHEMA, Some(Name::new(name)))),
            };
        }
        if self.token.kind != Kind::Word {
            return Err(self.expected("an op"));
        }
        let name = self.bump();
        let qualified = || {
            SmallVec::<[u8; 64]>::from_iter(
                self.default_dialect
                    .bytes()
                    .chain([b'.'])
                    .chain(name.iter().copied()),
            )
        };
        let schema = self.context.op(name).or_else(|| {
            self.context
                .op(qualified())
                .filter(|_| !name.contains(&b'.'))
        });
        schema
            .map(|schema| (schema, None))
            .ok_or_else(|| self.unknown_op(name, location))
    }

    fn check_foreign_name(&self, name: &[u8], location: Location) -> Result<()> {
        let dialect = name.split(|&byte| byte == b'.').next().unwrap_or_default();
        if name.is_empty() || name.contains(&0) {
            return Err(Diagnostic::error(
                location,
                "the name of an op cannot be empty or hold a null byte",
            ));
        } else if self.context.has_dialect(dialect) {
            return Err(self.unknown_op(name, location));
        }
        self.check_unregistered(location, dialect)
    }

    #[cold]
    fn unknown_op(&self, name: &[u8], location: Location) -> Diagnostic {
        let name = lossy(name);
        let known = self.context.ops().into_iter().map(|schema| schema.name);
        let error = match name.split_once('.') {
            Some((dialect, _)) if !self.context.has_dialect(dialect.as_bytes()) => {
                let message = format!(
                    "'{name}' is written in the syntax of the dialect '{dialect}', which is not registered"
                );
                Diagnostic::error(location, message).help(
                    "`mlir-opt --mlir-print-op-generic` gives a form that can be read with --allow-unregistered-dialect. \
                     For a dialect of your own, give its `register` function to the context",
                )
            }
            _ => Diagnostic::error(location, format_args!("unknown op '{name}'")),
        };
        let local = known
            .clone()
            .filter_map(|known| known.strip_prefix(self.default_dialect)?.strip_prefix('.'));
        match known.clone().find(|known| {
            known
                .split_once('.')
                .is_some_and(|(_, short)| short == name)
        }) {
            Some(qualified) => error.help(format_args!("did you mean '{qualified}'?")),
            None => error.suggest(&name, known.chain(local)),
        }
    }

    #[inline(never)]
    fn standalone_op(&mut self, state: OpState, is_generic: bool) -> Result<Op> {
        Ok(
            match self
                .take_read_ahead(state.schema)
                .map_or_else(|| self.standalone(state, is_generic), Ok)?
            {
                Standalone::Arena(child) => self.ir.adopt(child),
                Standalone::Symbol(state) => self.ir.create_op(&state),
            },
        )
    }

    /// Reads what follows the name of a function, a module or a global.
    pub(super) fn standalone(
        &mut self,
        mut state: OpState,
        is_generic: bool,
    ) -> Result<Standalone> {
        match state.schema.owns_arena() {
            true => self.arena(&mut state, is_generic).map(Standalone::Arena),
            false => self
                .op_body(&mut state, is_generic)
                .map(|()| Standalone::Symbol(Box::new(state))),
        }
    }

    fn arena(&mut self, state: &mut OpState, is_generic: bool) -> Result<Box<Ir>> {
        let mut sibling = self.spare.take().unwrap_or_else(|| self.ir.sibling());
        if self.depth <= 1 && !state.schema.flags.contains(Flags::SYMBOL_TABLE) {
            sibling.reserve_ops((self.source.len() - self.token.start) / BYTES_PER_OP);
        }
        let outer = std::mem::replace(&mut self.ir, sibling);
        self.op_body(state, is_generic)?;
        if !state.operands.is_empty()
            || !state.result_types.is_empty()
            || !state.successors.is_empty()
        {
            let message = format!(
                "'{}' has no operands, results or successors",
                state.schema.name
            );
            return Err(Diagnostic::error(state.location, message));
        }
        self.replace_placeholders();
        let mut child = Box::new(std::mem::replace(&mut self.ir, outer));
        child.create_root(state);
        child.trim_into(Some(self.spare.insert(self.ir.sibling())));
        Ok(child)
    }

    #[inline]
    fn op_body(&mut self, state: &mut OpState, is_generic: bool) -> Result<()> {
        if is_generic {
            self.generic_form(state)?;
        } else {
            let outer = std::mem::replace(
                &mut self.default_dialect,
                state.schema.default_dialect.unwrap_or_default(),
            );
            self.custom_form(state)
                .map_err(|error| self.within_op(error, state))?;
            self.default_dialect = outer;
        }
        state.location = self.trailing_location(state.location)?;
        Ok(())
    }

    /// Points at the op as well, if an error in its own syntax is on another line.
    #[cold]
    fn within_op(&self, error: Diagnostic, state: &OpState) -> Diagnostic {
        let between = error
            .location()
            .offset()
            .and_then(|offset| self.source.get(self.op_start..offset));
        let is_innermost = state.location.offset() == Some(self.op_start);
        match is_innermost && between.is_some_and(|text| text.contains(&b'\n')) {
            true => error.label(
                state.location,
                format_args!("while reading this '{}'", state.schema.name),
            ),
            false => error,
        }
    }

    #[inline(always)]
    fn custom_form(&mut self, state: &mut OpState) -> Result<()> {
        let schema: &'static Schema = state.schema;
        if let Some(format) = &schema.format {
            return self.formatted(format, state);
        }
        match self.context.methods::<CustomSyntax>(schema) {
            Some(syntax) => (syntax.parse)(self, state),
            None => Err(Diagnostic::error(
                state.location,
                format_args!("'{}' has only the generic form", schema.name),
            )),
        }
    }

    /// `(operands) [successors] <properties> (regions) {attributes} : type`.
    #[inline(never)]
    fn generic_form(&mut self, state: &mut OpState) -> Result<()> {
        let mut names = SmallVec::<[ValueName; 4]>::new();
        self.list(Brackets::Round, |parser| {
            parser.value_name().map(|name| names.push(name))
        })?;
        if self.is_at("[") {
            state.successors.extend(
                self.enclosed(Brackets::Square, |parser| parser.separated(Self::successor))?,
            );
        }
        if self.is_at("<") {
            let properties = self.enclosed(Brackets::Angle, Self::attribute)?;
            self.set_properties(state, properties)?;
        }
        if self.is_at("(") {
            state
                .regions
                .extend(self.enclosed(Brackets::Round, |parser| {
                    parser.separated(|parser| parser.bare_region(&[]))
                })?);
        }
        if self.is_at("{") {
            let declared = state.properties.clone();
            state.add_attributes(self.dictionary_entries()?);
            // As in MLIR, what `<...>` says wins.
            state
                .properties
                .iter_mut()
                .zip(declared)
                .for_each(|(slot, declared)| *slot = declared.or(*slot));
        }
        self.expect(":")?;
        let signature = self.function_type()?;
        state.result_types.extend_from_slice(signature.results);
        state.operands = self.resolve_each(&names, signature.inputs)?;
        // An op without operands need not say that each of its groups is empty.
        if names.is_empty()
            && state
                .schema
                .segments
                .is_some_and(|index| state.properties[usize::from(index)].is_none())
        {
            state
                .schema
                .operands
                .fields
                .iter()
                .for_each(|_| state.end_operand_field());
        }
        Ok(())
    }

    fn set_properties(&mut self, state: &mut OpState, properties: Attr) -> Result<()> {
        let name = state.schema.name;
        if state.schema == Unregistered::SCHEMA {
            state.set(Unregistered::OP_PROPERTIES, properties);
            return Ok(());
        }
        let entries = properties
            .as_dictionary()
            .filter(|_| !state.schema.properties.is_empty());
        for &(key, value) in entries.ok_or_else(|| {
            Diagnostic::error(
                state.location,
                format_args!("'{name}' cannot have the properties {properties}"),
            )
        })? {
            // Older text spells the sizes of operand segments in snake case.
            let spelling = if key == "operand_segment_sizes" {
                b"operandSegmentSizes"
            } else {
                key.bytes()
            };
            match state.schema.property_index(spelling) {
                Some(index) => state.properties[index] = Some(value),
                None => {
                    let message = format!("'{name}' has no property '{key}', so it is ignored");
                    let known = state.schema.properties.iter().map(|property| property.name);
                    self.traces.warnings.push(
                        Diagnostic::new(Severity::Warning, state.location, message)
                            .suggest(&key.text(), known),
                    );
                }
            }
        }
        Ok(())
    }

    /// Reads `{name = value, ...}` into `state`, if it comes next.
    #[inline]
    pub fn attributes(&mut self, state: &mut OpState) -> Result<()> {
        if self.is_at("{") {
            self.attribute_dictionary(state)
        } else {
            Ok(())
        }
    }

    /// The same with a warning, for a syntax that has no place for attributes but has been printed with them.
    pub fn misplaced_attributes(&mut self, state: &mut OpState) -> Result<()> {
        if self.is_at("{") {
            self.warn(self.error(format_args!(
                "'{}' takes attributes only in generic form",
                state.schema.name
            )));
        }
        self.attributes(state)
    }

    /// Reads `attributes {name = value, ...}` into `state`, if it comes next.
    #[inline]
    pub fn attributes_with_keyword(&mut self, state: &mut OpState) -> Result<()> {
        if self.eat("attributes") {
            self.attribute_dictionary(state)
        } else {
            Ok(())
        }
    }

    fn attribute_dictionary(&mut self, state: &mut OpState) -> Result<()> {
        let location = self.location();
        let entries = self.dictionary_entries()?;
        let is_given = |name: Name| {
            state
                .schema
                .property_index(name.bytes())
                .is_some_and(|index| state.properties[index].is_some())
        };
        if let Some((name, _)) = entries.iter().find(|(name, _)| is_given(*name)) {
            return Err(Diagnostic::error(
                location,
                format_args!("'{name}' is given by this op's syntax, and again here"),
            ));
        }
        state.add_attributes(entries);
        Ok(())
    }
}

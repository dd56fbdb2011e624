//! Reads one op: its results, its name, and its custom form or [generic form](super::generic).
//!
//! An *arena* is the `Ir` of one function or module. A function appears in its module's arena as a
//! *stand-in* op.

use smallvec::SmallVec;

use super::{BYTES_PER_OP, Kind, Parser, ValueName, lossy};
use crate::builtin::Unregistered;
use crate::diagnostic::counted;
use crate::interfaces::CustomSyntax;
use crate::ir::Slot;
use crate::schema::{Flags, Schema};
use crate::{Block, Diagnostic, Ir, Location, Name, Op, OpKind, OpState, Result};

/// How many arenas are made at a time.
const BLANK_BATCH: usize = 16;

/// The syntax that an op is written in.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Custom,
    Generic,
}

/// `%name` or `%name:2`: a name for `size` consecutive results.
#[derive(Clone, Copy)]
struct ResultGroup {
    name: ValueName,
    size: usize,
}

/// An op that has been read, and that needs nothing around it.
pub(super) enum Standalone {
    /// A function or a module, in its own arena. Its kind is kept outside too, since another core
    /// may have the arena in its cache.
    Arena(&'static Schema, Slot),
    /// A symbol with no regions, such as a global.
    Symbol(Box<OpState>),
}

impl Standalone {
    /// Whether ops of this kind are standalone.
    pub(super) fn is_for(schema: &Schema) -> bool {
        schema.owns_arena() || schema.flags.contains(Flags::SYMBOL) && schema.regions.is_empty()
    }

    /// Whether the op can go into an arena other than the one that was being filled when it was
    /// read.
    pub(super) fn is_portable(&self) -> bool {
        let Self::Symbol(state) = self else {
            return true;
        };
        state.operands.is_empty() && state.regions.is_empty() && state.successors.is_empty()
    }
}

impl Parser<'_> {
    /// Returns the form of the op whose name comes next. A quoted name starts the generic form.
    #[inline]
    pub(super) fn next_form(&self) -> Form {
        if self.is_at_string() {
            Form::Generic
        } else {
            Form::Custom
        }
    }

    /// Reads an op, and adds it to `block`.
    pub(super) fn operation(&mut self, block: Block) -> Result<()> {
        let start = self.location();
        // The first group is kept apart, since most ops have no other.
        let mut first = None;
        let mut others = SmallVec::<[_; 2]>::new();
        if self.is_at_value() {
            first = Some(self.result_group()?);
            while self.eat(",") {
                others.push(self.result_group()?);
            }
            self.expect("=")?;
        }

        let outer_start = std::mem::replace(&mut self.op_start, self.token.start);
        let location = self.location();
        let form = self.next_form();
        let (schema, foreign_name) = self.op_name()?;
        let mut state = OpState::new(schema, location);
        if let Some(name) = foreign_name {
            state.set(Unregistered::OP_NAME, name);
        }
        let op = if Standalone::is_for(schema) {
            self.standalone_op(state, form)?
        } else {
            self.op_body(&mut state, form)?;
            self.ir.create_op(&state)
        };
        op.append_to(&mut self.ir, block);
        self.op_start = outer_start;

        match first {
            Some(ResultGroup { name, size: 1 })
                if others.is_empty() && op.results(&self.ir).len() == 1 =>
            {
                self.define(name, op.result(&self.ir, 0), 1)
            }
            Some(first) => {
                others.insert(0, first);
                self.define_results(op, &others, start)
            }
            None => Ok(()),
        }
    }

    #[inline(never)]
    fn define_results(&mut self, op: Op, groups: &[ResultGroup], start: Location) -> Result<()> {
        let named = groups
            .iter()
            .fold(0, |sum, group| group.size.saturating_add(sum));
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
        for &ResultGroup { name, size } in groups {
            self.define(name, op.result(&self.ir, position), size)?;
            position += size;
        }
        Ok(())
    }

    /// Reads `%name` or `%name:2`.
    #[inline(always)]
    fn result_group(&mut self) -> Result<ResultGroup> {
        let name = self.defined_value_name()?;
        if !self.eat(":") {
            return Ok(ResultGroup { name, size: 1 });
        }
        let location = self.location();
        match usize::try_from(self.integer()?) {
            Ok(size) if size > 0 => Ok(ResultGroup { name, size }),
            _ => Err(Diagnostic::error(
                location,
                "a name stands for at least one result",
            )),
        }
    }

    /// Reads the name of an op and returns its schema. For an unregistered op, also returns the
    /// name.
    #[inline(always)]
    fn op_name(&mut self) -> Result<(&'static Schema, Option<Name>)> {
        let location = self.location();
        if self.token.kind == Kind::String {
            let name = self.string_bytes()?;
            if let Some(schema) = self.context.op(&name) {
                return Ok((schema, None));
            }
            self.check_foreign_name(&name, location)?;
            return Ok((Unregistered::SCHEMA, Some(Name::new(name))));
        }
        if self.token.kind != Kind::Word {
            return Err(self.expected("an op"));
        }
        let name = self.bump();
        match self
            .context
            .op(name)
            .or_else(|| self.op_in_default_dialect(name))
        {
            Some(schema) => Ok((schema, None)),
            None => Err(self.unknown_op_error(name, location)),
        }
    }

    /// Reads the bare name of an op that the text only mentions, and starts such an op.
    ///
    /// # Errors
    ///
    /// Fails if the op is unknown and may not pass through, or is a function or a module.
    pub fn mentioned_op(&mut self) -> Result<OpState> {
        let location = self.location();
        let name = self.take(Kind::Word, "the name of an op")?;
        match self.context.op(name) {
            Some(schema) if schema.owns_arena() => Err(Diagnostic::error(
                location,
                "a function or a module cannot stand here",
            )),
            Some(schema) => Ok(OpState::new(schema, location)),
            None => {
                self.check_foreign_name(name, location)?;
                let mut state = OpState::new(Unregistered::SCHEMA, location);
                state.set(Unregistered::OP_NAME, Name::new(name));
                Ok(state)
            }
        }
    }

    /// Looks up a name that leaves out its dialect, such as `return`.
    pub(super) fn op_in_default_dialect(&self, name: &[u8]) -> Option<&'static Schema> {
        if name.contains(&b'.') {
            return None;
        }
        let mut qualified = SmallVec::<[u8; 64]>::from_slice(self.default_dialect.as_bytes());
        qualified.push(b'.');
        qualified.extend_from_slice(name);
        self.context.op(qualified)
    }

    /// Checks that `name` may be accepted as the name of an unregistered op.
    fn check_foreign_name(&self, name: &[u8], location: Location) -> Result<()> {
        let dialect = name.split(|&byte| byte == b'.').next().unwrap_or_default();
        if name.is_empty() || name.contains(&0) {
            return Err(Diagnostic::error(
                location,
                "the name of an op cannot be empty or hold a null byte",
            ));
        }
        if self.context.is_partial(dialect) && !self.options.allow_unregistered {
            let error = self.unknown_op_error(name, location);
            return Err(error.help(
                "--allow-unregistered-dialect lets an op that is not described pass through",
            ));
        }
        if self.context.has_dialect(dialect) && !self.may_pass_unknown(dialect) {
            return Err(self.unknown_op_error(name, location));
        }
        self.check_unregistered(location, dialect)
    }

    /// Returns the error for an unknown op name, with a hint about its dialect or a similar name.
    #[cold]
    fn unknown_op_error(&self, name: &[u8], location: Location) -> Diagnostic {
        let name = lossy(name);
        let known = self.context.ops().into_iter().map(|schema| schema.name);
        let error = match name.split_once('.') {
            Some((dialect, _)) if !self.context.dialects().any(|known| known == dialect) => {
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
        let is_qualified_name = |known: &&str| {
            known
                .split_once('.')
                .is_some_and(|(_, short)| short == name)
        };
        match known.clone().find(is_qualified_name) {
            Some(qualified) => error.help(format_args!("did you mean '{qualified}'?")),
            None => error.suggest(&name, known.chain(local)),
        }
    }

    /// Creates a function, a module or a global, which is read now unless a thread has read it
    /// ahead.
    #[inline(never)]
    fn standalone_op(&mut self, state: OpState, form: Form) -> Result<Op> {
        let standalone = match self.take_read_ahead(state.schema) {
            Some(standalone) => standalone,
            None => self.standalone(state, form)?,
        };
        match standalone {
            Standalone::Arena(schema, child) => Ok(self.ir.adopt_as(schema, child)),
            Standalone::Symbol(state) => Ok(self.ir.create_op(&state)),
        }
    }

    /// Reads the text after the name of a function, a module or a global.
    pub(super) fn standalone(&mut self, mut state: OpState, form: Form) -> Result<Standalone> {
        if state.schema.owns_arena() {
            let child = self.arena(&mut state, form)?;
            return Ok(Standalone::Arena(state.schema, Slot::new(child)));
        }
        self.op_body(&mut state, form)?;
        Ok(Standalone::Symbol(Box::new(state)))
    }

    /// Reads a function or a module into an arena of its own.
    fn arena(&mut self, state: &mut OpState, form: Form) -> Result<Box<Ir>> {
        let mut child = self.spares.pop().unwrap_or_else(|| self.blank_arena());
        if self.depth <= 1 && !state.schema.flags.contains(Flags::SYMBOL_TABLE) {
            child.reserve_ops((self.source.len() - self.token.start) / BYTES_PER_OP);
        }
        std::mem::swap(&mut self.ir, &mut child);
        let outcome = if self.recovery.is_some() {
            self.arena_root_in_recovery(state, form)
        } else {
            self.arena_root(state, form)
        };
        std::mem::swap(&mut self.ir, &mut child);
        outcome?;
        child.create_root(state);
        let mut spare = self.blank_arena();
        child.trim_into(Some(&mut spare));
        self.spares.push(spare);
        Ok(child)
    }

    /// Returns a new arena. They are made in batches, because each touches counters that all threads
    /// share.
    fn blank_arena(&mut self) -> Box<Ir> {
        if let Some(blank) = self.blanks.pop() {
            return blank;
        }
        let blank = || Box::new(self.ir.empty_child());
        let first = blank();
        self.blanks.resize_with(BLANK_BATCH - 1, blank);
        // Functions then lie in memory in the order of the text.
        self.blanks.reverse();
        first
    }

    /// Reads the text after the name of a function or a module, whose arena is being filled.
    pub(super) fn arena_root(&mut self, state: &mut OpState, form: Form) -> Result<()> {
        self.op_body(state, form)?;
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
        Ok(())
    }

    /// Reads the text after the name of an op, including its location.
    #[inline]
    fn op_body(&mut self, state: &mut OpState, form: Form) -> Result<()> {
        match form {
            Form::Generic => self.generic_form(state)?,
            Form::Custom => {
                // Inside an op that names no default dialect, op names need their prefix.
                let inner = state.schema.default_dialect.unwrap_or_default();
                let outer = std::mem::replace(&mut self.default_dialect, inner);
                self.custom_form(state)
                    .map_err(|error| self.within_op(error, state))?;
                self.default_dialect = outer;
            }
        }
        if let Some(description) = state.schema.description {
            state.schema = description.case_of(&self.ir, state);
        }
        state.location = self.trailing_location(state.location)?;
        Ok(())
    }

    /// Adds a label at the op to an error in the op's own syntax, if the two are on different
    /// lines.
    #[cold]
    fn within_op(&self, error: Diagnostic, state: &OpState) -> Diagnostic {
        let between = error
            .location()
            .offset()
            .and_then(|offset| self.source.get(self.op_start..offset));
        let is_on_later_line = between.is_some_and(|text| text.contains(&b'\n'));
        let is_innermost = state.location.offset() == Some(self.op_start);
        if !is_innermost || !is_on_later_line {
            return error;
        }
        let name = state.schema.name;
        error.label(state.location, format_args!("while reading this '{name}'"))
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

    /// Reads `{name = value, ...}` into `state`, if it comes next.
    ///
    /// # Errors
    ///
    /// Fails if the dictionary is malformed, or if it sets a property that `state` already has.
    #[inline]
    pub fn attributes(&mut self, state: &mut OpState) -> Result<()> {
        if self.is_at("{") {
            self.attribute_dictionary(state)
        } else {
            Ok(())
        }
    }

    /// Reads `{name = value, ...}` into `state` with a warning, if it comes next. This is for a
    /// syntax that has no place for attributes but has been printed with them.
    ///
    /// # Errors
    ///
    /// Fails if the dictionary is malformed, or if it sets a property that `state` already has.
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
    ///
    /// # Errors
    ///
    /// Fails if the dictionary is malformed, or if it sets a property that `state` already has.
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
        let entries = self.short_dictionary()?;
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

//! Reads the names of values, and resolves them.
//!
//! A name is visible from its definition to the end of its region, even inside nested functions and
//! modules. A name may also be used before its definition: such a use gets a placeholder, which is
//! replaced when the arena is finished.
//!
//! An *arena* is the `Ir` of one function or module. A function appears in its module's arena as a
//! *stand-in* op.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::scope::{Group, Scope};
use super::{Kind, Parser, ValueName, lossy};
use crate::diagnostic::counted;
use crate::text::lexer::tokens_of;
use crate::{Brackets, Diagnostic, Handle, Location, Name, Result, Term, Type, Value};

/// A name's spelling, and the number after its `#`.
pub(super) type NameKey<'s> = (&'s [u8], u32);

/// The first use of a value that is not defined yet.
struct ForwardReference {
    /// The value that uses refer to until the arena is finished.
    placeholder: Value,
    name: ValueName,
    /// Where the op with that first use starts.
    user_start: usize,
}

pub(super) struct ValueTable<'s> {
    pub scope: Scope<'s>,
    forward: HashMap<NameKey<'s>, ForwardReference>,
    /// Each placeholder whose definition has been read, with that definition.
    settled: Vec<(Value, Value)>,
}

/// The forward references from outside an arena, while they are set aside.
pub(super) struct Waiting<'s> {
    forward: HashMap<NameKey<'s>, ForwardReference>,
    settled: Vec<(Value, Value)>,
}

impl<'s> ValueTable<'s> {
    /// Takes out all forward references.
    pub(super) fn set_aside(&mut self) -> Waiting<'s> {
        Waiting {
            forward: std::mem::take(&mut self.forward),
            settled: std::mem::take(&mut self.settled),
        }
    }

    /// Replaces the forward references with those that were set aside.
    pub(super) fn restore(&mut self, waiting: Waiting<'s>) {
        self.forward = waiting.forward;
        self.settled = waiting.settled;
    }

    /// Takes out the names that wait for a definition, in the order of the text. Each comes after
    /// the start of the op that first uses it.
    pub(super) fn take_undefined(&mut self) -> Vec<(usize, ValueName)> {
        let references = self.forward.drain().map(|(_, reference)| reference);
        let mut names: Vec<_> = references
            .map(|reference| (reference.user_start, reference.name))
            .collect();
        names.sort_by_key(|(_, name)| name.start);
        names
    }

    pub(super) fn new(text_length: usize) -> Self {
        Self {
            scope: Scope::new(text_length),
            forward: HashMap::new(),
            settled: Vec::new(),
        }
    }

    /// Whether no name is in scope, and none waits for its definition.
    pub(super) fn is_empty(&self) -> bool {
        self.scope.len() == 0 && self.forward.is_empty()
    }
}

impl<'s> Parser<'s> {
    #[inline]
    fn spelling(&self, name: ValueName) -> &'s [u8] {
        name.spelling(self.source)
    }

    pub(super) fn value_key(&self, name: ValueName) -> NameKey<'s> {
        (self.spelling(name), name.member)
    }

    /// Whether `%name` comes next.
    #[inline]
    pub fn is_at_value(&self) -> bool {
        self.token.kind == Kind::ValueName
    }

    /// Reads `%name` in the definition of a value.
    ///
    /// # Errors
    ///
    /// Fails if no value name comes next.
    #[inline(always)]
    pub fn defined_value_name(&mut self) -> Result<ValueName> {
        if !self.is_at_value() {
            return Err(self.expected("a value such as %name"));
        }
        let name = ValueName::new(self.token);
        self.advance();
        Ok(name)
    }

    /// Reads `%name` or `%name#1` in a use of a value.
    ///
    /// # Errors
    ///
    /// Fails if no value name comes next, or if no number follows the `#`.
    #[inline(always)]
    pub fn value_name(&mut self) -> Result<ValueName> {
        let name = self.defined_value_name()?;
        if self.token.kind == Kind::AttributeName {
            self.member_of(name)
        } else {
            Ok(name)
        }
    }

    /// Reads the `#1` that follows `name`.
    #[inline(never)]
    fn member_of(&mut self, name: ValueName) -> Result<ValueName> {
        let member = lossy(&self.text()[1..])
            .parse()
            .map_err(|_| self.expected("the number of a result"))?;
        self.advance();
        Ok(name.with_member(member))
    }

    /// Reads any number of values with commas between them.
    ///
    /// # Errors
    ///
    /// Fails if a name is malformed or missing after a comma.
    pub fn value_names(&mut self) -> Result<Vec<ValueName>> {
        if self.is_at_value() {
            self.separated(Self::value_name)
        } else {
            Ok(Vec::new())
        }
    }

    /// Reads a value whose type is known.
    ///
    /// # Errors
    ///
    /// Fails if no value name comes next, or as [`Self::resolve`] does.
    pub fn value(&mut self, ty: Type) -> Result<Value> {
        let name = self.value_name()?;
        self.resolve(name, ty)
    }

    /// Reads a bracketed list of `index` values.
    ///
    /// # Errors
    ///
    /// Fails if the list is malformed, or if a name does not resolve to an `index`.
    pub fn indices(&mut self, brackets: Brackets) -> Result<Vec<Value>> {
        self.list(brackets, |parser| parser.value(Type::INDEX))
    }

    /// Reads an `index` value or an integer.
    ///
    /// # Errors
    ///
    /// Fails if neither comes next, or if the integer is out of range.
    pub fn index_term(&mut self) -> Result<Term> {
        if self.is_at_value() {
            return self.value(Type::INDEX).map(Term::Value);
        }
        let location = self.location();
        match self.integer()? {
            crate::types::DYNAMIC => Err(Diagnostic::error(
                location,
                "this number is too small for a list of indices",
            )),
            number => Ok(Term::index(number)),
        }
    }

    /// Returns the value that `name` stands for, which must have the type `ty`. The definition may
    /// come later in the text.
    ///
    /// # Errors
    ///
    /// Fails if the value has another type, belongs to another function or module, or is a result
    /// that the name does not have.
    #[inline(always)]
    pub fn resolve(&mut self, name: ValueName, ty: Type) -> Result<Value> {
        match self.values.scope.lookup(self.source, &self.ir, name) {
            Some(value) if value.ty(&self.ir) == ty => Ok(value),
            _ => self.resolve_slowly(name, ty),
        }
    }

    /// Returns the values that `names` stand for. Each must have the corresponding type in `types`.
    ///
    /// # Errors
    ///
    /// Fails if the two lists differ in length, or as [`Self::resolve`] does.
    pub fn resolve_each(
        &mut self,
        names: &[ValueName],
        types: &[Type],
    ) -> Result<SmallVec<[Value; 4]>> {
        if names.len() != types.len() {
            return Err(self.wrong_type_count(names, types.len()));
        }
        let mut values = SmallVec::with_capacity(names.len());
        for (&name, &ty) in names.iter().zip(types) {
            values.push(self.resolve(name, ty)?);
        }
        Ok(values)
    }

    #[cold]
    pub(super) fn wrong_type_count(&self, names: &[ValueName], types: usize) -> Diagnostic {
        let message = format!(
            "there are {} for {}",
            counted(types, "type"),
            counted(names.len(), "value")
        );
        let location = names
            .first()
            .map_or(Location::at(self.op_start), |name| name.location());
        let error = Diagnostic::error(location, message);
        error.label(Location::at(self.previous_end - 1), "the types end here")
    }

    /// Returns the error for a use of `name` as `wanted`. `verb` says how the name got the type
    /// `actual` at `other`.
    #[cold]
    fn wrong_type(
        &self,
        name: ValueName,
        wanted: Type,
        actual: Type,
        other: Location,
        verb: &str,
    ) -> Diagnostic {
        let message = format!(
            "'{}' is used as {wanted}, but its type is {actual}",
            lossy(self.spelling(name))
        );
        Diagnostic::error(name.location(), message)
            .label(other, format_args!("{verb} as {actual} here"))
    }

    #[cold]
    fn cross_arena_error(&self, name: ValueName, user_start: usize) -> Diagnostic {
        let message = format!(
            "'{}' is defined outside the function or module that uses it",
            lossy(self.spelling(name))
        );
        Diagnostic::error(Location::at(user_start), message).label(name.location(), "used here")
    }

    /// The slow path of [`Self::resolve`]: explains why a defined name does not fit, or makes a
    /// forward reference.
    #[cold]
    #[inline(never)]
    fn resolve_slowly(&mut self, name: ValueName, ty: Type) -> Result<Value> {
        let Some(group) = self.values.scope.get(self.source, name) else {
            return self.forward_reference(name, ty);
        };
        if name.member >= group.size {
            let text = lossy(self.spelling(name));
            let size = counted(group.size as usize, "value");
            return Err(Diagnostic::error(
                name.location(),
                format_args!("'{text}' stands for only {size}"),
            ));
        }
        if !group.first.is_live(&self.ir) {
            return Err(self.cross_arena_error(name, self.op_start));
        }
        let value = group.member(&self.ir, name.member);
        let actual = value.ty(&self.ir);
        Err(self.wrong_type(name, ty, actual, value.location(&self.ir), "defined"))
    }

    /// Returns the placeholder for a name that is not defined yet. The first use creates it.
    fn forward_reference(&mut self, name: ValueName, ty: Type) -> Result<Value> {
        let key = self.value_key(name);
        let Some(earlier) = self.values.forward.get(&key) else {
            let placeholder = self.ir.create_forward_reference(ty);
            let reference = ForwardReference {
                placeholder,
                name,
                user_start: self.op_start,
            };
            self.values.forward.insert(key, reference);
            return Ok(placeholder);
        };
        if !earlier.placeholder.is_live(&self.ir) {
            return Err(self.undefined_value_error(earlier.name));
        }
        let actual = earlier.placeholder.ty(&self.ir);
        if actual != ty {
            return Err(self.wrong_type(name, ty, actual, earlier.name.location(), "first used"));
        }
        Ok(earlier.placeholder)
    }

    /// Gives `name` to the `size` consecutive values that start with `first`.
    #[inline]
    pub(super) fn define(&mut self, name: ValueName, first: Value, size: usize) -> Result<()> {
        let group = Group {
            first,
            size: size as u32,
        };
        if let Some(earlier) = self.values.scope.insert(self.source, name, group) {
            return Err(self.redefinition_error(name, earlier.first));
        }
        if let Some(names) = &mut self.ir.names {
            names
                .values
                .insert(first, Name::new(&name.spelling(self.source)[1..]));
        }
        if self.values.forward.is_empty() {
            Ok(())
        } else {
            self.settle_forward_references(name, group)
        }
    }

    #[cold]
    fn redefinition_error(&self, name: ValueName, earlier: Value) -> Diagnostic {
        let error = Diagnostic::error(
            name.location(),
            format_args!("redefinition of '{}'", lossy(self.spelling(name))),
        );
        if earlier.is_live(&self.ir) {
            error.label(earlier.location(&self.ir), "first defined here")
        } else {
            error
        }
    }

    /// Pairs the placeholders for `name` with the values in `group`, which it now stands for.
    #[inline(never)]
    fn settle_forward_references(&mut self, name: ValueName, group: Group) -> Result<()> {
        for member in 0..group.size {
            let Some(reference) = self.values.forward.remove(&(self.spelling(name), member)) else {
                continue;
            };
            if !reference.placeholder.is_live(&self.ir) {
                return Err(self
                    .cross_arena_error(reference.name, reference.user_start)
                    .label(name.location(), "defined here"));
            }
            let value = group.member(&self.ir, member);
            let wanted = reference.placeholder.ty(&self.ir);
            let actual = value.ty(&self.ir);
            if wanted != actual {
                return Err(self.wrong_type(
                    reference.name,
                    wanted,
                    actual,
                    name.location(),
                    "defined",
                ));
            }
            self.values.settled.push((reference.placeholder, value));
        }
        Ok(())
    }

    /// Replaces the placeholders of a finished arena. This cannot be done sooner, since an op that
    /// is still being read may hold a placeholder.
    pub(super) fn replace_placeholders(&mut self) {
        while let Some((placeholder, value)) = self
            .values
            .settled
            .pop_if(|(placeholder, _)| placeholder.is_live(&self.ir))
        {
            placeholder.replace_uses(&mut self.ir, value);
            self.ir.erase_value(placeholder.index() as u32);
        }
    }

    /// Runs `inside`, and then forgets the names that it defined.
    pub(super) fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.values.scope.len();
        let result = inside(self)?;
        self.values.scope.truncate(self.source, outer);
        Ok(result)
    }

    /// Reports the first name that was used and never defined.
    pub(super) fn check_values_are_defined(&self) -> Result<()> {
        let first = self
            .values
            .forward
            .values()
            .map(|reference| reference.name)
            .min_by_key(|name| name.start);
        match first {
            Some(name) => Err(self.undefined_value_error(name)),
            None => Ok(()),
        }
    }

    /// Returns the error for a name that is never defined. Its scope has ended by now, so
    /// suggestions come from the text before the use.
    #[cold]
    pub(super) fn undefined_value_error(&self, name: ValueName) -> Diagnostic {
        const SEARCHED_BYTES: usize = 20_000;
        let text = lossy(self.spelling(name));
        let before = &self.source[..name.start as usize];
        let before = &before[before.len().saturating_sub(SEARCHED_BYTES)..];

        let error = Diagnostic::error(
            name.location(),
            format_args!("'{text}' is not defined here"),
        );
        error.suggest(&text, tokens_of(Kind::ValueName, before).map(lossy))
    }
}

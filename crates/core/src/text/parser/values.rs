//! The names of values.
//!
//! A name is visible from its definition to the end of its region, also inside functions and modules,
//! and may be used before it is defined.

use hashbrown::HashMap;

use smallvec::SmallVec;

use super::scope::{Group, Scope};
use super::{Kind, Parser, ValueName, lossy};
use crate::diagnostic::counted;
use crate::text::lexer::tokens_of;
use crate::{Brackets, Diagnostic, Handle, Location, Name, Result, Term, Type, Value};

struct ForwardReference {
    placeholder: Value,
    name: ValueName,
    user_start: usize,
}

pub(super) struct ValueTable<'s> {
    pub scope: Scope<'s>,
    forward: HashMap<(&'s [u8], u32), ForwardReference>,
    /// Each placeholder whose definition has been read, with that definition.
    settled: Vec<(Value, Value)>,
}

impl<'s> ValueTable<'s> {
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

    pub(super) fn value_key(&self, name: ValueName) -> (&'s [u8], u32) {
        (self.spelling(name), name.member)
    }

    /// Whether `%name` comes next.
    #[inline]
    pub fn is_at_value(&self) -> bool {
        self.token.kind == Kind::ValueName
    }

    /// Reads `%name`, where it is being defined.
    #[inline(always)]
    pub fn plain_value_name(&mut self) -> Result<ValueName> {
        if !self.is_at_value() {
            return Err(self.expected("a value such as %name"));
        }
        let name = ValueName::new(self.token);
        self.advance();
        Ok(name)
    }

    /// Reads `%name` or `%name#1`, where it is being used.
    #[inline(always)]
    pub fn value_name(&mut self) -> Result<ValueName> {
        let name = self.plain_value_name()?;
        if self.token.kind == Kind::AttributeName {
            self.member_of(name)
        } else {
            Ok(name)
        }
    }

    #[inline(never)]
    fn member_of(&mut self, name: ValueName) -> Result<ValueName> {
        let member = lossy(&self.text()[1..])
            .parse()
            .map_err(|_| self.expected("the number of a result"))?;
        self.advance();
        Ok(name.with_member(member))
    }

    /// Reads any number of values with commas between them.
    pub fn value_names(&mut self) -> Result<Vec<ValueName>> {
        if self.is_at_value() {
            self.separated(Self::value_name)
        } else {
            Ok(Vec::new())
        }
    }

    /// Reads a value whose type is known.
    pub fn value(&mut self, ty: Type) -> Result<Value> {
        let name = self.value_name()?;
        self.resolve(name, ty)
    }

    /// Reads a bracketed list of `index` values.
    pub fn indices(&mut self, brackets: Brackets) -> Result<Vec<Value>> {
        self.list(brackets, |parser| parser.value(Type::INDEX))
    }

    /// Reads an `index` value or an integer.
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

    /// The value that `name` stands for, which must have the type `ty`.
    #[inline(always)]
    pub fn resolve(&mut self, name: ValueName, ty: Type) -> Result<Value> {
        match self.values.scope.lookup(self.source, &self.ir, name) {
            Some(value) if value.ty(&self.ir) == ty => Ok(value),
            _ => self.resolve_undefined(name, ty),
        }
    }

    /// The values that `names` stand for, which must have these types, one for one.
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
        let error = Diagnostic::error(
            names
                .first()
                .map_or(Location::at(self.op_start), |name| name.location()),
            message,
        );
        error.label(Location::at(self.previous_end - 1), "the types end here")
    }

    #[cold]
    fn wrong_type(
        &self,
        name: ValueName,
        wanted: Type,
        actual: Type,
        other: Location,
        how: &str,
    ) -> Diagnostic {
        let message = format!(
            "'{}' is used as {wanted}, but its type is {actual}",
            lossy(self.spelling(name))
        );
        Diagnostic::error(name.location(), message)
            .label(other, format_args!("{how} as {actual} here"))
    }

    #[cold]
    fn crosses_arenas(&self, name: ValueName, user_start: usize) -> Diagnostic {
        let message = format!(
            "'{}' is defined outside the function or module that uses it",
            lossy(self.spelling(name))
        );
        Diagnostic::error(Location::at(user_start), message).label(name.location(), "used here")
    }

    #[cold]
    #[inline(never)]
    fn resolve_undefined(&mut self, name: ValueName, ty: Type) -> Result<Value> {
        match self.values.scope.get(self.source, name) {
            Some(group) if name.member >= group.size => {
                let text = lossy(self.spelling(name));
                let size = counted(group.size as usize, "value");
                return Err(Diagnostic::error(
                    name.location(),
                    format_args!("'{text}' stands for only {size}"),
                ));
            }
            Some(group) if group.first.is_live(&self.ir) => {
                let value: Value = self.ir.handle(group.first.index() as u32 + name.member);
                return Err(self.wrong_type(
                    name,
                    ty,
                    value.ty(&self.ir),
                    value.location(&self.ir),
                    "defined",
                ));
            }
            Some(_) => return Err(self.crosses_arenas(name, self.op_start)),
            None => {}
        }
        match self.values.forward.get(&self.value_key(name)) {
            Some(known) if !known.placeholder.is_live(&self.ir) => Err(self.undefined(known.name)),
            Some(known) if known.placeholder.ty(&self.ir) == ty => Ok(known.placeholder),
            Some(known) => Err(self.wrong_type(
                name,
                ty,
                known.placeholder.ty(&self.ir),
                known.name.location(),
                "first used",
            )),
            None => {
                let placeholder = self.ir.create_forward_reference(ty);
                self.values.forward.insert(
                    self.value_key(name),
                    ForwardReference {
                        placeholder,
                        name,
                        user_start: self.op_start,
                    },
                );
                Ok(placeholder)
            }
        }
    }

    /// Gives `name` to `first` and the values that were made right after it.
    #[inline]
    pub(super) fn define(&mut self, name: ValueName, first: Value, size: usize) -> Result<()> {
        if let Some(earlier) = self.values.scope.insert(
            self.source,
            name,
            Group {
                first,
                size: size as u32,
            },
        ) {
            return Err(self.redefined(name, earlier.first));
        }
        if let Some(names) = &mut self.ir.names {
            names
                .values
                .insert(first, Name::new(&name.spelling(self.source)[1..]));
        }
        if self.values.forward.is_empty() {
            Ok(())
        } else {
            self.settle_forward_references(name, first, size)
        }
    }

    #[cold]
    fn redefined(&self, name: ValueName, earlier: Value) -> Diagnostic {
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

    #[inline(never)]
    fn settle_forward_references(
        &mut self,
        name: ValueName,
        first: Value,
        size: usize,
    ) -> Result<()> {
        for member in 0..size as u32 {
            let Some(early) = self.values.forward.remove(&(self.spelling(name), member)) else {
                continue;
            };
            if !early.placeholder.is_live(&self.ir) {
                return Err(self
                    .crosses_arenas(early.name, early.user_start)
                    .label(name.location(), "defined here"));
            }
            let value: Value = self.ir.handle(first.index() as u32 + member);
            let wanted = early.placeholder.ty(&self.ir);
            let actual = value.ty(&self.ir);
            if wanted != actual {
                return Err(self.wrong_type(
                    early.name,
                    wanted,
                    actual,
                    name.location(),
                    "defined",
                ));
            }
            self.values.settled.push((early.placeholder, value));
        }
        Ok(())
    }

    /// Replaces the placeholders of a finished arena. Until now, an op that was still being read might have held one.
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

    pub(super) fn check_values_are_defined(&self) -> Result<()> {
        let first = self
            .values
            .forward
            .values()
            .map(|early| early.name)
            .min_by_key(|name| name.start);
        first.map_or(Ok(()), |name| Err(self.undefined(name)))
    }

    /// The names in scope are long gone by now, so suggestions come from the text before the use.
    #[cold]
    fn undefined(&self, name: ValueName) -> Diagnostic {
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

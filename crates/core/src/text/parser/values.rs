//! The names of values.
//!
//! A name is visible from its definition to the end of its region, also inside functions and modules,
//! and may be used before it is defined. Most names are small numbers, which index a table directly.

use hashbrown::HashMap;
use logos::Logos;
use smallvec::SmallVec;

use super::{Kind, Parser, lossy};
use crate::diagnostic::counted;
use crate::{Brackets, Diagnostic, Handle, Location, Name, Result, Term, Type, Value};

/// `%name` or `%name#1`, read but not looked up yet.
#[derive(Clone, Copy, Debug)]
pub struct ValueName {
    start: u32,
    end: u32,
    member: u32,
}

impl ValueName {
    /// Where it is written.
    pub fn location(self) -> Location {
        Location::at(self.start as usize)
    }
}

/// The consecutive values that one name stands for.
#[derive(Clone, Copy)]
struct Group {
    first: Value,
    size: u32,
}

struct ForwardReference {
    placeholder: Value,
    name: ValueName,
    user_start: usize,
}

pub(super) struct ValueTable<'s> {
    numbered: Vec<Option<Group>>,
    /// Numbers from here on count as words, so that the table stays smaller than the text.
    number_limit: usize,
    named: HashMap<&'s [u8], Group>,
    /// The names that are in scope, in the order of their definitions.
    defined: Vec<(u32, u32)>,
    forward: HashMap<(&'s [u8], u32), ForwardReference>,
    /// Each placeholder whose definition has been read, with that definition.
    settled: Vec<(Value, Value)>,
}

impl<'s> ValueTable<'s> {
    pub(super) fn new(text_length: usize) -> Self {
        let (named, forward) = (HashMap::new(), HashMap::new());
        Self {
            numbered: Vec::new(),
            number_limit: text_length / 16,
            named,
            defined: Vec::new(),
            forward,
            settled: Vec::new(),
        }
    }

    #[inline]
    fn number(&self, name: &[u8]) -> Option<usize> {
        let is_canonical = matches!(name, [b'%', b'0'] | [b'%', b'1'..=b'9', ..]) && name.len() < 10;
        let value = || name[1..].iter().fold(0, |number, digit| number * 10 + usize::from(digit - b'0'));
        is_canonical.then(value).filter(|&number| number < self.number_limit)
    }

    #[inline]
    fn get(&self, name: &[u8]) -> Option<Group> {
        match self.number(name) {
            Some(number) => *self.numbered.get(number)?,
            None => self.named.get(name).copied(),
        }
    }

    #[inline]
    fn replace(&mut self, name: &'s [u8], group: Option<Group>) -> Option<Group> {
        match (self.number(name), group) {
            (Some(number), _) => {
                if number >= self.numbered.len() {
                    self.numbered.resize(number + 256, None);
                }
                std::mem::replace(&mut self.numbered[number], group)
            }
            (None, Some(group)) => self.named.insert(name, group),
            (None, None) => self.named.remove(name),
        }
    }
}

impl<'s> Parser<'s> {
    #[inline]
    fn spelling(&self, name: ValueName) -> &'s [u8] {
        &self.source[name.start as usize..name.end as usize]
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
    #[inline]
    pub fn plain_value_name(&mut self) -> Result<ValueName> {
        let name = ValueName { start: self.token.start as u32, end: self.token.end as u32, member: 0 };
        self.take(Kind::ValueName, "a value such as %name").map(|_| name)
    }

    /// Reads `%name` or `%name#1`, where it is being used.
    #[inline]
    pub fn value_name(&mut self) -> Result<ValueName> {
        let name = self.plain_value_name()?;
        if self.token.kind != Kind::AttributeName {
            return Ok(name);
        }
        let member = lossy(&self.text()[1..]).parse().map_err(|_| self.expected("the number of a result"))?;
        self.advance();
        Ok(ValueName { member, ..name })
    }

    /// Reads any number of values with commas between them.
    pub fn value_names(&mut self) -> Result<Vec<ValueName>> {
        if self.is_at_value() { self.separated(Self::value_name) } else { Ok(Vec::new()) }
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
            crate::types::DYNAMIC => Err(Diagnostic::error(location, "this number is too small for a list of indices")),
            number => Ok(Term::index(number)),
        }
    }

    /// The value that `name` stands for, which must have the type `ty`.
    #[inline]
    pub fn resolve(&mut self, name: ValueName, ty: Type) -> Result<Value> {
        if let Some(group) = self.values.get(self.spelling(name))
            && name.member < group.size
            && group.first.is_live(&self.ir)
        {
            let value: Value = self.ir.handle(group.first.index() as u32 + name.member);
            if value.ty(&self.ir) == ty {
                return Ok(value);
            }
            return Err(self.wrong_type(name, ty, value.ty(&self.ir), value.location(&self.ir), "defined"));
        }
        self.resolve_undefined(name, ty)
    }

    /// The values that `names` stand for, which must have these types, one for one.
    pub fn resolve_each(&mut self, names: &[ValueName], types: &[Type]) -> Result<SmallVec<[Value; 4]>> {
        self.check_type_count(names, types.len())?;
        names.iter().zip(types).map(|(&name, &ty)| self.resolve(name, ty)).collect()
    }

    #[inline]
    pub(super) fn check_type_count(&self, names: &[ValueName], types: usize) -> Result<()> {
        if names.len() == types {
            return Ok(());
        }
        let message = format!("there are {} for {}", counted(types, "type"), counted(names.len(), "value"));
        let error =
            Diagnostic::error(names.first().map_or(Location::at(self.op_start), |name| name.location()), message);
        Err(error.label(Location::at(self.previous_end - 1), "the types end here"))
    }

    #[cold]
    fn wrong_type(&self, name: ValueName, wanted: Type, actual: Type, other: Location, how: &str) -> Diagnostic {
        let message = format!("'{}' is used as {wanted}, but its type is {actual}", lossy(self.spelling(name)));
        Diagnostic::error(name.location(), message).label(other, format_args!("{how} as {actual} here"))
    }

    #[cold]
    fn crosses_arenas(&self, name: ValueName, user_start: usize) -> Diagnostic {
        let message =
            format!("'{}' is defined outside the function or module that uses it", lossy(self.spelling(name)));
        Diagnostic::error(Location::at(user_start), message).label(name.location(), "used here")
    }

    #[cold]
    fn resolve_undefined(&mut self, name: ValueName, ty: Type) -> Result<Value> {
        match self.values.get(self.spelling(name)) {
            Some(group) if name.member >= group.size => {
                let (text, size) = (lossy(self.spelling(name)), counted(group.size as usize, "value"));
                return Err(Diagnostic::error(name.location(), format_args!("'{text}' stands for only {size}")));
            }
            Some(_) => return Err(self.crosses_arenas(name, self.op_start)),
            None => {}
        }
        match self.values.forward.get(&self.value_key(name)) {
            Some(known) if !known.placeholder.is_live(&self.ir) => Err(self.undefined(known.name)),
            Some(known) if known.placeholder.ty(&self.ir) == ty => Ok(known.placeholder),
            Some(known) => {
                Err(self.wrong_type(name, ty, known.placeholder.ty(&self.ir), known.name.location(), "first used"))
            }
            None => {
                let placeholder = self.ir.create_forward_reference(ty);
                self.values
                    .forward
                    .insert(self.value_key(name), ForwardReference { placeholder, name, user_start: self.op_start });
                Ok(placeholder)
            }
        }
    }

    /// Gives `name` to `first` and the values that were made right after it.
    #[inline]
    pub(super) fn define(&mut self, name: ValueName, first: Value, size: usize) -> Result<()> {
        let text = self.spelling(name);
        if let Some(earlier) = self.values.replace(text, Some(Group { first, size: size as u32 })) {
            let error = Diagnostic::error(name.location(), format_args!("redefinition of '{}'", lossy(text)));
            let is_here = earlier.first.is_live(&self.ir);
            return Err(if is_here {
                error.label(earlier.first.location(&self.ir), "first defined here")
            } else {
                error
            });
        }
        self.values.defined.push((name.start, name.end));
        if let Some(names) = &mut self.ir.names {
            names.values.insert(first, Name::new(&text[1..]));
        }
        if self.values.forward.is_empty() { Ok(()) } else { self.settle_forward_references(name, first, size) }
    }

    fn settle_forward_references(&mut self, name: ValueName, first: Value, size: usize) -> Result<()> {
        for member in 0..size as u32 {
            let Some(early) = self.values.forward.remove(&(self.spelling(name), member)) else { continue };
            if !early.placeholder.is_live(&self.ir) {
                return Err(self.crosses_arenas(early.name, early.user_start).label(name.location(), "defined here"));
            }
            let value: Value = self.ir.handle(first.index() as u32 + member);
            let (wanted, actual) = (early.placeholder.ty(&self.ir), value.ty(&self.ir));
            if wanted != actual {
                return Err(self.wrong_type(early.name, wanted, actual, name.location(), "defined"));
            }
            self.values.settled.push((early.placeholder, value));
        }
        Ok(())
    }

    /// Replaces the placeholders of a finished arena. Until now, an op that was still being read might have held one.
    pub(super) fn replace_placeholders(&mut self) {
        while let Some((placeholder, value)) =
            self.values.settled.pop_if(|(placeholder, _)| placeholder.is_live(&self.ir))
        {
            placeholder.replace_uses(&mut self.ir, value);
            self.ir.erase_value(placeholder.index() as u32);
        }
    }

    /// Runs `inside`, and then forgets the names that it defined.
    pub(super) fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.values.defined.len();
        let result = inside(self)?;
        while self.values.defined.len() > outer {
            let (start, end) = self.values.defined.pop().unwrap_or_default();
            self.values.replace(&self.source[start as usize..end as usize], None);
        }
        Ok(result)
    }

    pub(super) fn check_values_are_defined(&self) -> Result<()> {
        let first = self.values.forward.values().map(|early| early.name).min_by_key(|name| name.start);
        first.map_or(Ok(()), |name| Err(self.undefined(name)))
    }

    /// The names in scope are long gone by now, so suggestions come from the text before the use.
    #[cold]
    fn undefined(&self, name: ValueName) -> Diagnostic {
        const SEARCHED_BYTES: usize = 20_000;
        let (text, before) = (lossy(self.spelling(name)), &self.source[..name.start as usize]);
        let before = &before[before.len().saturating_sub(SEARCHED_BYTES)..];
        let nearby = Kind::lexer(before).spanned().filter(|(kind, _)| *kind == Ok(Kind::ValueName));
        let error = Diagnostic::error(name.location(), format_args!("'{text}' is not defined here"));
        error.suggest(&text, nearby.map(|(_, span)| lossy(&before[span])))
    }
}

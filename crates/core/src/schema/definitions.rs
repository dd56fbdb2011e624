//! The definitions of an op's fields: operands, results, properties and regions.

use std::ops::Range;

use super::Flags;
use crate::attr::I32Array;
use crate::constraint::TypeConstraint;
use crate::interfaces::EffectKind;
use crate::text::{Parser, Printer};
use crate::{Attr, AttrValue, Handles, Ir, Op, Result, Type};

/// How many values, regions or successors a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    /// Exactly one.
    One,
    /// None or one.
    Optional,
    /// Any number.
    Variadic,
}

/// All the operand fields of an op, or all its result fields.
#[derive(Clone, Copy)]
pub struct ValueDefinitions {
    /// The fields, in order.
    pub fields: &'static [ValueDefinition],
    /// The number of fields that hold exactly one value.
    pub singles: u8,
    /// The number of optional and variadic fields. Without `operandSegmentSizes`, they are all
    /// equally long.
    pub lists: u8,
}

impl ValueDefinitions {
    pub(super) const fn flags(&self) -> Flags {
        let mut index = 0;
        while index < self.fields.len() {
            if !self.fields[index].effects.is_empty() {
                return Flags::FIELD_EFFECTS;
            }
            index += 1;
        }
        Flags::NONE
    }

    /// Returns the positions of `field` among `total` values. `sizes` has the length of each field,
    /// if the op stores those lengths.
    #[inline(always)]
    pub(crate) fn range(&self, field: usize, total: usize, sizes: Option<&[i64]>) -> Range<usize> {
        match self.lists {
            0 => field..field + 1,
            1 if self.fields[field].lists_before == 0 => match self.fields[field].arity {
                Arity::One => field..field + 1,
                Arity::Optional | Arity::Variadic => {
                    field..field + total.saturating_sub(self.singles.into())
                }
            },
            _ => self.range_among_lists(field, total, sizes),
        }
    }

    fn range_among_lists(&self, field: usize, total: usize, sizes: Option<&[i64]>) -> Range<usize> {
        if let Some(sizes) = sizes {
            let start = sizes[..field].iter().sum::<i64>() as usize;
            return start..start + sizes[field] as usize;
        }
        let field = &self.fields[field];
        let in_lists = total.saturating_sub(self.singles.into());
        let list_length = if self.lists > 1 {
            in_lists / usize::from(self.lists)
        } else {
            in_lists
        };
        let start =
            usize::from(field.singles_before) + usize::from(field.lists_before) * list_length;
        start
            ..start
                + if field.arity == Arity::One {
                    1
                } else {
                    list_length
                }
    }
}

/// One operand or result field.
pub struct ValueDefinition {
    /// The field's name in the struct.
    pub name: &'static str,
    /// How many values the field holds.
    pub arity: Arity,
    /// The types that the values may have.
    pub constraint: Constraint,
    /// How the values' types follow from another field.
    pub rule: TypeRule,
    /// The op's effects on the memory that the values point at.
    pub effects: &'static [EffectKind],
    /// The number of earlier fields that hold exactly one value.
    pub singles_before: u8,
    /// The number of earlier fields that are optional or variadic.
    pub lists_before: u8,
}

/// A [`TypeConstraint`] as data.
#[derive(Clone, Copy)]
pub struct Constraint {
    /// Describes the allowed types in errors, by finishing the sentence "it must be ...".
    pub description: &'static str,
    /// The test for an allowed type. `None` allows any type.
    pub(crate) allows: Option<fn(Type) -> bool>,
}

impl Constraint {
    #[doc(hidden)]
    pub const fn of<C: TypeConstraint>() -> Self {
        Self {
            description: C::DESCRIPTION,
            allows: if C::ALLOWS_ANY { None } else { Some(C::allows) },
        }
    }

    /// Whether `ty` is among the allowed types.
    pub fn allows(&self, ty: Type) -> bool {
        self.allows.is_none_or(|allows| allows(ty))
    }
}

/// How the type of a value or an argument is inferred.
#[derive(Clone, Copy)]
pub enum TypeRule {
    /// The type is not inferred.
    Free,
    /// The type is always this one.
    Fixed(Type),
    /// The type is always the one that this function returns. A dialect's types are no constants.
    Lazy(fn() -> Type),
    /// The type is that of the single value in a slot.
    Same(u8),
    /// The types are those of the values in a slot, one for one.
    SameEach(u8),
    /// The type is computed from that of the single value in a slot. The function returns `None`
    /// for a type of the wrong kind.
    Derived(u8, fn(Type) -> Option<Type>),
    /// The type is that of a property's value.
    OfProperty(u8),
    /// The type is computed from a property's value. The function returns `None` for a value from
    /// which no type follows.
    FromProperty(u8, fn(crate::Attr) -> Option<Type>),
}

impl TypeRule {
    #[doc(hidden)]
    pub const fn fixed_by<C: TypeConstraint>(complaint: &str) -> Self {
        match C::FIXED {
            Some(ty) => Self::Fixed(ty),
            None => Self::Lazy(C::LAZY.expect(complaint)),
        }
    }
}

/// One property.
#[derive(Clone, Copy)]
pub struct PropertyDefinition {
    /// The property's name in IR text.
    pub name: &'static str,
    /// Describes the allowed values in errors, by finishing the sentence "it must be ...".
    pub description: &'static str,
    /// Whether the property may be left out.
    pub presence: Presence,
    /// The words that a format has for the values, if it does not write them as attributes.
    pub keywords: &'static [(&'static str, Attr)],
    pub(crate) allows: fn(Attr) -> bool,
    pub(crate) parse: fn(&mut Parser<'_>) -> Result<Attr>,
    pub(crate) print: fn(Attr, &mut Printer<'_>),
    pub(crate) is_next: fn(&Parser<'_>) -> bool,
}

/// What it means for a property to be left out.
#[derive(Clone, Copy)]
pub enum Presence {
    /// Leaving the property out is an error.
    Required,
    /// The op simply lacks the property.
    Optional,
    /// The property has this value, which the generic form shows.
    Defaulted(fn() -> Attr),
    /// The op lacks the property, which means the same as having this value. Custom syntax shows
    /// neither.
    Implied(fn() -> Attr),
}

impl PropertyDefinition {
    #[doc(hidden)]
    pub const fn of<T: AttrValue>(name: &'static str, presence: Presence) -> Self {
        let allows = |attr| T::from_attr(attr).is_some();
        Self {
            name,
            description: T::DESCRIPTION,
            presence,
            keywords: &[],
            allows,
            parse: T::parse,
            print: T::print,
            is_next: T::is_next,
        }
    }

    #[doc(hidden)]
    pub const fn segment_sizes() -> Self {
        Self::of::<I32Array>("operandSegmentSizes", Presence::Required)
    }

    /// Returns the property in which a described op keeps, as a dictionary, the properties that its
    /// description does not declare. No attribute in text can have its name.
    pub const fn others() -> Self {
        Self::of::<Attr>("\0others", Presence::Optional)
    }

    /// Reads the property where a format names it.
    ///
    /// # Errors
    ///
    /// If the text is not in the property's syntax.
    #[inline]
    pub fn parse(&self, parser: &mut Parser<'_>) -> Result<Attr> {
        if self.keywords.is_empty() {
            return (self.parse)(parser);
        }
        let words: Vec<_> = self.keywords.iter().map(|&(word, _)| word).collect();
        Ok(self.keywords[parser.one_of(&words)?].1)
    }

    /// Prints what [`Self::parse`] reads.
    #[inline]
    pub fn print(&self, value: Attr, printer: &mut Printer<'_>) {
        match self.keywords.iter().find(|&&(_, known)| known == value) {
            Some((word, _)) => _ = printer.text(word),
            None => (self.print)(value, printer),
        }
    }

    /// Whether the next token begins the property.
    #[inline]
    pub fn is_next(&self, parser: &Parser<'_>) -> bool {
        if self.keywords.is_empty() {
            return (self.is_next)(parser);
        }
        self.keywords.iter().any(|(word, _)| parser.is_at(word))
    }

    /// Whether the property may have this value.
    #[inline]
    pub fn allows(&self, value: Attr) -> bool {
        let mut listed = self.keywords.iter();
        (self.allows)(value)
            && (self.keywords.is_empty() || listed.any(|&(_, known)| known == value))
    }

    /// Returns the form in which `value` is stored. A default is stored as `None`, so that equal
    /// ops have equal rows.
    #[inline]
    pub(crate) fn stored(&self, value: Option<Attr>) -> Option<Attr> {
        let value = value?;
        match self.presence {
            Presence::Defaulted(default) if default() == value => None,
            _ => Some(value),
        }
    }
}

/// One region field.
pub struct RegionDefinition {
    /// The field's name in the struct.
    pub name: &'static str,
    /// How many regions the field holds.
    pub arity: Arity,
    /// The arguments of the region's entry block. A region that declares them must have that block.
    pub arguments: Option<&'static [ArgumentDefinition]>,
}

/// One argument of a region, or one list of them.
pub struct ArgumentDefinition {
    /// The argument's name in `#[arguments(...)]`.
    pub name: &'static str,
    /// How the argument's type is inferred.
    pub rule: TypeRule,
}

impl ArgumentDefinition {
    /// Returns the types that the argument, or the list of arguments, must have in `op`.
    pub(crate) fn types<'a>(
        &self,
        ir: &'a Ir,
        op: Op,
    ) -> impl Iterator<Item = Type> + Clone + use<'a> {
        let (fixed, values) = match self.rule {
            TypeRule::Fixed(ty) => (Some(ty), Handles::EMPTY),
            TypeRule::Lazy(ty) => (Some(ty()), Handles::EMPTY),
            TypeRule::Derived(slot, derive) => {
                let source = op.schema(ir).slot_values(ir, op, slot).at(0);
                (derive(source.ty(ir)), Handles::EMPTY)
            }
            TypeRule::Same(slot) | TypeRule::SameEach(slot) => {
                (None, op.schema(ir).slot_values(ir, op, slot))
            }
            _ => (None, Handles::EMPTY),
        };
        fixed.into_iter().chain(values.types(ir))
    }
}

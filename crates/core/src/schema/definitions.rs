//! The definitions of an op's fields: operands, results, properties and regions.

use std::ops::Range;

use super::Flags;
use crate::attr::I32Array;
use crate::constraint::TypeConstraint;
use crate::interfaces::EffectKind;
use crate::text::{Parser, Printer};
use crate::{Attr, AttrValue, Handles, Ir, Op, Result, Type};

/// How many of something a field holds.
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
pub struct ValueDefinitions {
    /// In order.
    pub fields: &'static [ValueDefinition],
    /// How many hold exactly one value.
    pub singles: u8,
    /// How many do not. Without `operandSegmentSizes`, they are all equally long.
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

    #[inline(always)]
    pub(super) fn range(&self, field: usize, total: usize, sizes: Option<&[i64]>) -> Range<usize> {
        match self.lists {
            0 => field..field + 1,
            1 if field + 1 == self.fields.len() && self.fields[field].lists_before == 0 => {
                field..total.max(field)
            }
            _ => self.range_among_lists(field, total, sizes),
        }
    }

    fn range_among_lists(&self, field: usize, total: usize, sizes: Option<&[i64]>) -> Range<usize> {
        if let Some(sizes) = sizes {
            let start = sizes[..field].iter().sum::<i64>() as usize;
            return start..start + sizes[field] as usize;
        }
        let field = &self.fields[field];
        let spare = total.saturating_sub(self.singles.into());
        let each = if self.lists > 1 {
            spare / usize::from(self.lists)
        } else {
            spare
        };
        let start = usize::from(field.singles_before) + usize::from(field.lists_before) * each;
        start..start + if field.arity == Arity::One { 1 } else { each }
    }
}

/// One operand or result field.
pub struct ValueDefinition {
    /// Its name in the struct.
    pub name: &'static str,
    /// How many values it holds.
    pub arity: Arity,
    /// The types that they may have.
    pub constraint: Constraint,
    /// How their types follow from another field's.
    pub rule: TypeRule,
    /// What the op does to the memory that they point at.
    pub effects: &'static [EffectKind],
    /// How many earlier fields hold exactly one value.
    pub singles_before: u8,
    /// How many earlier fields do not.
    pub lists_before: u8,
}

/// A [`TypeConstraint`] as data.
pub struct Constraint {
    /// Finishes the sentence "it must be ...".
    pub description: &'static str,
    /// `None` allows any.
    pub(crate) allows: Option<fn(Type) -> bool>,
    pub(crate) fixed: Option<Type>,
}

impl Constraint {
    #[doc(hidden)]
    pub const fn of<C: TypeConstraint>() -> Self {
        Self {
            description: C::DESCRIPTION,
            allows: if C::ALLOWS_ANY { None } else { Some(C::allows) },
            fixed: C::FIXED,
        }
    }
}

/// Where a type comes from.
#[derive(Clone, Copy)]
pub enum TypeRule {
    /// It follows from nothing.
    Free,
    /// It is always this one.
    Fixed(Type),
    /// It is the type of the single value in a slot.
    Same(u8),
    /// They are the types of the values in a slot, one for one.
    SameEach(u8),
    /// It is computed from the type of the single value in a slot, unless that is of the wrong kind.
    Derived(u8, fn(Type) -> Option<Type>),
    /// It is the type of a property's value.
    OfProperty(u8),
}

impl TypeRule {
    #[doc(hidden)]
    pub const fn fixed_by<C: TypeConstraint>() -> Self {
        Self::Fixed(C::FIXED.expect("a constraint with this name must allow one type only"))
    }
}

/// One property.
pub struct PropertyDefinition {
    /// Its name in IR text.
    pub name: &'static str,
    /// Finishes the sentence "it must be ...".
    pub description: &'static str,
    /// Whether it may be left out.
    pub presence: Presence,
    pub(crate) allows: fn(Attr) -> bool,
    pub(crate) parse: fn(&mut Parser<'_>) -> Result<Attr>,
    pub(crate) print: fn(Attr, &mut Printer<'_>),
    pub(crate) is_next: fn(&Parser<'_>) -> bool,
}

/// What it means for a property to be left out.
#[derive(Clone, Copy)]
pub enum Presence {
    /// It is an error.
    Required,
    /// The op has none.
    Optional,
    /// It has this value, which the generic form shows.
    Defaulted(fn() -> Attr),
    /// The op has none, which means the same as this value. Custom syntax shows neither.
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

    /// A default is stored as nothing, so that equal ops have equal rows.
    #[inline]
    pub(crate) fn stored(&self, value: Option<Attr>) -> Option<Attr> {
        value.filter(
            |&value| !matches!(self.presence, Presence::Defaulted(default) if default() == value),
        )
    }
}

/// One region field.
pub struct RegionDefinition {
    /// Its name in the struct.
    pub name: &'static str,
    /// How many regions it holds.
    pub arity: Arity,
    /// The arguments of its entry block. A region that declares them must have that block.
    pub arguments: Option<&'static [ArgumentDefinition]>,
}

/// One argument of a region, or one list of them.
pub struct ArgumentDefinition {
    /// Its name in `#[arguments(...)]`.
    pub name: &'static str,
    /// Where its type comes from.
    pub rule: TypeRule,
}

impl ArgumentDefinition {
    pub(crate) fn types<'a>(
        &self,
        ir: &'a Ir,
        op: Op,
    ) -> impl Iterator<Item = Type> + Clone + use<'a> {
        let (fixed, values) = match self.rule {
            TypeRule::Fixed(ty) => (Some(ty), Handles::EMPTY),
            TypeRule::Same(slot) | TypeRule::SameEach(slot) => {
                (None, op.schema(ir).slot_values(ir, op, slot))
            }
            _ => (None, Handles::EMPTY),
        };
        fixed.into_iter().chain(values.types(ir))
    }
}

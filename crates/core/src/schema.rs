//! What [`#[op]`](crate::op) generates for each op: static data that the verifier, the parser, the printer
//! and the reference docs read. Dialect authors need not write any of it.

mod field;
mod format;

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicUsize, Ordering};

pub use field::{ArgumentField, MixedList, OperandField, PropertyField, ResultField};
pub use format::{Anchor, Element, Format};

use crate::attr::I32Array;
use crate::constraint::TypeConstraint;
use crate::interfaces::EffectKind;
use crate::text::{Parser, Printer};
use crate::traits::{Flags, OpTrait};
use crate::{Attr, AttrValue, Handles, Ir, Op, Result, Type, Values};

/// Everything that is declared about one kind of op. Schemas compare by identity.
pub struct Schema {
    parts: Parts,
    id: DenseId,
    pub(crate) flags: Flags,
}

/// The content of a [`Schema`].
pub struct Parts {
    /// `dialect.op`.
    pub name: &'static str,
    /// The doc comment of its struct.
    pub documentation: &'static str,
    /// Its operand fields. The first *slots* number these.
    pub operands: ValueDefinitions,
    /// Its result fields, which take the slots after the operands.
    pub results: ValueDefinitions,
    /// Its properties, sorted by name.
    pub properties: &'static [PropertyDefinition],
    /// Which property is `operandSegmentSizes`, if it has several lists of operands.
    pub segments: Option<u8>,
    /// Its region fields.
    pub regions: &'static [RegionDefinition],
    /// Its successor fields.
    pub successors: &'static [Arity],
    /// Its traits.
    pub traits: &'static [TraitDefinition],
    /// Its declarative syntax.
    pub format: Option<Format>,
    /// The dialect whose name is left out in its regions.
    pub default_dialect: Option<&'static str>,
}

impl Schema {
    #[doc(hidden)]
    pub const fn new(parts: Parts) -> Self {
        let mut flags = parts.operands.flags().with(parts.results.flags());
        let mut index = 0;
        while index < parts.traits.len() {
            let TraitDefinition {
                flags: own,
                verify,
                verify_placement,
                ..
            } = parts.traits[index];
            flags = flags
                .with(own)
                .with(if verify.is_some() || verify_placement.is_some() {
                    Flags::TRAIT_RULES
                } else {
                    Flags::NONE
                });
            index += 1;
        }
        Self {
            parts,
            id: DenseId::new(),
            flags,
        }
    }

    #[inline]
    pub(crate) fn id(&self) -> usize {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        self.id.get(&COUNT)
    }

    /// The part of its name before the first dot.
    pub fn dialect(&self) -> &'static str {
        self.name
            .split_once('.')
            .map_or(self.name, |(dialect, _)| dialect)
    }

    /// Whether it has the trait `T`, or traits that together say as much.
    #[inline]
    pub fn has<T: OpTrait>(&self) -> bool {
        match T::FLAGS {
            Flags::NONE => self
                .traits
                .iter()
                .any(|known| (known.id)() == std::any::TypeId::of::<T>()),
            flags => self.flags.contains(flags),
        }
    }

    /// About how many integer additions such an op is worth, apart from its regions.
    pub fn cost(&self) -> u32 {
        let is_free =
            self.flags.contains(Flags::CONSTANT) || self.flags.contains(Flags::TERMINATOR);
        self.traits
            .iter()
            .find_map(|known| known.cost)
            .unwrap_or((!is_free).into())
    }

    /// The terminator that its regions [end with](crate::traits::EndsWith).
    pub fn terminator(&self) -> Option<&'static Schema> {
        self.traits
            .iter()
            .find_map(|known| known.terminator)
            .map(|schema| schema())
    }

    /// Whether such an op is the root of an arena.
    #[inline]
    pub fn owns_arena(&self) -> bool {
        self.flags.contains(Flags::ISOLATED)
            && self.operands.fields.is_empty()
            && self.results.fields.is_empty()
    }

    pub(crate) fn property_index(&self, name: &[u8]) -> Option<usize> {
        self.properties
            .iter()
            .position(|property| property.name.as_bytes() == name)
    }

    /// The field that the region at `position` belongs to.
    pub(crate) fn region(&self, position: usize) -> Option<&'static RegionDefinition> {
        let regions = self.parts.regions;
        regions
            .get(position)
            .or(regions.last().filter(|last| last.arity == Arity::Variadic))
    }

    #[inline]
    pub(crate) fn slot(&self, slot: u8) -> &'static ValueDefinition {
        let operands = self.parts.operands.fields;
        let results = self.parts.results.fields;
        operands
            .get(usize::from(slot))
            .unwrap_or_else(|| &results[usize::from(slot) - operands.len()])
    }

    #[inline]
    pub(crate) fn slots(&self) -> Range<u8> {
        0..(self.operands.fields.len() + self.results.fields.len()) as u8
    }

    /// The values in one operand or result field of `op`.
    #[inline]
    pub(crate) fn slot_values<'a>(&'static self, ir: &'a Ir, op: Op, slot: u8) -> Values<'a> {
        self.fields_of(ir, op).get(slot)
    }

    #[inline(always)]
    pub(crate) fn fields_of<'a>(&'static self, ir: &'a Ir, op: Op) -> Fields<'a> {
        let sizes = if self.segments.is_some() {
            self.segment_sizes(ir, op)
        } else {
            None
        };
        Fields {
            schema: self,
            operands: op.operands(ir),
            results: op.results(ir),
            sizes,
        }
    }

    #[inline(always)]
    fn operand_range(&self, ir: &Ir, op: Op, field: u8) -> Range<usize> {
        let sizes = if self.segments.is_some() {
            self.segment_sizes(ir, op)
        } else {
            None
        };
        self.operands
            .range(field.into(), op.operands(ir).len(), sizes)
    }

    #[inline(never)]
    pub(crate) fn segment_sizes(&self, ir: &Ir, op: Op) -> Option<&'static [i64]> {
        Some(op.property(ir, self.segments?.into())?.to::<I32Array>()?.0)
    }
}

/// The operands and results of one op, by slot.
pub(crate) struct Fields<'a> {
    schema: &'static Schema,
    pub operands: Values<'a>,
    pub results: Values<'a>,
    /// The length of each operand field, if the op stores those.
    pub sizes: Option<&'static [i64]>,
}

impl<'a> Fields<'a> {
    #[inline(always)]
    pub(crate) fn get(&self, slot: u8) -> Values<'a> {
        let Parts {
            operands, results, ..
        } = &self.schema.parts;
        match usize::from(slot).checked_sub(operands.fields.len()) {
            None => {
                self.operands
                    .slice(operands.range(slot.into(), self.operands.len(), self.sizes))
            }
            Some(field) => self
                .results
                .slice(results.range(field, self.results.len(), None)),
        }
    }
}

impl Deref for Schema {
    type Target = Parts;

    #[inline]
    fn deref(&self) -> &Parts {
        &self.parts
    }
}

impl PartialEq for Schema {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Schema {}

impl std::hash::Hash for Schema {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

/// A small number that is given out on first use, and indexes the tables of interfaces.
#[doc(hidden)]
pub struct DenseId(AtomicUsize);

impl DenseId {
    #[expect(clippy::new_without_default, reason = "it is only ever a static")]
    pub const fn new() -> Self {
        Self(AtomicUsize::new(usize::MAX))
    }

    #[inline]
    pub fn of_interface(&self) -> usize {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        self.get(&COUNT)
    }

    #[inline]
    fn get(&self, count: &AtomicUsize) -> usize {
        match self.0.load(Ordering::Relaxed) {
            usize::MAX => self.assign(count),
            id => id,
        }
    }

    #[cold]
    fn assign(&self, count: &AtomicUsize) -> usize {
        let fresh = count.fetch_add(1, Ordering::Relaxed);
        self.0
            .compare_exchange(usize::MAX, fresh, Ordering::Relaxed, Ordering::Relaxed)
            .map_or_else(|won| won, |_| fresh)
    }
}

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
    const fn flags(&self) -> Flags {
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
    fn range(&self, field: usize, total: usize, sizes: Option<&[i64]>) -> Range<usize> {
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

/// An [`OpTrait`] as data.
pub struct TraitDefinition {
    pub(crate) name: fn() -> &'static str,
    id: fn() -> std::any::TypeId,
    flags: Flags,
    cost: Option<u32>,
    terminator: Option<fn() -> &'static Schema>,
    pub(crate) verify: Option<fn(&Ir, Op) -> Result<()>>,
    pub(crate) verify_placement: Option<fn(&Ir, Op) -> Result<()>>,
}

impl TraitDefinition {
    #[doc(hidden)]
    pub const fn of<T: OpTrait>() -> Self {
        Self {
            name: std::any::type_name::<T>,
            id: std::any::TypeId::of::<T>,
            flags: T::FLAGS,
            cost: T::COST,
            terminator: T::TERMINATOR,
            verify: T::VERIFY,
            verify_placement: T::VERIFY_PLACEMENT,
        }
    }

    /// The trait's name, without paths.
    pub fn name(&self) -> String {
        let pieces = (self.name)().split_inclusive(['<', '>', '(', ')', ' ']);
        pieces
            .filter_map(|piece| piece.rsplit("::").next())
            .collect()
    }
}

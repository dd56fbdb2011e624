//! The static data that [`#[op]`](crate::op) generates for each op. The verifier, the parser, the
//! printer and the reference docs read it. Dialect authors need not write any of it.
//!
//! A *slot* numbers an operand or result field. The operand fields come first.

mod definitions;
mod dense_id;
mod description;
mod field;
mod flags;
mod format;
mod op_trait;

use std::fmt;
use std::ops::Range;

pub use definitions::{
    ArgumentDefinition, Arity, Constraint, Presence, PropertyDefinition, RegionDefinition,
    TypeRule, ValueDefinition, ValueDefinitions,
};
pub use dense_id::DenseId;
pub use description::{OpDescription, TypeDescription};
pub use field::{ArgumentField, MixedList, OperandField, PropertyField, ResultField};
pub use flags::Flags;
pub use format::{Anchor, Element, Format};
pub use op_trait::{OpTrait, TraitDefinition};

use crate::attr::I32Array;
use crate::{Ir, Op, Values};

/// Everything that is declared about one kind of op. Schemas compare by identity.
pub struct Schema {
    /// The op's name, as `dialect.op`.
    pub name: &'static str,
    /// The doc comment of the op's struct.
    pub documentation: &'static str,
    /// The op's operand fields, which take the first slots.
    pub operands: ValueDefinitions,
    /// The op's result fields, which take the slots after the operands.
    pub results: ValueDefinitions,
    /// The op's properties, sorted by name.
    pub properties: &'static [PropertyDefinition],
    /// The index of the property `operandSegmentSizes`, if the op has several lists of operands.
    pub segments: Option<u8>,
    /// The op's region fields.
    pub regions: &'static [RegionDefinition],
    /// The op's successor fields.
    pub successors: &'static [Arity],
    /// The op's traits.
    pub traits: &'static [TraitDefinition],
    /// The op's declarative syntax.
    pub format: Option<Format>,
    /// The dialect whose name is left out in the op's regions.
    pub default_dialect: Option<&'static str>,
    /// The names of the parameters of the op's `build` function, after the builder.
    pub build_parameters: &'static [&'static str],
    /// The table that the op is a row of, if [`Self::variant_of`] made it.
    pub variant: Option<Variant>,
    /// What a description says of the op, if the op was loaded from one.
    pub description: Option<&'static dyn OpDescription>,
    #[doc(hidden)]
    pub id: DenseId,
    #[doc(hidden)]
    pub flags: Flags,
}

/// Says that a kind of op shares the fields, traits and interfaces of another.
#[derive(Clone, Copy)]
pub struct Variant {
    /// The op whose definition is shared.
    pub prototype: &'static Schema,
    /// The number by which the prototype's code tells its variants apart.
    pub row: usize,
}

impl Schema {
    /// Returns the schema of an op that is defined as `prototype` is, but has its own name. This
    /// generates no code, so it suits a large table of ops. Keep the result in a `static`, and give
    /// it to [`Registry::add_variants`](crate::Registry::add_variants).
    pub const fn variant_of(
        prototype: &'static Self,
        row: usize,
        name: &'static str,
        documentation: &'static str,
    ) -> Self {
        Self {
            name,
            documentation,
            variant: Some(Variant { prototype, row }),
            id: DenseId::new(),
            ..*prototype
        }
    }

    /// Whether this is `other`, or a variant of it.
    #[inline]
    pub(crate) fn is_defined_by(&self, other: &Self) -> bool {
        self == other
            || self
                .variant
                .is_some_and(|variant| variant.prototype == other)
    }

    /// Computes `flags` from the fields and the traits.
    #[doc(hidden)]
    pub const fn with_flags(mut self) -> Self {
        self.flags = self.operands.flags().with(self.results.flags());
        let mut index = 0;
        while index < self.traits.len() {
            let definition = &self.traits[index];
            self.flags = self.flags.with(definition.flags);
            if definition.verify.is_some() || definition.verify_placement.is_some() {
                self.flags = self.flags.with(Flags::TRAIT_RULES);
            }
            index += 1;
        }
        self
    }

    #[inline]
    pub(crate) fn id(&self) -> usize {
        self.id.of_schema()
    }

    /// Returns the part of the op's name before the first dot.
    pub fn dialect(&self) -> &'static str {
        let dot = self.name.bytes().position(|byte| byte == b'.');
        &self.name[..dot.unwrap_or(self.name.len())]
    }

    /// Whether the op has the trait `T`, or traits that together imply it.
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

    /// Returns the rough cost of running such an op, in integer additions, without its regions.
    pub fn cost(&self) -> u32 {
        let is_free =
            self.flags.contains(Flags::CONSTANT) || self.flags.contains(Flags::TERMINATOR);
        self.traits
            .iter()
            .find_map(|known| known.cost)
            .unwrap_or(if is_free { 0 } else { 1 })
    }

    /// Returns the terminator that the op's regions [end with](crate::traits::EndsWith).
    pub fn terminator(&self) -> Option<&'static Schema> {
        if let Some(description) = self.description {
            return description.terminator();
        }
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

    /// Returns the index of the [property](PropertyDefinition::others) that holds those which the
    /// op's description does not declare.
    #[inline]
    pub(crate) fn other_properties(&self) -> Option<usize> {
        self.description?;
        self.properties.len().checked_sub(1)
    }

    #[inline]
    pub(crate) fn property_index(&self, name: &[u8]) -> Option<usize> {
        self.properties
            .iter()
            .position(|property| property.name.as_bytes() == name)
    }

    /// Returns the field that the region at `position` belongs to.
    pub(crate) fn region(&self, position: usize) -> Option<&'static RegionDefinition> {
        let regions = self.regions;
        regions
            .get(position)
            .or(regions.last().filter(|last| last.arity == Arity::Variadic))
    }

    #[inline]
    pub(crate) fn slot(&self, slot: u8) -> &'static ValueDefinition {
        let operands = self.operands.fields;
        let results = self.results.fields;
        operands
            .get(usize::from(slot))
            .unwrap_or_else(|| &results[usize::from(slot) - operands.len()])
    }

    #[inline]
    pub(crate) fn slots(&self) -> Range<u8> {
        0..(self.operands.fields.len() + self.results.fields.len()) as u8
    }

    /// Returns the values in one operand or result field of `op`.
    #[inline]
    pub(crate) fn slot_values<'a>(&'static self, ir: &'a Ir, op: Op, slot: u8) -> Values<'a> {
        self.fields_of(ir, op).get(slot)
    }

    #[inline(always)]
    pub(crate) fn fields_of<'a>(&'static self, ir: &'a Ir, op: Op) -> Fields<'a> {
        let sizes = self.segment_sizes_if_any(ir, op);
        Fields {
            schema: self,
            operands: op.operands(ir),
            results: op.results(ir),
            sizes,
        }
    }

    /// Calls [`Self::segment_sizes`] only for the few kinds of op that store sizes.
    #[inline(always)]
    fn segment_sizes_if_any(&self, ir: &Ir, op: Op) -> Option<&'static [i64]> {
        if self.segments.is_some() {
            self.segment_sizes(ir, op)
        } else {
            None
        }
    }

    /// Returns the length of each operand field, if `op` stores those lengths.
    #[inline(never)]
    pub(crate) fn segment_sizes(&self, ir: &Ir, op: Op) -> Option<&'static [i64]> {
        let property = op.property(ir, self.segments?.into())?;
        let I32Array(sizes) = property.to()?;
        Some(sizes)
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
        let Schema {
            operands, results, ..
        } = self.schema;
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

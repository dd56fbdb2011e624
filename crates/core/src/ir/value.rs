//! Values and their uses.

use super::{ARGUMENT, Block, Change, Ir, Location, NONE, Op, Region, Value};
use crate::number::Int;
use crate::schema::Flags;
use crate::{Attr, Name, OpKind, Type};

/// The op or block that defines a value, with the value's position among its results or arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueOrigin {
    /// A result of an op.
    Result(Op, usize),
    /// An argument of a block.
    Argument(Block, usize),
}

/// One operand of one op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "OpOperand")]
pub struct Use {
    /// The op that uses the value.
    pub op: Op,
    /// The position among that op's operands.
    pub position: usize,
}

impl Use {
    /// Returns the value that is used.
    pub fn get(self, ir: &Ir) -> Value {
        self.op.operand(ir, self.position)
    }

    /// Replaces this operand with `value`.
    pub fn set(self, ir: &mut Ir, value: Value) {
        self.op.set_operand(ir, self.position, value);
    }
}

impl Value {
    /// Returns the value's type.
    #[inline]
    #[track_caller]
    pub fn ty(self, ir: &Ir) -> Type {
        self.data(ir).ty
    }

    /// Sets the value's type.
    pub fn set_type(self, ir: &mut Ir, ty: Type) {
        self.data_mut(ir).ty = ty;
        ir.forget_unrestricted();
        ir.revision += 1;
    }

    /// Returns the op or block that defines this value.
    #[inline]
    #[track_caller]
    pub fn origin(self, ir: &Ir) -> ValueOrigin {
        let data = self.data(ir);
        if data.position & ARGUMENT == 0 {
            ValueOrigin::Result(ir.handle(data.owner), data.position as usize)
        } else {
            ValueOrigin::Argument(ir.handle(data.owner), (data.position - ARGUMENT) as usize)
        }
    }

    /// Returns the value's position among its op's results or its block's arguments.
    #[inline]
    pub fn position(self, ir: &Ir) -> usize {
        (self.data(ir).position & !ARGUMENT) as usize
    }

    /// Returns the op that has this value as a result, or `None` for a block argument.
    #[inline]
    #[track_caller]
    pub fn defining_op(self, ir: &Ir) -> Option<Op> {
        if let ValueOrigin::Result(op, _) = self.origin(ir) {
            Some(op)
        } else {
            None
        }
    }

    /// Returns the defining op, if it is a `T`.
    #[inline]
    pub fn defined_by<T: OpKind>(self, ir: &Ir) -> Option<T> {
        self.defining_op(ir)?.cast(ir)
    }

    /// Returns the block in which this value is defined.
    #[inline]
    #[track_caller]
    pub fn block(self, ir: &Ir) -> Option<Block> {
        match self.origin(ir) {
            ValueOrigin::Result(op, _) => op.block(ir),
            ValueOrigin::Argument(block, _) => Some(block),
        }
    }

    /// Returns the region in which this value is defined.
    #[inline]
    pub fn region(self, ir: &Ir) -> Option<Region> {
        self.block(ir)?.region(ir)
    }

    /// Whether this value is defined in one of `op`'s regions, at any depth.
    pub fn is_defined_inside(self, ir: &Ir, op: Op) -> bool {
        self.block(ir)
            .and_then(|block| block.parent(ir))
            .is_some_and(|holder| op.contains(ir, holder))
    }

    /// Returns the value's source location.
    pub fn location(self, ir: &Ir) -> Location {
        match self.origin(ir) {
            ValueOrigin::Result(op, _) => op.location(ir),
            ValueOrigin::Argument(block, position) => block.data(ir).argument_locations[position],
        }
    }

    /// Sets the value's source location. For a result, this sets the location of its op.
    pub fn set_location(self, ir: &mut Ir, location: Location) {
        match self.origin(ir) {
            ValueOrigin::Result(op, _) => op.set_location(ir, location),
            ValueOrigin::Argument(block, position) => {
                block.data_mut(ir).argument_locations[position] = location
            }
        }
        ir.revision += 1;
    }

    /// Returns the name that the value had in the source text, if names were kept.
    pub fn source_name(self, ir: &Ir) -> Option<Name> {
        ir.names.as_ref()?.values.get(&self).copied()
    }

    /// Gives this value the source name of `other`, if names are kept and this value has none.
    pub fn inherit_name(self, ir: &mut Ir, other: Value) {
        if let Some(name) = other.source_name(ir)
            && let Some(names) = &mut ir.names
        {
            names.values.entry(self).or_insert(name);
        }
    }

    /// Returns the value as an attribute, if a constant op defines it.
    #[inline]
    pub fn constant(self, ir: &Ir) -> Option<Attr> {
        let op = self.defining_op(ir)?;
        if !op.has_flag(ir, Flags::CONSTANT) {
            return None;
        }
        let stored = op.property(ir, 0)?;
        let ty = self.ty(ir);
        Some(if ty.is_own_integer() {
            stored.retyped(ty)
        } else {
            stored
        })
    }

    /// Returns the row of the value's block, and the order number of the defining op. The row is
    /// out of range if there is no block, and the order number of a block argument is 0.
    #[inline(always)]
    pub(crate) fn block_and_order(self, ir: &Ir) -> (usize, u64) {
        let value = self.data(ir);
        if let Some(definer) = ir.ops.get(value.owner as usize)
            && value.position & ARGUMENT == 0
        {
            (definer.links.parent as usize, definer.order)
        } else {
            (value.owner as usize, 0)
        }
    }

    /// Returns the value as an integer, if a constant op defines it.
    #[inline]
    pub fn constant_int(self, ir: &Ir) -> Option<&'static Int> {
        self.constant(ir)?.as_int()
    }

    /// Returns the integer that the value is a constant of, or that a constant vector or tensor has
    /// in every element.
    #[inline]
    pub fn splat_int(self, ir: &Ir) -> Option<&'static Int> {
        self.constant(ir)?.as_splat()?.as_int()
    }

    /// Returns the value as a signed number, if it is an integer constant that fits an `i64`.
    #[inline]
    pub fn constant_i64(self, ir: &Ir) -> Option<i64> {
        self.constant_int(ir)?.to_i64()
    }

    /// Iterates over the value's uses, in no particular order.
    #[inline]
    #[track_caller]
    pub fn uses(self, ir: &Ir) -> impl Iterator<Item = Use> + Clone {
        ir.operands
            .uses(self.data(ir).first_use)
            .map(|(slot, owner)| Use {
                op: ir.handle(owner),
                position: (slot - ir.ops[owner as usize].operands.start) as usize,
            })
    }

    /// Iterates over the ops that use this value. An op appears once for each use.
    #[inline]
    pub fn users(self, ir: &Ir) -> impl Iterator<Item = Op> + Clone {
        ir.operands
            .uses(self.data(ir).first_use)
            .map(|(_, owner)| ir.handle(owner))
    }

    /// Whether any op uses this value.
    #[inline]
    pub fn is_used(self, ir: &Ir) -> bool {
        self.data(ir).first_use != NONE
    }

    /// Returns the value's use, if it has exactly one.
    pub fn only_use(self, ir: &Ir) -> Option<Use> {
        let mut uses = self.uses(ir);
        let first = uses.next()?;
        if uses.next().is_some() {
            return None;
        }
        Some(first)
    }

    /// Replaces every use of this value with `replacement`.
    #[track_caller]
    #[doc(alias = "replaceAllUsesWith")]
    pub fn replace_uses(self, ir: &mut Ir, replacement: Value) {
        self.assert_live(ir);
        replacement.assert_live(ir);
        if self == replacement {
            return;
        }
        ir.note_new_uses(&[replacement]);
        while let Some((slot, owner)) = { ir.operands.uses(self.data(ir).first_use).next() } {
            ir.operands.set(&mut ir.values, slot, replacement.index);
            ir.note(Change::Modified(ir.handle(owner)));
        }
        ir.note(Change::Released(self));
    }

    /// Replaces the uses of this value that `is_chosen` accepts with `replacement`.
    #[doc(alias = "replaceUsesWithIf")]
    pub fn replace_uses_if(
        self,
        ir: &mut Ir,
        replacement: Value,
        mut is_chosen: impl FnMut(&Ir, Use) -> bool,
    ) {
        let chosen: Vec<_> = self
            .uses(ir)
            .filter(|&operand| is_chosen(ir, operand))
            .collect();
        for operand in chosen {
            operand.set(ir, replacement);
        }
    }
}

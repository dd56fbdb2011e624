//! Values and their uses.

use super::{ARGUMENT, Block, Change, Ir, Location, Op, Region, Value};
use crate::number::Int;
use crate::traits::Flags;
use crate::{Attr, Name, OpKind, Type};

/// What defines a value, and the value's position there.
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
    /// The user.
    pub op: Op,
    /// Which of its operands.
    pub position: usize,
}

impl Use {
    /// The value that is used.
    pub fn get(self, ir: &Ir) -> Value {
        self.op.operand(ir, self.position)
    }

    /// Uses another value.
    pub fn set(self, ir: &mut Ir, value: Value) {
        self.op.set_operand(ir, self.position, value);
    }
}

impl Value {
    /// Its type.
    #[inline]
    #[track_caller]
    pub fn ty(self, ir: &Ir) -> Type {
        self.data(ir).ty
    }

    /// Changes its type.
    pub fn set_type(self, ir: &mut Ir, ty: Type) {
        self.data_mut(ir).ty = ty;
        ir.revision += 1;
    }

    /// What defines it.
    #[inline]
    #[track_caller]
    pub fn origin(self, ir: &Ir) -> ValueOrigin {
        let data = self.data(ir);
        match data.position & ARGUMENT {
            0 => ValueOrigin::Result(ir.handle(data.owner), data.position as usize),
            _ => ValueOrigin::Argument(ir.handle(data.owner), (data.position - ARGUMENT) as usize),
        }
    }

    /// Its place among its op's results or its block's arguments.
    #[inline]
    pub fn position(self, ir: &Ir) -> usize {
        (self.data(ir).position % ARGUMENT) as usize
    }

    /// The op whose result it is.
    #[inline]
    #[track_caller]
    pub fn defining_op(self, ir: &Ir) -> Option<Op> {
        if let ValueOrigin::Result(op, _) = self.origin(ir) {
            Some(op)
        } else {
            None
        }
    }

    /// The op whose result it is, if that is a `T`.
    #[inline]
    pub fn defined_by<T: OpKind>(self, ir: &Ir) -> Option<T> {
        self.defining_op(ir)?.cast(ir)
    }

    /// The block in which it is defined.
    #[inline]
    #[track_caller]
    pub fn block(self, ir: &Ir) -> Option<Block> {
        match self.origin(ir) {
            ValueOrigin::Result(op, _) => op.block(ir),
            ValueOrigin::Argument(block, _) => Some(block),
        }
    }

    /// The region in which it is defined.
    #[inline]
    pub fn region(self, ir: &Ir) -> Option<Region> {
        self.block(ir)?.region(ir)
    }

    /// Whether it is defined in one of `op`'s regions, at any depth.
    pub fn is_defined_inside(self, ir: &Ir, op: Op) -> bool {
        self.block(ir)
            .and_then(|block| block.parent(ir))
            .is_some_and(|holder| op.contains(ir, holder))
    }

    /// Where it came from.
    pub fn location(self, ir: &Ir) -> Location {
        match self.origin(ir) {
            ValueOrigin::Result(op, _) => op.location(ir),
            ValueOrigin::Argument(block, position) => block.data(ir).argument_locations[position],
        }
    }

    /// Changes where it is said to come from. For a result, that is the location of its op.
    pub fn set_location(self, ir: &mut Ir, location: Location) {
        match self.origin(ir) {
            ValueOrigin::Result(op, _) => op.set_location(ir, location),
            ValueOrigin::Argument(block, position) => {
                block.data_mut(ir).argument_locations[position] = location
            }
        }
        ir.revision += 1;
    }

    /// The name that it had in the text, if names were kept.
    pub fn source_name(self, ir: &Ir) -> Option<Name> {
        ir.names.as_ref()?.values.get(&self).copied()
    }

    /// Gives it the name of `other`, if names are kept and it has none.
    pub fn inherit_name(self, ir: &mut Ir, other: Value) {
        if let Some(name) = other.source_name(ir)
            && let Some(names) = &mut ir.names
        {
            names.values.entry(self).or_insert(name);
        }
    }

    /// The attribute that it always equals, if a constant op defines it.
    #[inline]
    pub fn constant(self, ir: &Ir) -> Option<Attr> {
        let op = self
            .defining_op(ir)
            .filter(|op| op.has_flag(ir, Flags::CONSTANT))?;
        op.property(ir, 0)
    }

    /// The row of its block, if it has one, and the order number of its op. That of an argument is 0.
    #[inline(always)]
    pub(crate) fn block_and_order(self, ir: &Ir) -> (usize, u64) {
        let value = self.data(ir);
        match ir
            .ops
            .get(value.owner as usize)
            .filter(|_| value.position & ARGUMENT == 0)
        {
            Some(definer) => (definer.links.parent as usize, definer.order),
            None => (value.owner as usize, 0),
        }
    }

    /// The integer that it always equals, if a constant op defines it.
    #[inline]
    pub fn constant_int(self, ir: &Ir) -> Option<&'static Int> {
        self.constant(ir)?.as_int()
    }

    /// The same as a signed number, if that fits.
    #[inline]
    pub fn constant_i64(self, ir: &Ir) -> Option<i64> {
        self.constant_int(ir)?.to_i64()
    }

    /// Its uses, in no particular order.
    #[inline]
    #[track_caller]
    pub fn uses(self, ir: &Ir) -> impl Iterator<Item = Use> + Clone {
        self.data(ir);
        ir.operands.uses(self.index).map(|(slot, owner)| Use {
            op: ir.handle(owner),
            position: (slot - ir.ops[owner as usize].operands.start) as usize,
        })
    }

    /// The op of each use.
    #[inline]
    pub fn users(self, ir: &Ir) -> impl Iterator<Item = Op> + Clone {
        self.data(ir);
        ir.operands
            .uses(self.index)
            .map(|(_, owner)| ir.handle(owner))
    }

    /// Whether anything uses it.
    #[inline]
    pub fn is_used(self, ir: &Ir) -> bool {
        self.users(ir).next().is_some()
    }

    /// Its use, if it has exactly one.
    pub fn only_use(self, ir: &Ir) -> Option<Use> {
        let mut uses = self.uses(ir);
        uses.next().filter(|_| uses.next().is_none())
    }

    /// Makes every user use `replacement` instead.
    #[track_caller]
    #[doc(alias = "replaceAllUsesWith")]
    pub fn replace_uses(self, ir: &mut Ir, replacement: Value) {
        let _ = (self.data(ir), replacement.data(ir));
        if self == replacement {
            return;
        }
        while let Some((slot, owner)) = { ir.operands.uses(self.index).next() } {
            ir.operands.set(slot, replacement.index);
            ir.note(Change::Modified(ir.handle(owner)));
        }
        ir.note(Change::Released(self));
    }

    /// Makes the uses that `is_chosen` picks use `replacement` instead.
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

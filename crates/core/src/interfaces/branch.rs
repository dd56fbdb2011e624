//! Branches between the blocks of one region.

use std::ops::Range;

use crate::text::type_list;
use crate::{Attr, Ir, Result, Value, Values, interface};

/// A terminator that passes some of its operands to the arguments of its successors.
#[interface(Branch)]
pub trait BranchOpInterface {
    /// Which operands go to the successor at `position`.
    fn successor_operands(self, ir: &Ir, position: usize) -> Range<usize>;

    /// Replaces what goes to the successor at `position`.
    fn set_successor_operands(self, ir: &mut Ir, position: usize, values: &[Value]);

    /// The same for several positions. An op with many successors overrides this, to move its operands just once.
    fn set_each_successor_operands(self, ir: &mut Ir, lists: &[(usize, Vec<Value>)]) {
        lists
            .iter()
            .for_each(|(position, values)| self.set_successor_operands(ir, *position, values));
    }

    /// The position of the successor that is taken, given the operands that are known to be constant.
    fn taken_successor(self, ir: &Ir, constants: &[Option<Attr>]) -> Option<usize>;
}

/// How to make a branch. `cf` [provides](crate::Registry::provide) it.
#[derive(Clone, Copy)]
pub struct BranchOps {
    /// Makes a terminator that always goes to a block, with these arguments.
    pub jump: fn(&mut crate::Builder<'_>, crate::Block, &[Value]),
}

impl Branch {
    /// What goes to the successor at `position`.
    pub fn passed(self, ir: &Ir, position: usize) -> Values<'_> {
        self.operands(ir)
            .slice(self.successor_operands(ir, position))
    }
}

pub(crate) fn verify_branch(ir: &Ir, branch: Branch) -> Result<()> {
    for (position, successor) in branch.successors(ir).enumerate() {
        let given = branch.passed(ir, position).types(ir);
        let taken = successor.arguments(ir).types(ir);
        if !given.clone().eq(taken.clone()) {
            let message = format!(
                "passes {} to successor #{position}, which takes {}",
                type_list(given),
                type_list(taken)
            );
            let error = branch.error(ir, message);
            return Err(match successor.arguments(ir).next() {
                Some(argument) => error.label(argument.location(ir), "its arguments"),
                None => error,
            });
        }
    }
    Ok(())
}

//! Branches between the blocks of one region.

use std::ops::Range;

use crate::text::type_list;
use crate::{Attr, Ir, Result, Value, Values, interface};

/// A terminator that passes some of its operands to the arguments of its successors.
#[interface(Branch)]
pub trait BranchOpInterface {
    /// Returns the positions of the operands that go to the successor at `position`.
    fn successor_operands(self, ir: &Ir, position: usize) -> Range<usize>;

    /// Replaces the values that go to the successor at `position`.
    fn set_successor_operands(self, ir: &mut Ir, position: usize, values: &[Value]);

    /// Replaces the values that go to each of several successors. An op with many successors
    /// overrides this, to move its operands just once.
    fn set_each_successor_operands(self, ir: &mut Ir, lists: &[(usize, Vec<Value>)]) {
        for (position, values) in lists {
            self.set_successor_operands(ir, *position, values);
        }
    }

    /// Returns the position of the successor that is taken, given the operands that are known to be
    /// constant.
    fn taken_successor(self, ir: &Ir, constants: &[Option<Attr>]) -> Option<usize>;
}

/// The service that builds branches. `cf` [provides](crate::Registry::provide) it.
#[derive(Clone, Copy)]
pub struct BranchOps {
    /// Builds an unconditional branch to a block, with the given arguments.
    pub jump: fn(&mut crate::Builder<'_>, crate::Block, &[Value]),
}

impl Branch {
    /// Returns the values that go to the successor at `position`.
    pub fn passed(self, ir: &Ir, position: usize) -> Values<'_> {
        self.operands(ir)
            .slice(self.successor_operands(ir, position))
    }
}

/// Checks that each successor is passed values of the types that it takes.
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

//! Ops that are controlled by one condition: conditionals and assertions.

use crate::affine::AffineSet;
use crate::builders::ConditionalOps;
use crate::{Arithmetic, Ir, Type, Value, interface};

/// The test that decides which region of a conditional runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// Whether a boolean is true. Transformations look only at an `i1`, or at a dialect's integer
    /// of one bit.
    Value(Value),
    /// Whether the op's operands lie in a set.
    Set(AffineSet<'static>),
}

/// An op that runs its first region if a test holds, and else its second. Either may have no block.
#[interface(Conditional)]
pub trait ConditionalOpInterface {
    /// Returns the test.
    fn test(self, ir: &Ir) -> Test;

    /// Replaces the test with one of the same kind, and the op's operands with `operands`.
    fn set_test(self, ir: &mut Ir, test: Test, operands: &[Value]);
}

impl Conditional {
    /// Returns the condition, if the test is an `i1` or a dialect's integer of one bit.
    pub fn condition(self, ir: &Ir) -> Option<Value> {
        match self.test(ir) {
            Test::Value(condition) if can_branch_on(ir, condition.ty(ir)) => Some(condition),
            _ => None,
        }
    }

    /// Whether `value` is the [condition](Self::condition). This is quicker than fetching the
    /// condition to compare it.
    pub fn has_condition(self, ir: &Ir, value: Value) -> bool {
        self.test(ir) == Test::Value(value) && can_branch_on(ir, value.ty(ir))
    }
}

/// An op that does nothing if a condition holds, and else stops the program.
#[interface(Assertion)]
pub trait AssertionOpInterface {
    /// Returns the asserted condition.
    fn asserted(self, ir: &Ir) -> Value;
}

/// Whether passes may compute with a condition of type `ty`, and test it elsewhere. An `i1` counts
/// even where no boolean can be built, so that a pass gets far enough to report the missing ops.
fn can_branch_on(ir: &Ir, ty: Type) -> bool {
    if !ty.is_boolean() {
        return false;
    }
    if Arithmetic::can_build(ir, ty) && ir.context().provider::<ConditionalOps>(ty).is_some() {
        return true;
    }
    ty == Type::I1 && Arithmetic::boolean_at(ir, ir.root()).is_none_or(|boolean| boolean == ty)
}

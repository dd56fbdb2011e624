//! Ops whose course one condition decides.

use crate::affine::AffineSet;
use crate::{Ir, Type, Value, interface};

/// What a conditional asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// Whether a boolean is true. Transformations look only at an `i1`.
    Value(Value),
    /// Whether the op's operands lie in a set.
    Set(AffineSet<'static>),
}

/// An op that runs its first region if a test holds, and else its second. Either may have no block.
#[interface(Conditional)]
pub trait ConditionalOpInterface {
    /// The test.
    fn test(self, ir: &Ir) -> Test;

    /// Replaces the test with one of the same kind, and the op's operands with `operands`.
    fn set_test(self, ir: &mut Ir, test: Test, operands: &[Value]);
}

impl Conditional {
    /// The `i1` that it tests, if that is its kind of test.
    pub fn condition(self, ir: &Ir) -> Option<Value> {
        match self.test(ir) {
            Test::Value(condition) if condition.ty(ir) == Type::I1 => Some(condition),
            _ => None,
        }
    }
}

/// An op that does nothing if a condition holds, and else stops the program.
#[interface(Assertion)]
pub trait AssertionOpInterface {
    /// The condition.
    fn asserted(self, ir: &Ir) -> Value;
}

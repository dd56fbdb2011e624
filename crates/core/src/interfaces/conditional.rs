//! Ops that are controlled by one condition: conditionals and assertions.

use crate::affine::AffineSet;
use crate::{Ir, Type, Value, interface};

/// The test that decides which region of a conditional runs.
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
    /// Returns the test.
    fn test(self, ir: &Ir) -> Test;

    /// Replaces the test with one of the same kind, and the op's operands with `operands`.
    fn set_test(self, ir: &mut Ir, test: Test, operands: &[Value]);
}

impl Conditional {
    /// Returns the condition, if the test is an `i1` value.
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
    /// Returns the asserted condition.
    fn asserted(self, ir: &Ir) -> Value;
}

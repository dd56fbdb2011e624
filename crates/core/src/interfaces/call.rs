//! Functions and calls.

use crate::types::Signature;
use crate::{Attr, Ir, Name, Value, Values, interface};

/// What a call calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// A function of the nearest symbol table.
    Symbol(Name),
    /// Whichever function a value turns out to be.
    Value(Value),
}

/// An op that runs a function, and has its results.
#[interface(Call)]
pub trait CallOpInterface {
    /// What it calls.
    fn target(self, ir: &Ir) -> Callee;

    /// What it passes.
    fn call_arguments(self, ir: &Ir) -> Values<'_>;
}

/// A symbol whose first region is the body of a function, or is empty for one defined elsewhere.
///
/// The body returns the operands of any terminator that is [`ReturnLike`](crate::traits::ReturnLike).
#[interface(Function)]
pub trait FunctionOpInterface {
    /// What it takes and gives.
    fn signature(self, ir: &Ir) -> Signature<'static>;

    /// The dictionary of attributes on the argument at `position`.
    fn argument_attributes(self, _ir: &Ir, _position: usize) -> Option<Attr> {
        None
    }
}

impl Function {
    /// Whether it is only declared here.
    pub fn is_external(self, ir: &Ir) -> bool {
        let (op, ir) = self.resolve(ir);
        op.region(ir, 0).is_empty(ir)
    }
}

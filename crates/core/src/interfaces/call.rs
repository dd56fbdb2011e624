//! Functions and calls.

use super::declared::sets_flag;
use crate::traits::NoAliasArgument;
use crate::types::Signature;
use crate::{Attr, Ir, Name, Type, Value, Values, interface};

/// The function that a call runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// A function of the nearest symbol table.
    Symbol(Name),
    /// The function that a value holds at run time.
    Value(Value),
}

/// The dictionary of attributes on each argument and each result of a function or a call. A list
/// may end early, and a value without an entry has no attributes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SignatureAttributes {
    /// The dictionaries of the arguments.
    pub arguments: Vec<Option<Attr>>,
    /// The dictionaries of the results.
    pub results: Vec<Option<Attr>>,
}

/// An op that runs a function, and whose results are the function's results.
#[interface(Call)]
pub trait CallOpInterface {
    /// Returns the callee.
    fn target(self, ir: &Ir) -> Callee;

    /// Returns the arguments that are passed to the callee.
    fn call_arguments(self, ir: &Ir) -> Values<'_>;

    /// Returns the attributes that the call itself puts on its arguments and results.
    fn call_attributes(self, _ir: &Ir) -> SignatureAttributes {
        SignatureAttributes::default()
    }

    /// Replaces the attributes that [`Self::call_attributes`] returns. The lists are complete.
    fn set_call_attributes(self, _ir: &mut Ir, _attributes: &SignatureAttributes) {}
}

/// A symbol whose first region is the body of a function. The region is empty if the function is
/// defined elsewhere.
///
/// The body returns the operands of any terminator that is
/// [`ReturnLike`](crate::traits::ReturnLike).
#[interface(Function)]
pub trait FunctionOpInterface {
    /// Returns the types of the function's arguments and results.
    fn signature(self, ir: &Ir) -> Signature<'static>;

    /// Returns the dictionary of attributes on the argument at `position`.
    fn argument_attributes(self, _ir: &Ir, _position: usize) -> Option<Attr> {
        None
    }

    /// Returns the dictionary of attributes on the result at `position`.
    fn result_attributes(self, _ir: &Ir, _position: usize) -> Option<Attr> {
        None
    }

    /// Gives the function the function type `ty` and complete lists of attributes, and leaves its
    /// body alone. Returns `false`, and changes nothing, if the function cannot have that type.
    fn set_signature(self, _ir: &mut Ir, _ty: Type, _attributes: &SignatureAttributes) -> bool {
        false
    }
}

/// A promise that an attribute on an argument or a result makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Promise {
    /// `llvm.noalias`: while the function runs, memory that is written through this memref is
    /// reached through no other memref.
    NoAlias,
    /// `llvm.noundef`: it is undefined for this value to be poison.
    NoUndef,
}

impl Promise {
    /// Whether a dictionary of attributes makes this promise.
    fn is_among(self, attributes: Option<Attr>) -> bool {
        let name = match self {
            Self::NoAlias => "llvm.noalias",
            Self::NoUndef => "llvm.noundef",
        };
        let value = attributes.and_then(|all| all.get(name));
        value.is_some_and(sets_flag)
    }
}

impl Function {
    /// Whether the function's argument at `position` comes with `promise`.
    pub fn argument_promises(self, ir: &Ir, position: usize, promise: Promise) -> bool {
        promise.is_among(self.argument_attributes(ir, position))
            || promise == Promise::NoAlias && self.is_declared_no_alias(ir, position)
    }

    /// Whether the only user of the argument at `position` has the trait [`NoAliasArgument`].
    fn is_declared_no_alias(self, ir: &Ir, position: usize) -> bool {
        let (op, ir) = self.resolve(ir);
        let Some(argument) = op.region(ir, 0).arguments(ir).get(position) else {
            return false;
        };
        let mut users = argument.users(ir);
        users
            .next()
            .is_some_and(|user| user.has::<NoAliasArgument>(ir))
            && users.next().is_none()
    }

    /// Whether the function's result at `position` comes with `promise`.
    pub fn result_promises(self, ir: &Ir, position: usize, promise: Promise) -> bool {
        promise.is_among(self.result_attributes(ir, position))
    }

    /// Whether the function is only declared here.
    pub fn is_external(self, ir: &Ir) -> bool {
        let (op, ir) = self.resolve(ir);
        op.region(ir, 0).is_empty(ir)
    }
}

//! An MLIR-style IR: ops that hold regions, interned types and attributes, interfaces, a verifier, and
//! MLIR 22's text.
//!
//! | To | Start at |
//! |---|---|
//! | read and print IR | [`Context`], [`Module`], [`text`] |
//! | inspect and edit it | [`Op`], [`Value`], [`Block`], [`Region`], [`Builder`] |
//! | define an op | [`op`], [`traits`], [`constraint`] |
//! | make that op a loop | [`interfaces::LoopLikeOpInterface`] |

extern crate self as hir_core;

pub mod affine;
mod analysis;
mod arithmetic;
pub mod attr;
pub mod builders;
pub mod builtin;
pub mod constraint;
pub mod diagnostic;
#[doc(hidden)]
pub mod implemented;
mod index_width;
pub mod interfaces;
mod intern;
mod ir;
pub mod limits;
mod name;
mod nearby;
pub mod number;
mod registry;
pub mod rewrite;
pub mod schema;
pub mod shape;
mod source;
mod symbol;
mod term;
pub mod text;
mod threads;
pub mod traits;
pub mod types;
mod verify;

pub use analysis::Analysis;
pub use arithmetic::Arithmetic;
pub use attr::{Attr, AttrKind, AttrValue};
pub use diagnostic::{Diagnostic, Error, Result, Severity};
#[doc = include_str!("interface.md")]
pub use hir_macros::interface;
#[doc = include_str!("op.md")]
pub use hir_macros::op;
pub use index_width::IndexWidth;
pub use ir::{
    ArenaId, Block, Builder, Change, Dominance, DominatorTree, Handle, HandleTable, Handles, Ir,
    Location, Mapping, Module, Op, OpState, Position, Preorder, Region, Resource, Use, Value,
    ValueOrigin, Values, Visit,
};
pub use name::Name;
pub use nearby::{HandleHasher, HandleMap, HandleSet};
pub use registry::{ConstantMaker, Context, Interface, OpKind, Registry};
pub use schema::{ArgumentField, MixedList, OperandField, PropertyField, ResultField};
pub use smallvec::{SmallVec, smallvec};
pub use source::Source;
pub use symbol::{SymbolScope, Symbols, Visibility};
pub use term::Term;
pub use text::Brackets;
pub use types::{Type, TypeKind};

/// What a dialect usually needs: `use hir_core::prelude::*`.
pub mod prelude {
    pub use crate::constraint::*;
    pub use crate::interfaces::*;
    pub use crate::number::{Int, IntOp, Predicate, Sign};
    pub use crate::text::{Parser, Printer};
    pub use crate::traits::*;
    pub use crate::types::{IntegerTypeInterface, ReferenceTypeInterface, ValueTypeInterface};
    pub use crate::{
        ArgumentField, Attr, AttrKind, AttrValue, Block, Brackets, Builder, Diagnostic, Ir, Name,
        Op, OpKind, OpState, Position, Region, Registry, Result, SmallVec, Term, Type, TypeKind,
        Value, Values, ensure, op, register_ops, smallvec,
    };
}

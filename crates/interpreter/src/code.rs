//! Decodes each block once, so that running an op again needs no interface lookup.

use std::cell::Cell;

use hir_core::affine::{AffineExpr, AffineMap, AffineOp};
use hir_core::builtin::UnrealizedConversionCast;
use hir_core::interfaces::{Branch, Call, Computation, Expression, MemoryAccess, Numeric};
use hir_core::traits::{ConstantLike, Synchronizes, Terminator};
use hir_core::{Block, Ir, Op, SmallVec, Type, Value};

use crate::datum::lane_count;
use crate::{Datum, Executable};

/// A decoded block.
pub(crate) struct Code {
    pub instructions: Vec<Instruction>,
    /// How often the block has been entered.
    pub entries: Cell<u64>,
    /// The number of the last run that entered the block.
    pub last_run: Cell<u64>,
}

pub(crate) struct Instruction {
    pub op: Op,
    pub action: Action,
}

/// How to run one op.
pub(crate) enum Action {
    /// The result, and its value.
    Constant(Value, Datum),
    /// The result, and the expression that computes it.
    Expression(Value, Expression),
    /// A numeric op, and its operands.
    Numeric(Numeric, SmallVec<[Value; 2]>),
    /// An expression or a numeric op on vectors, with the action for one lane and the number of
    /// lanes.
    EachLane(Box<Action>, usize),
    /// The result, and the element to read.
    Load(Value, Place),
    /// The stored value, and the element to write.
    Store(Value, Place),
    Call(Call),
    /// An op that implements [`Execute`](crate::Execute).
    Custom(Executable),
    /// An op at which other threads' writes become visible.
    Synchronizing(Executable),
    /// `builtin.unrealized_conversion_cast`.
    Conversion,
    Branch(Branch),
    /// Leaves the region with its operands.
    Exit,
    /// An op of a dialect that is not registered.
    Unknown,
    /// An op that cannot be run, with the reason.
    Unsupported(String),
}

/// The element of a memref that a load or a store accesses.
pub(crate) struct Place {
    pub memref: Value,
    pub subscripts: Vec<Subscript>,
    pub alignment: Option<u64>,
}

pub(crate) enum Subscript {
    /// A value plus a constant. Nearly every index has this form.
    Shifted(Value, i64),
    /// One result of a map, with the map's operands.
    Affine(AffineMap<'static>, AffineExpr, Vec<Value>),
}

impl Code {
    pub(crate) fn new(ir: &Ir, block: Block, index_bits: u32) -> Self {
        let instructions = block
            .ops(ir)
            .map(|op| Instruction {
                op,
                action: decode(ir, op, index_bits),
            })
            .collect();
        Self {
            instructions,
            entries: Cell::new(0),
            last_run: Cell::new(0),
        }
    }
}

fn decode_subscript(map: AffineMap<'static>, result: AffineExpr, operands: &[Value]) -> Subscript {
    let (base, shift) = result.with_constant(AffineOp::Add).unwrap_or((result, 0));
    match map.input_position(base.kind()) {
        Some(input) => Subscript::Shifted(operands[input], shift),
        None => Subscript::Affine(map, result, operands.into()),
    }
}

/// Whether a [`Datum`] can hold values of this type.
pub(crate) fn is_supported(ty: Type) -> bool {
    ty.is_number()
        || ty.as_memref().is_some()
        || ty.as_function().is_some()
        || lane_count(ty).is_some()
}

/// Decodes a load or a store into an action, with one subscript for each dimension.
fn decode_access(ir: &Ir, op: MemoryAccess) -> Action {
    let access = op.access(ir);
    let operands = access.operands.to_vec();
    let subscripts = match access.map {
        Some(map) => map
            .results
            .iter()
            .map(|&result| decode_subscript(map, result, &operands))
            .collect(),
        None => operands
            .iter()
            .map(|&index| Subscript::Shifted(index, 0))
            .collect(),
    };
    let place = Place {
        memref: access.memref,
        subscripts,
        alignment: op.alignment(ir),
    };
    match access.stored {
        Some(value) => Action::Store(value, place),
        None => Action::Load(op.result(ir, 0), place),
    }
}

fn decode_arithmetic(ir: &Ir, op: Op) -> Option<Action> {
    let action = match op.interface::<Computation>(ir) {
        Some(computation) => Action::Expression(op.result(ir, 0), computation.expression(ir)),
        None => Action::Numeric(op.interface(ir)?, op.operands(ir).collect()),
    };
    Some(match op.results(ir).types(ir).find_map(lane_count) {
        Some(lanes) => Action::EachLane(Box::new(action), lanes),
        None => action,
    })
}

fn decode_constant(ir: &Ir, op: Op, index_bits: u32) -> Option<Action> {
    if !op.has::<ConstantLike>(ir) {
        return None;
    }
    let result = op.result(ir, 0);
    let datum =
        Datum::of_constant(result.constant(ir)?)?.with_index_bits(result.ty(ir), index_bits);
    Some(Action::Constant(result, datum))
}

/// Chooses how to run `op`. An op's own `Execute` takes precedence over its other interfaces.
fn decode(ir: &Ir, op: Op, index_bits: u32) -> Action {
    if let Some(ty) = op.results(ir).types(ir).find(|&ty| !is_supported(ty)) {
        Action::Unsupported(format!("values of type {ty}"))
    } else if let Some(custom) = op.interface(ir) {
        if op.has::<Synchronizes>(ir) {
            Action::Synchronizing(custom)
        } else {
            Action::Custom(custom)
        }
    } else if let Some(constant) = decode_constant(ir, op, index_bits) {
        constant
    } else if let Some(arithmetic) = decode_arithmetic(ir, op) {
        arithmetic
    } else if let Some(access) = op.interface(ir) {
        decode_access(ir, access)
    } else if let Some(call) = op.interface(ir) {
        Action::Call(call)
    } else if let Some(branch) = op.interface(ir) {
        Action::Branch(branch)
    } else if op.is::<UnrealizedConversionCast>(ir) {
        Action::Conversion
    } else if op.has::<Terminator>(ir) && op.successors(ir).is_empty() && !op.may_leave_region(ir) {
        Action::Exit
    } else if !op.is_registered(ir) && op.successors(ir).is_empty() {
        Action::Unknown
    } else {
        Action::Unsupported(no_meaning_message(ir, op))
    }
}

pub(crate) fn no_meaning_message(ir: &Ir, op: Op) -> String {
    format!("'{}' has no meaning attached", op.name(ir))
}

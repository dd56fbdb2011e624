//! A block decoded once, so that running an op again asks no interface.

use std::cell::Cell;

use hir_core::affine::{AffineExpr, AffineMap, AffineOp};
use hir_core::interfaces::{Branch, Call, Computation, Expression, MemoryAccess, Numeric};
use hir_core::traits::{ConstantLike, Terminator};
use hir_core::{Block, Ir, Op, SmallVec, Type, Value};

use crate::{Datum, Executable};

pub(crate) struct Code {
    pub instructions: Vec<Instruction>,
    /// How often the block has been entered.
    pub entries: Cell<u64>,
}

pub(crate) struct Instruction {
    pub op: Op,
    pub action: Action,
}

pub(crate) enum Action {
    Constant(Value, Datum),
    Expression(Value, Expression),
    Numeric(Numeric, SmallVec<[Value; 2]>),
    Load(Value, Place),
    Store(Value, Place),
    Call(Call),
    Custom(Executable),
    Branch(Branch),
    /// Leaves the region with its operands.
    Exit,
    Unsupported(String),
}

pub(crate) struct Place {
    pub memref: Value,
    pub subscripts: Vec<Subscript>,
}

pub(crate) enum Subscript {
    /// A value plus a constant, which nearly every index is.
    Shifted(Value, i64),
    Affine(AffineMap<'static>, AffineExpr, Vec<Value>),
}

impl Code {
    pub(crate) fn new(ir: &Ir, block: Block) -> Self {
        Self {
            instructions: block.ops(ir).map(|op| Instruction { op, action: decode(ir, op) }).collect(),
            entries: Cell::new(0),
        }
    }
}

fn subscript(map: AffineMap<'static>, result: AffineExpr, operands: &[Value]) -> Subscript {
    let (base, shift) = result.with_constant(AffineOp::Add).unwrap_or((result, 0));
    let input = map.input_position(base.kind());
    input.map_or_else(
        || Subscript::Affine(map, result, operands.into()),
        |input| Subscript::Shifted(operands[input], shift),
    )
}

fn decode(ir: &Ir, op: Op) -> Action {
    let is_supported = |ty: Type| ty.is_number() || ty.as_memref().is_some() || ty.as_function().is_some();
    if let Some(ty) = op.results(ir).types(ir).find(|&ty| !is_supported(ty)) {
        Action::Unsupported(format!("values of type {ty}"))
    } else if let Some(custom) = op.interface(ir) {
        Action::Custom(custom)
    } else if let Some(datum) =
        op.has::<ConstantLike>(ir).then(|| Datum::of_constant(op.result(ir, 0).constant(ir)?)).flatten()
    {
        Action::Constant(op.result(ir, 0), datum)
    } else if let Some(computation) = op.interface::<Computation>(ir) {
        Action::Expression(op.result(ir, 0), computation.expression(ir))
    } else if let Some(numeric) = op.interface(ir) {
        Action::Numeric(numeric, op.operands(ir).collect())
    } else if let Some(access) = op.interface::<MemoryAccess>(ir).map(|op| op.access(ir)) {
        let operands = access.operands.to_vec();
        let subscripts = match access.map {
            Some(map) => map.results.iter().map(|&result| subscript(map, result, &operands)).collect(),
            None => operands.iter().map(|&index| Subscript::Shifted(index, 0)).collect(),
        };
        let place = Place { memref: access.memref, subscripts };
        match access.stored {
            Some(value) => Action::Store(value, place),
            None => Action::Load(op.result(ir, 0), place),
        }
    } else if let Some(call) = op.interface(ir) {
        Action::Call(call)
    } else if let Some(branch) = op.interface(ir) {
        Action::Branch(branch)
    } else if op.has::<Terminator>(ir) && op.successors(ir).is_empty() {
        Action::Exit
    } else {
        Action::Unsupported(format!("'{}' has no meaning attached", op.name(ir)))
    }
}

//! Decodes each block once, so that running an op again needs no interface lookup.

use std::cell::Cell;

use hir_core::affine::{AffineExpr, AffineMap, AffineOp};
use hir_core::builtin::UnrealizedConversionCast;
use hir_core::interfaces::{
    Branch, Call, Computation, Conditional, EarlyExit, ExitKind, Expression, Loop, MemoryAccess,
    Numeric, Test,
};
use hir_core::traits::{ConstantLike, Synchronizes, Terminator};
use hir_core::{Attr, Block, Ir, Op, SmallVec, Type, TypeKind, Value};

use crate::lowering::Lowering;
use crate::program::{FunctionCode, Program};
use crate::shape::{ShapedLoop, WrongStep};
use crate::vector::lane_count;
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
    /// Whether the frame may have tensors to let go of after the op.
    pub may_release: bool,
}

/// How to run one op.
pub(crate) enum Action {
    /// The result, and its value.
    Constant(Value, Datum),
    /// The result, and the constant that holds its elements.
    Elements(Value, Attr),
    /// The result, and the expression that computes it.
    Expression(Value, Expression),
    /// A numeric op, and its operands.
    Numeric(Numeric, SmallVec<[Value; 2]>),
    /// An expression or a numeric op on vectors, with the action for one lane and the number of
    /// lanes.
    EachLane(Box<Action>, usize),
    /// An expression or a numeric op on tensors, with the action for one element.
    EachElement(Box<Action>),
    /// The result, and the element to read.
    Load(Value, Place),
    /// The stored value, and the element to write.
    Store(Value, Place),
    Call(Call),
    /// An op that implements [`Execute`](crate::Execute).
    Custom(Executable),
    /// An op at which other threads' writes become visible.
    Synchronizing(Executable),
    /// A loop that runs from its shape.
    Loop(Box<ShapedLoop>),
    /// A conditional, with its condition.
    Conditional(Value),
    /// An early exit, with its target.
    EarlyExit(Op, ExitKind),
    /// A conversion cast whose results are its operands, lowered.
    Lower(Box<Lowering>),
    /// A conversion cast whose operands are its results, lowered.
    Raise(Box<Lowering>),
    /// Any other `builtin.unrealized_conversion_cast`.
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
    pub(crate) fn new(function: &FunctionCode<'_>, block: Block, program: &Program<'_>) -> Self {
        let ir = function.ir;
        let instructions = block
            .ops(ir)
            .map(|op| Instruction {
                op,
                action: decode(ir, op, program),
                may_release: op.has_regions(ir) || !function.last_uses.dead_after(op).is_empty(),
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
    ty.is_plain_data()
        || ty.as_reference().is_some()
        || ty.as_function().is_some()
        || lane_count(ty).is_some()
        || (ty.is_tensor() && is_supported(ty.element()))
}

/// Returns the name of a type that cannot be run, with advice if it is a dialect's.
pub(crate) fn unsupported_type_name(ty: Type) -> String {
    let element = ty.as_reference().map_or(ty, |reference| reference.element);
    if is_supported(element) || !matches!(element.kind(), TypeKind::Dialect(_)) {
        return ty.to_string();
    }
    format!(
        "{ty}; give {element} an `IntegerTypeInterface`, a `ReferenceTypeInterface` or a `ValueTypeInterface`"
    )
}

/// Decodes a load or a store into an action, with one subscript for each dimension.
fn decode_access(ir: &Ir, op: MemoryAccess) -> Action {
    let access = op.access(ir);
    let operands = access.operands.to_vec();
    let subscripts: Vec<_> = match access.map {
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
    let ty = access.memref.ty(ir);
    let shape = ty.as_reference().and_then(|reference| reference.shape);
    if shape.is_none_or(|shape| shape.len() != subscripts.len()) {
        return Action::Unsupported(format!(
            "this access needs a reference with one index for each dimension, and has {} for {}",
            subscripts.len(),
            unsupported_type_name(ty)
        ));
    }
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
    // A select with one condition passes a whole tensor on.
    let selects_whole = matches!(action, Action::Expression(_, Expression::Select(condition, ..))
        if !condition.ty(ir).is_tensor());
    if op.results(ir).types(ir).any(Type::is_tensor) && !selects_whole {
        return Some(Action::EachElement(Box::new(action)));
    }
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
    let ty = result.ty(ir);
    let constant = result.constant(ir)?;
    if matches!(ty.kind(), TypeKind::Dialect(_))
        && (!ty.is_own_integer() || constant.ty() != Some(ty))
    {
        // Only the dialect knows which of its values the attribute stands for.
        return None;
    }
    if constant.ty() == Some(ty) && (ty.is_tensor() || lane_count(ty).is_some()) {
        return Some(Action::Elements(result, constant));
    }
    let datum = Datum::of_constant(constant)?.with_index_bits(ty, index_bits);
    Some(Action::Constant(result, datum))
}

fn decode_loop(ir: &Ir, looping: Loop, wrong_step: WrongStep) -> Action {
    match ShapedLoop::new(ir, looping, wrong_step) {
        Ok(code) => Action::Loop(Box::new(code)),
        Err(missing) => Action::Unsupported(format!(
            "the shape of '{}' does not say {missing}, so the op needs an `Execute`",
            looping.name(ir)
        )),
    }
}

fn decode_conversion(ir: &Ir, op: Op, program: &Program<'_>) -> Action {
    let operands: Vec<_> = op.operands(ir).types(ir).collect();
    let results: Vec<_> = op.results(ir).types(ir).collect();
    if operands == results {
        Action::Conversion
    } else if let Some(lowering) = Lowering::find(&program.mappings, &operands, &results) {
        Action::Lower(Box::new(lowering))
    } else if let Some(lowering) = Lowering::find(&program.mappings, &results, &operands) {
        Action::Raise(Box::new(lowering))
    } else {
        Action::Conversion
    }
}

/// Returns the boolean that `op` tests, if it is a conditional.
fn tested_boolean(ir: &Ir, op: Op) -> Option<Value> {
    match op.interface::<Conditional>(ir)?.test(ir) {
        Test::Value(condition) if condition.ty(ir).is_boolean() => Some(condition),
        _ => None,
    }
}

/// Chooses how to run `op`. An op's own `Execute` takes precedence over its other interfaces, unless
/// the op is an early exit.
fn decode(ir: &Ir, op: Op, program: &Program<'_>) -> Action {
    if let Some(ty) = op.results(ir).types(ir).find(|&ty| !is_supported(ty)) {
        Action::Unsupported(format!("values of type {}", unsupported_type_name(ty)))
    } else if let Some(exit) = op.interface::<EarlyExit>(ir)
        && let Some(target) = exit.target(ir)
    {
        Action::EarlyExit(target, exit.exit_kind(ir))
    } else if program.shaped_loop == Some(op.schema(ir))
        && let Some(looping) = op.interface(ir)
    {
        decode_loop(ir, looping, WrongStep::EndsLoop)
    } else if let Some(custom) = op.interface(ir) {
        if op.has::<Synchronizes>(ir) {
            Action::Synchronizing(custom)
        } else {
            Action::Custom(custom)
        }
    } else if let Some(constant) = decode_constant(ir, op, program.index_bits) {
        constant
    } else if let Some(arithmetic) = decode_arithmetic(ir, op) {
        arithmetic
    } else if let Some(access) = op.interface(ir) {
        decode_access(ir, access)
    } else if let Some(call) = op.interface(ir) {
        Action::Call(call)
    } else if let Some(branch) = op.interface(ir) {
        Action::Branch(branch)
    } else if let Some(looping) = op.interface(ir) {
        decode_loop(ir, looping, WrongStep::IsUndefined)
    } else if let Some(condition) = tested_boolean(ir, op) {
        Action::Conditional(condition)
    } else if op.is::<UnrealizedConversionCast>(ir) {
        decode_conversion(ir, op, program)
    } else if op.has::<Terminator>(ir) && op.successors(ir).is_empty() && !op.may_leave_region(ir) {
        Action::Exit
    } else if !op.is_registered(ir) && op.successors(ir).is_empty() {
        Action::Unknown
    } else {
        Action::Unsupported(no_meaning_message(ir, op))
    }
}

pub(crate) fn no_meaning_message(ir: &Ir, op: Op) -> String {
    let name = op.name(ir);
    if op.has::<ConstantLike>(ir)
        && let Some(ty) = op.results(ir).types(ir).find(|ty| ty.is_own_integer())
        && let Some(width) = ty.integer_width()
    {
        return format!(
            "'{name}' gives {ty}, so it needs a value of type i{width}, or an `Execute`"
        );
    }
    format!("'{name}' has no meaning attached")
}

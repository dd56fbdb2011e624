//! The ways to make a module smaller at one op. An edit may break the rules of the ops around it,
//! or do nothing.

use hir_core::traits::Terminator;
use hir_core::{Attr, Block, Builder, HandleSet, Ir, Op, Position, Region, Type, Value};

use super::signature;

#[derive(Clone, Copy)]
pub(super) enum Edit {
    /// Erases a function or another symbol, unless something refers to it.
    EraseSymbol,
    /// Makes the function return the op's results.
    Return,
    EraseUnused,
    /// Erases the op, and takes its results from elsewhere.
    Replace(Substitute),
    /// Replaces the op with its region or its successor at this position.
    Inline(usize),
    EraseArguments,
    EraseAttributes,
}

/// What takes the place of a value.
#[derive(Clone, Copy)]
pub(super) enum Substitute {
    FirstOperand,
    LastOperand,
    /// The nearest earlier result in the op's block.
    Earlier,
    /// A new argument of the function.
    Argument,
    /// This number.
    Constant(i32),
}

impl Edit {
    /// The edits, with those that remove the most first.
    pub(super) const ALL: [Self; 13] = [
        Self::EraseSymbol,
        Self::EraseUnused,
        Self::Return,
        Self::Replace(Substitute::Argument),
        Self::Replace(Substitute::FirstOperand),
        Self::Replace(Substitute::LastOperand),
        Self::Replace(Substitute::Earlier),
        Self::Replace(Substitute::Constant(0)),
        Self::Replace(Substitute::Constant(1)),
        Self::Inline(0),
        Self::Inline(1),
        Self::EraseArguments,
        Self::EraseAttributes,
    ];

    pub(super) fn apply(self, ir: &mut Ir, op: Op) {
        let is_root = op == ir.root();
        match self {
            Self::EraseAttributes => op.set_attribute_dictionary(ir, None),
            Self::EraseArguments if is_root => signature::erase_unused_arguments(ir),
            Self::EraseArguments => {}
            _ if is_root => {}
            Self::Inline(position) if !op.successors(ir).is_empty() => {
                inline_successor(ir, op, position)
            }
            _ if op.has::<Terminator>(ir) => {}
            Self::EraseSymbol => erase_symbol(ir, op),
            _ if op.symbol_name(ir).is_some() => {}
            Self::Return => signature::return_results_of(ir, op),
            Self::EraseUnused if op.is_used(ir) => {}
            Self::EraseUnused => op.erase(ir),
            Self::Replace(substitute) => replace(ir, op, substitute),
            Self::Inline(position) => inline_region(ir, op, position),
        }
    }
}

pub(super) fn is_constant(ir: &Ir, op: Op) -> bool {
    op.results(ir).len() == 1 && op.result(ir, 0).constant(ir).is_some()
}

fn erase_symbol(ir: &mut Ir, op: Op) {
    let Some(name) = op.symbol_name(ir) else {
        return;
    };
    let mut is_used = op.is_used(ir);
    for other in op.block(ir).into_iter().flat_map(|block| block.ops(ir)) {
        if other != op {
            other.for_each_symbol_used(ir, &mut |used| is_used |= used == name);
        }
    }
    if !is_used {
        op.erase(ir);
    }
}

impl Substitute {
    /// Finds or makes a value of type `ty` that may be used where `op` is, and after `op` is gone.
    fn value(self, ir: &mut Ir, op: Op, ty: Type) -> Option<Value> {
        let fits = |value: &Value| value.ty(ir) == ty && value.defining_op(ir) != Some(op);
        match self {
            Self::FirstOperand => op.operands(ir).find(fits),
            Self::LastOperand => op.operands(ir).rev().find(fits),
            Self::Earlier => std::iter::successors(op.previous(ir), |other| other.previous(ir))
                .flat_map(|other| other.results(ir))
                .chain(op.block(ir)?.arguments(ir))
                .find(fits),
            Self::Argument => signature::add_argument(ir, ty),
            Self::Constant(number) => {
                let attr = if ty.is_float() {
                    Attr::float(ty, number.into())
                } else if ty.integer_width().is_some() {
                    Attr::integer(ty, number.into())
                } else {
                    return None;
                };
                Builder::before(ir, op).constant(attr, ty, None)
            }
        }
    }
}

fn replace(ir: &mut Ir, op: Op, substitute: Substitute) {
    if matches!(substitute, Substitute::Constant(_)) && is_constant(ir, op) {
        return;
    }
    let used: Vec<_> = op.results(ir).filter(|result| result.is_used(ir)).collect();
    // `EraseUnused` sees to the rest, and a run of ops that keeps its stores is more often of use.
    if used.is_empty() {
        return;
    }
    let substitutes: Option<Vec<_>> = used
        .iter()
        .map(|result| substitute.value(ir, op, result.ty(ir)))
        .collect();
    if let Some(substitutes) = substitutes {
        for (result, value) in used.into_iter().zip(substitutes) {
            result.replace_uses(ir, value);
        }
        op.erase(ir);
    }
}

/// Returns a value for each of `wanted`. Ops tend to pass values on at the end of a list, so the
/// ends of `wanted` and `given` are matched, and what is left over gets any substitute.
fn match_values(ir: &mut Ir, op: Op, wanted: &[Value], given: &[Value]) -> Option<Vec<Value>> {
    let mut given = given.iter().rev().copied();
    let mut values = Vec::new();
    for wanted in wanted.iter().rev() {
        let ty = wanted.ty(ir);
        let passed = given
            .next()
            .filter(|value| value.ty(ir) == ty && value.defining_op(ir) != Some(op));
        let others = [
            Substitute::FirstOperand,
            Substitute::Constant(0),
            Substitute::Argument,
        ];
        values.push(passed.or_else(|| others.iter().find_map(|other| other.value(ir, op, ty)))?);
    }
    values.reverse();
    Some(values)
}

/// Moves the ops of `block`, which `op` enters, to just before `op`.
fn inline_block(ir: &mut Ir, op: Op, block: Block) -> Option<()> {
    let arguments = block.arguments(ir).to_vec();
    let operands = op.operands(ir).to_vec();
    let values = match_values(ir, op, &arguments, &operands)?;
    for (argument, value) in arguments.into_iter().zip(values) {
        argument.replace_uses(ir, value);
    }
    while let Some(inner) = block.first_op(ir) {
        inner.move_to(ir, Position::Before(op));
    }
    Some(())
}

fn inline_region(ir: &mut Ir, op: Op, position: usize) {
    let Some(block) = op
        .regions(ir)
        .nth(position)
        .and_then(|region| region.only_block(ir))
    else {
        return;
    };
    let terminator = block.terminator(ir).filter(|last| !last.is_used(ir));
    if inline_block(ir, op, block).is_none() {
        return;
    }
    let yielded = terminator.map_or(Vec::new(), |last| last.operands(ir).to_vec());
    if let Some(terminator) = terminator {
        terminator.erase(ir);
    }
    let results = op.results(ir).to_vec();
    if let Some(values) = match_values(ir, op, &results, &yielded) {
        op.replace_with(ir, &values);
    }
}

/// Replaces the branch `op` with the contents of a block that only it leads to.
fn inline_successor(ir: &mut Ir, op: Op, position: usize) {
    let (Some(target), Some(region)) = (op.successors(ir).nth(position), op.parent_region(ir))
    else {
        return;
    };
    let is_alone = target
        .predecessors(ir)
        .all(|block| Some(block) == op.block(ir));
    if !is_alone || Some(target) == op.block(ir) || op.is_used(ir) {
        return;
    }
    if inline_block(ir, op, target).is_some() {
        op.erase(ir);
        erase_unreachable_blocks(ir, region);
    }
}

fn erase_unreachable_blocks(ir: &mut Ir, region: Region) {
    let reachable: HandleSet<Block> = region.reachable_blocks(ir).into_iter().collect();
    let dead: Vec<_> = region
        .blocks(ir)
        .filter(|block| !reachable.contains(block))
        .collect();
    let is_needed = |value: Value| {
        let mut blocks = value
            .users(ir)
            .filter_map(|user| user.ancestor_in(ir, region)?.block(ir));
        blocks.any(|block| reachable.contains(&block))
    };
    let mut values = dead.iter().flat_map(|block| {
        let results = block.ops(ir).flat_map(|op| op.results(ir));
        block.arguments(ir).chain(results)
    });
    if !values.any(is_needed) {
        drop(values);
        ir.erase_blocks(&dead);
    }
}

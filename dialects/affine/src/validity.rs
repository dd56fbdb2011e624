//! Which values may be dimensions and symbols.
//!
//! An op of a dialect that is not registered may be an affine scope, or may be pure. So the
//! verifier accepts as symbols the values defined directly inside such an op, and the op's results.
//! No transformation relies on either.

use hashbrown::HashSet;
use hir_core::prelude::*;
use hir_memref::{Alloc, Cast, Dim, SubView, View};

use crate::{Apply, DelinearizeIndex, For, If, LinearizeIndex, Parallel};

/// How many definitions are followed for one operand, which keeps verifying linear.
const SEARCH_LIMIT: usize = 512;
/// The same for a rewrite, which asks several times about each operand.
const REWRITE_SEARCH_LIMIT: usize = 128;

/// The position of the step among the operands of `scf.for`.
const FOR_STEP_POSITION: usize = 2;

/// Ops that may be undefined, and that MLIR counts as pure all the same.
const PURE_FOR_MLIR: [&str; 4] = [
    "affine.delinearize_index",
    "math.ipowi",
    "memref.assume_alignment",
    "memref.distinct_objects",
];

/// What an operand is to an affine map.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A symbol, the counter of an affine loop, or an affine function of dimensions.
    Dimension,
    /// A value that does not change within the function: one defined at the function's top level, a
    /// constant, or a pure function of symbols.
    Symbol,
}

/// The rules that an operand is checked against.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rules {
    /// MLIR's rules, except that no unknown op is taken for a scope. The ops that a transformation
    /// builds must meet these.
    Certain,
    /// MLIR's rules.
    Strict,
    /// Rules that keep old text valid. They also accept a loop-carried value as a dimension, any
    /// remainder as pure, and a size through a cast that forgets the rank.
    Lenient,
}

/// The values that must all have `role` for some other value to be valid.
struct Requirement<'a> {
    values: Values<'a>,
    role: Role,
}

fn is_unknown(ir: &Ir, op: Op) -> bool {
    !op.is_registered(ir) && op.name(ir).contains('.')
}

fn may_be_scope(rules: Rules, ir: &Ir, op: Op) -> bool {
    op.has::<AffineScope>(ir) || rules != Rules::Certain && is_unknown(ir, op)
}

fn is_top_level(rules: Rules, ir: &Ir, value: Value) -> bool {
    value
        .block(ir)
        .and_then(|block| block.parent(ir))
        .is_none_or(|op| may_be_scope(rules, ir, op))
}

impl Role {
    /// Returns the role of the input at `position` in a map that has `dimensions` dimensions.
    pub(crate) fn at(position: u32, dimensions: u32) -> Self {
        if position < dimensions {
            Self::Dimension
        } else {
            Self::Symbol
        }
    }

    /// Returns `Symbol` if `value` is sure to be a valid symbol at `user`, and else `Dimension`.
    pub(crate) fn strongest(ir: &Ir, value: Value, user: Op) -> Self {
        if Self::Symbol.surely_admits(ir, value, user) {
            Self::Symbol
        } else {
            Self::Dimension
        }
    }

    /// Whether `value` may have this role at `user`. `None` means that it would take too long to
    /// tell, or that the answer depends on an unknown op.
    pub fn admits(self, ir: &Ir, value: Value, user: Op) -> Option<bool> {
        if self.admits_by(Rules::Certain, ir, value, user)? {
            return Some(true);
        }
        let depends_on_unknown_op = self.admits_by(Rules::Strict, ir, value, user)?;
        if depends_on_unknown_op {
            None
        } else {
            Some(false)
        }
    }

    pub(crate) fn surely_admits(self, ir: &Ir, value: Value, user: Op) -> bool {
        self.admits(ir, value, user) == Some(true)
    }

    /// Answers as [`Self::admits`] does, under one set of rules.
    pub(crate) fn admits_by(self, rules: Rules, ir: &Ir, value: Value, user: Op) -> Option<bool> {
        // Nearly every operand is a counter or is defined at the top, and needs no search.
        if let Some(required) = self.requirement(rules, ir, value, user)
            && required.values.is_empty()
        {
            return Some(true);
        }

        let mut pending: SmallVec<[_; 4]> = smallvec![(value, self)];
        let mut seen = HashSet::new();
        let mut fuel = match rules {
            Rules::Certain => REWRITE_SEARCH_LIMIT,
            Rules::Strict | Rules::Lenient => SEARCH_LIMIT,
        };
        let mut verdict = Some(true);
        // A chain mostly stays in one block, which is then judged once.
        let mut inner_block = None;
        while let Some((value, role)) = pending.pop() {
            let block = value.block(ir);
            let required = match value.defining_op(ir) {
                Some(op)
                    if block.is_some() && block == inner_block && value.ty(ir) == Type::INDEX =>
                {
                    role.requirement_of_result(rules, ir, op)
                }
                _ => role.requirement(rules, ir, value, user),
            };
            let Some(Requirement { values, role }) = required else {
                let is_unknown_index = value.ty(ir) == Type::INDEX
                    && value.defining_op(ir).is_some_and(|op| is_unknown(ir, op));
                if !is_unknown_index {
                    return Some(false);
                }
                verdict = None;
                continue;
            };
            if !values.is_empty() {
                inner_block = block;
            }
            let is_settled = |value: &Value| {
                value.block(ir).is_none_or(|own| Some(own) != inner_block)
                    && value.ty(ir) == Type::INDEX
                    && is_top_level(rules, ir, *value)
            };
            for value in values.filter(|value| !is_settled(value)) {
                // Until the search forks, it can only come back to a value along a cycle.
                if pending.is_empty() && seen.is_empty() || seen.insert((value, role)) {
                    fuel = fuel.checked_sub(1)?;
                    pending.push((value, role));
                }
            }
        }
        verdict
    }

    /// Returns what other values must be for `value` to have this role, or `None` if `value` cannot
    /// have it.
    fn requirement<'a>(
        self,
        rules: Rules,
        ir: &'a Ir,
        value: Value,
        user: Op,
    ) -> Option<Requirement<'a>> {
        let holder = value.block(ir)?.parent(ir)?;
        if value.ty(ir) != Type::INDEX {
            return None;
        }
        let definition = value.defining_op(ir);
        let is_counter = || match holder.cast::<For>(ir) {
            Some(looping) => {
                rules == Rules::Lenient || looping.body(ir).arguments(ir).get(0) == Some(value)
            }
            None => holder.is::<Parallel>(ir),
        };
        let is_outside_scope = || {
            user.ancestors(ir)
                .take_while(|&op| op != holder)
                .any(|op| may_be_scope(rules, ir, op))
        };
        if is_top_level(rules, ir, value)
            || definition.is_none() && self == Self::Dimension && is_counter()
            || is_outside_scope()
        {
            return Some(Requirement {
                values: Values::EMPTY,
                role: self,
            });
        }
        self.requirement_of_result(rules, ir, definition?)
    }

    /// Answers as [`Self::requirement`] does, for an `index` result of an `op` that lies below the
    /// top of the user's scope.
    fn requirement_of_result(self, rules: Rules, ir: &Ir, op: Op) -> Option<Requirement<'_>> {
        let (values, role) = if self == Self::Dimension && is_affine_function(ir, op) {
            (op.operands(ir), Self::Dimension)
        } else if let Some(dim) = op.cast::<Dim>(ir) {
            (size_behind(rules, ir, dim)?, Self::Symbol)
        } else if op.schema(ir).name == "tensor.dim" {
            if !is_top_level(rules, ir, op.operands(ir).get(0)?) {
                return None;
            }
            (Values::EMPTY, Self::Symbol)
        } else if is_pure_throughout(rules, ir, op) {
            (op.operands(ir), Self::Symbol)
        } else {
            return None;
        };
        Some(Requirement { values, role })
    }
}

/// Whether `op` gives dimensions when its operands are dimensions.
fn is_affine_function(ir: &Ir, op: Op) -> bool {
    op.is::<Apply>(ir) || op.is::<DelinearizeIndex>(ir) || op.is::<LinearizeIndex>(ir)
}

/// Whether MLIR calls `op` pure, with all that it holds. MLIR then looks only at the op's operands,
/// and not at the values that its regions use.
fn is_pure_throughout(rules: Rules, ir: &Ir, op: Op) -> bool {
    if !op.has_regions(ir) {
        return is_pure_for_mlir(rules, ir, op);
    }
    op.walk(ir).take(SEARCH_LIMIT).all(|inner| {
        if inner.has_regions(ir) {
            return is_as_pure_as_its_regions(ir, inner);
        }
        is_unknown(ir, inner) || inner.has::<ReturnLike>(ir) || is_pure_for_mlir(rules, ir, inner)
    })
}

/// Whether MLIR calls `op` pure whenever the ops in its regions are.
fn is_as_pure_as_its_regions(ir: &Ir, op: Op) -> bool {
    if let Some(looping) = op.cast::<hir_scf::For>(ir) {
        // The loop may not be verified yet, and so may lack its step.
        let step = looping.operands(ir).get(FOR_STEP_POSITION);
        return step.and_then(|step| step.constant_i64(ir)) == Some(1);
    }
    op.is::<If>(ir)
        || op.is::<For>(ir)
        || op.is::<Parallel>(ir)
        || op.is::<hir_scf::If>(ir)
        || op.schema(ir).name == "tensor.pad"
        || is_unknown(ir, op)
}

/// Whether MLIR calls an op without regions pure. MLIR counts the remainders and floor divisions of
/// `arith` as pure, and so accepts their results as symbols.
fn is_pure_for_mlir(rules: Rules, ir: &Ir, op: Op) -> bool {
    let result = op.results(ir).get(0);
    match result.and_then(|result| result.expression(ir)) {
        Some(Expression::Binary(
            IntOp::Div(_) | IntOp::CeilDiv(_) | IntOp::Rem(_) | IntOp::FloorDiv,
            ..,
        )) if rules != Rules::Lenient && op.schema(ir).dialect() == "index" => false,
        Some(Expression::Binary(IntOp::Rem(_) | IntOp::FloorDiv, ..) | Expression::Affine(..)) => {
            true
        }
        // MLIR does not ask whether an op on tensors stays in bounds.
        _ if op.schema(ir).dialect() == "tensor" => op.has::<NoMemoryEffect>(ir),
        _ => op.is_speculatable(ir) || PURE_FOR_MLIR.contains(&op.schema(ir).name),
    }
}

/// Returns the operand that gives the size which `dim` reads, or no values if the size is fixed.
/// `None` means that the size may change.
fn size_behind(rules: Rules, ir: &Ir, dim: Dim) -> Option<Values<'_>> {
    let mut source = dim.source(ir);
    if is_top_level(rules, ir, source) {
        return Some(Values::EMPTY);
    }
    let index = dim.known_index(ir)?;
    for _ in 0..SEARCH_LIMIT {
        let Some(cast) = source.defined_by::<Cast>(ir) else {
            break;
        };
        source = cast.source(ir);
        if rules != Rules::Lenient && source.ty(ir).rank().is_none() {
            return None;
        }
    }
    let op = source.defining_op(ir)?;
    let shape = source.ty(ir).shape()?;
    let sizes = if let Some(alloc) = op.cast::<Alloc>(ir) {
        alloc.sizes(ir)
    } else if let Some(view) = op.cast::<View>(ir) {
        view.sizes(ir)
    } else {
        op.cast::<SubView>(ir)?.sizes(ir)
    };
    let count_dynamic = |sizes: &[i64]| {
        sizes
            .iter()
            .filter(|&&size| size == hir_core::types::DYNAMIC)
            .count()
    };
    let start = count_dynamic(shape.get(..index)?);
    let end = count_dynamic(shape.get(..=index)?);
    (end <= sizes.len()).then(|| sizes.slice(start..end))
}

/// Checks that `operands` are `inputs` values, of which the first `dimensions` are dimensions and
/// the rest symbols.
pub(crate) fn verify_operands(
    rules: Rules,
    ir: &Ir,
    op: Op,
    operands: Values<'_>,
    dimensions: u32,
    inputs: usize,
) -> Result<()> {
    verify_operand_count(ir, op, operands.len(), inputs)?;
    for (position, operand) in (0..).zip(operands) {
        let role = Role::at(position, dimensions);
        if role.admits_by(rules, ir, operand, op) == Some(false) {
            let (noun, rule) = match role {
                Role::Dimension => (
                    "dimension",
                    "a symbol, an affine loop's counter, or an affine function of those",
                ),
                Role::Symbol => (
                    "symbol",
                    "defined at the top of the function, a constant, or a pure function of symbols",
                ),
            };
            let error = op
                .error(ir, format_args!("cannot use this operand as a {noun}"))
                .label(operand.location(ir), "defined here");
            return Err(error.help(format_args!("a {noun} is an index that is {rule}")));
        }
    }
    Ok(())
}

pub(crate) fn verify_operand_count(ir: &Ir, op: Op, operands: usize, inputs: usize) -> Result<()> {
    ensure!(
        ir,
        op,
        operands == inputs,
        "needs an operand for each of {inputs} dimensions and symbols, but has {operands}"
    );
    Ok(())
}

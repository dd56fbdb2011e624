//! Which values may be dimensions and symbols.
//!
//! An op of a dialect that is not registered may be an affine scope, or pure. So the verifier takes what is defined
//! directly inside one, and its results, for symbols. No transformation relies on either.

use hashbrown::HashSet;
use hir_core::prelude::*;
use hir_memref::{Alloc, Cast, Dim, SubView, View};

use crate::{Apply, DelinearizeIndex, For, If, LinearizeIndex, Parallel};

/// How many definitions are followed for one operand, which keeps verifying linear.
const SEARCH_LIMIT: usize = 512;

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
    /// A value that does not change within the function: one defined at its top level, a constant, or a
    /// pure function of symbols.
    Symbol,
}

/// Whose rules an operand is held to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rules {
    /// MLIR's, where no unknown op is taken for a scope. What a transformation builds is held to these.
    Certain,
    /// MLIR's.
    Strict,
    /// Those that keep old text valid: they also take a carried value for a dimension, any remainder for pure, and a
    /// size through a cast that forgets the rank.
    Lenient,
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
    /// Whether `value` may have this role at `user`. `None` means that it would take too long to tell, or that it
    /// depends on an unknown op.
    pub fn admits(self, ir: &Ir, value: Value, user: Op) -> Option<bool> {
        match self.admits_by(Rules::Certain, ir, value, user) {
            Some(false) => self
                .admits_by(Rules::Strict, ir, value, user)
                .filter(|is_admitted| !is_admitted),
            verdict => verdict,
        }
    }

    pub(crate) fn admits_by(self, rules: Rules, ir: &Ir, value: Value, user: Op) -> Option<bool> {
        // Nearly every operand is a counter or is defined at the top, and needs no search.
        if self
            .conditions(rules, ir, value, user)
            .is_some_and(|(values, _)| values.is_empty())
        {
            return Some(true);
        }
        let mut pending: SmallVec<[_; 4]> = smallvec![(value, self)];
        let mut seen = HashSet::new();
        let mut verdict = Some(true);
        while let Some((value, role)) = pending.pop() {
            match role.conditions(rules, ir, value, user) {
                None if value.ty(ir) == Type::INDEX
                    && value.defining_op(ir).is_some_and(|op| is_unknown(ir, op)) =>
                {
                    verdict = None;
                }
                None => return Some(false),
                Some(_) if seen.len() > SEARCH_LIMIT => return None,
                Some((values, role)) => pending.extend(
                    values
                        .map(|value| (value, role))
                        .filter(|&next| seen.insert(next)),
                ),
            }
        }
        verdict
    }

    /// What must have which role for `value` to have this one, or `None` if it cannot.
    fn conditions<'a>(
        self,
        rules: Rules,
        ir: &'a Ir,
        value: Value,
        user: Op,
    ) -> Option<(Values<'a>, Self)> {
        let nothing = Some((Values::EMPTY, self));
        let holder = value.block(ir)?.parent(ir)?;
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
        match value.defining_op(ir) {
            _ if value.ty(ir) != Type::INDEX => None,
            _ if is_top_level(rules, ir, value) => nothing,
            None if self == Self::Dimension && is_counter() => nothing,
            _ if is_outside_scope() => nothing,
            None => None,
            Some(op)
                if self == Self::Dimension
                    && (op.is::<Apply>(ir)
                        || op.is::<DelinearizeIndex>(ir)
                        || op.is::<LinearizeIndex>(ir)) =>
            {
                Some((op.operands(ir), self))
            }
            Some(op) if op.is::<Dim>(ir) => {
                size_behind(rules, ir, op.cast(ir)?).map(|size| (size, Self::Symbol))
            }
            Some(op) => is_pure_throughout(rules, ir, op).then(|| (op.operands(ir), Self::Symbol)),
        }
    }
}

/// Whether MLIR calls `op` pure. It then looks only at the op's operands, and not at what its regions use.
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

fn is_as_pure_as_its_regions(ir: &Ir, op: Op) -> bool {
    if let Some(looping) = op.cast::<hir_scf::For>(ir) {
        return looping
            .operands(ir)
            .get(2)
            .and_then(|step| step.constant_i64(ir))
            == Some(1);
    }
    op.is::<If>(ir)
        || op.is::<For>(ir)
        || op.is::<Parallel>(ir)
        || op.is::<hir_scf::If>(ir)
        || is_unknown(ir, op)
}

/// MLIR counts the remainders and floor divisions of `arith` as pure, and so accepts their results as symbols.
fn is_pure_for_mlir(rules: Rules, ir: &Ir, op: Op) -> bool {
    match op
        .results(ir)
        .get(0)
        .and_then(|result| result.expression(ir))
    {
        Some(Expression::Binary(
            IntOp::Div(_) | IntOp::CeilDiv(_) | IntOp::Rem(_) | IntOp::FloorDiv,
            ..,
        )) if rules != Rules::Lenient && op.schema(ir).dialect() == "index" => false,
        Some(Expression::Binary(IntOp::Rem(_) | IntOp::FloorDiv, ..) | Expression::Affine(..)) => {
            true
        }
        _ => op.is_speculatable(ir) || PURE_FOR_MLIR.contains(&op.schema(ir).name),
    }
}

/// The operand that a size is, or nothing if it is fixed. `None` means that it may change.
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
    let sizes = (op.cast::<Alloc>(ir).map(|alloc| alloc.sizes(ir)))
        .or_else(|| op.cast::<View>(ir).map(|view| view.sizes(ir)))
        .or_else(|| op.cast::<SubView>(ir).map(|view| view.sizes(ir)))?;
    let dynamic = |sizes: &[i64]| {
        sizes
            .iter()
            .filter(|&&size| size == hir_core::types::DYNAMIC)
            .count()
    };
    let start = dynamic(shape.get(..index)?);
    let end = dynamic(shape.get(..=index)?);
    (end <= sizes.len()).then(|| sizes.slice(start..end))
}

/// Checks that `operands` are `inputs` values, of which the first `dimensions` are dimensions and the rest symbols.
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
        let (role, noun, rule) = match position < dimensions {
            true => (
                Role::Dimension,
                "dimension",
                "a symbol, an affine loop's counter, or an affine function of those",
            ),
            false => (
                Role::Symbol,
                "symbol",
                "defined at the top of the function, a constant, or a pure function of symbols",
            ),
        };
        if role.admits_by(rules, ir, operand, op) == Some(false) {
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

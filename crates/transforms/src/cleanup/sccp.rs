//! `--sccp`: sparse conditional constant propagation, across branches and regions alike, and
//! through private functions.

mod calls;

use calls::CallConstants;
use hir_analysis::dataflow::{ForwardAnalysis, ForwardFacts, Lattice};
use hir_core::interfaces::Call;
use hir_core::traits::{ConstantLike, NoMemoryEffect};
use hir_core::{Attr, Builder, Ir, Op, Position, Result, SmallVec, Term, Value, smallvec};
use hir_pass::{Pass, PassContext, Snapshot};

hir_pass::define! {
    /// Replaces the values that are the same constant on every path that can be taken.
    ///
    /// Constants pass into and out of private functions.
    pub struct Sccp = "sccp" {}
}

#[derive(Clone, Copy, PartialEq)]
enum Constancy {
    /// No op that can be reached has computed the value so far.
    Unseen,
    Constant(Attr),
    Varying,
}

impl Lattice for Constancy {
    fn bottom() -> Self {
        Self::Unseen
    }

    fn join(&self, other: &Self) -> Self {
        match (*self, *other) {
            (Self::Unseen, only) | (only, Self::Unseen) => only,
            (first, second) if first == second => first,
            _ => Self::Varying,
        }
    }
}

struct ConstantPropagation<'a> {
    calls: Option<&'a CallConstants>,
}

impl ForwardAnalysis for ConstantPropagation<'_> {
    type Fact = Constancy;

    fn unknown(&mut self, ir: &Ir, value: Value) -> Constancy {
        let passed = self.calls.and_then(|calls| calls.of_argument(ir, value));
        passed.unwrap_or(Constancy::Varying)
    }

    fn transfer(
        &mut self,
        ir: &Ir,
        op: Op,
        operands: &[Constancy],
    ) -> Option<SmallVec<[Constancy; 2]>> {
        if op.has::<ConstantLike>(ir)
            && let Some(constant) = op.result(ir, 0).constant(ir)
        {
            return Some(smallvec![Constancy::Constant(constant)]);
        }
        if let Some(call) = op.interface::<Call>(ir)
            && !op.has_regions(ir)
            && op.successors(ir).is_empty()
        {
            return Some(self.calls?.of_call(ir, call)?.into());
        }
        if !op.has::<NoMemoryEffect>(ir) {
            return None;
        }
        let constants: SmallVec<[_; 4]> =
            operands.iter().map(|fact| self.as_constant(fact)).collect();
        let fact_of = |term| match term {
            Term::Constant(constant) => Constancy::Constant(constant),
            Term::Value(value) => match op.operands(ir).position(|operand| operand == value) {
                Some(position) => operands[position],
                // A value that is no operand may change without this op being visited again.
                None => Constancy::Varying,
            },
        };
        let folded = op.fold_with(ir, &constants)?;
        Some(folded.0.into_iter().map(fact_of).collect())
    }

    fn as_constant(&self, fact: &Constancy) -> Option<Attr> {
        match *fact {
            Constancy::Constant(constant) => Some(constant),
            Constancy::Unseen | Constancy::Varying => None,
        }
    }
}

impl Pass for Sccp {
    fn prepare(&self, module: &Ir, snapshot: &mut Snapshot) {
        snapshot.require::<CallConstants>(module);
    }

    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        for (value, constant) in find_constants(ir, context.snapshot().get()) {
            if replace_with_constant(ir, value, constant) {
                context.count("values replaced", 1);
            }
        }
        Ok(())
    }
}

/// Returns the values that are used and are always one constant, but that no constant op gives.
fn find_constants(ir: &Ir, calls: Option<&CallConstants>) -> Vec<(Value, Attr)> {
    let facts = ForwardFacts::compute(ir, &mut ConstantPropagation { calls });
    let mut found = Vec::new();
    for op in ir.root().walk(ir).filter(|op| !op.is_sealed(ir)) {
        let blocks = op.regions(ir).flat_map(|region| region.blocks(ir));
        let arguments = blocks.flat_map(|block| block.arguments(ir));
        for value in op.results(ir).chain(arguments) {
            if let Constancy::Constant(constant) = *facts.of(value)
                && value.is_used(ir)
                && value.constant(ir).is_none()
            {
                found.push((value, constant));
            }
        }
    }
    found
}

/// Gives the users of `value` a constant op, if some dialect can make one. Returns whether it did.
fn replace_with_constant(ir: &mut Ir, value: Value, constant: Attr) -> bool {
    let definer = value.defining_op(ir);
    let position = match (definer, value.block(ir)) {
        (Some(op), _) => Position::Before(op),
        (None, Some(block)) => Position::start(ir, block),
        (None, None) => return false,
    };
    let ty = value.ty(ir);
    let location = value.location(ir);
    let Some(replacement) = Builder::new(ir, position, location).constant(constant, ty, definer)
    else {
        return false;
    };
    value.replace_uses(ir, replacement);
    if let Some(op) = definer
        && !op.is_used(ir)
        && !op.has_regions(ir)
        && op.is_dispensable(ir)
    {
        op.erase(ir);
    }
    true
}

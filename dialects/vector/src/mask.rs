//! Masks, and the op that applies one to another op.
//!
//! The region of `vector.mask` is no region branch, so no pass moves an op into it or out of it.
//! A fold or a pattern of an op that can be masked must ask for the [`enclosing_mask`] first.

use hir_core::attr::I64Array;
use hir_core::prelude::*;

use crate::shape::{BoolVector, Dim, Dims, MaskLanes, dims, sizes, vector_of};
use crate::syntax::optional_operand;
use crate::transfer::Transfer;
use crate::verify::verify_type;
use crate::{Contract, Gather, MultiReduction, OuterProduct, Reduction, TransferRead};

/// Gives a mask that is true in a box at the origin. A scalable dimension is all in it or all out.
#[op(
    name = "vector.constant_mask",
    traits(Pure),
    implements(Verify),
    format = "$mask_dim_sizes attr-dict `:` type($output)"
)]
pub struct ConstantMask {
    mask_dim_sizes: Property<I64Array<'static>>,
    output: OpResult<BoolVector>,
}

/// Checks that a mask has `count` bounds: one for each dimension, or one if it has no dimension.
fn verify_bound_count(ir: &Ir, op: Op, count: usize) -> Result<()> {
    let ty = op.result(ir, 0).ty(ir);
    let expected = sizes(ty).len().max(1);
    ensure!(
        ir,
        op,
        count == expected,
        "needs {expected} bounds for {ty}, but has {count}"
    );
    Ok(())
}

impl Verify for ConstantMask {
    fn verify(self, ir: &Ir) -> Result<()> {
        let I64Array(bounds) = self.mask_dim_sizes(ir);
        verify_bound_count(ir, *self, bounds.len())?;
        for (&bound, dim) in bounds.iter().zip(bounded_dims(self.output(ir).ty(ir))) {
            let size = dim.size;
            ensure!(
                ir,
                self,
                (0..=size).contains(&bound),
                "has the bound {bound} in a dimension of size {size}"
            );
            ensure!(
                ir,
                self,
                !dim.is_scalable || bound == 0 || bound == size,
                "must take all or none of a scalable dimension"
            );
        }
        ensure!(
            ir,
            self,
            !bounds.contains(&0) || bounds.iter().all(|&bound| bound == 0),
            "needs all bounds to be 0 if one is"
        );
        Ok(())
    }
}

/// Returns the dimension that each bound of a mask is about.
pub(crate) fn bounded_dims(mask: Type) -> Dims {
    let mut bounded = dims(mask);
    if bounded.is_empty() {
        bounded.push(Dim::UNIT);
    }
    bounded
}

/// Gives a mask that is true where each index is less than its bound.
#[op(
    name = "vector.create_mask",
    traits(Pure),
    implements(Verify, LaneCountsOpInterface),
    format = "$bounds attr-dict `:` type($output)"
)]
pub struct CreateMask {
    bounds: Variadic<Operand<Index>>,
    output: OpResult<BoolVector>,
}

impl Verify for CreateMask {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_bound_count(ir, *self, self.bounds(ir).len())
    }
}

impl LaneCountsOpInterface for CreateMask {
    fn full_count(self, ir: &Ir, position: usize) -> Option<i64> {
        let dim = *bounded_dims(self.output(ir).ty(ir)).get(position)?;
        if dim.is_scalable {
            None
        } else {
            Some(dim.size)
        }
    }
}

/// Runs a transfer, a gather, a reduction or a product on the lanes that the mask selects. A read
/// takes the other lanes from `passthru`, if that is given.
#[op(
    name = "vector.mask",
    traits(RecursiveEffects, NeverUndefined, EndsWith<Yield>),
    implements(Verify, Syntax)
)]
pub struct Mask {
    mask: Operand<MaskLanes>,
    passthru: Option<Operand>,
    outputs: Variadic<OpResult>,
    #[arguments()]
    body: Region,
}

/// Ends the region of `vector.mask`, and gives its results.
#[op(
    name = "vector.yield",
    traits(Pure, ReturnLike),
    format = "attr-dict ($values^ `:` type($values))?"
)]
pub struct Yield {
    values: Variadic<Operand>,
}

/// Returns the `vector.mask` that `op` stands directly in.
pub(crate) fn enclosing_mask(ir: &Ir, op: Op) -> Option<Mask> {
    op.parent(ir)?.cast(ir)
}

/// Returns the type of the mask that `op` takes, if it can be masked. The op must verify.
fn expected_mask_type(ir: &Ir, op: Op) -> Option<Type> {
    if let Some(transfer) = Transfer::of(ir, op) {
        return Some(transfer.mask_type());
    }
    let masked = if let Some(contract) = op.cast::<Contract>(ir) {
        contract.iteration_space(ir)?
    } else if let Some(gather) = op.cast::<Gather>(ir) {
        dims(gather.offsets(ir).ty(ir))
    } else if op.is::<OuterProduct>(ir) {
        dims(op.result(ir, 0).ty(ir))
    } else if op.is::<Reduction>(ir) || op.is::<MultiReduction>(ir) {
        dims(op.operand(ir, 0).ty(ir))
    } else {
        return None;
    };
    Some(vector_of(&masked, Type::I1))
}

impl Mask {
    /// Returns the op that is masked. The region may also hold nothing but its terminator.
    pub fn masked_op(self, ir: &Ir) -> Option<Op> {
        self.body(ir).entry(ir)?.body(ir).next()
    }

    /// Returns the terminator of the region.
    pub(crate) fn terminator(self, ir: &Ir) -> Option<Op> {
        self.body(ir).entry(ir)?.last_op(ir)
    }

    /// Whether the op's only result and its pass-through value have the shape of the mask. MLIR checks
    /// that only if an op is masked.
    pub(crate) fn is_selection(self, ir: &Ir) -> bool {
        let Some(ty) = self.passthru(ir).map(|passthru| passthru.ty(ir)) else {
            return false;
        };
        self.outputs(ir).types(ir).eq([ty]) && dims(ty) == dims(self.mask(ir).ty(ir))
    }

    fn verify_masked_op(self, ir: &Ir, masked: Op, terminator: Op) -> Result<()> {
        let Some(expected) = expected_mask_type(ir, masked) else {
            return Err(self.error(ir, format_args!("cannot mask '{}'", masked.name(ir))));
        };
        ensure!(
            ir,
            self,
            masked.next(ir) == Some(terminator),
            "can mask only one op"
        );
        ensure!(
            ir,
            self,
            masked.results(ir).eq(terminator.operands(ir)),
            "must yield the results of the op that it masks"
        );
        verify_type(ir, *self, "mask", self.mask(ir), expected)?;

        let Some(passthru) = self.passthru(ir) else {
            return Ok(());
        };
        ensure!(
            ir,
            self,
            masked.is::<TransferRead>(ir) || masked.is::<Gather>(ir),
            "takes no pass-through value for '{}'",
            masked.name(ir)
        );
        verify_type(
            ir,
            *self,
            "pass-through value",
            passthru,
            masked.result(ir, 0).ty(ir),
        )
    }
}

impl Verify for Mask {
    fn verify_regions(self, ir: &Ir) -> Result<()> {
        let Some(terminator) = self.terminator(ir).filter(|op| op.is::<Yield>(ir)) else {
            return Err(self.error(ir, "needs its region to end with 'vector.yield'"));
        };
        ensure!(
            ir,
            self,
            terminator
                .operands(ir)
                .types(ir)
                .eq(self.outputs(ir).types(ir)),
            "must yield a value of the type of each of its results"
        );
        match self.masked_op(ir) {
            Some(masked) => self.verify_masked_op(ir, masked, terminator),
            None => Ok(()),
        }
    }
}

/// Makes a terminator that the text leaves out yield the results of the op before it.
fn complete_terminator(ir: &mut Ir, region: Region, state: &OpState) {
    if let Some(terminator) = region.entry(ir).and_then(|block| block.last_op(ir))
        && terminator.location(ir) == state.location
        && let Some(masked) = terminator.previous(ir)
    {
        let results = masked.results(ir).to_vec();
        terminator.splice_operands(ir, 0..0, &results);
    }
}

impl Syntax for Mask {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let mask = parser.value_name()?;
        let passthru = optional_operand(parser)?;
        let region = parser.region(state, &[])?;
        complete_terminator(parser.ir(), region, state);
        parser.attributes(state)?;
        let mask_type = parser.colon_type()?;
        state.result_types.extend(parser.optional_result_types()?);

        state.add_operands([parser.resolve(mask, mask_type)?]);
        match (passthru, state.result_types.first()) {
            (None, _) => state.add_operands([]),
            (Some(name), Some(&ty)) => state.add_operands([parser.resolve(name, ty)?]),
            (Some(name), None) => {
                return Err(Diagnostic::error(
                    name.location(),
                    "a pass-through value needs a result",
                ));
            }
        }
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer.text(" ").values(self.operands(ir)).text(" { ");
        if let Some(first) = self.masked_op(ir).or(self.terminator(ir)) {
            printer.op_without_results(first);
        }
        printer.text(" }").attributes(*self, &[]);
        printer.text(" : ").ty(self.mask(ir).ty(ir));
        printer.optional_result_types(self.outputs(ir));
    }

    fn fits_syntax(self, ir: &Ir) -> bool {
        let first_result = self.outputs(ir).types(ir).next();
        let passthru_fits = self
            .passthru(ir)
            .is_none_or(|passthru| Some(passthru.ty(ir)) == first_result);
        let is_bare = |terminator: Op| terminator.attributes(ir).is_empty();
        passthru_fits && self.terminator(ir).is_some_and(is_bare)
    }
}

//! `linalg.transpose` and `linalg.broadcast`, which copy elements to other indices.

use hir_core::attr::I64Array;
use hir_core::prelude::*;
use hir_interpreter::Execute;

use crate::formula::{Formula, has_implied_body};
use crate::structured::nest::{Subscripts, indices_of};
use crate::structured::{shape_of, structured, structured_ops};
use crate::syntax::{parse_with_list, print_with_list};
use crate::{Nest, StructuredOpInterface, TensorOrMemRef, Yield, rank_of_last};

/// Copies `input` into `init`, whose dimension `i` is dimension `permutation[i]` of the input.
#[op(
    name = "linalg.transpose",
    traits(RecursiveEffects, SealedRegions, EndsWith<Yield>, Cost<1000>),
    implements(Syntax, StructuredOpInterface, DestinationStyleOpInterface, Execute)
)]
pub struct Transpose {
    input: Operand<TensorOrMemRef>,
    init: Operand<TensorOrMemRef>,
    permutation: Property<I64Array<'static>>,
    updated: Variadic<OpResult<RankedTensor>>,
    body: Region,
}

/// Copies `input` into `init`, and repeats it along the `dimensions` that only `init` has.
#[op(
    name = "linalg.broadcast",
    traits(RecursiveEffects, SealedRegions, EndsWith<Yield>, Cost<1000>),
    implements(Syntax, StructuredOpInterface, DestinationStyleOpInterface, Execute)
)]
pub struct Broadcast {
    input: Operand<TensorOrMemRef>,
    init: Operand<TensorOrMemRef>,
    dimensions: Property<I64Array<'static>>,
    updated: Variadic<OpResult<RankedTensor>>,
    body: Region,
}

structured_ops!(Transpose, Broadcast);

/// Whether `dimensions` are distinct, and each is below `rank`.
pub(crate) fn are_distinct_dimensions(dimensions: &[i64], rank: usize) -> bool {
    let mut is_taken = vec![false; rank];
    dimensions.iter().all(|&dimension| {
        let flag = is_taken.get_mut(dimension as usize);
        flag.is_some_and(|flag| !std::mem::replace(flag, true))
    })
}

impl Transpose {
    fn input_subscripts(self, ir: &Ir, _depth: usize) -> Subscripts {
        let permutation = Self::PERMUTATION
            .get(ir, *self)
            .map_or(&[][..], |list| list.0);
        let mut inverse: Vec<_> = (0..permutation.len()).collect();
        inverse.sort_by_key(|&position| permutation[position]);
        indices_of(inverse)
    }

    fn check_list(self, ir: &Ir, rank: usize) -> Result<()> {
        let I64Array(permutation) = self.permutation(ir);
        ensure!(
            ir,
            self,
            permutation.len() == rank && are_distinct_dimensions(permutation, rank),
            "needs a permutation of {rank} dimensions"
        );
        Ok(())
    }
}

impl Broadcast {
    fn input_subscripts(self, ir: &Ir, depth: usize) -> Subscripts {
        let added = Self::DIMENSIONS
            .get(ir, *self)
            .map_or(&[][..], |list| list.0);
        indices_of((0..depth).filter(|&dimension| !added.contains(&(dimension as i64))))
    }

    fn check_list(self, ir: &Ir, rank: usize) -> Result<()> {
        ensure!(
            ir,
            self,
            are_distinct_dimensions(self.dimensions(ir).0, rank),
            "needs distinct dimensions of its init, which has rank {rank}"
        );
        Ok(())
    }
}

/// Checks that each size of the input is written just as the size that it is copied to.
fn check_copied_sizes(ir: &Ir, op: Op, nest: &Nest, types: &[Type]) -> Result<()> {
    let &[input, init] = types else {
        return Ok(());
    };
    let subscripts = nest.subscripts[0].iter();
    let expected = subscripts.map(|&subscript| nest.evaluate(subscript, shape_of(init)));
    ensure!(
        ir,
        op,
        expected.eq(shape_of(input).iter().copied().map(Some)),
        "cannot make {init} of {input}"
    );
    Ok(())
}

/// Implements the syntax and the loops of each op, given the names of its list and of its result.
macro_rules! rearrangements {
    ($($op:ident $list:literal $result:literal;)*) => {$(
        impl StructuredOpInterface for $op {
            fn input_count(self, ir: &Ir) -> usize {
                self.operands(ir).len().min(1)
            }

            fn nest(self, ir: &Ir) -> Nest {
                let depth = rank_of_last(ir, *self);
                Nest::parallel(depth, [self.input_subscripts(ir, depth), indices_of(0..depth)])
            }

            fn formula(self, _: &Ir) -> Option<Formula> {
                Some(Formula::Identity)
            }

            fn check_own_rules(self, ir: &Ir, types: &[Type]) -> Result<()> {
                self.check_list(ir, rank_of_last(ir, *self))?;
                check_copied_sizes(ir, *self, &self.nest(ir), types)
            }
        }

        impl Syntax for $op {
            fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
                let operands = parse_with_list(parser, state, $list)?;
                operands.add_body(parser.ir(), state, Formula::Identity)
            }

            fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
                print_with_list(ir, *self, printer, $list);
            }

            fn fits_syntax(self, ir: &Ir) -> bool {
                has_implied_body(ir, structured(ir, *self))
            }
        }

        impl NameResults for $op {
            fn name_results(self, ir: &Ir, name: &mut ResultNamer<'_>) {
                name(self.result(ir, 0), format_args!($result));
            }
        }
    )*};
}

rearrangements! {
    Transpose "permutation" "transposed";
    Broadcast "dimensions" "broadcasted";
}

//! `linalg.elementwise`: one op for all the elementwise functions, with indexing maps.

use hir_core::prelude::*;
use hir_interpreter::Execute;

use crate::formula::{Formula, has_implied_body};
use crate::structured::nest::indices_of;
use crate::structured::{shape_of, structured, structured_ops};
use crate::syntax::{parse_indexing_maps, parse_named, print_named};
use crate::{
    AnyShaped, ElementwiseKind, IndexingMaps, Nest, StructuredOpInterface, Yield, rank_of_last,
};

/// Applies the function `kind` to the elements of the inputs. The indexing maps may transpose or
/// broadcast an operand, and are identities if they are left out.
#[op(
    name = "linalg.elementwise",
    traits(RecursiveEffects, SealedRegions, EndsWith<Yield>, Cost<1000>),
    implements(Syntax, StructuredOpInterface, DestinationStyleOpInterface, Execute)
)]
pub struct ElementwiseOp {
    inputs: Variadic<Operand>,
    outputs: Variadic<Operand<AnyShaped>>,
    kind: Property<ElementwiseKind>,
    indexing_maps: Property<IndexingMaps>,
    updated: Variadic<OpResult<RankedTensor>>,
    body: Region,
}

structured_ops!(ElementwiseOp);

fn identity_maps(count: usize, rank: usize) -> IndexingMaps {
    Nest::parallel(rank, std::iter::repeat_n(indices_of(0..rank), count)).maps()
}

impl StructuredOpInterface for ElementwiseOp {
    fn nest(self, ir: &Ir) -> Nest {
        let maps = Self::INDEXING_MAPS.get(ir, *self).into_iter();
        Nest::parallel(
            rank_of_last(ir, *self),
            maps.flat_map(IndexingMaps::subscripts),
        )
    }

    fn formula(self, ir: &Ir) -> Option<Formula> {
        Some(Formula::Apply(Self::KIND.get(ir, *self)?))
    }

    fn check_own_rules(self, ir: &Ir, _: &[Type]) -> Result<()> {
        Formula::Apply(self.kind(ir))
            .check_counts(self.inputs(ir).len(), self.outputs(ir).len())
            .map_err(|reason| self.error(ir, reason))?;
        self.indexing_maps(ir)
            .check_inputs(ir, *self, rank_of_last(ir, *self))
    }
}

impl Syntax for ElementwiseOp {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        parser.expect("kind")?;
        parser.expect("=")?;
        let location = parser.location();
        let Some(kind) = parser.attribute()?.to::<ElementwiseKind>() else {
            return Err(Diagnostic::error(
                location,
                "expected a #linalg.elementwise_kind",
            ));
        };
        state.set(Self::KIND, kind);
        parse_indexing_maps(parser, state)?;

        let operands = parse_named(parser, state)?;
        operands.add_body(parser.ir(), state, Formula::Apply(kind))?;
        if state.attribute("indexing_maps").is_none() {
            let rank = shape_of(operands.outputs[0].ty(parser.ir())).len();
            state.set(Self::INDEXING_MAPS, identity_maps(kind.arity() + 1, rank));
        }
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer.text(" kind=").attribute(self.kind(ir).to_attr());
        let maps = self.indexing_maps(ir);
        if maps != identity_maps(self.operands(ir).len(), rank_of_last(ir, *self)) {
            printer.text(" indexing_maps = ").attribute(maps.to_attr());
        }
        print_named(ir, *self, printer, &["kind", "indexing_maps"]);
    }

    fn fits_syntax(self, ir: &Ir) -> bool {
        has_implied_body(ir, structured(ir, *self))
    }
}

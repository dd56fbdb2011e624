//! The contractions that take indexing maps: `linalg.contract`, and the three matrix products.

use hir_core::affine::AffineExpr;
use hir_core::prelude::*;
use hir_core::schema::Schema;
use hir_interpreter::Execute;

use crate::formula::{Formula, has_implied_body};
use crate::named::{cast_among, subscripts_of};
use crate::structured::nest::{is_projected_permutation, plain_loop};
use crate::structured::{structured, structured_ops};
use crate::syntax::{Operands, parse_indexing_maps, parse_named, print_named};
use crate::{AnyShaped, IndexingMaps, IteratorType, Nest, StructuredOpInterface, TypeFn, Yield};

/// Multiplies elements of two inputs, and adds the products to the output. The loops that do not
/// index the output are summed over.
#[op(
    name = "linalg.contract",
    traits(RecursiveEffects, SealedRegions, EndsWith<Yield>, Cost<1000>),
    implements(Syntax, StructuredOpInterface, DestinationStyleOpInterface, Execute)
)]
pub struct Contract {
    inputs: Variadic<Operand>,
    outputs: Variadic<Operand<AnyShaped>>,
    indexing_maps: Property<IndexingMaps>,
    cast: Option<Property<TypeFn>>,
    updated: Variadic<OpResult<RankedTensor>>,
    combiner: Region,
}

/// The prototype of the matrix products.
#[op(
    name = "linalg.product",
    traits(RecursiveEffects, SealedRegions, EndsWith<Yield>, Cost<1000>),
    implements(Syntax, StructuredOpInterface, DestinationStyleOpInterface, Execute)
)]
pub(crate) struct MatrixProduct {
    inputs: Variadic<Operand>,
    outputs: Variadic<Operand<AnyShaped>>,
    indexing_maps: Option<Property<IndexingMaps>>,
    cast: Option<Property<TypeFn>>,
    updated: Variadic<OpResult<RankedTensor>>,
    body: Region,
}

structured_ops!(Contract, MatrixProduct);

/// One kind of matrix product. Each letter is a loop.
struct Product {
    loops: &'static str,
    /// The subscripts of each operand, if the op is given no maps.
    default: &'static str,
    /// For each operand, all the subscripts that it may have. A `*` allows any distinct loops.
    allowed: [&'static [&'static str]; 3],
}

const BATCHED_LHS: &[&str] = &["b m k", "b k m", "b k", "m k", "k"];
const BATCHED_RHS: &[&str] = &["b k n", "b n k", "b k", "k n", "k"];

const PRODUCTS: [Product; 3] = [
    Product {
        loops: "mnk",
        default: "m k, k n, m n",
        allowed: [&["m k", "k m", "k"], &["k n", "n k", "k"], &["*"]],
    },
    Product {
        loops: "bmnk",
        default: "b m k, b k n, b m n",
        allowed: [BATCHED_LHS, BATCHED_RHS, &["b m n"]],
    },
    Product {
        loops: "bmnk",
        default: "b m k, b k n, m n",
        allowed: [BATCHED_LHS, BATCHED_RHS, &["m n"]],
    },
];

pub(crate) static SCHEMAS: [Schema; 3] = [
    Schema::variant_of(
        MatrixProduct::SCHEMA,
        0,
        "linalg.matmul",
        "Adds the product of two matrices to the output. Indexing maps may transpose or broadcast an input.",
    ),
    Schema::variant_of(
        MatrixProduct::SCHEMA,
        1,
        "linalg.batch_matmul",
        "Does what `linalg.matmul` does for each index of the first dimension.",
    ),
    Schema::variant_of(
        MatrixProduct::SCHEMA,
        2,
        "linalg.batch_reduce_matmul",
        "Adds the products of a batch of pairs of matrices to one matrix.",
    ),
];

impl Product {
    fn of(schema: &Schema) -> &'static Self {
        &PRODUCTS[schema.variant.map_or(0, |variant| variant.row)]
    }

    fn default_nest(&self) -> Nest {
        let operands = self.default.split(',');
        Nest::reducing(
            self.loops.len(),
            operands.map(|text| subscripts_of(self.loops, text)),
        )
    }

    fn allows(&self, operand: usize, subscripts: &[AffineExpr]) -> bool {
        let matches = |&text: &&str| text == "*" || *subscripts_of(self.loops, text) == *subscripts;
        self.allowed[operand].iter().any(matches)
    }
}

/// Checks that `op` has two inputs and an output, and a map for each.
fn check_counts(ir: &Ir, op: Op, maps: IndexingMaps) -> Result<()> {
    let op = structured(ir, op);
    Formula::MultiplyAdd(TypeFn::Signed)
        .check_counts(op.inputs(ir).len(), op.outputs(ir).len())
        .map_err(|reason| op.error(ir, reason))?;
    ensure!(
        ir,
        op,
        maps.iter().count() == 3,
        "needs three indexing maps"
    );
    Ok(())
}

impl StructuredOpInterface for MatrixProduct {
    fn nest(self, ir: &Ir) -> Nest {
        let mut nest = Product::of(self.schema(ir)).default_nest();
        if let Some(maps) = self.indexing_maps(ir) {
            nest.subscripts = maps.subscripts().collect();
        }
        nest
    }

    fn formula(self, ir: &Ir) -> Option<Formula> {
        Some(Formula::MultiplyAdd(cast_among(&|name| {
            self.attribute(ir, name)
        })))
    }

    fn check_own_rules(self, ir: &Ir, _: &[Type]) -> Result<()> {
        let product = Product::of(self.schema(ir));
        let maps = self
            .indexing_maps(ir)
            .unwrap_or_else(|| product.default_nest().maps());
        check_counts(ir, *self, maps)?;
        maps.check_inputs(ir, *self, product.loops.len())?;
        for (position, map) in maps.iter().enumerate() {
            ensure!(
                ir,
                self,
                product.allows(position, map.results),
                "needs operand #{position} to be indexed by one of ({}), where the loops are '{}'",
                product.allowed[position].join("), ("),
                product.loops
            );
        }
        Ok(())
    }

    fn is_contraction(self, _: &Ir) -> bool {
        true
    }
}

/// Reads a named op, and gives it the body of a contraction.
fn parse_contraction(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    parse_indexing_maps(parser, state)?;
    let operands = parse_named(parser, state)?;
    add_body(parser.ir(), state, &operands)
}

pub(crate) fn add_body(ir: &mut Ir, state: &mut OpState, operands: &Operands) -> Result<()> {
    let cast = cast_among(&|name| state.attribute(name));
    operands.add_body(ir, state, Formula::MultiplyAdd(cast))
}

/// Gives a matrix product that has no indexing maps its default ones.
pub(crate) fn add_default_maps(state: &mut OpState) {
    if state.attribute("indexing_maps").is_none() {
        let maps = Product::of(state.schema).default_nest().maps();
        state.set(MatrixProduct::INDEXING_MAPS, maps);
    }
}

impl Syntax for MatrixProduct {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        parse_contraction(parser, state)?;
        add_default_maps(state);
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        if let Some(maps) = self.indexing_maps(ir)
            && self.nest(ir) != Product::of(self.schema(ir)).default_nest()
        {
            printer.text(" indexing_maps = ").attribute(maps.to_attr());
        }
        print_named(ir, *self, printer, &["indexing_maps"]);
    }

    fn fits_syntax(self, ir: &Ir) -> bool {
        has_implied_body(ir, structured(ir, *self))
    }
}

impl StructuredOpInterface for Contract {
    fn nest(self, ir: &Ir) -> Nest {
        match Self::INDEXING_MAPS.get(ir, *self) {
            Some(maps) => Nest::reducing(maps.depth(), maps.subscripts()),
            None => Nest::default(),
        }
    }

    fn formula(self, ir: &Ir) -> Option<Formula> {
        Some(Formula::MultiplyAdd(cast_among(&|name| {
            self.attribute(ir, name)
        })))
    }

    fn check_own_rules(self, ir: &Ir, _: &[Type]) -> Result<()> {
        let maps = self.indexing_maps(ir);
        check_counts(ir, *self, maps)?;
        maps.check_inputs(ir, *self, maps.depth())?;
        ensure!(
            ir,
            self,
            maps.iter().all(|map| is_projected_permutation(map.results)),
            "needs the results of each indexing map to be distinct loops"
        );

        let nest = self.nest(ir);
        let mut input_uses = vec![0; nest.depth()];
        for axis in nest.axes().filter(|axis| axis.operand < 2) {
            if let Some(position) = plain_loop(axis.subscript) {
                input_uses[position] += 1;
            }
        }
        for (position, (&iterator, uses)) in nest.iterators.iter().zip(input_uses).enumerate() {
            ensure!(
                ir,
                self,
                iterator == IteratorType::Parallel || uses == 2,
                "needs loop {position} to index the output, or else both inputs"
            );
        }
        Ok(())
    }

    fn is_contraction(self, _: &Ir) -> bool {
        true
    }
}

impl Syntax for Contract {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        if !parser.is_at("indexing_maps") {
            return Err(parser.expected("'indexing_maps'"));
        }
        parse_contraction(parser, state)
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer.text(" indexing_maps = ");
        printer.attribute(self.indexing_maps(ir).to_attr());
        print_named(ir, *self, printer, &["indexing_maps"]);
    }

    fn fits_syntax(self, ir: &Ir) -> bool {
        has_implied_body(ir, structured(ir, *self))
    }
}

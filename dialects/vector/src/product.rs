//! Ops that multiply two vectors and accumulate the products.

use hir_core::affine::{AffineMap, ExprKind};
use hir_core::attr::Number;
use hir_core::number::Fault;
use hir_core::prelude::*;

use crate::shape::{
    Dims, FloatVector, Lanes, Row, dims, is_scalable, is_vector, scalar, sizes, vector_of,
};
use crate::syntax::optional_operand;
use crate::verify::{verify_kind, verify_same_element, verify_type};
use crate::{CombiningKind, IteratorType, IteratorTypes, Maps};

/// Computes `lhs * rhs + acc` in each lane, and rounds once.
#[op(
    name = "vector.fma",
    traits(Pure),
    implements(NumericOpInterface),
    format = "$lhs `,` $rhs `,` $acc attr-dict `:` type($lhs)"
)]
pub struct Fma {
    lhs: Operand<FloatVector>,
    #[same_type(lhs)]
    rhs: Operand,
    #[same_type(lhs)]
    acc: Operand,
    #[same_type(lhs)]
    output: OpResult,
}

impl NumericOpInterface for Fma {
    fn compute(self, _: &Ir, operands: &[Number], _: usize) -> Result<Number, Fault> {
        let [lhs, rhs, acc] = [0, 1, 2].map(|position| operands[position].float());
        Ok(lhs.mul_add(rhs, acc)?.into())
    }

    /// A target without the instruction rounds twice.
    fn is_reproducible(self) -> bool {
        false
    }
}

/// Multiplies each element of a row with each element of another, or with a scalar, and combines
/// the products with the accumulator.
#[op(name = "vector.outerproduct", traits(Pure), implements(Verify, Syntax))]
pub struct OuterProduct {
    lhs: Operand<Row>,
    rhs: Operand,
    acc: Option<Operand<Lanes>>,
    #[default(CombiningKind::Add)]
    kind: Property<CombiningKind>,
    output: OpResult<Lanes>,
}

fn outer_product_type(lhs: Type, rhs: Type) -> Type {
    let both: Dims = dims(lhs).into_iter().chain(dims(rhs)).collect();
    vector_of(&both, scalar(lhs))
}

impl Syntax for OuterProduct {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let lhs = parser.value_name()?;
        parser.expect(",")?;
        let rhs = parser.value_name()?;
        let acc = optional_operand(parser)?;
        parser.attributes(state)?;
        let lhs_type = parser.colon_type()?;
        parser.expect(",")?;
        let rhs_type = parser.ty()?;

        let ty = outer_product_type(lhs_type, rhs_type);
        state.add_operands([parser.resolve(lhs, lhs_type)?]);
        state.add_operands([parser.resolve(rhs, rhs_type)?]);
        state.add_operands(acc.map(|acc| parser.resolve(acc, ty)).transpose()?);
        state.result_types.push(ty);
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        let mut entries = self.attributes(ir).to_vec();
        if self.acc(ir).is_some() || self.kind(ir) != CombiningKind::Add {
            entries.push((Name::new("kind"), self.kind(ir).to_attr()));
        }
        printer.text(" ").values(self.operands(ir));
        if !entries.is_empty() {
            printer.text(" ").attribute(Attr::dictionary(entries));
        }
        printer
            .text(" : ")
            .types([self.lhs(ir).ty(ir), self.rhs(ir).ty(ir)]);
    }

    fn fits_syntax(self, ir: &Ir) -> bool {
        self.output(ir).ty(ir) == outer_product_type(self.lhs(ir).ty(ir), self.rhs(ir).ty(ir))
    }
}

impl Verify for OuterProduct {
    fn verify(self, ir: &Ir) -> Result<()> {
        let lhs = self.lhs(ir).ty(ir);
        let rhs = self.rhs(ir).ty(ir);
        let output = self.output(ir);
        verify_same_element(ir, *self, self.lhs(ir), self.rhs(ir))?;
        if is_vector(rhs) {
            ensure!(
                ir,
                self,
                Row::allows(rhs),
                "needs a scalar or one dimension in place of {rhs}"
            );
            ensure!(
                ir,
                self,
                is_scalable(rhs) || !is_scalable(lhs),
                "needs {rhs} to be scalable, since {lhs} is"
            );
        }
        verify_type(ir, *self, "result", output, outer_product_type(lhs, rhs))?;
        if let Some(acc) = self.acc(ir) {
            verify_type(ir, *self, "accumulator", acc, output.ty(ir))?;
        }
        verify_kind(ir, *self, self.kind(ir), output)
    }
}

/// Multiplies elements of two vectors at each point of an iteration space, and combines the products
/// into the accumulator. Three maps give the indices of `lhs`, `rhs` and `acc` at a point.
#[op(name = "vector.contract", traits(Pure), implements(Verify, Syntax))]
pub struct Contract {
    lhs: Operand<Lanes>,
    rhs: Operand<Lanes>,
    acc: Operand,
    indexing_maps: Property<Maps>,
    iterator_types: Property<IteratorTypes>,
    #[default(CombiningKind::Add)]
    kind: Property<CombiningKind>,
    #[same_type(acc)]
    output: OpResult,
}

/// For each dimension of an operand, the iterator that indexes it.
pub(crate) type Projection = SmallVec<[usize; 4]>;

/// Returns the dimension that each result of `map` is, if they are all different dimensions.
fn projection(map: AffineMap<'_>) -> Option<Projection> {
    let mut positions = Projection::new();
    for result in map.results {
        match result.kind() {
            ExprKind::Dimension(position) if !positions.contains(&(position as usize)) => {
                positions.push(position as usize);
            }
            _ => return None,
        }
    }
    Some(positions)
}

impl Contract {
    /// Returns the projections of `lhs`, `rhs` and `acc`. The op must verify.
    pub(crate) fn projections(self, ir: &Ir) -> [Projection; 3] {
        let Maps(maps) = self.indexing_maps(ir);
        [0, 1, 2].map(|operand| projection(maps[operand]).unwrap_or_default())
    }

    /// Returns the extent of each iterator, unless one indexes neither `lhs` nor `rhs`. The maps
    /// must have been verified.
    pub(crate) fn iteration_space(self, ir: &Ir) -> Option<Dims> {
        let mut space = vec![None; self.iterator_types(ir).0.len()];
        let factors = [self.lhs(ir), self.rhs(ir)];
        for (factor, projection) in factors.into_iter().zip(self.projections(ir)) {
            for (iterator, dim) in projection.into_iter().zip(dims(factor.ty(ir))) {
                space[iterator].get_or_insert(dim);
            }
        }
        space.into_iter().collect()
    }

    fn verify_maps(self, ir: &Ir) -> Result<()> {
        let Maps(maps) = self.indexing_maps(ir);
        let iterators = self.iterator_types(ir).0.len();
        ensure!(
            ir,
            self,
            maps.len() == 3,
            "needs three indexing maps, but has {}",
            maps.len()
        );
        for (position, (map, ty)) in maps
            .into_iter()
            .zip(self.operands(ir).types(ir))
            .enumerate()
        {
            ensure!(
                ir,
                self,
                map.symbols == 0 && map.inputs() == iterators,
                "needs map #{position} to take {iterators} dimensions and no symbols"
            );
            ensure!(
                ir,
                self,
                map.results.len() == sizes(ty).len(),
                "needs map #{position} to have a result for each dimension of {ty}"
            );
            ensure!(
                ir,
                self,
                projection(map).is_some(),
                "needs the results of map #{position} to be different dimensions"
            );
        }
        Ok(())
    }

    fn verify_iterators(self, ir: &Ir) -> Result<()> {
        let IteratorTypes(iterators) = self.iterator_types(ir);
        let projections = self.projections(ir);
        let [lhs, rhs, _] = &projections;
        let is_contracted = |iterator: &usize| {
            iterators[*iterator] == IteratorType::Reduction && rhs.contains(iterator)
        };
        ensure!(
            ir,
            self,
            lhs.iter().any(is_contracted),
            "needs a reduction iterator that indexes both factors"
        );
        let Some(space) = self.iteration_space(ir) else {
            return Err(self.error(ir, "needs each iterator to index a factor"));
        };
        for (projection, ty) in projections.iter().zip(self.operands(ir).types(ir)) {
            for (&iterator, &size) in projection.iter().zip(sizes(ty)) {
                let extent = space[iterator].size;
                ensure!(
                    ir,
                    self,
                    size == extent,
                    "gives iterator #{iterator} the sizes {extent} and {size}"
                );
            }
        }

        let acc = self.acc(ir).ty(ir);
        let keeps_a_dimension = !lhs.iter().all(is_contracted) || lhs.len() != rhs.len();
        ensure!(
            ir,
            self,
            is_vector(acc) == keeps_a_dimension,
            "needs a scalar accumulator if and only if it contracts every dimension, but has {acc}"
        );
        Ok(())
    }
}

impl Verify for Contract {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_same_element(ir, *self, self.lhs(ir), self.rhs(ir))?;
        let element = scalar(self.lhs(ir).ty(ir));
        ensure!(
            ir,
            self,
            element.is_signless_integer() || !element.is_integer(),
            "needs integers to be signless, not {element}"
        );
        self.verify_maps(ir)?;
        self.verify_iterators(ir)?;
        verify_kind(ir, *self, self.kind(ir), self.acc(ir))
    }
}

/// Turns `["parallel"]` into `[#vector.iterator_type<parallel>]`.
fn iterators_from_strings(strings: Attr) -> Option<Attr> {
    let named = |string: &Attr| {
        let name = string.to::<Name>()?;
        IteratorType::ALL
            .iter()
            .copied()
            .find(|iterator| name == iterator.keyword())
    };
    let iterators = strings
        .to::<&[Attr]>()?
        .iter()
        .map(named)
        .collect::<Option<_>>()?;
    Some(IteratorTypes(iterators).to_attr())
}

impl Syntax for Contract {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let location = parser.location();
        let Some(entries) = parser.attribute()?.as_dictionary() else {
            return Err(Diagnostic::error(
                location,
                "expected a dictionary with the maps and the iterators",
            ));
        };
        for &(name, mut value) in entries {
            if name == "iterator_types" {
                value = iterators_from_strings(value).ok_or_else(|| {
                    Diagnostic::error(
                        location,
                        "each of 'iterator_types' must be \"parallel\" or \"reduction\"",
                    )
                })?;
            }
            state.add_attributes([(name, value)]);
        }

        let names = parser.value_names()?;
        if names.len() != 3 {
            return Err(Diagnostic::error(
                state.location,
                "expected two factors and an accumulator",
            ));
        }
        parser.attributes(state)?;
        let lhs = parser.colon_type()?;
        parser.expect(",")?;
        let rhs = parser.ty()?;
        // MLIR reads further types here, and ignores them.
        while parser.eat(",") {
            parser.ty()?;
        }
        parser.expect("into")?;
        let acc = parser.ty()?;
        for operand in parser.resolve_each(&names, &[lhs, rhs, acc])? {
            state.add_operands([operand]);
        }
        state.result_types.push(acc);
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer
            .text(" {indexing_maps = ")
            .attribute(self.indexing_maps(ir).to_attr());
        printer
            .text(", iterator_types = [")
            .list(self.iterator_types(ir).0, |printer, iterator| {
                printer.string(iterator.keyword().as_bytes())
            });
        printer
            .text("], kind = ")
            .attribute(self.kind(ir).to_attr());
        printer.text("} ").values(self.operands(ir));
        printer.attributes(*self, &["indexing_maps", "iterator_types", "kind"]);
        printer
            .text(" : ")
            .types([self.lhs(ir).ty(ir), self.rhs(ir).ty(ir)]);
        printer.text(" into ").ty(self.acc(ir).ty(ir));
    }
}

//! Ops that put the lanes of a vector into another shape or order.

use hir_core::attr::I64Array;
use hir_core::prelude::*;

use crate::POISON_INDEX;
use crate::shape::{Dim, FixedVector, Lanes, dims, is_vector, is_within, scalar, sizes, vector_of};
use crate::verify::{verify_same_element, verify_type};

/// Repeats a scalar or a vector along new leading dimensions, and along dimensions of size one.
#[op(
    name = "vector.broadcast",
    traits(Pure),
    implements(Verify),
    format = "$source attr-dict `:` type($source) `to` type($output)"
)]
pub struct Broadcast {
    source: Operand,
    output: OpResult<AnyVector>,
}

/// Whether `vector.broadcast` can make a `to` of a `from`.
pub(crate) fn is_broadcastable(from: Type, to: Type) -> bool {
    let source = dims(from);
    let result = dims(to);
    let mut pairs = source.iter().rev().zip(result.iter().rev());
    is_vector(to)
        && scalar(from) == scalar(to)
        && source.len() <= result.len()
        && pairs.all(|(&from, &to)| from == to || from == Dim::UNIT)
}

impl Verify for Broadcast {
    fn verify(self, ir: &Ir) -> Result<()> {
        let from = self.source(ir).ty(ir);
        let to = self.output(ir).ty(ir);
        ensure!(
            ir,
            self,
            is_broadcastable(from, to),
            "cannot broadcast {from} to {to}"
        );
        Ok(())
    }
}

/// Gives the same lanes, in the same row-major order, another shape.
#[op(
    name = "vector.shape_cast",
    traits(Pure),
    implements(Verify),
    format = "$source attr-dict `:` type($source) `to` type($output)"
)]
pub struct ShapeCast {
    source: Operand<AnyVector>,
    output: OpResult<AnyVector>,
}

impl Verify for ShapeCast {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_same_element(ir, *self, self.source(ir), self.output(ir))?;
        let from = self.source(ir).ty(ir);
        let to = self.output(ir).ty(ir);
        let scalable_count = |ty| dims(ty).iter().filter(|dim| dim.is_scalable).count();
        ensure!(
            ir,
            self,
            from.element_count() == to.element_count(),
            "needs as many elements in {to} as in {from}"
        );
        ensure!(
            ir,
            self,
            scalable_count(from) == scalable_count(to),
            "needs as many scalable dimensions in {to} as in {from}"
        );
        Ok(())
    }
}

/// Reads the bits of each innermost row as elements of another type.
#[op(
    name = "vector.bitcast",
    traits(Pure),
    implements(Verify),
    format = "$source attr-dict `:` type($source) `to` type($output)"
)]
pub struct BitCast {
    source: Operand<AnyVector>,
    output: OpResult<AnyVector>,
}

/// Returns the number of bits in a number or in the innermost row of a vector, if that is known.
pub(crate) fn row_bits(ty: Type) -> Option<i128> {
    let length = sizes(ty).last().copied().unwrap_or(1);
    Some(i128::from(length) * i128::from(scalar(ty).width()?))
}

impl Verify for BitCast {
    fn verify(self, ir: &Ir) -> Result<()> {
        let from = self.source(ir).ty(ir);
        let to = self.output(ir).ty(ir);
        let leading = |ty| sizes(ty).split_last().map(|(_, leading)| leading);
        ensure!(
            ir,
            self,
            leading(from) == leading(to),
            "may change only the size of the last dimension, not go from {from} to {to}"
        );
        if let (Some(from_bits), Some(to_bits)) = (row_bits(from), row_bits(to)) {
            ensure!(
                ir,
                self,
                from_bits == to_bits,
                "cannot make a row of {to_bits} bits from one of {from_bits}"
            );
        }
        Ok(())
    }
}

/// Permutes the dimensions. Dimension `i` of the result is dimension `permutation[i]` of the source.
#[op(
    name = "vector.transpose",
    traits(Pure),
    implements(Verify),
    format = "$source `,` $permutation attr-dict `:` type($source) `to` type($output)"
)]
pub struct Transpose {
    source: Operand<AnyVector>,
    permutation: Property<I64Array<'static>>,
    output: OpResult<AnyVector>,
}

impl Verify for Transpose {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_same_element(ir, *self, self.source(ir), self.output(ir))?;
        let from = self.source(ir).ty(ir);
        let to = self.output(ir).ty(ir);
        let I64Array(permutation) = self.permutation(ir);
        let mut sorted = permutation.to_vec();
        sorted.sort_unstable();
        ensure!(
            ir,
            self,
            sorted.into_iter().eq(0..sizes(from).len() as i64),
            "needs a permutation of the dimensions of {from}, not {permutation:?}"
        );
        let permuted = permutation
            .iter()
            .map(|&dimension| &sizes(from)[dimension as usize]);
        ensure!(
            ir,
            self,
            permuted.eq(sizes(to)),
            "does not get {to} by permuting {from} with {permutation:?}"
        );
        Ok(())
    }
}

/// Picks rows from two vectors. The mask numbers the rows of both in turn, and -1 gives poison.
#[op(name = "vector.shuffle", traits(Pure), implements(Verify, Syntax))]
pub struct Shuffle {
    first: Operand<FixedVector>,
    second: Operand<FixedVector>,
    mask: Property<I64Array<'static>>,
    output: OpResult<Lanes>,
}

/// Returns the size of the leading dimension. A vector without dimensions has one row.
pub(crate) fn row_count(ty: Type) -> i64 {
    sizes(ty).first().copied().unwrap_or(1)
}

/// Returns the type of `rows` rows of `source`.
fn shuffled_type(source: Type, rows: usize) -> Type {
    let mut result = dims(source);
    if !result.is_empty() {
        result.remove(0);
    }
    result.insert(0, Dim::fixed(rows as i64));
    vector_of(&result, scalar(source))
}

impl Syntax for Shuffle {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        let first = parser.value_name()?;
        parser.expect(",")?;
        let second = parser.value_name()?;
        let location = parser.location();
        let mask = parser.list(Brackets::Square, Parser::integer)?;
        if mask.is_empty() {
            return Err(Diagnostic::error(
                location,
                "a shuffle must pick at least one row",
            ));
        }
        state.set(Self::MASK, I64Array(&mask));
        parser.attributes(state)?;
        let first_type = parser.colon_type()?;
        parser.expect(",")?;
        let second_type = parser.ty()?;
        state.add_operands([parser.resolve(first, first_type)?]);
        state.add_operands([parser.resolve(second, second_type)?]);
        state
            .result_types
            .push(shuffled_type(first_type, mask.len()));
        Ok(())
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer.text(" ").values(self.operands(ir)).text(" ");
        I64Array::print(self.mask(ir).to_attr(), printer);
        printer.attributes(*self, &["mask"]);
        printer.text(" : ").types(self.operands(ir).types(ir));
    }
}

impl Verify for Shuffle {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_same_element(ir, *self, self.first(ir), self.second(ir))?;
        let first = self.first(ir).ty(ir);
        let second = self.second(ir).ty(ir);
        ensure!(
            ir,
            self,
            sizes(first).get(1..) == sizes(second).get(1..),
            "needs {first} and {second} to differ only in their first size"
        );

        let I64Array(mask) = self.mask(ir);
        let rows = row_count(first).saturating_add(row_count(second));
        for &row in mask {
            ensure!(
                ir,
                self,
                row == POISON_INDEX || is_within(row, rows),
                "cannot pick row {row} of {rows}"
            );
        }
        verify_type(
            ir,
            *self,
            "result",
            self.output(ir),
            shuffled_type(first, mask.len()),
        )
    }
}

/// Takes elements from two vectors in turn, along their last dimension.
#[op(
    name = "vector.interleave",
    traits(Pure),
    implements(Verify),
    format = "$even `,` $odd attr-dict `:` type($even) `->` type($output)"
)]
pub struct Interleave {
    even: Operand<AnyVector>,
    #[same_type(even)]
    odd: Operand,
    output: OpResult<Lanes>,
}

/// Checks that `whole` is `half` with a last dimension that is twice as large.
fn verify_doubled(ir: &Ir, op: Op, half: Type, whole: Type) -> Result<()> {
    let mut doubled = dims(half);
    let last = doubled.pop().unwrap_or(Dim::UNIT);
    doubled.push(Dim {
        size: last.size.wrapping_mul(2),
        ..last
    });
    ensure!(
        ir,
        op,
        doubled == dims(whole) && scalar(half) == scalar(whole),
        "needs {whole} to be {half} with twice as many elements in its last dimension"
    );
    Ok(())
}

impl Verify for Interleave {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_doubled(ir, *self, self.even(ir).ty(ir), self.output(ir).ty(ir))
    }
}

/// Separates the elements at even and at odd indices of the last dimension.
#[op(
    name = "vector.deinterleave",
    traits(Pure),
    implements(Verify, NameResults),
    format = "$source attr-dict `:` type($source) `->` type($even)"
)]
pub struct Deinterleave {
    source: Operand<Lanes>,
    even: OpResult<Lanes>,
    #[same_type(even)]
    odd: OpResult,
}

impl Verify for Deinterleave {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_doubled(ir, *self, self.even(ir).ty(ir), self.source(ir).ty(ir))
    }
}

impl NameResults for Deinterleave {
    fn name_results(self, ir: &Ir, name: &mut ResultNamer<'_>) {
        name(self.even(ir), format_args!("res1"));
        name(self.odd(ir), format_args!("res2"));
    }
}

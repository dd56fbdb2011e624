//! Ops that convert between one index and its digits in a mixed radix. The size of the outermost
//! digit may be left out.

mod canonicalize;

use hir_core::MixedList;
use hir_core::attr::{I64Array, Unit};
use hir_core::prelude::*;
use hir_core::types::DYNAMIC;

fn verify_basis(ir: &Ir, op: Op, basis: MixedList, digits: usize) -> Result<()> {
    let sizes = basis.constants(ir, op).len();
    ensure!(
        ir,
        op,
        digits == sizes || digits == sizes + 1,
        "needs a size for each of its {digits} indices, or for all but the first"
    );
    basis.verify(ir, op, sizes, "sizes")
}

/// Divides an index into digits. A size that is not positive is undefined.
#[op(
    name = "affine.delinearize_index",
    traits(NoMemoryEffect),
    implements(Verify, ConditionallySpeculatable),
    format = "$linear `into` dynamic_list($dynamic_basis, $static_basis, `(`) attr-dict `:` type($digits)"
)]
pub struct DelinearizeIndex {
    linear: Operand<Index>,
    dynamic_basis: Variadic<Operand<Index>>,
    static_basis: Property<I64Array<'static>>,
    digits: Variadic<OpResult<Index>>,
}

impl DelinearizeIndex {
    /// The size of each digit.
    pub const BASIS: MixedList = MixedList::new(Self::DYNAMIC_BASIS, Self::STATIC_BASIS);
}

impl Verify for DelinearizeIndex {
    fn verify(self, ir: &Ir) -> Result<()> {
        let I64Array(sizes) = self.static_basis(ir);
        ensure!(
            ir,
            self,
            sizes.iter().all(|&size| size > 0 || size == DYNAMIC),
            "needs positive sizes"
        );
        verify_basis(ir, *self, Self::BASIS, self.digits(ir).len())
    }
}

impl ConditionallySpeculatable for DelinearizeIndex {
    fn is_always_defined(self, ir: &Ir) -> bool {
        self.dynamic_basis(ir)
            .all(|size| size.constant_i64(ir) > Some(0))
    }
}

/// Whether each digit is promised to be within its size. MLIR stores yes as a unit, and no as
/// `false`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Disjoint(pub bool);

impl AttrValue for Disjoint {
    const DESCRIPTION: &'static str = "a unit or false";

    fn from_attr(attr: Attr) -> Option<Self> {
        if attr.to::<Unit>().is_some() {
            return Some(Self(true));
        }
        attr.to().map(Self)
    }

    fn to_attr(self) -> Attr {
        if self.0 {
            Unit.to_attr()
        } else {
            false.to_attr()
        }
    }

    fn parse(parser: &mut Parser<'_>) -> Result<Attr> {
        parser.expect("disjoint")?;
        Ok(Self(true).to_attr())
    }

    fn print(_: Attr, printer: &mut Printer<'_>) {
        printer.text("disjoint");
    }

    fn is_next(parser: &Parser<'_>) -> bool {
        parser.is_at("disjoint")
    }
}

/// Joins digits into one index.
#[op(
    name = "affine.linearize_index",
    traits(Pure),
    implements(Verify),
    format = "($disjoint^)? ` ` `[` $digits `]` `by` dynamic_list($dynamic_basis, $static_basis, `(`) attr-dict `:` type($linear)"
)]
pub struct LinearizeIndex {
    digits: Variadic<Operand<Index>>,
    dynamic_basis: Variadic<Operand<Index>>,
    static_basis: Property<I64Array<'static>>,
    #[default]
    disjoint: Property<Disjoint>,
    linear: OpResult<Index>,
}

impl LinearizeIndex {
    /// The size of each digit.
    pub const BASIS: MixedList = MixedList::new(Self::DYNAMIC_BASIS, Self::STATIC_BASIS);
}

impl Verify for LinearizeIndex {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_basis(ir, *self, Self::BASIS, self.digits(ir).len())
    }
}

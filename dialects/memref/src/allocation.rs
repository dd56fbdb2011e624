//! Ops that allocate and free buffers.

use hir_core::diagnostic::counted;
use hir_core::prelude::*;
use hir_core::shape::{dynamic_count, shape, verify_dynamic_sizes};

use crate::shape::memref_type;
use crate::verify::{verify_alignment, verify_same_memory};

macro_rules! allocations {
    ($($(#[$docs:meta])* $name:ident $text:literal $traits:tt;)*) => {$(
        $(#[$docs])*
        #[op(
            name = $text,
            traits $traits,
            implements(Verify, NameResults),
            format = "`(` $sizes `)` (`` `[` $symbols^ `]`)? attr-dict `:` type($memref)"
        )]
        pub struct $name {
            /// The size of each dynamic dimension.
            sizes: Variadic<Operand<Index>>,
            /// The value of each symbol of the layout.
            symbols: Variadic<Operand<Index>>,
            alignment: Option<Property<i64>>,
            #[allocates]
            memref: OpResult<RankedMemRef>,
        }
    )*};
}

allocations! {
    /// Allocates a buffer that lives until it is freed.
    Alloc "memref.alloc" ();
    /// Allocates a buffer that lives until control leaves the enclosing function or allocation
    /// scope.
    Alloca "memref.alloca" (StackAllocation);
}

/// Checks the numbers of size and symbol operands against the type that `op` allocates.
fn verify_allocation(ir: &Ir, op: Op, sizes: usize, symbols: usize) -> Result<()> {
    let memref = op.result(ir, 0);
    let ty = memref.ty(ir);
    verify_dynamic_sizes(ir, op, sizes)?;

    let wanted_symbols = match memref_type(ir, memref).layout.map(Attr::kind) {
        None => 0,
        Some(AttrKind::AffineMap(map)) => map.symbols as usize,
        Some(AttrKind::Strided { offset, strides }) => {
            dynamic_count(&[offset]) + dynamic_count(strides)
        }
        // An unknown layout may take any number of symbols.
        Some(_) => symbols,
    };
    ensure!(
        ir,
        op,
        symbols == wanted_symbols,
        "needs {} for {ty}, but has {symbols}",
        counted(wanted_symbols, "symbol")
    );
    Ok(())
}

impl Verify for Alloc {
    fn verify(self, ir: &Ir) -> Result<()> {
        verify_alignment(ir, *self, self.alignment(ir))?;
        verify_allocation(ir, *self, self.sizes(ir).len(), self.symbols(ir).len())
    }
}

impl Verify for Alloca {
    fn verify(self, ir: &Ir) -> Result<()> {
        let is_scoped = self
            .ancestors(ir)
            .any(|op| op.has::<AutomaticAllocationScope>(ir) || !op.is_registered(ir));
        ensure!(
            ir,
            self,
            is_scoped,
            "must be inside a function or another allocation scope"
        );
        verify_alignment(ir, *self, self.alignment(ir))?;
        verify_allocation(ir, *self, self.sizes(ir).len(), self.symbols(ir).len())
    }
}

/// Frees a buffer, and gives one of another length that starts with the same elements.
#[op(
    name = "memref.realloc",
    implements(Verify),
    format = "$source (`(` $size^ `)`)? attr-dict `:` type($source) `to` type($memref)"
)]
pub struct Realloc {
    #[reads]
    #[frees]
    source: Operand<RankedMemRef>,
    size: Option<Operand<Index>>,
    alignment: Option<Property<i64>>,
    #[allocates]
    #[writes]
    memref: OpResult<RankedMemRef>,
}

impl Verify for Realloc {
    fn verify(self, ir: &Ir) -> Result<()> {
        for value in [self.source(ir), self.memref(ir)] {
            let is_plain =
                shape(ir, value).len() == 1 && memref_type(ir, value).has_identity_layout();
            ensure!(
                ir,
                self,
                is_plain,
                "needs one dimension and no layout, unlike {}",
                value.ty(ir)
            );
        }
        verify_alignment(ir, *self, self.alignment(ir))?;
        verify_same_memory(ir, *self)?;
        let sizes = usize::from(self.size(ir).is_some());
        verify_allocation(ir, *self, sizes, 0)
    }
}

/// Frees a buffer that `memref.alloc` made.
#[op(
    name = "memref.dealloc",
    format = "$memref attr-dict `:` type($memref)"
)]
pub struct Dealloc {
    #[frees]
    memref: Operand<AnyMemRef>,
}

/// Runs its region once, and then frees the buffers that `memref.alloca` allocated there.
#[op(
    name = "memref.alloca_scope",
    traits(RecursiveEffects, NeverUndefined, AutomaticAllocationScope, EndsWith<AllocaScopeReturn>),
    implements(Syntax, RegionBranchOpInterface)
)]
pub struct AllocaScope {
    outputs: Variadic<OpResult>,
    #[arguments()]
    body: Region,
}

impl Syntax for AllocaScope {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        state.result_types.extend(parser.optional_result_types()?);
        parser.region(state, &[])?;
        parser.attributes(state)
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        printer.text(" ");
        if !self.outputs(ir).is_empty() {
            printer
                .text(" -> (")
                .types(self.outputs(ir).types(ir))
                .text(")");
        }
        printer.text(" ").body(self.body(ir)).attributes(*self, &[]);
    }
}

impl RegionBranchOpInterface for AllocaScope {
    fn successor_regions(self, ir: &Ir, from: BranchPoint) -> BranchPoints {
        from.one_of(ir, *self)
    }
}

/// Ends an allocation scope, with its results.
#[op(
    name = "memref.alloca_scope.return",
    traits(Pure, ReturnLike, HasParent<AllocaScope>),
    format = "attr-dict ($values^ `:` type($values))?"
)]
pub struct AllocaScopeReturn {
    values: Variadic<Operand>,
}

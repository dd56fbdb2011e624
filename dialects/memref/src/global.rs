//! Buffers that live as long as the program.

use hir_core::SymbolScope;
use hir_core::attr::{SymbolName, SymbolRef, Unit};
use hir_core::prelude::*;

use crate::verify_alignment;

/// Defines a buffer, or with no initial value declares one that is defined elsewhere.
#[op(name = "memref.global", traits(Symbol), implements(Syntax, Verify))]
pub struct Global {
    sym_name: Property<SymbolName>,
    sym_visibility: Option<Property<Name>>,
    #[named("type")]
    ty: Property<Type>,
    /// Elements, or a unit for a buffer that starts out holding anything.
    initial_value: Option<Property<Attr>>,
    /// Whether it is undefined to write to it.
    constant: Flag,
    alignment: Option<Property<i64>>,
}

fn tensor_like(memref: Type) -> Option<Type> {
    memref
        .as_memref()
        .and(memref.element_count())
        .and(memref.shape())
        .map(|shape| Type::tensor(shape, memref.element()))
}

impl Syntax for Global {
    fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
        if parser.is_at_string() {
            state.set(Self::SYM_VISIBILITY, parser.string()?);
        }
        if parser.eat("constant") {
            state.set(Self::CONSTANT, Unit);
        }
        state.set(Self::SYM_NAME, parser.symbol_name()?);
        let ty = parser.colon_type()?;
        let tensor = tensor_like(ty).ok_or_else(|| {
            Diagnostic::error(
                state.location,
                format_args!("a global is a memref with a static shape, unlike {ty}"),
            )
        })?;
        state.set(Self::TY, ty);
        if parser.eat("=") {
            state.set(
                Self::INITIAL_VALUE,
                if parser.eat("uninitialized") {
                    Unit.to_attr()
                } else {
                    parser.attribute_of_type(tensor)?
                },
            );
        }
        parser.attributes(state)
    }

    fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
        if let Some(visibility) = self.sym_visibility(ir) {
            printer.text(" ").string(visibility.bytes());
        }
        printer
            .text(if self.constant(ir) { " constant " } else { " " })
            .symbol_name(self.sym_name(ir).0)
            .text(" : ")
            .ty(self.ty(ir));
        match self.initial_value(ir) {
            Some(value) if value.to::<Unit>().is_some() => printer.text(" = uninitialized"),
            Some(value) => printer.text(" = ").attribute_without_type(value),
            None => printer,
        }
        .attributes(
            *self,
            &[
                "sym_name",
                "sym_visibility",
                "type",
                "initial_value",
                "constant",
            ],
        );
    }
}

impl Verify for Global {
    fn verify(self, ir: &Ir) -> Result<()> {
        let ty = self.ty(ir);
        ensure!(
            ir,
            self,
            tensor_like(ty).is_some(),
            "needs a memref with a static shape, unlike {ty}"
        );
        if let Some(value) = self
            .initial_value(ir)
            .filter(|value| value.to::<Unit>().is_none())
        {
            let fits = |given: Type| given.shape() == ty.shape() && given.element() == ty.element();
            let is_elements =
                !matches!(value.kind(), AttrKind::String(..)) && value.ty().is_some_and(fits);
            ensure!(
                ir,
                self,
                is_elements,
                "needs its initial value to be the elements of a {ty}"
            );
        }
        verify_alignment(ir, *self, self.alignment(ir))
    }
}

/// Gives the buffer of a global.
#[op(
    name = "memref.get_global",
    traits(Pure),
    implements(VerifySymbolUses),
    format = "$global `:` type($memref) attr-dict"
)]
pub struct GetGlobal {
    #[named("name")]
    global: Property<SymbolRef>,
    memref: OpResult<RankedMemRef>,
}

impl VerifySymbolUses for GetGlobal {
    fn verify_symbol_uses(self, ir: &Ir, scope: SymbolScope<'_>) -> Result<()> {
        let name = self.global(ir).0;
        let used_as = self.memref(ir).ty(ir);
        let found = scope.require(ir, *self, name)?;
        let message = match found
            .cast::<Global>(scope.ir)
            .map(|global| global.ty(scope.ir))
        {
            Some(ty) if ty == used_as => return Ok(()),
            Some(ty) => format!("uses '@{name}' as {used_as}, but its type is {ty}"),
            None => format!("refers to '@{name}', which is not a 'memref.global'"),
        };
        Err(self
            .error(ir, message)
            .label(found.location(scope.ir), "defined here"))
    }
}

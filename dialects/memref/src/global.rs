//! Buffers that live as long as the program.

use hir_core::SymbolScope;
use hir_core::attr::{SymbolName, SymbolRef, Unit};
use hir_core::prelude::*;

use crate::verify::verify_alignment;

/// The properties that the syntax of a global shows, and that its attribute dictionary leaves out.
const SHOWN_PROPERTIES: &[&str] = &[
    "sym_name",
    "sym_visibility",
    "type",
    "initial_value",
    "constant",
];

/// Defines a buffer, or with no initial value declares one that is defined elsewhere.
#[op(name = "memref.global", traits(Symbol), implements(Syntax, Verify))]
pub struct Global {
    sym_name: Property<SymbolName>,
    sym_visibility: Option<Property<Name>>,
    #[named("type")]
    ty: Property<Type>,
    /// The initial elements, or a unit attribute for an uninitialized buffer.
    initial_value: Option<Property<Attr>>,
    /// Whether the buffer is read-only, so that a write to it is undefined.
    constant: Flag,
    alignment: Option<Property<i64>>,
}

/// Returns the type of the initial value of a global of type `ty`, or `None` if `ty` is not a
/// memref with a static shape.
fn initializer_type(ty: Type) -> Option<Type> {
    let shape = ty.as_memref()?.shape?;
    let is_static = ty.element_count().is_some();
    if !is_static {
        return None;
    }
    Some(Type::tensor(shape, ty.element()))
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
        let tensor = initializer_type(ty).ok_or_else(|| {
            Diagnostic::error(
                state.location,
                format_args!("a global is a memref with a static shape, unlike {ty}"),
            )
        })?;
        state.set(Self::TY, ty);
        if parser.eat("=") {
            let value = if parser.eat("uninitialized") {
                Unit.to_attr()
            } else {
                parser.attribute_of_type(tensor)?
            };
            state.set(Self::INITIAL_VALUE, value);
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
        if let Some(value) = self.initial_value(ir) {
            if value.to::<Unit>().is_some() {
                printer.text(" = uninitialized");
            } else {
                printer.text(" = ").attribute_without_type(value);
            }
        }
        printer.attributes(*self, SHOWN_PROPERTIES);
    }
}

impl Verify for Global {
    fn verify(self, ir: &Ir) -> Result<()> {
        let ty = self.ty(ir);
        ensure!(
            ir,
            self,
            initializer_type(ty).is_some(),
            "needs a memref with a static shape, unlike {ty}"
        );
        if let Some(value) = self.initial_value(ir)
            && value.to::<Unit>().is_none()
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
        let global = found.cast::<Global>(scope.ir);
        let message = match global.map(|global| global.ty(scope.ir)) {
            Some(ty) if ty == used_as => return Ok(()),
            Some(ty) => format!("uses '@{name}' as {used_as}, but its type is {ty}"),
            None => format!("refers to '@{name}', which is not a 'memref.global'"),
        };
        Err(self
            .error(ir, message)
            .label(found.location(scope.ir), "defined here"))
    }
}

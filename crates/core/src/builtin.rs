//! The `builtin` dialect, which every context has.

use crate::attr::SymbolName;
use crate::interfaces::Verify;
use crate::rewrite::{Fold, Folded};
use crate::traits::{
    AffineScope, GraphRegions, IsolatedFromAbove, NoTerminator, Pure, SingleBlock, Symbol,
    SymbolTable,
};
use crate::{Attr, Ir, Name, Registry, Result, ensure, op, register_ops};

pub(crate) fn register(registry: &mut Registry) {
    register_ops!(registry, ModuleOp, UnrealizedConversionCast);
}

/// Holds functions, globals and other modules.
#[op(
    name = "builtin.module",
    traits(
        IsolatedFromAbove,
        SymbolTable,
        Symbol,
        AffineScope,
        SingleBlock,
        NoTerminator,
        GraphRegions
    ),
    implements(Verify),
    default_dialect = "builtin",
    format = "($sym_name^)? attr-dict-with-keyword $body"
)]
pub struct ModuleOp {
    sym_name: Option<Property<SymbolName>>,
    sym_visibility: Option<Property<Name>>,
    #[arguments()]
    body: Region,
}

impl Verify for ModuleOp {
    fn verify(self, ir: &Ir) -> Result<()> {
        for (name, _) in self.attributes(ir) {
            let is_prefixed = name.bytes().contains(&b'.');
            ensure!(
                ir,
                self,
                is_prefixed,
                "takes only attributes whose names start with a dialect, unlike '{name}'"
            );
        }
        Ok(())
    }
}

/// Passes values off as values of other types, midway through a conversion.
#[op(
    name = "builtin.unrealized_conversion_cast",
    traits(Pure),
    implements(Verify, Fold),
    format = "($inputs^ `:` type($inputs))? `to` type($outputs) attr-dict"
)]
pub struct UnrealizedConversionCast {
    inputs: Variadic<Operand>,
    outputs: Variadic<OpResult>,
}

impl Verify for UnrealizedConversionCast {
    fn verify(self, ir: &Ir) -> Result<()> {
        ensure!(
            ir,
            self,
            !self.outputs(ir).is_empty(),
            "needs at least one result"
        );
        Ok(())
    }
}

impl Fold for UnrealizedConversionCast {
    fn fold(self, ir: &Ir, _: &[Option<Attr>]) -> Option<Folded> {
        let undone = self
            .inputs(ir)
            .get(0)
            .and_then(|input| input.defined_by::<Self>(ir));
        let undone = undone
            .filter(|first| first.outputs(ir).eq(self.inputs(ir)))
            .map(|first| first.inputs(ir));
        let mut sources = std::iter::once(self.inputs(ir)).chain(undone);
        sources
            .find(|source| source.types(ir).eq(self.outputs(ir).types(ir)))
            .map(Folded::from_iter)
    }
}

/// Stands for every op whose dialect is not registered.
#[op(name = "builtin.unregistered", traits(GraphRegions))]
pub struct Unregistered {
    /// Its real name. No attribute in text can have this key, or the next, so neither is ever mistaken for one.
    #[named("\0name")]
    op_name: Property<Name>,
    /// What was written in `<...>`.
    #[named("\0properties")]
    op_properties: Option<Property<Attr>>,
    inputs: Variadic<Operand>,
    outputs: Variadic<OpResult>,
    bodies: Variadic<Region>,
    targets: Variadic<Successor>,
}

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
        let inputs = self.inputs(ir);
        let output_types = self.outputs(ir).types(ir);
        if inputs.types(ir).eq(output_types.clone()) {
            return Some(Folded::from_iter(inputs));
        }

        // A cast that undoes an earlier cast folds to the inputs of the earlier one.
        let earlier = inputs.get(0)?.defined_by::<Self>(ir)?;
        let sources = earlier.inputs(ir);
        if earlier.outputs(ir).eq(inputs) && sources.types(ir).eq(output_types) {
            return Some(Folded::from_iter(sources));
        }
        None
    }
}

/// Stands for every op whose dialect is not registered.
#[op(name = "builtin.unregistered", traits(crate::traits::Opaque))]
pub struct Unregistered {
    /// The op's real name. No attribute in text can have this key or the next, so neither property
    /// is ever mistaken for an attribute.
    #[named("\0name")]
    op_name: Property<Name>,
    /// The properties that were written in `<...>`.
    #[named("\0properties")]
    op_properties: Option<Property<Attr>>,
    inputs: Variadic<Operand>,
    outputs: Variadic<OpResult>,
    bodies: Variadic<Region>,
    targets: Variadic<Successor>,
}

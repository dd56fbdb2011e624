//! Ops that give the value of a map.

use hir_core::affine::AffineMap;
use hir_core::prelude::*;

use crate::Role;
use crate::operands::{parse_applied, print_applied};
use crate::validity::{Rules, verify_operand_count};

/// Defines ops that apply a map. Each entry has the op, its name, and the operation that combines
/// the results of the map.
macro_rules! applications {
    ($($(#[$docs:meta])* $name:ident $text:literal $combine:expr;)*) => {$(
        $(#[$docs])*
        #[op(
            name = $text,
            traits(NoMemoryEffect),
            implements(Syntax, Verify, ExpressionOpInterface)
        )]
        pub struct $name {
            map: Property<AffineMap<'static>>,
            inputs: Variadic<Operand<Index>>,
            output: OpResult<Index>,
        }

        impl Syntax for $name {
            fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
                let (map, inputs) = parse_applied(parser)?;
                state.set(Self::MAP, map);
                state.add_operands(inputs);
                state.result_types.push(Type::INDEX);
                parser.attributes(state)
            }

            fn print(self, ir: &Ir, printer: &mut Printer<'_>) {
                let map = self.map(ir);
                print_applied(printer.text(" "), map.to_attr(), map.dimensions, self.inputs(ir));
                printer.attributes(*self, &["map"]);
            }
        }

        impl Verify for $name {
            fn verify(self, ir: &Ir) -> Result<()> {
                verify_operand_count(ir, *self, self.inputs(ir).len(), self.map(ir).inputs())?;
                ensure!(ir, self, !self.map(ir).results.is_empty(), "needs a map with a result");
                verify_if_apply(Rules::Lenient, ir, *self)
            }

            fn verify_strictly(self, ir: &Ir) -> Result<()> {
                verify_if_apply(Rules::Strict, ir, *self)
            }
        }

        impl ExpressionOpInterface for $name {
            fn expression(self, ir: &Ir) -> Expression {
                Expression::Affine(self.map(ir), $combine)
            }
        }
    )*};
}

applications! {
    /// Gives the only result of a map.
    Apply "affine.apply" IntOp::Min(Sign::Signed);
    /// Gives the least result of a map.
    Min "affine.min" IntOp::Min(Sign::Signed);
    /// Gives the greatest result of a map.
    Max "affine.max" IntOp::Max(Sign::Signed);
}

/// Checks the rules that hold for `affine.apply` only.
fn verify_if_apply(rules: Rules, ir: &Ir, op: Op) -> Result<()> {
    let Some(apply) = op.cast::<Apply>(ir) else {
        return Ok(());
    };
    ensure!(
        ir,
        apply,
        apply.map(ir).results.len() == 1,
        "needs a map with just one result"
    );
    for symbol in apply.inputs(ir).slice(apply.map(ir).dimensions as usize..) {
        if Role::Symbol.admits_by(rules, ir, symbol, *apply) == Some(false)
            && Role::Dimension.admits_by(Rules::Strict, ir, symbol, *apply) == Some(true)
        {
            return Err(apply
                .error(ir, "cannot use a dimension as a symbol")
                .label(symbol.location(ir), "defined here"));
        }
    }
    Ok(())
}

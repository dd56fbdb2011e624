//! Restores dominance after lifting, by passing values out of the regions that now hide them.
//!
//! A definition that dominated a use has run on every path to that use. So the value can be made a
//! result of each op that now lies between the two, and the other arms can yield poison for it.

use hashbrown::HashMap;
use hir_core::Use;
use hir_core::prelude::*;

use super::poison;
use crate::While;

/// The values through which a hidden value can be seen outside its own region.
#[derive(Clone, Copy)]
struct Exported {
    /// The new result of the op that holds the region.
    result: Value,
    /// The new argument of the `after` region, if that op is a loop.
    after_argument: Option<Value>,
}

/// Makes every operand in `region` refer to a value that is in scope.
pub(super) fn export_hidden_values(ir: &mut Ir, region: Region) {
    let hidden_uses: Vec<_> = region
        .walk(ir)
        .flat_map(|op| (0..op.operands(ir).len()).map(move |position| Use { op, position }))
        .filter(|operand| hiding_region(ir, operand.get(ir), operand.op).is_some())
        .collect();
    let mut exports = HashMap::new();
    for operand in hidden_uses {
        let mut value = operand.get(ir);
        while let Some(home) = hiding_region(ir, value, operand.op)
            && let Some(holder) = home.parent(ir)
        {
            let exported = *exports
                .entry(value)
                .or_insert_with(|| export(ir, holder, home, value));
            value = match exported.after_argument {
                Some(argument) if holder.contains(ir, operand.op) => argument,
                _ => exported.result,
            };
        }
        operand.set(ir, value);
    }
}

/// Returns the region that defines `value`, if `user` is outside that region.
fn hiding_region(ir: &Ir, value: Value, user: Op) -> Option<Region> {
    value
        .region(ir)
        .filter(|&home| user.ancestor_in(ir, home).is_none())
}

/// Makes `value`, which is defined in `home`, a result of `holder`. For a loop, the value also
/// becomes an argument of `after`.
fn export(ir: &mut Ir, holder: Op, home: Region, value: Value) -> Exported {
    let ty = value.ty(ir);
    let location = value.location(ir);
    let mut after_argument = None;
    for region in holder.regions(ir).to_vec() {
        let terminator = region.terminator(ir);
        if holder.is::<While>(ir) && region != home {
            after_argument = Some(region.block(ir).add_argument(ir, ty, location));
            continue;
        }
        let yielded = if region == home {
            value
        } else {
            poison(&mut Builder::before(ir, terminator), ty)
        };
        let end = terminator.operands(ir).len();
        terminator.splice_operands(ir, end..end, &[yielded]);
    }
    let result = holder.insert_results(ir, holder.results(ir).len(), &[ty])[0];
    Exported {
        result,
        after_argument,
    }
}

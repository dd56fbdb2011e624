//! Lets passes build conditionals and loops on the builtin types.

use hir_core::builders::{ConditionalOps, CountedLoopOps, WhileLoopOps};
use hir_core::prelude::*;

use crate::{Condition, For, If, While, Yield};

pub(crate) fn register(registry: &mut Registry) {
    let close = |builder: &mut Builder<'_>, values: &[Value]| _ = Yield::build(builder, values);
    let conditional = ConditionalOps {
        schema: If::SCHEMA,
        open: |builder, condition, types| *If::build(builder, condition, types),
        close,
    };
    let counted = CountedLoopOps {
        schema: For::SCHEMA,
        open: |builder, start, bound, step, inits| *For::build(builder, start, bound, step, inits),
        close,
    };
    let while_loop = WhileLoopOps {
        schema: While::SCHEMA,
        open: |builder, inits, types| *While::build(builder, inits, types),
        test: |builder, condition, values| _ = Condition::build(builder, condition, values),
        close,
    };
    registry.provide_for("scf", |ty| ty == Type::I1, conditional);
    registry.provide_for("scf", SignlessInteger::allows, counted);
    registry.provide_for("scf", |ty| ty == Type::I1, while_loop);
}

//! `--scf-for-to-while`.

use hir_core::Arithmetic;
use hir_core::prelude::*;
use hir_pass::{Pass, PassContext};

use super::require_arithmetic;
use crate::{For, While};

hir_pass::define! {
    /// Replaces each `scf.for` with an `scf.while`.
    pub struct ScfForToWhile = "scf-for-to-while" {}
}

impl Pass for ScfForToWhile {
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let loops: Vec<For> = ir.root().walk(ir).filter_map(|op| op.cast(ir)).collect();
        for looping in loops {
            require_arithmetic(ir, *looping)?;
            let reason = if looping.enclosing_symbol(ir).is_some() {
                "it is part of an op whose result is an affine symbol"
            } else if looping.early_exit(ir).is_some() {
                "an op in it says nothing about itself, and so may leave it early"
            } else {
                to_while(ir, looping);
                continue;
            };
            context.declined(|| looping.remark(ir, format_args!("not converted: {reason}")));
        }
        Ok(())
    }
}

/// Replaces `looping` with an `scf.while`, whose first loop-carried value is the counter.
pub(super) fn to_while(ir: &mut Ir, looping: For) -> While {
    let bound = looping.bound(ir);
    let step = looping.step(ir);
    let runs_while = looping.runs_while(ir);
    let inits: Vec<_> = [looping.start(ir)]
        .into_iter()
        .chain(looping.inits(ir))
        .collect();
    let types: Vec<_> = inits.iter().map(|init| init.ty(ir)).collect();
    let body = looping.body(ir).block(ir);
    let end = looping.body(ir).terminator(ir);

    let test = |builder: &mut Builder<'_>, state: &[Value]| {
        let mut build = Arithmetic::new(builder);
        let goes_on = build.compare(runs_while, state[0], bound);
        (build.value(goes_on), state.to_vec())
    };
    let iterate = |builder: &mut Builder<'_>, state: &[Value]| {
        let position = builder.position();
        let mut build = Arithmetic::new(builder);
        let next = build.binary(IntOp::Add, state[0], step);
        let next = build.value(next);
        body.inline_at(&mut build, position, state);
        let passed = [next].into_iter().chain(end.operands(&build)).collect();
        end.erase(&mut build);
        passed
    };

    let builder = &mut Builder::before(ir, *looping);
    let converted = While::build_with(builder, &inits, &types, test, iterate);
    converted.inherit_attributes(ir, *looping);
    looping.replace_with(ir, &converted.finals(ir).slice(1..).to_vec());
    converted
}

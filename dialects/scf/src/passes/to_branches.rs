//! `--convert-scf-to-cf`.
//!
//! Ops are taken last first, so that splitting a block at one of them moves only what lies before the next.

use hir_cf::{Br, CondBr, Switch};
use hir_core::Arithmetic;
use hir_core::attr::I32Array;
use hir_core::interfaces::Dimension;
use hir_core::prelude::*;
use hir_edit::{CounterArithmetic, CounterRange};
use hir_pass::{Pass, PassContext};

use super::require_arithmetic;
use super::while_and_for::to_while;
use crate::{
    Condition, ExecuteRegion, For, Forall, If, IndexSwitch, Parallel, Reduce, While, Yield,
};

hir_pass::define! {
    /// Replaces the ops of `scf` with blocks and branches.
    pub struct ConvertScfToCf = "convert-scf-to-cf" {}
}

fn is_structured(ir: &Ir, op: Op) -> bool {
    [
        For::SCHEMA,
        While::SCHEMA,
        If::SCHEMA,
        IndexSwitch::SCHEMA,
        ExecuteRegion::SCHEMA,
        Parallel::SCHEMA,
        Forall::SCHEMA,
    ]
    .contains(&op.schema(ir))
}

fn check(ir: &Ir, op: Op) -> Result<()> {
    require_arithmetic(ir, op)?;
    ensure!(
        ir,
        op,
        !op.is::<Forall>(ir) || op.results(ir).is_empty(),
        "cannot become branches while it shares tensors"
    );
    let is_closed = |parent: &Op| {
        !is_structured(ir, *parent)
            && !parent.is::<Reduce>(ir)
            && (parent.has::<SingleBlock>(ir) || !parent.is_registered(ir))
    };
    let Some(parent) = op.parent(ir).filter(is_closed) else {
        return Ok(());
    };
    let error = op.error(
        ir,
        format_args!(
            "cannot become branches inside '{}', which may hold only one block",
            parent.name(ir)
        ),
    );
    Err(error.label(parent.location(ir), "lower this first"))
}

impl Pass for ConvertScfToCf {
    fn run(&self, ir: &mut Ir, _: &mut PassContext<'_>) -> Result<()> {
        let structured = |ir: &Ir| {
            ir.root()
                .walk_postorder(ir)
                .filter(|&op| is_structured(ir, op))
                .collect::<Vec<_>>()
        };
        structured(ir)
            .into_iter()
            .try_for_each(|op| check(ir, op))?;
        for looping in structured(ir)
            .into_iter()
            .filter(|op| op.is::<Parallel>(ir) || op.is::<Forall>(ir))
            .filter_map(|op| op.interface(ir))
            .collect::<Vec<_>>()
        {
            to_nest(ir, looping);
        }
        for looping in structured(ir)
            .into_iter()
            .filter_map(|op| op.cast::<For>(ir))
            .collect::<Vec<_>>()
        {
            to_while(ir, looping);
        }
        structured(ir)
            .into_iter()
            .rev()
            .for_each(|op| to_blocks(ir, op));
        Ok(())
    }
}

/// Replaces a parallel loop with a sequential one for each counter.
fn to_nest(ir: &mut Ir, looping: Loop) {
    let body = looping.header_region(ir);
    let dimensions = looping.dimensions(ir);
    let mut state = looping.init_values(ir).to_vec();
    let end = body.terminator(ir);
    let mut position = Position::Before(*looping);
    let mut nest = Vec::new();
    // Every range is computed before the outermost loop is built.
    let range_of = |counter: Dimension| {
        let mut build = Arithmetic::before(ir, *looping);
        let CounterRange { start, bound } = build.range(&counter);
        [start, bound, counter.step].map(|term| build.value(term))
    };
    for [start, bound, step] in dimensions.into_iter().map(range_of).collect::<Vec<_>>() {
        let inner = For::build(
            &mut Builder::before(ir, *looping).at(position),
            start,
            bound,
            step,
            &state,
        );
        (position, state) = (
            Position::End(inner.body(ir).block(ir)),
            inner.state(ir).to_vec(),
        );
        nest.push(inner);
    }
    if let Some(innermost) = nest.last() {
        innermost.inherit_attributes(ir, *looping);
    }
    body.block(ir).inline_at(
        ir,
        position,
        &nest
            .iter()
            .map(|inner| inner.counter(ir))
            .collect::<Vec<_>>(),
    );
    for (at, total) in state.iter_mut().enumerate() {
        let reduction = end.region(ir, at);
        let given = end.operand(ir, at);
        let last = reduction.terminator(ir);
        reduction
            .block(ir)
            .inline_at(ir, position, &[*total, given]);
        *total = last.operand(ir, 0);
        last.erase(ir);
    }
    end.erase(ir);
    for inner in nest.into_iter().rev() {
        let block = inner.body(ir).block(ir);
        Yield::build(&mut Builder::at_end(ir, block), &std::mem::take(&mut state));
        state = inner.finals(ir).to_vec();
    }
    looping.replace_with(ir, &state);
}

fn to_blocks(ir: &mut Ir, op: Op) {
    let (Some(before), Some(region)) = (op.block(ir), op.parent_region(ir)) else {
        return;
    };
    let after = before.split_before(ir, op);
    let operands = op.operands(ir).to_vec();
    let location = op.location(ir);
    let results = after.insert_arguments(
        ir,
        0,
        &op.results(ir).types(ir).collect::<Vec<_>>(),
        location,
    );
    let entries: Vec<_> = op
        .regions(ir)
        .map(|region| region.entry(ir).unwrap_or(after))
        .collect();
    let next = if op.is::<While>(ir) {
        entries[0]
    } else {
        after
    };
    for terminator in op
        .regions(ir)
        .flat_map(|region| region.blocks(ir))
        .filter_map(|block| block.last_op(ir))
        .collect::<Vec<_>>()
    {
        let values = terminator.operands(ir).to_vec();
        let builder = &mut Builder::before(ir, terminator);
        match () {
            () if terminator.is::<Condition>(builder) => {
                _ = CondBr::build(
                    builder,
                    values[0],
                    entries[1],
                    &values[1..],
                    after,
                    &values[1..],
                )
            }
            () if terminator.is::<Yield>(builder) => {
                let jump = Br::build(builder, next, &values);
                // LLVM looks for a loop's annotation on the branch that closes it.
                if op.is::<While>(builder) {
                    jump.inherit_attributes(builder, op);
                }
            }
            () => continue,
        }
        terminator.erase(ir);
    }
    for inner in op.regions(ir).to_vec() {
        inner.move_blocks(ir, region, Some(after));
    }
    let builder = &mut Builder::new(ir, Position::End(before), location);
    if op.is::<If>(builder) {
        CondBr::build(builder, operands[0], entries[0], &[], entries[1], &[]);
    } else if let Some(cases) = op
        .cast::<IndexSwitch>(builder)
        .map(|switch| switch.cases(builder).0)
    {
        let mut build = Arithmetic::new(builder);
        let flag = build.cast(operands[0], Type::I64, Sign::Signed);
        let flag = build.value(flag);
        let sizes = I32Array(&vec![0; cases.len()])
            .to_attr()
            .to()
            .expect("it was just made");
        let switch = Switch::build(builder, flag, entries[0], &[], &entries[1..], &[], sizes);
        switch.set_case_values(
            builder,
            Switch::case_attribute(
                Type::I64,
                &cases
                    .iter()
                    .map(|&case| Int::new(64, case))
                    .collect::<Vec<_>>(),
            ),
        );
    } else {
        Br::build(builder, entries[0], &operands);
    }
    if !op.is::<While>(ir)
        && let Some(branch) = before.last_op(ir)
    {
        branch.inherit_attributes(ir, op);
    }
    op.replace_with(ir, &results);
}

//! `--convert-scf-to-cf`.
//!
//! A parallel loop becomes a nest of `scf.for`, an `scf.for` becomes an `scf.while`, and the other
//! ops become blocks. The last op goes first, so that splitting a block at one op moves only the
//! ops that lie before the next.

use std::sync::LazyLock;

use hir_cf::{Br, CondBr, Switch};
use hir_conversion::{Conversion, Operands, Order, Replacement, Rewriter, Rewritten};
use hir_core::Arithmetic;
use hir_core::attr::I32Array;
use hir_core::prelude::*;
use hir_edit::{CounterArithmetic, CounterRange};
use hir_pass::{Pass, PassContext};

use super::for_to_while::to_while;
use super::require_arithmetic;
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

/// Checks that `op` can become branches where it stands.
fn check(ir: &Ir, op: Op) -> Result<()> {
    require_arithmetic(ir, op)?;
    ensure!(
        ir,
        op,
        !op.is::<Forall>(ir) || op.results(ir).is_empty(),
        "cannot become branches while it shares tensors"
    );
    let needs_single_block = |parent: &Op| {
        !is_structured(ir, *parent)
            && !parent.is::<Reduce>(ir)
            && (parent.has::<SingleBlock>(ir) || !parent.is_registered(ir))
    };
    let Some(parent) = op.parent(ir).filter(needs_single_block) else {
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
        // Whether an op may become branches depends on its parent, so that is settled while the
        // parents are still there.
        for op in ir.root().walk_postorder(ir) {
            if is_structured(ir, op) {
                check(ir, op)?;
            }
        }
        CONVERSION.apply_to_arena(ir)
    }
}

static CONVERSION: LazyLock<Conversion> = LazyLock::new(|| {
    let mut conversion = Conversion::new();
    conversion.order = Order::Backward;
    conversion
        .target
        .allow_dialect_if("scf", |ir, op| !is_structured(ir, op))
        .allow_others();
    conversion
        .patterns
        .add("parallel to nest", lower_parallel::<Parallel>)
        .add("forall to nest", lower_parallel::<Forall>)
        .add("for to while", lower_for)
        .add("while to blocks", lower_to_blocks::<While>)
        .add("if to blocks", lower_to_blocks::<If>)
        .add("switch to blocks", lower_to_blocks::<IndexSwitch>)
        .add("region to blocks", lower_to_blocks::<ExecuteRegion>);
    conversion
});

fn lower_parallel<T: OpKind>(rewriter: &mut Rewriter<'_>, op: T, _: &Operands) -> Rewritten {
    let looping = op.interface(rewriter).ok_or("it is not a loop")?;
    Ok(Replacement::Flat(to_nest(rewriter, looping)))
}

fn lower_for(rewriter: &mut Rewriter<'_>, looping: For, _: &Operands) -> Rewritten {
    to_while(rewriter, looping);
    Ok(Replacement::Done)
}

fn lower_to_blocks<T: OpKind>(rewriter: &mut Rewriter<'_>, op: T, _: &Operands) -> Rewritten {
    let region = op.parent_region(rewriter).ok_or("it is in no region")?;
    Ok(Replacement::Flat(to_blocks(rewriter, *op, region)))
}

/// Moves the body of a parallel loop into a nest of sequential loops, one for each counter, and
/// returns the results of the nest.
pub(super) fn to_nest(ir: &mut Ir, looping: Loop) -> Vec<Value> {
    let body = looping.header_region(ir);
    let terminator = body.terminator(ir);
    let mut state = looping.init_values(ir).to_vec();

    // Every range is computed before the outermost loop is built.
    let mut ranges = Vec::new();
    for counter in looping.dimensions(ir) {
        let mut build = Arithmetic::before(ir, *looping);
        let CounterRange { start, bound } = build.range(&counter);
        ranges.push([
            build.value(start),
            build.value(bound),
            build.value(counter.step),
        ]);
    }

    let mut position = Position::Before(*looping);
    let mut nest = Vec::new();
    for [start, bound, step] in ranges {
        let mut builder = Builder::before(ir, *looping);
        let inner = For::build(&mut builder.at(position), start, bound, step, &state);
        position = Position::End(inner.body(ir).block(ir));
        state = inner.state(ir).to_vec();
        nest.push(inner);
    }
    if let Some(innermost) = nest.last() {
        innermost.inherit_attributes(ir, *looping);
    }

    let counters: Vec<_> = nest.iter().map(|inner| inner.counter(ir)).collect();
    body.block(ir).inline_at(ir, position, &counters);
    inline_reductions(ir, terminator, position, &mut state);
    terminator.erase(ir);

    for inner in nest.into_iter().rev() {
        let block = inner.body(ir).block(ir);
        Yield::build(&mut Builder::at_end(ir, block), &state);
        state = inner.finals(ir).to_vec();
    }
    state
}

/// Inlines each region of `reduce` at `position`, to combine one operand into one of `totals`.
fn inline_reductions(ir: &mut Ir, reduce: Op, position: Position, totals: &mut [Value]) {
    for (index, total) in totals.iter_mut().enumerate() {
        let reduction = reduce.region(ir, index);
        let operand = reduce.operand(ir, index);
        let terminator = reduction.terminator(ir);
        reduction
            .block(ir)
            .inline_at(ir, position, &[*total, operand]);
        *total = terminator.operand(ir, 0);
        terminator.erase(ir);
    }
}

/// Moves the blocks of a conditional, an `scf.while` or an `scf.execute_region` into `region`, which
/// holds the op, and joins them with branches. Returns the values that stand for the op's results.
fn to_blocks(ir: &mut Ir, op: Op, region: Region) -> Vec<Value> {
    let before = Position::Before(op).block(ir);
    let after = before.split_before(ir, op);
    let location = op.location(ir);
    let types: Vec<_> = op.results(ir).types(ir).collect();
    let results = after.insert_arguments(ir, 0, &types, location);

    // Entering an empty region is the same as leaving the op.
    let entries: Vec<_> = op
        .regions(ir)
        .map(|region| region.entry(ir).unwrap_or(after))
        .collect();
    replace_terminators(ir, op, &entries, after);
    for inner in op.regions(ir).to_vec() {
        inner.move_blocks(ir, region, Some(after));
    }

    let builder = &mut Builder::new(ir, Position::End(before), location);
    let branch = build_entry_branch(builder, op, &entries);
    if !op.is::<While>(ir) {
        branch.inherit_attributes(ir, op);
    }
    results
}

/// Replaces the terminators that leave the regions of `op` with branches. `entries` has the first
/// block of each region, and `after` is the block that follows `op`.
fn replace_terminators(ir: &mut Ir, op: Op, entries: &[Block], after: Block) {
    let is_loop = op.is::<While>(ir);
    let yield_target = if is_loop { entries[0] } else { after };
    let terminators: Vec<_> = op
        .regions(ir)
        .flat_map(|region| region.blocks(ir))
        .filter_map(|block| block.last_op(ir))
        .collect();
    for terminator in terminators {
        let values = terminator.operands(ir).to_vec();
        let builder = &mut Builder::before(ir, terminator);
        if terminator.is::<Condition>(builder) {
            let forwarded = &values[1..];
            CondBr::build(builder, values[0], entries[1], forwarded, after, forwarded);
        } else if terminator.is::<Yield>(builder) {
            let jump = Br::build(builder, yield_target, &values);
            // LLVM looks for a loop's annotation on the back edge.
            if is_loop {
                jump.inherit_attributes(builder, op);
            }
        } else {
            continue;
        }
        terminator.erase(ir);
    }
}

/// Builds the branch that enters `op`, whose regions start with the blocks in `entries`.
fn build_entry_branch(builder: &mut Builder<'_>, op: Op, entries: &[Block]) -> Op {
    let operands = op.operands(builder).to_vec();
    if op.is::<If>(builder) {
        *CondBr::build(builder, operands[0], entries[0], &[], entries[1], &[])
    } else if let Some(switch) = op.cast::<IndexSwitch>(builder) {
        let cases = switch.cases(builder).0;
        *build_switch(builder, operands[0], cases, entries[0], &entries[1..])
    } else {
        *Br::build(builder, entries[0], &operands)
    }
}

/// Builds a `cf.switch` on the index `selector`, which passes no values to its successors.
fn build_switch(
    builder: &mut Builder<'_>,
    selector: Value,
    cases: &[i64],
    default: Block,
    targets: &[Block],
) -> Switch {
    let mut build = Arithmetic::new(builder);
    let flag = build.cast(selector, Type::I64, Sign::Signed);
    let flag = build.value(flag);
    let sizes = I32Array(&vec![0; cases.len()])
        .to_attr()
        .to()
        .expect("it was just made");
    let switch = Switch::build(builder, flag, default, &[], targets, &[], sizes);
    let cases: Vec<_> = cases.iter().map(|&case| Int::new(64, case)).collect();
    switch.set_case_values(builder, Switch::case_attribute(Type::I64, &cases));
    switch
}

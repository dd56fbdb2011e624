//! Gives each loop one entry, which makes a region reducible. No op is copied.
//!
//! A loop that is entered at several blocks gets a new header. Every branch to one of those blocks
//! goes to the header instead, with the number of its target, and the header switches on that
//! number. Each definition still dominates its uses, since every old entry could already be reached
//! without passing any other block of the loop.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use hir_analysis::{components, postorder};
use hir_cf::Switch;
use hir_core::attr::I32Array;
use hir_core::prelude::*;
use hir_core::{Arithmetic, AttrValue, Use};

use super::poison;

/// Makes `region` reducible. Its branches must all implement [`Branch`].
pub(super) fn merge_entries(ir: &mut Ir, region: Region) {
    let blocks = postorder([region.block(ir)].into_iter(), |block| {
        Some(block.successors(ir))
    });
    let mut reachable: HashSet<_> = blocks.iter().copied().collect();
    let mut pending = vec![blocks];
    while let Some(blocks) = pending.pop() {
        for mut cycle in cycles_among(ir, &blocks) {
            let inside: HashSet<_> = cycle.iter().copied().collect();
            let is_outside = |from: Block| reachable.contains(&from) && !inside.contains(&from);
            let is_entry = |block: &Block| block.predecessors(ir).any(is_outside);
            let entries: Vec<_> = cycle.iter().copied().filter(is_entry).collect();
            if let [header] = entries[..] {
                cycle.retain(|&block| block != header);
            } else {
                reachable.insert(add_header(ir, region, &entries));
            }
            // Without its header, a loop falls apart into the loops inside it.
            pending.push(cycle);
        }
    }
}

/// Returns the strongly connected components of `blocks` that have several blocks.
fn cycles_among(ir: &Ir, blocks: &[Block]) -> Vec<Vec<Block>> {
    let successors = |block: Block| block.successors(ir);
    let mut cycles = components(blocks, successors, |block| block.predecessors(ir));
    cycles.retain(|component| component.len() > 1);
    cycles
}

/// The arguments of a new header. Entries share them, so their number does not grow with the entries.
struct Slots {
    /// The type of each argument. The first is the number of the entry.
    types: Vec<Type>,
    /// For each entry, the position of the slot for each of its arguments.
    of_entries: Vec<Vec<usize>>,
}

impl Slots {
    fn new(ir: &Ir, entries: &[Block]) -> Self {
        let mut types = vec![Type::I32];
        let mut positions = HashMap::new();
        let mut of_entries = Vec::new();
        for entry in entries {
            let mut counts = HashMap::<Type, usize>::new();
            let mut own = Vec::new();
            for ty in entry.arguments(ir).types(ir) {
                let count = counts.entry(ty).or_default();
                *count += 1;
                own.push(*positions.entry((ty, *count)).or_insert_with(|| {
                    types.push(ty);
                    types.len() - 1
                }));
            }
            of_entries.push(own);
        }
        Self { types, of_entries }
    }
}

/// Sends every branch to one of `entries` through a new block, and returns that block.
fn add_header(ir: &mut Ir, region: Region, entries: &[Block]) -> Block {
    let slots = Slots::new(ir, entries);
    let start = region.block(ir).last_op(ir).expect("the region verifies");
    let header = region.add_block(ir);
    let arguments = header.insert_arguments(ir, 0, &slots.types, start.location(ir));
    let builder = &mut Builder::before(ir, start);
    let unused: Vec<_> = slots.types[1..]
        .iter()
        .map(|&ty| poison(builder, ty))
        .collect();

    let mut redirected = BTreeMap::<Op, Vec<(usize, Vec<Value>)>>::new();
    for (number, (&entry, own)) in entries.iter().zip(&slots.of_entries).enumerate() {
        let label = Arithmetic::before(ir, start).value(Term::integer(Type::I32, number as i64));
        for Use { op, position } in entry.branches(ir) {
            // A block that cannot be reached may end with any op.
            let Some(branch) = op.interface::<Branch>(ir) else {
                continue;
            };
            let mut values = [&[label][..], &unused].concat();
            for (&slot, value) in own.iter().zip(branch.passed(ir, position)) {
                values[slot] = value;
            }
            redirected.entry(op).or_default().push((position, values));
        }
    }
    for (op, lists) in redirected {
        redirect(ir, op, header, &lists);
    }

    let passed = |own: &Vec<usize>| own.iter().map(|&slot| arguments[slot]).collect::<Vec<_>>();
    let lists: Vec<_> = slots.of_entries.iter().map(passed).collect();
    let sizes: Vec<_> = lists[1..].iter().map(|list| list.len() as i64).collect();
    let sizes = I32Array(&sizes)
        .to_attr()
        .to()
        .expect("it was just made from an array");
    let cases: Vec<_> = (1..entries.len())
        .map(|number| Int::new(32, number as i64))
        .collect();
    let mut builder = Builder::before(ir, start);
    let builder = &mut builder.at(Position::End(header));
    let switch = Switch::build(
        builder,
        arguments[0],
        entries[0],
        &lists[0],
        &entries[1..],
        &lists[1..].concat(),
        sizes,
    );
    switch.set_case_values(ir, Switch::case_attribute(Type::I32, &cases));
    header
}

/// Sends the successors of `op` that `lists` has values for to `header`. A switch is edited once,
/// however many they are.
fn redirect(ir: &mut Ir, op: Op, header: Block, lists: &[(usize, Vec<Value>)]) {
    for &(position, _) in lists {
        op.set_successor(ir, position, header);
    }
    if let Some(branch) = op.interface::<Branch>(ir) {
        branch.set_each_successor_operands(ir, lists);
    }
}

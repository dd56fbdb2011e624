//! `--lift-cf-to-scf`.
//!
//! The pass carries the set of *ways*: the places that control may be headed for, each with a flag
//! and its arguments. A block is written out as soon as all the forward branches to it are in that
//! set: behind an `scf.if` on its flag if control may be headed elsewhere, and inside an
//! `scf.while` if the block is a loop header. At the end, a value that is used outside the region
//! it landed in is passed out through results.

mod export;
mod graph;
mod way;

use export::export_hidden_values;
use graph::Graph;
use hir_core::Arithmetic;
use hir_core::limits::recurse;
use hir_core::prelude::*;
use hir_pass::{Pass, PassContext};
use way::{Way, pack, union, unpack, ways_from};

use crate::{Condition, If, While, Yield};

hir_pass::define! {
    /// Replaces branches with `scf.while` and `scf.if`, so that the loop passes can see their
    /// loops.
    pub struct LiftCfToScf = "lift-cf-to-scf" {}
}

impl Pass for LiftCfToScf {
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        for (holder, region) in regions_with_branches(ir) {
            super::require_arithmetic(ir, holder)?;
            match Graph::new(ir, holder, region) {
                Ok(graph) => {
                    context.did("regions lifted", || {
                        holder.remark(ir, "lifted these branches")
                    });
                    lift(ir, region, &graph);
                }
                Err(reason) => context.declined(|| {
                    holder.remark(ir, format_args!("these branches are not lifted: {reason}"))
                }),
            }
        }
        Ok(())
    }
}

/// Returns each region that has several blocks with the op that holds it, inner regions first.
fn regions_with_branches(ir: &Ir) -> Vec<(Op, Region)> {
    let mut found = Vec::new();
    for op in ir.root().walk_postorder(ir) {
        for region in op.regions(ir) {
            if region.blocks(ir).nth(1).is_some() {
                found.push((op, region));
            }
        }
    }
    found
}

/// Replaces the blocks of `region` with one block of structured ops.
fn lift(ir: &mut Ir, region: Region, graph: &Graph) {
    let old_blocks: Vec<_> = region.blocks(ir).collect();
    let entry = region.block(ir);
    let body = region.add_block(ir);
    let mut arguments = Vec::new();
    for argument in entry.arguments(ir).to_vec() {
        let ty = argument.ty(ir);
        let location = argument.location(ir);
        let copy = body.add_argument(ir, ty, location);
        copy.inherit_name(ir, argument);
        arguments.push(copy);
    }
    let start = Way {
        target: Some(entry),
        flag: Term::boolean(true),
        values: arguments,
        edges: 0,
    };

    let builder = &mut Builder::at_end(ir, body);
    let mut exit = OpState::like(builder, graph.exit);
    let returned = match graph.follow(builder, vec![start], None).pop() {
        Some(way) => way.values,
        // No exit is reachable, so the returned values do not matter.
        None => {
            let types: Vec<_> = graph.exit.operands(builder).types(builder).collect();
            types.into_iter().map(|ty| poison(builder, ty)).collect()
        }
    };
    exit.add_operands(returned);
    builder.create(&exit);

    ir.erase_blocks(&old_blocks);
    export_hidden_values(ir, region);
}

fn poison(builder: &mut Builder<'_>, ty: Type) -> Value {
    hir_ub::Poison::build(builder, ty).output(builder)
}

/// Moves the ops of `block` to the builder's position, with `arguments` in place of the block's
/// own. Returns the ways on from the block.
fn write_block(builder: &mut Builder<'_>, block: Block, arguments: &[Value]) -> Vec<Way> {
    for (argument, &value) in block.arguments(builder).to_vec().into_iter().zip(arguments) {
        value.inherit_name(builder, argument);
        argument.replace_uses(builder, value);
    }
    let position = builder.position();
    let mut ops: Vec<_> = block.ops(builder).collect();
    let terminator = ops.pop().expect("the region verifies");
    for op in ops {
        op.move_to(builder, position);
    }
    ways_from(&mut Arithmetic::new(builder), terminator)
}

impl Graph {
    /// Writes out every block that is ready in the loop whose header is `current`, and returns the
    /// ways that are left.
    fn follow(
        &self,
        builder: &mut Builder<'_>,
        mut ways: Vec<Way>,
        current: Option<Block>,
    ) -> Vec<Way> {
        while let Some((position, block)) = self.first_ready(&ways, current) {
            let way = ways.remove(position);
            ways = if ways.is_empty() {
                self.write_block_or_loop(builder, block, &way.values)
            } else {
                recurse(|| self.write_choice(builder, block, &way, ways, current))
            };
        }
        ways
    }

    /// Returns the position and the target of the first way whose target can be written out.
    fn first_ready(&self, ways: &[Way], current: Option<Block>) -> Option<(usize, Block)> {
        ways.iter().enumerate().find_map(|(position, way)| {
            let block = way.target?;
            self.is_ready(block, way.edges, current)
                .then_some((position, block))
        })
    }

    /// Writes a block, or the whole loop if the block is a loop header.
    fn write_block_or_loop(
        &self,
        builder: &mut Builder<'_>,
        block: Block,
        arguments: &[Value],
    ) -> Vec<Way> {
        if self.loops.is_header(block) {
            recurse(|| self.write_loop(builder, block, arguments))
        } else {
            write_block(builder, block, arguments)
        }
    }

    /// Writes an `scf.if` whose first arm takes the `chosen` way to `target`, and whose second arm
    /// takes the `others`. Returns the ways on from the conditional.
    fn write_choice(
        &self,
        builder: &mut Builder<'_>,
        target: Block,
        chosen: &Way,
        others: Vec<Way>,
        current: Option<Block>,
    ) -> Vec<Way> {
        let condition = Arithmetic::new(builder).value(chosen.flag);
        let choice = If::build(builder, condition, &[]);
        let then_end = Position::End(choice.then_region(builder).block(builder));
        let else_end = Position::End(choice.else_region(builder).add_block(builder));

        let mut then_ways =
            self.write_block_or_loop(&mut builder.at(then_end), target, &chosen.values);
        let mut else_ways = others;
        // Past this depth, blocks that could go into the arms come after them, behind their flags.
        if choice.ancestors(builder).nth(self.deepest_choice).is_none() {
            then_ways = self.follow(&mut builder.at(then_end), then_ways, current);
            else_ways = self.follow(&mut builder.at(else_end), else_ways, current);
        }

        let all = union(&then_ways, &else_ways);
        for (end, own) in [(then_end, &then_ways), (else_end, &else_ways)] {
            let inside = &mut builder.at(end);
            let yielded = pack(inside, &all, own);
            Yield::build(inside, &yielded);
        }
        let then_yield = choice.then_region(builder).terminator(builder);
        let types: Vec<_> = then_yield.operands(builder).types(builder).collect();
        choice.insert_results(builder, 0, &types);
        unpack(all, choice.results(builder))
    }

    /// Writes the loop of `header` as an `scf.while`, and returns the ways out of it.
    ///
    /// If the header alone decides whether the loop is left, the header becomes `before` and the
    /// other blocks become `after`. Otherwise all blocks go into `before`.
    fn write_loop(&self, builder: &mut Builder<'_>, header: Block, inits: &[Value]) -> Vec<Way> {
        let looping = While::build(builder, inits, &[]);
        self.inherit_annotations(builder, looping, header);
        let before = looping.before(builder).block(builder);
        let after = looping.after(builder).block(builder);
        let state = before.arguments(builder).to_vec();
        let location = builder.location();

        let inside = &mut builder.at(Position::End(before));
        let (stay, exits) = self.write_until_test(inside, header, &state);
        let goes_on = if exits.is_empty() {
            Term::boolean(true)
        } else {
            stay.flag
        };
        let goes_on = Arithmetic::new(inside).value(goes_on);
        // The values for the rest of the iteration come first, and then those for the exits.
        let stay_count = stay.values.len();
        let forwarded = [stay.values.clone(), pack(inside, &exits, &exits)].concat();
        Condition::build(inside, goes_on, &forwarded);

        let types: Vec<_> = forwarded.iter().map(|value| value.ty(inside)).collect();
        let received = after.insert_arguments(inside, 0, &types, location);
        inside.set_position(Position::End(after));
        let stay = Way {
            values: received[..stay_count].to_vec(),
            ..stay
        };
        let back_edge = self
            .follow(inside, vec![stay], Some(header))
            .pop()
            .expect("a loop has a way round");
        Yield::build(inside, &back_edge.values);

        looping.insert_results(builder, 0, &types);
        unpack(exits, looping.results(builder).slice(stay_count..))
    }

    /// Writes the blocks of a loop that go into `before`. Returns the one way that stays in the
    /// loop, and the ways that leave it.
    fn write_until_test(
        &self,
        builder: &mut Builder<'_>,
        header: Block,
        state: &[Value],
    ) -> (Way, Vec<Way>) {
        let stays = |way: &Way| {
            way.target
                .is_some_and(|target| self.loops.contains(header, target))
        };
        let mut ways = write_block(builder, header, state);
        if !self.is_left_only_by_header(header) || ways.iter().filter(|way| stays(way)).count() != 1
        {
            ways = self.follow(builder, ways, Some(header));
        }
        let position = ways.iter().position(stays).expect("a loop has a way round");
        let stay = ways.remove(position);
        (stay, ways)
    }

    /// Gives `looping` the attributes of the back edges to `header`, which hold a loop's
    /// annotation.
    fn inherit_annotations(&self, ir: &mut Ir, looping: While, header: Block) {
        let branches: Vec<_> = header.branches(ir).map(|edge| edge.op).collect();
        for branch in branches {
            if branch
                .block(ir)
                .is_some_and(|block| self.loops.contains(header, block))
            {
                looping.inherit_attributes(ir, branch);
            }
        }
    }
}

//! `--lift-cf-to-scf`.
//!
//! The pass carries the set of *ways*: the places that control may be headed for, each with a flag
//! and its arguments. A block is written out as soon as all the forward branches to it are in that
//! set: behind an `scf.if` on its flag if control may be headed elsewhere, and inside an
//! `scf.while` if the block is a loop header. At the end, a value that is used outside the region
//! it landed in is passed out through results.
//!
//! Each conditional passes on whatever leaves its arms, so nesting without bounds would give
//! quadratic output. Conditionals therefore nest only within a *segment*, which is cut when it
//! grows deep or has many ways. The segments of one loop follow each other in a flat [`chain`].

mod chain;
mod entries;
mod export;
mod graph;
mod results;
mod selection;
mod way;

use export::export_hidden_values;
use graph::Graph;
use hir_core::Arithmetic;
use hir_core::limits::recurse;
use hir_core::prelude::*;
use hir_pass::{Pass, PassContext};
use results::{MAX_FLAGS, pack, unpack};
use way::{Flag, Way, union, ways_from};

use crate::{Condition, If, While, Yield};

/// How many conditionals of a segment may lie inside one another, or pass ways on to one another.
const MAX_CHOICES: usize = 8;

hir_pass::define! {
    /// Replaces branches with `scf.while` and `scf.if`, so that the loop passes can see their
    /// loops.
    pub struct LiftCfToScf = "lift-cf-to-scf" {}
}

impl Pass for LiftCfToScf {
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        for (holder, region) in regions_with_branches(ir) {
            super::require_arithmetic(ir, holder)?;
            let mut graph = Graph::new(ir, holder, region);
            if matches!(graph, Err(graph::SEVERAL_ENTRIES)) {
                entries::merge_entries(ir, region);
                graph = Graph::new(ir, holder, region);
            }
            match graph {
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
        flag: Flag::always(),
        values: arguments,
        edges: 0,
    };

    let builder = &mut Builder::at_end(ir, body);
    let mut exit = OpState::like(builder, graph.exit);
    let scope = Scope {
        header: None,
        depth: 0,
        choices: 0,
    };
    let returned = match graph.follow(builder, vec![start], scope).pop() {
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

/// Where blocks are being written.
#[derive(Clone, Copy)]
struct Scope {
    /// The header of the innermost loop.
    header: Option<Block>,
    /// How many new ops are around the position.
    depth: usize,
    /// How many of those ops are conditionals of the current segment.
    choices: usize,
}

impl Scope {
    fn inside_choice(self) -> Self {
        Self {
            depth: self.depth + 1,
            choices: self.choices + 1,
            ..self
        }
    }

    fn inside_loop(self, header: Block) -> Self {
        Self {
            header: Some(header),
            depth: self.depth + 1,
            choices: 0,
        }
    }
}

/// Whether more blocks may be written into a segment.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Segment {
    Open,
    Cut,
}

/// An `scf.if` whose arms are being written.
struct Choice {
    op: If,
    then_end: Position,
    else_end: Position,
}

impl Choice {
    /// Builds a conditional that takes its first arm if control is headed along `way`.
    fn open(builder: &mut Builder<'_>, graph: &Graph, way: &Way) -> Self {
        let condition = way.condition(builder, graph);
        let op = If::build(builder, condition, &[]);
        Self {
            op,
            then_end: Position::End(op.then_region(builder).block(builder)),
            else_end: Position::End(op.else_region(builder).add_block(builder)),
        }
    }

    /// Ends the arms with the given values, and returns the conditional's results.
    fn close(
        self,
        builder: &mut Builder<'_>,
        then_values: &[Value],
        else_values: &[Value],
    ) -> Vec<Value> {
        Yield::build(&mut builder.at(self.then_end), then_values);
        Yield::build(&mut builder.at(self.else_end), else_values);
        let types: Vec<_> = then_values.iter().map(|value| value.ty(builder)).collect();
        self.op.insert_results(builder, 0, &types)
    }
}

impl Graph {
    /// Writes out every block that is ready in `scope`, and returns the ways that are left.
    fn follow(&self, builder: &mut Builder<'_>, mut ways: Vec<Way>, scope: Scope) -> Vec<Way> {
        while self.first_ready(&ways, scope).is_some() {
            ways = self.write_segment(builder, ways, scope, &mut Segment::Open);
            ways = self.write_chain(builder, ways, scope);
        }
        ways
    }

    /// Writes out ready blocks until `segment` is cut, and returns the ways that are left.
    fn write_segment(
        &self,
        builder: &mut Builder<'_>,
        mut ways: Vec<Way>,
        scope: Scope,
        segment: &mut Segment,
    ) -> Vec<Way> {
        let has_room = scope.choices < MAX_CHOICES && scope.depth < self.deepest_choice;
        let mut choices_in_a_row = 0;
        while *segment == Segment::Open
            && let Some((position, block)) = self.first_ready(&ways, scope)
        {
            if let [way] = &ways[..] {
                choices_in_a_row = 0;
                ways = if self.loops.is_header(block) {
                    recurse(|| self.write_loop(builder, block, &way.values, scope))
                } else {
                    write_block(builder, block, &way.values)
                };
            } else if has_room && ways.len() <= MAX_FLAGS && choices_in_a_row < MAX_CHOICES {
                choices_in_a_row += 1;
                let chosen = ways.remove(position);
                ways = recurse(|| self.write_choice(builder, chosen, ways, scope, segment));
            } else {
                *segment = Segment::Cut;
            }
        }
        ways
    }

    /// Returns the position and the target of the first way whose target can be written out.
    fn first_ready(&self, ways: &[Way], scope: Scope) -> Option<(usize, Block)> {
        let position = ways
            .iter()
            .position(|way| self.is_ready(way, scope.header))?;
        Some((position, ways[position].target?))
    }

    /// Writes an `scf.if` whose first arm takes the `chosen` way, and whose second arm takes the
    /// `others`. Returns the ways on from the conditional.
    fn write_choice(
        &self,
        builder: &mut Builder<'_>,
        chosen: Way,
        others: Vec<Way>,
        scope: Scope,
        segment: &mut Segment,
    ) -> Vec<Way> {
        let choice = Choice::open(builder, self, &chosen);
        let scope = scope.inside_choice();
        let then_ways = self.write_segment(
            &mut builder.at(choice.then_end),
            vec![chosen],
            scope,
            segment,
        );
        let else_ways =
            self.write_segment(&mut builder.at(choice.else_end), others, scope, segment);

        let all = union(&then_ways, &else_ways);
        let then_values = pack(&mut builder.at(choice.then_end), self, &all, &then_ways);
        let else_values = pack(&mut builder.at(choice.else_end), self, &all, &else_ways);
        let results = choice.close(builder, &then_values, &else_values);
        unpack(builder, all, &results)
    }

    /// Writes the loop of `header` as an `scf.while`, and returns the ways out of it.
    ///
    /// If the header alone decides whether the loop is left, the header becomes `before` and the
    /// other blocks become `after`. Otherwise all blocks go into `before`.
    fn write_loop(
        &self,
        builder: &mut Builder<'_>,
        header: Block,
        inits: &[Value],
        scope: Scope,
    ) -> Vec<Way> {
        let scope = scope.inside_loop(header);
        let looping = While::build(builder, inits, &[]);
        self.inherit_annotations(builder, looping, header);
        let before = looping.before(builder).block(builder);
        let after = looping.after(builder).block(builder);
        let state = before.arguments(builder).to_vec();
        let location = builder.location();

        let inside = &mut builder.at(Position::End(before));
        let (stay, exits) = self.write_until_test(inside, header, &state, scope);
        let goes_on = if exits.is_empty() {
            Arithmetic::new(inside).value(Term::boolean(true))
        } else {
            stay.condition(inside, self)
        };
        // The values for the rest of the iteration come first, and then those for the exits.
        let stay_count = stay.values.len();
        let forwarded = [stay.values.clone(), pack(inside, self, &exits, &exits)].concat();
        Condition::build(inside, goes_on, &forwarded);

        let types: Vec<_> = forwarded.iter().map(|value| value.ty(inside)).collect();
        let received = after.insert_arguments(inside, 0, &types, location);
        inside.set_position(Position::End(after));
        let stay = Way {
            values: received[..stay_count].to_vec(),
            ..stay
        };
        let back_edge = self
            .follow(inside, vec![stay], scope)
            .pop()
            .expect("a loop has a way round");
        Yield::build(inside, &back_edge.values);

        let results = looping.insert_results(builder, 0, &types);
        unpack(builder, exits, &results[stay_count..])
    }

    /// Writes the blocks of a loop that go into `before`. Returns the one way that stays in the
    /// loop, and the ways that leave it.
    fn write_until_test(
        &self,
        builder: &mut Builder<'_>,
        header: Block,
        state: &[Value],
        scope: Scope,
    ) -> (Way, Vec<Way>) {
        // An inner loop is entered only at its header, which lies directly in this loop.
        let is_inside =
            |block| block == header || self.loops.enclosing_header(block) == Some(header);
        let stays = |way: &Way| way.target.is_some_and(is_inside);
        let mut ways = write_block(builder, header, state);
        if !self.is_left_only_by_header(header) || ways.iter().filter(|way| stays(way)).count() != 1
        {
            ways = self.follow(builder, ways, scope);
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

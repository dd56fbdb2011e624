//! `--lift-cf-to-scf`.
//!
//! The pass carries the set of places that control may be headed for, each with a flag and its arguments.
//! A block is written out as soon as all the forward branches to it are in that set: behind an `scf.if` on
//! its flag if control may be headed elsewhere, and inside an `scf.while` if it heads a loop. At the end, a
//! value that is used outside the region it landed in is handed out through results.

mod graph;

use graph::Graph;
use hashbrown::HashMap;
use hir_cf::{CondBr, Switch};
use hir_core::limits::recurse;
use hir_core::prelude::*;
use hir_core::{Arithmetic, Use};
use hir_pass::{Pass, PassContext};

use crate::{Condition, If, While, Yield};

hir_pass::define! {
    /// Replaces branches with `scf.while` and `scf.if`, so that the loop passes can see their loops.
    pub struct LiftCfToScf = "lift-cf-to-scf" {}
}

impl Pass for LiftCfToScf {
    fn run(&self, ir: &mut Ir, context: &mut PassContext<'_>) -> Result<()> {
        let has_branches = |region: &Region| region.blocks(ir).nth(1).is_some();
        for (holder, region) in ir
            .root()
            .walk_postorder(ir)
            .flat_map(|op| {
                op.regions(ir)
                    .filter(has_branches)
                    .map(move |region| (op, region))
            })
            .collect::<Vec<_>>()
        {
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

/// A place that control may be headed for.
#[derive(Clone)]
struct Way {
    /// `None` is out of the region.
    target: Option<Block>,
    /// Whether control is headed here. It means nothing if this is the only way.
    flag: Term,
    values: Vec<Value>,
    /// How many branches it stands for.
    edges: usize,
}

fn lift(ir: &mut Ir, region: Region, graph: &Graph) {
    let old: Vec<_> = region.blocks(ir).collect();
    let entry = region.block(ir);
    let body = region.add_block(ir);
    let arguments = entry.arguments(ir).to_vec().into_iter().map(|argument| {
        let ty = argument.ty(ir);
        let location = argument.location(ir);
        let copy = body.add_argument(ir, ty, location);
        copy.inherit_name(ir, argument);
        copy
    });
    let start = Way {
        target: Some(entry),
        flag: Term::boolean(true),
        values: arguments.collect(),
        edges: 0,
    };
    let builder = &mut Builder::at_end(ir, body);
    let mut state = OpState::like(builder, graph.exit);
    let returned = graph
        .follow(builder, vec![start], None)
        .pop()
        .map(|way| way.values);
    let types: Vec<_> = graph.exit.operands(builder).types(builder).collect();
    state.add_operands(
        returned.unwrap_or_else(|| types.into_iter().map(|ty| poison(builder, ty)).collect()),
    );
    builder.create(&state);
    ir.erase_blocks(&old);
    hand_out_values(ir, region);
}

fn poison(builder: &mut Builder<'_>, ty: Type) -> Value {
    hir_ub::Poison::build(builder, ty).output(builder)
}

/// Adds a way, or merges it with another to the same place.
fn add_way(build: &mut Arithmetic<'_>, ways: &mut Vec<Way>, way: Way) {
    let Some(same) = ways.iter_mut().find(|other| other.target == way.target) else {
        return ways.push(way);
    };
    for (value, other) in same.values.iter_mut().zip(way.values) {
        let chosen = build.select(way.flag, other, *value);
        *value = build.value(chosen);
    }
    (same.flag, same.edges) = (
        build.binary(IntOp::Or, same.flag, way.flag),
        same.edges + way.edges,
    );
}

/// The ways on from a terminator.
fn ways_from(build: &mut Arithmetic<'_>, terminator: Op) -> Vec<Way> {
    let Some(branch) = terminator.interface::<Branch>(build) else {
        let leaves = Way {
            target: None,
            flag: Term::boolean(true),
            values: terminator.operands(build).to_vec(),
            edges: 1,
        };
        return Vec::from_iter(terminator.has::<ReturnLike>(build).then_some(leaves));
    };
    let mut flags = vec![Term::boolean(true)];
    if let Some(condition) = terminator
        .cast::<CondBr>(build)
        .map(|op| op.condition(build))
    {
        flags = vec![condition.into(), build.not(condition)];
    } else if let Some((switch, flag)) = terminator
        .cast::<Switch>(build)
        .map(|op| (op, op.flag(build)))
    {
        for case in switch.cases(build) {
            let matches = build.compare(Predicate::Eq, flag, Term::from_int(flag.ty(build), &case));
            let is_taken = build.binary(IntOp::And, flags[0], matches);
            let differs = build.not(matches);
            flags[0] = build.binary(IntOp::And, flags[0], differs);
            flags.push(is_taken);
        }
    }
    let mut ways = Vec::new();
    for (position, flag) in flags.into_iter().enumerate() {
        let way = Way {
            target: Some(branch.successor(build, position)),
            flag,
            values: branch.passed(build, position).to_vec(),
            edges: 1,
        };
        add_way(build, &mut ways, way);
    }
    ways
}

/// The flags and values of `all`, as an arm that has the ways `own` gives them.
fn spread(builder: &mut Builder<'_>, all: &[Way], own: &[Way]) -> Vec<Value> {
    let mut given = Vec::new();
    for way in all {
        let found = own.iter().find(|other| other.target == way.target);
        let flag = found
            .filter(|_| own.len() > 1)
            .map_or(Term::boolean(found.is_some()), |found| found.flag);
        if all.len() > 1 {
            given.push(Arithmetic::new(builder).value(flag));
        }
        match found {
            Some(found) => given.extend(&found.values),
            None => given.extend(
                way.values
                    .iter()
                    .map(|value| poison(builder, value.ty(builder))),
            ),
        }
    }
    given
}

/// The reverse of [`spread`].
fn gather(mut all: Vec<Way>, mut results: Values<'_>) -> Vec<Way> {
    let has_flags = all.len() > 1;
    for way in &mut all {
        way.flag = has_flags
            .then(|| results.next())
            .flatten()
            .map_or(Term::boolean(true), Term::Value);
        way.values = results.by_ref().take(way.values.len()).collect();
    }
    all
}

impl Graph {
    /// Writes out every block of the loop `current` that can be written out, and returns the ways that are left.
    fn follow(
        &self,
        builder: &mut Builder<'_>,
        mut ways: Vec<Way>,
        current: Option<Block>,
    ) -> Vec<Way> {
        while let Some((position, block)) = ways.iter().enumerate().find_map(|(position, way)| {
            Some((
                position,
                way.target
                    .filter(|&block| self.is_ready(block, way.edges, current))?,
            ))
        }) {
            let way = ways.remove(position);
            ways = match ways.is_empty() {
                true => self.write_one(builder, block, &way.values),
                false => recurse(|| self.write_choice(builder, (block, way), ways, current)),
            };
        }
        ways
    }

    /// Writes a block, or the whole loop that it heads.
    fn write_one(&self, builder: &mut Builder<'_>, block: Block, arguments: &[Value]) -> Vec<Way> {
        match self.loops.is_header(block) {
            true => recurse(|| self.write_loop(builder, block, arguments)),
            false => self.write_block(builder, block, arguments),
        }
    }

    fn write_block(
        &self,
        builder: &mut Builder<'_>,
        block: Block,
        arguments: &[Value],
    ) -> Vec<Way> {
        for (argument, &value) in block.arguments(builder).to_vec().into_iter().zip(arguments) {
            value.inherit_name(builder, argument);
            argument.replace_uses(builder, value);
        }
        let position = builder.position();
        let mut ops = block.ops(builder).collect::<Vec<_>>();
        let terminator = ops.pop().expect("the region verifies");
        for op in ops {
            op.move_to(builder, position);
        }
        ways_from(&mut Arithmetic::new(builder), terminator)
    }

    fn write_choice(
        &self,
        builder: &mut Builder<'_>,
        (target, chosen): (Block, Way),
        others: Vec<Way>,
        current: Option<Block>,
    ) -> Vec<Way> {
        let condition = Arithmetic::new(builder).value(chosen.flag);
        let choice = If::build(builder, condition, &[]);
        let blocks = [
            choice.then_region(builder).block(builder),
            choice.else_region(builder).add_block(builder),
        ];
        let mut arms = [
            self.write_one(
                &mut builder.at(Position::End(blocks[0])),
                target,
                &chosen.values,
            ),
            others,
        ];
        // Past this depth, what could go into the arms comes after them, behind its flags.
        if choice.ancestors(builder).nth(self.deepest_choice).is_none() {
            for (block, ways) in blocks.into_iter().zip(&mut arms) {
                *ways = self.follow(
                    &mut builder.at(Position::End(block)),
                    std::mem::take(ways),
                    current,
                );
            }
        }
        let mut all = arms[0].clone();
        for way in &arms[1] {
            match all.iter_mut().find(|other| other.target == way.target) {
                Some(same) => same.edges += way.edges,
                None => all.push(way.clone()),
            }
        }
        for (block, own) in blocks.into_iter().zip(&arms) {
            let inside = &mut builder.at(Position::End(block));
            let given = spread(inside, &all, own);
            Yield::build(inside, &given);
        }
        let types: Vec<_> = choice
            .then_region(builder)
            .terminator(builder)
            .operands(builder)
            .types(builder)
            .collect();
        choice.insert_results(builder, 0, &types);
        gather(all, choice.results(builder))
    }

    /// If the header alone decides whether the loop is left, it becomes `before` and the rest `after`. Otherwise all is `before`.
    fn write_loop(&self, builder: &mut Builder<'_>, header: Block, inits: &[Value]) -> Vec<Way> {
        let looping = While::build(builder, inits, &[]);
        // A loop's annotation is on a branch that closes it.
        let branches: Vec<_> = header.branches(builder).map(|edge| edge.op).collect();
        for branch in branches {
            if branch
                .block(builder)
                .is_some_and(|block| self.loops.contains(header, block))
            {
                looping.inherit_attributes(builder, branch);
            }
        }
        let [before, after] =
            [looping.before(builder), looping.after(builder)].map(|region| region.block(builder));
        let state = before.arguments(builder).to_vec();
        let location = builder.location();
        let inside = &mut builder.at(Position::End(before));
        let mut ways = self.write_block(inside, header, &state);
        let is_within = |way: &Way| {
            way.target
                .is_some_and(|target| self.loops.contains(header, target))
        };
        if !self.is_left_only_by_header(header)
            || ways.iter().filter(|way| is_within(way)).count() != 1
        {
            ways = self.follow(inside, ways, Some(header));
        }
        let stay = ways.remove(
            ways.iter()
                .position(is_within)
                .expect("a loop has a way round"),
        );
        let goes_on = Arithmetic::new(inside).value(if ways.is_empty() {
            Term::boolean(true)
        } else {
            stay.flag
        });
        let forwarded = [stay.values.clone(), spread(inside, &ways, &ways)].concat();
        Condition::build(inside, goes_on, &forwarded);
        let types: Vec<_> = forwarded.iter().map(|value| value.ty(inside)).collect();
        let received = after.insert_arguments(inside, 0, &types, location);
        let count = stay.values.len();
        inside.set_position(Position::End(after));
        let again = self
            .follow(
                inside,
                vec![Way {
                    values: received[..count].to_vec(),
                    ..stay
                }],
                Some(header),
            )
            .pop()
            .expect("a loop has a way round");
        Yield::build(inside, &again.values);
        looping.insert_results(builder, 0, &types);
        gather(ways, looping.results(builder).slice(count..))
    }
}

/// A definition that dominated a use ran last in the path to it, so it can be handed out of each op that now hides it.
fn hand_out_values(ir: &mut Ir, region: Region) {
    let uses = region
        .walk(ir)
        .flat_map(|op| (0..op.operands(ir).len()).map(move |position| Use { op, position }));
    let is_hidden = |ir: &Ir, value: Value, user: Op| {
        value
            .region(ir)
            .filter(|&home| user.ancestor_in(ir, home).is_none())
    };
    let mut exported = HashMap::new();
    for operand in uses
        .filter(|operand| is_hidden(ir, operand.get(ir), operand.op).is_some())
        .collect::<Vec<_>>()
    {
        let mut value = operand.get(ir);
        while let Some((home, holder)) =
            is_hidden(ir, value, operand.op).and_then(|home| Some((home, home.parent(ir)?)))
        {
            let (outside, in_after) = *exported
                .entry(value)
                .or_insert_with(|| export(ir, holder, home, value));
            value = in_after
                .filter(|_| holder.contains(ir, operand.op))
                .unwrap_or(outside);
        }
        operand.set(ir, value);
    }
}

/// Makes `value` a result of `holder`, and for a loop also an argument of `after`.
fn export(ir: &mut Ir, holder: Op, home: Region, value: Value) -> (Value, Option<Value>) {
    let ty = value.ty(ir);
    let location = value.location(ir);
    let mut in_after = None;
    for region in holder.regions(ir).to_vec() {
        let terminator = region.terminator(ir);
        if holder.is::<While>(ir) && region != home {
            in_after = Some(region.block(ir).add_argument(ir, ty, location));
        } else {
            let given = if region == home {
                value
            } else {
                poison(&mut Builder::before(ir, terminator), ty)
            };
            let end = terminator.operands(ir).len();
            terminator.splice_operands(ir, end..end, &[given]);
        }
    }
    (
        holder.insert_results(ir, holder.results(ir).len(), &[ty])[0],
        in_after,
    )
}

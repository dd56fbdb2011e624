//! Editing and walking the IR.

use hir_arith::{AddI, MulI};
use hir_core::{Builder, Dominance, Ir, Mapping, Module, Op, Position, Type, Visit};

use crate::{CONTEXT, assert_has, last_function, op, parse, value};

const NEST: &str = "func.func @f(%c: i1, %x: i32) -> i32 {
  %a = arith.addi %x, %x : i32
  %b = scf.if %c -> i32 {
    %inner = arith.muli %a, %a : i32
    scf.yield %inner : i32
  } else {
    scf.yield %a : i32
  }
  return %b : i32
}";

fn names(ir: &Ir, ops: impl IntoIterator<Item = Op>) -> String {
    ops.into_iter()
        .map(|op| op.name(ir).rsplit('.').next().unwrap().to_string())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn a_function_is_built_from_nothing() {
    let mut module = Module::new(&CONTEXT);
    let body = module.body();
    let ty = Type::function(&[Type::I32], &[Type::I32]);
    let function = hir_func::Func::build(
        &mut Builder::at_end(&mut module, body),
        hir_core::attr::SymbolName("twice".into()),
        ty,
    );
    let ir = function.nested_mut(&mut module).unwrap();
    let block = ir.root().region(ir, 0).add_block(ir);
    let x = block.add_argument(ir, Type::I32, hir_core::Location::UNKNOWN);
    let builder = &mut Builder::at_end(ir, block);
    let sum = AddI::build(builder, x, x).output(builder);
    hir_func::Return::build(builder, &[sum]);
    assert_has(
        &module.to_string(),
        "func.func @twice(%arg0: i32) -> i32 {\n    %0 = arith.addi %arg0, %arg0 : i32\n    return %0",
    );
}

#[test]
fn walks_go_in_both_orders_and_can_skip_stop_and_erase() {
    let mut module = parse(NEST);
    let ir = last_function(&mut module);
    assert_eq!(
        names(ir, ir.root().walk(ir)),
        "func addi if muli yield yield return"
    );
    assert_eq!(
        names(ir, ir.root().walk_postorder(ir)),
        "addi muli yield yield if return func"
    );
    assert_eq!(names(ir, op(ir, "a").walk(ir)), "addi");

    for (verdict, expected) in [
        (Visit::Skip, "func addi if return"),
        (Visit::Stop, "func addi if"),
    ] {
        let choice = op(ir, "b");
        let mut seen = Vec::new();
        ir.root().walk_mut(ir, |_, op| {
            seen.push(op);
            if op == choice {
                verdict
            } else {
                Visit::Continue
            }
        });
        assert_eq!(names(ir, seen), expected);
    }
    let x = value(ir, "x");
    ir.root().walk_postorder_mut(ir, |ir, op| {
        if op.is::<AddI>(ir) || op.is::<MulI>(ir) {
            op.replace_with(ir, &[x]);
        }
        Visit::Continue
    });
    assert_eq!(
        (names(ir, ir.root().walk(ir)), x.uses(ir).count()),
        ("func if yield yield return".into(), 2)
    );
}

#[test]
fn an_op_is_cloned_into_another_function() {
    let mut source = parse(NEST);
    let mut target = parse("func.func @g(%d: i1, %y: i32) { return }");
    let from = last_function(&mut source);
    let to = last_function(&mut target);
    let mut mapping = Mapping::from_iter([
        (value(from, "c"), value(to, "d")),
        (value(from, "a"), value(to, "y")),
    ]);
    let end = to.root().region(to, 0).terminator(to);
    Builder::before(to, end).clone_from(from, op(from, "b"), &mut mapping);
    assert_eq!(mapping.value(value(from, "inner")), value(to, "inner"));
    assert_has(
        &target.to_string(),
        "%b = scf.if %d -> (i32) {\n      %inner = arith.muli %y, %y",
    );
}

#[test]
fn a_block_is_split_and_merged_again() {
    let mut module = parse(NEST);
    let before = module.to_string();
    let ir = last_function(&mut module);
    let head = ir.root().region(ir, 0).block(ir);
    let tail = head.split_before(ir, op(ir, "b"));
    assert_eq!(
        [head, tail].map(|block| names(ir, block.ops(ir))),
        ["addi", "if return"]
    );
    tail.inline_at(ir, Position::End(head), &[]);
    assert_eq!(module.to_string(), before);
}

#[test]
fn order_and_uses_stay_right_through_random_edits() {
    let mut module = parse("func.func @f(%x: i32, %y: i32) { return }");
    let ir = last_function(&mut module);
    let mut random = fastrand::Rng::with_seed(1);
    let block = ir.root().region(ir, 0).block(ir);
    let arguments = [value(ir, "x"), value(ir, "y")];
    let mut model: Vec<_> = block.ops(ir).collect();
    for _ in 0..5000 {
        // Many ops in one gap use up the room between order numbers.
        let place = if random.bool() {
            1.min(model.len() - 1)
        } else {
            random.usize(..model.len())
        };
        let next = model[place];
        let argument = arguments[random.usize(..2)];
        match random.u8(..6) {
            0 if place > 0 => model.remove(place - 1).erase(ir),
            1 if place > 1 => {
                model[..place].rotate_left(1);
                model[place - 1].move_to(ir, Position::Before(next));
            }
            2 if place > 0 => model[place - 1].set_operand(ir, 0, argument),
            _ => model.insert(
                place,
                *AddI::build(&mut Builder::before(ir, next), argument, argument),
            ),
        }
    }
    assert!(
        block.ops(ir).eq(model.iter().copied())
            && model.windows(2).all(|pair| pair[0].is_before(ir, pair[1]))
    );
    assert!(
        arguments
            .iter()
            .all(|&argument| argument.uses(ir).all(|operand| operand.get(ir) == argument))
    );
    assert_eq!(
        arguments
            .iter()
            .map(|argument| argument.uses(ir).count())
            .sum::<usize>(),
        2 * (model.len() - 1)
    );
}

#[test]
fn dominance_agrees_with_a_search_for_paths() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..100 {
        let edges: Vec<_> = (0..9)
            .map(|_| [random.usize(1..9), random.usize(1..9)])
            .collect();
        let blocks: String = edges
            .iter()
            .enumerate()
            .map(|(at, [a, b])| {
                format!("^b{at}: %v{at} = ub.poison : i1 cf.cond_br %v{at}, ^b{a}, ^b{b}\n")
            })
            .collect();
        let mut module = parse(&format!("func.func @f() {{ {blocks} }}"));
        let ir = last_function(&mut module);
        let mut dominance = Dominance::default();
        for above in 0..9 {
            let mut avoids = [false; 9];
            let mut pending = vec![0];
            while let Some(block) = pending.pop() {
                if block != above && !std::mem::replace(&mut avoids[block], true) {
                    pending.extend(edges[block]);
                }
            }
            if above == 0 {
                let body = ir.root().region(ir, 0);
                let mut reached = body.reachable_blocks(ir);
                reached.sort();
                let mut expected: Vec<_> = body
                    .blocks(ir)
                    .filter(|&block| dominance.tree(ir, body).is_reachable(block))
                    .collect();
                expected.sort();
                assert_eq!(reached, expected);
            }
            let first = |block: usize| op(ir, &format!("v{block}"));
            assert!(
                (0..9)
                    .all(|below| dominance.dominates(ir, first(above), first(below))
                        != avoids[below]),
                "{edges:?}"
            );
        }
    }
}

#[test]
fn a_listener_hears_of_each_edit() {
    let mut module = parse(NEST);
    let ir = last_function(&mut module);
    let inner = op(ir, "inner");
    let x = value(ir, "x");
    let mut heard = Vec::new();
    let user = inner.next(ir).unwrap();
    ir.listening(|ir| {
        inner.replace_with(ir, &[x]);
        ir.drain_changes(|_, change| heard.push(change));
    });
    assert!(
        heard.contains(&hir_core::Change::Modified(user))
            && heard.contains(&hir_core::Change::Erased(inner))
    );
}

#[test]
fn a_listener_also_hears_what_one_inside_it_does() {
    let mut module = parse(NEST);
    let ir = last_function(&mut module);
    let sum = op(ir, "a");
    let product = op(ir, "inner");
    let x = value(ir, "x");
    let mut heard = [Vec::new(), Vec::new()];
    ir.listening(|ir| {
        product.replace_with(ir, &[x]);
        ir.listening(|ir| {
            sum.replace_with(ir, &[x]);
            ir.drain_changes(|_, change| heard[1].push(change));
        });
        ir.drain_changes(|_, change| heard[0].push(change));
    });
    let erased =
        |changes: Vec<_>| [product, sum].map(|op| changes.contains(&hir_core::Change::Erased(op)));
    assert_eq!(heard.map(erased), [[true, true], [false, true]]);
}

#[test]
fn compacting_keeps_all_but_the_handles() {
    let mut module = parse(NEST);
    let ir = last_function(&mut module);
    let x = value(ir, "x");
    let id = ir.id();
    op(ir, "a").replace_with(ir, &[x]);
    let describe = |ir: &Ir| {
        (
            ir.root().to_text(ir, &Default::default()),
            names(ir, value(ir, "x").users(ir)),
        )
    };
    let before = describe(ir);
    let copy = ir.duplicate();
    ir.compact();
    assert_eq!((describe(ir), describe(&copy)), (before.clone(), before));
    assert_eq!((ir.op_capacity(), ir.op_count(), ir.id()), (6, 6, id));
    assert!(!x.is_live(ir) && !x.is_live(&copy) && copy.id() != id);
}

#[test]
fn a_table_of_handles_holds_what_a_map_does() {
    let mut module = parse("func.func @f() { return }");
    let ir = last_function(&mut module);
    let mut random = fastrand::Rng::with_seed(3);
    let regions: Vec<_> = (0..20_000).map(|_| ir.create_region()).collect();
    let mut table = hir_core::HandleTable::default();
    let mut map = hir_core::HandleMap::default();
    for number in 0..500 {
        let region = regions[random.usize(..40 * number as usize + 1)];
        table.set(region, number);
        map.insert(region, number);
    }
    assert!(
        regions
            .iter()
            .all(|region| table.get(*region) == map.get(region).copied())
    );
}

#[test]
fn a_large_function_lists_its_holders_as_a_walk_does() {
    let nest = "scf.if %c { scf.if %c {} scf.if %c { scf.if %c {} } } else { scf.if %c {} }\n";
    let mut module = parse(&format!(
        "func.func @f(%c: i1) {{ {} return }}",
        nest.repeat(1000)
    ));
    let ir = last_function(&mut module);
    let body = ir.root().region(ir, 0).block(ir);
    body.first_op(ir)
        .unwrap()
        .move_to(ir, Position::Before(body.last_op(ir).unwrap()));
    assert!(
        ir.root()
            .walk_postorder(ir)
            .filter(|op| op.has_regions(ir))
            .eq(ir.root().holders_postorder(ir))
    );
}

#[test]
fn a_builder_gives_new_ops_the_location_that_was_last_set() {
    let mut module = crate::parse("func.func @f(%x: i8) { %sum = arith.addi %x, %x : i8  return }");
    let ir = crate::last_function(&mut module);
    let sum = crate::op(ir, "sum");
    let x = crate::value(ir, "x");
    let elsewhere = ir.root().location(ir);
    let mut builder = hir_core::Builder::before(ir, sum);
    let first = hir_arith::MulI::build(&mut builder, x, x);
    builder.set_location(elsewhere);
    let second = hir_arith::MulI::build(&mut builder, x, x);
    assert_ne!(sum.location(ir), elsewhere);
    assert_eq!(first.location(ir), sum.location(ir));
    assert_eq!(second.location(ir), elsewhere);
}

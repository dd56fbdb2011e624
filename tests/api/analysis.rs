//! The public analyses.

use hir_analysis::{
    Aliases, CallEffects, Induction, Interval, Phi, Place, Ranges, definitions_in_block, is_pinned,
    may_be_poison,
};
use hir_core::number::{Predicate, Sign};
use hir_pass::Analysis;

use crate::{last_function, op, parse, value};

#[test]
fn phis_are_alike_across_branches_and_regions() {
    let mut module = parse(
        "func.func @f(%c: i1, %n: index, %x: i32) {
           %seven = arith.constant 7 : i32
           %last = affine.for %i = 0 to %n iter_args(%state = %seven) -> (i32) { affine.yield %state : i32 }
           cf.br ^head(%x : i32)
         ^head(%round: i32):
           %double = arith.addi %round, %round : i32
           %next = arith.divsi %double, %last : i32
           cf.cond_br %c, ^head(%next : i32), ^exit(%seven : i32)
         ^exit(%left: i32):
           return
         }",
    );
    let ir = last_function(&mut module);
    assert!(
        ["x", "i", "next"]
            .iter()
            .all(|name| Phi::of(ir, value(ir, name)).is_none())
    );
    let phis = ["state", "round", "left"].map(|name| Phi::of(ir, value(ir, name)).unwrap());
    let facts = phis.each_ref().map(|phi| {
        (
            phi.incoming.len(),
            phi.constant(ir).is_some(),
            phi.is_loop_phi(ir),
            phi.may_not_end(ir),
        )
    });
    assert_eq!(
        facts,
        [
            (2, true, true, false),
            (2, false, true, true),
            (1, true, false, false)
        ]
    );
    let block = op(ir, "next").block(ir).unwrap();
    assert_eq!(
        definitions_in_block(ir, value(ir, "next"), block),
        [op(ir, "double"), op(ir, "next")]
    );
    assert_eq!(
        ["double", "next"].map(|name| is_pinned(ir, op(ir, name))),
        [false, true]
    );
    phis[2].incoming[0].set(ir, value(ir, "x"));
    assert_eq!(phis[2].constant(ir), None);
}

#[test]
fn a_while_loops_counter_is_recognised() {
    for (predicate, step, may_wrap, may_not_end) in [
        ("sgt", 1, false, false),
        ("sge", 1, true, true),
        ("sgt", 3, true, true),
    ] {
        let mut module = parse(&format!(
            "func.func @f(%start: i8, %bound: i8) {{
               %step = arith.constant {step} : i8
               %last = scf.while (%i = %start) : (i8) -> i8 {{
                 %goes_on = arith.cmpi {predicate}, %i, %bound : i8
                 scf.condition(%goes_on) %i : i8
               }} do {{ ^bb0(%j: i8): %next = arith.subi %j, %step : i8  scf.yield %next : i8 }}
               return
             }}"
        ));
        let ir = last_function(&mut module);
        let ranges = &mut Ranges::default();
        let counter = Induction::of(ir, op(ir, "last").interface(ir).unwrap()).unwrap();
        assert_eq!(
            (counter.start, counter.step, counter.tests_successor),
            (value(ir, "start"), -step, false)
        );
        assert_eq!(counter.runs_while.strict(), Predicate::Sgt);
        assert_eq!(
            (
                counter.may_wrap(ir, ranges),
                ranges.may_not_end(ir, op(ir, "last"))
            ),
            (may_wrap, may_not_end)
        );
    }
}

#[test]
fn ranges_and_poison_follow_definitions() {
    let mut module = parse(
        "func.func @f(%byte: i8 {llvm.noundef}) {
           %wide = arith.index_castui %byte : i8 to index
           %last = affine.for %i = 3 to %wide step 2 iter_args(%unread = %wide) -> (index) {
             %sum = arith.addi %i, %i overflow<nsw> : index
             affine.yield %i : index
           }
           return
         }",
    );
    let ir = last_function(&mut module);
    let ranges = &mut Ranges::default();
    assert_eq!(
        ranges.of(ir, value(ir, "sum")).get(Sign::Signed),
        Interval::new(6, 508)
    );
    assert_eq!(
        ranges.most_trips(ir, op(ir, "last").interface(ir).unwrap()),
        Some(126)
    );
    assert_eq!(
        ["sum", "last"].map(|name| may_be_poison(ir, value(ir, name))),
        [true, false]
    );
}

#[test]
fn memrefs_overlap_unless_shown_otherwise() {
    let mut module = parse(
        "memref.global @g : memref<4xi8>
         func.func @f(%a: memref<4xi8>, %b: memref<4xf32>, %alone: memref<4xi8> {llvm.noalias}) {
           %local = memref.alloc() : memref<4xi8>
           %view = memref.cast %local : memref<4xi8> to memref<?xi8>
           %global = memref.get_global @g : memref<4xi8>
           %p, %q = memref.distinct_objects %a, %b : memref<4xi8>, memref<4xf32>
           return
         }",
    );
    let ir = last_function(&mut module);
    let mut aliases = Aliases::new(None);
    let pairs = [
        ("a", "b", true),
        ("a", "global", true),
        ("local", "view", true),
        ("a", "alone", false),
        ("a", "view", false),
        ("p", "q", false),
    ];
    for (first, second, may_alias) in pairs {
        let [a, b] = [first, second].map(|name| Place::Whole(value(ir, name)));
        assert_eq!(
            aliases.may_alias(ir, a, b),
            may_alias,
            "{first} and {second}"
        );
    }
}

#[test]
fn the_effects_of_calls_are_followed_through_recursion() {
    let mut module = parse(
        "func.func private @external() -> i8
         func.func private @rotate(%a: memref<i8>, %b: memref<i8>, %spare: memref<i8>) -> i8 {
           %value = memref.load %a[] : memref<i8>
           %deeper = call @rotate(%b, %a, %spare) : (memref<i8>, memref<i8>, memref<i8>) -> i8
           return %value : i8
         }
         func.func @f(%m: memref<i8>) {
           %known = call @rotate(%m, %m, %m) : (memref<i8>, memref<i8>, memref<i8>) -> i8
           %unknown = call @external() : () -> i8
           return
         }",
    );
    let effects = CallEffects::compute(&module);
    let ir = last_function(&mut module);
    let [known, unknown] =
        ["known", "unknown"].map(|name| effects.of_call(ir, op(ir, name).interface(ir).unwrap()));
    let mod_ref: Vec<_> = known
        .unwrap()
        .arguments
        .iter()
        .map(|mod_ref| (mod_ref.reads, mod_ref.writes))
        .collect();
    assert_eq!(
        (mod_ref, known.unwrap().may_not_end, unknown),
        (
            vec![(true, false), (true, false), (false, false)],
            true,
            None
        )
    );
}

#[test]
fn natural_loops_nest_and_a_cycle_with_two_entries_is_none() {
    let mut module = parse(
        "func.func @f(%c: i1) {
           cf.br ^outer
         ^outer:
           cf.br ^inner
         ^inner:
           cf.cond_br %c, ^inner, ^latch
         ^latch:
           cf.cond_br %c, ^outer, ^exit
         ^exit:
           return
         }",
    );
    let find_loops = |ir: &hir_core::Ir| {
        let tree = hir_core::DominatorTree::new(ir, ir.root().region(ir, 0));
        hir_analysis::NaturalLoops::new(ir, &tree)
    };
    let ir = last_function(&mut module);
    let blocks: Vec<_> = ir.root().region(ir, 0).blocks(ir).collect();
    let [_, outer, inner, latch, exit] = blocks[..] else {
        panic!("there are five blocks")
    };
    let loops = find_loops(ir).unwrap();
    assert_eq!(loops.depth(), 2);
    assert_eq!(
        loops.headers_around(inner).collect::<Vec<_>>(),
        [inner, outer]
    );
    assert_eq!(loops.enclosing_header(latch), Some(outer));
    assert!(!loops.contains(inner, latch) && !loops.contains(outer, exit));
    assert_eq!(loops.forward_edge_count(outer), 1);

    let mut module = parse(
        "func.func @f(%c: i1) { cf.cond_br %c, ^left, ^right ^left: cf.br ^right ^right: cf.br ^left }",
    );
    assert!(find_loops(last_function(&mut module)).is_none());
}

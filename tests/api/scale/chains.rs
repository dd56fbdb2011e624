//! Long chains of values, along which a rewrite must not go once for each link.

use super::many::{assert_edits_grow_in_step, checked, lines, list};

#[test]
fn a_chain_that_is_folded_from_its_end_does_not_drag_its_uses_along() {
    let text = |count: usize| {
        let links = lines(count, |at| {
            format!(
                "%s{} = arith.addi %s{at}, %zero : i32  memref.store %s{at}, %m[] : memref<i32>",
                at + 1
            )
        });
        format!(
            "func.func @f(%s0: i32, %m: memref<i32>) {{ %zero = arith.constant 0 : i32  {links} return }}"
        )
    };
    let pipeline = "canonicalize{top-down=false}";
    assert!(!checked(pipeline, &text(100)).contains("addi"));
    assert_edits_grow_in_step(pipeline, 500, text);
}

#[test]
fn two_chains_of_carried_values_that_are_alike_become_one() {
    let types = list(40, |_| "i32".into());
    let text = format!(
        "func.func @f(%x: i32, %y: i32) -> i32 {{
           %r:40 = affine.for %i = 0 to 25 iter_args({}) -> ({types}) {{
             affine.yield {}, %y, %y : {types}
           }}
           %difference = arith.subi %r#0, %r#1 : i32
           return %difference : i32
         }}",
        list(40, |at| format!("%a{at} = %x")),
        list(38, |at| format!("%a{}", at + 2)),
    );
    let merged = checked("canonicalize{test-convergence}", &text);
    assert!(!merged.contains("affine.for"), "{merged}");
}

#[test]
fn inlining_a_chain_of_returned_values_does_not_drag_their_uses_along() {
    let text = |count: usize| {
        let call = |at| format!("%r = func.call @g{at}(%x, %m) : (i32, memref<i32>) -> i32");
        let signature = "(%x: i32, %m: memref<i32>) -> i32";
        let end = "memref.store %r, %m[] : memref<i32>  return %r : i32";
        let links = lines(count, |at| {
            format!(
                "func.func private @g{at}{signature} {{ {} {end} }}",
                call(at + 1)
            )
        });
        format!(
            "{links}
             func.func private @g{count}{signature} {{ %r = arith.muli %x, %x : i32  {end} }}
             func.func @f{signature} {{ {} {end} }}",
            call(0)
        )
    };
    assert!(!checked("inline", &text(20)).contains("call"));
    assert_edits_grow_in_step("inline", 200, text);
}

#[test]
fn extractions_from_a_long_chain_of_insertions_are_resolved_at_once() {
    // The chain forks in the middle, sets some lanes twice, and never sets the last.
    let text = |count: usize| {
        let ty = format!("vector<{count}xi32>");
        let links = lines(count, |at| {
            let next = at + 1;
            let dest = if at == count * 3 / 4 { count / 2 } else { at };
            let lane = at % (count - 10);
            format!(
                "%s{next} = arith.addi %s{at}, %x : i32
                 %v{next} = vector.insert %s{next}, %v{dest}[{lane}] : i32 into {ty}"
            )
        });
        let reads = lines(2 * count, |at| {
            let source = if at < count { count } else { count * 3 / 4 };
            format!(
                "%e{at} = vector.extract %v{source}[{}] : i32 from {ty}
                 %p{at} = arith.muli %h{at}, %three : i32
                 %h{} = arith.addi %p{at}, %e{at} : i32",
                at % count,
                at + 1
            )
        });
        format!(
            "func.func @f(%x: i32, %s0: i32, %h0: i32) -> i32 {{
               %three = arith.constant 3 : i32
               %v0 = vector.broadcast %h0 : i32 to {ty}
               {links} {reads}
               return %h{} : i32
             }}",
            2 * count
        )
    };
    assert!(!checked("canonicalize", &text(120)).contains("vector."));
    assert_edits_grow_in_step("canonicalize", 3000, text);
}

#[test]
fn extractions_from_a_chain_of_mixed_insertions_are_resolved_at_once() {
    // Each insertion overlaps some others in part, and the last rows are never written.
    let text = |count: usize| {
        let ty = format!("vector<{count}x4xi32>");
        let links = lines(count, |at| {
            let row = at * 7 % (count - 10);
            let insertion = match at % 3 {
                0 => format!("insert %s{at}, %v{at}[{row}, {}] : i32", at % 4),
                1 => format!("insert %r{at}, %v{at}[{row}] : vector<4xi32>"),
                _ => format!(
                    "insert_strided_slice %b{at}, %v{at} {{offsets = [{row}, 1], strides = [1, 1]}}
                       : vector<2x2xi32>"
                ),
            };
            format!(
                "%r{at} = vector.broadcast %s{at} : i32 to vector<4xi32>
                 %b{at} = vector.broadcast %s{at} : i32 to vector<2x2xi32>
                 %v{next} = vector.{insertion} into {ty}
                 %s{next} = arith.addi %s{at}, %x : i32",
                next = at + 1
            )
        });
        let reads = lines(count - 1, |at| {
            let lane = at % 3;
            format!(
                "%e{at} = vector.extract %v{count}[{at}, {lane}] : i32 from {ty}
                 %f{at} = vector.extract %v{count}[{at}] : vector<4xi32> from {ty}
                 %g{at} = vector.extract_strided_slice %v{count}
                   {{offsets = [{at}, {lane}], sizes = [2, 2], strides = [1, 1]}} : {ty} to vector<2x2xi32>
                 func.call @use(%e{at}, %f{at}, %g{at}) : (i32, vector<4xi32>, vector<2x2xi32>) -> ()"
            )
        });
        format!(
            "func.func private @use(i32, vector<4xi32>, vector<2x2xi32>)
             func.func @f(%x: i32, %s0: i32, %y: i32) {{
               %v0 = vector.broadcast %y : i32 to {ty}
               {links} {reads} return
             }}"
        )
    };
    assert!(!checked("canonicalize", &text(90)).contains(": i32 from"));
    assert_edits_grow_in_step("canonicalize", 3000, text);
}

#[test]
fn a_size_that_is_traced_from_the_end_of_a_chain_does_not_drag_its_uses_along() {
    let ty = "tensor<?x?xi32>";
    let text = |count: usize| {
        let links = lines(count, |at| {
            format!(
                "%rows{at} = tensor.dim %t{at}, %c0 : {ty}
                 %columns{at} = tensor.dim %t{at}, %c1 : {ty}
                 %e{at} = tensor.empty(%columns{at}, %rows{at}) : {ty}
                 %t{} = linalg.transpose ins(%t{at} : {ty}) outs(%e{at} : {ty}) permutation = [1, 0]",
                at + 1
            )
        });
        format!(
            "func.func @f(%t0: {ty}) -> {ty} {{
               %c0 = arith.constant 0 : index
               %c1 = arith.constant 1 : index
               {links} return %t{count} : {ty}
             }}"
        )
    };
    let pipeline = "canonicalize{top-down=false}";
    assert!(!checked(pipeline, &text(100)).contains("transpose"));
    assert_edits_grow_in_step(pipeline, 1000, text);
}

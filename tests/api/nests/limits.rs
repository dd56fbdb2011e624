//! The bounds on the work, which nests of any size and options of any value stay within.

use super::{function, unchecked_remarks};
use crate::assert_has;

const FILL: &str = "
    affine.for %i = 0 to %n {
      affine.for %j = 0 to %n { affine.store %x, %a[%i, %j] : !matrix }
    }";

/// Returns `depth` loops around `body`. `range` gives the range of the loop at each depth.
fn nest(depth: usize, range: impl Fn(usize) -> String, body: &str) -> String {
    let open = |level| format!("affine.for %i{level} = {} {{\n", range(level));
    let loops: String = (0..depth).map(open).collect();
    function(&format!("{loops}{body}{}", "}".repeat(depth)))
}

/// Returns a range that has two bounds on each side, from the two loops around it.
fn slanted(level: usize) -> String {
    if level < 2 {
        return "0 to %n".into();
    }
    let operands = format!("(%i{}, %i{})", level - 1, level / 2 - 1);
    format!(
        "max affine_map<(p, q) -> (p * 2 - q, q * 3 - p - {level})>{operands}
         to min affine_map<(p, q) -> (p + q * 2 + 9, p * 3 + {level})>{operands}"
    )
}

/// Returns a nest with more pairs of accesses than the analysis will look at. None of them meet.
fn many_accesses() -> String {
    let store = |at| format!("affine.store %x, %a[%i0 * 500 + {at}, %i1] : !matrix\n");
    let stores: String = (0..500).map(store).collect();
    nest(2, |_| "0 to %n".into(), &stores)
}

#[test]
fn a_nest_with_too_many_questions_is_left_alone() {
    let remarks = unchecked_remarks("loop-interchange", &many_accesses());
    assert_has(&remarks, "its dependences take too long to analyse");
}

#[test]
fn a_list_of_dependences_says_when_it_is_cut_short() {
    let remarks = unchecked_remarks("print-dependences", &many_accesses());
    assert_has(&remarks, "may have more, which take too long to find");
}

#[test]
fn a_nest_that_is_too_deep_too_long_or_has_too_many_arrays_is_not_analysed() {
    let store = "affine.store %x, %a[0, 0] : !matrix\n";
    let plain = |_| "0 to %n".to_owned();
    let arrays: String = (0..25)
        .map(|at| format!("%own{at} = memref.alloca() : memref<i32>\n"))
        .collect();
    let stores: String = (0..25)
        .map(|at| format!("affine.store %x, %own{at}[] : memref<i32>\n"))
        .collect();
    for text in [
        nest(13, plain, store),
        nest(1, plain, &store.repeat(2000)),
        function(&format!("{arrays} affine.for %i = 0 to %n {{ {stores} }}")),
    ] {
        let remarks = unchecked_remarks("print-dependences", &text);
        assert_has(&remarks, "more than 12 levels, 2000 ops or 24 arrays");
    }
}

#[test]
fn interchange_does_not_multiply_bounds_without_end() {
    let text = nest(12, slanted, "%unused = affine.load %a[0, 0] : !matrix");
    let remarks = unchecked_remarks("loop-interchange{order=11,10,9,8,7,6,5,4,3,2,1,0}", &text);
    assert_has(&remarks, "too irregular a shape");
}

#[test]
fn tiling_does_not_multiply_loops_without_end() {
    let triangular = |level| match level {
        0 => "0 to %n".into(),
        _ => "affine_map<(i) -> (i)>(%i0) to affine_map<(i) -> (i + 99)>(%i0)".into(),
    };
    let text = nest(12, triangular, "%unused = affine.load %a[0, 0] : !matrix");
    let tiled = crate::succeed(&["--loop-tile=sizes=2,2,2,2,2,2,2,2,2,2,2,2"], &text);
    let loop_count = tiled.matches("affine.for").count();
    assert!((24..1000).contains(&loop_count), "{loop_count}");
}

#[test]
fn a_huge_factor_is_declined() {
    let remarks = unchecked_remarks("loop-unroll-and-jam{factor=60000}", &function(FILL));
    assert_has(&remarks, "it would grow to more than 8192 ops");
}

#[test]
fn any_target_can_be_described() {
    let text = function(&FILL.replace("%i, %j", "%j, %i"));
    for option in [
        "l1-bytes",
        "l2-bytes",
        "line-bytes",
        "vector-bytes",
        "registers",
    ] {
        for value in [0, 1, usize::MAX] {
            let remarks = unchecked_remarks(&format!("reorder-nests{{{option}={value}}}"), &text);
            assert_has(&remarks, "cycles for each iteration");
        }
    }
}

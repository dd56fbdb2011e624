//! Dependence analysis, and the transformations that reorder loop nests.

mod limits;
mod plans;
mod random;
mod refusals;

use crate::CONTEXT;

/// Returns a function around `body`, which has `%a`, `%b`, `%n`, `%m`, `%x` and a few constants.
/// `!matrix` names the type of both memrefs.
fn function(body: &str) -> String {
    format!(
        "!matrix = memref<12x12xi32>
        func.func @f(%a: !matrix, %b: !matrix, %n: index, %m: index, %x: i32) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c8 = arith.constant 8 : index
          {body}
          return
        }}"
    )
}

/// Returns the remarks of `pipeline` on `text`, without running the program.
fn unchecked_remarks(pipeline: &str, text: &str) -> String {
    let arguments = ["--remarks", "--pass-pipeline", pipeline];
    let run = hir_testing::run(&CONTEXT, &arguments, text);
    assert_eq!(run.status, 0, "{}", run.errors);
    run.errors
}

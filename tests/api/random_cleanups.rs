//! The cleanups, on random programs that are made of what their patterns look for.

use hir_testing::find_cleanup_failure;

use crate::CONTEXT;
use crate::random::{cases, seed};

#[test]
fn patterns_keep_what_programs_do() {
    let pipelines = [
        "canonicalize{test-convergence=true},cse",
        "cse,canonicalize{top-down=false}",
        "canonicalize{region-simplify=disabled}",
    ];
    if let Some(failure) = find_cleanup_failure(&CONTEXT, &pipelines, 1, cases(), seed()) {
        panic!("{failure}");
    }
}

//! Runs passes on hand-written IR, in which `!int`, `!bool` and `!ints` name `lang` types.

use hir_core::{Context, Error, Module, Result};
use hir_interpreter::compare;
use hir_pass::{Instrumentation, PassManager, Pipeline, Report, Step};

/// Returns a context with `lang`, a loop for tests, and every built-in dialect.
fn mixed_context() -> Context {
    hir_opt::context(&[hir_lang::register, crate::exits::register])
}

pub(crate) fn parse(text: &str) -> Result<Module, Error> {
    let aliases = "!int = !lang.int !bool = !lang.bool !ints = !lang.array<!int>";
    Module::parse(&mixed_context(), &format!("{aliases} {text}"))
}

/// Checks that `passes` keep what the only function of `text` does, and returns their output.
pub(crate) fn transformed(text: &str, passes: &str) -> String {
    let before = parse(text).unwrap();
    let mut after = before.clone();
    let pipeline = Pipeline::parse(&mixed_context(), passes).unwrap();
    pipeline.run(&mut after).unwrap();
    let printed = after.to_string();
    let comparison = compare(&before, &parse(&printed).unwrap(), 100);
    assert!(comparison.difference.is_none(), "{comparison:?}\n{after}");
    assert_eq!(comparison.checked.len(), 1, "{:?}", comparison.skipped);
    printed
}

struct Remarks(String);

impl Instrumentation for Remarks {
    fn after(&mut self, _: &Step, _: &Module, report: &Report) -> Result<()> {
        for remark in &report.remarks {
            self.0 += &format!("{}\n", remark.diagnostic);
        }
        Ok(())
    }
}

/// Checks that a remark of `passes`, or the error with which they stop, contains `reason`.
#[track_caller]
pub(crate) fn assert_declines(text: &str, passes: &str, reason: &str) {
    let mut module = parse(text).unwrap();
    let pipeline = Pipeline::parse(&mixed_context(), passes).unwrap();
    let mut remarks = Remarks(String::new());
    let mut manager = PassManager {
        wants_remarks: true,
        instrumentations: vec![&mut remarks],
        ..PassManager::default()
    };
    let said = match manager.run(&pipeline, &mut module) {
        Ok(()) => remarks.0,
        Err(error) => error.to_string(),
    };
    assert!(said.contains(reason), "{said}");
    module.verify().unwrap();
}

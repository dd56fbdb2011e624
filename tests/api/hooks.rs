//! A small dialect whose ops implement interfaces without listing them, and fold to a type of their own.

use hir_core::prelude::*;
use hir_core::rewrite::{Fold, Folded};
use hir_core::{Context, Module};

use crate::assert_has;

hir_core::define_type! {
    struct Element = "field.element" {}
}

#[op(name = "field.check", format = "$limit attr-dict")]
struct Check {
    limit: Property<i64>,
}

impl Verify for Check {
    fn verify(self, ir: &Ir) -> Result<()> {
        ensure!(
            ir,
            self,
            self.limit(ir) >= 0,
            "needs a limit that is not negative"
        );
        Ok(())
    }

    fn verify_strictly(self, ir: &Ir) -> Result<()> {
        ensure!(ir, self, self.limit(ir) > 0, "needs a positive limit");
        Ok(())
    }
}

/// Zero, of any type.
#[op(
    name = "field.zero",
    traits(Pure),
    format = "attr-dict `:` type($output)"
)]
struct Zero {
    output: OpResult,
}

impl Fold for Zero {
    fn fold(self, ir: &Ir, _: &[Option<Attr>]) -> Option<Folded> {
        Some(Attr::new(AttrKind::Integer(self.output(ir).ty(ir), &Int::new(64, 0))).into())
    }
}

fn context() -> Context {
    hir_testing::context(&[|registry| {
        register_ops!(registry, Check, Zero);
        registry.add_type(Element::DEFINITION);
    }])
}

#[test]
fn a_verifier_that_is_not_listed_still_runs() {
    let error = Module::parse(&context(), "field.check -1").unwrap_err();
    assert_has(
        &error.to_string(),
        "'field.check' needs a limit that is not negative",
    );
}

#[test]
fn a_strict_rule_gives_a_warning() {
    let module = Module::parse(&context(), "field.check 0\nfield.check 1").unwrap();
    let [warning] = module.warnings() else {
        panic!("{:?}", module.warnings())
    };
    assert_eq!(warning.severity(), hir_core::Severity::Warning);
    assert_eq!(warning.message(), "'field.check' needs a positive limit");
}

#[test]
fn a_fold_is_declined_if_its_constant_has_no_text() {
    let text = "func.func @f() -> (i64, !field.element) {
      %number = field.zero : i64
      %element = field.zero : !field.element
      return %number, %element : i64, !field.element
    }";
    for pass in ["--canonicalize", "--sccp"] {
        let printed = hir_testing::run(&context(), &[pass], text).output;
        assert_has(&printed, "arith.constant 0 : i64");
        assert_has(&printed, "field.zero : !field.element");
        Module::parse(&context(), &printed).unwrap();
    }
}

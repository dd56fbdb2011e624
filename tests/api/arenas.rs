//! What a module knows of the arenas inside it stays true when they are edited.

use hir_core::affine::AffineMap;
use hir_core::{Attr, AttrValue, Builder, Location, Module, Position, Result, Symbols};
use hir_pass::{Instrumentation, Pass, PassContext, PassManager, Pipeline, Report, Step};

use crate::{assert_has, last_function, op, parse, succeed};

const FUNCTIONS: &str = "func.func @first(%x: i1) { %a = arith.addi %x, %x : i1  return }
func.func @last(%x: i1) {
  %a = arith.addi %x, %x : i1
  %b = scf.execute_region -> i1 { %c = arith.muli %a, %a : i1  scf.yield %c : i1 }
  return
}";

/// The module of [`FUNCTIONS`], which has been printed and so has a digest of each.
fn printed_once() -> Module {
    let module = parse(FUNCTIONS);
    assert_has(&module.to_string(), "@last");
    module
}

fn generic_text(module: &mut Module) -> String {
    module.forget_names();
    let options = hir_core::text::PrintOptions {
        generic: true,
        ..Default::default()
    };
    let mut text = Vec::new();
    hir_core::text::print(module, &options, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn a_renamed_function_is_found_by_its_new_name() {
    let mut module = printed_once();
    let ir = last_function(&mut module);
    ir.root()
        .set_attribute(ir, "sym_name", Some(Attr::string("first")));
    let error = Symbols::new(&module, module.root()).unwrap_err();
    assert_has(&error.to_string(), "redefinition");
}

#[test]
fn a_new_map_gets_an_alias() {
    let mut module = printed_once();
    let ir = last_function(&mut module);
    let map = AffineMap {
        dimensions: 0,
        symbols: 0,
        results: &[],
    }
    .to_attr();
    op(ir, "a").set_attribute(ir, "note", Some(map));
    assert_has(&module.to_string(), "#map = affine_map<() -> ()>");
}

#[test]
fn generic_numbers_have_no_gap_after_an_edit() {
    let mut module = printed_once();
    let ir = last_function(&mut module);
    let a = op(ir, "a");
    let sum = a.operand(ir, 0);
    hir_arith::MulI::build(&mut Builder::before(ir, a), sum, sum);
    // What is in no region is not printed, and takes no number.
    let detached = Position::End(ir.create_block());
    hir_arith::MulI::build(&mut Builder::new(ir, detached, Location::UNKNOWN), sum, sum);
    let text = generic_text(&mut module);
    let reread = succeed(&["--mlir-print-op-generic"], &text);
    assert_eq!(text.trim_end(), reread.trim_end());
}

hir_pass::define! {
    /// Works on a module, but edits the functions in it.
    pub struct MarkFunctions = "mark-functions" {}
}

impl Pass for MarkFunctions {
    fn run(&self, ir: &mut hir_core::Ir, _: &mut PassContext<'_>) -> Result<()> {
        for function in ir.children_mut() {
            let root = function.root();
            root.set_attribute(function, "marked", Some(true.to_attr()));
        }
        Ok(())
    }
}

#[test]
fn an_edit_of_an_inner_arena_counts_as_a_change() {
    struct Changes(Vec<bool>);
    impl Instrumentation for Changes {
        fn after(&mut self, _: &Step, _: &Module, report: &Report) -> Result<()> {
            self.0.push(report.has_changed);
            Ok(())
        }
    }
    let pipeline = Pipeline::new()
        .then(hir_transforms::LoopUnswitch::default())
        .then(MarkFunctions::default());
    let mut changes = Changes(Vec::new());
    let mut manager = PassManager {
        instrumentations: vec![&mut changes],
        ..Default::default()
    };
    manager.run(&pipeline, &mut printed_once()).unwrap();
    assert_eq!(changes.0, [false, true]);
}

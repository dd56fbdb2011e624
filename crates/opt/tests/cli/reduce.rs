//! `--reduce`, with planted bugs and with commands.

use std::fmt::Write;

use hir_core::diagnostic::Style;
use hir_core::{Ir, Result};
use hir_opt::Streams;
use hir_pass::{Pass, PassContext, RegisterPass};

use crate::{Folder, Printed, assert_has, assert_lacks};

hir_pass::define! {
    /// Goes wrong at each `arith.subi` that is inside another op and subtracts a product.
    struct Planted = "planted" {
        /// Panic, and do not swap the operands.
        panics: bool = false,
    }
}

impl Pass for Planted {
    fn run(&self, ir: &mut Ir, _: &mut PassContext<'_>) -> Result<()> {
        for op in ir.root().walk(ir).collect::<Vec<_>>() {
            if op.name(ir) != "arith.subi" || op.parent(ir) == Some(ir.root()) {
                continue;
            }
            let [left, right] = [0, 1].map(|position| op.operand(ir, position));
            if right
                .defining_op(ir)
                .is_some_and(|op| op.name(ir) == "arith.muli")
            {
                assert!(!self.panics, "planted at op {}", ir.op_count());
                op.set_operand(ir, 0, right);
                op.set_operand(ir, 1, left);
            }
        }
        Ok(())
    }
}

/// Runs a driver that has the planted pass.
#[track_caller]
fn run(flags: &[&str], input: &str, status: u8) -> Printed {
    let mut output = Vec::new();
    let mut errors = Vec::new();
    let mut streams = Streams {
        input: &mut input.as_bytes(),
        output: &mut output,
        errors: &mut errors,
        style: Style::Plain,
    };
    let context = hir_opt::context(&[|registry| registry.add_pass::<Planted>()]);
    let actual = hir_opt::run(&context, flags, &mut streams);
    let errors = String::from_utf8(errors).unwrap();
    assert_eq!(actual, status, "{errors}");
    let output = String::from_utf8(output).unwrap();
    Printed { output, errors }
}

/// The number of loops in a [`program`], and the one that the planted pass gets wrong.
const LOOPS: usize = 140;
const FAULTY_LOOP: usize = 87;

/// Returns 2,000 lines or more: a chain of loops, divided among functions that call one another.
fn program(functions: usize) -> String {
    let mut text = String::new();
    let length = LOOPS / functions;
    for function in 0..functions {
        _ = writeln!(
            text,
            "func.func @f{function}(%v0: i32, %y: i32, %m: memref<4xi32>) -> i32 {{"
        );
        for step in 0..length {
            let number = function * length + step;
            let op = if number == FAULTY_LOOP {
                "subi"
            } else {
                "addi"
            };
            let next = step + 1;
            _ = writeln!(
                text,
                "%k{step} = arith.constant {number} : i32
                %v{next} = affine.for %i = 0 to 3 iter_args(%sum = %v{step}) -> (i32) {{
                  %a = affine.load %m[%i] : memref<4xi32>
                  %b = arith.xori %a, %k{step} : i32
                  %c = arith.cmpi ne, %b, %y : i32
                  %d = scf.if %c -> (i32) {{
                    %p = arith.muli %b, %y : i32
                    %e = arith.{op} %sum, %p : i32
                    scf.yield %e : i32
                  }} else {{
                    scf.yield %sum : i32
                  }}
                  affine.store %d, %m[%i + 1] : memref<4xi32>
                  affine.yield %d : i32
                }}"
            );
        }
        let mut result = format!("%v{length}");
        if function % 2 == 1 {
            let callee = function - 1;
            _ = writeln!(
                text,
                "%r = call @f{callee}({result}, %y, %m) : (i32, i32, memref<4xi32>) -> i32"
            );
            result = "%r".into();
        }
        _ = writeln!(text, "return {result} : i32\n}}");
    }
    assert!(text.lines().count() >= 2000);
    text
}

#[track_caller]
fn assert_miscompilation_shrinks(program: &str) {
    let reduced = run(&["--cse", "--planted", "--reduce"], program, 0);
    assert_has(&reduced.errors, "the pass 'planted' is wrong");
    assert!(reduced.output.lines().count() < 25, "{}", reduced.output);
    let again = run(
        &["--cse", "--planted", "--verify-semantics"],
        &reduced.output,
        1,
    );
    assert_has(&again.errors, "the pass 'planted' is wrong");
}

#[test]
fn a_miscompilation_in_one_long_function_shrinks() {
    assert_miscompilation_shrinks(&program(1));
}

#[test]
fn a_miscompilation_among_many_functions_shrinks() {
    assert_miscompilation_shrinks(&program(20));
}

#[test]
fn a_panic_shrinks() {
    let reduced = run(&["--planted=panics", "--reduce"], &program(20), 0).output;
    assert!(reduced.lines().count() < 15, "{reduced}");
    assert_has(
        &run(&["--planted=panics"], &reduced, 1).errors,
        "panicked here: planted",
    );
}

const BRANCHES: &str = "func.func private @other()
func.func @f(%c: i1, %x: f32) -> f32 {
  %sum = arith.addf %x, %x : f32
  cf.cond_br %c, ^left, ^right
^left:
  call @other() : () -> ()
  cf.br ^join(%sum : f32)
^right:
  %root = math.sqrt %sum {note = 1} : f32
  cf.br ^join(%root : f32)
^join(%r: f32):
  return %r : f32
}";

#[test]
#[cfg(unix)]
fn a_command_says_what_is_interesting() {
    let reduced = Folder::new(BRANCHES)
        .succeed("'--reduce=grep -q math.sqrt'")
        .output;
    assert_has(&reduced, "math.sqrt");
    for gone in ["cf.", "@other", "addf", "note", "i1"] {
        assert_lacks(&reduced, gone);
    }
}

#[test]
#[cfg(unix)]
fn a_command_that_hangs_finds_nothing_interesting() {
    let folder = Folder::new("func.func private @kept()");
    folder.write("test.sh", "grep -q kept \"$1\" || exec sleep 600");
    assert_has(&folder.succeed("'--reduce=sh test.sh'").output, "@kept");
}

#[test]
#[cfg(unix)]
fn nothing_is_written_if_nothing_is_wrong() {
    let folder = Folder::new(BRANCHES);
    for (flags, message) in [
        ("--reduce --cse", "nothing to reduce"),
        ("--reduce=false", "the command fails on the input"),
        ("--reduce=./absent", "cannot run './absent'"),
        ("--reduce", "either passes or a command"),
        ("--reduce=true --cse", "either passes or a command"),
    ] {
        assert_has(&folder.fail(&format!("{flags} -o in.mlir")), message);
        assert_eq!(folder.read("in.mlir"), BRANCHES);
    }
}

//! Descriptions that are imported from TableGen.

use hir_core::Source;

use super::pipe;
use crate::{CONTEXT, assert_has};

const INCLUDES: &str = "/usr/lib/llvm-22/include";

const DEFINITIONS: &str = r#"
include "mlir/IR/OpBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
def D : Dialect { let name = "d"; }
def Mode : I32EnumAttr<"Mode", "", [I32EnumAttrCase<"up", 0>, I32EnumAttrCase<"down", 1>]>;
def Add : Op<D, "add", [Pure, Commutative, SameOperandsAndResultType]> {
  let summary = "Adds";
  let arguments = (ins AnyInteger:$a, AnyInteger:$b, Mode:$mode, UnitAttr:$exact);
  let results = (outs AnyInteger:$sum);
  let assemblyFormat = "$mode operands (`exact` $exact^)? attr-dict `:` type($sum)";
}
def Div : Op<D, "div", [NoMemoryEffect, DeclareOpInterfaceMethods<ConditionallySpeculatable>]> {
  let arguments = (ins I32:$a, I32:$b);
  let results = (outs I32);
  let assemblyFormat = "custom<Pair>($a, $b) attr-dict";
}
def Copy : Op<D, "copy"> {
  let arguments = (ins Arg<AnyMemRef, "", [MemRead]>:$from, Arg<AnyMemRef, "", [MemWrite]>:$to);
}
def Print : Op<D, "print", [MemoryEffects<[MemWrite]>]>;
def Load : Op<D, "load", [AlwaysSpeculatable, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]>;
def Rem : Op<D, "srem", [Pure]> { let arguments = (ins I32:$a, I32:$b); let results = (outs I32); }
def FRem : Op<D, "frem", [Pure]> { let arguments = (ins F32:$a, F32:$b); let results = (outs F32); }
def Zeros : Op<D, "zeros"> { let results = (outs Res<AnyMemRef, "", [MemAlloc]>:$buffer); }
def Shuffle : Op<D, "shuffle", [Pure]> { let arguments = (ins I32:$a); let results = (outs I32); }
def Gpu : Dialect { let name = "gpu"; }
def LaneId : Op<Gpu, "lane_id", [Pure]> { let results = (outs Index); }
def LaneShuffle : Op<Gpu, "shuffle", [Pure]> { let arguments = (ins I32:$a); let results = (outs I32); }
def Spawn : Op<D, "spawn", [RecursiveMemoryEffects]> { let regions = (region AnyRegion:$body); }
"#;

fn import(definitions: &str) -> String {
    let json = pipe(
        "/usr/lib/llvm-22/bin/llvm-tblgen",
        &["--dump-json", "-I", INCLUDES],
        definitions,
    )
    .unwrap();
    hir_describe::import_tablegen(&Source::from_text("ops.json", &json)).unwrap()
}

#[test]
#[ignore = "needs llvm-22 and libmlir-22-dev"]
fn the_importer_carries_over_only_what_tablegen_says() {
    insta::assert_snapshot!(import(DEFINITIONS));
}

#[test]
#[ignore = "needs llvm-22 and libmlir-22-dev"]
fn imported_gpu_ops_are_read_hoisted_and_printed_for_mlir_opt() {
    let gpu = hir_testing::load_dialect(
        &CONTEXT,
        &import(r#"include "mlir/Dialect/GPU/IR/GPUOps.td""#),
    );
    let text = "func.func @f(%n: index, %m: memref<?xindex>) {
      affine.for %i = 0 to %n {
        %id = gpu.thread_id y upper_bound 64
        gpu.barrier
        memref.store %id, %m[%i] : memref<?xindex>
      }
      return
    }";
    let run = hir_testing::run(
        &gpu,
        &[
            "--allow-unregistered-dialect",
            "--loop-invariant-code-motion",
        ],
        text,
    );
    let printed = pipe("/usr/lib/llvm-22/bin/mlir-opt", &[], &run.output).unwrap();
    let place = |op| printed.find(op).expect(&run.errors);
    assert!(
        place("gpu.thread_id") < place("affine.for") && place("affine.for") < place("gpu.barrier")
    );
}

#[test]
fn the_importer_refuses_other_files() {
    for (text, message) in [
        ("def X;", "not JSON"),
        ("[]", "no records"),
        (r#"{"!instanceof": {}}"#, "no op"),
    ] {
        assert_has(&crate::fail(&["--import-tablegen=-"], text), message);
    }
}

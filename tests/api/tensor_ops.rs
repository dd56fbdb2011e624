//! What the ops of `tensor` and `bufferization` do when they are run, and that no pass changes it.

use hir_core::{Module, Name};
use hir_interpreter::{Datum, HaltKind, Limits, Machine};
use hir_pass::Pipeline;

use crate::{CONTEXT, assert_has, files, parse, succeed};

/// The names of the public functions in `text`.
pub(crate) fn programs(text: &str) -> impl Iterator<Item = &str> {
    let headers = text
        .lines()
        .filter_map(|line| line.strip_prefix("func.func @"));
    headers.map(|header| header.split('(').next().unwrap())
}

/// What the function `name` gives.
pub(crate) fn result_of(module: &Module, name: &str) -> Datum {
    let results = Machine::new(module, Limits::default()).call(Name::new(name), []);
    results
        .unwrap_or_else(|halt| panic!("@{name}: {halt}"))
        .remove(0)
}

/// What each program of `text` gives after `pipeline`.
fn results_after(text: &str, pipeline: &str) -> String {
    let mut module = parse(text);
    Pipeline::parse(&CONTEXT, pipeline)
        .unwrap()
        .run(&mut module)
        .unwrap();
    let line = |name| format!("{name}: {}\n", result_of(&module, name));
    programs(text).map(line).collect()
}

#[test]
fn each_program_gives_the_same_after_every_pass() {
    let passes = hir_pass::passes(&CONTEXT).iter().map(|info| info.name);
    // A loop that shares tensors cannot be lowered to branches, or to another loop.
    let passes = passes
        .filter(|name| !name.starts_with("convert-scf") && !name.starts_with("scf-forall-to"));
    let others = [
        "loop-peel{front=1 back=1}",
        "loop-unroll{full}",
        "inline,optimize-loops",
    ];
    let pipelines: Vec<_> = passes.chain(others).collect();
    for (path, text) in files("programs/tensors", "mlir") {
        let results = results_after(&text, "");
        for pipeline in &pipelines {
            assert_eq!(results_after(&text, pipeline), results, "{pipeline}");
        }
        insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), results);
    }
}

/// Values for the ops of [`UNDEFINED`].
const PRELUDE: &str = "
    %c4 = arith.constant 4 : index
    %c3 = arith.constant 3 : index
    %minus = arith.constant -1 : index
    %x = arith.constant 0 : i8
    %true = arith.constant true
    %t = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi8>
    %d = tensor.cast %t : tensor<4xi8> to tensor<?xi8>
    %twice = arith.constant dense<1> : tensor<2x1xindex>
    %far = arith.constant dense<4> : tensor<1x1xindex>
    %two = arith.constant dense<1> : tensor<2xi8>
    %m = memref.alloc(%c3) : memref<?xi8>";

const UNDEFINED: [&str; 19] = [
    "tensor.extract %t[%c4] : tensor<4xi8>",
    "tensor.insert %x into %t[%minus] : tensor<4xi8>",
    "tensor.dim %t, %c3 : tensor<4xi8>",
    "tensor.empty(%minus) : tensor<?xi8>",
    "tensor.cast %d : tensor<?xi8> to tensor<3xi8>",
    "tensor.extract_slice %t[%c3] [2] [1] : tensor<4xi8> to tensor<2xi8>",
    "tensor.extract_slice %t[0] [2] [%minus] : tensor<4xi8> to tensor<2xi8>",
    "tensor.extract_slice %t[0] [%minus] [1] : tensor<4xi8> to tensor<?xi8>",
    "tensor.insert_slice %two into %t[%c3] [2] [1] : tensor<2xi8> into tensor<4xi8>",
    "tensor.insert_slice %d into %t[0] [%c3] [1] : tensor<?xi8> into tensor<4xi8>",
    "tensor.expand_shape %d [[0, 1]] output_shape [%c3, 2] : tensor<?xi8> into tensor<?x2xi8>",
    "tensor.collapse_shape %d [] : tensor<?xi8> into tensor<i8>",
    "tensor.concat dim(0) %d, %d : (tensor<?xi8>, tensor<?xi8>) -> tensor<7xi8>",
    "tensor.pad %t low[%minus] high[0] { ^bb0(%i: index): tensor.yield %x : i8 } : tensor<4xi8> to tensor<?xi8>",
    "tensor.pad %t low[%c3] high[0] { ^bb0(%i: index): tensor.yield %x : i8 } : tensor<4xi8> to tensor<8xi8>",
    "tensor.gather %t[%far] gather_dims([0]) : (tensor<4xi8>, tensor<1x1xindex>) -> tensor<1xi8>",
    "tensor.scatter %two into %t[%twice] scatter_dims([0]) unique : (tensor<2xi8>, tensor<4xi8>, tensor<2x1xindex>) -> tensor<4xi8>",
    "bufferization.materialize_in_destination %t in writable %m : (tensor<4xi8>, memref<?xi8>) -> ()",
    "bufferization.dealloc (%m : memref<?xi8>) if (%true)  memref.dealloc %m : memref<?xi8>",
];

#[test]
fn undefined_ops_halt_and_are_not_speculated() {
    for op in UNDEFINED {
        let module = parse(&format!("func.func @main() {{ {PRELUDE}\n{op}\nreturn }}"));
        let halt = Machine::new(&module, Limits::default())
            .call(Name::new("main"), [])
            .expect_err(op);
        assert_eq!(halt.kind(), HaltKind::Undefined, "{op}: {halt}");

        let function = module.children().last().unwrap();
        let body = function.root().region(function, 0);
        let last = body.terminator(function).previous(function).unwrap();
        assert!(last.may_be_undefined(function), "{op}");
    }
}

#[test]
fn a_shared_tensor_is_updated_in_place() {
    // To copy the tensor in each iteration would take 2^32 steps.
    let module = parse(
        "func.func @main() -> i8 {
          %one = arith.constant dense<1> : tensor<1xi8>
          %last = arith.constant 65535 : index
          %init = tensor.empty() : tensor<65536xi8>
          %all = scf.forall (%i) in (65536) shared_outs(%o = %init) -> (tensor<65536xi8>) {
            scf.forall.in_parallel {
              tensor.parallel_insert_slice %one into %o[%i] [1] [1] : tensor<1xi8> into tensor<65536xi8>
            }
          }
          %x = tensor.extract %all[%last] : tensor<65536xi8>
          return %x : i8
        }",
    );
    let limits = Limits {
        fuel: 1 << 20,
        ..Limits::default()
    };
    let results = Machine::new(&module, limits).call(Name::new("main"), []);
    assert_eq!(results.unwrap()[0].to_string(), "1");
}

#[test]
fn an_op_that_uses_its_own_result_is_left_alone() {
    let text = "func.func @f(%x: f32) -> (tensor<?xf32>, f32) {
        cf.br ^exit
      ^unreachable:
        %padded = tensor.pad %padded low[0] high[0] { ^bb0(%i: index): tensor.yield %x : f32 } : tensor<?xf32> to tensor<?xf32>
        return %padded, %x : tensor<?xf32>, f32
      ^exit:
        cf.br ^exit
      }";
    assert_has(
        &succeed(&["--canonicalize=region-simplify=disabled"], text),
        "tensor.pad",
    );
}

#[test]
fn allocations_of_tensors_are_neither_merged_nor_hoisted() {
    let text = "func.func private @use(tensor<4xf32>, tensor<4xf32>)
      func.func @f() {
        affine.for %i = 0 to 100 {
          %a = bufferization.alloc_tensor() : tensor<4xf32>
          %b = bufferization.alloc_tensor() : tensor<4xf32>
          func.call @use(%a, %b) : (tensor<4xf32>, tensor<4xf32>) -> ()
        }
        return
      }";
    let output = succeed(&["--cse", "--optimize-loops"], text);
    let (_, in_loop) = output.split_once("affine.for").unwrap();
    assert_eq!(in_loop.matches("alloc_tensor").count(), 2, "{output}");
}

#[test]
fn a_buffer_that_has_become_a_tensor_has_escaped() {
    // The callee may reach the buffer through the tensor, so each store must be made before the call.
    let text = "func.func private @use(tensor<index>)
      func.func @f() {
        %cell = memref.alloc() : memref<index>
        %t = bufferization.to_tensor %cell restrict : memref<index> to tensor<index>
        affine.for %i = 0 to 100 {
          memref.store %i, %cell[] : memref<index>
          func.call @use(%t) : (tensor<index>) -> ()
        }
        return
      }";
    let output = succeed(&["--optimize-loops"], text);
    let before_call = output
        .split_once("affine.for")
        .unwrap()
        .1
        .split_once("call")
        .unwrap()
        .0;
    assert_has(before_call, "memref.store");
}

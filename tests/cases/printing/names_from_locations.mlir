// RUN: hir-opt %s --mlir-use-nameloc-as-prefix --mlir-print-unique-ssa-ids

func.func @f(%x: i32 loc("x"), %c: i1 loc("a b"("f.c":1:2)), %u: i8) -> i32 {
  %k = arith.constant 1 : i32 loc("named")
  %k2 = arith.constant 1 : i32
  %0 = arith.addi %x, %k : i32 loc("sum")
  %1 = arith.addi %0, %0 : i32 loc("sum")
  %q:2 = arith.mului_extended %0, %1 : i32 loc("pair")
  %z:2 = scf.if %c -> (i32, i32) {
    %2 = arith.addi %x, %k2 : i32 loc(callsite("n"("a.c":1:2) at "b.c":3:4))
    %k3 = arith.constant 1 : i32
    scf.yield %2, %2 : i32, i32 loc(fused<"m">["a.c":1:2 to :5, "9z"])
  } else {
    %2 = arith.muli %x, %q#1 : i32 loc("9z")
    %k3 = arith.constant 1 : i32 loc(unknown)
    scf.yield %2, %x : i32, i32  loc(callsite("n" at callsite("b.c":3:4 at "m"("q":1:1))))
  } loc("both")
  cf.br ^b(%z#1 : i32)
^b(%r: i32 loc("r")):
  return %r : i32
}
func.func @g(%x: i32) -> i32 {
  %k = arith.constant 1 : i32
  %0 = arith.addi %x, %k : i32 loc("")
  return %0 : i32
}

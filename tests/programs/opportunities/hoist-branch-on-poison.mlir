// The condition may be poison, but the first iteration branches on it anyway.
// expect: 7343947751951122894
// at-most: scf.if=4

func.func @kernel(%a: memref<?xi64>, %b: memref<?xi64>, %n: index {llvm.noundef}, %p: index {llvm.noundef}) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = arith.index_cast %p : index to i64
  %limit = arith.addi %p, %c1 overflow<nsw> : index
  %t = arith.cmpi slt, %limit, %n : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> (i64) {
    scf.if %t {
      memref.store %s, %b[%i] : memref<?xi64>
    }
    %u = arith.addi %s, %x : i64
    scf.yield %u : i64
  }
  return %r : i64
}

func.func @main() -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 200 : index
  %size = arith.constant 256 : index
  %p = arith.constant 70 : index
  %factor = arith.constant 31 : i64
  %a = memref.alloc(%size) : memref<?xi64>
  %b = memref.alloc(%size) : memref<?xi64>
  scf.for %i = %c0 to %size step %c1 {
    %v = arith.index_cast %i : index to i64
    memref.store %v, %a[%i] : memref<?xi64>
    memref.store %factor, %b[%i] : memref<?xi64>
  }
  %none = call @kernel(%a, %b, %c0, %c0) : (memref<?xi64>, memref<?xi64>, index, index) -> i64
  %full = call @kernel(%a, %b, %n, %p) : (memref<?xi64>, memref<?xi64>, index, index) -> i64
  %seed = arith.xori %none, %full : i64
  %digest = scf.for %i = %c0 to %size step %c1 iter_args(%h = %seed) -> (i64) {
    %v = memref.load %b[%i] : memref<?xi64>
    %scaled = arith.muli %h, %factor : i64
    %next = arith.addi %scaled, %v : i64
    scf.yield %next : i64
  }
  return %digest : i64
}

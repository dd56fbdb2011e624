// A buffer on the stack outlives an iteration of a while loop, but not one of a for loop.
// expect: -4647568195226516630

func.func @kernel(%a: memref<?xi64>, %b: memref<?xi64>, %n: index, %p: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = arith.index_cast %p : index to i64
  %first = memref.alloca() : memref<i64>
  memref.store %x, %first[] : memref<i64>
  %r:2 = scf.while (%j = %c0, %m = %first) : (index, memref<i64>) -> (index, memref<i64>) {
    %go = arith.cmpi slt, %j, %p : index
    scf.condition(%go) %j, %m : index, memref<i64>
  } do {
  ^bb0(%i: index, %earlier: memref<i64>):
    %fresh = memref.alloca() : memref<i64>
    %v = memref.load %earlier[] : memref<i64>
    %w = arith.addi %v, %x : i64
    memref.store %w, %fresh[] : memref<i64>
    %next = arith.addi %i, %c1 : index
    scf.yield %next, %fresh : index, memref<i64>
  }
  %last = memref.load %r#1[] : memref<i64>
  return %last : i64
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

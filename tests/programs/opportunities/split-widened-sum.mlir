// A narrow counter is shifted, and then widened.
// expect: -7979039729366601728
// at-most: arith.select=0

func.func @kernel(%a: memref<?xi64>, %b: memref<?xi64>, %n: index {llvm.noundef}, %p: index {llvm.noundef}) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = arith.index_cast %p : index to i64
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %five = arith.constant 5 : i32
  %m = arith.index_cast %n : index to i32
  %r = scf.for %i = %zero to %m step %one iter_args(%s = %x) -> (i64) : i32 {
    %k = arith.addi %i, %five : i32
    %wide = arith.index_cast %k : i32 to index
    %t = arith.cmpi slt, %wide, %p : index
    %e = arith.select %t, %x, %s : i64
    %u = arith.addi %e, %s : i64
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

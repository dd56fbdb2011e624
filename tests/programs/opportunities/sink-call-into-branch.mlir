// Only one branch needs the result of the call.
// expect: 8087872242008393174
// at-most: arith.muli=100

func.func private @square(%x: i64) -> i64 {
  %s = arith.muli %x, %x : i64
  return %s : i64
}

func.func @kernel(%a: memref<?xi64>, %b: memref<?xi64>, %n: index {llvm.noundef}, %p: index {llvm.noundef}) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = arith.index_cast %p : index to i64
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> (i64) {
    %v = func.call @square(%s) : (i64) -> i64
    %odd = arith.index_cast %i : index to i1
    %u = scf.if %odd -> (i64) {
      %w = arith.addi %s, %v : i64
      scf.yield %w : i64
    } else {
      scf.yield %s : i64
    }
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

// The point is the bound less the outer counter, which cannot wrap.
// expect: 3728192014394643308
// at-most: affine.if=0

func.func @kernel(%a: memref<?xi64>, %b: memref<?xi64>, %n: index {llvm.noundef}, %p: index {llvm.noundef}) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = arith.index_cast %p : index to i64
  affine.for %i = 0 to %p {
    affine.for %j = 0 to %p {
      affine.if affine_set<(i, j)[p] : (i + j - p >= 0)>(%i, %j)[%p] {
        %v = affine.load %a[%i] : memref<?xi64>
        affine.store %v, %b[%j] : memref<?xi64>
      }
    }
  }
  return %x : i64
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

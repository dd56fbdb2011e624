// RUN: hir-opt %s --canonicalize=test-convergence=true

func.func @composed_into_a_quotient(%i: index) -> index {
  %next = affine.apply affine_map<(d0) -> (d0 + 5)>(%i)
  %tiles = affine.apply affine_map<(d0) -> (d0 ceildiv 3)>(%next)
  return %tiles : index
}

// Without its first term, the last dividend could overflow where the whole did not.
func.func @terms_that_cancel(%i: index, %j: index, %k: index) -> (index, index, index) {
  %a = affine.apply affine_map<(d0, d1) -> (d0 + d1 + 2 - d0)>(%i, %j)
  %b = affine.apply affine_map<(d0) -> (d0 mod 4 + (d0 floordiv 4) * 4)>(%i)
  %sum = affine.apply affine_map<(d0, d1, d2) -> (d0 * 4 + (d1 + d2))>(%i, %j, %k)
  %c = affine.apply affine_map<(d0) -> (d0 mod 4)>(%sum)
  return %a, %b, %c : index, index, index
}

func.func @digits(%i: index) -> (index, index) {
  %d:3 = affine.delinearize_index %i into (3, 4) : index, index, index
  %whole = affine.apply affine_map<(d0, d1, d2) -> (d2 + d0 * 12 + d1 * 4 + 1)>(%d#0, %d#1, %d#2)
  %other = affine.apply affine_map<(d0, d1, d2) -> (d2 + d0 * 16 + d1 * 4)>(%d#0, %d#1, %d#2)
  return %whole, %other : index, index
}

func.func @bounds_of_counters(%m: memref<4x4x4xindex>) {
  affine.for %tile = 0 to 16 step 4 {
    affine.for %i = 0 to 4 {
      affine.store %i, %m[(%tile + %i) floordiv 4, (%tile + %i) mod 4, (%i + 1) mod 4] : memref<4x4x4xindex>
    }
  }
  return
}

func.func @extremes(%i: index, %j: index) -> (index, index, index) {
  %inner = affine.min affine_map<(d0) -> (d0 + 2, 16)>(%i)
  %merged = affine.min affine_map<(d0, d1, d2) -> (d0, d1 + 1, d2)>(%inner, %i, %j)
  %apart = affine.max affine_map<(d0, d1) -> (d0, d1)>(%inner, %j)
  %only = affine.max affine_map<(d0) -> (d0 + 1, d0 + 3)>(%j)
  return %merged, %apart, %only : index, index, index
}

func.func @other_users(%m: memref<8xi32>, %n: index) {
  %any = memref.cast %m : memref<8xi32> to memref<?xi32>
  %next = affine.apply affine_map<(d0) -> (d0 + 1)>(%n)
  affine.prefetch %any[%next], read, locality<3>, data : memref<?xi32>
  %v = affine.vector_load %any[%next] : memref<?xi32>, vector<2xi32>
  affine.if affine_set<(d0) : (d0 >= 0)>(%n) {
    affine.vector_store %v, %any[%n] : memref<?xi32>, vector<2xi32>
  } else {
  }
  %zero = arith.constant 0 : i32
  affine.parallel (%i) = (0) to (%next) {
    affine.store %zero, %m[%i] : memref<8xi32>
  }
  return
}

// Each constant fits an index of 32 bits, and the merged ones would not.
func.func @merged_constants(%x: index, %y: index) -> (index, index, index) {
  %scaled = affine.apply affine_map<()[s0] -> (s0 * 65536)>()[%x]
  %product = affine.apply affine_map<()[s0] -> (s0 * 32768)>()[%scaled]
  %shifted = affine.apply affine_map<()[s0] -> (s0 + 2147483647)>()[%x]
  %sum = affine.apply affine_map<()[s0] -> (s0 + 1)>()[%shifted]
  %terms = affine.apply affine_map<()[s0, s1] -> (s0 * 1073741824 + s1 + s0 * 1073741824 - s1)>()[%x, %y]
  return %product, %sum, %terms : index, index, index
}

// One value is two operands here, whose terms must stay apart as well.
func.func @merged_operands(%x: index, %y: index) -> (index, index, index) {
  %sum = affine.apply affine_map<()[s0, s1, s2] -> (s2 + s0 * 2147483647 + s1 - s2)>()[%x, %x, %y]
  %least = affine.min affine_map<()[s0, s1] -> (s0 * 2147483647 + s1, 4, 8)>()[%x, %x]
  %inner = affine.apply affine_map<()[s0, s1] -> (s0 * 2147483647 + s1)>()[%x, %x]
  %outer = affine.apply affine_map<()[s0] -> (s0 floordiv 3)>()[%inner]
  return %sum, %least, %outer : index, index, index
}

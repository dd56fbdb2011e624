// RUN: hir-opt %s

#tile = affine_map<(i)[n] -> (4, n - i)>
#diagonal = affine_set<(i, j)[n] : (i - j == 0, n - i - 1 >= 0)>

func.func private @loops(%m: memref<?x?xf32>, %n: index, %x: f32) -> f32 {
  %sum = affine.for %i = 0 to %n step 4 iter_args(%total = %x) -> (f32) {
    affine.for %j = max affine_map<(i) -> (0, i - 2)>(%i) to min #tile(%i)[%n] {
      %moved = affine.apply affine_map<(i, j) -> ((i * 3 + j) floordiv 2 - j mod 5 + i ceildiv 7)>(%i, %j)
      %chosen = affine.if #diagonal(%i, %j)[%n] -> f32 {
        %loaded = affine.load %m[%moved, symbol(%n) - 1] : memref<?x?xf32>
        affine.yield %loaded : f32
      } else {
        affine.yield %x : f32
      }
      affine.store %chosen, %m[%i, -%j] : memref<?x?xf32>
    }
    affine.yield %total : f32
  }
  %reduced = affine.parallel (%i, %j) = (0, max(1, symbol(%n))) to (8, 9) step (1, 2) reduce ("addf") -> f32 {
    affine.yield %sum : f32
  }
  return %reduced : f32
}

func.func private @indices(%m: memref<8xf32>, %far: memref<8xf32, 1>, %tag: memref<1xi32>, %n: index) {
  %least = affine.min #tile(%n)[%n]
  %most = affine.max #tile(%n)[%n]
  %digits:3 = affine.delinearize_index %n into (%least, 4) : index, index, index
  %whole = affine.linearize_index disjoint [%digits#0, %digits#1] by (2, %most) : index
  %lanes = affine.vector_load %m[%n] : memref<8xf32>, vector<4xf32>
  affine.vector_store %lanes, %m[0] : memref<8xf32>, vector<4xf32>
  affine.prefetch %m[%n + 1], read, locality<3>, instr : memref<8xf32>
  affine.dma_start %m[%n], %far[0], %tag[0], %n : memref<8xf32>, memref<8xf32, 1>, memref<1xi32>
  affine.dma_wait %tag[0], %n : memref<1xi32>
  return
}

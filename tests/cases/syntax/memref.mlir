// RUN: hir-opt %s

memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]> {alignment = 16}
memref.global @scratch : memref<4xf32> = uninitialized
memref.global @elsewhere : memref<f32>

func.func @buffers(%n: index, %x: f32) {
  %terse = "memref.alloca"() : () -> memref<2xf32>
  %heap = memref.alloc(%n) {alignment = 64} : memref<?xf32>
  %laid_out = memref.alloc()[%n] : memref<4xf32, affine_map<(i)[s] -> (i + s)>, 1>
  %stack = memref.alloca() : memref<f32>
  %grown = memref.realloc %heap(%n) : memref<?xf32> to memref<?xf32>
  %table = memref.get_global @table : memref<2xi32>
  %kept = memref.alloca_scope -> (f32) {
    memref.alloca_scope.return %x : f32
  }
  %loaded = memref.load %grown[%n] {nontemporal = true} : memref<?xf32>
  memref.store %loaded, %stack[] : memref<f32>
  memref.prefetch %grown[%n], write, locality<2>, data : memref<?xf32>
  %old = memref.atomic_rmw addf %x, %grown[%n] : (f32, memref<?xf32>) -> f32
  %older = memref.generic_atomic_rmw %grown[%n] : memref<?xf32> {
  ^bb0(%current: f32):
    memref.atomic_yield %x : f32
  }
  memref.copy %grown, %grown : memref<?xf32> to memref<?xf32>
  memref.dealloc %grown : memref<?xf32>
  return
}

func.func @views(%m: memref<4x8xf32>, %bytes: memref<256xi8>, %shape: memref<1xindex>, %n: index) {
  %unranked = memref.cast %m : memref<4x8xf32> to memref<*xf32>
  %shared = memref.memory_space_cast %m : memref<4x8xf32> to memref<4x8xf32, 3>
  %row = memref.subview %m[%n, 0] [1, 8] [1, 1] : memref<4x8xf32> to memref<8xf32, strided<[1], offset: ?>>
  %floats = memref.view %bytes[%n][%n] : memref<256xi8> to memref<?xf32>
  %turned = memref.transpose %m (i, j) -> (j, i) : memref<4x8xf32> to memref<8x4xf32, strided<[1, 8]>>
  %flat = memref.collapse_shape %m [[0, 1]] : memref<4x8xf32> into memref<32xf32>
  %square = memref.expand_shape %floats [[0, 1]] output_shape [%n, 2] : memref<?xf32> into memref<?x2xf32>
  %reshaped = memref.reshape %m(%shape) : (memref<4x8xf32>, memref<1xindex>) -> memref<?xf32>
  %odd = memref.reinterpret_cast %m to offset: [1], sizes: [%n], strides: [2]
    : memref<4x8xf32> to memref<?xf32, strided<[2], offset: 1>>
  %aligned = memref.assume_alignment %m, 16 : memref<4x8xf32>
  %apart:2 = memref.distinct_objects %m, %bytes : memref<4x8xf32>, memref<256xi8>
  %parts:4 = memref.extract_strided_metadata %flat : memref<32xf32> -> memref<f32>, index, index, index
  %address = memref.extract_aligned_pointer_as_index %m : memref<4x8xf32> -> index
  %size = memref.dim %unranked, %n : memref<*xf32>
  %rank = memref.rank %unranked : memref<*xf32>
  return
}

func.func @transfers(%from: memref<8xf32>, %to: memref<8xf32, 1>, %tag: memref<1xi32>, %n: index) {
  memref.dma_start %from[%n], %to[%n], %n, %tag[%n], %n, %n : memref<8xf32>, memref<8xf32, 1>, memref<1xi32>
  memref.dma_wait %tag[%n], %n : memref<1xi32>
  return
}

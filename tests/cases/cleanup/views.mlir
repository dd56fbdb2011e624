// RUN: hir-opt %s --canonicalize=test-convergence=true

func.func @static_buffers(%x: i32, %bytes: memref<64xi8>) -> (i32, i32, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %heap = memref.alloc(%c4, %c4) {alignment = 64 : i64} : memref<?x?xi32>
  %stack = memref.alloca(%c4) : memref<?xi32>
  memref.store %x, %heap[%c1, %c1] : memref<?x?xi32>
  memref.store %x, %stack[%c1] : memref<?xi32>
  %old = memref.atomic_rmw addi %x, %heap[%c1, %c1] : (i32, memref<?x?xi32>) -> i32
  %any = memref.cast %bytes : memref<64xi8> to memref<?xi8>
  %words = memref.view %any[%c4][%c4] : memref<?xi8> to memref<?xi32>
  memref.store %old, %words[%c0] : memref<?xi32>
  %same = memref.view %bytes[%c0][] : memref<64xi8> to memref<64xi8>
  %size = memref.dim %same, %c0 : memref<64xi8>
  %back = memref.load %stack[%c1] : memref<?xi32>
  memref.dealloc %heap : memref<?x?xi32>
  return %old, %back, %size : i32, i32, index
}

func.func @static_windows(%m: memref<8x8xi32>) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %any = memref.cast %m : memref<8x8xi32> to memref<?x?xi32>
  %row = memref.subview %any[%c2, %c1] [1, %c2] [1, %c2] : memref<?x?xi32> to memref<?xi32, strided<[?], offset: ?>>
  %a = memref.load %row[%c1] : memref<?xi32, strided<[?], offset: ?>>
  %top = memref.subview %m[0, 0] [4, 8] [1, 1] : memref<8x8xi32> to memref<4x8xi32>
  %flat = memref.reinterpret_cast %top to offset: [%c2], sizes: [%c2], strides: [%c1] : memref<4x8xi32> to memref<?xi32, strided<[?], offset: ?>>
  %b = memref.load %flat[%c0] : memref<?xi32, strided<[?], offset: ?>>
  return %a, %b : i32, i32
}

// The static form of this window would not verify.
func.func @window_out_of_bounds(%m: memref<4xi32>) -> index {
  %c9 = arith.constant 9 : index
  %part = memref.subview %m[%c9] [1] [1] : memref<4xi32> to memref<1xi32, strided<[1], offset: ?>>
  %base, %offset, %size, %stride = memref.extract_strided_metadata %part : memref<1xi32, strided<[1], offset: ?>> -> memref<i32>, index, index, index
  %sum = arith.addi %offset, %size : index
  return %sum : index
}

// With both sizes static, the second window would be read as having dropped its first dimension.
func.func @dropped_dimensions(%m: memref<?x?xi32, strided<[?, ?]>>) -> (index, index) {
  %c1 = arith.constant 1 : index
  %row = memref.subview %m[0, 0] [1, %c1] [1, 1] : memref<?x?xi32, strided<[?, ?]>> to memref<?xi32, strided<[?]>>
  %column = memref.subview %m[0, 0] [%c1, 1] [1, 1] : memref<?x?xi32, strided<[?, ?]>> to memref<?xi32, strided<[?]>>
  %of_row:4 = memref.extract_strided_metadata %row : memref<?xi32, strided<[?]>> -> memref<i32>, index, index, index
  %of_column:4 = memref.extract_strided_metadata %column : memref<?xi32, strided<[?]>> -> memref<i32>, index, index, index
  return %of_row#3, %of_column#3 : index, index
}

// The strides of the static forms would overflow.
func.func @too_large(%is_run: i1, %m: memref<1xi32, strided<[1099511627776]>>) {
  %large = arith.constant 2147483647 : index
  scf.if %is_run {
    %buffer = memref.alloc(%large, %large, %large) : memref<?x?x?xi32>
    %window = memref.subview %m[0] [1] [%large] : memref<1xi32, strided<[1099511627776]>> to memref<1xi32, strided<[?]>>
    func.call @keep(%buffer, %window) : (memref<?x?x?xi32>, memref<1xi32, strided<[?]>>) -> ()
  }
  return
}

func.func private @keep(memref<?x?x?xi32>, memref<1xi32, strided<[?]>>)

func.func @views_that_change_nothing(%m: memref<?xi32, strided<[?], offset: ?>>, %x: i32) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %m, %c0 : memref<?xi32, strided<[?], offset: ?>>
  %whole = memref.subview %m[0] [%n] [1] : memref<?xi32, strided<[?], offset: ?>> to memref<?xi32, strided<[?], offset: ?>>
  %base, %offset, %size, %stride = memref.extract_strided_metadata %whole : memref<?xi32, strided<[?], offset: ?>> -> memref<i32>, index, index, index
  %again = memref.reinterpret_cast %base to offset: [%offset], sizes: [%size], strides: [%stride] : memref<i32> to memref<?xi32, strided<[?], offset: ?>>
  %far = memref.memory_space_cast %again : memref<?xi32, strided<[?], offset: ?>> to memref<?xi32, strided<[?], offset: ?>, 1>
  %near = memref.memory_space_cast %far : memref<?xi32, strided<[?], offset: ?>, 1> to memref<?xi32, strided<[?], offset: ?>>
  %aligned = memref.assume_alignment %near, 4 : memref<?xi32, strided<[?], offset: ?>>
  %implied = memref.assume_alignment %aligned, 2 : memref<?xi32, strided<[?], offset: ?>>
  memref.store %x, %implied[%c0] : memref<?xi32, strided<[?], offset: ?>>
  return
}

func.func @transposes(%m: memref<2x3x4xi32>) -> i32 {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %once = memref.transpose %m (i, j, k) -> (j, k, i) : memref<2x3x4xi32> to memref<3x4x2xi32, strided<[4, 1, 12]>>
  %twice = memref.transpose %once (i, j, k) -> (j, i, k) : memref<3x4x2xi32, strided<[4, 1, 12]>> to memref<4x3x2xi32, strided<[1, 4, 12]>>
  %back = memref.transpose %twice (i, j, k) -> (k, j, i) : memref<4x3x2xi32, strided<[1, 4, 12]>> to memref<2x3x4xi32, strided<[12, 4, 1]>>
  %x = memref.load %twice[%c2, %c1, %c1] : memref<4x3x2xi32, strided<[1, 4, 12]>>
  memref.store %x, %back[%c1, %c2, %c2] : memref<2x3x4xi32, strided<[12, 4, 1]>>
  return %x : i32
}

func.func @reshapes(%m: memref<2x3x4xi32>) -> (i32, i32, i32) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c12 = arith.constant 12 : index
  %flat = memref.collapse_shape %m [[0, 1, 2]] : memref<2x3x4xi32> into memref<24xi32>
  %rows = memref.expand_shape %flat [[0, 1]] output_shape [6, 4] : memref<24xi32> into memref<6x4xi32>
  %a = memref.load %rows[%c2, %c1] : memref<6x4xi32>
  %any = memref.cast %m : memref<2x3x4xi32> to memref<?x?x4xi32>
  %merged = memref.collapse_shape %any [[0, 1, 2]] : memref<?x?x4xi32> into memref<?xi32>
  %halves = memref.expand_shape %merged [[0, 1]] output_shape [%c2, %c12] : memref<?xi32> into memref<?x?xi32>
  %b = memref.load %halves[%c1, %c2] : memref<?x?xi32>
  %columns = memref.expand_shape %flat [[0, 1]] output_shape [4, 6] : memref<24xi32> into memref<4x6xi32>
  %c = memref.load %columns[%c2, %c1] : memref<4x6xi32>
  return %a, %b, %c : i32, i32, i32
}

// The size is read before the list changes.
func.func @listed_size(%m: memref<6xi32>) -> index {
  %c0 = arith.constant 0 : index
  %c6 = arith.constant 6 : i32
  %c9 = arith.constant 9 : i32
  %list = memref.alloca() : memref<1xi32>
  memref.store %c6, %list[%c0] : memref<1xi32>
  %reshaped = memref.reshape %m(%list) : (memref<6xi32>, memref<1xi32>) -> memref<?xi32>
  memref.store %c9, %list[%c0] : memref<1xi32>
  %size = memref.dim %reshaped, %c0 : memref<?xi32>
  return %size : index
}

func.func @copies(%a: memref<4xi32>, %b: memref<4xi32>, %none: memref<0xi32>, %other: memref<0xi32>) {
  %source = memref.cast %a : memref<4xi32> to memref<?xi32, strided<[?], offset: ?>>
  memref.copy %source, %b : memref<?xi32, strided<[?], offset: ?>> to memref<4xi32>
  memref.copy %none, %other : memref<0xi32> to memref<0xi32>
  return
}

// A scope in a loop frees its buffer after each iteration, and stays.
func.func @scopes(%m: memref<4xi32>, %x: i32) {
  %c0 = arith.constant 0 : index
  memref.alloca_scope {
    memref.store %x, %m[%c0] : memref<4xi32>
  }
  affine.for %i = 0 to 4 {
    memref.alloca_scope {
      %slot = memref.alloca() : memref<4xi32>
      memref.copy %m, %slot : memref<4xi32> to memref<4xi32>
      memref.copy %slot, %m : memref<4xi32> to memref<4xi32>
    }
  }
  memref.alloca_scope {
    %slot = memref.alloca() : memref<4xi32>
    memref.copy %m, %slot : memref<4xi32> to memref<4xi32>
    memref.copy %slot, %m : memref<4xi32> to memref<4xi32>
  }
  return
}

func.func @unused_reallocation(%n: index) {
  %small = memref.alloc() : memref<4xi32>
  %large = memref.realloc %small : memref<4xi32> to memref<8xi32>
  memref.dealloc %large : memref<8xi32>
  return
}

memref.global "private" constant @primes : memref<2x2xi32> = dense<[[2, 3], [5, 7]]>
memref.global "private" constant @nines : memref<4xi32> = dense<9>
memref.global "private" @variable : memref<4xi32> = dense<1>

func.func @constant_globals(%i: index) -> (i32, i32, i32, i32) {
  %c1 = arith.constant 1 : index
  %primes = memref.get_global @primes : memref<2x2xi32>
  %nines = memref.get_global @nines : memref<4xi32>
  %variable = memref.get_global @variable : memref<4xi32>
  %five = affine.load %primes[%c1, 0] : memref<2x2xi32>
  %nine = memref.load %nines[%i] : memref<4xi32>
  %some_prime = memref.load %primes[%c1, %i] : memref<2x2xi32>
  %anything = memref.load %variable[%c1] : memref<4xi32>
  return %five, %nine, %some_prime, %anything : i32, i32, i32, i32
}

// Programs that MLIR can also compile. Each public function takes nothing and gives a tensor of i64.

func.func private @grid() -> tensor<3x4xi64> {
  %0 = arith.constant dense<[[0, 1, 2, 3], [10, 11, 12, 13], [20, 21, 22, 23]]> : tensor<3x4xi64>
  // Compiled callers write to the result in place.
  %1 = bufferization.alloc_tensor() copy(%0) : tensor<3x4xi64>
  return %1 : tensor<3x4xi64>
}

func.func private @opaque(%n: index) -> index {
  return %n : index
}

func.func @elements_and_sizes() -> tensor<4xi64> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %t = call @grid() : () -> tensor<3x4xi64>
  %any = tensor.cast %t : tensor<3x4xi64> to tensor<*xi64>
  %x = tensor.extract %t[%c2, %c1] : tensor<3x4xi64>
  %u = tensor.insert %x into %t[%c1, %c1] : tensor<3x4xi64>
  %old = tensor.extract %t[%c1, %c1] : tensor<3x4xi64>
  %new = tensor.extract %u[%c1, %c1] : tensor<3x4xi64>
  %rank = tensor.rank %any : tensor<*xi64>
  %dim = tensor.dim %any, %c1 : tensor<*xi64>
  %r = arith.index_cast %rank : index to i64
  %d = arith.index_cast %dim : index to i64
  %0 = tensor.from_elements %old, %new, %r, %d : tensor<4xi64>
  return %0 : tensor<4xi64>
}

func.func @strided_slice() -> tensor<?x2xi64> {
  %c2 = arith.constant 2 : index
  %n = call @opaque(%c2) : (index) -> index
  %t = call @grid() : () -> tensor<3x4xi64>
  %0 = tensor.extract_slice %t[0, 3] [%n, 2] [%n, -2] : tensor<3x4xi64> to tensor<?x2xi64>
  return %0 : tensor<?x2xi64>
}

func.func @column_into_row() -> tensor<3x4xi64> {
  %t = call @grid() : () -> tensor<3x4xi64>
  %column = tensor.extract_slice %t[0, 2] [3, 1] [1, 1] : tensor<3x4xi64> to tensor<3xi64>
  %0 = tensor.insert_slice %column into %t[0, 1] [1, 3] [1, 1] : tensor<3xi64> into tensor<3x4xi64>
  return %0 : tensor<3x4xi64>
}

func.func @generated() -> tensor<2x?xi64> {
  %c3 = arith.constant 3 : index
  %0 = tensor.generate %c3 {
  ^bb0(%i: index, %j: index):
    %row = arith.muli %i, %c3 : index
    %at = arith.subi %row, %j : index
    %x = arith.index_cast %at : index to i64
    tensor.yield %x : i64
  } : tensor<2x?xi64>
  return %0 : tensor<2x?xi64>
}

func.func @padded_with_indices() -> tensor<?x6xi64> {
  %c1 = arith.constant 1 : index
  %t = call @grid() : () -> tensor<3x4xi64>
  %0 = tensor.pad %t low[%c1, 0] high[0, 2] {
  ^bb0(%i: index, %j: index):
    %at = arith.subi %i, %j : index
    %x = arith.index_cast %at : index to i64
    tensor.yield %x : i64
  } : tensor<3x4xi64> to tensor<?x6xi64>
  return %0 : tensor<?x6xi64>
}

func.func @joined() -> tensor<3x?xi64> {
  %c2 = arith.constant 2 : index
  %seven = arith.constant 7 : i64
  %n = call @opaque(%c2) : (index) -> index
  %t = call @grid() : () -> tensor<3x4xi64>
  %sevens = tensor.splat %seven[%n] : tensor<3x?xi64>
  %0 = tensor.concat dim(1) %sevens, %t, %sevens : (tensor<3x?xi64>, tensor<3x4xi64>, tensor<3x?xi64>) -> tensor<3x?xi64>
  return %0 : tensor<3x?xi64>
}

func.func @reshaped() -> tensor<?x?xi64> {
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %n = call @opaque(%c2) : (index) -> index
  %t = call @grid() : () -> tensor<3x4xi64>
  %part = tensor.extract_slice %t[0, 1] [3, %n] [1, 1] : tensor<3x4xi64> to tensor<3x?xi64>
  %flat = tensor.collapse_shape %part [[0, 1]] : tensor<3x?xi64> into tensor<?xi64>
  %wide = tensor.expand_shape %flat [[0, 1]] output_shape [%n, 3] : tensor<?xi64> into tensor<?x3xi64>
  %both = tensor.concat dim(0) %wide, %wide : (tensor<?x3xi64>, tensor<?x3xi64>) -> tensor<?x3xi64>
  %sizes = tensor.from_elements %c6, %n : tensor<2xindex>
  %0 = tensor.reshape %both(%sizes) : (tensor<?x3xi64>, tensor<2xindex>) -> tensor<?x?xi64>
  return %0 : tensor<?x?xi64>
}

// Each row is reversed in parallel, and the first column is kept apart.
func.func @shared_tensors() -> tensor<4x4xi64> {
  %t = call @grid() : () -> tensor<3x4xi64>
  %zeros = arith.constant dense<0> : tensor<1x4xi64>
  %r:2 = scf.forall (%i) in (3) shared_outs(%rows = %t, %firsts = %zeros) -> (tensor<3x4xi64>, tensor<1x4xi64>) {
    %row = tensor.extract_slice %t[%i, 3] [1, 4] [1, -1] : tensor<3x4xi64> to tensor<4xi64>
    %first = tensor.extract_slice %t[%i, 0] [1, 1] [1, 1] : tensor<3x4xi64> to tensor<1xi64>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %row into %rows[%i, 0] [1, 4] [1, 1] : tensor<4xi64> into tensor<3x4xi64>
      tensor.parallel_insert_slice %first into %firsts[0, %i] [1, 1] [1, 1] : tensor<1xi64> into tensor<1x4xi64>
    }
  }
  %0 = tensor.concat dim(0) %r#0, %r#1 : (tensor<3x4xi64>, tensor<1x4xi64>) -> tensor<4x4xi64>
  return %0 : tensor<4x4xi64>
}

// The updates do not depend on the counter, and two of them look alike. None may be moved or merged.
func.func @invariant_updates() -> tensor<8xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1> : tensor<2xi64>
  %zeros = arith.constant dense<0> : tensor<4xi64>
  %once = call @opaque(%c1) : (index) -> index
  %never = call @opaque(%c0) : (index) -> index
  %a = scf.forall (%i) in (%once) shared_outs(%o = %zeros) -> (tensor<4xi64>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %ones into %o[1] [2] [1] : tensor<2xi64> into tensor<4xi64>
    }
  }
  %b = scf.forall (%i) in (%never) shared_outs(%o = %zeros) -> (tensor<4xi64>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %ones into %o[1] [2] [1] : tensor<2xi64> into tensor<4xi64>
    }
  }
  %c = scf.forall (%i) in (1) shared_outs(%o = %a) -> (tensor<4xi64>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %ones into %o[2] [2] [1] : tensor<2xi64> into tensor<4xi64>
    }
  }
  %d = scf.forall (%i) in (0) shared_outs(%o = %b) -> (tensor<4xi64>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %ones into %o[2] [2] [1] : tensor<2xi64> into tensor<4xi64>
    }
  }
  %0 = tensor.concat dim(0) %c, %d : (tensor<4xi64>, tensor<4xi64>) -> tensor<8xi64>
  return %0 : tensor<8xi64>
}

// The loops have the same operands, and differ only in where they insert.
func.func @loops_that_look_alike() -> tensor<8xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant dense<1> : tensor<1x1xi64>
  %zeros = arith.constant dense<0> : tensor<2x2xi64>
  %r:2 = scf.for %k = %c0 to %c2 step %c1 iter_args(%x = %zeros, %y = %zeros) -> (tensor<2x2xi64>, tensor<2x2xi64>) {
    %a = scf.forall (%i) in (2) shared_outs(%o = %zeros) -> (tensor<2x2xi64>) {
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %one into %o[%i, %k] [1, 1] [1, 1] : tensor<1x1xi64> into tensor<2x2xi64>
      }
    }
    %b = scf.forall (%i) in (2) shared_outs(%o = %zeros) -> (tensor<2x2xi64>) {
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %one into %o[%k, %i] [1, 1] [1, 1] : tensor<1x1xi64> into tensor<2x2xi64>
      }
    }
    scf.yield %a, %b : tensor<2x2xi64>, tensor<2x2xi64>
  }
  %both = tensor.concat dim(0) %r#0, %r#1 : (tensor<2x2xi64>, tensor<2x2xi64>) -> tensor<4x2xi64>
  %0 = tensor.collapse_shape %both [[0, 1]] : tensor<4x2xi64> into tensor<8xi64>
  return %0 : tensor<8xi64>
}

// The tensor grows in each iteration, so it has neither the size nor the type that it starts with.
func.func @growing() -> tensor<?xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %first = arith.constant dense<9> : tensor<1xi64>
  %init = tensor.cast %first : tensor<1xi64> to tensor<?xi64>
  %0 = scf.for %i = %c0 to %c3 step %c1 iter_args(%t = %init) -> (tensor<?xi64>) {
    %size = tensor.dim %t, %c0 : tensor<?xi64>
    %x = arith.index_cast %size : index to i64
    %longer = tensor.pad %t low[0] high[1] {
    ^bb0(%j: index):
      tensor.yield %x : i64
    } : tensor<?xi64> to tensor<?xi64>
    scf.yield %longer : tensor<?xi64>
  }
  return %0 : tensor<?xi64>
}

// The slice is out of bounds, but the loop never runs.
func.func @slice_that_is_never_taken() -> tensor<4xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %never = call @opaque(%c0) : (index) -> index
  %t = call @grid() : () -> tensor<3x4xi64>
  %zeros = arith.constant dense<0> : tensor<4xi64>
  %0 = scf.for %i = %c0 to %never step %c1 iter_args(%sum = %zeros) -> (tensor<4xi64>) {
    %row = tensor.extract_slice %t[%c9, 0] [1, 4] [1, 1] : tensor<3x4xi64> to tensor<4xi64>
    %x = tensor.extract %row[%i] : tensor<4xi64>
    %next = tensor.insert %x into %sum[%i] : tensor<4xi64>
    scf.yield %next : tensor<4xi64>
  }
  return %0 : tensor<4xi64>
}

func.func @through_buffers() -> tensor<3x4xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %five = arith.constant 5 : i64
  %t = call @grid() : () -> tensor<3x4xi64>
  %copy = bufferization.alloc_tensor() copy(%t) : tensor<3x4xi64>
  %buffer = bufferization.to_buffer %copy read_only : tensor<3x4xi64> to memref<3x4xi64>
  %x = memref.load %buffer[%c1, %c1] : memref<3x4xi64>
  %target = memref.alloc() : memref<3x4xi64>
  bufferization.materialize_in_destination %t in writable %target : (tensor<3x4xi64>, memref<3x4xi64>) -> ()
  memref.store %x, %target[%c0, %c0] : memref<3x4xi64>
  memref.store %five, %target[%c0, %c1] : memref<3x4xi64>
  %clone = bufferization.clone %target : memref<3x4xi64> to memref<3x4xi64>
  %back = bufferization.to_tensor %clone restrict : memref<3x4xi64> to tensor<3x4xi64>
  %room = bufferization.alloc_tensor() : tensor<3x4xi64>
  %0 = bufferization.materialize_in_destination %back in %room : (tensor<3x4xi64>, tensor<3x4xi64>) -> tensor<3x4xi64>
  return %0 : tensor<3x4xi64>
}

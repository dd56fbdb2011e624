// RUN: hir-opt %s --canonicalize=test-convergence=true

func.func @sizes(%t: tensor<4x?xi32>, %n: index, %x: i32) -> (index, index, index, index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %static = tensor.dim %t, %c0 : tensor<4x?xi32>
  %slice = tensor.extract_slice %t[0, 0] [1, %n] [1, 1] : tensor<4x?xi32> to tensor<?xi32>
  %operand = tensor.dim %slice, %c0 : tensor<?xi32>
  %updated = tensor.insert %x into %t[%c0, %c0] : tensor<4x?xi32>
  %any = tensor.cast %updated : tensor<4x?xi32> to tensor<*xi32>
  %original = tensor.dim %any, %c1 : tensor<*xi32>
  %rank = tensor.rank %any : tensor<*xi32>
  %row = tensor.extract_slice %t[0, 0] [1, %original] [1, 1] : tensor<4x?xi32> to tensor<1x?xi32>
  %flat = tensor.collapse_shape %row [[0, 1]] : tensor<1x?xi32> into tensor<?xi32>
  %collapsed = tensor.dim %flat, %c0 : tensor<?xi32>
  return %static, %operand, %original, %rank, %collapsed : index, index, index, index, index
}

// The first tensor keeps its size. The other two change places, so theirs may change.
func.func @sizes_in_loops(%t: tensor<?xindex>, %u: tensor<?xindex>, %n: index) -> (tensor<?xindex>, index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:3 = scf.for %i = %c0 to %n step %c1 iter_args(%kept = %t, %a = %t, %b = %u) -> (tensor<?xindex>, tensor<?xindex>, tensor<?xindex>) {
    %inner = scf.for %j = %c0 to %i step %c1 iter_args(%deep = %kept) -> (tensor<?xindex>) {
      %size = tensor.dim %deep, %c0 : tensor<?xindex>
      %next = tensor.insert %size into %deep[%j] : tensor<?xindex>
      scf.yield %next : tensor<?xindex>
    }
    scf.yield %inner, %b, %a : tensor<?xindex>, tensor<?xindex>, tensor<?xindex>
  }
  %kept_size = tensor.dim %r#0, %c0 : tensor<?xindex>
  %swapped_size = tensor.dim %r#1, %c0 : tensor<?xindex>
  return %r#0, %kept_size, %swapped_size : tensor<?xindex>, index, index
}

func.func @size_from_list(%t: tensor<4xi32>, %sizes: tensor<2xi32>) -> index {
  %c1 = arith.constant 1 : index
  %reshaped = tensor.reshape %t(%sizes) : (tensor<4xi32>, tensor<2xi32>) -> tensor<?x?xi32>
  %size = tensor.dim %reshaped, %c1 : tensor<?x?xi32>
  return %size : index
}

func.func @elements(%t: tensor<4xi32>, %i: index, %x: i32) -> (i32, i32, i32, i32, index, index, tensor<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7 : i32
  %table = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %constant = tensor.extract %table[%c1, %c0] : tensor<2x2xi32>
  %splat = tensor.splat %x : tensor<4xi32>
  %same = tensor.extract %splat[%i] : tensor<4xi32>
  %list = tensor.from_elements %x, %seven : tensor<2xi32>
  %listed = tensor.extract %list[%c1] : tensor<2xi32>
  %updated = tensor.insert %x into %t[%i] : tensor<4xi32>
  %written = tensor.extract %updated[%i] : tensor<4xi32>
  %squares = tensor.generate {
  ^bb0(%j: index):
    %square = arith.muli %j, %j : index
    tensor.yield %square : index
  } : tensor<4xindex>
  %generated = tensor.extract %squares[%i] : tensor<4xindex>
  %indices = arith.index_cast %t : tensor<4xi32> to tensor<4xindex>
  %converted = tensor.extract %indices[%i] : tensor<4xindex>
  %read = tensor.extract %t[%c1] : tensor<4xi32>
  %unchanged = tensor.insert %read into %t[%c1] : tensor<4xi32>
  return %constant, %same, %listed, %written, %generated, %converted, %unchanged : i32, i32, i32, i32, index, index, tensor<4xi32>
}

func.func @constants(%at: tensor<3x1xindex>, %i: index) -> (tensor<2x2xi32>, tensor<2xi32>, tensor<3xi32>, tensor<4xi32>, tensor<4xi32>) {
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %list = tensor.from_elements %one, %two, %two, %one : tensor<4xi32>
  %square = tensor.expand_shape %list [[0, 1]] output_shape [2, 2] : tensor<4xi32> into tensor<2x2xi32>
  %twos = tensor.splat %two : tensor<4xi32>
  %slice = tensor.extract_slice %twos[%i] [2] [1] : tensor<4xi32> to tensor<2xi32>
  %gathered = tensor.gather %twos[%at] gather_dims([0]) : (tensor<4xi32>, tensor<3x1xindex>) -> tensor<3xi32>
  %same = tensor.insert %two into %twos[%i] : tensor<4xi32>
  %other = tensor.insert %one into %twos[%i] : tensor<4xi32>
  return %square, %slice, %gathered, %same, %other : tensor<2x2xi32>, tensor<2xi32>, tensor<3xi32>, tensor<4xi32>, tensor<4xi32>
}

func.func @slices(%t: tensor<?xi32>, %a: tensor<2xi32>, %b: tensor<2xi32>, %i: index) -> (tensor<?xi32>, tensor<?xi32>, tensor<2xi32>, tensor<?xi32>, tensor<2xi32>) {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %t, %c0 : tensor<?xi32>
  %whole = tensor.extract_slice %t[0] [%size] [1] : tensor<?xi32> to tensor<?xi32>
  %read = tensor.extract_slice %t[%i] [2] [1] : tensor<?xi32> to tensor<2xi32>
  %unchanged = tensor.insert_slice %read into %t[%i] [2] [1] : tensor<2xi32> into tensor<?xi32>
  %first = tensor.insert_slice %a into %t[%i] [2] [1] : tensor<2xi32> into tensor<?xi32>
  %second = tensor.insert_slice %b into %first[%i] [2] [1] : tensor<2xi32> into tensor<?xi32>
  %written = tensor.extract_slice %second[%i] [2] [1] : tensor<?xi32> to tensor<2xi32>
  %replaced = tensor.insert_slice %a into %b[0] [2] [1] : tensor<2xi32> into tensor<2xi32>
  return %whole, %unchanged, %written, %second, %replaced : tensor<?xi32>, tensor<?xi32>, tensor<2xi32>, tensor<?xi32>, tensor<2xi32>
}

// The insertion keeps the loop's buffer, which one-shot bufferization needs.
func.func @whole_insertion_in_loop(%t: tensor<2xindex>, %n: index) -> tensor<2xindex> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t) -> (tensor<2xindex>) {
    %x = tensor.extract %a[%c1] : tensor<2xindex>
    %new = tensor.from_elements %x, %i : tensor<2xindex>
    %next = tensor.insert_slice %new into %a[0] [2] [1] : tensor<2xindex> into tensor<2xindex>
    scf.yield %next : tensor<2xindex>
  }
  return %r : tensor<2xindex>
}

func.func @static_reshapes(%t: tensor<2x3x2xi32>, %x: i32) -> (tensor<2x3x2xi32>, tensor<6x2xi32>, tensor<4x3xi32>, tensor<4xi32>) {
  %flat = tensor.collapse_shape %t [[0, 1, 2]] : tensor<2x3x2xi32> into tensor<12xi32>
  %back = tensor.expand_shape %flat [[0, 1, 2]] output_shape [2, 3, 2] : tensor<12xi32> into tensor<2x3x2xi32>
  %coarser = tensor.expand_shape %flat [[0, 1]] output_shape [6, 2] : tensor<12xi32> into tensor<6x2xi32>
  %across = tensor.expand_shape %flat [[0, 1]] output_shape [4, 3] : tensor<12xi32> into tensor<4x3xi32>
  %splat = tensor.splat %x : tensor<2x2xi32>
  %flat_splat = tensor.collapse_shape %splat [[0, 1]] : tensor<2x2xi32> into tensor<4xi32>
  return %back, %coarser, %across, %flat_splat : tensor<2x3x2xi32>, tensor<6x2xi32>, tensor<4x3xi32>, tensor<4xi32>
}

func.func @dynamic_reshapes(%t: tensor<?x2x3x1xi32>) -> (tensor<?xi32>, tensor<?x2x3xi32>, tensor<?x3xi32>) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %t, %c0 : tensor<?x2x3x1xi32>
  %rows = tensor.collapse_shape %t [[0, 1], [2, 3]] : tensor<?x2x3x1xi32> into tensor<?x3xi32>
  %flat = tensor.collapse_shape %rows [[0, 1]] : tensor<?x3xi32> into tensor<?xi32>
  %split = tensor.expand_shape %rows [[0, 1], [2]] output_shape [%n, 2, 3] : tensor<?x3xi32> into tensor<?x2x3xi32>
  %finer = tensor.expand_shape %rows [[0, 1, 2], [3]] output_shape [%n, 1, 2, 3] : tensor<?x3xi32> into tensor<?x1x2x3xi32>
  %again = tensor.collapse_shape %finer [[0, 1, 2], [3]] : tensor<?x1x2x3xi32> into tensor<?x3xi32>
  return %flat, %split, %again : tensor<?xi32>, tensor<?x2x3xi32>, tensor<?x3xi32>
}

// The result has the type of the argument, but other sizes.
func.func @sizes_change_places(%t: tensor<?x?xi32>) -> tensor<?x?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %t, %c0 : tensor<?x?xi32>
  %columns = tensor.dim %t, %c1 : tensor<?x?xi32>
  %flat = tensor.collapse_shape %t [[0, 1]] : tensor<?x?xi32> into tensor<?xi32>
  %r = tensor.expand_shape %flat [[0, 1]] output_shape [%columns, %rows] : tensor<?xi32> into tensor<?x?xi32>
  return %r : tensor<?x?xi32>
}

func.func @padding(%t: tensor<2xi32>, %x: i32) -> (tensor<2xi32>, tensor<2xi32>, tensor<7xi32>) {
  %none = tensor.pad %t low[0] high[0] {
  ^bb0(%i: index):
    tensor.yield %x : i32
  } : tensor<2xi32> to tensor<2xi32>
  %kept = tensor.pad %t nofold low[0] high[0] {
  ^bb0(%i: index):
    tensor.yield %x : i32
  } : tensor<2xi32> to tensor<2xi32>
  %once = tensor.pad %t low[1] high[1] {
  ^bb0(%i: index):
    tensor.yield %x : i32
  } : tensor<2xi32> to tensor<4xi32>
  %twice = tensor.pad %once low[3] high[0] {
  ^bb0(%i: index):
    tensor.yield %x : i32
  } : tensor<4xi32> to tensor<7xi32>
  return %none, %kept, %twice : tensor<2xi32>, tensor<2xi32>, tensor<7xi32>
}

func.func @casts(%t: tensor<4x?xi32>) -> (tensor<4x?xi32>, tensor<4x?xi32>, tensor<4x?xi32>, tensor<4x?xi32>) {
  %forgotten = tensor.cast %t : tensor<4x?xi32> to tensor<?x?xi32>
  %back = tensor.cast %forgotten : tensor<?x?xi32> to tensor<4x?xi32>
  %claimed = tensor.cast %t : tensor<4x?xi32> to tensor<4x2xi32>
  %kept = tensor.cast %claimed : tensor<4x2xi32> to tensor<4x?xi32>
  %floats = tensor.bitcast %t : tensor<4x?xi32> to tensor<4x?xf32>
  %bits = tensor.bitcast %floats : tensor<4x?xf32> to tensor<4x?xi32>
  %alone = tensor.concat dim(0) %t : (tensor<4x?xi32>) -> tensor<4x?xi32>
  return %back, %kept, %bits, %alone : tensor<4x?xi32>, tensor<4x?xi32>, tensor<4x?xi32>, tensor<4x?xi32>
}

// One shared tensor is not used afterwards, and one is never updated.
func.func @idle_shared_tensors(%t: tensor<4xi32>, %u: tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi32>) {
  %r:3 = scf.forall (%i) in (2) shared_outs(%unused = %t, %used = %t, %same = %u) -> (tensor<4xi32>, tensor<4xi32>, tensor<4xi32>) {
    %x = tensor.extract_slice %u[%i] [1] [1] : tensor<4xi32> to tensor<1xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %x into %unused[%i] [1] [1] : tensor<1xi32> into tensor<4xi32>
      tensor.parallel_insert_slice %x into %used[%i] [1] [1] : tensor<1xi32> into tensor<4xi32>
    }
  }
  return %r#1, %r#2 : tensor<4xi32>, tensor<4xi32>
}

// The arms of a select may differ in size, so only the second size is known.
func.func @size_of_choice(%a: tensor<?xi32>, %b: tensor<?xi32>, %c: i1) -> (index, index) {
  %c0 = arith.constant 0 : index
  %either = arith.select %c, %a, %b : tensor<?xi32>
  %doubled = arith.addi %a, %a : tensor<?xi32>
  %alike = arith.select %c, %a, %doubled : tensor<?xi32>
  %unknown = tensor.dim %either, %c0 : tensor<?xi32>
  %known = tensor.dim %alike, %c0 : tensor<?xi32>
  return %unknown, %known : index, index
}

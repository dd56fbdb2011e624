// RUN: hir-opt %s --allow-unregistered-dialect --mem2reg --remarks
// UNCHECKED: @unknown_branch

func.func @blocks(%c: i1, %n: i8) -> i8 {
  %zero = arith.constant 0 : i8
  %one = arith.constant 1 : i8
  %count = memref.alloca() : memref<i8>
  %scratch = memref.alloca() : memref<i8>
  memref.store %zero, %count[] : memref<i8>
  cf.cond_br %c, ^head, ^body
^head:
  %old = memref.load %count[] : memref<i8>
  %more = arith.cmpi slt, %old, %n : i8
  cf.cond_br %more, ^body, ^done
^body:
  // `%scratch` is written before each read, so it needs no argument.
  memref.store %one, %scratch[] : memref<i8>
  %step = memref.load %scratch[] : memref<i8>
  %at = memref.load %count[] : memref<i8>
  %new = arith.addi %at, %step : i8
  memref.store %new, %count[] : memref<i8>
  cf.br ^head
^never:
  cf.br ^head
^done:
  return %old : i8
}

func.func @regions(%c: i1, %k: index, %x: i32) -> i32 {
  %cell = memref.alloca() : memref<1xi32>
  affine.store %x, %cell[0] : memref<1xi32>
  affine.for %i = 0 to 3 {
    %old = affine.load %cell[0] : memref<1xi32>
    %new = arith.muli %old, %old : i32
    scf.if %c {
      affine.store %new, %cell[0] : memref<1xi32>
    }
  }
  scf.index_switch %k
  case 1 {
    scf.execute_region {
      cf.cond_br %c, ^write, ^skip
    ^write:
      affine.store %x, %cell[0] : memref<1xi32>
      scf.yield
    ^skip:
      scf.yield
    ^never:
      scf.yield
    }
    scf.yield
  }
  default {
  }
  %last = affine.load %cell[0] : memref<1xi32>
  return %last : i32
}

func.func @maybe_unwritten(%c: i1, %x: f32) -> f32 {
  %cell = memref.alloca() : memref<f32>
  scf.if %c {
    memref.store %x, %cell[] : memref<f32>
  }
  %value = memref.load %cell[] : memref<f32>
  return %value : f32
}

func.func @pointer_to_cell(%x: i32) -> i32 {
  %cell = memref.alloca() : memref<i32>
  %pointer = memref.alloca() : memref<memref<i32>>
  memref.store %cell, %pointer[] : memref<memref<i32>>
  %alias = memref.load %pointer[] : memref<memref<i32>>
  memref.store %x, %alias[] : memref<i32>
  %value = memref.load %cell[] : memref<i32>
  return %value : i32
}

func.func @no_placeholder(%c: i1, %m: memref<i32>) -> i32 {
  %pointer = memref.alloca() : memref<memref<i32>>
  scf.if %c {
    memref.store %m, %pointer[] : memref<memref<i32>>
  }
  %alias = memref.load %pointer[] : memref<memref<i32>>
  %value = memref.load %alias[] : memref<i32>
  return %value : i32
}

func.func @parallel(%x: i32, %out: memref<4xi32>) -> i32 {
  %read = memref.alloca() : memref<i32>
  %written = memref.alloca() : memref<i32>
  memref.store %x, %read[] : memref<i32>
  affine.parallel (%i) = (0) to (1) {
    %value = memref.load %read[] : memref<i32>
    memref.store %value, %written[] : memref<i32>
  }
  %last = memref.load %written[] : memref<i32>
  return %last : i32
}

func.func @unknown_region(%x: i32) {
  %cell = memref.alloca() : memref<i32>
  "demo.later"() ({
    %value = memref.load %cell[] : memref<i32>
    "demo.use"(%value) : (i32) -> ()
  }) : () -> ()
  memref.store %x, %cell[] : memref<i32>
  return
}

func.func @unknown_branch(%x: i32, %y: i32) -> i32 {
  %cell = memref.alloca() : memref<i32>
  memref.store %x, %cell[] : memref<i32>
  "demo.fork"()[^write, ^join] : () -> ()
^write:
  memref.store %y, %cell[] : memref<i32>
  cf.br ^join
^join:
  %value = memref.load %cell[] : memref<i32>
  return %value : i32
}

func.func @unreachable() {
  %cell = memref.alloca() : memref<i32>
  return
^never:
  %value = memref.load %cell[] : memref<i32>
  memref.store %value, %cell[] : memref<i32>
  return
}

// RUN: hir-opt %s --promote-buffers-to-stack --remarks

func.func private @free(%m: memref<4xi32>) {
  memref.dealloc %m : memref<4xi32>
  return
}

func.func private @may_free(memref<4xi32> {llvm.nocapture}) attributes {llvm.argmemonly}
func.func private @fill(memref<4xi32> {llvm.nocapture}) attributes {llvm.argmemonly, llvm.nofree}

func.func @declared() {
  %freed = memref.alloc() : memref<4xi32>
  func.call @may_free(%freed) : (memref<4xi32>) -> ()
  %filled = memref.alloc() : memref<4xi32>
  func.call @fill(%filled) : (memref<4xi32>) -> ()
  memref.dealloc %filled : memref<4xi32>
  return
}

// One result of the op is a view, and the other a number.
func.func @metadata() -> index {
  %buffer = memref.alloc() : memref<i32>
  %base, %offset = memref.extract_strided_metadata %buffer : memref<i32> -> memref<i32>, index
  memref.dealloc %base : memref<i32>
  return %offset : index
}

func.func @promoted(%c: i1, %a: memref<4xi32>) {
  scf.if %c {
    %buffer = memref.alloc() {alignment = 64} : memref<4xi32>
    %view = memref.cast %buffer : memref<4xi32> to memref<?xi32>
    memref.copy %a, %buffer : memref<4xi32> to memref<4xi32>
    memref.copy %view, %a : memref<?xi32> to memref<4xi32>
    memref.dealloc %view : memref<?xi32>
  }
  return
}

func.func @kept(%c: i1) -> memref<4xi32> {
  %large = memref.alloc() : memref<257xi32>
  %freed_elsewhere = memref.alloc() : memref<4xi32>
  func.call @free(%freed_elsewhere) : (memref<4xi32>) -> ()
  %grown = memref.alloc() : memref<4xi32>
  %larger = memref.realloc %grown : memref<4xi32> to memref<8xi32>
  affine.for %i = 0 to 4 {
    %in_loop = memref.alloc() : memref<4xi32>
  }
  %false = arith.constant false
  cf.br ^again(%c : i1)
^again(%repeats: i1):
  %in_cycle = memref.alloc() : memref<4xi32>
  cf.cond_br %repeats, ^again(%false : i1), ^done
^done:
  %returned = memref.alloc() : memref<4xi32>
  return %returned : memref<4xi32>
}

// No argument is marked `llvm.noundef`. Where the source was sure to branch on one, the work goes behind the entry test.
// RUN: hir-opt %s --loop-invariant-code-motion --loop-unswitch --loop-split --canonicalize --remarks

func.func private @log(i32)

func.func @hoisted(%n: index, %wanted: i1, %x: i32, %y: i32, %out: memref<?xi32>) {
  affine.for %i = 0 to %n {
    scf.if %wanted {
      %ratio = arith.divsi %x, %y : i32
      memref.store %ratio, %out[%i] : memref<?xi32>
    }
  }
  return
}

func.func @unswitched(%n: index, %first: i1, %x: i32, %y: i32) {
  affine.for %i = 0 to %n {
    scf.if %first {
      func.call @log(%x) : (i32) -> ()
    } else {
      func.call @log(%y) : (i32) -> ()
    }
  }
  return
}

func.func @split(%n: i32, %edge: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 : i32 {
    %is_early = arith.cmpi slt, %i, %edge : i32
    scf.if %is_early {
      func.call @log(%i) : (i32) -> ()
    }
  }
  return
}

// The first call may stop the program before it branches.
func.func @not_sure_to_branch(%n: i32, %edge: i32, %wanted: i1) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 : i32 {
    func.call @log(%i) : (i32) -> ()
    %is_early = arith.cmpi slt, %i, %edge : i32
    scf.if %is_early {
      func.call @log(%edge) : (i32) -> ()
    }
    scf.if %wanted {
      func.call @log(%n) : (i32) -> ()
    }
  }
  return
}

// RUN: hir-opt %s --loop-interchange --remarks
// RUN: hir-opt %s --loop-tile="sizes=2,2" --remarks

// Both loops count down. The new ones count their iterations upwards.
func.func @countdowns(%a: memref<5x5xi32>) {
  %c0 = arith.constant 0 : i32
  %c4 = arith.constant 4 : i32
  toy.countdown %i = %c4 downto %c0 : i32 {
    toy.countdown %j = %c4 downto %c0 : i32 {
      %row = arith.index_cast %j : i32 to index
      %column = arith.index_cast %i : i32 to index
      %old = memref.load %a[%row, %column] : memref<5x5xi32>
      %new = arith.subi %i, %old : i32
      memref.store %new, %a[%row, %column] : memref<5x5xi32>
      toy.next
    }
    toy.next
  }
  return
}

// The outer loop has no counter.
func.func @repeat(%v: memref<5xi32>, %count: i32) {
  %c0 = arith.constant 0 : i32
  %c4 = arith.constant 4 : i32
  toy.repeat %count : i32 {
    toy.countdown %j = %c4 downto %c0 : i32 {
      %at = arith.index_cast %j : i32 to index
      %old = memref.load %v[%at] : memref<5xi32>
      %new = arith.addi %old, %j : i32
      memref.store %new, %v[%at] : memref<5xi32>
      toy.next
    }
    toy.next
  }
  return
}

func.func @countdownNUMBER(%from: i32, %to: i32, %x: i32, %cell: memref<i32>) -> i32 {
  %last = toy.countdown %i = %from downto %to iter_args(%unread = %x) -> (i32) : i32 {
    %quotient = arith.divsi %x, %to : i32
    %old = memref.load %cell[] : memref<i32>
    %new = arith.addi %old, %quotient : i32
    memref.store %new, %cell[] : memref<i32>
    %square = arith.muli %i, %i : i32
    toy.next %square : i32
  }
  return %last : i32
}

// Adds up `values`, each scaled by `gain / divisor`. The first `warmup` of them do not count.
func.func @sum(%values: memref<?xi32>, %total: memref<i32> {llvm.noalias},
               %n: index, %warmup: index {llvm.noundef}, %gain: i32, %divisor: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %counts = arith.cmpi sge, %i, %warmup : index
    scf.if %counts {
      %scale = arith.divsi %gain, %divisor : i32
      %value = memref.load %values[%i] : memref<?xi32>
      %term = arith.muli %value, %scale : i32
      %old = memref.load %total[] : memref<i32>
      %new = arith.addi %old, %term : i32
      memref.store %new, %total[] : memref<i32>
    }
  }
  return
}

func.func @accumulate(%p: !fir.ref<i32>, %q: !fir.ref<i32>, %n: index {llvm.noundef}) {
  %c1 = arith.constant 1 : index
  %scope = "fir.dummy_scope"() : () -> !fir.dscope
  %total = "fir.declare"(%p, %scope) <{fortran_attrs = #fir.var_attrs<intent_inout>, operandSegmentSizes = array<i32: 1, 0, 0, 1, 0>, uniq_name = "total"}> : (!fir.ref<i32>, !fir.dscope) -> !fir.ref<i32>
  %factor = "fir.declare"(%q, %scope) <{fortran_attrs = #fir.var_attrs<intent_inout>, operandSegmentSizes = array<i32: 1, 0, 0, 1, 0>, uniq_name = "factor"}> : (!fir.ref<i32>, !fir.dscope) -> !fir.ref<i32>
  "fir.do_loop"(%c1, %n, %c1) <{operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>, unordered}> ({
  ^bb0(%i: index):
    %scale = "fir.load"(%factor) : (!fir.ref<i32>) -> i32
    %narrow = "fir.convert"(%i) : (index) -> i32
    %term = arith.muli %narrow, %scale : i32
    %old = "fir.load"(%total) : (!fir.ref<i32>) -> i32
    %new = arith.addi %old, %term : i32
    "fir.store"(%new, %total) : (i32, !fir.ref<i32>) -> ()
    "fir.result"() : () -> ()
  }) : (index, index, index) -> ()
  return
}

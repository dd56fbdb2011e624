// The loops that flang makes for input and output, which give their counters. fir-opt reads this.
func.func @run(%lo: index, %hi: index, %step: index, %enters: i1, %limit: !fir.ref<i64>, %sum: !fir.ref<i64>) -> i64 {
  %scope = fir.dummy_scope : !fir.dscope
  %l = fir.declare %limit dummy_scope %scope {uniq_name = "_QFrunEl"} : (!fir.ref<i64>, !fir.dscope) -> !fir.ref<i64>
  %s = fir.declare %sum dummy_scope %scope {uniq_name = "_QFrunEs"} : (!fir.ref<i64>, !fir.dscope) -> !fir.ref<i64>
  %seven = arith.constant 7 : i64
  %w:3 = fir.iterate_while (%i = %lo to %hi step %step) and (%ok = %enters) iter_args(%h = %seven) -> (index, i1, i64) {
    %bound = fir.load %l : !fir.ref<i64>
    %scale = arith.muli %seven, %seven : i64
    %n = fir.convert %i : (index) -> i64
    %old = fir.load %s : !fir.ref<i64>
    %new = arith.addi %old, %n : i64
    fir.store %new to %s : !fir.ref<i64>
    %scaled = arith.muli %h, %scale : i64
    %next = arith.addi %scaled, %n : i64
    %more = arith.cmpi slt, %n, %bound : i64
    fir.result %i, %more, %next : index, i1, i64
  }
  %v:2 = fir.iterate_while (%i = %lo to %hi step %step) and (%ok = %enters) iter_args(%h = %w#2) -> (i64) {
    %n = fir.convert %i : (index) -> i64
    %next = arith.addi %h, %n : i64
    %more = arith.cmpi slt, %n, %seven : i64
    fir.result %more, %next : i1, i64
  }
  %one = arith.constant 1 : index
  %d:2 = fir.do_loop %i = %lo to %hi step %one iter_args(%h = %v#1) -> (index, i64) {
    %bound = fir.load %l : !fir.ref<i64>
    %n = fir.convert %i : (index) -> i64
    %old = fir.load %s : !fir.ref<i64>
    %new = arith.addi %old, %bound : i64
    fir.store %new to %s : !fir.ref<i64>
    %next = arith.xori %h, %n : i64
    %after = arith.addi %i, %one : index
    fir.result %after, %next : index, i64
  }
  %e = fir.do_loop %i = %lo to %hi step %step -> index {
    %bound = fir.load %l : !fir.ref<i64>
    %old = fir.load %s : !fir.ref<i64>
    %new = arith.subi %bound, %old : i64
    fir.store %new to %s : !fir.ref<i64>
    %after = arith.addi %i, %step : index
    fir.result %after : index
  }
  %some = arith.muli %w#0, %d#0 : index
  %ends = arith.addi %some, %e : index
  %wide = fir.convert %ends : (index) -> i64
  %flag = fir.convert %w#1 : (i1) -> i64
  %partial = arith.addi %wide, %d#1 : i64
  %total = arith.addi %partial, %flag : i64
  return %total : i64
}

func.func @main() -> i64 {
  %limit = fir.alloca i64
  %sum = fir.alloca i64
  %nine = arith.constant 9 : i64
  fir.store %nine to %limit : !fir.ref<i64>
  fir.store %nine to %sum : !fir.ref<i64>
  %true = arith.constant true
  %false = arith.constant false
  %down = arith.constant -2 : index
  %one = arith.constant 1 : index
  %six = arith.constant 6 : index
  %many = arith.constant 15 : index
  %a = fir.call @run(%one, %many, %one, %true, %limit, %sum) : (index, index, index, i1, !fir.ref<i64>, !fir.ref<i64>) -> i64
  %b = fir.call @run(%six, %one, %down, %true, %limit, %sum) : (index, index, index, i1, !fir.ref<i64>, !fir.ref<i64>) -> i64
  %c = fir.call @run(%one, %six, %one, %false, %limit, %sum) : (index, index, index, i1, !fir.ref<i64>, !fir.ref<i64>) -> i64
  %d = fir.call @run(%many, %six, %six, %true, %limit, %sum) : (index, index, index, i1, !fir.ref<i64>, !fir.ref<i64>) -> i64
  %stored = fir.load %sum : !fir.ref<i64>
  %ab = arith.addi %a, %b : i64
  %cd = arith.addi %c, %d : i64
  %abcd = arith.addi %ab, %cd : i64
  %total = arith.xori %abcd, %stored : i64
  return %total : i64
}

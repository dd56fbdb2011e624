// RUN: --reconcile-unrealized-casts

func.func @chains(%x: i64) -> (i64, i32, i32, i64) {
  %a = builtin.unrealized_conversion_cast %x : i64 to i32
  %b = builtin.unrealized_conversion_cast %a : i32 to i16
  %c = builtin.unrealized_conversion_cast %b : i16 to i64
  %d = builtin.unrealized_conversion_cast %c : i64 to i32
  %e = builtin.unrealized_conversion_cast %b : i16 to i32
  %unused = builtin.unrealized_conversion_cast %b : i16 to i8
  %same = builtin.unrealized_conversion_cast %x : i64 to i64
  return %c, %d, %e, %same : i64, i32, i32, i64
}

func.func @several(%x: i64, %y: i32, %z: i32) -> (i64, i32, i32, i64) {
  %halves:2 = builtin.unrealized_conversion_cast %x : i64 to i32, i32
  %whole = builtin.unrealized_conversion_cast %halves#0, %halves#1 : i32, i32 to i64
  %joined = builtin.unrealized_conversion_cast %y, %z : i32, i32 to i64
  %parts:2 = builtin.unrealized_conversion_cast %joined : i64 to i32, i32
  %swapped = builtin.unrealized_conversion_cast %halves#1, %halves#0 : i32, i32 to i64
  return %whole, %parts#0, %parts#1, %swapped : i64, i32, i32, i64
}

// Casts in a graph region may use one another in a cycle.
module {
  %a = builtin.unrealized_conversion_cast %b : i32 to i64
  %b = builtin.unrealized_conversion_cast %a : i64 to i32
  %own = builtin.unrealized_conversion_cast %own : i8 to i8
}

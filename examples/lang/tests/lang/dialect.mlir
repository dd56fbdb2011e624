func.func @all(%a: !lang.array<!lang.int>, %n: !lang.int, %f: !lang.felt) -> !lang.int {
  %c0 = lang.constant 0 : !lang.int
  %c1 = lang.constant 1 : !lang.int
  %true = lang.constant 1 : !lang.bool
  %new = lang.new %n : !lang.array<!lang.felt>
  %length = lang.length %a : !lang.array<!lang.int>
  %address = lang.address %a : !lang.array<!lang.int>
  %wide = lang.cast signed %n : !lang.int to !lang.long
  %nothing = lang.undefined : !lang.felt
  %sum = lang.for %i = %c0 to %length step %c1 iter_args(%s = %c0) -> (!lang.int) {
    %x = lang.load %a[%i] : !lang.array<!lang.int>
    %big = lang.cmp sgt, %x, %n : !lang.int
    %y = lang.if %big -> !lang.int {
      lang.break 0 %s : !lang.int
    } else {
      %q = lang.div %x, %n : !lang.int
      lang.yield %q : !lang.int
    }
    %t = lang.add %s, %y : !lang.int
    lang.yield %t : !lang.int
  }
  lang.foreach %e, %j in %new : !lang.array<!lang.felt> {
    %g = lang.felt_mul %e, %f
    lang.store %g, %new[%j] : !lang.array<!lang.felt>
    lang.loop {
      lang.if %true {
        lang.continue 1
      } else {
        lang.return %j : !lang.int
      }
    }
  }
  %last, %kept = lang.do %k = %c1, %n, %sum iter_args(%v = %c0) -> (!lang.int) {
    lang.yield %k : !lang.int
  }
  %end = lang.while iter_args(%w = %last) -> (!lang.int) {
    %more = lang.cmp slt, %w, %kept : !lang.int
    lang.condition(%more) %w : !lang.int
  } do {
  ^bb0(%u: !lang.int):
    %next = lang.add %u, %c1 : !lang.int
    lang.yield %next : !lang.int
  } : !lang.int
  return %end : !lang.int
}

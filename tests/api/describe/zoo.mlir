func.func private @types(!zoo.int<bits = 12>, !zoo.token)

// With 6, the array becomes 12, 13, 14, 15 and the first loop is left at 4, so the sum is 54.
func.func @main(%n: index) -> index {
  %c0 = zoo.const 0 : index
  %c1 = zoo.const 1 : index
  %c3 = zoo.const 3 : index
  %c4 = zoo.const 4 : index
  %new = "zoo.new"() : () -> !zoo.array<4xindex>
  %a = "zoo.alias"(%new) : (!zoo.array<4xindex>) -> !zoo.array<4xindex>
  %c9 = zoo.const 9 : index
  %last = zoo.for %i = %c0 to %c9 by %c1 {
    %is_past = "zoo.less"(%c3, %i) : (index, index) -> i1
    zoo.if %is_past {
      "zoo.break"() : () -> ()
    }
    %twice = zoo.add fast %n, %n : index
    %value = zoo.add %twice, %i : index
    %cell = "zoo.at"(%a, %i) : (!zoo.array<4xindex>, index) -> !zoo.array<index>
    "zoo.set"(%value, %cell) : (index, !zoo.array<index>) -> ()
  }
  %sum = zoo.each %element in %a : !zoo.array<4xindex> iter_args(%partial = %c0) -> (index) {
    %next = zoo.add %partial, %element : index
    zoo.yield %next : index
  }
  %count = "zoo.while"(%c0) ({
  ^bb0(%j: index):
    %goes_on = "zoo.less"(%j, %last) : (index, index) -> i1
    "zoo.test"(%goes_on, %j) : (i1, index) -> ()
  }, {
  ^bb0(%k: index):
    %first = "zoo.get"(%a, %c0) : (!zoo.array<4xindex>, index) -> index
    "zoo.set"(%first, %a, %c1) : (index, !zoo.array<4xindex>, index) -> ()
    %after = zoo.add %k, %c1 : index
    zoo.yield %after : index
  }) : (index) -> index
  "zoo.free"(%new) : (!zoo.array<4xindex>) -> ()
  %is_short = "zoo.less"(%count, %c4) : (index, index) -> i1
  %result = "zoo.pick"(%is_short, %c0, %sum) : (i1, index, index) -> index
  return %result : index
}

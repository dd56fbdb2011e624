// RUN: hir-opt %s --canonicalize=test-convergence=true

func.func @cancellations(%x: i8, %y: i8, %v: vector<2xi8>) -> (i8, i8, i8, i8, i8, i8, vector<2xi8>) {
  %ones = arith.constant -1 : i8
  %negated = arith.muli %y, %ones overflow<nsw> : i8
  %difference = arith.addi %negated, %x overflow<nuw> {kept} : i8
  %gap = arith.subi %x, %y : i8
  %minus_y = arith.subi %gap, %x overflow<nsw> : i8
  %just_y = arith.subi %x, %gap : i8
  %not = arith.xori %x, %ones : i8
  %none = arith.andi %x, %not : i8
  %all = arith.ori %not, %x : i8
  %remainder = arith.remsi %x, %ones : i8
  %splat = arith.constant dense<-1> : vector<2xi8>
  %flipped = arith.xori %v, %splat : vector<2xi8>
  %lanes = arith.andi %flipped, %v : vector<2xi8>
  return %difference, %minus_y, %just_y, %none, %all, %remainder, %lanes : i8, i8, i8, i8, i8, i8, vector<2xi8>
}

// Only a product that cannot wrap, in the sign of the division, gives its factor back.
func.func @quotients(%x: i8, %y: i8) -> (i8, i8, i8) {
  %signed = arith.muli %x, %y overflow<nsw> : i8
  %unsigned = arith.muli %y, %x overflow<nuw> : i8
  %a = arith.divsi %signed, %y : i8
  %b = arith.divui %unsigned, %y : i8
  %stays = arith.divui %signed, %y : i8
  return %a, %b, %stays : i8, i8, i8
}

func.func @constants_that_overflow() -> i8 {
  %big = arith.constant 100 : i8
  %sum = arith.addi %big, %big overflow<nsw> : i8
  return %sum : i8
}

func.func @clamped_comparisons(%i: index, %x: i8) -> (i1, i1, i1, i1, i1) {
  %c3 = index.constant 3
  %c7 = index.constant 7
  %large = index.maxs %i, %c7
  %above = index.cmp sgt(%large, %c3)
  %equal = index.cmp eq(%large, %c3)
  %other_sign = index.cmp ugt(%large, %c7)
  %limit = arith.constant 9 : i8
  %small = arith.minui %x, %limit : i8
  %within = arith.cmpi ule, %small, %limit : i8
  %may_reach = arith.cmpi ne, %small, %limit : i8
  return %above, %equal, %other_sign, %within, %may_reach : i1, i1, i1, i1, i1
}

func.func @extensions(%p: i8, %q: i8, %r: i8, %c: i1) -> (i32, i1, i1, i1, i1) {
  %sp = arith.extsi %p : i8 to i32
  %sq = arith.extsi %q : i8 to i32
  %sr = arith.extsi %r : i8 to i32
  %uq = arith.extui %q : i8 to i32
  %bits = arith.xori %sp, %sr : i32
  %same = arith.cmpi eq, %sp, %sq : i32
  %mixed = arith.cmpi eq, %sp, %uq : i32
  %c200 = arith.constant 200 : i32
  %too_large = arith.cmpi eq, %sp, %c200 : i32
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %flag = arith.select %c, %one, %zero : i32
  %is_set = arith.cmpi ne, %flag, %zero : i32
  return %bits, %same, %mixed, %too_large, %is_set : i32, i1, i1, i1, i1
}

// An index may have 32 bits, so neither round trip is sure to give its source back.
func.func @round_trips_that_lose_bits(%x: i64, %i: index) -> (i64, index) {
  %narrow = arith.index_cast %x : i64 to index
  %back = arith.index_cast %narrow : index to i64
  %word = arith.index_cast %i : index to i32
  %again = arith.index_cast %word : i32 to index
  return %back, %again : i64, index
}

func.func @second_results(%x: i8, %y: i8) -> (i8, i1, i8, i8, i8, i8, i8, i8, i8) {
  %zero = arith.constant 0 : i8
  %one = arith.constant 1 : i8
  %a:2 = arith.addui_extended %zero, %x : i8, i1
  %b:2 = arith.addui_extended %x, %y : i8, i1
  %c:2 = arith.mulsi_extended %x, %zero : i8
  %d:2 = arith.mului_extended %x, %one : i8
  %e:2 = arith.mulsi_extended %x, %one : i8
  %f:2 = arith.mulsi_extended %x, %y : i8
  return %a#0, %a#1, %b#0, %c#1, %d#0, %d#1, %e#0, %e#1, %f#0 : i8, i1, i8, i8, i8, i8, i8, i8, i8
}

func.func @high_half(%x: i8, %y: i8) -> i8 {
  %c8 = arith.constant 8 : i16
  %wide_x = arith.extsi %x : i8 to i16
  %wide_y = arith.extsi %y : i8 to i16
  %product = arith.muli %wide_x, %wide_y : i16
  %shifted = arith.shrui %product, %c8 : i16
  %high = arith.trunci %shifted : i16 to i8
  return %high : i8
}

func.func @selects(%c: i1, %x: f32, %y: f32, %z: f32) -> (f32, i1, f32) {
  %inner = arith.select %c, %x, %y : f32
  %other = arith.select %c, %y, %z : f32
  %outer = arith.select %c, %inner, %other : f32
  %true = arith.constant true
  %false = arith.constant false
  %not = arith.select %c, %false, %true : i1
  %poison = ub.poison : f32
  %defined = arith.select %c, %poison, %y : f32
  return %outer, %not, %defined : f32, i1, f32
}

func.func @poison(%x: i32) -> (f32, i32) {
  %poison = ub.poison : i32
  %sum = arith.addi %x, %poison : i32
  %float = arith.sitofp %sum : i32 to f32
  %c = ub.poison : i1
  %chosen = arith.select %c, %x, %sum : i32
  return %float, %chosen : f32, i32
}

func.func @floats(%x: f32, %y: f32, %h: i16) -> (f32, f32, i1, i1, f16) {
  %minus_x = arith.negf %x : f32
  %minus_y = arith.negf %y : f32
  %product = arith.mulf %minus_x, %minus_y fastmath<ninf> : f32
  %quotient = arith.divf %minus_x, %minus_y : f32
  %nan = arith.constant 0x7FC00000 : f32
  %ordered = arith.cmpf olt, %x, %nan : f32
  %unordered = arith.cmpf ult, %nan, %x : f32
  %brain = arith.bitcast %h : i16 to bf16
  %half = arith.bitcast %brain : bf16 to f16
  return %product, %quotient, %ordered, %unordered, %half : f32, f32, i1, i1, f16
}

// An i64 rounds on its way to f64, so the last pair rounds twice, and stays.
func.func @roundings(%x: f32, %h: f16, %i: i32, %wide: i64) -> (f16, f32, f32, f32) {
  %double = arith.extf %x : f32 to f64
  %a = arith.truncf %double toward_zero : f64 to f16
  %double_h = arith.extf %h : f16 to f64
  %b = arith.truncf %double_h : f64 to f32
  %exact = arith.uitofp %i : i32 to f64
  %c = arith.truncf %exact : f64 to f32
  %rounded = arith.sitofp %wide : i64 to f64
  %d = arith.truncf %rounded : f64 to f32
  return %a, %b, %c, %d : f16, f32, f32, f32
}

// Several integers round to 2^25, so an ordering moves its limit and an equality stays.
func.func @converted_comparisons(%p: i8, %i: i32) -> (i1, i1, i1, i1, i1, i1) {
  %signed = arith.sitofp %p : i8 to f32
  %fraction = arith.constant 2.5 : f32
  %three = arith.constant 3.0 : f32
  %large = arith.constant 33554432.0 : f32
  %a = arith.cmpf ogt, %signed, %fraction : f32
  %b = arith.cmpf une, %signed, %fraction : f32
  %c = arith.cmpf oeq, %signed, %three : f32
  %d = arith.cmpf ole, %signed, %large : f32
  %rounded = arith.uitofp %i : i32 to f32
  %e = arith.cmpf ole, %rounded, %large : f32
  %f = arith.cmpf oeq, %rounded, %large : f32
  return %a, %b, %c, %d, %e, %f : i1, i1, i1, i1, i1, i1
}

// The ordering stays, since the difference may wrap.
func.func @differences(%i: index, %j: index) -> (i1, i1) {
  %zero = index.constant 0
  %forward = index.sub %i, %j
  %same = index.cmp eq(%forward, %zero)
  %backward = index.sub %j, %i
  %less = index.cmp slt(%backward, %zero)
  return %same, %less : i1, i1
}

func.func @bits_of_a_nan() -> i32 {
  %bits = arith.constant 0x7FC00001 : i32
  %nan = arith.bitcast %bits : i32 to f32
  %negated = arith.negf %nan : f32
  %back = arith.bitcast %negated : f32 to i32
  return %back : i32
}

func.func @no_bits(%c: i1, %x: i0) -> (i0, i1, i1) {
  %first = arith.constant 0 : i0
  %second = arith.constant 0 : i0
  %chosen = arith.select %c, %first, %second : i0
  %zero = arith.constant 0 : i8
  %wide = arith.extsi %x : i0 to i8
  %is_zero = arith.cmpi eq, %wide, %zero : i8
  %float = arith.sitofp %x : i0 to f32
  %half = arith.constant 0.5 : f32
  %is_less = arith.cmpf olt, %float, %half : f32
  return %chosen, %is_zero, %is_less : i0, i1, i1
}

// RUN: hir-opt %s --canonicalize=test-convergence=true

func.func @constants() -> (index, index, index, index) {
  %negative = arith.constant -17 : index
  %c3 = arith.constant 3 : index
  %digits:3 = affine.delinearize_index %negative into (%c3, 4) : index, index, index
  %joined = affine.linearize_index [%c3, %negative, %c3] by (7, 2) : index
  return %digits#0, %digits#1, %digits#2, %joined : index, index, index, index
}

// A digit of size 1 may be anything, unless the op is disjoint.
func.func @trivial_digits(%i: index, %j: index, %k: index) -> (index, index, index, index, index, index) {
  %c0 = arith.constant 0 : index
  %digits:3 = affine.delinearize_index %i into (1, 1, 6) : index, index, index
  %dropped = affine.linearize_index disjoint [%i, %k, %j] by (1, 6) : index
  %kept = affine.linearize_index [%i, %k, %j] by (1, 6) : index
  %no_leading_zero = affine.linearize_index [%c0, %i, %j] by (2, 5, 6) : index
  return %digits#0, %digits#1, %digits#2, %dropped, %kept, %no_leading_zero : index, index, index, index, index, index
}

func.func @divided_again(%i: index, %j: index, %k: index, %n: index) -> (index, index, index, index) {
  %joined = affine.linearize_index disjoint [%i, %j, %k] by (%n, 12) : index
  %digits:4 = affine.delinearize_index %joined into (%n, 3, 4) : index, index, index, index
  return %digits#0, %digits#1, %digits#2, %digits#3 : index, index, index, index
}

func.func @digits_may_overlap(%i: index, %j: index) -> (index, index) {
  %joined = affine.linearize_index [%i, %j] by (4) : index
  %digits:2 = affine.delinearize_index %joined into (4) : index, index
  return %digits#0, %digits#1 : index, index
}

func.func @joined_again(%i: index, %j: index, %n: index) -> (index, index, index, index, index) {
  %a:3 = affine.delinearize_index %i into (%n, 4) : index, index, index
  %whole = affine.linearize_index [%a#0, %a#1, %a#2] by (%n, 4) : index
  %b:2 = affine.delinearize_index %j into (5) : index, index
  %inner = affine.linearize_index [%i, %b#0, %b#1] by (3, 5) : index
  %c:3 = affine.delinearize_index %j into (2, 3) : index, index, index
  %part = affine.linearize_index [%c#1, %c#2] by (3) : index
  %other_size = affine.linearize_index [%b#0, %b#1] by (6) : index
  return %whole, %inner, %c#0, %part, %other_size : index, index, index, index, index
}

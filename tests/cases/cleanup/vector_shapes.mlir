// RUN: hir-opt %s --canonicalize=test-convergence=true

func.func @constants() -> (vector<2xi32>, vector<3x2xi32>, vector<2x3xi32>, vector<3xi32>, vector<2x6xi16>, i32, vector<[4]xi32>, i32) {
  %grid = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi32>
  %nine = arith.constant 9 : i32
  %turned = vector.transpose %grid, [1, 0] : vector<2x3xi32> to vector<3x2xi32>
  %row = vector.extract %turned[2] : vector<2xi32> from vector<3x2xi32>
  %changed = vector.insert %nine, %grid[1, 1] : i32 into vector<2x3xi32>
  %picked = vector.shuffle %row, %row [3, -1, 0] : vector<2xi32>, vector<2xi32>
  %halves = vector.bitcast %grid : vector<2x3xi32> to vector<2x6xi16>
  %elements:2 = vector.to_elements %row : vector<2xi32>
  %splat = vector.broadcast %nine : i32 to vector<[4]xi32>
  %poison = vector.extract %row[-1] : i32 from vector<2xi32>
  return %row, %turned, %changed, %picked, %halves, %elements#1, %splat, %poison
    : vector<2xi32>, vector<3x2xi32>, vector<2x3xi32>, vector<3xi32>, vector<2x6xi16>, i32, vector<[4]xi32>, i32
}

func.func @reshapes(%a: vector<4xi32>, %g: vector<2x3x4xi32>) -> (vector<3x2x4xi32>, vector<6x4xi32>, vector<4x2x3xi32>, vector<2x3x4xi32>, vector<4xi32>) {
  %0 = vector.broadcast %a : vector<4xi32> to vector<3x4xi32>
  %1 = vector.broadcast %0 : vector<3x4xi32> to vector<2x3x4xi32>
  %2 = vector.transpose %1, [1, 0, 2] : vector<2x3x4xi32> to vector<3x2x4xi32>
  %3 = vector.shape_cast %1 : vector<2x3x4xi32> to vector<6x4xi32>
  %4 = vector.transpose %g, [1, 0, 2] : vector<2x3x4xi32> to vector<3x2x4xi32>
  %5 = vector.transpose %4, [2, 1, 0] {kept} : vector<3x2x4xi32> to vector<4x2x3xi32>
  %6 = vector.shape_cast %g : vector<2x3x4xi32> to vector<24xi32>
  %7 = vector.shape_cast %6 : vector<24xi32> to vector<2x3x4xi32>
  %8 = vector.bitcast %a : vector<4xi32> to vector<16xi8>
  %9 = vector.bitcast %8 : vector<16xi8> to vector<4xi32>
  return %2, %3, %5, %7, %9 : vector<3x2x4xi32>, vector<6x4xi32>, vector<4x2x3xi32>, vector<2x3x4xi32>, vector<4xi32>
}

// The lanes of the source would end up in other places.
func.func @reshapes_that_stay(%a: vector<2xi32>) -> (vector<2x2xi32>, vector<3x2xi32>) {
  %0 = vector.broadcast %a : vector<2xi32> to vector<2x2xi32>
  %1 = vector.transpose %0, [1, 0] : vector<2x2xi32> to vector<2x2xi32>
  %2 = vector.shape_cast %a : vector<2xi32> to vector<2x1xi32>
  %3 = vector.broadcast %2 : vector<2x1xi32> to vector<2x3xi32>
  %4 = vector.shape_cast %3 : vector<2x3xi32> to vector<3x2xi32>
  return %1, %4 : vector<2x2xi32>, vector<3x2xi32>
}

func.func @extractions(%x: i32, %a: vector<4xi32>, %g: vector<2x4xi32>, %i: index) -> (i32, i32, i32, i32, vector<2xi32>, vector<4xi32>, vector<4xi32>) {
  %c1 = arith.constant 1 : index
  %row = vector.extract %g[%c1] : vector<4xi32> from vector<2x4xi32>
  %merged = vector.extract %row[2] : i32 from vector<4xi32>
  %0 = vector.insert %x, %g[0, 3] : i32 into vector<2x4xi32>
  %1 = vector.insert %a, %0[1] : vector<4xi32> into vector<2x4xi32>
  %2 = vector.transpose %1, [1, 0] : vector<2x4xi32> to vector<4x2xi32>
  %inserted = vector.extract %2[3, 0] : i32 from vector<4x2xi32>
  %of_row = vector.extract %2[2, 1] : i32 from vector<4x2xi32>
  %3 = vector.broadcast %a : vector<4xi32> to vector<3x4xi32>
  %repeated = vector.extract %3[%i, 1] : i32 from vector<3x4xi32>
  %4 = vector.shuffle %a, %row [7, 5, 6] : vector<4xi32>, vector<4xi32>
  %slice = vector.extract_strided_slice %4 {offsets = [1], sizes = [2], strides = [1]} : vector<3xi32> to vector<2xi32>
  %5 = vector.extract_strided_slice %g {offsets = [0], sizes = [1], strides = [1]} : vector<2x4xi32> to vector<1x4xi32>
  %squeezed = vector.shape_cast %5 : vector<1x4xi32> to vector<4xi32>
  %partly_inserted = vector.extract %0[0] : vector<4xi32> from vector<2x4xi32>
  return %merged, %inserted, %of_row, %repeated, %slice, %squeezed, %partly_inserted
    : i32, i32, i32, i32, vector<2xi32>, vector<4xi32>, vector<4xi32>
}

func.func @elements(%x: i32, %y: i32, %p: vector<2xi32>) -> (vector<2xi32>, vector<1x2xi32>, vector<2x1xi32>, vector<2xi32>, i32, vector<4xi32>) {
  %same = vector.from_elements %x, %x : vector<2xi32>
  %0:2 = vector.to_elements %p : vector<2xi32>
  %whole = vector.from_elements %0#0, %0#1 : vector<1x2xi32>
  %1 = vector.insert %x, %p[1] : i32 into vector<2xi32>
  %2 = vector.insert %y, %1[0] : i32 into vector<2xi32>
  %column = vector.shape_cast %2 : vector<2xi32> to vector<2x1xi32>
  %still_same = vector.insert %x, %same[0] : i32 into vector<2xi32>
  %3 = vector.broadcast %p : vector<2xi32> to vector<2x2xi32>
  %4:4 = vector.to_elements %3 : vector<2x2xi32>
  %zipped = vector.shuffle %p, %same [0, 2, 1, 3] : vector<2xi32>, vector<2xi32>
  return %same, %whole, %column, %still_same, %4#3, %zipped
    : vector<2xi32>, vector<1x2xi32>, vector<2x1xi32>, vector<2xi32>, i32, vector<4xi32>
}

// A sum without an accumulator turns a negative zero into a positive one.
func.func @reductions(%o: vector<1xf32>, %f: f32, %g: vector<1x4xf32>, %a: vector<4xf32>, %k: vector<1x4xi1>) -> (f32, f32, f32, vector<4xf32>) {
  %0 = vector.reduction <mul>, %o, %f : vector<1xf32> into f32
  %1 = vector.reduction <maximumf>, %o : vector<1xf32> into f32
  %2 = vector.reduction <add>, %o : vector<1xf32> into f32
  %3 = vector.mask %k { vector.multi_reduction <add>, %g, %a [0] : vector<1x4xf32> to vector<4xf32> } : vector<1x4xi1> -> vector<4xf32>
  return %0, %1, %2, %3 : f32, f32, f32, vector<4xf32>
}

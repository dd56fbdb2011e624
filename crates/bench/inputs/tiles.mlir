func.func @tileNUMBER(%a: tensor<?x8xf32>, %init: tensor<1NUMBERx8xf32>, %row: index, %n: index) -> tensor<1NUMBERx8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pad = arith.constant 0.0 : f32
  %r = scf.for %k = %c0 to %n step %c1 iter_args(%t = %init) -> (tensor<1NUMBERx8xf32>) {
    %tile = tensor.extract_slice %t[%row, 0] [1, 8] [1, 1] : tensor<1NUMBERx8xf32> to tensor<8xf32>
    %sum = vector.transfer_read %tile[%c0], %pad {in_bounds = [true]} : tensor<8xf32>, vector<8xf32>
    %term = vector.transfer_read %a[%k, %c0], %pad {in_bounds = [true]} : tensor<?x8xf32>, vector<8xf32>
    %next = arith.addf %sum, %term : vector<8xf32>
    %written = vector.transfer_write %next, %tile[%c0] {in_bounds = [true]} : vector<8xf32>, tensor<8xf32>
    %whole = tensor.insert_slice %written into %t[%row, 0] [1, 8] [1, 1] : tensor<8xf32> into tensor<1NUMBERx8xf32>
    scf.yield %whole : tensor<1NUMBERx8xf32>
  }
  return %r : tensor<1NUMBERx8xf32>
}

// RUN: hir-opt %s

!t0 = memref<f32>
!t1 = memref<?xf32>
!t2 = memref<?x?xf32>
!t3 = memref<?x?x?xf32>
!t4 = memref<?x?x?x?xf32>
!t5 = memref<?x?x?x?x?xf32>
!t6 = memref<?x?x?x?x?x?xf32>

func.func @elementwise(%t1: !t1, %t2: !t2, %x: f32, %bits: memref<?xi1>, %n: memref<?xi32>, %bound: f64, %seed: i32) {
  linalg.copy ins(%t1 : !t1) outs(%t1 : !t1)
  linalg.copy {cast = #linalg.type_fn<cast_unsigned>} ins(%n : memref<?xi32>) outs(%t1 : !t1)
  linalg.fill ins(%x : f32) outs(%t1 : !t1)
  linalg.fill_rng_2d ins(%bound, %bound, %seed : f64, f64, i32) outs(%t2 : !t2)
  linalg.select ins(%bits, %t1, %t1 : memref<?xi1>, !t1, !t1) outs(%t1 : !t1)
  linalg.div_unsigned ins(%n, %n : memref<?xi32>, memref<?xi32>) outs(%n : memref<?xi32>)
  linalg.exp ins(%t1 : !t1) outs(%t1 : !t1)
  linalg.log ins(%t1 : !t1) outs(%t1 : !t1)
  linalg.abs ins(%t1 : !t1) outs(%t1 : !t1)
  linalg.ceil ins(%t1 : !t1) outs(%t1 : !t1)
  linalg.floor ins(%t1 : !t1) outs(%t1 : !t1)
  linalg.negf ins(%t1 : !t1) outs(%t1 : !t1)
  linalg.reciprocal ins(%t1 : !t1) outs(%t1 : !t1)
  linalg.round ins(%t1 : !t1) outs(%t1 : !t1)
  linalg.sqrt ins(%t1 : !t1) outs(%t1 : !t1)
  linalg.rsqrt ins(%t1 : !t1) outs(%t1 : !t1)
  linalg.square ins(%t1 : !t1) outs(%t1 : !t1)
  linalg.tanh ins(%t1 : !t1) outs(%t1 : !t1)
  linalg.erf ins(%t1 : !t1) outs(%t1 : !t1)
  linalg.add ins(%t1, %t1 : !t1, !t1) outs(%t1 : !t1)
  linalg.sub ins(%t1, %t1 : !t1, !t1) outs(%t1 : !t1)
  linalg.mul ins(%t1, %t1 : !t1, !t1) outs(%t1 : !t1)
  linalg.div ins(%t1, %t1 : !t1, !t1) outs(%t1 : !t1)
  linalg.max ins(%t1, %t1 : !t1, !t1) outs(%t1 : !t1)
  linalg.min ins(%t1, %t1 : !t1, !t1) outs(%t1 : !t1)
  linalg.powf ins(%t1, %t1 : !t1, !t1) outs(%t1 : !t1)
  return
}

func.func @indexed(%t0: !t0, %t1: !t1, %t2: !t2, %t3: !t3, %t4: !t4, %t5: !t5, %t6: !t6, %x: f32,
                   %n3: memref<?x?x?xi8>, %n4: memref<?x?x?x?xi8>) {
  linalg.dot ins(%t1, %t1 : !t1, !t1) outs(%t0 : !t0)
  linalg.matvec ins(%t2, %t1 : !t2, !t1) outs(%t1 : !t1)
  linalg.vecmat ins(%t1, %t2 : !t1, !t2) outs(%t1 : !t1)
  linalg.batch_matvec ins(%t3, %t2 : !t3, !t2) outs(%t2 : !t2)
  linalg.batch_vecmat ins(%t2, %t3 : !t2, !t3) outs(%t2 : !t2)
  linalg.mmt4d ins(%t4, %t4 : !t4, !t4) outs(%t4 : !t4)
  linalg.batch_mmt4d ins(%t5, %t5 : !t5, !t5) outs(%t5 : !t5)
  linalg.quantized_matmul ins(%t2, %t2, %x, %x : !t2, !t2, f32, f32) outs(%t2 : !t2)
  linalg.quantized_batch_matmul ins(%t3, %t3, %x, %x : !t3, !t3, f32, f32) outs(%t3 : !t3)
  linalg.conv_1d ins(%t1, %t1 : !t1, !t1) outs(%t1 : !t1)
  linalg.conv_2d ins(%t2, %t2 : !t2, !t2) outs(%t2 : !t2)
  linalg.conv_3d ins(%t3, %t3 : !t3, !t3) outs(%t3 : !t3)
  linalg.conv_1d_nwc_wcf {dilations = dense<[5]> : tensor<1xi64>, strides = dense<[2]> : vector<1xi64>}
    ins(%t3, %t3 : !t3, !t3) outs(%t3 : !t3)
  linalg.conv_1d_ncw_fcw {dilations = dense<[5]> : tensor<1xi64>, strides = dense<[2]> : vector<1xi64>}
    ins(%t3, %t3 : !t3, !t3) outs(%t3 : !t3)
  linalg.conv_2d_nhwc_hwcf {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t4, %t4 : !t4, !t4) outs(%t4 : !t4)
  linalg.conv_2d_nhwc_fhwc {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t4, %t4 : !t4, !t4) outs(%t4 : !t4)
  linalg.conv_2d_nchw_fchw {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t4, %t4 : !t4, !t4) outs(%t4 : !t4)
  linalg.conv_3d_ndhwc_dhwcf {dilations = dense<[5, 6, 7]> : tensor<3xi64>, strides = dense<[2, 3, 4]> : vector<3xi64>}
    ins(%t5, %t5 : !t5, !t5) outs(%t5 : !t5)
  linalg.conv_3d_ncdhw_fcdhw {dilations = dense<[5, 6, 7]> : tensor<3xi64>, strides = dense<[2, 3, 4]> : vector<3xi64>}
    ins(%t5, %t5 : !t5, !t5) outs(%t5 : !t5)
  linalg.conv_2d_nhwc_hwcf_q {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t4, %t4, %x, %x : !t4, !t4, f32, f32) outs(%t4 : !t4)
  linalg.conv_2d_nhwc_fhwc_q {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t4, %t4, %x, %x : !t4, !t4, f32, f32) outs(%t4 : !t4)
  linalg.conv_2d_nchw_fchw_q {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t4, %t4, %x, %x : !t4, !t4, f32, f32) outs(%t4 : !t4)
  linalg.conv_3d_ndhwc_dhwcf_q {dilations = dense<[5, 6, 7]> : tensor<3xi64>, strides = dense<[2, 3, 4]> : vector<3xi64>}
    ins(%t5, %t5, %x, %x : !t5, !t5, f32, f32) outs(%t5 : !t5)
  linalg.conv_2d_ngchw_fgchw {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t5, %t5 : !t5, !t5) outs(%t5 : !t5)
  linalg.conv_2d_ngchw_gfchw {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t5, %t5 : !t5, !t5) outs(%t5 : !t5)
  linalg.conv_2d_nhwgc_gfhwc {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t5, %t5 : !t5, !t5) outs(%t5 : !t5)
  linalg.conv_2d_ngchw_gfchw_q {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t5, %t5, %x, %x : !t5, !t5, f32, f32) outs(%t5 : !t5)
  linalg.conv_2d_nhwgc_gfhwc_q {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t5, %t5, %x, %x : !t5, !t5, f32, f32) outs(%t5 : !t5)
  linalg.depthwise_conv_1d_nwc_wc {dilations = dense<[5]> : tensor<1xi64>, strides = dense<[2]> : vector<1xi64>}
    ins(%t3, %t2 : !t3, !t2) outs(%t3 : !t3)
  linalg.depthwise_conv_1d_ncw_cw {dilations = dense<[5]> : tensor<1xi64>, strides = dense<[2]> : vector<1xi64>}
    ins(%t3, %t2 : !t3, !t2) outs(%t3 : !t3)
  linalg.depthwise_conv_1d_nwc_wcm {dilations = dense<[5]> : tensor<1xi64>, strides = dense<[2]> : vector<1xi64>}
    ins(%t3, %t3 : !t3, !t3) outs(%t4 : !t4)
  linalg.depthwise_conv_2d_nhwc_hwc {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t4, %t3 : !t4, !t3) outs(%t4 : !t4)
  linalg.depthwise_conv_2d_nchw_chw {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t4, %t3 : !t4, !t3) outs(%t4 : !t4)
  linalg.depthwise_conv_2d_nhwc_hwcm {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t4, %t4 : !t4, !t4) outs(%t5 : !t5)
  linalg.depthwise_conv_3d_ndhwc_dhwc {dilations = dense<[5, 6, 7]> : tensor<3xi64>, strides = dense<[2, 3, 4]> : vector<3xi64>}
    ins(%t5, %t4 : !t5, !t4) outs(%t5 : !t5)
  linalg.depthwise_conv_3d_ncdhw_cdhw {dilations = dense<[5, 6, 7]> : tensor<3xi64>, strides = dense<[2, 3, 4]> : vector<3xi64>}
    ins(%t5, %t4 : !t5, !t4) outs(%t5 : !t5)
  linalg.depthwise_conv_3d_ndhwc_dhwcm {dilations = dense<[5, 6, 7]> : tensor<3xi64>, strides = dense<[2, 3, 4]> : vector<3xi64>}
    ins(%t5, %t5 : !t5, !t5) outs(%t6 : !t6)
  linalg.depthwise_conv_2d_nhwc_hwc_q {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t4, %t3, %x, %x : !t4, !t3, f32, f32) outs(%t4 : !t4)
  linalg.depthwise_conv_2d_nhwc_hwcm_q {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t4, %t4, %x, %x : !t4, !t4, f32, f32) outs(%t5 : !t5)
  linalg.pooling_nwc_sum {dilations = dense<[5]> : tensor<1xi64>, strides = dense<[2]> : vector<1xi64>}
    ins(%t3, %t1 : !t3, !t1) outs(%t3 : !t3)
  linalg.pooling_ncw_sum {dilations = dense<[5]> : tensor<1xi64>, strides = dense<[2]> : vector<1xi64>}
    ins(%t3, %t1 : !t3, !t1) outs(%t3 : !t3)
  linalg.pooling_nhwc_sum {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t4, %t2 : !t4, !t2) outs(%t4 : !t4)
  linalg.pooling_nchw_sum {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t4, %t2 : !t4, !t2) outs(%t4 : !t4)
  linalg.pooling_ndhwc_sum {dilations = dense<[5, 6, 7]> : tensor<3xi64>, strides = dense<[2, 3, 4]> : vector<3xi64>}
    ins(%t5, %t3 : !t5, !t3) outs(%t5 : !t5)
  linalg.pooling_nwc_max {dilations = dense<[5]> : tensor<1xi64>, strides = dense<[2]> : vector<1xi64>}
    ins(%t3, %t1 : !t3, !t1) outs(%t3 : !t3)
  linalg.pooling_ncw_max {dilations = dense<[5]> : tensor<1xi64>, strides = dense<[2]> : vector<1xi64>}
    ins(%t3, %t1 : !t3, !t1) outs(%t3 : !t3)
  linalg.pooling_nhwc_max {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t4, %t2 : !t4, !t2) outs(%t4 : !t4)
  linalg.pooling_nchw_max {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t4, %t2 : !t4, !t2) outs(%t4 : !t4)
  linalg.pooling_ndhwc_max {dilations = dense<[5, 6, 7]> : tensor<3xi64>, strides = dense<[2, 3, 4]> : vector<3xi64>}
    ins(%t5, %t3 : !t5, !t3) outs(%t5 : !t5)
  linalg.pooling_nwc_min {dilations = dense<[5]> : tensor<1xi64>, strides = dense<[2]> : vector<1xi64>}
    ins(%t3, %t1 : !t3, !t1) outs(%t3 : !t3)
  linalg.pooling_nhwc_min {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%t4, %t2 : !t4, !t2) outs(%t4 : !t4)
  linalg.pooling_ndhwc_min {dilations = dense<[5, 6, 7]> : tensor<3xi64>, strides = dense<[2, 3, 4]> : vector<3xi64>}
    ins(%t5, %t3 : !t5, !t3) outs(%t5 : !t5)
  linalg.pooling_nwc_max_unsigned {dilations = dense<[5]> : tensor<1xi64>, strides = dense<[2]> : vector<1xi64>}
    ins(%n3, %t1 : memref<?x?x?xi8>, !t1) outs(%n3 : memref<?x?x?xi8>)
  linalg.pooling_nhwc_max_unsigned {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%n4, %t2 : memref<?x?x?x?xi8>, !t2) outs(%n4 : memref<?x?x?x?xi8>)
  linalg.pooling_nwc_min_unsigned {dilations = dense<[5]> : tensor<1xi64>, strides = dense<[2]> : vector<1xi64>}
    ins(%n3, %t1 : memref<?x?x?xi8>, !t1) outs(%n3 : memref<?x?x?xi8>)
  linalg.pooling_nhwc_min_unsigned {dilations = dense<[5, 6]> : tensor<2xi64>, strides = dense<[2, 3]> : vector<2xi64>}
    ins(%n4, %t2 : memref<?x?x?x?xi8>, !t2) outs(%n4 : memref<?x?x?x?xi8>)
  return
}

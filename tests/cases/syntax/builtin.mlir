// RUN: hir-opt %s --allow-unregistered-dialect

!pair = tuple<i1, si7, ui4096>
#here = loc("kernel.c":3:5)

module @outer attributes {demo.version = 2 : i8} {
  "demo.types"() {
    floats = [f16, bf16, tf32, f32, f64, f80, f128, f8E5M2, f8E4M3, f8E3M4, f8E4M3FN, f8E5M2FNUZ, f8E4M3FNUZ,
              f8E4M3B11FNUZ, f8E8M0FNU, f6E2M3FN, f6E3M2FN, f4E2M1FN],
    others = [index, none, !pair, complex<f32>, (i1) -> ((i1) -> ()), !demo.handle<"a>b", [1]>, !demo<x y>],
    shaped = [vector<f32>, vector<2x[4]xi8>, tensor<*xf32>, tensor<0x?xi1, "sparse">, memref<*xi8, 2>,
              memref<2x?xf32, strided<[?, 1], offset: 3>, "space">, memref<4xi8, affine_map<(i) -> (i)>>]
  } : () -> ()
  "demo.attributes"() <{kept = 1}> {
    "not a word", text = "tab\t quote\" byte\FF é", typed = "x" : i32, symbol = @a::@"b c",
    numbers = [1, 1 : i32, 2.5, 2.5 : f32, 0xFFF0000000000000 : f64, 448.0 : f8E4M3FN, 1.0e-40 : f32, 1.1 : f128],
    arrays = [array<i1: true>, array<i64>, array<f32: 1.5, -2.0>, {inner = unit}],
    dense = [dense<7> : tensor<1000000000x1000000000xi8>, dense<[[1, 2], [3, 4]]> : tensor<2x2xi4>,
             dense<"0x0100FFFF"> : vector<2xi16>, dense<(1.0, 2.0)> : tensor<complex<f32>>,
             dense<["a", "b"]> : tensor<2x!demo.string>, dense<> : tensor<0xf32>],
    sparse = sparse<[[0, 1]], [5]> : tensor<2x2xi32>, resource = dense_resource<blob> : tensor<1xi32>,
    unique = [distinct[7]<>, distinct[3]<1>, distinct[7]<>], foreign = #demo.mode<fast> : i8
  } : () -> ()
  "demo.graph"() ({
    %first = "demo.node"(%second) : (i1) -> i1 loc(#here)
    %second = "demo.node"(%first) : (i1) -> i1 loc(callsite("inner"(#here) at "caller.c":1:1))
  }, {
  ^entry(%argument: i8 loc("argument")):
    "demo.jump"()[^exit] : () -> () loc(fused<"why">[#here, "kernel.c":4:1 to 5:9, unknown])
  ^exit:
    "demo.end"() : () -> () loc("kernel.c":6:1 to :4)
  }) : () -> () loc(#late)
}

#late = loc("caller.c":1:1)

{-#
  dialect_resources: {
    builtin: {
      blob: "0x040000002A000000"
    }
  }
#-}

// RUN: hir-opt %s

func.func @integers(%a: i32, %b: i32, %c: i1, %i: index) {
  %0 = arith.addi %a, %b : i32
  %1 = arith.subi %a, %b : i32
  %2 = arith.muli %a, %b : i32
  %3 = arith.divsi %a, %b : i32
  %4 = arith.divui %a, %b : i32
  %5 = arith.ceildivsi %a, %b : i32
  %6 = arith.ceildivui %a, %b : i32
  %7 = arith.floordivsi %a, %b : i32
  %8 = arith.remsi %a, %b : i32
  %9 = arith.remui %a, %b : i32
  %10 = arith.andi %a, %b : i32
  %11 = arith.ori %a, %b : i32
  %12 = arith.xori %a, %b : i32
  %13 = arith.shli %a, %b : i32
  %14 = arith.shrsi %a, %b : i32
  %15 = arith.shrui %a, %b : i32
  %16 = arith.minsi %a, %b : i32
  %17 = arith.minui %a, %b : i32
  %18 = arith.maxsi %a, %b : i32
  %19 = arith.maxui %a, %b : i32
  %20 = arith.addi %a, %b overflow<nuw, nsw> : i32
  %21 = arith.shrui %a, %b exact : i32
  %22 = arith.cmpi ule, %a, %b : i32
  %23 = arith.select %c, %a, %b : i32
  %sum, %carry = arith.addui_extended %a, %b : i32, i1
  %signed:2 = arith.mulsi_extended %a, %b : i32
  %unsigned:2 = arith.mului_extended %a, %b : i32
  %27 = arith.extsi %a : i32 to i128
  %28 = arith.extui %c : i1 to i32
  %29 = arith.trunci %a overflow<nsw> : i32 to i3
  %30 = arith.index_cast %a : i32 to index
  %31 = arith.index_castui %i : index to i8
  return
}

func.func @floats(%x: f32, %y: f32, %a: i32, %s: f8E8M0FNU, %q: f4E2M1FN, %m: vector<2xi1>, %v: vector<2xf32>) {
  %0 = arith.addf %x, %y : f32
  %1 = arith.subf %x, %y : f32
  %2 = arith.mulf %x, %y : f32
  %3 = arith.divf %x, %y : f32
  %4 = arith.remf %x, %y : f32
  %5 = arith.minimumf %x, %y : f32
  %6 = arith.maximumf %x, %y : f32
  %7 = arith.minnumf %x, %y : f32
  %8 = arith.maxnumf %x, %y : f32
  %9 = arith.negf %x fastmath<nsz, reassoc> : f32
  %10 = arith.cmpf uno, %x, %y fastmath<fast> : f32
  %11 = arith.sitofp %a : i32 to f64
  %12 = arith.uitofp %a : i32 to bf16
  %13 = arith.fptosi %x : f32 to i8
  %14 = arith.fptoui %x : f32 to i64
  %15 = arith.bitcast %x : f32 to i32
  %16 = arith.extf %x fastmath<contract> : f32 to f80
  %17 = arith.truncf %x toward_zero : f32 to f16
  %18 = arith.scaling_extf %q, %s : f4E2M1FN, f8E8M0FNU to f32
  %one_scale = arith.scaling_extf %v, %s : vector<2xf32>, f8E8M0FNU to vector<2xf64>
  %19 = arith.scaling_truncf %x, %s : f32, f8E8M0FNU to f4E2M1FN
  %20 = arith.select %m, %v, %v : vector<2xi1>, vector<2xf32>
  return
}

func.func @constants() {
  %0 = arith.constant true
  %1 = arith.constant 255 : i8
  %2 = arith.constant -1 : index
  %3 = arith.constant 340282366920938463463374607431768211455 : i129
  %4 = arith.constant 0.1 : f32
  %5 = arith.constant 0.1 : f64
  %6 = arith.constant 1.0e300 : f64
  %7 = arith.constant 16777217.0 : f64
  %8 = arith.constant 0x7FC00001 : f32
  %9 = arith.constant -0.0 : f16
  %10 = arith.constant dense<[1, 2]> : vector<2xi8>
  return
}

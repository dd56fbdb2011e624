// RUN: hir-opt %s --allow-unregistered-dialect --loop-invariant-code-motion

func.func private @pure(i32) -> i32 attributes {llvm.readnone, llvm.willreturn, llvm.nounwind}
func.func private @reads(i32) -> i32 attributes {memory_effects = #llvm.memory_effects<other = read, argMem = read, inaccessibleMem = none>, no_unwind, will_return}
func.func private @sets_errno(i32) -> i32 attributes {memory_effects = #llvm.memory_effects<other = none, argMem = none, inaccessibleMem = none, errnoMem = write>, no_unwind, will_return}
func.func private @may_not_return(i32) -> i32 attributes {llvm.readnone}
func.func private @copy(memref<i32> {llvm.readonly}, memref<i32>) attributes {passthrough = ["argmemonly", "willreturn", "nounwind"]}

func.func @stores(%out: memref<4xi32>, %x: i32) {
  affine.for %i = 0 to 4 {
    %hoisted = func.call @pure(%x) : (i32) -> i32
    %reads_out = func.call @reads(%hoisted) : (i32) -> i32
    affine.store %reads_out, %out[%i] : memref<4xi32>
    %after_store = func.call @may_not_return(%x) : (i32) -> i32
    %unknown = func.call @sets_errno(%x) : (i32) -> i32
  }
  return
}

func.func @only_reads(%x: i32) -> i32 {
  %sum = affine.for %i = 0 to 4 iter_args(%total = %x) -> i32 {
    %hoisted = func.call @reads(%x) : (i32) -> i32
    %next = arith.muli %total, %hoisted : i32
    affine.yield %next : i32
  }
  return %sum : i32
}

func.func @arguments(%from: memref<i32> {llvm.noalias}, %to: memref<i32> {llvm.noalias}, %x: i32) -> i32 {
  %sum = affine.for %i = 0 to 4 iter_args(%total = %x) -> i32 {
    %hoisted = memref.load %from[] : memref<i32>
    %stays = memref.load %to[] : memref<i32>
    func.call @copy(%from, %to) : (memref<i32>, memref<i32>) -> ()
    %both = arith.addi %hoisted, %stays : i32
    %next = arith.addi %total, %both : i32
    affine.yield %next : i32
  }
  return %sum : i32
}

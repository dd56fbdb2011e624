use hir_core::prelude::*;

#[op(name = "demo.forgets_an_operand", format = "$lhs attr-dict")]
struct ForgetsAnOperand {
    lhs: Operand<I32>,
    rhs: Operand<I32>,
}

#[op(name = "demo.forgets_a_type", format = "$input attr-dict")]
struct ForgetsAType {
    input: Operand,
}

#[op(name = "demo.misspells", format = "$inptu attr-dict")]
struct Misspells {
    input: Operand<I32>,
}

#[op(name = "demo.forgets_attributes", format = "$input")]
struct ForgetsAttributes {
    input: Operand<I32>,
}

#[op(name = "demo.unbalanced", format = "(`x` $input^ attr-dict")]
struct Unbalanced {
    input: Option<Operand<I32>>,
}

#[op(name = "demo.list_for_one")]
struct ListForOne {
    inputs: Variadic<Operand>,
    #[same_type(inputs)]
    output: OpResult,
}

#[op(name = "demo.has_regions_after_a_list")]
struct HasRegionsAfterAList {
    cases: Variadic<Region>,
    default: Region,
}

#[op(name = "demo.forgets_one_of_several", format = "$input attr-dict")]
struct ForgetsOneOfSeveral {
    input: Operand<AnyFloat>,
}

fn main() {}

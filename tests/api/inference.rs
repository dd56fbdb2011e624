//! The types that `#[op]` infers: types without parameters, and element types.

use hir_core::constraint::element_of;
use hir_core::prelude::*;
use hir_core::{Builder, Context, Module};

use crate::assert_has;

hir_core::define_type! {
    /// A truth value.
    pub struct Bool = "lang.bool" {}
}

hir_core::type_constraints! {
    /// What a port reads and writes.
    Byte = "an 8-bit number", |ty| ty.width() == Some(8);
}

#[test]
fn a_constraint_may_have_a_doc_comment() {
    assert!(Byte::allows(Type::I8) && !Byte::allows(Type::I16));
}

#[op(name = "lang.true", format = "attr-dict")]
struct True {
    output: OpResult<Bool>,
}

#[op(name = "lang.all", format = "$inputs attr-dict")]
struct All {
    inputs: Variadic<Operand<Bool>>,
    output: OpResult<Bool>,
}

#[op(name = "lang.spelled", format = "attr-dict `:` type($output)")]
struct Spelled {
    output: OpResult<Bool>,
}

#[op(name = "lang.generic")]
struct Generic {
    #[fixed_type]
    output: OpResult<Bool>,
}

#[op(name = "lang.first", format = "$array attr-dict `:` type($array)")]
struct First {
    array: Operand<AnyMemRef>,
    #[type_from(array, element_of)]
    output: OpResult,
}

#[op(
    name = "lang.foreach",
    traits(NoTerminator),
    format = "$element `,` $is_last `,` $count `in` $array `:` type($array) $body attr-dict"
)]
struct Foreach {
    array: Operand<AnyMemRef>,
    #[arguments(element = element_of(array), is_last = Bool, count = I32)]
    body: Region,
}

fn array_of(length: i64) -> Option<Type> {
    (length > 0).then(|| Type::memref(&[length], Type::F32))
}

#[op(name = "lang.zeros", format = "$length attr-dict")]
struct Zeros {
    length: Property<i64>,
    #[type_from(length, array_of)]
    output: OpResult,
}

fn context() -> Context {
    Context::new(&[|registry| {
        registry.add_type(Bool::DEFINITION);
        register_ops!(registry, True, All, Spelled, Generic, First, Foreach, Zeros);
    }])
}

const ARRAY: &str = "%a = unrealized_conversion_cast to memref<4xf32>\n";

#[test]
fn formats_leave_out_inferred_types() {
    let text = format!(
        "{ARRAY} %t = lang.true
        %s = lang.spelled : !lang.bool
        %f = lang.first %a : memref<4xf32>
        lang.foreach %x, %last, %n in %a : memref<4xf32> {{
          %all = lang.all %t, %s, %last
          %y = builtin.unrealized_conversion_cast %x, %f, %n : f32, f32, i32 to i8
        }}"
    );
    let printed = Module::parse(&context(), &text).unwrap().to_string();
    assert_has(&printed, "lang.all %1, %2, %arg1\n");
    let again = Module::parse(&context(), &printed).unwrap();
    assert_eq!(again.to_string(), printed);
}

#[test]
fn builders_infer_types() {
    let mut module = Module::parse(&context(), ARRAY).unwrap();
    let body = module.body();
    let array = body.first_op(&module).unwrap().result(&module, 0);
    let builder = &mut Builder::at_end(&mut module, body);
    let truth = Type::from(Bool {});
    assert_eq!(True::build(builder).output(builder).ty(builder), truth);
    assert_eq!(Generic::build(builder).output(builder).ty(builder), truth);
    Spelled::build(builder, truth);
    let first = First::build(builder, array);
    assert_eq!(first.output(builder).ty(builder), Type::F32);
    let foreach = Foreach::build(builder, array);
    assert_eq!(foreach.element(builder).ty(builder), Type::F32);
    assert_eq!(foreach.is_last(builder).ty(builder), truth);
    module.verify().unwrap();
}

#[test]
fn the_verifier_checks_inferred_arguments() {
    let text = format!(
        "{ARRAY} \"lang.foreach\"(%a) ({{ ^entry(%x: f64, %last: i1, %n: i32): }}) \
         : (memref<4xf32>) -> ()"
    );
    let error = Module::parse(&context(), &text).unwrap_err();
    assert_has(&error.to_string(), "to take (f32, !lang.bool, i32)");
}

#[test]
fn a_type_follows_from_a_property() {
    let mut module = Module::parse(&context(), "%a = lang.zeros 4").unwrap();
    let body = module.body();
    Zeros::build(&mut Builder::at_end(&mut module, body), 2);
    module.verify().unwrap();
    let types = body
        .ops(&module)
        .map(|op| op.result(&module, 0).ty(&module).to_string());
    assert_eq!(
        types.collect::<Vec<_>>(),
        ["memref<4xf32>", "memref<2xf32>"]
    );
}

#[test]
fn a_type_that_does_not_follow_from_its_property_is_an_error() {
    let error = |text: &str| Module::parse(&context(), text).unwrap_err().to_string();
    let generic = |length| format!("%a = \"lang.zeros\"() <{{length = {length}}}> : () -> i8");
    let no_type = "needs a 'length' from which a type follows";
    assert_has(&error("%a = lang.zeros 0"), no_type);
    assert_has(&error(&generic(0)), no_type);
    assert_has(
        &error(&generic(4)),
        "needs 'output' to be memref<4xf32>, but it is i8",
    );
}

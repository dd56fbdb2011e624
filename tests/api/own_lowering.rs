//! Checking a lowering across a change of signature.

use hir_conversion::Conversion;
use hir_core::number::Int;
use hir_core::types::DYNAMIC;
use hir_core::{Ir, Module, Registry, Result, Type};
use hir_interpreter::{Datum, ValueMapping, compare};
use hir_pass::{Pass, PassContext, RegisterPass, Scope};

use crate::assert_has;
use crate::own_dialect::{self, Array, Felt, MODULUS, with_aliases};

hir_core::define_type! { struct Unit = "own.unit" {} }

impl hir_core::types::ValueTypeInterface for Unit {
    type Value = &'static str;

    fn example(self, _: u64) -> &'static str {
        "()"
    }
}

const FELT: ValueMapping = ValueMapping {
    types: |_| vec![Type::I64],
    lower: |_, felt| Some(vec![Int::new(64, *felt.as_own::<u64>()? as i64).into()]),
    raise: |_, parts| {
        let number = parts[0].to_index().ok()? as u64;
        (number < MODULUS).then(|| Datum::own(number))
    },
};

const ARRAY: ValueMapping = ValueMapping {
    types: |ty| vec![Type::memref(&[DYNAMIC], ty.element()), Type::INDEX],
    lower: |_, array| match array {
        Datum::MemRef(memref) => Some(vec![array.clone(), Datum::index(memref.sizes[0])]),
        _ => None,
    },
    raise: |_, parts| Some(parts[0].clone()),
};

const UNIT: ValueMapping = ValueMapping {
    types: |_| Vec::new(),
    lower: |_, _| Some(Vec::new()),
    raise: |_, _| Some(Datum::own("()")),
};

fn register_mappings(registry: &mut Registry) {
    registry.add_type(Unit::DEFINITION);
    FELT.register(registry, |ty| Felt::of(ty).is_some());
    ARRAY.register(registry, |ty| Array::of(ty).is_some());
    UNIT.register(registry, |ty| Unit::of(ty).is_some());
}

fn register_nothing(_: &mut Registry) {}

/// Returns the difference between two texts, or "same" if many inputs show none.
fn verdict(mappings: fn(&mut Registry), before: &str, after: &str) -> String {
    let context = hir_testing::context(&[own_dialect::register, mappings]);
    let parse = |text| Module::parse(&context, &with_aliases(text)).unwrap();
    let comparison = compare(&parse(before), &parse(after), 200);
    if let Some(difference) = comparison.difference {
        return difference.what;
    }
    match comparison.skipped.first() {
        Some(skipped) => skipped.reason.clone(),
        None if comparison.checked[0].1 > 10 => "same".into(),
        None => "too few inputs".into(),
    }
}

#[test]
fn integers_and_references_need_no_mapping() {
    let before = "func.func @f(%a: !ints, %x: !int) -> !int {
      %zero = own.const 0 : i8 -> !int
      %old = own.load %a, %zero : (!ints, !int) -> !int
      own.store %a, %zero, %x : !ints, !int, !int
      return %old : !int
    }";
    let after = "func.func @f(%a: memref<?xi8>, %x: i8) -> i8 {
      %zero = arith.constant 0 : index
      %old = memref.load %a[%zero] : memref<?xi8>
      memref.store %x, %a[%zero] : memref<?xi8>
      return %old : i8
    }";
    let verdict = |after: &str| verdict(register_nothing, before, after);
    assert_eq!(verdict(after), "same");
    assert_has(
        &verdict(&after.replace("store %x", "store %old")),
        "argument #0, afterwards,",
    );
    assert_has(
        &verdict(&after.replace("return %old", "return %x")),
        "the result was",
    );
    assert_has(
        &verdict(&after.replace("i8", "i16")),
        "no `ValueMapping` explains",
    );
}

const SQUARES: &str = "func.func private @outside(!felts, !own.unit) -> !felt
func.func @f(%unit: !own.unit, %a: !felts) -> (!felts, !felt, !own.unit) {
  %zero = own.const 0 : i8 -> !int
  %x = func.call @outside(%a, %unit) : (!felts, !own.unit) -> !felt
  %y = own.square %x : !felt
  own.store %a, %zero, %y : !felts, !int, !felt
  return %a, %y, %unit : !felts, !felt, !own.unit
}";

const LOWERED_SQUARES: &str = "func.func private @outside(memref<?xi64>, index) -> i64
func.func @f(%a: memref<?xi64>, %n: index) -> (memref<?xi64>, index, i64) {
  %zero = arith.constant 0 : index
  %modulus = arith.constant 97 : i64
  %x = func.call @outside(%a, %n) : (memref<?xi64>, index) -> i64
  %product = arith.muli %x, %x : i64
  %y = arith.remui %product, %modulus : i64
  memref.store %y, %a[%zero] : memref<?xi64>
  return %a, %n, %y : memref<?xi64>, index, i64
}";

#[test]
fn a_type_becomes_none_one_or_several() {
    let verdict = |after: &str| verdict(register_mappings, SQUARES, after);
    assert_eq!(verdict(LOWERED_SQUARES), "same");
    let mistakes = [
        ("store %y", "store %product", "the result"),
        ("return %a, %n", "return %a, %zero", "the result was"),
        ("(%a, %n)", "(%a, %zero)", "external call #0"),
    ];
    for (right, wrong, complaint) in mistakes {
        assert_has(&verdict(&LOWERED_SQUARES.replace(right, wrong)), complaint);
    }
}

#[test]
fn casts_at_the_seams_run_through_the_mapping() {
    let partial = "func.func private @outside(!felts, !own.unit) -> !felt
    func.func @f(%memory: memref<?xi64>, %n: index) -> (!felts, i64) {
      %zero = arith.constant 0 : index
      %unit = builtin.unrealized_conversion_cast to !own.unit
      %a = builtin.unrealized_conversion_cast %memory, %n : memref<?xi64>, index to !felts
      %x = func.call @outside(%a, %unit) : (!felts, !own.unit) -> !felt
      %y = own.square %x : !felt
      %number = builtin.unrealized_conversion_cast %y : !felt to i64
      memref.store %number, %memory[%zero] : memref<?xi64>
      return %a, %number : !felts, i64
    }";
    assert_eq!(verdict(register_mappings, SQUARES, partial), "same");
    assert_eq!(verdict(register_mappings, partial, LOWERED_SQUARES), "same");
}

#[test]
fn a_mapping_that_gives_the_wrong_types_is_told_so() {
    let narrow = |registry: &mut Registry| {
        let types = |_| vec![Type::I32];
        ValueMapping { types, ..FELT }.register(registry, |ty| Felt::of(ty).is_some());
    };
    let before = "func.func @f(%x: !felt) -> !felt { return %x : !felt }";
    let complaint = verdict(narrow, before, &before.replace("!felt", "i32"));
    assert_has(&complaint, "`lower` of the `ValueMapping` for !own.felt");
}

hir_pass::define! {
    /// Makes a memref and a length of each array.
    struct LowerArrays = "lower-arrays" {
        /// Return the length of the first argument, whichever array is returned.
        careless: bool = false,
    }
}

impl Pass for LowerArrays {
    fn scope(&self) -> Scope {
        Scope::Module
    }

    fn run(&self, ir: &mut Ir, _: &mut PassContext<'_>) -> Result<()> {
        let mut conversion = Conversion::new();
        conversion
            .types
            .add(|_, ty| Array::of(ty).map(|_| (ARRAY.types)(ty)));
        conversion.apply(ir)?;
        if self.careless {
            for function in ir.children_mut() {
                let body = function.root().region(function, 0);
                let first_length = body.arguments(function).at(1);
                body.terminator(function)
                    .set_operand(function, 1, first_length);
            }
        }
        Ok(())
    }
}

#[test]
fn verify_semantics_follows_a_change_of_signature() {
    let text = "func.func @f(%a: !own.array<i8>, %b: !own.array<i8>) -> !own.array<i8> {
      return %b : !own.array<i8>
    }";
    let run = |mappings: fn(&mut Registry), flag| {
        let register_pass = |registry: &mut Registry| registry.add_pass::<LowerArrays>();
        let context = hir_testing::context(&[own_dialect::register, register_pass, mappings]);
        hir_testing::run(&context, &[flag, "--verify-semantics"], text)
    };

    let right = run(register_mappings, "--lower-arrays");
    assert_has(&right.output, "-> (memref<?xi8>, index)");
    assert_has(&right.errors, "checked 1 function");
    let wrong = run(register_mappings, "--lower-arrays=careless=true");
    assert_has(
        &wrong.errors,
        "the pass 'lower-arrays' is wrong: '@f' differs: the result",
    );
    let unmapped = run(register_nothing, "--lower-arrays");
    assert_has(&unmapped.errors, "no `ValueMapping` explains");
}

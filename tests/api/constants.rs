//! Large constants are freed with the last module that holds them, and no sooner.

use std::panic::catch_unwind;

use hir_core::attr::DenseElements;
use hir_core::{Attr, AttrKind, Module, Op, Type};

use crate::{assert_has, parse};

/// The text of a large constant. Tests run side by side, so each uses a seed of its own.
fn constant(seed: u8) -> String {
    format!(
        "dense<\"0x{seed:02X}{}\"> : tensor<2048xi8>",
        "FF".repeat(2047)
    )
}

fn first_op(module: &Module) -> Op {
    module.body().first_op(module).unwrap()
}

fn value_of(module: &Module) -> Attr {
    first_op(module).attribute(module, "value").unwrap()
}

fn module_with(seed: u8) -> Module {
    parse(&format!("%0 = arith.constant {}", constant(seed)))
}

fn is_freed(attr: Attr) -> bool {
    catch_unwind(|| attr.to_string()).is_err()
}

#[test]
fn a_constant_lives_as_long_as_any_module_that_read_or_copied_it() {
    let first = module_with(1);
    let second = module_with(1);
    let attr = value_of(&first);
    assert_eq!(attr, value_of(&second));
    assert_ne!(attr, value_of(&module_with(2)));
    let copy = second.clone();
    drop((first, second));
    assert_has(&copy.to_string(), &constant(1));
    drop(copy);
    assert!(is_freed(attr));
}

#[test]
fn a_module_holds_a_constant_that_it_is_given_inside_another_attribute() {
    let source = module_with(3);
    let attr = value_of(&source);
    let mut target = parse("%0 = arith.constant 0 : i8");
    first_op(&target).set_attribute(&mut target, "demo.table", Some(Attr::array(&[attr])));
    drop(source);
    assert_has(&target.to_string(), &constant(3));
    drop(target);
    assert!(is_freed(attr));
}

#[test]
fn a_constant_in_a_type_or_a_location_stays() {
    let text = format!(
        "#table = {}\nfunc.func private @f(tensor<1xi8, #table>) loc(fused<{}>[unknown])",
        constant(4),
        constant(5)
    );
    let module = parse(&text);
    let options = hir_core::text::PrintOptions {
        debug_info: true,
        ..Default::default()
    };
    let printed = module.to_text(&options);
    assert_has(&printed, &constant(4));
    assert_has(&printed, &constant(5));
}

#[test]
fn a_constant_that_is_kept_or_made_without_a_module_stays() {
    let module = module_with(6);
    let kept = value_of(&module);
    kept.keep();
    drop(module);
    assert_eq!(kept.to_string(), constant(6));

    let bytes = |seed| [&[seed], &[0xFF; 2047][..]].concat();
    let ty = Type::tensor(&[2048], Type::integer(8));
    let made = Attr::new(AttrKind::Dense(DenseElements::new(ty, &bytes(7))));
    assert_eq!(made, value_of(&module_with(7)));
    assert_eq!(made.to_string(), constant(7));

    let mut owner = parse("");
    let owned = owner.dense_attribute(DenseElements::new(ty, &bytes(8)));
    assert_eq!(owned.to_string(), constant(8));
    drop(owner);
    assert!(is_freed(owned));
}

#[test]
fn globals_that_threads_read_ahead_keep_their_constants() {
    let global = |seed: u8| {
        let value = constant(seed).replace(" : tensor<2048xi8>", "");
        format!("memref.global @g{seed} : memref<2048xi8> = {value}\n")
    };
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(4)
        .build()
        .unwrap();
    let module = pool.install(|| parse(&(100..200).map(global).collect::<String>()));
    let printed = module.to_string();
    for seed in 100..200 {
        assert_has(&printed, &global(seed));
    }
}

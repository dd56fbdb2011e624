//! `--lower-lang`: a conversion to `arith`, `scf` and `memref`.
//!
//! | Type | Becomes |
//! |---|---|
//! | `int`, `bool`, `long` | `i32`, `i1`, `i64` |
//! | `felt` | an `i64` below the prime |
//! | an array | two values: a memref, and its length as an `i32` |

mod control;
mod data;
mod values;

use hir_conversion::{Conversion, TypeConverter};
use hir_core::Arithmetic;
use hir_core::attr::TypedAttr;
use hir_core::builtin::UnrealizedConversionCast;
use hir_core::prelude::*;
use hir_core::types::DYNAMIC;
use hir_pass::{Pass, PassContext, RegisterPass, Scope};

use crate::dialect::{Array, Felt, OwnInteger};

/// Adds `--lower-lang` to a context, with the dialects that it lowers to.
pub fn register_lowering(registry: &mut Registry) {
    hir_arith::register(registry);
    hir_scf::register(registry);
    hir_memref::register(registry);
    values::register(registry);
    registry.add_pass::<LowerLang>();
}

hir_pass::define! {
    /// Lowers the `lang` dialect to `arith`, `scf` and `memref`. Run `--lower-early-exits` first.
    pub struct LowerLang = "lower-lang" {}
}

impl Pass for LowerLang {
    fn scope(&self) -> Scope {
        Scope::Module
    }

    fn run(&self, ir: &mut Ir, _: &mut PassContext<'_>) -> Result<()> {
        let mut conversion = Conversion::new();
        conversion.target.forbid_dialect("lang").allow_others();
        // A cast that remained would be a value of a `lang` type.
        conversion.target.forbid::<UnrealizedConversionCast>();
        conversion.types.add(parts_of);
        data::add_patterns(&mut conversion.patterns);
        control::add_patterns(&mut conversion.patterns);
        conversion.apply(ir)
    }
}

fn parts_of(types: &TypeConverter, ty: Type) -> Option<Vec<Type>> {
    if OwnInteger::allows(ty) {
        return Some(vec![Type::integer(ty.integer_width()?)]);
    }
    if Felt::allows(ty) {
        return Some(vec![Type::I64]);
    }
    let element = types.convert(Array::of(ty)?.element)[0];
    Some(vec![Type::memref(&[DYNAMIC], element), Type::I32])
}

fn constant(builder: &mut Builder<'_>, ty: Type, number: i64) -> Value {
    hir_arith::Constant::build(builder, TypedAttr(Attr::integer(ty, number))).output(builder)
}

fn cast(builder: &mut Builder<'_>, value: Value, ty: Type, sign: Sign) -> Value {
    let mut build = Arithmetic::new(builder);
    let cast = build.cast(value, ty, sign);
    build.value_as(cast, ty)
}
